//! Rewrites what the emitter has no machine code for in terms of what it has.
#![forbid(unsafe_code)]

mod arithmetic;
mod memory;
mod narrow;
mod pointers;

pub use memory::Tables;
pub use narrow::widen_narrow_types;

use super::target::Target;
use crate::ir::variance::Variance;
use crate::ir::{Builder, Function, Op, Replay, Type, Value};

/// The folder could put back what is taken apart here.
fn builder() -> Builder {
    Builder::with(false, true)
}

/// `None` if the emitter can take the function as it is.
pub fn expand(function: &Function, variance: &Variance, target: &Target, tables: &mut Tables) -> Option<Function> {
    let site = |value: Value| {
        let (inst, args) = (function.inst(value), function.args(value));
        let from = args.first().map_or(Type::Void, |&arg| function.ty(arg));
        arithmetic::Site { op: inst.op, ty: inst.ty, from, uniform: variance.is_uniform(value), target }
    };
    let lowers_memory =
        |value: Value| matches!(function.inst(value).op, Op::Get(_) | Op::Set(_) | Op::Clear(_) | Op::Lookup(_));
    let runs = pointers::runs(function, variance);
    if runs.is_empty() && !function.iter().any(|(value, _)| lowers_memory(value) || site(value).expansion().is_some()) {
        return None;
    }
    let b = builder();
    let mut replay = Replay::new(function, &b);
    let mut memory = memory::Lowering::new(function, variance, &b, tables);
    for (value, _) in function.iter() {
        let args = replay.args(value);
        replay.locate(value);
        if let Some(run) = runs.get(&value) {
            pointers::lower(&mut replay, run);
        } else if lowers_memory(value) {
            replay.define(value, memory.lower(value, &args));
        } else if let Some(expansion) = site(value).expansion() {
            replay.define(value, expansion(&site(value), &args));
        } else {
            memory.copy(value, &args, &mut replay);
        }
    }
    drop(replay);
    Some(b.finish())
}
