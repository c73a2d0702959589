//! Recognises a loop that counts. Each pass asks more of it in its own way.

use crate::ir::{ArmId, Function, Label, Nesting, Op, Value};

/// `loop { ..; if condition { leave } ..; continue with counter + step }`, with one `Continue` and a constant step.
#[derive(Clone, Copy)]
pub struct CountedLoop {
    pub label: Label,
    /// Which parameter the counter is.
    pub number: usize,
    pub step: Value,
    /// The first construct in the loop: an `If` whose first arm never reaches its end.
    pub exit: Label,
    pub next_round: Value,
    /// The op and the limit, if the condition is `op(limit, counter)`.
    pub test: Option<(Op, Value)>,
}

impl CountedLoop {
    /// The loop that has `counter` as a parameter.
    pub fn new(function: &Function, nesting: &Nesting, counter: Value) -> Option<Self> {
        let (Op::Param(number), &[opener]) = (function.op(counter)?, function.args(counter)) else { return None };
        let (label, number) = (Label(opener), number as usize);
        let &[next_round] = nesting.continues(label) else { return None };
        let next = function.args(next_round)[number];
        let (Op::IAdd, &[from, step]) = (function.op(next)?, function.args(next)) else { return None };
        (from == counter && step.is_constant()).then_some(())?;
        let opens_construct = |&value: &Value| function.inst(value).op.opens_construct();
        let exit = Label(nesting.own_insts(function, nesting.first_arm(label)).find(opens_construct)?);
        (nesting.end(exit) < next_round && is_exit(function, nesting, exit)).then_some(())?;
        let condition = function.args(exit.0)[0];
        let test = match (function.op(condition), function.args(condition)) {
            (Some(op), &[limit, tested]) if tested == counter => Some((op, limit)),
            _ => None,
        };
        Some(Self { label, number, step, exit, next_round, test })
    }

    /// Whether the exit does nothing but break from the loop.
    pub fn only_leaves(&self, function: &Function, nesting: &Nesting) -> bool {
        let only_breaks = |arm: ArmId, to| function.op(Value::inst(nesting[arm].body.start)) == Some(Op::Break(to));
        only_breaks(nesting.first_arm(self.exit), self.label) && only_breaks(nesting.else_arm(self.exit), self.exit)
    }
}

/// Whether this is an `If` whose first arm never reaches its end.
pub fn is_exit(function: &Function, nesting: &Nesting, label: Label) -> bool {
    function.inst(label.0).op == Op::If
        && !nesting.breaks(label).iter().any(|&jump| nesting[nesting.first_arm(label)].holds(jump))
}
