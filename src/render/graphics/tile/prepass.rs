//! A depth pre-pass over consecutive opaque draws in one tile, so that only the fragments that stay visible are shaded.
//!
//! It leaves each depth one step behind the nearest fragment's. The draws then run as ever: that fragment passes, ties go
//! the same way, and whatever else passes is drawn over. No result depends on whether a pre-pass ran.

use std::ops::ControlFlow;

use ash::vk;

use super::shade::Queue;
use super::{Position, Round, Tile, by_part};

use crate::kernel::graphics::tile::{DEPTH_TARGET, PLANE_WORDS, TILE_SIZE};
use crate::render::graphics::isa::with_best_instructions;
use crate::render::graphics::plan::{FragmentPlan, Opaque};
use crate::render::pool::{self, Worker};

/// The chances that a thread lets pass before its first pre-pass, which needs a kernel compiled. Past two threads, they
/// share them.
const FIRST_PAUSE: usize = 256;
/// After pre-passes have lost time the pause doubles, up to this.
const LONGEST_PAUSE: u32 = 63;
/// What a pre-pass takes in instructions: for the tile's samples, each primitive, and each byte in a list of blocks.
const TILE_COST: u64 = 4000;
const PRIMITIVE_COST: u64 = 500;
const BLOCK_BYTE_COST: u64 = 25;
/// What a subgroup takes besides its shader.
const SUBGROUP_COST: u64 = 100;
/// How many of a subgroup's lanes tend to be covered.
const BUSY_LANES: u64 = 10;

/// A thread's memory for pre-passes, and its experience of them. Neighbouring tiles tend to be alike.
pub(super) struct Prepass {
    pause: u32,
    last_pause: u32,
    /// A kernel for one could not be compiled.
    has_failed: bool,
    /// The instructions that recent ones have saved.
    balance: i64,
    earlier_depths: Vec<u32>,
    merged: Vec<u32>,
}

impl Default for Prepass {
    fn default() -> Self {
        let pause = (FIRST_PAUSE / pool::threads().div_ceil(2)) as u32;
        Self { pause, last_pause: 0, has_failed: false, balance: 0, earlier_depths: Vec::new(), merged: Vec::new() }
    }
}

impl<'a> Round<'a> {
    #[inline]
    pub(super) fn opaque(&self, position: Position) -> Option<(&'a FragmentPlan, &'a Opaque)> {
        let fragment = self.plan(position)?.fragment.as_ref().filter(|_| !self.frame.unrestricted_depth)?;
        Some((fragment, fragment.opaque.as_ref()?))
    }
}

impl Prepass {
    /// Runs a pre-pass from the part at `start` on, if that is likely to pay. Returns where the next may start.
    pub fn consider(
        &mut self,
        round: &Round,
        tile: &mut Tile,
        (at, start): ([u16; 3], Position),
        queue: &mut Queue,
        worker: &mut Worker,
    ) -> Result<Position, vk::Result> {
        let never = (usize::MAX, 0);
        if self.pause > 0 || self.has_failed {
            self.pause = self.pause.saturating_sub(1);
            return Ok(never);
        }
        let (Some((first, order)), Some(target)) = (round.opaque(start), round.frame.targets[DEPTH_TARGET]) else {
            return Ok(never);
        };
        let samples = u64::from(target.surface.samples);
        let planes = target.offset..target.offset + samples as usize * PLANE_WORDS;
        tile.load(1 << DEPTH_TARGET);
        tile.planes[planes.clone()].clone_into(&mut self.earlier_depths);

        let (mut spent, mut passed, mut shading) = (TILE_COST * samples, 0, 0);
        let is_alike = |(plan, opaque): &(&FragmentPlan, &Opaque)| {
            plan.writes == first.writes && opaque.greater_is_nearer == order.greater_is_nearer
        };
        let end = (start.0..round.batches.len()).try_for_each(|number| {
            let batch = round.batches[number];
            let parts = by_part(batch, batch.bins.of_tile(at, &mut self.merged));
            for (position, indices) in
                parts.map(|(part, indices)| ((number, part), indices)).filter(|run| run.0 >= start)
            {
                let Some((plan, opaque)) = round.opaque(position).filter(is_alike) else {
                    return ControlFlow::Break(Ok(position));
                };
                let tests = opaque.tests.get_or_init(|| plan.kernel.tests_alone());
                if tests.general().code().is_err() {
                    self.has_failed = true;
                    return ControlFlow::Break(Ok(never));
                }
                match round.run_part(tile, (position, indices), Some(tests), queue, worker) {
                    Ok(tally) => {
                        spent += PRIMITIVE_COST * indices.len() as u64 + BLOCK_BYTE_COST * tally.block_bytes;
                        passed += tally.passed_samples;
                        shading += tally.passed_samples * (opaque.cost + SUBGROUP_COST) / (samples * BUSY_LANES);
                    }
                    Err(error) => return ControlFlow::Break(Err(error)),
                }
            }
            ControlFlow::Continue(())
        });

        let depths =
            Depths { bits: target.surface.format.channels[0].bits, greater_is_nearer: order.greater_is_nearer };
        let planes = tile.planes[planes].chunks_mut(PLANE_WORDS).zip(self.earlier_depths.chunks(PLANE_WORDS));
        let visible: u64 = planes.map(|(nearest, earlier)| depths.step_back(nearest, earlier)).sum();
        self.learn((shading - shading * visible.min(passed) / passed.max(1)) as i64 - spent as i64);
        end.break_value().unwrap_or(Ok(never))
    }

    fn learn(&mut self, saved: i64) {
        self.balance += saved - self.balance / 4;
        self.last_pause = if self.balance < 0 { LONGEST_PAUSE.min(2 * self.last_pause + 1) } else { 0 };
        (self.pause, self.balance) = (self.last_pause, self.balance.max(0));
    }
}

#[derive(Clone, Copy)]
struct Depths {
    /// 32 for floats.
    bits: u32,
    greater_is_nearer: bool,
}

impl Depths {
    /// Moves each depth that came nearer one step back, and restores the others. Returns how many came nearer.
    fn step_back(self, nearest: &mut [u32], earlier: &[u32]) -> u64 {
        let mask = u32::MAX >> (32 - self.bits);
        let (flip, step) = if self.greater_is_nearer { (-1, -1) } else { (0, 1) };
        // Integers in the order of the depths, in which the two zeros of a float are one.
        let rank =
            move |word: u32| if ((word & mask) as i32) < 0 { i32::MIN - word as i32 } else { (word & mask) as i32 };
        let word = |rank: i32| if rank < 0 { (i32::MIN - rank) as u32 } else { rank as u32 };
        with_best_instructions(
            #[inline(always)]
            || {
                let mut count = 0u32;
                for (nearest, &earlier) in nearest[..TILE_SIZE * TILE_SIZE].iter_mut().zip(earlier) {
                    let came_nearer = rank(*nearest) ^ flip < rank(earlier) ^ flip;
                    *nearest = if came_nearer { word(rank(*nearest).wrapping_add(step)) } else { earlier };
                    count += u32::from(came_nearer);
                }
                count.into()
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stepped(bits: u32, greater_is_nearer: bool, nearest: u32, earlier: u32) -> u32 {
        let mut plane = [nearest; PLANE_WORDS];
        Depths { bits, greater_is_nearer }.step_back(&mut plane, &[earlier; PLANE_WORDS]);
        plane[0]
    }

    #[test]
    fn only_a_depth_that_came_nearer_steps_back() {
        let floats = |greater, nearest: f32, earlier: f32| {
            f32::from_bits(stepped(32, greater, nearest.to_bits(), earlier.to_bits()))
        };
        assert_eq!(floats(false, 0.5, 1.0), 0.5f32.next_up());
        assert_eq!(floats(false, -0.0, 1.0), 0f32.next_up());
        assert_eq!(floats(true, 0.5, 0.0), 0.5f32.next_down());
        assert_eq!(floats(true, 0.0, -1.0), 0f32.next_down());
        assert_eq!(floats(true, 0.0, -0.0).to_bits(), (-0f32).to_bits());
        assert_eq!(stepped(16, false, 9, 0xffff), 10);
        assert_eq!(stepped(24, false, 7, 0xff00_0007), 0xff00_0007);
    }
}
