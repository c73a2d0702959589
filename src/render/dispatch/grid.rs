//! The workgroups of a dispatch.

use std::ops::Range;

use crate::kernel::compute::Run;

pub struct Grid {
    pub base: [u32; 3],
    pub count: [u32; 3],
    /// Workgroups are numbered down each column of a band of this many rows, and band after band.
    pub band_height: u32,
}

impl Grid {
    pub fn workgroups(&self) -> u64 {
        self.count.iter().fold(1, |product, &count| product.saturating_mul(count.into()))
    }

    /// Cuts a range of linear workgroup indices at the ends of rows.
    pub fn runs(&self, mut range: Range<u64>) -> impl Iterator<Item = Run> {
        let ([width, height, _], band_height) = (self.count.map(u64::from), u64::from(self.band_height));
        std::iter::from_fn(move || {
            let index = (!range.is_empty()).then_some(range.start)?;
            let row = index / width % height;
            let top = row - row % band_height;
            let (rows, within) = (band_height.min(height - top), (row - top) * width + index % width);
            let position = [within / rows, top + within % rows, index / width / height];
            let along_row = if rows == 1 { width - position[0] } else { 1 };
            let length = along_row.min(range.end - index).min(Run::MOST.into());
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
        let grid = Grid { base: [10, 20, 30], count: [4, 2, 2], band_height: 1 };
        let runs: Vec<_> = grid.runs(3..10).map(|run| (run.first, run.length)).collect();
        assert_eq!(runs, [([13, 20, 30], 1), ([10, 21, 30], 4), ([10, 20, 31], 2)]);
    }

    #[test]
    fn bands_go_down_their_columns_and_the_last_may_be_lower() {
        let grid = Grid { base: [0; 3], count: [2, 3, 2], band_height: 2 };
        let runs: Vec<_> = grid.runs(1..7).map(|run| (run.first, run.length)).collect();
        assert_eq!(runs, [([0, 1, 0], 1), ([1, 0, 0], 1), ([1, 1, 0], 1), ([0, 2, 0], 2), ([0, 0, 1], 1)]);
    }
}
