//! The race checker's run time: checks each access against the shadow of its memory.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::cell::Cell;
use super::order::Workgroup;
use super::shadow::{BUDGET_BYTES, PAGE_GRANULES, Page, Shadow, SharedPage};
use crate::diag::hub::CommandState;
use crate::diag::instrument::Context;
use crate::diag::instrument::access::{name, verb};
use crate::diag::instrument::callback::{Row, lanes};
use crate::diag::instrument::finding::Finding;
use crate::ir::LANES;
use crate::ir::probe::{AccessKind, AccessSite, Space, Synchronisation};

const CACHED_PAGES: usize = 256;

/// The lanes that make a call.
#[derive(Clone, Copy)]
pub struct Caller {
    pub active: u16,
    pub subgroup: usize,
    pub barriers_passed: u32,
}

/// What an access is, apart from who makes it and where.
#[derive(Clone, Copy)]
pub struct Access {
    pub cell: Cell,
    pub kind: AccessKind,
    pub bytes: u32,
    /// It stores a constant, so it does not matter which invocation comes last.
    pub is_constant: bool,
}

/// What a thread knows about the workgroup that it runs.
struct Thread {
    dispatch: u64,
    /// The workgroup's linear index, and the dispatch's width and height in workgroups.
    workgroup: u32,
    extent: [u32; 2],
    group: Workgroup,
    shared: Shadow,
    pages: [Option<(u64, SharedPage)>; CACHED_PAGES],
}

thread_local! {
    static THREAD: RefCell<Thread> = const {
        RefCell::new(Thread { dispatch: 0, workgroup: 0, extent: [1; 2], group: Workgroup::new(), shared: Shadow::new(), pages: [const { None }; CACHED_PAGES] })
    };
}

/// The races that one call found: the first pair of accesses, and the lanes that had any.
#[derive(Default)]
struct Races {
    first: Option<[Cell; 2]>,
    lanes: u16,
}

impl Races {
    fn add(&mut self, earlier: Option<Cell>, new: Cell, lane: usize) {
        if let Some(earlier) = earlier {
            self.first.get_or_insert([earlier, new]);
            self.lanes |= 1 << lane;
        }
    }
}

/// The memory that some barrier or fence of the shader's names. A workgroup barrier orders no other.
#[derive(Clone, Copy, Default)]
pub struct Covered {
    pub buffers: bool,
    pub shared: bool,
}

pub struct Detector {
    covered: Covered,
    context: Arc<Context>,
    /// Each access that is checked, with its byte offset.
    sites: Vec<(AccessSite, u32)>,
    shared_bytes: u32,
    /// The logarithm of the smallest access, in bytes.
    granule_shift: u32,
    /// A number that no other dispatch in this process has.
    dispatch: AtomicU64,
    started: AtomicBool,
    ran_out: AtomicBool,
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
        sites: Vec<(AccessSite, u32)>,
        shared_bytes: u32,
        granule: u32,
        covered: Covered,
    ) -> Self {
        Detector {
            covered,
            context,
            shared_bytes: if sites.iter().any(|(site, _)| site.space == Space::Shared) { shared_bytes } else { 0 },
            sites,
            granule_shift: granule.ilog2(),
            dispatch: AtomicU64::new(next_dispatch()),
            started: AtomicBool::new(false),
            ran_out: AtomicBool::new(false),
            published: Mutex::default(),
            findings: Mutex::default(),
        }
    }

    pub fn start_workgroup(self: &Arc<Self>, workgroup: u32, extent: [u32; 2]) {
        if !self.started.load(Ordering::Relaxed) && !self.started.swap(true, Ordering::Relaxed) {
            self.context.log.upgrade().inspect(|log| log.hub().touch(self.clone()));
        }
        THREAD.with_borrow_mut(|thread| {
            let (dispatch, size) = (self.dispatch.load(Ordering::Relaxed), self.context.grid.invocations());
            if thread.dispatch != dispatch {
                thread.pages.fill(None);
            }
            (thread.dispatch, thread.workgroup, thread.extent) = (dispatch, workgroup, extent);
            thread.group.start(workgroup.wrapping_mul(size), size);
            thread.shared.reset((self.shared_bytes >> self.granule_shift) as usize);
        });
    }

    pub fn synchronise(caller: Caller, event: Synchronisation) {
        THREAD.with_borrow_mut(|Thread { group, .. }| {
            group.pass_barriers(caller.barriers_passed);
            match event {
                Synchronisation::Subgroup => group.leave_subgroup_barrier(caller.subgroup, caller.active),
                Synchronisation::Release { to_device } => group.fence(caller.subgroup, to_device),
            }
        });
    }

    /// Brings the clock up to date, and returns the access of the caller's lane 0.
    #[inline]
    fn begin(group: &mut Workgroup, caller: Caller, access: Access) -> Cell {
        group.pass_barriers(caller.barriers_passed);
        if let AccessKind::AtomicRead | AccessKind::AtomicWrite = access.kind {
            group.atomic(caller.subgroup, access.kind == AccessKind::AtomicWrite);
        }
        access.cell.at(group.now).plus(group.first.wrapping_add((caller.subgroup * LANES) as u32))
    }

    pub fn access_shared(&self, caller: Caller, access: Access, offsets: &Row<u32>) {
        THREAD.with_borrow_mut(|thread| {
            let Thread { group, shared, .. } = thread;
            let (cell, mut races) = (Self::begin(group, caller, access), Races::default());
            let (shift, since) = (self.granule_shift, if self.covered.shared { group.settled } else { 1 });
            for part in 0..access.bytes >> shift {
                for lane in lanes(caller.active) {
                    let (granule, new) = (((offsets[lane % LANES] >> shift) + part) as usize, cell.plus(lane as u32));
                    if !shared.try_access(granule, new, since) {
                        let excused = |old: Cell| {
                            (access.is_constant && old.site() == new.site())
                                || old.time() < since
                                || group.orders_without_barriers(old, new.who())
                        };
                        races.add(shared.access(granule, new, group, excused), new, lane);
                    }
                }
            }
            self.report(thread, &races);
        });
    }

    pub fn access_buffer(&self, caller: Caller, access: Access, addresses: &Row<u64>) {
        THREAD.with_borrow_mut(|thread| {
            let (cell, mut races) = (Self::begin(&mut thread.group, caller, access), Races::default());
            if let AccessKind::AtomicRead | AccessKind::AtomicWrite = access.kind {
                self.synchronise_with_device(thread, access.kind);
            }
            for part in 0..u64::from(access.bytes >> self.granule_shift) {
                let granules = addresses.map(|address| (address >> self.granule_shift).wrapping_add(part));
                let mut waiting = caller.active;
                while waiting != 0 {
                    waiting = self.access_page(thread, cell, &granules, waiting, &mut races);
                }
            }
            self.report(thread, &races);
        });
    }

    /// Serves lanes for as long as they stay in the first one's page, and returns those that are left.
    #[inline]
    fn access_page(
        &self,
        thread: &mut Thread,
        cell: Cell,
        granules: &Row<u64>,
        mut waiting: u16,
        races: &mut Races,
    ) -> u16 {
        let number = granules[waiting.trailing_zeros() as usize] / PAGE_GRANULES as u64;
        let slot = &mut thread.pages[number as usize % CACHED_PAGES];
        if slot.as_ref().is_none_or(|(cached, _)| *cached != number) {
            *slot = Page::find(number, thread.dispatch).map(|page| (number, page));
        }
        let Some((_, page)) = slot else {
            self.run_out();
            return waiting & (waiting - 1);
        };
        let (mut page, group) = (page.lock(), &thread.group);
        let shadow = page.shadow_for(thread.dispatch);
        for lane in lanes(waiting).take_while(|&lane| granules[lane % LANES] / PAGE_GRANULES as u64 == number) {
            let (granule, new) = (granules[lane % LANES] as usize % PAGE_GRANULES, cell.plus(lane as u32));
            if !shadow.try_access(granule, new, 1) {
                races.add(shadow.access(granule, new, group, |old| self.orders(group, old, new.who())), new, lane);
            }
            waiting &= waiting - 1;
        }
        page.settle();
        waiting
    }

    #[cold]
    fn run_out(&self) {
        if let Some(log) = self.context.log.upgrade().filter(|_| !self.ran_out.swap(true, Ordering::Relaxed)) {
            let limit = BUDGET_BYTES >> 20;
            log.warn(format!("the race checker has used up its {limit} MiB of shadow memory; the rest of the dispatch's buffers are not checked"));
        }
    }

    fn synchronise_with_device(&self, thread: &mut Thread, kind: AccessKind) {
        let group = &mut thread.group;
        group.acquired_from_device = true;
        if kind == AccessKind::AtomicWrite && group.fenced_for_device != 0 {
            self.published.lock().insert(thread.workgroup, std::mem::take(&mut group.fenced_for_device));
        }
    }

    fn orders(&self, group: &Workgroup, earlier: Cell, who: u32) -> bool {
        if group.holds(earlier.who()) {
            return if self.covered.buffers {
                group.orders(earlier, who)
            } else {
                group.orders_without_barriers(earlier, who)
            };
        }
        let theirs = || earlier.who() / self.context.grid.invocations();
        group.acquired_from_device && self.published.lock().get(&theirs()).is_some_and(|&time| earlier.time() < time)
    }

    #[inline]
    fn report(&self, thread: &Thread, races: &Races) {
        // A clock that has stopped cannot tell what is ordered.
        if let Some(pair) = races.first.filter(|_| thread.group.now < Cell::LAST_TIME) {
            self.report_race(pair, thread.extent, races.lanes.count_ones());
        }
    }

    /// Either access may come first in a run, so a pair of sites is reported at the later one in the module.
    #[cold]
    fn report_race(&self, pair: [Cell; 2], extent: [u32; 2], count: u32) {
        let (grid, size) = (self.context.grid, self.context.grid.invocations());
        let mut pair = pair.map(|cell| (&self.sites[cell.site()], cell.who()));
        pair.sort_by_key(|&((_, offset), who)| (offset, who));
        let [((other, other_offset), other_invocation), ((site, offset), invocation)] =
            pair.map(|(site, who)| (site, grid.compute_invocation(who / size, who % size, extent)));
        let mut findings = self.findings.lock();
        let finding = findings.entry([*offset, *other_offset]).or_insert_with(|| Finding::new(&self.context, *offset));
        finding.note(count, invocation, || {
            let [theirs, ours] =
                [other, site].map(|site| format!("{} {}", verb(site.kind), name(&site.path, std::iter::empty())));
            let memory = if site.space == Space::Shared { "shared memory" } else { "a buffer" };
            let place = self.context.source.at(*other_offset);
            format!(
                "data race on {memory}: nothing orders the {theirs} at {place}, in {other_invocation}, and this {ours}"
            )
        });
    }
}

impl CommandState for Detector {
    fn rank(&self) -> (u32, u32) {
        (0, 0)
    }

    fn end_command(&self) {
        self.published.lock().clear();
        self.dispatch.store(next_dispatch(), Ordering::Relaxed);
        self.started.store(false, Ordering::Relaxed);
    }
}
