//! Blocks, branches and loops.

use smallvec::SmallVec;

use super::{Builder, Values};
use crate::ir::{Expr, Label, Op, Operand, Range, Type, Value};

impl Builder {
    pub fn begin_block(&self) -> Label {
        self.state.borrow_mut().open(Op::Block, &[], None)
    }

    pub fn begin_if(&self, condition: Expr<'_>) -> Label {
        let known = condition.as_bits();
        let mut state = self.state.borrow_mut();
        let Some(bits) = known else { return state.open(Op::If, &[condition.value], Some(true)) };
        let label = state.open(Op::Block, &[], Some(bits == 0));
        state.unreachable |= bits == 0;
        label
    }

    /// An arm that is still reachable here, or at [`Self::end`], breaks to its own construct with no values.
    pub fn begin_else(&self) {
        self.state.borrow_mut().begin_else();
    }

    /// Returns the loop's label and parameters. A round that reaches the `End` leaves the loop.
    pub fn begin_loop<'b>(&'b self, initial: &[Expr<'b>]) -> (Label, Values<'b>) {
        let args: SmallVec<[Value; 4]> = initial.iter().map(|value| value.value).collect();
        let label = self.state.borrow_mut().open(Op::Loop, &args, None);
        let param = |(number, value): (u32, &Expr)| self.op(Op::Param(number), value.ty(), &[self.expr(label.0)]);
        (label, (0..).zip(initial).map(param).collect())
    }

    /// Returns the label and the subgroup's index. `count` is from one to `most`.
    pub fn begin_subgroups<'b>(&'b self, count: Expr<'b>, most: u32) -> (Label, Expr<'b>) {
        let label = self.state.borrow_mut().open(Op::Subgroups(most), &[count.value], None);
        let index = self.op(Op::Param(0), Type::I32, &[self.expr(label.0)]);
        self.assume(index, Range::between(0, most.saturating_sub(1).into()));
        (label, index)
    }

    /// Closes the innermost construct and returns its results: none if nothing breaks to it.
    pub fn end(&self) -> Values<'_> {
        self.state.borrow_mut().end().into_iter().map(|value| self.expr(value)).collect()
    }

    pub fn break_to(&self, label: Label, results: &[Expr<'_>]) {
        let args: SmallVec<[Value; 4]> = results.iter().map(|value| value.value).collect();
        self.state.borrow_mut().break_to(label, &args);
    }

    pub fn continue_to(&self, label: Label, params: &[Expr<'_>]) {
        let args: SmallVec<[Value; 4]> = params.iter().map(|value| value.value).collect();
        self.state.borrow_mut().jump(Op::Continue(label), &args);
    }

    pub fn break_if<'b>(&'b self, condition: Expr<'b>, label: Label, results: &[Expr<'b>]) {
        self.if_then(condition, || self.break_to(label, results));
    }

    pub fn if_then(&self, condition: Expr<'_>, then: impl FnOnce()) {
        self.begin_if(condition);
        then();
        self.end();
    }

    /// A branch whose arms each give `N` values.
    pub fn if_else<'b, const N: usize>(
        &'b self,
        condition: Expr<'b>,
        then: impl FnOnce() -> [Expr<'b>; N],
        otherwise: impl FnOnce() -> [Expr<'b>; N],
    ) -> [Expr<'b>; N] {
        let label = self.begin_if(condition);
        let first = then();
        self.break_to(label, &first);
        self.begin_else();
        self.break_to(label, &otherwise());
        let results = self.end();
        std::array::from_fn(|i| results.get(i).copied().unwrap_or_else(|| self.zero(first[i].ty())))
    }

    /// `for (i = start; i < end; i += step)`, unsigned. The body gets `i` and the label that leaves the loop.
    pub fn for_range<'b>(
        &'b self,
        start: Expr<'b>,
        end: impl Operand<'b>,
        step: impl Operand<'b>,
        body: impl FnOnce(Expr<'b>, Label),
    ) {
        let (label, params) = self.begin_loop(&[start]);
        self.break_if(params[0].uge(end), label, &[]);
        body(params[0], label);
        self.continue_to(label, &[params[0] + step.like(start)]);
        self.end();
    }
}
