//! Simplifications that the builder applies to each new instruction. Every one keeps every bit of the result.

use smallvec::SmallVec;

use super::{Builder, Constant, Expr, Op, Type, Value, scalar};

/// Evaluates an op whose operands are all constants.
pub(super) fn constants<'b>(b: &'b Builder, op: Op, ty: Type, args: &[Value]) -> Option<Expr<'b>> {
    if op == Op::Select && args[0].is_constant() {
        return Some(b.expr(args[if b.expr(args[0]).as_bits() == Some(0) { 2 } else { 1 }]));
    }
    let args: SmallVec<[Constant; 3]> = args.iter().map(|&arg| b.expr(arg).as_constant()).collect::<Option<_>>()?;
    Some(b.constant(scalar::evaluate(op, ty, &args)?))
}

/// Of two operands that commute, a constant comes second.
pub(super) fn simplify<'b>(b: &'b Builder, op: Op, ty: Type, args: &[Value]) -> Option<Expr<'b>> {
    let x = b.expr(*args.first()?);
    let y = b.expr(*args.get(1)?);
    match (op, y.as_bits()?) {
        (Op::IAdd | Op::ISub | Op::Or | Op::Xor | Op::Shl | Op::UShr | Op::SShr, 0) | (Op::IMul, 1) => Some(x),
        (Op::IMul | Op::And, 0) => Some(y),
        (Op::And, ones) if ones == ty.mask() => Some(x),
        (Op::IAdd, _) => x.made_by(Op::IAdd).filter(|[_, k]| k.value.is_constant()).map(|[root, k]| root + (k + y)),
        _ => None,
    }
}
