//! Guesses whether two subgroups together take much less than twice the time of one.

use rustc_hash::FxHashMap;

use super::{Rounds, follows_link};
use crate::ir::variance::{Certainty, Variance};
use crate::ir::{ArmId, Effect, Function, Label, Op, Type, Value};

/// The simple instructions that a CPU starts in a cycle.
const ISSUE_WIDTH: f32 = 3.0;
/// A CPU overlaps rounds by itself, the less the nearer their length is to this.
const WINDOW: f32 = 200.0;
/// What a loop's round counts for against one of the loop around it.
const TRIPS: f32 = 16.0;
/// Of the time for two subgroups one after the other.
const WORTHWHILE: f32 = 0.75;
/// The parameters of a loop that are followed round it.
const MOST_CHAINS: usize = 16;

/// The work, in simple instructions, and the latency in cycles.
fn cost(function: &Function, variance: &Variance, value: Value) -> (f32, f32) {
    let inst = function.inst(value);
    match inst.op {
        _ if inst.ty != Type::Void && variance.is_uniform(value) => (if inst.ty.is_float() { 0.5 } else { 0.0 }, 0.0),
        // Linked structures are seldom all in the nearest cache.
        _ if follows_link(function, value) && !variance.is_uniform(function.args(value)[0]) => (25.0, 60.0),
        Op::Load(_) | Op::Store(_) => match variance.shape(function.args(value)[1]) {
            shape if shape.certainty == Certainty::Varying => (50.0, 30.0),
            shape if shape.stride > 4 => (6.0, 12.0),
            _ => (2.0, 8.0),
        },
        Op::Lookup(_) => (50.0, 30.0),
        Op::FDiv | Op::Sqrt => (10.0, 12.0),
        op if op.is_integer_division() => (40.0, 40.0),
        Op::PopCount | Op::LeadingZeros => (10.0, 20.0),
        Op::Fma | Op::FMul | Op::IMul | Op::UMulHigh | Op::SMulHigh => (1.0, 4.0),
        op if op.effect() == Effect::Control || matches!(op, Op::Bitcast | Op::RawBits) => (0.0, 0.0),
        _ => (1.0, 2.0),
    }
}

pub(super) fn pays(rounds: &Rounds, variance: &Variance) -> bool {
    let Rounds { function, nesting, arm: outermost, .. } = *rounds;
    let (mut apart, mut together) = (0.0, 0.0);
    for (cycle, arm) in nesting.arms().filter(|(_, arm)| arm.op == Op::Loop) {
        if !nesting[outermost].body.contains(&arm.body.start) {
            continue;
        }
        let own: Vec<Value> =
            arm.body.clone().map(Value::inst).filter(|&it| nesting[nesting.arm_of(it)].cycle == cycle).collect();
        let work: f32 = own.iter().map(|&value| cost(function, variance, value).0).sum();
        let next = function.args(nesting.continues(arm.label)[0]);
        let chain = |(number, param): (usize, Value)| {
            let ready = ready_times(rounds, variance, &own, param);
            match cycle == outermost {
                true => ready.into_values().fold(0.0, f32::max) * (work / WINDOW).min(1.0),
                false => ready.get(&next[number]).copied().unwrap_or(0.0),
            }
        };
        let chain = function.projections(arm.label.0).take(MOST_CHAINS).map(chain).fold(0.0, f32::max);
        let outer_cycles = std::iter::successors(Some(cycle), |&cycle: &ArmId| Some(nesting.outer_cycle(cycle)));
        let weight = TRIPS.powi(outer_cycles.take_while(|&cycle| cycle != outermost).count() as i32);
        apart += weight * 2.0 * chain.max(work / ISSUE_WIDTH);
        together += weight * chain.max(2.0 * work / ISSUE_WIDTH);
    }
    together < WORTHWHILE * apart
}

/// How many cycles after `start` each of the values that depend on it is ready.
fn ready_times(rounds: &Rounds, variance: &Variance, values: &[Value], start: Value) -> FxHashMap<Value, f32> {
    let Rounds { function, nesting, .. } = *rounds;
    let mut ready = FxHashMap::from_iter([(start, 0.0)]);
    for &value in values {
        let (args, time) = (function.args(value), |arg: Value| ready.get(&arg).copied());
        let last = match function.inst(value).op {
            Op::Result(number) => {
                let brought = nesting.breaks(Label(args[0])).iter().map(|&jump| function.args(jump)[number as usize]);
                brought.filter_map(time).reduce(f32::max)
            }
            _ => args.iter().copied().filter_map(time).reduce(f32::max),
        };
        ready.extend(last.map(|last| (value, last + cost(function, variance, value).1)));
    }
    ready
}
