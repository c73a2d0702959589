//! Takes one tile through a round's batches: loads what draws need, shades them in order, and stores what changed.

mod cover;
mod group;
mod hidden;
mod memory;
mod prepass;
mod quads;
mod resolve;
mod shade;

use ash::vk;
use memory::{Direction, Region};
use prepass::Prepass;
use resolve::Resolver;
use shade::{Queue, Shading, Tally};

use super::Counter;
use super::batch::{Batch, Clear, Part};
use super::draw::QueuedDraw;
use super::frame::{Frame, Target, TargetSet};
use super::geometry::Row;
use super::isa::prefetch;
use super::plan::Plan;
use super::rect::Rect;
use super::setup::TileBox;
use super::variant::Kernel;
use crate::ir::{LANES, set_bits};
use crate::kernel::graphics::tile::TILE_SIZE;
use crate::render::pool::Worker;

/// Of each batch in a tile.
const PREFETCHED_PRIMITIVES: usize = 64;

/// A thread's working memory for tiles.
#[derive(Default)]
pub(super) struct TileWork {
    planes: Vec<Row>,
    /// The numbers of the batches whose extent holds the tile.
    met: Vec<usize>,
    merged: Vec<u32>,
    queue: Queue,
    prepass: Prepass,
}

/// The number of a batch in its round, and of a part in that batch.
type Position = (usize, usize);

/// Batches that are binned and ready to shade.
pub(super) struct Round<'a> {
    frame: &'a Frame,
    draws: &'a [QueuedDraw],
    batches: &'a [&'a Batch],
    pub tiles: TileBox,
    /// The targets whose memory must be up to date afterwards.
    stored: TargetSet,
    /// Those with a clear that is not in memory yet.
    cleared: TargetSet,
    /// Those to resolve, by their indices.
    resolvers: Vec<(usize, Resolver)>,
}

impl<'a> Round<'a> {
    #[inline]
    fn plan(&self, (batch, part): Position) -> Option<&'a Plan> {
        let Part::Draw(draw, _) = self.batches[batch].parts[part] else { return None };
        Some(&self.draws[draw].plan)
    }

    pub fn new(
        frame: &'a Frame,
        draws: &'a [QueuedDraw],
        batches: &'a [&'a Batch],
        ends_pass: bool,
    ) -> Result<Self, vk::Result> {
        let stored = frame.select(|target| !ends_pass || target.store);
        let cleared = frame.select(|target| target.clear.is_some());
        let mut resolvers = Vec::new();
        for (index, target) in frame.targets.iter().enumerate().filter(|_| ends_pass) {
            if let Some(Target { surface, resolve: Some((_, mode)), .. }) = target {
                resolvers.push((index, Resolver::new(surface, *mode)?));
            }
        }
        let fills_area = cleared & stored != 0 || !resolvers.is_empty();
        let tiles = if fills_area && !frame.area.is_empty() && frame.layers > 0 {
            TileBox::around(frame.area, 0, frame.layers - 1)
        } else {
            batches.iter().fold(TileBox::default(), |tiles, batch| tiles.union(batch.bins.extent))
        };
        Ok(Self { frame, draws, batches, tiles, stored, cleared, resolvers })
    }

    /// # Safety
    /// The attachments and all that the draws refer to are alive, and no other thread works on this tile.
    pub unsafe fn run_tile(&self, at: [u16; 3], work: &mut TileWork, worker: &mut Worker) -> Result<(), vk::Result> {
        let (origin, layer) = ([0, 1].map(|axis| i32::from(at[axis]) * TILE_SIZE as i32), u32::from(at[2]));
        if !self.frame.has_layer(layer) {
            return Ok(());
        }
        let rect = Rect::sized(origin, [TILE_SIZE as u32; 2]).intersect(self.frame.area).relative_to(origin);
        if work.planes.len() * LANES < self.frame.tile_words {
            work.planes.resize(self.frame.tile_words / LANES + 1, Row([0; LANES]));
        }
        let planes = bytemuck::cast_slice_mut(&mut work.planes);
        let mut tile =
            Tile { frame: self.frame, region: Region { origin, layer, rect }, planes, loaded: 0, changed: 0 };
        let (mut looked_until, hider) = ((0, 0), self.hider(tile.region));
        work.met.clear();
        work.met.extend((0..self.batches.len()).filter(|&number| self.batches[number].bins.extent.contains(at)));
        for (place, &number) in work.met.iter().enumerate() {
            self.prefetch(at, &work.met[place..], place == 0);
            let batch = self.batches[number];
            for (part, mut indices) in by_part(batch, batch.bins.of_tile(at, &mut work.merged)) {
                match &hider {
                    Some(hider) if self.is_hidden((number, part), hider) => continue,
                    Some(hider) if hider.position == (number, part) => {
                        indices = &indices[indices.partition_point(|&index| index < hider.primitive)..];
                        tile.loaded |= hider.targets;
                    }
                    _ => {}
                }
                if (number, part) >= looked_until && self.opaque((number, part)).is_some() {
                    looked_until =
                        work.prepass.consider(self, &mut tile, (at, (number, part)), &mut work.queue, worker)?;
                }
                self.run_part(&mut tile, ((number, part), indices), None, &mut work.queue, worker)?;
            }
        }
        tile.finish(self, worker)
    }

    /// Another thread may have binned the batches that come next, and each small draw would wait for its primitives
    /// and then for their vertices. So the former are asked for two batches ahead, and the latter one.
    #[inline(always)]
    fn prefetch(&self, at: [u16; 3], coming: &[usize], is_first: bool) {
        let listed = |number: usize| {
            let batch = self.batches[number];
            let indices = batch.bins.small_of_tile(at).unwrap_or_default().iter().take(PREFETCHED_PRIMITIVES);
            indices.map(move |&index| (batch, &batch.bins.primitives[index as usize]))
        };
        let ahead = |distance: usize| coming.iter().take(distance + 1).skip(if is_first { 0 } else { distance });
        for &number in ahead(2) {
            listed(number).for_each(|(_, primitive)| prefetch(std::ptr::from_ref(primitive).cast(), 1));
        }
        for &number in ahead(1) {
            listed(number).for_each(|(batch, primitive)| batch.vertices.prefetch_projection(primitive.vertices[0]));
        }
    }

    /// `stand_in` runs in place of the plan's fragment kernel.
    #[inline(always)]
    fn run_part(
        &self,
        tile: &mut Tile,
        ((batch, part), indices): (Position, &[u32]),
        stand_in: Option<&Kernel>,
        queue: &mut Queue,
        worker: &mut Worker,
    ) -> Result<Tally, vk::Result> {
        let (batch, tally) = (self.batches[batch], Tally::default());
        match &batch.parts[part] {
            Part::Clear(clear) => {
                tile.clear(clear);
                Ok(tally)
            }
            Part::Draw(draw, piece) => {
                let (draw, part) = (&self.draws[*draw], &batch.binned[part]);
                let Some(fragment) = &draw.plan.fragment else { return Ok(tally) };
                let kernel = stand_in.map_or_else(|| fragment.kernel.in_form(part.form).or_general(), Kernel::general);
                let mut shading = Shading { tile, draw, fragment, piece, part, batch, queue, worker, kernel, tally };
                if draw.plan.has_ordered_reads() {
                    // Input attachments are read from memory.
                    for primitive in indices.chunks(1) {
                        shading.tile.store(shading.tile.changed);
                        shading.run(primitive)?;
                    }
                } else {
                    shading.run(indices)?;
                }
                draw.count(Counter::FragmentInvocations, 0, shading.tally.invocations as usize);
                draw.count(Counter::SamplesPassed, 0, shading.tally.passed_samples as usize);
                Ok(shading.tally)
            }
        }
    }
}

/// Cuts the indices of a batch's primitives where their part changes.
fn by_part<'i>(batch: &Batch, mut indices: &'i [u32]) -> impl Iterator<Item = (usize, &'i [u32])> {
    std::iter::from_fn(move || {
        let part = usize::from(batch.bins.primitives[*indices.first()? as usize].part);
        let end = batch.binned.get(part + 1).map_or(u32::MAX, |next| next.first_primitive);
        let is_last = indices[indices.len() - 1] < end;
        let count = if is_last { indices.len() } else { indices.iter().take_while(|&&index| index < end).count() };
        Some((part, indices.split_off(..count)?))
    })
}

/// Made only by [`Round::run_tile`], whose caller vouches for the region of each target.
struct Tile<'a> {
    frame: &'a Frame,
    region: Region,
    planes: &'a mut [u32],
    loaded: TargetSet,
    changed: TargetSet,
}

impl<'a> Tile<'a> {
    fn targets(&self, set: TargetSet) -> impl Iterator<Item = &'a Target> + use<'a> {
        let frame = self.frame;
        set_bits(set).filter_map(|index| frame.targets[index].as_ref())
    }

    fn load(&mut self, set: TargetSet) {
        for target in self.targets(set & !self.loaded) {
            let planes = &mut self.planes[target.offset..];
            match target.clear {
                Some(texel) => memory::fill(planes, &target.surface, texel, None),
                // SAFETY: the region is this tile's alone.
                None => unsafe { self.region.transfer(planes, &target.surface, Direction::Load) },
            }
        }
        self.loaded |= set;
    }

    fn clear(&mut self, clear: &Clear) {
        let (set, rect) = (1 << clear.target, clear.rect.relative_to(self.region.origin).intersect(self.region.rect));
        let part = (rect != self.region.rect).then_some(rect);
        self.load(part.map_or(0, |_| set));
        for target in self.targets(set) {
            memory::fill(&mut self.planes[target.offset..], &target.surface, clear.texel, part);
        }
        self.loaded |= set;
        self.changed |= set;
    }

    fn store(&mut self, set: TargetSet) {
        for target in self.targets(set) {
            // SAFETY: the region is this tile's alone.
            unsafe { self.region.transfer(&mut self.planes[target.offset..], &target.surface, Direction::Store) };
        }
    }

    fn finish(mut self, round: &Round, worker: &mut Worker) -> Result<(), vk::Result> {
        self.store(round.stored & self.changed);
        for target in self.targets(round.stored & round.cleared & !self.changed) {
            // SAFETY: the region is this tile's alone.
            unsafe { self.region.fill_surface(&target.surface, target.clear.unwrap_or_default()) };
        }
        for (index, resolver) in &round.resolvers {
            self.load(1 << index);
            let Some(Target { offset, resolve: Some((destination, _)), .. }) = self.frame.targets[*index] else {
                continue;
            };
            // SAFETY: as above, and these are the target's planes.
            unsafe {
                resolver.run(&mut self.planes[offset..], worker)?;
                self.region.transfer(&mut self.planes[offset..], &destination, Direction::Store);
            }
        }
        Ok(())
    }
}
