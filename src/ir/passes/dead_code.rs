//! Removes the instructions, parameters, results, locals and whole constructs that no effect depends on.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{ArmId, Builder, Effect, Function, Label, Nesting, Op, Replay, Value, Values};

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let live = live_insts(function, nesting);
    if !live.contains(&false) && !has_unread_results(function, nesting) {
        return false;
    }
    let mut replay = Replay::new(function, b);
    // The numbers of the live parameters or results that follow each `Loop` and `End`.
    let mut kept: FxHashMap<Value, SmallVec<[usize; 4]>> = FxHashMap::default();
    for (value, inst) in function.iter().filter(|(value, _)| live[value.index()]) {
        let join = match inst.op {
            Op::Loop | Op::End => value,
            Op::Continue(label) => label.0,
            Op::Break(label) => nesting.end(label),
            _ => {
                replay.copy(value);
                continue;
            }
        };
        let numbers = kept.entry(join).or_insert_with(|| {
            function.projections(join).filter(|(_, value)| live[value.index()]).map(|(number, _)| number).collect()
        });
        let given = numbers.iter().filter_map(|&number| function.args(value).get(number));
        let args: Values = given.map(|&arg| replay.value(arg)).collect();
        replay.locate(value);
        replay.copy_with(value, &args);
        if join == value {
            replay.spread_projections(numbers);
        }
    }
    true
}

/// Whether some jump passes a value for which there is no `Result`.
fn has_unread_results(function: &Function, nesting: &Nesting) -> bool {
    nesting.arms().skip(1).any(|(_, arm)| {
        let results = || function.projections(nesting.end(arm.label)).count();
        nesting.breaks(arm.label).first().is_some_and(|&jump| function.args(jump).len() != results())
    })
}

/// By instruction.
pub(super) fn live_insts(function: &Function, nesting: &Nesting) -> Vec<bool> {
    let mut marker = Marker {
        function,
        nesting,
        live: vec![false; function.len()],
        pending: Vec::new(),
        writes: vec![Vec::new(); function.locals.len()],
    };
    for (value, inst) in function.iter() {
        match inst.op {
            Op::Set(local) | Op::Clear(local) => marker.writes[local.0 as usize].push(value),
            // Nothing follows such a construct in its arm, which would be left without an ending.
            Op::Loop if nesting.breaks(Label(value)).is_empty() => marker.mark(value),
            op if op.effect() == Effect::Write => marker.mark(value),
            _ => {}
        }
    }
    while let Some(value) = marker.pending.pop() {
        marker.follow(value);
    }
    marker.live
}

struct Marker<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    live: Vec<bool>,
    pending: Vec<Value>,
    /// By local, until a read of it is found to be live.
    writes: Vec<Vec<Value>>,
}

impl Marker<'_> {
    fn mark(&mut self, value: Value) {
        if !value.is_constant() && !std::mem::replace(&mut self.live[value.index()], true) {
            self.pending.push(value);
        }
    }

    fn mark_all(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.mark(value));
    }

    fn follow(&mut self, value: Value) {
        let (function, nesting) = (self.function, self.nesting);
        let (op, args, arm) = (function.inst(value).op, function.args(value), nesting.arm_of(value));
        if arm != ArmId::ROOT {
            self.mark(nesting[arm].label.0);
        }
        if !matches!(op, Op::Loop | Op::Break(_) | Op::Continue(_)) {
            self.mark_all(args);
        }
        match op {
            Op::Param(number) => {
                let jumps = nesting.continues(Label(args[0])).iter().chain(args);
                jumps.for_each(|&jump| self.mark(function.args(jump)[number as usize]));
            }
            Op::Result(number) if function.inst(args[0]).op.opens_construct() => {
                let jumps = nesting.breaks(Label(args[0])).iter();
                jumps.for_each(|&jump| self.mark(function.args(jump)[number as usize]));
            }
            Op::Get(local) => {
                let writes = std::mem::take(&mut self.writes[local.0 as usize]);
                self.mark_all(&writes);
            }
            _ if op.opens_construct() => {
                let label = Label(value);
                self.mark_all(nesting.breaks(label));
                self.mark_all(nesting.continues(label));
                self.mark_all(&[Value::inst(nesting[nesting.first_arm(label)].body.end), nesting.end(label)]);
            }
            _ => {}
        }
    }
}
