//! The exact result of each lane-wise op. The folder and the evaluator use it, and machine code must match it.
//!
//! Float arithmetic is IEEE 754, rounds to nearest even and keeps denormals. Half floats are computed as `F32` and
//! rounded again. Whenever a float op gives a NaN, `FNeg`, `FAbs`, `FMin` and `FMax` included, it is `Type::nan`.

use super::{Constant, Op, Signature, Type};

/// `None` if the op is not lane-wise.
pub fn evaluate(op: Op, ty: Type, args: &[Constant]) -> Option<Constant> {
    let a = *args.first()?;
    let b = args.get(1).copied().unwrap_or(a);
    let bits = match op.info().signature {
        Signature::Int(_) | Signature::Bits(_) | Signature::Shift | Signature::IntCompare => integer(op, a, b),
        Signature::Float(_) => return Some(float(op, ty, a.to_f64(), b.to_f64(), args.last()?.to_f64())),
        Signature::FloatCompare => compare_floats(op, a.to_f64(), b.to_f64()).into(),
        Signature::Convert => convert(op, ty, a),
        Signature::Word(_) => packed(op, a.bits as u32, b.bits as u32).into(),
        Signature::Other if op == Op::Select => args[if a.bits != 0 { 1 } else { 2 }].bits,
        Signature::Other => return None,
    };
    Some(Constant::new(ty, bits))
}

fn integer(op: Op, a: Constant, b: Constant) -> u64 {
    let (x, y, signed_x, signed_y, size) = (a.bits, b.bits, a.signed(), b.signed(), a.ty.bits());
    let amount = y as u32 % size;
    match op {
        Op::IAdd => x.wrapping_add(y),
        Op::ISub => x.wrapping_sub(y),
        Op::IMul => x.wrapping_mul(y),
        Op::UMulHigh => ((u128::from(x) * u128::from(y)) >> size) as u64,
        Op::SMulHigh => ((i128::from(signed_x) * i128::from(signed_y)) >> size) as u64,
        Op::UDiv | Op::SDiv | Op::URem | Op::SRem => divide(op, a, b),
        Op::UMin => x.min(y),
        Op::UMax => x.max(y),
        Op::SMin => signed_x.min(signed_y) as u64,
        Op::SMax => signed_x.max(signed_y) as u64,
        Op::IAbs => signed_x.unsigned_abs(),
        Op::PopCount => x.count_ones().into(),
        Op::LeadingZeros => (x.leading_zeros() + size - 64).into(),
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::Shl => x << amount,
        Op::UShr => x >> amount,
        Op::SShr => (signed_x >> amount) as u64,
        Op::Rotl => x << amount | x >> ((size - amount) % size),
        Op::IEq => (x == y).into(),
        Op::INe => (x != y).into(),
        Op::ULt => (x < y).into(),
        Op::ULe => (x <= y).into(),
        Op::SLt => (signed_x < signed_y).into(),
        Op::SLe => (signed_x <= signed_y).into(),
        _ => unreachable!("{op:?} is not an integer op"),
    }
}

/// An integer quotient or remainder. Generated code calls it too, through routines that each fix the op.
#[inline(always)]
pub fn divide(op: Op, a: Constant, b: Constant) -> u64 {
    match op {
        Op::UDiv | Op::SDiv if b.bits == 0 => u64::MAX,
        _ if b.bits == 0 => a.bits,
        Op::UDiv => a.bits / b.bits,
        Op::URem => a.bits % b.bits,
        Op::SDiv => a.signed().wrapping_div(b.signed()) as u64,
        _ => a.signed().wrapping_rem(b.signed()) as u64,
    }
}

/// A double has enough bits that rounding its result to `F32` is exact, except for the fused op.
fn float(op: Op, ty: Type, x: f64, y: f64, z: f64) -> Constant {
    let result = match op {
        Op::FAdd => x + y,
        Op::FSub => x - y,
        Op::FMul => x * y,
        Op::FDiv => x / y,
        Op::Fma if ty == Type::F64 => x.mul_add(y, z),
        Op::Fma => (x as f32).mul_add(y as f32, z as f32).into(),
        Op::FNeg => -x,
        Op::FAbs => x.abs(),
        Op::FMin if x < y => x,
        Op::FMax if x > y => x,
        Op::FMin | Op::FMax => y,
        Op::Sqrt => x.sqrt(),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::Trunc => x.trunc(),
        Op::RoundEven => x.round_ties_even(),
        _ => unreachable!("{op:?} is not a float op"),
    };
    Constant::float(ty, result)
}

fn compare_floats(op: Op, x: f64, y: f64) -> bool {
    match op {
        Op::FEq => x == y,
        Op::FNe => x != y,
        Op::FLt => x < y,
        _ => x <= y,
    }
}

fn convert(op: Op, ty: Type, a: Constant) -> u64 {
    let from_integer =
        |value: i128| Constant::float(ty, if ty == Type::F64 { value as f64 } else { (value as f32).into() });
    match op {
        Op::SConvert => a.signed() as u64,
        Op::FConvert => Constant::float(ty, a.to_f64()).bits,
        Op::FToS => {
            let (whole, most_negative) = (a.to_f64().trunc(), 1 << (ty.bits() - 1));
            if whole.abs() < most_negative as f64 { whole as i64 as u64 } else { most_negative }
        }
        Op::FToU => (a.to_f64() as u64).min(ty.mask()),
        Op::SToF => from_integer(a.signed().into()).bits,
        Op::UToF => from_integer(a.bits.into()).bits,
        Op::HalfToFloat => Constant::float(Type::F32, Constant::new(Type::F16, a.bits).to_f64()).bits,
        Op::FloatToHalf => Constant::float(Type::F16, a.to_f64()).bits,
        _ => a.bits,
    }
}

fn packed(op: Op, a: u32, b: u32) -> u32 {
    let halves = |f: &dyn Fn(u16, u16) -> u16| {
        u32::from(f(a as u16, b as u16)) | u32::from(f((a >> 16) as u16, (b >> 16) as u16)) << 16
    };
    let (a_bytes, b_bytes) = (a.to_le_bytes(), b.to_le_bytes());
    let bytes = |f: fn(u8, u8) -> u8| u32::from_le_bytes(std::array::from_fn(|i| f(a_bytes[i], b_bytes[i])));
    let signed_product = |x: u16, y: u16| i32::from(x as i16) * i32::from(y as i16);
    match op {
        Op::Mul16x2 => halves(&u16::wrapping_mul),
        Op::MulHigh16x2 => halves(&|x, y| ((u32::from(x) * u32::from(y)) >> 16) as u16),
        Op::Dot16x2 => {
            signed_product(a as u16, b as u16).wrapping_add(signed_product((a >> 16) as u16, (b >> 16) as u16)) as u32
        }
        Op::AddSat8x4 => bytes(u8::saturating_add),
        Op::SubSat8x4 => bytes(u8::saturating_sub),
        Op::UShr16x2(amount) => halves(&|x, _| x >> amount),
        Op::SShr16x2(amount) => halves(&|x, _| (x as i16 >> amount) as u16),
        Op::ShuffleBytes(pattern) => u32::from_le_bytes(pattern.map(|i| *a_bytes.get(usize::from(i)).unwrap_or(&0))),
        _ => unreachable!("{op:?} is not a packed op"),
    }
}
