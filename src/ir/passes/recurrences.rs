//! Where a round of a loop reads the array element that the round before it wrote, keeps that element in a variable.
//! Through memory, each round would wait for the store.

use rustc_hash::FxHashMap;

use super::counted::CountedLoop;
use crate::ir::{Builder, Function, Label, Local, Nesting, Op, Replay, Value};

#[derive(Clone, Copy)]
struct Recurrence {
    counted: CountedLoop,
    array: Local,
    write: Value,
    /// What the reads add to the counter.
    displacement: u32,
}

/// An index as a value plus a constant.
fn split(function: &Function, index: Value) -> (Value, u32) {
    match (function.op(index), function.args(index)) {
        (Some(Op::IAdd), &[from, step]) if let Some(step) = function.bits(step) => (from, step as u32),
        _ => (index, 0),
    }
}

/// The array's one write in the loop that has `counter` as a parameter. `writes` are all those of the array, in order.
fn only_write(function: &Function, nesting: &Nesting, counter: Value, writes: &[Value]) -> Option<Value> {
    let (Op::Param(_), &[opener]) = (function.op(counter)?, function.args(counter)) else { return None };
    let [first, end] = [opener, nesting.end(Label(opener))].map(|at| writes.partition_point(|&write| write < at));
    (end - first == 1).then(|| writes[first])
}

fn find(function: &Function, nesting: &Nesting, counter: Value, write: Value) -> Option<Recurrence> {
    let (Op::Set(array), &[index, _]) = (function.op(write)?, function.args(write)) else { return None };
    let (from, written) = split(function, index);
    let counted = CountedLoop::new(function, nesting, Some(counter).filter(|_| from == counter)?)?;
    let step = function.bits(counted.step).filter(|&step| step != 0)? as u32;
    let is_in_every_round = nesting.arm_of(write) == nesting.first_arm(counted.label) && write < counted.next_round;
    is_in_every_round.then_some(Recurrence { counted, array, write, displacement: written.wrapping_sub(step) })
}

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let mut writes = vec![Vec::new(); function.locals.len()];
    for (value, inst) in function.iter() {
        if let Op::Set(local) | Op::Clear(local) = inst.op {
            writes[local.0 as usize].push(value);
        }
    }
    let (mut recurrences, mut carriers, mut answers) =
        (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
    let mut updates = FxHashMap::<Value, Vec<_>>::default();
    for (read, inst) in function.iter() {
        let Op::Get(array) = inst.op else { continue };
        let (counter, displacement) = split(function, function.args(read)[0]);
        let Some(write) = only_write(function, nesting, counter, &writes[array.0 as usize]) else { continue };
        let found = *recurrences.entry((counter, write)).or_insert_with(|| find(function, nesting, counter, write));
        let Some(found) = found.filter(|found| found.displacement == displacement) else { continue };
        let carrier = *carriers.entry(write).or_insert_with(|| {
            let carrier = b.local(inst.ty, 1, None);
            for place in [found.counted.label.0, found.counted.next_round] {
                updates.entry(place).or_default().push((carrier, found));
            }
            carrier
        });
        answers.insert(read, carrier);
    }
    if answers.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, inst) in function.iter() {
        replay.locate(value);
        for &(carrier, Recurrence { counted, array, write, displacement }) in updates.get(&value).into_iter().flatten()
        {
            let element = if inst.op == Op::Loop {
                b.get(replay.local(array), replay.args(value)[counted.number] + displacement)
            } else {
                let [index, element] = replay.args(write)[..] else { unreachable!("a set has two operands") };
                index.ult(function.local(array).len).select(element, b.zero(element.ty()))
            };
            b.set(carrier, 0, element);
        }
        match answers.get(&value) {
            Some(&carrier) => replay.define(value, b.get(carrier, 0)),
            None => replay.copy(value),
        }
    }
    true
}
