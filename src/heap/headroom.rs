//! Address space that queues hold back, and give up where a failed allocation could only abort or lose the device.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::NEGLIGIBLE_BYTES;

/// Enough to compile an ordinary kernel, or for a round of vertices. No page of it is ever touched.
const BYTES: usize = 64 << 20;

struct State {
    claims: usize,
    address: Option<usize>,
}

/// The allocator takes this lock, so it is one that never allocates.
static STATE: Mutex<State> = Mutex::new(State { claims: 0, address: None });

thread_local!(static IS_LENT: Cell<bool> = const { Cell::new(false) });

impl State {
    fn lock() -> MutexGuard<'static, Self> {
        STATE.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn fill(&mut self) {
        if self.address.is_none() {
            // Writable, so that it also counts where the system does not overcommit.
            let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
            // SAFETY: a new anonymous mapping overlaps nothing.
            let mapping = unsafe { libc::mmap(std::ptr::null_mut(), BYTES, protection, flags, -1, 0) };
            self.address = (mapping != libc::MAP_FAILED).then_some(mapping as usize);
        }
    }

    fn release(&mut self) {
        if let Some(address) = self.address.take() {
            // SAFETY: `fill` mapped it with this size, and nothing uses it.
            unsafe { libc::munmap(address as *mut _, BYTES) };
        }
    }
}

/// A claim on the process's one mapping.
pub struct Headroom(());

impl Headroom {
    pub fn claim() -> Self {
        let mut state = State::lock();
        state.claims += 1;
        state.fill();
        Self(())
    }

    /// Takes it back if it has been spent and there is room again.
    pub fn refill(&self) {
        State::lock().fill();
    }
}

impl Drop for Headroom {
    fn drop(&mut self) {
        let mut state = State::lock();
        state.claims -= 1;
        if state.claims == 0 {
            state.release();
        }
    }
}

/// Lets large allocations have it too, for `work` that runs commands and so has no call to fail.
pub fn with_headroom(work: impl FnOnce()) {
    let before = IS_LENT.replace(true);
    work();
    IS_LENT.set(before);
}

/// After a request for `bytes` has failed: whether it is worth a second try, for which the headroom is then gone.
#[cold]
pub fn make_room(bytes: usize) -> bool {
    let is_due = bytes < NEGLIGIBLE_BYTES || IS_LENT.get();
    if is_due {
        State::lock().release();
    }
    is_due
}

/// The system's allocator, with a second try after [`make_room`].
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn with_second_try(bytes: usize, attempt: impl Fn() -> *mut u8) -> *mut u8 {
    let memory = attempt();
    if memory.is_null() && make_room(bytes) { attempt() } else { memory }
}

// SAFETY: each method passes its caller's guarantees on to `System`, where a failed call changes nothing.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        with_second_try(layout.size(), || System.alloc(layout))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        with_second_try(layout.size(), || System.alloc_zeroed(layout))
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        with_second_try(bytes, || System.realloc(memory, layout, bytes))
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout)
    }
}
