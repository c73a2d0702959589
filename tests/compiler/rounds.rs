//! Seeded random kernels that loop over subgroups, each of which only computes, branches and stores words of its own.

use cranepipe::ir::{AccessFlags, Builder, Expr, Function, Label, Location, Op, Type, Var};
use fastrand::Rng;

use crate::generate::INPUT_BYTES;

const OWN_WORDS: u32 = 4;

struct Generator<'b> {
    b: &'b Builder,
    rng: Rng,
    id: Expr<'b>,
    variables: Vec<Var<'b>>,
    /// Values that all subgroups share.
    common: Vec<Expr<'b>>,
    targets: Vec<Label>,
}

pub fn program(seed: u64, b: Builder) -> Function {
    let mut rng = Rng::with_seed(seed);
    let subgroups = b.field(Type::I32, b.arg(0), 4 * rng.usize(..64)) % 5 + 1;
    b.for_range(b.u32(0), subgroups, 1, |subgroup, _| {
        let outside = b.set_location(Location(1));
        let id = subgroup * 16 + b.lane();
        let variables = (1..4).map(|factor| b.var(id * factor)).collect();
        let common = vec![b.field(Type::I32, b.arg(0), 4 * rng.usize(..64))];
        let mut generator = Generator { b: &b, rng, id, variables, common, targets: Vec::new() };
        generator.within(b.begin_block(), |generator| (0..3).for_each(|_| generator.statement()));
        let sum = generator.variables.iter().fold(id, |sum, variable| sum * 31 + variable.get());
        b.store(AccessFlags::SAFE, b.arg(1), id * 4 + 4096, true, sum);
        b.set_location(outside);
    });
    b.finish()
}

impl<'b> Generator<'b> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn own_word(&mut self) -> Expr<'b> {
        (self.id * OWN_WORDS + self.rng.u32(..OWN_WORDS)) * 4
    }

    fn value(&mut self, is_common: bool) -> Expr<'b> {
        let (b, common) = (self.b, self.common[self.rng.usize(..self.common.len())]);
        let first = if is_common { common } else { self.variables[self.rng.usize(..3)].get() };
        match self.rng.u32(..6) {
            0 => b.load(Type::I32, AccessFlags::SAFE, b.arg(0), (first & 511) * 4, (first & 511).ult(INPUT_BYTES / 4)),
            1 if !is_common => b.load(Type::I32, AccessFlags::SAFE, b.arg(1), self.own_word(), true),
            2 => (first * 0x9e37_79b9u32 + common) >> 7,
            _ => first.binary(self.pick(&[Op::IAdd, Op::Xor, Op::ISub]), common + self.rng.u32(..9)),
        }
    }

    fn condition(&mut self) -> Expr<'b> {
        let is_common = self.rng.u32(..3) == 0;
        (self.value(is_common) & 7).ult(self.rng.u32(1..8))
    }

    fn within(&mut self, label: Label, body: impl FnOnce(&mut Self)) {
        let known = self.common.len();
        self.targets.push(label);
        body(self);
        self.targets.pop();
        self.common.truncate(known);
        self.b.end();
    }

    fn statements(&mut self) {
        (0..self.rng.u32(1..4)).for_each(|_| self.statement());
    }

    fn statement(&mut self) {
        let (b, nests) = (self.b, self.targets.len() < 5);
        match self.rng.u32(..10) {
            0 | 1 if nests => {
                let label = b.begin_if(self.condition());
                self.within(label, |this| {
                    this.statements();
                    b.begin_else();
                    this.statement();
                });
            }
            2 | 3 if nests => {
                let is_common = self.rng.bool();
                let count = self.value(is_common) & 3;
                let (label, params) = b.begin_loop(&[b.u32(0)]);
                self.within(label, |this| {
                    b.break_if(params[0].uge(count), label, &[]);
                    this.common.push(params[0]);
                    this.within(b.begin_block(), Self::statements);
                    b.continue_to(label, &[params[0] + 1]);
                });
            }
            4 | 5 => b.break_if(self.condition(), self.pick(&self.targets.clone()), &[]),
            6 => b.store(AccessFlags::SAFE, b.arg(1), self.own_word(), true, self.value(false)),
            _ => self.pick(&self.variables.clone()).set(self.value(false)),
        }
    }
}
