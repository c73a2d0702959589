//! Conversions, bit counts and 64-bit arithmetic that vector units lack.

use crate::ir::{Expr, Op, Type};
use crate::jit::runtime;
use crate::jit::target::{Target, Width};

const TWO_32: f64 = 4_294_967_296.0;
/// Adding this to a whole double puts its two's complement in the low word.
const WORD_BIAS: f64 = 6_755_399_441_055_744.0;

pub struct Site<'t> {
    pub op: Op,
    pub ty: Type,
    /// The first operand's type.
    pub from: Type,
    pub uniform: bool,
    pub target: &'t Target,
}

type Expansion = for<'b> fn(&Site, &[Expr<'b>]) -> Expr<'b>;

impl Site<'_> {
    pub fn expansion(&self) -> Option<Expansion> {
        let long = self.ty.bits() == 64 || self.from.bits() == 64;
        Some(match self.op {
            Op::SToF | Op::UToF if long => long_to_float,
            Op::UToF if self.target.width != Width::W512 => |_, args| {
                (args[0] >> 16).signed_to_float(Type::F32) * 65536.0 + (args[0] & 0xffff).signed_to_float(Type::F32)
            },
            Op::FToS | Op::FToU if long => float_to_long,
            Op::FToU => float_to_unsigned,
            Op::HalfToFloat if !self.target.converts_halves() => half_to_float,
            Op::FloatToHalf if !self.target.converts_halves() => float_to_half,
            Op::Fma if !self.target.has_fma => unfused,
            _ if self.uniform => return None,
            Op::PopCount => |_, args| pop_count(args[0]),
            Op::LeadingZeros => |_, args| leading_zeros(args[0]),
            Op::UMulHigh | Op::SMulHigh if long => multiply_high,
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem if long => divide_on_host,
            _ => return None,
        })
    }
}

fn words(long: Expr<'_>) -> (Expr<'_>, Expr<'_>) {
    (long.uconvert(Type::I32), (long >> 32).uconvert(Type::I32))
}

fn join<'b>(low: Expr<'b>, high: Expr<'b>) -> Expr<'b> {
    low.uconvert(Type::I64) | high.uconvert(Type::I64) << 32
}

fn word_to_double(word: Expr<'_>, signed: bool) -> Expr<'_> {
    let offset = if signed { 1u32 << 31 } else { 0 };
    ((word ^ offset).uconvert(Type::I64) | WORD_BIAS.to_bits()).bitcast(Type::F64) - (WORD_BIAS + f64::from(offset))
}

fn double_to_word(whole: Expr<'_>) -> Expr<'_> {
    (whole + WORD_BIAS).raw_bits().uconvert(Type::I32)
}

fn long_to_float<'b>(site: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let (mut x, signed) = (args[0], site.op == Op::SToF);
    if site.from == Type::I32 {
        return word_to_double(x, signed);
    }
    if site.ty == Type::F32 {
        // Rounding to odd first keeps the second rounding, from double to float, right.
        let exact = (if signed { x.abs() } else { x }).ult(1u64 << 53);
        x = exact.select(x, (x | ((x & 0x7ff) + 0x7ff)) & !0x7ffu64);
    }
    let (low, high) = words(x);
    (word_to_double(high, signed) * TWO_32 + word_to_double(low, false)).fconvert(site.ty)
}

fn float_to_long<'b>(site: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let (x, signed) = (args[0].fconvert(Type::F64), site.op == Op::FToS);
    let whole = (if signed { x } else { x.fmax(0.0) }).trunc();
    let result = if site.ty == Type::I32 {
        double_to_word(whole)
    } else {
        let high = (whole * (1.0 / TWO_32)).floor();
        join(double_to_word(whole - high * TWO_32), double_to_word(high))
    };
    let magnitude_bits = site.ty.bits() - u32::from(signed);
    whole
        .abs()
        .flt((1u128 << magnitude_bits) as f64)
        .select(result, if signed { 1 << magnitude_bits } else { u64::MAX })
}

fn float_to_unsigned<'b>(_: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let x = args[0].fmax(0.0);
    let (low, high) = (x.to_signed(Type::I32), (x - TWO_32 / 2.0).to_signed(Type::I32));
    // A conversion that overflows gives just the top bit.
    x.flt(TWO_32).select(low | (high & low.sshr(31)), u32::MAX)
}

fn half_to_float<'b>(_: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let magnitude = (args[0] & 0x7fff) << 13;
    // The product moves the exponent, and normalises a denormal.
    let finite = (magnitude.bitcast(Type::F32) * f32::from_bits((127 + 112) << 23)).raw_bits();
    let bits = magnitude.slt(0x7c00 << 13).select(finite, 0x7f80_0000) | (args[0] & 0x8000) << 16;
    magnitude.sle(0x7c00 << 13).select(bits, Type::F32.nan()).bitcast(Type::F32)
}

fn float_to_half<'b>(_: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let bits = args[0].raw_bits();
    let magnitude = bits & 0x7fff_ffff;
    // Next to one half, a float's last place is a denormal half's.
    let denormal = (args[0].abs() + 0.5).raw_bits() - 0.5f32.to_bits();
    let normal = ((magnitude + (0xfff - (112 << 23)) + ((magnitude >> 13) & 1)) >> 13).smin(0x7c00);
    let half = magnitude.slt(113 << 23).select(denormal, normal) | ((bits >> 16) & 0x8000);
    magnitude.sle(0x7f80_0000).select(half, Type::F16.nan())
}

/// The product of two floats is exact as a double, which keeps the precision that library code counts on.
fn unfused<'b>(site: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let [x, y, z] = [0, 1, 2].map(|i| args[i].fconvert(Type::F64));
    (x * y + z).fconvert(site.ty)
}

fn pop_count(x: Expr<'_>) -> Expr<'_> {
    if x.ty() == Type::I64 {
        let (low, high) = words(x);
        return (pop_count(low) + pop_count(high)).uconvert(Type::I64);
    }
    let pairs = x - ((x >> 1) & 0x5555_5555);
    let nibbles = (pairs & 0x3333_3333) + ((pairs >> 2) & 0x3333_3333);
    (((nibbles + (nibbles >> 4)) & 0x0f0f_0f0f) * 0x0101_0101) >> 24
}

fn leading_zeros(x: Expr<'_>) -> Expr<'_> {
    if x.ty() == Type::I64 {
        let (low, high) = words(x);
        return high.equals(0).select(leading_zeros(low) + 32, leading_zeros(high)).uconvert(Type::I64);
    }
    // A clear bit below the top one keeps the conversion from rounding up to the next power of two.
    let sign_and_exponent = (x & !(x >> 1)).signed_to_float(Type::F32).raw_bits() >> 23;
    (x.b.u32(158) - sign_and_exponent).sclamp(0, 32)
}

fn multiply_high<'b>(site: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let (x, y, low) = (args[0], args[1], u64::from(u32::MAX));
    let first = (x >> 32) * (y & low) + (((x & low) * (y & low)) >> 32);
    let second = (x & low) * (y >> 32) + (first & low);
    let high = (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
    if site.op == Op::SMulHigh { high - (x.sshr(63) & y) - (y.sshr(63) & x) } else { high }
}

fn divide_on_host<'b>(site: &Site, args: &[Expr<'b>]) -> Expr<'b> {
    let b = args[0].b;
    let words = b.call(b.u64(runtime::long_division(site.op) as usize as u64), b.u64(0), args, 2);
    join(words[0], words[1])
}
