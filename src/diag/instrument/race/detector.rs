//! The race checker's run time: checks each access against the shadow of its memory.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::cell::Cell;
use super::handover::{Event, Handovers, MAX_RECORDS, Word};
use super::order::{Channel, Workgroup};
use super::shadow::{BUDGET_BYTES, Lease, PAGE_GRANULES, Page, Shadow, SharedPage};
use crate::diag::hub::CommandState;
use crate::diag::instrument::Context;
use crate::diag::instrument::access::{name, verb};
use crate::diag::instrument::callback::Row;
use crate::diag::instrument::finding::Finding;
use crate::diag::source::Line;
use crate::ir::probe::{AccessSite, Reach, Scope, Space, Step};
use crate::ir::{LANES, set_bits};

const CACHED_PAGES: usize = 256;

/// The lanes that make a call.
#[derive(Clone, Copy)]
pub struct Caller {
    pub active: u16,
    pub subgroup: usize,
}

/// What an access is, apart from who makes it and where.
#[derive(Clone, Copy)]
pub struct Access {
    pub cell: Cell,

    pub bytes: u32,
    /// It stores a constant, so it does not matter which invocation comes last.
    pub is_constant: bool,
    /// It is an atomic that may order other accesses, as a write and as a read.
    pub releases: bool,
    pub acquires: bool,
}

/// An atomic read whose call has been made, and which runs after that. What it saw is known only by the next call.
struct Reading {
    word: Word,
    event: Event,
    /// How many releases the word had before this lane's turn, and after its subgroup's.
    before: usize,
    after: usize,
}

/// What a thread knows about the workgroup that it runs.
struct Thread {
    dispatch: u64,
    /// The workgroup's linear index, and the dispatch's width and height in workgroups.
    workgroup: u32,
    extent: [u32; 2],
    group: Workgroup,
    readings: Vec<Reading>,
    /// It has made an atomic read that may have acquired something.
    has_read: bool,
    shared: Shadow,
    pages: [Option<(u64, SharedPage)>; CACHED_PAGES],
}

thread_local! {
    static THREAD: RefCell<Thread> = const {
        RefCell::new(Thread {
            dispatch: 0,
            workgroup: 0,
            extent: [1; 2],
            group: Workgroup::new(),
            readings: Vec::new(),
            has_read: false,
            shared: Shadow::new(),
            pages: [const { None }; CACHED_PAGES],
        })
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

/// What the accesses of `sum += 1` have in common: a variable and a line, or else a byte offset.
type Statement = (Option<Step>, Result<Line, u32>);

pub struct Detector {
    /// The memory that some fence of the shader's acquires. Atomics order no other.
    acquires: Reach,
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
    handovers: Mutex<Handovers>,
    /// By the statements of the two accesses.
    findings: Mutex<FxHashMap<[Statement; 2], Arc<Finding>>>,
    _pages: Lease,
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
        acquires: Reach,
    ) -> Self {
        Detector {
            acquires,
            context,
            shared_bytes: if sites.iter().any(|(site, _)| site.space == Space::Shared) { shared_bytes } else { 0 },
            sites,
            granule_shift: granule.ilog2(),
            dispatch: AtomicU64::new(next_dispatch()),
            started: AtomicBool::new(false),
            ran_out: AtomicBool::new(false),
            handovers: Mutex::default(),
            findings: Mutex::default(),
            _pages: Lease::new(),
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
            thread.readings.clear();
            thread.has_read = false;
            thread.shared.reset((self.shared_bytes >> self.granule_shift) as usize);
        });
    }

    pub fn synchronise(event: impl FnOnce(&mut Workgroup)) {
        THREAD.with_borrow_mut(|thread| event(&mut thread.group));
    }

    /// Does what an access means for the order of others, and returns that of the caller's lane 0.
    #[inline]
    fn begin(&self, thread: &mut Thread, caller: Caller, access: Access, word: impl Fn(usize) -> Word) -> Cell {
        if access.releases || access.acquires || !thread.readings.is_empty() {
            self.hand_over(thread, caller, access, &word);
        }
        access.cell.at(thread.group.now).plus(thread.group.first.wrapping_add((caller.subgroup * LANES) as u32))
    }

    #[inline(never)]
    fn hand_over(&self, thread: &mut Thread, caller: Caller, access: Access, word: &dyn Fn(usize) -> Word) {
        let Thread { group, readings, workgroup, has_read, .. } = thread;
        let mut handovers = self.handovers.lock();
        for Reading { word, event, before, after } in readings.drain(..) {
            let now = handovers.releases(word);
            handovers.acquire(word, event, if now == after { before } else { now });
        }
        for lane in set_bits(caller.active).filter(|_| access.releases || access.acquires) {
            let (word, local) = (word(lane), (caller.subgroup * LANES + lane) as u32);
            let event = Event { workgroup: *workgroup, local, time: group.now };
            readings.extend(access.acquires.then(|| Reading {
                word,
                event,
                before: handovers.releases(word),
                after: 0,
            }));
            if let Some(horizons) = group.released(local, matches!(word, Word::Buffer(_))).filter(|_| access.releases) {
                handovers.release(word, *workgroup, horizons);
            }
        }
        readings.iter_mut().for_each(|reading| reading.after = handovers.releases(reading.word));
        *has_read |= access.acquires;
        if handovers.is_full() {
            self.run_out(&format_args!("{MAX_RECORDS} records of atomics that synchronise"));
        }
    }

    pub fn access_shared(&self, caller: Caller, access: Access, offsets: &Row<u32>) {
        THREAD.with_borrow_mut(|thread| {
            let workgroup = thread.workgroup;
            let cell = self.begin(thread, caller, access, |lane| Word::Shared { workgroup, offset: offsets[lane] });
            let Thread { group, shared, has_read, .. } = thread;
            let (shift, since, mut races) = (self.granule_shift, group.settled(Channel::Shared), Races::default());
            for part in 0..access.bytes >> shift {
                for lane in set_bits(caller.active) {
                    let (granule, new) = (((offsets[lane % LANES] >> shift) + part) as usize, cell.plus(lane as u32));
                    if !shared.try_access(granule, new, since) {
                        let excused = |old: Cell| {
                            (access.is_constant && old.site() == new.site())
                                || self.orders(group, *has_read, Channel::Shared, old, new)
                        };
                        races.add(shared.access(granule, new, group, Channel::Shared, excused), new, lane);
                    }
                }
            }
            self.report(thread, &races);
        });
    }

    pub fn access_buffer(&self, caller: Caller, access: Access, addresses: &Row<u64>) {
        THREAD.with_borrow_mut(|thread| {
            let cell = self.begin(thread, caller, access, |lane| Word::Buffer(addresses[lane]));
            let mut races = Races::default();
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
            self.run_out(&format_args!("{} MiB of shadow memory", BUDGET_BYTES >> 20));
            return waiting & (waiting - 1);
        };
        let (mut page, group) = (page.lock(), &thread.group);
        let shadow = page.shadow_for(thread.dispatch);
        for lane in set_bits(waiting).take_while(|&lane| granules[lane % LANES] / PAGE_GRANULES as u64 == number) {
            let (granule, new) = (granules[lane % LANES] as usize % PAGE_GRANULES, cell.plus(lane as u32));
            if !shadow.try_access(granule, new, 1) {
                let ordered = |old| self.orders(group, thread.has_read, Channel::Buffers, old, new);
                races.add(shadow.access(granule, new, group, Channel::Buffers, ordered), new, lane);
            }
            waiting &= waiting - 1;
        }
        page.settle();
        waiting
    }

    #[cold]
    fn run_out(&self, limit: &std::fmt::Arguments) {
        if let Some(log) = self.context.log.upgrade().filter(|_| !self.ran_out.swap(true, Ordering::Relaxed)) {
            log.warn(format!(
                "the race checker has used up its {limit}; it may miss races in the rest of the dispatch"
            ));
        }
    }

    #[inline]
    fn orders(&self, group: &Workgroup, has_read: bool, channel: Channel, earlier: Cell, new: Cell) -> bool {
        let who = new.who();
        (group.holds(earlier.who()) && group.orders(channel, earlier, who))
            || self.common_scope([earlier, new]).is_some_and(|scope| group.distance(earlier.who(), who) <= scope)
            || (has_read && self.is_handed_over(group, channel, earlier, who))
    }

    /// The narrower scope of two atomics.
    #[inline]
    fn common_scope(&self, [a, b]: [Cell; 2]) -> Option<Scope> {
        let scope = |cell: Cell| self.sites[cell.site()].0.scope.unwrap_or(Scope::Device);
        a.both_atomic(b).then(|| scope(a).min(scope(b)))
    }

    #[inline(never)]
    fn is_handed_over(&self, group: &Workgroup, channel: Channel, earlier: Cell, who: u32) -> bool {
        let size = self.context.grid.invocations();
        let earlier = Event { workgroup: earlier.who() / size, local: earlier.who() % size, time: earlier.time() };
        self.acquires.contains(if channel == Channel::Shared { Reach::SHARED } else { Reach::BUFFERS })
            && self.handovers.lock().connect(earlier, channel, who / size, group.past(group.local(who)))
    }

    #[inline]
    fn report(&self, thread: &Thread, races: &Races) {
        // A clock that has stopped cannot tell what is ordered.
        if let Some(pair) = races.first.filter(|_| thread.group.now < Cell::LAST_TIME) {
            self.report_race(pair, thread, races.lanes.count_ones());
        }
    }

    /// Either access may come first in a run, so a pair of sites is reported at the later one in the module.
    #[cold]
    fn report_race(&self, pair: [Cell; 2], thread: &Thread, count: u32) {
        let scope = self.common_scope(pair);
        let has_barrier = thread.group.holds(pair[0].who()) && pair[0].time() < thread.group.met;
        let (grid, size) = (self.context.grid, self.context.grid.invocations());
        let mut pair = pair.map(|cell| (&self.sites[cell.site()], cell.who()));
        pair.sort_by_key(|&((_, offset), who)| (offset, who));
        let [((other, other_offset), other_invocation), ((site, offset), invocation)] =
            pair.map(|(site, who)| (site, grid.compute_invocation(who / size, who % size, thread.extent)));
        let mut findings = self.findings.lock();
        let statement = |site: &AccessSite, offset| {
            (site.path.first().cloned(), self.context.source.at(offset).line().ok_or(offset))
        };
        let finding = findings
            .entry([statement(site, *offset), statement(other, *other_offset)])
            .or_insert_with(|| Finding::new(&self.context, *offset));
        finding.note_at(*offset, count, invocation, || {
            let [theirs, ours] =
                [other, site].map(|site| format!("{} {}", verb(site.kind), name(&site.path, std::iter::empty())));
            let memory = if site.space == Space::Shared { "shared memory" } else { "a buffer" };
            let hint = match scope {
                Some(scope) => format!(", for which {scope:?} scope is too narrow"),
                None if has_barrier => ", which the barrier between the accesses does not cover".into(),
                None => String::new(),
            };
 let place = self.context.source.at(*other_offset);
            format!(
                "data race on {memory}{hint}: nothing orders the {theirs} at {place}, in {other_invocation}, and this {ours}"
            )
        });
    }
}

impl CommandState for Detector {
    fn rank(&self) -> (u32, u32) {
        (0, 0)
    }

    fn end_command(&self) {
        *self.handovers.lock() = Handovers::default();
        self.dispatch.store(next_dispatch(), Ordering::Relaxed);
        self.started.store(false, Ordering::Relaxed);
    }
}
