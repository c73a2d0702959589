//! Per-thread memory for kernels.

use std::alloc::{Layout, alloc_zeroed, dealloc};

const PAGE: usize = 4096;

#[derive(Default)]
pub(super) struct Scratch(Option<(*mut u8, Layout)>);

// SAFETY: the allocation has this one owner.
unsafe impl Send for Scratch {}

impl Scratch {
    /// At least `bytes` of aligned memory with arbitrary contents, valid until the next call.
    pub(super) fn reserve(&mut self, bytes: usize) -> Option<*mut u8> {
        if let Some((memory, layout)) = self.0
            && layout.size() >= bytes
        {
            return Some(memory);
        }
        *self = Self(None);
        let size = bytes.max(1).checked_next_multiple_of(PAGE)?;
        let layout = Layout::from_size_align(size, PAGE).ok()?;
        // SAFETY: the size is not zero.
        let memory = unsafe { alloc_zeroed(layout) };
        if memory.is_null() {
            return None;
        }
        self.0 = Some((memory, layout));
        Some(memory)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some((memory, layout)) = self.0 {
            // SAFETY: `reserve` allocated it with this layout.
            unsafe { dealloc(memory, layout) };
        }
    }
}
