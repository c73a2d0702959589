//! How a function is stored.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Constant, Op, Type};

/// An instruction's result, or a constant. Constants stand outside the instruction list and are visible everywhere.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);

impl Value {
    const CONSTANT: u32 = 1 << 31;

    pub const fn inst(index: usize) -> Self {
        Self(index as u32)
    }

    pub(super) const fn constant(index: usize) -> Self {
        Self(index as u32 | Self::CONSTANT)
    }

    pub const fn is_constant(self) -> bool {
        self.0 & Self::CONSTANT != 0
    }

    /// The position in the instruction list, or in the list of constants.
    pub const fn index(self) -> usize {
        (self.0 & !Self::CONSTANT) as usize
    }
}

/// A construct, known by the instruction that opens it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Label(pub Value);

impl Label {
    pub const fn index(self) -> usize {
        self.0.index()
    }
}

/// A mutable variable or array that each invocation has for itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(pub u32);

/// An array of constant 32-bit words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(pub u32);

/// A place in the shader's source map. The default is none: code of the driver's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location(pub u32);

#[derive(Clone, Debug)]
pub struct LocalData {
    pub ty: Type,
    pub len: u32,
    pub name: Option<Arc<str>>,
    /// Every index into it is below `len`, on inactive lanes too.
    pub stays_in_range: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub location: Location,
    pub(super) first_arg: u32,
    pub(super) arg_count: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub(super) insts: Vec<Inst>,
    pub(super) operands: Vec<Value>,
    pub(super) constants: Vec<Constant>,
    pub locals: Vec<LocalData>,
    pub tables: Vec<Arc<[u32]>>,
    /// Source names, for dumps and messages.
    pub names: FxHashMap<Value, Arc<str>>,
    /// How far `Op::Scratch` addresses reach. Sums of scratch sizes saturate, and the JIT refuses such a total.
    pub scratch_bytes: u32,
}

impl Function {
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn is_empty(&self) -> bool {
        self.insts.is_empty()
    }

    /// The instructions in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> + ExactSizeIterator {
        self.insts.iter().enumerate().map(|(index, inst)| (Value::inst(index), inst))
    }

    /// Panics on a constant.
    #[inline]
    pub fn inst(&self, value: Value) -> &Inst {
        &self.insts[value.0 as usize]
    }

    /// `None` for a constant.
    #[inline]
    pub fn op(&self, value: Value) -> Option<Op> {
        self.insts.get(value.0 as usize).map(|inst| inst.op)
    }

    /// Empty for a constant.
    #[inline]
    pub fn args(&self, value: Value) -> &[Value] {
        match self.insts.get(value.0 as usize) {
            Some(inst) => &self.operands[inst.first_arg as usize..][..inst.arg_count as usize],
            None => &[],
        }
    }

    /// The values that an instruction reads: its `args`, except that a `Param` or `Result` reads none.
    #[inline]
    pub fn operands(&self, value: Value) -> &[Value] {
        if matches!(self.op(value), Some(Op::Param(_) | Op::Result(_))) { &[] } else { self.args(value) }
    }

    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        if value.is_constant() { self.constants[value.index()].ty } else { self.inst(value).ty }
    }

    #[inline]
    pub fn constant(&self, value: Value) -> Option<Constant> {
        value.is_constant().then(|| self.constants[value.index()])
    }

    /// A constant's bits.
    #[inline]
    pub fn bits(&self, value: Value) -> Option<u64> {
        self.constant(value).map(|constant| constant.bits)
    }

    /// A word as a value plus a constant.
    pub fn sum(&self, word: Value) -> (Value, u32) {
        match (self.op(word), self.args(word)) {
            (Some(Op::IAdd), &[from, addend]) if let Some(addend) = self.bits(addend) => (from, addend as u32),
            _ => (word, 0),
        }
    }

    pub fn local(&self, local: Local) -> &LocalData {
        &self.locals[local.0 as usize]
    }

    pub fn table(&self, table: Table) -> &Arc<[u32]> {
        &self.tables[table.0 as usize]
    }

    /// For each instruction, whether another takes it as an argument.
    pub fn used(&self) -> Vec<bool> {
        let mut used = vec![false; self.len()];
        for arg in self.iter().flat_map(|(value, _)| self.args(value)).filter(|arg| !arg.is_constant()) {
            used[arg.index()] = true;
        }
        used
    }

    pub fn contains(&self, test: impl Fn(Op) -> bool) -> bool {
        self.insts.iter().any(|inst| test(inst.op))
    }

    /// The `Param`s or `Result`s that directly follow an instruction, each with its number.
    pub fn projections(&self, after: Value) -> impl Iterator<Item = (usize, Value)> {
        (after.index() + 1..self.len()).map_while(|index| match self.insts[index].op {
            Op::Param(number) | Op::Result(number) => Some((number as usize, Value::inst(index))),
            _ => None,
        })
    }

    /// By instruction index: the `End` of each opener and `Else`, and the opener of each `End`.
    pub fn partners(&self) -> Vec<Value> {
        let mut partners = vec![Value::inst(0); self.len()];
        let mut open: Vec<(Value, Value)> = Vec::new();
        for (value, inst) in self.iter() {
            match (inst.op, open.last_mut()) {
                (op, _) if op.opens_construct() => open.push((value, value)),
                (Op::Else, Some((_, last_arm))) => *last_arm = value,
                (Op::End, Some(&mut (opener, last_arm))) => {
                    partners[opener.index()] = value;
                    partners[last_arm.index()] = value;
                    partners[value.index()] = opener;
                    open.pop();
                }
                _ => {}
            }
        }
        partners
    }

    pub(super) fn push(&mut self, op: Op, ty: Type, args: &[Value], location: Location) -> Value {
        let first_arg = self.operands.len() as u32;
        self.operands.extend_from_slice(args);
        self.insts.push(Inst { op, ty, location, first_arg, arg_count: args.len() as u32 });
        Value::inst(self.insts.len() - 1)
    }
}
