//! Replaces cheap branches that have no effects by selects.

use rustc_hash::FxHashMap;

use crate::ir::variance::Variance;
use crate::ir::{AccessFlags, Builder, Effect, Expr, Function, Label, Nesting, Op, Replay, Value, Values};

/// What a branch may cost to run on lanes that did not take it, in simple vector instructions.
const VARYING_BUDGET: u32 = 28;
/// A uniform branch is a real jump, which is usually predicted.
const UNIFORM_BUDGET: u32 = 8;
const NEVER: u32 = u32::MAX;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let flat = choose(function, nesting);
    if !flat.contains(&true) {
        return false;
    }
    let mut flattener = Flattener { replay: Replay::new(function, b), open: Vec::new(), reach: b.bool(true) };
    for (value, inst) in function.iter() {
        if !flattener.open.is_empty() || flat[value.index()] {
            flattener.flatten(value, inst.op, flat[value.index()]);
        } else {
            flattener.replay.copy(value);
        }
    }
    true
}

fn cost(function: &Function, value: Value, is_uniform: impl Fn(Value) -> bool) -> u32 {
    let op = function.inst(value).op;
    let reads_memory = match op {
        Op::Load(access) if access.flags.contains(AccessFlags::SAFE) && op.effect() != Effect::Write => true,
        Op::Lookup(_) => true,
        Op::Loop | Op::Subgroups(_) => return NEVER,
        _ if op.effect() == Effect::Control => return 0,
        _ if op.effect() != Effect::Pure => return NEVER,
        _ => false,
    };
    match op {
        _ if reads_memory && !is_uniform(value) => VARYING_BUDGET + 1,
        _ if op.is_integer_division() => 16,
        _ if op.is_slow() => 6,
        _ => 1,
    }
}

/// By instruction: whether it opens a construct that is cheap, and left only through its end.
fn choose(function: &Function, nesting: &Nesting) -> Vec<bool> {
    let variance = std::cell::LazyCell::new(|| Variance::new(function));
    let mut flat = vec![false; function.len()];
    // By construct: its cost, the outermost target of its jumps, and a condition in it.
    let mut totals: FxHashMap<Label, (u32, Label, Option<Value>)> = FxHashMap::default();
    for (id, arm) in nesting.arms().skip(1).rev() {
        let (mut total, mut outermost, mut condition) = totals.remove(&arm.label).unwrap_or((0, arm.label, None));
        for value in nesting.own_insts(function, id) {
            let (inner, target, inner_condition) = match function.inst(value).op {
                _ if total > VARYING_BUDGET => break,
                Op::Break(target) | Op::Continue(target) => (0, target, None),
                op if op.opens_construct() => totals[&Label(value)],
                _ => (cost(function, value, |value| variance.is_uniform(value)), outermost, None),
            };
            (total, outermost, condition) =
                (total.saturating_add(inner), outermost.min(target), inner_condition.or(condition));
        }
        if nesting.first_arm(arm.label) == id {
            total = total.saturating_add(cost(function, arm.label.0, |_| true));
            condition = if arm.op == Op::If { Some(function.args(arm.label.0)[0]) } else { condition };
            let is_cheap =
                |condition| total <= UNIFORM_BUDGET || (total <= VARYING_BUDGET && !variance.is_uniform(condition));
            flat[arm.label.index()] = outermost == arm.label && condition.is_some_and(is_cheap);
            total = total.saturating_add(1);
        }
        totals.insert(arm.label, (total, outermost, condition));
    }
    flat
}

struct Open<'b> {
    label: Label,
    /// Where it is reached, if all that enter it also come to its end.
    entry: Option<Expr<'b>>,
    /// Where the `Else` arm is reached.
    otherwise: Expr<'b>,
    /// Where each break is taken, and its arguments.
    breaks: Vec<(Expr<'b>, Values<'b>)>,
}

struct Flattener<'s, 'b> {
    replay: Replay<'s, 'b>,
    open: Vec<Open<'b>>,
    /// Where control gets this far, given that it enters the innermost construct that no jump leaves.
    reach: Expr<'b>,
}

impl Flattener<'_, '_> {
    fn flatten(&mut self, value: Value, op: Op, is_closed: bool) {
        let (b, args) = (self.replay.b, self.replay.args(value));
        self.replay.locate(value);
        match op {
            Op::Block | Op::If => {
                let condition = args.first().copied().unwrap_or(b.bool(true));
                let entry = is_closed.then(|| std::mem::replace(&mut self.reach, b.bool(true)));
                self.open.push(Open {
                    label: Label(value),
                    entry,
                    otherwise: self.reach & !condition,
                    breaks: Vec::new(),
                });
                self.reach = self.reach & condition;
            }
            Op::Else => self.reach = self.open.last().map_or(self.reach, |open| open.otherwise),
            Op::Break(label) => {
                let target = self.open.iter_mut().rfind(|open| open.label == label);
                target.expect("no jump leaves a flattened construct").breaks.push((self.reach, args));
            }
            Op::End => self.end(),
            _ => self.replay.copy_with(value, &args),
        }
    }

    fn end(&mut self) {
        let b = self.replay.b;
        let Some(Open { entry, breaks, .. }) = self.open.pop() else { return };
        self.reach = entry.unwrap_or_else(|| breaks.iter().fold(b.bool(false), |reached, &(taken, _)| reached | taken));
        let merged = breaks.into_iter().rev().reduce(|(_, later), (taken, args)| {
            (taken, args.iter().zip(later).map(|(&arg, later)| taken.select(arg, later)).collect())
        });
        self.replay.define_projections(merged.map(|(_, results)| results).unwrap_or_default());
    }
}
