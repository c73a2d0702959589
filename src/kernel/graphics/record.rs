//! How shaded vertices are stored: sixteen to a chunk, with a row of sixteen words for each value.
//!
//! Kernels thus write whole vectors, and a vertex is known by the offset of its word in the first row.
//!
//! What only a fragment shader reads may follow in *packs*: four rows in which each vertex has four words side by side,
//! so that one load brings them all.

use std::ops::Range;

use crate::ir::ROW_BYTES;
use crate::ir::shader::slot;

pub const PACK_WORDS: usize = 4;
pub const POSITION: Range<u32> = slot::POSITION..slot::POSITION + 4;

/// Every chunk starts with a pack and a row that projection fills in. Until then the pack's four rows hold the clip
/// coordinates, unless the layout keeps those.
pub mod row {
    pub const OUTCODE: usize = super::PACK_WORDS;
    /// The slots that the layout keeps start here.
    pub const FIRST_KEPT: usize = OUTCODE + 1;
}

/// The output slots that a stage's vertices keep. Those that no later stage reads are left out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RecordLayout {
    slots: Vec<u32>,
    packed: Vec<u32>,
}

/// Where a chunk holds a slot.
#[derive(Clone, Copy)]
pub enum Home {
    Row(usize),
    Pack { first_row: usize, word: usize },
}

impl RecordLayout {
    pub fn new(kept: impl IntoIterator<Item = u32>) -> Self {
        let mut slots: Vec<u32> = kept.into_iter().filter(|slot| !POSITION.contains(slot)).collect();
        slots.sort_unstable();
        slots.dedup();
        Self { slots, packed: Vec::new() }
    }

    /// Gives the clip coordinates rows of their own, for whatever reads them after projection.
    pub fn keeping_position(mut self) -> Self {
        self.slots.extend(POSITION);
        self.slots.sort_unstable();
        self
    }

    /// The first of the four rows of clip coordinates.
    pub fn position_row(&self) -> usize {
        self.kept_row(slot::POSITION).unwrap_or(0)
    }

    fn kept_row(&self, slot: u32) -> Option<usize> {
        self.slots.binary_search(&slot).ok().map(|index| row::FIRST_KEPT + index)
    }

    /// Moves the user's slots for which `may_pack` holds into packs, but for any that would leave one half empty.
    pub fn with_packs(mut self, may_pack: impl Fn(u32) -> bool) -> Self {
        self.packed = self.slots.iter().copied().filter(|&slot| slot < slot::POSITION && may_pack(slot)).collect();
        self.packed.truncate((self.packed.len() + 1) / PACK_WORDS * PACK_WORDS);
        self.slots.retain(|slot| !self.packed.contains(slot));
        self
    }

    /// The first row and the slots of each pack.
    pub fn packs(&self) -> impl Iterator<Item = (usize, &[u32])> {
        (row::FIRST_KEPT + self.slots.len()..).step_by(PACK_WORDS).zip(self.packed.chunks(PACK_WORDS))
    }

    pub fn home(&self, slot: u32) -> Option<Home> {
        let within = |(first_row, slots): (usize, &[u32])| {
            Some(Home::Pack { first_row, word: slots.iter().position(|&it| it == slot)? })
        };
        self.row(slot).map(Home::Row).or_else(|| self.packs().find_map(within))
    }

    /// `None` for a slot in a pack too.
    pub fn row(&self, slot: u32) -> Option<usize> {
        self.kept_row(slot).or_else(|| POSITION.contains(&slot).then(|| (slot - slot::POSITION) as usize))
    }

    /// The rows of those slots of an array of eight that are kept.
    pub fn distance_rows(&self, first_slot: u32) -> impl Iterator<Item = usize> {
        (first_slot..first_slot + 8).filter_map(|slot| self.row(slot))
    }

    /// The rows of the slots that are not packed, then those of the packs.
    pub fn kept_rows(&self) -> [Range<usize>; 2] {
        let first_pack = row::FIRST_KEPT + self.slots.len();
        [row::FIRST_KEPT..first_pack, first_pack..self.rows()]
    }

    /// Rows in a chunk.
    pub fn rows(&self) -> usize {
        row::FIRST_KEPT + self.slots.len() + self.packed.len().next_multiple_of(PACK_WORDS)
    }

    pub fn chunk_bytes(&self) -> usize {
        self.rows() * ROW_BYTES
    }
}
