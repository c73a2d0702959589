//! Seeded random programs whose results do not depend on the order in which lanes or subgroups run.

mod effects;
mod expressions;

use cranepipe::ir::{AccessFlags, Builder, Expr, Function, Label, Local, Op, Type};
use fastrand::Rng;

use crate::values::TYPES;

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
            let (ty, len) = (self.ty(), self.pick(&[1, 1, 1, 1, 3, 6, 7, 13]));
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

    fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let nests = self.depth < 5 && self.budget > 0;
        match self.rng.u32(..22) {
            0..=2 if nests => self.branch(),
            3 | 4 if nests => self.repeat(),
            14 if self.one_in(2) => self.walk_row(),
            16 if self.one_in(2) => self.rewrite_row(),
            15 if nests && self.one_in(2) => self.recur(),
            5 if nests && self.one_in(3) => self.ladder(),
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
            10 if self.one_in(3) => self.private_atomic(),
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

    /// A long chain of `else if`s.
    fn ladder(&mut self) {
        let (converged, known, ty) = (self.converged, self.pool.len(), self.ty());
        self.diverge(|this| {
            this.converged = false;
            let (choice, mut rungs) = (this.any_value(Type::I32) & 7, Vec::new());
            for rung in 0..7 {
                let label = *rungs.push_mut(this.b.begin_if(choice.equals(rung)));
                let before = this.pool.len();
                this.statement();
                this.b.break_to(label, &[this.value(ty, false, 0)]);
                this.pool.truncate(before);
                this.b.begin_else();
            }
            let result = rungs.into_iter().rev().fold(this.any_value(ty), |result, label| {
                this.b.break_to(label, &[result]);
                this.b.end().first().copied().unwrap_or(result)
            });
            this.pool.truncate(known);
            this.observe(result);
            this.converged = converged;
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

    /// A loop that writes along an array and reads beside that, often what its last round wrote, at times past the ends.
    fn recur(&mut self) {
        let (b, converged, (local, ty, _)) = (self.b, self.converged, self.pick(&self.locals.clone()));
        let (first, step, test) =
            (self.pick(&[0, 1, 5]), self.pick(&[1, 1, 2]), self.pick(&[Op::ULe, Op::ULt, Op::SLt]));
        let limit = if self.one_in(3) { b.u32(self.rng.u32(..9)) } else { self.any_value(Type::I32) & 7 };
        self.diverge(|this| {
            let (label, params) = b.begin_loop(&[b.u32(first)]);
            let (counter, known, written) = (params[0], this.pool.len(), this.rng.u32(..2));
            b.break_if(limit.compare(test, counter), label, &[]);
            this.converged = false;
            this.targets.push(Target { label, next: Some(counter + step), result: None });
            let read = |this: &mut Self| {
                let element = b.get(local, counter + written.wrapping_sub(this.pick(&[step, step, 0, 1])));
                this.pool.push((element, false));
                this.observe(element);
            };
            read(this);
            if this.one_in(2) {
                this.statements();
            }
            b.set(local, counter + written, this.any_value(ty));
            read(this);
            b.continue_to(label, &[counter + step]);
            this.pool.truncate(known);
            this.targets.pop();
            b.end();
            this.converged = converged;
        });
    }

    /// A loop with no branch, in which each lane reads on from a place of its own, at times out of bounds.
    fn walk_row(&mut self) {
        let (b, start, test) = (self.b, self.index(false, 1), self.pick(&[Op::ULe, Op::SLe, Op::ULt, Op::SLt]));
        let first = self.pick(&[0, 1, -12, i32::MAX - 12]);
        let limit = (b.field(Type::I32, b.arg(0), 4 * self.rng.usize(..8)) % 11) + first;
        let (label, params) = b.begin_loop(&[b.u32(first as u32), start]);
        b.break_if(limit.compare(test, params[0]), label, &params[1..]);
        let (index, flags) = (start + params[0], self.pick(&[AccessFlags::SAFE, AccessFlags::empty()]));
        let word = b.load(Type::I32, flags, b.arg(0), index * 4, index.ult(self.pick(&[40, INPUT_BYTES / 4])));
        b.continue_to(label, &[params[0] + 1, params[1] * 5 + word]);
        self.observe(b.end().first().copied().unwrap_or(start));
    }
}
