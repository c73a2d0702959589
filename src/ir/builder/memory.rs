//! Locals, tables, scratch, and accesses to memory.

use std::sync::Arc;

use super::Builder;
use crate::ir::{Access, AccessFlags, AtomicOp, Expr, Local, LocalData, Op, Operand, Table, Type};

impl Builder {
    pub fn local(&self, ty: Type, len: u32, name: Option<Arc<str>>) -> Local {
        self.local_like(LocalData { ty, len, name, stays_in_range: false })
    }

    pub fn local_like(&self, data: LocalData) -> Local {
        let locals = &mut self.state.borrow_mut().function.locals;
        locals.push(data);
        Local(locals.len() as u32 - 1)
    }

    pub fn assume_in_range(&self, local: Local) {
        self.state.borrow_mut().function.locals[local.0 as usize].stays_in_range = true;
    }

    pub fn get<'b>(&'b self, local: Local, index: impl Operand<'b>) -> Expr<'b> {
        let ty = self.function().local(local).ty;
        self.op(Op::Get(local), ty, &[index.typed(self, Type::I32)])
    }

    pub fn set<'b>(&'b self, local: Local, index: impl Operand<'b>, value: Expr<'b>) {
        self.effect(Op::Set(local), &[index.typed(self, Type::I32), value]);
    }

    /// A mutable scalar, which promotion turns into parameters and results.
    pub fn var<'b>(&'b self, initial: Expr<'b>) -> Var<'b> {
        let var = Var { b: self, local: self.local(initial.ty(), 1, None) };
        var.set(initial);
        var
    }

    pub fn table(&self, words: Arc<[u32]>) -> Table {
        let tables = &mut self.state.borrow_mut().function.tables;
        let known = tables.iter().position(|table| *table == words);
        Table(known.unwrap_or_else(|| {
            tables.push(words);
            tables.len() - 1
        }) as u32)
    }

    /// Sets aside scratch memory, 64-byte aligned, and returns its offset for `Op::Scratch`.
    pub fn reserve_scratch(&self, bytes: u32) -> u32 {
        let used = &mut self.state.borrow_mut().function.scratch_bytes;
        std::mem::replace(used, used.saturating_add(bytes.saturating_add(63) & !63))
    }

    /// The address of new scratch memory.
    pub fn scratch(&self, bytes: u32) -> Expr<'_> {
        self.op(Op::Scratch(self.reserve_scratch(bytes)), Type::I64, &[])
    }

    /// Loads any type but `Bool`.
    pub fn load<'b>(
        &'b self,
        ty: Type,
        flags: AccessFlags,
        base: Expr<'b>,
        offset: impl Operand<'b>,
        guard: impl Operand<'b>,
    ) -> Expr<'b> {
        let op = Op::Load(Access { bytes: ty.bytes() as u8, flags });
        let args = [base, offset.typed(self, Type::I32), guard.typed(self, Type::Bool)];
        match ty.bytes() {
            1 | 2 => self.op(op, Type::I32, &args).uconvert(ty.as_int()).bitcast(ty),
            _ => self.op(op, ty, &args),
        }
    }

    /// Reads a field of a structure that is always valid and does not change while the function runs.
    pub fn field<'b>(&'b self, ty: Type, base: Expr<'b>, offset: usize) -> Expr<'b> {
        self.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, base, offset as u32, true)
    }

    /// Stores any type but `Bool`.
    pub fn store<'b>(
        &'b self,
        flags: AccessFlags,
        base: Expr<'b>,
        offset: impl Operand<'b>,
        guard: impl Operand<'b>,
        value: Expr<'b>,
    ) {
        let ty = value.ty();
        let value = if ty.bytes() < 4 { value.bitcast(ty.as_int()).uconvert(Type::I32) } else { value };
        let args = [base, offset.typed(self, Type::I32), guard.typed(self, Type::Bool), value];
        self.effect(Op::Store(Access { bytes: ty.bytes() as u8, flags }), &args);
    }

    /// `operands` is the 32- or 64-bit value, and then the expected one for `CompareExchange`.
    pub fn atomic<'b>(
        &'b self,
        op: AtomicOp,
        flags: AccessFlags,
        [base, offset, guard]: [Expr<'b>; 3],
        operands: &[Expr<'b>],
    ) -> Expr<'b> {
        let ty = operands[0].ty();
        let args = [&[base, offset, guard], operands].concat();
        self.op(Op::Atomic(op, Access { bytes: ty.bytes() as u8, flags }), ty, &args)
    }
}

#[derive(Clone, Copy)]
pub struct Var<'b> {
    b: &'b Builder,
    local: Local,
}

impl<'b> Var<'b> {
    pub fn get(self) -> Expr<'b> {
        self.b.get(self.local, 0)
    }

    pub fn set(self, value: Expr<'b>) {
        self.b.set(self.local, 0, value);
    }
}
