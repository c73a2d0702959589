//! Query pools.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use ash::{prelude::VkResult, vk};

use super::timeline::notify;
use crate::resource::BufferRange;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueryKind {
    Occlusion,
    Timestamp,
    Statistics(vk::QueryPipelineStatisticFlags),
    /// Primitives written to, and needed by, one transform feedback stream.
    TransformFeedback,
    PrimitivesGenerated,
}

impl QueryKind {
    fn value_count(self) -> usize {
        match self {
            Self::Statistics(flags) => flags.as_raw().count_ones() as usize,
            Self::TransformFeedback => 2,
            _ => 1,
        }
    }
}

pub struct QueryPool {
    pub kind: QueryKind,
    available: Vec<AtomicBool>,
    values: Vec<AtomicU64>,
}

/// A run of queries, and where and how to store their results.
#[derive(Clone, Copy)]
pub struct QueryResults {
    pub first: u32,
    pub count: u32,
    pub destination: BufferRange,
    pub stride: u64,
    pub flags: vk::QueryResultFlags,
}

fn defaults<T: Default>(count: usize) -> VkResult<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
    items.resize_with(count, T::default);
    Ok(items)
}

impl QueryPool {
    pub fn new(kind: QueryKind, count: u32) -> VkResult<Self> {
        Ok(Self { kind, available: defaults(count as usize)?, values: defaults(count as usize * kind.value_count())? })
    }

    fn values(&self, query: u32) -> &[AtomicU64] {
        let count = self.kind.value_count();
        &self.values[query as usize * count..][..count]
    }

    pub fn reset(&self, first: u32, count: u32) {
        for query in first..first + count {
            self.available[query as usize].store(false, Ordering::Release);
            self.values(query).iter().for_each(|value| value.store(0, Ordering::Relaxed));
        }
    }

    /// Completes a query that spans `views` slots. The first takes the whole result and the others zero.
    pub fn finish(&self, query: u32, views: u32, results: impl IntoIterator<Item = u64>) {
        self.reset(query, views);
        self.values(query).iter().zip(results).for_each(|(value, result)| value.store(result, Ordering::Relaxed));
        self.available[query as usize..][..views as usize].iter().for_each(|flag| flag.store(true, Ordering::Release));
        notify();
    }

    pub fn are_available(&self, first: u32, count: u32) -> bool {
        self.available[first as usize..][..count as usize].iter().all(|flag| flag.load(Ordering::Acquire))
    }

    /// Stores the results as they are now, and says whether all were available.
    ///
    /// # Safety
    /// The destination's memory is alive.
    pub unsafe fn copy(&self, results: &QueryResults) -> bool {
        let wants = |flag| results.flags.contains(flag);
        let mut all_available = true;
        for index in 0..results.count {
            let out = results.destination.skip(u64::from(index) * results.stride);
            // SAFETY: `out` is part of the destination.
            let store = |slot: usize, value: u64| unsafe {
                match wants(vk::QueryResultFlags::TYPE_64) {
                    true => out.write(slot as u64 * 8, value),
                    false => out.write(slot as u64 * 4, value as u32),
                }
            };
            let query = results.first + index;
            let available = self.are_available(query, 1);
            if available || wants(vk::QueryResultFlags::PARTIAL) {
                self.values(query)
                    .iter()
                    .enumerate()
                    .for_each(|(slot, value)| store(slot, value.load(Ordering::Relaxed)));
            }
            if wants(vk::QueryResultFlags::WITH_AVAILABILITY) {
                store(self.kind.value_count(), available.into());
            }
            all_available &= available;
        }
        all_available
    }
}

/// Nanoseconds on one of the system's clocks. The device's clock is `CLOCK_MONOTONIC`.
pub fn clock(id: libc::clockid_t) -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(id, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unavailable_query_stores_only_its_availability() {
        let pool = QueryPool::new(QueryKind::Occlusion, 2).unwrap();
        pool.finish(0, 1, [42]);
        let mut out = [7u32; 4];
        let destination = BufferRange { address: out.as_mut_ptr() as u64, size: 16 };
        let flags = vk::QueryResultFlags::WITH_AVAILABILITY;
        // SAFETY: `out` outlives the call.
        assert!(!unsafe { pool.copy(&QueryResults { first: 0, count: 2, destination, stride: 8, flags }) });
        assert_eq!(out, [42, 1, 7, 0]);
    }
}
