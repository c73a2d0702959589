//! Decides where a computed NaN must become the canonical one.
//!
//! CPUs differ in the NaN that an operation gives. Settling it after each operation would double their cost, so it
//! waits until the bits can be seen. Loaded bits must come through unchanged, so where a computed value merges with a
//! loaded one that will be seen, it is settled on the way in.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{AccessFlags, Function, Label, Op, Value};

pub struct Nans<'f> {
    function: &'f Function,
    /// May hold bits that no arithmetic made.
    raw: Vec<bool>,
    /// May hold a NaN that arithmetic made.
    computed: Vec<bool>,
    seen: Vec<bool>,
}

type Edges = FxHashMap<Value, SmallVec<[Value; 2]>>;

impl<'f> Nans<'f> {
    pub fn new(function: &'f Function, partners: &[Value]) -> Self {
        let is_float = |value: &Value| function.ty(*value).is_float();
        let (mut inputs, mut outputs) = (Edges::default(), Edges::default());
        let (mut raw, mut computed, mut seen) = (Vec::new(), Vec::new(), Vec::new());
        for (value, inst) in function.iter() {
            let args = function.args(value);
            let mut flows = |from: Value, to: Value| match function.constant(from) {
                _ if !is_float(&from) => {}
                Some(constant) if constant.to_f64().is_nan() && constant.bits != constant.ty.nan() => raw.push(to),
                Some(_) => {}
                None => {
                    inputs.entry(to).or_default().push(from);
                    outputs.entry(from).or_default().push(to);
                }
            };
            let mut flows_to =
                |after: Value| function.projections(after).for_each(|(number, to)| flows(args[number], to));
            match inst.op {
                Op::Loop => flows_to(value),
                Op::Continue(Label(opener)) => flows_to(opener),
                Op::Break(label) => flows_to(partners[label.index()]),
                Op::Select | Op::Swizzle(_) | Op::Shuffle | Op::ReadFirst => {
                    args.iter().for_each(|&arg| flows(arg, value))
                }
                Op::Param(_) | Op::Result(_) | Op::SToF => {}
                Op::FMin | Op::FMax if function.constant(args[1]).is_some_and(|limit| !limit.to_f64().is_nan()) => {}
                Op::Load(access) if access.flags.contains(AccessFlags::UNSETTLED) => computed.push(value),
                Op::Bitcast | Op::Load(_) | Op::Store(_) | Op::Atomic(..) | Op::Call(_) => {
                    seen.extend(args.iter().copied().filter(|arg| is_float(arg) && !arg.is_constant()));
                    raw.extend(Some(value).filter(is_float));
                }
                _ => computed.extend(Some(value).filter(is_float)),
            }
        }
        let reach = |mut pending: Vec<Value>, edges: &Edges| {
            let mut reached = vec![false; function.len()];
            while let Some(value) = pending.pop() {
                if !std::mem::replace(&mut reached[value.index()], true) {
                    pending.extend(edges.get(&value).into_iter().flatten());
                }
            }
            reached
        };
        Self { function, raw: reach(raw, &outputs), computed: reach(computed, &outputs), seen: reach(seen, &inputs) }
    }

    /// Whether code that looks at the value's bits must settle it first.
    pub fn is_unsettled(&self, value: Value) -> bool {
        !value.is_constant() && self.computed[value.index()] && !self.raw[value.index()]
    }

    /// Whether a value that passes one of its inputs on wants them settled.
    pub fn settles_inputs(&self, merge: Value) -> bool {
        self.function.ty(merge).is_float() && self.raw[merge.index()] && self.seen[merge.index()]
    }
}
