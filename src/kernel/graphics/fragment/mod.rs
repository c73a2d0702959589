//! The fragment kernel: for each block of each primitive, the tests, the shader and the writes to the tile.
//!
//! Control flow outside the shader is uniform. Coverage is a value, and writes blend with what the tile holds.

mod block;
mod inputs;
mod shade;

use std::mem::offset_of;

pub(super) use block::{Block, Sample};

use super::interpolate::Primitive;
use super::key::{FragmentKey, Shading};
use super::record::RecordLayout;
use super::repeat;
use super::stage::Source;
use super::tile::{FragmentJob, Packing, PrimitiveRecord, QuadGroup};
use crate::ir::{Builder, Function, Type};

/// `source` is absent where a pipeline has no fragment shader. The arguments are those of [`FragmentJob`].
pub fn build(source: Option<Source>, key: &FragmentKey, layout: &RecordLayout, packing: Packing) -> Function {
    let builder = Builder::new();
    let b = &builder;
    let length = b.field(Type::I32, b.arg(0), offset_of!(FragmentJob, length));
    if packing == Packing::Quads {
        repeat(b, b.u32(0), length, size_of::<QuadGroup>(), |group| {
            shade_samples(&Block::of_quads(key, layout, group), source)
        });
        return builder.finish();
    }
    let next_block = b.var(b.u32(0));
    repeat(b, b.u32(0), length, 4, |place| {
        let listed = |field| Primitive(place, packing).field(Type::I32, field);
        let primitive = Primitive(listed(offset_of!(PrimitiveRecord, listed)), packing);
        let blocks_end = listed(offset_of!(PrimitiveRecord, blocks_end));
        let smooth = source.iter().flat_map(|source| &source.shader.inputs).filter(|input| !input.flat);
        // Built here, these are computed once for all of the primitive's blocks.
        smooth.filter_map(|input| layout.home(input.slot)).for_each(|home| _ = primitive.differences(home));
        repeat(b, next_block.get(), blocks_end, 2 + 2 * usize::from(key.samples), |entry| {
            shade_samples(&Block::new(key, layout, primitive, entry), source);
        });
        next_block.set(blocks_end);
    });
    builder.finish()
}

fn shade_samples(block: &Block, source: Option<Source>) {
    let (b, samples) = (block.b, u32::from(block.key.samples));
    if block.key.shading == Shading::Pixel {
        shade::run(block, source, (0..samples).map(|index| block.sample(b.u32(index))).collect());
    } else {
        repeat(b, b.u32(0), b.u32(samples), 1, |index| shade::run(block, source, vec![block.sample(index)]));
    }
}
