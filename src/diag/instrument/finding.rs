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
    first: Option<(Key, String)>,
    /// What the summary calls this site, once it has been reported.
    headline: Option<String>,
}

impl Finding {
    pub fn new(context: &Arc<Context>, offset: u32) -> Arc<Finding> {
        Arc::new(Finding { context: context.clone(), offset, state: Mutex::default() })
    }

    /// Counts occurrences, the first of which is in `invocation`.
    pub fn note(self: &Arc<Self>, count: u32, invocation: Invocation, describe: impl FnOnce() -> String) {
        let mut state = self.state.lock();
        if state.count == 0
            && let Some(log) = self.context.log.upgrade()
        {
            log.hub().touch(self.clone());
        }
        state.count += u64::from(count);
        if state.headline.is_none() && state.first.as_ref().is_none_or(|(key, _)| invocation.key() < *key) {
            let text = format!("{}, in {invocation}", describe());
            if let Some(debugger) = debugger::get().filter(|_| state.first.is_none()) {
                debugger.note_finding(invocation, &text);
            }
            state.first = Some((invocation.key(), text));
        }
    }
}

impl CommandState for Finding {
    fn rank(&self) -> (u32, u32) {
        (self.context.grid.stage as u32, self.offset)
    }

    fn end_command(&self) {
        let Some(log) = self.context.log.upgrade() else { return };
        let (mut state, place) = (self.state.lock(), self.context.source.at(self.offset));
        let count = std::mem::take(&mut state.count);
        if let Some((_, text)) = state.first.take() {
            log.report(Level::Finding, Some(place), format!("{text} ({})", summary::times(count)));
            state.headline = Some(format!("{}: {place}: {text}", log.title()));
        }
        summary::append(state.headline.as_deref().unwrap_or_default(), count);
    }
}
