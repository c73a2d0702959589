//! Images, image views and buffer views.

use ash::{prelude::VkResult, vk};

use super::Device;
use super::args::{find, find_mut, slice};
use super::handle::{Allocator, Handle, create, handles};
use super::memory::{report_bound, write_requirements};
use crate::format::Format;
use crate::resource::{IMAGE_ALIGNMENT, Image, ImageDescriptor, ImageInfo, ImageView, Memory, Swizzle, ViewInfo};

handles!(Image => Image, ImageView => ImageView, BufferView => ImageDescriptor);

fn known(format: vk::Format) -> VkResult<Format> {
    Format::from_vk(format).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

fn lay_out(info: &vk::ImageCreateInfo) -> VkResult<Image> {
    Image::new(ImageInfo {
        flags: info.flags,
        image_type: info.image_type,
        format: known(info.format)?,
        extent: [info.extent.width, info.extent.height, info.extent.depth],
        levels: info.mip_levels,
        layers: info.array_layers,
        samples: info.samples.as_raw(),
        tiling: info.tiling,
        usage: info.usage,
    })
}

pub fn create_image(_: &Device, info: &vk::ImageCreateInfo, _: Allocator, out: &mut vk::Image) -> VkResult<()> {
    create(out, lay_out(info)?)
}

pub unsafe fn get_image_memory_requirements(_: &Device, image: &Image, out: &mut vk::MemoryRequirements) {
    let mut requirements = vk::MemoryRequirements2::default();
    write_requirements(&mut requirements, image.memory_size(vk::ImageAspectFlags::NONE), IMAGE_ALIGNMENT);
    *out = requirements.memory_requirements;
}

pub unsafe fn get_image_memory_requirements2(
    _: &Device,
    info: &vk::ImageMemoryRequirementsInfo2,
    out: &mut vk::MemoryRequirements2,
) {
    let plane = find::<vk::ImagePlaneMemoryRequirementsInfo>(info.p_next).map(|plane| plane.plane_aspect);
    write_requirements(out, info.image.object().memory_size(plane.unwrap_or_default()), IMAGE_ALIGNMENT);
}

pub unsafe fn get_device_image_memory_requirements(
    _: &Device,
    info: &vk::DeviceImageMemoryRequirements,
    out: &mut vk::MemoryRequirements2,
) {
    let size = lay_out(&*info.p_create_info).map_or(u64::MAX, |image| image.memory_size(info.plane_aspect));
    write_requirements(out, size, IMAGE_ALIGNMENT);
}

pub unsafe fn bind_image_memory(_: &Device, image: &Image, memory: &Memory, offset: u64) -> VkResult<()> {
    image.bind(vk::ImageAspectFlags::NONE, memory.range().skip(offset).as_ptr());
    Ok(())
}

pub unsafe fn bind_image_memory2(_: &Device, count: u32, infos: *const vk::BindImageMemoryInfo) -> VkResult<()> {
    for info in slice(infos, count) {
        let plane = find::<vk::BindImagePlaneMemoryInfo>(info.p_next).map(|plane| plane.plane_aspect);
        let presentable = find::<vk::BindImageMemorySwapchainInfoKHR>(info.p_next);
        let presentable = presentable.and_then(|image| Some(image.swapchain.get()?.memory(image.image_index)));
        let address = presentable.unwrap_or_else(|| info.memory.object()).range().skip(info.memory_offset).as_ptr();
        info.image.object().bind(plane.unwrap_or_default(), address);
        report_bound(info.p_next);
    }
    Ok(())
}

pub fn get_image_subresource_layout(
    _: &Device,
    image: &Image,
    subresource: &vk::ImageSubresource,
    out: &mut vk::SubresourceLayout,
) {
    *out = image.subresource_layout(*subresource);
}

pub unsafe fn get_image_subresource_layout2(
    _: &Device,
    image: &Image,
    subresource: &vk::ImageSubresource2KHR,
    out: &mut vk::SubresourceLayout2KHR,
) {
    out.subresource_layout = image.subresource_layout(subresource.image_subresource);
    if let Some(host) = find_mut::<vk::SubresourceHostMemcpySizeEXT>(out.p_next) {
        host.size = out.subresource_layout.size;
    }
}

pub unsafe fn get_device_image_subresource_layout(
    device: &Device,
    info: &vk::DeviceImageSubresourceInfoKHR,
    out: &mut vk::SubresourceLayout2KHR,
) {
    if let Ok(image) = lay_out(&*info.p_create_info) {
        get_image_subresource_layout2(device, &image, &*info.p_subresource, out);
    }
}

pub unsafe fn create_image_view(
    _: &Device,
    info: &vk::ImageViewCreateInfo,
    _: Allocator,
    out: &mut vk::ImageView,
) -> VkResult<()> {
    let view = ViewInfo {
        view_type: info.view_type,
        format: known(info.format)?,
        swizzle: Swizzle::from_mapping(info.components),
        range: info.subresource_range,
        min_lod: find::<vk::ImageViewMinLodCreateInfoEXT>(info.p_next).map_or(0.0, |clamp| clamp.min_lod),
        conversion: find::<vk::SamplerYcbcrConversionInfo>(info.p_next).and_then(|it| it.conversion.get().copied()),
    };
    create(out, ImageView::new(info.image.share(), view))
}

pub unsafe fn create_buffer_view(
    _: &Device,
    info: &vk::BufferViewCreateInfo,
    _: Allocator,
    out: &mut vk::BufferView,
) -> VkResult<()> {
    create(out, ImageDescriptor::texel_buffer(info.buffer.object().slice(info.offset, info.range), known(info.format)?))
}
