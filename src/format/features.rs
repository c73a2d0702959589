//! What each format can be used for. The flags follow from its row.

use ash::vk::{self, FormatFeatureFlags2 as F};

use super::{Format, Kind, Numeric};

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub struct Features {
    /// With either tiling.
    pub image: F,
    pub buffer: F,
}

impl Features {
    pub fn with_tiling(&self, tiling: vk::ImageTiling) -> F {
        match tiling {
            vk::ImageTiling::LINEAR | vk::ImageTiling::OPTIMAL => self.image,
            _ => F::empty(),
        }
    }
}

fn when(condition: bool, features: F) -> F {
    if condition { features } else { F::empty() }
}

impl Format {
    pub fn features(self) -> Features {
        Features { image: self.image_features(), buffer: self.buffer_features() }
    }

    fn image_features(self) -> F {
        let transfer = F::TRANSFER_SRC | F::TRANSFER_DST | F::HOST_IMAGE_TRANSFER_EXT;
        let filtered = F::SAMPLED_IMAGE_FILTER_LINEAR | F::SAMPLED_IMAGE_FILTER_MINMAX;
        let readable = transfer | F::SAMPLED_IMAGE | F::BLIT_SRC | when(!self.is_integer(), filtered);
        let attachment = readable | F::BLIT_DST | F::DEPTH_STENCIL_ATTACHMENT;
        match self.kind {
            Kind::Color if self.is_scaled() => F::empty(),
            Kind::Color if self.is_64_bit() => transfer | F::SAMPLED_IMAGE | self.storage_image_features(),
            Kind::Color if self.is_padded() => readable | F::BLIT_DST | self.storage_image_features(),
            Kind::Color if !self.bytes.is_power_of_two() => readable | F::BLIT_DST,
            Kind::Color => {
                let blend = when(!self.is_integer(), F::COLOR_ATTACHMENT_BLEND);
                readable | F::BLIT_DST | F::COLOR_ATTACHMENT | blend | self.storage_image_features()
            }
            Kind::SharedExponent => readable | F::BLIT_DST,
            Kind::Compressed(_) => readable,
            Kind::Depth | Kind::DepthStencil { .. } => attachment | F::SAMPLED_IMAGE_DEPTH_COMPARISON,
            Kind::Stencil => attachment,
            Kind::Interleaved422 | Kind::Planar { .. } => {
                let chroma = F::MIDPOINT_CHROMA_SAMPLES
                    | F::COSITED_CHROMA_SAMPLES
                    | F::SAMPLED_IMAGE_YCBCR_CONVERSION_LINEAR_FILTER
                    | F::SAMPLED_IMAGE_YCBCR_CONVERSION_SEPARATE_RECONSTRUCTION_FILTER;
                let disjoint = when(self.plane_count() > 1, F::DISJOINT);
                transfer | F::SAMPLED_IMAGE | F::SAMPLED_IMAGE_FILTER_LINEAR | chroma | disjoint
            }
        }
    }

    fn storage_image_features(self) -> F {
        let storage = F::STORAGE_IMAGE | F::STORAGE_READ_WITHOUT_FORMAT | F::STORAGE_WRITE_WITHOUT_FORMAT;
        storage | when(self.is_atomic(), F::STORAGE_IMAGE_ATOMIC)
    }

    fn buffer_features(self) -> F {
        if self.kind != Kind::Color || self.is_padded() {
            return F::empty();
        }
        let storage = F::STORAGE_TEXEL_BUFFER | F::STORAGE_READ_WITHOUT_FORMAT | F::STORAGE_WRITE_WITHOUT_FORMAT;
        let is_texel = !self.is_scaled();
        when(!self.is_64_bit() && self.numeric != Numeric::Srgb, F::VERTEX_BUFFER)
            | when(is_texel && !self.is_64_bit(), F::UNIFORM_TEXEL_BUFFER)
            | when(is_texel && self.bytes.is_power_of_two(), storage)
            | when(self.is_atomic(), F::STORAGE_TEXEL_BUFFER_ATOMIC)
    }

    fn is_scaled(self) -> bool {
        matches!(self.numeric, Numeric::Uscaled | Numeric::Sscaled)
    }

    fn is_64_bit(self) -> bool {
        self.channels[0].bits == 64
    }

    fn is_padded(self) -> bool {
        self.channels.iter().map(|channel| channel.bits).sum::<u32>() < self.bytes * 8
    }

    fn is_atomic(self) -> bool {
        self.channel_count() == 1 && self.channels[0].bits >= 32
    }
}
