//! Devices, and processes with settings of their own.

use std::process::Command;

use cranepipe_client::{Binding, Gpu, Graphics, ImageInfo, Options, Targets, shader};

const CHILD_MARKER: &str = "CRANEPIPE_TEST_CHILD";

/// The source of a vertex shader whose first triangle covers the target.
pub const COVERING_VERTEX: &str =
    "void main() { gl_Position = vec4(vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 4 - 1, 0, 1); }";

pub fn gpu_with(options: Options) -> Gpu {
    Gpu::new(cranepipe::api::in_process(), options)
}

pub fn gpu() -> Gpu {
    gpu_with(Options::default())
}

/// A device whose debug messages are kept for `take_messages`.
pub fn listening_gpu() -> Gpu {
    gpu_with(Options { messenger: true, ..Options::default() })
}

/// Compiles a compute shader, given without its `#version` line.
pub fn compute_shader(source: &str) -> Vec<u32> {
    shader::glsl("comp", &format!("#version 460\n{source}"))
}

/// Compiles a shader with glslang's `debug` option, printf, and `uint data[]` at binding 0. `source` starts on line 1.
pub fn debug_shader(file_name: &str, debug: &str, source: &str) -> Vec<u32> {
    let head =
        "#version 460\n#extension GL_EXT_debug_printf : require\nlayout(binding = 0) buffer Data { uint data[]; };";
    shader::glsl_with(file_name, &format!("{head}\n#line 1\n{source}"), &[debug])
}

/// Compiles WGSL with naga, which keeps its names and lines.
pub fn debug_wgsl(file_name: &str, source_code: &str) -> Vec<u32> {
    use naga::back::spv;
    let module = naga::front::wgsl::parse_str(source_code).unwrap();
    let info = naga::valid::Validator::new(Default::default(), Default::default()).validate(&module).unwrap();
    let debug_info = Some(spv::DebugInfo { source_code, file_name, language: spv::SourceLanguage::WGSL });
    let options = spv::Options { flags: spv::WriterFlags::DEBUG, debug_info, ..Default::default() };
    spv::write_vec(&module, &info, &options, None).unwrap()
}

/// Dispatches `code` over `words` zeroed words, and returns what it leaves there.
pub fn dispatch(gpu: &Gpu, code: &[u32], words: usize, groups: u32) -> Vec<u32> {
    let buffer = gpu.zeroed_buffer(4 * words);
    let pipeline = gpu.compute(code, &[Binding::Storage(&buffer)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [groups, 1, 1]));
    buffer.read()
}

/// Draws `triangles` copies of a triangle that covers a square target. `uv` at location 0 runs from 0 to 1.
pub fn draw_covering(gpu: &Gpu, vertex_extra: &str, fragment: &[u32], size: u32, triangles: u32) -> Vec<[u8; 4]> {
    let vertex = format!(
        "layout(location = 0) out vec2 uv; void main() {{ int corner = gl_VertexIndex % 3; {vertex_extra}
            uv = vec2(corner & 1, corner >> 1) * 2; gl_Position = vec4(uv * 2 - 1, 0, 1); }}"
    );
    let (vertex, data) = (debug_shader("cover.vert", "-g", &vertex), gpu.zeroed_buffer(64));
    let pipeline = gpu.graphics(&Graphics::new(&vertex, fragment), &[Binding::Storage(&data)]);
    let target = gpu.image(ImageInfo::target(ash::vk::Format::R8G8B8A8_UNORM, size, size));
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&target], None), || {
            cmd.bind(&pipeline);
            cmd.draw(3 * triangles, 1);
        });
    });
    gpu.download(&target)
}

/// One draw into a small target that nobody looks at.
pub fn draw_once(
    gpu: &Gpu,
    pipeline: &cranepipe_client::Pipeline,
    vertices: u32,
    instances: u32,
) -> Result<(), ash::vk::Result> {
    let target = gpu.image(ImageInfo::target(ash::vk::Format::R8G8B8A8_UNORM, 128, 128));
    gpu.try_submit(&gpu.record(|cmd| {
        cmd.render(Targets::cleared(&[&target], None), || {
            cmd.bind(pipeline);
            cmd.draw(vertices, instances);
        });
    }))
}

/// The texts of the messages since the last call whose name ends in `kind`.
pub fn texts(gpu: &Gpu, kind: &str) -> Vec<String> {
    gpu.take_messages()
        .into_iter()
        .filter(|message| message.id_name.ends_with(kind))
        .map(|message| message.text)
        .collect()
}

#[track_caller]
pub fn assert_contains(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

/// Runs a compute shader that sees `data` as `uint data[]`, and returns what it leaves there.
pub fn run_on_words(source: &str, data: &[u32], groups: [u32; 3]) -> Vec<u32> {
    let gpu = gpu();
    let buffer = gpu.buffer(data);
    let code = compute_shader(&format!("layout(binding = 0) buffer Data {{ uint data[]; }};\n{source}"));
    let pipeline = gpu.compute(&code, &[Binding::Storage(&buffer)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, groups));
    buffer.read()
}

/// The driver reads its variables once, so `body` runs in a new process, which must succeed. Returns its stderr.
///
/// The child runs the calling test up to this call and exits after `body`. Earlier calls return nothing there, so
/// assert on stderr only after the last.
pub fn in_child(variables: &[(&str, &str)], body: impl FnOnce()) -> String {
    thread_local!(static CALLS: std::cell::Cell<u32> = const { std::cell::Cell::new(0) });
    let call = CALLS.replace(CALLS.get() + 1).to_string();
    match std::env::var(CHILD_MARKER) {
        Ok(wanted) if wanted == call => {
            body();
            std::process::exit(0);
        }
        Ok(_) => return String::new(),
        Err(_) => {}
    }
    let test = std::thread::current().name().expect("tests run on named threads").to_owned();
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child
        .args([&test, "--exact", "--nocapture"])
        .env(CHILD_MARKER, call)
        .envs(variables.to_vec())
        .output()
        .unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "with {variables:?}: {}\n{stderr}", output.status);
    stderr
}

/// Runs `body` at each vector width that the CPU has, and fails if a shader loses its widening.
pub fn at_every_width(body: impl Fn()) {
    for (bits, threads) in [("128", "1"), ("256", "64"), ("512", "2")] {
        let stderr = in_child(&[("CRANEPIPE_SIMD", bits), ("CRANEPIPE_THREADS", threads)], &body);
        assert!(!stderr.contains("lost widening"), "{stderr}");
    }
}

/// A figure of this process, in the units of `/proc/self/status`.
pub fn status(name: &str) -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
    line.split_whitespace().nth(1).unwrap().parse().unwrap()
}

pub fn mappings() -> usize {
    std::fs::read_to_string("/proc/self/maps").unwrap().lines().count()
}

/// Bytes that the C library has handed out.
pub fn heap() -> usize {
    // SAFETY: it only reads the allocator's counters.
    unsafe { libc::mallinfo2() }.uordblks
}
