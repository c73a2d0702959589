//! Gets rid of arrays whose indices are not constant.

use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use crate::ir::variance::{Place, Variance};
use crate::ir::{ArmId, Builder, Function, Local, Nesting, Op, Replay, Type, Value, Values, inline};

/// Up to this many elements, choosing among registers beats going through memory.
const LONGEST_IN_REGISTERS: u32 = 4;

/// Those of each local, in order.
fn accesses(function: &Function) -> Vec<Vec<Value>> {
    let mut accesses = vec![Vec::new(); function.locals.len()];
    for (value, inst) in function.iter() {
        if let Op::Get(local) | Op::Set(local) | Op::Clear(local) = inst.op {
            accesses[local.0 as usize].push(value);
        }
    }
    accesses
}

/// Turns an array that is filled with constants before it is read into a table.
pub fn to_tables(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let accesses = accesses(function);
    let contents = (0..).zip(&accesses).map(|(local, accesses)| contents(function, nesting, Local(local), accesses));
    let tables: Vec<_> = contents.map(|words| Some(b.table(words?.into()))).collect();
    if tables.iter().all(Option::is_none) {
        return false;
    }
    inline(b, function, |_, op, ty, args| match op {
        Op::Get(local) => {
            tables[local.0 as usize].map(|table| Values::from_slice(&[b.op(Op::Lookup(table), ty, args)]))
        }
        Op::Set(local) | Op::Clear(local) => tables[local.0 as usize].map(|_| Values::new()),
        _ => None,
    });
    true
}

fn contents(function: &Function, nesting: &Nesting, local: Local, accesses: &[Value]) -> Option<Vec<u32>> {
    let data = function.local(local);
    let is = |access: &Value, op: Op| function.inst(*access).op == op;
    let rest = &accesses[accesses.iter().position(|access| is(access, Op::Set(local)))?..];
    let (sets, gets) = rest.split_at(rest.iter().position(|access| !is(access, Op::Set(local)))?);
    let arm = nesting.arm_of(sets[0]);
    let is_filled_first = !accesses[..accesses.len() - rest.len()].iter().any(|access| is(access, Op::Get(local)))
        && sets.iter().all(|&set| nesting.arm_of(set) == arm)
        && gets.iter().all(|get| is(get, Op::Get(local)) && nesting[arm].holds(*get));
    if !is_filled_first || !matches!(data.ty, Type::I32 | Type::F32) {
        return None;
    }
    let mut words = Vec::new();
    for &set in sets {
        let [index, word] = [0, 1].map(|position| function.bits(function.args(set)[position]));
        let index = index.filter(|&index| index < data.len.into())? as usize;
        words.resize(words.len().max(index + 1), 0);
        words[index] = word? as u32;
    }
    Some(words)
}

/// Moves the clearing of an array into the branch that holds all its accesses. Inlining leaves it at a function's start.
pub fn sink_clears(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    // These see inactive lanes, whose arrays a clear inside the branch would leave with stale memory.
    let sees_all = |op: Op| matches!(op, Op::Swizzle(_) | Op::Shuffle | Op::ImageRead(_));
    let last_exchange = LazyCell::new(|| function.iter().rfind(|(_, inst)| sees_all(inst.op)).map(|(value, _)| value));
    let variance = LazyCell::new(|| Variance::new(function));
    let sunk = |accesses: &Vec<Value>| {
        let is_clear = |access: &Value| matches!(function.inst(*access).op, Op::Clear(_));
        let [clear, first, .., last] = accesses[..] else { return None };
        (is_clear(&clear) && !accesses[1..].iter().any(is_clear)).then_some(())?;
        let home = nesting.arm_of(clear);
        nesting[home].holds(first).then_some(())?;
        let outwards = std::iter::successors(Some(nesting.arm_of(first)), |&arm| Some(nesting[arm].parent));
        let suits = |arm: &ArmId| nesting[*arm].holds(last) && nesting[*arm].cycle == nesting[home].cycle;
        let arm = outwards.take_while(|&arm| arm != home).filter(|&arm| nesting[arm].op == Op::If).find(suits)?;
        let around = std::iter::successors(Some(arm), |&arm| (arm != home).then(|| nesting[arm].parent));
        let diverges = |arm: ArmId| {
            let construct = variance.construct(nesting[arm].label);
            construct.loses_lanes || construct.next_wait(Place::Else).is_some()
        };
        let is_seen = *last_exchange > Some(first) && around.filter(|&arm| arm != ArmId::ROOT).any(diverges);
        (!is_seen).then_some((nesting[arm].body.start, clear))
    };
    let mut sunk: Vec<(usize, Value)> = accesses(function).iter().filter_map(sunk).collect();
    if sunk.is_empty() {
        return false;
    }
    sunk.sort_unstable();
    let (mut replay, moved) = (Replay::new(function, b), sunk.iter().map(|it| it.1).collect::<FxHashSet<_>>());
    let mut sunk = sunk.into_iter().peekable();
    for (value, _) in function.iter() {
        while let Some((_, clear)) = sunk.next_if(|&(place, _)| place == value.index()) {
            replay.copy(clear);
        }
        if !moved.contains(&value) {
            replay.copy(value);
        }
    }
    true
}

/// Makes each access to a short array touch every element, with a constant index, so that it can be promoted.
pub fn to_selects(function: &Function, _: &Nesting, b: &Builder) -> bool {
    let is_short = |local: Local| (2..=LONGEST_IN_REGISTERS).contains(&function.local(local).len);
    if !function.contains(|op| matches!(op, Op::Get(local) if is_short(local))) {
        return false;
    }
    let copies: Vec<Local> = function.locals.iter().map(|data| b.local(data.ty, data.len, data.name.clone())).collect();
    inline(b, function, |_, op, ty, args| {
        let (Op::Get(local) | Op::Set(local) | Op::Clear(local)) = op else { return None };
        let (copy, elements) = (copies[local.0 as usize], 0..is_short(local).then(|| function.local(local).len)?);
        match *args {
            [index] => {
                let chosen = elements.fold(b.zero(ty), |other, at| index.equals(at).select(b.get(copy, at), other));
                return Some(Values::from_slice(&[chosen]));
            }
            [index, value] => elements.for_each(|at| b.set(copy, at, index.equals(at).select(value, b.get(copy, at)))),
            _ => b.effect(Op::Clear(copy), &[]),
        }
        Some(Values::new())
    });
    true
}
