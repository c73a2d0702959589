//! A batch: consecutive parts of a pass that one thread takes from indices to bins.

use std::ops::Range;

use ash::vk;

use super::Counter;
use super::capture::Capture;
use super::draw::QueuedDraw;
use super::frame::Frame;
use super::geometry::{Chain, Piece, Primitives, VertexStore};
use super::isa::with_best_instructions;
use super::rect::Rect;
use super::setup::{Bins, ClipCoordinates, Setup};
use super::variant::FormId;
use crate::render::pool::Worker;

/// A rectangle of one target to fill, in order with the draws around it.
#[derive(Clone, Debug)]
pub(super) struct Clear {
    pub target: usize,
    pub texel: [u32; 4],
    pub rect: Rect,
    pub layers: Range<u32>,
}

pub(super) enum Part {
    /// A piece of the queued draw with this index.
    Draw(usize, Piece),
    Clear(Clear),
}

pub(super) struct BinnedPart {
    pub first_primitive: u32,
    /// Of the plan's fragment kernel.
    pub form: FormId,
}

/// A thread's working memory for batches.
#[derive(Default)]
pub(super) struct BatchWork {
    chain: Chain,
    clip: ClipCoordinates,
}

/// Threads fill neighbouring batches at once, so they share no cache line.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Batch {
    pub parts: Vec<Part>,
    /// What the parts add up to, in primitives.
    pub weight: u32,
    pub is_binned: bool,
    /// The index of the worker that last binned into its memory.
    pub worker: usize,
    pub vertices: VertexStore,
    pub bins: Bins,
    /// One for each part.
    pub binned: Vec<BinnedPart>,
    /// What waits for transform feedback: the draw's index, the stream and its primitives.
    captured: Vec<(usize, usize, Primitives)>,
}

impl Batch {
    /// Empties the batch, keeping its memory.
    pub fn reset(&mut self) {
        (self.weight, self.is_binned) = (0, false);
        self.parts.clear();
        self.vertices.clear();
        self.bins.clear();
        self.binned.clear();
        self.captured.clear();
    }

    /// Takes over the memory of a batch that has been reset.
    pub fn adopt(&mut self, spare: Batch) {
        (self.vertices, self.bins, self.binned) = (spare.vertices, spare.bins, spare.binned);
    }

    /// The memory that it holds on to, roughly.
    pub fn capacity(&self) -> usize {
        self.vertices.capacity() + self.bins.capacity()
    }

    pub fn bytes(&self) -> usize {
        self.vertices.bytes() + self.bins.bytes()
    }

    /// # Safety
    /// All that the draws refer to is alive.
    pub unsafe fn bin(
        &mut self,
        frame: &Frame,
        draws: &[QueuedDraw],
        BatchWork { chain, clip }: &mut BatchWork,
        worker: &mut Worker,
    ) -> Result<(), vk::Result> {
        for (part, contents) in (0..).zip(&self.parts) {
            self.binned
                .push(BinnedPart { first_primitive: self.bins.primitives.len() as u32, form: FormId::default() });
            let (index, piece) = match contents {
                Part::Draw(index, piece) => (*index, piece),
                Part::Clear(clear) => {
                    self.bins.push_rect(part, clear.rect, clear.layers.clone());
                    continue;
                }
            };
            let (draw, plan) = (&draws[index], &*draws[index].plan);
            // SAFETY: the caller vouches for the draw.
            let chunks = unsafe { chain.run(draw, piece, &mut self.vertices, worker)? };
            for (stream, primitives) in chain.streams.iter().enumerate().filter(|(_, primitives)| primitives.len() > 0)
            {
                draw.count(Counter::Generated, stream, primitives.len());
                self.captured.extend(draw.capture.as_ref().map(|_| (index, stream, primitives.clone())));
            }
            let rasterized = chain.streams.get(plan.state.rasterization_stream as usize);
            let (Some(primitives), Some(fragment)) = (rasterized, &plan.fragment) else { continue };
            if plan.kernels.len() > 1 {
                // Only amplification can take a batch far past its weight.
                let reserved = self.bins.reserve(primitives.len(), primitives.size);
                reserved.map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
            }
            plan.rules.project(&mut self.vertices, chunks, clip).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
            let view = (frame.view_mask != 0).then_some(piece.view);
            let mut setup = Setup {
                rules: &plan.rules,
                scissors: &draw.scissors,
                store: &self.vertices,
                clip,
                bins: &mut self.bins,
                part,
                view,
                layers: frame.layers,
            };
            draw.count(Counter::ClippingPrimitives, 0, setup.run(primitives));
            if fragment.replaces {
                setup.find_backdrops(self.binned[usize::from(part)].first_primitive);
            }
            draw.count(Counter::ClippingInvocations, 0, primitives.len());
            // SAFETY: the caller vouches for the descriptor sets.
            self.binned[usize::from(part)].form =
                unsafe { fragment.kernel.choose_for(draw.bindings, std::mem::take(&mut self.bins.footprint)) };
        }
        let sorted = with_best_instructions(
            #[inline(always)]
            || self.bins.sort(&self.vertices),
        );
        sorted.map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        (self.is_binned, self.worker) = (true, worker.index());
        Ok(())
    }

    /// Takes room in the transform feedback buffers, so batches must come in order.
    pub fn place_captures<'a>(&'a self, draws: &'a [QueuedDraw]) -> impl Iterator<Item = Capture<'a>> {
        self.captured.iter().filter_map(|(index, stream, primitives)| {
            Some(draws[*index].capture.as_ref()?.place(&draws[*index], *stream, primitives, &self.vertices))
        })
    }
}
