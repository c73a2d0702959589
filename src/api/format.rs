//! Queries about formats and the images that can be made with them.

use ash::vk::{FormatFeatureFlags2 as Feature, ImageCreateFlags as Create, ImageUsageFlags as Usage};
use ash::{prelude::VkResult, vk};

use super::PhysicalDevice;
use super::args::{find, find_mut};
use super::limits::limits;
use super::memory::external_properties;
use crate::format::{Features, Format};
use crate::resource::{MAX_EXTENT, MAX_EXTENT_3D, MAX_IMAGE_SIZE, MAX_LAYERS};

const ATTACHMENT: Feature =
    Feature::from_raw(Feature::COLOR_ATTACHMENT.as_raw() | Feature::DEPTH_STENCIL_ATTACHMENT.as_raw());

/// Each usage needs one of its features.
const NEEDS: [(Usage, Feature); 8] = [
    (Usage::TRANSFER_SRC, Feature::TRANSFER_SRC),
    (Usage::TRANSFER_DST, Feature::TRANSFER_DST),
    (Usage::SAMPLED, Feature::SAMPLED_IMAGE),
    (Usage::STORAGE, Feature::STORAGE_IMAGE),
    (Usage::COLOR_ATTACHMENT, Feature::COLOR_ATTACHMENT),
    (Usage::DEPTH_STENCIL_ATTACHMENT, Feature::DEPTH_STENCIL_ATTACHMENT),
    (Usage::INPUT_ATTACHMENT, ATTACHMENT),
    (Usage::HOST_TRANSFER_EXT, Feature::HOST_IMAGE_TRANSFER_EXT),
];

fn features(format: vk::Format) -> Features {
    Format::from_vk(format).map(Format::features).unwrap_or_default()
}

pub fn get_physical_device_format_properties(_: &PhysicalDevice, format: vk::Format, out: &mut vk::FormatProperties) {
    let Features { image, buffer } = features(format);
    let narrow = |features: Feature| vk::FormatFeatureFlags::from_raw(features.as_raw() as u32 & u32::MAX >> 1);
    (out.linear_tiling_features, out.optimal_tiling_features) = (narrow(image), narrow(image));
    out.buffer_features = narrow(buffer);
}

pub unsafe fn get_physical_device_format_properties2(
    device: &PhysicalDevice,
    format: vk::Format,
    out: &mut vk::FormatProperties2,
) {
    get_physical_device_format_properties(device, format, &mut out.format_properties);
    if let Some(wide) = find_mut::<vk::FormatProperties3>(out.p_next) {
        let Features { image, buffer } = features(format);
        (wide.linear_tiling_features, wide.optimal_tiling_features, wide.buffer_features) = (image, image, buffer);
    }
}

/// The features of the image's format or, with extended usage, of any format that a view of it may have.
fn usable_features(format: Format, info: &vk::PhysicalDeviceImageFormatInfo2) -> Feature {
    let own = format.features().with_tiling(info.tiling);
    if !info.flags.contains(Create::EXTENDED_USAGE) || own.is_empty() {
        return own;
    }
    let as_blocks = info.flags.contains(Create::BLOCK_TEXEL_VIEW_COMPATIBLE);
    let views = Format::all().filter(|&view| format.can_be_viewed_as(view, as_blocks));
    views.fold(own, |all, view| all | view.features().with_tiling(info.tiling))
}

fn image_limits(info: &vk::PhysicalDeviceImageFormatInfo2) -> Option<vk::ImageFormatProperties> {
    let format = Format::from_vk(info.format)?;
    let features = usable_features(format, info);
    let unsupported = Create::SPARSE_BINDING | Create::SPARSE_RESIDENCY | Create::SPARSE_ALIASED | Create::PROTECTED;
    let lacks_usage = NEEDS.iter().any(|&(usage, needed)| info.usage.contains(usage) && !features.intersects(needed));
    if features.is_empty() || lacks_usage || info.flags.intersects(unsupported) {
        return None;
    }
    let ([width, height, depth], max_array_layers) = match info.ty {
        vk::ImageType::TYPE_2D => ([MAX_EXTENT, MAX_EXTENT, 1], MAX_LAYERS),
        vk::ImageType::TYPE_1D if !format.is_ycbcr() => ([MAX_EXTENT, 1, 1], MAX_LAYERS),
        vk::ImageType::TYPE_3D if !format.is_ycbcr() => ([MAX_EXTENT_3D; 3], 1),
        _ => return None,
    };
    let is_multisampled = (info.ty, info.tiling) == (vk::ImageType::TYPE_2D, vk::ImageTiling::OPTIMAL)
        && format.features().image.intersects(ATTACHMENT)
        && !info.flags.contains(Create::CUBE_COMPATIBLE);
    Some(vk::ImageFormatProperties {
        max_extent: vk::Extent3D { width, height, depth },
        max_mip_levels: if format.is_ycbcr() { 1 } else { width.ilog2() + 1 },
        max_array_layers,
        sample_counts: if is_multisampled {
            limits().framebuffer_color_sample_counts
        } else {
            vk::SampleCountFlags::TYPE_1
        },
        max_resource_size: MAX_IMAGE_SIZE,
    })
}

pub fn get_physical_device_image_format_properties(
    _: &PhysicalDevice,
    format: vk::Format,
    ty: vk::ImageType,
    tiling: vk::ImageTiling,
    usage: Usage,
    flags: Create,
    out: &mut vk::ImageFormatProperties,
) -> VkResult<()> {
    let limits =
        image_limits(&vk::PhysicalDeviceImageFormatInfo2 { format, ty, tiling, usage, flags, ..Default::default() });
    *out = limits.unwrap_or_default();
    limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

pub unsafe fn get_physical_device_image_format_properties2(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceImageFormatInfo2,
    out: &mut vk::ImageFormatProperties2,
) -> VkResult<()> {
    let handle_type =
        find::<vk::PhysicalDeviceExternalImageFormatInfo>(info.p_next).map(|external| external.handle_type);
    let external = handle_type.filter(|handle_type| !handle_type.is_empty()).map(external_properties);
    let stencil = find::<vk::ImageStencilUsageCreateInfo>(info.p_next).map_or(Usage::empty(), |it| it.stencil_usage);
    let limits = image_limits(&info.usage(info.usage | stencil))
        .filter(|_| external.is_none_or(|external| !external.external_memory_features.is_empty()));
    out.image_format_properties = limits.unwrap_or_default();
    if let Some(properties) = find_mut::<vk::ExternalImageFormatProperties>(out.p_next) {
        properties.external_memory_properties = external.unwrap_or_default();
    }
    if let Some(ycbcr) = find_mut::<vk::SamplerYcbcrConversionImageFormatProperties>(out.p_next) {
        ycbcr.combined_image_sampler_descriptor_count = 1;
    }
    if let Some(host) = find_mut::<vk::HostImageCopyDevicePerformanceQueryEXT>(out.p_next) {
        *host = host.optimal_device_access(true).identical_memory_layout(true);
    }
    limits.map(drop).ok_or(vk::Result::ERROR_FORMAT_NOT_SUPPORTED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compressed_image_may_have_any_number_of_dimensions() {
        let info = vk::PhysicalDeviceImageFormatInfo2::default().format(vk::Format::BC1_RGB_UNORM_BLOCK);
        let types = [vk::ImageType::TYPE_1D, vk::ImageType::TYPE_2D, vk::ImageType::TYPE_3D];
        let heights = types.map(|ty| image_limits(&info.ty(ty).usage(Usage::SAMPLED)).map(|it| it.max_extent.height));
        assert_eq!(heights, [1, MAX_EXTENT, MAX_EXTENT_3D].map(Some));
    }
}
