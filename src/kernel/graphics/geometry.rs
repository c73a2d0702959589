//! The geometry kernel. An item is one invocation for one primitive.
//!
//! Its lists are the items' corners (see [`Job::corner_input`]), their primitive ids, and the marks that it writes.
//! Records and marks come in rounds: round `n` holds the `n`th vertex of every item, so rounds that no item reaches
//! are at the end and can be given back. After the last round of marks comes each item's count of vertices.

use std::mem::offset_of;

use smallvec::smallvec;

use super::record::RecordLayout;
use super::repeat;
use super::stage::{Job, Outputs, Source, StageJob};
use crate::ir::shader::Builtin;
use crate::ir::{AccessFlags, Builder, Function, LANES, Op, Shader, Type, Values};

pub const MAX_VERTICES: u32 = 1024;
pub const MAX_INVOCATIONS: u32 = 32;

/// What a vertex's mark says.
pub mod mark {
    pub const STREAM: u32 = 3;
    /// It belongs to the same strip as its stream's previous vertex.
    pub const CONTINUES: u32 = 4;
}

/// The most vertices that one invocation emits.
pub fn rounds(shader: &Shader) -> u32 {
    shader.modes.output_vertices.clamp(1, MAX_VERTICES)
}

pub fn invocations(shader: &Shader) -> u32 {
    shader.modes.invocations.clamp(1, MAX_INVOCATIONS)
}

pub fn build(source: Source, input: &RecordLayout, output: &RecordLayout) -> Function {
    let builder = Builder::new();
    let (b, job) = (&builder, Job { b: &builder });
    let (rounds, round_items) = (rounds(source.shader), (job.items() + (LANES - 1)) & !(LANES - 1));
    repeat(b, b.u32(0), job.items(), LANES, |first| {
        let item = first + b.lane();
        let write_mark = |round, guard, mark| {
            let marks = job.address(offset_of!(StageJob, lists) + 2 * size_of::<u64>());
            b.store(AccessFlags::OWNED, marks, (round_items * round + item) * 4, guard, mark);
        };
        let outputs = Outputs::new(b, source.shader);
        let (emitted, open_strips) = (b.var(b.u32(0)), b.var(b.u32(0)));
        let emit = |stream: u32| {
            let (round, open) = (emitted.get(), open_strips.get());
            let fits = round.ult(rounds);
            let record = (round * round_items + first) * (output.chunk_bytes() / LANES) + b.lane() * 4;
            outputs.write(job, output, record, fits);
            write_mark(round, fits, ((open >> stream & 1) * mark::CONTINUES) | stream);
            emitted.set((round + 1).umin(rounds));
            open_strips.set(open | 1 << stream);
        };
        job.for_items(source, item.ult(job.items()), |op, ty, args| match op {
            Op::Builtin(Builtin::PrimitiveId) => Some(smallvec![job.list(1, Type::I32, item)]),
            Op::Builtin(Builtin::InvocationId) => Some(smallvec![item % invocations(source.shader)]),
            Op::Input => Some(smallvec![job.corner_input(input, first, ty, args)]),
            Op::Output => Some(outputs.set(args)),
            Op::EmitVertex(stream) => {
                emit(u32::from(stream) & mark::STREAM);
                Some(Values::new())
            }
            Op::EndPrimitive(stream) => {
                open_strips.set(open_strips.get() & !(1u32 << (u32::from(stream) & mark::STREAM)));
                Some(Values::new())
            }
            _ => None,
        });
        write_mark(b.u32(rounds), b.bool(true), emitted.get());
    });
    builder.finish()
}
