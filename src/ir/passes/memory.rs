//! Answers a load from an earlier load or store of the same place, where nothing can have written it since.

use rustc_hash::FxHashMap;

use crate::ir::{Access, AccessFlags, Builder, Effect, Function, Label, Nesting, Op, Replay, Value};

bitflags::bitflags! {
    /// The kinds of memory, which never overlap.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Regions: u8 {
        const OWNED = 1;
        const COMMON = 2;
    }
}

impl Regions {
    pub fn of(access: Access) -> Self {
        if access.flags.contains(AccessFlags::CONSTANT) {
            Self::empty()
        } else if access.flags.contains(AccessFlags::OWNED) {
            Self::OWNED
        } else {
            Self::COMMON
        }
    }

    /// Where an op can change what a later load sees.
    fn changed_by(op: Op) -> Self {
        match op {
            Op::Set(_) | Op::Clear(_) => Self::empty(),
            Op::Store(access) if !access.flags.contains(AccessFlags::VOLATILE) => Self::of(access),
            _ if op.effect() == Effect::Write => Self::all(),
            _ => Self::empty(),
        }
    }

    /// By arm: what it, with the constructs in it, can change.
    pub fn changed_in_arms(function: &Function, nesting: &Nesting) -> Vec<Self> {
        let mut changed = vec![Self::empty(); nesting.arms().len()];
        for (value, inst) in function.iter() {
            changed[nesting.arm_of(value).index()] |= Self::changed_by(inst.op);
        }
        for (id, arm) in nesting.arms().rev() {
            changed[arm.parent.index()] = changed[arm.parent.index()] | changed[id.index()];
        }
        changed
    }
}

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    let answers = find_answers(function, nesting);
    if answers.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, inst) in function.iter() {
        let (Op::Load(access), Some(&answer)) = (inst.op, answers.get(&value)) else {
            replay.copy(value);
            continue;
        };
        replay.locate(value);
        let loaded = match replay.args(answer)[..] {
            [_, _, guard, stored] if access.bytes < 4 => guard.select(stored & ((1u32 << (8 * access.bytes)) - 1), 0),
            [_, _, guard, stored] => guard.select(stored.bitcast(inst.ty), b.zero(inst.ty)),
            _ => replay.value(answer).bitcast(inst.ty),
        };
        replay.define(value, loaded);
    }
    true
}

/// For each load that can go, the earlier access that has its value.
fn find_answers(function: &Function, nesting: &Nesting) -> FxHashMap<Value, Value> {
    let changed_in_arms = Regions::changed_in_arms(function, nesting);
    let (mut answers, mut last_access) = (FxHashMap::default(), FxHashMap::default());
    // The last instruction that can have changed each region.
    let mut changes = [Regions::OWNED, Regions::COMMON].map(|region| (region, Value::inst(0)));
    for (value, inst) in function.iter() {
        let changed = match inst.op {
            Op::Loop | Op::Subgroups(_) => changed_in_arms[nesting.first_arm(Label(value)).index()],
            op => Regions::changed_by(op),
        };
        changes.iter_mut().filter(|(region, _)| changed.contains(*region)).for_each(|(_, at)| *at = value);
        let (Op::Load(access) | Op::Store(access)) = inst.op else { continue };
        if inst.op.effect() == Effect::Pure || access.flags.intersects(AccessFlags::VOLATILE | AccessFlags::UNSETTLED) {
            continue;
        }
        let place = (access.bytes, &function.args(value)[..3]);
        let still_holds = |&earlier: &Value| {
            nesting.is_visible(earlier, value)
                && changes.iter().all(|&(region, at)| region != Regions::of(access) || at <= earlier)
        };
        match last_access.get(&place).copied().filter(|earlier| inst.op == Op::Load(access) && still_holds(earlier)) {
            Some(earlier) => answers.insert(value, earlier),
            None => last_access.insert(place, value),
        };
    }
    answers
}
