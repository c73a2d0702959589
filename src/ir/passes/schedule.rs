//! Sinks each pure instruction to its first use, and into the arm that holds all its uses, unless that would keep more
//! registers busy than it frees. Nothing enters a loop, and accesses keep their order, so that they can be grouped.
//!
//! The walk goes backwards. An instruction is *ready* once all its users are placed; it then goes right here if that
//! pays, and otherwise waits for its old place.

use crate::ir::variance::Variance;
use crate::ir::{ArmId, Builder, Effect, Function, Nesting, Op, Replay, Value};

/// A vector's weight in scalars.
const VECTOR_WEIGHT: u32 = 4;
/// How far a tree of operands is followed to see if it can sink as a whole.
const LOOKAHEAD: u32 = 3;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let mut scheduler = Scheduler::new(function, nesting);
    for (value, _) in function.iter().rev() {
        scheduler.visit(value);
    }
    let mut replay = Replay::new(function, b);
    scheduler.order.iter().rev().for_each(|&value| replay.copy(value));
    true
}

#[derive(Clone, Copy, Default)]
struct State {
    movable: bool,
    placed: bool,
    weight: u32,
    unplaced_uses: u32,
    /// The innermost arm that holds the placed uses.
    used_in: Option<ArmId>,
}

struct Scheduler<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    states: Vec<State>,
    /// By arm: ready instructions whose first use is in a construct that the walk has not yet left.
    ready: Vec<Vec<Value>>,
    /// Last first.
    order: Vec<Value>,
}

impl<'a> Scheduler<'a> {
    fn new(function: &'a Function, nesting: &'a Nesting) -> Self {
        let variance = Variance::new(function);
        let mut states = vec![State::default(); function.len()];
        for (value, inst) in function.iter() {
            let args = function.operands(value);
            let is_grouped = matches!(inst.op, Op::Load(_)) && !(variance.is_uniform(value) && args[2].is_constant());
            let state = &mut states[value.index()];
            state.movable = inst.op.effect() == Effect::Pure && !is_grouped;
            state.weight = match variance.shape(value).is_exact() {
                _ if variance.lanes(value).is_some() => 0,
                true => 1,
                false => VECTOR_WEIGHT * inst.ty.bytes().div_ceil(4),
            };
            args.iter().filter(|arg| !arg.is_constant()).for_each(|arg| states[arg.index()].unplaced_uses += 1);
            // Loads at the same offsets from several bases are emitted together, if all the bases are ready.
            if is_grouped && !variance.shape(args[1]).is_exact() && function.op(args[0]) == Some(Op::IAdd) {
                states[args[0].index()].movable = false;
            }
        }
        Self {
            function,
            nesting,
            states,
            ready: vec![Vec::new(); nesting.arms().len()],
            order: Vec::with_capacity(function.len()),
        }
    }

    fn visit(&mut self, value: Value) {
        let arm = self.nesting.arm_of(value);
        if !self.states[value.index()].placed {
            self.place(value, arm);
        }
        // Markers belong to the outer arm, but nothing of that arm can stand before an `Else` or an `End`.
        if !matches!(self.function.inst(value).op, Op::Else | Op::End | Op::Param(_) | Op::Result(_)) {
            while let Some(ready) = self.ready[arm.index()].pop() {
                if !self.states[ready.index()].placed
                    && self.burden(ready, LOOKAHEAD) <= self.states[ready.index()].weight
                {
                    self.place(ready, arm);
                }
            }
        }
    }

    fn place(&mut self, value: Value, arm: ArmId) {
        let state = &mut self.states[value.index()];
        state.placed = true;
        let is_dead = state.used_in.is_none() && self.function.inst(value).op.effect() == Effect::Pure;
        if !is_dead {
            self.order.push(value);
        }
        for &arg in self.function.operands(value).iter().filter(|arg| !arg.is_constant()) {
            let mut state = self.states[arg.index()];
            state.unplaced_uses -= 1;
            if !is_dead {
                state.used_in = Some(self.common_arm(arg, state.used_in, arm));
            }
            if let Some(used_in) = state.used_in.filter(|_| state.movable && state.unplaced_uses == 0 && !is_dead) {
                self.ready[used_in.index()].push(arg);
            }
            self.states[arg.index()] = state;
        }
    }

    /// The innermost arm that holds both and lies in no deeper cycle than `value`.
    fn common_arm(&self, value: Value, later: Option<ArmId>, mut arm: ArmId) -> ArmId {
        let nesting = self.nesting;
        let home = nesting.arm_of(value);
        while nesting[arm].cycle > nesting[home].cycle {
            arm = nesting[nesting[arm].cycle].parent;
        }
        let Some(mut later) = later else { return arm };
        let start = nesting[arm].body.start;
        while !nesting[later].body.contains(&start) || nesting[later].depth > nesting[arm].depth {
            later = nesting[later].parent;
        }
        later
    }

    /// The weight of the operands that would have to stay alive just for this instruction.
    fn burden(&self, value: Value, lookahead: u32) -> u32 {
        let args = self.function.operands(value);
        let cycle = |value: Value| self.nesting[self.nesting.arm_of(value)].cycle;
        let distinct =
            args.iter().enumerate().filter(|&(position, arg)| !arg.is_constant() && !args[..position].contains(arg));
        let weigh = |(_, &arg): (usize, &Value)| match self.states[arg.index()] {
            State { used_in: Some(_), .. } => 0,
            _ if cycle(arg) != cycle(value) => 0,
            State { movable: true, unplaced_uses: 1, weight, .. } if lookahead > 0 => {
                weight.min(self.burden(arg, lookahead - 1))
            }
            State { weight, .. } => weight,
        };
        distinct.map(weigh).sum()
    }
}
