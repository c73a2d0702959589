//! Memory for kernels' private and shared variables.

use std::alloc::{Layout, alloc, dealloc};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use crate::heap::without_headroom;

const PAGE: usize = 4096;
/// Most kernels need less, and so share one reserve.
const SMALLEST_RESERVE: usize = 256 << 10;

#[derive(Default)]
pub struct Scratch(Option<(*mut u8, Layout)>);

// SAFETY: the allocation has this one owner.
unsafe impl Send for Scratch {}

impl Scratch {
    /// At least `bytes` of aligned memory with arbitrary contents, valid until the next call.
    #[inline]
    pub fn get(&mut self, bytes: usize) -> Option<*mut u8> {
        match self.0 {
            Some((memory, layout)) if layout.size() >= bytes => Some(memory),
            // The caller can fall back on a reserve.
            _ => without_headroom(|| self.grow(bytes)),
        }
    }

    fn grow(&mut self, bytes: usize) -> Option<*mut u8> {
        *self = Self(None);
        let layout = Layout::from_size_align(bytes.max(1).checked_next_multiple_of(PAGE)?, PAGE).ok()?;
        // SAFETY: the size is not zero.
        let memory = Some(unsafe { alloc(layout) }).filter(|memory| !memory.is_null())?;
        self.0 = Some((memory, layout));
        Some(memory)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some((memory, layout)) = self.0 {
            // SAFETY: `grow` allocated it with this layout.
            unsafe { dealloc(memory, layout) };
        }
    }
}

/// Scratch that is set aside when a kernel is compiled, since a failure while it runs could only lose the device.
/// Threads that cannot get their own take turns with it; until then it is untouched address space.
pub struct Reserve(Mutex<Scratch>);

impl Reserve {
    /// One that holds `bytes`, shared with other kernels of about that size.
    pub fn of_at_least(bytes: usize) -> Option<Arc<Self>> {
        static ALL: Mutex<Vec<(usize, Weak<Reserve>)>> = Mutex::new(Vec::new());
        let (bytes, mut all) = (bytes.max(SMALLEST_RESERVE), ALL.lock());
        all.retain(|(_, reserve)| reserve.strong_count() > 0);
        let mut fitting = all.iter().filter(|&&(size, _)| size >= bytes && size / 2 <= bytes);
        fitting.find_map(|(_, reserve)| reserve.upgrade()).or_else(|| {
            let mut scratch = Scratch::default();
            scratch.grow(bytes)?;
            let reserve = Arc::new(Self(Mutex::new(scratch)));
            all.push((bytes, Arc::downgrade(&reserve)));
            Some(reserve)
        })
    }

    /// Waits for this thread's turn. The memory is its own until it drops the guard.
    #[cold]
    pub fn take_turn(&self) -> (*mut u8, MutexGuard<'_, Scratch>) {
        let scratch = self.0.lock();
        (scratch.0.expect("a reserve is never empty").0, scratch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_of_about_one_size_share_a_reserve() {
        let [first, smaller, larger] = [30 << 20, 20 << 20, 31 << 20].map(|it| Reserve::of_at_least(it).unwrap());
        assert!(Arc::ptr_eq(&first, &smaller) && !Arc::ptr_eq(&first, &larger));
        assert!(Reserve::of_at_least(1 << 60).is_none());
    }
}
