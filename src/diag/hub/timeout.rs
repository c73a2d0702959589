//! The time limit of a submission, and who is to blame when it passes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use parking_lot::Mutex;

use super::Hub;
use crate::diag::{Level, Log, Source, config};

/// What was running when time ran out.
pub struct Suspect {
    pub log: Arc<Log>,
    pub source: Arc<Source>,
    pub offset: u32,
    pub what: String,
}

pub(super) struct Timer {
    created: Instant,
    /// When the running submission is out of time, in nanoseconds since `created`.
    deadline: AtomicU64,
    suspect: Mutex<Option<(u32, Suspect)>>,
}

impl Timer {
    pub fn new() -> Self {
        Self { created: Instant::now(), deadline: AtomicU64::new(u64::MAX), suspect: Mutex::default() }
    }
}

impl Hub {
    /// Starts the clock of `CRANEPIPE_TIMEOUT`.
    #[inline]
    pub fn begin_submission(&self) {
        if let Some(limit) = config().timeout {
            let deadline = self.timer.created.elapsed().saturating_add(limit).as_nanos();
            self.timer.deadline.store(deadline.try_into().unwrap_or(u64::MAX), Ordering::Relaxed);
        }
    }

    /// Whether the submission has run for longer than `CRANEPIPE_TIMEOUT`.
    pub(in crate::diag) fn is_late(&self) -> bool {
        let deadline = self.timer.deadline.load(Ordering::Relaxed);
        deadline != u64::MAX && self.timer.created.elapsed().as_nanos() > deadline.into()
    }

    /// Notes work that a timeout cut short. The loop that has gone round most gets the blame.
    pub(in crate::diag) fn suspect(&self, rounds: u32, describe: impl FnOnce() -> Suspect) {
        self.is_stopping.store(1, Ordering::Relaxed);
        let mut suspect = self.timer.suspect.lock();
        if suspect.as_ref().is_none_or(|(most, _)| rounds > *most) {
            *suspect = Some((rounds, describe()));
        }
    }

    pub(super) fn time_out(&self) {
        let text = format!("timed out after {} s", config().timeout.unwrap_or_default().as_secs_f64());
        let Some((_, Suspect { log, source, offset, what })) = self.timer.suspect.lock().take() else {
            self.messengers.report(Level::Error, format!("a submission {text}; the device is lost"));
            self.set_fault(format!("a submission {text}"));
            return;
        };
        let place = source.at(offset);
        log.report(Level::Error, Some(place), format!("{text} in {what}; the device is lost"));
        let at = if offset == 0 { String::new() } else { format!("{place}: ") };
        self.set_fault(format!("{at}{text} in {what}, {}", log.title()));
    }
}
