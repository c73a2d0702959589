//! Work on one lane at a time, with vectors laid out in rows of scratch memory.

use cranelift_codegen::ir::types::{I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::values::halves;
use super::{Emitter, Regs};
use crate::ir::{LANES, Value};
use crate::jit::simd::Address;

pub const ROW_BYTES: i32 = crate::ir::ROW_BYTES as i32;
/// The dispatcher's own. The others follow it, and are free again after each instruction.
pub const COUNTER_ROW: i32 = -1;
/// Enough for the offsets of a group and sixteen members.
pub const RESERVED_BYTES: i32 = 18 * ROW_BYTES;

/// A value from which single lanes can be read.
#[derive(Clone, Copy)]
pub enum Spilled {
    Uniform(clif::Value),
    /// From this row on, one for each word.
    Rows {
        first: i32,
        long: bool,
    },
}

impl Emitter<'_> {
    pub fn row_at(&self, row: i32) -> Address {
        self.scratch_at(self.scratch.rows + (row - COUNTER_ROW) * ROW_BYTES)
    }

    pub fn write_row(&mut self, row: i32, registers: &[clif::Value]) {
        for (part, &register) in (0..).zip(registers) {
            self.s.store(register, self.row_at(row).plus(part * self.s.width.bytes() as i32));
        }
    }

    /// Puts 64-bit lanes in their natural order.
    pub fn write_long_row(&mut self, row: i32, registers: &[clif::Value]) {
        let quads = self.s.width.quads();
        for (index, &register) in registers.iter().enumerate() {
            for quad in 0..quads {
                let pair = self.s.quad(register, quad);
                let first_lane = (index / 2 * quads + quad) * 4 + index % 2 * 2;
                self.s.store_front(16, pair, self.row_at(row).plus(8 * first_lane as i32));
            }
        }
    }

    pub fn read_row(&mut self, row: i32) -> Regs {
        self.each_part(|e, part| e.s.load(I32X4, e.row_at(row).plus((part * e.s.width.bytes()) as i32)))
    }

    /// Takes rows from `next_row` on.
    pub fn spill(&mut self, value: Value, next_row: &mut i32) -> Spilled {
        if self.variance.is_uniform(value) {
            return Spilled::Uniform(self.scalar_bits(value));
        }
        let first = *next_row;
        for word in self.words(value, true) {
            self.write_row(*next_row, &word);
            *next_row += 1;
        }
        Spilled::Rows { first, long: halves(self.function.ty(value)) == 2 }
    }

    /// Where a lane, given as an `I32` or `I64`, lies in a row.
    pub fn lane_at(&mut self, row: i32, lane: clif::Value) -> Address {
        if let Some(lane) = self.s.small_constant(lane) {
            return self.row_at(row).plus(4 * lane);
        }
        let lane = if self.s.type_of(lane) == I64 { lane } else { self.s.b.ins().uextend(I64, lane) };
        let bytes = self.s.b.ins().ishl_imm_u(lane, 2);
        self.s.index(self.row_at(row), bytes)
    }

    /// `base` plus a lane's offset.
    pub fn lane_address(&mut self, base: Address, offsets: Spilled, lane: clif::Value) -> Address {
        let offset = match offsets {
            Spilled::Uniform(offset) => offset,
            Spilled::Rows { first, .. } => {
                let at = self.lane_at(first, lane);
                self.s.load_offset(at)
            }
        };
        self.s.index(base, offset)
    }

    /// As an integer.
    pub fn read_lane(&mut self, spilled: Spilled, lane: clif::Value) -> clif::Value {
        let (at, long) = match spilled {
            Spilled::Uniform(scalar) => return scalar,
            Spilled::Rows { first, long } => (self.lane_at(first, lane), long),
        };
        let low = self.s.load(I32, at);
        if !long {
            return low;
        }
        let high = self.s.load(I32, at.plus(ROW_BYTES));
        let (low, high) = (self.s.b.ins().uextend(I64, low), self.s.b.ins().uextend(I64, high));
        let high = self.s.b.ins().ishl_imm_u(high, 32);
        self.s.b.ins().bor(low, high)
    }

    pub fn write_lane(&mut self, row: i32, lane: clif::Value, mut integer: clif::Value) {
        let at = self.lane_at(row, lane);
        if self.s.type_of(integer) == I64 {
            let high = self.s.b.ins().ushr_imm_u(integer, 32);
            let high = self.s.b.ins().ireduce(I32, high);
            self.s.store(high, at.plus(ROW_BYTES));
            integer = self.s.b.ins().ireduce(I32, integer);
        }
        self.s.store(integer, at);
    }

    /// [`Self::for_each_lane`] for a `body` so short that the loop would cost more: a full mask gets sixteen copies.
    pub fn for_each_lane_unrolled(&mut self, mask: Option<&Regs>, body: impl Fn(&mut Self, clif::Value)) {
        let unrolled = |e: &mut Self| {
            for lane in 0..LANES as i64 {
                let lane = e.s.int(I64, lane);
                body(e, lane);
            }
        };
        let Some(mask) = mask else { return unrolled(self) };
        let full = |e: &mut Self, otherwise| {
            e.require(std::iter::empty(), Some(mask.clone()), otherwise);
            unrolled(e)
        };
        self.quickly_or_slowly(false, full, |e| e.for_each_lane(Some(mask), false, &body));
    }

    /// Runs `body` for each lane of `mask`, from the lowest. `body` reads no IR value.
    pub fn for_each_lane(&mut self, mask: Option<&Regs>, cold: bool, body: impl FnOnce(&mut Self, clif::Value)) {
        let lanes = self.lane_bits(mask);
        let lanes = self.s.b.ins().uextend(I64, lanes);
        let [round, done] = [(); 2].map(|()| self.s.b.create_block());
        if cold {
            self.s.b.set_cold_block(round);
        }
        let left = self.s.b.append_block_param(round, I64);
        self.s.b.ins().brif(lanes, round, &[lanes.into()], done, &[]);
        self.s.b.switch_to_block(round);
        let lane = self.s.b.ins().ctz(left);
        body(self, lane);
        let below = self.s.b.ins().iadd_imm_s(left, -1);
        let rest = self.s.b.ins().band(left, below);
        self.s.b.ins().brif(rest, round, &[rest.into()], done, &[]);
        self.s.b.seal_block(round);
        self.enter(done);
    }
}
