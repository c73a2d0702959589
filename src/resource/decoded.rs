//! The decoded copy of a compressed image. A write only marks rows as stale, and the first read of a level decodes
//! them, so uploads run at the speed of a copy and levels that nothing samples cost nothing.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::Surface;
use crate::format::MAX_DECODED_BLOCK_BYTES;

/// About how many blocks a thread decodes before it looks for more.
const BLOCKS_PER_BAND: u32 = 1024;

/// Guards every [`StaleRows`], and counts the bands that are being decoded.
static BANDS_UNDER_WAY: Mutex<u32> = Mutex::new(0);
static BAND_DONE: Condvar = Condvar::new();

/// Rows of blocks, counted through all layers. It lives in the image's memory, so that whatever shares that memory
/// agrees on it, and so it starts out as any bits.
#[repr(C)]
pub struct StaleRows {
    /// Kernels test this word without the lock.
    any: AtomicU32,
    start: AtomicU32,
    end: AtomicU32,
}

/// One mip level of a compressed image and of its copy, with all layers.
#[derive(Clone, Copy, Debug)]
pub struct DecodedLevel {
    pub blocks: Surface,
    pub texels: Surface,
    /// The address of a [`StaleRows`].
    pub stale: u64,
}

impl DecodedLevel {
    /// # Safety
    /// The image's memory is alive.
    unsafe fn stale_rows(&self) -> &StaleRows {
        // SAFETY: the image keeps this aligned place for the purpose, and any bits are valid.
        unsafe { &*(self.stale as *const StaleRows) }
    }

    /// The rows from the first that a region covers to the last.
    pub fn rows_of(&self, layers: Range<u32>, rows: Range<u32>) -> Range<u32> {
        let height = self.blocks.blocks()[1];
        layers.start * height + rows.start..layers.end.saturating_sub(1) * height + rows.end
    }

    /// # Safety
    /// The image's memory is alive.
    pub unsafe fn invalidate(&self, rows: &Range<u32>) {
        // SAFETY: the caller's guarantee.
        let (stale, _lock) = (unsafe { self.stale_rows() }, BANDS_UNDER_WAY.lock());
        if stale.any.swap(1, Ordering::Relaxed) == 0 {
            stale.start.store(u32::MAX, Ordering::Relaxed);
            stale.end.store(0, Ordering::Relaxed);
        }
        stale.start.fetch_min(rows.start, Ordering::Relaxed);
        stale.end.fetch_max(rows.end, Ordering::Relaxed);
    }

    /// Returns once the copy is up to date. Threads that call it at the same time share the work.
    ///
    /// # Safety
    /// The image's memory is alive.
    pub unsafe fn refresh(&self) {
        // SAFETY: the caller's guarantee.
        let (stale, mut under_way) = (unsafe { self.stale_rows() }, BANDS_UNDER_WAY.lock());
        let [width, height] = self.blocks.blocks();
        while stale.any.load(Ordering::Relaxed) != 0 {
            let start = stale.start.load(Ordering::Relaxed);
            let end = stale.end.load(Ordering::Relaxed).min(height * self.blocks.layers);
            let band = start..end.min(start.saturating_add(BLOCKS_PER_BAND.div_ceil(width)));
            if !band.is_empty() {
                stale.start.store(band.end, Ordering::Relaxed);
                *under_way += 1;
                MutexGuard::unlocked(&mut under_way, || {
                    // SAFETY: the rows are within the level.
                    band.for_each(|row| unsafe { self.decode(row % height, row / height) })
                });
                *under_way -= 1;
                BAND_DONE.notify_all();
            } else if *under_way > 0 {
                BAND_DONE.wait(&mut under_way);
            } else {
                stale.any.store(0, Ordering::Release);
            }
        }
    }

    /// # Safety
    /// The image's memory is alive, and the level has this row of blocks.
    unsafe fn decode(&self, row: u32, layer: u32) {
        let (format, texel_bytes) = (self.blocks.format, self.texels.format.bytes as usize);
        let [width, height] = format.block;
        let lines = row * height..self.texels.height.min((row + 1) * height);
        let mut decoded = [0; MAX_DECODED_BLOCK_BYTES];
        for column in 0..self.blocks.blocks()[0] {
            let block = self.blocks.address(column, row, layer, 0);
            // SAFETY: the block is within its surface.
            format.decode_block(unsafe { std::slice::from_raw_parts(block, format.bytes as usize) }, &mut decoded);
            let bytes = width.min(self.texels.width - column * width) as usize * texel_bytes;
            for (y, line) in lines.clone().zip(decoded.chunks(width as usize * texel_bytes)) {
                // SAFETY: the line is cut off at the edges of its surface.
                unsafe {
                    self.texels.address(column * width, y, layer, 0).copy_from_nonoverlapping(line.as_ptr(), bytes)
                };
            }
        }
    }
}
