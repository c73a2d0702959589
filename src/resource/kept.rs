//! Values in a command buffer's own memory.

use std::ops::Deref;
use std::ptr::NonNull;

/// A reference whose lifetime is that of the recorded commands, which the types cannot name.
#[derive(Clone, Copy)]
pub struct Kept<T>(NonNull<T>);

// SAFETY: it is a shared reference.
unsafe impl<T: Sync> Send for Kept<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Kept<T> {}

impl<T> Kept<T> {
    /// # Safety
    /// `value` stays alive and unchanged for as long as any copy of the result is dereferenced.
    pub unsafe fn new(value: &T) -> Self {
        Self(value.into())
    }

    pub fn address(self) -> u64 {
        self.0.as_ptr() as u64
    }
}

impl<T> Deref for Kept<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `new`'s caller vouched for it.
        unsafe { self.0.as_ref() }
    }
}
