//! Fences and semaphores, as views of a [`Timeline`].

use std::sync::Arc;

use parking_lot::Mutex;

use super::Timeline;

struct Payloads {
    permanent: Arc<Timeline>,
    /// Imported for one wait or until the next reset.
    temporary: Option<Arc<Timeline>>,
}

/// A fence or semaphore. Fences and binary semaphores count only from 0 to 1.
pub struct SyncObject {
    binary: bool,
    payloads: Mutex<Payloads>,
}

/// A value of a timeline that a submission waits for or signals.
#[derive(Clone)]
pub struct SyncPoint {
    pub(super) timeline: Arc<Timeline>,
    value: u64,
    binary: bool,
}

impl SyncObject {
    pub fn new(timeline: Timeline, binary: bool) -> Self {
        Self { binary, payloads: Mutex::new(Payloads { permanent: Arc::new(timeline), temporary: None }) }
    }

    pub fn timeline(&self) -> Arc<Timeline> {
        let payloads = self.payloads.lock();
        payloads.temporary.as_ref().unwrap_or(&payloads.permanent).clone()
    }

    pub fn import(&self, timeline: Timeline, temporary: bool) {
        let mut payloads = self.payloads.lock();
        payloads.temporary = None;
        match temporary {
            true => payloads.temporary = Some(Arc::new(timeline)),
            false => payloads.permanent = Arc::new(timeline),
        }
    }

    pub fn reset(&self) {
        let mut payloads = self.payloads.lock();
        payloads.temporary = None;
        payloads.permanent.reset();
    }

    /// The point for a signal or a host wait. Binary objects ignore `value`.
    pub fn point(&self, value: u64) -> SyncPoint {
        SyncPoint { timeline: self.timeline(), value: if self.binary { 1 } else { value }, binary: self.binary }
    }

    /// The point for a queue's wait, which uses up a temporary payload.
    pub fn wait_point(&self, value: u64) -> SyncPoint {
        let point = self.point(value);
        self.payloads.lock().temporary = None;
        point
    }
}

impl SyncPoint {
    pub fn is_reached(&self) -> bool {
        self.timeline.value() >= self.value
    }

    pub fn signal(&self) {
        self.timeline.set(self.value);
    }

    /// Completes a queue's wait, which leaves a binary semaphore unsignalled.
    pub fn consume(&self) {
        if self.binary {
            self.timeline.reset();
        }
    }
}
