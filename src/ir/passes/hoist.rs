//! Moves work out of the loops, and the `Subgroups`, that it does not depend on.

use rustc_hash::FxHashMap;

use super::memory::Regions;
use crate::ir::{AccessFlags, ArmId, Builder, Effect, Function, Nesting, Op, Replay, Value};

/// Outside innermost loops a hoisted value will be spilled, so it must save more than the load that brings it back.
const WORTH_A_SPILL: u8 = 2;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let exits = choose(function, nesting);
    let mut ahead: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for (value, _) in function.iter() {
        if let Some(cycle) = exits[value.index()] {
            ahead.entry(nesting[cycle].label.0).or_default().push(value);
        }
    }
    if ahead.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, inst) in function.iter().filter(|(value, _)| exits[value.index()].is_none()) {
        if inst.op.opens_construct() {
            ahead.get(&value).into_iter().flatten().for_each(|&hoisted| replay.copy(hoisted));
        }
        replay.copy(value);
    }
    true
}

#[derive(Clone, Copy)]
struct Candidate {
    /// The innermost cycle that the value depends on.
    level: ArmId,
    /// The outermost cycle that it can leave.
    exit: Option<ArmId>,
    /// What recomputing it inside would cost.
    cost: u8,
}

/// By instruction: the cycle just ahead of which it goes.
fn choose(function: &Function, nesting: &Nesting) -> Vec<Option<ArmId>> {
    let candidates = find_candidates(function, nesting);
    let mut is_innermost = vec![true; nesting.arms().len()];
    for (id, _) in nesting.arms().filter(|(id, arm)| arm.cycle == *id) {
        is_innermost[nesting.outer_cycle(id).index()] = false;
    }
    let mut exits = vec![None; function.len()];
    for (value, _) in function.iter().rev() {
        let Candidate { exit, cost, .. } = candidates[value.index()];
        let cycle = nesting[nesting.arm_of(value)].cycle;
        let is_tight = is_innermost[cycle.index()] && nesting[cycle].op == Op::Loop && nesting.arm_of(value) == cycle;
        if cost >= if is_tight { 1 } else { WORTH_A_SPILL } && !is_displacement(function, value) {
            exits[value.index()] = exit;
        }
        if exits[value.index()].is_some() {
            for arg in function.args(value).iter().filter(|arg| !arg.is_constant()) {
                exits[arg.index()] = candidates[arg.index()].exit;
            }
        }
    }
    exits
}

/// Adding a constant is free in an address, and cheap elsewhere.
fn is_displacement(function: &Function, value: Value) -> bool {
    function.op(value) == Some(Op::IAdd) && function.args(value)[1].is_constant()
}

fn find_candidates(function: &Function, nesting: &Nesting) -> Vec<Candidate> {
    let changed = Regions::changed_in_arms(function, nesting);
    let mut candidates: Vec<Candidate> = Vec::with_capacity(function.len());
    for (value, inst) in function.iter() {
        let mut candidate = Candidate { level: nesting[nesting.arm_of(value)].cycle, exit: None, cost: 0 };
        let reads = match inst.op {
            Op::Load(access) if access.flags.contains(AccessFlags::SAFE) && inst.op.effect() == Effect::Read => {
                Some(Regions::of(access))
            }
            op => (op.effect() == Effect::Pure).then_some(Regions::empty()),
        };
        if let Some(reads) = reads {
            let args = function.args(value).iter().filter(|arg| !arg.is_constant()).map(|arg| candidates[arg.index()]);
            let floor = args.clone().map(|arg| arg.level).max().unwrap_or(ArmId::ROOT);
            while candidate.level > floor && !changed[candidate.level.index()].intersects(reads) {
                (candidate.exit, candidate.level) = (Some(candidate.level), nesting.outer_cycle(candidate.level));
            }
            candidate.cost = args
                .filter(|arg| arg.exit.is_some())
                .fold(own_cost(function, value), |sum, arg| sum.saturating_add(arg.cost));
        }
        candidates.push(candidate);
    }
    candidates
}

fn own_cost(function: &Function, value: Value) -> u8 {
    match (function.inst(value).op, function.args(value)) {
        (Op::Arg(_) | Op::Lane | Op::Scratch(_), _) => 0,
        (Op::Load(_), [_, offset, guard]) if offset.is_constant() && guard.is_constant() => 1,
        (Op::Load(_) | Op::Lookup(_) | Op::FDiv | Op::Sqrt | Op::UDiv | Op::SDiv | Op::URem | Op::SRem, _) => {
            WORTH_A_SPILL
        }
        _ => 1,
    }
}
