//! Every well-typed form of the lane-wise ops, and the values at which they go wrong.

use std::sync::LazyLock;

use cranepipe::ir::{Constant, Op, Signature, Type, converts};
use fastrand::Rng;

pub const TYPES: [Type; 8] = [Type::Bool, Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];

/// Each op with a result type and operand types.
pub fn shapes() -> &'static [(Op, Type, Vec<Type>)] {
    static SHAPES: LazyLock<Vec<(Op, Type, Vec<Type>)>> = LazyLock::new(|| {
        let with_payload = [Op::UShr16x2(3), Op::SShr16x2(9), Op::ShuffleBytes([2, 7, 0, 3])];
        let ops = Op::plain().chain(with_payload).filter(|&op| op.is_lanewise() && is_exact(op));
        let typed = ops.flat_map(|op| TYPES.into_iter().flat_map(move |ty| TYPES.map(|other| (op, ty, other))));
        typed.filter_map(|(op, ty, other)| Some((op, ty, operand_types(op, ty, other)?))).collect()
    });
    &SHAPES
}

/// `RawBits` does not say which NaN it gives, and a CPU without fused multiplies rounds twice.
fn is_exact(op: Op) -> bool {
    match op {
        #[cfg(target_arch = "x86_64")]
        Op::Fma => is_x86_feature_detected!("fma"),
        _ => op != Op::RawBits,
    }
}

fn operand_types(op: Op, ty: Type, other: Type) -> Option<Vec<Type>> {
    let same = |count: u8, fits: bool| (fits && other == ty).then(|| vec![ty; count.into()]);
    match op.info().signature {
        Signature::Int(count) => same(count, ty.is_int()),
        Signature::Bits(count) => same(count, !ty.is_float()),
        Signature::Float(count) => same(count, ty.is_float()),
        Signature::Word(count) => same(count, ty == Type::I32),
        Signature::Shift => (ty.is_int() && other == Type::I32).then(|| vec![ty, other]),
        Signature::IntCompare => (ty == Type::Bool && other.is_int()).then(|| vec![other; 2]),
        Signature::FloatCompare => (ty == Type::Bool && other.is_float()).then(|| vec![other; 2]),
        Signature::Convert => converts(op, other, ty).then(|| vec![other]),
        Signature::Other => (other == Type::Bool).then(|| vec![other, ty, ty]),
    }
}

pub fn edge_value(rng: &mut Rng, ty: Type) -> u64 {
    const FLOATS: [f64; 16] =
        [0.0, 0.0, 1.0, 1.0, 0.5, 1.5, 2.5, 2.0, 0.1, 255.0, 65504.0, 65520.0, 6e-8, 1e-40, f64::INFINITY, f64::NAN];
    let power = 1u64 << rng.u32(..ty.bits());
    let bits = match rng.u32(..8) {
        0 => rng.u64(..),
        1 if ty.is_float() => Constant::float(ty, (rng.f64() - 0.5) * 100.0).bits,
        2 if ty.is_float() => {
            let exponent = [11, 23, 24, 31, 32, 52, 63, 64][rng.usize(..8)];
            (Constant::float(ty, 2f64.powi(exponent)).bits + rng.u64(..3) - 1) | rng.u64(..2) << (ty.bits() - 1)
        }
        _ if ty.is_float() => {
            Constant::float(ty, FLOATS[rng.usize(..FLOATS.len())]).bits
                | u64::from(rng.u32(..4) == 0) << (ty.bits() - 1)
        }
        1 => power,
        2 => power - 1,
        3 => (!(ty.mask() >> 1)).wrapping_add(rng.u64(..3)).wrapping_sub(1),
        4 => rng.u64(1..20).wrapping_neg(),
        5 => rng.u64(..3),
        _ => rng.u64(..40),
    };
    bits & ty.mask()
}

/// Edge values of several types, side by side.
pub fn edge_bytes(rng: &mut Rng, count: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < count {
        let ty = [Type::I32, Type::I32, Type::F32, Type::F32, Type::I64, Type::F64, Type::F16][rng.usize(..7)];
        for _ in 0..8 / ty.bytes() {
            bytes.extend(&edge_value(rng, ty).to_le_bytes()[..ty.bytes() as usize]);
        }
    }
    bytes
}
