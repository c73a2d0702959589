//! Control flow that carries a list of values.

use crate::ir::{Expr, Values};
use crate::kernel::texel::Components;

/// An `if` whose arms give any number of values.
pub fn branch<'b>(
    condition: Expr<'b>,
    then: impl FnOnce() -> Values<'b>,
    otherwise: impl FnOnce() -> Values<'b>,
) -> Values<'b> {
    let b = condition.b;
    if !b.is_reachable() {
        return otherwise();
    }
    let label = b.begin_if(condition);
    b.break_to(label, &then());
    b.begin_else();
    b.break_to(label, &otherwise());
    b.end()
}

/// Runs `body` on a counter and a state, at least once, for as long as it asks for more. Gives the last state.
pub fn repeat<'b>(
    start: Expr<'b>,
    state: &[Expr<'b>],
    body: impl FnOnce(Expr<'b>, &[Expr<'b>]) -> (Values<'b>, Expr<'b>),
) -> Values<'b> {
    let b = start.b;
    if !b.is_reachable() {
        return state.into();
    }
    let (label, params) = b.begin_loop(&[&[start], state].concat());
    let (state, wants_more) = body(params[0], &params[1..]);
    b.break_if(!wants_more, label, &state);
    b.continue_to(label, &[&[params[0] + 1], &state[..]].concat());
    b.end()
}

pub fn components<'b>(values: &[Expr<'b>]) -> Components<'b> {
    std::array::from_fn(|index| values[index])
}
