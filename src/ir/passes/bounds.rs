//! Tells the folder what uniform conditions and loop counters imply, which removes most guards inside counted loops,
//! and the checks on private arrays.
//!
//! A `SAFE` load whose guard is folded this way is safe only where it stands, so no later pass may move it above a test.
//! Varying conditions are of no use: they say nothing of the inactive lanes, on which such a load also runs.

use rustc_hash::FxHashMap;

use super::counted::{CountedLoop, is_exit};
use crate::ir::variance::Variance;
use crate::ir::{Builder, Expr, Function, Label, Nesting, Op, Range, Replay, Value};

const CONJUNCTION_DEPTH: u32 = 3;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    if !function.iter().any(|(value, _)| may_gain(function, value)) {
        return false;
    }
    let variance = Variance::new(function);
    let mut replay = Replay::new(function, b);
    let mut stays_in_range = FxHashMap::default();
    for (value, inst) in function.iter() {
        let mut args = replay.args(value);
        replay.locate(value);
        if let Some(position) = condition_position(inst.op) {
            args[position] = reconsider(args[position], CONJUNCTION_DEPTH);
        }
        replay.copy_with(value, &args);
        match inst.op {
            Op::If | Op::Else | Op::End => {
                let (opener, holds) = match inst.op {
                    Op::If => (value, true),
                    _ => (nesting.closed_by(value).0, false),
                };
                let is_known = inst.op != Op::End || is_exit(function, nesting, Label(opener));
                if is_known && variance.is_uniform(function.args(opener)[0]) {
                    assume(replay.args(opener)[0], holds);
                }
            }
            Op::Get(local) | Op::Set(local) => {
                let is_in_range = args[0].range().max < function.local(local).len.into();
                *stays_in_range.entry(replay.local(local)).or_insert(true) &= is_in_range;
            }
            Op::Param(_) if variance.is_uniform(value) => {
                if let Some(counted) = CountedLoop::new(function, nesting, value)
                    && let initial = replay.value(function.args(counted.label.0)[counted.number])
                    && let Some(range) = counter_range(function, &counted, initial)
                {
                    b.assume(replay.value(value), range);
                }
            }
            _ => {}
        }
    }
    stays_in_range.into_iter().filter(|&(_, holds)| holds).for_each(|(local, _)| b.assume_in_range(local));
    true
}

fn condition_position(op: Op) -> Option<usize> {
    match op {
        Op::If => Some(0),
        Op::Load(_) | Op::Store(_) | Op::Atomic(..) => Some(2),
        _ => None,
    }
}

/// Whether a range could make the instruction cheaper.
fn may_gain(function: &Function, value: Value) -> bool {
    let (op, args) = (function.inst(value).op, function.args(value));
    let has_constant_limit = |guard: Value| match (function.op(guard), function.args(guard)) {
        (Some(Op::ULt), [_, limit]) => limit.is_constant(),
        (op, _) => op == Some(Op::And),
    };
    match op {
        Op::Load(_) | Op::Store(_) | Op::Atomic(..) => has_constant_limit(args[2]),
        Op::Get(_) | Op::Set(_) => !args[0].is_constant(),
        _ => op == Op::UToF,
    }
}

/// Folds a condition anew, since it may have been worked out before what is known here.
fn reconsider(condition: Expr<'_>, depth: u32) -> Expr<'_> {
    if let Some([index, limit]) = condition.made_by(Op::ULt) {
        return if index.range().max < limit.range().min { condition.b.bool(true) } else { condition };
    }
    let Some(terms) = condition.made_by(Op::And).filter(|_| depth > 0) else { return condition };
    let [first, second] = terms.map(|term| reconsider(term, depth - 1));
    if [first, second] == terms { condition } else { first & second }
}

fn assume(condition: Expr<'_>, holds: bool) {
    let b = condition.b;
    let Some(op @ (Op::ULt | Op::ULe | Op::SLt | Op::SLe)) = b.function().op(condition.value) else { return };
    let Some([left, right]) = condition.made_by(op) else { return };
    let (low, high) = if holds { (left, right) } else { (right, left) };
    let gap = u64::from(matches!(op, Op::ULt | Op::SLt) == holds);
    let signed = matches!(op, Op::SLt | Op::SLe);
    if signed && !low.is_non_negative() {
        return;
    }
    let top = high.range().max.min(low.ty().mask() >> u32::from(signed));
    b.assume(high, Range::between(low.range().min.saturating_add(gap).min(top), top));
    b.assume(low, Range::between(0, top.saturating_sub(gap)));
}

/// The range of a parameter that climbs by a constant step, and is tested against a limit before it can wrap.
fn counter_range(function: &Function, counted: &CountedLoop, initial: Expr<'_>) -> Option<Range> {
    let (step, (test, limit)) = (function.bits(counted.step)?, counted.test?);
    let top = initial.ty().mask() >> u32::from(matches!(test, Op::SLt | Op::SLe));
    let highest_to_go_on = match test {
        Op::SLt | Op::ULt => function.bits(limit)?,
        Op::SLe | Op::ULe => top - 1,
        _ => return None,
    };
    let highest = highest_to_go_on.checked_add(step)?.max(initial.range().max);
    (highest <= top).then(|| Range::between(initial.range().min, highest))
}
