//! Copying and filling rows of bytes, in pieces that the pool shares out.

use std::ops::Range;

use super::stream;
use crate::render::pool;
use crate::resource::Surface;

/// Enough work to be worth handing to another thread.
const PIECE_BYTES: usize = 192 << 10;
/// A whole number of texels of every size, and of cache lines.
const PATTERN_BYTES: usize = 192;
/// A transfer that touches this much would flush a cache of 32 MiB, so its stores go past it.
const STREAMED_BYTES: usize = 48 << 20;
/// The start of such a fill still goes into the cache, which is faster and where its reader will begin.
const CACHED_FILL_BYTES: usize = 24 << 20;

/// Where the rows of a box of bytes are.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub address: u64,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// The size of a box of bytes.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub row_bytes: usize,
    pub rows: usize,
    pub slices: usize,
}

impl Rows {
    pub fn linear(address: u64) -> Self {
        Rows { address, row_pitch: 0, slice_pitch: 0 }
    }

    /// From a texel of a surface on. Each sample of each layer is a slice.
    pub fn of(surface: &Surface, [x, y]: [u32; 2]) -> Self {
        let address = surface.address(x / surface.format.block[0], y / surface.format.block[1], 0, 0);
        Rows {
            address: address.expose_provenance() as u64,
            row_pitch: surface.row_pitch,
            slice_pitch: surface.sample_pitch,
        }
    }

    pub(super) fn at(&self, [byte, row, slice]: [usize; 3]) -> *mut u8 {
        (self.address as usize + slice * self.slice_pitch + row * self.row_pitch + byte) as *mut u8
    }
}

impl Shape {
    pub fn linear(bytes: usize) -> Self {
        Shape { row_bytes: bytes, rows: 1, slices: 1 }
    }

    /// Of a rectangle of texels in all layers and samples of a surface.
    pub fn of(surface: &Surface, [width, height]: [u32; 2]) -> Self {
        let format = surface.format;
        Shape {
            row_bytes: width.div_ceil(format.block[0]) as usize * format.bytes as usize,
            rows: height.div_ceil(format.block[1]) as usize,
            slices: (surface.layers * surface.samples) as usize,
        }
    }

    /// Rows that follow each other without a gap in all of `boxes` become one.
    fn joined(self, boxes: &[Rows]) -> Self {
        match boxes.iter().all(|rows| rows.row_pitch == self.row_bytes) {
            true => Shape { row_bytes: self.row_bytes * self.rows, rows: 1, ..self },
            false => self,
        }
    }

    /// How many of the first bytes go through the cache, if the transfer touches this many boxes.
    fn cached_bytes(self, boxes: usize, if_streamed: usize) -> usize {
        let streams = self.row_bytes >= 1024 && boxes * self.row_bytes * self.rows * self.slices >= STREAMED_BYTES;
        if streams { if_streamed } else { usize::MAX }
    }

    /// Calls `work` with the start and the length of runs of bytes that cover the box, and whether each is to stream.
    fn for_each_run(self, cached_bytes: usize, work: impl Fn([usize; 3], usize, bool) + Sync) {
        let parts = self.row_bytes.div_ceil(PIECE_BYTES);
        let runs = parts * self.rows * self.slices;
        in_pieces(runs, PIECE_BYTES / self.row_bytes.max(1), |piece| {
            let (mut part, mut row, mut slice) =
                (piece.start % parts, piece.start / parts % self.rows, piece.start / parts / self.rows);
            let streams = (slice * self.rows + row) * self.row_bytes + part * PIECE_BYTES >= cached_bytes;
            for _ in piece {
                work([part * PIECE_BYTES, row, slice], (self.row_bytes - part * PIECE_BYTES).min(PIECE_BYTES), streams);
                (part, row, slice) = match (part + 1 < parts, row + 1 < self.rows) {
                    (true, _) => (part + 1, row, slice),
                    (_, true) => (0, row + 1, slice),
                    _ => (0, 0, slice + 1),
                };
            }
            if streams {
                stream::finish();
            }
        });
    }
}

/// Covers `0..count` with ranges of `per_piece`. A single one runs at once on this thread.
fn in_pieces(count: usize, per_piece: usize, work: impl Fn(Range<usize>) + Sync) {
    let per_piece = per_piece.max(1);
    match count.div_ceil(per_piece) {
        0 => {}
        1 => work(0..count),
        pieces => pool::share(pieces, |piece, _| work(piece * per_piece..count.min((piece + 1) * per_piece))),
    }
}

/// # Safety
/// Both boxes are valid memory.
pub(super) unsafe fn copy(from: Rows, to: Rows, shape: Shape) {
    let shape = shape.joined(&[from, to]);
    shape.for_each_run(shape.cached_bytes(2, 0), |at, bytes, streams| {
        let (from, to) = (from.at(at).cast_const(), to.at(at));
        // SAFETY: each run lies within both boxes.
        unsafe { if streams { stream::write(to, bytes, |offset| from.add(offset)) } else { to.copy_from(from, bytes) } }
    });
}

/// Repeats `texel` along each row.
///
/// # Safety
/// The box is valid memory.
pub(super) unsafe fn fill(to: Rows, shape: Shape, texel: &[u8]) {
    // Twice over, so that a line can start anywhere in the first.
    let mut patterns = [[0; PATTERN_BYTES]; 2];
    patterns[0].iter_mut().zip(texel.iter().cycle()).for_each(|(byte, value)| *byte = *value);
    patterns[1] = patterns[0];
    let (pattern, shape) = (patterns[0], shape.joined(&[to]));
    let is_one_byte = texel.iter().all(|&byte| byte == texel[0]);
    shape.for_each_run(shape.cached_bytes(1, CACHED_FILL_BYTES), |at, bytes, streams| {
        if streams {
            let source = |offset| patterns.as_flattened()[offset % PATTERN_BYTES..].as_ptr();
            // SAFETY: each run lies within the box.
            return unsafe { stream::write(to.at(at), bytes, source) };
        }
        // SAFETY: each run lies within the box, and no two overlap.
        let run = unsafe { std::slice::from_raw_parts_mut(to.at(at), bytes) };
        if is_one_byte {
            return run.fill(texel[0]);
        }
        let (whole, rest) = run.as_chunks_mut();
        whole.fill(pattern);
        rest.copy_from_slice(&pattern[..rest.len()]);
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fills_and_copies_touch_exactly_their_box() {
        for (row_bytes, row_pitch, rows) in [(12, 12, 3), (24, 40, 9000), (PIECE_BYTES + 12, PIECE_BYTES + 20, 2)] {
            let (shape, slice_pitch) = (Shape { row_bytes, rows, slices: 2 }, row_pitch * rows + 4);
            let mut memory = [vec![0u8; slice_pitch * 2], vec![0u8; slice_pitch * 2]];
            let [from, to] =
                memory.each_mut().map(|bytes| Rows { address: bytes.as_mut_ptr() as u64, row_pitch, slice_pitch });
            // SAFETY: both boxes lie within their vectors.
            unsafe {
                fill(from, shape, &[1, 2, 3]);
                copy(from, to, shape);
            }
            for (at, &byte) in memory[1].iter().enumerate() {
                let (row, column) = (at % slice_pitch / row_pitch, at % slice_pitch % row_pitch);
                assert_eq!(usize::from(byte), if row < rows && column < row_bytes { column % 3 + 1 } else { 0 });
            }
        }
    }
}
