//! Straight-line programs that use a few ops over and over, which is what makes the folder's patterns appear.

use cranepipe::ir::{AccessFlags, Builder, Expr, Function, Op, Type};
use fastrand::Rng;

use crate::values::{TYPES, edge_value, shapes};

const LENGTH: u32 = 40;
const FAMILIES: [&[Op]; 8] = [
    &[Op::IAdd, Op::ISub, Op::IMul, Op::Shl],
    &[Op::IAdd, Op::And, Op::Shl, Op::UShr, Op::Or],
    &[Op::And, Op::Or, Op::Xor, Op::Not, Op::Select],
    &[Op::And, Op::UDiv, Op::URem, Op::SDiv, Op::SRem, Op::UShr],
    &[Op::Select, Op::ULt, Op::ULe, Op::SLt, Op::SLe, Op::IEq, Op::Not],
    &[Op::UConvert, Op::SConvert, Op::And, Op::ULt, Op::SLe],
    &[Op::FMin, Op::FMax, Op::FMul, Op::FAdd, Op::FToU, Op::FToS, Op::UToF, Op::Floor],
    &[Op::FNeg, Op::FAbs, Op::FSub, Op::FMul, Op::FDiv, Op::Fma, Op::FLt, Op::Select],
];

/// Reads argument 0 and writes every value to argument 1.
pub fn program(seed: u64, b: Builder) -> Function {
    let mut rng = Rng::with_seed(seed);
    let mut ops = FAMILIES[rng.usize(..FAMILIES.len())].to_vec();
    ops.extend((0..rng.u32(..3)).map(|_| shapes()[rng.usize(..shapes().len())].0));
    let types = [Type::Bool, Type::I32, Type::F32, TYPES[rng.usize(..2 * TYPES.len()) % TYPES.len()]];
    let usable = |(op, ty, args): &&(Op, Type, Vec<Type>)| {
        ops.contains(op) && args.iter().chain([ty]).all(|ty| types.contains(ty))
    };
    let choices: Vec<_> = shapes().iter().filter(usable).collect();
    let mut values: Vec<Expr> = Vec::new();
    for row in 0..LENGTH {
        let (op, ty, args) = choices[rng.usize(..choices.len())];
        let args: Vec<Expr> = args.iter().map(|&ty| operand(&b, &mut rng, &mut values, ty)).collect();
        let value = *values.push_mut(b.op(*op, *ty, &args));
        let stored = if *ty == Type::Bool { value.select(b.u32(1), 0) } else { value };
        b.store(AccessFlags::empty(), b.arg(1), b.lane() * 8 + row * 128, true, stored);
    }
    drop(values);
    b.finish()
}

fn operand<'b>(b: &'b Builder, rng: &mut Rng, values: &mut Vec<Expr<'b>>, ty: Type) -> Expr<'b> {
    let recent: Vec<Expr> = values.iter().rev().copied().filter(|value| value.ty() == ty).take(3).collect();
    match rng.u32(..8) {
        0..=3 if !recent.is_empty() => recent[rng.usize(..recent.len())],
        4..=6 => b.bits(ty, edge_value(rng, ty)),
        _ if ty == Type::Bool => operand(b, rng, values, Type::I32).slt(3),
        _ if ty == Type::I32 && rng.u32(..4) == 0 => b.lane(),
        _ => {
            let offset = b.lane() * (8 * rng.u32(..2)) + 8 * rng.u32(..64);
            *values.push_mut(b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, b.arg(0), offset, true))
        }
    }
}
