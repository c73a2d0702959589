//! Instructions that work on each component by itself.

use rspirv::spirv::Op;
use smallvec::SmallVec;

use super::Result;
use super::error::require;
use super::reader::Instruction;
use super::translator::{Translator, is_bool};
use crate::ir::{Expr, Type, Values, math};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Int,
    Bool,
    Float,
    /// Floats of at most 32 bits, which the function sees as `F32`.
    Single,
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub class: Class,
    /// How many operands of one type come first.
    pub alike: usize,
    /// How many integers of any size follow. The function sees `I32`s, and a scalar serves every component.
    pub counts: usize,
    pub function: for<'b> fn(&[Expr<'b>]) -> Expr<'b>,
}

/// `rule!(Class |operands; counts| result)`
macro_rules! rule {
    ($class:ident |$($operand:ident),+ $(; $($count:ident),+)?| $result:expr) => {
        $crate::spirv::arithmetic::Rule {
            class: $crate::spirv::arithmetic::Class::$class,
            alike: [$(stringify!($operand)),+].len(),
            counts: <[&str]>::len(&[$($(stringify!($count)),+)?]),
            function: |operands| {
                let &[$($operand),+ $($(, $count)+)?] = operands else { unreachable!("the rule counts its operands") };
                $result
            },
        }
    };
}
pub(super) use rule as componentwise;

#[rustfmt::skip]
pub fn rule(op: Op) -> Option<Rule> {
    Some(match op {
        Op::SNegate => rule!(Int |x| -x),
        Op::IAdd => rule!(Int |x, y| x + y),
        Op::ISub => rule!(Int |x, y| x - y),
        Op::IMul => rule!(Int |x, y| x * y),
        Op::UDiv => rule!(Int |x, y| x / y),
        Op::SDiv => rule!(Int |x, y| x.sdiv(y)),
        Op::UMod => rule!(Int |x, y| x % y),
        Op::SRem => rule!(Int |x, y| x.srem(y)),
        Op::SMod => rule!(Int |x, y| math::signed_modulo(x, y)),

        Op::Not => rule!(Int |x| !x),
        Op::BitwiseAnd => rule!(Int |x, y| x & y),
        Op::BitwiseOr => rule!(Int |x, y| x | y),
        Op::BitwiseXor => rule!(Int |x, y| x ^ y),
        Op::ShiftLeftLogical => rule!(Int |x; by| x << by),
        Op::ShiftRightLogical => rule!(Int |x; by| x >> by),
        Op::ShiftRightArithmetic => rule!(Int |x; by| x.sshr(by)),
        Op::BitFieldInsert => rule!(Int |x, y; offset, count| math::bit_field_insert(x, y, offset, count)),
        Op::BitFieldSExtract => rule!(Int |x; offset, count| math::bit_field_extract(x, offset, count, true)),
        Op::BitFieldUExtract => rule!(Int |x; offset, count| math::bit_field_extract(x, offset, count, false)),
        Op::BitReverse => rule!(Int |x| math::reverse_bits(x)),
        Op::BitCount => rule!(Int |x| x.pop_count()),

        Op::IEqual => rule!(Int |x, y| x.equals(y)),
        Op::INotEqual => rule!(Int |x, y| x.differs(y)),
        Op::ULessThan => rule!(Int |x, y| x.ult(y)),
        Op::ULessThanEqual => rule!(Int |x, y| x.ule(y)),
        Op::UGreaterThan => rule!(Int |x, y| x.ugt(y)),
        Op::UGreaterThanEqual => rule!(Int |x, y| x.uge(y)),
        Op::SLessThan => rule!(Int |x, y| x.slt(y)),
        Op::SLessThanEqual => rule!(Int |x, y| x.sle(y)),
        Op::SGreaterThan => rule!(Int |x, y| x.sgt(y)),
        Op::SGreaterThanEqual => rule!(Int |x, y| x.sge(y)),

        Op::LogicalNot => rule!(Bool |x| !x),
        Op::LogicalAnd => rule!(Bool |x, y| x & y),
        Op::LogicalOr => rule!(Bool |x, y| x | y),
        Op::LogicalEqual => rule!(Bool |x, y| x.equals(y)),
        Op::LogicalNotEqual => rule!(Bool |x, y| x.differs(y)),

        Op::FNegate => rule!(Float |x| -x),
        Op::FRem => rule!(Float |x, y| x - y * (x / y).trunc()),
        Op::FMod => rule!(Float |x, y| x - y * (x / y).floor()),
        Op::QuantizeToF16 => rule!(Single |x| math::quantize_to_half(x)),
        Op::IsNan => rule!(Float |x| x.is_nan()),
        Op::IsInf => rule!(Float |x| math::is_infinite(x)),

        Op::FOrdEqual => rule!(Float |x, y| x.equals(y)),
        Op::FOrdNotEqual => rule!(Float |x, y| x.flt(y) | x.fgt(y)),
        Op::FOrdLessThan => rule!(Float |x, y| x.flt(y)),
        Op::FOrdLessThanEqual => rule!(Float |x, y| x.fle(y)),
        Op::FOrdGreaterThan => rule!(Float |x, y| x.fgt(y)),
        Op::FOrdGreaterThanEqual => rule!(Float |x, y| x.fge(y)),
        Op::FUnordEqual => rule!(Float |x, y| !(x.flt(y) | x.fgt(y))),
        Op::FUnordNotEqual => rule!(Float |x, y| x.differs(y)),
        Op::FUnordLessThan => rule!(Float |x, y| !x.fge(y)),
        Op::FUnordLessThanEqual => rule!(Float |x, y| !x.fgt(y)),
        Op::FUnordGreaterThan => rule!(Float |x, y| !x.fle(y)),
        Op::FUnordGreaterThanEqual => rule!(Float |x, y| !x.flt(y)),
        _ => return None,
    })
}

impl Class {
    fn test(self) -> fn(Type) -> bool {
        match self {
            Class::Int => Type::is_int,
            Class::Bool => is_bool,
            Class::Float => Type::is_float,
            Class::Single => |ty| matches!(ty, Type::F16 | Type::F32),
        }
    }
}

impl<'b> Translator<'b> {
    /// Applies a rule to the operands from `first` on.
    pub fn componentwise(&mut self, inst: &Instruction, first: usize, rule: Rule) -> Result<()> {
        let leader = self.numbers(inst.word(first)?, rule.class.test())?;
        let mut operands: SmallVec<[_; 4]> = SmallVec::new();
        for index in 0..rule.alike + rule.counts {
            let operand = self.data(inst.word(first + index)?)?;
            let (ty, same_size) = (operand.ty.component()?, operand.len() == leader.len());
            let fits = if index < rule.alike {
                ty == leader[0].ty() && same_size
            } else {
                ty.is_int() && (same_size || operand.len() == 1)
            };
            require!(fits, "operand {index} has the wrong type");
            operands.push(operand);
        }
        let wanted = self.result_type(inst)?.component()?;
        let component = |number: usize| {
            let argument = |index: usize| match operands[index][number % operands[index].len()] {
                count if index >= rule.alike && count.ty() == Type::I64 => {
                    count.sclamp(i32::MIN, i32::MAX).uconvert(Type::I32)
                }
                count if index >= rule.alike => count.sconvert(Type::I32),
                value if rule.class == Class::Single => value.fconvert(Type::F32),
                value => value,
            };
            match (rule.function)(&(0..operands.len()).map(argument).collect::<Values>()) {
                result if result.ty().is_int() && wanted.is_int() => result.sconvert(wanted),
                result if rule.class == Class::Single => result.fconvert(leader[0].ty()),
                result => result,
            }
        };
        self.define(inst, (0..leader.len()).map(component))
    }

    pub fn integer_result(&self, inst: &Instruction) -> Result<Type> {
        let ty = self.result_type(inst)?.component()?;
        require!(ty.is_int(), "the result must be an integer");
        Ok(ty)
    }

    /// The instructions whose result is a low part and a high part.
    pub fn extended_arithmetic(&mut self, inst: &Instruction) -> Result<()> {
        let [x, y] = self.alike(inst, 2, Type::is_int)?;
        let one = self.b.bits(x[0].ty(), 1);
        let parts = |(&x, &y): (&Expr<'b>, &Expr<'b>)| match inst.op {
            Op::IAddCarry => (x + y, (x + y).ult(x).select(one, 0)),
            Op::ISubBorrow => (x - y, x.ult(y).select(one, 0)),
            Op::UMulExtended => (x * y, x.umul_high(y)),
            _ => (x * y, x.smul_high(y)),
        };
        let (low, high): (Values, Values) = x.iter().zip(y.iter()).map(parts).unzip();
        self.define(inst, low.into_iter().chain(high))
    }
}
