//! Turns arrays and tables into accesses from a uniform base.
//!
//! An array's element is a row of sixteen lanes, so that a uniform index makes a plain vector access. Two more rows
//! follow: one of zeros for reads past the end, and one that swallows writes.

use rustc_hash::FxHashMap;

use crate::ir::variance::Variance;
use crate::ir::{AccessFlags, Builder, Expr, Function, LANES, Local, LocalData, Op, Replay, Table, Type, Value};

/// Up to this length, comparing the index with each position beats a gather or scatter by more than it loses where the
/// lanes turn out to agree. The optimiser's limit is lower: it weighs registers against memory, for uniform indices too.
const SHORT_ARRAY: u32 = 12;
const OWN: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);

/// Constant data that the code points into.
pub type Tables = Vec<Box<[u32]>>;

pub struct Lowering<'a, 'b> {
    function: &'a Function,
    variance: &'a Variance<'a>,
    b: &'b Builder,
    tables: &'a mut Tables,
    table_addresses: FxHashMap<Table, u64>,
    offsets: Vec<u32>,
    frame_bytes: u32,
    /// Where the arrays of the running subgroup lie, and of the code outside `Subgroups`.
    frame: Expr<'b>,
    outer_frame: Expr<'b>,
    /// The `End` of the `Subgroups` whose subgroups each have a frame.
    subgroups_end: Option<Value>,
}

impl<'a, 'b> Lowering<'a, 'b> {
    pub fn new(function: &'a Function, variance: &'a Variance, b: &'b Builder, tables: &'a mut Tables) -> Self {
        let mut frame_bytes = 0u32;
        let place = |local: &LocalData| {
            let end = frame_bytes.saturating_add(local.len.saturating_add(2).saturating_mul(row_bytes(local.ty)));
            std::mem::replace(&mut frame_bytes, end)
        };
        let offsets = function.locals.iter().map(place).collect();
        let frame = b.scratch(frame_bytes);
        let mut lowering = Self {
            function,
            variance,
            b,
            tables,
            table_addresses: FxHashMap::default(),
            offsets,
            frame_bytes,
            frame,
            outer_frame: frame,
            subgroups_end: None,
        };
        lowering.clear_frames(1);
        lowering
    }

    /// Zeroes, from `self.frame` on, what the function could read before it writes or clears it.
    fn clear_frames(&mut self, count: u32) {
        let (b, function, first_frame) = (self.b, self.function, self.frame);
        let mut cleared_first = FxHashMap::default();
        for (_, inst) in function.iter() {
            match inst.op {
                Op::Clear(local) => _ = cleared_first.entry(local).or_insert(true),
                Op::Get(local) | Op::Set(local) => _ = cleared_first.entry(local).or_insert(false),
                _ => {}
            }
        }
        if cleared_first.is_empty() {
            return;
        }
        b.for_range(b.u32(0), count, 1, |frame, _| {
            self.frame = first_frame + (frame * self.frame_bytes).uconvert(Type::I64);
            for (&local, &cleared) in &cleared_first {
                let len = function.local(local).len;
                self.clear(local, if cleared { len } else { 0 }, len.saturating_add(1));
            }
        });
        self.frame = first_frame;
    }

    /// Copies any other instruction, and gives each subgroup a frame of its own where barriers interleave them.
    pub fn copy(&mut self, value: Value, args: &[Expr<'b>], replay: &mut Replay<'_, 'b>) {
        let function = self.function;
        if let Op::Subgroups(most) = function.inst(value).op
            && function.contains(|op| op == Op::Barrier)
        {
            self.frame = self.b.scratch(most.saturating_mul(self.frame_bytes));
            self.clear_frames(most);
            replay.copy_with(value, args);
            self.frame = self.frame + (replay.projections()[0] * self.frame_bytes).uconvert(Type::I64);
            self.subgroups_end = Some(function.partners()[value.index()]);
            return;
        }
        replay.copy_with(value, args);
        if self.subgroups_end == Some(value) {
            self.frame = self.outer_frame;
        }
    }

    pub fn lower(&mut self, value: Value, args: &[Expr<'b>]) -> Expr<'b> {
        let inst = self.function.inst(value);
        let uniform_index = self.function.args(value).first().is_some_and(|&index| self.variance.is_uniform(index));
        match inst.op {
            Op::Get(local) => return self.get(local, args[0], uniform_index),
            Op::Set(local) => self.set(local, args[0], uniform_index, args[1]),
            Op::Clear(local) => self.clear(local, 0, self.function.local(local).len),
            Op::Lookup(table) => return self.look_up(table, inst.ty, args[0], uniform_index),
            op => unreachable!("{op} is no array op"),
        }
        self.b.zero(Type::Void)
    }

    fn offset(&self, local: Local, row: Expr<'b>) -> Expr<'b> {
        let bytes = row_bytes(self.function.local(local).ty);
        let (lane, start) = (self.b.lane() * (bytes / LANES as u32), self.offsets[local.0 as usize]);
        match row.made_by(Op::IAdd) {
            _ if row.value.is_constant() => lane + (row * bytes + start),
            // Neighbouring elements then share their address.
            Some([first, step]) if step.as_bits().is_some_and(|step| step < 1 << 16) => {
                (first << bytes.ilog2()) + lane + (step * bytes + start)
            }
            _ => (row << bytes.ilog2()) + lane + start,
        }
    }

    fn get(&self, local: Local, index: Expr<'b>, uniform_index: bool) -> Expr<'b> {
        let (b, data) = (self.b, self.function.local(local));
        if !uniform_index && data.len <= SHORT_ARRAY {
            let pick = |other, row| index.equals(row).select(self.get(local, b.u32(row), true), other);
            return (0..data.len).fold(b.zero(data.ty), pick);
        }
        let row = if data.stays_in_range { index } else { index.umin(data.len) };
        let load = |ty| b.load(ty, OWN, self.frame, self.offset(local, row), true);
        if data.ty == Type::Bool { load(Type::I32).differs(0) } else { load(data.ty) }
    }

    fn set(&self, local: Local, index: Expr<'b>, uniform_index: bool, value: Expr<'b>) {
        let (b, &LocalData { len, stays_in_range, .. }) = (self.b, self.function.local(local));
        if !uniform_index && len <= SHORT_ARRAY {
            for row in (0..len).map(|row| b.u32(row)) {
                self.set(local, row, true, index.equals(row).select(value, self.get(local, row, true)));
            }
            return;
        }
        let value = if value.ty() == Type::Bool { value.select(b.u32(1), 0) } else { value };
        let row = if stays_in_range { index } else { index.ult(len).select(index, len.saturating_add(1)) };
        b.store(OWN, self.frame, self.offset(local, row), true, value);
    }

    fn clear(&self, local: Local, from: u32, to: u32) {
        let (b, ty) = (self.b, self.function.local(local).ty);
        let clear_row =
            |row| b.store(OWN, self.frame, self.offset(local, row), true, b.zero(ty.as_int().max(Type::I32)));
        if to - from <= SHORT_ARRAY {
            (from..to).for_each(|row| clear_row(b.u32(row)));
        } else {
            b.for_range(b.u32(from), to, 1, |row, _| clear_row(row));
        }
    }

    fn look_up(&mut self, table: Table, ty: Type, index: Expr<'b>, uniform_index: bool) -> Expr<'b> {
        let (b, words) = (self.b, self.function.table(table));
        let address = *self.table_addresses.entry(table).or_insert_with(|| {
            self.tables.push(words.iter().copied().chain([0; 2 * LANES]).collect());
            self.tables[self.tables.len() - 1].as_ptr() as u64
        });
        let flags = AccessFlags::CONSTANT | AccessFlags::SAFE;
        let load = |flags, index: Expr<'b>| b.load(ty, flags, b.u64(address), index << 2, true);
        match words.len() {
            0..LANES if !uniform_index => load(flags, b.lane()).shuffle(index.umin(LANES - 1)),
            LANES if !uniform_index => index.ult(LANES).select(load(flags, b.lane()).shuffle(index), 0),
            len => load(flags | AccessFlags::TABLE, index.umin(len)),
        }
    }
}

fn row_bytes(ty: Type) -> u32 {
    ty.bytes().max(4) * LANES as u32
}
