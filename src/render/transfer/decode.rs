//! Brings the decoded copy of a compressed image up to date.

use super::rows::{self, PIECE_BYTES};
use crate::format::MAX_DECODED_BLOCK_BYTES;
use crate::resource::Surface;

/// A rectangle of blocks in all layers of two surfaces of one size.
#[derive(Clone, Copy, Debug)]
pub struct Decode {
    pub blocks: Surface,
    pub texels: Surface,
    /// In texels.
    pub offset: [u32; 2],
    /// In blocks.
    pub extent: [u32; 2],
}

impl Decode {
    /// # Safety
    /// Both surfaces are bound to memory.
    pub(super) unsafe fn run(&self) {
        let (format, texel_bytes) = (self.blocks.format, self.texels.format.bytes as usize);
        let [width, height] = format.block;
        let range = |axis: usize| {
            let start = self.offset[axis] / format.block[axis];
            start..(start + self.extent[axis]).min(self.blocks.blocks()[axis])
        };
        let (columns, rows) = (range(0), range(1));
        // Decoding a byte takes far longer than copying one.
        let per_piece = PIECE_BYTES / 64 / (columns.len() * format.bytes as usize).max(1);
        rows::in_pieces(rows.len() * self.blocks.layers as usize, per_piece, |piece| {
            let mut decoded = [0; MAX_DECODED_BLOCK_BYTES];
            for (index, column) in piece.flat_map(|index| columns.clone().map(move |column| (index, column))) {
                let (row, layer) = (rows.start + (index % rows.len()) as u32, (index / rows.len()) as u32);
                let block = self.blocks.address(column, row, layer, 0);
                // SAFETY: the block is within its surface.
                format.decode_block(unsafe { std::slice::from_raw_parts(block, format.bytes as usize) }, &mut decoded);
                let (x, y) = (column * width, row * height);
                let bytes = width.min(self.texels.width - x) as usize * texel_bytes;
                for (y, line) in
                    (y..self.texels.height.min(y + height)).zip(decoded.chunks(width as usize * texel_bytes))
                {
                    // SAFETY: the line is cut off at the edges of its surface.
                    unsafe { self.texels.address(x, y, layer, 0).copy_from_nonoverlapping(line.as_ptr(), bytes) };
                }
            }
        });
    }
}
