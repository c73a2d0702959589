//! Which accesses can happen between the same two barriers. Others never race in shared memory, and need no check.

use rustc_hash::FxHashMap;

use crate::ir::{Function, Label, Op, Value};

/// A bit for the shader's start and for each barrier. Barriers past the last bit share bits, which only costs time.
pub type Intervals = u128;

/// Each round carries facts around one more loop. A shader that needs more is not analysed.
const MAX_ROUNDS: usize = 8;

/// For each probe, the barriers from which it can be reached without passing another. Only those for which `divides` holds count.
pub fn of_probes(function: &Function, divides: impl Fn(Value) -> bool) -> FxHashMap<Value, Intervals> {
    let (mut probes, mut continues) = (FxHashMap::default(), FxHashMap::default());
    if !(0..MAX_ROUNDS).any(|_| round(function, &divides, &mut probes, &mut continues)) {
        probes.values_mut().for_each(|intervals| *intervals = Intervals::MAX);
    }
    probes
}

/// Says whether nothing new went around a loop.
fn round(
    function: &Function,
    divides: impl Fn(Value) -> bool,
    probes: &mut FxHashMap<Value, Intervals>,
    continues: &mut FxHashMap<Label, Intervals>,
) -> bool {
    let (mut breaks, mut open) = (FxHashMap::<Label, Intervals>::default(), Vec::new());
    let (mut current, mut barrier, mut settled): (Intervals, Intervals, _) = (1, 1, true);
    for (value, inst) in function.iter() {
        match inst.op {
            op if op.opens_construct() => {
                open.push((Label(value), current));
                current |= continues.get(&Label(value)).unwrap_or(&0);
            }
            Op::Else => current = open.last().map_or(0, |&(_, entry)| entry),
            Op::End => current = open.pop().and_then(|(label, _)| breaks.remove(&label)).unwrap_or(0),
            Op::Break(label) => *breaks.entry(label).or_default() |= current,
            Op::Continue(label) => {
                let known = continues.entry(label).or_default();
                settled &= current & !*known == 0;
                *known |= current;
            }
            Op::Barrier if divides(value) => {
                barrier = barrier.rotate_left(1);
                current = barrier;
            }
            Op::Probe(_) => _ = probes.insert(value, current),
            _ => {}
        }
    }
    settled
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Type};

    #[test]
    fn the_end_of_a_loop_meets_its_start_unless_a_barrier_is_between() {
        for closes in [false, true] {
            let (b, mut probes) = (Builder::new(), Vec::new());
            b.for_range(b.u32(0), b.lane(), 1, |_, _| {
                probes.push(b.op(Op::Probe(0), Type::Void, &[]).value);
                b.effect(Op::Barrier, &[]);
                probes.push(b.op(Op::Probe(1), Type::Void, &[]).value);
                b.if_then(b.bool(closes) | b.lane().equals(3) & b.bool(!closes), || b.effect(Op::Barrier, &[]));
            });
            let intervals = of_probes(&b.finish(), |_| true);
            assert_eq!(intervals[&probes[0]] & intervals[&probes[1]] == 0, closes);
        }
    }
}
