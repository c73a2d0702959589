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
/// In dispatches. It bounds how long one thread goes on alone after the data has stopped being contended.
const LONGEST_STINT: u64 = 8;

/// Whether a shader has atomics on device memory.
pub fn is_possible(function: &Function) -> bool {
    function.contains(|op| match op {
        Op::Atomic(_, access) => !access.flags.contains(AccessFlags::OWNED),
        Op::ImageWrite(image) => matches!(image.action, ImageAction::Atomic(_)),
        _ => false,
    })
}

/// What a program has learnt from its last dispatch.
#[derive(Default)]
pub struct Pacer {
    /// The address of its bindings, and its workgroups. Other work may not contend at all.
    work: (u64, u64),
    /// Present if one thread was still leading at the end.
    stint: Option<Stint>,
}

#[derive(Clone, Copy)]
struct Stint {
    /// The seconds that a workgroup took in the trial before it.
    pace_to_beat: f64,
    length: u64,
    left: u64,
}

impl Pacer {
    /// Runs `total` workgroups in order: a trial on all threads, then a stint on one, and so on for as long as that
    /// beats their pace. `run` takes workgroups and a number of threads, and says how long they took.
    pub fn run<E>(
        &mut self,
        work @ (_, total): (u64, u64),
        threads: usize,
        mut run: impl FnMut(Range<u64>, usize) -> Result<Duration, E>,
    ) -> Result<(), E> {
        if std::mem::replace(&mut self.work, work) != work {
            self.stint = None;
        }
        let (trial, step) = (total / TRIAL_SHARE, total / (STEP_SHARE * threads as u64));
        let (mut next, mut one_leads) = (0, step > 0);
        while one_leads && next < total {
            let stint = match self.stint.take() {
                Some(stint) if stint.left > 0 => stint,
                Some(stint) if total - next < trial => Stint { left: total - next, ..stint },
                // Later workgroups may simply be cheaper, so an old trial proves little.
                last => {
                    let together = run(next..next + trial, threads)?;
                    next += trial;
                    let length = last.map_or(2 * trial, |last| last.length.saturating_mul(4));
                    let length = length.min(total.saturating_mul(LONGEST_STINT));
                    Stint { pace_to_beat: together.as_secs_f64() / trial as f64, length, left: length }
                }
            };
            let (start, end, mut alone) = (next, next + stint.left.min(total - next), Duration::ZERO);
            while one_leads && next < end {
                // Steps grow with the evidence, so that their own overhead fades.
                let workgroups = next..end.min(next + step.max((next - start) / 4));
                next = workgroups.end;
                alone += run(workgroups, 1)?;
                one_leads = alone.as_secs_f64() <= stint.pace_to_beat * (next - start) as f64;
            }
            self.stint = one_leads.then_some(Stint { left: stint.left - (next - start), ..stint });
        }
        if next < total { run(next..total, threads).map(drop) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of the workgroups run alone, given the nanoseconds of each by its index and the threads.
    fn run_alone(total: u64, nanoseconds: impl Fn(u64, usize) -> u64) -> u64 {
        go_on(&mut Pacer::default(), total, nanoseconds)
    }

    fn go_on(pacer: &mut Pacer, total: u64, nanoseconds: impl Fn(u64, usize) -> u64) -> u64 {
        let (mut next, mut alone) = (0, 0);
        let Ok(()) = pacer.run((0, total), 4, |range, threads| {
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

    #[test]
    fn a_lead_carries_over_to_later_dispatches_but_is_tried_again() {
        let mut pacer = Pacer::default();
        let contended = |_, threads| 100 * threads as u64;
        let alone = [(); 14].map(|()| go_on(&mut pacer, 2560, contended));
        assert_eq!(alone.map(|alone| (2560 - alone) / 160), [3, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0]);
        let alone = [(); 7].map(|()| go_on(&mut pacer, 2560, |_, threads| 100 / threads as u64));
        assert_eq!((alone[3], alone[5], alone[6]), (2560, 10, 10));
        assert_eq!(go_on(&mut pacer, 2560, contended), 2080);
        assert_eq!(go_on(&mut pacer, 2560, |_, threads| 40_000 / threads as u64), 10);
        assert_eq!(go_on(&mut pacer, 2560, contended), 2080);
        assert_eq!(go_on(&mut pacer, 5120, |_, threads| 100 / threads as u64), 20);
    }
}
