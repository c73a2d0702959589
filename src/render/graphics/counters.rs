//! What queries count.

use std::sync::atomic::{AtomicU64, Ordering};

use super::MAX_STREAMS;

/// The pipeline statistics come first, in the order of their flags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    InputVertices,
    InputPrimitives,
    VertexInvocations,
    GeometryInvocations,
    GeometryPrimitives,
    ClippingInvocations,
    ClippingPrimitives,
    FragmentInvocations,
    ControlPatches,
    EvaluationInvocations,
    ComputeInvocations,
    SamplesPassed,
    /// Primitives that reach transform feedback, whether or not it is active. One counter for each stream.
    Generated,
    /// Primitives that transform feedback wrote. One counter for each stream.
    Captured = Counter::Generated as isize + MAX_STREAMS as isize,
    /// Primitives that it would have written, given room. One counter for each stream.
    CaptureNeeded = Counter::Captured as isize + MAX_STREAMS as isize,
}

/// The counts of one query. They are complete once the renderer has flushed.
#[derive(Debug, Default)]
pub struct Counters([AtomicU64; Counter::CaptureNeeded as usize + MAX_STREAMS]);

impl Counters {
    /// `stream` is zero for a counter that has no streams.
    pub fn add(&self, counter: Counter, stream: usize, amount: u64) {
        // Every thread shares these cache lines.
        if amount != 0 {
            self.0[counter as usize + stream].fetch_add(amount, Ordering::Relaxed);
        }
    }

    pub fn get(&self, counter: Counter, stream: usize) -> u64 {
        self.0[counter as usize + stream].load(Ordering::Relaxed)
    }

    /// The pipeline statistic whose flag has this bit.
    pub fn statistic(&self, bit: u32) -> u64 {
        self.0[..Counter::SamplesPassed as usize].get(bit as usize).map_or(0, |count| count.load(Ordering::Relaxed))
    }
}
