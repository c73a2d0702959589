//! Which values the machine code needs, in what form, and which must outlive a barrier.

use rustc_hash::FxHashMap;

use super::access::{Group, Term};
use crate::ir::variance::Variance;
use crate::ir::{Effect, Function, Op, Value};

#[derive(Clone, Copy, Debug, Default)]
pub struct Use {
    /// Saturates. Zero means that nothing is emitted for a pure value.
    pub count: u8,
    /// The position of the last user.
    pub last: u32,
    /// A scalar that a deeper loop reads as a vector: it is spread over the lanes where it is defined.
    pub spread_early: bool,
    /// Kept in the subgroup's frame.
    pub outlives_barrier: bool,
    pub loop_depth: u16,
    /// Machine registers hold values only within one piece. Piece zero, outside `Subgroups`, is visible in all.
    pub piece: u32,
}

pub struct Uses {
    uses: Vec<Use>,
    barriers_before: Vec<u32>,
    pub partners: Vec<Value>,
}

impl std::ops::Index<Value> for Uses {
    type Output = Use;

    fn index(&self, value: Value) -> &Use {
        &self.uses[value.index()]
    }
}

impl Uses {
    pub fn new(function: &Function, variance: &Variance, groups: &FxHashMap<Value, Group>) -> Self {
        let running_count =
            |count: &mut u32, op: Op| Some(std::mem::replace(count, *count + u32::from(op == Op::Barrier)));
        let mut uses = Self {
            uses: vec![Use::default(); function.len()],
            barriers_before: function.iter().map(|(_, inst)| inst.op).scan(0, running_count).collect(),
            partners: function.partners(),
        };
        uses.number_pieces(function);
        for (value, inst) in function.iter().rev() {
            let args = function.args(value);
            match (inst.op, groups.get(&value)) {
                (_, Some(group)) => uses.note_group(function, variance, value, group),
                (Op::Load(_) | Op::Store(_) | Op::Param(_) | Op::Result(_), None) => {}
                _ if variance.lanes(value).is_some() => {}
                (op, _) if op.effect() == Effect::Pure && uses[value].count == 0 => {}
                _ => {
                    let as_vector = inst.ty.is_float() || !variance.shape(value).is_exact();
                    args.iter().for_each(|&arg| uses.note(arg, value, as_vector));
                }
            }
        }
        uses
    }

    /// For an opener or an `Else`: whether a barrier stands between it and its `End`.
    pub fn holds_barrier(&self, opener: Value) -> bool {
        self.barriers_before[self.partners[opener.index()].index()] != self.barriers_before[opener.index()]
    }

    /// An instruction's piece is the one in which its operands are read.
    fn number_pieces(&mut self, function: &Function) {
        let (mut piece, mut pieces, mut loop_depth) = (0, 0, 0);
        let mut open = Vec::new();
        for (value, inst) in function.iter() {
            self.uses[value.index()] = Use { piece, loop_depth, ..Use::default() };
            let opener = match inst.op {
                Op::Else => open.last().copied(),
                Op::End => open.pop(),
                op if op.opens_construct() => Some(*open.push_mut(value)),
                _ => None,
            };
            let is_loop = opener.is_some_and(|opener| matches!(function.inst(opener).op, Op::Loop | Op::Subgroups(_)));
            if is_loop {
                loop_depth = if inst.op == Op::End { loop_depth - 1 } else { loop_depth + 1 };
            }
            let splits =
                opener.is_some_and(|opener| self.holds_barrier(opener)) && !matches!(inst.op, Op::If | Op::Block);
            if inst.op == Op::End && opener.is_some_and(|opener| matches!(function.inst(opener).op, Op::Subgroups(_))) {
                piece = 0;
            } else if (piece != 0 || matches!(inst.op, Op::Subgroups(_))) && (splits || inst.op == Op::Barrier) {
                pieces += 1;
                piece = pieces;
            }
        }
    }

    fn note_group(&mut self, function: &Function, variance: &Variance, at: Value, group: &Group) {
        std::iter::once(group).chain(&group.twins).for_each(|group| self.note(group.base, at, false));
        group.root.into_iter().for_each(|root| self.note(root, at, false));
        group.terms().flat_map(Term::operands).for_each(|operand| self.note(operand, at, false));
        let as_vector = group.root.is_some_and(|root| !variance.is_uniform(root));
        for member in &group.members {
            function.args(member.value)[3..].iter().for_each(|&operand| self.note(operand, at, as_vector));
        }
    }

    fn note(&mut self, value: Value, user: Value, as_vector: bool) {
        if value.is_constant() {
            return;
        }
        let Use { piece, loop_depth, .. } = self[user];
        let used = &mut self.uses[value.index()];
        let repeated = loop_depth > used.loop_depth;
        used.count = used.count.saturating_add(1 + u8::from(repeated));
        used.last = used.last.max(user.index() as u32);
        let same_piece = used.piece == 0 || used.piece == piece;
        used.outlives_barrier |= !same_piece;
        used.spread_early |= as_vector && repeated && same_piece;
    }
}
