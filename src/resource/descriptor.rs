//! What kernels read to find their resources. Descriptors are plain bytes, and all-zero bytes are a null descriptor.

use bytemuck::{Pod, Zeroable};

use super::{BufferRange, READ_PADDING};

pub const MAX_BOUND_SETS: usize = 8;
pub const MAX_PUSH_CONSTANT_BYTES: usize = 256;
/// The largest range of a buffer descriptor: shaders address it with 32-bit offsets.
pub const MAX_BUFFER_RANGE: u32 = 1 << 31;

/// A uniform or storage buffer. Unless it is null, [`READ_PADDING`] bytes past its end are readable.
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

/// One bound descriptor set. Both sizes are zero while nothing is bound.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct BoundSet {
    /// The set's descriptor bytes.
    pub address: u64,
    /// The set's dynamic buffers: [`BufferDescriptor`]s with their dynamic offsets already added.
    pub dynamic_address: u64,
    /// Bytes at `address`. This bounds a binding of variable count.
    pub size: u32,
    /// Bytes at `dynamic_address`.
    pub dynamic_size: u32,
}

/// Everything bound at one bind point.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub struct Bindings {
    /// First, so that the sets serve as the padding that vector loads need.
    pub push_constants: [u8; MAX_PUSH_CONSTANT_BYTES],
    pub sets: [BoundSet; MAX_BOUND_SETS],
}

const _: () = assert!(size_of::<Bindings>() >= MAX_PUSH_CONSTANT_BYTES + READ_PADDING);

impl Default for Bindings {
    fn default() -> Self {
        Self::zeroed()
    }
}
