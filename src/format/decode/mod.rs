//! Block decoders. Each turns one block into texels of the format's `decoded` format.

mod astc;
mod etc;

use ash::vk;

use super::{Codec, Format, Kind, Numeric};

/// Room for the largest decoded block.
pub const MAX_DECODED_BLOCK_BYTES: usize = astc::MAX_TEXELS * 8;

impl Format {
    /// The uncompressed format that the blocks of a compressed format decode to.
    pub fn decoded(self) -> Option<Format> {
        let Kind::Compressed(codec) = self.kind else { return None };
        Some(Format::of(match (codec, self.numeric) {
            (Codec::Bc4, Numeric::Snorm) => vk::Format::R8_SNORM,
            (Codec::Bc4, _) => vk::Format::R8_UNORM,
            (Codec::Bc5, Numeric::Snorm) => vk::Format::R8G8_SNORM,
            (Codec::Bc5, _) => vk::Format::R8G8_UNORM,
            (Codec::EacR, Numeric::Snorm) => vk::Format::R16_SNORM,
            (Codec::EacR, _) => vk::Format::R16_UNORM,
            (Codec::EacRg, Numeric::Snorm) => vk::Format::R16G16_SNORM,
            (Codec::EacRg, _) => vk::Format::R16G16_UNORM,
            (Codec::Bc6, _) | (Codec::Astc, Numeric::Unorm) => vk::Format::R16G16B16A16_SFLOAT,
            (_, Numeric::Srgb) => vk::Format::R8G8B8A8_SRGB,
            _ => vk::Format::R8G8B8A8_UNORM,
        }))
    }

    /// Whether the same blocks give the same decoded bytes in both formats.
    pub fn decodes_like(self, other: Format) -> bool {
        let bytes = |format: Format| format.decoded().map(|decoded| decoded.bytes);
        self.kind == other.kind && self.is_signed() == other.is_signed() && bytes(self) == bytes(other)
    }

    fn is_signed(self) -> bool {
        matches!(self.numeric, Numeric::Snorm | Numeric::Sfloat)
    }

    /// Decodes one block of any bits into tightly packed rows. An uncompressed format leaves `texels` alone.
    pub fn decode_block(self, block: &[u8], texels: &mut [u8; MAX_DECODED_BLOCK_BYTES]) {
        let Kind::Compressed(codec) = self.kind else { return };
        let half = |index: usize| u64::from_be_bytes(std::array::from_fn(|byte| block[index * 8 + byte]));
        let signed = self.is_signed();
        match codec {
            Codec::Bc1Opaque => {
                bcdec_rs::bc1(block, texels, 16);
                texels[..64].chunks_exact_mut(4).for_each(|texel| texel[3] = u8::MAX);
            }
            Codec::Bc1 => bcdec_rs::bc1(block, texels, 16),
            Codec::Bc2 => bcdec_rs::bc2(block, texels, 16),
            Codec::Bc3 => bcdec_rs::bc3(block, texels, 16),
            Codec::Bc4 => bcdec_rs::bc4(block, texels, 4, signed),
            Codec::Bc5 => bcdec_rs::bc5(block, texels, 8, signed),
            Codec::Bc6 => decode_bc6(block, signed, texels),
            Codec::Bc7 => bcdec_rs::bc7(block, texels, 16),
            Codec::Etc2 => etc::decode_color(half(0), false, texels),
            Codec::Etc2PunchThrough => etc::decode_color(half(0), true, texels),
            Codec::Etc2Alpha => {
                etc::decode_color(half(1), false, texels);
                etc::decode_alpha(half(0), texels);
            }
            Codec::EacR => etc::decode_11_bit(half(0), signed, texels, 2),
            Codec::EacRg => {
                etc::decode_11_bit(half(0), signed, texels, 4);
                etc::decode_11_bit(half(1), signed, &mut texels[2..], 4);
            }
            Codec::Astc => {
                let bits = u128::from_le_bytes(std::array::from_fn(|byte| block[byte]));
                astc::decode(bits, self.block, self.numeric == Numeric::Srgb, texels);
            }
        }
    }
}

fn decode_bc6(block: &[u8], signed: bool, texels: &mut [u8]) {
    let mut colors = [0u16; 16 * 3];
    bcdec_rs::bc6h_half(block, &mut colors, 4 * 3, signed);
    for (texel, color) in texels.chunks_exact_mut(8).zip(colors.chunks_exact(3)) {
        texel[..6].copy_from_slice(bytemuck::cast_slice(color));
        texel[6..].copy_from_slice(&half::f16::ONE.to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_texel(format: vk::Format, block: &[u8]) -> [u8; 4] {
        let mut texels = [0; MAX_DECODED_BLOCK_BYTES];
        Format::of(format).decode_block(block, &mut texels);
        [texels[0], texels[1], texels[2], texels[3]]
    }

    #[test]
    fn constant_blocks_decode_to_their_colour() {
        let transparent_bc1 = [0, 0, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff];
        assert_eq!(first_texel(vk::Format::BC1_RGBA_UNORM_BLOCK, &transparent_bc1), [0, 0, 0, 0]);
        assert_eq!(first_texel(vk::Format::BC1_RGB_UNORM_BLOCK, &transparent_bc1), [0, 0, 0, 255]);
        let etc = [0x11, 0x22, 0x33, 0, 0, 0, 0, 0];
        assert_eq!(first_texel(vk::Format::ETC2_R8G8B8_UNORM_BLOCK, &etc), [0x13, 0x24, 0x35, 255]);
        let void_extent = 0x4444_3333_2222_1111_ffff_ffff_ffff_fdfc_u128.to_le_bytes();
        assert_eq!(first_texel(vk::Format::ASTC_8X5_SRGB_BLOCK, &void_extent), [0x11, 0x22, 0x33, 0x44]);
        assert_eq!(first_texel(vk::Format::ASTC_8X5_SRGB_BLOCK, &[0; 16]), [255, 0, 255, 255]);
    }

    #[test]
    fn linear_astc_decodes_to_half_floats_rounded_towards_zero() {
        let (block, mut texels) = (0xffff_7fff_0004_0003_ffff_ffff_ffff_fdfc_u128, [0; MAX_DECODED_BLOCK_BYTES]);
        Format::of(vk::Format::ASTC_4X4_UNORM_BLOCK).decode_block(&block.to_le_bytes(), &mut texels);
        let channels = [0, 1, 2, 3].map(|index| half::f16::from_le_bytes(texels.as_chunks().0[index]).to_f32());
        assert_eq!(channels, [3.0, 4.0, 32752.0, 65536.0].map(|channel| channel / 65536.0));
    }

    #[test]
    fn any_block_decodes_to_texels_that_depend_only_on_it() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in Format::all().filter(|format| format.is_compressed()) {
            let size = (format.block[0] * format.block[1] * format.decoded().unwrap().bytes) as usize;
            for _ in 0..300 {
                let block = random.u128(..).to_le_bytes();
                let (mut first, mut second) = ([0; MAX_DECODED_BLOCK_BYTES], [0xff; MAX_DECODED_BLOCK_BYTES]);
                format.decode_block(&block, &mut first);
                format.decode_block(&block, &mut second);
                assert_eq!(first[..size], second[..size], "{format:?} {block:?}");
            }
        }
    }
}
