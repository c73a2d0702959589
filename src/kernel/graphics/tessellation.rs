//! The tessellation kernels.
//!
//! Control works on sixteen patches at a time, one to a lane, and runs their invocations in turn as the subgroups of a
//! workgroup, which gives it barriers. It writes a chunk for each output vertex; per-patch values are in the first.
//! Evaluation works on one patch at a time, so its inputs are uniform.

use std::mem::offset_of;

use smallvec::smallvec;

use super::record::RecordLayout;
use super::repeat;
use super::stage::{Job, Outputs, Source, StageJob, slot_number};
use crate::ir::shader::{Builtin, slot};
use crate::ir::{AccessFlags, Builder, Expr, Function, LANES, Op, ROW_BYTES, Type, Values};

/// Sixteen points of one patch's domain.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct DomainChunk {
    pub coordinates: [[f32; LANES]; 3],
    /// The patch's first control vertex.
    pub patch: u32,
    pub primitive_id: u32,
    /// The lanes that stand for a point.
    pub points: u32,
}

/// The records of patches with this many control vertices.
#[derive(Clone, Copy)]
pub struct Patches<'a> {
    pub layout: &'a RecordLayout,
    pub vertices: u32,
}

impl Patches<'_> {
    /// The offset of the value that `(slot, vertex)` name, from that of its patch.
    fn offset<'b>(self, args: &[Expr<'b>]) -> Option<Expr<'b>> {
        let slot = slot_number(args[0]);
        let vertex = if slot < slot::PATCH { args[1].umin(self.vertices - 1) } else { args[0].b.u32(0) };
        Some(vertex * self.layout.chunk_bytes() + self.layout.row(slot)? * ROW_BYTES)
    }
}

/// Its lists are the corners of each patch (see [`Job::corner_input`]) and their primitive ids.
pub fn build_control(source: Source, input: &RecordLayout, output: Patches) -> Function {
    let builder = Builder::new();
    let (b, job) = (&builder, Job { b: &builder });
    let records = job.address(offset_of!(StageJob, output));
    repeat(b, b.u32(0), job.items(), LANES, |first| {
        let item = first + b.lane();
        let patch = first * (output.vertices as usize * output.layout.chunk_bytes() / LANES) + b.lane() * 4;
        let (_, invocation) = b.begin_subgroups(b.u32(output.vertices), output.vertices);
        job.for_items(source, item.ult(job.items()), |op, ty, args| match op {
            Op::Builtin(Builtin::PrimitiveId) => Some(smallvec![job.list(1, Type::I32, item)]),
            Op::Builtin(Builtin::InvocationId) => Some(smallvec![invocation]),
            Op::Input => Some(smallvec![job.corner_input(input, first, ty, args)]),
            Op::ReadOutput => {
                let load = |offset| b.load(ty, AccessFlags::OWNED, records, patch + offset, true);
                Some(smallvec![output.offset(args).map_or(b.zero(ty), load)])
            }
            Op::Output => {
                if let Some(offset) = output.offset(args) {
                    b.store(AccessFlags::OWNED, records, patch + offset, true, args[2]);
                }
                Some(Values::new())
            }
            _ => None,
        });
        b.end();
    });
    builder.finish()
}

/// An item is a [`DomainChunk`], and the second argument is the address of the first.
pub fn build_evaluation(source: Source, input: Patches, output: &RecordLayout) -> Function {
    const READ_ONLY: AccessFlags = AccessFlags::CONSTANT.union(AccessFlags::SAFE);
    let builder = Builder::new();
    let (b, job) = (&builder, Job { b: &builder });
    repeat(b, b.u32(0), job.items(), 1, |chunk| {
        let start = chunk * size_of::<DomainChunk>();
        let word = |offset: usize| b.load(Type::I32, READ_ONLY, b.arg(1), start + offset, true);
        let patch = word(offset_of!(DomainChunk, patch)) * 4;
        let outputs = Outputs::new(b, source.shader);
        job.for_items(source, b.lane().ult(word(offset_of!(DomainChunk, points))), |op, ty, args| match op {
            Op::Builtin(Builtin::PrimitiveId) => Some(smallvec![word(offset_of!(DomainChunk, primitive_id))]),
            Op::Builtin(Builtin::TessCoord(axis)) => {
                let row = offset_of!(DomainChunk, coordinates) + usize::from(axis) * ROW_BYTES;
                Some(smallvec![b.load(ty, READ_ONLY, b.arg(1), start + row + b.lane() * 4, true)])
            }
            Op::Input => {
                let load =
                    |offset| b.load(ty, READ_ONLY, job.address(offset_of!(StageJob, input)), patch + offset, true);
                Some(smallvec![input.offset(args).map_or(b.zero(ty), load)])
            }
            Op::Output => Some(outputs.set(args)),
            _ => None,
        });
        outputs.write(job, output, chunk * output.chunk_bytes() + b.lane() * 4, b.bool(true));
    });
    builder.finish()
}
