//! Input assembly and the vertex stage: from a piece of a draw to primitives of shaded vertices.

use ash::vk;
use smallvec::SmallVec;

use super::{Chunks, Indices, Piece, Primitives, StageCall, VertexStore};
use crate::ir::LANES;
use crate::kernel::graphics::stage::StageJob;
use crate::kernel::graphics::vertex::AttributeSource;
use crate::render::graphics::Counter;
use crate::render::graphics::draw::QueuedDraw;
use crate::render::graphics::isa::with_best_instructions;

const CACHE_ENTRIES: usize = 2048;
/// Kernels address a buffer with signed 32-bit offsets.
const MAX_FETCH_BYTES: u64 = i32::MAX as u64;

/// The number that an index last got.
#[derive(Clone, Copy, Default)]
struct CacheEntry {
    index: u32,
    /// Counted over all pieces, so that the cache never needs clearing.
    number: u64,
}

pub(super) struct VertexStage {
    /// By the low bits of the index.
    cache: Box<[CacheEntry; CACHE_ENTRIES]>,
    next_number: u64,
    /// The vertex index and instance index of each vertex to shade.
    vertices: Vec<u32>,
    instances: Vec<u32>,
}

impl Default for VertexStage {
    fn default() -> Self {
        Self {
            cache: Box::new([CacheEntry::default(); _]),
            next_number: 1,
            vertices: Vec::new(),
            instances: Vec::new(),
        }
    }
}

impl VertexStage {
    /// # Safety
    /// All that the draw refers to is alive.
    pub unsafe fn run(
        &mut self,
        call: &mut StageCall,
        piece: &Piece,
        store: &mut VertexStore,
        primitives: &mut Primitives,
    ) -> Result<Chunks, vk::Result> {
        let draw = call.draw;
        // SAFETY: the caller vouches for the index buffer.
        let indices = unsafe { Indices::new(&draw.draw, draw.plan.state.primitive_restart) };
        with_best_instructions(
            #[inline(always)]
            || self.assemble(draw, piece, &indices, primitives),
        );
        self.repeat_for_instances(draw, piece, primitives);
        let items = self.vertices.len();
        draw.count(Counter::InputPrimitives, 0, primitives.len());
        draw.count(Counter::VertexInvocations, 0, items);
        for list in [&mut self.vertices, &mut self.instances] {
            list.resize(items.next_multiple_of(LANES), list[items - 1]);
        }
        let chunks = store.allocate(call.layout(0), items.div_ceil(LANES))?;
        with_best_instructions(|| {
            primitives.vertices.iter_mut().for_each(move |vertex| *vertex = chunks.vertex(*vertex))
        });
        let lists = [self.vertices.as_ptr() as u64, self.instances.as_ptr() as u64, 0];
        let job = StageJob { lists, items: items as u32, output: store.output_address(chunks), ..call.job };
        // SAFETY: the lists and the output hold whole chunks, and each attribute's count keeps it in its buffer.
        unsafe { call.run(0, &job, attribute_sources(draw).as_ptr(), items)? };
        Ok(chunks)
    }

    /// Lists one instance's primitives as numbers of vertices to shade.
    #[inline(always)]
    fn assemble(&mut self, draw: &QueuedDraw, piece: &Piece, indices: &Indices, primitives: &mut Primitives) {
        let topology = draw.plan.topology;
        primitives.reset(topology.size as usize, !topology.is_list());
        primitives.ids.extend(piece.first_id..piece.first_id + piece.primitives);
        let list = &mut primitives.vertices;
        // A stipple pattern runs on where lines share a vertex, so those of different strips must not.
        let by_place = draw.plan.has_stippled_strips();
        indices.walk(topology, piece.cursor, piece.primitives, |run, length, numbers| {
            if topology.is_list() {
                indices.read(run + numbers.start * topology.size..run + numbers.end * topology.size, list);
            } else {
                let mut push = |place| list.push(if by_place { run + place } else { indices.get(run + place) });
                numbers.for_each(|number| topology.assemble(number, length, &mut push));
            }
        });
        // The application may have changed the indices since the piece was cut.
        list.resize(primitives.ids.len() * primitives.size, 0);
        self.vertices.clear();
        if indices.are_consecutive() && topology.is_list() {
            std::mem::swap(&mut self.vertices, list);
            list.extend(0..self.vertices.len() as u32);
        } else if draw.plan.program.chain[0].stage.needs_mask || draw.plan.counts || !self.take_range(list) {
            self.share_vertices(list);
        }
        if by_place {
            self.vertices.iter_mut().for_each(|vertex| *vertex = indices.get(*vertex));
        }
        let base_vertex = draw.draw.base_vertex();
        self.vertices.iter_mut().for_each(|vertex| *vertex = vertex.wrapping_add(base_vertex));
    }

    /// Shades every vertex from the least index to the greatest, if that is few. No index then needs looking up.
    #[inline(always)]
    fn take_range(&mut self, list: &mut [u32]) -> bool {
        let (least, greatest) =
            list.iter().fold((u32::MAX, 0), |(least, greatest), &index| (least.min(index), greatest.max(index)));
        let is_dense = ((greatest - least) as usize) < list.len() * 3 / 8;
        if is_dense {
            self.vertices.extend(least..=greatest);
            list.iter_mut().for_each(|index| *index -= least);
        }
        is_dense
    }

    /// Replaces each index with the number of its vertex, so that a repeated one is shaded once.
    fn share_vertices(&mut self, list: &mut [u32]) {
        self.vertices.resize(list.len(), 0);
        let (vertices, cache, first) = (&mut self.vertices[..], &mut *self.cache, self.next_number);
        let mut count = 0;
        for entry in list {
            let (index, cached) = (*entry, &mut cache[*entry as usize % CACHE_ENTRIES]);
            // Hits and misses follow no pattern, so this must not branch.
            let is_hit = (cached.index == index) & (cached.number >= first);
            let number = std::hint::select_unpredictable(is_hit, cached.number, first + count as u64);
            (vertices[count], *cached, *entry) = (index, CacheEntry { index, number }, (number - first) as u32);
            count += usize::from(!is_hit);
        }
        self.vertices.truncate(count);
        self.next_number += count as u64;
    }

    fn repeat_for_instances(&mut self, draw: &QueuedDraw, piece: &Piece, primitives: &mut Primitives) {
        let (vertices, corners, ids) = (self.vertices.len(), primitives.vertices.len(), primitives.len());
        let copies = piece.instances.len();
        repeat(&mut self.vertices, vertices * copies, 0);
        repeat(&mut primitives.vertices, corners * copies, vertices as u32);
        repeat(&mut primitives.ids, ids * copies, 0);
        self.instances.clear();
        self.instances.resize(vertices, draw.draw.first_instance.wrapping_add(piece.instances.start));
        repeat(&mut self.instances, vertices * copies, 1);
    }
}

/// Grows a list to `length` with copies of itself, each greater by `step` than the one before.
fn repeat(list: &mut Vec<u32>, length: usize, mut step: u32) {
    while list.len() < length {
        let end = list.len();
        list.extend_from_within(..end.min(length - end));
        list[end..].iter_mut().for_each(|value| *value = value.wrapping_add(step));
        step *= 2;
    }
}

fn attribute_sources(draw: &QueuedDraw) -> SmallVec<[AttributeSource; 12]> {
    let sources = draw.plan.attributes.iter().map(|&(attribute, bytes)| {
        let range = draw.vertex_buffers[attribute.binding as usize].slice(attribute.offset.into(), MAX_FETCH_BYTES);
        let stride = draw.plan.state.vertex_strides[attribute.binding as usize];
        let last = (range.size as u32).checked_sub(bytes);
        let count = last.map_or(0, |last| last.checked_div(stride).map_or(u32::MAX, |last| last + 1));
        AttributeSource { address: range.address, stride, count }
    });
    sources.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_indices_share_a_vertex_and_colliding_ones_do_not() {
        let mut stage = VertexStage::default();
        let mut list = [7, 9, 7, 7 + CACHE_ENTRIES as u32, 9];
        stage.share_vertices(&mut list);
        assert_eq!(list, [0, 1, 0, 2, 1]);
        assert_eq!(stage.vertices, [7, 9, 7 + CACHE_ENTRIES as u32]);
    }

    #[test]
    fn instances_get_their_own_vertices() {
        let mut list = vec![0, 1];
        repeat(&mut list, 10, 3);
        assert_eq!(list, [0, 1, 3, 4, 6, 7, 9, 10, 12, 13]);
    }
}
