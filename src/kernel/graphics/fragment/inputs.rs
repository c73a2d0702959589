//! Lowers a fragment shader's inputs and built-ins.

use std::mem::offset_of;

use super::{Block, Sample};
use crate::ir::shader::{Builtin, Interpolation, Varying, slot};
use crate::ir::{Expr, Type};
use crate::kernel::graphics::key::Shading;
use crate::kernel::graphics::tile::{FragmentJob, PrimitiveRecord};

pub(super) struct Inputs<'a, 'b> {
    pub block: &'a Block<'a, 'b>,
    pub varyings: &'a [Varying],
    /// The samples that this invocation stands for, as rasterized.
    pub samples: &'a [Sample<'b>],
    /// The same samples, with the coverage that the shader is to see.
    pub visible: &'a [Sample<'b>],
}

impl<'b> Inputs<'_, 'b> {
    /// `at` overrides where the input is declared to be evaluated.
    pub fn read(&self, slot: u32, ty: Type, at: Option<(Interpolation, &[Expr<'b>])>) -> Expr<'b> {
        let (block, primitive) = (self.block, self.block.primitive);
        if let component @ 0..4 = slot.wrapping_sub(slot::POSITION) {
            return self.fragment_coordinate(component as usize).bitcast(ty);
        }
        let varying = self.varyings.iter().find(|varying| varying.slot == slot);
        let (Some(varying), Some(home)) = (varying, block.layout.home(slot)) else { return block.b.zero(ty) };
        if varying.flat || !ty.is_float() {
            return primitive.flat(ty, home);
        }
        let offset = match at {
            Some((Interpolation::Offset, operands)) => [operands[0], operands[1]],
            Some((Interpolation::Sample, operands)) => block.sample_offset(operands[0]),
            Some((position, _)) => self.offset(position),
            None => self.offset(varying.position),
        };
        let clip_w = block.layout.home(slot::POSITION + 3).filter(|_| varying.no_perspective);
        primitive.interpolate(home, clip_w, block.position(offset))
    }

    fn offset(&self, position: Interpolation) -> [Expr<'b>; 2] {
        match (position, self.block.key.shading) {
            (Interpolation::Centroid, Shading::Pixel) => self.centroid(),
            (_, Shading::Pixel) | (Interpolation::Center, Shading::Sample) => self.block.center_offset(),
            _ => self.samples[0].offset,
        }
    }

    /// The centre of a pixel that is covered whole or not at all, else its first covered sample.
    fn centroid(&self) -> [Expr<'b>; 2] {
        let center = self.block.center_offset();
        let Some(whole) = self.samples.iter().map(|sample| sample.covered).reduce(|a, b| a & b) else { return center };
        [0, 1].map(|axis| {
            let first =
                self.samples.iter().rev().fold(center[axis], |later, s| s.covered.select(s.offset[axis], later));
            if self.samples.len() == 1 { center[axis] } else { whole.select(center[axis], first) }
        })
    }

    fn fragment_coordinate(&self, component: usize) -> Expr<'b> {
        let (block, offset) = (self.block, self.offset(Interpolation::Sample));
        match component {
            0 | 1 if block.key.shading == Shading::Pixel => block.center[component],
            0 | 1 => block.center[component] + offset[component],
            2 => block.primitive.depth(block.position(offset)),
            _ => block.primitive.inverse_w(block.position(offset)),
        }
    }

    pub fn builtin(&self, builtin: Builtin, ty: Type) -> Expr<'b> {
        let (block, b) = (self.block, self.block.b);
        let of_primitive = |offset| block.primitive.field(Type::I32, offset);
        match builtin {
            Builtin::FrontFacing => of_primitive(offset_of!(PrimitiveRecord, face)).equals(0),
            Builtin::PrimitiveId => match block.layout.home(slot::PRIMITIVE_ID) {
                Some(home) => block.primitive.flat(Type::I32, home),
                None => of_primitive(offset_of!(PrimitiveRecord, id)),
            },
            Builtin::PointCoord(axis) => {
                block.primitive.local(axis.into(), block.position(self.offset(Interpolation::Center)))
            }
            Builtin::SampleId => self.samples[0].index,
            Builtin::SamplePosition(axis) => self.offset(Interpolation::Sample)[usize::from(axis)] + 0.5,
            Builtin::SampleMaskIn => self
                .visible
                .iter()
                .fold(b.u32(0), |mask, sample| mask | sample.covered.select(b.u32(1) << sample.index, 0)),
            Builtin::ViewIndex => block.job(Type::I32, offset_of!(FragmentJob, view)),
            Builtin::AttachmentLayer => block.job(Type::I32, offset_of!(FragmentJob, layer)),
            Builtin::WorkOrder(0) => block.job(Type::I32, offset_of!(FragmentJob, draw)),
            Builtin::WorkOrder(_) => of_primitive(offset_of!(PrimitiveRecord, order)),
            _ => b.zero(ty),
        }
    }
}
