//! The workgroups of a dispatch.

use std::ops::Range;

use crate::kernel::compute::Run;

pub struct Grid {
    pub base: [u32; 3],
    pub count: [u32; 3],
    pub band: Option<Band>,
}

/// Workgroups take their turns down each column of a band, and band after band.
#[derive(Clone, Copy)]
pub struct Band {
    pub width: u32,
    pub height: u32,
    /// Bands start anew after this many workgroups. Those that fill no band run in the plain order.
    pub span: u64,
}

impl Band {
    /// The first workgroup, the length and the height of the largest run at the start of `turns`, if that is in a band.
    fn run(self, turns: &Range<u64>) -> Option<[u64; 3]> {
        let ([width, height], left) = ([self.width, self.height].map(u64::from), turns.end - turns.start);
        let (in_span, size) = (turns.start % self.span, width * height);
        (in_span - in_span % size + size <= self.span).then_some(())?;
        let (column, row) = (in_span % size / height, in_span % height);
        let first = turns.start - in_span % size + row * width + column;
        let rows = left.min(height - row);
        Some([first, if rows == height { (width - column).min(left / height) } else { 1 }, rows])
    }
}

impl Grid {
    pub fn workgroups(&self) -> u64 {
        self.count.iter().fold(1, |product, &count| product.saturating_mul(count.into()))
    }

    /// Cuts a range of turns at the ends of rows.
    pub fn runs(&self, mut turns: Range<u64>) -> impl Iterator<Item = Run> {
        let [width, height, _] = self.count.map(u64::from);
        std::iter::from_fn(move || {
            let plain = (!turns.is_empty()).then(|| [turns.start, turns.end - turns.start, 1])?;
            let [index, length, rows] = self.band.and_then(|band| band.run(&turns)).unwrap_or(plain);
            let position = [index % width, index / width % height, index / width / height];
            let length = (width - position[0]).min(length).min(Run::MOST.into());
            turns.start += length * rows;
            let first = [0, 1, 2].map(|axis| self.base[axis].wrapping_add(position[axis] as u32));
            let width = self.band.map_or(0, |band| band.width);
            Some(Run { first, length: length as u32, count: self.count, height: rows as u32, width })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_end_with_their_rows() {
        let grid = Grid { base: [10, 20, 30], count: [4, 2, 2], band: None };
        let runs: Vec<_> = grid.runs(3..10).map(|run| (run.first, run.length)).collect();
        assert_eq!(runs, [([13, 20, 30], 1), ([10, 21, 30], 4), ([10, 20, 31], 2)]);
    }

    #[test]
    fn bands_give_each_workgroup_one_turn_wherever_the_turns_are_cut() {
        for (width, span, down) in [(11, 55, [0, 1]), (3, 11, [3, 0])] {
            let grid = Grid { base: [7; 3], count: [11, 5, 2], band: Some(Band { width, height: 3, span }) };
            for cut in 0..110 {
                let mut turns = [[[0; 11]; 5]; 2];
                for Run { first, length, height, .. } in grid.runs(0..cut).chain(grid.runs(cut..110)) {
                    let [x, y, z] = first.map(|id| id - 7);
                    for (step, row) in (0..length).flat_map(|step| (0..height).map(move |row| (step, row))) {
                        turns[z as usize][(y + row * down[1]) as usize][(x + step + row * down[0]) as usize] += 1;
                    }
                }
                assert_eq!(turns, [[[1; 11]; 5]; 2]);
            }
            assert_eq!(grid.runs(0..110).next().map(|run| (run.length, run.height)), Some((width, 3)));
        }
    }
}
