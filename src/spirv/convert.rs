//! Conversions and reinterpretations.

use rspirv::spirv::{Decoration, FPRoundingMode, Op};

use super::Result;
use super::error::require;
use super::reader::Instruction;
use super::translator::{Translator, is_any};
use super::types::Kind;
use crate::ir::math::{self, Rounding};
use crate::ir::{Expr, Type, Values};

/// A value's bits as values of a type that is no larger, the lowest first.
pub fn split(value: Expr<'_>, ty: Type) -> Values<'_> {
    let bits = value.bitcast(value.ty().as_int());
    (0..value.ty().bits() / ty.bits())
        .map(|part| (bits >> (part * ty.bits())).uconvert(ty.as_int()).bitcast(ty))
        .collect()
}

/// The inverse of [`split`].
pub fn join<'b>(parts: &[Expr<'b>], ty: Type) -> Expr<'b> {
    let place = |(number, part): (u32, &Expr<'b>)| {
        part.bitcast(part.ty().as_int()).uconvert(ty.as_int()) << (number * part.ty().bits())
    };
    (0..).zip(parts).map(place).reduce(|low, high| low | high).expect("a value has a part").bitcast(ty)
}

/// The same bits as values of another type. None of the types is `Bool`.
pub fn reinterpret<'b>(values: &[Expr<'b>], ty: Type) -> Values<'b> {
    match ty.bits() / values[0].ty().bits() {
        0 => values.iter().flat_map(|&value| split(value, ty)).collect(),
        1 => values.iter().map(|value| value.bitcast(ty)).collect(),
        ratio => values.chunks_exact(ratio as usize).map(|parts| join(parts, ty)).collect(),
    }
}

impl Translator<'_> {
    pub fn convert(&mut self, inst: &Instruction) -> Result<()> {
        let (values, to) = (self.numbers(inst.word(2)?, is_any)?, self.result_type(inst)?.component()?);
        let from = values[0].ty();
        let valid = match inst.op {
            Op::ConvertFToU | Op::ConvertFToS => from.is_float() && to.is_int(),
            Op::ConvertSToF | Op::ConvertUToF => from.is_int() && to.is_float(),
            Op::FConvert => from.is_float() && to.is_float(),
            _ => from.is_int() && to.is_int(),
        };
        require!(valid, "the conversion is between the wrong types");
        let mode = self.module.decorations.get(inst.word(1)?, Decoration::FPRoundingMode);
        let rounding = match mode.and_then(FPRoundingMode::from_u32) {
            Some(FPRoundingMode::RTZ) => Rounding::TowardZero,
            Some(FPRoundingMode::RTP) => Rounding::Up,
            Some(FPRoundingMode::RTN) => Rounding::Down,
            _ => Rounding::NearestEven,
        };
        let converted = values.iter().map(|&x| match inst.op {
            Op::ConvertFToU if to.bits() < 32 => x.fconvert(from.max(Type::F32)).fclamp(0.0, to.mask()).to_signed(to),
            Op::ConvertFToU => x.to_unsigned(to),
            Op::ConvertFToS => x.to_signed(to),
            Op::ConvertSToF => x.signed_to_float(to),
            Op::ConvertUToF => x.unsigned_to_float(to),
            Op::UConvert => x.uconvert(to),
            Op::SConvert => x.sconvert(to),
            _ if to < from => math::narrow(x, to, rounding),
            _ => x.fconvert(to),
        });
        self.define(inst, converted)
    }

    pub fn bitcast(&mut self, inst: &Instruction) -> Result<()> {
        let (values, ty) = (self.scalars(inst.word(2)?)?, self.result_type(inst)?);
        let to =
            if let (Kind::Pointer { .. }, &[address]) = (&ty.kind, ty.parts()) { address } else { ty.component()? };
        let from = values.first().map_or(Type::Bool, |value| value.ty());
        let valid = values.iter().all(|value| value.ty() == from) && from != Type::Bool && to != Type::Bool;
        require!(
            valid && (inst.op == Op::Bitcast || (from.is_int() && to.is_int())),
            "these types have no bits to share"
        );
        match inst.op {
            Op::Bitcast => self.define(inst, reinterpret(&values, to)),
            _ => self.define(inst, [values[0].uconvert(to)]),
        }
    }
}
