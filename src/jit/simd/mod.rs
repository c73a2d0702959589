//! Operations on one vector register, as CLIF.
//!
//! A 128-bit CLIF vector stands for a whole register of the target's width. Ops that work within each quad of lanes
//! widen by themselves. The rest are carriers where there is widening, and portable sequences where there is none.
#![forbid(unsafe_code)]

mod arithmetic;
mod memory;
mod shuffle;

use cranelift_codegen::ir::types::{F32X4, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{self, Endianness, InstBuilder, MemFlagsData, Opcode, SourceLoc, Type, Value};
use cranelift_frontend::FunctionBuilder;
pub use memory::Address;
use rustc_hash::FxHashMap;

use super::target::{IS_X86, Width};
use super::widen::carrier::{Annotations, Carrier, Relation, Site};
use crate::ir::Location;

pub struct Simd<'f> {
    pub b: FunctionBuilder<'f>,
    pub width: Width,
    pub annotations: Annotations,
    location: Location,
    site: SourceLoc,
    /// What each negated float is the negation of, for fused multiplies to take in.
    negations: FxHashMap<Value, Value>,
    /// The floats that half floats were rounded from, so that a chain of half-float ops need not spread them over lanes.
    unrounded: FxHashMap<Value, Value>,
    /// The words that each of these values is the high halves of.
    high_halves: FxHashMap<Value, Value>,
    /// Lets both halves of a word share their shuffles, within one block.
    sorted_halves: FxHashMap<(Option<cranelift_codegen::ir::Block>, Value), Value>,
    /// The 64-bit form of each offset that a block has used.
    extended: FxHashMap<(Option<ir::Block>, Value), Value>,
}

impl<'f> Simd<'f> {
    pub fn new(b: FunctionBuilder<'f>, width: Width) -> Self {
        let (location, site) = Default::default();
        let mut simd = Self {
            b,
            width,
            annotations: Annotations::default(),
            location,
            site,
            negations: FxHashMap::default(),
            unrounded: FxHashMap::default(),
            high_halves: FxHashMap::default(),
            sorted_halves: FxHashMap::default(),
            extended: FxHashMap::default(),
        };
        simd.site = simd.new_site(None);
        simd
    }

    pub fn widens(&self) -> bool {
        self.width != Width::W128
    }

    pub fn has_avx512(&self) -> bool {
        self.width == Width::W512
    }

    pub fn location(&self) -> Location {
        self.location
    }

    pub fn set_location(&mut self, location: Location) {
        if std::mem::replace(&mut self.location, location) != location {
            self.site = self.new_site(None);
        }
    }

    fn new_site(&mut self, carrier: Option<Carrier>) -> SourceLoc {
        let site = SourceLoc::new(self.annotations.sites.len() as u32);
        self.annotations.sites.push(Site { location: self.location, carrier });
        self.b.set_srcloc(site);
        site
    }

    /// `stand_in` emits exactly one instruction.
    fn carried<T>(&mut self, carrier: Carrier, stand_in: impl FnOnce(&mut FunctionBuilder) -> T) -> T {
        self.new_site(Some(carrier));
        let result = stand_in(&mut self.b);
        self.b.set_srcloc(self.site);
        result
    }

    fn carry_unary(&mut self, carrier: Carrier, x: Value) -> Value {
        let x = self.cast(x, I32X4);
        self.carried(carrier, |b| b.ins().iabs(x))
    }

    fn carry_binary(&mut self, carrier: Carrier, x: Value, y: Value) -> Value {
        let (x, y) = (self.cast(x, I32X4), self.cast(y, I32X4));
        self.carried(carrier, |b| b.ins().isub(x, y))
    }

    /// The result overwrites the first operand.
    fn carry_ternary(&mut self, carrier: Carrier, operands: [Value; 3]) -> Value {
        let [x, y, z] = operands.map(|operand| self.cast(operand, F32X4));
        self.carried(carrier, |b| b.ins().fma(x, y, z))
    }

    pub fn type_of(&self, value: Value) -> Type {
        self.b.func.dfg.value_type(value)
    }

    /// The first operand of the instruction that made `value`, if it has this opcode.
    fn made_by(&self, value: Value, opcode: Opcode) -> Option<Value> {
        let dfg = &self.b.func.dfg;
        let inst = dfg.value_def(value).inst().filter(|&inst| dfg.insts[inst].opcode() == opcode)?;
        dfg.inst_args(inst).first().copied()
    }

    /// The value of a small scalar constant that is not negative.
    pub fn small_constant(&self, value: Value) -> Option<i32> {
        let dfg = &self.b.func.dfg;
        match dfg.insts[dfg.value_def(value).inst()?] {
            ir::InstructionData::UnaryImm { imm, .. } => u16::try_from(imm.bits()).ok().map(i32::from),
            _ => None,
        }
    }

    fn uncast(&self, value: Value) -> Value {
        self.made_by(value, Opcode::Bitcast).unwrap_or(value)
    }

    fn is_zero(&self, value: Value) -> bool {
        let dfg = &self.b.func.dfg;
        match dfg.value_def(self.uncast(value)).inst().map(|inst| dfg.insts[inst]) {
            Some(ir::InstructionData::UnaryConst { constant_handle, .. }) => {
                dfg.constants.get(constant_handle).iter().all(|&byte| byte == 0)
            }
            _ => false,
        }
    }

    pub fn cast(&mut self, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.b.ins().bitcast(ty, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    pub fn int(&mut self, ty: Type, value: i64) -> Value {
        let unused = 64 - ty.bits();
        self.b.ins().iconst(ty, ((value as u64) << unused >> unused) as i64)
    }

    /// A register of 32-bit lanes, in which `words` repeats.
    pub fn constant(&mut self, ty: Type, words: &[u32]) -> Value {
        let mut quad: [u32; 4] = std::array::from_fn(|lane| words[lane % words.len()]);
        if words.iter().enumerate().any(|(lane, &word)| word != quad[lane % 4]) {
            quad = self.annotations.stand_in(words);
        }
        let handle = self.b.func.dfg.constants.insert(ir::ConstantData::from(bytemuck::bytes_of(&quad)));
        self.b.ins().vconst(ty, handle)
    }

    pub fn words(&mut self, word: u32) -> Value {
        self.constant(I32X4, &[word])
    }

    /// A 32- or 64-bit scalar on every lane. A vector is taken to be that already.
    pub fn splat(&mut self, scalar: Value) -> Value {
        let ty = self.type_of(scalar);
        if ty.is_vector() {
            return scalar;
        }
        let vector = ty.by(128 / ty.bits()).expect("a 32- or 64-bit scalar");
        if ty.bits() == 64 && self.widens() {
            let low = self.b.ins().scalar_to_vector(vector, scalar);
            return self.carry_unary(Carrier::Broadcast64, low);
        }
        self.b.ins().splat(vector, scalar)
    }

    /// A lane of the first quad, as an `I32` or `I64`.
    pub fn lane(&mut self, x: Value, ty: Type, lane: u8) -> Value {
        let x = self.cast(x, if ty == I64 { I64X2 } else { I32X4 });
        self.b.ins().extractlane(x, lane)
    }

    /// A bit for each lane of a mask.
    pub fn lane_bits(&mut self, mask: Value) -> Value {
        let mask = self.cast(mask, I32X4);
        self.b.ins().vhigh_bits(I32, mask)
    }

    /// A CLIF op on two operands taken as `ty`.
    pub fn binary(&mut self, opcode: Opcode, ty: Type, x: Value, y: Value) -> Value {
        let (x, y) = (self.cast(x, ty), self.cast(y, ty));
        let (inst, dfg) = self.b.ins().Binary(opcode, ty, x, y);
        dfg.first_result(inst)
    }

    fn unary(&mut self, opcode: Opcode, result: Type, operand: Type, x: Value) -> Value {
        let x = self.cast(x, operand);
        let (inst, dfg) = self.b.ins().Unary(opcode, result, x);
        dfg.first_result(inst)
    }

    pub fn and(&mut self, x: Value, y: Value) -> Value {
        self.binary(Opcode::Band, self.type_of(x), x, y)
    }

    pub fn or(&mut self, x: Value, y: Value) -> Value {
        self.binary(Opcode::Bor, self.type_of(x), x, y)
    }

    pub fn xor(&mut self, x: Value, y: Value) -> Value {
        self.binary(Opcode::Bxor, self.type_of(x), x, y)
    }

    pub fn not(&mut self, x: Value) -> Value {
        self.made_by(x, Opcode::Bnot).unwrap_or_else(|| self.unary(Opcode::Bnot, I32X4, I32X4, x))
    }

    pub fn and_not(&mut self, x: Value, y: Value) -> Value {
        let inverse = self.not(y);
        self.binary(Opcode::Band, I32X4, x, inverse)
    }

    /// Only with AVX-512. Bit `4x + 2y + z` of `table` is the result for those bits of the operands.
    pub fn logic(&mut self, table: u8, operands: [Value; 3]) -> Value {
        self.carry_ternary(Carrier::Logic(table), operands)
    }

    pub fn add(&mut self, x: Value, y: Value) -> Value {
        self.binary(Opcode::Iadd, I32X4, x, y)
    }

    /// Each 32-bit lane of `mask` is all ones or all zeros.
    pub fn select(&mut self, mask: Value, then: Value, otherwise: Value) -> Value {
        if let Some(inverse) = self.made_by(mask, Opcode::Bnot) {
            return self.select(inverse, otherwise, then);
        }
        if self.uncast(then) == self.uncast(otherwise) {
            return then;
        }
        if self.is_zero(otherwise) {
            return self.binary(Opcode::Band, I32X4, then, mask);
        }
        if self.is_zero(then) {
            return self.and_not(otherwise, mask);
        }
        let [mask, then, otherwise] = [mask, then, otherwise].map(|value| self.cast(value, I32X4));
        if IS_X86 { self.b.ins().blendv(mask, then, otherwise) } else { self.b.ins().bitselect(mask, then, otherwise) }
    }
}
