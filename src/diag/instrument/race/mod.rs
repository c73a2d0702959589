//! `CRANEPIPE_CHECK=race`: conflicting accesses within a dispatch that nothing orders, whichever ran first.
//!
//! An access is checked only if some access of the shader's could conflict with it. That spares the buffers that are
//! only read, and the shared memory that is only read between two barriers.

mod cell;
mod detector;
mod intervals;
mod order;
mod shadow;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::cell::Cell;
use self::detector::{Access, Caller, Covered, Detector};
use self::intervals::Intervals;
use super::access::Operands;
use super::barrier::Barriers;
use super::callback::{self, Arguments};
use super::{Instrumenter, MAX_SUBGROUPS, smallest_access};
use crate::ir::probe::{AccessKind, AccessSite, Site, Space, Synchronisation};
use crate::ir::shader::{Builtin, DescriptorSlot};
use crate::ir::{Builder, Expr, Function, Op, Shader, Type, Value};

/// Memory that some access of the shader's goes to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Region {
    Shared,
    /// A buffer descriptor, with its constant index.
    Buffer(DescriptorSlot, u32),
    /// Through a device address, or a descriptor that is chosen at run time.
    Anywhere,
}

/// What is known about an access before it runs.
#[derive(Clone, Copy)]
struct Checked {
    number: usize,
    intervals: Intervals,
    is_constant: bool,
}

pub struct Checker {
    detector: Arc<Detector>,
    barriers: Barriers,
    probes: FxHashMap<Value, Checked>,
    /// The intervals in which each region has each kind of access.
    uses: BTreeMap<(Region, AccessKind), Intervals>,
    /// The shader has release fences, so its atomics may order other accesses.
    releases: bool,
}

fn region(function: &Function, site: &AccessSite, base: Value) -> Option<Region> {
    match (site.space, function.op(base), function.args(base).first().and_then(|&index| function.bits(index))) {
        (Space::Shared, ..) => Some(Region::Shared),
        (Space::Buffer, Some(Op::BufferBase(slot)), Some(index)) => Some(Region::Buffer(slot, index as u32)),
        (Space::Buffer | Space::DeviceAddress, ..) => Some(Region::Anywhere),
        _ => None,
    }
}

fn covered(shader: &Shader) -> Covered {
    shader.sites.iter().fold(Covered::default(), |all, site| match *site {
        Site::Covers { buffers, shared } => Covered { buffers: all.buffers || buffers, shared: all.shared || shared },
        _ => all,
    })
}

/// Whether the stores that follow a write's probe have constant values.
fn stores_constants(function: &Function, probe: Value) -> bool {
    let after = (probe.index() + 1..function.len()).map(Value::inst);
    let own = after.take_while(|&value| {
        function.inst(value).location == function.inst(probe).location
            && !matches!(function.op(value), Some(Op::Probe(_)))
    });
    own.filter(|&value| matches!(function.op(value), Some(Op::Store(_))))
        .all(|store| function.args(store)[3].is_constant())
}

impl Checker {
    /// Emits the call that starts each workgroup.
    pub fn new(tool: &Instrumenter, b: &Builder, shader: &Shader, barriers: Barriers) -> Checker {
        let (function, covered) = (&shader.function, covered(shader));
        let mut intervals = intervals::of_probes(function);
        if !covered.shared {
            intervals.values_mut().for_each(|intervals| *intervals = Intervals::MAX);
        }
        let (mut sites, mut probes, mut uses) = (Vec::new(), FxHashMap::default(), BTreeMap::new());
        for (value, inst) in function.iter() {
            if let Op::Probe(number) = inst.op
                && let Site::Access(site) = &shader.sites[number as usize]
                && let Some(region) = region(function, site, function.args(value)[1])
            {
                *uses.entry((region, site.kind)).or_default() |= intervals[&value];
                let is_constant = site.kind == AccessKind::Write && stores_constants(function, value);
                probes.insert(value, Checked { number: sites.len(), intervals: intervals[&value], is_constant });
                sites.push((site.clone(), inst.location.0));
            }
        }
        if sites.len() > Cell::SITES {
            tool.log.warn(format!("the race checker covers only the first {} accesses of a shader", Cell::SITES));
            probes.retain(|_, checked| checked.number < Cell::SITES);
        }
        let is_release = |site: &Site| matches!(site, Site::Sync(Synchronisation::Release { .. }));
        let detector = Arc::new(Detector::new(
            tool.context.clone(),
            sites,
            shader.shared_bytes,
            smallest_access(function),
            covered,
        ));
        start_workgroups(tool, b, detector.clone());
        Checker { detector, barriers, probes, uses, releases: shader.sites.iter().any(is_release) }
    }

    fn may_conflict<'b>(&self, site: &AccessSite, access: &Operands<'_, 'b>, intervals: Intervals) -> Expr<'b> {
        let b = access.base.b;
        let overlaps = |region, others: Intervals| match (region, site.space) {
            (Region::Shared, Space::Shared) => b.bool(intervals & others != 0),
            (Region::Shared, _) | (_, Space::Shared) => b.bool(false),
            (Region::Buffer(slot, index), Space::Buffer) => {
                let base = b.op(Op::BufferBase(slot), Type::I64, &[b.u32(index)]);
                let size = b.op(Op::BufferSize(slot), Type::I32, &[b.u32(index)]);
                base.ult(access.base + access.size.uconvert(Type::I64))
                    & access.base.ult(base + size.uconvert(Type::I64))
            }
            _ => b.bool(true),
        };
        let synchronises = self.releases && matches!(site.kind, AccessKind::AtomicRead | AccessKind::AtomicWrite);
        let conflicting =
            self.uses.iter().filter(|&(&(_, kind), _)| Cell::new(0, kind).conflicts(Cell::new(0, site.kind)));
        conflicting.fold(b.bool(synchronises), |any, (&(region, _), &others)| any | overlaps(region, others))
    }

    /// `allowed` is false where the bounds checker has stopped the access.
    pub fn access<'b>(
        &self,
        tool: &Instrumenter,
        probe: Value,
        site: &AccessSite,
        operands: &Operands<'_, 'b>,
        allowed: Expr<'b>,
    ) {
        let (b, Some(&Checked { number, intervals, is_constant })) = (allowed.b, self.probes.get(&probe)) else {
            return;
        };
        // The components of a column of a row-major matrix have other columns' between them.
        let bytes = if site.stride == site.component_bytes { site.bytes } else { site.component_bytes };
        let access = Access { cell: Cell::new(number, site.kind), kind: site.kind, bytes, is_constant };
        b.if_then(self.may_conflict(site, operands, intervals), || {
            let lanes = (operands.in_bounds & allowed).ballot();
            for start in (0..=site.bytes - bytes).step_by(site.stride as usize) {
                let base = (site.space != Space::Shared).then_some(operands.base);
                self.record(tool, access, lanes, base, operands.offset + start);
            }
        });
    }

    fn record<'b>(
        &self,
        tool: &Instrumenter,
        access: Access,
        lanes: Expr<'b>,
        base: Option<Expr<'b>>,
        offset: Expr<'b>,
    ) {
        let detector = self.detector.clone();
        let Some(base) = base else {
            return self.call(tool, lanes, &[offset], move |caller, arguments| {
                detector.access_shared(caller, access, &arguments.words());
            });
        };
        self.call(tool, lanes, &[base, offset], move |caller, arguments| {
            let (bases, offsets) = (arguments.longs(), arguments.words());
            let addresses = std::array::from_fn(|lane| bases[lane].wrapping_add_signed((offsets[lane] as i32).into()));
            detector.access_buffer(caller, access, &addresses);
        });
    }

    pub fn synchronise(&self, tool: &Instrumenter, b: &Builder, event: Synchronisation) {
        self.call(tool, b.bool(true).ballot(), &[], move |caller, _| Detector::synchronise(caller, event));
    }

    fn call<'b>(
        &self,
        tool: &Instrumenter,
        lanes: Expr<'b>,
        operands: &[Expr<'b>],
        body: impl Fn(Caller, &mut Arguments) + Send + Sync + 'static,
    ) {
        let b = lanes.b;
        let caller = [lanes | builtin(b, Builtin::SubgroupId) << u16::BITS, self.barriers.passed(b)];
        callback::call(b, tool.log, &[&caller, operands].concat(), 0, move |arguments| {
            let [who, barriers_passed] = std::array::from_fn(|_| arguments.uniform());
            body(
                Caller { active: who as u16, subgroup: (who >> u16::BITS) as usize % MAX_SUBGROUPS, barriers_passed },
                arguments,
            );
        });
    }
}

fn builtin(b: &Builder, builtin: Builtin) -> Expr<'_> {
    b.op(Op::Builtin(builtin), Type::I32, &[])
}

/// A workgroup's first subgroup is the first to run.
fn start_workgroups(tool: &Instrumenter, b: &Builder, detector: Arc<Detector>) {
    b.if_then(builtin(b, Builtin::SubgroupId).equals(0), || {
        let [x, y, z] = [0, 1, 2].map(|axis| builtin(b, Builtin::WorkgroupId(axis)));
        let [columns, rows] = [0, 1].map(|axis| builtin(b, Builtin::NumWorkgroups(axis)));
        callback::call(b, tool.log, &[x + columns * (y + rows * z), columns, rows], 0, move |arguments| {
            let [workgroup, columns, rows] = std::array::from_fn(|_| arguments.uniform());
            detector.start_workgroup(workgroup, [columns, rows]);
        });
    });
}
