//! The requests that look at a stopped subgroup. Each of its lanes is one of the protocol's threads.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::evaluate::{Focus, Value};
use super::expression::{Expression, Numbers};
use super::program::{Frame, Program};
use super::requests::Reply;
use super::session::{Client, Stop, same_file};
use super::values::Node;
use crate::ir::LANES;
use crate::ir::probe::Role;

/// The most children in one reply. Clients page through longer arrays.
const MAX_CHILDREN: u64 = 1000;

const SCOPES: [(&str, Role); 6] = [
    ("Locals", Role::Local),
    ("Globals", Role::Global),
    ("Inputs", Role::Input),
    ("Outputs", Role::Output),
    ("Built-ins", Role::Builtin),
    ("Buffers", Role::Buffer),
];

/// Something that has children.
#[derive(Clone)]
pub enum Handle {
    Scope(Focus, Role),
    Node(usize, Node),
}

pub fn lane_of(arguments: &Json) -> Result<usize, String> {
    let thread = arguments["threadId"].as_u64().filter(|thread| (1..=LANES as u64).contains(thread));
    Ok(thread.ok_or("no such thread")? as usize - 1)
}

impl Client {
    pub fn inspect(&mut self, command: &str, arguments: &Json) -> Reply {
        let answer: fn(&mut Stop, &Json) -> Reply = match command {
            "threads" if self.stop.is_none() => return Ok(json!({"threads": [{"id": 1, "name": "shaders"}]})),
            "source" => return self.source(arguments),
            "stackTrace" => return self.stack_trace(arguments),
            "threads" => Stop::threads,
            "scopes" => Stop::scopes,
            "variables" => Stop::variables,
            "evaluate" => Stop::evaluate,
            "exceptionInfo" => Stop::exception_info,
            _ => return Err(format!("`{command}` is not supported")),
        };
        answer(self.stop.as_mut().ok_or("no shader is stopped")?, arguments)
    }

    pub fn referenced_source(&self, reference: &Json) -> Option<&(Arc<Program>, usize)> {
        self.sources.get(usize::try_from(reference.as_u64()?).ok()?.checked_sub(1)?)
    }

    /// Only text from the module is served: the debugger reads no files for a client.
    fn source(&self, arguments: &Json) -> Reply {
        let references = [&arguments["sourceReference"], &arguments["source"]["sourceReference"]];
        let (program, file) =
            references.into_iter().find_map(|id| self.referenced_source(id)).ok_or("no such source")?;
        Ok(json!({"content": program.lines.text(*file)}))
    }

    fn describe_source(&mut self, program: &Arc<Program>, file: usize) -> Json {
        let path = Path::new(program.lines.file_name(file));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let on_disk =
            self.paths.iter().find(|known| same_file(known, path)).cloned().or_else(|| path.canonicalize().ok());
        if on_disk.is_some() || !program.lines.has_text(file) {
            return json!({"name": name, "path": on_disk.as_deref().unwrap_or(path).to_string_lossy()});
        }
        let known = self.sources.iter().position(|source| Arc::ptr_eq(&source.0, program) && source.1 == file);
        let index = known.unwrap_or_else(|| {
            self.sources.push((program.clone(), file));
            self.sources.len() - 1
        });
        json!({"name": name, "sourceReference": index + 1})
    }

    fn stack_trace(&mut self, arguments: &Json) -> Reply {
        let (lane, subgroup) = (lane_of(arguments)?, &self.stop.as_ref().ok_or("no shader is stopped")?.subgroup);
        let program = subgroup.program.clone();
        let frames = &program.steps()[subgroup.step].frames;
        let describe = |(index, frame): (usize, &Frame)| {
            let mut json = json!({"id": index * LANES + lane + 1, "name": frame.function, "line": 0, "column": 0});
            if let Some(line) = frame.line {
                json["source"] = self.describe_source(&program, line.file);
                (json["line"], json["column"]) = (self.line(line.number).into(), 1.into());
            }
            json
        };
        let (start, count) = window(&arguments["startFrame"], &arguments["levels"]);
        let shown: Json = frames.iter().enumerate().skip(start as usize).take(count).map(describe).collect();
        Ok(json!({"stackFrames": shown, "totalFrames": frames.len()}))
    }
}

/// The part of a list that a request asks for.
fn window(start: &Json, count: &Json) -> (u32, usize) {
    let count = count.as_u64().filter(|&count| count > 0).map_or(MAX_CHILDREN, |count| count.min(MAX_CHILDREN));
    (start.as_u64().unwrap_or(0).try_into().unwrap_or(u32::MAX), count as usize)
}

impl Stop {
    fn threads(&mut self, _: &Json) -> Reply {
        let subgroup = &self.subgroup;
        let thread = |lane: usize| {
            let state = match (subgroup.active >> lane & 1, subgroup.helpers >> lane & 1) {
                (0, _) => " (inactive)",
                (_, 1) => " (helper)",
                _ => "",
            };
            json!({"id": lane + 1, "name": format!("lane {lane}: {}{state}", subgroup.invocations.lane(lane))})
        };
        Ok(json!({"threads": (0..LANES).map(thread).collect::<Json>()}))
    }

    fn exception_info(&mut self, _: &Json) -> Reply {
        let text = self.cause.text.as_ref().ok_or("the shader did not stop for a checker's report")?;
        Ok(json!({"exceptionId": "checker", "description": text, "breakMode": "always"}))
    }

    fn focus(&self, arguments: &Json) -> Result<Focus, String> {
        let Some(id) = arguments["frameId"].as_u64() else { return Ok(Focus { lane: self.cause.lane, frame: 0 }) };
        let index = (id as usize)
            .checked_sub(1)
            .filter(|index| index / LANES < self.subgroup.depth())
            .ok_or("no such frame")?;
        Ok(Focus { lane: index % LANES, frame: index / LANES })
    }

    fn reference(&mut self, handle: Handle) -> usize {
        self.handles.push(handle);
        self.handles.len()
    }

    fn scopes(&mut self, arguments: &Json) -> Reply {
        let focus = self.focus(arguments)?;
        let mut scopes = Vec::new();
        for (name, role) in SCOPES {
            if role == Role::Local || !self.subgroup.variables(focus, |other| other == role).is_empty() {
                let reference = self.reference(Handle::Scope(focus, role));
                scopes.push(json!({"name": name, "variablesReference": reference, "expensive": false}));
            }
        }
        Ok(json!({"scopes": scopes}))
    }

    fn variables(&mut self, arguments: &Json) -> Reply {
        let index = arguments["variablesReference"].as_u64().and_then(|id| (id as usize).checked_sub(1));
        let (start, count) = window(&arguments["start"], &arguments["count"]);
        let (lane, children): (_, Vec<_>) =
            match index.and_then(|index| self.handles.get(index)).ok_or("no such variable")? {
                &Handle::Scope(focus, role) => (focus.lane, self.subgroup.variables(focus, |other| other == role)),
                Handle::Node(lane, node) => {
                    let view = self.subgroup.view(*lane);
                    let unwanted = if view.is_array(node) { "named" } else { "indexed" };
                    let count = if arguments["filter"] == unwanted { 0 } else { count };
                    (*lane, (start..=u32::MAX).take(count).map_while(|index| view.part(node, index)).collect())
                }
            };
        let describe = |(name, node): (String, Node)| {
            let mut json = self.describe(lane, node, "value");
            json["name"] = name.into();
            json
        };
        Ok(json!({"variables": children.into_iter().map(describe).collect::<Json>()}))
    }

    fn describe(&mut self, lane: usize, node: Node, value_key: &str) -> Json {
        let view = self.subgroup.view(lane);
        let parts = view.part_count(&node);
        let mut json = json!({value_key: view.summary(&node), "type": view.type_name(&node)});
        if view.is_array(&node) {
            json["indexedVariables"] = parts.into();
        }
        json["variablesReference"] = if parts == 0 { 0 } else { self.reference(Handle::Node(lane, node)) }.into();
        json
    }

    fn evaluate(&mut self, arguments: &Json) -> Reply {
        let focus = self.focus(arguments)?;
        let expression = Expression::parse(arguments["expression"].as_str().unwrap_or_default())?;
        let result = match self.subgroup.evaluate(focus, &expression)? {
            Value::Node(node) => return Ok(self.describe(focus.lane, node, "result")),
            Value::Truth(truth) => truth.to_string(),
            Value::Numbers(Numbers { values: numbers, are_integers }) => {
                let show = |&number: &f64| {
                    if !are_integers && f64::from(number as f32) == number {
                        (number as f32).to_string()
                    } else {
                        number.to_string()
                    }
                };
                let list = numbers.iter().map(show).collect::<Vec<_>>().join(", ");
                if numbers.len() == 1 { list } else { format!("({list})") }
            }
        };
        Ok(json!({"result": result, "variablesReference": 0}))
    }
}
