//! The debugger's state, and the decision whether a subgroup stops.

use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Weak};

use serde_json::{Value, json};

use super::evaluate::{Focus, Subgroup};
use super::expression::Expression;
use super::inspect::Handle;
use super::program::Program;
use super::wire;
use crate::diag::instrument::Invocation;
use crate::ir::set_bits;

pub struct Breakpoint {
    pub id: u64,
    /// The client's path, or the module's name for a file that the debugger supplied.
    pub file: PathBuf,
    pub line: u32,
    pub condition: Option<Expression>,
    /// The line on which some shader has it.
    pub landed: Option<u32>,
    /// The client has been told that the condition cannot be evaluated.
    pub complained: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stride {
    In,
    Over,
    Out,
}

#[derive(Default)]
pub enum Mode {
    #[default]
    Run,
    /// Stop at the next line of any shader, and give this reason.
    Pause(&'static str),
    /// Follow one invocation, from a stack of this depth.
    Step { stride: Stride, program: Arc<Program>, invocation: Invocation, lane: usize, depth: usize },
}

/// Why a subgroup stops.
pub struct Cause {
    pub reason: &'static str,
    pub lane: usize,
    pub breakpoint: Option<u64>,
    pub text: Option<String>,
}

pub struct Stop {
    pub subgroup: Subgroup,
    pub cause: Cause,
    /// What each `variablesReference` stands for.
    pub handles: Vec<Handle>,
}

/// A registered shader, with the step and the index of each breakpoint that lands in it.
pub struct Loaded {
    pub program: Weak<Program>,
    hits: Vec<(usize, usize)>,
}

/// What lasts for one client's connection.
#[derive(Default)]
pub struct Client {
    pub stream: Option<TcpStream>,
    pub sequence: u64,
    pub counts_lines_from_zero: bool,
    pub breakpoints: Vec<Breakpoint>,
    pub next_breakpoint: u64,
    pub breaks_on_findings: bool,
    /// The file that each `sourceReference` stands for.
    pub sources: Vec<(Arc<Program>, usize)>,
    /// Every path that the client has set breakpoints in.
    pub paths: Vec<PathBuf>,
    pub mode: Mode,
    pub stop: Option<Stop>,
}

#[derive(Default)]
pub struct Session {
    pub client: Client,
    /// No shader runs until a client has finished its configuration, or has come and gone.
    pub awaits_client: bool,
    pub loaded: Vec<Loaded>,
    /// A checker's report that the running subgroup is about to stop for.
    pub finding: Option<(Invocation, String)>,
}

/// Whether two names of a file agree as far as both go: a module mostly has a relative one.
pub fn same_file(a: &Path, b: &Path) -> bool {
    fn names(path: &Path) -> impl Iterator<Item = Component<'_>> {
        path.components().rev().take_while(|part| matches!(part, Component::Normal(_)))
    }
    a.file_name() == b.file_name() && names(a).zip(names(b)).all(|(a, b)| a == b)
}

impl Client {
    /// A client that does not read is disconnected, which its reader then notices.
    pub fn send(&mut self, mut message: Value) {
        self.sequence += 1;
        message["seq"] = self.sequence.into();
        if let Some(stream) = &mut self.stream
            && stream.write_all(wire::frame(&message).as_bytes()).is_err()
        {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub fn event(&mut self, event: &str, body: Value) {
        self.send(json!({"type": "event", "event": event, "body": body}));
    }

    /// A line's number as the client counts.
    pub fn line(&self, number: u32) -> u32 {
        number.saturating_sub(self.counts_lines_from_zero.into())
    }
}

impl Session {
    pub fn add(&mut self, program: &Arc<Program>) {
        if self.loaded.len().is_power_of_two() {
            self.loaded.retain(|loaded| loaded.program.strong_count() > 0);
        }
        self.loaded.push(Loaded { program: Arc::downgrade(program), hits: Vec::new() });
        for index in self.place_breakpoints(self.loaded.len() - 1) {
            let Breakpoint { id, landed, .. } = self.client.breakpoints[index];
            let breakpoint = json!({"id": id, "verified": true, "line": self.client.line(landed.unwrap_or(0))});
            self.client.event("breakpoint", json!({"reason": "changed", "breakpoint": breakpoint}));
        }
        self.arm(&self.loaded[self.loaded.len() - 1]);
    }

    /// Returns the breakpoints that have landed for the first time.
    pub fn place_breakpoints(&mut self, loaded: usize) -> Vec<usize> {
        let Loaded { program, hits } = &mut self.loaded[loaded];
        let Some(program) = program.upgrade() else { return Vec::new() };
        let mut landed = Vec::new();
        hits.clear();
        for (index, breakpoint) in self.client.breakpoints.iter_mut().enumerate() {
            let Some(line) = program.resolve(|name| same_file(&breakpoint.file, name.as_ref()), breakpoint.line) else {
                continue;
            };
            let on_line =
                program.steps().iter().enumerate().filter(|(_, at)| at.starts_line && at.frames[0].line == Some(line));
            hits.extend(on_line.map(|(step, _)| (step, index)));
            landed.extend(breakpoint.landed.replace(line.number).is_none().then_some(index));
        }
        landed
    }

    pub fn place_all_breakpoints(&mut self) {
        (0..self.loaded.len()).for_each(|loaded| _ = self.place_breakpoints(loaded));
    }

    /// Tells every shader at which steps to call the debugger.
    pub fn arm_all(&self) {
        self.loaded.iter().for_each(|loaded| self.arm(loaded));
    }

    fn arm(&self, loaded: &Loaded) {
        let Some(program) = loaded.program.upgrade() else { return };
        let everywhere = self.awaits_client || !matches!(self.client.mode, Mode::Run);
        for (step, flag) in program.armed.iter().enumerate() {
            flag.store((everywhere || loaded.hits.iter().any(|hit| hit.0 == step)).into(), Ordering::Relaxed);
        }
    }

    /// Whether `subgroup` has the invocation that is being stepped.
    fn follows(&self, subgroup: &Subgroup) -> bool {
        matches!(&self.client.mode, Mode::Step { program, invocation, lane, .. }
            if Arc::ptr_eq(program, &subgroup.program) && subgroup.invocations.lane(*lane) == *invocation)
    }

    pub fn cause(&mut self, subgroup: &Subgroup) -> Option<Cause> {
        let (real, starts_line) =
            (subgroup.active & !subgroup.helpers, subgroup.program.steps()[subgroup.step].starts_line);
        let plain = |reason, lane| Cause { reason, lane, breakpoint: None, text: None };
        match self.client.mode {
            Mode::Run => self.breakpoint(subgroup, real),
            Mode::Pause(reason) => Some(plain(reason, set_bits(real).next()?)),
            Mode::Step { stride, lane, depth, .. } if self.follows(subgroup) && subgroup.active >> lane & 1 != 0 => {
                let arrived = subgroup.is_at_end()
                    || subgroup.depth() < depth
                    || (starts_line && (stride == Stride::In || (stride == Stride::Over && subgroup.depth() == depth)));
                if arrived { Some(plain("step", lane)) } else { self.breakpoint(subgroup, 1 << lane) }
            }
            // A lane that never held an invocation does not arrive anywhere.
            Mode::Step { .. } if self.follows(subgroup) && subgroup.is_at_end() => {
                Some(plain("step", set_bits(subgroup.active).next()?))
            }
            Mode::Step { .. } => None,
        }
    }

    fn breakpoint(&mut self, subgroup: &Subgroup, candidates: u16) -> Option<Cause> {
        let loaded = self.loaded.iter().find(|loaded| loaded.program.as_ptr() == Arc::as_ptr(&subgroup.program))?;
        let here = loaded.hits.iter().filter(|hit| hit.0 == subgroup.step).map(|hit| hit.1);
        here.flat_map(|index| set_bits(candidates).map(move |lane| (index, lane))).find_map(|(index, lane)| {
            let Breakpoint { id, line, condition, complained, .. } = &mut self.client.breakpoints[index];
            match condition.as_ref().map(|condition| subgroup.numbers(Focus { lane, frame: 0 }, condition)) {
                Some(Ok(value)) if !value.is_true() => None,
                Some(Err(problem)) => {
                    if !std::mem::replace(complained, true) {
                        let output = format!("the condition on line {line} counts as false: {problem}\n");
                        self.client.event("output", json!({"category": "console", "output": output}));
                    }
                    None
                }
                _ => Some(Cause { reason: "breakpoint", lane, breakpoint: Some(*id), text: None }),
            }
        })
    }

    pub fn stop(&mut self, subgroup: Subgroup, cause: Cause) {
        let mut body = json!({"reason": cause.reason, "threadId": cause.lane + 1, "allThreadsStopped": true});
        if let Some(id) = cause.breakpoint {
            body["hitBreakpointIds"] = json!([id]);
        }
        if let Some(text) = &cause.text {
            body["text"] = text.as_str().into();
        }
        self.client.mode = Mode::Run;
        self.client.stop = Some(Stop { subgroup, cause, handles: Vec::new() });
        self.client.event("stopped", body);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_name_matches_the_end_of_a_path() {
        let same = |a: &str, b: &str| same_file(a.as_ref(), b.as_ref());
        assert!(same("/home/me/src/a.comp", "../src/a.comp") && same("/home/me/a.comp", "./a.comp"));
        assert!(!same("/home/me/src/a.comp", "other/a.comp") && !same("/home/me/ba.comp", "a.comp"));
    }
}
