//! Where all lanes update one word, combines their operands first, so that one lane makes one atomic access.

use crate::ir::subgroup::{Combiner, elect};
use crate::ir::variance::Variance;
use crate::ir::{AccessFlags, Builder, Expr, Function, Nesting, Op, Type, Value, Values, inline, subgroup};

/// A shader with more locked atomics than this spreads them over a neighbourhood, and the tests would slow its compilation.
const MOST_TESTED: usize = 8;

pub fn run(function: &Function, _: &Nesting, b: &Builder) -> bool {
    let variance = std::cell::LazyCell::new(|| Variance::new(function));
    let is_locked =
        |op| matches!(op, Op::Atomic(_, it) if !it.flags.intersects(AccessFlags::OWNED | AccessFlags::ALONE));
    let may_test = function.iter().filter(|(_, inst)| is_locked(inst.op)).count() <= MOST_TESTED;
    let combiner = |value: Value| {
        let atomic @ Op::Atomic(op, _) = function.op(value)? else { return None };
        let (combine, args) = (op.combiner().filter(|_| function.ty(value) == Type::I32)?, function.args(value));
        let place = variance.shape(args[1]);
        let may_agree = may_test && is_locked(atomic) && (place.stride == 0 || place.may_be_scattered());
        let has_one_place = variance.is_uniform(args[0]) && (place.is_uniform() || may_agree);
        has_one_place.then_some(combine)
    };
    if !function.iter().any(|(value, _)| combiner(value).is_some()) {
        return false;
    }
    inline(b, function, |value, op, ty, args| {
        let combine = combiner(value)?;
        let is_uniform = |position: usize| variance.is_uniform(function.args(value)[position]);
        let together = |offset| {
            let (total, before) = gather(combine, args[3], is_uniform(3));
            [b.op(op, ty, &[args[0], offset, elect(b.lane()), total]).read_first().binary(combine, before)]
        };
        let update = || {
            if is_uniform(1) {
                return together(args[1]);
            }
            let (first, apart) = (args[1].read_first(), || [b.op(op, ty, &[args[0], args[1], b.bool(true), args[3]])]);
            b.if_else(args[1].equals(first).all(), || together(first), apart)
        };
        Some(Values::from_slice(&b.if_else(args[2], update, || [b.u32(0)])))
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
