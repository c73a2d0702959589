//! Loads from a short table, by any index: permutes over all of the table are several times quicker than a gather.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32X4;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use smallvec::SmallVec;

use super::{Emitter, Regs};
use crate::ir::{AccessFlags, Function, Op, Range, Type, Value};
use crate::jit::analysis::access::{Group, Member, Term};

const RANGE_DEPTH: u32 = 5;
/// A table fills at most as many registers as one has lanes. In a function that has grown this long it fills two,
/// since the time to compile it would grow several times over.
const LONG_FUNCTION: usize = 6000;

pub struct Table {
    words: usize,
    /// The length of a buffer, which is still to be compared with the table's.
    bound: Option<Value>,
}

/// Holds on every lane, active or not.
fn range(function: &Function, value: Value, depth: u32) -> Range {
    match (function.bits(value), function.op(value)) {
        (Some(bits), _) => Range::exactly(bits),
        (_, Some(op)) if depth > 0 && op.is_lanewise() && function.ty(value) == Type::I32 => {
            let args = function.args(value).iter().map(|&arg| range(function, arg, depth - 1));
            Range::of(op, Type::I32, &args.collect::<SmallVec<[Range; 3]>>())
        }
        (_, Some(op @ Op::Load(_))) => Range::of(op, function.ty(value), &[]),
        _ => Range::full(function.ty(value)),
    }
}

impl Emitter<'_> {
    /// The table that a load of one word picks from, if it is short and all of it may be read.
    pub fn table(&self, group: &Group) -> Option<Table> {
        let (function, [member @ Member { bytes: 4, .. }]) = (self.function, &group.members[..]) else { return None };
        let (Op::Shl, &[index, amount]) = (function.op(group.root?)?, function.args(group.root?)) else { return None };
        let suits = self.can_load_wide(group) && group.twins.is_empty();
        (suits && function.bits(amount) == Some(2)).then_some(())?;
        let limit = |term: &Term| match *term {
            Term::Holds(holds) if function.op(holds) == Some(Op::ULt) && function.args(holds)[0] == index => {
                Some(function.args(holds)[1])
            }
            _ => None,
        };
        let bound = member.terms.iter().find_map(limit);
        let words = range(function, index, RANGE_DEPTH).max + 1;
        let words = bound.and_then(|bound| function.bits(bound)).map_or(words, |bound| bound.min(words));
        let table = match function.op(group.base) {
            Some(Op::Scratch(start)) => {
                let end = u64::from(start) + member.displacement as u64 + 4 * words + self.s.width.bytes() as u64;
                (end <= self.scratch.callee as u64).then_some(Table { words: words as usize, bound: None })?
            }
            _ if group.flags.contains(AccessFlags::TABLE) => Table { words: words as usize, bound: None },
            _ => {
                let is_at_hand = |bound: Value| {
                    bound.is_constant() || [0, self.uses[self.at].piece].contains(&self.uses[bound].piece)
                };
                let bound = bound.filter(|&bound| self.variance.is_uniform(bound) && is_at_hand(bound))?;
                (member.terms.len() == 1).then_some(Table { words: words as usize, bound: Some(bound) })?
            }
        };
        let lanes = self.s.width.lanes();
        let registers = if self.s.b.func.dfg.num_insts() < LONG_FUNCTION { lanes } else { 2 };
        (1..=registers * lanes).contains(&table.words).then_some(table)
    }

    pub fn load_from_table(&mut self, group: &Group, &Table { words, bound }: &Table) -> Vec<Regs> {
        let Some(bound) = bound else {
            let (found, allowed) = (self.look_up(group, words), self.lanes_where(&group.members[0].terms));
            return self.intersect(Some(found), allowed).into_iter().collect();
        };
        let quick = |e: &mut Self, otherwise| {
            let length = e.scalar(bound);
            let fits = e.s.b.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, length, words as i64);
            e.unless_goto(fits, otherwise);
            let guard = if bound.is_constant() { e.lanes_where(&group.members[0].terms) } else { None };
            let found = e.look_up(group, words);
            e.intersect(Some(found), guard).into_iter().collect()
        };
        self.quick_or_slow(true, quick, |e| e.gather(group))
    }

    fn look_up(&mut self, group: &Group, words: usize) -> Regs {
        let (start, offsets) = (self.base(group).plus(group.start()), self.offsets(group));
        let starts = (0..4 * words as i32).step_by(self.s.width.bytes());
        let registers: Vec<clif::Value> = starts.map(|offset| self.s.load(I32X4, start.plus(offset))).collect();
        self.each_part(|e, part| e.s.look_up(&registers, offsets[part]))
    }
}
