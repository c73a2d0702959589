//! Counts barriers, and with `CRANEPIPE_CHECK=barrier` reports those that only part of a workgroup reaches.
//!
//! No subgroup leaves a barrier until every other one waits at a barrier or has ended. So when the first leaves, the
//! count of that round's arrivals is complete. The counts are in shared memory, which starts out zero.

use super::{Instrumenter, MAX_SUBGROUPS};
use crate::diag::Checks;
use crate::ir::shader::Builtin;
use crate::ir::{AccessFlags, Builder, Expr, Op, Shader, Type};

const FLAGS: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);
/// Each barrier has a count for even rounds and one for odd: a subgroup may come again before the last has left.
const BARRIER_BYTES: u32 = 8;
const SUBGROUP_BYTES: u32 = 4 * MAX_SUBGROUPS as u32;

/// Where the counts are: the barriers that each subgroup has passed, then the arrivals at each barrier.
#[derive(Clone, Copy)]
pub struct Barriers {
    start: u32,
    count: u32,
}

fn load<'b>(b: &'b Builder, offset: Expr<'b>) -> Expr<'b> {
    b.load(Type::I32, FLAGS, b.op(Op::Shared, Type::I64, &[]), offset, true)
}

fn store<'b>(b: &'b Builder, offset: Expr<'b>, value: Expr<'b>) {
    b.store(FLAGS, b.op(Op::Shared, Type::I64, &[]), offset, true, value);
}

impl Barriers {
    /// Puts the counts after the first `used` bytes of shared memory.
    pub fn new(shader: &Shader, used: u32) -> Barriers {
        let count = shader.function.iter().filter(|(_, inst)| inst.op == Op::Barrier).count() as u32;
        Barriers { start: used.next_multiple_of(4), count }
    }

    /// The bytes of shared memory that the shader needs with the counts.
    pub fn end(self) -> u32 {
        self.start + if self.count == 0 { 0 } else { SUBGROUP_BYTES + self.count * BARRIER_BYTES }
    }

    fn passed_offset(self, b: &Builder) -> Expr<'_> {
        b.op(Op::Builtin(Builtin::SubgroupId), Type::I32, &[]) * 4 + self.start
    }

    /// How many barriers the subgroup has passed.
    pub fn passed(self, b: &Builder) -> Expr<'_> {
        if self.count == 0 { b.u32(0) } else { load(b, self.passed_offset(b)) }
    }

    /// Emits the shader's barrier with this number, counted and, if `checked`, checked.
    pub fn emit(self, tool: &Instrumenter, b: &Builder, number: u32, checked: bool) {
        let arrivals = || (self.passed(b) & 1) * 4 + (self.start + SUBGROUP_BYTES + number * BARRIER_BYTES);
        if checked {
            store(b, arrivals(), load(b, arrivals()) + b.bool(true).ballot().pop_count());
        }
        b.effect(Op::Barrier, &[]);
        if checked {
            let (present, size) = (load(b, arrivals()), tool.context.grid.invocations());
            store(b, arrivals(), b.u32(0));
            b.if_then(present.differs(0) & present.differs(size), || report(tool, present));
        }
        store(b, self.passed_offset(b), self.passed(b) + 1);
    }
}

fn report(tool: &Instrumenter, present: Expr) {
    let (finding, size) = (tool.finding(Checks::BARRIER, present.b), tool.context.grid.invocations());
    tool.call_with_invocations(present.b, &[present], 0, move |arguments, invocations| {
        let (present, first) = (arguments.uniform(), invocations.lane(arguments.first_lane()));
        finding.note(1, first, || format!("only {present} of the workgroup's {size} invocations reach this barrier"));
    });
}
