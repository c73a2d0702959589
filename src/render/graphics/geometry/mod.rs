//! The chain of stages before rasterization. Each turns primitives in one store into primitives in the next.

mod indices;
mod store;
mod topology;
mod vertex;

use std::ops::Range;

use ash::vk;
pub use indices::{Cursor, Indices};
pub use store::{Chunks, Primitives, Row, VertexStore};
pub use topology::{Class, Topology};
use vertex::VertexStage;

use super::MAX_STREAMS;
use super::draw::QueuedDraw;
use crate::kernel::graphics::stage::StageJob;
use crate::render::pool::Worker;

/// The part of a draw that one batch takes: the same primitives of one or more instances, in one view.
#[derive(Clone, Debug)]
pub struct Piece {
    pub view: u32,
    /// Counted from the draw's first.
    pub instances: Range<u32>,
    pub cursor: Cursor,
    /// At least one.
    pub primitives: u32,
    pub first_id: u32,
    /// Its place among the draw's pieces.
    pub number: u32,
}

/// A thread's working memory for the chain.
#[derive(Default)]
pub(super) struct Chain {
    vertex: VertexStage,
    /// What the last stage made, for each stream.
    pub streams: [Primitives; MAX_STREAMS],
}

impl Chain {
    /// Adds the last stage's vertices to `store`, and leaves its primitives in `streams`.
    ///
    /// # Safety
    /// All that the draw refers to is alive.
    pub unsafe fn run(
        &mut self,
        draw: &QueuedDraw,
        piece: &Piece,
        store: &mut VertexStore,
        worker: &mut Worker,
    ) -> Result<Chunks, vk::Result> {
        let job = StageJob {
            bindings: draw.bindings_address(),
            view: piece.view,
            base_vertex: if draw.draw.indices.is_some() { draw.draw.vertex_offset as u32 } else { draw.draw.first },
            base_instance: draw.draw.first_instance,
            draw_index: draw.draw.draw_index,
            patch_vertices: draw.plan.topology.size,
            order: [draw.number, piece.number],
            ..StageJob::default()
        };
        self.streams.iter_mut().for_each(|stream| stream.reset(1, false));
        // SAFETY: the caller vouches for the draw.
        let chunks = unsafe { self.vertex.run((draw, piece), job, (store, &mut self.streams[0]), worker)? };
        drop_adjacent_vertices(&mut self.streams[0]);
        Ok(chunks)
    }
}

fn drop_adjacent_vertices(primitives: &mut Primitives) {
    let (size, kept) = match primitives.size {
        1..=3 => return,
        4 => (4, 0b0110u32),
        size => (size, 0b01_0101),
    };
    let mut corners = (0..size).cycle();
    primitives.vertices.retain(|_| corners.next().is_some_and(|corner| kept >> corner & 1 == 1));
    primitives.size = kept.count_ones() as usize;
}
