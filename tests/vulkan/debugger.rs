//! The debugger, driven over its socket while an application runs.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use ash::vk::{self, ShaderStageFlags as Stage};
use cranepipe::diag::debugger;
use cranepipe_client::Graphics;
use serde_json::{Value, json};

use crate::debug_info::opencl_module;
use crate::support::*;

const LIGHT: &str = "layout(local_size_x = 32) in;
struct Light { vec3 color; int steps[2]; }; shared uint tile[32]; uint total = 5;
float shade(Light light) {
    float sum = light.color.x + light.color.y;
    return sum * light.steps[1];
}
void main() {
    uint id = gl_GlobalInvocationID.x;
    tile[id % 32] = id; barrier();
    Light light = Light(vec3(id, 1, 2), int[](-1, 2));
    if (id % 2 == 1) {
        total = uint(shade(light));
    }
    data[id] = total;
}";

const TINT: &str = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
void main() {
    float red = uv.x / 2;
    color = vec4(red, 1, 0, 1);
}";

fn run_light(option: &str) {
    let expected: Vec<u32> = (0..64).map(|id| if id % 2 == 1 { (id + 1) * 2 } else { 5 }).collect();
    assert_eq!(dispatch(&gpu(), &debug_shader("light.comp", option, LIGHT), 64, 2), expected);
}

/// Runs `application`, which waits for the debugger, beside `client`, which is given the port.
fn debug(checks: &str, application: impl FnOnce() + Send, client: impl FnOnce(u16)) {
    in_child(&[("CRANEPIPE_DAP_PORT", "0"), ("CRANEPIPE_DAP_WAIT", "1"), ("CRANEPIPE_CHECK", checks)], || {
        let address = debugger::start().unwrap();
        assert!(address.ip().is_loopback());
        std::thread::scope(|scope| {
            scope.spawn(application);
            client(address.port());
        });
    });
}

struct Client {
    input: BufReader<TcpStream>,
    events: VecDeque<Value>,
    thread: Value,
}

impl Client {
    fn connect(port: u16) -> Client {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        let mut client = Client { input: BufReader::new(stream), events: VecDeque::new(), thread: json!(1) };
        client.ask("initialize", json!({}));
        client
    }

    fn receive(&mut self) -> Value {
        let mut header = String::new();
        (0..2).for_each(|_| _ = self.input.read_line(&mut header).unwrap());
        let mut body = vec![0; header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap()];
        self.input.read_exact(&mut body).unwrap();
        serde_json::from_slice(&body).unwrap()
    }

    fn try_ask(&mut self, command: &str, arguments: Value) -> Value {
        let body = json!({"seq": 1, "type": "request", "command": command, "arguments": arguments}).to_string();
        self.input.get_mut().write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes()).unwrap();
        loop {
            match self.receive() {
                response if response["type"] == "response" => return response,
                event => self.events.push_back(event),
            }
        }
    }

    fn ask(&mut self, command: &str, arguments: Value) -> Value {
        let mut response = self.try_ask(command, arguments);
        assert_eq!(response["success"], true, "{response}");
        response["body"].take()
    }

    fn break_at(&mut self, path: &str, line: u32, condition: &str) {
        self.ask(
            "setBreakpoints",
            json!({"source": {"path": path}, "breakpoints": [{"line": line, "condition": condition}]}),
        );
    }

    fn frames(&mut self) -> Vec<Value> {
        self.ask("stackTrace", json!({"threadId": self.thread}))["stackFrames"].as_array().unwrap().clone()
    }

    /// Sends a request that lets shaders run, and returns the reason for the next stop, with its stack.
    fn go(&mut self, command: &str) -> String {
        self.ask(command, json!({"threadId": self.thread}));
        let mut events = std::iter::repeat_with(|| self.events.pop_front().unwrap_or_else(|| self.receive()));
        let stop = events.find(|event| event["event"] == "stopped").unwrap();
        self.thread = stop["body"]["threadId"].clone();
        let frame = |frame: &Value| format!(" {}:{}", text(&frame["name"]), frame["line"]);
        text(&stop["body"]["reason"]) + &self.frames().iter().map(frame).collect::<String>()
    }

    fn evaluate(&mut self, expression: &str) -> String {
        text(&self.ask("evaluate", json!({"expression": expression}))["result"])
    }

    /// The variables of each scope of a frame, one to a line.
    fn variables(&mut self, frame: usize) -> String {
        let id = self.frames()[frame]["id"].clone();
        let mut lines = String::new();
        for scope in self.ask("scopes", json!({"frameId": id}))["scopes"].as_array().unwrap() {
            let variables = self.ask("variables", json!({"variablesReference": scope["variablesReference"]}));
            for variable in variables["variables"].as_array().unwrap() {
                let [ty, name, value] = ["type", "name", "value"].map(|key| text(&variable[key]));
                lines += &format!("{}: {ty} {name} = {value}\n", text(&scope["name"]));
            }
        }
        lines
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

#[test]
fn steps_through_calls_and_shows_each_lanes_variables() {
    for option in ["-gVS", "-g"] {
        debug(
            "",
            || run_light(option),
            |port| {
                let mut client = Client::connect(port);
                client.break_at("/src/light.comp", 12, "gl_GlobalInvocationID.x == 51 && light.color.z > 1");
                assert_eq!(client.go("configurationDone"), "breakpoint main:12");
                let threads = client.ask("threads", json!({})).to_string();
                assert_contains(
                    &threads,
                    &["lane 2: compute invocation (50, 0, 0) (inactive)", "lane 3: compute invocation (51, 0, 0)\""],
                );
                assert_contains(
                    &client.variables(0),
                    &[
                        "Locals: uint id = 51\n",
                        "Locals: Light light = {color = (51.0, 1.0, 2.0), steps = [-1, 2]}\n",
                        "Globals: uint total = 5\n",
                        "Globals: uint[32] tile = [32, 33, ",
                        "Built-ins: uvec3 gl_GlobalInvocationID = (51, 0, 0)\n",
                        "Buffers: uint[] data = [5, 4, 5, 8, ",
                    ],
                );
                assert_eq!(["tile[light.steps[1]]", "light.color.zx"].map(|it| client.evaluate(it)), ["34", "(2, 51)"]);
                assert_eq!(
                    client.try_ask("evaluate", json!({"expression": "data[64]"}))["message"],
                    "index 64 is out of range; size 64"
                );
                while client.go("stepIn") != "step shade:4 main:12" {}
                assert_eq!(client.go("next"), "step shade:5 main:12");
                assert_contains(&client.variables(0), &["Locals: float sum = 52.0\n"]);
                assert!(!client.variables(0).contains(" id = ") && client.variables(1).contains(" id = 51"));
                assert_eq!(client.go("stepOut"), "step main:12");
                assert_eq!((client.go("next"), client.evaluate("total")), ("step main:14".into(), "104".into()));
                client.thread = json!(3);
                assert_contains(&client.variables(0), &["uint id = 50\n", "uint total = 5\n"]);
                client.ask("continue", json!({}));
            },
        );
    }
}

#[test]
fn follows_calls_that_the_shaders_compiler_inlined() {
    debug(
        "",
        || assert_eq!(dispatch(&gpu(), &opencl_module(), 4, 1), [0, 2, 4, 6]),
        |port| {
            let mut client = Client::connect(port);
            client.break_at("pair.hlsl", 7, "invocation == 3");
            assert_eq!(client.go("configurationDone"), "breakpoint main:7");
            assert_eq!(["stepIn", "next"].map(|step| client.go(step)), ["step twice:2 main:7", "step twice:3 main:7"]);
            assert_contains(&client.variables(0), &["Locals: uint x = 3\n", "Locals: uint doubled = 6\n"]);
            assert_contains(&client.variables(1), &["Locals: Pair pair = {first = 3, second = 7}\n"]);
            assert_eq!(["stepOut", "next"].map(|step| client.go(step)), ["step main:7", "step main:8"]);
            assert_eq!(
                ["pair.second", "copy"].map(|it| client.evaluate(it)),
                ["6", "{first = <unavailable>, second = 6}"]
            );
            let source = client.frames()[0]["source"].clone();
            assert!(text(&client.ask("source", source)["content"]).starts_with("uint twice(uint x) {\n"));
        },
    );
}

#[test]
fn steps_through_disassembly_when_there_is_no_debug_information() {
    debug(
        "",
        || run_light("-g0"),
        |port| {
            let mut client = Client::connect(port);
            client.ask("pause", json!({"threadId": 1}));
            assert!(client.go("configurationDone").starts_with("pause %"));
            let source = client.frames()[0]["source"].clone();
            let listing = text(&client.ask("source", source.clone())["content"]);
            let (index, line) = listing.lines().enumerate().find(|(_, line)| line.contains("OpFMul")).unwrap();
            client.ask("setBreakpoints", json!({"source": source, "breakpoints": [{"line": index + 1}]}));
            assert_contains(&client.go("continue"), &["breakpoint %", &format!(":{} %", index + 1)]);
            assert_contains(&client.go("next"), &[&format!(":{} %", index + 2)]);
            assert_eq!(client.evaluate(line.split(' ').next().unwrap()), "4.0");
        },
    );
}

#[test]
fn shows_specialisation_constants_and_computes_with_them() {
    let source = "layout(local_size_x = 16) in; layout(constant_id = 0) const uint STRIDE = 4;
        void main() { uint i = gl_LocalInvocationIndex; vec2 pair = vec2(i, 1);\n data[i] = i * STRIDE + uint(pair.y); }";
    debug(
        "",
        || assert_eq!(dispatch(&gpu(), &debug_shader("a.comp", "-g", source), 2, 1), [1, 5]),
        |port| {
            let mut client = Client::connect(port);
            client.break_at("a.comp", 3, "i%STRIDE == 3 && !(i < 2 * STRIDE) || i > 99 && data[i] == 0");
            assert_eq!(client.go("configurationDone"), "breakpoint main:3");
            assert_contains(&client.variables(0), &["Globals: uint STRIDE = 4\n"]);
            let values = ["i / 2", "-pair / 2", "i >> 1 & 6 | 8", "data[i - 10]"].map(|it| client.evaluate(it));
            assert_eq!(values, ["5", "(-5.5, -0.5)", "12", "0"]);
        },
    );
}

#[test]
fn steps_through_wgsl() {
    let source = "@group(0) @binding(0) var<storage, read_write> words: array<u32>;
        @compute @workgroup_size(1) fn main() {
            var sum = words[0] + 2u;
            words[1] = sum * 3u;
        }";
    debug(
        "",
        || assert_eq!(dispatch(&gpu(), &debug_wgsl("a.wgsl", source), 2, 1), [0, 6]),
        |port| {
            let mut client = Client::connect(port);
            client.break_at("a.wgsl", 3, "");
            assert_eq!(["configurationDone", "next"].map(|it| client.go(it)), ["breakpoint main:3", "step main:4"]);
            assert_contains(&client.variables(0), &["Locals: uint sum = 2\n", "Buffers: uint[] words = [0, 0]\n"]);
            // This lane has never run.
            client.thread = json!(9);
            assert_contains(&client.variables(0), &["Buffers: uint[] words = [0, 0]\n"]);
        },
    );
}

#[test]
fn breaks_on_a_checkers_report() {
    let source =
        "layout(local_size_x = 16) in;\nvoid main() { uint index = gl_LocalInvocationIndex;\n data[index] = 1; }";
    debug(
        "bounds",
        || assert_eq!(dispatch(&gpu(), &debug_shader("a.comp", "-gV", source), 9, 1), [1; 9]),
        |port| {
            let mut client = Client::connect(port);
            client.ask("setExceptionBreakpoints", json!({"filters": ["checker"]}));
            assert_eq!(
                (client.go("configurationDone"), client.evaluate("index")),
                ("exception main:3".into(), "9".into())
            );
            assert_contains(&text(&client.ask("exceptionInfo", json!({}))["description"]), &["write to data[9]"]);
        },
    );
}

#[test]
fn a_client_that_sends_nonsense_leaves_the_application_running() {
    debug(
        "",
        || run_light("-gV"),
        |port| {
            let mut client = Client::connect(port);
            client.break_at("light.comp", 14, "");
            assert_eq!(client.go("configurationDone"), "breakpoint main:14");
            for (command, arguments) in
                [("scopes", json!({"frameId": u64::MAX})), ("next", json!(null)), ("dance", json!([]))]
            {
                assert_eq!(client.try_ask(command, arguments)["success"], false);
            }
            client.input.get_mut().write_all(b"\xff\xfe nonsense\r\n\r\n").unwrap();
            assert_eq!(client.input.read(&mut [0]).unwrap_or(0), 0);
        },
    );
}

#[test]
fn the_client_hears_when_the_application_ends() {
    let stderr = in_child(&[("CRANEPIPE_DAP_PORT", "0")], || {
        let connection =
            std::os::fd::OwnedFd::from(Client::connect(debugger::start().unwrap().port()).input.into_inner());
        // The reader has to outlive this process.
        std::mem::forget(Command::new("cat").stdin(connection).stdout(std::io::stderr()).spawn());
    });
    assert_contains(&stderr, &[r#""event":"terminated""#]);
}

#[test]
fn another_projects_client_debugs_a_compute_and_a_fragment_shader() {
    let application = || {
        run_light("-gVS");
        assert_eq!(draw_covering(&gpu(), "", &debug_shader("tint.frag", "-gVS", TINT), 4, 1)[6], [80, 255, 0, 255]);
    };
    debug("", application, |port| {
        let status =
            Command::new("/usr/bin/python3").args(["-c", include_str!("debugger.py"), &port.to_string()]).status();
        if !status.unwrap().success() {
            // The application would wait for ever for a client that never came.
            std::process::exit(1);
        }
    });
}

#[test]
fn stops_in_every_stage_before_the_fragment_shader() {
    let sources = [
        ("a.vert", "void main() { int mine = gl_VertexIndex * 2;\n gl_Position = vec4(mine); }"),
        (
            "a.tesc",
            "layout(vertices = 3) out; void main() { int mine = gl_InvocationID + 10; barrier();
            gl_TessLevelOuter[gl_InvocationID] = 1; gl_TessLevelInner[0] = 1; }",
        ),
        (
            "a.tese",
            "layout(triangles) in; void main() { float mine = gl_TessCoord.x + gl_TessCoord.y + gl_TessCoord.z;\n gl_Position = vec4(mine); }",
        ),
        (
            "a.geom",
            "layout(triangles) in; layout(points, max_vertices = 1) out; void main() { float mine = gl_in[2].gl_Position.x + 6;\n EmitVertex(); }",
        ),
    ];
    let application = || {
        let (gpu, [vertex, control, evaluation, geometry]) =
            (gpu(), sources.map(|(name, source)| debug_shader(name, "-gV", source)));
        let other_stages = &[
            (Stage::TESSELLATION_CONTROL, &control[..]),
            (Stage::TESSELLATION_EVALUATION, &evaluation),
            (Stage::GEOMETRY, &geometry),
        ];
        let graphics =
            Graphics { other_stages, topology: vk::PrimitiveTopology::PATCH_LIST, ..Graphics::new(&vertex, &[]) };
        let pipeline = gpu.graphics(&graphics, &[]);
        draw_once(&gpu, &pipeline, 3, 1).unwrap();
    };
    debug("", application, |port| {
        let mut client = Client::connect(port);
        for ((name, _), condition) in sources.iter().zip(["invocation == 2", "invocation == (0, 1)", "", ""]) {
            client.break_at(name, 2, condition);
        }
        let stop = |command| (client.go(command), client.evaluate("mine"));
        let stops = ["configurationDone", "continue", "continue", "continue"].map(stop);
        assert_eq!(stops, ["4", "11", "1.0", "7.0"].map(|value| ("breakpoint main:2".to_owned(), value.to_owned())));
    });
}

#[test]
fn pauses_a_loop_that_is_all_on_one_line() {
    let code = debug_shader(
        "spin.comp",
        "-gV",
        "void main() { uint rounds = 0; while (data[0] == 0) { data[1] = ++rounds; } }",
    );
    in_child(&[("CRANEPIPE_DAP_PORT", "0")], || {
        let gpu = gpu();
        let data = gpu.zeroed_buffer(8);
        let pipeline = gpu.compute(&code, &[cranepipe_client::Binding::Storage(&data)]);
        let commands = gpu.record(|cmd| cmd.dispatch(&pipeline, [1; 3]));
        std::thread::scope(|scope| {
            scope.spawn(|| gpu.submit(&commands));
            while data.read::<u32>()[1] == 0 {
                std::thread::sleep(Duration::from_millis(1));
            }
            let mut client = Client::connect(debugger::start().unwrap().port());
            let stop = client.go("pause");
            let (rounds, stored) = (client.evaluate("rounds"), data.read::<u32>()[1]);
            data.write(&[1u32]);
            assert_eq!((stop.as_str(), rounds), ("pause main:1", stored.to_string()));
        });
    });
}

#[test]
fn reads_memory_by_its_implicit_or_explicit_layout() {
    let source = "struct S { bool on; double wide; vec3 v; mat2 m; }; shared S both[2];
        layout(binding = 0, std140) buffer Matrix { layout(row_major) mat2 rows; };
        void main() { both[1] = S(true, 2, vec3(3), mat2(4, 5, 6, 7)); rows = both[1].m;
            data[0] = 0; }";
    debug(
        "",
        || _ = dispatch(&gpu(), &debug_shader("a.comp", "-g", source), 8, 1),
        |port| {
            let mut client = Client::connect(port);
            client.break_at("a.comp", 4, "");
            client.go("configurationDone");
            assert_eq!(
                ["both[1]", "rows"].map(|it| client.evaluate(it)),
                [
                    "{on = true, wide = 2.0, v = (3.0, 3.0, 3.0), m = ((4.0, 5.0), (6.0, 7.0))}",
                    "((4.0, 5.0), (6.0, 7.0))"
                ]
            );
        },
    );
}

#[test]
fn a_breakpoint_that_never_stops_does_not_put_off_a_timeout() {
    let code = debug_shader("spin.comp", "-g", "void main() { while (data[0] == 0)\n data[1]++; }");
    in_child(&[("CRANEPIPE_DAP_PORT", "0"), ("CRANEPIPE_TIMEOUT", "0.3")], || {
        let mut client = Client::connect(debugger::start().unwrap().port());
        client.break_at("spin.comp", 2, "false");
        let gpu = gpu();
        let data = gpu.zeroed_buffer(8);
        let pipeline = gpu.compute(&code, &[cranepipe_client::Binding::Storage(&data)]);
        let commands = gpu.record(|cmd| cmd.dispatch(&pipeline, [1; 3]));
        assert_eq!(gpu.try_submit(&commands), Err(vk::Result::ERROR_DEVICE_LOST));
    });
}

#[test]
fn a_silent_connection_gives_way_to_a_client() {
    in_child(&[("CRANEPIPE_DAP_PORT", "0")], || {
        let address = debugger::start().unwrap();
        let _silent = TcpStream::connect(address).unwrap();
        Client::connect(address.port());
    });
}
