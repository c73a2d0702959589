//! Rasterizes one draw's primitives in one tile, and hands their blocks to the fragment kernel.

use ash::vk;

use super::cover::SampleGrid;
use super::{Queue, Tile};
use crate::kernel::graphics::tile::{FragmentCounts, FragmentJob, Packing, Planes, PrimitiveRecord};
use crate::render::graphics::Counter;
use crate::render::graphics::batch::{Batch, BinnedPart};
use crate::render::graphics::draw::QueuedDraw;
use crate::render::graphics::geometry::Piece;
use crate::render::graphics::program::Kernel;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::setup::Primitive;
use crate::render::graphics::setup::shape::{
    Corner, Edge, Shape, doubled_area, pixel_bounds, triangle_edges, triangle_planes,
};
use crate::render::pool::Worker;

/// Few enough that the records are still in the first-level cache when the kernel reads them.
const MOST_RECORDS: usize = 96;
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
        let (rules, bins) = (&self.draw.plan.rules, &self.batch.bins);
        let grid = SampleGrid::<SAMPLES>::new(self.tile.region.origin, rules.sample_mask, false);
        for &index in indices {
            let primitive = &bins.primitives[index as usize];
            let planes = match bins.shapes.get(primitive.shape as usize) {
                None => self.triangle::<SAMPLES, QUADS>(&grid, primitive),
                Some(shape) => self.shape::<SAMPLES, QUADS>(shape),
            };
            let Some(planes) = planes else { continue };
            let order =
                (self.piece.number << ORDER_BITS) | (index - self.part.first_primitive).min((1 << ORDER_BITS) - 1);
            self.record(primitive, order, planes);
            if self.queue.records.len() == MOST_RECORDS
                || if QUADS { self.queue.quads.is_full() } else { self.queue.blocks.is_full() }
            {
                self.shade()?;
            }
        }
        self.shade()
    }

    /// Queues what the outline covers for the next record, and says whether that is anything.
    #[inline(always)]
    fn cover<const SAMPLES: usize, const QUADS: bool, const EDGES: usize>(
        &mut self,
        grid: &SampleGrid<SAMPLES>,
        edges: &[Edge; EDGES],
        bounds: Rect,
    ) -> bool {
        let (region, Queue { records, blocks, quads }) = (&self.tile.region, &mut *self.queue);
        let bounds = bounds.relative_to(region.origin).intersect(region.rect);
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
        let (record, mut covers) = (size_of_val(&**records) as u32, false);
        grid.cover::<EDGES, 2>(
            edges,
            bounds,
            #[inline(always)]
            |[x, y], masks| {
                covers |= masks != [0; SAMPLES];
                quads.push(region.origin, record, [x as usize, y as usize], masks);
            },
        );
        covers
    }

    /// Returns its planes if it covers anything.
    #[inline(always)]
    fn triangle<const SAMPLES: usize, const QUADS: bool>(
        &mut self,
        grid: &SampleGrid<SAMPLES>,
        primitive: &Primitive,
    ) -> Option<Planes> {
        let (rules, store, [a, b, c]) = (&self.draw.plan.rules, &self.batch.vertices, primitive.vertices);
        let corners = [Corner::load(store, a, 0), Corner::load(store, b, 1), Corner::load(store, c, 2)];
        let points = [corners[0].at, corners[1].at, corners[2].at];
        let scissor = rules.viewports[usize::from(primitive.viewport)].triangle_scissor;
        let (area, bounds) = (doubled_area(points), pixel_bounds(points, rules.reach).intersect(scissor));
        if !self.cover::<SAMPLES, QUADS, 3>(grid, &triangle_edges(points, area), bounds) {
            return None;
        }
        let mut planes = triangle_planes(&corners, area);
        planes.depth.at_origin += rules.depth_bias(&corners, &planes.depth);
        Some(planes)
    }

    #[inline(never)]
    fn shape<const SAMPLES: usize, const QUADS: bool>(&mut self, shape: &Shape) -> Option<Planes> {
        let grid = SampleGrid::new(self.tile.region.origin, self.draw.plan.rules.sample_mask, shape.by_center);
        self.cover::<SAMPLES, QUADS, 4>(&grid, &shape.edges, shape.bounds).then_some(shape.planes)
    }

    #[inline(always)]
    fn record(&mut self, primitive: &Primitive, order: u32, planes: Planes) {
        let (rules, [a, b, c]) = (&self.draw.plan.rules, primitive.vertices);
        self.queue.records.push(PrimitiveRecord {
            vertices: [a * 4, b * 4, c * 4],
            provoking: if rules.provokes_last { c * 4 } else { a * 4 },
            blocks_end: self.queue.blocks.bytes(),
            face: primitive.is_back.into(),
            id: primitive.id,
            order,
            depth_range: rules.viewports[usize::from(primitive.viewport)].depth_range,
            planes,
        });
    }

    /// Runs the kernel on what is queued.
    fn shade(&mut self) -> Result<(), vk::Result> {
        let Self { tile, draw, queue, .. } = self;
        let Some(fragment) = draw.plan.fragment.as_ref().filter(|_| !queue.records.is_empty()) else { return Ok(()) };
        tile.load(fragment.touches);
        tile.changed |= fragment.writes;
        let kernel = self.part.specialised.as_ref().unwrap_or(&fragment.kernel);
        let (blocks, length) = match kernel.packing() {
            Packing::Blocks => (queue.blocks.address(), size_of_val(&*queue.records)),
            Packing::Quads => {
                let groups = queue.quads.finish();
                (groups.as_ptr() as u64, size_of_val(groups))
            }
        };
        let job = FragmentJob {
            bindings: draw.bindings_address(),
            constants: &raw const fragment.constants as u64,
            targets: tile.addresses(),
            primitives: queue.records.as_ptr() as u64,
            vertices: self.batch.vertices.address(0),
            blocks,
            length: length as u32,
            origin: tile.region.origin.map(|pixel| pixel as u32),
            layer: tile.region.layer,
            view: self.piece.view,
            draw: draw.number,
        };
        let mut counts = FragmentCounts::default();
        // SAFETY: the kernel's key was made from these targets' formats and samples, and the queue is not empty.
        let result = unsafe { kernel.call(self.worker, &job, (&raw mut counts).cast_const()) };
        draw.count(Counter::FragmentInvocations, 0, counts.invocations as usize);
        draw.count(Counter::SamplesPassed, 0, counts.samples as usize);
        queue.records.clear();
        queue.blocks.clear();
        queue.quads.clear();
        result
    }
}
