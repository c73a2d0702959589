//! The process's one worker pool.
//!
//! A job is a range of indices that threads claim, in order or in shares. The caller always takes part, so a job
//! finishes even when no worker could be started, and it never waits for a worker that has not woken yet.

mod shares;
mod threads;
mod workers;

use std::any::Any;
use std::convert::Infallible;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Once};

use ash::vk;
use parking_lot::{Mutex, MutexGuard};

use crate::jit::Code;
use crate::kernel::compile::Compiled;
use crate::kernel::image;
use crate::kernel::scratch::Scratch;
pub use shares::Shares;
pub use threads::start_thread;
use workers::Pool;

const MOST_THREADS: usize = 1024;

static POOL: LazyLock<Pool> = LazyLock::new(|| Pool::new(configured_threads()));

fn configured_threads() -> usize {
    let available = || std::thread::available_parallelism().map_or(1, usize::from);
    crate::diag::config().threads.unwrap_or_else(available).min(MOST_THREADS)
}

/// The most threads that work on one job, the caller included.
pub fn threads() -> usize {
    POOL.threads()
}

/// [`try_share`] for a task that cannot fail.
pub fn share(count: usize, task: impl Fn(usize, &mut Worker) + Sync) {
    let Ok(()) = try_share(count, |index, worker| {
        task(index, worker);
        Ok::<(), Infallible>(())
    });
}

/// Calls `task` once for each index below `count`, starting them in order, and returns when all calls have. The first
/// error stops further indices from being claimed. A panic is raised again here.
pub fn try_run<E: Send>(count: usize, task: impl Fn(usize, &mut Worker) -> Result<(), E> + Sync) -> Result<(), E> {
    let error = Mutex::new(None);
    POOL.run(count, &|index, worker| match task(index, worker) {
        Ok(()) => true,
        Err(cause) => {
            error.lock().get_or_insert(cause);
            false
        }
    });
    error.into_inner().map_or(Ok(()), Err)
}

/// Like [`try_run`] in no particular order, for work that is likely to come again on the same memory.
pub fn try_share<E: Send>(count: usize, task: impl Fn(usize, &mut Worker) -> Result<(), E> + Sync) -> Result<(), E> {
    let (threads @ 2.., Ok(count)) = (count.min(threads()), u32::try_from(count)) else { return try_run(count, task) };
    let shares = Shares::new(count, threads);
    try_run(threads, |_, worker| shares.work(|index| task(index as usize, worker)))
}

/// Has a spare core build the encoder's tables, which takes longer than compiling a small shader. It is for the first
/// sign that an application will need a kernel, and does nothing after that.
pub fn warm_up() {
    static STARTED: Once = Once::new();
    let build = || {
        crate::heap::grow_ahead();
        crate::jit::build_tables();
    };
    STARTED.call_once(|| POOL.in_background(build));
}

/// Keeps the workers alive. When the last lease is dropped they are joined and their memory is freed.
pub struct Lease(());

impl Lease {
    pub fn new() -> Self {
        POOL.retain();
        Self(())
    }
}

impl Default for Lease {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        POOL.release();
    }
}

/// What a thread owns while it works on a job.
pub struct Worker {
    index: usize,
    scratch: Scratch,
}

impl Worker {
    /// Below [`threads`], and different for each thread that works on one job.
    pub fn index(&self) -> usize {
        self.index
    }

    /// Finds the memory that a kernel runs in, which may mean waiting for a turn with the kernel's reserve.
    #[inline]
    pub fn prepare<'a>(&'a mut self, Compiled { code, reserve }: &'a Compiled) -> Prepared<'a> {
        match self.scratch.get(code.scratch_bytes) {
            Some(scratch) => Prepared { code, scratch, _turn: None },
            None => {
                let (scratch, turn) = reserve.take_turn();
                Prepared { code, scratch, _turn: Some(turn) }
            }
        }
    }
}

/// A kernel, and scratch memory that only this thread uses.
pub struct Prepared<'a> {
    code: &'a Code,
    scratch: *mut u8,
    _turn: Option<MutexGuard<'a, Scratch>>,
}

impl Prepared<'_> {
    /// # Safety
    /// The arguments are as the kernel's module describes them, and all that they point at is alive.
    #[inline]
    pub unsafe fn call(&self, [first, second, third]: [u64; 3]) -> Result<(), vk::Result> {
        // SAFETY: the caller vouches for the arguments, and the pool has set the floating-point mode.
        unsafe { self.code.entry()(self.scratch, first, second, third) };
        image::take_failure()
    }
}

/// Returns false to stop the job.
type Task<'a> = &'a (dyn Fn(usize, &mut Worker) -> bool + Sync);

struct Job<'a> {
    task: Task<'a>,
    count: usize,
    next: AtomicUsize,
    /// Workers that hold a reference to this job.
    helpers: AtomicUsize,
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl<'a> Job<'a> {
    fn new(count: usize, task: Task<'a>) -> Self {
        Self { task, count, next: AtomicUsize::new(0), helpers: AtomicUsize::new(0), panic: Mutex::new(None) }
    }

    fn unclaimed(&self) -> usize {
        self.count.saturating_sub(self.next.load(Ordering::Relaxed))
    }

    fn work(&self, worker: &mut Worker) {
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            loop {
                let index = self.next.fetch_add(1, Ordering::Relaxed);
                if index >= self.count || !(self.task)(index, worker) {
                    break;
                }
            }
        }));
        self.next.fetch_max(self.count, Ordering::Relaxed);
        if let Err(payload) = outcome {
            self.panic.lock().get_or_insert(payload);
        }
    }

    fn finish(self) {
        if let Some(payload) = self.panic.into_inner() {
            resume_unwind(payload);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_index_runs_once_on_64_threads() {
        let pool = Box::leak(Box::new(Pool::new(64)));
        pool.retain();
        for count in [0, 1, 2, 63, 1000] {
            let visits: Vec<_> = (0..count).map(|_| AtomicUsize::new(0)).collect();
            pool.run(count, &|index, worker| {
                assert!(worker.index() < 64);
                visits[index].fetch_add(1, Ordering::Relaxed);
                true
            });
            assert!(visits.iter().all(|visits| visits.load(Ordering::Relaxed) == 1));
        }
        pool.release();
        assert_eq!(pool.started(), 0);
    }

    #[test]
    fn an_index_may_wait_for_the_one_before() {
        let done = AtomicUsize::new(0);
        let Ok(()) = try_run(200, |index, _| {
            while done.load(Ordering::Acquire) != index {
                std::thread::yield_now();
            }
            done.store(index + 1, Ordering::Release);
            Ok::<(), Infallible>(())
        });
        assert_eq!(done.into_inner(), 200);
    }

    #[test]
    fn jobs_nest() {
        let sum = AtomicUsize::new(0);
        share(10, |outer, _| share(10, |inner, _| _ = sum.fetch_add(outer * 10 + inner, Ordering::Relaxed)));
        assert_eq!(sum.into_inner(), 4950);
    }

    #[test]
    fn errors_and_panics_reach_the_caller() {
        assert_eq!(try_run(100, |index, _| if index == 7 { Err(index) } else { Ok(()) }), Err(7));
        assert!(catch_unwind(|| share(100, |index, _| assert_ne!(index, 50))).is_err());
    }
}
