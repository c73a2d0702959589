//! The kernels of the graphics pipeline: each stage's shader, joined with the fixed-function work around it.

mod advanced_blend;
mod blend;
mod byte_blend;
mod depth_stencil;
pub mod fragment;
pub mod geometry;
mod interpolate;
mod key;
pub mod record;
pub mod stage;
pub mod tessellation;
pub mod tile;
pub mod vertex;

pub use key::{
    BlendEquation, ColorKey, DepthKey, FragmentKey, LineKey, Shading, StencilKey, StencilOps, TargetOp, sample_offsets,
};

use crate::ir::{Builder, Expr, Operand};

pub const MAX_COLOR_TARGETS: usize = 8;
pub const MAX_SAMPLES: usize = 8;
pub const MAX_VERTEX_ATTRIBUTES: usize = 32;
pub const MAX_VERTEX_BINDINGS: usize = 32;
pub const MAX_VIEWPORTS: usize = 16;

/// A loop that runs at least once, so that no load in it is ever issued for an element past the end.
fn repeat<'b>(b: &'b Builder, start: Expr<'b>, end: Expr<'b>, step: usize, body: impl FnOnce(Expr<'b>)) {
    let (label, params) = b.begin_loop(&[start]);
    body(params[0]);
    let next = params[0] + step.like(start);
    b.break_if(next.uge(end), label, &[]);
    b.continue_to(label, &[next]);
    b.end();
}
