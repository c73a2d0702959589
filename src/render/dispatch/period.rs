//! Finds the rows in a flat dispatch that walks down the columns of a matrix, so that it too can run in bands.

use std::array::from_fn;
use std::sync::OnceLock;

use crate::ir::LANES;
use crate::kernel::compile::Compiled;
use crate::kernel::compute::{CROWDING_BYTES, NEAR_BYTES, Run};
use crate::render::pool;
use crate::resource::Bindings;

type Words = [u32; LANES];

/// After how many of its `invocations` a dispatch comes back to the cache line where it started.
///
/// # Safety
/// `addresses` is from `compute::addresses`, `bindings` suits it, and `run` starts a row of that many invocations.
pub unsafe fn find(addresses: &Compiled, bindings: Bindings, run: &Run, invocations: u32) -> Option<u32> {
    let found = OnceLock::new();
    let search = |_, worker: &mut pool::Worker| {
        let kernel = worker.prepare(addresses);
        let offsets = |mut words: Words| {
            let arguments = [bindings.address(), std::ptr::from_ref(run) as u64, words.as_mut_ptr() as u64];
            // SAFETY: these are the arguments that `compute::addresses` describes.
            unsafe { kernel.call(arguments) }.ok().map(|()| words)
        };
        found.set(period(invocations, offsets))
    };
    pool::try_run(1, search).ok().and(found.into_inner())?
}

/// Searches for the first invocation whose offset breaks the even steps of those before it.
fn period(invocations: u32, offsets: impl Fn(Words) -> Option<Words>) -> Option<u32> {
    let [start, second, ..] = offsets(from_fn(|lane| lane as u32))?;
    let step = Some(second.wrapping_sub(start)).filter(|&step| step != 0 && step.is_multiple_of(CROWDING_BYTES))?;
    let (mut even, mut uneven) = (1, invocations - 1);
    while uneven - even > 1 {
        let places: Words = from_fn(|lane| even + ((uneven - even) as usize * (lane + 1) / (LANES + 1)) as u32);
        for (place, offset) in places.into_iter().zip(offsets(places)?) {
            if u64::from(offset.wrapping_sub(start)) != u64::from(place) * u64::from(step) {
                uneven = place;
                break;
            }
            even = place;
        }
    }
    (1..=NEAR_BYTES).contains(&offsets([uneven; LANES])?[0].wrapping_sub(start)).then_some(uneven)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_crowded_columns_have_a_period() {
        let of = |rows: u32, pitch: u32, word: u32| {
            period(1 << 22, |places| Some(places.map(|place| 64 + place % rows * pitch + place / rows * word)))
        };
        assert_eq!([of(2048, 8192, 4), of(3001, 4096, 2), of(2, 1 << 20, 16)], [Some(2048), Some(3001), Some(2)]);
        assert_eq!([of(2048, 4000, 4), of(2048, 8192, 256), of(2048, 4, 8192), of(2048, 0, 4)], [None; 4]);
    }
}
