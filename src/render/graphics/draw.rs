//! A draw as the executor gives it, and as it waits in the queue.

use std::sync::Arc;

use smallvec::SmallVec;

use super::plan::Plan;
use super::{CaptureBuffers, Counter, Counters, GraphicsState, MAX_VERTEX_BINDINGS, Program, Scissors};
use crate::resource::{Bindings, BufferRange, Kept};

pub type VertexBuffers = [BufferRange; MAX_VERTEX_BINDINGS];

#[derive(Clone, Copy, Debug, Default)]
pub struct IndexBuffer {
    pub range: BufferRange,
    /// 1, 2 or 4.
    pub index_bytes: u32,
}

/// What is bound. Passing the same `Arc`s again saves working out the kernels anew.
#[derive(Clone, Copy)]
pub struct DrawState<'a> {
    pub program: &'a Arc<Program>,
    pub state: &'a Arc<GraphicsState>,
    pub bindings: Bindings,
    pub vertex_buffers: Kept<VertexBuffers>,
    pub scissors: Kept<Scissors>,
    /// Those of the active queries.
    pub counters: &'a [Arc<Counters>],
    /// Present while transform feedback is active.
    pub capture: Option<&'a Arc<CaptureBuffers>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Draw {
    /// Present for an indexed draw.
    pub indices: Option<IndexBuffer>,
    /// The first vertex, or the first index.
    pub first: u32,
    pub count: u32,
    /// Added to each index.
    pub vertex_offset: i32,
    pub first_instance: u32,
    pub instance_count: u32,
    /// Its place among the draws of one command.
    pub draw_index: u32,
}

impl Draw {
    /// What is added to each index, or to each vertex's number.
    pub(super) fn base_vertex(&self) -> u32 {
        if self.indices.is_some() { self.vertex_offset as u32 } else { self.first }
    }
}

pub(super) struct QueuedDraw {
    pub draw: Draw,
    pub plan: Kept<Plan>,
    pub bindings: Bindings,
    pub vertex_buffers: Kept<VertexBuffers>,
    pub scissors: Kept<Scissors>,
    pub counters: SmallVec<[Arc<Counters>; 1]>,
    pub capture: Option<Arc<CaptureBuffers>>,
    /// Its place in the pass.
    pub number: u32,
}

impl QueuedDraw {
    pub fn count(&self, counter: Counter, stream: usize, amount: usize) {
        self.counters.iter().for_each(|counters| counters.add(counter, stream, amount as u64));
    }
}
