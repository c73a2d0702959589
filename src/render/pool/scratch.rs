//! Per-thread memory for kernels.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::fmt;

const PAGE: usize = 4096;

/// A thread could not get the memory that a kernel needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory;

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("out of memory for a shader's private and shared variables")
    }
}

impl std::error::Error for OutOfMemory {}

impl From<OutOfMemory> for ash::vk::Result {
    fn from(_: OutOfMemory) -> Self {
        Self::ERROR_OUT_OF_HOST_MEMORY
    }
}

#[derive(Default)]
pub(super) struct Scratch(Option<(*mut u8, Layout)>);

// SAFETY: the allocation has this one owner.
unsafe impl Send for Scratch {}

impl Scratch {
    pub(super) fn reserve(&mut self, bytes: usize) -> Result<*mut u8, OutOfMemory> {
        if let Some((memory, layout)) = self.0
            && layout.size() >= bytes
        {
            return Ok(memory);
        }
        *self = Self(None);
        let size = bytes.max(1).checked_next_multiple_of(PAGE).ok_or(OutOfMemory)?;
        let layout = Layout::from_size_align(size, PAGE).map_err(|_| OutOfMemory)?;
        // SAFETY: the size is not zero.
        let memory = unsafe { alloc_zeroed(layout) };
        if memory.is_null() {
            return Err(OutOfMemory);
        }
        self.0 = Some((memory, layout));
        Ok(memory)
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
