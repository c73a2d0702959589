//! Image operations that need no sampler: fetches, storage access and queries. All of them are bounds-checked.

use std::mem::offset_of;

use super::{Operands, View, swizzle};
use crate::ir::shader::{Dim, ImageFlags, ImageOp};
use crate::ir::{AccessFlags, AtomicOp, Expr, Type, Values};
use crate::kernel::sample::{levels::at_level, source::Source};
use crate::kernel::texel::{self, Components};
use crate::resource::{LOD_BITS, ViewRecord};

pub struct Access<'a, 'b> {
    pub op: ImageOp,
    pub view: View<'b>,
    pub operands: &'a Operands<'b>,
}

impl<'b> Access<'_, 'b> {
    /// The texel's column, row and layer, and a source that is guarded by their being inside the level.
    fn locate(&self, level: Expr<'b>) -> (Source<'b>, [Expr<'b>; 3]) {
        let (operands, mut source) = (self.operands, self.view.source(level));
        let mut at = [level.b.u32(0); 3];
        for (axis, &coordinate) in
            operands.coordinates.iter().enumerate().chain(operands.layer.iter().map(|layer| (2, layer)))
        {
            at[axis] = operands.offsets.get(axis).map_or(coordinate, |&offset| coordinate + offset);
            source.guard = source.guard & at[axis].ult(source.level.extent[axis]);
        }
        if let Some(sample) = operands.sample {
            source.guard = source.guard & sample.ult(self.view.field(Type::I32, offset_of!(ViewRecord, samples)));
            // A sample's plane is as many rows further on as the level is high.
            at[1] = at[1] + sample * source.level.extent[1];
        }
        (source, at)
    }

    fn storage_flags(&self) -> AccessFlags {
        if self.op.flags.contains(ImageFlags::VOLATILE) { AccessFlags::VOLATILE } else { AccessFlags::empty() }
    }

    fn storage_address(&self) -> [Expr<'b>; 3] {
        let (source, at) = self.locate(self.view.builder().u32(0));
        [source.level.address, source.level.offset(&source.format, at), source.guard]
    }

    pub fn fetch(&self) -> Components<'b> {
        let (b, state) = (self.view.builder(), &self.view.state);
        let lod = self.operands.lod.unwrap_or(b.u32(0));
        let (level, exists) = if state.has_mips && lod.as_bits() != Some(0) {
            let exists = lod.ule(self.view.last_level());
            (exists.select(lod, 0), exists)
        } else {
            (b.u32(0), lod.equals(0))
        };
        let texel =
            at_level(level << LOD_BITS, self.view.last_level(), texel::component_type(&state.format), |level| {
                let (source, at) = self.locate(level);
                let source = Source { guard: source.guard & exists & self.view.is_visible(lod), ..source };
                source.unpack(&source.load(at))
            });
        swizzle(texel, state.swizzle)
    }

    pub fn read(&self) -> Components<'b> {
        let (source, at) = self.locate(self.view.builder().u32(0));
        let source = Source { flags: self.storage_flags() | AccessFlags::SAFE, ..source };
        swizzle(source.unpack(&source.load(at)), self.view.state.swizzle)
    }

    fn is_writable(&self) -> bool {
        !self.view.state.format.is_compressed() && !self.view.state.format.is_ycbcr()
    }

    pub fn write(&self) {
        let format = &self.view.state.format;
        if self.is_writable() {
            let words = texel::pack(format, std::array::from_fn(|c| self.operands.data[c]));
            texel::store(format, self.storage_flags(), self.storage_address(), &words);
        }
    }

    pub fn atomic(&self, op: AtomicOp) -> Values<'b> {
        let data = &self.operands.data;
        if !self.is_writable() || self.view.state.format.bytes != data[0].ty().bytes() {
            return Values::new();
        }
        match self.view.builder().atomic(op, AccessFlags::VOLATILE, self.storage_address(), data) {
            old if old.ty() == Type::I64 => [old, old >> 32].map(|half| half.uconvert(Type::I32)).into_iter().collect(),
            old => Values::from_slice(&[old]),
        }
    }

    pub fn size(&self) -> Values<'b> {
        let extent = self.view.base_level().extent;
        let minify = |&size: &Expr<'b>| match self.operands.lod.filter(|lod| lod.as_bits() != Some(0)) {
            Some(lod) => (size >> lod).umax(1),
            None => size,
        };
        let layers = if self.op.dim == Dim::Cube { extent[2] / 6 } else { extent[2] };
        extent[..self.op.axes()].iter().map(minify).chain([layers]).collect()
    }
}
