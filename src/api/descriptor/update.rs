//! Writing descriptors. A `VkWriteDescriptorSet` is a template entry whose data comes with it.

use std::ffi::c_void;

use ash::vk::{DescriptorType as Type, DescriptorUpdateTemplateEntry as Entry};
use ash::{prelude::VkResult, vk};

use crate::api::Device;
use crate::api::args::{find, slice};
use crate::api::buffer::buffer_range;
use crate::api::handle::{Allocator, Handle, create, handles};
use crate::resource::{
    BufferDescriptor, Contents, DescriptorSet, ImageDescriptor, SAMPLER_OFFSET, SamplerDescriptor, Slot,
};

pub struct UpdateTemplate {
    entries: Vec<Entry>,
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

#[inline(always)]
unsafe fn buffer_descriptor(info: *const vk::DescriptorBufferInfo) -> BufferDescriptor {
    let vk::DescriptorBufferInfo { buffer, offset, range } = info.read_unaligned();
    buffer_range(buffer, offset, range).into()
}

/// `data` points at what the application gives for one descriptor of this type.
#[inline(always)]
unsafe fn write_slot(slot: Slot, kind: Type, data: *const c_void) {
    let image_info = || data.cast::<vk::DescriptorImageInfo>().read_unaligned();
    let write_image = || slot.write(0, image_descriptor(image_info().image_view));
    let write_sampler = || {
        if !slot.has_immutable_sampler {
            slot.write(SAMPLER_OFFSET, sampler_descriptor(image_info().sampler));
        }
    };
    match kind {
        Type::SAMPLER => write_sampler(),
        Type::COMBINED_IMAGE_SAMPLER => {
            write_image();
            write_sampler();
        }
        Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE | Type::INPUT_ATTACHMENT => write_image(),
        Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER => {
            slot.write(0, data.cast::<vk::BufferView>().read_unaligned().get().copied().unwrap_or_default());
        }
        Type::INLINE_UNIFORM_BLOCK => slot.write(0, data.cast::<u8>().read()),
        _ => slot.write(0, buffer_descriptor(data.cast())),
    }
}

/// Writes one buffer or image, as most updates do, and says whether the element was one. It calls nothing.
#[inline(always)]
unsafe fn write_directly(
    set: &DescriptorSet,
    [binding, element]: [u32; 2],
    buffer: impl FnOnce() -> *const vk::DescriptorBufferInfo,
    image: impl FnOnce() -> *const vk::DescriptorImageInfo,
) -> bool {
    let Some((to, contents)) = set.direct(binding, element) else { return false };
    if contents == Contents::Buffer {
        to.cast::<BufferDescriptor>().write(buffer_descriptor(buffer()));
        return true;
    }
    let image = image().read_unaligned();
    to.cast::<ImageDescriptor>().write(image_descriptor(image.image_view));
    if contents == Contents::ImageAndSampler {
        let to = to.add(SAMPLER_OFFSET as usize).cast::<SamplerDescriptor>();
        to.copy_from_nonoverlapping(image.sampler.get().unwrap_or(const { &bytemuck::zeroed() }), 1);
    }
    true
}

#[inline(always)]
unsafe fn write_entry(set: &DescriptorSet, entry: &Entry, data: *const c_void) {
    let (place, first) = ([entry.dst_binding, entry.dst_array_element], data.wrapping_byte_add(entry.offset));
    if entry.descriptor_count != 1 || !write_directly(set, place, || first.cast(), || first.cast()) {
        write_each(set, *entry, data);
    }
}

#[inline(never)]
unsafe fn write_each(set: &DescriptorSet, entry: Entry, data: *const c_void) {
    let stride = if entry.descriptor_type == Type::INLINE_UNIFORM_BLOCK { 1 } else { entry.stride };
    for (index, slot) in (0..entry.descriptor_count as usize).zip(set.slots(entry.dst_binding, entry.dst_array_element))
    {
        write_slot(slot, entry.descriptor_type, data.byte_add(entry.offset + index * stride));
    }
}

#[inline(always)]
unsafe fn apply_directly(set: &DescriptorSet, write: &vk::WriteDescriptorSet) -> bool {
    let place = [write.dst_binding, write.dst_array_element];
    write.descriptor_count == 1 && write_directly(set, place, || write.p_buffer_info, || write.p_image_info)
}

#[inline(always)]
pub unsafe fn apply_write(set: &DescriptorSet, write: &vk::WriteDescriptorSet) {
    if !apply_directly(set, write) {
        apply_any_write(set, write);
    }
}

#[inline(never)]
unsafe fn apply_any_write(set: &DescriptorSet, write: &vk::WriteDescriptorSet) {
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
    let entry = Entry { dst_binding, dst_array_element, descriptor_count, descriptor_type, offset: 0, stride };
    write_each(set, entry, data);
}

#[inline(always)]
pub unsafe fn update_descriptor_sets(
    _: &Device,
    write_count: u32,
    writes: *const vk::WriteDescriptorSet,
    copy_count: u32,
    copies: *const vk::CopyDescriptorSet,
) {
    // A loop with no call in it saves no registers, which would take as long as a write.
    let (mut write, mut left) = (writes, write_count);
    while left > 0 && (*write).dst_set.get().is_some_and(|set| apply_directly(set, &*write)) {
        (write, left) = (write.add(1), left - 1);
    }
    if left | copy_count != 0 {
        apply_all(slice(write, left), slice(copies, copy_count));
    }
}

#[cold]
#[inline(never)]
unsafe fn apply_all(writes: &[vk::WriteDescriptorSet], copies: &[vk::CopyDescriptorSet]) {
    writes.iter().for_each(|write| apply_write(write.dst_set.object(), write));
    for copy in copies {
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
