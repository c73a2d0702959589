//! Starts a block as late as it can, where that takes out a value that every break carries.
//!
//! The value then needs no blending, and stays uniform even if the breaks diverge: a loop counter that is stepped
//! ahead of a `continue` is the usual case.

use rustc_hash::FxHashMap;

use crate::ir::{Builder, Function, Label, Nesting, Op, Replay, Value};

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let blocks = nesting.arms().filter(|(_, arm)| arm.op == Op::Block);
    let starts: FxHashMap<Label, Value> =
        blocks.filter_map(|(_, arm)| Some((arm.label, later_start(function, nesting, arm.label)?))).collect();
    if starts.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, _) in function.iter() {
        let around = nesting[nesting.arm_of(value)].label;
        if starts.get(&around) == Some(&value) {
            replay.define_label(around, b.begin_block());
        }
        if !starts.contains_key(&Label(value)) {
            replay.copy(value);
        }
    }
    true
}

/// The block's first instruction that is, or holds, a break to it.
fn later_start(function: &Function, nesting: &Nesting, block: Label) -> Option<Value> {
    let (&first, others) = nesting.breaks(block).split_first()?;
    let arm = nesting.first_arm(block);
    let start = nesting.own_insts(function, arm).take_while(|&value| value <= first).last()?;
    let comes_out = |(number, &arg): (usize, &Value)| {
        nesting[arm].holds(arg) && arg < start && others.iter().all(|&other| function.args(other)[number] == arg)
    };
    function.args(first).iter().enumerate().any(comes_out).then_some(start)
}
