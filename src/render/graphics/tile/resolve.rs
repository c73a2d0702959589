//! Resolves a target within its tile, so that its samples need never reach memory.

use std::sync::Arc;

use ash::vk;

use super::memory::TILE_PIXELS;
use crate::kernel::blit::{BlitKey, takes_first_sample};
use crate::kernel::compile::Compiled;
use crate::kernel::graphics::tile::PLANE_WORDS;
use crate::render::graphics::isa::with_best_instructions;
use crate::render::pool::Worker;
use crate::resource::Surface;

pub enum Resolver {
    FirstSample,
    /// The commonest case, which is spared the time to compile.
    AverageBytes(u32),
    Kernel(Arc<Compiled>),
}

impl Resolver {
    pub fn new(&Surface { format, samples, .. }: &Surface, mode: vk::ResolveModeFlags) -> Result<Self, vk::Result> {
        if takes_first_sample(format, mode) {
            return Ok(Self::FirstSample);
        }
        if mode == vk::ResolveModeFlags::AVERAGE && format.is_unorm_bytes() {
            return Ok(Self::AverageBytes(samples));
        }
        BlitKey::Tile(format, mode, samples).kernel().map(Self::Kernel)
    }

    /// Leaves the result in the planes of the first sample.
    ///
    /// # Safety
    /// `planes` starts with those of the surface that this was made for.
    pub unsafe fn run(&self, planes: &mut [u32], worker: &mut Worker) -> Result<(), vk::Result> {
        match self {
            Self::AverageBytes(4) => with_best_instructions(|| average_bytes::<4>(planes)),
            Self::AverageBytes(8) => with_best_instructions(|| average_bytes::<8>(planes)),
            Self::FirstSample | Self::AverageBytes(_) => {}
            // SAFETY: the kernel touches only these planes.
            Self::Kernel(kernel) => unsafe { worker.prepare(kernel).call([planes.as_mut_ptr() as u64, 0, 0])? },
        }
        Ok(())
    }
}

#[inline(always)]
fn average_bytes<const SAMPLES: usize>(planes: &mut [u32]) {
    const LOW_BYTES: u32 = 0x00ff_00ff;
    let (first, rest) = planes.split_at_mut(PLANE_WORDS);
    let rest: [&[u32]; SAMPLES] =
        std::array::from_fn(|sample| &rest[sample.saturating_sub(1) * PLANE_WORDS..][..TILE_PIXELS]);
    for (pixel, word) in first[..TILE_PIXELS].iter_mut().enumerate() {
        let half = 0x0001_0001 * (SAMPLES as u32 / 2);
        let (mut even, mut odd) = ((*word & LOW_BYTES) + half, (*word >> 8 & LOW_BYTES) + half);
        for plane in &rest[1..] {
            (even, odd) = (even + (plane[pixel] & LOW_BYTES), odd + (plane[pixel] >> 8 & LOW_BYTES));
        }
        *word = even >> SAMPLES.ilog2() & LOW_BYTES | odd << (8 - SAMPLES.ilog2()) & !LOW_BYTES;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn averages_round_to_nearest() {
        let mut planes: Vec<u32> =
            [0xff00_01ff, 0xff00_0100, 0xff00_0000, 0xff01_0000].iter().flat_map(|&word| [word; PLANE_WORDS]).collect();
        average_bytes::<4>(&mut planes);
        assert_eq!(planes[17], 0xff00_0140);
    }
}
