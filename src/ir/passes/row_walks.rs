//! Where each lane walks along a row of its own, runs four rounds of the loop at a time. Their four gathers then become
//! one load for each lane. The loop itself follows, for the last few rounds.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::counted::CountedLoop;
use crate::ir::variance::Variance;
use crate::ir::{
    Access, AccessFlags, ArmId, Builder, Constant, Effect, Expr, Function, Label, Nesting, Op, Replay, Type, Value,
    Values,
};

const ROUNDS: u32 = 4;
/// A longer body has other things to do than gather, and takes long to compile five times.
const LONGEST_BODY: usize = 36;

/// `for (..; counter < limit; counter++)` around code with no branch.
struct Walk {
    label: Label,
    counter: usize,
    limit: Value,
    /// How the limit is compared with the counter to leave the loop.
    test: Op,
    /// The `If` that leaves the loop, with its `End`.
    exit: Range<usize>,
    next_round: Value,
}

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let variance = std::cell::LazyCell::new(|| Variance::new(function));
    let walks = nesting.arms().filter_map(|(arm, _)| Walk::new(function, nesting, arm));
    let walks: FxHashMap<Value, Walk> =
        walks.filter(|walk| walk.gathers(function, &variance)).map(|walk| (walk.label.0, walk)).collect();
    if walks.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, _) in function.iter() {
        let mut args = replay.args(value);
        replay.locate(value);
        if let Some(walk) = walks.get(&value) {
            args = walk.build_ahead(&mut replay, &args);
        }
        replay.copy_with(value, &args);
    }
    true
}

impl Walk {
    fn new(function: &Function, nesting: &Nesting, arm: ArmId) -> Option<Self> {
        let (label, body) = (nesting[arm].label, &nesting[arm].body);
        (nesting[arm].op == Op::Loop && body.len() <= LONGEST_BODY).then_some(())?;
        let mut loops = function.projections(label.0).filter_map(|(_, it)| CountedLoop::new(function, nesting, it));
        let (counted, (test, limit)) = loops.find_map(|counted| Some((counted, counted.test?)))?;
        let CountedLoop { number: counter, step, exit, next_round, .. } = counted;
        let is_control = |&value: &Value| {
            let op = function.inst(value).op;
            op.effect() == Effect::Control && !matches!(op, Op::Param(_) | Op::Nop) || op == Op::Barrier
        };
        let is_walk = function.constant(step) == Some(Constant::new(Type::I32, 1))
            && matches!(test, Op::ULe | Op::SLe | Op::ULt | Op::SLt)
            && !nesting[arm].holds(limit)
            && counted.only_leaves(function, nesting)
            && nesting.own_insts(function, arm).filter(is_control).eq([exit.0, next_round]);
        let exit = exit.index()..nesting.end(exit).index() + 1;
        is_walk.then_some(Self { label, counter, limit, test, exit, next_round })
    }

    fn body(&self) -> impl Iterator<Item = Value> {
        (self.label.index() + 1..self.next_round.index()).filter(|index| !self.exit.contains(index)).map(Value::inst)
    }

    /// Whether all lanes go round together, and each loads words that follow each other from a place of its own.
    fn gathers(&self, function: &Function, variance: &Variance) -> bool {
        let writes = self.body().any(|value| function.inst(value).op.effect() == Effect::Write);
        // How much each value grows in a round, where that is known.
        let mut steps: FxHashMap<Value, Option<u32>> = FxHashMap::default();
        let gathers = self.body().any(|value| {
            let (op, args) = (function.inst(value).op, function.args(value));
            let step = |arg: &Value| steps.get(arg).copied().unwrap_or(Some(0));
            let (factor, is_fixed) = (|| function.bits(args[1]), args.iter().all(|arg| step(arg) == Some(0)));
            let can_group =
                |access: Access| access.bytes == 4 && (!writes || access.flags.contains(AccessFlags::CONSTANT));
            if matches!(op, Op::Load(access) if can_group(access)) && step(&args[1]) == Some(4) {
                let shape = variance.shape(args[1]);
                if !variance.is_uniform(value) && (shape.may_be_scattered() || shape.stride.abs() > 4) {
                    return true;
                }
            }
            let own = match op {
                Op::Param(number) => (number as usize == self.counter).then_some(1),
                _ if is_fixed && op.effect() != Effect::Write => Some(0),
                Op::IAdd => step(&args[0]).zip(step(&args[1])).map(|(x, y)| x.wrapping_add(y)),
                Op::Shl => step(&args[0]).zip(factor()).map(|(step, amount)| step.wrapping_shl(amount as u32)),
                Op::IMul => step(&args[0]).zip(factor()).map(|(step, factor)| step.wrapping_mul(factor as u32)),
                _ => None,
            };
            steps.insert(value, own);
            false
        });
        gathers && variance.is_uniform(function.args(Value::inst(self.exit.start))[0])
    }

    /// Returns the parameters with which the loop itself is to go on.
    fn build_ahead<'b>(&self, replay: &mut Replay<'_, 'b>, initial: &[Expr<'b>]) -> Values<'b> {
        let (b, limit) = (replay.b, replay.value(self.limit));
        let (label, mut params) = b.begin_loop(initial);
        let counter = params[self.counter];
        let least_gap = if matches!(self.test, Op::ULt | Op::SLt) { ROUNDS - 1 } else { ROUNDS };
        b.break_if(limit.compare(self.test, counter) | (limit - counter).ult(least_gap), label, &params);
        for _ in 0..ROUNDS {
            replay.define_projections(params);
            self.body().for_each(|value| replay.copy(value));
            params = replay.args(self.next_round);
        }
        b.continue_to(label, &params);
        let results = b.end();
        if results.len() == initial.len() { results } else { initial.into() }
    }
}
