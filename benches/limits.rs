//! What native code achieves on this machine.

use std::hint::black_box;
use std::sync::Mutex;

use crate::measure::Clock;
use crate::workload::Work;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Floating-point operations, and bytes read and written, per second.
pub fn measure(threads: usize, clock: Clock) -> Work {
    const BYTES: usize = 32 << 20;
    const ROUNDS: usize = 1 << 22;
    let on_all_threads = |work: &(dyn Fn(usize) + Sync)| {
        clock.best(0.1, || {
            std::thread::scope(|scope| (0..threads).for_each(|index| drop(scope.spawn(move || work(index)))))
        })
    };
    let buffers: Vec<_> =
        (0..threads).map(|_| Mutex::new([1u8, 2, 3].map(|byte| vec![byte; BYTES / threads]))).collect();
    let stream = |pass: fn(&mut [u8], &[u8], &[u8])| {
        on_all_threads(&|thread| {
            let [to, x, y] = &mut *buffers[thread].lock().unwrap();
            pass(black_box(to), x, y);
        })
    };
    let copying = (2 * BYTES) as f64 / stream(|to, from, _| to.copy_from_slice(from));
    let combining =
        (3 * BYTES) as f64 / stream(|to, x, y| to.iter_mut().zip(x).zip(y).for_each(|((to, x), y)| *to = x ^ y));
    let fma_time = on_all_threads(&|_| _ = black_box(widest_fma(ROUNDS)));
    Work { flops: (widest_fma(1) * ROUNDS * threads) as f64 / fma_time, bytes: copying.max(combining) }
}

/// Runs rounds of independent multiply-adds and returns the operations in one round.
#[inline(always)]
fn fma<const LANES: usize>(rounds: usize) -> usize {
    let (mut sums, factor) = (black_box([[0.5f32; LANES]; 12]), black_box([0.5f32; LANES]));
    for _ in 0..rounds {
        sums = sums.map(|sum| std::array::from_fn(|lane| sum[lane].mul_add(factor[lane], factor[lane])));
    }
    2 * LANES * black_box(sums).len()
}

#[cfg(target_arch = "x86_64")]
fn widest_fma(rounds: usize) -> usize {
    use std::arch::x86_64::{_mm256_fmadd_ps, _mm256_set1_ps, _mm512_fmadd_ps, _mm512_set1_ps};
    macro_rules! fma_with {
        ($feature:tt, $lanes:literal, $splat:ident, $fma:ident) => {{
            #[target_feature(enable = $feature)]
            fn run(rounds: usize) -> usize {
                let (mut sums, factor) = (black_box([$splat(0.5); 12]), black_box($splat(0.5)));
                (0..rounds).for_each(|_| sums.iter_mut().for_each(|sum| *sum = $fma(*sum, factor, factor)));
                2 * $lanes * black_box(sums).len()
            }
            if is_x86_feature_detected!($feature) {
                // SAFETY: the CPU has the feature.
                return unsafe { run(rounds) };
            }
        }};
    }
    fma_with!("avx512f", 16, _mm512_set1_ps, _mm512_fmadd_ps);
    fma_with!("fma", 8, _mm256_set1_ps, _mm256_fmadd_ps);
    fma::<4>(rounds)
}

#[cfg(not(target_arch = "x86_64"))]
fn widest_fma(rounds: usize) -> usize {
    fma::<4>(rounds)
}
