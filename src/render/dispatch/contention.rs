//! Threads that update the same cache lines can be slower together than one of them alone. Only a clock can tell, since
//! it depends on the data and on how far apart the cores are.

use std::ops::Range;
use std::time::Duration;

use crate::ir::shader::ImageAction;
use crate::ir::{AccessFlags, Function, Op};

/// The threads run this share of the workgroups together to show their pace.
const TRIAL_SHARE: u64 = 16;
/// A step of one thread takes this share of the time of a dispatch that scales well, which is what trying it costs.
const STEP_SHARE: u64 = 64;

/// Whether a shader has atomics on device memory, other than those that a thread can accumulate by itself.
pub fn is_possible(function: &Function) -> bool {
    let used = function.used();
    function.iter().any(|(value, inst)| match inst.op {
        Op::Atomic(_, access) if access.flags.contains(AccessFlags::OWNED) => false,
        Op::Atomic(op, _) => used[value.index()] || op.combiner().is_none(),
        Op::ImageWrite(image) => matches!(image.action, ImageAction::Atomic(_)),
        _ => false,
    })
}

/// Runs `total` workgroups in order: a trial on all threads, then a stint on one, and so on for as long as that beats
/// their pace. `run` takes workgroups and a number of threads, and says how long they took.
pub fn run_at_best_pace<E>(
    total: u64,
    threads: usize,
    mut run: impl FnMut(Range<u64>, usize) -> Result<Duration, E>,
) -> Result<(), E> {
    let (trial, step) = (total / TRIAL_SHARE, total / (STEP_SHARE * threads as u64));
    let (mut next, mut stint, mut one_leads) = (0, 2 * trial, step > 0);
    // Later workgroups may simply be cheaper, so an old trial proves little.
    while one_leads && trial < total - next {
        let (together, mut alone) = (run(next..next + trial, threads)?, Duration::ZERO);
        next += trial;
        let (start, end) = (next, next + stint.min(total - next));
        while one_leads && next < end {
            // Steps grow with the evidence, so that their own overhead fades.
            let workgroups = next..end.min(next + step.max((next - start) / 4));
            next = workgroups.end;
            alone += run(workgroups, 1)?;
            one_leads = alone <= together.mul_f64((next - start) as f64 / trial as f64);
        }
        stint = stint.saturating_mul(4);
    }
    if next < total { run(next..total, threads).map(drop) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the workgroups run alone, given the nanoseconds of each by its index and the threads.
    fn run_alone(total: u64, nanoseconds: impl Fn(u64, usize) -> u64) -> u64 {
        let (mut next, mut alone) = (0, 0);
        let Ok(()) = run_at_best_pace(total, 4, |range, threads| {
            assert_eq!(std::mem::replace(&mut next, range.end), range.start);
            alone += if threads == 1 { range.end - range.start } else { 0 };
            Ok::<_, std::convert::Infallible>(Duration::from_nanos(range.map(|at| nanoseconds(at, threads)).sum()))
        });
        assert_eq!(next, total);
        alone
    }

    #[test]
    fn one_thread_works_alone_only_while_that_is_faster() {
        assert_eq!(run_alone(2560, |_, threads| 100 / threads as u64), 10);
        assert_eq!(run_alone(2560, |_, threads| 100 * threads as u64), 2080);
        assert_eq!(run_alone(255, |_, threads| 100 * threads as u64), 0);
        let turns_costly = |at, threads| if at < 1000 { 100 * threads as u64 } else { 40_000 / threads as u64 };
        assert!((680..800).contains(&run_alone(2560, turns_costly)));
        let turns_cheap = |at, threads| if at < 160 { 40_000 } else { 100 } / threads as u64;
        assert_eq!(run_alone(2560, turns_cheap), 330);
    }
}
