//! The queries of a running submission. One that ends inside a rendering pass has its result when the pass ends.

use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::{Query, QueryKind, clock};
use crate::render::graphics::{Counter, Counters};

struct Ended<'a> {
    query: &'a Query,
    stream: usize,
    counters: Arc<Counters>,
    views: u32,
}

#[derive(Default)]
pub struct Counting<'a> {
    /// Each with its vertex stream.
    active: Vec<(&'a Query, usize)>,
    /// One for each active query.
    counters: Vec<Arc<Counters>>,
    ended: Vec<Ended<'a>>,
}

impl<'a> Counting<'a> {
    pub fn counters(&self) -> &[Arc<Counters>] {
        &self.counters
    }

    pub fn begin(&mut self, query: &'a Query, stream: u32) {
        self.active.push((query, stream as usize));
        self.counters.push(Arc::default());
    }

    /// Ends a query, or takes a timestamp, which has no beginning.
    pub fn end(&mut self, query: &'a Query, pass_views: Option<u32>) {
        let is_it = |(it, _): &(&Query, usize)| Arc::ptr_eq(&it.pool, &query.pool) && it.index == query.index;
        let active = self.active.iter().position(is_it).map(|at| (self.active.remove(at).1, self.counters.remove(at)));
        let (stream, counters) = active.unwrap_or_default();
        self.ended.push(Ended { query, stream, counters, views: pass_views.unwrap_or(1) });
        if pass_views.is_none() {
            self.publish();
        }
    }

    /// Makes the ended queries available. All the work before them must have finished.
    pub fn publish(&mut self) {
        self.ended.drain(..).for_each(|ended| ended.query.pool.finish(ended.query.index, ended.views, ended.results()));
    }
}

impl Ended<'_> {
    fn results(&self) -> SmallVec<[u64; 12]> {
        let count = |counter| self.counters.get(counter, self.stream);
        match self.query.pool.kind {
            QueryKind::Occlusion => smallvec![count(Counter::SamplesPassed)],
            QueryKind::Timestamp => smallvec![clock(libc::CLOCK_MONOTONIC)],
            QueryKind::PrimitivesGenerated => smallvec![count(Counter::Generated)],
            QueryKind::TransformFeedback => smallvec![count(Counter::Captured), count(Counter::CaptureNeeded)],
            QueryKind::Statistics(flags) => {
                let bits = (0..u32::BITS).filter(|bit| flags.as_raw() >> bit & 1 == 1);
                bits.map(|bit| self.counters.statistic(bit)).collect()
            }
        }
    }
}
