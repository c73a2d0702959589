//! What the kernels of all stages before rasterization share: their argument, and the lowering of common ops.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};
use smallvec::smallvec;

use super::record::{PACK_WORDS, POSITION, RecordLayout};
use crate::diag::config;
use crate::ir::shader::{Builtin, Stage};
use crate::ir::variance::{Place, Variance};
use crate::ir::{self, AccessFlags, Builder, Expr, Function, Label, Op, ROW_BYTES, Shader, Type, Values, passes};
use crate::kernel::bindings::BindingLowering;
use crate::kernel::context::in_driver_context;
use crate::resource::PipelineLayout;

/// A stage's first argument. An item is what one lane works on.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct StageJob {
    pub bindings: u64,
    /// The previous stage's records.
    pub input: u64,
    /// Where the first chunk of records goes.
    pub output: u64,
    /// Lists of words, as each stage defines them, padded to whole chunks.
    pub lists: [u64; 3],
    /// At least one.
    pub items: u32,
    pub view: u32,
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub patch_vertices: u32,
    /// The draw's place in its pass, and these items' place in the draw.
    pub order: [u32; 2],
}

/// A shader, and the layout that its descriptors follow.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub shader: &'a Shader,
    pub layout: &'a PipelineLayout,
    /// What [`prepare`] said of the shader before image code went in, which is safe on any lane.
    pub needs_mask: bool,
}

/// Tidies a shader that has something to gain from a closer look, and says whether it must not run on lanes that stand
/// for nothing, as opposed to only wasting them.
pub fn prepare(shader: &mut Shader) -> bool {
    let has_loop = shader.function.contains(|op| op == Op::Loop);
    let image_reads = shader.function.iter().filter(|(_, inst)| matches!(inst.op, Op::ImageRead(_))).count();
    let gains = matches!(shader.stage, Stage::Vertex | Stage::Fragment) && (has_loop || image_reads > 1);
    // A fault that this finds is found again, and reported, when a kernel is compiled.
    let tidy =
        || in_driver_context(|| passes::tidy(shader.function.clone(), &passes::Options::new(config().debug)).ok());
    let tidied = gains.then(tidy).flatten();
    let loops_diverge = has_loop && tidied.as_ref().is_none_or(has_divergent_loop);
    if let Some(function) = tidied {
        shader.function = function;
    }
    let is_unsafe = |op| match op {
        Op::Load(access) => !access.flags.contains(AccessFlags::SAFE),
        op => matches!(op, Op::Active | Op::Ballot | Op::ReadFirst | Op::Call(_)),
    };
    shader.modes.has_side_effects || loops_diverge || shader.function.contains(is_unsafe)
}

/// Whether lanes may differ in entering or leaving some loop.
fn has_divergent_loop(function: &Function) -> bool {
    let (variance, mut diverges) = (Variance::new(function), vec![false]);
    for (value, inst) in function.iter() {
        if inst.op.opens_construct() {
            let construct = variance.construct(Label(value));
            let inside =
                diverges.last() == Some(&true) || construct.loses_lanes || construct.next_wait(Place::Else).is_some();
            if inside && inst.op == Op::Loop {
                return true;
            }
            diverges.push(inside);
        } else if inst.op == Op::End {
            diverges.pop();
        }
    }
    false
}

impl Source<'_> {
    /// Builds the shader where `b` stands. `lower` handles the stage's own ops.
    pub(super) fn inline<'b>(
        self,
        bindings: Expr<'b>,
        mut lower: impl FnMut(Op, Type, &[Expr<'b>]) -> Option<Values<'b>>,
    ) {
        let resources = BindingLowering::new(self.layout, bindings);
        ir::inline(bindings.b, &self.shader.function, |_, op, ty, args| {
            lower(op, ty, args).or_else(|| resources.lower(op, args))
        });
    }
}

/// The [`StageJob`], as a kernel sees it.
#[derive(Clone, Copy)]
pub(super) struct Job<'b> {
    pub b: &'b Builder,
}

impl<'b> Job<'b> {
    pub fn address(self, offset: usize) -> Expr<'b> {
        self.b.field(Type::I64, self.b.arg(0), offset)
    }

    pub fn word(self, offset: usize) -> Expr<'b> {
        self.b.field(Type::I32, self.b.arg(0), offset)
    }

    pub fn items(self) -> Expr<'b> {
        self.word(offset_of!(StageJob, items))
    }

    pub fn list(self, list: usize, ty: Type, index: Expr<'b>) -> Expr<'b> {
        let base = self.address(offset_of!(StageJob, lists) + 8 * list);
        self.b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, base, index * 4, true)
    }

    /// Writes a slot of the record at this byte offset, if the layout keeps it.
    pub fn write(self, layout: &RecordLayout, record: Expr<'b>, slot: Expr<'b>, guard: Expr<'b>, value: Expr<'b>) {
        if let Some(row) = layout.row(slot_number(slot)) {
            let output = self.address(offset_of!(StageJob, output));
            self.b.store(AccessFlags::OWNED, output, record + row * ROW_BYTES, guard, value);
        }
    }

    /// Lowers an `Op::Input` of the primitives from item `first` on. For each sixteen items, list 0 holds a row of
    /// vertices for each of their `patch_vertices` corners.
    pub fn corner_input(self, layout: &RecordLayout, first: Expr<'b>, ty: Type, args: &[Expr<'b>]) -> Expr<'b> {
        let Some(row) = layout.row(slot_number(args[0])) else { return self.b.zero(ty) };
        let corners = self.word(offset_of!(StageJob, patch_vertices));
        let vertex = self.list(0, Type::I32, first * corners + args[1].umin(corners - 1) * ir::LANES + self.b.lane());
        let input = self.address(offset_of!(StageJob, input));
        self.b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, input, vertex * 4 + row * ROW_BYTES, true)
    }

    /// Builds the shader for the lanes that are `live`, and for the others too where that does no harm.
    pub fn for_items(
        self,
        source: Source,
        live: Expr<'b>,
        lower: impl FnMut(Op, Type, &[Expr<'b>]) -> Option<Values<'b>>,
    ) {
        self.b.if_then(if source.needs_mask { live } else { self.b.bool(true) }, || self.inline(source, lower));
    }

    /// Builds the shader, answering the built-ins that `lower` leaves.
    fn inline(self, source: Source, mut lower: impl FnMut(Op, Type, &[Expr<'b>]) -> Option<Values<'b>>) {
        source.inline(self.address(offset_of!(StageJob, bindings)), |op, ty, args| {
            lower(op, ty, args).or_else(|| match op {
                Op::Builtin(builtin) => Some(smallvec![self.builtin(builtin, ty)]),
                Op::IsHelper => Some(smallvec![self.b.bool(false)]),
                _ => None,
            })
        });
    }

    fn builtin(self, builtin: Builtin, ty: Type) -> Expr<'b> {
        self.word(match builtin {
            Builtin::ViewIndex => offset_of!(StageJob, view),
            Builtin::BaseVertex => offset_of!(StageJob, base_vertex),
            Builtin::BaseInstance => offset_of!(StageJob, base_instance),
            Builtin::DrawIndex => offset_of!(StageJob, draw_index),
            Builtin::PatchVertices => offset_of!(StageJob, patch_vertices),
            Builtin::WorkOrder(part) => offset_of!(StageJob, order) + 4 * usize::from(part),
            _ => return self.b.zero(ty),
        })
    }
}

pub(super) fn slot_number(slot: Expr<'_>) -> u32 {
    slot.as_bits().expect("slots are constants") as u32
}

/// The slots that a shader writes, held until the kernel is ready for them.
pub(super) struct Outputs<'b> {
    values: Vec<(u32, ir::Var<'b>)>,
}

impl<'b> Outputs<'b> {
    pub fn new(b: &'b Builder, shader: &Shader) -> Self {
        Self { values: shader.outputs.iter().map(|output| (output.slot, b.var(b.zero(output.ty)))).collect() }
    }

    fn var(&self, slot: u32) -> Option<ir::Var<'b>> {
        self.values.iter().find(|(written, _)| *written == slot).map(|&(_, var)| var)
    }

    /// Lowers `Op::Output`.
    pub fn set(&self, args: &[Expr<'b>]) -> Values<'b> {
        if let Some(var) = self.var(slot_number(args[0])) {
            var.set(args[2].bitcast(var.get().ty()));
        }
        Values::new()
    }

    pub fn get(&self, slot: u32) -> Option<Expr<'b>> {
        self.var(slot).map(ir::Var::get)
    }

    /// Writes the packs of sixteen vertices, whose chunk is at this byte offset.
    pub fn write_packs(&self, job: Job<'b>, layout: &RecordLayout, chunk: Expr<'b>) {
        let (b, output) = (job.b, job.address(offset_of!(StageJob, output)));
        for (first_row, slots) in layout.packs() {
            for word in 0..PACK_WORDS {
                let value = slots.get(word).and_then(|&slot| self.get(slot)).unwrap_or(b.u32(0));
                let offset = chunk + b.lane() * (4 * PACK_WORDS) + (first_row * ROW_BYTES + 4 * word);
                b.store(AccessFlags::OWNED, output, offset, true, value);
            }
        }
    }

    /// Writes the rows of the record at this byte offset. A position that the shader leaves out is zero.
    pub fn write(&self, job: Job<'b>, layout: &RecordLayout, record: Expr<'b>, guard: Expr<'b>) {
        let unwritten = POSITION.filter(|&slot| self.var(slot).is_none()).map(|slot| (slot, job.b.u32(0)));
        for (slot, value) in self.values.iter().map(|&(slot, var)| (slot, var.get())).chain(unwritten) {
            job.write(layout, record, job.b.u32(slot), guard, value);
        }
    }
}
