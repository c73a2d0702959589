//! The queue. Submissions run one at a time and in order, on whichever thread gets to them first: the submitter if
//! they are tiny, a thread that waits with ample time, or else the queue's own thread.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::thread::JoinHandle;

use ash::{prelude::VkResult, vk};
use parking_lot::{Condvar, Mutex, MutexGuard};
use smallvec::SmallVec;

use super::polling::pause_if_spinning;
use super::timeline::{FOREVER, deadline_after, is_ahead, notify, wait_until};
use super::{Cost, Recording, SyncPoint, Timeline, executor};
use crate::diag::{DebugFlags, Hub, Level, config};
use crate::heap::{Headroom, with_headroom};
use crate::kernel::context::in_driver_context;
use crate::render::graphics::Renderer;
use crate::render::pool;

/// A thread that will wait this many nanoseconds has time to run submissions itself.
const PATIENT: u64 = 3600 * 1_000_000_000;
/// With more, a thread that spins costs less than pausing one that only seems to.
const FEW_CORES: usize = 8;

#[derive(Default)]
pub struct Submission {
    pub waits: SmallVec<[SyncPoint; 1]>,
    pub recordings: SmallVec<[Arc<Recording>; 2]>,
    /// Runs after the recordings, even on a lost device, and may block. Presentation uses it.
    pub action: Option<Box<dyn FnOnce() + Send>>,
    pub signals: SmallVec<[SyncPoint; 2]>,
}

impl Submission {
    fn cost(&self) -> Cost {
        let action = if self.action.is_some() { Cost::UNBOUNDED } else { Cost::FREE };
        self.recordings.iter().fold(action, |cost, recording| cost + recording.cost())
    }

    fn is_ready(&self) -> bool {
        self.waits.iter().all(SyncPoint::is_reached)
    }

    /// Whether it can finish without anything more from the application.
    fn is_self_sufficient(&self) -> bool {
        self.is_ready() && self.cost() < Cost::WAITS_FOR_HOST
    }
}

#[derive(Default)]
struct Backlog {
    pending: VecDeque<Submission>,
    running: bool,
}

struct Shared {
    hub: Arc<Hub>,
    backlog: Mutex<Backlog>,
    renderer: Mutex<Renderer>,
    work_arrived: Condvar,
    submitted: AtomicU64,
    completed: AtomicU64,
    closing: AtomicBool,
    headroom: Headroom,
}

pub struct Queue {
    shared: Arc<Shared>,
    thread: Mutex<Option<JoinHandle<()>>>,
    _workers: pool::Lease,
}

impl Queue {
    pub fn new(hub: Arc<Hub>, renderer: Renderer) -> Self {
        let shared = Arc::new(Shared {
            hub,
            backlog: Mutex::default(),
            renderer: Mutex::new(renderer),
            work_arrived: Condvar::new(),
            submitted: AtomicU64::new(0),
            completed: AtomicU64::new(0),
            closing: AtomicBool::new(false),
            headroom: Headroom::claim(),
        });
        Self { shared, thread: Mutex::new(None), _workers: pool::Lease::new() }
    }

    /// Fails once the device is lost, but not before its work has stopped: the application may then free anything.
    pub fn status(&self) -> VkResult<()> {
        if self.shared.hub.fault().is_none() {
            return Ok(());
        }
        wait_until(None, || self.shared.completed.load(SeqCst) >= self.shared.submitted.load(SeqCst));
        Err(vk::Result::ERROR_DEVICE_LOST)
    }

    /// A lost device still takes the submission, and gives its signals without running its commands.
    ///
    /// # Safety
    /// All that the recordings point at stays alive until the submission completes.
    pub unsafe fn submit(&self, submission: Submission) -> VkResult<()> {
        let shared = &*self.shared;
        let mut backlog = shared.backlog.lock();
        let first_in_line = !backlog.running && backlog.pending.is_empty() && submission.is_ready();
        let inline_limit = if config().debug.contains(DebugFlags::SERIAL) { Cost::UNBOUNDED } else { Cost::HANDOVER };
        let inline = first_in_line && submission.cost() <= inline_limit;
        // Without a thread the submitter does the work, unless that could leave it waiting for itself.
        let handed_over = !inline && self.start_thread();
        if !(handed_over || first_in_line && submission.is_self_sufficient()) {
            shared.hub.messengers().report(Level::Error, "cannot start the queue's thread");
            return Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY);
        }
        let number = shared.submitted.fetch_add(1, SeqCst) + 1;
        submission.signals.iter().for_each(|point| point.timeline.signaller.store(number, Relaxed));
        if handed_over {
            backlog.pending.push_back(submission);
            drop(backlog);
            shared.work_arrived.notify_one();
        } else {
            shared.run(&mut backlog, submission);
        }
        Ok(())
    }

    fn start_thread(&self) -> bool {
        let mut thread = self.thread.lock();
        if thread.is_none() {
            let shared = self.shared.clone();
            *thread = pool::start_thread("cranepipe-queue".into(), move || shared.serve()).ok();
        }
        thread.is_some()
    }

    /// Whether a fence or event is set. A thread that does nothing but ask lends its core to the work for a moment.
    pub fn poll(&self, timeline: &Timeline) -> bool {
        let is_set = || timeline.value() != 0;
        let has_work = || self.shared.completed.load(SeqCst) < self.shared.submitted.load(SeqCst);
        if !is_set() && pool::threads() <= FEW_CORES && has_work() {
            pause_if_spinning(timeline, |deadline| _ = wait_until(Some(deadline), || is_set() || !has_work()));
        }
        is_set()
    }

    /// Blocks until `ready` holds. Fails with `TIMEOUT`, or because the device is lost.
    pub fn wait(&self, nanoseconds: u64, ready: impl Fn() -> bool) -> VkResult<()> {
        let deadline = deadline_after(nanoseconds);
        let done = || ready() || self.shared.hub.fault().is_some();
        while nanoseconds >= PATIENT && !done() && is_ahead(deadline) && self.shared.help() {}
        let reached = wait_until(deadline, done);
        self.status().and(if reached { Ok(()) } else { Err(vk::Result::TIMEOUT) })
    }

    /// Does a submission's waits on this thread, so that they do not queue behind work that they do not depend on.
    pub fn wait_out_of_turn(&self, waits: &[SyncPoint]) -> VkResult<()> {
        if waits.is_empty() {
            // Some applications rely on a GPU's implicit order. The limit keeps those that do not from hanging.
            const SECOND: u64 = 1_000_000_000;
            let submitted = self.shared.submitted.load(SeqCst);
            return self.wait(SECOND, || self.shared.completed.load(SeqCst) >= submitted);
        }
        // A semaphore may still hold an earlier signal, which pending work is yet to consume and give again.
        let last = waits.iter().map(|point| point.timeline.signaller.load(Relaxed)).max().unwrap_or(0);
        self.wait(FOREVER, || self.shared.completed.load(SeqCst) >= last && waits.iter().all(SyncPoint::is_reached))?;
        waits.iter().for_each(SyncPoint::consume);
        Ok(())
    }

    pub fn wait_idle(&self) -> VkResult<()> {
        let target = self.shared.submitted.load(SeqCst);
        self.wait(FOREVER, || self.shared.completed.load(SeqCst) >= target)
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.shared.closing.store(true, SeqCst);
        drop(self.shared.backlog.lock());
        self.shared.work_arrived.notify_one();
        notify();
        if let Some(thread) = self.thread.get_mut().take() {
            drop(thread.join());
        }
    }
}

impl Shared {
    fn serve(&self) {
        let mut backlog = self.backlog.lock();
        while !self.closing.load(SeqCst) {
            match if backlog.running { None } else { backlog.pending.pop_front() } {
                Some(submission) => self.run(&mut backlog, submission),
                None => self.work_arrived.wait(&mut backlog),
            }
        }
    }

    /// Runs the next submission on this thread, if it is free to run.
    fn help(&self) -> bool {
        let mut backlog = self.backlog.lock();
        let running = backlog.running;
        let next = backlog.pending.pop_front_if(|next| !running && next.is_self_sufficient());
        next.map(|submission| self.run(&mut backlog, submission)).is_some()
    }

    fn run(&self, backlog: &mut MutexGuard<Backlog>, mut submission: Submission) {
        backlog.running = true;
        MutexGuard::unlocked(backlog, || self.execute(&mut submission));
        // Under the lock, so that whoever sees a signal also finds the queue free.
        backlog.running = false;
        submission.signals.iter().for_each(SyncPoint::signal);
        // Last, so that whoever finds the queue idle also finds every fence signalled.
        self.completed.fetch_add(1, SeqCst);
        notify();
        if !backlog.pending.is_empty() {
            self.work_arrived.notify_one();
        }
    }

    fn execute(&self, submission: &mut Submission) {
        let abandoned = || self.closing.load(SeqCst) || self.hub.fault().is_some();
        wait_until(None, || submission.is_ready() || abandoned());
        submission.waits.iter().for_each(SyncPoint::consume);
        let recordings = std::mem::take(&mut submission.recordings);
        if !abandoned() && recordings.iter().any(|recording| !recording.commands().is_empty()) {
            // SAFETY: every submission comes through `Queue::submit`, whose caller keeps what it uses alive.
            let run = || unsafe { executor::execute(&self.hub, &mut self.renderer.lock(), &recordings, &abandoned) };
            self.headroom.refill();
            with_headroom(|| self.guard(|| in_driver_context(run)));
        }
        if let Some(action) = submission.action.take() {
            self.guard(|| {
                action();
                Ok(())
            });
        }
    }

    /// Loses the device if `work` fails or panics.
    fn guard(&self, work: impl FnOnce() -> Result<(), String>) {
        let result =
            catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("internal error in the driver".into()));
        if let Err(cause) = result
            && self.hub.set_fault(cause.clone())
        {
            self.hub.messengers().report(Level::Error, format!("device lost: {cause}"));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::SyncObject;

    #[test]
    fn a_wait_out_of_turn_takes_the_last_signal_and_passes_blocked_work() {
        let queue = Queue::new(Hub::new(Arc::default()), Renderer::new(false));
        let [frame, never] = [1, 0].map(|value| SyncObject::new(Timeline::new(value), true).point(1));
        let slow = Box::new(|| std::thread::sleep(std::time::Duration::from_millis(20)));
        let only = |point: &SyncPoint| [point.clone()].into_iter();
        // SAFETY: there are no recordings.
        unsafe {
            queue.submit(Submission { action: Some(slow), ..Default::default() }).unwrap();
            let (waits, signals) = (only(&frame).collect(), only(&frame).collect());
            queue.submit(Submission { waits, signals, ..Default::default() }).unwrap();
            queue.submit(Submission { waits: only(&never).collect(), ..Default::default() }).unwrap();
        }
        queue.wait_out_of_turn(std::slice::from_ref(&frame)).unwrap();
        assert_eq!((queue.shared.completed.load(SeqCst), frame.is_reached()), (2, false));
    }
}
