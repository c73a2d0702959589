//! Keeps 8- and 16-bit values, half floats too, zero-extended in 32-bit lanes, so that no op changes the lane count.

use crate::ir::{Expr, Function, Op, Replay, Signature, Type, Values};

fn is_narrow(ty: Type) -> bool {
    matches!(ty.bits(), 8 | 16)
}

fn widened(ty: Type) -> Type {
    if is_narrow(ty) { Type::I32 } else { ty }
}

/// `None` if the function has no narrow value.
pub fn widen_narrow_types(function: &Function) -> Option<Function> {
    let touches_narrow =
        |value| is_narrow(function.ty(value)) || function.args(value).iter().any(|&arg| is_narrow(function.ty(arg)));
    if !function.iter().any(|(value, _)| touches_narrow(value)) {
        return None;
    }
    let mut source = function.clone();
    source.locals.iter_mut().for_each(|local| local.ty = widened(local.ty));
    let b = super::builder();
    let mut replay = Replay::new(&source, &b);
    for (value, inst) in function.iter() {
        let mut args: Values = replay.args(value);
        args.iter_mut()
            .filter(|arg| arg.value.is_constant())
            .for_each(|arg| *arg = b.bits(widened(arg.ty()), arg.as_bits().unwrap_or(0)));
        replay.locate(value);
        let lowered = match inst.op {
            Op::Get(local) => b.op(Op::Get(replay.local(local)), widened(inst.ty), &args),
            Op::Select | Op::Swizzle(_) | Op::Shuffle | Op::ReadFirst => b.op(inst.op, widened(inst.ty), &args),
            op if op.is_lanewise() && touches_narrow(value) => {
                lower(op, inst.ty, function.ty(function.args(value)[0]), &args)
            }
            _ => {
                replay.copy_with(value, &args);
                continue;
            }
        };
        replay.define(value, lowered);
    }
    drop(replay);
    Some(b.finish())
}

/// Whether a word was loaded from no more bytes than `ty` has.
fn is_loaded_as(word: Expr<'_>, ty: Type) -> bool {
    let op = word.b.function().op(word.value);
    word.ty() == Type::I32 && matches!(op, Some(Op::Load(access)) if u32::from(access.bytes) <= ty.bytes())
}

fn lower<'b>(op: Op, ty: Type, from: Type, args: &[Expr<'b>]) -> Expr<'b> {
    let (x, b, size) = (args[0], args[0].b, from.bits());
    let y = args[args.len() - 1];
    let wrap = |value: Expr<'b>| if is_narrow(ty) { value & ty.mask() } else { value };
    let signed = |value: Expr<'b>| (value << (32 - size)).sshr(32 - size);
    let as_float = |value: Expr<'b>| match value.made_by(Op::And) {
        _ if from != Type::F16 => value,
        Some([word, mask]) if mask.as_bits() == Some(0xffff) => word.half_to_float(),
        _ => value.half_to_float(),
    };
    let apply = |ty: Type, map: &dyn Fn(Expr<'b>) -> Expr<'b>| {
        b.op(op, ty, &args.iter().map(|&arg| map(arg)).collect::<Values>())
    };
    match (op, op.info().signature) {
        (_, Signature::Float(_)) => apply(Type::F32, &as_float).float_to_half(),
        (Op::FToS | Op::FToU, _) | (_, Signature::FloatCompare) => apply(ty, &as_float),
        (Op::SToF | Op::UToF, _) => b.op(op, Type::F32, args).float_to_half(),
        (Op::FConvert, _) if ty == Type::F16 => x.fconvert(Type::F32).float_to_half(),
        (Op::FConvert, _) => as_float(x).fconvert(ty),
        (Op::Bitcast | Op::RawBits, _) => x,
        (Op::UConvert, _) if ty > from => x.uconvert(widened(ty)),
        (Op::UConvert, _) if is_loaded_as(x, ty) => x,
        (Op::UConvert, _) => wrap(x.uconvert(Type::I32)),
        (Op::SConvert, _) => wrap(signed(x).sconvert(widened(ty))),
        (Op::UMulHigh, _) => (x * y) >> size,
        (Op::SMulHigh, _) => wrap((signed(x) * signed(y)) >> size),
        (Op::LeadingZeros, _) => x.leading_zeros() - (32 - size),
        (Op::Shl, _) => wrap(x << (y & (size - 1))),
        (Op::UShr, _) => x >> (y & (size - 1)),
        (Op::SShr, _) => wrap(signed(x).sshr(y & (size - 1))),
        (Op::Rotl, _) => wrap(((x | x << size) << (y & (size - 1))) >> size),
        (Op::SLt | Op::SLe | Op::SDiv | Op::SRem | Op::SMin | Op::SMax | Op::IAbs, _) => {
            wrap(apply(widened(ty), &signed))
        }
        (Op::IAdd | Op::ISub | Op::IMul | Op::Not | Op::UDiv, _) => wrap(b.op(op, Type::I32, args)),
        _ => b.op(op, widened(ty), args),
    }
}
