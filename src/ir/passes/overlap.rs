//! Starts square roots and divisions ahead of a long construct that they do not depend on, such as a texture lookup.
//! Where they stand just before their use, the CPU has nothing else to do while it waits for them.

use rustc_hash::FxHashMap;

use crate::ir::{ArmId, Builder, Effect, Function, Label, Nesting, Op, Replay, Value};

/// The instructions in a construct that is worth going ahead of.
const LONG_CONSTRUCT: usize = 16;
/// What may move ahead of one construct. Its results are spilled meanwhile.
const MOST_MOVED: usize = 64;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let mut ahead: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    let (mut moved, mut waits_for) = (vec![false; function.len()], vec![Value::inst(0); function.len()]);
    let mut constructs: FxHashMap<ArmId, Vec<Value>> = FxHashMap::default();
    // By arm: the outermost label that a jump from inside goes to.
    let mut exits: FxHashMap<ArmId, Label> = FxHashMap::default();
    for (value, inst) in function.iter() {
        let (arm, args) = (nesting.arm_of(value), function.args(value).iter().filter(|arg| !arg.is_constant()));
        let earliest = match inst.op.effect() {
            Effect::Pure => args.map(|arg| waits_for[arg.index()]).max().unwrap_or(Value::inst(0)),
            _ => value,
        };
        waits_for[value.index()] = earliest;
        let exit = match inst.op {
            Op::Break(label) | Op::Continue(label) => Some(label),
            Op::Else | Op::End => exits
                .remove(&nesting.arm_of(Value::inst(value.index() - 1)))
                .filter(|&it| it < nesting.closed_by(value)),
            _ => None,
        };
        if let Some(label) = exit {
            // What follows a way out may have lost its guard to the test, and must stay behind it.
            constructs.remove(&arm);
            exits.entry(arm).and_modify(|outermost| *outermost = label.min(*outermost)).or_insert(label);
        } else if inst.op.opens_construct() && nesting.end(Label(value)).index() - value.index() >= LONG_CONSTRUCT {
            constructs.entry(arm).or_default().push(value);
        } else if matches!(inst.op, Op::Sqrt | Op::FDiv)
            && let Some(openers) = constructs.get(&arm)
            && let Some(&opener) = openers.get(openers.partition_point(|&opener| opener <= earliest))
        {
            let list = ahead.entry(opener).or_default();
            let chain = chain(function, value, opener, list).unwrap_or_default();
            if chain.iter().all(|link| !moved[link.index()]) {
                chain.iter().for_each(|link| moved[link.index()] = true);
                list.extend(chain);
            }
        }
    }
    if !moved.contains(&true) {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, _) in function.iter().filter(|(value, _)| !moved[value.index()]) {
        ahead.get(&value).into_iter().flatten().for_each(|&early| replay.copy(early));
        replay.copy(value);
    }
    true
}

/// `last` and what it needs from after `opener`, in order, unless that is too much to join `ahead`.
fn chain(function: &Function, last: Value, opener: Value, ahead: &[Value]) -> Option<Vec<Value>> {
    let (mut chain, mut seen) = (vec![last], 0);
    while let Some(&value) = chain.get(seen) {
        if chain.len() + ahead.len() > MOST_MOVED {
            return None;
        }
        for &arg in function.args(value) {
            if !arg.is_constant() && arg > opener && !chain.contains(&arg) && !ahead.contains(&arg) {
                chain.push(arg);
            }
        }
        seen += 1;
    }
    chain.sort_unstable();
    Some(chain)
}
