//! Buffers, and the plain address range in which they travel below the API.

use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use crate::diag::addresses;

/// Bytes of device memory. The application keeps them alive while commands use them. The default is null.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
pub struct BufferRange {
    pub address: u64,
    pub size: u64,
}

impl BufferRange {
    pub const NULL: Self = Self { address: 0, size: 0 };

    #[inline]
    pub fn as_ptr(self) -> *mut u8 {
        self.address as *mut u8
    }

    /// The part at `offset`, cut off at the end of this range, so `vk::WHOLE_SIZE` takes the rest.
    #[inline]
    pub fn slice(self, offset: u64, size: u64) -> Self {
        let offset = offset.min(self.size);
        Self { address: self.address + offset, size: size.min(self.size - offset) }
    }

    /// Everything from `offset` on.
    #[inline]
    pub fn skip(self, offset: u64) -> Self {
        self.slice(offset, vk::WHOLE_SIZE)
    }

    /// The value at `offset`, or zero if it does not fit.
    ///
    /// # Safety
    /// The range's memory is alive.
    pub unsafe fn read<T: bytemuck::Pod>(self, offset: u64) -> T {
        let part = self.skip(offset);
        if part.size < size_of::<T>() as u64 {
            return T::zeroed();
        }
        // SAFETY: the value lies within the range, which is alive.
        unsafe { part.as_ptr().cast::<T>().read_unaligned() }
    }

    /// Stores `value` at `offset` if it fits.
    ///
    /// # Safety
    /// The range's memory is alive.
    pub unsafe fn write<T: bytemuck::Pod>(self, offset: u64, value: T) {
        let part = self.skip(offset);
        if part.size >= size_of::<T>() as u64 {
            // SAFETY: the value lies within the range, which is alive.
            unsafe { part.as_ptr().cast::<T>().write_unaligned(value) }
        }
    }
}

#[derive(Debug)]
pub struct Buffer {
    pub size: u64,
    /// Bytes of memory to bind.
    pub memory_size: u64,
    address: AtomicU64,
    /// Zero until memory is bound.
    bound_size: AtomicU64,
}

impl Buffer {
    pub fn new(size: u64, memory_size: u64) -> Self {
        Self { size, memory_size, address: AtomicU64::new(0), bound_size: AtomicU64::new(0) }
    }

    pub fn bind(&self, address: u64) {
        self.address.store(address, Ordering::Relaxed);
        self.bound_size.store(self.size, Ordering::Relaxed);
        addresses::register(std::ptr::from_ref(self) as u64, address, self.size);
    }

    /// The whole buffer; null until memory is bound.
    #[inline]
    pub fn range(&self) -> BufferRange {
        BufferRange { address: self.address.load(Ordering::Relaxed), size: self.bound_size.load(Ordering::Relaxed) }
    }

    #[inline]
    pub fn slice(&self, offset: u64, size: u64) -> BufferRange {
        self.range().slice(offset, size)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        addresses::unregister(std::ptr::from_ref(self) as u64, self.range().address);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slices_stay_inside_their_range() {
        let range = BufferRange { address: 1000, size: 100 };
        assert_eq!(range.slice(40, vk::WHOLE_SIZE), BufferRange { address: 1040, size: 60 });
        assert_eq!(range.slice(u64::MAX, 8), BufferRange { address: 1100, size: 0 });
    }
}
