//! Memory for shaded vertices, and lists of the primitives that join them.

use ash::vk;
use bytemuck::{Pod, Zeroable};

use crate::ir::LANES;
use crate::kernel::graphics::record::RecordLayout;

#[repr(C, align(64))]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Row(pub [u32; LANES]);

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

    #[inline]
    pub fn words(&self) -> &[u32] {
        bytemuck::cast_slice(&self.rows)
    }

    #[inline]
    pub fn word(&self, vertex: u32, row: usize) -> u32 {
        self.words()[vertex as usize + row * LANES]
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
