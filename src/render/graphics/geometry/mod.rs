//! The chain of stages before rasterization. Each turns primitives in one store into primitives in the next.

mod corners;
mod cuts;
mod indices;
mod shader;
mod store;
mod tessellation;
mod tessellator;
mod topology;
mod vertex;

use std::ops::Range;

use ash::vk;
use corners::CornerLists;
pub use cuts::Cuts;
pub use indices::{Cursor, Indices};
use shader::GeometryStage;
pub use store::{Chunks, Primitives, Projected, Row, VertexStore};
pub use tessellation::Tessellation;
use tessellation::TessellationStages;
pub use tessellator::MAX_TESSELLATION_LEVEL;
pub use topology::{Class, Topology};
use vertex::VertexStage;

use super::MAX_STREAMS;
use super::draw::QueuedDraw;
use crate::kernel::graphics::record::RecordLayout;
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
    tessellation: TessellationStages,
    geometry: GeometryStage,
    /// The vertices of the vertex and of the evaluation stage, where another stage follows.
    stores: [VertexStore; 2],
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
            bindings: draw.bindings.address(),
            view: piece.view,
            base_vertex: draw.draw.base_vertex(),
            base_instance: draw.draw.first_instance,
            draw_index: draw.draw.draw_index,
            patch_vertices: draw.plan.topology.size,
            order: [draw.number, piece.number],
            ..StageJob::default()
        };
        self.streams.iter_mut().for_each(|stream| stream.reset(1, false));
        self.stores.iter_mut().for_each(VertexStore::clear);
        let (call, [shaded, evaluated]) = (&mut StageCall { draw, job, worker }, &mut self.stores);
        let output = if draw.plan.kernels.len() == 1 { &mut *store } else { &mut *shaded };
        // SAFETY: the caller vouches for the draw.
        let (mut chunks, mut input) =
            (unsafe { self.vertex.run(call, piece, output, &mut self.streams[0])? }, &*shaded);
        if let Some(tessellation) = draw.plan.tessellation {
            let output = if draw.plan.emitted.is_none() { &mut *store } else { &mut *evaluated };
            // SAFETY: as above.
            chunks = unsafe { self.tessellation.run(call, tessellation, (input, output), &mut self.streams[0])? };
            input = evaluated;
        }
        if let Some(strip) = draw.plan.emitted {
            // SAFETY: as above.
            chunks = unsafe { self.geometry.run(call, strip, (input, store), &mut self.streams)? };
        }
        drop_adjacent_vertices(&mut self.streams[0]);
        Ok(chunks)
    }
}

/// What each stage of one piece needs to run its kernel.
struct StageCall<'a> {
    draw: &'a QueuedDraw,
    /// The fields that all stages share.
    job: StageJob,
    worker: &'a mut Worker,
}

impl<'a> StageCall<'a> {
    /// That of the records which this stage of the chain writes.
    fn layout(&self, stage: usize) -> &'a RecordLayout {
        &self.draw.plan.program.chain[stage].output
    }

    /// # Safety
    /// All that the draw refers to is alive, and the arguments are as the stage's kernel describes them.
    unsafe fn run<T>(
        &mut self,
        stage: usize,
        job: &StageJob,
        second: *const T,
        invocations: usize,
    ) -> Result<(), vk::Result> {
        let kernel = &self.draw.plan.kernels[stage];
        // SAFETY: the caller vouches for the descriptor sets and the arguments.
        unsafe {
            kernel.specialised(self.draw.bindings, invocations as u64).or_general().call(self.worker, job, second)
        }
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
