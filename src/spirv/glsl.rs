//! The GLSL.std.450 instruction set.

use rspirv::spirv::{FPFastMathMode, GlslStd450Op as Glsl};

use super::Result;
use super::arithmetic::{Rule, componentwise as rule};
use super::convert::{join, reinterpret};
use super::error::{malformed, require, unsupported};
use super::pointer::Place;
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::math::{self, linear};
use crate::ir::shader::{Interpolation, Stage};
use crate::ir::{Expr, Op, Type, Values};

/// Where an extended instruction's own operands start.
const FIRST: usize = 4;

#[rustfmt::skip]
fn componentwise(op: Glsl) -> Option<Rule> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => rule!(Float |x| x.round_even()),
        Glsl::Trunc => rule!(Float |x| x.trunc()),
        Glsl::Floor => rule!(Float |x| x.floor()),
        Glsl::Ceil => rule!(Float |x| x.ceil()),
        Glsl::Fract => rule!(Float |x| x - x.floor()),
        Glsl::FAbs => rule!(Float |x| x.abs()),
        Glsl::FSign => rule!(Float |x| math::sign(x)),
        Glsl::Sqrt => rule!(Float |x| x.sqrt()),
        Glsl::InverseSqrt => rule!(Float |x| reciprocal(x.sqrt())),
        Glsl::Fma => rule!(Float |x, y, z| x.fma(y, z)),
        Glsl::Ldexp => rule!(Float |x; exponent| math::ldexp(x, exponent)),

        Glsl::FMin => rule!(Float |x, y| extreme(Op::FMin, x, y)),
        Glsl::FMax => rule!(Float |x, y| extreme(Op::FMax, x, y)),
        Glsl::FClamp => rule!(Float |x, low, high| x.fclamp(low, high)),
        Glsl::NMin => rule!(Float |x, y| math::min_number(x, y)),
        Glsl::NMax => rule!(Float |x, y| math::max_number(x, y)),
        Glsl::NClamp => rule!(Float |x, low, high| math::min_number(math::max_number(x, low), high)),
        Glsl::FMix => rule!(Float |x, y, part| y.fma(part, x * (x.b.float(x.ty(), 1.0) - part))),
        Glsl::Step => rule!(Float |edge, x| x.flt(edge).select(x.b.zero(x.ty()), 1.0)),
        Glsl::SmoothStep => rule!(Float |from, to, x| smooth_step((x - from) / (to - from))),

        Glsl::Radians => rule!(Single |x| x * 1f64.to_radians()),
        Glsl::Degrees => rule!(Single |x| x * 1f64.to_degrees()),
        Glsl::Sin => rule!(Single |x| math::sin(x)),
        Glsl::Cos => rule!(Single |x| math::cos(x)),
        Glsl::Tan => rule!(Single |x| math::tan(x)),
        Glsl::Asin => rule!(Single |x| math::asin(x)),
        Glsl::Acos => rule!(Single |x| math::acos(x)),
        Glsl::Atan => rule!(Single |x| math::atan(x)),
        Glsl::Atan2 => rule!(Single |y, x| math::atan2(y, x)),
        Glsl::Sinh => rule!(Single |x| math::sinh(x)),
        Glsl::Cosh => rule!(Single |x| math::cosh(x)),
        Glsl::Tanh => rule!(Single |x| math::tanh(x)),
        Glsl::Asinh => rule!(Single |x| math::asinh(x)),
        Glsl::Acosh => rule!(Single |x| math::acosh(x)),
        Glsl::Atanh => rule!(Single |x| math::atanh(x)),
        Glsl::Pow => rule!(Single |x, y| math::pow(x, y)),
        Glsl::Exp => rule!(Single |x| math::exp(x)),
        Glsl::Exp2 => rule!(Single |x| math::exp2(x)),
        Glsl::Log => rule!(Single |x| math::log(x)),
        Glsl::Log2 => rule!(Single |x| math::log2(x)),

        Glsl::SAbs => rule!(Int |x| x.abs()),
        Glsl::SSign => rule!(Int |x| x.sclamp(-1, 1)),
        Glsl::UMin => rule!(Int |x, y| x.umin(y)),
        Glsl::UMax => rule!(Int |x, y| x.umax(y)),
        Glsl::SMin => rule!(Int |x, y| x.smin(y)),
        Glsl::SMax => rule!(Int |x, y| x.smax(y)),
        Glsl::UClamp => rule!(Int |x, low, high| x.umax(low).umin(high)),
        Glsl::SClamp => rule!(Int |x, low, high| x.sclamp(low, high)),
        Glsl::FindILsb => rule!(Int |x| math::find_lsb(x)),
        Glsl::FindUMsb => rule!(Int |x| math::find_msb(x)),
        Glsl::FindSMsb => rule!(Int |x| math::find_msb(x ^ x.sshr(x.ty().bits() - 1))),
        _ => return None,
    })
}

/// The forms for shaders that ask for the sign of a zero to be kept.
#[rustfmt::skip]
fn keeping_signed_zeros(op: Glsl) -> Option<Rule> {
    fn min<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
        math::order_zeros(math::min_number(x, y), [x, y], true)
    }
    fn max<'b>(x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
        math::order_zeros(math::max_number(x, y), [x, y], false)
    }
    Some(match op {
        Glsl::FMin | Glsl::NMin => rule!(Float |x, y| min(x, y)),
        Glsl::FMax | Glsl::NMax => rule!(Float |x, y| max(x, y)),
        Glsl::FClamp | Glsl::NClamp => rule!(Float |x, low, high| min(max(x, low), high)),
        Glsl::FSign => rule!(Float |x| x.equals(0.0).select(x, math::sign(x))),
        _ => return None,
    })
}

fn reciprocal(x: Expr<'_>) -> Expr<'_> {
    x.b.float(x.ty(), 1.0) / x
}

/// A constant goes second, where it wins against a NaN: shaders count on `max(0.0, x)` for that.
fn extreme<'b>(op: Op, x: Expr<'b>, y: Expr<'b>) -> Expr<'b> {
    if x.value.is_constant() && !y.value.is_constant() { y.binary(op, x) } else { x.binary(op, y) }
}

fn smooth_step(part: Expr<'_>) -> Expr<'_> {
    let part = part.fclamp(0.0, 1.0);
    part * part * part.fma(-2.0, 3.0)
}

/// The integer type of each field of a normalised packing, and whether it is signed.
fn normalized_field(op: Glsl) -> (Type, bool) {
    match op {
        Glsl::PackSnorm4x8 | Glsl::UnpackSnorm4x8 => (Type::I8, true),
        Glsl::PackUnorm4x8 | Glsl::UnpackUnorm4x8 => (Type::I8, false),
        Glsl::PackSnorm2x16 | Glsl::UnpackSnorm2x16 => (Type::I16, true),
        _ => (Type::I16, false),
    }
}

impl<'b> Translator<'b> {
    pub fn glsl(&mut self, inst: &Instruction) -> Result<()> {
        use Glsl::*;
        let op = inst.enumerant(3, Glsl::from_u32)?;
        let strict = keeping_signed_zeros(op).filter(|_| !self.allows(inst.operands[1], FPFastMathMode::NSZ));
        let results = match op {
            _ if let Some(rule) = strict.or(componentwise(op)) => return self.componentwise(inst, FIRST, rule),
            Length | Distance | Normalize | Cross | FaceForward | Reflect | Refract => self.geometric(inst, op)?,
            Determinant | MatrixInverse => self.square_matrix(inst, op)?,
            Modf | ModfStruct | Frexp | FrexpStruct => self.two_parts(inst, op)?,
            PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => self.pack(inst, op)?,
            UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => {
                self.unpack(inst, op)?
            }
            PackDouble2x32 => reinterpret(&self.numbers(inst.word(FIRST)?, Type::is_int)?, Type::F64),
            UnpackDouble2x32 => reinterpret(&self.numbers(inst.word(FIRST)?, Type::is_float)?, Type::I32),
            InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset => self.interpolate(inst, op)?,
            _ => return Err(unsupported!("GLSL.std.450 {op:?}")),
        };
        self.define(inst, results)
    }

    fn geometric(&self, inst: &Instruction, op: Glsl) -> Result<Values<'b>> {
        let [x] = self.alike(inst, FIRST, Type::is_float)?;
        let second = || self.alike::<2>(inst, FIRST, Type::is_float).map(|[_, second]| second);
        Ok(match op {
            Glsl::Length => Values::from_slice(&[linear::length(&x)]),
            Glsl::Distance => {
                let difference: Values = x.iter().zip(second()?.iter()).map(|(&x, &y)| x - y).collect();
                Values::from_slice(&[linear::length(&difference)])
            }
            Glsl::Normalize if x.len() == 1 => Values::from_slice(&[math::sign(x[0])]),
            Glsl::Normalize => {
                let scale = reciprocal(linear::length(&x));
                x.iter().map(|&x| x * scale).collect()
            }
            Glsl::Cross => {
                require!(x.len() == 3, "a cross product needs three components");
                Values::from_slice(&linear::cross(&x, &second()?))
            }
            Glsl::FaceForward => {
                let [_, incident, reference] = self.alike(inst, FIRST, Type::is_float)?;
                let facing = linear::dot(&reference, &incident).flt(0.0);
                x.iter().map(|&x| facing.select(x, -x)).collect()
            }
            Glsl::Reflect => {
                let normal = second()?;
                let scale = linear::dot(&normal, &x) * -2.0;
                x.iter().zip(normal.iter()).map(|(&x, &normal)| scale.fma(normal, x)).collect()
            }
            _ => refract(&x, &second()?, self.scalar(inst.word(FIRST + 2)?, Type::is_float)?.fconvert(x[0].ty())),
        })
    }

    fn square_matrix(&self, inst: &Instruction, op: Glsl) -> Result<Values<'b>> {
        let [matrix] = self.alike(inst, FIRST, Type::is_float)?;
        require!(matches!(matrix.len(), 4 | 9 | 16), "the matrix is not square");
        Ok(match op {
            Glsl::Determinant => Values::from_slice(&[linear::determinant(&matrix)]),
            _ => linear::inverse(&matrix).into(),
        })
    }

    /// The second part goes through a pointer, or is the second member of the result.
    fn two_parts(&mut self, inst: &Instruction, op: Glsl) -> Result<Values<'b>> {
        let [x] = self.alike(inst, FIRST, Type::is_float)?;
        let pointer = inst.optional(FIRST + 1).map(|pointer| self.pointer(pointer)).transpose()?;
        let second_type = match &pointer {
            Some(pointer) => pointer.pointee.component()?,
            None => self.result_type(inst)?.part(1)?.0.component()?,
        };
        let is_modf = matches!(op, Glsl::Modf | Glsl::ModfStruct);
        require!(is_modf || second_type.is_int(), "an exponent is an integer");
        let parts = |&x: &Expr<'b>| match is_modf {
            true => {
                (math::copy_sign(math::is_infinite(x).select(x.b.zero(x.ty()), (x - x.trunc()).abs()), x), x.trunc())
            }
            false => (math::frexp(x).0, math::frexp(x).1.sconvert(second_type)),
        };
        let (mut results, second): (Values, Values) = x.iter().map(parts).unzip();
        match pointer {
            Some(pointer) => self.store(&pointer, &second)?,
            None => results.extend(second),
        }
        Ok(results)
    }

    fn pack(&self, inst: &Instruction, op: Glsl) -> Result<Values<'b>> {
        let values = self.numbers(inst.word(FIRST)?, |ty| ty == Type::F32)?;
        let (ty, signed) = normalized_field(op);
        require!(values.len() as u32 * ty.bits() == 32, "the vector has the wrong size");
        let field = |&x: &Expr<'b>| match op {
            Glsl::PackHalf2x16 => x.float_to_half().uconvert(ty),
            _ => (x.fclamp(-i32::from(signed), 1.0) * (ty.mask() >> u32::from(signed))).round_even().to_signed(ty),
        };
        Ok(Values::from_slice(&[join(&values.iter().map(field).collect::<Values>(), Type::I32)]))
    }

    fn unpack(&self, inst: &Instruction, op: Glsl) -> Result<Values<'b>> {
        let word = self.scalar(inst.word(FIRST)?, |ty| ty == Type::I32)?;
        let (ty, signed) = normalized_field(op);
        let (bits, most) = (ty.bits(), ty.mask() >> u32::from(signed));
        let field = |shift: u32| match op {
            Glsl::UnpackHalf2x16 => (word >> shift).half_to_float(),
            _ if signed => ((word << (32 - bits - shift)).sshr(32 - bits).signed_to_float(Type::F32) / most).fmax(-1.0),
            _ => ((word >> shift) & most).signed_to_float(Type::F32) / most,
        };
        Ok((0..32).step_by(bits as usize).map(field).collect())
    }

    fn interpolate(&mut self, inst: &Instruction, op: Glsl) -> Result<Values<'b>> {
        self.require_stage(Stage::Fragment)?;
        let (position, operands) = match op {
            Glsl::InterpolateAtCentroid => (Interpolation::Centroid, Values::new()),
            Glsl::InterpolateAtSample => {
                (Interpolation::Sample, Values::from_slice(&[self.word(inst.word(FIRST + 1)?)?]))
            }
            _ => (Interpolation::Offset, self.floats(inst.word(FIRST + 1)?, 2)?),
        };
        let pointer = self.pointer(inst.word(FIRST)?)?;
        let Place::Interface(place) = &pointer.place else {
            return Err(malformed!("only an input can be interpolated"));
        };
        let ty = pointer.pointee.component()?;
        (0..pointer.pointee.value_scalars()?)
            .map(|i| self.read_interface(place, i, ty, Some((position, &operands))))
            .collect()
    }
}

fn refract<'b>(incident: &[Expr<'b>], normal: &[Expr<'b>], ratio: Expr<'b>) -> Values<'b> {
    let (cosine, one) = (linear::dot(normal, incident), ratio.b.float(ratio.ty(), 1.0));
    let radicand = one - ratio * ratio * (one - cosine * cosine);
    let bend = ratio * cosine + radicand.sqrt();
    let component = |(&incident, &normal): (&Expr<'b>, &Expr<'b>)| {
        radicand.flt(0.0).select(ratio.b.zero(ratio.ty()), ratio * incident - bend * normal)
    };
    incident.iter().zip(normal).map(component).collect()
}
