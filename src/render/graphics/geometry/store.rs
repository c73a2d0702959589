//! Memory for shaded vertices, and lists of the primitives that join them.

use std::ops::Range;

use ash::vk;
use bytemuck::{Pod, Zeroable};

use crate::ir::LANES;
use crate::kernel::graphics::record::{PACK_WORDS, RecordLayout};
use crate::render::graphics::isa::{prefetch, prefetch_to_write};

/// The most that is made ready for the next piece. The CPU sees a longer run of stores coming by itself.
const PREFETCHED_ROWS: usize = 128;

#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Row(pub [u32; LANES]);

/// A vertex in the framebuffer: its part of the pack that a chunk starts with.
#[repr(C)]
#[derive(Clone, Copy, Default, Pod, Zeroable)]
pub struct Projected {
    /// In fixed point.
    pub at: [i32; 2],
    pub depth: f32,
    pub inverse_w: f32,
}

/// The index of a vertex's part of its chunk's first pack, in parts of that size.
#[inline(always)]
fn first_pack(vertex: u32) -> usize {
    (vertex as usize & !(LANES - 1)) / PACK_WORDS + vertex as usize % LANES
}

/// Chunks of vertex records. A vertex is known by the index of its first word.
#[derive(Default)]
pub struct VertexStore {
    /// Kept at its greatest length, so that reuse costs no clearing.
    rows: Vec<Row>,
    used: usize,
}

/// Consecutive chunks of one layout in a store.
#[derive(Clone, Copy, Debug, Default)]
pub struct Chunks {
    first_row: usize,
    rows_each: usize,
    pub count: usize,
}

impl Chunks {
    /// The vertex with this number, counting through the chunks.
    #[inline]
    pub fn vertex(self, number: u32) -> u32 {
        (self.first_row * LANES) as u32 + (number & !(LANES as u32 - 1)) * self.rows_each as u32 + number % LANES as u32
    }

    /// The inverse of [`Self::vertex`].
    pub fn number(self, vertex: u32) -> usize {
        (vertex as usize / LANES - self.first_row) / self.rows_each * LANES + vertex as usize % LANES
    }
}

impl VertexStore {
    pub fn clear(&mut self) {
        self.used = 0;
    }

    pub fn capacity(&self) -> usize {
        size_of_val(&*self.rows)
    }

    pub fn bytes(&self) -> usize {
        self.used * size_of::<Row>()
    }

    /// Adds chunks with arbitrary contents.
    pub fn allocate(&mut self, layout: &RecordLayout, count: usize) -> Result<Chunks, vk::Result> {
        let chunks = Chunks { first_row: self.used, rows_each: layout.rows(), count };
        self.used += count * chunks.rows_each;
        // One more row makes it safe to load a whole vector at any word.
        if self.rows.len() <= self.used {
            let added = self.used + 1 - self.rows.len();
            self.rows.try_reserve(added).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
            self.rows.resize(self.used + 1, Row::zeroed());
        }
        prefetch_to_write(
            self.rows.as_ptr().wrapping_add(self.used),
            (self.used - chunks.first_row).min(PREFETCHED_ROWS),
        );
        Ok(chunks)
    }

    /// Gives back all but the first `kept` of the newest chunks.
    pub fn shrink(&mut self, newest: Chunks, kept: usize) {
        self.used = newest.first_row + kept * newest.rows_each;
    }

    /// Each chunk's rows.
    pub fn chunks_mut(&mut self, chunks: Chunks) -> impl Iterator<Item = &mut [Row]> {
        self.rows[chunks.first_row..][..chunks.count * chunks.rows_each].chunks_exact_mut(chunks.rows_each)
    }

    /// Where a kernel is to write the chunks.
    pub fn output_address(&mut self, chunks: Chunks) -> u64 {
        self.rows[chunks.first_row..].as_mut_ptr() as u64
    }

    #[inline]
    pub fn address(&self, vertex: u32) -> u64 {
        self.rows.as_ptr() as u64 + u64::from(vertex) * 4
    }

    /// Looks vertices up. A loop that stores meanwhile is faster with one of these than with the store.
    #[inline(always)]
    pub fn projections(&self) -> impl Fn(u32) -> Projected + Copy {
        let packs: &[Projected] = bytemuck::cast_slice(&self.rows);
        move |vertex| packs[first_pack(vertex)]
    }

    #[inline(always)]
    pub fn prefetch_projection(&self, vertex: u32) {
        prefetch(self.rows.as_ptr().wrapping_add(first_pack(vertex) / PACK_WORDS).cast(), 1);
    }

    /// Asks for the cache lines of these vertices' values in [`RecordLayout::kept_rows`].
    #[inline(always)]
    pub fn prefetch(&self, vertices: impl Iterator<Item = u32> + Clone, [rows, packs]: &[Range<usize>; 2]) {
        let ask = |row: usize| prefetch(self.rows.as_ptr().wrapping_add(row).cast(), 1);
        for row in rows.clone() {
            vertices.clone().for_each(|vertex| ask(vertex as usize / LANES + row));
        }
        for row in packs.clone().step_by(PACK_WORDS) {
            vertices.clone().for_each(|vertex| ask(first_pack(vertex) / PACK_WORDS + row));
        }
    }

    #[inline]
    pub fn word(&self, vertex: u32, row: usize) -> u32 {
        bytemuck::cast_slice(&self.rows)[vertex as usize + row * LANES]
    }

    #[inline]
    pub fn float(&self, vertex: u32, row: usize) -> f32 {
        f32::from_bits(self.word(vertex, row))
    }
}

/// Separate primitives of one size, in order.
#[derive(Clone, Debug, Default)]
pub struct Primitives {
    /// Vertices in each.
    pub size: usize,
    pub vertices: Vec<u32>,
    /// Each one's primitive id.
    pub ids: Vec<u32>,
    /// Lines that share a vertex belong to one strip.
    pub connected: bool,
}

impl Primitives {
    pub fn reset(&mut self, size: usize, connected: bool) {
        (self.size, self.connected) = (size, connected);
        self.vertices.clear();
        self.ids.clear();
    }

    pub fn reserve(&mut self, count: usize) -> Result<(), vk::Result> {
        let reserved = self.vertices.try_reserve(count * self.size).and_then(|()| self.ids.try_reserve(count));
        reserved.map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }
}
