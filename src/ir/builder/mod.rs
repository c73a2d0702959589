//! Builds a function in order, folding constants, numbering values and dropping unreachable code as it goes.

mod control;
mod memory;
mod state;

use std::cell::{Cell, Ref, RefCell};
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Constant, Effect, Expr, Function, Location, Op, Range, Type, Value, fold};
use crate::diag::{DebugFlags, config};
pub use memory::Var;
use state::State;

/// A fold builds ops that are folded in turn, some once for each link of a chain. This bounds the recursion.
const DEEPEST_FOLD: u32 = 64;

pub type Values<'b> = SmallVec<[Expr<'b>; 4]>;

/// Methods take `&self`, so that an [`Expr`] can carry the builder and read like arithmetic.
pub struct Builder {
    state: RefCell<State>,
    folds: bool,
    fold_depth: Cell<u32>,
    numbers_values: bool,
}

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// Simplifies unless `CRANEPIPE_DEBUG` says not to.
    pub fn new() -> Self {
        let flags = config().debug;
        Self::with(!flags.contains(DebugFlags::NOOPT), !flags.contains(DebugFlags::NOVN))
    }

    /// Operations on constants alone are folded even without `folds`: lowering relies on constant slots and indices.
    pub fn with(folds: bool, numbers_values: bool) -> Self {
        Self { state: RefCell::default(), folds, fold_depth: Cell::new(0), numbers_values }
    }

    pub fn finish(self) -> Function {
        self.state.into_inner().function
    }

    /// Makes room for a copy of `source`.
    pub(super) fn reserve(&self, source: &Function) {
        let State { function, constants, numbered, numbered_order, ranges, .. } = &mut *self.state.borrow_mut();
        function.insts.reserve(source.len());
        function.operands.reserve(source.operands.len());
        function.names.reserve(source.names.len());
        constants.reserve(source.constants.len());
        if self.numbers_values {
            numbered.reserve(source.len());
            numbered_order.reserve(source.len());
        }
        ranges.reserve(if self.folds { source.len() } else { 0 });
    }

    /// What has been built so far. Let go of it before building more.
    pub fn function(&self) -> Ref<'_, Function> {
        Ref::map(self.state.borrow(), |state| &state.function)
    }

    pub fn expr(&self, value: Value) -> Expr<'_> {
        Expr { b: self, value }
    }

    /// False after a jump: instructions are then dropped, and their values are zero.
    pub fn is_reachable(&self) -> bool {
        !self.state.borrow().unreachable
    }

    /// Marks the instructions that follow, and returns the location that held before.
    pub fn set_location(&self, location: Location) -> Location {
        std::mem::replace(&mut self.state.borrow_mut().location, location)
    }

    pub fn location(&self) -> Location {
        self.state.borrow().location
    }

    /// The first name that a value is given stays.
    pub fn name(&self, value: Expr<'_>, name: &Arc<str>) {
        if !value.value.is_constant() {
            self.state.borrow_mut().function.names.entry(value.value).or_insert_with(|| name.clone());
        }
    }

    pub fn constant(&self, constant: Constant) -> Expr<'_> {
        let State { constants, function, .. } = &mut *self.state.borrow_mut();
        self.expr(*constants.entry(constant).or_insert_with(|| {
            function.constants.push(constant);
            Value::constant(function.constants.len() - 1)
        }))
    }

    /// A constant of any type from its bits.
    pub fn bits(&self, ty: Type, bits: u64) -> Expr<'_> {
        self.constant(Constant::new(ty, bits))
    }

    pub fn zero(&self, ty: Type) -> Expr<'_> {
        self.bits(ty, 0)
    }

    pub fn float(&self, ty: Type, value: f64) -> Expr<'_> {
        self.constant(Constant::float(ty, value))
    }

    pub fn bool(&self, value: bool) -> Expr<'_> {
        self.bits(Type::Bool, value.into())
    }

    pub fn u32(&self, value: u32) -> Expr<'_> {
        self.bits(Type::I32, value.into())
    }

    pub fn i32(&self, value: i32) -> Expr<'_> {
        self.u32(value as u32)
    }

    pub fn u64(&self, value: u64) -> Expr<'_> {
        self.bits(Type::I64, value)
    }

    pub fn f32(&self, value: f32) -> Expr<'_> {
        self.bits(Type::F32, value.to_bits().into())
    }

    /// Adds any instruction but the structural ones.
    pub fn op<'b>(&'b self, op: Op, ty: Type, args: &[Expr<'b>]) -> Expr<'b> {
        if !self.is_reachable() {
            return self.zero(ty);
        }
        let mut args: SmallVec<[Value; 4]> = args.iter().map(|arg| arg.value).collect();
        // Constants sort last, which halves the patterns to look for.
        if op.info().commutes && args[0] > args[1] {
            args.swap(0, 1);
        }
        let folded = fold::constants(self, op, ty, &args);
        if let Some(simpler) = folded.or_else(|| self.simplify(op, ty, &args)) {
            return simpler;
        }
        let range = (self.folds && ty.is_int()).then(|| fold::range(self, op, ty, &args));
        if let Some(only) = range.and_then(Range::single).filter(|_| op.is_lanewise()) {
            return self.bits(ty, only);
        }
        let state = &mut *self.state.borrow_mut();
        let is_numbered = self.numbers_values && op.effect() == Effect::Pure && args.len() <= 3;
        let value = if is_numbered { state.number(op, ty, &args) } else { state.push(op, ty, &args) };
        if let Some(range) = range.filter(|&range| range != Range::full(ty)) {
            state.narrow(value, range);
        }
        self.expr(value)
    }

    fn simplify(&self, op: Op, ty: Type, args: &[Value]) -> Option<Expr<'_>> {
        let depth = Some(self.fold_depth.get()).filter(|&depth| self.folds && depth < DEEPEST_FOLD)?;
        self.fold_depth.set(depth + 1);
        let simpler = fold::simplify(self, op, ty, args);
        self.fold_depth.set(depth);
        simpler
    }

    /// What is known here of an integer or boolean.
    pub fn range(&self, value: Value) -> Range {
        let state = self.state.borrow();
        match state.function.bits(value) {
            Some(bits) => Range::exactly(bits),
            None => state
                .ranges
                .get(value.index())
                .copied()
                .flatten()
                .unwrap_or_else(|| Range::full(state.function.ty(value))),
        }
    }

    /// Promises that an integer stays within `range` on every lane, for the rest of this arm.
    pub fn assume(&self, value: Expr<'_>, range: Range) {
        if self.folds && self.is_reachable() && !value.value.is_constant() {
            self.state.borrow_mut().narrow(value.value, range);
        }
    }

    /// Adds an instruction that has no value.
    pub fn effect<'b>(&'b self, op: Op, args: &[Expr<'b>]) {
        self.op(op, Type::Void, args);
    }

    /// Adds an instruction and its `Result`s.
    pub fn op_with_results<'b>(&'b self, op: Op, args: &[Expr<'b>], types: &[Type]) -> Values<'b> {
        let producer = self.op(op, Type::Void, args);
        (0..).zip(types).map(|(number, &ty)| self.op(Op::Result(number), ty, &[producer])).collect()
    }

    pub fn arg(&self, number: u8) -> Expr<'_> {
        self.op(Op::Arg(number), Type::I64, &[])
    }

    pub fn lane(&self) -> Expr<'_> {
        self.op(Op::Lane, Type::I32, &[])
    }

    pub fn active(&self) -> Expr<'_> {
        self.op(Op::Active, Type::Bool, &[])
    }

    pub fn call<'b>(&'b self, target: Expr<'b>, user: Expr<'b>, operands: &[Expr<'b>], results: u8) -> Values<'b> {
        let args = [&[target, user], operands].concat();
        self.op_with_results(Op::Call(results), &args, &vec![Type::I32; results.into()])
    }
}
