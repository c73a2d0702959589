//! Queues the draws of a pass, and runs them in rounds that bound the memory in bins.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::batch::{Batch, BatchWork, Clear, Part};
use super::budget::Budget;
use super::draw::QueuedDraw;
use super::frame::Frame;
use super::geometry::{Cuts, Indices, Piece};
use super::isa::prefetch_to_write;
use super::plan::Plan;
use super::rect::Rect;
use super::tile::{Round, TileWork};
use super::{ClearTarget, Counter, Draw, DrawState, Rendering};
use crate::kernel::texel::pack_constant;
use crate::render::pool;
use crate::resource::Kept;

/// The primitives in a batch. It never depends on the number of threads, so results do not either.
const BATCH_WEIGHT: u32 = 2048;
/// A large draw is cut into this many pieces, each a batch of its own, up to this weight. Tiles then meet more of its
/// primitives at a time.
const LARGE_DRAW_PIECES: u64 = 32;
const MOST_PIECE_WEIGHT: u64 = 8192;
/// A stipple pattern runs on only within a piece, so such strips are cut only where memory calls for it.
const MOST_STIPPLED_SEGMENTS: u32 = 1 << 20;
/// What any part of a batch counts as, at least.
const PART_WEIGHT: u32 = 16;
/// The most batches that wait to be run.
const MOST_BATCHES: usize = 1024;
/// The most plans that are kept for later draws of the pass.
const MOST_PLANS: usize = 256;
/// In draws.
const PREFETCH_DISTANCE: usize = 8;

/// Made when its thread first needs it, and locked without touching another's cache line.
#[derive(Default)]
#[repr(align(128))]
struct ThreadSlot(Mutex<Option<Box<ThreadMemory>>>);

#[derive(Default)]
struct ThreadMemory {
    batch: BatchWork,
    tile: TileWork,
}

/// Runs one pass after another, keeping its memory in between.
#[derive(Default)]
pub struct Renderer {
    unrestricted_depth: bool,
    frame: Frame,
    draws: Vec<QueuedDraw>,
    draws_in_pass: u32,
    /// A round of this pass has written its attachments to memory.
    has_stored: bool,
    /// By the addresses of the program and the state, which each plan keeps alive, and by whether it counts.
    plans: FxHashMap<(usize, usize, bool), Arc<Plan>>,
    /// Those that no longer have a place there, but may have queued draws.
    old_plans: Vec<Arc<Plan>>,
    batches: VecDeque<Mutex<Batch>>,
    /// Batches whose memory is kept for reuse.
    spare: Mutex<Vec<Batch>>,
    largest_budget: usize,
    threads: Vec<ThreadSlot>,
}

impl Renderer {
    /// With `unrestricted_depth`, float depth may lie outside the range from zero to one.
    pub fn new(unrestricted_depth: bool) -> Self {
        Self { unrestricted_depth, ..Self::default() }
    }

    /// Starts a pass, dropping what a failed one left behind.
    ///
    /// # Safety
    /// The attachments' memory, and all that the pass's draws refer to, stays alive until [`Self::end`] returns.
    pub unsafe fn begin(&mut self, rendering: &Rendering) {
        self.batches.clear();
        self.forget_draws(0);
        self.plans.clear();
        self.frame = Frame { unrestricted_depth: self.unrestricted_depth, ..Frame::new(rendering) };
        (self.draws_in_pass, self.has_stored) = (0, false);
        self.threads.resize_with(pool::threads(), ThreadSlot::default);
    }

    pub fn draw(&mut self, bound: &DrawState, draw: Draw) -> Result<(), vk::Result> {
        if draw.count == 0 || draw.instance_count == 0 {
            return Ok(());
        }
        let plan = self.plan(bound)?;
        let DrawState { bindings, vertex_buffers, scissors, .. } = *bound;
        let (counters, capture) = (bound.counters.iter().cloned().collect(), bound.capture.cloned());
        let queued = QueuedDraw {
            draw,
            plan,
            bindings,
            vertex_buffers,
            scissors,
            counters,
            capture,
            number: self.draws_in_pass,
        };
        let views = self.frame.view_mask.count_ones().max(1) as usize;
        queued.count(
            Counter::InputVertices,
            0,
            (draw.count as usize * draw.instance_count as usize).saturating_mul(views),
        );
        prefetch_to_write(self.draws.as_ptr_range().end.wrapping_add(PREFETCH_DISTANCE), 1);
        self.draws.push(queued);
        self.draws_in_pass += 1;
        self.cut_last_draw()
    }

    /// Fills a rectangle of an attachment. `components` is as for a load operation. In a multiview pass, the views
    /// take the place of `layers`.
    pub fn clear(
        &mut self,
        target: ClearTarget,
        components: [u32; 4],
        rect: vk::Rect2D,
        layers: Range<u32>,
    ) -> Result<(), vk::Result> {
        let Some((target, found)) = target.index().and_then(|index| Some((index, self.frame.targets[index]?))) else {
            return Ok(());
        };
        let rect = Rect::from(rect).intersect(self.frame.area);
        let layers = if self.frame.view_mask == 0 {
            layers.start..layers.end.min(self.frame.layers)
        } else {
            0..self.frame.layers
        };
        if rect.is_empty() || layers.is_empty() {
            return Ok(());
        }
        let weight = layers.len() as u32;
        self.queue(
            Part::Clear(Clear { target, texel: pack_constant(&found.surface.format, components), rect, layers }),
            weight,
        )
    }

    /// Finishes all that is queued and writes the attachments to memory: what a barrier within a pass needs.
    pub fn flush(&mut self) -> Result<(), vk::Result> {
        self.run(false)?;
        self.forget_draws(0);
        Ok(())
    }

    /// Finishes the pass, with its stores and resolves.
    pub fn end(&mut self) -> Result<(), vk::Result> {
        let result = self.run(true);
        self.forget_draws(0);
        self.plans.clear();
        self.frame = Frame::default();
        result
    }

    fn plan(&mut self, bound: &DrawState) -> Result<Kept<Plan>, vk::Result> {
        // SAFETY: a plan is dropped only with or after the draws that refer to it.
        let lend = |plan: &Plan| unsafe { Kept::new(plan) };
        let counts = !bound.counters.is_empty();
        let key = (Arc::as_ptr(bound.program).addr(), Arc::as_ptr(bound.state).addr(), counts);
        if let Some(plan) = self.plans.get(&key) {
            return Ok(lend(plan));
        }
        let formats = self.frame.formats(bound.state.samples);
        let plan = Arc::new(Plan::new(bound.program, bound.state, &formats, &self.frame, counts));
        if bound.program.reads_attachments() && self.frame.select(|target| target.clear.is_some()) != 0 {
            self.flush()?;
        }
        self.frame.has_ordered_reads |= plan.has_ordered_reads();
        if self.plans.len() == MOST_PLANS {
            self.old_plans.extend(self.plans.drain().map(|(_, plan)| plan));
        }
        Ok(lend(self.plans.entry(key).or_insert(plan)))
    }

    /// Queues the newest draw as pieces, ordered by view, instance and primitive.
    fn cut_last_draw(&mut self) -> Result<(), vk::Result> {
        let Some(QueuedDraw { draw, plan, .. }) = self.draws.last() else { return Ok(()) };
        let (topology, instances, weight) = (plan.topology, draw.instance_count, plan.primitive_weight());
        // SAFETY: `begin`'s caller keeps the index buffer alive.
        let indices = unsafe { Indices::new(draw, plan.state.primitive_restart) };
        let total = u64::from(topology.primitives(draw.count)).saturating_mul(u64::from(instances) * u64::from(weight));
        let most = match plan.tessellation {
            _ if plan.has_stippled_strips() => MOST_STIPPLED_SEGMENTS,
            // A patch may make a hundred times the triangles that it is weighed as.
            Some(_) => (BATCH_WEIGHT / weight).max(1),
            None => ((total / LARGE_DRAW_PIECES).clamp(BATCH_WEIGHT.into(), MOST_PIECE_WEIGHT) as u32 / weight).max(1),
        };
        let (cuts, mut number) = (Cuts::new(&indices, topology, most)?, 0u32);
        let copies = match cuts.iter().next() {
            None => return Ok(()),
            Some((_, primitives)) if cuts.stretches() == 1 => most / primitives,
            Some(_) => 1,
        };
        for view in self.frame.views() {
            for instance in (0..instances).step_by(copies as usize) {
                let (range, mut first_id) = (instance..instance.saturating_add(copies).min(instances), 0);
                for (cursor, primitives) in cuts.iter() {
                    let piece = Piece { view, instances: range.clone(), cursor, primitives, first_id, number };
                    self.queue(Part::Draw(self.draws.len() - 1, piece), primitives * range.len() as u32 * weight)?;
                    (first_id, number) = (first_id + primitives, number.wrapping_add(1));
                }
            }
        }
        Ok(())
    }

    fn queue(&mut self, part: Part, weight: u32) -> Result<(), vk::Result> {
        let weight = weight.max(PART_WEIGHT);
        if self.batches.back_mut().is_none_or(|batch| batch.get_mut().weight + weight > BATCH_WEIGHT) {
            self.batches.push_back(Mutex::default());
        }
        let last = self.batches.len() - 1;
        let batch = self.batches[last].get_mut();
        batch.parts.push(part);
        batch.weight += weight;
        if self.batches.len() >= MOST_BATCHES { self.run_within_draw() } else { Ok(()) }
    }

    /// [`Self::flush`], for when the newest draw may have more pieces to come.
    fn run_within_draw(&mut self) -> Result<(), vk::Result> {
        self.run(false)?;
        self.forget_draws(1);
        Ok(())
    }

    /// `kept` is at most one: only the newest draw's plan is sure not to be old.
    fn forget_draws(&mut self, kept: usize) {
        self.draws.drain(..self.draws.len().saturating_sub(kept));
        self.old_plans.clear();
    }

    fn run(&mut self, ends_pass: bool) -> Result<(), vk::Result> {
        self.compile_cold_kernels()?;
        let mut budget = Budget::new(&self.frame, ends_pass && !self.has_stored);
        self.largest_budget = self.largest_budget.max(budget.most());
        loop {
            self.bin(budget)?;
            let binned = self.batches.iter_mut().map(Mutex::get_mut).take_while(|batch| batch.is_binned).count();
            let is_last = binned == self.batches.len();
            self.shade(binned, ends_pass && is_last)?;
            (self.has_stored, budget) = (true, budget.for_later_rounds());
            self.frame.targets.iter_mut().flatten().for_each(|target| target.clear = None);
            for mut batch in self.batches.drain(..binned).rev().map(Mutex::into_inner) {
                batch.reset();
                self.spare.get_mut().push(batch);
            }
            self.trim_spare();
            if is_last {
                return Ok(());
            }
        }
    }

    /// Batches of different passes grow in different places, which could add up to far more than a round needs.
    fn trim_spare(&mut self) {
        let (spare, mut total, most) = (self.spare.get_mut(), 0, 2 * self.largest_budget);
        let fits = |batch: &&Batch| {
            total += batch.capacity();
            total <= most
        };
        let kept = spare.iter().rev().take_while(fits).count();
        spare.drain(..spare.len() - kept);
    }

    /// Compiles in parallel what threads would otherwise wait for, one kernel after another.
    fn compile_cold_kernels(&self) -> Result<(), vk::Result> {
        let (mut cold, mut seen) = (Vec::new(), FxHashSet::default());
        for draw in &self.draws {
            for kernel in draw.plan.all_kernels().filter(|kernel| kernel.is_cold()) {
                if seen.insert(kernel.identity()) {
                    // SAFETY: `begin`'s caller keeps the descriptor sets alive.
                    cold.push(unsafe { kernel.specialised(draw.bindings, 0) });
                }
            }
        }
        pool::try_run(cold.len(), |index, _| cold[index].or_general().code().map(drop))
    }

    /// Prefers memory that is still in this worker's cache.
    fn take_spare(&self, worker: usize) -> Batch {
        let mut spare = self.spare.lock();
        let own = spare.iter().rposition(|batch| batch.worker == worker);
        own.map(|index| spare.remove(index)).or_else(|| spare.pop()).unwrap_or_default()
    }

    /// Bins batches from the first on, until the round's memory is used up.
    fn bin(&self, budget: Budget) -> Result<(), vk::Result> {
        let used = AtomicUsize::new(0);
        pool::try_run(self.batches.len(), |index, worker| {
            let mut batch = self.batches[index].lock();
            if !batch.is_binned && budget.allows(index, self.batches.len(), used.load(Ordering::Relaxed)) {
                batch.adopt(self.take_spare(worker.index()));
                let mut memory = self.threads[worker.index()].0.lock();
                // SAFETY: `begin`'s caller keeps all that the draws refer to alive.
                unsafe { batch.bin(&self.frame, &self.draws, &mut memory.get_or_insert_default().batch, worker)? };
                used.fetch_add(batch.bytes(), Ordering::Relaxed);
            }
            Ok(())
        })
    }

    /// Takes every tile that needs it through the first `count` batches.
    fn shade(&mut self, count: usize, ends_pass: bool) -> Result<(), vk::Result> {
        let batches: Vec<&Batch> = self.batches.iter_mut().take(count).map(|batch| &*batch.get_mut()).collect();
        let captures: Vec<_> = batches.iter().flat_map(|batch| batch.place_captures(&self.draws)).collect();
        // SAFETY: `begin`'s caller keeps the buffers alive.
        pool::share(captures.len(), |index, _| unsafe { captures[index].write() });
        let round = Round::new(&self.frame, &self.draws, &batches, ends_pass)?;
        pool::try_share(round.tiles.count(), |index, worker| {
            let mut memory = self.threads[worker.index()].0.lock();
            // SAFETY: `begin`'s caller keeps the attachments alive, and each tile is taken once.
            unsafe { round.run_tile(round.tiles.tile(index), &mut memory.get_or_insert_default().tile, worker) }
        })
    }
}
