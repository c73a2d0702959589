//! References to what a command buffer or a pass keeps alive.

use std::ops::Deref;
use std::ptr::NonNull;

/// A reference whose lifetime is that of some commands or draws, which the types cannot name.
pub struct Kept<T>(NonNull<T>);

impl<T> Clone for Kept<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Kept<T> {}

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
}

impl<T> Deref for Kept<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: `new`'s caller vouched for it.
        unsafe { self.0.as_ref() }
    }
}
