//! The race checker's run time: checks each access against the shadow of its memory.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::order::{Cell, Workgroup};
use super::shadow::{self, BUDGET_BYTES, PAGE_GRANULES, Page, Pages, Shadow};
use crate::diag::hub::CommandState;
use crate::diag::instrument::Context;
use crate::diag::instrument::access::{name, verb};
use crate::diag::instrument::callback::{Row, lanes};
use crate::diag::instrument::finding::Finding;
use crate::ir::LANES;
use crate::ir::probe::{AccessKind, AccessSite, Space};

const CACHED_PAGES: usize = 64;

/// The lanes that make a call.
pub struct Caller {
    pub active: u16,
    /// The workgroup's linear index.
    pub workgroup: u32,
    pub subgroup: u32,
    /// The dispatch's width and height, in workgroups.
    pub extent: [u32; 2],
}

/// What a thread knows about the workgroup that it runs.
struct Thread {
    /// The dispatch and the workgroup.
    running: (u64, u32),
    group: Workgroup,
    shared: Shadow,
    pages: [Option<(u64, Page)>; CACHED_PAGES],
}

thread_local! {
    static THREAD: RefCell<Thread> = const {
        let pages = [const { None }; CACHED_PAGES];
        RefCell::new(Thread { running: (0, 0), group: Workgroup::new(0, 0, 0), shared: Shadow::new(), pages })
    };
}

/// The races that one call found: with which earlier access, on which lane first, and on how many lanes.
#[derive(Default)]
struct Races {
    first: Option<(Cell, usize)>,
    lanes: u16,
}

impl Races {
    #[inline]
    fn add(&mut self, earlier: Option<Cell>, lane: usize) {
        if let Some(earlier) = earlier {
            self.first.get_or_insert((earlier, lane));
            self.lanes |= 1 << lane;
        }
    }
}

pub struct Detector {
    context: Arc<Context>,
    /// Each access with its byte offset, by the number of its probe.
    sites: FxHashMap<u32, (AccessSite, u32)>,
    shared_bytes: u32,
    /// The logarithm of the smallest access, in bytes.
    granule_shift: u32,
    /// A number that no other dispatch in this process has.
    dispatch: AtomicU64,
    started: AtomicBool,
    warned: AtomicBool,
    pages: Pages,
    /// For each workgroup that has released to the device: the time before which its accesses are published.
    published: Mutex<FxHashMap<u32, u32>>,
    findings: Mutex<FxHashMap<[u32; 2], Arc<Finding>>>,
}

fn next_dispatch() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Detector {
    pub fn new(
        context: Arc<Context>,
        sites: FxHashMap<u32, (AccessSite, u32)>,
        shared_bytes: u32,
        granule: u32,
    ) -> Self {
        Detector {
            context,
            sites,
            shared_bytes,
            granule_shift: granule.ilog2(),
            dispatch: AtomicU64::new(next_dispatch()),
            started: AtomicBool::new(false),
            warned: AtomicBool::new(false),
            pages: Pages::default(),
            published: Mutex::default(),
            findings: Mutex::default(),
        }
    }

    fn on_thread<R>(self: &Arc<Self>, caller: &Caller, work: impl FnOnce(&mut Thread) -> R) -> R {
        THREAD.with_borrow_mut(|thread| {
            let running = (self.dispatch.load(Ordering::Relaxed), caller.workgroup);
            if thread.running != running {
                self.start_workgroup(thread, running);
            }
            work(thread)
        })
    }

    fn start_workgroup(self: &Arc<Self>, thread: &mut Thread, running: (u64, u32)) {
        if thread.running.0 != running.0 {
            thread.pages.fill(None);
            if let Some(log) = self.context.log.upgrade().filter(|_| !self.started.swap(true, Ordering::Relaxed)) {
                log.hub().touch(self.clone());
            }
        }
        // The clock runs on from one workgroup to the next, which makes the old shadow of shared memory stale.
        if thread.group.now > u32::MAX / 2 {
            (thread.group.now, thread.shared) = (0, Shadow::new());
        }
        let size = self.context.grid.invocations();
        thread.group = Workgroup::new(running.1.wrapping_mul(size), size, thread.group.now);
        thread.running = running;
    }

    pub fn synchronise(self: &Arc<Self>, caller: &Caller, event: impl FnOnce(&mut Workgroup, usize)) {
        self.on_thread(caller, |thread| event(&mut thread.group, caller.subgroup as usize));
    }

    /// Lane 0's access, as shadow memory will hold it.
    fn cell(group: &Workgroup, caller: &Caller, tag: u32) -> Cell {
        Cell { who: group.first.wrapping_add(caller.subgroup * LANES as u32), time: group.now, tag }
    }

    pub fn access_shared(self: &Arc<Self>, caller: &Caller, tag: u32, site: &AccessSite, offsets: &Row<u32>) {
        let races = self.on_thread(caller, |Thread { group, shared, .. }| {
            self.note_atomic(group, caller, site);
            shared.grow(tag, (self.shared_bytes >> self.granule_shift) as usize);
            let (cell, mut races) = (Self::cell(group, caller, tag), Races::default());
            for lane in lanes(caller.active) {
                let new = Cell { who: cell.who.wrapping_add(lane as u32), ..cell };
                let first = (offsets[lane] >> self.granule_shift) as usize;
                for granule in first..first + (site.bytes >> self.granule_shift) as usize {
                    races.add(shared.access::<true>(granule, new, group, |old| group.orders(old, new.who)), lane);
                }
            }
            races
        });
        self.report(caller, tag, &races);
    }

    pub fn access_buffer(self: &Arc<Self>, caller: &Caller, tag: u32, site: &AccessSite, addresses: &Row<u64>) {
        let races = self.on_thread(caller, |Thread { group, pages, .. }| {
            self.note_atomic(group, caller, site);
            let (cell, mut races) = (Self::cell(group, caller, tag), Races::default());
            let count = u64::from(site.bytes >> self.granule_shift);
            let granules =
                |lane: usize| (0..count).map(move |part| (lane, (addresses[lane] >> self.granule_shift) + part));
            let mut work = lanes(caller.active).flat_map(granules).peekable();
            while let Some(number) = work.peek().map(|(_, granule)| granule / PAGE_GRANULES as u64) {
                let mut page = self.page(pages, number).map(|page| page.lock());
                page.iter_mut().for_each(|page| self.pages.prepare(page, tag));
                while let Some((lane, granule)) = work.next_if(|(_, granule)| granule / PAGE_GRANULES as u64 == number)
                {
                    let Some(page) = &mut page else { continue };
                    let new = Cell { who: cell.who.wrapping_add(lane as u32), ..cell };
                    let ordered = |old| self.orders(group, old, new.who);
                    races.add(page.access::<false>(granule as usize % PAGE_GRANULES, new, group, ordered), lane);
                }
            }
            races
        });
        self.report(caller, tag, &races);
    }

    fn page<'a>(&self, cache: &'a mut [Option<(u64, Page)>; CACHED_PAGES], number: u64) -> Option<&'a Page> {
        let slot = &mut cache[number as usize % CACHED_PAGES];
        if slot.as_ref().is_none_or(|(cached, _)| *cached != number) {
            *slot = Some((number, self.pages.page(number)?));
        }
        slot.as_ref().map(|(_, page)| page)
    }

    fn note_atomic(&self, group: &mut Workgroup, caller: &Caller, site: &AccessSite) {
        let writes = site.kind == AccessKind::AtomicWrite;
        if !writes && site.kind != AccessKind::AtomicRead {
            return;
        }
        group.atomic(caller.subgroup as usize, writes);
        if site.space != Space::Shared {
            group.acquired_from_device = true;
            if writes && group.fenced_for_device != 0 {
                self.published.lock().insert(caller.workgroup, std::mem::take(&mut group.fenced_for_device));
            }
        }
    }

    #[inline]
    fn orders(&self, group: &Workgroup, earlier: Cell, who: u32) -> bool {
        if group.holds(earlier.who) {
            return group.orders(earlier, who);
        }
        let theirs = || earlier.who / self.context.grid.invocations();
        group.acquired_from_device && self.published.lock().get(&theirs()).is_some_and(|&time| earlier.time < time)
    }

    #[inline]
    fn report(&self, caller: &Caller, tag: u32, races: &Races) {
        if let Some((earlier, lane)) = races.first {
            self.report_race(caller, tag, earlier, lane, races.lanes.count_ones());
        }
    }

    /// Either access may come first in a run, so a pair of sites is reported at the later one in the module.
    #[cold]
    fn report_race(&self, caller: &Caller, tag: u32, earlier: Cell, lane: usize, count: u32) {
        let (grid, size) = (self.context.grid, self.context.grid.invocations());
        let ours =
            grid.compute_invocation(caller.workgroup, caller.subgroup * LANES as u32 + lane as u32, caller.extent);
        let theirs = grid.compute_invocation(earlier.who / size, earlier.who % size, caller.extent);
        let mut pair = [(earlier.tag, theirs), (tag, ours)].map(|(tag, who)| (&self.sites[&shadow::site_of(tag)], who));
        pair.sort_by_key(|((_, offset), who)| (*offset, who.key()));
        let [((other, other_offset), other_invocation), ((site, offset), invocation)] = pair;
        let mut findings = self.findings.lock();
        let finding = findings.entry([*offset, *other_offset]).or_insert_with(|| Finding::new(&self.context, *offset));
        finding.note(count, invocation, || {
            let what = |site: &AccessSite| format!("{} {}", verb(site.kind), name(&site.path, std::iter::empty()));
            let memory = if site.space == Space::Shared { "shared memory" } else { "a buffer" };
            let place = self.context.source.at(*other_offset);
            format!(
                "data race on {memory}: nothing orders the {} at {place}, in {other_invocation}, and this {}",
                what(other),
                what(site)
            )
        });
    }
}

impl CommandState for Detector {
    fn rank(&self) -> (u32, u32) {
        (u32::MAX, 0)
    }

    fn end_command(&self) {
        if let Some(log) = self.context.log.upgrade()
            && self.pages.is_full()
            && !self.warned.swap(true, Ordering::Relaxed)
        {
            log.warn(format!(
                "the race checker used up its {} MiB of shadow memory; what a dispatch first touches after that is not checked",
                BUDGET_BYTES >> 20
            ));
        }
        self.pages.clear();
        self.published.lock().clear();
        self.dispatch.store(next_dispatch(), Ordering::Relaxed);
        self.started.store(false, Ordering::Relaxed);
    }
}
