//! What running work tells its log, for the timeout and for the order of printed records.

use std::ops::Range;
use std::sync::Arc;

use super::Log;
use crate::diag::hub::Suspect;

impl Log {
    /// Whether `CRANEPIPE_TIMEOUT` has passed, so that no more of `work` should start.
    #[inline]
    pub fn times_out(&self, work: &str) -> bool {
        let Some(log) = self.hub.is_late().then(|| self.this.upgrade()).flatten() else { return false };
        self.hub.suspect(0, || Suspect { log, source: Arc::default(), offset: 0, what: work.to_owned() });
        true
    }

    /// Runs one job of a dispatch: `run` executes the workgroups with these linear indices, in order.
    #[inline]
    pub fn run_workgroups(&self, workgroups: Range<u64>, run: impl FnOnce()) {
        if !self.is_instrumented() {
            return run();
        }
        self.hub.begin_workgroups(&workgroups);
        if !self.times_out("a dispatch") {
            run();
        }
        self.hub.end_workgroups(&workgroups);
    }
}
