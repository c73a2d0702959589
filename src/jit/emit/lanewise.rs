//! Arithmetic on vectors, one part of the subgroup at a time.

use std::ops::Range;

use cranelift_codegen::ir as clif;
use smallvec::{SmallVec, smallvec};

use super::Emitter;
use super::values::halves;
use crate::ir::{Op, Signature, Type, Value};
use crate::jit::simd::Simd;

/// With this many values alive, one part alone has enough independent work, and two would mostly spill.
const CROWDED: usize = 14;

/// One part of a value: one register, or two for 64 bits.
pub type Part = SmallVec<[clif::Value; 2]>;

impl Emitter<'_> {
    /// Interleaving the parts gives the CPU independent work. Where that would spill, one part goes through the whole run
    /// before the next.
    pub fn arithmetic_run(&mut self, run: Range<usize>) {
        let parts = self.parts();
        let together = if self.peak_live_values(run.clone()) >= CROWDED { 1 } else { parts };
        for first in (0..parts).step_by(together) {
            for value in run.clone().map(Value::inst) {
                if !self.visit(value) {
                    continue;
                }
                if !self.shape(value).is_exact() {
                    for part in first..first + together {
                        let registers = self.part(value, part);
                        self.define_part(value, &registers);
                    }
                } else if first == 0 && self.runs_on_scalars(value) {
                    self.on_scalars(value);
                } else if first == 0 {
                    let registers = self.part(value, 0);
                    self.define_from_first_lane(value, registers[0]);
                }
            }
        }
    }

    /// Counts only the values that the run both makes and reads: the others are spilled once, whatever the order.
    fn peak_live_values(&self, run: Range<usize>) -> usize {
        let mut deaths = vec![0; run.len()];
        let (mut live, mut peak) = (0, 0);
        for value in run.clone().map(Value::inst) {
            live -= deaths[value.index() - run.start];
            let last = self.uses[value].last as usize;
            if run.contains(&last) && last > value.index() && !self.shape(value).is_exact() {
                let size = halves(self.function.ty(value));
                deaths[last - run.start] += size;
                live += size;
                peak = peak.max(live);
            }
        }
        peak
    }

    pub fn operand(&mut self, value: Value, part: usize, settle: bool) -> Part {
        let count = halves(self.function.ty(value));
        let register = |index| if settle { self.settled(value, index) } else { self.register(value, index) };
        (part * count..(part + 1) * count).map(register).collect()
    }

    fn part(&mut self, value: Value, part: usize) -> Part {
        if let Some(registers) = self.fused_logic(value) {
            return registers;
        }
        let (function, inst) = (self.function, self.function.inst(value));
        let (op, args) = (inst.op, function.args(value));
        let from = function.ty(args[args.len() - 1]);
        let signature = op.info().signature;
        let settle = op == Op::Bitcast || (op == Op::Select && self.nans.settles_inputs(value));
        let x = self.operand(args[0], part, settle);
        if let (Signature::Shift, Some(amount)) = (signature, args.get(1).and_then(|&amount| function.bits(amount))) {
            let (ty, amount) = (Simd::vector_type(inst.ty), amount as u32 % inst.ty.bits());
            return x.iter().map(|&x| self.s.shift(op, ty, x, amount)).collect();
        }
        let mut operands: SmallVec<[Part; 3]> = smallvec![x];
        operands.extend(args[1..].iter().map(|&arg| self.operand(arg, part, settle)));
        let (x, y) = (&operands[0], &operands[operands.len() - 1]);
        match op {
            Op::Select => {
                let masks = if y.len() == 2 { self.s.join_words(x[0], x[0]) } else { [x[0]; 2] };
                (0..y.len()).map(|half| self.s.select(masks[half], operands[1][half], y[half])).collect()
            }
            Op::Fma => {
                let dying = [0, 1, 2].map(|i| args[i].is_constant() || self.dies_here(args[i]));
                let dying = [dying[0], dying[1], dying[2] && !(args[2].is_constant() && (dying[0] || dying[1]))];
                let ty = Simd::vector_type(inst.ty);
                (0..x.len()).map(|half| self.s.fma(ty, [0, 1, 2].map(|i| operands[i][half]), dying)).collect()
            }
            Op::IMul if inst.ty == Type::I64 && self.s.widens() => {
                let fit_words = [0, 1].map(|i| self.fits_word(args[i]));
                x.iter().zip(y).map(|(&x, &y)| self.s.multiply_longs([x, y], fit_words)).collect()
            }
            Op::UConvert | Op::SConvert | Op::FConvert => self.resize(op, x),
            _ if signature == Signature::Shift && inst.ty == Type::I64 => {
                let amounts = self.resize(Op::UConvert, y);
                (0..2).map(|half| self.s.apply(op, clif::types::I64X2, x[half], amounts[half])).collect()
            }
            _ => {
                let results: Part =
                    x.iter().zip(y).map(|(&x, &y)| self.s.apply(op, Simd::vector_type(from), x, y)).collect();
                match results[..] {
                    [first, second] if inst.ty == Type::Bool => smallvec![self.s.word_of([first, second], 0)],
                    _ => results,
                }
            }
        }
    }

    /// Whether the high word of an `I64` is plainly zero.
    fn fits_word(&self, value: Value) -> bool {
        let is_small = |value: Value| self.function.bits(value).is_some_and(|bits| bits <= u32::MAX.into());
        match (self.function.op(value), self.function.args(value)) {
            (Some(Op::UConvert), _) => true,
            (Some(Op::And), &[_, mask]) => is_small(mask),
            (Some(Op::UShr), &[_, amount]) => self.function.bits(amount).is_some_and(|amount| amount % 64 >= 32),
            _ => is_small(value),
        }
    }

    pub fn dies_here(&self, value: Value) -> bool {
        let (used, here) = (self.uses[value], self.uses[self.at]);
        used.last as usize <= self.at.index() && used.loop_depth == here.loop_depth && !self.shape(value).is_exact()
    }

    /// Between 32 and 64 bits.
    fn resize(&mut self, op: Op, x: &Part) -> Part {
        match (op, &x[..]) {
            (Op::FConvert, &[first, second]) => smallvec![self.s.doubles_to_floats([first, second])],
            (Op::FConvert, _) => self.s.floats_to_doubles(x[0]).into(),
            (_, &[first, second]) => smallvec![self.s.word_of([first, second], 0)],
            _ => {
                let high = if op == Op::SConvert {
                    self.s.shift(Op::SShr, clif::types::I32X4, x[0], 31)
                } else {
                    self.s.words(0)
                };
                self.s.join_words(x[0], high).into()
            }
        }
    }
}
