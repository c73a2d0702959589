//! Primitive topologies: how many primitives a run of vertices makes, and from which of them.

use ash::vk::{self, PrimitiveTopology as T};

use crate::ir::shader::{MAX_PATCH_VERTICES, Primitive};
use crate::render::graphics::GraphicsState;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Points,
    Lines,
    Triangles,
}

impl Class {
    /// That of primitives with this many vertices, adjacent ones included.
    pub fn of_size(size: usize) -> Self {
        match size {
            1 => Class::Points,
            2 | 4 => Class::Lines,
            _ => Class::Triangles,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Topology {
    kind: T,
    /// Vertices in a primitive, adjacent ones included.
    pub size: u32,
    /// From one primitive's first vertex to the next one's.
    pub step: u32,
    provokes_last: bool,
}

impl Topology {
    pub fn new(state: &GraphicsState) -> Self {
        Self::of_kind(state.topology, state)
    }

    /// That of the strips that a geometry shader emits.
    pub fn emitted(output: Option<Primitive>, state: &GraphicsState) -> Self {
        let kind = match output {
            Some(Primitive::Triangles) => T::TRIANGLE_STRIP,
            Some(Primitive::Lines) => T::LINE_STRIP,
            _ => T::POINT_LIST,
        };
        Self::of_kind(kind, state)
    }

    fn of_kind(kind: T, state: &GraphicsState) -> Self {
        let patch = state.patch_control_points.clamp(1, MAX_PATCH_VERTICES);
        let (size, step) = match kind {
            T::POINT_LIST => (1, 1),
            T::LINE_LIST => (2, 2),
            T::LINE_STRIP => (2, 1),
            T::TRIANGLE_STRIP | T::TRIANGLE_FAN => (3, 1),
            T::LINE_LIST_WITH_ADJACENCY => (4, 4),
            T::LINE_STRIP_WITH_ADJACENCY => (4, 1),
            T::TRIANGLE_LIST_WITH_ADJACENCY => (6, 6),
            T::TRIANGLE_STRIP_WITH_ADJACENCY => (6, 2),
            T::PATCH_LIST => (patch, patch),
            _ => (3, 3),
        };
        Self { kind, size, step, provokes_last: state.provoking_vertex == vk::ProvokingVertexModeEXT::LAST_VERTEX }
    }

    pub fn is_list(self) -> bool {
        self.size == self.step
    }

    /// The whole primitives in a run of this many vertices.
    pub fn primitives(self, vertices: u32) -> u32 {
        vertices.checked_sub(self.size).map_or(0, |rest| rest / self.step + 1)
    }

    /// Gives the places, in a run of `length` vertices, of the vertices of its primitive `i`. The provoking vertex is
    /// the first or the last that is not an adjacent one.
    #[inline]
    pub fn assemble(self, i: u32, length: u32, mut emit: impl FnMut(u32)) {
        let odd = i & 1;
        match (self.kind, self.provokes_last) {
            (T::TRIANGLE_STRIP, false) => [i, i + 1 + odd, i + 2 - odd].into_iter().for_each(emit),
            (T::TRIANGLE_STRIP, true) => [i + odd, i + 1 - odd, i + 2].into_iter().for_each(emit),
            (T::TRIANGLE_FAN, false) => [i + 1, i + 2, 0].into_iter().for_each(emit),
            (T::TRIANGLE_FAN, true) => [0, i + 1, i + 2].into_iter().for_each(emit),
            (T::TRIANGLE_STRIP_WITH_ADJACENCY, _) => self.adjacent_strip(i, length).into_iter().for_each(emit),
            _ => (0..self.size).for_each(|vertex| emit(i * self.step + vertex)),
        }
    }

    fn adjacent_strip(self, i: u32, length: u32) -> [u32; 6] {
        let first = 2 * i;
        let before = if i == 0 { 1 } else { first - 2 };
        let after = if i + 1 == self.primitives(length) { first + 5 } else { first + 6 };
        match (i & 1, self.provokes_last) {
            (0, _) => [first, before, first + 2, after, first + 4, first + 3],
            (_, true) => [first + 2, before, first, first + 3, first + 4, after],
            (_, false) => [first, first + 3, first + 4, after, first + 2, before],
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assembled(topology: T, length: u32) -> Vec<u32> {
        let topology = Topology::new(&GraphicsState { topology, ..GraphicsState::default() });
        let mut vertices = Vec::new();
        (0..topology.primitives(length)).for_each(|i| topology.assemble(i, length, |vertex| vertices.push(vertex)));
        vertices
    }

    #[test]
    fn strips_keep_their_winding_and_provoking_vertex() {
        assert_eq!(assembled(T::TRIANGLE_STRIP, 4), [0, 1, 2, 1, 3, 2]);
        assert_eq!(assembled(T::TRIANGLE_FAN, 4), [1, 2, 0, 2, 3, 0]);
        assert_eq!(assembled(T::TRIANGLE_STRIP_WITH_ADJACENCY, 9), [0, 1, 2, 6, 4, 3, 2, 5, 6, 7, 4, 0]);
    }

    #[test]
    fn unfinished_primitives_are_dropped() {
        assert_eq!(assembled(T::TRIANGLE_LIST, 5), [0, 1, 2]);
        assert_eq!(assembled(T::LINE_STRIP_WITH_ADJACENCY, 3), [0u32; 0]);
    }
}
