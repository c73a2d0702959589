//! Evaluates a primitive's planes and inputs at positions within the pixels of a block.

use std::mem::offset_of;

use super::record::{ROW_BYTES, row};
use super::tile::{FragmentJob, Plane, Planes, PrimitiveRecord, RECORDS};
use crate::ir::{AccessFlags, Expr, Type};

/// A position for each lane, relative to the origin of the primitive's planes.
pub(super) type Position<'b> = [Expr<'b>; 2];

/// The offset of a [`PrimitiveRecord`] in its first row.
#[derive(Clone, Copy)]
pub(super) struct Primitive<'b>(pub Expr<'b>);

impl<'b> Primitive<'b> {
    /// `list` is the offset of an address in the job.
    fn read(self, ty: Type, list: usize, offset: Expr<'b>) -> Expr<'b> {
        let b = offset.b;
        b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, b.field(Type::I64, b.arg(0), list), offset, true)
    }

    /// A row of the vertex that this field of the record names.
    fn of_vertex(self, ty: Type, field: usize, row: usize) -> Expr<'b> {
        self.read(ty, offset_of!(FragmentJob, vertices), self.field(Type::I32, field) + row * ROW_BYTES)
    }

    pub fn field(self, ty: Type, offset: usize) -> Expr<'b> {
        self.read(ty, offset_of!(FragmentJob, primitives), self.0 + offset * RECORDS)
    }

    /// A float of its [`Planes`].
    pub fn coefficient(self, offset: usize) -> Expr<'b> {
        self.field(Type::F32, offset_of!(PrimitiveRecord, planes) + offset)
    }

    fn plane(self, offset: usize, [x, y]: Position<'b>) -> Expr<'b> {
        let [slope_x, slope_y, at_origin] = [0, 4, 8].map(|part| self.coefficient(offset + part));
        x.fma(slope_x, y.fma(slope_y, at_origin))
    }

    pub fn depth(self, at: Position<'b>) -> Expr<'b> {
        self.plane(offset_of!(Planes, depth), at)
    }

    pub fn clamp_depth(self, depth: Expr<'b>) -> Expr<'b> {
        let [low, high] = [0, 4].map(|end| self.field(Type::F32, offset_of!(PrimitiveRecord, depth_range) + end));
        depth.fclamp(low, high)
    }

    pub fn inverse_w(self, at: Position<'b>) -> Expr<'b> {
        self.plane(offset_of!(Planes, inverse_w), at)
    }

    pub fn local(self, axis: usize, at: Position<'b>) -> Expr<'b> {
        self.plane(offset_of!(Planes, local) + axis * size_of::<Plane>(), at)
    }

    fn vertex(self, vertex: usize, row: usize) -> Expr<'b> {
        self.of_vertex(Type::F32, offset_of!(PrimitiveRecord, vertices) + 4 * vertex, row)
    }

    pub fn flat(self, ty: Type, row: usize) -> Expr<'b> {
        self.of_vertex(ty, offset_of!(PrimitiveRecord, provoking), row)
    }

    /// The first vertex's value, and the others' differences from it, which keep a constant input exact.
    pub fn differences(self, row: usize) -> [Expr<'b>; 3] {
        let first = self.vertex(0, row);
        [first, self.vertex(1, row) - first, self.vertex(2, row) - first]
    }

    pub fn interpolate(self, row: usize, perspective: bool, at: Position<'b>) -> Expr<'b> {
        let [second, third] = [0, 1].map(|index| {
            let over_w = self.plane(offset_of!(Planes, weights) + index * size_of::<Plane>(), at);
            let w = match perspective {
                true => self.0.b.f32(1.0) / self.inverse_w(at),
                false => self.vertex(index + 1, row::POSITION + 3),
            };
            over_w * w
        });
        let [first, to_second, to_third] = self.differences(row);
        third.fma(to_third, second.fma(to_second, first))
    }
}
