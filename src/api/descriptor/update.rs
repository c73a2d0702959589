//! Writing descriptors. A `VkWriteDescriptorSet` is a template entry whose data comes with it.

use std::ffi::c_void;

use ash::vk::DescriptorType as Type;
use ash::{prelude::VkResult, vk};

use crate::api::Device;
use crate::api::args::{find, slice};
use crate::api::buffer::buffer_range;
use crate::api::handle::{Allocator, Handle, create, handles};
use crate::resource::{BufferDescriptor, DescriptorSet, ImageDescriptor, SamplerDescriptor, Slot};

pub struct UpdateTemplate {
    entries: Vec<vk::DescriptorUpdateTemplateEntry>,
    /// Where push descriptors go.
    pub bind_point: vk::PipelineBindPoint,
}

handles!(DescriptorUpdateTemplate => UpdateTemplate);

impl UpdateTemplate {
    pub unsafe fn apply(&self, set: &DescriptorSet, data: *const c_void) {
        self.entries.iter().for_each(|entry| write_entry(set, entry, data));
    }
}

pub unsafe fn image_descriptor(view: vk::ImageView) -> ImageDescriptor {
    view.get().map(|view| view.descriptor()).unwrap_or_default()
}

pub unsafe fn sampler_descriptor(sampler: vk::Sampler) -> SamplerDescriptor {
    sampler.get().copied().unwrap_or_default()
}

#[inline]
unsafe fn write_one(slot: Slot, kind: Type, source: *const c_void) {
    let image = || source.cast::<vk::DescriptorImageInfo>().read_unaligned();
    match kind {
        Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER => {
            if kind == Type::COMBINED_IMAGE_SAMPLER {
                slot.write(0, image_descriptor(image().image_view));
            }
            if slot.binding.immutable_samplers.is_empty() {
                let offset = if kind == Type::SAMPLER { 0 } else { slot.binding.sampler_offset() };
                slot.write(offset, sampler_descriptor(image().sampler));
            }
        }
        Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => {
            slot.write(0, image_descriptor(image().image_view));
        }
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
            slot.write(0, source.cast::<vk::BufferView>().read_unaligned().get().copied().unwrap_or_default());
        }
        Type::INLINE_UNIFORM_BLOCK => slot.write(0, source.cast::<u8>().read()),
        _ => {
            let info = source.cast::<vk::DescriptorBufferInfo>().read_unaligned();
            slot.write(0, BufferDescriptor::from(buffer_range(info.buffer, info.offset, info.range)));
        }
    }
}

unsafe fn write_entry(set: &DescriptorSet, entry: &vk::DescriptorUpdateTemplateEntry, data: *const c_void) {
    let stride = if entry.descriptor_type == Type::INLINE_UNIFORM_BLOCK { 1 } else { entry.stride };
    let slots = set.slots(entry.dst_binding, entry.dst_array_element);
    for (index, slot) in (0..entry.descriptor_count as usize).zip(slots) {
        write_one(slot, entry.descriptor_type, data.byte_add(entry.offset + index * stride));
    }
}

pub unsafe fn apply_write(set: &DescriptorSet, write: &vk::WriteDescriptorSet) {
    fn array<T>(items: *const T) -> (*const c_void, usize) {
        (items.cast(), size_of::<T>())
    }
    let (data, stride) = match write.descriptor_type {
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => array(write.p_texel_buffer_view),
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC => {
            array(write.p_buffer_info)
        }
        Type::INLINE_UNIFORM_BLOCK => match find::<vk::WriteDescriptorSetInlineUniformBlock>(write.p_next) {
            Some(block) => array(block.p_data),
            None => return,
        },
        _ => array(write.p_image_info),
    };
    let vk::WriteDescriptorSet { dst_binding, dst_array_element, descriptor_count, descriptor_type, .. } = *write;
    let entry = vk::DescriptorUpdateTemplateEntry {
        dst_binding,
        dst_array_element,
        descriptor_count,
        descriptor_type,
        offset: 0,
        stride,
    };
    write_entry(set, &entry, data);
}

pub unsafe fn update_descriptor_sets(
    _: &Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    slice(writes, write_count).iter().for_each(|write| apply_write(write.dst_set.object(), write));
    for copy in slice(copies, copy_count) {
        let sources = copy.src_set.object().slots(copy.src_binding, copy.src_array_element);
        let targets = copy.dst_set.object().slots(copy.dst_binding, copy.dst_array_element);
        targets.zip(sources).take(copy.descriptor_count as usize).for_each(|(target, source)| target.copy_from(source));
    }
}

pub unsafe fn create_descriptor_update_template(
    _: &Device,
    info: &vk::DescriptorUpdateTemplateCreateInfo,
    _: Allocator,
    out: &mut vk::DescriptorUpdateTemplate,
) -> VkResult<()> {
    let entries = slice(info.p_descriptor_update_entries, info.descriptor_update_entry_count).to_vec();
    create(out, UpdateTemplate { entries, bind_point: info.pipeline_bind_point })
}

pub unsafe fn update_descriptor_set_with_template(
    _: &Device,
    set: &DescriptorSet,
    template: &UpdateTemplate,
    data: *const c_void,
) {
    template.apply(set, data);
}
