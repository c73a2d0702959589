//! The calls that reading a compressed image makes into the block decoders.

use std::mem::offset_of;

use super::source::Source;
use crate::format::{Format, MAX_DECODED_BLOCK_BYTES};
use crate::ir::{AccessFlags, Builder, Expr, LANES, Type, Values};
use crate::jit::Entry;
use crate::resource::{DecodedLevel, LevelRecord};

fn address_of(b: &Builder, function: Entry) -> Expr<'_> {
    b.u64((function as *const ()).expose_provenance() as u64)
}

/// The address of a level of a decoded copy, once it is up to date. Loads from it cannot move ahead of the decoding.
pub fn fresh_address(record: Expr<'_>) -> Expr<'_> {
    let b = record.b;
    let field = |offset| b.field(Type::I64, record, offset);
    let is_stale = b.load(Type::I32, AccessFlags::VOLATILE, field(offset_of!(LevelRecord, stale)), 0, true).differs(0);
    b.if_then(is_stale, || drop(b.call(address_of(b, refresh), field(offset_of!(LevelRecord, decoded_level)), &[], 0)));
    b.load(Type::I64, AccessFlags::VOLATILE, record, offset_of!(LevelRecord, address), true)
}

/// # Safety
/// `level` is the address of a [`DecodedLevel`] whose image is alive.
unsafe extern "C" fn refresh(_scratch: *mut u8, level: u64, _rows: u64, _active: u64) {
    // SAFETY: the caller's guarantee.
    unsafe { (*(level as *const DecodedLevel)).refresh() }
}

/// The words of a texel of an image that keeps no decoded copy.
pub fn texel<'b>(source: &Source<'b>, format: Format, [x, y, layer]: [Expr<'b>; 3]) -> Values<'b> {
    let (b, [width, height]) = (source.builder(), format.block);
    let offset = source.level.offset(&format, [x / width, y / height, layer]);
    let texel = source.guard.select(y % height * width + x % width, u32::MAX);
    let operands = [offset, texel, b.u32(format.vk.as_raw() as u32)];
    b.call(address_of(b, decode_texels), source.level.address, &operands, source.format.words() as u8)
}

/// Decodes one texel for each active lane.
///
/// # Safety
/// `rows` holds the operands that [`texel`] passes, and each block that they name is readable.
unsafe extern "C" fn decode_texels(_scratch: *mut u8, base: u64, rows: u64, active: u64) {
    // SAFETY: the caller passes three aligned rows, which are ours until we return.
    let rows = unsafe { &mut *(rows as *mut [[u32; LANES]; 3]) };
    let [offsets, texels, formats] = *rows;
    let (mut decoded, mut decoded_offset) = ([0; MAX_DECODED_BLOCK_BYTES], None);
    for lane in (0..LANES).filter(|lane| active >> lane & 1 == 1) {
        let mut texel = [0; 8];
        let format = Format::from_vk(ash::vk::Format::from_raw(formats[lane] as i32));
        if let Some(format) = format.filter(|_| texels[lane] != u32::MAX) {
            if decoded_offset.replace(offsets[lane]) != Some(offsets[lane]) {
                let block = (base + u64::from(offsets[lane])) as *const u8;
                // SAFETY: the lane's guard held, so its block lies within the level.
                format.decode_block(unsafe { std::slice::from_raw_parts(block, format.bytes as usize) }, &mut decoded);
            }
            let bytes = format.decoded().map_or(0, |decoded| decoded.bytes as usize);
            texel[..bytes].copy_from_slice(&decoded[texels[lane] as usize * bytes..][..bytes]);
        }
        [rows[0][lane], rows[1][lane]] = bytemuck::cast(texel);
    }
}
