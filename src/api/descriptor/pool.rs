//! Descriptor pools. A pool only owns its sets; each set has memory of its own.

use ash::{prelude::VkResult, vk};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

use crate::api::Device;
use crate::api::args::{find, slice, slice_mut};
use crate::api::handle::{Allocator, Handle, create, handles};
use crate::resource::DescriptorSet;

pub struct DescriptorPool {
    max_sets: usize,
    sets: Mutex<FxHashSet<vk::DescriptorSet>>,
}

handles!(DescriptorPool => DescriptorPool, DescriptorSet => DescriptorSet);

pub fn create_descriptor_pool(
    _: &Device,
    info: &vk::DescriptorPoolCreateInfo,
    _: Allocator,
    out: &mut vk::DescriptorPool,
) -> VkResult<()> {
    create(out, DescriptorPool { max_sets: info.max_sets as usize, sets: Mutex::default() })
}

pub unsafe fn reset_descriptor_pool(_: &Device, pool: &DescriptorPool) -> VkResult<()> {
    pool.sets.lock().drain().for_each(|set| set.release());
    Ok(())
}

pub unsafe fn destroy_descriptor_pool(device: &Device, pool: vk::DescriptorPool) {
    _ = pool.get().map(|pool| reset_descriptor_pool(device, pool));
    pool.release();
}

pub unsafe fn allocate_descriptor_sets(
    device: &Device,
    info: &vk::DescriptorSetAllocateInfo,
    out: *mut vk::DescriptorSet,
) -> VkResult<()> {
    let (pool, count) = (info.descriptor_pool.object(), info.descriptor_set_count);
    let variable = find::<vk::DescriptorSetVariableDescriptorCountAllocateInfo>(info.p_next);
    let variable = variable.map_or(&[][..], |counts| slice(counts.p_descriptor_counts, counts.descriptor_set_count));
    let out = slice_mut(out, count);
    out.fill(vk::DescriptorSet::null());
    let result = slice(info.p_set_layouts, count).iter().enumerate().try_for_each(|(index, layout)| {
        let mut sets = pool.sets.lock();
        if sets.len() >= pool.max_sets {
            return Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY);
        }
        out[index] = Handle::new(DescriptorSet::new(layout.share(), variable.get(index).copied().unwrap_or(0))?);
        sets.insert(out[index]);
        Ok(())
    });
    if result.is_err() {
        free_descriptor_sets(device, pool, count, out.as_ptr())?;
        out.fill(vk::DescriptorSet::null());
    }
    result
}

pub unsafe fn free_descriptor_sets(
    _: &Device,
    pool: &DescriptorPool,
    count: u32,
    sets: *const vk::DescriptorSet,
) -> VkResult<()> {
    let mut owned = pool.sets.lock();
    slice(sets, count).iter().filter(|set| owned.remove(set)).for_each(|set| set.release());
    Ok(())
}
