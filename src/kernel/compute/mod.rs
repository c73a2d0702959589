//! The compute kernel: a shader inside loops over a run of workgroups and their subgroups.
//!
//! Argument 0 is the `Bindings` and argument 1 the address of a [`Run`]. Argument 2 is 1 if no other thread runs
//! workgroups meanwhile.

pub mod addresses;
mod counter;
mod ids;
mod strides;
mod tally;

use std::mem::offset_of;

use smallvec::smallvec;

use super::bindings::BindingLowering;
use crate::ir::shader::{Builtin, ImageAction, ImageFlags, Lod};
use crate::ir::{
    Access, AccessFlags, AtomicOp, Builder, Expr, Function, LANES, Op, Shader, Type, Value, Values, inline,
};
use crate::resource::PipelineLayout;
use counter::Counter;
use ids::Index;
pub use strides::{CROWDING_BYTES, NEAR_BYTES};
use tally::Tally;

const SUBGROUP: u32 = LANES as u32;
/// Shared memory is zeroed this many bytes a round.
const CLEAR_STEP: u32 = 256;

/// Workgroups that are neighbours along x.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Run {
    /// The first one's id.
    pub first: [u32; 3],
    /// From 1 to [`Run::MOST`].
    pub length: u32,
    /// The size of the whole dispatch.
    pub count: [u32; 3],
    /// With [`Packing::Bands`], each workgroup heads a column of this many, in a band of that width.
    pub height: u32,
    pub width: u32,
}

impl Run {
    /// Keeps a run's invocations countable in 32 bits.
    pub const MOST: u32 = 1 << 16;
}

/// Which invocations share a subgroup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// Sixteen consecutive ones of one workgroup, as a shader may observe.
    Workgroup,
    /// Sixteen neighbours along x, across workgroups: small workgroups fill the lanes, and narrow ones read whole rows.
    Rows,
    /// Neighbours along y in one workgroup, for a shader whose x picks the row of a matrix.
    Columns,
    /// As `Workgroup`, but the same subgroup of a column of workgroups runs in turn, since they share cache lines.
    Bands(Banding),
}

/// Where the rows of a band come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Banding {
    AlongY,
    /// The shader divides x into rows and columns, and this access goes down the columns.
    Flat(Value),
}

impl Packing {
    /// For a shader that does not wait for other workgroups.
    pub fn choose(shader: &Shader) -> Self {
        let [x, y, z] = shader.workgroup_size;
        let reads = |builtin| shader.function.contains(|op| op == Op::Builtin(builtin));
        let reads_workgroup = reads(Builtin::WorkgroupId(0));
        let pays = match x * y * z {
            ..SUBGROUP => reads_workgroup || reads(Builtin::GlobalInvocationId(0)),
            // A shader that reads the workgroup's id gains more from its being uniform.
            _ => x >= 4 && y * z > 1 && !x.is_multiple_of(SUBGROUP) && !reads_workgroup,
        };
        let observable = shader.modes.observes_subgroup || shader.function.contains(observes_neighbours);
        let prefers_columns = || {
            let [along_x, along_y] = strides::scattered_accesses(shader).along;
            along_y.saturating_mul(2) < along_x
        };
        let may_turn = x > 1 && y.is_multiple_of(SUBGROUP / 2) && !shader.modes.observes_subgroup;
        match () {
            _ if may_turn && !shader.function.contains(depends_on_lanes) && prefers_columns() => Self::Columns,
            _ if pays && !observable => Self::Rows,
            _ => Self::Workgroup,
        }
    }
}

impl Banding {
    /// For a shader that would otherwise have [`Packing::Workgroup`], and does not wait for other workgroups.
    pub fn choose(shader: &Shader) -> Option<Self> {
        let [x, y, z] = shader.workgroup_size;
        // Atomics gain more from tallies and pacing, and an image's rows do not crowd a cache.
        let hinders =
            |op| observes_neighbours(op) || matches!(op, Op::Atomic(..) | Op::ImageRead(_) | Op::ImageWrite(_));
        (x >= SUBGROUP && y < SUBGROUP && !shader.modes.observes_subgroup && !shader.function.contains(hinders))
            .then_some(())?;
        let scattered = strides::scattered_accesses(shader);
        let flat = scattered.unflattened.filter(|_| y * z == 1).map(Self::Flat);
        scattered.shares_lines_along_y.then_some(Self::AlongY).or(flat)
    }
}

fn observes_neighbours(op: Op) -> bool {
    match op {
        Op::ImageRead(image) => matches!(image.lod, Lod::Implicit | Lod::Bias) || image.action == ImageAction::QueryLod,
        Op::ImageWrite(_) => false,
        _ => matches!(op, Op::Barrier | Op::Shared) || depends_on_lanes(op),
    }
}

/// Images count, since their rows lie along x.
fn depends_on_lanes(op: Op) -> bool {
    use Op::*;
    matches!(op, Lane | Swizzle(_) | Call(_) | ImageRead(_) | ImageWrite(_) | Builtin(self::Builtin::SubgroupId))
}

/// Whether a loop looks at what other workgroups write, as a look-back scan or a lock does.
pub fn may_wait_for_others(function: &Function) -> bool {
    let used = function.used();
    let (partners, mut loop_end) = (function.partners(), 0);
    function.iter().any(|(value, inst)| {
        let sees_others = match inst.op {
            Op::Loop => {
                loop_end = loop_end.max(partners[value.index()].index());
                false
            }
            Op::Load(access) => access.flags & (AccessFlags::VOLATILE | AccessFlags::OWNED) == AccessFlags::VOLATILE,
            Op::Atomic(_, access) => !access.flags.contains(AccessFlags::OWNED),
            Op::ImageRead(image) => image.flags.contains(ImageFlags::VOLATILE),
            Op::ImageWrite(_) => true,
            _ => false,
        };
        sees_others && used[value.index()] && value.index() < loop_end
    })
}

/// Where shared memory may stop being all zeros. Stores before that, such as WGSL's initialisers, change nothing.
fn first_shared_write(function: &Function) -> Value {
    let partners = function.partners();
    let mut outermost_loop: Option<Value> = None;
    for (value, inst) in function.iter() {
        outermost_loop = outermost_loop.filter(|opener| value < partners[opener.index()]);
        let may_write = match inst.op {
            Op::Store(access) if access.flags.contains(AccessFlags::OWNED) => {
                function.op(function.args(value)[0]) != Some(Op::Shared)
                    || function.bits(function.args(value)[3]) != Some(0)
            }
            Op::Atomic(_, access) => access.flags.contains(AccessFlags::OWNED),
            op => matches!(op, Op::Call(_)),
        };
        if may_write {
            return outermost_loop.unwrap_or(value);
        }
        outermost_loop = outermost_loop.or((inst.op == Op::Loop).then_some(value));
    }
    Value::inst(function.len())
}

pub fn build(shader: &Shader, layout: &PipelineLayout, packing: Packing) -> Function {
    let b = Builder::new();
    let mut kernel = Kernel::new(&b, shader, layout);
    let invocations = kernel.length * shader.invocations();
    kernel.tallies = Tally::begin_all(&shader.function, &kernel.bindings, invocations);
    if packing == Packing::Rows {
        kernel.by_rows();
    } else {
        kernel.counter = kernel.tallies.is_empty().then(|| Counter::new(&b, shader)).flatten();
        kernel.by_workgroup(packing);
    }
    kernel.tallies.iter().for_each(Tally::merge);
    drop(kernel);
    b.finish()
}

struct Kernel<'a, 'b> {
    b: &'b Builder,
    shader: &'a Shader,
    bindings: BindingLowering<'a, 'b>,
    shared: Expr<'b>,
    counter: Option<Counter<'b>>,
    tallies: Vec<Tally<'b>>,
    first: [Expr<'b>; 3],
    length: Expr<'b>,
}

/// Who the lanes are.
struct Invocation<'b> {
    workgroup: [Expr<'b>; 3],
    local: [Expr<'b>; 3],
    global: [Expr<'b>; 3],
    index: Expr<'b>,
    subgroup: Expr<'b>,
}

impl<'a, 'b> Kernel<'a, 'b> {
    fn new(b: &'b Builder, shader: &'a Shader, layout: &'a PipelineLayout) -> Self {
        // Vector loads may reach 64 bytes past the last variable.
        let shared_bytes =
            if shader.shared_bytes > 0 { shader.shared_bytes.next_multiple_of(CLEAR_STEP) + 64 } else { 0 };
        Self {
            b,
            shader,
            bindings: BindingLowering::new(layout, b.arg(0)),
            shared: b.scratch(shared_bytes),
            counter: None,
            tallies: Vec::new(),
            first: [0, 1, 2].map(|axis| run_field(b, offset_of!(Run, first) + 4 * axis)),
            length: run_field(b, offset_of!(Run, length)),
        }
    }

    fn by_workgroup(&self, packing: Packing) {
        let (b, size) = (self.b, self.shader.workgroup_size);
        let invocations: u32 = size.iter().product();
        b.for_range(b.u32(0), self.length, 1, |step, _| {
            let head = [self.first[0] + step, self.first[1], self.first[2]];
            self.clear_shared();
            self.for_subgroups(invocations.div_ceil(SUBGROUP), |subgroup| {
                let index = Index::consecutive(subgroup * SUBGROUP);
                let (local, local_index) = self.local_ids(index, packing);
                let all_live = invocations.is_multiple_of(SUBGROUP);
                let live = if all_live { b.bool(true) } else { index.value().ult(invocations) };
                self.down_band(packing, head, |workgroup| {
                    let invocation = Invocation {
                        workgroup,
                        local: local.map(Index::value),
                        global: [0, 1, 2].map(|axis| local[axis].plus(workgroup[axis] * size[axis])),
                        index: local_index,
                        subgroup,
                    };
                    b.if_then(live, || self.run_shader(&invocation));
                });
            });
        });
    }

    fn down_band(&self, packing: Packing, [x, y, z]: [Expr<'b>; 3], body: impl FnOnce([Expr<'b>; 3])) {
        let Packing::Bands(banding) = packing else { return body([x, y, z]) };
        let [height, width] = [offset_of!(Run, height), offset_of!(Run, width)].map(|at| run_field(self.b, at));
        self.b.for_range(self.b.u32(0), height, 1, |row, _| match banding {
            Banding::AlongY => body([x, y + row, z]),
            Banding::Flat(_) => body([x + row * width, y, z]),
        });
    }

    /// The local id and index of the invocations in these positions of the workgroup.
    fn local_ids(&self, position: Index<'b>, packing: Packing) -> ([Index<'b>; 3], Expr<'b>) {
        let (b, size @ [width, height, depth]) = (self.b, self.shader.workgroup_size);
        if size == [1; 3] {
            return ([Index::uniform(b.u32(0)); 3], b.u32(0));
        }
        if packing == Packing::Columns {
            let [y, x, z] = position.coordinates([height, width, depth]);
            return ([x, y, z], (z.value() * height + y.value()) * width + x.value());
        }
        if !self.shader.modes.derivative_quads || width % 2 + height % 2 != 0 {
            return (position.coordinates(size), position.value());
        }
        let [x, y, z] = position.divide(4).0.coordinates([width / 2, height / 2, depth]).map(Index::value);
        let (x, y) = (x * 2 + (b.lane() & 1), y * 2 + (b.lane() >> 1 & 1));
        ([x, y, z].map(Index::varying), (z * height + y) * width + x)
    }

    fn by_rows(&self) {
        let (b, [width, height, depth]) = (self.b, self.shader.workgroup_size);
        let row_length = self.length * width;
        b.for_range(b.u32(0), row_length, SUBGROUP, |start, _| {
            let column = Index::consecutive(start);
            let (step, x) = column.divide(width);
            b.if_then(column.value().ult(row_length), || {
                self.repeat(height * depth, |row| {
                    let [y, z] = Index::uniform(row).coordinates([height, depth]).map(Index::value);
                    let [first_x, first_y, first_z] = self.first;
                    self.run_shader(&Invocation {
                        workgroup: [step.plus(first_x), first_y, first_z],
                        local: [x.value(), y, z],
                        global: [column.plus(first_x * width), first_y * height + y, first_z * depth + z],
                        index: x.plus(row * width),
                        subgroup: b.u32(0),
                    });
                });
            });
        });
    }

    fn repeat(&self, count: u32, body: impl FnOnce(Expr<'b>)) {
        match count {
            1 => body(self.b.u32(0)),
            _ => self.b.for_range(self.b.u32(0), count, 1, |index, _| body(index)),
        }
    }

    fn for_subgroups(&self, count: u32, body: impl FnOnce(Expr<'b>)) {
        if count == 1 || !(self.counter.is_some() || self.shader.function.contains(|op| op == Op::Barrier)) {
            return self.repeat(count, body);
        }
        body(self.b.begin_subgroups(self.b.u32(count), count).1);
        self.b.end();
    }

    /// Zeroing makes a read of unwritten shared memory the same on every run.
    fn clear_shared(&self) {
        let b = self.b;
        if self.shader.shared_bytes == 0 {
            return;
        }
        b.for_range(b.u32(0), self.shader.shared_bytes, CLEAR_STEP, |start, _| {
            for part in (0..CLEAR_STEP).step_by(4 * LANES) {
                b.store(
                    AccessFlags::OWNED | AccessFlags::SAFE,
                    self.shared,
                    start + part + b.lane() * 4,
                    true,
                    b.u32(0),
                );
            }
        });
        b.effect(Op::LaneFence, &[]);
    }

    fn run_shader(&self, invocation: &Invocation<'b>) {
        let one_subgroup = self.shader.invocations() <= SUBGROUP;
        let still_zero = first_shared_write(&self.shader.function);
        inline(self.b, &self.shader.function, |value, op, ty, args| match op {
            Op::Store(access) if access.flags.contains(AccessFlags::OWNED) && value < still_zero => Some(Values::new()),
            Op::Builtin(builtin) => Some(smallvec![self.builtin(builtin, ty, invocation)]),
            Op::Shared => Some(smallvec![self.shared]),
            Op::Atomic(op, access) if let Some(tally) = self.tallies.iter().find(|it| it.sites.contains(&value)) => {
                tally.update(args, || _ = self.device_atomic(op, access, ty, args));
                Some(smallvec![self.b.u32(0)])
            }
            Op::Atomic(..) if let Some(counter) = self.counter.as_ref().filter(|it| it.site == value) => {
                Some(smallvec![counter.add(op, args)])
            }
            Op::Atomic(op, access) if !access.flags.contains(AccessFlags::OWNED) => {
                Some(smallvec![self.device_atomic(op, access, ty, args)])
            }
            Op::Barrier if one_subgroup => {
                self.b.effect(Op::LaneFence, &[]);
                Some(Values::new())
            }
            _ => self.bindings.lower(op, args),
        });
    }

    /// A thread that works alone needs no lock.
    fn device_atomic(&self, op: AtomicOp, access: Access, ty: Type, args: &[Expr<'b>]) -> Expr<'b> {
        let with = |flags| [self.b.op(Op::Atomic(op, Access { flags, ..access }), ty, args)];
        let is_alone = self.b.arg(2).differs(0);
        self.b.if_else(is_alone, || with(access.flags | AccessFlags::ALONE), || with(access.flags))[0]
    }

    fn builtin(&self, builtin: Builtin, ty: Type, invocation: &Invocation<'b>) -> Expr<'b> {
        match builtin {
            Builtin::LocalInvocationId(axis) => invocation.local[usize::from(axis)],
            Builtin::GlobalInvocationId(axis) => invocation.global[usize::from(axis)],
            Builtin::WorkgroupId(axis) => invocation.workgroup[usize::from(axis)],
            Builtin::NumWorkgroups(axis) => run_field(self.b, offset_of!(Run, count) + 4 * usize::from(axis)),
            Builtin::LocalInvocationIndex => invocation.index,
            Builtin::SubgroupId => invocation.subgroup,
            _ => self.b.zero(ty),
        }
    }
}

fn run_field(b: &Builder, offset: usize) -> Expr<'_> {
    b.field(Type::I32, b.arg(1), offset)
}
