//! What a checker finds at one site: reported once, with a count, when the command ends.

use std::sync::Arc;

use parking_lot::Mutex;

use super::Context;
use super::invocation::Invocation;
use crate::diag::hub::CommandState;
use crate::diag::order::Key;
use crate::diag::{Level, debugger, summary};

pub struct Finding {
    context: Arc<Context>,
    offset: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Occurrences in the running command.
    count: u64,
    /// The earliest of them in the order of output, so that the report does not depend on the schedule.
    first: Option<(Key, u32, String)>,
    /// What the summary calls this site, once it has been reported.
    headline: Option<String>,
    /// The debugger has had its one chance to stop for this site.
    is_announced: bool,
}

impl State {
    fn announce(&mut self, invocation: Invocation, describe: impl FnOnce() -> String) {
        if let Some(debugger) = debugger::get().filter(|_| !std::mem::replace(&mut self.is_announced, true)) {
            debugger.note_finding(invocation, &describe());
        }
    }
}

impl Finding {
    pub fn new(context: &Arc<Context>, offset: u32) -> Arc<Finding> {
        Arc::new(Finding { context: context.clone(), offset, state: Mutex::default() })
    }

    /// Lets the debugger stop here, for what can be counted only later.
    pub fn announce(&self, invocation: Invocation, text: &str) {
        self.state.lock().announce(invocation, || format!("{text}, in {invocation}"));
    }

    /// Counts occurrences, the first of which is in `invocation`.
    pub fn note(self: &Arc<Self>, count: u32, invocation: Invocation, describe: impl FnOnce() -> String) {
        self.note_at(self.offset, count, invocation, describe);
    }

    /// The same, for a site that spans several instructions.
    pub fn note_at(
        self: &Arc<Self>,
        offset: u32,
        count: u32,
        invocation: Invocation,
        describe: impl FnOnce() -> String,
    ) {
        let mut state = self.state.lock();
        if state.count == 0
            && let Some(log) = self.context.log.upgrade()
        {
            log.hub().touch(self.clone());
        }
        state.count += u64::from(count);
        if state.headline.is_none() && state.first.as_ref().is_none_or(|(key, ..)| invocation.key() < *key) {
            let text = format!("{}, in {invocation}", describe());
            state.announce(invocation, || text.clone());
            state.first = Some((invocation.key(), offset, text));
        }
    }
}

impl CommandState for Finding {
    fn rank(&self) -> (u32, u32) {
        (self.context.grid.stage as u32, self.offset)
    }

    fn end_command(&self) {
        let Some(log) = self.context.log.upgrade() else { return };
        let mut state = self.state.lock();
        let count = std::mem::take(&mut state.count);
        if let Some((_, offset, text)) = state.first.take() {
            let place = self.context.source.at(offset);
            log.report(Level::Finding, Some(place), format!("{text} ({})", summary::times(count)));
            state.headline = Some(format!("{}: {place}: {text}", log.title()));
        }
        summary::append(state.headline.as_deref().unwrap_or_default(), count);
    }
}
