//! Gives control flow its plainest form:
//!
//! - A block that only wraps its last construct becomes part of it.
//! - An `If` with an arm that never reaches its end becomes `If { exit }`, followed by the other arm.
//! - A block that is left only by `If { break }`, past which it makes a jump of its own, becomes `If { that jump }`.
//!   Optimised SPIR-V tests a loop's condition this way.
//! - A long ladder of `else if`s becomes one block with an exit for each rung, which keeps one mask alive and not many.
//! - A loop that never repeats becomes a block, and a parameter that never changes becomes its initial value.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::ir::{ArmId, Builder, Function, Label, Nesting, Op, Replay, Value, Values};

const SHORTEST_LADDER: usize = 6;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let plan = Plan::new(function, nesting);
    let has_work = |label: Label, op| match op {
        Op::If => {
            plan.ladders.contains_key(&label) || plan.exit_arm(label).is_some() || plan.skipped.contains_key(&label)
        }
        Op::Loop => {
            nesting.continues(label).is_empty()
                || function.projections(label.0).any(|param| plan.is_fixed(label, param))
        }
        _ => plan.hosts.contains_key(&label),
    };
    if !nesting.arms().skip(1).any(|(_, arm)| has_work(arm.label, arm.op)) {
        return false;
    }
    let mut rewriter = Rewriter { replay: Replay::new(function, b), plan, steps: vec![Step::Copy(0..function.len())] };
    while let Some(step) = rewriter.steps.pop() {
        match step {
            Step::Copy(insts) => rewriter.copy(insts),
            Step::AfterExit(label) => {
                b.end();
                rewriter.replay.define_label(label, b.begin_block());
            }
            Step::AfterRung => drop(b.end()),
        }
    }
    true
}

struct Plan<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    /// For each block that goes, the construct that takes its breaks.
    hosts: FxHashMap<Label, Label>,
    /// For each construct that ends such a block, the block.
    wrappers: FxHashMap<Label, Label>,
    /// Each rung, and the next. A rung wraps the next as a block would, and the first is the host of all.
    ladders: FxHashMap<Label, Option<Label>>,
    /// For each `If` that only skips the jump that ends its block, the block.
    skipped: FxHashMap<Label, Label>,
}

impl<'a> Plan<'a> {
    fn new(function: &'a Function, nesting: &'a Nesting) -> Self {
        let mut plan = Self {
            function,
            nesting,
            hosts: FxHashMap::default(),
            wrappers: FxHashMap::default(),
            ladders: FxHashMap::default(),
            skipped: FxHashMap::default(),
        };
        for (id, arm) in nesting.arms().rev().filter(|(_, arm)| arm.op == Op::Block) {
            let Some(inner) = plan.last_construct(id) else { continue };
            let host = plan.host(inner);
            if nesting.breaks(arm.label).first().is_some_and(|&first| first > host.0) {
                plan.hosts.insert(arm.label, host);
                plan.wrappers.insert(inner, arm.label);
            }
        }
        for (id, arm) in nesting.arms().filter(|(_, arm)| arm.op == Op::If) {
            if nesting.first_arm(arm.label) == id && !plan.ladders.contains_key(&arm.label) {
                plan.add_ladder(arm.label);
            }
        }
        let blocks = nesting.arms().skip(1).filter(|(_, arm)| arm.op == Op::Block);
        plan.skipped = blocks.filter_map(|(_, arm)| Some((plan.skipper(arm.label)?, arm.label))).collect();
        plan
    }

    /// The block's last construct, if that is `If { break }` and the only way to the block's end.
    fn skipper(&self, block: Label) -> Option<Label> {
        let (nesting, &[jump]) = (self.nesting, self.nesting.breaks(block)) else { return None };
        let (body, arm) = (nesting.first_arm(block), &nesting[nesting.arm_of(jump)]);
        let skips = arm.op == Op::If && arm.parent == body && nesting.first_arm(arm.label) == nesting.arm_of(jump);
        let is_plain = |label: Label| !self.wrappers.contains_key(&label) && !self.ladders.contains_key(&label);
        let rest = || (nesting.end(arm.label).index() + 1..nesting[body].body.end).map(Value::inst);
        let is_last = || rest().all(|value| !self.function.inst(value).op.opens_construct());
        let only_skips = || arm.body.len() == 1 && self.exit_arm(arm.label).is_none();
        (skips && is_plain(block) && is_plain(arm.label) && only_skips() && is_last()).then_some(arm.label)
    }

    fn add_ladder(&mut self, first: Label) {
        let is_if = |label: &Label| self.function.inst(label.0).op == Op::If;
        let next = |&rung: &Label| self.last_construct(self.nesting.else_arm(rung)).filter(is_if);
        let rungs: Vec<Label> = std::iter::successors(Some(first), next).collect();
        if rungs.len() >= SHORTEST_LADDER {
            for &[outer, inner] in rungs.array_windows() {
                self.ladders.extend([(outer, Some(inner)), (inner, None)]);
                self.wrappers.insert(inner, outer);
                self.hosts.insert(inner, first);
            }
        }
    }

    /// The construct after which an arm does nothing but break to its own construct.
    fn last_construct(&self, block: ArmId) -> Option<Label> {
        let arm = &self.nesting[block];
        let op = |index| self.function.inst(Value::inst(index)).op;
        let tail = arm.body.end - usize::from(op(arm.body.end - 1) == Op::Break(arm.label));
        let end = (arm.body.start..tail).rev().find(|&index| !matches!(op(index), Op::Result(_) | Op::Nop))?;
        let inner = (op(end) == Op::End).then(|| self.nesting.closed_by(Value::inst(end)))?;
        (!matches!(op(inner.index()), Op::Subgroups(_))).then_some(inner)
    }

    fn host(&self, label: Label) -> Label {
        self.hosts.get(&label).copied().unwrap_or(label)
    }

    /// A construct, and the blocks that become part of it, from the inside out.
    fn chain(&self, label: Label) -> impl Iterator<Item = Label> {
        std::iter::successors(Some(label), |label| self.wrappers.get(label).copied())
    }

    /// The arm to keep in the `If`, and the one to move after it, unless it already has that form.
    fn exit_arm(&self, label: Label) -> Option<[ArmId; 2]> {
        let nesting = self.nesting;
        let [first, second] = [nesting.first_arm(label), nesting.else_arm(label)];
        let exits = |arm: ArmId| {
            let mut breaks = self.chain(label).flat_map(|label| nesting.breaks(label));
            !breaks.any(|&jump| nesting[arm].holds(jump))
        };
        let only_ends = |arm: ArmId| {
            nesting[arm].body.len() == 1 && self.function.args(Value::inst(nesting[arm].body.start)).is_empty()
        };
        match [first, second].map(exits) {
            [true, true] if nesting[second].body.len() < nesting[first].body.len() => Some([second, first]),
            [true, false] if only_ends(second) => None,
            [true, _] => Some([first, second]),
            [false, true] => Some([second, first]),
            [false, false] => None,
        }
    }

    fn is_fixed(&self, label: Label, (number, param): (usize, Value)) -> bool {
        let initial = self.function.args(label.0)[number];
        self.nesting.continues(label).iter().all(|&jump| [param, initial].contains(&self.function.args(jump)[number]))
    }
}

enum Step {
    Copy(Range<usize>),
    /// Closes the `If` that holds the exit, and opens a block for the other arm.
    AfterExit(Label),
    AfterRung,
}

struct Rewriter<'s, 'b> {
    replay: Replay<'s, 'b>,
    plan: Plan<'s>,
    steps: Vec<Step>,
}

impl Rewriter<'_, '_> {
    fn copy(&mut self, mut insts: Range<usize>) {
        let (function, nesting) = (self.plan.function, self.plan.nesting);
        while let Some(value) = insts.next().map(Value::inst) {
            let label = Label(value);
            self.replay.locate(value);
            match function.inst(value).op {
                Op::Block if self.plan.hosts.contains_key(&label) => {}
                Op::Block if self.plan.skipper(label).is_some() => {}
                Op::If if let Some(&block) = self.plan.skipped.get(&label) => {
                    self.replay.b.begin_if(!self.replay.args(value)[0]);
                    let (after, end) = (nesting.end(label).index() + 1, nesting.end(block).index());
                    let skip = Step::Copy(nesting[nesting.first_arm(label)].body.clone());
                    let steps = [Step::Copy(end..insts.end), skip, Step::AfterExit(block), Step::Copy(after..end)];
                    return self.steps.extend(steps);
                }
                Op::If if let Some(&next) = self.plan.ladders.get(&label) => {
                    return self.begin_rung(label, next, insts.end);
                }
                Op::If if let Some([exit, other]) = self.plan.exit_arm(label) => {
                    let condition = self.replay.args(value)[0];
                    self.replay.b.begin_if(if exit < other { condition } else { !condition });
                    let rest = Step::Copy(nesting.end(label).index()..insts.end);
                    let [exit, other] = [exit, other].map(|arm| Step::Copy(nesting[arm].body.clone()));
                    return self.steps.extend([rest, other, Step::AfterExit(label), exit]);
                }
                Op::Loop => self.begin_loop(label),
                Op::Break(target) => self.break_to(target, value),
                Op::End => {
                    self.replay.copy(value);
                    let closed = nesting.closed_by(value);
                    insts.start = nesting.end(self.plan.chain(closed).last().unwrap_or(closed)).index() + 1;
                }
                _ => self.replay.copy(value),
            }
        }
    }

    fn begin_rung(&mut self, label: Label, next: Option<Label>, stop: usize) {
        let (b, nesting) = (self.replay.b, self.plan.nesting);
        if self.plan.host(label) == label {
            self.replay.define_label(label, b.begin_block());
            self.steps.push(Step::Copy(nesting.end(label).index()..stop));
        }
        b.begin_if(self.replay.args(label.0)[0]);
        let [then, mut otherwise] =
            [nesting.first_arm(label), nesting.else_arm(label)].map(|arm| nesting[arm].body.clone());
        otherwise.end = next.map_or(otherwise.end, |next| next.index() + 1);
        self.steps.extend([Step::Copy(otherwise), Step::AfterRung, Step::Copy(then)]);
    }

    fn begin_loop(&mut self, label: Label) {
        let initial = self.replay.args(label.0);
        if self.plan.nesting.continues(label).is_empty() {
            self.replay.define_label(label, self.replay.b.begin_block());
            return self.replay.define_projections(initial);
        }
        self.replay.copy_with(label.0, &initial);
        let mut params = Values::from_slice(self.replay.projections());
        for (number, _) in self.plan.function.projections(label.0).filter(|&param| self.plan.is_fixed(label, param)) {
            params[number] = initial[number];
        }
        self.replay.define_projections(params);
    }

    /// Passes the arguments on through the last break of each block that has gone.
    fn break_to(&mut self, mut target: Label, jump: Value) {
        let (function, nesting) = (self.plan.function, self.plan.nesting);
        let mut args = self.replay.args(jump);
        while let Some(&wrapper) = self.plan.wrappers.get(&target) {
            for (number, result) in function.projections(nesting.end(target)) {
                self.replay.define(result, args[number]);
            }
            args = self.replay.args(Value::inst(nesting.end(wrapper).index() - 1));
            target = wrapper;
        }
        self.replay.b.break_to(self.replay.label(self.plan.host(target)), &args);
    }
}
