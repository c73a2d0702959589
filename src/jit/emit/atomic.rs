//! Atomics, one lane after another. Memory that only this thread touches needs no locked instruction.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32X4};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData};

use super::rows::Spilled;
use super::values::{halves, scalar_type};
use super::{Emitter, Regs};
use crate::ir::{AccessFlags, AtomicOp, Op, Type};
use crate::jit::Note;
use crate::jit::analysis::access::Group;
use crate::jit::simd::{Address, Simd};

const RESULT_ROW: i32 = 1;

/// Ops that seldom change the value have none: a plain load can tell, and leaves the cache line with its other readers.
fn locked_instruction(op: AtomicOp) -> Option<AtomicRmwOp> {
    match op {
        AtomicOp::Add => Some(AtomicRmwOp::Add),
        AtomicOp::Xor => Some(AtomicRmwOp::Xor),
        AtomicOp::Exchange => Some(AtomicRmwOp::Xchg),
        _ => None,
    }
}

impl Emitter<'_> {
    pub fn atomic(&mut self, op: AtomicOp, group: &Group) {
        self.note(Note::LaneLoop);
        let member = &group.members[0];
        let (ty, wanted) = (self.function.ty(member.value), self.uses[member.value].count > 0);
        let result_rows = RESULT_ROW..RESULT_ROW + halves(ty) as i32;
        let (base, offsets, mut next_row) = (self.base(group), self.spill_offsets(group), result_rows.end);
        let operands = self.function.args(member.value)[3..].iter();
        let operands: Vec<Spilled> = operands.map(|&operand| self.spill(operand, &mut next_row)).collect();
        let mut mask = self.writing_lanes(group);
        if wanted {
            let zeros = Regs::from_elem(self.s.words(0), self.parts());
            result_rows.clone().for_each(|row| self.write_row(row, &zeros));
        }
        // Locked instructions wait for their cache lines one by one, so all lanes ask for theirs first.
        let may_only_read =
            locked_instruction(op).is_none() && !matches!(op, AtomicOp::FAdd | AtomicOp::CompareExchange);
        let is_scattered = self.offset_shape(group).may_be_scattered();
        let is_unshared = group.flags.intersects(AccessFlags::OWNED | AccessFlags::ALONE);
        let may_miss = is_scattered && !is_unshared;
        if self.s.widens() && may_miss && !may_only_read {
            self.for_each_lane(mask.as_ref(), false, |e, lane| {
                let at = e.lane_address(base.plus(member.displacement), offsets, lane);
                e.s.prefetch(at, true);
            });
        }
        if op == AtomicOp::CompareExchange && may_miss && ty == Type::I32 {
            // Lanes that are bound to fail go first, together, and need no lock.
            let found = self.gather(group).swap_remove(0);
            let expected = self.function.args(member.value)[4];
            let matches = self.each_part(|e, part| {
                let x = e.register(expected, part);
                e.s.apply(Op::IEq, I32X4, found[part], x)
            });
            self.write_row(RESULT_ROW, &found);
            mask = self.intersect(mask, Some(matches));
        }
        let update = |e: &mut Self, lane| {
            let at = e.lane_address(base.plus(member.displacement), offsets, lane);
            let operands: Regs = operands.iter().map(|&operand| e.read_lane(operand, lane)).collect();
            let old = if is_unshared {
                let old = e.s.load(scalar_type(ty), at);
                let new = e.updated(op, ty, old, &operands);
                e.s.store(new, at);
                old
            } else {
                e.locked(op, ty, at, &operands)
            };
            if wanted {
                e.write_lane(RESULT_ROW, lane, old);
            }
        };
        if is_unshared && ty == Type::I32 {
            self.for_each_lane_unrolled(mask.as_ref(), update);
        } else {
            self.for_each_lane(mask.as_ref(), false, update);
        }
        if wanted {
            let words: Vec<Regs> = result_rows.map(|row| self.read_row(row)).collect();
            let registers = self.join_words(&words);
            self.define(member.value, registers);
        }
    }

    fn updated(&mut self, op: AtomicOp, ty: Type, old: clif::Value, operands: &[clif::Value]) -> clif::Value {
        match op.arithmetic() {
            None if op == AtomicOp::Exchange => operands[0],
            None => {
                let expected = self.scalar_op(Op::IEq, I8, &[old, operands[1]]);
                self.s.b.ins().select(expected, operands[0], old)
            }
            Some(op) if ty.is_float() => {
                let (vector, old, operand) = (Simd::vector_type(ty), self.s.splat(old), self.s.splat(operands[0]));
                let mut new = self.s.apply(op, vector, operand, old);
                if op != Op::FAdd {
                    let old_is_nan = self.s.apply(Op::FNe, vector, old, old);
                    new = self.s.select(old_is_nan, operand, new);
                }
                let new = self.s.settle_nan(vector, new);
                self.s.lane(new, scalar_type(ty), 0)
            }
            Some(op) => self.scalar_op(op, scalar_type(ty), &[old, operands[0]]),
        }
    }

    fn locked(&mut self, op: AtomicOp, ty: Type, at: Address, operands: &[clif::Value]) -> clif::Value {
        let (flags, pointer) = (MemFlagsData::new().with_notrap(), self.s.pointer(at));
        if let Some(locked) = locked_instruction(op) {
            return self.s.b.ins().atomic_rmw(scalar_type(ty), flags, locked, pointer, operands[0]);
        }
        if op == AtomicOp::CompareExchange {
            return self.s.b.ins().atomic_cas(flags, pointer, operands[1], operands[0]);
        }
        let [attempt, swap, done] = [(); 3].map(|()| self.s.b.create_block());
        self.s.b.ins().jump(attempt, &[]);
        self.s.b.switch_to_block(attempt);
        let old = self.s.load(scalar_type(ty), at);
        let new = self.updated(op, ty, old, operands);
        let changes = self.s.b.ins().icmp(IntCC::NotEqual, new, old);
        self.s.b.ins().brif(changes, swap, &[], done, &[]);
        self.enter(swap);
        let found = self.s.b.ins().atomic_cas(flags, pointer, old, new);
        let swapped = self.s.b.ins().icmp(IntCC::Equal, found, old);
        self.s.b.ins().brif(swapped, done, &[], attempt, &[]);
        self.s.b.seal_block(attempt);
        self.enter(done);
        old
    }
}
