//! The workgroups of a dispatch.

use std::ops::Range;

use crate::kernel::compute::Run;

pub struct Grid {
    pub base: [u32; 3],
    pub count: [u32; 3],
}

impl Grid {
    pub fn workgroups(&self) -> u64 {
        self.count.iter().fold(1, |product, &count| product.saturating_mul(count.into()))
    }

    /// Cuts a range of linear workgroup indices at the ends of rows.
    pub fn runs(&self, mut range: Range<u64>) -> impl Iterator<Item = Run> {
        let [width, height, _] = self.count.map(u64::from);
        std::iter::from_fn(move || {
            let index = (!range.is_empty()).then_some(range.start)?;
            let position = [index % width, index / width % height, index / width / height];
            let length = (width - position[0]).min(range.end - index).min(Run::MOST.into());
            range.start += length;
            let first = [0, 1, 2].map(|axis| self.base[axis].wrapping_add(position[axis] as u32));
            Some(Run { first, length: length as u32, count: self.count })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_end_with_their_rows() {
        let grid = Grid { base: [10, 20, 30], count: [4, 2, 2] };
        let runs: Vec<_> = grid.runs(3..10).map(|run| (run.first, run.length)).collect();
        assert_eq!(runs, [([13, 20, 30], 1), ([10, 21, 30], 4), ([10, 20, 31], 2)]);
    }
}
