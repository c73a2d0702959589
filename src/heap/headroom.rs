//! Address space that queues hold back, and give up where a failed allocation could only abort or lose the device.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::NEGLIGIBLE_BYTES;

/// Enough to compile an ordinary kernel, or for a round of vertices.
const BYTES: usize = 64 << 20;

/// Address space that is never touched.
struct Mapping {
    address: usize,
    bytes: usize,
}

impl Mapping {
    fn new(bytes: usize) -> Option<Self> {
        // Writable, so that it also counts where the system does not overcommit.
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let address = unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, -1, 0) };
        (address != libc::MAP_FAILED).then(|| Self { address: address as usize, bytes })
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: `new` mapped it with this size, and nothing uses it.
        unsafe { libc::munmap(self.address as *mut _, self.bytes) };
    }
}

struct State {
    claims: usize,
    held: Option<Mapping>,
}

/// The allocator takes this lock, so it is one that never allocates.
static STATE: Mutex<State> = Mutex::new(State { claims: 0, held: None });

thread_local!(static IS_LENT: Cell<bool> = const { Cell::new(false) });

impl State {
    fn lock() -> MutexGuard<'static, Self> {
        STATE.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A claim on the process's one mapping.
pub struct Headroom(());

impl Headroom {
    pub fn claim() -> Self {
        State::lock().claims += 1;
        let claim = Self(());
        claim.refill();
        claim
    }

    /// Takes it back if it has been spent and there is room again.
    pub fn refill(&self) {
        let mut state = State::lock();
        if state.held.is_none() {
            state.held = Mapping::new(BYTES);
        }
    }
}

impl Drop for Headroom {
    fn drop(&mut self) {
        let mut state = State::lock();
        state.claims -= 1;
        if state.claims == 0 {
            state.held = None;
        }
    }
}

fn lending<R>(is_lent: bool, work: impl FnOnce() -> R) -> R {
    let before = IS_LENT.replace(is_lent);
    let result = work();
    IS_LENT.set(before);
    result
}

/// Lets large allocations have it too, for `work` that runs commands and so has no call to fail.
pub fn with_headroom(work: impl FnOnce()) {
    lending(true, work);
}

/// For a large allocation whose caller can do without it.
pub fn without_headroom<R>(allocate: impl FnOnce() -> R) -> R {
    lending(false, allocate)
}

/// If a request for `bytes` fails and is due the headroom, gives that up and repeats it. `request` must not use the heap.
#[inline]
pub fn with_second_try<T, E>(bytes: usize, request: impl Fn() -> Result<T, E>) -> Result<T, E> {
    request().or_else(|error| if is_due(bytes) { try_again(request) } else { Err(error) })
}

/// A small request must not read the flag, since glibc allocates a thread's storage at its first use, or aborts.
fn is_due(bytes: usize) -> bool {
    bytes < NEGLIGIBLE_BYTES || IS_LENT.get()
}

#[cold]
fn try_again<R>(request: impl Fn() -> R) -> R {
    // Under the lock, or another thread's refill could take the room first.
    let mut state = State::lock();
    state.held = None;
    request()
}

/// Comes before a mapping that a library makes, and so cannot be tried twice.
pub fn make_room(bytes: usize) {
    if is_due(bytes) && Mapping::new(bytes).is_none() {
        State::lock().held = None;
    }
}

/// The system's allocator, [`with_second_try`].
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

#[inline]
fn allocate(bytes: usize, request: impl Fn() -> *mut u8) -> *mut u8 {
    with_second_try(bytes, || NonNull::new(request()).ok_or(())).map_or(std::ptr::null_mut(), NonNull::as_ptr)
}

// SAFETY: each method passes its caller's guarantees on to `System`, where a failed call changes nothing.
#[allow(unsafe_op_in_unsafe_fn)]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        allocate(layout.size(), || System.alloc(layout))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        allocate(layout.size(), || System.alloc_zeroed(layout))
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        allocate(bytes, || System.realloc(memory, layout, bytes))
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        System.dealloc(memory, layout)
    }
}
