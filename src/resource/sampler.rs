//! Samplers: the state that sampling code is specialised on, and the numbers that it reads from the descriptor.

use ash::vk;
use bytemuck::{Pod, Zeroable};

use super::state_id::StateIds;

pub const MAX_ANISOTROPY: u32 = 16;
pub const MAX_LOD_BIAS: f32 = 16.0;
/// Bits of fraction in a level of detail.
pub const LOD_BITS: u32 = 8;
pub const LOD_ONE: u32 = 1 << LOD_BITS;
/// Further from zero than any level of detail that makes a difference.
pub const LOD_LIMIT: f32 = 1024.0;

/// A level of detail in fixed point.
pub fn fixed_lod(lod: f32) -> i32 {
    (lod.clamp(-LOD_LIMIT, LOD_LIMIT) * LOD_ONE as f32).round() as i32
}

static IDS: StateIds<SamplerState> = StateIds::new();

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct SamplerState {
    pub mag_filter: vk::Filter,
    pub min_filter: vk::Filter,
    pub mipmap_mode: vk::SamplerMipmapMode,
    pub address_modes: [vk::SamplerAddressMode; 3],
    pub reduction: vk::SamplerReductionMode,
    pub compare: vk::CompareOp,
    /// 1 when anisotropic filtering is off.
    pub max_anisotropy: u8,
    pub unnormalized: bool,
    pub seamless_cubes: bool,
    /// `max_lod` is at most zero, so only the magnification filter and the base level are ever used.
    pub always_magnifies: bool,
}

impl Default for SamplerState {
    fn default() -> Self {
        SamplerState {
            mag_filter: vk::Filter::NEAREST,
            min_filter: vk::Filter::NEAREST,
            mipmap_mode: vk::SamplerMipmapMode::NEAREST,
            address_modes: [vk::SamplerAddressMode::CLAMP_TO_EDGE; 3],
            reduction: vk::SamplerReductionMode::WEIGHTED_AVERAGE,
            compare: vk::CompareOp::NEVER,
            max_anisotropy: 1,
            unnormalized: false,
            seamless_cubes: true,
            always_magnifies: false,
        }
    }
}

impl SamplerState {
    pub fn id(self) -> u32 {
        IDS.id(self)
    }

    pub fn from_id(id: u32) -> Option<Self> {
        IDS.state(id)
    }
}

/// A whole sampler. The `VkSampler` object is just this.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct SamplerDescriptor {
    /// [`SamplerState::id`].
    pub state: u32,
    /// Each a [`fixed_lod`].
    pub lod_bias: i32,
    pub min_lod: i32,
    pub max_lod: i32,
    /// Bits of floats or integers, whichever the image holds.
    pub border: [u32; 4],
}
