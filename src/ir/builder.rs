//! Builds a function in order, folding constants, numbering values and dropping unreachable code as it goes.

use std::cell::{Ref, RefCell};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Access, AccessFlags, AtomicOp, Constant, Effect, Expr, Function, Label, Local, LocalData, Location, Op, Operand,
    Range, Table, Type, Value, fold,
};
use crate::diag::{DebugFlags, config};

pub type Values<'b> = SmallVec<[Expr<'b>; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key(Op, Type, [Value; 3]);

/// A construct that has not met its `End`.
struct Open {
    label: Label,
    op: Op,
    /// False if it stands in unreachable code.
    emitted: bool,
    /// An `If` whose `Else` is still to come, and whether that arm can be reached.
    pending_else: Option<bool>,
    breaks: u32,
    /// The first break's arguments, and whether all later ones gave the same.
    results: SmallVec<[(Value, bool); 4]>,
    numbered_before: usize,
    narrowed_before: usize,
}

#[derive(Default)]
struct State {
    function: Function,
    constants: FxHashMap<Constant, Value>,
    numbered: FxHashMap<Key, Value>,
    numbered_order: Vec<Key>,
    /// By instruction; absent ones are not known. Like value numbers, ranges are forgotten at the end of their arm:
    /// outside it, they would not hold on the lanes that did not enter.
    ranges: Vec<Option<Range>>,
    /// What each change to `ranges` replaced.
    narrowed: Vec<(Value, Option<Range>)>,
    open: Vec<Open>,
    unreachable: bool,
    location: Location,
}

/// Methods take `&self`, so that an [`Expr`] can carry the builder and read like arithmetic.
pub struct Builder {
    state: RefCell<State>,
    folds: bool,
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
        Self { state: RefCell::default(), folds, numbers_values }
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
        if let Some(simpler) = folded.or_else(|| self.folds.then(|| fold::simplify(self, op, ty, &args))?) {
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

    pub fn begin_block(&self) -> Label {
        self.state.borrow_mut().open(Op::Block, &[], None)
    }

    pub fn begin_if(&self, condition: Expr<'_>) -> Label {
        let known = condition.as_bits();
        let mut state = self.state.borrow_mut();
        let Some(bits) = known else { return state.open(Op::If, &[condition.value], Some(true)) };
        let label = state.open(Op::Block, &[], Some(bits == 0));
        state.unreachable |= bits == 0;
        label
    }

    /// An arm that is still reachable here, or at [`Self::end`], breaks to its own construct with no values.
    pub fn begin_else(&self) {
        self.state.borrow_mut().begin_else();
    }

    /// Returns the loop's label and parameters. A round that reaches the `End` leaves the loop.
    pub fn begin_loop<'b>(&'b self, initial: &[Expr<'b>]) -> (Label, Values<'b>) {
        let args: SmallVec<[Value; 4]> = initial.iter().map(|value| value.value).collect();
        let label = self.state.borrow_mut().open(Op::Loop, &args, None);
        let param = |(number, value): (u32, &Expr)| self.op(Op::Param(number), value.ty(), &[self.expr(label.0)]);
        (label, (0..).zip(initial).map(param).collect())
    }

    /// Returns the label and the subgroup's index. `count` is from one to `most`.
    pub fn begin_subgroups<'b>(&'b self, count: Expr<'b>, most: u32) -> (Label, Expr<'b>) {
        let label = self.state.borrow_mut().open(Op::Subgroups(most), &[count.value], None);
        let index = self.op(Op::Param(0), Type::I32, &[self.expr(label.0)]);
        self.assume(index, Range::between(0, most.saturating_sub(1).into()));
        (label, index)
    }

    /// Closes the innermost construct and returns its results: none if nothing breaks to it.
    pub fn end(&self) -> Values<'_> {
        self.state.borrow_mut().end().into_iter().map(|value| self.expr(value)).collect()
    }

    pub fn break_to(&self, label: Label, results: &[Expr<'_>]) {
        let args: SmallVec<[Value; 4]> = results.iter().map(|value| value.value).collect();
        self.state.borrow_mut().break_to(label, &args);
    }

    pub fn continue_to(&self, label: Label, params: &[Expr<'_>]) {
        let args: SmallVec<[Value; 4]> = params.iter().map(|value| value.value).collect();
        self.state.borrow_mut().jump(Op::Continue(label), &args);
    }

    pub fn break_if<'b>(&'b self, condition: Expr<'b>, label: Label, results: &[Expr<'b>]) {
        self.if_then(condition, || self.break_to(label, results));
    }

    pub fn if_then(&self, condition: Expr<'_>, then: impl FnOnce()) {
        self.begin_if(condition);
        then();
        self.end();
    }

    /// A branch whose arms each give `N` values.
    pub fn if_else<'b, const N: usize>(
        &'b self,
        condition: Expr<'b>,
        then: impl FnOnce() -> [Expr<'b>; N],
        otherwise: impl FnOnce() -> [Expr<'b>; N],
    ) -> [Expr<'b>; N] {
        let label = self.begin_if(condition);
        let first = then();
        self.break_to(label, &first);
        self.begin_else();
        self.break_to(label, &otherwise());
        let results = self.end();
        std::array::from_fn(|i| results.get(i).copied().unwrap_or_else(|| self.zero(first[i].ty())))
    }

    /// `for (i = start; i < end; i += step)`, unsigned. The body gets `i` and the label that leaves the loop.
    pub fn for_range<'b>(
        &'b self,
        start: Expr<'b>,
        end: impl Operand<'b>,
        step: impl Operand<'b>,
        body: impl FnOnce(Expr<'b>, Label),
    ) {
        let (label, params) = self.begin_loop(&[start]);
        self.break_if(params[0].uge(end), label, &[]);
        body(params[0], label);
        self.continue_to(label, &[params[0] + step.like(start)]);
        self.end();
    }

    pub fn local(&self, ty: Type, len: u32, name: Option<Arc<str>>) -> Local {
        let locals = &mut self.state.borrow_mut().function.locals;
        locals.push(LocalData { ty, len, name });
        Local(locals.len() as u32 - 1)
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
        std::mem::replace(used, *used + bytes.next_multiple_of(64))
    }

    /// The address of new scratch memory.
    pub fn scratch(&self, bytes: u32) -> Expr<'_> {
        self.op(Op::Scratch(self.reserve_scratch(bytes)), Type::I64, &[])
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

    pub fn call<'b>(&'b self, target: Expr<'b>, user: Expr<'b>, operands: &[Expr<'b>], results: u8) -> Values<'b> {
        let args = [&[target, user], operands].concat();
        self.op_with_results(Op::Call(results), &args, &vec![Type::I32; results.into()])
    }
}

impl State {
    fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.function.push(op, ty, args, self.location)
    }

    fn number(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let key = Key(op, ty, std::array::from_fn(|i| args.get(i).copied().unwrap_or(Value::inst(0))));
        *self.numbered.entry(key).or_insert_with(|| {
            self.numbered_order.push(key);
            self.function.push(op, ty, args, self.location)
        })
    }

    fn narrow(&mut self, value: Value, range: Range) {
        self.ranges.resize(self.ranges.len().max(value.index() + 1), None);
        let known = &mut self.ranges[value.index()];
        self.narrowed.push((value, *known));
        *known = Some(known.map_or(range, |known| known.meet(range)));
    }

    fn open(&mut self, op: Op, args: &[Value], pending_else: Option<bool>) -> Label {
        let emitted = !self.unreachable;
        let label = Label(if emitted { self.push(op, Type::Void, args) } else { Value::inst(self.function.len()) });
        let (numbered_before, narrowed_before) = (self.numbered_order.len(), self.narrowed.len());
        self.open.push(Open {
            label,
            op,
            emitted,
            pending_else,
            breaks: 0,
            results: SmallVec::new(),
            numbered_before,
            narrowed_before,
        });
        label
    }

    fn jump(&mut self, op: Op, args: &[Value]) {
        if !self.unreachable {
            self.push(op, Type::Void, args);
            self.unreachable = true;
        }
    }

    fn break_to(&mut self, label: Label, args: &[Value]) {
        if self.unreachable {
            return;
        }
        let position = self.open.binary_search_by_key(&label, |open| open.label).expect("break to a closed construct");
        let target = &mut self.open[position];
        if target.breaks == 0 {
            target.results = args.iter().map(|&arg| (arg, true)).collect();
        }
        assert_eq!(target.results.len(), args.len(), "breaks to one construct give different numbers of values");
        for ((first, same), arg) in target.results.iter_mut().zip(args) {
            *same &= first == arg;
        }
        target.breaks += 1;
        self.jump(Op::Break(label), args);
    }

    fn forget_values(&mut self, numbered_before: usize, narrowed_before: usize) {
        for key in self.numbered_order.drain(numbered_before..) {
            self.numbered.remove(&key);
        }
        for (value, earlier) in self.narrowed.drain(narrowed_before..).rev() {
            self.ranges[value.index()] = earlier;
        }
    }

    fn begin_else(&mut self) {
        let top = self.open.last_mut().expect("else outside a construct");
        let reached = top.pending_else.take().expect("else outside an if") && top.emitted;
        let Open { label, op, numbered_before, narrowed_before, .. } = *top;
        self.break_to(label, &[]);
        if reached && op == Op::If {
            self.forget_values(numbered_before, narrowed_before);
            self.push(Op::Else, Type::Void, &[]);
        }
        self.unreachable = !reached;
    }

    fn end(&mut self) -> SmallVec<[Value; 4]> {
        let top = self.open.last().expect("end outside a construct");
        let label = top.label;
        if top.pending_else.is_some() {
            self.begin_else();
        }
        self.break_to(label, &[]);
        let open = self.open.pop().expect("checked above");
        if !open.emitted {
            return SmallVec::new();
        }
        self.unreachable = open.breaks == 0;
        if self.withdraw(&open) {
            if open.op == Op::If {
                self.forget_values(open.numbered_before, open.narrowed_before);
            }
            return open.results.iter().map(|&(value, _)| value).collect();
        }
        self.forget_values(open.numbered_before, open.narrowed_before);
        self.push(Op::End, Type::Void, &[]);
        let result = |(number, &(first, same)): (u32, &(Value, bool))| {
            let from_outside = first.is_constant() || first < label.0;
            if same && from_outside {
                first
            } else {
                self.push(Op::Result(number), self.function.ty(first), &[label.0])
            }
        };
        (0..).zip(&open.results).map(result).collect()
    }

    /// Takes back a block that control just runs through, or an `If` with nothing in it.
    fn withdraw(&mut self, open: &Open) -> bool {
        let (insts, start) = (&mut self.function.insts, open.label.index());
        let ends_in_break = insts.last().is_some_and(|inst| inst.op == Op::Break(open.label));
        match open.op {
            Op::Block if open.breaks == u32::from(ends_in_break) => {
                insts.truncate(insts.len() - open.breaks as usize);
                insts[start].op = Op::Nop;
                true
            }
            Op::If if open.breaks == 2 && insts.len() == start + 4 && open.results.iter().all(|result| result.1) => {
                insts.truncate(start);
                true
            }
            _ => false,
        }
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
