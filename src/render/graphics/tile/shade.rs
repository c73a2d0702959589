//! Rasterizes one draw's primitives in one tile, and hands their blocks to the fragment kernel.

use std::mem::offset_of;

use ash::vk;

use super::Tile;
use super::cover::{BlockList, SampleGrid};
use super::group::Group;
use super::quads::QuadList;
use crate::kernel::graphics::tile::{FragmentCounts, FragmentJob, Packing, PrimitiveRecord, RECORDS};
use crate::render::graphics::batch::{Batch, BinnedPart};
use crate::render::graphics::draw::QueuedDraw;
use crate::render::graphics::geometry::Piece;
use crate::render::graphics::isa::with_best_instructions;
use crate::render::graphics::plan::FragmentPlan;
use crate::render::graphics::rect::Rect;
use crate::render::graphics::setup::Outline;
use crate::render::graphics::setup::shape::{Edge, Sampling};
use crate::render::graphics::variant::Formed;
use crate::render::pool::Worker;

/// The bits of a primitive's place in its draw that count within its piece.
const ORDER_BITS: u32 = 13;

pub(super) struct Shading<'a, 't> {
    pub tile: &'a mut Tile<'t>,
    pub draw: &'a QueuedDraw,
    pub fragment: &'a FragmentPlan,
    pub piece: &'a Piece,
    pub part: &'a BinnedPart,
    pub batch: &'a Batch,
    pub queue: &'a mut Queue,
    pub worker: &'a mut Worker,
    pub kernel: Formed<'a>,
    pub tally: Tally,
}

/// What the kernel was given, and what it counted.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub block_bytes: u64,
    pub invocations: u64,
    pub passed_samples: u64,
}

impl Shading<'_, '_> {
    pub fn run(&mut self, indices: &[u32]) -> Result<(), vk::Result> {
        match self.kernel.packing() {
            Packing::Quads => self.run_packed::<true>(indices),
            Packing::Blocks => self.run_packed::<false>(indices),
        }
    }

    fn run_packed<const QUADS: bool>(&mut self, indices: &[u32]) -> Result<(), vk::Result> {
        match self.draw.plan.rules.samples {
            4 => self.run_with::<4, QUADS>(indices),
            8 => self.run_with::<8, QUADS>(indices),
            _ => self.run_with::<1, QUADS>(indices),
        }
    }

    fn run_with<const SAMPLES: usize, const QUADS: bool>(&mut self, indices: &[u32]) -> Result<(), vk::Result> {
        let (rules, primitives) = (&self.draw.plan.rules, &self.batch.bins.primitives);
        let viewport = |index: u32| primitives[index as usize].viewport;
        let mut rest = indices;
        while let Some(&first) = rest.first() {
            let mut group = &rest[..rest.len().min(RECORDS)];
            if rules.viewports.len() > 1 {
                group = &group[..group.iter().take_while(|&&index| viewport(index) == viewport(first)).count()];
            }
            let scissor = rules.scissor(&self.draw.scissors, viewport(first).into());
            let has_shapes = self.set_up::<QUADS>(group, scissor) < group.len();
            with_best_instructions(
                #[inline(always)]
                || self.rasterize::<SAMPLES, QUADS>(group, has_shapes, scissor),
            )?;
            rest = &rest[group.len()..];
        }
        Ok(())
    }

    /// The primitives share a viewport, whose scissor this is. Returns how many are plain triangles.
    #[inline(never)]
    fn set_up<const QUADS: bool>(&mut self, indices: &[u32], scissor: Rect) -> usize {
        let (rules, batch, region, group) =
            (&self.draw.plan.rules, self.batch, self.tile.region, &mut *self.queue.group);
        let (piece, first) = (self.piece.number << ORDER_BITS, self.part.first_primitive);
        let triangles = with_best_instructions(
            #[inline(always)]
            || {
                let order = |index: u32| piece | (index - first).min((1 << ORDER_BITS) - 1);
                let triangles = group.gather(batch, rules, indices, order);
                if triangles > 0 {
                    group.set_up::<QUADS>(indices.len(), rules, scissor, region);
                }
                triangles
            },
        );
        if rules.has_depth_bias() {
            group.add_depth_bias(indices.len(), rules);
        }
        triangles
    }

    #[inline(always)]
    fn rasterize<const SAMPLES: usize, const QUADS: bool>(
        &mut self,
        indices: &[u32],
        has_shapes: bool,
        scissor: Rect,
    ) -> Result<(), vk::Result> {
        let (bins, region, rules) = (&self.batch.bins, self.tile.region, &self.draw.plan.rules);
        let (sample_mask, visible) = (rules.sample_mask, scissor.relative_to(region.origin).intersect(region.rect));
        let grid = SampleGrid::<SAMPLES>::new(region.origin, sample_mask, false);
        for (lane, &index) in (0..RECORDS).zip(indices) {
            let queue = &mut *self.queue;
            if has_shapes
                && let primitive = bins.primitives[index as usize]
                && primitive.outline != Outline::TRIANGLE
            {
                let shape = match bins.shape(primitive.outline) {
                    Some(&shape) => Some(shape),
                    None => rules.shape(&self.batch.vertices, primitive),
                };
                let Some(shape) = shape else { continue };
                queue.group.records.set(offset_of!(PrimitiveRecord, planes), lane, shape.planes);
                let bounds = shape.bounds.relative_to(region.origin).intersect(visible);
                if bounds.is_empty() {
                    continue;
                }
                if shape.sampling == Sampling::Bounds {
                    queue.push::<SAMPLES, QUADS, 0>(lane, &grid, &[], bounds);
                } else {
                    let grid = SampleGrid::new(region.origin, sample_mask, shape.sampling == Sampling::Center);
                    queue.push::<SAMPLES, QUADS, 4>(lane, &grid, &shape.edges, bounds);
                }
            } else if QUADS && let Some((window, at)) = queue.group.window(lane) {
                queue.quads.push_window(lane, at, grid.cover_window(&window));
            } else {
                let (edges, bounds) = queue.group.outline(lane);
                queue.push::<SAMPLES, QUADS, 3>(lane, &grid, &edges, bounds);
            }
            if if QUADS { queue.quads.is_full() } else { queue.blocks.is_full() } {
                self.drain::<QUADS>()?;
            }
        }
        self.drain::<QUADS>()
    }

    #[inline(never)]
    fn drain<const QUADS: bool>(&mut self) -> Result<(), vk::Result> {
        if !QUADS {
            self.tally.block_bytes += u64::from(self.queue.blocks.bytes());
            let (blocks, listed) = (self.queue.blocks.take(), std::mem::take(&mut self.queue.listed));
            return if listed > 0 { self.shade(blocks, 4 * listed) } else { Ok(()) };
        }
        loop {
            let (quads, origin) = (&mut self.queue.quads, self.tile.region.origin);
            let groups = with_best_instructions(
                #[inline(always)]
                move || QuadList::take_groups(quads, origin),
            );
            match (groups.as_ptr() as u64, size_of_val(groups)) {
                (_, 0) => return Ok(()),
                (address, length) => self.shade(address, length)?,
            }
        }
    }

    /// Runs the kernel on what is queued.
    fn shade(&mut self, blocks: u64, length: usize) -> Result<(), vk::Result> {
        let Self { tile, draw, fragment, .. } = self;
        if fragment.touches & !tile.loaded != 0 {
            tile.load(fragment.touches);
        }
        tile.changed |= fragment.writes;
        let planes = tile.planes.as_mut_ptr() as u64;
        let job = FragmentJob {
            bindings: draw.bindings.address(),
            constants: &raw const fragment.constants as u64,
            targets: tile.frame.target_offsets.map(|offset| planes + offset),
            primitives: &raw const self.queue.group.records as u64,
            vertices: self.batch.vertices.address(0),
            blocks,
            length: length as u32,
            origin: [tile.region.origin[0] as u32, tile.region.origin[1] as u32],
            layer: tile.region.layer,
            view: self.piece.view,
            draw: draw.number,
            depth_range: self.queue.group.depth_range,
        };
        let mut counts = FragmentCounts::default();
        // SAFETY: the kernel's key was made from these targets' formats and samples, and the queue is not empty.
        unsafe { self.kernel.call(self.worker, &job, (&raw mut counts).cast_const())? };
        self.tally.passed_samples += u64::from(counts.samples);
        self.tally.invocations += u64::from(counts.invocations);
        Ok(())
    }
}

/// Primitives and what they cover, waiting for a kernel.
pub(super) struct Queue {
    group: Box<Group>,
    blocks: BlockList,
    /// How many primitives have blocks in the list.
    listed: usize,
    quads: QuadList,
}

impl Default for Queue {
    fn default() -> Self {
        Self { group: bytemuck::zeroed_box(), blocks: BlockList::default(), listed: 0, quads: QuadList::default() }
    }
}

impl Queue {
    #[inline(always)]
    fn push<const SAMPLES: usize, const QUADS: bool, const EDGES: usize>(
        &mut self,
        lane: usize,
        grid: &SampleGrid<SAMPLES>,
        edges: &[Edge; EDGES],
        bounds: Rect,
    ) {
        let Self { group, blocks, listed, quads } = self;
        if QUADS {
            return grid.cover::<EDGES, 2>(
                edges,
                bounds,
                #[inline(always)]
                |at, masks| quads.push_block(lane, at, masks),
            );
        }
        let before = blocks.bytes();
        grid.cover::<EDGES, 4>(
            edges,
            bounds,
            #[inline(always)]
            |at, masks| blocks.push(at, masks),
        );
        group.records.set(offset_of!(PrimitiveRecord, listed), *listed, [4 * lane as u32, blocks.bytes()]);
        *listed += usize::from(blocks.bytes() > before);
    }
}
