//! Builds the loop whose body does two rounds.

use rustc_hash::FxHashMap;

use super::Rounds;
use crate::ir::{ArmId, Builder, Effect, Expr, Label, Op, Replay, Value, Values, Var};

/// A shorter arm that only computes runs even if no lane is in it.
const WORTH_SKIPPING: usize = 12;
const BOTH: [usize; 2] = [0, 1];

/// What the jumps to a predicated construct have brought, for each round.
struct Arrivals<'b> {
    lanes: [Var<'b>; 2],
    results: [Vec<Var<'b>>; 2],
}

struct Weaver<'a, 'b> {
    rounds: &'a Rounds<'a>,
    b: &'b Builder,
    replays: [Replay<'a, 'b>; 2],
    /// The lanes of each round that are at this place.
    here: [Var<'b>; 2],
    arrivals: FxHashMap<Label, Arrivals<'b>>,
    /// Stores wait until they must go, so that each round's stay together and share their bounds test.
    stores: Vec<Value>,
}

pub(super) fn build(rounds: &Rounds, b: &Builder) {
    let (function, nesting, label) = (rounds.function, rounds.nesting, rounds.label());
    let here = BOTH.map(|_| b.var(b.bool(true)));
    // A second new one would reserve the function's scratch memory again.
    let first = Replay::new(function, b);
    let replays = [first.clone(), first];
    let mut weaver = Weaver { rounds, b, replays, here, arrivals: FxHashMap::default(), stores: Vec::new() };
    for value in (0..label.index()).map(Value::inst) {
        weaver.copy(value);
    }
    weaver.both_rounds();
    (nesting.end(label).index() + 1..function.len()).for_each(|index| weaver.replays[0].copy(Value::inst(index)));
}

impl<'b> Weaver<'_, 'b> {
    fn copy(&mut self, value: Value) {
        self.replays[0].copy(value);
        if self.rounds.differs(value) {
            self.replays[1].copy(value);
        } else {
            let shared = self.replays[0].value(value);
            self.replays[1].define(value, shared);
        }
    }

    fn both_rounds(&mut self) {
        let Rounds { function, exit, step, .. } = *self.rounds;
        let (b, opener) = (self.b, self.rounds.label().0);
        let header = |replay: &mut Replay<'_, 'b>, counter| {
            replay.define_projections(Values::from_slice(&[counter]));
            (opener.index() + 1..exit.index()).for_each(|index| replay.copy(Value::inst(index)));
            replay.value(function.args(exit)[0])
        };
        let [first, second] = &mut self.replays;
        first.locate(opener);
        let ((label, counters), step) = (b.begin_loop(&first.args(opener)), first.value(step));
        b.break_if(header(first, counters[0]), label, &[]);
        // An odd last round is done twice in step, which changes nothing.
        let is_last = header(second, counters[0] + step);
        header(second, is_last.select(counters[0], counters[0] + step));
        self.here.iter().for_each(|here| here.set(b.bool(true)));
        let first_of_body = self.rounds.nesting.end(Label(exit));
        self.arm(self.rounds.arm, first_of_body, None);
        b.break_if(is_last, label, &[]);
        b.continue_to(label, &[counters[0] + step + step]);
        b.end();
    }

    /// Weaves the instructions after `start`, up to a `Continue`. `when_empty` is where to go once no lane is left.
    fn arm(&mut self, arm: ArmId, start: Value, when_empty: Option<Label>) {
        let Rounds { function, nesting, .. } = *self.rounds;
        for value in nesting.own_insts(function, arm).filter(|&value| value > start) {
            let op = function.inst(value).op;
            if op.effect() != Effect::Pure && !matches!(op, Op::Store(_) | Op::Nop) {
                self.flush_stores();
            }
            self.replays[0].locate(value);
            match op {
                Op::Param(_) | Op::Result(_) | Op::Continue(_) | Op::Nop => {}
                Op::Store(_) => self.stores.push(value),
                Op::Break(target) => self.leave(value, target),
                Op::Block | Op::If | Op::Loop => {
                    self.construct(Label(value));
                    if let Some(label) = when_empty.filter(|_| self.rounds.leaky.contains(&Label(value))) {
                        self.skip_if_empty(label);
                    }
                }
                _ => self.copy(value),
            }
        }
        self.flush_stores();
    }

    fn flush_stores(&mut self) {
        let stores = std::mem::take(&mut self.stores);
        for (replay, here) in self.replays.iter_mut().zip(self.here).filter(|_| !stores.is_empty()) {
            self.b.if_then(here.get(), || stores.iter().for_each(|&store| replay.copy(store)));
        }
    }

    fn skip_if_empty(&self, label: Label) {
        self.b.break_if((self.here[0].get() | self.here[1].get()).ballot().equals(0), label, &[]);
    }

    /// The operands of both rounds, one list after the other.
    fn args(&mut self, value: Value) -> Values<'b> {
        self.replays.iter_mut().flat_map(|replay| replay.args(value)).collect()
    }

    /// Defines the parameters or results that follow `after`, from a list like that of [`Self::args`].
    fn project(&mut self, after: Value, values: &[Expr<'b>]) {
        for (number, value) in self.rounds.function.projections(after) {
            let starts = [0, if self.rounds.differs(value) { values.len() / 2 } else { 0 }];
            let zero = self.b.zero(self.rounds.function.ty(value));
            for (replay, start) in self.replays.iter_mut().zip(starts) {
                replay.define(value, values.get(start + number).copied().unwrap_or(zero));
            }
        }
    }

    fn leave(&mut self, jump: Value, target: Label) {
        let Some(arrivals) = self.arrivals.get(&target) else {
            let results = self.args(jump);
            return self.b.break_to(self.replays[0].label(target), &results);
        };
        let nesting = self.rounds.nesting;
        let is_first = nesting.breaks(target)[0] == jump
            && nesting[nesting.arm_of(jump)].cycle == nesting[nesting.arm_of(target.0)].cycle;
        for round in BOTH {
            let (lanes, here) = (arrivals.lanes[round], self.here[round].get());
            for (result, value) in arrivals.results[round].iter().zip(self.replays[round].args(jump)) {
                result.set(if is_first { value } else { here.select(value, result.get()) });
            }
            lanes.set(if is_first { here } else { lanes.get() | here });
            self.here[round].set(self.b.bool(false));
        }
    }

    fn construct(&mut self, label: Label) {
        let Rounds { function, nesting, .. } = *self.rounds;
        let (b, entered) = (self.b, self.here.map(Var::get));
        let is_predicated = self.rounds.predicated.contains(&label);
        if is_predicated {
            let brought = nesting.breaks(label).first().map_or(&[][..], |&jump| function.args(jump));
            let results = BOTH.map(|_| brought.iter().map(|&arg| b.var(b.zero(function.ty(arg)))).collect());
            self.arrivals.insert(label, Arrivals { lanes: BOTH.map(|_| b.var(b.bool(false))), results });
        }
        let mut results = match function.inst(label.0).op {
            Op::Loop => self.repeat(label),
            _ if is_predicated => self.predicated_arms(label),
            op => self.real_arms(label, op),
        };
        if let Some(arrivals) = self.arrivals.remove(&label) {
            results = arrivals.results.iter().flatten().map(|result| result.get()).collect();
            let lanes = if self.rounds.leaky.contains(&label) { arrivals.lanes.map(Var::get) } else { entered };
            BOTH.into_iter().for_each(|round| self.here[round].set(lanes[round]));
        }
        self.project(nesting.end(label), &results);
    }

    fn repeat(&mut self, label: Label) -> Values<'b> {
        let (nesting, initial) = (self.rounds.nesting, self.args(label.0));
        let (woven, params) = self.b.begin_loop(&initial);
        self.replays[0].define_label(label, woven);
        self.project(label.0, &params);
        self.arm(nesting.first_arm(label), label.0, Some(woven));
        let next = self.args(nesting.continues(label)[0]);
        self.b.continue_to(woven, &next);
        self.b.end()
    }

    fn real_arms(&mut self, label: Label, op: Op) -> Values<'b> {
        self.replays[0].copy(label.0);
        self.arm(self.rounds.nesting.first_arm(label), label.0, None);
        if op == Op::If {
            self.b.begin_else();
            self.arm(self.rounds.nesting.else_arm(label), label.0, None);
        }
        self.b.end()
    }

    fn predicated_arms(&mut self, label: Label) -> Values<'b> {
        let (nesting, entered, tests) = (self.rounds.nesting, self.here.map(Var::get), self.args(label.0));
        if tests.is_empty() {
            self.predicated_arm(nesting.first_arm(label), entered);
        } else {
            self.predicated_arm(nesting.first_arm(label), BOTH.map(|round| entered[round] & tests[round]));
            self.predicated_arm(nesting.else_arm(label), BOTH.map(|round| entered[round] & !tests[round]));
        }
        Values::new()
    }

    fn predicated_arm(&mut self, arm: ArmId, lanes: [Expr<'b>; 2]) {
        let (function, data) = (self.rounds.function, &self.rounds.nesting[arm]);
        BOTH.into_iter().for_each(|round| self.here[round].set(lanes[round]));
        let needs_a_lane = |index: usize| matches!(function.inst(Value::inst(index)).op, Op::Load(_) | Op::Loop);
        if data.body.len() <= WORTH_SKIPPING && !data.body.clone().any(needs_a_lane) {
            return self.arm(arm, data.label.0, None);
        }
        let block = self.b.begin_block();
        if data.op == Op::If {
            self.skip_if_empty(block);
        }
        self.arm(arm, data.label.0, Some(block));
        self.b.end();
    }
}
