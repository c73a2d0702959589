//! Address space that a queue holds back, and gives up where a failed allocation could only abort or lose the device.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use super::NEGLIGIBLE_BYTES;

/// Enough to compile an ordinary kernel, or for a round of vertices. No page of it is ever touched.
const BYTES: usize = 64 << 20;

static MAPPING: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static RUNNING_SUBMISSIONS: AtomicUsize = AtomicUsize::new(0);

/// A claim on the process's one mapping.
pub struct Headroom(());

impl Headroom {
    pub fn take() -> Self {
        let headroom = Self(());
        headroom.refill();
        headroom
    }

    /// Takes it back if it has been spent and there is room again.
    #[inline]
    fn refill(&self) {
        if !MAPPING.load(Relaxed).is_null() {
            return;
        }
        // Writable, so that it also counts where the system does not overcommit.
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new anonymous mapping overlaps nothing.
        let mapping = unsafe { libc::mmap(null_mut(), BYTES, protection, flags, -1, 0) };
        if mapping != libc::MAP_FAILED {
            replace(mapping);
        }
    }

    /// Lets larger allocations have it too, while `submission` runs.
    pub fn lend<R>(&self, submission: impl FnOnce() -> R) -> R {
        self.refill();
        RUNNING_SUBMISSIONS.fetch_add(1, Relaxed);
        let outcome = submission();
        RUNNING_SUBMISSIONS.fetch_sub(1, Relaxed);
        outcome
    }
}

impl Drop for Headroom {
    fn drop(&mut self) {
        replace(null_mut());
    }
}

fn replace(mapping: *mut c_void) {
    let old = MAPPING.swap(mapping, Relaxed);
    if !old.is_null() {
        // SAFETY: `refill` mapped it with this size, nothing uses it, and the swap made it this thread's alone.
        unsafe { libc::munmap(old, BYTES) };
    }
}

/// After a request for `bytes` has failed: whether it is worth a second try, for which the headroom is then gone.
#[cold]
pub fn make_room(bytes: usize) -> bool {
    let is_due = bytes < NEGLIGIBLE_BYTES || bytes <= BYTES && RUNNING_SUBMISSIONS.load(Relaxed) > 0;
    if is_due {
        replace(null_mut());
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
