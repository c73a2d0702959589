//! Answers a read of an array from a value that is at hand, which saves a gather or a wait for a store.

use rustc_hash::FxHashMap;

use super::counted::CountedLoop;
use crate::ir::{Builder, Expr, Function, Label, Local, Nesting, Op, Replay, Value};

/// The `Set`s and `Clear`s of each array, in order.
struct Writes(Vec<Vec<Value>>);

impl Writes {
    fn new(function: &Function) -> Self {
        let mut writes = vec![Vec::new(); function.locals.len()];
        for (value, inst) in function.iter() {
            if let Op::Set(local) | Op::Clear(local) = inst.op {
                writes[local.0 as usize].push(value);
            }
        }
        Self(writes)
    }

    fn between(&self, array: Local, after: Value, before: Value) -> &[Value] {
        let writes = &self.0[array.0 as usize];
        &writes[writes.partition_point(|&write| write <= after)..writes.partition_point(|&write| write < before)]
    }
}

/// What a read of the same index gives after this `Get` or `Set`.
fn element_after<'b>(function: &Function, replay: &mut Replay<'_, 'b>, access: Value) -> Expr<'b> {
    match (function.inst(access).op, &replay.args(access)[..]) {
        (Op::Set(array), &[index, stored]) => {
            index.ult(function.local(array).len).select(stored, replay.b.zero(stored.ty()))
        }
        _ => replay.value(access),
    }
}

/// Answers a read from an earlier access with the same index, where nothing can have written the array since.
pub fn forward(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let (writes, mut last_access, mut answers) = (Writes::new(function), FxHashMap::default(), FxHashMap::default());
    for (value, inst) in function.iter() {
        let (Op::Get(array) | Op::Set(array)) = inst.op else { continue };
        let place = (array, function.args(value)[0]);
        let still_holds = |&earlier: &Value| {
            let cycles =
                std::iter::successors(Some(nesting[nesting.arm_of(value)].cycle), |&it| Some(nesting.outer_cycle(it)));
            let entered = cycles.take_while(|&cycle| !nesting[cycle].holds(earlier)).last();
            let end = entered.map_or(value, |cycle| nesting.end(nesting[cycle].label));
            nesting.is_visible(earlier, value) && writes.between(array, earlier, end).is_empty()
        };
        match last_access.get(&place).copied().filter(|earlier| inst.op == Op::Get(array) && still_holds(earlier)) {
            Some(earlier) => answers.insert(value, earlier),
            None => last_access.insert(place, value),
        };
    }
    if answers.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, _) in function.iter() {
        replay.locate(value);
        match answers.get(&value).map(|&earlier| element_after(function, &mut replay, earlier)) {
            Some(element) => replay.define(value, element),
            None => replay.copy(value),
        }
    }
    true
}

#[derive(Clone, Copy)]
struct Recurrence {
    counted: CountedLoop,
    array: Local,
    write: Value,
    /// What the reads add to the counter.
    displacement: u32,
}

/// The array's one write in the loop that has `counter` as a parameter.
fn only_write(function: &Function, nesting: &Nesting, writes: &Writes, array: Local, counter: Value) -> Option<Value> {
    let (Op::Param(_), &[opener]) = (function.op(counter)?, function.args(counter)) else { return None };
    let &[write] = writes.between(array, opener, nesting.end(Label(opener))) else { return None };
    Some(write)
}

fn find(function: &Function, nesting: &Nesting, counter: Value, write: Value) -> Option<Recurrence> {
    let (Op::Set(array), &[index, _]) = (function.op(write)?, function.args(write)) else { return None };
    let (from, written) = function.sum(index);
    let counted = CountedLoop::new(function, nesting, Some(counter).filter(|_| from == counter)?)?;
    let step = function.bits(counted.step).filter(|&step| step != 0)? as u32;
    let is_in_every_round = nesting.arm_of(write) == nesting.first_arm(counted.label) && write < counted.next_round;
    is_in_every_round.then_some(Recurrence { counted, array, write, displacement: written.wrapping_sub(step) })
}

/// Where a round of a loop reads the element that the round before it wrote, keeps that element in a variable.
pub fn carry(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let writes = Writes::new(function);
    let (mut recurrences, mut carriers, mut answers) =
        (FxHashMap::default(), FxHashMap::default(), FxHashMap::default());
    let mut updates = FxHashMap::<Value, Vec<_>>::default();
    for (read, inst) in function.iter() {
        let Op::Get(array) = inst.op else { continue };
        let (counter, displacement) = function.sum(function.args(read)[0]);
        let Some(write) = only_write(function, nesting, &writes, array, counter) else { continue };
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
                element_after(function, &mut replay, write)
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
