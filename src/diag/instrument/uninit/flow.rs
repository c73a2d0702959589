//! Where taints can go. Most values and variables are plainly set, and need no tracking.

use rustc_hash::FxHashMap;

use super::origins::Origins;
use crate::ir::{AtomicOp, Effect, Function, Label, Local, Op, Type, Value};

/// Each round follows taints around one more loop. In a shader that needs more, everything is tracked.
const MAX_ROUNDS: usize = 16;

/// How much of a value may be uninitialised.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doubt {
    None,
    /// All of it or none.
    Whole,
    /// Any of its bits.
    Bits,
}

/// What keeps a value from one instruction to another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Holder {
    Local(Local),
    Shared,
    /// The translator's own memory, through which cooperative matrices go.
    Scratch,
    Parameter(Label, u32),
    Result(Label, u32),
}

/// What an instruction reads or writes, unless that is outside the shader.
pub fn holder(function: &Function, value: Value) -> Option<Holder> {
    let first = || function.args(value)[0];
    match function.inst(value).op {
        Op::Get(local) | Op::Set(local) => Some(Holder::Local(local)),
        Op::Param(number) => Some(Holder::Parameter(Label(first()), number)),
        Op::Result(number) => Some(Holder::Result(Label(first()), number)),
        Op::Load(_) | Op::Store(_) | Op::Atomic(..) => match function.op(first())? {
            Op::Shared => Some(Holder::Shared),
            Op::Scratch(_) => Some(Holder::Scratch),
            _ => None,
        },
        _ => None,
    }
}

/// The values that an instruction passes to a label.
pub fn passed(function: &Function, value: Value) -> impl Iterator<Item = (Holder, Value)> {
    let holder = move |number| match function.inst(value).op {
        Op::Loop => Some(Holder::Parameter(Label(value), number)),
        Op::Continue(label) => Some(Holder::Parameter(label, number)),
        Op::Break(label) => Some(Holder::Result(label, number)),
        _ => None,
    };
    (0..).map_while(holder).zip(function.args(value).iter().copied())
}

pub struct Flow {
    values: Vec<Doubt>,
    holders: FxHashMap<Holder, Doubt>,
    /// What every holder is taken to have at least.
    floor: Doubt,
}

impl Flow {
    pub fn new(function: &Function, origins: &Origins) -> Flow {
        let mut flow =
            Flow { values: vec![Doubt::None; function.len()], holders: FxHashMap::default(), floor: Doubt::None };
        for holder in origins.keys().filter_map(|&origin| holder(function, origin)) {
            flow.raise(holder, Doubt::Whole);
        }
        if (0..MAX_ROUNDS).all(|_| flow.round(function, origins)) {
            flow.floor = Doubt::Bits;
            flow.round(function, origins);
        }
        flow
    }

    pub fn of(&self, value: Value) -> Doubt {
        if value.is_constant() { Doubt::None } else { self.values[value.index()] }
    }

    pub fn held(&self, holder: Holder) -> Doubt {
        self.holders.get(&holder).map_or(self.floor, |&doubt| doubt.max(self.floor))
    }

    /// Says whether that changed anything.
    fn raise(&mut self, holder: Holder, doubt: Doubt) -> bool {
        let is_more = doubt > self.held(holder);
        if is_more {
            self.holders.insert(holder, doubt);
        }
        is_more
    }

    fn round(&mut self, function: &Function, origins: &Origins) -> bool {
        let mut changed = false;
        for (value, inst) in function.iter() {
            let (args, holder) = (function.args(value), holder(function, value));
            for (holder, passed) in passed(function, value) {
                changed |= self.raise(holder, self.of(passed));
            }
            changed |= match (inst.op, holder) {
                (Op::Set(_), Some(holder)) => self.raise(holder, self.of(args[1])),
                (Op::Store(_) | Op::Atomic(AtomicOp::Exchange, _), Some(holder)) => {
                    self.raise(holder, self.of(args[3]))
                }
                (Op::Atomic(AtomicOp::And | AtomicOp::Or, _), Some(holder)) if self.held(holder) != Doubt::None => {
                    self.raise(holder, Doubt::Bits)
                }
                _ => false,
            };
            self.values[value.index()] = match holder {
                _ if inst.ty == Type::Void => Doubt::None,
                Some(holder) => self.held(holder),
                None if origins.contains_key(&value) => Doubt::Whole,
                None => self.computed(inst.op, inst.ty, args),
            };
        }
        changed
    }

    fn computed(&self, op: Op, ty: Type, args: &[Value]) -> Doubt {
        let most = args.iter().map(|&arg| self.of(arg)).max().unwrap_or(Doubt::None);
        match op {
            _ if most == Doubt::None || !matches!(op.info().effect, Effect::Pure | Effect::Convergent) => Doubt::None,
            _ if ty == Type::Bool => Doubt::Whole,
            Op::And | Op::Or | Op::Shl | Op::UShr | Op::UConvert | Op::Ballot => Doubt::Bits,
            Op::Xor | Op::Not | Op::SShr | Op::Rotl | Op::SConvert | Op::Bitcast | Op::RawBits | Op::Select => most,
            Op::Swizzle(_) | Op::Shuffle | Op::ReadFirst => most,
            _ => Doubt::Whole,
        }
    }
}
