//! A copy of a subgroup's variables in scratch memory, which the debugger reads while the shader waits.

use rustc_hash::FxHashMap;

use crate::diag::debugger::program::{SLOT_BYTES, Slots};
use crate::ir::{AccessFlags, Builder, Expr, Local, Type};

/// How many elements of an array, or scalars of a value, are copied.
const MAX_SLOTS: u32 = 1024;
/// The most that the mirrors of one workgroup take. Variables past it show as unavailable.
const MAX_BYTES: u32 = 64 << 20;

/// Hands out slots before any code is built, since the size of a mirror is part of its address.
pub struct Plan {
    bytes: u32,
    subgroups: u32,
    pub locals: FxHashMap<Local, Slots>,
}

impl Plan {
    pub fn new(subgroups: u32) -> Plan {
        Plan { bytes: 0, subgroups, locals: FxHashMap::default() }
    }

    pub fn allocate(&mut self, wanted: u32) -> Slots {
        let count = wanted.min(MAX_SLOTS).min((MAX_BYTES / self.subgroups - self.bytes) / SLOT_BYTES);
        let offset = self.bytes;
        self.bytes += count * SLOT_BYTES;
        Slots { offset, count, known: None }
    }

    /// Slots that may be without a value.
    pub fn allocate_optional(&mut self, wanted: u32) -> Slots {
        let (values, flags) = (self.allocate(wanted), self.allocate(wanted));
        Slots { offset: values.offset, count: flags.count, known: Some(flags.offset) }
    }

    pub fn local(&mut self, local: Local, length: u32) -> Slots {
        let slots = self.locals.get(&local).copied().unwrap_or_else(|| self.allocate(length));
        self.locals.insert(local, slots);
        slots
    }

    pub fn mirror<'b>(&self, b: &'b Builder, subgroup: Expr<'b>) -> Mirror<'b> {
        Mirror { base: b.scratch(self.bytes * self.subgroups), start: subgroup * self.bytes }
    }
}

#[derive(Clone, Copy)]
pub struct Mirror<'b> {
    base: Expr<'b>,
    /// The offset of the running subgroup's mirror.
    start: Expr<'b>,
}

impl<'b> Mirror<'b> {
    pub fn address(self) -> Expr<'b> {
        self.base + self.start.uconvert(Type::I64)
    }

    pub fn store(self, slots: Slots, index: Expr<'b>, value: Expr<'b>) {
        let b = value.b;
        let bits = match value.ty() {
            Type::Bool => value.select(b.u32(1), 0),
            ty => value.bitcast(ty.as_int()),
        };
        let offset = self.start + index * SLOT_BYTES + b.lane() * 4 + slots.offset;
        let store = |offset, word: Expr<'b>| {
            b.store(AccessFlags::OWNED, self.base, offset, index.ult(slots.count), word.uconvert(Type::I32));
        };
        store(offset, bits);
        if bits.ty() == Type::I64 {
            store(offset + SLOT_BYTES / 2, bits >> 32);
        }
    }

    /// Stores to slots that may be without a value, and says whether this is one.
    pub fn assign(self, slots: Slots, index: u32, value: Expr<'b>, is_known: bool) {
        let b = value.b;
        self.store(slots, b.u32(index), value);
        slots.flags().inspect(|&flags| self.store(flags, b.u32(index), b.bool(is_known)));
    }

    pub fn clear(self, slots: Slots, ty: Type) {
        let b = self.base.b;
        match slots.count {
            1 => self.store(slots, b.u32(0), b.zero(ty)),
            count => b.for_range(b.u32(0), count, 1, |index, _| self.store(slots, index, b.zero(ty))),
        }
    }
}
