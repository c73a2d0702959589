//! The descriptor sets and push constants of one bind point, and the copies of them that commands keep.
//!
//! A copy holds only what its shaders can reach. So that this is one run of bytes, the sets come last to first, and end
//! where the push constants start.

use bytemuck::{Pod, Zeroable};

use super::READ_PADDING;

pub const MAX_BOUND_SETS: usize = 8;
pub const MAX_PUSH_CONSTANT_BYTES: usize = 256;

/// One bound descriptor set. Both sizes are zero while nothing is bound.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct BoundSet {
    /// The set's descriptor bytes.
    pub address: u64,
    /// The set's dynamic buffers: [`super::BufferDescriptor`]s with their dynamic offsets already added.
    pub dynamic_address: u64,
    /// Bytes at `address`. This bounds a binding of variable count.
    pub size: u32,
    /// Bytes at `dynamic_address`.
    pub dynamic_size: u32,
}

/// How much of what is bound some shaders may read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reach {
    pub sets: usize,
    pub push_bytes: usize,
}

impl Reach {
    /// With the padding that vector loads of push constants need.
    pub const ALL: Self = Self { sets: MAX_BOUND_SETS, push_bytes: MAX_PUSH_CONSTANT_BYTES + READ_PADDING };

    pub fn union(self, other: Self) -> Self {
        Self { sets: self.sets.max(other.sets), push_bytes: self.push_bytes.max(other.push_bytes) }
    }
}

/// Everything that is bound while commands are recorded.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Bindable {
    sets: [BoundSet; MAX_BOUND_SETS],
    pub push_constants: [u8; Reach::ALL.push_bytes],
}

impl Default for Bindable {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl Bindable {
    #[inline]
    pub fn set(&mut self, index: usize) -> &mut BoundSet {
        &mut self.sets[MAX_BOUND_SETS - 1 - index]
    }

    /// `keep` copies words to where they stay, and gives their address.
    #[inline]
    pub fn copy(&self, reach: Reach, keep: impl FnOnce(&[u64]) -> u64) -> Bindings {
        let (middle, set_bytes) = (size_of_val(&self.sets), reach.sets * size_of::<BoundSet>());
        let words = (middle - set_bytes) / size_of::<u64>()..(middle + reach.push_bytes).div_ceil(size_of::<u64>());
        Bindings(keep(&bytemuck::cast_slice(std::slice::from_ref(self))[words]) + set_bytes as u64)
    }
}

/// A copy, by the address of its push constants. It reaches all that the program which it is bound with does.
#[derive(Clone, Copy)]
pub struct Bindings(u64);

impl Bindings {
    pub fn address(self) -> u64 {
        self.0
    }

    /// How many bytes before the address a set is.
    pub fn distance_of_set(index: usize) -> usize {
        (index + 1) * size_of::<BoundSet>()
    }

    /// # Safety
    /// The copy is alive, and reaches this set.
    pub unsafe fn set(self, index: usize) -> BoundSet {
        // SAFETY: the caller's guarantee.
        unsafe { ((self.0 as usize - Self::distance_of_set(index)) as *const BoundSet).read() }
    }
}
