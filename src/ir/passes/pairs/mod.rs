//! Runs two subgroups side by side, an instruction of each in turn, where one alone is a chain of dependent
//! instructions that leaves most of the CPU idle.
//!
//! The two are rounds of the kernel's innermost loop, which has no source location. Control flow that both follow
//! stays as it is. The rest becomes a predicate for each, under which it stores.

mod gain;
mod weave;

use rustc_hash::FxHashSet;

use super::counted::CountedLoop;
use crate::ir::variance::Variance;
use crate::ir::{AccessFlags, ArmId, Builder, Effect, Function, Label, Location, Nesting, Op, Value};

/// A longer body takes too long to compile twice.
const LONGEST_BODY: usize = 700;
/// Bounds the recursion.
const DEEPEST_BODY: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pairing {
    Never,
    WhereItPays,
    WherePossible,
}

/// `for (counter = ..; !done; counter += step)`, whose rounds do not depend on each other.
struct Rounds<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    arm: ArmId,
    /// The `If` that leaves the loop.
    exit: Value,
    step: Value,
    /// By instruction: whether its value may differ between the two rounds.
    differs: Vec<bool>,
    /// The constructs that the two may leave at different times.
    predicated: FxHashSet<Label>,
    /// Those of them that a jump passes out of.
    leaky: FxHashSet<Label>,
}

pub fn where_it_pays(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    run(function, nesting, b, gain::pays)
}

pub fn where_possible(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    run(function, nesting, b, |_, _| true)
}

fn run(function: &Function, nesting: &Nesting, b: &Builder, pays: fn(&Rounds, &Variance) -> bool) -> bool {
    let Some(mut rounds) = Rounds::find(function, nesting).filter(Rounds::is_simple) else { return false };
    let variance = Variance::new(function);
    if !pays(&rounds, &variance) {
        return false;
    }
    while rounds.learn(&variance) {}
    // A predicate does not stop a load. Uniform tests and counters may have taken its guard, and a device address has none.
    let is_own_scalar = |value: Value| rounds.differs(value) && variance.is_uniform(value);
    let outruns_a_proof = |value: Value| match (function.inst(value).op, function.args(value)) {
        (Op::If, &[test]) => is_own_scalar(test),
        (Op::Load(access), _) => !access.flags.contains(AccessFlags::SAFE) && !rounds.predicated.is_empty(),
        (Op::Param(_), &[opener]) => is_own_scalar(value) && rounds.predicated.contains(&Label(opener)),
        _ => false,
    };
    if rounds.body().any(outruns_a_proof) {
        return false;
    }
    weave::build(&rounds, b);
    true
}

/// Whether it loads from an address that was itself loaded or carried round a loop.
fn follows_link(function: &Function, value: Value) -> bool {
    matches!(function.inst(value).op, Op::Load(access) if !access.flags.contains(AccessFlags::SAFE))
        && matches!(function.op(function.args(value)[0]), Some(Op::Load(_) | Op::Param(_)))
}

impl<'a> Rounds<'a> {
    /// Takes the kernel's last loop. Those that do not run over subgroups touch scratch memory, and so are not simple.
    fn find(function: &'a Function, nesting: &'a Nesting) -> Option<Self> {
        let (arm, data) = nesting
            .arms()
            .rfind(|(_, arm)| arm.op == Op::Loop && function.inst(arm.label.0).location == Location::default())?;
        let counter = Value::inst(data.body.start);
        let counted @ CountedLoop { label, step, exit: Label(exit), next_round, .. } =
            CountedLoop::new(function, nesting, counter)?;
        let is_header = |value: Value| value == counter || function.inst(value).op.is_lanewise();
        let only_counts = counted.only_leaves(function, nesting)
            && matches!(nesting.breaks(label), &[leave] if function.args(leave).is_empty())
            && nesting.own_insts(function, arm).find(|&value| !is_header(value)) == Some(exit)
            && function.args(next_round).len() == 1
            && nesting.arm_of(next_round) == arm;
        let mut differs = vec![false; function.len()];
        differs[counter.index()] = true;
        let (predicated, leaky) = Default::default();
        only_counts.then_some(Self { function, nesting, arm, exit, step, differs, predicated, leaky })
    }

    fn label(&self) -> Label {
        self.nesting[self.arm].label
    }

    /// From after the exit up to the jump to the next round.
    fn body(&self) -> impl Iterator<Item = Value> + use<> {
        (self.nesting.end(Label(self.exit)).index() + 1..self.nesting[self.arm].body.end - 1).map(Value::inst)
    }

    fn differs(&self, value: Value) -> bool {
        !value.is_constant() && self.differs[value.index()]
    }

    /// Whether the body only computes, loads and stores.
    fn is_simple(&self) -> bool {
        let (function, nesting) = (self.function, self.nesting);
        let kind = AccessFlags::SAFE | AccessFlags::OWNED | AccessFlags::VOLATILE;
        // Other loads from device addresses lose more by being parted from their neighbours than they gain.
        let has_chain = self.body().any(|value| follows_link(function, value));
        let is_allowed = |value: Value| match function.inst(value).op {
            Op::Load(access) if (access.flags & kind).is_empty() => has_chain,
            Op::Load(access) | Op::Store(access) => access.flags & kind == AccessFlags::SAFE,
            Op::Continue(label) => label > self.label() && nesting.arm_of(value) == nesting.first_arm(label),
            Op::Break(label) => label > self.label(),
            Op::Loop => nesting.continues(Label(value)).len() == 1,
            Op::Subgroups(_) | Op::Swizzle(_) | Op::Shuffle => false,
            op => matches!(op.effect(), Effect::Pure | Effect::Control),
        };
        nesting[self.arm].body.len() <= LONGEST_BODY
            && self.body().all(|value| is_allowed(value) && nesting[nesting.arm_of(value)].depth <= DEEPEST_BODY)
    }

    /// Walks the loop once, and says whether it found more that the rounds do not share.
    fn learn(&mut self, variance: &Variance) -> bool {
        let (function, nesting) = (self.function, self.nesting);
        let known = |rounds: &Self| (rounds.predicated.len(), rounds.differs.iter().filter(|&&it| it).count());
        let before = known(self);
        for value in (nesting[self.arm].body.start + 1..self.exit.index()).map(Value::inst).chain(self.body()) {
            let args = function.args(value);
            let carried = |jumps: &[Value], number: u32| {
                jumps.iter().any(|&jump| self.differs(function.args(jump)[number as usize]))
            };
            self.differs[value.index()] = match function.inst(value).op {
                Op::Param(number) => carried(args, number) || carried(nesting.continues(Label(args[0])), number),
                Op::Result(number) => {
                    self.predicated.contains(&Label(args[0])) || carried(nesting.breaks(Label(args[0])), number)
                }
                Op::If if self.differs(args[0]) || !variance.is_uniform(args[0]) => {
                    self.predicated.insert(Label(value));
                    true
                }
                Op::Break(target) => {
                    self.learn_jump(value, target);
                    true
                }
                _ => args.iter().any(|&arg| self.differs(arg)),
            };
        }
        known(self) != before
    }

    /// A jump is real only if all that it leaves is.
    fn learn_jump(&mut self, jump: Value, target: Label) {
        let nesting = self.nesting;
        let arms = std::iter::successors(Some(nesting.arm_of(jump)), |&arm| Some(nesting[arm].parent));
        let passed = arms.map(|arm| nesting[arm].label).take_while(|&label| label != target);
        if passed.clone().chain([target]).any(|label| self.predicated.contains(&label)) {
            self.leaky.extend(passed.clone());
            self.predicated.extend(passed.chain([target]));
        }
    }
}
