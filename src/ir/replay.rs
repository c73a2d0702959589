//! Copies one function into a builder: the mechanism behind every pass, lowering and inlining.

use super::{Builder, Expr, Function, Label, Local, Location, Op, Table, Type, Value, Values};

/// Maps the source's values, labels and locals to the builder's. Copying an instruction again replaces its mapping,
/// which is how a loop is unrolled.
#[derive(Clone)]
pub struct Replay<'s, 'b> {
    pub source: &'s Function,
    pub b: &'b Builder,
    values: Vec<Value>,
    constants: Vec<Option<Value>>,
    locals: Vec<Option<Local>>,
    tables: Vec<Option<Table>>,
    /// What the `Param`s or `Result`s that come next stand for.
    projections: Values<'b>,
    scratch_offset: u32,
    outer_location: Location,
}

impl<'s, 'b> Replay<'s, 'b> {
    pub fn new(source: &'s Function, b: &'b Builder) -> Self {
        b.reserve(source);
        Self {
            source,
            b,
            values: vec![b.zero(Type::Void).value; source.len()],
            constants: vec![None; source.constants.len()],
            locals: vec![None; source.locals.len()],
            tables: vec![None; source.tables.len()],
            projections: Values::new(),
            scratch_offset: b.reserve_scratch(source.scratch_bytes),
            outer_location: b.location(),
        }
    }

    pub fn value(&mut self, value: Value) -> Expr<'b> {
        self.b.expr(match self.source.constant(value) {
            Some(constant) => *self.constants[value.index()].get_or_insert_with(|| self.b.constant(constant).value),
            None => self.values[value.index()],
        })
    }

    pub fn args(&mut self, value: Value) -> Values<'b> {
        self.source.args(value).iter().map(|&arg| self.value(arg)).collect()
    }

    pub fn label(&self, label: Label) -> Label {
        Label(self.values[label.index()])
    }

    /// Locals come over on first use, so unused ones vanish.
    pub fn local(&mut self, local: Local) -> Local {
        let data = self.source.local(local);
        *self.locals[local.0 as usize].get_or_insert_with(|| self.b.local_like(data.clone()))
    }

    /// Once for each table, since the builder compares its words with those of the others.
    fn table(&mut self, table: Table) -> Table {
        *self.tables[table.0 as usize].get_or_insert_with(|| self.b.table(self.source.table(table).clone()))
    }

    pub fn define(&mut self, value: Value, replacement: Expr<'b>) {
        self.values[value.index()] = replacement.value;
        if let Some(name) = self.source.names.get(&value) {
            self.b.name(replacement, name);
        }
    }

    pub fn define_label(&mut self, label: Label, replacement: Label) {
        self.values[label.index()] = replacement.0;
    }

    /// Gives the values of the `Param`s or `Result`s that are copied next.
    pub fn define_projections(&mut self, values: Values<'b>) {
        self.projections = values;
    }

    /// What the last `Loop`, `Subgroups` or `End` gave.
    pub fn projections(&self) -> &[Expr<'b>] {
        &self.projections
    }

    /// Says which of the source's parameters or results, in rising order, those of the last `Loop` or `End` stand for.
    pub fn spread_projections(&mut self, numbers: &[usize]) {
        for (&number, value) in numbers.iter().zip(std::mem::take(&mut self.projections)) {
            self.projections.resize(number + 1, value);
        }
    }

    /// Makes what is built next carry the instruction's location.
    pub fn locate(&self, value: Value) {
        let location = self.source.inst(value).location;
        self.b.set_location(if location == Location::default() { self.outer_location } else { location });
    }

    pub fn copy(&mut self, value: Value) {
        let args = self.args(value);
        self.locate(value);
        self.copy_with(value, &args);
    }

    /// Copies an instruction with operands of the caller's choice.
    pub fn copy_with(&mut self, value: Value, args: &[Expr<'b>]) {
        let (b, inst) = (self.b, self.source.inst(value));
        let op = match inst.op {
            Op::Nop => return,
            Op::Block => return self.define_label(Label(value), b.begin_block()),
            Op::If => return self.define_label(Label(value), b.begin_if(args[0])),
            Op::Else => return b.begin_else(),
            Op::Loop => {
                let (label, params) = b.begin_loop(args);
                self.projections = params;
                return self.define_label(Label(value), label);
            }
            Op::Subgroups(most) => {
                let (label, index) = b.begin_subgroups(args[0], most);
                self.projections = Values::from_slice(&[index]);
                return self.define_label(Label(value), label);
            }
            Op::End => return self.projections = b.end(),
            Op::Break(label) => return b.break_to(self.label(label), args),
            Op::Continue(label) => return b.continue_to(self.label(label), args),
            Op::Param(number) | Op::Result(number) => {
                let projection = self.projections.get(number as usize).copied();
                return self.define(value, projection.unwrap_or_else(|| b.zero(inst.ty)));
            }
            Op::Call(_) | Op::ImageRead(_) | Op::ImageWrite(_) => return self.copy_with_results(value, args),
            Op::Get(local) => Op::Get(self.local(local)),
            Op::Set(local) => Op::Set(self.local(local)),
            Op::Clear(local) => Op::Clear(self.local(local)),
            Op::Lookup(table) => Op::Lookup(self.table(table)),
            Op::Scratch(offset) => Op::Scratch(offset.saturating_add(self.scratch_offset)),
            op => op,
        };
        self.define(value, b.op(op, inst.ty, args));
    }

    /// Results that the source lacks stay absent.
    fn copy_with_results(&mut self, value: Value, args: &[Expr<'b>]) {
        let producer = self.b.op(self.source.inst(value).op, Type::Void, args);
        self.projections.clear();
        for (number, result) in self.source.projections(value) {
            self.projections.resize(self.projections.len().max(number + 1), producer);
            self.projections[number] = self.b.op(Op::Result(number as u32), self.source.ty(result), &[producer]);
        }
    }
}

/// Copies `source` to where `b` stands. `lower` sees each instruction with its operands already mapped, and either
/// builds a replacement and returns its values (one, none, or one for each `Result`), or returns `None` for a copy.
pub fn inline<'b>(
    b: &'b Builder,
    source: &Function,
    mut lower: impl FnMut(Value, Op, Type, &[Expr<'b>]) -> Option<Values<'b>>,
) {
    let mut replay = Replay::new(source, b);
    for (value, inst) in source.iter() {
        let args = replay.args(value);
        replay.locate(value);
        let wanted = b.is_reachable() && inst.op.effect() != super::Effect::Control;
        match wanted.then(|| lower(value, inst.op, inst.ty, &args)).flatten() {
            Some(values) if inst.ty == Type::Void => replay.define_projections(values),
            Some(values) => replay.define(value, values[0]),
            None => replay.copy_with(value, &args),
        }
    }
    b.set_location(replay.outer_location);
}

/// [`inline`] into a new function.
pub fn rewrite(
    source: &Function,
    mut lower: impl for<'b> FnMut(&'b Builder, Value, Op, Type, &[Expr<'b>]) -> Option<Values<'b>>,
) -> Function {
    let b = Builder::new();
    inline(&b, source, |value, op, ty, args| lower(&b, value, op, ty, args));
    b.finish()
}
