//! Random writes, each to a place that makes no race.

use cranepipe::ir::{AccessFlags, AtomicOp, Expr, Op, Type};

use super::{COUNTERS, Generator, INVOCATIONS, OUTPUT_BYTES, OWN_COUNTERS, RECORD_BYTES};

impl<'b> Generator<'b> {
    /// Mixes a value into the invocation's last word.
    pub(super) fn observe(&self, value: Expr<'b>) {
        let word = match value.ty() {
            Type::Bool => value.select(self.b.u32(1), 0),
            ty if ty.bits() == 64 => (value.bitcast(Type::I64) ^ (value.bitcast(Type::I64) >> 29)).uconvert(Type::I32),
            ty => value.bitcast(ty.as_int()).uconvert(Type::I32),
        };
        let (output, offset) = (self.b.arg(1), self.id * RECORD_BYTES + (RECORD_BYTES - 4));
        let earlier = self.b.load(Type::I32, AccessFlags::SAFE, output, offset, true);
        self.b.store(AccessFlags::SAFE, output, offset, true, earlier * 33 + word);
    }

    /// Stores some fields of an array's element.
    pub(super) fn store_element(&mut self) {
        let ty = Some(self.ty()).filter(|&ty| ty != Type::Bool).unwrap_or(Type::F32);
        let fields = self.pick(&[1, 1, 1, 2, 3, 4]);
        let (stride, start) = (ty.bytes() * (fields + u32::from(self.one_in(4))), self.next_array);
        if start + 64 * stride > OUTPUT_BYTES {
            return;
        }
        self.next_array += 64 * stride;
        let index = self.own_index();
        let guard = match self.rng.u32(..3) {
            0 => self.any_value(Type::Bool),
            1 => index.ult(self.value(Type::I32, true, 1) & 63),
            _ => self.b.bool(true),
        };
        let flags = self.pick(&[AccessFlags::SAFE, AccessFlags::SAFE | AccessFlags::OWNED, AccessFlags::empty()]);
        let values: Vec<_> = (0..fields).map(|_| self.any_value(ty)).collect();
        for (field, value) in (0..).zip(values) {
            self.b.store(flags, self.b.arg(1), index * stride + (start + field * ty.bytes()), guard, value);
        }
    }

    /// A loop in which each lane writes along a row of its own, behind, on or ahead of where it reads.
    pub(super) fn rewrite_row(&mut self) {
        const ROW_WORDS: u32 = 16;
        let (b, start) = (self.b, self.next_array);
        if start + 64 * 4 * ROW_WORDS > OUTPUT_BYTES {
            return;
        }
        self.next_array += 64 * 4 * ROW_WORDS;
        let (row, flags) = (self.own_index() * ROW_WORDS, self.pick(&[AccessFlags::SAFE, AccessFlags::empty()]));
        let ahead = if self.one_in(3) { self.any_value(Type::I32) & 5 } else { b.u32(self.rng.u32(..6)) };
        let (rounds, end) = (b.field(Type::I32, b.arg(0), 4 * self.rng.usize(..8)) % 11, self.rng.u32(500..1200));
        let rounds = if self.one_in(3) { rounds.umin(self.any_value(Type::I32) & 15 | 4) } else { rounds };
        let (ty, climbs) = (self.pick(&[Type::I32, Type::I32, Type::I16, Type::I8]), self.one_in(2));
        let (label, params) = b.begin_loop(&[if climbs { b.u32(0) } else { rounds - 1 }, row]);
        let counter = params[0];
        b.break_if(if climbs { counter.uge(rounds) } else { counter.slt(0) }, label, &params[1..]);
        let from = row + self.pick(&[counter + 1, counter + 1, b.u32(12) - counter, (counter * counter) & 15]);
        let word =
            b.load(ty, flags, b.arg(1), from * ty.bytes() + start, from.ult(end)).uconvert(Type::I32) + params[1] * 3;
        let places = [row + ahead + counter, row + counter + self.rng.u32(..6), row + 15 - counter];
        for (to, addend) in places.into_iter().take(self.rng.usize(1..=3)).zip(0u32..) {
            let condition = if self.one_in(4) { (word & 4).equals(0) } else { b.bool(true) };
            let to = if self.one_in(6) { row + (word >> 3 & 15) } else { to };
            let store = || b.store(flags, b.arg(1), to * ty.bytes() + start, to.ult(end), (word + addend).uconvert(ty));
            b.if_then(condition, store);
        }
        b.continue_to(label, &[counter + if climbs { 1 } else { u32::MAX }, word]);
        self.observe(b.end().first().copied().unwrap_or(row));
    }

    /// Neighbouring loads or stores in memory that is the invocation's own.
    pub(super) fn access_record(&mut self) {
        let ty = Some(self.ty()).filter(|&ty| ty != Type::Bool).unwrap_or(Type::I32);
        let guard = if self.one_in(2) { self.any_value(Type::Bool) } else { self.b.bool(true) };
        let (root, count) = match self.rng.u32(..3) {
            0 if ty.bytes() <= 4 => ((self.id + INVOCATIONS * self.rng.u32(16..32)) * 4, 1),
            1 => (self.id * RECORD_BYTES + (self.any_value(Type::I32) & 24), self.rng.u32(1..=3)),
            _ => (self.id * RECORD_BYTES + 8 * self.rng.u32(..3), self.rng.u32(1..=4)),
        };
        let (flags, stores) = (self.pick(&[AccessFlags::SAFE, AccessFlags::empty()]), self.rng.bool());
        let values: Vec<_> = (0..count).map(|_| self.any_value(ty)).collect();
        for (offset, value) in (0..).map(|component| root + component * ty.bytes()).zip(values) {
            if stores {
                self.b.store(flags, self.b.arg(1), offset, guard, value);
            } else {
                self.pool.push((self.b.load(ty, flags, self.b.arg(1), offset, guard), false));
            }
        }
    }

    /// Any atomic, on a word that is the invocation's own.
    pub(super) fn private_atomic(&mut self) {
        let (op, ty) = self.pick(&[
            (AtomicOp::Exchange, Type::F32),
            (AtomicOp::CompareExchange, Type::I32),
            (AtomicOp::CompareExchange, Type::I64),
            (AtomicOp::Add, Type::I64),
            (AtomicOp::SMin, Type::I64),
            (AtomicOp::FAdd, Type::F32),
            (AtomicOp::FAdd, Type::F64),
        ]);
        let operands = [self.value(ty, false, 0), self.value(ty, false, 0)];
        let place = [self.b.arg(1), self.id * RECORD_BYTES + 8 * self.rng.u32(..4), self.any_value(Type::Bool)];
        let flags = self.pick(&[AccessFlags::VOLATILE, AccessFlags::VOLATILE | AccessFlags::OWNED]);
        let old = self.b.atomic(op, flags, place, &operands[..1 + usize::from(op == AtomicOp::CompareExchange)]);
        self.observe(old);
    }

    pub(super) fn atomic(&mut self) {
        const OPS: [AtomicOp; 8] = [
            AtomicOp::Add,
            AtomicOp::And,
            AtomicOp::Or,
            AtomicOp::Xor,
            AtomicOp::UMin,
            AtomicOp::UMax,
            AtomicOp::SMin,
            AtomicOp::SMax,
        ];
        let (b, which) = (self.b, self.rng.usize(..OPS.len()));
        let (operand, guard) = (self.any_value(Type::I32), self.any_value(Type::Bool));
        let apply =
            |offset: Expr<'b>| b.atomic(OPS[which], AccessFlags::VOLATILE, [b.arg(1), offset, guard], &[operand]);
        if self.converged {
            self.pool.push((apply(self.subgroup * 4 + OWN_COUNTERS), false));
        } else {
            let odd = if self.rng.bool() { self.any_value(Type::I32) & 4 } else { b.u32(0) };
            apply(odd + (COUNTERS + 8 * which as u32));
        }
    }

    /// Passes a value to another invocation through shared memory.
    pub(super) fn exchange(&mut self) {
        let (b, flags) = (self.b, AccessFlags::OWNED | AccessFlags::SAFE);
        b.store(flags, self.shared, self.id * 4, true, self.any_value(Type::I32));
        b.effect(Op::Barrier, &[]);
        let from = self.index(false, 1);
        self.pool.push((b.load(Type::I32, flags, self.shared, from * 4, from.ult(self.subgroups * 16)), false));
        b.effect(Op::Barrier, &[]);
    }
}
