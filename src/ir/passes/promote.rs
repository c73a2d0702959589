//! Turns variables into parameters and results.
//!
//! A variable is an element of a local whose indices are all constant, or a value that is used outside its arm. Each
//! read is traced back to the writes that can reach it, so a construct carries only variables that are live.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::ir::{ArmId, Builder, Expr, Function, Label, Local, Nesting, Op, Replay, Type, Value, Values};

/// Many variables across many jumps would make the code grow with their product. So jumps may carry this many values for
/// each instruction, beyond a free number, and after that a variable that needs more than a few stays in memory.
const CARRIED_PER_INST: usize = 4;
const CARRIED_FREE: usize = 20_000;
const FEW_JUMPS: usize = 32;

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let variables = Variables::find(function, nesting);
    if variables.types.is_empty() && !variables.promoted.contains(&true) {
        return false;
    }
    let (carried, costly) = Liveness { nesting, variables: &variables }.plan(function);
    let homes = costly.into_iter().map(|variable| (variable, b.local(variables.types[variable.0], 1, None))).collect();
    let current = variables.types.iter().map(|&ty| b.zero(ty)).collect();
    let (replay, undo, marks) = (Replay::new(function, b), Vec::new(), Vec::new());
    let mut rewriter = Rewriter { replay, nesting, variables, carried, homes, current, undo, marks };
    for (value, inst) in function.iter() {
        rewriter.rewrite(value, inst.op);
    }
    true
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Variable(usize);

#[derive(Default)]
struct Variables {
    /// By local.
    promoted: Vec<bool>,
    /// The elements that are read, by local.
    read_elements: Vec<SmallVec<[Variable; 2]>>,
    elements: FxHashMap<(Local, u64), Variable>,
    escaping: FxHashMap<Value, Variable>,
    types: Vec<Type>,
    /// By variable, in order.
    writes: Vec<SmallVec<[Value; 4]>>,
    reads: Vec<SmallVec<[Value; 4]>>,
}

impl Variables {
    fn find(function: &Function, nesting: &Nesting) -> Self {
        let locals = function.locals.len();
        let mut found =
            Self { promoted: vec![true; locals], read_elements: vec![SmallVec::new(); locals], ..Self::default() };
        for (value, inst) in function.iter() {
            if let Op::Get(local) | Op::Set(local) = inst.op {
                found.promoted[local.0 as usize] &= function.args(value)[0].is_constant();
            }
            for &arg in function.operands(value).iter().filter(|&&arg| !nesting.is_visible(arg, value)) {
                found.read_escaping(function, arg, value);
            }
        }
        for (value, inst) in function.iter() {
            if let Op::Get(local) = inst.op {
                found.read_element(function, local, value);
            }
        }
        for (value, inst) in function.iter() {
            for variable in found.written_by(function, value, inst.op) {
                found.writes[variable.0].push(value);
            }
        }
        found
    }

    fn add(&mut self, ty: Type) -> Variable {
        self.types.push(ty);
        self.writes.push(SmallVec::new());
        self.reads.push(SmallVec::new());
        Variable(self.types.len() - 1)
    }

    fn read_escaping(&mut self, function: &Function, value: Value, user: Value) {
        let variable = self.escaping.get(&value).copied().unwrap_or_else(|| {
            let variable = self.add(function.ty(value));
            self.writes[variable.0].push(value);
            self.escaping.insert(value, variable);
            variable
        });
        self.reads[variable.0].push(user);
    }

    fn read_element(&mut self, function: &Function, local: Local, get: Value) {
        let data = function.local(local);
        let index = function.bits(function.args(get)[0]).filter(|&index| index < data.len.into());
        let Some(index) = index.filter(|_| self.is_promoted(local)) else { return };
        let variable = self.elements.get(&(local, index)).copied().unwrap_or_else(|| {
            let variable = self.add(data.ty);
            self.elements.insert((local, index), variable);
            self.read_elements[local.0 as usize].push(variable);
            variable
        });
        self.reads[variable.0].push(get);
    }

    fn is_promoted(&self, local: Local) -> bool {
        self.promoted[local.0 as usize]
    }

    /// What a `Get` or `Set` names, unless it is past the end or never read.
    fn element(&self, function: &Function, local: Local, access: Value) -> Option<Variable> {
        self.elements.get(&(local, function.bits(function.args(access)[0])?)).copied()
    }

    fn written_by(&self, function: &Function, value: Value, op: Op) -> SmallVec<[Variable; 2]> {
        match op {
            Op::Set(local) => self.element(function, local, value).into_iter().collect(),
            Op::Clear(local) => self.read_elements[local.0 as usize].clone(),
            _ => SmallVec::new(),
        }
    }
}

/// Where control joins: at the start of a loop's round, or at a construct's end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Join {
    Start(Label),
    End(Label),
}

type Carried = FxHashMap<Join, SmallVec<[Variable; 4]>>;

struct Liveness<'a> {
    nesting: &'a Nesting,
    variables: &'a Variables,
}

impl Liveness<'_> {
    /// What each join carries, and the variables that cost too much to carry.
    fn plan(&self, function: &Function) -> (Carried, Vec<Variable>) {
        let jumps = function.iter().filter(|(_, inst)| matches!(inst.op, Op::Break(_) | Op::Continue(_)));
        let spent: usize = jumps.map(|(jump, _)| function.args(jump).len()).sum();
        let mut budget = (CARRIED_FREE + CARRIED_PER_INST * function.len()).saturating_sub(spent);
        let (mut carried, mut costly) = (Carried::default(), Vec::new());
        for variable in (0..self.variables.types.len()).map(Variable) {
            let (joins, cost) = self.trace(variable, budget.max(FEW_JUMPS));
            budget = budget.saturating_sub(cost);
            match joins {
                Some(joins) => joins.into_iter().for_each(|join| carried.entry(join).or_default().push(variable)),
                None => costly.push(variable),
            }
        }
        (carried, costly)
    }

    /// The joins at which a variable is live, unless more than `limit` jumps lead to them, and the number of those.
    fn trace(&self, variable: Variable, limit: usize) -> (Option<FxHashSet<Join>>, usize) {
        let (mut joins, mut cost) = (FxHashSet::default(), 0);
        let mut reads = self.variables.reads[variable.0].clone();
        while let Some(reader) = reads.pop() {
            let jumps = match self.source(variable, reader).filter(|&join| joins.insert(join)) {
                Some(Join::Start(label)) => {
                    reads.push(label.0);
                    self.nesting.continues(label)
                }
                Some(Join::End(label)) => self.nesting.breaks(label),
                None => &[],
            };
            cost += jumps.len();
            if cost > limit {
                return (None, cost);
            }
            reads.extend_from_slice(jumps);
        }
        (Some(joins), cost)
    }

    /// The join that gives the variable's value just before `reader`, unless that comes straight from a write.
    fn source(&self, variable: Variable, mut reader: Value) -> Option<Join> {
        let (nesting, writes) = (self.nesting, &self.variables.writes[variable.0]);
        loop {
            let next = writes.partition_point(|&write| write < reader);
            let last = next.checked_sub(1).map(|last| writes[last]);
            let (shared, closed) = last.map_or((ArmId::ROOT, None), |last| self.climb(last, reader));
            let mut cycle = nesting[nesting.arm_of(reader)].cycle;
            while let Some(&later) = writes.get(next).filter(|_| cycle > shared) {
                // `Subgroups` carry nothing: each starts with the value from outside.
                if nesting[cycle].holds(later) && nesting[cycle].op == Op::Loop {
                    return Some(Join::Start(nesting[cycle].label));
                }
                cycle = nesting.outer_cycle(cycle);
            }
            let closed = &nesting[closed?];
            if nesting.end(closed.label) < reader && !matches!(closed.op, Op::Subgroups(_)) {
                return Some(Join::End(closed.label));
            }
            // The write stands in the other arm of an `If`, or belongs to the subgroups.
            reader = closed.label.0;
        }
    }

    /// The innermost arm that holds both, and the arm directly inside it that holds `write`, if there is one.
    fn climb(&self, write: Value, reader: Value) -> (ArmId, Option<ArmId>) {
        let (mut arm, mut closed) = (self.nesting.arm_of(write), None);
        while !self.nesting[arm].holds(reader) {
            (arm, closed) = (self.nesting[arm].parent, Some(arm));
        }
        (arm, closed)
    }
}

struct Rewriter<'s, 'b> {
    replay: Replay<'s, 'b>,
    nesting: &'s Nesting,
    variables: Variables,
    carried: Carried,
    /// Of the variables that stay in memory.
    homes: FxHashMap<Variable, Local>,
    current: Vec<Expr<'b>>,
    undo: Vec<(Variable, Expr<'b>)>,
    /// The open constructs, each with the length that `undo` had at its start.
    marks: Vec<(Label, usize)>,
}

impl<'b> Rewriter<'_, 'b> {
    fn rewrite(&mut self, value: Value, op: Op) {
        let (function, b) = (self.replay.source, self.replay.b);
        let mut args: Values = function.operands(value).iter().map(|&arg| self.operand(arg, value)).collect();
        self.replay.locate(value);
        match op {
            Op::Get(local) if self.variables.is_promoted(local) => {
                let element = self.variables.element(function, local, value);
                self.replay
                    .define(value, element.map_or_else(|| b.zero(function.ty(value)), |variable| self.read(variable)));
            }
            Op::Set(local) | Op::Clear(local) if self.variables.is_promoted(local) => {
                let data = function.local(local);
                let written = args.get(1).copied().unwrap_or_else(|| b.zero(data.ty));
                if let Some(name) = &data.name {
                    b.name(written, name);
                }
                for variable in self.variables.written_by(function, value, op) {
                    self.write(variable, written);
                }
            }
            _ => {
                let join = match op {
                    Op::Loop => Some(Join::Start(Label(value))),
                    Op::Continue(label) => Some(Join::Start(label)),
                    Op::Break(label) => Some(Join::End(label)),
                    _ => None,
                };
                let carried = join.and_then(|join| self.carried.get(&join)).into_iter().flatten();
                args.extend(carried.map(|variable| self.current[variable.0]));
                self.replay.copy_with(value, &args);
                self.follow_structure(value, op);
            }
        }
        if let Some(&variable) = self.variables.escaping.get(&value) {
            let defined = self.replay.value(value);
            self.write(variable, defined);
        }
    }

    fn operand(&mut self, value: Value, user: Value) -> Expr<'b> {
        if self.nesting.is_visible(value, user) {
            return self.replay.value(value);
        }
        self.read(self.variables.escaping[&value])
    }

    fn read(&self, variable: Variable) -> Expr<'b> {
        self.homes.get(&variable).map_or(self.current[variable.0], |&home| self.replay.b.get(home, 0))
    }

    fn write(&mut self, variable: Variable, value: Expr<'b>) {
        if let Some(&home) = self.homes.get(&variable) {
            return self.replay.b.set(home, 0, value);
        }
        self.undo.push((variable, std::mem::replace(&mut self.current[variable.0], value)));
    }

    fn follow_structure(&mut self, value: Value, op: Op) {
        if op.opens_construct() {
            self.marks.push((Label(value), self.undo.len()));
            self.receive(Join::Start(Label(value)));
        } else if let (Op::Else | Op::End, Some(&(label, mark))) = (op, self.marks.last()) {
            for (variable, earlier) in self.undo.drain(mark..).rev() {
                self.current[variable.0] = earlier;
            }
            if op == Op::End {
                self.marks.pop();
                self.receive(Join::End(label));
            }
        }
    }

    /// Takes the carried variables from the parameters or results that were just made, of which they are the last.
    fn receive(&mut self, join: Join) {
        let carried = self.carried.get(&join).cloned().unwrap_or_default();
        let received = Values::from_slice(self.replay.projections());
        for (variable, value) in carried.into_iter().rev().zip(received.into_iter().rev()) {
            self.write(variable, value);
        }
    }
}
