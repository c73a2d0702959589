//! Reads a draw's indices, and walks through its primitives from one restart to the next.

use std::ops::Range;

use super::Topology;
use crate::render::graphics::Draw;
use crate::resource::BufferRange;

/// The indices of a draw, which are just its vertices' numbers if it has no index buffer.
#[derive(Clone, Copy)]
pub struct Indices {
    /// From the draw's first index. Indices past its end are zero.
    range: BufferRange,
    /// Zero without an index buffer.
    bytes: u32,
    pub(super) count: u32,
    restart: Option<u32>,
}

/// A primitive's place in a draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// Where the run of indices without a restart begins.
    pub run: u32,
    /// The primitive's number in that run.
    pub primitive: u32,
}

impl Indices {
    /// # Safety
    /// The index buffer's memory outlives the result.
    pub unsafe fn new(draw: &Draw, restart: bool) -> Self {
        let Some(buffer) = draw.indices else {
            return Self { range: BufferRange::NULL, bytes: 0, count: draw.count, restart: None };
        };
        let bytes = buffer.index_bytes.clamp(1, 4);
        let range = buffer.range.skip(u64::from(draw.first) * u64::from(bytes));
        let restart = restart.then_some(u32::MAX >> (32 - 8 * bytes));
        Self { range, bytes, count: draw.count, restart }
    }

    pub fn are_consecutive(&self) -> bool {
        self.bytes == 0
    }

    #[inline]
    pub fn get(&self, place: u32) -> u32 {
        let offset = u64::from(place) * u64::from(self.bytes);
        // SAFETY: `new`'s caller keeps the memory alive.
        unsafe {
            match self.bytes {
                0 => place,
                1 => self.range.read::<u8>(offset).into(),
                2 => self.range.read::<u16>(offset).into(),
                _ => self.range.read(offset),
            }
        }
    }

    /// As many of them as lie within the buffer.
    #[inline(always)]
    fn bytes_at(&self, places: Range<u32>) -> &[u8] {
        let size = u64::from(self.bytes);
        let range = self.range.slice(u64::from(places.start) * size, places.len() as u64 * size);
        // SAFETY: the range lies within the buffer, which `new`'s caller keeps alive.
        if range.size == 0 { &[] } else { unsafe { std::slice::from_raw_parts(range.as_ptr(), range.size as usize) } }
    }

    /// How many places, from the first, could hold a restart.
    pub(super) fn that_may_restart(&self) -> u32 {
        self.restart.map_or(0, |_| (self.range.size / u64::from(self.bytes)).min(self.count.into()) as u32)
    }

    /// The first of these places that restarts the strip. Such an index has only full bytes, which are quick to find.
    pub(super) fn find_restart(&self, mut places: Range<u32>) -> Option<u32> {
        let restart = self.restart?;
        loop {
            let place = places.start + memchr::memchr(u8::MAX, self.bytes_at(places.clone()))? as u32 / self.bytes;
            if self.get(place) == restart {
                return Some(place);
            }
            places.start = place + 1;
        }
    }

    /// Appends the indices at these places.
    #[inline(always)]
    pub fn read(&self, places: Range<u32>, list: &mut Vec<u32>) {
        let bytes = self.bytes_at(places.clone());
        if bytes.is_empty() || bytes.len() != places.len() * self.bytes as usize {
            return list.extend(places.map(|place| self.get(place)));
        }
        match self.bytes {
            1 => list.extend(bytes.iter().map(|&index| u32::from(index))),
            2 => list.extend(bytes.as_chunks().0.iter().map(|&index| u32::from(u16::from_ne_bytes(index)))),
            _ => list.extend(bytes.as_chunks().0.iter().map(|&index| u32::from_ne_bytes(index))),
        }
    }

    /// Goes through up to `left` primitives from the cursor on. `visit` gets the start of each run, its length as far
    /// as these primitives depend on it, and their numbers in it.
    #[inline(always)]
    pub fn walk(
        &self,
        topology: Topology,
        mut cursor: Cursor,
        mut left: u32,
        mut visit: impl FnMut(u32, u32, Range<u32>),
    ) {
        while left > 0 && cursor.run < self.count {
            let from = cursor.run.saturating_add(cursor.primitive.saturating_mul(topology.step));
            let horizon =
                from.saturating_add(left.saturating_mul(topology.step)).saturating_add(topology.size).min(self.count);
            let restart = self.find_restart(from..horizon);
            let length = restart.unwrap_or(horizon) - cursor.run;
            let taken = topology.primitives(length).saturating_sub(cursor.primitive).min(left);
            visit(cursor.run, length, cursor.primitive..cursor.primitive + taken);
            left -= taken;
            cursor = Cursor { run: restart.map_or(self.count, |place| place + 1), primitive: 0 };
        }
    }
}
