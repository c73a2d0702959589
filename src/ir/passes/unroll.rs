//! Replaces a short loop by a copy of its body for each round, where constants decide how many there are.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{ArmId, Builder, Constant, Effect, Function, Label, Nesting, Op, Replay, Value, Values, scalar};

const MOST_ROUNDS: usize = 64;
/// What one loop may grow to, by [`weight`]. Its own upkeep runs beside the vector work, so unrolling saves little.
const BUDGET: usize = 200;
/// The same for a loop that indexes a short array by its counter: unrolled, the array can live in registers.
const ARRAY_BUDGET: usize = 3000;
/// A longer array would be spilled anyway.
const LONGEST_ARRAY: u32 = 32;
/// An array of inputs or outputs is indexed by a select for each element. This many selects are taken for one.
const MANY_CHOICES: usize = 8;
/// What the function may grow by.
const TOTAL_BUDGET: usize = 12_000;
const GUARD_WEIGHT: usize = 4;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let unrolled = choose(function, nesting);
    if unrolled.is_empty() {
        return false;
    }
    let steps = vec![Step::Copy(0..function.len())];
    let mut unroller =
        Unroller { replay: Replay::new(function, b), nesting, unrolled, next_round: FxHashMap::default(), steps };
    while let Some(step) = unroller.steps.pop() {
        match step {
            Step::Copy(insts) => unroller.copy(insts),
            Step::EndRound(label) => unroller.begin_round(label, b.end()),
        }
    }
    true
}

/// The time that the back end spends on an instruction, in that for an addition.
fn weight(function: &Function, value: Value) -> usize {
    match function.inst(value).op {
        // A pointer that a loop carries becomes code for each lane.
        Op::Load(_) if matches!(function.op(function.args(value)[0]), Some(Op::Param(_))) => 32,
        Op::Load(_) if function.args(value)[2].is_constant() => 2,
        Op::Load(_) => 2 + GUARD_WEIGHT,
        Op::If | Op::Store(_) => 8,
        Op::Atomic(..) | Op::Call(_) | Op::Barrier => 32,
        Op::Loop => BUDGET / 2,
        op => usize::from(op.effect() != Effect::Control),
    }
}

/// Goes from the inside out, so that an outer loop is judged by what its inner ones become.
fn choose(function: &Function, nesting: &Nesting) -> FxHashSet<Label> {
    let mut sizes = vec![0usize; nesting.arms().len()];
    let mut dynamic_accesses: Vec<Vec<Value>> = vec![Vec::new(); sizes.len()];
    for (value, inst) in function.iter().filter(|(_, inst)| inst.op != Op::Loop) {
        let arm = nesting.arm_of(value);
        sizes[arm.index()] += weight(function, value);
        if matches!(inst.op, Op::Get(local) | Op::Set(local) if function.local(local).len <= LONGEST_ARRAY)
            && !function.args(value)[0].is_constant()
        {
            dynamic_accesses[nesting[arm].cycle.index()].push(value);
        }
    }
    let (mut chosen, mut room) = (FxHashSet::default(), TOTAL_BUDGET);
    for (id, arm) in nesting.arms().skip(1).rev() {
        let (mut size, accesses) = (sizes[id.index()], std::mem::take(&mut dynamic_accesses[id.index()]));
        if arm.op == Op::Loop {
            let growth = Counter::new(function, nesting, id).and_then(|counter| {
                let (choices, shared) = (counter.choices(), counter.invariant_weight());
                let indexes = choices >= MANY_CHOICES || accesses.iter().any(|&access| counter.indexes(access));
                let budget = if indexes { ARRAY_BUDGET } else { BUDGET };
                let body = size.saturating_sub(counter.upkeep() + choices + shared).max(1);
                counter
                    .rounds((budget.min(room) / body).clamp(usize::from(room >= body), MOST_ROUNDS))
                    .map(|rounds| (rounds * body, shared))
            });
            size = growth.map_or(size + weight(function, arm.label.0), |(copies, shared)| copies + shared);
            if let Some((copies, _)) = growth {
                chosen.insert(arm.label);
                room -= copies;
                dynamic_accesses[nesting.outer_cycle(id).index()].extend(accesses);
            }
        }
        sizes[arm.parent.index()] += size;
    }
    chosen
}

/// The part of a loop that follows from constants alone.
struct Counter<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    label: Label,
    /// In order. Parameters come first.
    known: Vec<Value>,
    /// The `If`s that leave the loop on a known condition.
    exits: Vec<Value>,
}

impl<'a> Counter<'a> {
    fn new(function: &'a Function, nesting: &'a Nesting, body: ArmId) -> Option<Self> {
        let label = nesting[body].label;
        let &[first_continue, ..] = nesting.continues(label) else { return None };
        let next = |number: usize| function.args(first_continue)[number];
        let mut params: Vec<(usize, Value)> = function.projections(label.0).collect();
        params.retain(|&(number, _)| {
            function.args(label.0)[number].is_constant()
                && nesting.continues(label).iter().all(|&jump| function.args(jump)[number] == next(number))
        });
        let mut counter = Self { function, nesting, label, known: Vec::new(), exits: Vec::new() };
        // A parameter can depend on one that turns out not to be known.
        for _ in 0..4 {
            counter.known = params.iter().map(|&(_, param)| param).collect();
            for value in nesting.own_insts(function, body) {
                if function.inst(value).op.is_lanewise() && function.args(value).iter().all(|&arg| counter.knows(arg)) {
                    counter.known.push(value);
                }
            }
            let before = params.len();
            params.retain(|&(number, _)| counter.knows(next(number)));
            if params.len() == before {
                let ahead = nesting.own_insts(function, body).take_while(|&value| value < first_continue);
                counter.exits = ahead.filter(|&value| counter.is_exit(value)).collect();
                return (!counter.exits.is_empty()).then_some(counter);
            }
        }
        None
    }

    /// The weight that folds away in each copy: the counter, the displacements that it makes, and its guards.
    fn upkeep(&self) -> usize {
        let function = self.function;
        let (mut displaced, mut guards): (Vec<Value>, usize) = (Vec::new(), 0);
        for value in
            self.nesting.own_insts(function, self.nesting.first_arm(self.label)).filter(|&value| !self.knows(value))
        {
            let counts = |arg: &Value| !arg.is_constant() && (self.knows(*arg) || displaced.binary_search(arg).is_ok());
            match (function.inst(value).op, function.args(value)) {
                (Op::IAdd, args) if args.iter().any(counts) => displaced.push(value),
                (Op::Shl | Op::IMul, [x, scale]) if counts(x) && scale.is_constant() => displaced.push(value),
                (Op::Load(_), [_, _, guard]) if counts(guard) => guards += GUARD_WEIGHT,
                _ => {}
            }
        }
        self.known.iter().chain(&self.exits).chain(&displaced).map(|&value| weight(function, value)).sum::<usize>()
            + guards
    }

    /// The selects that the counter decides, which fold away in each copy.
    fn choices(&self) -> usize {
        let is_choice = |&value: &Value| {
            self.function.inst(value).op == Op::Select && self.knows(self.function.args(value)[0]) && !self.knows(value)
        };
        self.nesting.own_insts(self.function, self.nesting.first_arm(self.label)).filter(is_choice).count()
    }

    /// The weight that all copies share.
    fn invariant_weight(&self) -> usize {
        let (function, mut invariants) = (self.function, Vec::new());
        for value in self.nesting.own_insts(function, self.nesting.first_arm(self.label)) {
            let is_invariant =
                |arg: &Value| arg.is_constant() || *arg < self.label.0 || invariants.binary_search(arg).is_ok();
            if function.inst(value).op.effect() == Effect::Pure && function.args(value).iter().all(is_invariant) {
                invariants.push(value);
            }
        }
        invariants.into_iter().map(|value| weight(function, value)).sum()
    }

    fn knows(&self, value: Value) -> bool {
        value.is_constant() || self.known.binary_search(&value).is_ok()
    }

    /// Whether this is an `If` on a known condition whose first arm is a plain way out of the loop.
    fn is_exit(&self, value: Value) -> bool {
        self.function.inst(value).op == Op::If && self.knows(self.function.args(value)[0]) && {
            let arm = self.nesting.first_arm(Label(value));
            let last = self
                .nesting
                .own_insts(self.function, arm)
                .find(|&inst| self.function.inst(inst).op.effect() == Effect::Control);
            matches!(last.and_then(|last| self.function.op(last)), Some(Op::Break(target)) if target <= self.label)
        }
    }

    /// Whether an access's index has the counter as a near ancestor.
    fn indexes(&self, access: Value) -> bool {
        let mut ancestors: SmallVec<[Value; 16]> = SmallVec::from_slice(&self.function.args(access)[..1]);
        let mut seen = 0;
        while let Some(&value) = ancestors.get(seen).filter(|_| seen < 32) {
            if !value.is_constant() && self.knows(value) {
                return true;
            }
            if self.function.op(value).is_some_and(Op::is_lanewise) {
                ancestors.extend_from_slice(self.function.args(value));
            }
            seen += 1;
        }
        false
    }

    /// How many rounds go on to another, if that is at most `limit`.
    fn rounds(&self, limit: usize) -> Option<usize> {
        let function = self.function;
        let read = |values: &[Constant], value: Value| {
            function.constant(value).or_else(|| values.get(self.known.binary_search(&value).ok()?).copied())
        };
        let (mut jump, mut earlier) = (self.label.0, Vec::new());
        for round in 0..=limit {
            let mut values = Vec::with_capacity(self.known.len());
            for &value in &self.known {
                values.push(match function.inst(value).op {
                    Op::Param(number) => read(&earlier, function.args(jump)[number as usize])?,
                    op => {
                        let args = function.args(value).iter().map(|&arg| read(&values, arg));
                        scalar::evaluate(op, function.ty(value), &args.collect::<Option<SmallVec<[Constant; 3]>>>()?)?
                    }
                });
            }
            if self.exits.iter().any(|&exit| read(&values, function.args(exit)[0]).is_some_and(|taken| taken.bits != 0))
            {
                return Some(round);
            }
            (jump, earlier) = (self.nesting.continues(self.label)[0], values);
        }
        None
    }
}

enum Step {
    Copy(Range<usize>),
    EndRound(Label),
}

struct Unroller<'s, 'b> {
    replay: Replay<'s, 'b>,
    nesting: &'s Nesting,
    unrolled: FxHashSet<Label>,
    /// The block around the current round of each loop that is being unrolled.
    next_round: FxHashMap<Label, Label>,
    steps: Vec<Step>,
}

impl<'b> Unroller<'_, 'b> {
    fn copy(&mut self, insts: Range<usize>) {
        let b = self.replay.b;
        for value in insts.clone().map(Value::inst) {
            match self.replay.source.inst(value).op {
                Op::Loop if self.unrolled.contains(&Label(value)) => {
                    let (label, initial) = (Label(value), self.replay.args(value));
                    self.replay.define_label(label, b.begin_block());
                    self.steps.push(Step::Copy(self.nesting.end(label).index()..insts.end));
                    return self.begin_round(label, initial);
                }
                Op::Continue(label) if self.unrolled.contains(&label) => {
                    b.break_to(self.next_round[&label], &self.replay.args(value));
                }
                _ => self.replay.copy(value),
            }
        }
    }

    /// The builder folds the counter as [`Counter::rounds`] did, so the round after the last cannot be reached.
    fn begin_round(&mut self, label: Label, params: Values<'b>) {
        if self.replay.b.is_reachable() {
            self.next_round.insert(label, self.replay.b.begin_block());
            self.replay.define_projections(params);
            let body = self.nesting[self.nesting.first_arm(label)].body.clone();
            self.steps.extend([Step::EndRound(label), Step::Copy(body)]);
        }
    }
}
