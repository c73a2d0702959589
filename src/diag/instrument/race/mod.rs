//! `CRANEPIPE_CHECK=race`: conflicting accesses within a dispatch that nothing orders, whichever ran first.
//!
//! An access is checked only if some access of the shader's could conflict with it. That spares the buffers that are
//! only read, and the shared memory that is only read between two barriers.

mod cell;
mod detector;
mod handover;
mod intervals;
mod order;
mod shadow;
mod survey;

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::cell::Cell;
use self::detector::{Access, Caller, Detector};
use self::intervals::Intervals;
use self::survey::{Survey, stores_constants};
use super::access::Operands;
use super::callback::{self, Arguments};
use super::{Instrumenter, MAX_SUBGROUPS, builtin, smallest_access};
use crate::ir::probe::{AccessKind, AccessSite, Reach, Scope, Site, Space};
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
    access: Access,
    intervals: Intervals,
}

pub struct Checker {
    detector: Arc<Detector>,
    survey: Survey,
    probes: FxHashMap<Value, Checked>,
    /// The intervals in which each region has each kind of access.
    uses: BTreeMap<(Region, Cell), Intervals>,
}

fn region(function: &Function, site: &AccessSite, base: Value) -> Option<Region> {
    match (site.space, function.op(base), function.args(base).first().and_then(|&index| function.bits(index))) {
        (Space::Shared, ..) => Some(Region::Shared),
        (Space::Buffer, Some(Op::BufferBase(slot)), Some(index)) => Some(Region::Buffer(slot, index as u32)),
        (Space::Buffer | Space::DeviceAddress, ..) => Some(Region::Anywhere),
        _ => None,
    }
}

impl Checker {
    /// Emits the call that starts each workgroup.
    pub fn new(tool: &Instrumenter, b: &Builder, shader: &Shader) -> Checker {
        let (function, survey) = (&shader.function, Survey::new(shader));
        let intervals = intervals::of_probes(function, |barrier| survey.barriers[&barrier].contains(Reach::SHARED));
        let (mut sites, mut probes, mut uses) = (Vec::new(), FxHashMap::default(), BTreeMap::new());
        let hands_over = survey.hands_over();
        for (value, inst) in function.iter() {
            if let Some(Site::Access(site)) = shader.site(inst.op)
                && let Some(region) = region(function, site, function.args(value)[1])
            {
                let kind = survey.kind(site);
                let sharers = if region == Region::Shared { Scope::Workgroup } else { Scope::Device };
                let cell =
                    Cell::new(sites.len() % Cell::SITES, kind).narrow_if(site.scope.is_some_and(|it| it < sharers));
                *uses.entry((region, cell.kind())).or_default() |= intervals[&value];
                let access = Access {
                    cell,
                    // The components of a column of a row-major matrix have other columns' between them.
                    bytes: if site.stride == site.component_bytes { site.bytes } else { site.component_bytes },
                    is_constant: kind == AccessKind::Write && stores_constants(function, value),
                    releases: hands_over && kind == AccessKind::AtomicWrite,
                    acquires: hands_over && survey.observes(function, value, kind),
                };
                probes.extend(
                    (sites.len() < Cell::SITES).then_some((value, Checked { access, intervals: intervals[&value] })),
                );
                sites.push((site.clone(), inst.location.0));
            }
        }
        if sites.len() > Cell::SITES {
            tool.log.warn(format!("the race checker covers only the first {} accesses of a shader", Cell::SITES));
        }
        let (context, granule) = (tool.context.clone(), smallest_access(function));
        let detector = Arc::new(Detector::new(context, sites, shader.shared_bytes, granule, survey.acquires));
        start_workgroups(tool, b, detector.clone());
        Checker { detector, survey, probes, uses }
    }

    fn may_conflict<'b>(&self, site: &AccessSite, access: &Operands<'_, 'b>, checked: Checked) -> Expr<'b> {
        let Checked { access: Access { cell, releases, acquires, .. }, intervals } = checked;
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
        let conflicting = self.uses.iter().filter(|&(&(_, kind), _)| kind.conflicts(cell));
        conflicting.fold(b.bool(releases || acquires), |any, (&(region, _), &others)| any | overlaps(region, others))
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
        let (b, Some(&checked @ Checked { access, .. })) = (allowed.b, self.probes.get(&probe)) else { return };
        b.if_then(self.may_conflict(site, operands, checked), || {
            let lanes = (operands.in_bounds & allowed).ballot();
            for start in (0..=site.bytes - access.bytes).step_by(site.stride as usize) {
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

    /// For the first subgroup that leaves the barrier.
    pub fn barrier(&self, tool: &Instrumenter, b: &Builder, barrier: Value) {
        let reach = self.survey.barriers[&barrier];
        callback::call(b, tool.log, &[], 0, move |_| Detector::synchronise(|group| group.pass_barrier(reach)));
    }

    pub fn subgroup_barrier(&self, tool: &Instrumenter, b: &Builder) {
        self.call(tool, b.bool(true).ballot(), &[], |caller, _| {
            Detector::synchronise(|group| group.pass_subgroup_barrier(caller.subgroup, caller.active));
        });
    }

    pub fn fence(&self, tool: &Instrumenter, b: &Builder, probe: Value) {
        let Some(&reach) = self.survey.fences.get(&probe) else { return };
        self.call(tool, b.bool(true).ballot(), &[], move |caller, _| {
            Detector::synchronise(|group| group.pass_fence(caller.subgroup, caller.active, reach));
        });
    }

    fn call<'b>(
        &self,
        tool: &Instrumenter,
        lanes: Expr<'b>,
        operands: &[Expr<'b>],
        body: impl Fn(Caller, &mut Arguments) + Send + Sync + 'static,
    ) {
        let b = lanes.b;
        let caller = [lanes | builtin(b, Builtin::SubgroupId) << u16::BITS];
        callback::call(b, tool.log, &[&caller, operands].concat(), 0, move |arguments| {
            let who = arguments.uniform();
            body(Caller { active: who as u16, subgroup: (who >> u16::BITS) as usize % MAX_SUBGROUPS }, arguments);
        });
    }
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
