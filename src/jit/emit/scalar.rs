//! Integer ops on values of exact shape, in general-purpose registers.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I8;
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::values::scalar_type;
use super::{Emitter, Regs};
use crate::ir::{Op, Signature, Value};

impl Emitter<'_> {
    /// The other uniform ops run on one vector register.
    pub fn runs_on_scalars(&self, value: Value) -> bool {
        let is_packed = matches!(self.function.inst(value).op.info().signature, Signature::Word(_));
        self.is_scalar(value) && !is_packed && self.function.args(value).iter().all(|&arg| self.is_scalar(arg))
    }

    pub fn on_scalars(&mut self, value: Value) {
        let (inst, args, rows) = (self.function.inst(value), self.function.args(value), self.shape(value).rows);
        let row = |row: usize| {
            let mut operands: Regs = args.iter().map(|&arg| self.row(arg, row, rows.into())).collect();
            if matches!(inst.op, Op::IEq | Op::INe) && self.function.bits(args[1]) == Some(0) {
                operands[0] = self.any_of_ballot.get(&operands[0]).copied().unwrap_or(operands[0]);
            }
            self.scalar_op(inst.op, scalar_type(inst.ty), &operands)
        };
        let rows = (0..usize::from(rows)).map(row).collect();
        self.define(value, rows);
    }

    pub fn scalar_op(&mut self, op: Op, ty: clif::Type, operands: &[clif::Value]) -> clif::Value {
        let (x, y) = (operands[0], operands[operands.len() - 1]);
        let narrows = ty.bits() < self.s.type_of(x).bits();
        let ins = self.s.b.ins();
        match op {
            Op::IAdd => ins.iadd(x, y),
            Op::ISub => ins.isub(x, y),
            Op::IMul => ins.imul(x, y),
            Op::UMulHigh => ins.umulhi(x, y),
            Op::SMulHigh => ins.smulhi(x, y),
            Op::UMin => ins.umin(x, y),
            Op::UMax => ins.umax(x, y),
            Op::SMin => ins.smin(x, y),
            Op::SMax => ins.smax(x, y),
            Op::IAbs => ins.iabs(x),
            Op::PopCount => ins.popcnt(x),
            Op::LeadingZeros => ins.clz(x),
            Op::And => ins.band(x, y),
            Op::Or => ins.bor(x, y),
            Op::Xor => ins.bxor(x, y),
            Op::Not if ty == I8 => ins.bxor_imm_u(x, 1),
            Op::Not => ins.bnot(x),
            Op::Shl => ins.ishl(x, y),
            Op::UShr => ins.ushr(x, y),
            Op::SShr => ins.sshr(x, y),
            Op::Rotl => ins.rotl(x, y),
            Op::IEq => ins.icmp(IntCC::Equal, x, y),
            Op::INe => ins.icmp(IntCC::NotEqual, x, y),
            Op::ULt => ins.icmp(IntCC::UnsignedLessThan, x, y),
            Op::ULe => ins.icmp(IntCC::UnsignedLessThanOrEqual, x, y),
            Op::SLt => ins.icmp(IntCC::SignedLessThan, x, y),
            Op::SLe => ins.icmp(IntCC::SignedLessThanOrEqual, x, y),
            Op::UConvert if narrows => ins.ireduce(ty, x),
            Op::UConvert => ins.uextend(ty, x),
            Op::SConvert => ins.sextend(ty, x),
            Op::Select => ins.select(x, operands[1], y),
            Op::UDiv | Op::SDiv | Op::URem | Op::SRem => self.divide(op, ty, x, y),
            _ => unreachable!("{op:?} has no scalar form"),
        }
    }

    /// Divides magnitudes by at least one, so that nothing traps.
    fn divide(&mut self, op: Op, ty: clif::Type, x: clif::Value, y: clif::Value) -> clif::Value {
        let signed = matches!(op, Op::SDiv | Op::SRem);
        let [one, all_ones] = [1, -1].map(|constant| self.s.int(ty, constant));
        let b = &mut self.s.b;
        let [dividend, divisor] = [x, y].map(|operand| if signed { b.ins().iabs(operand) } else { operand });
        let divisor = b.ins().umax(divisor, one);
        let mut quotient = b.ins().udiv(dividend, divisor);
        if signed {
            let signs = b.ins().bxor(x, y);
            let (negative, negated) = (b.ins().icmp_imm_s(IntCC::SignedLessThan, signs, 0), b.ins().ineg(quotient));
            quotient = b.ins().select(negative, negated, quotient);
        }
        if matches!(op, Op::UDiv | Op::SDiv) {
            return b.ins().select(y, quotient, all_ones);
        }
        let product = b.ins().imul(quotient, y);
        b.ins().isub(x, product)
    }
}
