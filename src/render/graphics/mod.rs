//! The binning rasterizer.
//!
//! A [`Renderer`] queues the draws of a pass and cuts them into batches. Threads then take batches through the
//! `geometry` stages and primitive `setup` into each batch's own bins, and after that take each `tile` through the
//! bins of all batches in order.

mod batch;
mod budget;
mod capture;
mod counters;
mod draw;
mod frame;
mod geometry;
mod isa;
mod plan;
mod program;
mod rect;
mod renderer;
mod setup;
mod state;
mod tile;
mod variant;

pub use capture::{CaptureBuffers, MAX_STREAMS};
pub use counters::{Counter, Counters};
pub use draw::{Draw, DrawState, IndexBuffer, VertexBuffers};
pub use frame::{Attachment, ClearTarget, Rendering, Resolve};
pub use geometry::MAX_TESSELLATION_LEVEL;
pub use plan::TargetFormats;
pub use program::{Program, Stage};
pub use renderer::Renderer;
pub use state::{
    BiasUnit, DepthBias, GraphicsState, LineStipple, Scissors, StateFields, VertexAttribute, identity_locations,
};

pub use crate::kernel::graphics::vertex::VertexRate;
pub use crate::kernel::graphics::{
    BlendEquation, MAX_COLOR_TARGETS, MAX_VERTEX_ATTRIBUTES, MAX_VERTEX_BINDINGS, MAX_VIEWPORTS, StencilOps,
};

pub const MAX_POINT_SIZE: f32 = 1023.0;
pub const MAX_LINE_WIDTH: f32 = 255.0;
pub const SUBPIXEL_BITS: u32 = 8;
