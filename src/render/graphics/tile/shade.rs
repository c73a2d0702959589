//! Rasterizes one draw's primitives in one tile, and hands their blocks to the fragment kernel.

use ash::vk;

use super::Tile;
use super::cover::{BlockList, SampleGrid, WINDOW_SIZE};
use super::memory::Region;
use super::quads::QuadList;
use crate::kernel::graphics::tile::{FragmentCounts, FragmentJob, Packing, PrimitiveRecord};
use crate::render::graphics::Counter;
use crate::render::graphics::batch::{Batch, BinnedPart};
use crate::render::graphics::draw::QueuedDraw;
use crate::render::graphics::geometry::Piece;
use crate::render::graphics::isa::with_best_instructions;
use crate::render::graphics::program::Kernel;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::setup::Rules;
use crate::render::graphics::setup::shape::{
    Corner, Edge, Shape, doubled_area, pixel_bounds, triangle_edges, triangle_planes,
};
use crate::render::pool::Worker;

/// Few enough that the records are still in the first-level cache when the kernel reads them.
const MOST_RECORDS: usize = 128;
/// The bits of a primitive's place in its draw that count within its piece.
const ORDER_BITS: u32 = 12;

pub(super) struct Shading<'a, 't> {
    pub tile: &'a mut Tile<'t>,
    pub draw: &'a QueuedDraw,
    pub piece: &'a Piece,
    pub part: &'a BinnedPart,
    pub batch: &'a Batch,
    pub queue: &'a mut Queue,
    pub worker: &'a mut Worker,
}

impl Shading<'_, '_> {
    pub fn run(&mut self, indices: &[u32]) -> Result<(), vk::Result> {
        match self.part.specialised.as_ref().map(Kernel::packing) {
            Some(Packing::Quads) => self.run_packed::<true>(indices),
            _ => self.run_packed::<false>(indices),
        }
    }

    fn run_packed<const QUADS: bool>(&mut self, indices: &[u32]) -> Result<(), vk::Result> {
        match self.draw.plan.rules.samples {
            2 => self.run_with::<2, QUADS>(indices),
            4 => self.run_with::<4, QUADS>(indices),
            8 => self.run_with::<8, QUADS>(indices),
            _ => self.run_with::<1, QUADS>(indices),
        }
    }

    fn run_with<const SAMPLES: usize, const QUADS: bool>(&mut self, indices: &[u32]) -> Result<(), vk::Result> {
        with_best_instructions(
            #[inline(always)]
            || {
                let mut rest = indices;
                while !rest.is_empty() {
                    let (taken, records) = self.rasterize::<SAMPLES, QUADS>(rest);
                    rest = &rest[taken..];
                    let (blocks, length) = match QUADS {
                        _ if records == 0 => continue,
                        false => (self.queue.blocks.take(), records * size_of::<PrimitiveRecord>()),
                        true => {
                            let groups = self.queue.quads.take_groups(self.tile.region.origin);
                            (groups.as_ptr() as u64, size_of_val(groups))
                        }
                    };
                    self.shade(blocks, length)?;
                }
                Ok(())
            },
        )
    }

    /// Fills the queue. Returns how many primitives it took, and how many of them cover anything.
    #[inline(always)]
    fn rasterize<const SAMPLES: usize, const QUADS: bool>(&mut self, indices: &[u32]) -> (usize, usize) {
        let (rules, bins, store, region) =
            (&self.draw.plan.rules, &self.batch.bins, &self.batch.vertices, self.tile.region);
        let (viewports, first_order) = (&rules.viewports[..], self.piece.number << ORDER_BITS);
        let grid = SampleGrid::<SAMPLES>::new(region.origin, rules.sample_mask, false);
        let mut raster = Raster::<SAMPLES, QUADS> { region, queue: &mut *self.queue, records: 0 };
        for (taken, &index) in indices.iter().enumerate() {
            if raster.is_full() {
                return (taken, raster.records);
            }
            let primitive = &bins.primitives[index as usize];
            let ([a, b, c], viewport) = (primitive.vertices, &viewports[usize::from(primitive.viewport)]);
            let covers = match bins.shapes.get(primitive.shape as usize) {
                Some(shape) => raster.shape(shape, rules),
                None => {
                    let corners = [Corner::load(store, a, 0), Corner::load(store, b, 1), Corner::load(store, c, 2)];
                    raster.triangle(&grid, &corners, viewport.triangle_scissor, rules)
                }
            };
            let (blocks_end, record) = (raster.queue.blocks.bytes(), raster.record());
            (record.vertices, record.provoking) =
                ([a * 4, b * 4, c * 4], if rules.provokes_last { c * 4 } else { a * 4 });
            (record.blocks_end, record.face, record.id) = (blocks_end, primitive.is_back.into(), primitive.id);
            record.order = first_order | (index - self.part.first_primitive).min((1 << ORDER_BITS) - 1);
            record.depth_range = viewport.depth_range;
            raster.records += usize::from(covers);
        }
        (indices.len(), raster.records)
    }

    /// Runs the kernel on what is queued.
    fn shade(&mut self, blocks: u64, length: usize) -> Result<(), vk::Result> {
        let Self { tile, draw, .. } = self;
        let Some(fragment) = &draw.plan.fragment else { return Ok(()) };
        if fragment.touches & !tile.loaded != 0 {
            tile.load(fragment.touches);
        }
        tile.changed |= fragment.writes;
        let planes = tile.planes.as_mut_ptr() as u64;
        let job = FragmentJob {
            bindings: draw.bindings_address(),
            constants: &raw const fragment.constants as u64,
            targets: tile.frame.target_offsets.map(|offset| planes + offset),
            primitives: self.queue.records.as_ptr() as u64,
            vertices: self.batch.vertices.address(0),
            blocks,
            length: length as u32,
            origin: [tile.region.origin[0] as u32, tile.region.origin[1] as u32],
            layer: tile.region.layer,
            view: self.piece.view,
            draw: draw.number,
        };
        let (kernel, mut counts) =
            (self.part.specialised.as_ref().unwrap_or(&fragment.kernel), FragmentCounts::default());
        // SAFETY: the kernel's key was made from these targets' formats and samples, and the queue is not empty.
        unsafe { kernel.call(self.worker, &job, (&raw mut counts).cast_const())? };
        draw.count(Counter::FragmentInvocations, 0, counts.invocations as usize);
        draw.count(Counter::SamplesPassed, 0, counts.samples as usize);
        Ok(())
    }
}

/// Primitives and what they cover, waiting for a kernel.
pub(super) struct Queue {
    records: [PrimitiveRecord; MOST_RECORDS],
    blocks: BlockList,
    quads: QuadList,
}

impl Default for Queue {
    fn default() -> Self {
        Self { records: [PrimitiveRecord::default(); _], blocks: BlockList::default(), quads: QuadList::default() }
    }
}

/// Queues what primitives cover, and their planes. Its methods say whether that was anything.
struct Raster<'a, const SAMPLES: usize, const QUADS: bool> {
    region: Region,
    queue: &'a mut Queue,
    records: usize,
}

impl<const SAMPLES: usize, const QUADS: bool> Raster<'_, SAMPLES, QUADS> {
    #[inline(always)]
    fn is_full(&self) -> bool {
        self.records == MOST_RECORDS || if QUADS { self.queue.quads.is_full() } else { self.queue.blocks.is_full() }
    }

    /// That of the primitive in hand.
    #[inline(always)]
    fn record(&mut self) -> &mut PrimitiveRecord {
        &mut self.queue.records[self.records % MOST_RECORDS]
    }

    #[inline(always)]
    fn within_tile(&self, bounds: Rect) -> Rect {
        bounds.relative_to(self.region.origin).intersect(self.region.rect)
    }

    #[inline(always)]
    fn triangle(&mut self, grid: &SampleGrid<SAMPLES>, corners: &[Corner; 3], scissor: Rect, rules: &Rules) -> bool {
        let points = [corners[0].at, corners[1].at, corners[2].at];
        let (area, whole) = (doubled_area(points), pixel_bounds(points, rules.reach));
        // Most triangles that get this far cover something, and a branch would cost more than it saves.
        let mut planes = triangle_planes(corners, area);
        if rules.has_depth_bias() {
            planes.at_origin[0] += rules.depth_bias(corners, &planes);
        }
        self.record().planes = planes;
        let (edges, bounds) = (triangle_edges(points, area), self.within_tile(whole.intersect(scissor)));
        let whole = whole.relative_to(self.region.origin);
        let window = [whole.min[0] & !1, whole.min[1] & !1];
        if !QUADS || (whole.max[0] - window[0]).max(whole.max[1] - window[1]) > WINDOW_SIZE {
            return self.outline(grid, &edges, bounds);
        }
        let masks = grid.cover_window(&edges, window, bounds.relative_to(window));
        self.queue.quads.push::<SAMPLES, 4>(self.records, window, masks);
        masks != [0; SAMPLES]
    }

    #[inline(always)]
    fn shape(&mut self, shape: &Shape, rules: &Rules) -> bool {
        self.record().planes = shape.planes;
        let grid = SampleGrid::new(self.region.origin, rules.sample_mask, shape.by_center);
        self.outline(&grid, &shape.edges, self.within_tile(shape.bounds))
    }

    #[inline(always)]
    fn outline<const EDGES: usize>(&mut self, grid: &SampleGrid<SAMPLES>, edges: &[Edge; EDGES], bounds: Rect) -> bool {
        let Queue { blocks, quads, .. } = &mut *self.queue;
        if !QUADS {
            let before = blocks.bytes();
            grid.cover::<EDGES, 4>(
                edges,
                bounds,
                #[inline(always)]
                |at, masks| blocks.push(at, masks),
            );
            return blocks.bytes() > before;
        }
        let (record, mut covers) = (self.records, false);
        grid.cover::<EDGES, 2>(
            edges,
            bounds,
            #[inline(always)]
            |at, masks| {
                covers |= masks != [0; SAMPLES];
                quads.push::<SAMPLES, 2>(record, at, masks.map(u64::from));
            },
        );
        covers
    }
}
