//! How shaded vertices are stored: sixteen to a chunk, with a row of sixteen words for each value.
//!
//! Kernels thus write whole vectors, and a vertex is known by the offset of its word in the first row.

use crate::ir::LANES;
use crate::ir::shader::slot;

pub const ROW_BYTES: usize = LANES * 4;

/// The rows that every chunk starts with. Projection fills in the first five.
pub mod row {
    /// Framebuffer coordinates in fixed point.
    pub const X: usize = 0;
    pub const Y: usize = 1;
    pub const DEPTH: usize = 2;
    pub const INVERSE_W: usize = 3;
    pub const OUTCODE: usize = 4;
    /// Four rows of clip coordinates.
    pub const POSITION: usize = 5;
    /// The slots that the layout keeps start here.
    pub const FIRST_KEPT: usize = POSITION + 4;
}

/// The output slots that a stage's vertices keep. Those that no later stage reads are left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordLayout {
    slots: Vec<u32>,
}

impl RecordLayout {
    pub fn new(kept: impl IntoIterator<Item = u32>) -> Self {
        let position = slot::POSITION..slot::POSITION + 4;
        let mut slots: Vec<u32> = kept.into_iter().filter(|slot| !position.contains(slot)).collect();
        slots.sort_unstable();
        slots.dedup();
        Self { slots }
    }

    pub fn row(&self, slot: u32) -> Option<usize> {
        match slot.wrapping_sub(slot::POSITION) {
            component @ 0..4 => Some(row::POSITION + component as usize),
            _ => self.slots.binary_search(&slot).ok().map(|index| row::FIRST_KEPT + index),
        }
    }

    /// The rows of those slots of an array of eight that are kept.
    pub fn distance_rows(&self, first_slot: u32) -> impl Iterator<Item = usize> {
        (first_slot..first_slot + 8).filter_map(|slot| self.row(slot))
    }

    /// Rows in a chunk.
    pub fn rows(&self) -> usize {
        row::FIRST_KEPT + self.slots.len()
    }

    pub fn chunk_bytes(&self) -> usize {
        self.rows() * ROW_BYTES
    }
}
