//! Rust aborts when an allocation fails, which a driver must not do to its host. Buffers whose size the application
//! decides are therefore reserved with `try_reserve`, and work that makes many allocations first asks [`has_room`].

mod headroom;

use std::hint::black_box;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

pub use headroom::{Headroom, make_room, with_headroom, with_second_try, without_headroom};

/// A process that lacks this much would fail in its own next step.
const NEGLIGIBLE_BYTES: usize = 4 << 20;

/// A process that cannot get this much is near its limit.
const AMPLE_BYTES: usize = 256 << 20;

pub fn is_nearly_full() -> bool {
    !without_headroom(|| has_room(AMPLE_BYTES))
}

/// Whether the heap can give this many bytes now. No page is touched.
pub fn has_room(bytes: usize) -> bool {
    if bytes < NEGLIGIBLE_BYTES {
        return true;
    }
    let mut probe = Vec::<u8>::new();
    let found = black_box(&mut probe).try_reserve_exact(bytes).is_ok();
    // Freeing a large block would teach glibc to keep the host's later ones.
    probe.shrink_to(1);
    black_box(probe);
    found
}

/// Counts bytes that the driver has kept in small pieces, and says whether the heap still has room for more.
pub fn has_room_after(bytes: usize) -> bool {
    const PROBE_INTERVAL: usize = 2 << 20;
    static UNPROBED: AtomicUsize = AtomicUsize::new(0);
    if UNPROBED.fetch_add(bytes, Ordering::Relaxed) + bytes < PROBE_INTERVAL {
        return true;
    }
    let found = has_room(4 * PROBE_INTERVAL);
    if found {
        UNPROBED.store(0, Ordering::Relaxed);
    }
    found
}

/// glibc grows a new thread's heap by a system call for each page, which also stalls other threads' page faults. Room
/// that the heap has once had stays usable, and is not resident until it is used.
pub fn grow_ahead() {
    /// Larger blocks would get mappings of their own.
    const BLOCK_BYTES: usize = 120 << 10;
    let mut blocks: [Vec<u8>; 12] = Default::default();
    blocks.iter_mut().for_each(|block| _ = block.try_reserve_exact(BLOCK_BYTES));
    black_box(blocks);
}

/// glibc keeps the many small blocks of destroyed pipelines until it is asked to hand them back.
pub fn trim_now_and_then() {
    const INTERVAL: u32 = 4096;
    static CALLS: AtomicU32 = AtomicU32::new(1);
    if CALLS.fetch_add(1, Ordering::Relaxed).is_multiple_of(INTERVAL) {
        #[cfg(target_env = "gnu")]
        // SAFETY: it has no preconditions.
        unsafe {
            libc::malloc_trim(0)
        };
    }
}
