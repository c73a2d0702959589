//! Seeded random programs whose results do not depend on the order in which lanes or subgroups run.

use cranepipe::ir::{AccessFlags, AtomicOp, Builder, Expr, Function, Label, Local, Op, Signature, Type};
use fastrand::Rng;

use crate::run::BARE_BYTES;
use crate::values::{TYPES, edge_value, shapes};

const MOST_SUBGROUPS: u32 = 3;
const INVOCATIONS: u32 = 16 * MOST_SUBGROUPS;
pub const INPUT_BYTES: u32 = 1024;
/// Each invocation's part of the output. The same amount again holds rows of one word for each invocation.
const RECORD_BYTES: u32 = 64;
const COUNTERS: u32 = 2 * INVOCATIONS * RECORD_BYTES;
const OWN_COUNTERS: u32 = COUNTERS + 64;
/// From here on, each array belongs to one statement.
const ARRAYS: u32 = OWN_COUNTERS + 64;
pub const OUTPUT_BYTES: u32 = ARRAYS + 8192;

const READ_ONLY: AccessFlags = AccessFlags::CONSTANT.union(AccessFlags::SAFE);

/// Argument 0 is the input and argument 1 the output. The builder's switches do not change what the program computes.
pub fn program(seed: u64, b: Builder) -> Function {
    let mut rng = Rng::with_seed(seed);
    let subgroups = rng.u32(0..=MOST_SUBGROUPS);
    let shared = b.scratch(4 * INVOCATIONS);
    let subgroup = if subgroups == 0 { b.u32(0) } else { b.begin_subgroups(b.u32(subgroups), MOST_SUBGROUPS).1 };
    let id = subgroup * 16 + b.lane();
    let types = if rng.u32(..3) == 0 { &TYPES[..] } else { &[Type::Bool, Type::I32, Type::I32, Type::F32] };
    let mut generator = Generator {
        b: &b,
        budget: rng.u32(5..60),
        rng,
        types,
        id,
        subgroup,
        subgroups,
        shared,
        pool: vec![(id, false), (subgroup, true), (b.lane(), false)],
        locals: Vec::new(),
        targets: Vec::new(),
        next_array: ARRAYS,
        depth: 0,
        converged: true,
    };
    generator.body();
    drop(generator);
    if subgroups != 0 {
        b.end();
    }
    b.finish()
}

#[derive(Clone, Copy)]
struct Target<'b> {
    label: Label,
    /// A loop's next counter.
    next: Option<Expr<'b>>,
    result: Option<Type>,
}

struct Generator<'b> {
    b: &'b Builder,
    rng: Rng,
    types: &'static [Type],
    budget: u32,
    id: Expr<'b>,
    subgroup: Expr<'b>,
    subgroups: u32,
    shared: Expr<'b>,
    /// The values that dominate this place, and whether each is meant to be uniform.
    pool: Vec<(Expr<'b>, bool)>,
    locals: Vec<(Local, Type, u32)>,
    targets: Vec<Target<'b>>,
    next_array: u32,
    depth: u32,
    /// Every lane of every subgroup gets here.
    converged: bool,
}

impl<'b> Generator<'b> {
    fn body(&mut self) {
        for _ in 0..self.rng.u32(1..6) {
            let (ty, len) = (self.ty(), self.pick(&[1, 1, 1, 1, 3, 6, 7]));
            let (local, ..) = *self.locals.push_mut((self.b.local(ty, len, None), ty, len));
            self.b.effect(Op::Clear(local), &[]);
        }
        while self.budget > 0 {
            self.statement();
        }
        for (local, _, len) in self.locals.clone() {
            (0..len).for_each(|index| self.observe(self.b.get(local, index)));
        }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn ty(&mut self) -> Type {
        self.pick(self.types)
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    /// Mixes a value into the invocation's last word.
    fn observe(&self, value: Expr<'b>) {
        let word = match value.ty() {
            Type::Bool => value.select(self.b.u32(1), 0),
            ty if ty.bits() == 64 => (value.bitcast(Type::I64) ^ (value.bitcast(Type::I64) >> 29)).uconvert(Type::I32),
            ty => value.bitcast(ty.as_int()).uconvert(Type::I32),
        };
        let (output, offset) = (self.b.arg(1), self.id * RECORD_BYTES + (RECORD_BYTES - 4));
        let earlier = self.b.load(Type::I32, AccessFlags::SAFE, output, offset, true);
        self.b.store(AccessFlags::SAFE, output, offset, true, earlier * 33 + word);
    }

    fn value(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let known: Vec<_> =
            self.pool.iter().filter(|known| known.0.ty() == ty && (known.1 || !uniform)).map(|known| known.0).collect();
        let value = match self.rng.u32(if depth == 0 { 0..6 } else { 0..18 }) {
            0..=2 if !known.is_empty() => return self.pick(&known[known.len().saturating_sub(8)..]),
            0..=4 => return self.b.bits(ty, edge_value(&mut self.rng, ty)),
            5..=7 if ty != Type::Bool => self.input(ty, uniform, depth),
            8 | 9 if !uniform => self.variable(ty, depth),
            10 if depth > 0 => self.across_lanes(ty, uniform, depth - 1),
            11 if ty == Type::I32 => self.index(uniform, depth - 1),
            _ => self.operation(ty, uniform, depth.saturating_sub(1)),
        };
        self.pool.push((value, uniform));
        value
    }

    fn any_value(&mut self, ty: Type) -> Expr<'b> {
        let (uniform, depth) = (self.one_in(3), self.rng.u32(1..4));
        self.value(ty, uniform, depth)
    }

    fn operation(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let usable = |(_, result, args): &&(Op, Type, Vec<Type>)| {
            *result == ty && args.iter().all(|arg| self.types.contains(arg))
        };
        let choices: Vec<_> = shapes().iter().filter(usable).collect();
        let (mut op, _, args) = self.pick(&choices).clone();
        if op.info().signature == Signature::Word(2) && !self.one_in(4) {
            op = self.pick(&[Op::IAdd, Op::ISub, Op::IMul, Op::And, Op::Or, Op::Shl, Op::UShr]);
        }
        let args: Vec<_> = args
            .iter()
            .map(|&arg| {
                let uniform = uniform || self.one_in(4);
                self.value(arg, uniform, depth)
            })
            .collect();
        self.b.op(op, ty, &args)
    }

    /// The kind of sum that addresses are made of.
    fn index(&mut self, uniform: bool, depth: u32) -> Expr<'b> {
        let (id, small) = (self.id, self.pick(&[3u32, 7, 15, 63]));
        let start = match self.rng.u32(if uniform { 0..2 } else { 0..9 }) {
            0 => self.value(Type::I32, uniform, depth) & small,
            1 => self.value(Type::I32, true, 0),
            2 => (id & 7) + (id >> 3) * self.rng.u32(..24),
            3 => id + (self.value(Type::I32, true, depth) & small),
            4 => id % self.rng.u32(1..40),
            5 => id >> self.rng.u32(1..5),
            _ => self.own_index(),
        };
        start * self.pick(&[1, 1, 1, 1, 2, 3, 4]) + self.rng.i32(-2..6)
    }

    /// Below 64, and different for each invocation.
    fn own_index(&mut self) -> Expr<'b> {
        let id = self.id;
        match self.rng.u32(..8) {
            0 => self.b.u32(60) - id,
            1 => (id & 7) + (id >> 3) * 10,
            2 => (id & 3) + (id >> 2) * 5,
            3 => (id + (self.b.field(Type::I32, self.b.arg(0), 4) & 31)) % 53,
            4 => id ^ self.rng.u32(..16),
            _ => id,
        }
    }

    /// Stores some fields of an array's element.
    fn store_element(&mut self) {
        let ty = Some(self.ty()).filter(|&ty| ty != Type::Bool).unwrap_or(Type::F32);
        let fields = self.pick(&[1, 1, 1, 2, 3, 4]);
        let (stride, start) = (ty.bytes() * (fields + u32::from(self.one_in(4))), self.next_array);
        if start + 64 * stride > OUTPUT_BYTES {
            return;
        }
        self.next_array += 64 * stride;
        let index = self.own_index();
        let guard = match self.rng.u32(..3) {
            0 => self.any_value(Type::Bool),
            1 => index.ult(self.value(Type::I32, true, 1) & 63),
            _ => self.b.bool(true),
        };
        let flags = self.pick(&[AccessFlags::SAFE, AccessFlags::SAFE | AccessFlags::OWNED, AccessFlags::empty()]);
        let values: Vec<_> = (0..fields).map(|_| self.any_value(ty)).collect();
        for (field, value) in (0..).zip(values) {
            self.b.store(flags, self.b.arg(1), index * stride + (start + field * ty.bytes()), guard, value);
        }
    }

    fn input(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let index = if depth == 0 {
            self.b.u32(self.rng.u32(..8)) + if uniform { self.subgroup } else { self.id }
        } else {
            self.index(uniform, depth - 1)
        };
        let (count, flags) =
            (self.rng.u32(1..=4), self.pick(&[READ_ONLY, READ_ONLY, AccessFlags::SAFE, AccessFlags::empty()]));
        let elements = self.b.u32(INPUT_BYTES / (ty.bytes() * count));
        let limit =
            if self.one_in(3) { (self.b.field(Type::I32, self.b.arg(0), 0) & 63).umin(elements) } else { elements };
        let edge = self.pick(&[0, BARE_BYTES - (INPUT_BYTES - INPUT_BYTES % (ty.bytes() * count)) as usize]);
        let base = if flags.is_empty() { self.b.arg(2) + edge } else { self.b.arg(0) };
        let index = if self.one_in(4) { elements - 1 - index } else { index };
        for component in 0..count {
            let offset = index * (ty.bytes() * count) + component * ty.bytes();
            self.pool.push((self.b.load(ty, flags, base, offset, index.ult(limit)), uniform));
        }
        self.pool[self.pool.len() - 1].0
    }

    fn element(&mut self, len: u32, depth: u32) -> Expr<'b> {
        if len == 1 || self.one_in(2) {
            self.b.u32(self.rng.u32(..len))
        } else {
            self.value(Type::I32, false, depth) & 7
        }
    }

    fn variable(&mut self, ty: Type, depth: u32) -> Expr<'b> {
        let choices: Vec<_> = self.locals.iter().copied().filter(|local| local.1 == ty).collect();
        if choices.is_empty() {
            return self.operation(ty, false, depth - 1);
        }
        let (local, _, len) = self.pick(&choices);
        self.b.get(local, self.element(len, depth - 1))
    }

    fn across_lanes(&mut self, ty: Type, uniform: bool, depth: u32) -> Expr<'b> {
        let value = self.value(ty, false, depth);
        let defined = self.b.active().select(value, self.b.zero(ty));
        match self.rng.u32(if uniform { 0..3 } else { 0..6 }) {
            0 if ty == Type::I32 => self.value(Type::Bool, false, depth).ballot(),
            0 | 1 => value.read_first(),
            2 | 3 => defined.shuffle(self.value(Type::I32, uniform, depth)),
            4 => defined.shuffle(self.b.lane() ^ self.rng.u32(..16)),
            _ => {
                let sources: [usize; 16] = std::array::from_fn(|_| self.rng.usize(..16));
                defined.swizzle(|lane| sources[lane])
            }
        }
    }

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let nests = self.depth < 5 && self.budget > 0;
        match self.rng.u32(..22) {
            0..=2 if nests => self.branch(),
            3 | 4 if nests => self.repeat(),
            5 if nests => self.block(),
            6 | 7 if !self.targets.is_empty() && !self.converged => {
                let condition = self.any_value(Type::Bool);
                let known = self.pool.len();
                self.b.begin_if(condition);
                self.jump();
                self.b.end();
                self.pool.truncate(known);
            }
            8 | 9 => self.access_record(),
            10 => self.atomic(),
            20 | 21 => self.store_element(),
            11 | 12 if self.converged && self.subgroups > 0 => self.exchange(),
            13 => {
                let ty = self.ty();
                let value = self.any_value(ty);
                self.observe(value);
            }
            _ => {
                let (local, ty, len) = self.pick(&self.locals.clone());
                if self.one_in(12) {
                    return self.b.effect(Op::Clear(local), &[]);
                }
                self.b.set(local, self.element(len, 1), self.any_value(ty));
            }
        }
    }

    fn statements(&mut self) {
        self.depth += 1;
        (0..self.rng.u32(..5)).for_each(|_| self.statement());
        self.depth -= 1;
    }

    fn jump(&mut self) {
        let target = self.pick(&self.targets.clone());
        match target.next.filter(|_| self.one_in(2)) {
            Some(next) => self.b.continue_to(target.label, &[next]),
            None => self.leave(target),
        }
    }

    fn leave(&mut self, target: Target<'b>) {
        let results: Vec<_> = target.result.map(|ty| self.any_value(ty)).into_iter().collect();
        self.b.break_to(target.label, &results);
    }

    fn open(&mut self, label: Label, next: Option<Expr<'b>>) -> Target<'b> {
        let target = Target { label, next, result: self.one_in(2).then(|| self.ty()) };
        self.targets.push(target);
        target
    }

    fn close(&mut self, target: Target<'b>, converged: bool) {
        self.targets.pop();
        let results = self.b.end();
        self.pool.extend(target.result.map(|ty| (results.first().copied().unwrap_or(self.b.zero(ty)), false)));
        self.converged = converged;
    }

    /// A construct in which lanes may part cannot be left for an outer one that holds a barrier.
    fn diverge(&mut self, build: impl FnOnce(&mut Self)) {
        let hidden = if self.converged { std::mem::take(&mut self.targets) } else { Vec::new() };
        build(self);
        self.targets.extend(hidden);
    }

    fn branch(&mut self) {
        let (converged, stays) = (self.converged, self.one_in(4));
        let condition = if stays {
            self.b.field(Type::I32, self.b.arg(0), 4 * self.rng.usize(..8)).slt(2)
        } else {
            self.any_value(Type::Bool)
        };
        self.diverge(|this| {
            let target = this.open(this.b.begin_if(condition), None);
            this.converged &= stays;
            for is_last in [false, true] {
                let known = this.pool.len();
                this.statements();
                if !this.converged && this.one_in(5) {
                    this.jump()
                } else {
                    this.leave(target)
                }
                this.pool.truncate(known);
                if !is_last {
                    this.b.begin_else();
                }
            }
            this.close(target, converged);
        });
    }

    fn block(&mut self) {
        let converged = self.converged;
        self.diverge(|this| {
            let (target, known) = (this.open(this.b.begin_block(), None), this.pool.len());
            this.converged = false;
            this.statements();
            this.leave(target);
            this.pool.truncate(known);
            this.close(target, converged);
        });
    }

    fn repeat(&mut self) {
        let (converged, stays) = (self.converged, self.one_in(2));
        let count = match self.rng.u32(..3) {
            0 => self.b.u32(self.rng.u32(..5)),
            _ if stays => self.b.field(Type::I32, self.b.arg(0), 4 * self.rng.usize(..8)) & 3,
            _ => self.any_value(Type::I32) & 3,
        };
        self.diverge(|this| {
            let (label, params) = this.b.begin_loop(&[this.b.u32(0)]);
            let target = this.open(label, Some(params[0] + 1));
            this.pool.push((params[0], true));
            // Nothing leaves ahead of this value, so it can be used after the loop.
            let ty = this.ty();
            let escaping = this.any_value(ty);
            let known = this.pool.len();
            this.b.begin_if(if this.one_in(2) { params[0].uge(count) } else { params[0].sge(count) });
            this.leave(target);
            this.b.end();
            this.pool.truncate(known);
            this.converged &= stays;
            this.statements();
            this.b.continue_to(label, &[params[0] + 1]);
            this.pool.truncate(known);
            this.pool.push((escaping, false));
            this.close(target, converged);
        });
    }

    /// Neighbouring loads or stores in memory that is the invocation's own.
    fn access_record(&mut self) {
        let ty = Some(self.ty()).filter(|&ty| ty != Type::Bool).unwrap_or(Type::I32);
        let guard = if self.one_in(2) { self.any_value(Type::Bool) } else { self.b.bool(true) };
        let (root, count) = match self.rng.u32(..3) {
            0 if ty.bytes() <= 4 => ((self.id + INVOCATIONS * self.rng.u32(16..32)) * 4, 1),
            1 => (self.id * RECORD_BYTES + (self.any_value(Type::I32) & 24), self.rng.u32(1..=3)),
            _ => (self.id * RECORD_BYTES + 8 * self.rng.u32(..3), self.rng.u32(1..=4)),
        };
        let (flags, stores) = (self.pick(&[AccessFlags::SAFE, AccessFlags::empty()]), self.rng.bool());
        let values: Vec<_> = (0..count).map(|_| self.any_value(ty)).collect();
        for (offset, value) in (0..).map(|component| root + component * ty.bytes()).zip(values) {
            if stores {
                self.b.store(flags, self.b.arg(1), offset, guard, value);
            } else {
                self.pool.push((self.b.load(ty, flags, self.b.arg(1), offset, guard), false));
            }
        }
    }

    fn atomic(&mut self) {
        const OPS: [AtomicOp; 8] = [
            AtomicOp::Add,
            AtomicOp::And,
            AtomicOp::Or,
            AtomicOp::Xor,
            AtomicOp::UMin,
            AtomicOp::UMax,
            AtomicOp::SMin,
            AtomicOp::SMax,
        ];
        let (b, which) = (self.b, self.rng.usize(..OPS.len()));
        let (operand, guard) = (self.any_value(Type::I32), self.any_value(Type::Bool));
        let apply =
            |offset: Expr<'b>| b.atomic(OPS[which], AccessFlags::VOLATILE, [b.arg(1), offset, guard], &[operand]);
        if self.converged {
            self.pool.push((apply(self.subgroup * 4 + OWN_COUNTERS), false));
        } else {
            let odd = if self.rng.bool() { self.any_value(Type::I32) & 4 } else { b.u32(0) };
            apply(odd + (COUNTERS + 8 * which as u32));
        }
    }

    /// Passes a value to another invocation through shared memory.
    fn exchange(&mut self) {
        let (b, flags) = (self.b, AccessFlags::OWNED | AccessFlags::SAFE);
        b.store(flags, self.shared, self.id * 4, true, self.any_value(Type::I32));
        b.effect(Op::Barrier, &[]);
        let from = self.index(false, 1);
        self.pool.push((b.load(Type::I32, flags, self.shared, from * 4, from.ult(self.subgroups * 16)), false));
        b.effect(Op::Barrier, &[]);
    }
}
