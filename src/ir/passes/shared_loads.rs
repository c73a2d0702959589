//! Where lanes are known to share a few addresses, loads each address once and blends, in place of a gather.
//!
//! Tiled kernels index by `id % 4` and `id / 4`, so that a subgroup reads four rows or four columns.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::variance::Variance;
use crate::ir::{AccessFlags, Builder, Effect, Expr, Function, LANES, Nesting, Op, Replay, Type, Value, Values};

const MOST_ADDRESSES: usize = 4;
/// The longest chain of ops that is worked out again for each address.
const MOST_STEPS: u32 = 16;

type Lanes = [u32; LANES];

/// What is known of a value that follows from the lane's index and uniform values.
#[derive(Clone, Copy)]
struct Pattern {
    /// Lanes with equal keys have equal values.
    keys: Lanes,
    /// If present, the value is the key plus a uniform number with this many trailing zeros.
    alignment: Option<u32>,
    steps: u32,
}

impl Pattern {
    /// Whether adding the keys to the uniform part carries nothing, so that masks and shifts apply to each alone.
    fn is_disjoint(&self) -> bool {
        self.alignment.is_some_and(|alignment| self.keys.iter().all(|&key| u64::from(key) >> alignment == 0))
    }
}

/// For each lane, the lowest one that agrees with it in both.
fn leaders(a: &Lanes, b: &Lanes) -> Lanes {
    std::array::from_fn(|lane| {
        (0..lane).find(|&other| (a[other], b[other]) == (a[lane], b[lane])).unwrap_or(lane) as u32
    })
}

struct Patterns<'a> {
    function: &'a Function,
    variance: Variance<'a>,
    varying: FxHashMap<Value, Pattern>,
}

impl<'a> Patterns<'a> {
    fn new(function: &'a Function) -> Self {
        let mut patterns = Self { function, variance: Variance::new(function), varying: FxHashMap::default() };
        for (value, inst) in function.iter().filter(|(_, inst)| inst.op == Op::Lane || inst.op.is_lanewise()) {
            if !patterns.variance.is_uniform(value)
                && matches!(inst.ty, Type::I32 | Type::Bool)
                && let Some(pattern) = patterns.derive(value, inst.op).filter(|pattern| pattern.steps <= MOST_STEPS)
            {
                patterns.varying.insert(value, pattern);
            }
        }
        patterns
    }

    fn get(&self, value: Value) -> Option<Pattern> {
        let alignment = Some(self.variance.shape(value).alignment());
        let uniform = self.variance.is_uniform(value).then_some(Pattern { keys: [0; LANES], alignment, steps: 0 });
        uniform.or_else(|| self.varying.get(&value).copied())
    }

    fn derive(&self, value: Value, op: Op) -> Option<Pattern> {
        if let Some(&keys) = self.variance.lanes(value) {
            return Some(Pattern { keys, alignment: Some(u32::BITS), steps: 0 });
        }
        let args = self.function.args(value);
        let operands: SmallVec<[Pattern; 3]> = args.iter().map(|&arg| self.get(arg)).collect::<Option<_>>()?;
        let steps = 1 + operands.iter().map(|operand| operand.steps).sum::<u32>();
        let constant = args.get(1).and_then(|&arg| self.function.bits(arg)).map(|bits| bits as u32);
        Some(match sum(op, &operands, constant).filter(|_| self.function.ty(value) == Type::I32) {
            Some((keys, alignment)) => Pattern { keys, alignment: Some(alignment.min(u32::BITS)), steps },
            None => {
                let keys = operands.iter().fold([0; LANES], |keys, operand| leaders(&keys, &operand.keys));
                Pattern { keys, alignment: None, steps }
            }
        })
    }

    /// For a load that gains by it, the lowest lane that has each lane's address and guard.
    fn shared_lanes(&self, load: Value) -> Option<Lanes> {
        let &[base, offset, guard] = self.function.args(load) else { return None };
        if !self.variance.is_uniform(base) || self.variance.shape(offset).is_exact() {
            return None;
        }
        let lanes = leaders(&self.get(offset)?.keys, &self.get(guard)?.keys);
        (distinct(&lanes).count() <= MOST_ADDRESSES).then_some(lanes)
    }

    /// The value on one lane, as a uniform one.
    fn on_lane<'b>(&self, replay: &mut Replay<'_, 'b>, value: Value, lane: u32) -> Expr<'b> {
        if self.variance.is_uniform(value) {
            return replay.value(value);
        }
        let inst = self.function.inst(value);
        if let Some(lanes) = self.variance.lanes(value) {
            return replay.b.bits(inst.ty, lanes[lane as usize].into());
        }
        let args: Values = self.function.args(value).iter().map(|&arg| self.on_lane(replay, arg, lane)).collect();
        replay.b.op(inst.op, inst.ty, &args)
    }
}

/// The keys and alignment of an op's result, if that is still a uniform number plus its keys.
fn sum(op: Op, operands: &[Pattern], constant: Option<u32>) -> Option<(Lanes, u32)> {
    let [a, b] = operands else { return None };
    let (first, second) = (a.alignment?, b.alignment?);
    let zip = |combine: fn(u32, u32) -> u32| std::array::from_fn(|lane| combine(a.keys[lane], b.keys[lane]));
    Some(match (op, constant) {
        (Op::IAdd, _) => (zip(u32::wrapping_add), first.min(second)),
        (Op::ISub, _) => (zip(u32::wrapping_sub), first.min(second)),
        (Op::IMul, Some(factor)) => (a.keys.map(|key| key.wrapping_mul(factor)), first + factor.trailing_zeros()),
        (Op::Shl, Some(amount @ 0..32)) => (a.keys.map(|key| key << amount), first + amount),
        (Op::And, Some(mask)) if a.is_disjoint() => (a.keys.map(|key| key & mask), first.max(mask.trailing_zeros())),
        (Op::UShr, Some(amount @ 0..32)) if a.is_disjoint() => {
            (a.keys.map(|key| key >> amount), first.saturating_sub(amount))
        }
        _ => return None,
    })
}

fn distinct(leaders: &Lanes) -> impl Iterator<Item = u32> {
    (0..LANES as u32).filter(|&lane| leaders[lane as usize] == lane)
}

pub fn run(function: &Function, _: &Nesting, b: &Builder) -> bool {
    let patterns = std::cell::LazyCell::new(|| Patterns::new(function));
    let is_candidate = |op: Op| matches!(op, Op::Load(access) if access.flags.contains(AccessFlags::SAFE) && op.effect() == Effect::Read);
    let loads = function.iter().filter(|(_, inst)| is_candidate(inst.op));
    let shared: FxHashMap<Value, Lanes> =
        loads.filter_map(|(load, _)| Some((load, patterns.shared_lanes(load)?))).collect();
    if shared.is_empty() {
        return false;
    }
    let mut replay = Replay::new(function, b);
    for (value, inst) in function.iter() {
        let Some(leaders) = shared.get(&value) else {
            replay.copy(value);
            continue;
        };
        replay.locate(value);
        let load = |lane| {
            let args: Values =
                function.args(value).iter().map(|&arg| patterns.on_lane(&mut replay, arg, lane)).collect();
            (lane, b.op(inst.op, inst.ty, &args))
        };
        let blend = |(first, others), (leader, loaded)| {
            let followers: u32 = (0..LANES).map(|lane| u32::from(leaders[lane] == leader) << lane).sum();
            (first, (b.u32(followers) >> b.lane() & 1).differs(0).select(loaded, others))
        };
        let (_, blended) = distinct(leaders).map(load).reduce(blend).expect("lane 0 leads itself");
        replay.define(value, blended);
    }
    true
}
