//! Texel formats: one table row each, the rules that give their features, and the block decoders.
#![forbid(unsafe_code)]

mod decode;
mod features;
mod table;

use std::ops::Deref;

use ash::vk;

pub use decode::MAX_DECODED_BLOCK_BYTES;
pub use features::Features;

/// A format that the driver knows. It dereferences to its table row.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Format(u8);

/// How the bits of a channel are read.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Numeric {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Ufloat,
    Sfloat,
    Srgb,
}

/// The place of a channel in a little-endian texel. An absent channel has no bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Channel {
    pub shift: u32,
    pub bits: u32,
}

/// A block compression scheme.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Codec {
    Bc1Opaque,
    Bc1,
    Bc2,
    Bc3,
    Bc4,
    Bc5,
    Bc6,
    Bc7,
    Etc2,
    Etc2PunchThrough,
    Etc2Alpha,
    EacR,
    EacRg,
    Astc,
}

/// What a format holds, and in how many planes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Color,
    /// Three mantissas and, in the place of alpha, their exponent.
    SharedExponent,
    /// Depth is the first channel.
    Depth,
    /// Stencil is the first channel.
    Stencil,
    /// A plane of `depth` and a plane of `S8_UINT`.
    DepthStencil {
        depth: vk::Format,
    },
    Compressed(Codec),
    /// Two texels that share their chroma. The second luma is in the place of alpha.
    Interleaved422,
    /// A luma plane, then one or two chroma planes whose size is shifted right by `subsampling`.
    Planar {
        luma: vk::Format,
        chroma: vk::Format,
        subsampling: [u32; 2],
    },
}

/// One row of the format table.
#[derive(Clone, Copy, Debug)]
pub struct FormatInfo {
    pub vk: vk::Format,
    pub kind: Kind,
    pub numeric: Numeric,
    /// Size of a texel block. Zero for a format of several planes: ask `aspect` first.
    pub bytes: u32,
    /// Width and height of a texel block.
    pub block: [u32; 2],
    /// Red, green, blue and alpha.
    pub channels: [Channel; 4],
}

/// One separately stored part of an image.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Plane {
    pub format: Format,
    /// Right shifts of the image's width and height.
    pub subsampling: [u32; 2],
}

impl Format {
    /// `None` for `UNDEFINED` and for formats that the driver does not know.
    pub fn from_vk(format: vk::Format) -> Option<Format> {
        table::index_of(format).map(Format)
    }

    /// A format that the driver itself names, and so knows to be in the table.
    pub fn of(format: vk::Format) -> Format {
        Format::from_vk(format).expect("the format is in the table")
    }

    pub fn all() -> impl Iterator<Item = Format> {
        (0..table::ROWS.len()).map(|index| Format(index as u8))
    }

    pub fn plane_count(self) -> usize {
        match self.kind {
            Kind::DepthStencil { .. } => 2,
            Kind::Planar { luma, chroma, .. } => 2 + usize::from(luma == chroma),
            _ => 1,
        }
    }

    pub fn plane(self, index: usize) -> Plane {
        let (format, subsampling) = match (self.kind, index) {
            (Kind::DepthStencil { depth }, 0) => (Format::of(depth), [0, 0]),
            (Kind::DepthStencil { .. }, _) => (Format::of(vk::Format::S8_UINT), [0, 0]),
            (Kind::Planar { luma, .. }, 0) => (Format::of(luma), [0, 0]),
            (Kind::Planar { chroma, subsampling, .. }, _) => (Format::of(chroma), subsampling),
            _ => (self, [0, 0]),
        };
        Plane { format, subsampling }
    }

    /// The plane that holds the first aspect in `aspects`.
    pub fn plane_index(self, aspects: vk::ImageAspectFlags) -> usize {
        let index = match aspects {
            vk::ImageAspectFlags::STENCIL | vk::ImageAspectFlags::PLANE_1 => 1,
            vk::ImageAspectFlags::PLANE_2 => 2,
            _ => 0,
        };
        index.min(self.plane_count() - 1)
    }

    /// The single-plane format in which an aspect is stored.
    pub fn aspect(self, aspect: vk::ImageAspectFlags) -> Format {
        self.plane(self.plane_index(aspect)).format
    }

    /// Whether a view of a mutable image may have that format. `as_blocks` lets it show compressed blocks as texels.
    pub fn can_be_viewed_as(self, view: Format, as_blocks: bool) -> bool {
        let is_plain = |format: Format| matches!(format.kind, Kind::Color | Kind::SharedExponent);
        match self.kind {
            Kind::Planar { .. } => (0..2).any(|plane| self.plane(plane).format.can_be_viewed_as(view, false)),
            Kind::Compressed(_) if as_blocks && is_plain(view) => view.bytes == self.bytes,
            Kind::Compressed(_) => (view.kind, view.block) == (self.kind, self.block),
            _ => view == self || (is_plain(self) && is_plain(view) && view.bytes == self.bytes),
        }
    }

    /// The format of the depth plane: `D16_UNORM`, `X8_D24_UNORM_PACK32` or `D32_SFLOAT`.
    pub fn depth(self) -> Option<Format> {
        self.has_depth().then(|| self.plane(0).format)
    }
}

impl FormatInfo {
    pub fn has_depth(&self) -> bool {
        matches!(self.kind, Kind::Depth | Kind::DepthStencil { .. })
    }

    pub fn has_stencil(&self) -> bool {
        matches!(self.kind, Kind::Stencil | Kind::DepthStencil { .. })
    }

    pub fn aspects(&self) -> vk::ImageAspectFlags {
        match self.kind {
            Kind::Depth => vk::ImageAspectFlags::DEPTH,
            Kind::Stencil => vk::ImageAspectFlags::STENCIL,
            Kind::DepthStencil { .. } => vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL,
            _ => vk::ImageAspectFlags::COLOR,
        }
    }

    pub fn is_unorm_bytes(&self) -> bool {
        self.numeric == Numeric::Unorm && self.channels.iter().all(|channel| matches!(channel.bits, 0 | 8))
    }

    /// Whether shaders see integers, not floats.
    pub fn is_integer(&self) -> bool {
        matches!(self.numeric, Numeric::Uint | Numeric::Sint)
    }

    pub fn is_float(&self) -> bool {
        matches!(self.numeric, Numeric::Ufloat | Numeric::Sfloat)
    }

    pub fn is_compressed(&self) -> bool {
        matches!(self.kind, Kind::Compressed(_))
    }

    /// Whether the format is sampled only through a Y'CbCr conversion.
    pub fn is_ycbcr(&self) -> bool {
        matches!(self.kind, Kind::Interleaved422 | Kind::Planar { .. })
    }

    pub fn has_channel(&self, channel: usize) -> bool {
        self.channels[channel].bits > 0
            && (channel < 3 || !matches!(self.kind, Kind::SharedExponent | Kind::Interleaved422))
    }

    pub fn channel_count(&self) -> usize {
        (0..4).filter(|&channel| self.has_channel(channel)).count()
    }

    /// How many 32-bit words hold a texel block.
    pub fn words(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }
}

impl Deref for Format {
    type Target = FormatInfo;

    fn deref(&self) -> &FormatInfo {
        &table::ROWS[usize::from(self.0)]
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.vk.fmt(f)
    }
}
