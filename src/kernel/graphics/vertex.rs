//! The vertex kernel: fetches attributes, runs the shader and writes records.
//!
//! Its lists are the vertex index and the instance index of each item. Its second argument is the address of an
//! [`AttributeSource`] for each attribute of the key.

use std::mem::offset_of;

use smallvec::{SmallVec, smallvec};

use super::record::RecordLayout;
use super::repeat;
use super::stage::{Job, Outputs, Source, StageJob, slot_number};
use crate::format::Format;
use crate::ir::shader::Builtin;
use crate::ir::{AccessFlags, Builder, Expr, Function, LANES, Op, Type};
use crate::kernel::texel::{self, Components};

/// How a vertex buffer binding advances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum VertexRate {
    #[default]
    Vertex,
    Instance {
        divisor: u32,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AttributeKey {
    pub location: u8,
    pub format: Format,
    pub rate: VertexRate,
}

pub type VertexKey = SmallVec<[AttributeKey; 8]>;

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct AttributeSource {
    pub address: u64,
    pub stride: u32,
    /// Elements from this one on are out of bounds.
    pub count: u32,
}

pub fn build(source: Source, key: &VertexKey, layout: &RecordLayout) -> Function {
    let builder = Builder::new();
    let (b, job) = (&builder, Job { b: &builder });
    repeat(b, b.u32(0), job.items(), LANES, |first| {
        let item = first + b.lane();
        let (vertex, instance) = (job.list(0, Type::I32, item), job.list(1, Type::I32, item));
        let outputs = Outputs::new(b, source.shader);
        job.for_items(source, item.ult(job.items()), |op, ty, args| match op {
            Op::Builtin(Builtin::VertexIndex) => Some(smallvec![vertex]),
            Op::Builtin(Builtin::InstanceIndex) => Some(smallvec![instance]),
            Op::Input => Some(smallvec![input(job, key, [vertex, instance], slot_number(args[0]), ty)]),
            Op::Output => Some(outputs.set(args)),
            _ => None,
        });
        let chunk = first * (layout.chunk_bytes() / LANES);
        outputs.write(job, layout, chunk + b.lane() * 4, b.bool(true));
        outputs.write_packs(job, layout, chunk);
    });
    builder.finish()
}

fn input<'b>(job: Job<'b>, key: &VertexKey, indices: [Expr<'b>; 2], slot: u32, ty: Type) -> Expr<'b> {
    match key.iter().position(|attribute| u32::from(attribute.location) == slot / 4) {
        Some(number) => fetch(job, key[number], number, indices)[slot as usize % 4].bitcast(ty),
        None => job.b.zero(ty),
    }
}

/// Its loads are pure, so the components of one attribute share them.
fn fetch<'b>(
    job: Job<'b>,
    attribute: AttributeKey,
    number: usize,
    [vertex, instance]: [Expr<'b>; 2],
) -> Components<'b> {
    let b = job.b;
    let field = |ty, offset: usize| b.field(ty, b.arg(1), number * size_of::<AttributeSource>() + offset);
    let first_instance = job.word(offset_of!(StageJob, base_instance));
    let index = match attribute.rate {
        VertexRate::Vertex => vertex,
        VertexRate::Instance { divisor: 0 } => first_instance,
        VertexRate::Instance { divisor: 1 } => instance,
        VertexRate::Instance { divisor } => (instance - first_instance) / divisor + first_instance,
    };
    let base = field(Type::I64, offset_of!(AttributeSource, address));
    let offset = index * field(Type::I32, offset_of!(AttributeSource, stride));
    let guard = index.ult(field(Type::I32, offset_of!(AttributeSource, count)));
    let word =
        |word: usize| b.load(Type::I32, AccessFlags::CONSTANT | AccessFlags::SAFE, base, offset + 4 * word, guard);
    let words: SmallVec<[_; 4]> = (0..attribute.format.words()).map(word).collect();
    texel::unpack(&attribute.format, &words)
}
