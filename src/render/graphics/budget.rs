//! How much memory the vertices and bins of one round may take.

use std::ops::RangeInclusive;

use super::frame::{Frame, Target};
use crate::render::pool;

/// Each further round stores and loads the attachments, so a round gets this share of their size, within these bounds,
/// and as much again for each four threads.
const SHARE: usize = 6;
const BYTES: RangeInclusive<usize> = 1 << 20..=6 << 20;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    bytes: usize,
    /// What it may exceed that by to finish the pass: the memory of attachments that are then never touched.
    leeway: usize,
}

impl Budget {
    pub fn new(frame: &Frame, is_whole_pass: bool) -> Self {
        let pixels = frame.area.span(0).len() * frame.area.span(1).len() * frame.layers as usize;
        let size = |target: &Target| pixels * (target.surface.samples * target.surface.format.bytes) as usize;
        let targets = || frame.targets.iter().flatten();
        let bytes = (targets().map(size).sum::<usize>() / SHARE).clamp(*BYTES.start(), *BYTES.end());
        let untouched: usize = targets().filter(|target| is_whole_pass && !target.store).map(size).sum();
        Self { bytes: bytes + bytes * pool::threads() / 4, leeway: untouched.min(*BYTES.end()) }
    }

    pub fn for_later_rounds(self) -> Self {
        Self { leeway: 0, ..self }
    }

    pub fn most(self) -> usize {
        self.bytes + self.leeway
    }

    /// Whether the batch with this index is part of the round, when those before it have taken `used` bytes.
    pub fn allows(self, index: usize, batches: usize, used: usize) -> bool {
        index == 0 || used < self.bytes || used * batches <= self.most() * index
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_takes_its_leeway_only_if_that_is_likely_to_finish_the_pass() {
        let budget = Budget { bytes: 100, leeway: 100 };
        assert_eq!([19, 21].map(|batches| budget.allows(10, batches, 100)), [true, false]);
        assert!(budget.allows(9, 1000, 99) && !budget.for_later_rounds().allows(10, 11, 100));
    }
}
