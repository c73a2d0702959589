//! A tile's planes, and their way to and from the rows of an image.

use crate::kernel::graphics::tile::{PLANE_WORDS, TILE_SIZE, word_index};
use crate::render::graphics::isa::{prefetch, with_best_instructions};
use crate::render::graphics::rect::Rect;
use crate::resource::Surface;

const PREFETCH_ROWS: usize = 6;
pub(super) const TILE_PIXELS: usize = TILE_SIZE * TILE_SIZE;

/// The part of a tile that lies in the render area.
#[derive(Clone, Copy)]
pub struct Region {
    /// The tile's first pixel.
    pub origin: [i32; 2],
    pub layer: u32,
    /// Counted from the origin.
    pub rect: Rect,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Load,
    Store,
}

/// Sets every sample of the pixels in `rect`, or of the whole tile, to a texel.
pub fn fill(planes: &mut [u32], surface: &Surface, texel: [u32; 4], rect: Option<Rect>) {
    let words = texel[..surface.format.words()].iter().cycle().take(surface.samples as usize * surface.format.words());
    for (plane, &word) in planes.chunks_mut(PLANE_WORDS).zip(words) {
        match rect {
            None => with_best_instructions(|| plane[..TILE_PIXELS].fill(word)),
            Some(rect) => rect.span(1).for_each(|y| rect.span(0).for_each(|x| plane[word_index(x, y)] = word)),
        }
    }
}

impl Region {
    fn first_pixel(&self, surface: &Surface, sample: u32) -> *mut u8 {
        surface.address(self.origin[0] as u32, self.origin[1] as u32, self.layer, sample)
    }

    /// Writes a texel to all of the region in memory.
    ///
    /// # Safety
    /// The region lies within the surface, which is alive, and no other thread touches it.
    pub unsafe fn fill_surface(&self, surface: &Surface, texel: [u32; 4]) {
        let bytes = surface.format.bytes as usize;
        let mut row = [0u8; TILE_SIZE * 16];
        row[..16].copy_from_slice(bytemuck::bytes_of(&texel));
        (0..TILE_SIZE.ilog2()).for_each(|doubling| row.copy_within(..bytes << doubling, bytes << doubling));
        for sample in 0..surface.samples {
            let first = self.first_pixel(surface, sample).wrapping_add(self.rect.span(0).start * bytes);
            for y in self.rect.span(1) {
                // SAFETY: this is one row of the region.
                unsafe {
                    first
                        .add(y * surface.row_pitch)
                        .copy_from_nonoverlapping(row.as_ptr(), self.rect.span(0).len() * bytes)
                };
            }
        }
    }

    /// Copies every sample of the surface to or from its planes.
    ///
    /// # Safety
    /// As for [`Self::fill_surface`], except that other threads may read what is only loaded.
    pub unsafe fn transfer(&self, planes: &mut [u32], surface: &Surface, direction: Direction) {
        let copy = match direction {
            Direction::Load => copier::<false>(surface.format.bytes),
            Direction::Store => copier::<true>(surface.format.bytes),
        };
        for (sample, planes) in (0..surface.samples).zip(planes.chunks_exact_mut(surface.format.words() * PLANE_WORDS))
        {
            // SAFETY: the caller vouches for the region.
            unsafe { copy(planes, self.first_pixel(surface, sample), surface.row_pitch, self.rect) };
        }
    }
}

fn copier<const STORE: bool>(bytes: u32) -> unsafe fn(&mut [u32], *mut u8, usize, Rect) {
    match bytes {
        1 => copy::<1, STORE>,
        2 => copy::<2, STORE>,
        4 => copy::<4, STORE>,
        8 => copy::<8, STORE>,
        16 => copy::<16, STORE>,
        _ => unreachable!("a format of {bytes} bytes cannot be an attachment"),
    }
}

/// # Safety
/// The texels of `rect`, counted from `first` in rows of `pitch` bytes, are readable, and this thread's alone if
/// `STORE` is set.
unsafe fn copy<const BYTES: usize, const STORE: bool>(planes: &mut [u32], first: *mut u8, pitch: usize, rect: Rect) {
    let planes = &mut planes[..BYTES.div_ceil(4) * PLANE_WORDS];
    let at = |x: usize, y: usize| first.wrapping_add(y * pitch + x * BYTES);
    if (rect.min[0] | rect.max[0]) & 3 != 0 || (rect.min[1] | rect.max[1]) & 1 != 0 {
        for (x, y) in rect.span(1).flat_map(|y| rect.span(0).map(move |x| (x, y))) {
            let planes = &mut planes[word_index(x, y)..];
            // SAFETY: the texel is in `rect`.
            unsafe { exchange::<_, STORE, 1>([at(x, y)], |[texel]| copy_texel::<BYTES, STORE>(planes, 0, texel)) };
        }
        return;
    }
    for y in rect.span(1).step_by(2) {
        // A tile's rows are too short for the CPU to see the next one coming.
        for ahead in (y + PREFETCH_ROWS..rect.span(1).end).take(2) {
            prefetch(at(0, ahead), TILE_SIZE * BYTES);
        }
        for x in rect.span(0).step_by(4) {
            let (planes, rows) = (&mut planes[word_index(x, y) % TILE_PIXELS..], [at(x, y), at(x, y + 1)]);
            // SAFETY: both runs of four texels are in `rect`, and they do not overlap.
            unsafe { exchange::<_, STORE, 2>(rows, |rows| copy_two_quads::<BYTES, STORE>(planes, rows)) };
        }
    }
}

/// Gives `copy` the bytes at these places, or copies of them unless it is to `STORE`.
///
/// # Safety
/// As for [`copy`]; the places do not overlap, and `T` is an array of bytes.
#[inline(always)]
unsafe fn exchange<T, const STORE: bool, const N: usize>(places: [*mut u8; N], copy: impl FnOnce([&mut T; N])) {
    // SAFETY: the caller's guarantee.
    unsafe {
        match STORE {
            true => copy(places.map(|place| &mut *place.cast())),
            false => copy(places.map(|place| place.cast::<T>().read()).each_mut()),
        }
    }
}

#[inline(always)]
fn copy_two_quads<const BYTES: usize, const STORE: bool>(
    planes: &mut [u32],
    [upper, lower]: [&mut [[u8; BYTES]; 4]; 2],
) {
    if BYTES == 4 {
        let pairs: &mut [[u8; 8]] = bytemuck::cast_slice_mut(&mut planes[..8]);
        let [upper, lower] = [upper, lower].map(|row| row.as_flattened_mut().as_chunks_mut::<8>().0);
        if STORE {
            [upper[0], lower[0], upper[1], lower[1]] = [pairs[0], pairs[1], pairs[2], pairs[3]];
        } else {
            pairs.copy_from_slice(&[upper[0], lower[0], upper[1], lower[1]]);
        }
        return;
    }
    let planes = &mut planes[..(BYTES.div_ceil(4) - 1) * PLANE_WORDS + 8];
    for (y, row) in [upper, lower].into_iter().enumerate() {
        for (x, texel) in row.iter_mut().enumerate() {
            copy_texel::<BYTES, STORE>(planes, word_index(x, y), texel);
        }
    }
}

#[inline(always)]
fn copy_texel<const BYTES: usize, const STORE: bool>(planes: &mut [u32], index: usize, texel: &mut [u8; BYTES]) {
    for (number, bytes) in texel.chunks_mut(4).enumerate() {
        let word = &mut planes[number * PLANE_WORDS + index];
        if STORE {
            bytes.copy_from_slice(&word.to_le_bytes()[..bytes.len()]);
        } else {
            let mut padded = [0; 4];
            padded[..bytes.len()].copy_from_slice(bytes);
            *word = u32::from_le_bytes(padded);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip<const BYTES: usize>(rect: Rect) {
        let pitch = TILE_SIZE * BYTES;
        let mut image: Vec<u8> = (0..pitch * TILE_SIZE).map(|index| (index % 251 + 1) as u8).collect();
        let (mut copied, mut planes) = (vec![0; image.len()], vec![0; 4 * PLANE_WORDS]);
        // SAFETY: both images hold a whole tile.
        unsafe {
            copy::<BYTES, false>(&mut planes, image.as_mut_ptr(), pitch, rect);
            copy::<BYTES, true>(&mut planes, copied.as_mut_ptr(), pitch, rect);
        }
        assert_eq!(planes[word_index(9, 7)] as u8, image[7 * pitch + 9 * BYTES]);
        for (index, &byte) in copied.iter().enumerate() {
            let is_inside = rect.span(0).contains(&(index % pitch / BYTES)) && rect.span(1).contains(&(index / pitch));
            assert_eq!(byte, if is_inside { image[index] } else { 0 });
        }
    }

    #[test]
    fn texels_of_each_size_survive_a_tile_and_stay_in_their_rectangle() {
        for rect in [Rect { min: [4, 2], max: [64, 30] }, Rect { min: [3, 1], max: [22, 64] }] {
            [round_trip::<1>, round_trip::<2>, round_trip::<4>, round_trip::<8>, round_trip::<16>]
                .iter()
                .for_each(|test| test(rect));
        }
    }
}
