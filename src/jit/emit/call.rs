//! Calls, whose operands and results travel in rows of scratch memory.

use cranelift_codegen::ir::InstBuilder;

use super::Emitter;
use super::rows::ROW_BYTES;
use super::values::halves;
use crate::ir::{Function, Op, Value};

pub fn row_bytes(function: &Function, call: Value) -> i32 {
    let operands: usize = function.args(call)[2..].iter().map(|&operand| halves(function.ty(operand))).sum();
    let results = if let Op::Call(results) = function.inst(call).op { results.into() } else { 0 };
    operands.max(results) as i32 * ROW_BYTES
}

impl Emitter<'_> {
    pub fn call(&mut self, call: Value) {
        let (function, uses, mut row) = (self.function, self.uses, 0);
        let args = function.args(call);
        for &operand in &args[2..] {
            let count = halves(function.ty(operand));
            let registers: Vec<_> = (0..count * self.parts()).map(|index| self.settled(operand, index)).collect();
            if count == 1 {
                self.write_row(row, &registers);
            } else {
                self.write_long_row(row, &registers);
            }
            row += count as i32;
        }
        let mask = self.mask.clone();
        let lanes = self.lane_bits(mask.as_ref());
        let arguments = [
            self.s.pointer(self.scratch_at(self.scratch.callee)),
            self.scalar(args[1]),
            self.s.pointer(self.row_at(0)),
            self.s.b.ins().uextend(cranelift_codegen::ir::types::I64, lanes),
        ];
        let target = self.scalar(args[0]);
        let signature = self.s.b.import_signature(self.s.b.func.signature.clone());
        self.s.b.ins().call_indirect(signature, target, &arguments);
        for (number, result) in function.projections(call).filter(|&(_, result)| uses[result].count > 0) {
            let registers = self.read_row(number as i32);
            self.define(result, registers);
        }
    }
}
