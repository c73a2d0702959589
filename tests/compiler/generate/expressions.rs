//! Random values.

use cranepipe::ir::{AccessFlags, Expr, Op, Signature, Type};

use super::{Generator, INPUT_BYTES};
use crate::run::{BARE_BYTES, mix};
use crate::values::{edge_value, shapes};

const READ_ONLY: AccessFlags = AccessFlags::CONSTANT.union(AccessFlags::SAFE);

impl<'b> Generator<'b> {
    pub(super) fn value(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let known: Vec<_> =
            self.pool.iter().filter(|known| known.0.ty() == ty && (known.1 || !uniform)).map(|known| known.0).collect();
        let value = match self.rng.u32(if depth == 0 { 0..6 } else { 0..20 }) {
            0..=2 if !known.is_empty() => return self.pick(&known[known.len().saturating_sub(8)..]),
            0..=4 => return self.b.bits(ty, edge_value(&mut self.rng, ty)),
            5..=7 if ty != Type::Bool => self.input(ty, uniform, depth),
            8 | 9 if !uniform => self.variable(ty, depth),
            10 if depth > 0 => self.across_lanes(ty, uniform, depth - 1),
            18 | 19 if ty == Type::I32 => self.special(uniform, depth - 1),
            11 if ty == Type::I32 => self.index(uniform, depth - 1),
            _ => self.operation(ty, uniform, depth.saturating_sub(1)),
        };
        self.pool.push((value, uniform));
        value
    }

    pub(super) fn any_value(&mut self, ty: Type) -> Expr<'b> {
        let (uniform, depth) = (self.one_in(3), self.rng.u32(1..4));
        self.value(ty, uniform, depth)
    }

    fn operation(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let usable = |(_, result, args): &&(Op, Type, Vec<Type>)| {
            *result == ty && args.iter().all(|arg| self.types.contains(arg))
        };
        let choices: Vec<_> = shapes().iter().filter(usable).collect();
        let (mut op, _, args) = self.pick(&choices).clone();
        if op.info().signature == Signature::Word(2) && !self.one_in(4) {
            op = self.pick(&[Op::IAdd, Op::ISub, Op::IMul, Op::And, Op::Or, Op::Shl, Op::UShr]);
        }
        let args: Vec<_> = args
            .iter()
            .map(|&arg| {
                let uniform = uniform || self.one_in(4);
                self.value(arg, uniform, depth)
            })
            .collect();
        self.b.op(op, ty, &args)
    }

    /// The rarer sources of a word.
    fn special(&mut self, uniform: bool, depth: u32) -> Expr<'b> {
        let (b, index) = (self.b, self.index(uniform, depth));
        match self.rng.u32(..if uniform { 2 } else { 6 }) {
            0 => {
                let table = b.table((0..self.pick(&[3, 16, 40])).map(|_| self.rng.u32(..)).collect());
                b.op(Op::Lookup(table), Type::I32, &[index])
            }
            1 => {
                let address = b.arg(2) + ((index & 1023) * 4).uconvert(Type::I64);
                b.load(Type::I32, AccessFlags::empty(), address, 8, self.value(Type::Bool, uniform, 0))
            }
            2 => {
                let operands = [index, self.value(Type::I64, false, 0)];
                b.call(b.u64(mix as *const () as u64), b.u64(self.rng.u64(..)), &operands, 1)[0]
            }
            3 => {
                let of_quad = b.load(Type::I32, READ_ONLY | AccessFlags::PER_QUAD, b.arg(0), (self.id >> 2) * 8, true);
                let offset = (of_quad & 31) * 4 + (self.id & self.pick(&[0, 3])) * 4;
                b.load(self.pick(&[Type::I32, Type::F32]), READ_ONLY, b.arg(0), offset, true).bitcast(Type::I32)
            }
            4 => {
                let rows: Vec<_> = (0..self.rng.u32(2..6)).map(|row| b.arg(0) + row * 20).collect();
                let words = rows.into_iter().flat_map(|row| [(row, 0), (row, 4)]);
                let load = |(row, word)| b.load(Type::I32, READ_ONLY, row, (index & 31) * 4 + word, true);
                words.map(load).fold(index, |mixed, word| mixed.rotl(3) ^ word)
            }
            _ => self
                .id
                .ult(self.pick(&[15, 16, 32, 33]))
                .select(index, self.id.sgt(self.pick(&[15, 16, 31])).select(self.id, 9)),
        }
    }

    /// The kind of sum that addresses are made of.
    pub(super) fn index(&mut self, uniform: bool, depth: u32) -> Expr<'b> {
        let (id, small) = (self.id, self.pick(&[3u32, 7, 15, 63]));
        let start = match self.rng.u32(if uniform { 0..2 } else { 0..9 }) {
            0 => self.value(Type::I32, uniform, depth) & small,
            1 => self.value(Type::I32, true, 0),
            2 => (id & 7) + (id >> 3) * self.rng.u32(..24),
            3 => id + (self.value(Type::I32, true, depth) & small),
            4 => id % self.rng.u32(1..40),
            5 => id >> self.rng.u32(1..5),
            _ => self.own_index(),
        };
        start * self.pick(&[1, 1, 1, 1, 2, 3, 4]) + self.rng.i32(-2..6)
    }

    /// Below 64, and different for each invocation.
    pub(super) fn own_index(&mut self) -> Expr<'b> {
        let id = self.id;
        match self.rng.u32(..8) {
            0 => self.b.u32(60) - id,
            1 => (id & 7) + (id >> 3) * 10,
            2 => (id & 3) + (id >> 2) * 5,
            3 => (id + (self.b.field(Type::I32, self.b.arg(0), 4) & 31)) % 53,
            4 => id ^ self.rng.u32(..16),
            _ => id,
        }
    }

    fn input(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let index = if depth == 0 {
            self.b.u32(self.rng.u32(..8)) + if uniform { self.subgroup } else { self.id }
        } else {
            self.index(uniform, depth - 1)
        };
        let (count, flags) =
            (self.rng.u32(1..=4), self.pick(&[READ_ONLY, READ_ONLY, AccessFlags::SAFE, AccessFlags::empty()]));
        let elements = self.b.u32(INPUT_BYTES / (ty.bytes() * count));
        let limit =
            if self.one_in(3) { (self.b.field(Type::I32, self.b.arg(0), 0) & 63).umin(elements) } else { elements };
        let edge = self.pick(&[0, BARE_BYTES - (INPUT_BYTES - INPUT_BYTES % (ty.bytes() * count)) as usize]);
        let base = if flags.is_empty() { self.b.arg(2) + edge } else { self.b.arg(0) };
        let index = if self.one_in(4) { elements - 1 - index } else { index };
        for component in 0..count {
            let offset = index * (ty.bytes() * count) + component * ty.bytes();
            self.pool.push((self.b.load(ty, flags, base, offset, index.ult(limit)), uniform));
        }
        self.pool[self.pool.len() - 1].0
    }

    pub(super) fn element(&mut self, len: u32, depth: u32) -> Expr<'b> {
        if len == 1 || self.one_in(2) {
            self.b.u32(self.rng.u32(..len))
        } else {
            self.value(Type::I32, false, depth) & ((len | 7).next_power_of_two() - 1)
        }
    }

    fn variable(&mut self, ty: Type, depth: u32) -> Expr<'b> {
        let choices: Vec<_> = self.locals.iter().copied().filter(|local| local.1 == ty).collect();
        if choices.is_empty() {
            return self.operation(ty, false, depth - 1);
        }
        let (local, _, len) = self.pick(&choices);
        self.b.get(local, self.element(len, depth - 1))
    }

    fn across_lanes(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let value = self.value(ty, false, depth);
        let defined = self.b.active().select(value, self.b.zero(ty));
        match self.rng.u32(if uniform { 0..3 } else { 0..6 }) {
            0 if ty == Type::I32 => self.value(Type::Bool, false, depth).ballot(),
            0 | 1 => value.read_first(),
            2 | 3 => defined.shuffle(self.value(Type::I32, uniform, depth)),
            4 => defined.shuffle(self.b.lane() ^ self.rng.u32(..16)),
            _ => {
                let sources: [usize; 16] = std::array::from_fn(|_| self.rng.usize(..16));
                defined.swizzle(|lane| sources[lane])
            }
        }
    }
}
