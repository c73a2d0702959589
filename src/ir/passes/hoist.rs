//! Moves work out of the loops, and the `Subgroups`, that it does not depend on.

use rustc_hash::FxHashMap;

use super::memory::Regions;
use crate::ir::variance::Variance;
use crate::ir::{AccessFlags, ArmId, Builder, Effect, Function, Nesting, Op, Replay, Value};

/// Outside tight loops a hoisted value will be spilled, so it must save more than the load that brings it back.
const WORTH_A_SPILL: u8 = 2;
/// The most instructions in a loop that has registers to spare.
const TIGHT_LOOP: usize = 80;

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
    let mut exits = vec![None; function.len()];
    for (value, _) in function.iter().rev() {
        let Candidate { exit, cost, .. } = candidates[value.index()];
        let cycle = nesting[nesting.arm_of(value)].cycle;
        let is_tight =
            nesting[cycle].body.len() <= TIGHT_LOOP && nesting[cycle].op == Op::Loop && nesting.arm_of(value) == cycle;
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
    let variance = std::cell::LazyCell::new(|| Variance::new(function));
    let mut candidates: Vec<Candidate> = Vec::with_capacity(function.len());
    for (value, inst) in function.iter() {
        let mut candidate = Candidate { level: nesting[nesting.arm_of(value)].cycle, exit: None, cost: 0 };
        let reads = match inst.op {
            Op::Load(access) if access.flags.contains(AccessFlags::SAFE) && inst.op.effect() == Effect::Read => {
                Some(Regions::of(access))
            }
            op => (op.effect() == Effect::Pure).then_some(Regions::empty()),
        };
        if let Some(reads) = reads.filter(|_| candidate.level != ArmId::ROOT) {
            let args = function.args(value).iter().filter(|arg| !arg.is_constant()).map(|arg| candidates[arg.index()]);
            let floor = args.clone().map(|arg| arg.level).max().unwrap_or(ArmId::ROOT);
            while candidate.level > floor && !changed[candidate.level.index()].intersects(reads) {
                (candidate.exit, candidate.level) = (Some(candidate.level), nesting.outer_cycle(candidate.level));
            }
            candidate.cost = match (inst.op, function.args(value)) {
                _ if candidate.exit.is_none() => 0,
                (Op::Load(_), &[_, offset, guard])
                    if guard.is_constant() && (offset.is_constant() || variance.is_uniform(value)) =>
                {
                    1
                }
                _ => args.fold(own_cost(inst.op), |sum, arg| sum.saturating_add(arg.cost)),
            };
        }
        candidates.push(candidate);
    }
    candidates
}

fn own_cost(op: Op) -> u8 {
    match op {
        Op::Arg(_) | Op::Lane | Op::Scratch(_) => 0,
        Op::Load(_) | Op::Lookup(_) => WORTH_A_SPILL,
        _ if op.is_slow() => WORTH_A_SPILL,
        _ => 1,
    }
}
