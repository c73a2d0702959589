//! `CRANEPIPE_CHECK=race`: conflicting accesses within a dispatch that nothing orders, whichever ran first.

mod detector;
mod order;
mod shadow;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::detector::{Caller, Detector};
use super::access::Operands;
use super::callback::{self, Arguments};
use super::{Instrumenter, smallest_access};
use crate::ir::probe::{AccessKind, AccessSite, Site, Space, Synchronisation};
use crate::ir::shader::{Builtin, DescriptorSlot};
use crate::ir::{Builder, Expr, Op, Shader, Type};

/// Memory that some access of the shader's goes to.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Region {
    Shared,
    /// A buffer descriptor, with its constant index.
    Buffer(DescriptorSlot, u32),
    /// Through a device address, or a descriptor that is chosen at run time.
    Anywhere,
}

pub struct Checker {
    detector: Arc<Detector>,
    /// Each region, with the tag of each kind of access to it.
    uses: Vec<(Region, u32)>,
    /// The shader has release fences, so its atomics may order other accesses.
    releases: bool,
}

fn is_checked(site: &AccessSite) -> bool {
    matches!(site.space, Space::Shared | Space::Buffer | Space::DeviceAddress)
}

/// Whether a site is the fence of a workgroup barrier, which orders all that the fence would.
pub fn is_implied(shader: &Shader, site: u32) -> bool {
    matches!(
        shader.sites[site as usize..],
        [Site::Sync(Synchronisation::Release { to_device: false }), Site::Arrive, ..]
    )
}

impl Checker {
    pub fn new(tool: &Instrumenter, shader: &Shader) -> Checker {
        let function = &shader.function;
        let (mut sites, mut uses) = (FxHashMap::default(), FxHashSet::default());
        for (value, inst) in function.iter() {
            let Op::Probe(number) = inst.op else { continue };
            let Site::Access(site) = &shader.sites[number as usize] else { continue };
            let base = function.args(value)[1];
            let region =
                match (site.space, function.op(base), function.args(base).first().and_then(|&i| function.bits(i))) {
                    _ if !is_checked(site) => continue,
                    (Space::Shared, ..) => Region::Shared,
                    (_, Some(Op::BufferBase(slot)), Some(index)) => Region::Buffer(slot, index as u32),
                    _ => Region::Anywhere,
                };
            uses.insert((region, shadow::tag(0, site.kind)));
            sites.insert(number, (site.clone(), inst.location.0));
        }
        let mut uses = Vec::from_iter(uses);
        uses.sort_unstable();
        let is_release = |(number, site)| {
            matches!(site, &Site::Sync(Synchronisation::Release { .. })) && !is_implied(shader, number)
        };
        let releases = (0..).zip(&shader.sites).any(is_release);
        let detector = Detector::new(tool.context.clone(), sites, shader.shared_bytes, smallest_access(function));
        Checker { detector: Arc::new(detector), uses, releases }
    }

    /// Whether any access of the shader's could conflict with this one. It spares the buffers that are only read.
    fn may_conflict<'b>(&self, b: &'b Builder, site: &AccessSite, access: &Operands<'_, 'b>) -> Expr<'b> {
        let tag = shadow::tag(0, site.kind);
        let overlaps = |region| match (region, site.space) {
            (Region::Shared, space) | (_, space @ Space::Shared) => {
                b.bool(region == Region::Shared && space == Space::Shared)
            }
            (Region::Buffer(slot, index), Space::Buffer) => {
                let base = b.op(Op::BufferBase(slot), Type::I64, &[b.u32(index)]);
                let size = b.op(Op::BufferSize(slot), Type::I32, &[b.u32(index)]);
                base.ult(access.base + access.size.uconvert(Type::I64))
                    & access.base.ult(base + size.uconvert(Type::I64))
            }
            _ => b.bool(true),
        };
        let synchronises = self.releases && matches!(site.kind, AccessKind::AtomicRead | AccessKind::AtomicWrite);
        let conflicting = self.uses.iter().filter(|&&(_, other)| shadow::conflict(tag, other));
        conflicting.fold(b.bool(synchronises), |any, &(region, _)| any | overlaps(region))
    }

    /// `allowed` is false where the bounds checker has stopped the access.
    pub fn access<'b>(
        &self,
        tool: &Instrumenter,
        number: u32,
        site: &AccessSite,
        access: &Operands<'_, 'b>,
        allowed: Expr<'b>,
    ) {
        let b = allowed.b;
        if !is_checked(site) {
            return;
        }
        // The components of a column of a row-major matrix have other columns' between them.
        let bytes = if site.stride == site.component_bytes { site.bytes } else { site.component_bytes };
        b.if_then(self.may_conflict(b, site, access) & access.in_bounds & allowed, || {
            for start in (0..=site.bytes - bytes).step_by(site.stride as usize) {
                self.record(
                    tool,
                    shadow::tag(number, site.kind),
                    AccessSite { bytes, ..site.clone() },
                    access.base,
                    access.offset + start,
                );
            }
        });
    }

    fn record<'b>(&self, tool: &Instrumenter, tag: u32, site: AccessSite, base: Expr<'b>, offset: Expr<'b>) {
        let detector = self.detector.clone();
        if site.space == Space::Shared {
            return call(tool, base.b, &[offset], move |caller, arguments| {
                detector.access_shared(caller, tag, &site, &arguments.words());
            });
        }
        call(tool, base.b, &[base, offset], move |caller, arguments| {
            let (bases, offsets) = (arguments.longs(), arguments.words());
            let addresses = std::array::from_fn(|lane| bases[lane].wrapping_add_signed((offsets[lane] as i32).into()));
            detector.access_buffer(caller, tag, &site, &addresses);
        });
    }

    pub fn synchronise(&self, tool: &Instrumenter, b: &Builder, event: Synchronisation) {
        let detector = self.detector.clone();
        call(tool, b, &[], move |caller, _| {
            detector.synchronise(caller, |group, subgroup| match event {
                Synchronisation::Depart => group.leave_barrier(subgroup),
                Synchronisation::Subgroup => group.leave_subgroup_barrier(subgroup),
                Synchronisation::Release { to_device } => group.fence(subgroup, to_device),
            });
        });
    }
}

fn call<'b>(
    tool: &Instrumenter,
    b: &'b Builder,
    operands: &[Expr<'b>],
    body: impl Fn(&Caller, &mut Arguments) + Send + Sync + 'static,
) {
    let get = |builtin| b.op(Op::Builtin(builtin), Type::I32, &[]);
    let [x, y, z] = [0, 1, 2].map(|axis| get(Builtin::WorkgroupId(axis)));
    let [columns, rows] = [0, 1].map(|axis| get(Builtin::NumWorkgroups(axis)));
    let caller = [x + columns * (y + rows * z), get(Builtin::SubgroupId), columns, rows];
    callback::call(b, tool.log, &[&caller, operands].concat(), 0, move |arguments| {
        let [workgroup, subgroup, columns, rows] = std::array::from_fn(|_| arguments.uniform());
        body(&Caller { active: arguments.active, workgroup, subgroup, extent: [columns, rows] }, arguments);
    });
}
