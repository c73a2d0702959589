//! A counter that all invocations add to, as when they append to a list.
//!
//! Its cache line would move between cores for each subgroup. So a workgroup's subgroups add up in scratch memory and
//! wait for each other, and one of them updates the counter for all.

use crate::ir::subgroup::elect;
use crate::ir::{
    AccessFlags, ArmId, AtomicOp, Builder, Effect, Expr, Function, LANES, Nesting, Op, Shader, Type, Value,
};

/// With fewer, the wait costs what it saves.
const FEWEST_SUBGROUPS: u32 = 4;
const FLAGS: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);
/// The words in scratch memory.
const SUM: u32 = 0;
const IS_PENDING: u32 = 4;
const START: u32 = 8;

pub struct Counter<'b> {
    /// The shader's atomic.
    pub site: Value,
    words: Expr<'b>,
}

/// Whether it follows from descriptors and constants alone.
fn is_fixed(function: &Function, value: Value, depth: u32) -> bool {
    function.op(value).is_none_or(|op| {
        let computes = op.is_lanewise() || matches!(op, Op::BufferBase(_) | Op::BufferSize(_));
        computes && depth > 0 && function.args(value).iter().all(|&arg| is_fixed(function, arg, depth - 1))
    })
}

/// The shader's one operation that orders anything, if it is such an addition and runs at most once.
fn find_site(function: &Function) -> Option<Value> {
    let orders = |op: Op| match op {
        Op::Store(access) => access.flags.contains(AccessFlags::VOLATILE),
        Op::Set(_) | Op::Clear(_) | Op::ImageWrite(_) => false,
        op => op.effect() == Effect::Write,
    };
    let mut sites = function.iter().filter(|(_, inst)| orders(inst.op));
    let ((site, inst), None) = (sites.next()?, sites.next()) else { return None };
    let adds = matches!(inst.op, Op::Atomic(AtomicOp::Add, access) if !access.flags.contains(AccessFlags::OWNED));
    let is_outside_loops = || {
        let nesting = Nesting::new(function);
        nesting[nesting.arm_of(site)].cycle == ArmId::ROOT
    };
    let has_one_place = || function.args(site)[..3].iter().all(|&arg| is_fixed(function, arg, 6));
    (adds && inst.ty == Type::I32 && has_one_place() && is_outside_loops()).then_some(site)
}

impl<'b> Counter<'b> {
    pub fn new(b: &'b Builder, shader: &Shader) -> Option<Self> {
        let subgroups = shader.invocations() / LANES as u32;
        let site = find_site(&shader.function).filter(|_| subgroups >= FEWEST_SUBGROUPS)?;
        let counter = Self { site, words: b.scratch(64) };
        counter.set(SUM, b.u32(0));
        Some(counter)
    }

    fn get(&self, word: u32) -> Expr<'b> {
        self.words.b.load(Type::I32, FLAGS, self.words, word, true)
    }

    fn set(&self, word: u32, value: Expr<'b>) {
        self.words.b.store(FLAGS, self.words, word, true, value);
    }

    /// Stands for the atomic, whose operands are `args`.
    pub fn add(&self, op: Op, args: &[Expr<'b>]) -> Expr<'b> {
        let b = self.words.b;
        let before = b.atomic(AtomicOp::Add, FLAGS, [self.words, b.u32(SUM), b.bool(true)], &args[3..]);
        self.set(IS_PENDING, b.u32(1));
        b.effect(Op::Barrier, &[]);
        b.if_then(self.get(IS_PENDING).differs(0), || {
            let start = b.op(op, Type::I32, &[args[0], args[1], args[2] & elect(b.lane()), self.get(SUM)]);
            self.set(START, start.read_first());
            self.set(SUM, b.u32(0));
            self.set(IS_PENDING, b.u32(0));
        });
        args[2].select(self.get(START) + before, 0)
    }
}
