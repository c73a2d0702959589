//! Samplers and Y'CbCr conversions.

use ash::{prelude::VkResult, vk};

use super::Device;
use super::args::find;
use super::handle::{Allocator, create, handles};
use crate::resource::{
    MAX_ANISOTROPY, MAX_LOD_BIAS, SamplerDescriptor, SamplerState, Swizzle, YcbcrConversion, fixed_lod,
};

handles!(Sampler => SamplerDescriptor, SamplerYcbcrConversion => YcbcrConversion);

unsafe fn border_color(info: &vk::SamplerCreateInfo) -> [u32; 4] {
    let one = 1f32.to_bits();
    match info.border_color {
        vk::BorderColor::FLOAT_OPAQUE_BLACK => [0, 0, 0, one],
        vk::BorderColor::INT_OPAQUE_BLACK => [0, 0, 0, 1],
        vk::BorderColor::FLOAT_OPAQUE_WHITE => [one; 4],
        vk::BorderColor::INT_OPAQUE_WHITE => [1; 4],
        vk::BorderColor::FLOAT_CUSTOM_EXT | vk::BorderColor::INT_CUSTOM_EXT => {
            let custom = find::<vk::SamplerCustomBorderColorCreateInfoEXT>(info.p_next);
            custom.map_or([0; 4], |custom| custom.custom_border_color.uint32)
        }
        _ => [0; 4],
    }
}

pub unsafe fn create_sampler(
    _: &Device,
    info: &vk::SamplerCreateInfo,
    _: Allocator,
    out: &mut vk::Sampler,
) -> VkResult<()> {
    let anisotropy = if info.anisotropy_enable == vk::FALSE { 1 } else { info.max_anisotropy as u32 };
    let reduction = find::<vk::SamplerReductionModeCreateInfo>(info.p_next).map(|reduction| reduction.reduction_mode);
    let state = SamplerState {
        mag_filter: info.mag_filter,
        min_filter: info.min_filter,
        mipmap_mode: info.mipmap_mode,
        address_modes: [info.address_mode_u, info.address_mode_v, info.address_mode_w],
        reduction: reduction.unwrap_or_default(),
        compare: if info.compare_enable == vk::FALSE { vk::CompareOp::NEVER } else { info.compare_op },
        max_anisotropy: anisotropy.clamp(1, MAX_ANISOTROPY) as u8,
        unnormalized: info.unnormalized_coordinates != vk::FALSE,
        seamless_cubes: !info.flags.contains(vk::SamplerCreateFlags::NON_SEAMLESS_CUBE_MAP_EXT),
        always_magnifies: info.max_lod <= 0.0,
    };
    let [min_lod, max_lod, lod_bias] =
        [info.min_lod, info.max_lod, info.mip_lod_bias.clamp(-MAX_LOD_BIAS, MAX_LOD_BIAS)].map(fixed_lod);
    create(out, SamplerDescriptor { state: state.id(), lod_bias, min_lod, max_lod, border: border_color(info) })
}

pub fn create_sampler_ycbcr_conversion(
    _: &Device,
    info: &vk::SamplerYcbcrConversionCreateInfo,
    _: Allocator,
    out: &mut vk::SamplerYcbcrConversion,
) -> VkResult<()> {
    let conversion = YcbcrConversion {
        model: info.ycbcr_model,
        range: info.ycbcr_range,
        swizzle: Swizzle::from_mapping(info.components),
        chroma_offsets: [info.x_chroma_offset, info.y_chroma_offset],
        chroma_filter: info.chroma_filter,
    };
    create(out, conversion)
}
