//! Shadow memory: for each granule, its last plain write and two of its other accesses.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::order::{Cell, Workgroup};
use crate::ir::probe::AccessKind;

pub const PAGE_GRANULES: usize = 1024;
/// The most shadow memory that a dispatch's buffers get.
pub const BUDGET_BYTES: usize = 768 << 20;

const WRITES: u32 = 1;
const ATOMIC: u32 = 2;
const KIND: u32 = WRITES | ATOMIC;

pub fn tag(site: u32, kind: AccessKind) -> u32 {
    let kind = match kind {
        AccessKind::Read => 0,
        AccessKind::Write => WRITES,
        AccessKind::AtomicRead => ATOMIC,
        AccessKind::AtomicWrite => ATOMIC | WRITES,
    };
    (site + 1) << 2 | kind
}

pub fn site_of(tag: u32) -> u32 {
    (tag >> 2) - 1
}

/// Whether two accesses race unless something orders them.
#[inline]
pub fn conflict(a: u32, b: u32) -> bool {
    (a | b) & WRITES != 0 && a & b & ATOMIC == 0
}

/// The shadow of a run of granules. Most memory is only written or only read, so each half is made on first use.
#[derive(Default)]
pub struct Shadow {
    writes: Vec<Cell>,
    others: Vec<[Cell; 2]>,
}

impl Shadow {
    pub const fn new() -> Shadow {
        Shadow { writes: Vec::new(), others: Vec::new() }
    }

    /// The bytes that it takes to have `granules` ready for an access with this tag.
    pub fn growth(&self, tag: u32, granules: usize) -> usize {
        match tag & KIND {
            WRITES => granules.saturating_sub(self.writes.len()) * size_of::<Cell>(),
            _ => granules.saturating_sub(self.others.len()) * size_of::<[Cell; 2]>(),
        }
    }

    pub fn grow(&mut self, tag: u32, granules: usize) {
        match tag & KIND {
            WRITES => self.writes.resize(granules.max(self.writes.len()), Cell::default()),
            _ => self.others.resize(granules.max(self.others.len()), Default::default()),
        }
    }

    /// Records an access, and returns an earlier one that conflicts with it and that `ordered` does not excuse.
    /// `OWNED` memory is the workgroup's alone, so a barrier ends the life of all that is known about it.
    #[inline(always)]
    pub fn access<const OWNED: bool>(
        &mut self,
        granule: usize,
        new: Cell,
        group: &Workgroup,
        ordered: impl Fn(Cell) -> bool,
    ) -> Option<Cell> {
        let live = |old: Cell| if OWNED { old.time >= group.settled } else { old.tag != 0 };
        let races = |old: &Cell| live(*old) && conflict(old.tag, new.tag) && !ordered(*old);
        let mut found = self.writes.get(granule).copied().filter(races);
        if let Some(others) = self.others.get_mut(granule) {
            found = found.or_else(|| others.iter().copied().find(races));
            if new.tag & KIND != WRITES {
                remember(others, new, group, live);
            }
        }
        if new.tag & KIND == WRITES
            && let Some(write) = self.writes.get_mut(granule)
        {
            *write = new;
        }
        found
    }
}

/// Keeps the two accesses that a later write is least likely to be ordered after.
#[inline(always)]
fn remember([first, second]: &mut [Cell; 2], new: Cell, group: &Workgroup, live: impl Fn(Cell) -> bool) {
    let same_kind = |old: Cell| (old.tag ^ new.tag) & KIND == 0;
    let superseded = |old: Cell| !live(old) || (same_kind(old) && group.holds(old.who) && group.orders(old, new.who));
    let difference =
        |cell: Cell| group.distance(first.who, cell.who) + 4 * u32::from((first.tag ^ cell.tag) & KIND != 0);
    if superseded(*first) {
        *first = new;
    } else if !live(*second) || difference(new) >= difference(*second) {
        *second = new;
    }
}

pub type Page = Arc<Mutex<Shadow>>;

/// The shadow of every buffer that a dispatch touches, by page of addresses.
#[derive(Default)]
pub struct Pages {
    pages: RwLock<FxHashMap<u64, Page>>,
    bytes: AtomicUsize,
}

impl Pages {
    pub fn is_full(&self) -> bool {
        self.bytes.load(Ordering::Relaxed) >= BUDGET_BYTES
    }

    /// `None` for a new page once the budget is spent.
    pub fn page(&self, number: u64) -> Option<Page> {
        let known = self.pages.read().get(&number).cloned();
        known.or_else(|| (!self.is_full()).then(|| self.pages.write().entry(number).or_default().clone()))
    }

    /// Readies a page for an access with this tag, as far as the budget allows.
    pub fn prepare(&self, page: &mut Shadow, tag: u32) {
        let growth = page.growth(tag, PAGE_GRANULES);
        if growth != 0 && !self.is_full() {
            self.bytes.fetch_add(growth, Ordering::Relaxed);
            page.grow(tag, PAGE_GRANULES);
        }
    }

    pub fn clear(&self) {
        *self.pages.write() = FxHashMap::default();
        self.bytes.store(0, Ordering::Relaxed);
    }
}
