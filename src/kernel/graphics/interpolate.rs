//! Evaluates a primitive's planes and inputs at positions within the pixels of a block.

use std::mem::offset_of;

use super::record::{Home, PACK_WORDS};
use super::tile::{FragmentJob, Packing, Plane, Planes, PrimitiveRecord, RECORDS};
use crate::ir::{AccessFlags, Expr, ROW_BYTES, Type};

/// A position for each lane, relative to the origin of the primitive's planes.
pub(super) type Position<'b> = [Expr<'b>; 2];

/// The offset of a [`PrimitiveRecord`] in its first row, and whether each quad has its own.
#[derive(Clone, Copy)]
pub(super) struct Primitive<'b>(pub Expr<'b>, pub Packing);

impl<'b> Primitive<'b> {
    /// `list` is the offset of an address in the job.
    fn read(self, ty: Type, list: usize, offset: Expr<'b>) -> Expr<'b> {
        let b = offset.b;
        b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, b.field(Type::I64, b.arg(0), list), offset, true)
    }

    /// A slot of the vertex that this field of the record names. For quads it is still to be [`Self::pick`]ed from its
    /// pack, so that the slots share their loads.
    fn of_vertex(self, ty: Type, field: usize, home: Home) -> Expr<'b> {
        let vertex = self.field(Type::I32, field);
        let pack = vertex + (vertex & (ROW_BYTES - 1)) * (PACK_WORDS - 1);
        let offset = match (home, self.1) {
            (Home::Row(row), _) => vertex + row * ROW_BYTES,
            (Home::Pack { first_row, word }, Packing::Blocks) => pack + (first_row * ROW_BYTES + 4 * word),
            (Home::Pack { first_row, .. }, Packing::Quads) => pack + (vertex.b.lane() & 3) * 4 + first_row * ROW_BYTES,
        };
        self.read(ty, offset_of!(FragmentJob, vertices), offset)
    }

    fn pick(self, value: Expr<'b>, home: Home) -> Expr<'b> {
        match (home, self.1) {
            (Home::Pack { word, .. }, Packing::Quads) => value.swizzle(|lane| lane & !3 | word),
            _ => value,
        }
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
        let [low, high] =
            [0, 4].map(|end| depth.b.field(Type::F32, depth.b.arg(0), offset_of!(FragmentJob, depth_range) + end));
        depth.fclamp(low, high)
    }

    pub fn inverse_w(self, at: Position<'b>) -> Expr<'b> {
        self.plane(offset_of!(Planes, inverse_w), at)
    }

    pub fn local(self, axis: usize, at: Position<'b>) -> Expr<'b> {
        self.plane(offset_of!(Planes, local) + axis * size_of::<Plane>(), at)
    }

    fn vertex(self, vertex: usize, home: Home) -> Expr<'b> {
        self.of_vertex(Type::F32, offset_of!(PrimitiveRecord, vertices) + 4 * vertex, home)
    }

    pub fn flat(self, ty: Type, home: Home) -> Expr<'b> {
        self.pick(self.of_vertex(ty, offset_of!(PrimitiveRecord, provoking), home), home)
    }

    /// The first vertex's value, and the others' differences from it, which keep a constant input exact.
    pub fn differences(self, home: Home) -> [Expr<'b>; 3] {
        let first = self.vertex(0, home);
        [first, self.vertex(1, home) - first, self.vertex(2, home) - first].map(|value| self.pick(value, home))
    }

    /// Without perspective, `clip_w` is where the vertices keep their last clip coordinate.
    pub fn interpolate(self, home: Home, clip_w: Option<Home>, at: Position<'b>) -> Expr<'b> {
        let [second, third] = [0, 1].map(|index| {
            let over_w = self.plane(offset_of!(Planes, weights) + index * size_of::<Plane>(), at);
            let w = match clip_w {
                None => self.0.b.f32(1.0) / self.inverse_w(at),
                Some(home) => self.vertex(index + 1, home),
            };
            over_w * w
        });
        let [first, to_second, to_third] = self.differences(home);
        third.fma(to_third, second.fma(to_second, first))
    }
}
