//! The one synchronisation primitive: a 64-bit counter. Fences, semaphores and events are all made of it.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst, fence};
use std::time::{Duration, Instant};

use ash::prelude::VkResult;
use parking_lot::{Condvar, Mutex};

use crate::resource::Memory;

/// The timeout that never passes.
pub const FOREVER: u64 = u64::MAX;
/// Another process cannot reach our condition variable, so waits poll while any counter is shared.
const POLL_INTERVAL: Duration = Duration::from_micros(500);
/// Waking a thread takes about this long, so a wait first spins for as long.
const SPIN: Duration = Duration::from_micros(30);

static SLEEP: Mutex<()> = Mutex::new(());
static PROGRESS: Condvar = Condvar::new();
static SLEEPERS: AtomicUsize = AtomicUsize::new(0);
static SHARED_TIMELINES: AtomicUsize = AtomicUsize::new(0);

#[derive(Debug, Default)]
pub struct Timeline {
    local: AtomicU64,
    /// Holds the counter instead of `local` if it can be exported.
    shared: Option<Box<Memory>>,
    /// The number of the last submission that signals it.
    pub(super) signaller: AtomicU64,
}

impl Timeline {
    const SHARED_BYTES: u64 = size_of::<u64>() as u64;

    pub fn new(value: u64) -> Self {
        Self { local: AtomicU64::new(value), shared: None, signaller: AtomicU64::new(0) }
    }

    pub fn exportable(value: u64) -> VkResult<Self> {
        let timeline = Self::in_memory(Memory::allocate_shared(Self::SHARED_BYTES)?);
        timeline.set(value);
        Ok(timeline)
    }

    /// # Safety
    /// The caller owns `fd` and gives it up on success.
    pub unsafe fn import(fd: i32) -> VkResult<Self> {
        // SAFETY: passed on to the caller.
        Ok(Self::in_memory(unsafe { Memory::import(fd, Self::SHARED_BYTES) }?))
    }

    fn in_memory(memory: Memory) -> Self {
        SHARED_TIMELINES.fetch_add(1, SeqCst);
        Self { local: AtomicU64::new(0), shared: Some(Box::new(memory)), signaller: AtomicU64::new(0) }
    }

    pub fn export(&self) -> VkResult<OwnedFd> {
        self.shared.as_ref().ok_or(ash::vk::Result::ERROR_INVALID_EXTERNAL_HANDLE)?.export()
    }

    fn counter(&self) -> &AtomicU64 {
        match &self.shared {
            // SAFETY: the memory is page-aligned, lives as long as `self`, and is only ever accessed atomically.
            Some(memory) => unsafe { AtomicU64::from_ptr(memory.range().as_ptr().cast()) },
            None => &self.local,
        }
    }

    pub fn value(&self) -> u64 {
        self.counter().load(SeqCst)
    }

    pub fn set(&self, value: u64) {
        self.counter().store(value, SeqCst);
        notify();
    }

    /// Sets the counter to zero, which nobody waits for.
    pub fn reset(&self) {
        self.counter().store(0, SeqCst);
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        if self.shared.is_some() {
            SHARED_TIMELINES.fetch_sub(1, SeqCst);
        }
    }
}

/// Makes every [`wait_until`] test its condition again.
pub fn notify() {
    fence(SeqCst);
    if SLEEPERS.load(SeqCst) != 0 {
        drop(SLEEP.lock());
        PROGRESS.notify_all();
    }
}

/// Blocks until `ready` holds or the deadline passes, and says whether it holds.
pub fn wait_until(deadline: Option<Instant>, ready: impl Fn() -> bool) -> bool {
    if ready() {
        return true;
    }
    let spin_end = earliest(deadline, Instant::now() + SPIN);
    while Instant::now() < spin_end {
        if ready() {
            return true;
        }
        std::thread::yield_now();
    }
    let mut lock = SLEEP.lock();
    SLEEPERS.fetch_add(1, SeqCst);
    fence(SeqCst);
    while !ready() && is_ahead(deadline) {
        let polling = SHARED_TIMELINES.load(SeqCst) != 0;
        match if polling { Some(earliest(deadline, Instant::now() + POLL_INTERVAL)) } else { deadline } {
            Some(wake) => drop(PROGRESS.wait_until(&mut lock, wake)),
            None => PROGRESS.wait(&mut lock),
        }
    }
    SLEEPERS.fetch_sub(1, SeqCst);
    ready()
}

pub fn deadline_after(nanoseconds: u64) -> Option<Instant> {
    (nanoseconds != FOREVER).then(|| Instant::now() + Duration::from_nanos(nanoseconds))
}

pub fn is_ahead(deadline: Option<Instant>) -> bool {
    deadline.is_none_or(|deadline| Instant::now() < deadline)
}

fn earliest(deadline: Option<Instant>, other: Instant) -> Instant {
    deadline.map_or(other, |deadline| deadline.min(other))
}

#[cfg(test)]
mod tests {
    use std::os::fd::IntoRawFd;

    use super::*;

    #[test]
    fn a_wait_ends_at_its_deadline_or_its_signal() {
        let timeline = Timeline::new(0);
        assert!(!wait_until(Some(Instant::now() + Duration::from_millis(1)), || timeline.value() >= 2));
        std::thread::scope(|scope| {
            scope.spawn(|| timeline.set(2));
            assert!(wait_until(None, || timeline.value() >= 2));
        });
    }

    #[test]
    fn only_the_longest_timeout_has_no_deadline() {
        assert_eq!([FOREVER - 1, FOREVER].map(|timeout| deadline_after(timeout).is_some()), [true, false]);
    }

    #[test]
    fn an_imported_timeline_follows_its_original() {
        let original = Timeline::exportable(3).unwrap();
        // SAFETY: the descriptor is ours.
        let imported = unsafe { Timeline::import(original.export().unwrap().into_raw_fd()) }.unwrap();
        assert_eq!(imported.value(), 3);
        original.set(9);
        assert_eq!(imported.value(), 9);
    }
}
