//! Turns accesses whose base varies between lanes into accesses from a uniform one.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::variance::Variance;
use crate::ir::{Access, AccessFlags, Effect, Expr, Function, Op, Replay, Type, Value, Values};

/// A round serves the lanes whose address is this close to the first active lane's.
const REACH: u64 = 1 << 30;
const LONGEST_RUN: usize = 16;
/// How far into an address's arithmetic its low word is followed.
const LOW_WORD_DEPTH: u32 = 6;

/// Loads, or stores, at constant offsets from one base, or one access of any kind.
pub type Run = SmallVec<[Value; 4]>;

/// For each access with a varying base, those to emit in its place: a run's loads at the first, its stores at the last.
pub fn runs(function: &Function, variance: &Variance) -> FxHashMap<Value, Run> {
    let mut runs: FxHashMap<Value, Run> = FxHashMap::default();
    let mut open: Option<Value> = None;
    for (value, inst) in function
        .iter()
        .filter(|(_, inst)| inst.op != Op::Nop && inst.op.effect() != Effect::Pure || matches!(inst.op, Op::Load(_)))
    {
        let is_access = matches!(inst.op, Op::Load(_) | Op::Store(_) | Op::Atomic(..));
        if !is_access || variance.is_uniform(function.args(value)[0]) || follows_pointer(function, value) {
            open = None;
            continue;
        }
        let (is_field, is_load) = (is_field(function, value), matches!(inst.op, Op::Load(_)));
        let is_alike = |&other: &Value| {
            matches!(function.inst(other).op, Op::Load(_)) == is_load
                && function.args(other)[0] == function.args(value)[0]
        };
        let earlier = open.filter(|other| is_field && is_alike(other) && runs[other].len() < LONGEST_RUN);
        let mut run = earlier.and_then(|earlier| runs.insert(earlier, Run::new())).unwrap_or_default();
        run.push(value);
        let place = if is_load { run[0] } else { value };
        runs.extend([(value, Run::new()), (place, run)]);
        open = is_field.then_some(place);
    }
    runs
}

/// A load of whole words from a pointer that was itself loaded. Such pointers are scattered, so the emitter follows each.
fn follows_pointer(function: &Function, access: Value) -> bool {
    let args = function.args(access);
    matches!(function.inst(access).op, Op::Load(Access { bytes: 4.., .. }))
        && matches!(function.op(args[0]), Some(Op::Load(_) | Op::Param(_) | Op::Result(_)))
        && matches!((function.bits(args[1]), function.bits(args[2])), (Some(..0x1_0000), Some(1)))
}

fn is_field(function: &Function, access: Value) -> bool {
    let (Op::Load(Access { flags, .. }) | Op::Store(Access { flags, .. })) = function.inst(access).op else {
        return false;
    };
    let args = function.args(access);
    !flags.contains(AccessFlags::VOLATILE)
        && function.bits(args[1]).is_some_and(|offset| offset < REACH / 2)
        && args[2].is_constant()
}

pub fn lower<'b>(replay: &mut Replay<'_, 'b>, run: &Run) {
    let (function, b) = (replay.source, replay.b);
    let Some(&first) = run.first() else { return };
    let (args, are_fields) = (replay.args(first), is_field(function, first));
    let address = if are_fields { args[0] } else { args[0] + args[1].sconvert(Type::I64) };
    let low = low_word(address, LOW_WORD_DEPTH);
    let is_near = |base: Expr<'b>| ((address - (base - REACH)) >> 31).equals(0);
    let mut access_from = |base: Expr<'b>| -> Values<'b> {
        let distance = low - base.uconvert(Type::I32);
        let access = |&access: &Value| {
            let (inst, mut args) = (function.inst(access), replay.args(access));
            (args[0], args[1]) = (base, if are_fields { distance + args[1] } else { distance });
            Some(b.op(without_safety(inst.op), inst.ty, &args)).filter(|_| inst.ty != Type::Void)
        };
        run.iter().filter_map(access).collect()
    };
    let (round, _) = b.begin_loop(&[]);
    let base = address.read_first();
    b.if_then(is_near(base), || b.break_to(round, &access_from(base)));
    b.continue_to(round, &[]);
    let results = b.end();
    for (number, &access) in run.iter().enumerate() {
        replay.define(access, results.get(number).copied().unwrap_or(b.zero(function.ty(access))));
    }
}

/// Other lanes' distances from this round's base may be anything.
fn without_safety(op: Op) -> Op {
    let unsafe_base = |access: Access| Access { flags: access.flags - AccessFlags::SAFE, ..access };
    match op {
        Op::Load(access) => Op::Load(unsafe_base(access)),
        Op::Store(access) => Op::Store(unsafe_base(access)),
        other => other,
    }
}

/// Works in 32 bits from the start, where the stride of `pointer + index * size` is still known.
fn low_word(x: Expr<'_>, depth: u32) -> Expr<'_> {
    let op = x.b.function().op(x.value).filter(|_| depth > 0);
    match op.map(|op| (op, x.b.expr(x.b.function().args(x.value).first().copied().unwrap_or(x.value)))) {
        Some((Op::UConvert | Op::SConvert, narrow)) if narrow.ty() == Type::I32 => narrow,
        Some((op @ (Op::IAdd | Op::ISub | Op::IMul), _)) if let Some([left, right]) = x.made_by(op) => {
            low_word(left, depth - 1).binary(op, low_word(right, depth - 1))
        }
        Some((Op::Shl, _))
            if let Some([left, amount]) =
                x.made_by(Op::Shl).filter(|[_, amount]| matches!(amount.as_bits(), Some(..32))) =>
        {
            low_word(left, depth - 1) << amount
        }
        _ => x.uconvert(Type::I32),
    }
}
