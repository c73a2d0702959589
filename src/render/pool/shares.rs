//! Deals indices out so that a core gets the same ones each time, and finds their memory still in its cache.
//!
//! Each thread works through a share of its own from the front, and then through the others' from the back.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use smallvec::SmallVec;

use super::threads::core;

/// The alignment keeps shares out of each other's pairs of cache lines.
#[repr(align(128))]
struct Share {
    /// The first unclaimed index in the low half, and the end in the high half.
    rest: AtomicU64,
    has_owner: AtomicBool,
}

impl Share {
    fn claim(&self, from_front: bool) -> Option<u32> {
        let halves = |rest: u64| (rest as u32, (rest >> 32) as u32);
        let shortened =
            |rest| (halves(rest).0 < halves(rest).1).then(|| if from_front { rest + 1 } else { rest - (1 << 32) });
        let (first, end) = halves(self.rest.try_update(Relaxed, Relaxed, shortened).ok()?);
        Some(if from_front { first } else { end - 1 })
    }
}

pub struct Shares {
    shares: SmallVec<[Share; 2]>,
    is_over: AtomicBool,
}

impl Shares {
    /// Divides the indices below `count`. With a single share, all threads claim them in ascending order.
    pub fn new(count: u32, shares: usize) -> Self {
        let start = |share: usize| u64::from(count) * share as u64 / shares as u64;
        let share = |share| Share { rest: (start(share) | start(share + 1) << 32).into(), has_owner: false.into() };
        Self { shares: (0..shares).map(share).collect(), is_over: false.into() }
    }

    /// Calls `task` with each index that this thread can claim. An error ends the other threads' claims too.
    pub fn work<E>(&self, mut task: impl FnMut(u32) -> Result<(), E>) -> Result<(), E> {
        let count = self.shares.len();
        let from = |first: usize| (first..first + count).map(move |share| share % count);
        let is_open = |_: &usize| !self.is_over.load(Relaxed);
        let own = from(core()).take_while(is_open).find(|&share| !self.shares[share].has_owner.swap(true, Relaxed));
        let outcome = from(own.unwrap_or(0)).take_while(is_open).try_for_each(|share| {
            let claim = || is_open(&share).then(|| self.shares[share].claim(own == Some(share) || count == 1))?;
            std::iter::from_fn(claim).try_for_each(&mut task)
        });
        self.is_over.store(true, Relaxed);
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claimed(shares: &Shares) -> Vec<u32> {
        let mut indices = Vec::new();
        let Ok(()) = shares.work(|index| {
            indices.push(index);
            Ok::<_, std::convert::Infallible>(())
        });
        indices
    }

    #[test]
    fn threads_claim_each_index_once_between_them() {
        for (count, shares, threads) in [(0, 1, 2), (1000, 7, 1), (3, 7, 7), (100_000, 4, 9)] {
            let shares = Shares::new(count, shares);
            let mut all: Vec<u32> = std::thread::scope(|scope| {
                let threads: Vec<_> = (0..threads).map(|_| scope.spawn(|| claimed(&shares))).collect();
                threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
            });
            all.sort_unstable();
            assert!(all.into_iter().eq(0..count));
        }
    }

    #[test]
    fn a_single_share_goes_in_order_even_to_a_thread_that_does_not_own_it() {
        let shares = Shares::new(4, 1);
        shares.shares[0].has_owner.store(true, Relaxed);
        assert_eq!(claimed(&shares), [0, 1, 2, 3]);
    }
}
