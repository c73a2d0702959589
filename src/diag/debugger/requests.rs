//! The requests that configure the debugger and steer execution.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::expression::Expression;
use super::inspect::lane_of;
use super::session::{Breakpoint, Mode, Session, Stride};

pub type Reply = Result<Value, String>;

const FINDINGS_FILTER: &str = "checker";
const MAX_BREAKPOINTS: usize = 4096;

impl Session {
    /// Answers one message, and says whether the connection goes on.
    pub fn serve(&mut self, request: &Value) -> bool {
        let (Some("request"), Some(command)) = (request["type"].as_str(), request["command"].as_str()) else {
            return false;
        };
        let reply = self.reply(command, &request["arguments"]);
        let sequence = request["seq"].as_u64().unwrap_or(0);
        let mut response =
            json!({"type": "response", "request_seq": sequence, "command": command, "success": reply.is_ok()});
        match reply {
            Ok(Value::Null) => {}
            Ok(body) => response["body"] = body,
            Err(message) => (response["message"], response["body"]) = (message.into(), json!({})),
        }
        self.client.send(response);
        if command == "initialize" {
            self.client.event("initialized", json!({}));
        }
        self.arm_all();
        command != "disconnect"
    }

    fn reply(&mut self, command: &str, arguments: &Value) -> Reply {
        match command {
            "initialize" => return Ok(self.initialize(arguments)),
            "attach" | "launch" if arguments["stopOnEntry"] == true => self.client.mode = Mode::Pause("entry"),
            "attach" | "launch" | "disconnect" => {}
            "configurationDone" => self.awaits_client = false,
            "setBreakpoints" => return self.set_breakpoints(arguments),
            "setExceptionBreakpoints" => {
                let filters = arguments["filters"].as_array();
                self.client.breaks_on_findings =
                    filters.is_some_and(|filters| filters.contains(&FINDINGS_FILTER.into()));
            }
            "pause" if self.client.stop.is_some() => {}
            "pause" => self.client.mode = Mode::Pause("pause"),
            "continue" => {
                (self.client.mode, self.client.stop) = (Mode::Run, None);
                return Ok(json!({"allThreadsContinued": true}));
            }
            "stepIn" => self.step(Stride::In, arguments)?,
            "next" => self.step(Stride::Over, arguments)?,
            "stepOut" => self.step(Stride::Out, arguments)?,
            _ => return self.client.inspect(command, arguments),
        }
        Ok(Value::Null)
    }

    fn initialize(&mut self, arguments: &Value) -> Value {
        self.client.counts_lines_from_zero = arguments["linesStartAt1"] == false;
        json!({
            "supportsConfigurationDoneRequest": true,
            "supportsConditionalBreakpoints": true,
            "supportsEvaluateForHovers": true,
            "supportsExceptionInfoRequest": true,
            "exceptionBreakpointFilters": [{"filter": FINDINGS_FILTER, "label": "Checker reports", "default": true}],
        })
    }

    fn step(&mut self, stride: Stride, arguments: &Value) -> Result<(), String> {
        let lane = lane_of(arguments)?;
        let subgroup = self.client.stop.take().ok_or("no shader is stopped")?.subgroup;
        let (invocation, depth) = (subgroup.invocations.lane(lane), subgroup.depth());
        self.client.mode = match subgroup.is_at_end() {
            true => Mode::Run,
            false => Mode::Step { stride, program: subgroup.program, invocation, lane, depth },
        };
        Ok(())
    }

    fn breakpoint_file(&mut self, source: &Value) -> Result<PathBuf, String> {
        if let Some((program, file)) = self.client.referenced_source(&source["sourceReference"]) {
            return Ok(program.lines.file_name(*file).into());
        }
        let path = PathBuf::from(source["path"].as_str().or(source["name"].as_str()).ok_or("the source has no path")?);
        if path.is_absolute() && !self.client.paths.contains(&path) && self.client.paths.len() < MAX_BREAKPOINTS {
            self.client.paths.push(path.clone());
        }
        Ok(path)
    }

    fn set_breakpoints(&mut self, arguments: &Value) -> Reply {
        let file = self.breakpoint_file(&arguments["source"])?;
        self.client.breakpoints.retain(|breakpoint| breakpoint.file != file);
        let wanted = arguments["breakpoints"].as_array().map_or(&[][..], Vec::as_slice);
        let added: Vec<_> = wanted.iter().map(|wanted| self.add_breakpoint(file.clone(), wanted)).collect();
        self.place_all_breakpoints();
        let describe = |added: Result<usize, String>| match added.map(|index| &self.client.breakpoints[index]) {
            Ok(&Breakpoint { id, landed: Some(line), .. }) => {
                json!({"id": id, "verified": true, "line": self.client.line(line)})
            }
            Ok(&Breakpoint { id, line, .. }) => {
                json!({"id": id, "verified": false, "line": self.client.line(line), "message": "no shader has code on this line yet"})
            }
            Err(message) => json!({"verified": false, "message": message}),
        };
        Ok(json!({"breakpoints": added.into_iter().map(describe).collect::<Value>()}))
    }

    fn add_breakpoint(&mut self, file: PathBuf, wanted: &Value) -> Result<usize, String> {
        let client = &mut self.client;
        let line =
            wanted["line"].as_u64().and_then(|line| u32::try_from(line).ok()).ok_or("the line is not a number")?;
        let condition = wanted["condition"].as_str().filter(|text| !text.trim().is_empty());
        let condition = condition.map(Expression::parse).transpose()?;
        if client.breakpoints.len() >= MAX_BREAKPOINTS {
            return Err(format!("there can be at most {MAX_BREAKPOINTS} breakpoints"));
        }
        client.next_breakpoint += 1;
        let (id, line) = (client.next_breakpoint, line.saturating_add(client.counts_lines_from_zero.into()));
        client.breakpoints.push(Breakpoint { id, file, line, condition, landed: None, complained: false });
        Ok(client.breakpoints.len() - 1)
    }
}
