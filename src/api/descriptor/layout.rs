//! Descriptor set layouts and pipeline layouts.

use ash::{prelude::VkResult, vk};

use crate::api::Device;
use crate::api::args::{find, find_mut, slice};
use crate::api::handle::{Allocator, Handle, create, handles, share};
use crate::api::limits::MAX_DESCRIPTORS;
use crate::api::properties::MAX_INLINE_BLOCK_BYTES;
use crate::resource::{BindingLayout, MAX_BOUND_SETS, MAX_SET_BYTES, PipelineLayout, SetLayout};

handles!(DescriptorSetLayout => SetLayout, PipelineLayout => PipelineLayout);

unsafe fn set_layout(info: &vk::DescriptorSetLayoutCreateInfo) -> Option<SetLayout> {
    let flags = find::<vk::DescriptorSetLayoutBindingFlagsCreateInfo>(info.p_next);
    let flags = flags.map_or(&[][..], |flags| slice(flags.p_binding_flags, flags.binding_count));
    let mutable = find::<vk::MutableDescriptorTypeCreateInfoEXT>(info.p_next).copied().unwrap_or_default();
    let type_lists = slice(mutable.p_mutable_descriptor_type_lists, mutable.mutable_descriptor_type_list_count);
    let bindings = slice(info.p_bindings, info.binding_count).iter().enumerate().map(|(index, binding)| {
        let mut layout = BindingLayout::new(binding.binding, binding.descriptor_type, binding.descriptor_count);
        let variable = vk::DescriptorBindingFlags::VARIABLE_DESCRIPTOR_COUNT;
        layout.variable_count = flags.get(index).is_some_and(|flags| flags.contains(variable));
        if let Some(list) = type_lists.get(index).filter(|_| layout.kind == vk::DescriptorType::MUTABLE_EXT) {
            layout.narrow_to(slice(list.p_descriptor_types, list.descriptor_type_count));
        }
        if matches!(layout.kind, vk::DescriptorType::SAMPLER | vk::DescriptorType::COMBINED_IMAGE_SAMPLER) {
            let samplers = slice(binding.p_immutable_samplers, layout.count);
            layout.immutable_samplers = samplers.iter().map(|sampler| *sampler.object()).collect();
        }
        layout
    });
    SetLayout::new(bindings.collect())
}

pub unsafe fn create_descriptor_set_layout(
    device: &Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    _: Allocator,
    out: &mut vk::DescriptorSetLayout,
) -> VkResult<()> {
    crate::render::pool::warm_up();
    let too_large = || {
        device.refuse(
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
            format!("a descriptor set holds at most {MAX_SET_BYTES} bytes"),
        )
    };
    create(out, set_layout(info).ok_or_else(too_large)?)
}

pub unsafe fn get_descriptor_set_layout_support(
    _: &Device,
    info: &vk::DescriptorSetLayoutCreateInfo,
    out: &mut vk::DescriptorSetLayoutSupport,
) {
    let layout = set_layout(info);
    out.supported = layout.is_some().into();
    if let Some(support) = find_mut::<vk::DescriptorSetVariableDescriptorCountLayoutSupport>(out.p_next) {
        let variable = layout.iter().flat_map(|layout| &layout.bindings).find(|binding| binding.variable_count);
        support.max_variable_descriptor_count = variable.map_or(0, |binding| {
            let is_inline = binding.kind == vk::DescriptorType::INLINE_UNIFORM_BLOCK;
            let room = (MAX_SET_BYTES as u32 - binding.offset) / binding.stride;
            room.min(if is_inline { MAX_INLINE_BLOCK_BYTES } else { MAX_DESCRIPTORS })
        });
    }
}

pub unsafe fn pipeline_layout(device: &Device, sets: &[vk::DescriptorSetLayout]) -> VkResult<PipelineLayout> {
    if sets.len() > MAX_BOUND_SETS {
        let cause = format!("a pipeline layout holds at most {MAX_BOUND_SETS} sets, not {}", sets.len());
        return Err(device.refuse(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY, cause));
    }
    Ok(PipelineLayout { sets: sets.iter().map(|set| set.get().map(|set| share(set))).collect() })
}

pub unsafe fn create_pipeline_layout(
    device: &Device,
    info: &vk::PipelineLayoutCreateInfo,
    _: Allocator,
    out: &mut vk::PipelineLayout,
) -> VkResult<()> {
    create(out, pipeline_layout(device, slice(info.p_set_layouts, info.set_layout_count))?)
}
