//! Rasterizes one draw's primitives in one tile, and hands their blocks to the fragment kernel.

use ash::vk;

use super::cover::SampleGrid;
use super::{Queue, Tile};
use crate::kernel::graphics::tile::{FragmentCounts, FragmentJob, Planes, PrimitiveRecord};
use crate::render::graphics::Counter;
use crate::render::graphics::batch::{Batch, BinnedPart};
use crate::render::graphics::draw::QueuedDraw;
use crate::render::graphics::geometry::Piece;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::setup::Primitive;
use crate::render::graphics::setup::shape::{
    Corner, Shape, doubled_area, pixel_bounds, triangle_edges, triangle_planes,
};
use crate::render::pool::Worker;

/// Few enough that the records are still in the first-level cache when the kernel reads them.
const MOST_RECORDS: usize = 64;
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
        match self.draw.plan.rules.samples {
            2 => self.run_with::<2>(indices),
            4 => self.run_with::<4>(indices),
            8 => self.run_with::<8>(indices),
            _ => self.run_with::<1>(indices),
        }
    }

    fn run_with<const SAMPLES: usize>(&mut self, indices: &[u32]) -> Result<(), vk::Result> {
        let (rules, bins) = (&self.draw.plan.rules, &self.batch.bins);
        let grid = SampleGrid::<SAMPLES>::new(self.tile.region.origin, rules.sample_mask, false);
        for &index in indices {
            let primitive = &bins.primitives[index as usize];
            let order =
                (self.piece.number << ORDER_BITS) | (index - self.part.first_primitive).min((1 << ORDER_BITS) - 1);
            match bins.shapes.get(primitive.shape as usize) {
                None => self.triangle(&grid, primitive, order),
                Some(shape) => self.shape::<SAMPLES>(shape, primitive, order),
            }
            if self.queue.records.len() == MOST_RECORDS || self.queue.blocks.is_full() {
                self.shade()?;
            }
        }
        self.shade()
    }

    #[inline(always)]
    fn within_tile(&self, bounds: Rect) -> Rect {
        bounds.relative_to(self.tile.region.origin).intersect(self.tile.region.rect)
    }

    #[inline(always)]
    fn triangle<const SAMPLES: usize>(&mut self, grid: &SampleGrid<SAMPLES>, primitive: &Primitive, order: u32) {
        let (rules, store, [a, b, c]) = (&self.draw.plan.rules, &self.batch.vertices, primitive.vertices);
        let corners = [Corner::load(store, a, 0), Corner::load(store, b, 1), Corner::load(store, c, 2)];
        let points = [corners[0].at, corners[1].at, corners[2].at];
        let scissor = rules.viewports[usize::from(primitive.viewport)].triangle_scissor;
        let (area, bounds) =
            (doubled_area(points), self.within_tile(pixel_bounds(points, rules.reach).intersect(scissor)));
        let before = self.queue.blocks.bytes();
        grid.cover(&triangle_edges(points, area), bounds, &mut self.queue.blocks);
        if self.queue.blocks.bytes() > before {
            let mut planes = triangle_planes(&corners, area);
            planes.depth.at_origin += rules.depth_bias(&corners, &planes.depth);
            self.record(primitive, order, planes);
        }
    }

    #[inline(never)]
    fn shape<const SAMPLES: usize>(&mut self, shape: &Shape, primitive: &Primitive, order: u32) {
        let grid =
            SampleGrid::<SAMPLES>::new(self.tile.region.origin, self.draw.plan.rules.sample_mask, shape.by_center);
        let before = self.queue.blocks.bytes();
        grid.cover(&shape.edges, self.within_tile(shape.bounds), &mut self.queue.blocks);
        if self.queue.blocks.bytes() > before {
            self.record(primitive, order, shape.planes);
        }
    }

    #[inline(always)]
    fn record(&mut self, primitive: &Primitive, order: u32, planes: Planes) {
        let (rules, store, [a, b, c]) = (&self.draw.plan.rules, &self.batch.vertices, primitive.vertices);
        self.queue.records.push(PrimitiveRecord {
            vertices: [store.address(a), store.address(b), store.address(c)],
            provoking: store.address(if rules.provokes_last { c } else { a }),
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
        let records = queue.records.as_ptr_range();
        let job = FragmentJob {
            bindings: draw.bindings_address(),
            constants: &raw const fragment.constants as u64,
            targets: tile.addresses(),
            primitives: records.start as u64,
            primitives_end: records.end as u64,
            blocks: queue.blocks.address(),
            origin: tile.region.origin.map(|pixel| pixel as u32),
            layer: tile.region.layer,
            view: self.piece.view,
            draw: draw.number,
            padding: 0,
        };
        let mut counts = FragmentCounts::default();
        let kernel = self.part.specialised.as_ref().unwrap_or(&fragment.kernel);
        // SAFETY: the kernel's key was made from these targets' formats and samples, and the queue is not empty.
        let result = unsafe { kernel.call(self.worker, &job, (&raw mut counts).cast_const()) };
        draw.count(Counter::FragmentInvocations, 0, counts.invocations as usize);
        draw.count(Counter::SamplesPassed, 0, counts.samples as usize);
        queue.records.clear();
        queue.blocks.clear();
        result
    }
}
