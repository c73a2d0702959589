//! The format table. A Vulkan format's name spells out its layout, so most rows are read from the name.

use ash::vk;

use super::{Channel, Codec, FormatInfo, Kind, Numeric};

macro_rules! rows {
    (
        named { $($named:ident)* }
        depth_stencil { $($combined:ident: $depth:ident,)* }
        compressed { $($codec:ident $bytes:literal $channels:literal: $($compressed:ident)+,)* }
        planar { $($luma:ident $chroma:ident: $full:ident $half:ident $quarter:ident,)* }
    ) => {
        &[
            $(named(vk::Format::$named, stringify!($named)),)*
            $(depth_stencil(vk::Format::$combined, named(vk::Format::$depth, stringify!($depth))),)*
            $($(compressed(vk::Format::$compressed, stringify!($compressed), Codec::$codec, $bytes, $channels),)+)*
            $(
                planar(vk::Format::$full, named(vk::Format::$luma, stringify!($luma)), vk::Format::$chroma, [0, 0]),
                planar(vk::Format::$half, named(vk::Format::$luma, stringify!($luma)), vk::Format::$chroma, [1, 0]),
                planar(vk::Format::$quarter, named(vk::Format::$luma, stringify!($luma)), vk::Format::$chroma, [1, 1]),
            )*
        ]
    };
}

pub(super) static ROWS: &[FormatInfo] = rows! {
    named {
        R4G4_UNORM_PACK8 R4G4B4A4_UNORM_PACK16 B4G4R4A4_UNORM_PACK16 A4R4G4B4_UNORM_PACK16 A4B4G4R4_UNORM_PACK16
        R5G6B5_UNORM_PACK16 B5G6R5_UNORM_PACK16
        R5G5B5A1_UNORM_PACK16 B5G5R5A1_UNORM_PACK16 A1R5G5B5_UNORM_PACK16 A1B5G5R5_UNORM_PACK16_KHR
        A8_UNORM_KHR R8_UNORM R8_SNORM R8_USCALED R8_SSCALED R8_UINT R8_SINT R8_SRGB
        R8G8_UNORM R8G8_SNORM R8G8_USCALED R8G8_SSCALED R8G8_UINT R8G8_SINT R8G8_SRGB
        R8G8B8_UNORM R8G8B8_SNORM R8G8B8_USCALED R8G8B8_SSCALED R8G8B8_UINT R8G8B8_SINT R8G8B8_SRGB
        B8G8R8_UNORM B8G8R8_SNORM B8G8R8_USCALED B8G8R8_SSCALED B8G8R8_UINT B8G8R8_SINT B8G8R8_SRGB
        R8G8B8A8_UNORM R8G8B8A8_SNORM R8G8B8A8_USCALED R8G8B8A8_SSCALED R8G8B8A8_UINT R8G8B8A8_SINT R8G8B8A8_SRGB
        B8G8R8A8_UNORM B8G8R8A8_SNORM B8G8R8A8_USCALED B8G8R8A8_SSCALED B8G8R8A8_UINT B8G8R8A8_SINT B8G8R8A8_SRGB
        A8B8G8R8_UNORM_PACK32 A8B8G8R8_SNORM_PACK32 A8B8G8R8_USCALED_PACK32 A8B8G8R8_SSCALED_PACK32
        A8B8G8R8_UINT_PACK32 A8B8G8R8_SINT_PACK32 A8B8G8R8_SRGB_PACK32
        A2R10G10B10_UNORM_PACK32 A2R10G10B10_SNORM_PACK32 A2R10G10B10_USCALED_PACK32 A2R10G10B10_SSCALED_PACK32
        A2R10G10B10_UINT_PACK32 A2R10G10B10_SINT_PACK32
        A2B10G10R10_UNORM_PACK32 A2B10G10R10_SNORM_PACK32 A2B10G10R10_USCALED_PACK32 A2B10G10R10_SSCALED_PACK32
        A2B10G10R10_UINT_PACK32 A2B10G10R10_SINT_PACK32
        R16_UNORM R16_SNORM R16_USCALED R16_SSCALED R16_UINT R16_SINT R16_SFLOAT
        R16G16_UNORM R16G16_SNORM R16G16_USCALED R16G16_SSCALED R16G16_UINT R16G16_SINT R16G16_SFLOAT
        R16G16B16_UNORM R16G16B16_SNORM R16G16B16_USCALED R16G16B16_SSCALED R16G16B16_UINT R16G16B16_SINT
        R16G16B16_SFLOAT
        R16G16B16A16_UNORM R16G16B16A16_SNORM R16G16B16A16_USCALED R16G16B16A16_SSCALED R16G16B16A16_UINT
        R16G16B16A16_SINT R16G16B16A16_SFLOAT
        R32_UINT R32_SINT R32_SFLOAT R32G32_UINT R32G32_SINT R32G32_SFLOAT
        R32G32B32_UINT R32G32B32_SINT R32G32B32_SFLOAT R32G32B32A32_UINT R32G32B32A32_SINT R32G32B32A32_SFLOAT
        R64_UINT R64_SINT
        B10G11R11_UFLOAT_PACK32 E5B9G9R9_UFLOAT_PACK32
        D16_UNORM X8_D24_UNORM_PACK32 D32_SFLOAT S8_UINT
        R10X6_UNORM_PACK16 R10X6G10X6_UNORM_2PACK16 R12X4_UNORM_PACK16 R12X4G12X4_UNORM_2PACK16
        G8B8G8R8_422_UNORM B8G8R8G8_422_UNORM G16B16G16R16_422_UNORM B16G16R16G16_422_UNORM
        G10X6B10X6G10X6R10X6_422_UNORM_4PACK16 B10X6G10X6R10X6G10X6_422_UNORM_4PACK16
        G12X4B12X4G12X4R12X4_422_UNORM_4PACK16 B12X4G12X4R12X4G12X4_422_UNORM_4PACK16
    }
    depth_stencil {
        D16_UNORM_S8_UINT: D16_UNORM,
        D24_UNORM_S8_UINT: X8_D24_UNORM_PACK32,
        D32_SFLOAT_S8_UINT: D32_SFLOAT,
    }
    compressed {
        Bc1Opaque 8 3: BC1_RGB_UNORM_BLOCK BC1_RGB_SRGB_BLOCK,
        Bc1 8 4: BC1_RGBA_UNORM_BLOCK BC1_RGBA_SRGB_BLOCK,
        Bc2 16 4: BC2_UNORM_BLOCK BC2_SRGB_BLOCK,
        Bc3 16 4: BC3_UNORM_BLOCK BC3_SRGB_BLOCK,
        Bc4 8 1: BC4_UNORM_BLOCK BC4_SNORM_BLOCK,
        Bc5 16 2: BC5_UNORM_BLOCK BC5_SNORM_BLOCK,
        Bc6 16 3: BC6H_UFLOAT_BLOCK BC6H_SFLOAT_BLOCK,
        Bc7 16 4: BC7_UNORM_BLOCK BC7_SRGB_BLOCK,
        Etc2 8 3: ETC2_R8G8B8_UNORM_BLOCK ETC2_R8G8B8_SRGB_BLOCK,
        Etc2PunchThrough 8 4: ETC2_R8G8B8A1_UNORM_BLOCK ETC2_R8G8B8A1_SRGB_BLOCK,
        Etc2Alpha 16 4: ETC2_R8G8B8A8_UNORM_BLOCK ETC2_R8G8B8A8_SRGB_BLOCK,
        EacR 8 1: EAC_R11_UNORM_BLOCK EAC_R11_SNORM_BLOCK,
        EacRg 16 2: EAC_R11G11_UNORM_BLOCK EAC_R11G11_SNORM_BLOCK,
        Astc 16 4:
            ASTC_4X4_UNORM_BLOCK ASTC_4X4_SRGB_BLOCK ASTC_5X4_UNORM_BLOCK ASTC_5X4_SRGB_BLOCK
            ASTC_5X5_UNORM_BLOCK ASTC_5X5_SRGB_BLOCK ASTC_6X5_UNORM_BLOCK ASTC_6X5_SRGB_BLOCK
            ASTC_6X6_UNORM_BLOCK ASTC_6X6_SRGB_BLOCK ASTC_8X5_UNORM_BLOCK ASTC_8X5_SRGB_BLOCK
            ASTC_8X6_UNORM_BLOCK ASTC_8X6_SRGB_BLOCK ASTC_8X8_UNORM_BLOCK ASTC_8X8_SRGB_BLOCK
            ASTC_10X5_UNORM_BLOCK ASTC_10X5_SRGB_BLOCK ASTC_10X6_UNORM_BLOCK ASTC_10X6_SRGB_BLOCK
            ASTC_10X8_UNORM_BLOCK ASTC_10X8_SRGB_BLOCK ASTC_10X10_UNORM_BLOCK ASTC_10X10_SRGB_BLOCK
            ASTC_12X10_UNORM_BLOCK ASTC_12X10_SRGB_BLOCK ASTC_12X12_UNORM_BLOCK ASTC_12X12_SRGB_BLOCK,
    }
    planar {
        R8_UNORM R8_UNORM: G8_B8_R8_3PLANE_444_UNORM G8_B8_R8_3PLANE_422_UNORM G8_B8_R8_3PLANE_420_UNORM,
        R8_UNORM R8G8_UNORM: G8_B8R8_2PLANE_444_UNORM G8_B8R8_2PLANE_422_UNORM G8_B8R8_2PLANE_420_UNORM,
        R16_UNORM R16_UNORM: G16_B16_R16_3PLANE_444_UNORM G16_B16_R16_3PLANE_422_UNORM G16_B16_R16_3PLANE_420_UNORM,
        R16_UNORM R16G16_UNORM: G16_B16R16_2PLANE_444_UNORM G16_B16R16_2PLANE_422_UNORM G16_B16R16_2PLANE_420_UNORM,
        R10X6_UNORM_PACK16 R10X6_UNORM_PACK16: G10X6_B10X6_R10X6_3PLANE_444_UNORM_3PACK16
            G10X6_B10X6_R10X6_3PLANE_422_UNORM_3PACK16 G10X6_B10X6_R10X6_3PLANE_420_UNORM_3PACK16,
        R10X6_UNORM_PACK16 R10X6G10X6_UNORM_2PACK16: G10X6_B10X6R10X6_2PLANE_444_UNORM_3PACK16
            G10X6_B10X6R10X6_2PLANE_422_UNORM_3PACK16 G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16,
        R12X4_UNORM_PACK16 R12X4_UNORM_PACK16: G12X4_B12X4_R12X4_3PLANE_444_UNORM_3PACK16
            G12X4_B12X4_R12X4_3PLANE_422_UNORM_3PACK16 G12X4_B12X4_R12X4_3PLANE_420_UNORM_3PACK16,
        R12X4_UNORM_PACK16 R12X4G12X4_UNORM_2PACK16: G12X4_B12X4R12X4_2PLANE_444_UNORM_3PACK16
            G12X4_B12X4R12X4_2PLANE_422_UNORM_3PACK16 G12X4_B12X4R12X4_2PLANE_420_UNORM_3PACK16,
    }
};

const ABSENT: Channel = Channel { shift: 0, bits: 0 };

/// Row of each format whose number is below 256, which is every format of Vulkan 1.0.
static CORE_ROWS: [Option<u8>; 256] = {
    assert!(ROWS.len() <= 256);
    let mut rows = [None; 256];
    let mut index = 0;
    while index < ROWS.len() {
        if ROWS[index].vk.as_raw() < 256 {
            rows[ROWS[index].vk.as_raw() as usize] = Some(index as u8);
        }
        index += 1;
    }
    rows
};

pub(super) fn index_of(format: vk::Format) -> Option<u8> {
    match CORE_ROWS.get(format.as_raw() as usize) {
        Some(row) => *row,
        None => ROWS.iter().position(|row| row.vk == format).map(|index| index as u8),
    }
}

const fn contains(name: &str, part: &str) -> bool {
    let (name, part) = (name.as_bytes(), part.as_bytes());
    let (mut start, mut matched) = (0, 0);
    while matched < part.len() && start + part.len() <= name.len() {
        (start, matched) = if name[start + matched] == part[matched] { (start, matched + 1) } else { (start + 1, 0) };
    }
    matched == part.len()
}

/// The number that starts at `at`, and the position after it.
const fn number(name: &[u8], mut at: usize) -> (u32, usize) {
    let mut value = 0;
    while at < name.len() && name[at].is_ascii_digit() {
        value = value * 10 + (name[at] - b'0') as u32;
        at += 1;
    }
    (value, at)
}

const fn numeric(name: &str) -> Numeric {
    const SUFFIXES: [(&str, Numeric); 9] = [
        ("_UNORM", Numeric::Unorm),
        ("_SNORM", Numeric::Snorm),
        ("_USCALED", Numeric::Uscaled),
        ("_SSCALED", Numeric::Sscaled),
        ("_UINT", Numeric::Uint),
        ("_SINT", Numeric::Sint),
        ("_UFLOAT", Numeric::Ufloat),
        ("_SFLOAT", Numeric::Sfloat),
        ("_SRGB", Numeric::Srgb),
    ];
    let mut index = 0;
    while !contains(name, SUFFIXES[index].0) {
        index += 1;
    }
    SUFFIXES[index].1
}

/// A name lists channels from the lowest address, but within a packed word from the highest bit.
const fn named(vk: vk::Format, name: &str) -> FormatInfo {
    let word_bits = match (contains(name, "PACK8"), contains(name, "PACK16"), contains(name, "PACK32")) {
        (true, _, _) => 8,
        (_, true, _) => 16,
        (_, _, true) => 32,
        _ => 0,
    };
    let letters = name.as_bytes();
    let (mut kind, mut channels, mut total, mut at) = (Kind::Color, [ABSENT; 4], 0, 0);
    while letters[at + 1].is_ascii_digit() {
        let (bits, end) = number(letters, at + 1);
        let shift = match word_bits {
            0 => total,
            _ => total - total % word_bits + word_bits - total % word_bits - bits,
        };
        let channel = Channel { shift, bits };
        match letters[at] {
            b'R' => channels[0] = channel,
            b'G' if channels[1].bits > 0 => (kind, channels[3]) = (Kind::Interleaved422, channel),
            b'G' => channels[1] = channel,
            b'B' => channels[2] = channel,
            b'A' => channels[3] = channel,
            b'E' => (kind, channels[3]) = (Kind::SharedExponent, channel),
            b'D' => (kind, channels[0]) = (Kind::Depth, channel),
            b'S' => (kind, channels[0]) = (Kind::Stencil, channel),
            _ => {}
        }
        total += bits;
        at = end + 1 - (letters[end] != b'_') as usize;
        if letters[at].is_ascii_digit() {
            break;
        }
    }
    let block = [if matches!(kind, Kind::Interleaved422) { 2 } else { 1 }, 1];
    FormatInfo { vk, kind, numeric: numeric(name), bytes: total / 8, block, channels }
}

const fn depth_stencil(vk: vk::Format, depth: FormatInfo) -> FormatInfo {
    FormatInfo { vk, kind: Kind::DepthStencil { depth: depth.vk }, bytes: 0, ..depth }
}

const fn compressed(vk: vk::Format, name: &str, codec: Codec, bytes: u32, channel_count: usize) -> FormatInfo {
    let mut block = [4, 4];
    if matches!(codec, Codec::Astc) {
        let (width, end) = number(name.as_bytes(), "ASTC_".len());
        block = [width, number(name.as_bytes(), end + 1).0];
    }
    let mut channels = [Channel { shift: 0, bits: 8 }; 4];
    let mut channel = channel_count;
    while channel < 4 {
        channels[channel] = ABSENT;
        channel += 1;
    }
    FormatInfo { vk, kind: Kind::Compressed(codec), numeric: numeric(name), bytes, block, channels }
}

const fn planar(vk: vk::Format, luma: FormatInfo, chroma: vk::Format, subsampling: [u32; 2]) -> FormatInfo {
    let channel = luma.channels[0];
    let kind = Kind::Planar { luma: luma.vk, chroma, subsampling };
    FormatInfo { vk, kind, bytes: 0, channels: [channel, channel, channel, ABSENT], ..luma }
}

#[cfg(test)]
mod tests {
    use ash::vk;

    use crate::format::{Format, Kind};

    fn layout(format: vk::Format) -> (u32, [(u32, u32); 4]) {
        let format = Format::of(format);
        (format.bytes, format.channels.map(|channel| (channel.shift, channel.bits)))
    }

    #[test]
    fn names_give_the_layouts_of_the_specification() {
        assert_eq!(layout(vk::Format::B8G8R8A8_SRGB), (4, [(16, 8), (8, 8), (0, 8), (24, 8)]));
        assert_eq!(layout(vk::Format::A1R5G5B5_UNORM_PACK16), (2, [(10, 5), (5, 5), (0, 5), (15, 1)]));
        assert_eq!(layout(vk::Format::X8_D24_UNORM_PACK32), (4, [(0, 24), (0, 0), (0, 0), (0, 0)]));
        assert_eq!(layout(vk::Format::R10X6G10X6_UNORM_2PACK16), (4, [(6, 10), (22, 10), (0, 0), (0, 0)]));
        assert_eq!(layout(vk::Format::B8G8R8G8_422_UNORM), (4, [(16, 8), (8, 8), (0, 8), (24, 8)]));
        assert_eq!(Format::of(vk::Format::G8B8G8R8_422_UNORM).kind, Kind::Interleaved422);
        assert_eq!(Format::of(vk::Format::ASTC_12X10_SRGB_BLOCK).block, [12, 10]);
    }

    #[test]
    fn every_row_is_found_and_its_planes_have_a_size() {
        for format in Format::all() {
            assert_eq!(Format::from_vk(format.vk), Some(format));
            assert!((0..format.plane_count()).all(|plane| format.plane(plane).format.bytes > 0), "{format:?}");
        }
    }
}
