//! Starting, waking and joining the worker threads.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::start_thread;
use super::{Job, Scratch, Task, Worker};
use crate::kernel::context::in_driver_context;

/// Long enough to bridge the gap between two commands, which waking from sleep would more than double.
const SPIN_TIME: Duration = Duration::from_micros(100);

pub(super) struct Pool {
    threads: usize,
    state: Mutex<State>,
    /// How many spinning workers the open jobs could use. The others need not touch the lock.
    vacancies: AtomicUsize,
    job_ready: Condvar,
    helper_left: Condvar,
}

#[derive(Default)]
struct State {
    jobs: Vec<OpenJob>,
    workers: Vec<JoinHandle<()>>,
    /// Scratch for callers, which are not our threads and so cannot keep their own.
    spare_scratch: Vec<Scratch>,
    background: Option<JoinHandle<()>>,
    leases: usize,
    /// Workers exit when this is no longer the one they were started in.
    generation: usize,
}

/// A job on its caller's stack. The caller withdraws it and waits for its helpers before it returns.
#[derive(Clone, Copy, PartialEq)]
struct OpenJob(*const Job<'static>);

// SAFETY: `Job` is `Sync`.
unsafe impl Send for OpenJob {}

impl Pool {
    pub(super) fn new(threads: usize) -> Self {
        Self {
            threads: threads.max(1),
            state: Mutex::default(),
            vacancies: AtomicUsize::new(0),
            job_ready: Condvar::new(),
            helper_left: Condvar::new(),
        }
    }

    pub(super) fn threads(&self) -> usize {
        self.threads
    }

    #[cfg(test)]
    pub(super) fn started(&self) -> usize {
        self.state.lock().workers.len()
    }

    pub(super) fn retain(&self) {
        self.state.lock().leases += 1;
    }

    pub(super) fn release(&self) {
        let mut state = self.state.lock();
        state.leases -= 1;
        if state.leases > 0 {
            return;
        }
        state.generation += 1;
        state.spare_scratch = Vec::new();
        let workers = std::mem::take(&mut state.workers).into_iter().chain(state.background.take());
        self.vacancies.store(self.threads, Ordering::Relaxed);
        drop(state);
        self.job_ready.notify_all();
        for worker in workers {
            // Tasks' panics are caught in `Job::work`, so there is nothing to report.
            _ = worker.join();
        }
    }

    /// Runs optional work on a thread of its own, if there is a core to spare. The last lease waits for it.
    pub(super) fn in_background(&self, work: fn()) {
        if self.threads > 1 {
            self.state.lock().background = start_thread("cranepipe-warm".into(), work).ok();
        }
    }

    pub(super) fn run(&'static self, count: usize, task: Task) {
        if count == 0 {
            return;
        }
        let job = Job::new(count, task);
        let open = (count > 1 && self.threads > 1).then_some(OpenJob((&raw const job).cast()));
        in_driver_context(|| {
            let mut worker = Worker { index: 0, scratch: self.begin(open, count) };
            job.work(&mut worker);
            self.end(open, worker.scratch);
            self.wait_for_helpers(&job);
        });
        job.finish();
    }

    fn begin(&'static self, open: Option<OpenJob>, count: usize) -> Scratch {
        let mut state = self.state.lock();
        let scratch = state.spare_scratch.pop().unwrap_or_default();
        if let Some(open) = open {
            state.jobs.push(open);
            let wanted = count.min(self.threads) - 1;
            self.start_workers(&mut state, wanted);
            drop(state);
            self.vacancies.fetch_add(wanted, Ordering::Relaxed);
            self.wake(wanted);
        }
        scratch
    }

    fn end(&self, open: Option<OpenJob>, scratch: Scratch) {
        let mut state = self.state.lock();
        state.jobs.retain(|&job| Some(job) != open);
        if open.is_some() && state.jobs.is_empty() {
            self.vacancies.store(0, Ordering::Relaxed);
        }
        state.spare_scratch.push(scratch);
    }

    fn wait_for_helpers(&self, job: &Job) {
        let gone = || job.helpers.load(Ordering::Acquire) == 0;
        if !spin_until(gone) {
            self.helper_left.wait_while(&mut self.state.lock(), |_| !gone());
        }
    }

    /// Each thread that joins a job wakes two more, so that many cores start in logarithmic time.
    fn wake(&self, wanted: usize) {
        for _ in 0..wanted.min(2) {
            self.job_ready.notify_one();
        }
    }

    fn start_workers(&'static self, state: &mut State, wanted: usize) {
        while state.workers.len() < wanted {
            let (index, generation) = (state.workers.len() + 1, state.generation);
            match start_thread(format!("cranepipe-{index}"), move || {
                crate::heap::with_headroom(|| in_driver_context(|| self.serve(index, generation)))
            }) {
                Ok(handle) => state.workers.push(handle),
                // The threads that exist do the work.
                Err(_) => return,
            }
        }
    }

    fn serve(&self, index: usize, generation: usize) {
        let mut worker = Worker { index, scratch: Scratch::default() };
        let mut state = self.state.lock();
        while state.generation == generation {
            // SAFETY: a listed job is alive while the lock is held, and after that while `helpers` counts this thread.
            let Some(job) = state.jobs.iter().map(|job| unsafe { &*job.0 }).find(|job| job.unclaimed() > 0) else {
                self.idle(&mut state, generation);
                continue;
            };
            job.helpers.fetch_add(1, Ordering::Relaxed);
            let was_last = MutexGuard::unlocked(&mut state, || {
                self.wake(job.unclaimed().saturating_sub(1));
                job.work(&mut worker);
                job.helpers.fetch_sub(1, Ordering::Release) == 1
            });
            if was_last {
                self.helper_left.notify_all();
            }
        }
    }

    fn idle(&self, state: &mut MutexGuard<State>, generation: usize) {
        let is_wanted = || self.vacancies.try_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1));
        let woken = MutexGuard::unlocked(state, || spin_until(|| is_wanted().is_ok()));
        // SAFETY: listed jobs are alive while the lock is held.
        let has_work = state.jobs.iter().any(|job| unsafe { &*job.0 }.unclaimed() > 0);
        if !woken && !has_work && state.generation == generation {
            self.job_ready.wait(state);
        }
    }
}

/// Spins for a short while and says whether `condition` came true.
fn spin_until(condition: impl Fn() -> bool) -> bool {
    if condition() {
        return true;
    }
    let start = Instant::now();
    while start.elapsed() < SPIN_TIME {
        for _ in 0..64 {
            if condition() {
                return true;
            }
            std::hint::spin_loop();
        }
        // With more threads than cores, the one that we wait for may need this core.
        thread::yield_now();
    }
    false
}
