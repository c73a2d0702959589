//! Simplifications that the builder applies to each new instruction. Every one keeps every bit of the result, on every
//! lane, and looks only a fixed distance back.

mod arithmetic;
mod bits;
mod condition;
mod convert;
mod float;

use smallvec::SmallVec;

use super::{Builder, Constant, Expr, LANES, Op, Range, Signature, Swizzle, Type, Value, scalar};

/// Evaluates an op whose operands are all constants.
pub(super) fn constants<'b>(b: &'b Builder, op: Op, ty: Type, args: &[Value]) -> Option<Expr<'b>> {
    if !args.first()?.is_constant() {
        return None;
    }
    if op == Op::Select {
        return Some(b.expr(args[if b.expr(args[0]).as_bits() == Some(0) { 2 } else { 1 }]));
    }
    let args: SmallVec<[Constant; 3]> = args.iter().map(|&arg| b.expr(arg).as_constant()).collect::<Option<_>>()?;
    Some(b.constant(scalar::evaluate(op, ty, &args)?))
}

/// Of two operands that commute, a constant comes second.
pub(super) fn simplify<'b>(b: &'b Builder, op: Op, ty: Type, args: &[Value]) -> Option<Expr<'b>> {
    let x = b.expr(*args.first()?);
    let operand = |position: usize| args.get(position).map_or(x, |&arg| b.expr(arg));
    let (y, z) = (operand(1), operand(2));
    match op.info().signature {
        Signature::Int(_) => arithmetic::simplify(op, ty, x, y),
        Signature::Bits(_) | Signature::Shift => bits::simplify(op, ty, x, y),
        Signature::IntCompare => condition::compare(op, x, y).or_else(|| through_select(op, ty, x, y)),
        Signature::FloatCompare => through_select(op, ty, x, y),
        Signature::Float(_) => float::simplify(op, x, y, z),
        Signature::Convert => convert::simplify(op, ty, x),
        Signature::Word(_) => None,
        Signature::Other => other(op, ty, x, y, z),
    }
}

/// The range of an integer result.
pub(super) fn range(b: &Builder, op: Op, ty: Type, args: &[Value]) -> Range {
    match op {
        Op::FToS | Op::FToU => convert::truncated_range(b.expr(args[0]), ty).unwrap_or(Range::full(ty)),
        _ => Range::of(op, ty, &args.iter().map(|&arg| b.expr(arg).range()).collect::<SmallVec<[Range; 4]>>()),
    }
}

/// `x` as `op(root, constant)`.
fn with_constant(x: Expr<'_>, op: Op) -> Option<(Expr<'_>, u64)> {
    let [root, constant] = x.made_by(op)?;
    Some((root, constant.as_bits()?))
}

/// The operands of an op that commutes, both ways round.
fn both_orders<T: Copy>([x, y]: [T; 2]) -> [[T; 2]; 2] {
    [[x, y], [y, x]]
}

/// Moves an op into a choice between constants, which is how a boolean comes back from being stored as a number.
fn through_select<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>) -> Option<Expr<'b>> {
    let is_first = y.value.is_constant();
    let [condition, then, otherwise] = if is_first { x } else { y }.made_by(Op::Select)?;
    let apply =
        |arm: Expr<'b>| constants(x.b, op, ty, &if is_first { [arm.value, y.value] } else { [x.value, arm.value] });
    Some(condition.select(apply(then)?, apply(otherwise)?))
}

fn other<'b>(op: Op, ty: Type, x: Expr<'b>, y: Expr<'b>, z: Expr<'b>) -> Option<Expr<'b>> {
    let b = x.b;
    match op {
        Op::Select => condition::select(x, y, z),
        Op::Load(_) | Op::Store(_) | Op::Atomic(..) if z.as_bits() == Some(0) => Some(b.zero(ty)),
        Op::Lookup(table) => {
            let word = b.function().table(table).get(x.as_bits()? as usize).copied();
            Some(b.bits(ty, word.unwrap_or(0).into()))
        }
        Op::Swizzle(_) | Op::Shuffle | Op::ReadFirst if x.value.is_constant() => Some(x),
        Op::Swizzle(pattern) if pattern == Swizzle::new(|lane| lane) => Some(x),
        Op::Shuffle if !y.value.is_constant() => {
            let sources =
                (0..LANES).map(|lane| on_lane(y, lane, 4)).collect::<Option<SmallVec<[Constant; LANES]>>>()?;
            Some(x.swizzle(|lane| sources[lane].bits as usize))
        }
        Op::Ballot if x.as_bits() == Some(0) => Some(b.u32(0)),
        _ => None,
    }
}

/// The value on one lane of a short expression of `Lane` and constants.
fn on_lane(x: Expr<'_>, lane: usize, depth: u32) -> Option<Constant> {
    let function = x.b.function();
    match function.op(x.value) {
        None => x.as_constant(),
        Some(Op::Lane) => Some(Constant::new(Type::I32, lane as u64)),
        Some(op) if op.is_lanewise() && depth > 0 => {
            let args = function.args(x.value).iter().map(|&arg| on_lane(x.b.expr(arg), lane, depth - 1));
            scalar::evaluate(op, x.ty(), &args.collect::<Option<SmallVec<[Constant; 3]>>>()?)
        }
        Some(_) => None,
    }
}
