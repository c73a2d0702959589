//! Shadow memory. Each granule has a cell for its last plain write, or else its first access, and two for the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cell::Cell;
use super::order::{Channel, Workgroup};

pub const PAGE_GRANULES: usize = 1024;
/// The most shadow memory that the buffers of a process get.
pub const BUDGET_BYTES: usize = 512 << 20;

pub struct Shadow {
    main: Vec<Cell>,
    /// Made on first use: most memory is touched by one invocation only.
    more: Vec<[Cell; 2]>,
    /// It counts towards [`BUDGET_BYTES`].
    is_budgeted: bool,
}

impl Shadow {
    pub const fn new() -> Shadow {
        Shadow { main: Vec::new(), more: Vec::new(), is_budgeted: false }
    }

    /// Forgets every access.
    pub fn reset(&mut self, granules: usize) {
        self.main.clear();
        self.main.resize(granules, Cell::default());
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.main[..]) + size_of_val(&self.more[..])
    }

    /// Records an access if that takes no thought, and says whether it did. Accesses before `since` no longer count.
    #[inline(always)]
    pub fn try_access(&mut self, granule: usize, new: Cell, since: u32) -> bool {
        let Some(cell) = self.main.get_mut(granule) else { return true };
        if cell.time() < since || (cell.same_run(new) && new.is_plain_write()) {
            *cell = new;
            return true;
        }
        cell.same_run(new) && (cell.is_plain_write() || cell.same_kind(new))
    }

    /// Records any other access, and returns an earlier one that conflicts with it and that `ordered` does not excuse.
    #[inline(never)]
    pub fn access(
        &mut self,
        granule: usize,
        new: Cell,
        group: &Workgroup,
        channel: Channel,
        ordered: impl Fn(Cell) -> bool,
    ) -> Option<Cell> {
        let main = self.main[granule];
        let mut more = if main.has_more() { self.more[granule] } else { Default::default() };
        let race =
            [main, more[0], more[1]].into_iter().find(|&old| old.time() != 0 && old.conflicts(new) && !ordered(old));
        if new.is_plain_write() {
            // Whatever came before is either reported or ordered before this, which now stands for it.
            self.main[granule] = new;
        } else if !self.more.is_empty() || !self.is_budgeted || !is_full() {
            remember(&mut more, new, group, channel);
            self.more.resize(self.more.len().max(self.main.len()), Default::default());
            (self.main[granule], self.more[granule]) = (main.with_more(), more);
        }
        race
    }
}

/// Keeps the two accesses that a later write is least likely to be ordered after.
#[inline]
fn remember([first, second]: &mut [Cell; 2], new: Cell, group: &Workgroup, channel: Channel) {
    let difference = |cell: Cell| (!first.same_kind(cell), group.distance(first.who(), cell.who()));
    if first.time() == 0
        || (first.same_kind(new) && group.holds(first.who()) && group.orders(channel, *first, new.who()))
    {
        *first = new;
    } else if second.time() == 0 || difference(new) >= difference(*second) {
        *second = new;
    }
}

/// The shadow of [`PAGE_GRANULES`] granules of buffer memory.
pub struct Page {
    /// The dispatch that it describes. The next one to come here takes it over.
    dispatch: u64,
    shadow: Shadow,
    counted_bytes: usize,
}

pub type SharedPage = Arc<Mutex<Page>>;

static PAGES: RwLock<FxHashMap<u64, SharedPage>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
static BYTES: AtomicUsize = AtomicUsize::new(0);

/// Keeps the pages, which outlive a dispatch so that the next need not make them again.
pub struct Lease(());

static LEASES: AtomicUsize = AtomicUsize::new(0);

impl Lease {
    pub fn new() -> Lease {
        LEASES.fetch_add(1, Ordering::Relaxed);
        Lease(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        // The lock comes first, so that a new holder's pages are not freed.
        let mut pages = PAGES.write();
        if LEASES.fetch_sub(1, Ordering::Relaxed) == 1 {
            *pages = FxHashMap::default();
        }
    }
}

fn is_full() -> bool {
    BYTES.load(Ordering::Relaxed) >= BUDGET_BYTES
}

impl Page {
    /// The page with this number. There is none if the running dispatch has used up the budget.
    pub fn find(number: u64, dispatch: u64) -> Option<SharedPage> {
        static SWEPT_FOR: AtomicU64 = AtomicU64::new(0);
        if let Some(page) = PAGES.read().get(&number) {
            return Some(page.clone());
        }
        let mut pages = PAGES.write();
        if is_full() && SWEPT_FOR.swap(dispatch, Ordering::Relaxed) != dispatch {
            pages.retain(|_, page| page.lock().dispatch == dispatch);
        }
        let new = || {
            Arc::new(Mutex::new(Page {
                dispatch: 0,
                shadow: Shadow { is_budgeted: true, ..Shadow::new() },
                counted_bytes: 0,
            }))
        };
        (!is_full()).then(|| pages.entry(number).or_insert_with(new).clone())
    }

    #[inline]
    pub fn shadow_for(&mut self, dispatch: u64) -> &mut Shadow {
        if self.dispatch != dispatch {
            self.dispatch = dispatch;
            self.shadow.reset(PAGE_GRANULES);
        }
        &mut self.shadow
    }

    /// Charges the page's growth to the budget.
    #[inline]
    pub fn settle(&mut self) {
        if self.shadow.bytes() != self.counted_bytes {
            BYTES.fetch_add(self.shadow.bytes() - self.counted_bytes, Ordering::Relaxed);
            self.counted_bytes = self.shadow.bytes();
        }
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        BYTES.fetch_sub(self.counted_bytes, Ordering::Relaxed);
    }
}
