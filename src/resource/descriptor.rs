//! What kernels read to find their resources. Descriptors are plain bytes, and all-zero bytes are a null descriptor.

use bytemuck::{Pod, Zeroable};

use super::BufferRange;

/// The largest range of a buffer descriptor: shaders address it with 32-bit offsets.
pub const MAX_BUFFER_RANGE: u32 = 1 << 31;

/// A uniform or storage buffer. Unless it is null, [`super::READ_PADDING`] bytes past its end are readable.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct BufferDescriptor {
    pub address: u64,
    /// At most [`MAX_BUFFER_RANGE`], so kernels read only its low word.
    pub size: u64,
}

impl From<BufferRange> for BufferDescriptor {
    #[inline]
    fn from(range: BufferRange) -> Self {
        Self { address: range.address, size: range.size.min(MAX_BUFFER_RANGE.into()) }
    }
}
