//! The depth bounds, stencil and depth tests of one sample.

use std::mem::offset_of;

use ash::vk;

use super::fragment::{Block, Sample};
use super::key::{DepthKey, StencilKey, StencilOps};
use super::tile::{DEPTH_TARGET, FragmentConstants, PrimitiveRecord, STENCIL_TARGET, StencilValues};
use crate::ir::{Expr, Type};
use crate::kernel::compare::compare;
use crate::kernel::texel;

/// What the shader put in place of fixed-function values.
#[derive(Clone, Copy, Default)]
pub(super) struct Exports<'b> {
    pub depth: Option<Expr<'b>>,
    pub stencil: Option<Expr<'b>>,
}

/// Whether a test may change the attachments, or only looks ahead for fragments not worth shading.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writes {
    Allowed,
    Withheld,
}

/// Returns the lanes on which the sample is covered and passes.
pub(super) fn test<'b>(block: &Block<'_, 'b>, sample: Sample<'b>, exports: Exports<'b>, writes: Writes) -> Expr<'b> {
    let b = block.b;
    let depth = block.key.depth.map(|key| DepthTest::new(block, key, sample, exports));
    let covered = depth.as_ref().map_or(sample.covered, |depth| sample.covered & depth.in_bounds);
    let depth_passes = depth.as_ref().map_or(b.bool(true), |depth| depth.passes);
    let stencil_passes = block.key.stencil.map_or(b.bool(true), |key| {
        let stencil = StencilTest::new(block, sample, exports);
        let passes = stencil.by_face(key, |ops| stencil.passes(ops));
        if writes == Writes::Allowed && key.writes() {
            let updated = stencil.by_face(key, |ops| stencil.update(ops, depth_passes));
            let value = stencil.stored ^ (stencil.stored ^ updated) & stencil.write_mask;
            block.store(STENCIL_TARGET, 1, sample, 0, covered.select(value, stencil.stored));
        }
        passes
    });
    let passes = covered & stencil_passes & depth_passes;
    if let Some(depth) = depth.filter(|depth| depth.key.write && writes == Writes::Allowed) {
        // Clamping has left no NaN to settle.
        let bits = |depth: Expr<'b>| if depth.ty().is_float() { depth.raw_bits() } else { depth };
        block.store(DEPTH_TARGET, 1, sample, 0, passes.select(bits(depth.incoming), bits(depth.stored)));
    }
    passes
}

struct DepthTest<'b> {
    key: DepthKey,
    incoming: Expr<'b>,
    stored: Expr<'b>,
    in_bounds: Expr<'b>,
    passes: Expr<'b>,
}

impl<'b> DepthTest<'b> {
    fn new(block: &Block<'_, 'b>, key: DepthKey, sample: Sample<'b>, exports: Exports<'b>) -> Self {
        let encode =
            |depth: Expr<'b>| if key.format.is_float() { depth } else { texel::pack(&key.format, [depth; 4])[0] };
        let depth = exports.depth.unwrap_or_else(|| block.primitive.depth(block.position(sample.offset)));
        let incoming = encode(block.primitive.clamp_depth(depth));
        let stored = block.load(incoming.ty(), DEPTH_TARGET, 1, sample, 0);
        let present = if key.format.channels[0].bits == 24 { stored & 0xff_ffff } else { stored };
        let in_bounds = match key.bounds {
            true => {
                let bound =
                    |end: usize| encode(block.constant(Type::F32, offset_of!(FragmentConstants, depth_bounds) + end));
                let at_most = |left, right| compare(vk::CompareOp::LESS_OR_EQUAL, left, right);
                at_most(bound(0), present) & at_most(present, bound(4))
            }
            false => block.b.bool(true),
        };
        Self { key, incoming, stored, in_bounds, passes: compare(key.compare, incoming, present) }
    }
}

struct StencilTest<'b> {
    is_front: Expr<'b>,
    stored: Expr<'b>,
    reference: Expr<'b>,
    compare_mask: Expr<'b>,
    write_mask: Expr<'b>,
}

impl<'b> StencilTest<'b> {
    fn new(block: &Block<'_, 'b>, sample: Sample<'b>, exports: Exports<'b>) -> Self {
        let is_front = block.primitive.field(Type::I32, offset_of!(PrimitiveRecord, face)).equals(0);
        let value = |offset: usize| {
            let front = offset_of!(FragmentConstants, stencil) + offset;
            is_front
                .select(block.constant(Type::I32, front), block.constant(Type::I32, front + size_of::<StencilValues>()))
        };
        Self {
            is_front,
            stored: block.load(Type::I32, STENCIL_TARGET, 1, sample, 0),
            reference: exports.stencil.unwrap_or_else(|| value(offset_of!(StencilValues, reference))) & 0xff,
            compare_mask: value(offset_of!(StencilValues, compare_mask)),
            write_mask: value(offset_of!(StencilValues, write_mask)) & 0xff,
        }
    }

    fn by_face(&self, StencilKey([front, back]): StencilKey, build: impl Fn(StencilOps) -> Expr<'b>) -> Expr<'b> {
        if front == back { build(front) } else { self.is_front.select(build(front), build(back)) }
    }

    fn passes(&self, ops: StencilOps) -> Expr<'b> {
        compare(ops.compare, self.reference & self.compare_mask, self.stored & self.compare_mask)
    }

    fn update(&self, ops: StencilOps, depth_passes: Expr<'b>) -> Expr<'b> {
        let apply = |op| match op {
            vk::StencilOp::ZERO => self.stored.b.u32(0),
            vk::StencilOp::REPLACE => self.reference,
            vk::StencilOp::INCREMENT_AND_CLAMP => (self.stored + 1).smin(0xff),
            vk::StencilOp::DECREMENT_AND_CLAMP => (self.stored - 1).smax(0),
            vk::StencilOp::INVERT => !self.stored,
            vk::StencilOp::INCREMENT_AND_WRAP => self.stored + 1,
            vk::StencilOp::DECREMENT_AND_WRAP => self.stored - 1,
            _ => self.stored,
        };
        self.passes(ops).select(depth_passes.select(apply(ops.pass), apply(ops.depth_fail)), apply(ops.fail))
    }
}
