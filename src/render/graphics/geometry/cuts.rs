//! Cuts a draw into equal stretches of indices. Each takes the primitives whose last index lies in it, so that threads
//! can search the stretches for restarts side by side.

use std::ops::Range;
use std::sync::OnceLock;

use ash::vk;
use smallvec::SmallVec;

use super::{Cursor, Indices, Topology};
use crate::render::pool;

/// Fewer are searched sooner than another thread could help.
const MANY_INDICES: u32 = 64 << 10;

/// The restarts of one stretch.
#[derive(Clone, Copy)]
struct Restarts {
    first: u32,
    last: u32,
    primitives_between: u32,
}

pub struct Cuts {
    topology: Topology,
    count: u32,
    stretch: u32,
    /// Unset or missing for a stretch that has none.
    restarts: SmallVec<[OnceLock<Restarts>; 1]>,
}

impl Restarts {
    fn find(indices: &Indices, topology: Topology, places: Range<u32>) -> Option<Self> {
        let first = indices.find_restart(places.clone())?;
        let mut found = Self { first, last: first, primitives_between: 0 };
        while let Some(next) = indices.find_restart(found.last + 1..places.end) {
            found.primitives_between += topology.primitives(next - found.last - 1);
            found.last = next;
        }
        Some(found)
    }
}

impl Cuts {
    /// No stretch has more than `most` primitives.
    pub fn new(indices: &Indices, topology: Topology, most: u32) -> Result<Self, vk::Result> {
        let (stretch, searched) = (most.saturating_mul(topology.step), indices.that_may_restart());
        let (mut restarts, length) = (SmallVec::new(), searched.div_ceil(stretch) as usize);
        restarts.try_reserve_exact(length).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        restarts.resize_with(length, OnceLock::new);
        let cuts = Self { topology, count: indices.count, stretch, restarts };
        let search = |number: usize| {
            if let Some(found) = Restarts::find(indices, topology, cuts.places(number)) {
                _ = cuts.restarts[number].set(found);
            }
        };
        match searched {
            ..MANY_INDICES => (0..cuts.restarts.len()).for_each(search),
            _ => pool::share(cuts.restarts.len(), |number, _| search(number)),
        }
        Ok(cuts)
    }

    pub fn stretches(&self) -> usize {
        self.count.div_ceil(self.stretch) as usize
    }

    fn places(&self, number: usize) -> Range<u32> {
        let start = number as u32 * self.stretch;
        start..start.saturating_add(self.stretch).min(self.count)
    }

    /// Where the primitives of each stretch start and how many there are, leaving out those with none.
    pub fn iter(&self) -> impl Iterator<Item = (Cursor, u32)> {
        let mut run = 0;
        let cut = move |number: usize| {
            let (places, between) = (self.places(number), |start, end| self.topology.primitives(end - start));
            let cursor = Cursor { run, primitive: between(run, places.start) };
            let mut primitives = 0;
            if let Some(restarts) = self.restarts.get(number).and_then(OnceLock::get) {
                primitives = between(run, restarts.first) + restarts.primitives_between;
                run = restarts.last + 1;
            }
            (cursor, primitives + between(run, places.end) - cursor.primitive)
        };
        (0..self.stretches()).map(cut).filter(|&(_, primitives)| primitives > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::render::graphics::{Draw, GraphicsState, IndexBuffer};
    use crate::resource::BufferRange;

    /// The indices of all primitives, by way of cuts.
    fn assembled(data: &[u8], count: u32, topology: Topology, most: u32) -> Vec<u32> {
        let range = BufferRange { address: data.as_ptr() as u64, size: data.len() as u64 };
        let draw = Draw { indices: Some(IndexBuffer { range, index_bytes: 1 }), count, ..Draw::default() };
        // SAFETY: `data` outlives the indices.
        let (indices, mut found) = (unsafe { Indices::new(&draw, true) }, Vec::new());
        for (cursor, primitives) in Cuts::new(&indices, topology, most).unwrap().iter() {
            assert!(primitives <= most);
            indices.walk(topology, cursor, primitives, |run, length, numbers| {
                numbers.for_each(|i| topology.assemble(i, length, |place| found.push(indices.get(run + place))));
            });
        }
        found
    }

    #[test]
    fn a_fan_starts_again_at_each_restart_wherever_it_is_cut() {
        let data = [0, 1, 2, 3, 4, 255, 255, 5, 6, 255, 7, 8, 9, 10];
        let fan = Topology::new(&GraphicsState { topology: vk::PrimitiveTopology::TRIANGLE_FAN, ..Default::default() });
        for most in 1..7 {
            assert_eq!(assembled(&data, 14, fan, most), [1, 2, 0, 2, 3, 0, 3, 4, 0, 8, 9, 7, 9, 10, 7]);
        }
    }

    #[test]
    fn cuts_of_any_size_give_the_primitives_of_each_run() {
        let mut random = fastrand::Rng::with_seed(1);
        for case in 0..400 {
            let state = GraphicsState { topology: vk::PrimitiveTopology::from_raw(case % 10), ..Default::default() };
            let (topology, length) = (Topology::new(&state), if case < 2 { 70_000 } else { random.usize(0..60) });
            let mut data: Vec<u8> =
                (0..length).map(|_| random.u8(..).max(255 * u8::from(random.u8(..) < 30))).collect();
            // Indices past the end of the buffer are zero.
            data.extend([0; 5]);
            let mut expected = Vec::new();
            for run in data.split(|&index| index == 255) {
                let (length, mut emit) = (run.len() as u32, |place: u32| expected.push(run[place as usize].into()));
                (0..topology.primitives(length)).for_each(|i| topology.assemble(i, length, &mut emit));
            }
            let found = assembled(&data[..length], data.len() as u32, topology, random.u32(1..20));
            assert_eq!(found, expected as Vec<u32>, "case {case}");
        }
    }
}
