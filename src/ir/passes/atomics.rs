//! Where all lanes update one word, combines their operands first, so that one lane makes one atomic access.

use crate::ir::subgroup::{Combiner, elect};
use crate::ir::variance::Variance;
use crate::ir::{Builder, Expr, Function, Nesting, Op, Type, Value, Values, inline, subgroup};

pub fn run(function: &Function, _: &Nesting, b: &Builder) -> bool {
    let variance = std::cell::LazyCell::new(|| Variance::new(function));
    let combiner = |value: Value| {
        let Op::Atomic(op, _) = function.op(value)? else { return None };
        let has_one_place = || function.args(value)[..3].iter().all(|&arg| variance.is_uniform(arg));
        op.combiner().filter(|_| function.ty(value) == Type::I32 && has_one_place())
    };
    if !function.iter().any(|(value, _)| combiner(value).is_some()) {
        return false;
    }
    inline(b, function, |value, op, ty, args| {
        let combine = combiner(value)?;
        let (total, before) = gather(combine, args[3], variance.is_uniform(function.args(value)[3]));
        let old = b.op(op, ty, &[args[0], args[1], args[2] & elect(b.lane()), total]).read_first();
        Some(Values::from_slice(&[args[2].select(old.binary(combine, before), 0)]))
    });
    true
}

/// The operands of all active lanes combined, and those of the lanes below each.
fn gather(op: Op, operand: Expr<'_>, is_uniform: bool) -> (Expr<'_>, Expr<'_>) {
    let b = operand.b;
    if op == Op::IAdd && is_uniform {
        let active = b.bool(true).ballot();
        return (active.pop_count() * operand, (active & subgroup::lanes_below(b.lane())).pop_count() * operand);
    }
    (Combiner(op).reduce(operand, crate::ir::LANES), Combiner(op).scan(operand, false))
}
