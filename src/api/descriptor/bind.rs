//! Binding descriptor sets, push descriptors and push constants.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::update::{UpdateTemplate, apply_write};
use crate::api::CommandBuffer;
use crate::api::args::{bytes, slice};
use crate::api::handle::Handle;
use crate::device::Recording;
use crate::resource::{Bindable, Bindings, BoundSet, DescriptorSet, PipelineLayout, Reach};

/// The resources bound for compute or for graphics.
#[derive(Default)]
pub struct BindPoint {
    bound: Bindable,
    /// That of every program so far.
    reach: Reach,
    /// Commands share a copy until something changes.
    kept: Option<Bindings>,
    /// Accumulates push descriptors.
    pushed: Option<DescriptorSet>,
}

impl BindPoint {
    #[inline]
    pub fn bind_set(&mut self, index: usize, set: BoundSet) {
        if std::mem::replace(self.bound.set(index), set) != set {
            self.kept = None;
        }
    }

    #[inline]
    pub fn extend_reach(&mut self, reach: Reach) {
        if self.reach.union(reach) != self.reach {
            (self.reach, self.kept) = (self.reach.union(reach), None);
        }
    }

    pub fn is_recorded(&self) -> bool {
        self.kept.is_some()
    }

    pub fn forget_recorded(&mut self) {
        self.kept = None;
    }

    #[inline]
    pub fn snapshot(&mut self, recording: &mut Recording) -> Bindings {
        *self
            .kept
            .get_or_insert_with(|| self.bound.copy(self.reach, |words| recording.keep_slice(words).as_ptr() as u64))
    }
}

/// The bind points that `stages` belong to.
pub fn bind_points(stages: vk::ShaderStageFlags) -> impl Iterator<Item = vk::PipelineBindPoint> {
    let graphics = stages.intersects(vk::ShaderStageFlags::ALL_GRAPHICS).then_some(vk::PipelineBindPoint::GRAPHICS);
    graphics.into_iter().chain(stages.contains(vk::ShaderStageFlags::COMPUTE).then_some(vk::PipelineBindPoint::COMPUTE))
}

#[inline(always)]
pub unsafe fn cmd_bind_descriptor_sets(
    cmd: &mut CommandBuffer,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    let mut offsets = slice(offsets, offset_count);
    for (index, set) in (first as usize..).zip(slice(sets, count)) {
        let Some(set) = set.get() else { continue };
        let mut bound = set.bound();
        if set.layout.dynamic_count != 0 {
            let buffers: SmallVec<[_; 8]> = set.dynamic_buffers(offsets).collect();
            offsets = &offsets[buffers.len()..];
            let kept = cmd.keep(bytemuck::cast_slice(&buffers));
            (bound.dynamic_address, bound.dynamic_size) = (kept.address, kept.size as u32);
        }
        cmd.bind_point(point).bind_set(index, bound);
    }
}

pub unsafe fn cmd_bind_descriptor_sets2(cmd: &mut CommandBuffer, info: &vk::BindDescriptorSetsInfoKHR) {
    for point in bind_points(info.stage_flags) {
        let (count, sets) = (info.descriptor_set_count, info.p_descriptor_sets);
        let (offset_count, offsets) = (info.dynamic_offset_count, info.p_dynamic_offsets);
        cmd_bind_descriptor_sets(cmd, point, info.layout, info.first_set, count, sets, offset_count, offsets);
    }
}

#[inline]
pub unsafe fn cmd_push_constants(
    cmd: &mut CommandBuffer,
    _: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    for point in bind_points(stages) {
        let point = cmd.bind_point(point);
        point.bound.push_constants[offset as usize..][..size as usize].copy_from_slice(bytes(values, size));
        point.kept = None;
    }
}

pub unsafe fn cmd_push_constants2(cmd: &mut CommandBuffer, info: &vk::PushConstantsInfoKHR) {
    cmd_push_constants(cmd, info.layout, info.stage_flags, info.offset, info.size, info.p_values);
}

/// Binds a copy of the set as it is now.
pub unsafe fn bind_copy(cmd: &mut CommandBuffer, point: vk::PipelineBindPoint, index: u32, set: &DescriptorSet) {
    let kept = cmd.keep(slice(set.range().as_ptr(), set.range().size));
    cmd.bind_point(point).bind_set(index as usize, BoundSet { address: kept.address, ..set.bound() });
}

unsafe fn push(
    cmd: &mut CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    index: u32,
    write: impl FnOnce(&DescriptorSet),
) {
    let Some(layout) = layout.set(index) else { return };
    let compatible = |set: &DescriptorSet| Arc::ptr_eq(&set.layout, layout) || set.layout == *layout;
    match cmd
        .bind_point(point)
        .pushed
        .take()
        .filter(compatible)
        .map_or_else(|| DescriptorSet::new(layout.clone(), 0), Ok)
    {
        Ok(set) => {
            write(&set);
            bind_copy(cmd, point, index, &set);
            cmd.bind_point(point).pushed = Some(set);
        }
        Err(error) => cmd.fail(error),
    }
}

pub unsafe fn cmd_push_descriptor_set(
    cmd: &mut CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    index: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    push(cmd, point, layout, index, |set| slice(writes, count).iter().for_each(|write| apply_write(set, write)));
}

pub unsafe fn cmd_push_descriptor_set2(cmd: &mut CommandBuffer, info: &vk::PushDescriptorSetInfoKHR) {
    for point in bind_points(info.stage_flags) {
        let (count, writes) = (info.descriptor_write_count, info.p_descriptor_writes);
        cmd_push_descriptor_set(cmd, point, info.layout.object(), info.set, count, writes);
    }
}

pub unsafe fn cmd_push_descriptor_set_with_template(
    cmd: &mut CommandBuffer,
    template: &UpdateTemplate,
    layout: &PipelineLayout,
    index: u32,
    data: *const c_void,
) {
    push(cmd, template.bind_point, layout, index, |set| template.apply(set, data));
}

pub unsafe fn cmd_push_descriptor_set_with_template2(
    cmd: &mut CommandBuffer,
    info: &vk::PushDescriptorSetWithTemplateInfoKHR,
) {
    let template = info.descriptor_update_template.object();
    cmd_push_descriptor_set_with_template(cmd, template, info.layout.object(), info.set, info.p_data);
}
