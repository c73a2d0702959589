//! What one subgroup shades: where its pixels and samples are, and their words in the tile.

use std::mem::offset_of;

use crate::ir::shader::slot;
use crate::ir::{Access, AccessFlags, Builder, Expr, LANES, Op, Type};
use crate::kernel::graphics::interpolate::{Position, Primitive};
use crate::kernel::graphics::key::{FragmentKey, sample_offsets};
use crate::kernel::graphics::record::{Home, RecordLayout};
use crate::kernel::graphics::tile::{
    BLOCK_SIZE, FragmentConstants, FragmentJob, PLANE_WORDS, Packing, Planes, QuadGroup, TILE_SIZE, lane_pixel,
};

pub struct Block<'a, 'b> {
    pub b: &'b Builder,
    pub key: &'a FragmentKey,
    pub layout: &'a RecordLayout,
    pub(in crate::kernel::graphics) primitive: Primitive<'b>,
    coverage: Coverage<'b>,
    /// Each lane's pixel centre in the framebuffer.
    pub center: [Expr<'b>; 2],
    /// Where in a plane the block starts, in bytes.
    plane_offset: Expr<'b>,
}

enum Coverage<'b> {
    /// Where in the list of blocks the lane bits start.
    Listed(Expr<'b>),
    /// As in [`QuadGroup`].
    OfQuads(Expr<'b>),
}

#[derive(Clone, Copy)]
pub struct Sample<'b> {
    pub index: Expr<'b>,
    /// From the pixel's centre.
    pub offset: [Expr<'b>; 2],
    pub covered: Expr<'b>,
}

/// A constant that differs from lane to lane.
fn per_lane(b: &Builder, ty: Type, bits: impl Fn(usize) -> u32) -> Expr<'_> {
    b.op(Op::Lookup(b.table((0..LANES).map(bits).collect())), ty, &[b.lane()])
}

fn read_entry<'b>(b: &'b Builder, offset: Expr<'b>, bytes: u8) -> Expr<'b> {
    let list = b.field(Type::I64, b.arg(0), offset_of!(FragmentJob, blocks));
    let access = Access { bytes, flags: AccessFlags::CONSTANT | AccessFlags::SAFE };
    b.op(Op::Load(access), Type::I32, &[list, offset, b.bool(true)])
}

impl<'a, 'b> Block<'a, 'b> {
    pub(in crate::kernel::graphics) fn new(
        key: &'a FragmentKey,
        layout: &'a RecordLayout,
        primitive: Primitive<'b>,
        entry: Expr<'b>,
    ) -> Self {
        let b = entry.b;
        let corner = [0, 1].map(|axis| read_entry(b, entry + axis, 1));
        let center = [0, 1].map(|axis| {
            let tile = b.field(Type::I32, b.arg(0), offset_of!(FragmentJob, origin) + 4 * axis);
            let within = per_lane(b, Type::F32, |lane| (lane_pixel(lane)[axis] as f32 + 0.5).to_bits());
            (corner[axis] + tile).signed_to_float(Type::F32) + within
        });
        let plane_offset = corner[1] * (TILE_SIZE * 4) + corner[0] * (BLOCK_SIZE * 4);
        Self { b, key, layout, primitive, coverage: Coverage::Listed(entry + 2), center, plane_offset }
    }

    /// `group` is the offset of a [`QuadGroup`].
    pub(super) fn of_quads(key: &'a FragmentKey, layout: &'a RecordLayout, group: Expr<'b>) -> Self {
        let b = group.b;
        let list = b.field(Type::I64, b.arg(0), offset_of!(FragmentJob, blocks));
        let row = |flags, offset: usize| {
            b.load(
                Type::I32,
                AccessFlags::CONSTANT | AccessFlags::SAFE | flags,
                list,
                group + b.lane() * 4 + offset,
                true,
            )
        };
        let offsets = row(AccessFlags::PER_QUAD, offset_of!(QuadGroup, offsets));
        let words = row(AccessFlags::empty(), 0);
        let [pixels, coverage] = [offset_of!(QuadGroup, pixels), offset_of!(QuadGroup, coverage)]
            .map(|offset| words.swizzle(|lane| offset / 4 + lane / 4));
        let center = [(0, pixels & 0xffff), (1, pixels >> 16)].map(|(axis, first)| {
            first.signed_to_float(Type::F32)
                + per_lane(b, Type::F32, |lane| (lane_pixel(lane % 4)[axis] as f32 + 0.5).to_bits())
        });
        let (primitive, plane_offset) = (Primitive(offsets & 0xffff, Packing::Quads), offsets.sshr(16));
        Self { b, key, layout, primitive, coverage: Coverage::OfQuads(coverage), center, plane_offset }
    }

    pub fn job(&self, ty: Type, offset: usize) -> Expr<'b> {
        self.b.field(ty, self.b.arg(0), offset)
    }

    /// A field of [`FragmentConstants`].
    pub fn constant(&self, ty: Type, offset: usize) -> Expr<'b> {
        self.b.field(ty, self.job(Type::I64, offset_of!(FragmentJob, constants)), offset)
    }

    /// From the pixel's centre to the sample. An index past the end gives the centre.
    pub fn sample_offset(&self, index: Expr<'b>) -> [Expr<'b>; 2] {
        [0, 1].map(|axis| {
            let offsets =
                sample_offsets(self.key.samples.into()).iter().map(|at| (f32::from(at[axis]) / 16.0 - 0.5).to_bits());
            match index.as_bits() {
                Some(index) => self.b.bits(Type::F32, offsets.into_iter().nth(index as usize).unwrap_or(0).into()),
                None => self.b.op(Op::Lookup(self.b.table(offsets.collect())), Type::F32, &[index]),
            }
        })
    }

    pub fn center_offset(&self) -> [Expr<'b>; 2] {
        [self.b.f32(0.0); 2]
    }

    pub fn position(&self, offset: [Expr<'b>; 2]) -> Position<'b> {
        [0, 1].map(|axis| {
            let center = self.center[axis] - self.primitive.coefficient(offset_of!(Planes, origin) + 4 * axis);
            if offset[axis].as_bits() == Some(0) { center } else { center + offset[axis] }
        })
    }

    /// A sample with the rasterizer's coverage, less what clip distances and the stipple pattern take away.
    pub fn sample(&self, index: Expr<'b>) -> Sample<'b> {
        let offset = self.sample_offset(index);
        let (bits, lanes) = match self.coverage {
            Coverage::Listed(first) => (read_entry(self.b, first + index * 2, 2), LANES),
            Coverage::OfQuads(bits) => (bits >> (index * 4), 4),
        };
        let lane_bit = per_lane(self.b, Type::I32, |lane| 1 << (lane % lanes));
        let mut covered = (bits & lane_bit).equals(lane_bit);
        for row in self.layout.distance_rows(slot::CLIP_DISTANCE) {
            covered = covered & self.primitive.interpolate(Home::Row(row), None, self.position(offset)).fge(0.0);
        }
        if self.key.lines.stipple {
            covered = covered & self.stipple(offset);
        }
        Sample { index, offset, covered }
    }

    fn stipple(&self, offset: [Expr<'b>; 2]) -> Expr<'b> {
        let along = self.primitive.local(0, self.position(offset)).fmax(0.0);
        let counter = along + self.primitive.coefficient(offset_of!(Planes, stipple_start));
        let bit =
            (counter / self.constant(Type::F32, offset_of!(FragmentConstants, stipple_factor))).to_signed(Type::I32);
        (self.constant(Type::I32, offset_of!(FragmentConstants, stipple_pattern)) >> (bit & 15) & 1).differs(0)
    }

    /// How much of the pixel a smooth line covers.
    pub fn line_coverage(&self) -> Expr<'b> {
        let [along, across] = [0, 1].map(|axis| self.primitive.local(axis, self.position(self.center_offset())));
        let overlap =
            |center: Expr<'b>, low: Expr<'b>, high| ((center + 0.5).fmin(high) - (center - 0.5).fmax(low)).fmax(0.0);
        let half_width = self.constant(Type::F32, offset_of!(FragmentConstants, line_width)) * 0.5;
        let length = self.primitive.coefficient(offset_of!(Planes, line_length));
        overlap(along, self.b.f32(0.0), length) * overlap(across, -half_width, half_width)
    }

    fn word_address(&self, target: usize, words: usize, sample: Sample<'b>, word: usize) -> (Expr<'b>, Expr<'b>) {
        let base = self.job(Type::I64, offset_of!(FragmentJob, targets) + 8 * target);
        let plane = (sample.index * words + word) * (PLANE_WORDS * 4);
        (base, self.plane_offset + self.b.lane() * 4 + plane)
    }

    /// Reads one word of an attachment whose texels have `words` of them.
    pub fn load(&self, ty: Type, target: usize, words: usize, sample: Sample<'b>, word: usize) -> Expr<'b> {
        let (base, offset) = self.word_address(target, words, sample, word);
        self.b.load(ty, AccessFlags::OWNED | AccessFlags::SAFE, base, offset, true)
    }

    pub fn store(&self, target: usize, words: usize, sample: Sample<'b>, word: usize, value: Expr<'b>) {
        let (base, offset) = self.word_address(target, words, sample, word);
        self.b.store(AccessFlags::OWNED | AccessFlags::SAFE, base, offset, true, value);
    }
}
