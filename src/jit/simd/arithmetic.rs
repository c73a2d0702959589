//! The lane-wise IR ops whose operands and result have one size. Comparisons give masks of that size.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I16X8, I32, I32X4, I64X2};
use cranelift_codegen::ir::{InstBuilder, Opcode, Type, Value};

use super::{Carrier, Relation, Simd};
use crate::ir::{self, Op};
use crate::jit::target::IS_X86;

/// Adding this to a whole double below it puts the number in the low word.
const TWO_52: f64 = 4_503_599_627_370_496.0;

impl Simd<'_> {
    pub fn vector_type(ty: ir::Type) -> Type {
        match ty {
            ir::Type::F32 => F32X4,
            ir::Type::F64 => F64X2,
            ir::Type::I64 => I64X2,
            _ => I32X4,
        }
    }

    fn repeated(&mut self, ty: Type, bits: u64) -> Value {
        self.constant(ty, &[bits as u32, (bits >> 32) as u32][..ty.lane_bits() as usize / 32])
    }

    fn sign_bits(&mut self, ty: Type) -> Value {
        self.repeated(ty, 1 << (ty.lane_bits() - 1))
    }

    /// `ty` is the operands'. A unary op ignores `y`.
    pub fn apply(&mut self, op: Op, ty: Type, x: Value, y: Value) -> Value {
        let long = ty.lane_bits() == 64;
        match op {
            Op::IAdd => self.binary(Opcode::Iadd, ty, x, y),
            Op::ISub => self.binary(Opcode::Isub, ty, x, y),
            Op::IMul => self.binary(Opcode::Imul, ty, x, y),
            Op::And => self.and(x, y),
            Op::Or => self.or(x, y),
            Op::Xor => self.xor(x, y),
            Op::Not => self.not(x),
            Op::UMin | Op::UMax | Op::SMin | Op::SMax if long => {
                let less =
                    self.compare_ints(if matches!(op, Op::UMin | Op::UMax) { Op::ULt } else { Op::SLt }, ty, x, y);
                if matches!(op, Op::UMin | Op::SMin) { self.select(less, x, y) } else { self.select(less, y, x) }
            }
            Op::UMin => self.binary(Opcode::Umin, ty, x, y),
            Op::UMax => self.binary(Opcode::Umax, ty, x, y),
            Op::SMin => self.binary(Opcode::Smin, ty, x, y),
            Op::SMax => self.binary(Opcode::Smax, ty, x, y),
            Op::IAbs if long => {
                let sign = self.sign_mask(ty, x);
                self.negate_where(ty, sign, x)
            }
            Op::IAbs => self.unary(Opcode::Iabs, ty, ty, x),
            Op::UMulHigh | Op::SMulHigh => self.multiply_high(op == Op::SMulHigh, x, y),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(op, x, y),
            Op::Shl | Op::UShr | Op::SShr | Op::Rotl => self.shift_lanes(op, ty, x, y),
            Op::IEq | Op::INe | Op::ULt | Op::ULe | Op::SLt | Op::SLe => self.compare_ints(op, ty, x, y),
            Op::FEq => self.compare_floats(FloatCC::Equal, ty, x, y),
            Op::FNe => self.compare_floats(FloatCC::NotEqual, ty, x, y),
            Op::FLt => self.compare_floats(FloatCC::LessThan, ty, x, y),
            Op::FLe => self.compare_floats(FloatCC::LessThanOrEqual, ty, x, y),
            Op::FAdd => self.binary(Opcode::Fadd, ty, x, y),
            Op::FSub => self.binary(Opcode::Fsub, ty, x, y),
            Op::FMul => self.binary(Opcode::Fmul, ty, x, y),
            Op::FDiv => self.binary(Opcode::Fdiv, ty, x, y),
            Op::FMin | Op::FMax => self.choose_float(op, ty, x, y),
            Op::FNeg => {
                let sign = self.sign_bits(ty);
                let negated = self.binary(Opcode::Bxor, ty, x, sign);
                self.negations.insert(negated, x);
                negated
            }
            Op::FAbs => {
                let magnitude = self.repeated(ty, (1 << (ty.lane_bits() - 1)) - 1);
                self.binary(Opcode::Band, ty, x, magnitude)
            }
            Op::Sqrt => self.unary(Opcode::Sqrt, ty, ty, x),
            Op::Floor => self.unary(Opcode::Floor, ty, ty, x),
            Op::Ceil => self.unary(Opcode::Ceil, ty, ty, x),
            Op::Trunc => self.unary(Opcode::Trunc, ty, ty, x),
            Op::RoundEven => self.unary(Opcode::Nearest, ty, ty, x),
            Op::SToF => self.unary(Opcode::FcvtFromSint, F32X4, I32X4, x),
            Op::UToF => self.carry_unary(Carrier::UnsignedToFloat, x),
            Op::FToS => self.float_to_int(x),
            Op::Bitcast | Op::RawBits => x,
            Op::HalfToFloat => self.halves_to_floats(x),
            Op::FloatToHalf => self.floats_to_halves(x),
            _ => self.packed(op, x, y),
        }
    }

    fn packed(&mut self, op: Op, x: Value, y: Value) -> Value {
        match op {
            Op::Mul16x2 => self.binary(Opcode::Imul, I16X8, x, y),
            Op::AddSat8x4 => self.binary(Opcode::UaddSat, I8X16, x, y),
            Op::SubSat8x4 => self.binary(Opcode::UsubSat, I8X16, x, y),
            Op::UShr16x2(amount) => self.shift(Op::UShr, I16X8, x, amount.into()),
            Op::SShr16x2(amount) => self.shift(Op::SShr, I16X8, x, amount.into()),
            Op::ShuffleBytes(pattern) => {
                let source =
                    |byte: usize| if pattern[byte % 4] < 4 { pattern[byte % 4] + (byte as u8 & !3) } else { u8::MAX };
                self.shuffle_bytes(x, std::array::from_fn(source))
            }
            Op::MulHigh16x2 if self.widens() => self.carry_binary(Carrier::MultiplyHigh16, x, y),
            Op::Dot16x2 if self.widens() => self.carry_binary(Carrier::Dot16, x, y),
            Op::Dot16x2 => {
                let [even, odd] = self.products_of_halves(Op::SShr, x, y);
                self.add(even, odd)
            }
            Op::MulHigh16x2 => {
                let [even, odd] = self.products_of_halves(Op::UShr, x, y);
                let (low, high_bits) = (self.shift(Op::UShr, I32X4, even, 16), self.words(0xffff_0000));
                let high = self.and(odd, high_bits);
                self.or(low, high)
            }
            _ => unreachable!("{op:?} is lowered before emission"),
        }
    }

    /// The products of the low and of the high halves of each word, which the shift `extend` widens.
    fn products_of_halves(&mut self, extend: Op, x: Value, y: Value) -> [Value; 2] {
        [16, 0].map(|lift| {
            let [x, y] = [x, y].map(|operand| {
                let lifted = self.shift(Op::Shl, I32X4, operand, lift);
                self.shift(extend, I32X4, lifted, 16)
            });
            self.binary(Opcode::Imul, I32X4, x, y)
        })
    }

    /// `x * y + z`. `dying` says which operands nothing reads later, since the result overwrites one of them.
    pub fn fma(&mut self, ty: Type, operands: [Value; 3], dying: [bool; 3]) -> Value {
        let mut negated = [false; 3];
        let mut operands = operands;
        let carries = self.widens() && ty == F32X4;
        for (operand, negated) in operands.iter_mut().zip(&mut negated) {
            let positive = self.negations.get(operand).copied().filter(|_| carries);
            *negated = positive.is_some();
            *operand = self.cast(positive.unwrap_or(*operand), ty);
        }
        let [mut x, mut y, z] = operands;
        if dying[1] && !dying[0] {
            std::mem::swap(&mut x, &mut y);
        }
        if !carries {
            return self.b.ins().fma(x, y, z);
        }
        let accumulates = dying[2] && !negated[2];
        let carrier =
            Carrier::Fma { accumulates, negates_product: negated[0] != negated[1], negates_addend: negated[2] };
        self.carry_ternary(carrier, if accumulates { [z, x, y] } else { [x, y, z] })
    }

    pub fn settle_nan(&mut self, ty: Type, x: Value) -> Value {
        let is_nan = self.compare_floats(FloatCC::Unordered, ty, x, x);
        let nan = self.repeated(ty, if ty == F64X2 { ir::Type::F64 } else { ir::Type::F32 }.nan());
        self.select(is_nan, nan, x)
    }

    fn compare_floats(&mut self, condition: FloatCC, ty: Type, x: Value, y: Value) -> Value {
        let (x, y) = (self.cast(x, ty), self.cast(y, ty));
        self.b.ins().fcmp(condition, x, y)
    }

    /// Cranelift knows this pattern as one instruction.
    fn choose_float(&mut self, op: Op, ty: Type, x: Value, y: Value) -> Value {
        let (x, y) = (self.cast(x, ty), self.cast(y, ty));
        let (lesser, greater) = if op == Op::FMin { (x, y) } else { (y, x) };
        let takes_x = self.compare_floats(FloatCC::LessThan, ty, lesser, greater);
        let takes_x = self.cast(takes_x, ty);
        self.b.ins().bitselect(takes_x, x, y)
    }

    fn float_to_int(&mut self, x: Value) -> Value {
        match self.made_by(x, Opcode::Nearest) {
            Some(unrounded) if self.widens() => self.carry_unary(Carrier::RoundToInt, unrounded),
            _ if IS_X86 => self.unary(Opcode::X86Cvtt2dq, I32X4, F32X4, x),
            _ => {
                let (limit, overflow) = (self.words(2_147_483_648f32.to_bits()), self.sign_bits(I32X4));
                let fits = self.compare_floats(FloatCC::LessThan, F32X4, x, limit);
                let saturated = self.unary(Opcode::FcvtToSintSat, I32X4, F32X4, x);
                self.select(fits, saturated, overflow)
            }
        }
    }

    fn compare_ints(&mut self, op: Op, ty: Type, x: Value, y: Value) -> Value {
        let (x, y) = (self.cast(x, ty), self.cast(y, ty));
        let inverse = match op {
            Op::INe | Op::SLe | Op::ULt | Op::ULe if self.has_avx512() && ty == I32X4 => {
                let relation = match op {
                    Op::INe => Relation::Differs,
                    Op::ULt => Relation::Less,
                    _ => Relation::AtMost,
                };
                return self.carry_binary(Carrier::CompareInts { unsigned: op != Op::SLe, relation }, x, y);
            }
            Op::IEq => return self.b.ins().icmp(IntCC::Equal, x, y),
            Op::SLt => return self.b.ins().icmp(IntCC::SignedGreaterThan, y, x),
            Op::ULe if ty == I32X4 => {
                let least = self.b.ins().umin(x, y);
                return self.compare_ints(Op::IEq, ty, least, x);
            }
            Op::ULe => {
                let sign = self.sign_bits(ty);
                let (x, y) = (self.xor(x, sign), self.xor(y, sign));
                return self.compare_ints(Op::SLe, ty, x, y);
            }
            Op::INe => Op::IEq,
            Op::SLe => Op::SLt,
            _ => Op::ULe,
        };
        let fails = self.compare_ints(inverse, ty, y, x);
        self.not(fails)
    }

    pub fn sign_mask(&mut self, ty: Type, x: Value) -> Value {
        let zero = self.repeated(ty, 0);
        self.compare_ints(Op::SLt, ty, x, zero)
    }

    fn negate_where(&mut self, ty: Type, mask: Value, x: Value) -> Value {
        let inverted = self.xor(x, mask);
        self.binary(Opcode::Isub, ty, inverted, mask)
    }

    /// By a constant, which is below the lane's size.
    pub fn shift(&mut self, op: Op, ty: Type, x: Value, amount: u32) -> Value {
        let (words, x) = (x, self.cast(x, ty));
        if amount == 0 {
            return x;
        }
        match op {
            Op::Rotl if self.has_avx512() && ty == I32X4 => self.carry_unary(Carrier::Rotate(amount as u8), x),
            Op::Rotl if amount.is_multiple_of(8) => {
                let (size, by) = (ty.lane_bits() as u8 / 8, amount as u8 / 8);
                self.shuffle_bytes(x, std::array::from_fn(|i| i as u8 / size * size + (i as u8 + size - by) % size))
            }
            Op::Rotl => {
                let (left, right) =
                    (self.shift(Op::Shl, ty, x, amount), self.shift(Op::UShr, ty, x, ty.lane_bits() - amount));
                self.or(left, right)
            }
            Op::SShr if ty == I64X2 => self.with_sign_fill(x, |simd, x| simd.shift(Op::UShr, ty, x, amount)),
            _ => {
                let scalar = self.int(I32, amount.into());
                let shifted = self.shift_by_scalar(op, x, scalar);
                if (op, ty, amount) == (Op::UShr, I32X4, 16) {
                    self.high_halves.insert(shifted, words);
                }
                shifted
            }
        }
    }

    fn shift_by_scalar(&mut self, op: Op, x: Value, amount: Value) -> Value {
        match op {
            Op::Shl => self.b.ins().ishl(x, amount),
            Op::UShr => self.b.ins().ushr(x, amount),
            Op::SShr => self.b.ins().sshr(x, amount),
            _ => self.b.ins().rotl(x, amount),
        }
    }

    fn with_sign_fill(&mut self, x: Value, shift_right: impl FnOnce(&mut Self, Value) -> Value) -> Value {
        let sign = self.sign_mask(I64X2, x);
        let positive = self.xor(x, sign);
        let shifted = shift_right(self, positive);
        self.xor(shifted, sign)
    }

    fn shift_lanes(&mut self, op: Op, ty: Type, x: Value, amounts: Value) -> Value {
        if !self.widens() {
            return self.by_scalars(ty, x, amounts, |simd, x, amount| simd.shift_by_scalar(op, x, amount));
        }
        let largest = self.repeated(ty, u64::from(ty.lane_bits()) - 1);
        let amounts = self.and(amounts, largest);
        let (left, right) = match ty {
            I64X2 => (Carrier::ShiftLeft64, Carrier::ShiftRight64),
            _ => (Carrier::ShiftLeft32, Carrier::ShiftRight32),
        };
        match op {
            Op::Shl => self.carry_binary(left, x, amounts),
            Op::UShr => self.carry_binary(right, x, amounts),
            Op::SShr if ty == I64X2 => self.with_sign_fill(x, |simd, x| simd.carry_binary(right, x, amounts)),
            Op::SShr => self.carry_binary(Carrier::ShiftRightSigned32, x, amounts),
            _ => {
                let size = self.repeated(ty, ty.lane_bits().into());
                let rest = self.binary(Opcode::Isub, ty, size, amounts);
                let (high, low) = (self.carry_binary(left, x, amounts), self.carry_binary(right, x, rest));
                self.or(high, low)
            }
        }
    }

    /// Only without widening.
    fn by_scalars(&mut self, ty: Type, x: Value, y: Value, op: impl Fn(&mut Self, Value, Value) -> Value) -> Value {
        let (x, y) = (self.cast(x, ty), self.cast(y, ty));
        (0..ty.lane_count() as u8).fold(x, |result, lane| {
            let (x, y) = (self.b.ins().extractlane(x, lane), self.b.ins().extractlane(y, lane));
            let scalar = op(self, x, y);
            self.b.ins().insertlane(result, scalar, lane)
        })
    }

    /// Only where there is widening. It leaves out the products of high words that are zero.
    pub fn multiply_longs(&mut self, factors: [Value; 2], fit_words: [bool; 2]) -> Value {
        if self.has_avx512() && fit_words != [true; 2] {
            return self.carry_binary(Carrier::MultiplyLongs, factors[0], factors[1]);
        }
        let low = self.carry_binary(Carrier::MultiplyEven, factors[0], factors[1]);
        let mut cross = None;
        for side in (0..2).filter(|&side| !fit_words[side]) {
            let high = self.shift(Op::UShr, I64X2, factors[side], 32);
            let product = self.carry_binary(Carrier::MultiplyEven, high, factors[1 - side]);
            cross = Some(cross.map_or(product, |other| self.binary(Opcode::Iadd, I64X2, other, product)));
        }
        let Some(cross) = cross else { return low };
        let cross = self.shift(Op::Shl, I64X2, cross, 32);
        self.binary(Opcode::Iadd, I64X2, low, cross)
    }

    fn multiply_high(&mut self, signed: bool, x: Value, y: Value) -> Value {
        if !self.widens() {
            let opcode = if signed { Opcode::Smulhi } else { Opcode::Umulhi };
            return self.by_scalars(I32X4, x, y, |simd, x, y| simd.binary(opcode, I32, x, y));
        }
        let carrier = if signed { Carrier::MultiplyEvenSigned } else { Carrier::MultiplyEven };
        let (odd_x, odd_y) = (self.shift(Op::UShr, I64X2, x, 32), self.shift(Op::UShr, I64X2, y, 32));
        let products = [self.carry_binary(carrier, x, y), self.carry_binary(carrier, odd_x, odd_y)];
        let high = self.word_of(products, 1);
        self.shuffle(high, high, [0, 2, 1, 3])
    }

    /// Doubles hold 32-bit operands exactly, and their quotient never rounds up to the next whole number.
    fn divide(&mut self, op: Op, x: Value, y: Value) -> Value {
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let [dividends, divisors] = [x, y].map(|operand| {
            let magnitude = if signed { self.unary(Opcode::Iabs, I32X4, I32X4, operand) } else { operand };
            let exponent = self.words((TWO_52.to_bits() >> 32) as u32);
            self.join_words(magnitude, exponent).map(|biased| self.add_double(biased, -TWO_52))
        });
        let quotients = [0, 1].map(|half| {
            let exact = self.binary(Opcode::Fdiv, F64X2, dividends[half], divisors[half]);
            let whole = self.b.ins().trunc(exact);
            self.add_double(whole, TWO_52)
        });
        let mut quotient = self.word_of(quotients, 0);
        if signed {
            let signs = self.xor(x, y);
            let negative = self.sign_mask(I32X4, signs);
            quotient = self.negate_where(I32X4, negative, quotient);
        }
        if matches!(op, Op::URem | Op::SRem) {
            let product = self.binary(Opcode::Imul, I32X4, quotient, y);
            return self.binary(Opcode::Isub, I32X4, x, product);
        }
        let zero = self.words(0);
        let by_zero = self.compare_ints(Op::IEq, I32X4, y, zero);
        self.or(by_zero, quotient)
    }

    fn add_double(&mut self, x: Value, addend: f64) -> Value {
        let addend = self.repeated(F64X2, addend.to_bits());
        self.binary(Opcode::Fadd, F64X2, x, addend)
    }
}
