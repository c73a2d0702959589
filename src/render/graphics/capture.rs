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

    /// Takes room for as many of a stream's primitives as fit.
    pub(super) fn place<'a>(
        &self,
        draw: &'a QueuedDraw,
        stream: usize,
        primitives: &'a Primitives,
        store: &'a VertexStore,
    ) -> Capture<'a> {
        let link = draw.plan.program.last();
        let (shader, mut offsets) = (&link.stage.shader, self.offsets.lock());
        let strides = shader.capture_strides.map(u64::from);
        let captures = || shader.captures.iter().filter(|capture| usize::from(capture.stream) == stream);
        let is_used =
            |buffer: &usize| captures().any(|capture| usize::from(capture.buffer) == *buffer) && strides[*buffer] > 0;
        let rooms: [_; MAX_STREAMS] = std::array::from_fn(|buffer| self.ranges[buffer].skip(offsets[buffer]));
        let room = |buffer: usize| rooms[buffer].size / (strides[buffer] * primitives.size as u64);
        let fitting = (0..MAX_STREAMS).filter(is_used).map(room).fold(primitives.len() as u64, u64::min) as usize;
        let vertices = &primitives.vertices[..fitting * primitives.size];
        (0..MAX_STREAMS).filter(is_used).for_each(|buffer| offsets[buffer] += vertices.len() as u64 * strides[buffer]);
        draw.count(Counter::Captured, stream, fitting);
        draw.count(Counter::CaptureNeeded, stream, primitives.len());
        let words = captures().filter_map(|capture| {
            let buffer = usize::from(capture.buffer);
            let to = rooms[buffer].skip(capture.offset.into());
            Some(Word { row: link.output.row(capture.slot)?, to, stride: strides[buffer] })
        });
        Capture { words: words.collect(), vertices, store }
    }
}

/// Vertices that have their place in the buffers, and so can be written in any order with others.
pub(super) struct Capture<'a> {
    words: Vec<Word>,
    vertices: &'a [u32],
    store: &'a VertexStore,
}

/// One component of each vertex.
struct Word {
    row: usize,
    to: BufferRange,
    stride: u64,
}

impl Capture<'_> {
    /// # Safety
    /// The buffers' memory is alive.
    pub unsafe fn write(&self) {
        for (number, &vertex) in (0..).zip(self.vertices) {
            for word in &self.words {
                // SAFETY: the caller vouches for the memory.
                unsafe { word.to.write(number * word.stride, self.store.word(vertex, word.row)) };
            }
        }
    }
}
