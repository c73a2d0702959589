//! Transform feedback: copies the outputs of finished batches to buffers, in primitive order.

use parking_lot::Mutex;

use super::Counter;
use super::draw::QueuedDraw;
use super::geometry::{Primitives, VertexStore};
use crate::resource::BufferRange;

/// Vertex streams, and transform feedback buffers.
pub const MAX_STREAMS: usize = 4;

/// The buffers of active transform feedback, and how full they are.
#[derive(Debug)]
pub struct CaptureBuffers {
    ranges: [BufferRange; MAX_STREAMS],
    offsets: Mutex<[u64; MAX_STREAMS]>,
}

impl CaptureBuffers {
    pub fn new(ranges: [BufferRange; MAX_STREAMS], offsets: [u64; MAX_STREAMS]) -> Self {
        Self { ranges, offsets: Mutex::new(offsets) }
    }

    /// Where the next vertex goes in each buffer. Up to date once the renderer has flushed.
    pub fn offsets(&self) -> [u64; MAX_STREAMS] {
        *self.offsets.lock()
    }

    /// Writes as many of a stream's primitives as fit.
    ///
    /// # Safety
    /// The buffers' memory is alive.
    pub(super) unsafe fn write(&self, draw: &QueuedDraw, stream: usize, primitives: &Primitives, store: &VertexStore) {
        let last = draw.plan.program.last();
        let strides = last.stage.shader.capture_strides.map(u64::from);
        let captures = || last.stage.shader.captures.iter().filter(|capture| usize::from(capture.stream) == stream);
        let is_used =
            |buffer: &usize| captures().any(|capture| usize::from(capture.buffer) == *buffer) && strides[*buffer] > 0;
        let mut offsets = self.offsets.lock();
        let room = |buffer: usize| {
            self.ranges[buffer].size.saturating_sub(offsets[buffer]) / (strides[buffer] * primitives.size as u64)
        };
        let fitting = (0..MAX_STREAMS).filter(is_used).map(room).fold(primitives.len() as u64, u64::min) as usize;
        let vertices = &primitives.vertices[..fitting * primitives.size];
        for (capture, row) in captures().filter_map(|capture| Some((capture, last.output.row(capture.slot)?))) {
            let buffer = usize::from(capture.buffer);
            for (number, &vertex) in (0..).zip(vertices) {
                let offset = offsets[buffer] + number * strides[buffer] + u64::from(capture.offset);
                // SAFETY: the caller vouches for the memory.
                unsafe { self.ranges[buffer].write(offset, store.word(vertex, row)) };
            }
        }
        (0..MAX_STREAMS).filter(is_used).for_each(|buffer| offsets[buffer] += vertices.len() as u64 * strides[buffer]);
        draw.count(Counter::Captured, stream, fitting);
        draw.count(Counter::CaptureNeeded, stream, primitives.len());
    }
}
