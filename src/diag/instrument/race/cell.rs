//! One access, as shadow memory remembers it.

use crate::ir::probe::AccessKind;

/// From the lowest bit: the kind, the site, [`Cell::MORE`], the time and the invocation. Zero is no access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cell(u64);

const WRITES: u64 = 1;
const ATOMIC: u64 = 2;
/// An atomic whose scope leaves out some who can reach its memory.
const NARROW: u64 = 4;
const KIND: u64 = WRITES | ATOMIC | NARROW;
const SITE_SHIFT: u32 = 3;
const MORE_SHIFT: u32 = 16;
const TIME_SHIFT: u32 = 17;
const WHO_SHIFT: u32 = 37;

impl Cell {
    pub const SITES: usize = 1 << (MORE_SHIFT - SITE_SHIFT);
    pub const LAST_TIME: u32 = (1 << (WHO_SHIFT - TIME_SHIFT)) - 1;
    /// Invocations are numbered modulo one more than this.
    pub const LAST_WHO: u32 = (1 << (64 - WHO_SHIFT)) - 1;
    /// Says that the granule has further accesses on record.
    const MORE: u64 = 1 << MORE_SHIFT;

    /// An access that has no invocation or time yet.
    pub fn new(site: usize, kind: AccessKind) -> Cell {
        let kind = match kind {
            AccessKind::Read => 0,
            AccessKind::Write => WRITES,
            AccessKind::AtomicRead => ATOMIC,
            AccessKind::AtomicWrite => ATOMIC | WRITES,
        };
        Cell((site as u64) << SITE_SHIFT | kind)
    }

    pub fn narrow_if(self, is_narrow: bool) -> Cell {
        Cell(self.0 | if is_narrow { NARROW } else { 0 })
    }

    /// The access with nothing but its kind.
    pub fn kind(self) -> Cell {
        Cell(self.0 & KIND)
    }

    /// Times start at one.
    pub fn at(self, time: u32) -> Cell {
        Cell(self.0 | u64::from(time) << TIME_SHIFT)
    }

    /// The same access by the invocation that is `count` further on.
    pub fn plus(self, count: u32) -> Cell {
        Cell(self.0.wrapping_add(u64::from(count) << WHO_SHIFT))
    }

    pub fn with_more(self) -> Cell {
        Cell(self.0 | Cell::MORE)
    }

    pub fn has_more(self) -> bool {
        self.0 & Cell::MORE != 0
    }

    pub fn site(self) -> usize {
        (self.0 >> SITE_SHIFT) as usize % Cell::SITES
    }

    pub fn time(self) -> u32 {
        (self.0 >> TIME_SHIFT) as u32 & Cell::LAST_TIME
    }

    /// The invocation's linear index in its dispatch.
    pub fn who(self) -> u32 {
        (self.0 >> WHO_SHIFT) as u32
    }

    pub fn is_plain_write(self) -> bool {
        self.0 & KIND == WRITES
    }

    pub fn same_kind(self, other: Cell) -> bool {
        (self.0 ^ other.0) & KIND == 0
    }

    /// Whether both are one invocation's, with no synchronisation between them and nothing more on record.
    pub fn same_run(self, other: Cell) -> bool {
        (self.0 ^ other.0) >> MORE_SHIFT == 0
    }

    pub fn both_atomic(self, other: Cell) -> bool {
        self.0 & other.0 & ATOMIC != 0
    }

    /// Whether the two race unless something orders them, or they are atomics within each other's scope.
    pub fn conflicts(self, other: Cell) -> bool {
        (self.0 | other.0) & WRITES != 0 && (!self.both_atomic(other) || (self.0 | other.0) & NARROW != 0)
    }
}
