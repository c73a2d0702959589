//! Where each lane walks along a row of its own, runs four rounds of the loop at a time. Their four gathers or scatters
//! then become one access for each lane. The loop itself follows, once a lane is near its end.

mod order;

use std::cell::LazyCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::counted::CountedLoop;
use crate::ir::variance::Variance;
use crate::ir::{ArmId, Builder, Effect, Expr, Function, Nesting, Op, Replay, Type, Value, Values};
use order::Order;

const ROUNDS: usize = 4;
/// A body with more instructions for each gather has other things to do.
const LENGTH_PER_GATHER: usize = 44;
/// A longer one takes too long to compile five times.
const LONGEST_BODY: usize = 100;
/// In bytes. Longer steps already fill one access for each lane.
const LONGEST_STEP: u32 = 8;

/// A counted loop around code that neither loops nor leaves it.
struct Walk<'f> {
    function: &'f Function,
    nesting: &'f Nesting,
    counted: CountedLoop,
    /// The `If` that leaves the loop, with its `End`.
    exit: Range<usize>,
    /// How much each value that follows from the counter alone grows in a round, if by a constant.
    steps: FxHashMap<Value, Option<u32>>,
}

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let variance = LazyCell::new(|| Variance::new(function));
    let plan = |(arm, _)| {
        let walk = Walk::new(function, nesting, arm)?;
        let order = Order::new(&walk).filter(|order| walk.pays(order, || &variance))?;
        Some((walk.counted.label.0, (walk, order)))
    };
    let walks: FxHashMap<_, _> = nesting.arms().filter_map(plan).collect();
    if walks.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, _) in function.iter() {
        let mut args = replay.args(value);
        replay.locate(value);
        if let Some((walk, order)) = walks.get(&value) {
            args = walk.build_ahead(order, &variance, &mut replay, &args);
        }
        replay.copy_with(value, &args);
    }
    true
}

impl<'f> Walk<'f> {
    fn new(function: &'f Function, nesting: &'f Nesting, arm: ArmId) -> Option<Self> {
        let label = nesting[arm].label;
        (nesting[arm].op == Op::Loop && nesting[arm].body.len() <= LONGEST_BODY).then_some(())?;
        let controlled_by = |(_, counter)| {
            let counted = CountedLoop::new(function, nesting, counter).filter(|_| function.ty(counter) == Type::I32)?;
            let exit = counted.exit.index()..nesting.end(counted.exit).index() + 1;
            let mut walk = Self { function, nesting, counted, exit, steps: FxHashMap::default() };
            walk.find_steps();
            let only_computes = |value| function.inst(value).op.is_lanewise() || walk.is_param(value);
            let stays_inside = |value| match function.inst(value).op {
                Op::Break(to) => to > label,
                op => !matches!(op, Op::Loop | Op::Continue(_) | Op::Subgroups(_) | Op::Barrier),
            };
            let is_walk = walk.head().all(only_computes)
                && walk.steps.contains_key(&walk.condition())
                && counted.only_leaves(function, nesting)
                && walk.is_in_every_round(counted.next_round)
                && walk.body().all(stays_inside);
            is_walk.then_some(walk)
        };
        function.projections(label.0).find_map(controlled_by)
    }

    fn op(&self, value: Value) -> Op {
        self.function.inst(value).op
    }

    fn is_param(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Param(_))
    }

    fn is_in_every_round(&self, value: Value) -> bool {
        self.nesting.arm_of(value) == self.nesting.first_arm(self.counted.label)
    }

    fn condition(&self) -> Value {
        self.function.args(self.counted.exit.0)[0]
    }

    fn body(&self) -> impl Iterator<Item = Value> {
        let all = self.counted.label.index() + 1..self.counted.next_round.index();
        all.filter(|index| !self.exit.contains(index)).map(Value::inst)
    }

    /// What comes before the exit.
    fn head(&self) -> impl Iterator<Item = Value> {
        self.body().take_while(|value| value.index() < self.exit.start)
    }

    /// `None` if the value depends on more than the counter.
    fn step(&self, value: Value) -> Option<Option<u32>> {
        if value.is_constant() || value < self.counted.label.0 {
            Some(Some(0))
        } else {
            self.steps.get(&value).copied()
        }
    }

    fn find_steps(&mut self) {
        for value in self.body().collect::<Vec<_>>() {
            let (op, args) = (self.op(value), self.function.args(value));
            let (factor, of) = (|| self.function.bits(args[1]), |position: usize| self.step(args[position]).flatten());
            let step = match op {
                Op::Param(number) if number as usize == self.counted.number => {
                    self.function.bits(self.counted.step).map(|step| step as u32)
                }
                _ if self.is_param(value) || op.effect() != Effect::Pure || !self.is_in_every_round(value) => continue,
                _ if args.iter().any(|&arg| self.step(arg).is_none()) => continue,
                _ if args.iter().all(|&arg| self.step(arg) == Some(Some(0))) => Some(0),
                _ if self.function.ty(value) != Type::I32 => None,
                Op::IAdd => of(0).zip(of(1)).map(|(x, y)| x.wrapping_add(y)),
                Op::ISub => of(0).zip(of(1)).map(|(x, y)| x.wrapping_sub(y)),
                Op::Shl => of(0).zip(factor()).map(|(step, amount)| step.wrapping_shl(amount as u32)),
                Op::IMul => of(0).zip(factor()).map(|(step, factor)| step.wrapping_mul(factor as u32)),
                _ => None,
            };
            self.steps.insert(value, step);
        }
    }

    /// How many bytes a load or store moves along in a round, if that is few.
    fn pace(&self, access: Value) -> Option<i32> {
        let (Op::Load(_) | Op::Store(_), &[base, offset, ..]) = (self.op(access), self.function.args(access)) else {
            return None;
        };
        let pace = self.step(offset)?? as i32;
        (self.step(base)?? == 0 && (1..=LONGEST_STEP).contains(&pace.unsigned_abs())).then_some(pace)
    }

    /// Whether much of a round goes on accesses in which each lane takes neighbouring bytes from a place of its own.
    fn pays<'v>(&self, order: &Order, variance: impl Fn() -> &'v Variance<'v>) -> bool {
        let gathers = |value: Value| {
            let goes_ahead = order.moves(value) || self.steps.contains_key(&value);
            self.pace(value).filter(|_| goes_ahead).is_some_and(|pace| {
                let shape = variance().shape(self.function.args(value)[1]);
                shape.may_be_scattered() || shape.stride.unsigned_abs() > pace.unsigned_abs()
            })
        };
        self.body().count() <= self.body().filter(|&value| gathers(value)).count() * LENGTH_PER_GATHER
    }

    /// Copies those of `values` that follow from the counter alone, as they are some rounds after `counter`.
    fn copy_ahead<'b>(
        &self,
        replay: &mut Replay<'_, 'b>,
        values: impl Iterator<Item = Value>,
        counter: Expr<'b>,
        rounds: usize,
    ) {
        let later = counter + replay.value(self.counted.step) * rounds;
        for value in values.filter(|value| self.steps.contains_key(value)) {
            if self.is_param(value) { replay.define(value, later) } else { replay.copy(value) }
        }
    }

    /// Returns the parameters with which the loop itself is to go on.
    fn build_ahead<'b>(
        &self,
        order: &Order,
        variance: &Variance,
        replay: &mut Replay<'_, 'b>,
        initial: &[Expr<'b>],
    ) -> Values<'b> {
        let b = replay.b;
        // The loop carries the lowest of its rounds' counters, since only positive displacements are grouped.
        let step = replay.value(self.counted.step);
        let lead = step.smin(0) * (ROUNDS - 1);
        let moved = |params: &[Expr<'b>], by: Expr<'b>| -> Values<'b> {
            let each = params.iter().enumerate();
            each.map(|(number, &param)| if number == self.counted.number { param + by } else { param }).collect()
        };
        let (label, params) = b.begin_loop(&moved(initial, lead));
        let mut params = moved(&params, -lead);
        let counter = params[self.counted.number];
        let leaves = (0..ROUNDS).fold(b.bool(false), |leaves, round| {
            self.copy_ahead(replay, self.head(), counter, round);
            leaves | replay.value(self.condition())
        });
        // A needless vote would keep subgroups from being paired.
        b.break_if(if variance.is_uniform(self.condition()) { leaves } else { leaves.any() }, label, &params);
        let mut rounds = order.read_ahead(self, replay, counter);
        if let Some(overtakes) = rounds.overtakes() {
            b.break_if(overtakes.any(), label, &params);
        }
        for round in 0..ROUNDS {
            replay.define_projections(params);
            self.body().for_each(|value| rounds.copy(replay, value, round));
            params = replay.args(self.counted.next_round);
            if let Some(is_stale) = rounds.is_stale().filter(|_| round < ROUNDS - 1) {
                b.break_if(is_stale.any(), label, &params);
            }
        }
        rounds.write(replay);
        b.continue_to(label, &moved(&params, lead));
        let results = b.end();
        if results.len() == initial.len() { results } else { initial.into() }
    }
}
