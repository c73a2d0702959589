//! Bodies for the commands that have no effect on this device: memory is coherent and always mapped, an image has the
//! same bytes in every layout, nothing is sparse, and a device group has one member. They ignore their parameters, as
//! the C calling convention allows.

use ash::prelude::VkResult;

pub fn nothing(_dispatchable: usize) {}

pub fn success(_dispatchable: usize) -> VkResult<()> {
    Ok(())
}

/// The answer to a query for an opaque capture address.
pub fn zero(_dispatchable: usize) -> u64 {
    0
}

/// The answer to a query for sparse properties whose third parameter is the count.
pub fn empty_list(_dispatchable: usize, _subject: usize, count: &mut u32) {
    *count = 0;
}

pub fn get_physical_device_sparse_image_format_properties(
    _physical_device: usize,
    _format: i32,
    _type: i32,
    _samples: u32,
    _usage: u32,
    _tiling: i32,
    count: &mut u32,
) {
    *count = 0;
}
