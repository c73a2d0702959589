//! With AVX-512, a tree of bitwise ops on up to three values is one instruction.

use smallvec::SmallVec;

use super::Emitter;
use super::lanewise::Part;
use crate::ir::{Op, Type, Value};
use crate::jit::widen::carrier::OPERAND_TABLES;

const MOST_OPS: usize = 6;
/// Ops further back would keep their operands alive for long.
const REACH: usize = 12;

type Leaves = SmallVec<[Value; 4]>;

impl Emitter<'_> {
    /// The code of the inner ops is then unused, and Cranelift drops it.
    pub fn fused_logic(&mut self, root: Value) -> Option<Part> {
        if !self.s.has_avx512() || !self.is_logic(root) {
            return None;
        }
        let mut leaves = self.with_operands(&[root], root);
        let mut ops = 1;
        while ops < MOST_OPS
            && let Some(wider) = leaves
                .iter()
                .filter(|&&leaf| self.serves_only(leaf, root))
                .map(|&inner| self.with_operands(&leaves, inner))
                .find(|wider| wider.len() <= OPERAND_TABLES.len())
        {
            (leaves, ops) = (wider, ops + 1);
        }
        if leaves.len() < OPERAND_TABLES.len() {
            return None;
        }
        // The first is overwritten, and the last may come from memory.
        leaves.sort_by_key(|&leaf| (!self.dies_here(leaf), leaf.is_constant()));
        let table = self.truth_table(root, &leaves);
        let operands = [0, 1, 2].map(|index| self.operand(leaves[index], 0, false));
        Some((0..operands[0].len()).map(|half| self.s.logic(table, operands.each_ref().map(|it| it[half]))).collect())
    }

    /// Masks are left out, since their negations vanish in blends.
    fn is_logic(&self, value: Value) -> bool {
        matches!(self.function.op(value), Some(Op::And | Op::Or | Op::Xor | Op::Not))
            && self.function.ty(value) != Type::Bool
            && !self.shape(value).is_exact()
            && self.variance.lanes(value).is_none()
    }

    fn serves_only(&self, inner: Value, root: Value) -> bool {
        self.is_logic(inner)
            && self.uses[inner].count == 1
            && root.index() - inner.index() <= REACH
            && (inner.index()..root.index()).all(|index| self.function.inst(Value::inst(index)).op.is_lanewise())
    }

    /// `leaves`, with the operands of `inner` in its place.
    fn with_operands(&self, leaves: &[Value], inner: Value) -> Leaves {
        let mut wider: Leaves = leaves.iter().chain(self.function.args(inner)).copied().collect();
        wider.retain(|leaf| *leaf != inner);
        wider.sort_unstable();
        wider.dedup();
        wider
    }

    fn truth_table(&self, value: Value, leaves: &[Value]) -> u8 {
        if let Some(position) = leaves.iter().position(|&leaf| leaf == value) {
            return OPERAND_TABLES[position];
        }
        let operand = |index: usize| self.truth_table(self.function.args(value)[index], leaves);
        match self.function.inst(value).op {
            Op::And => operand(0) & operand(1),
            Op::Or => operand(0) | operand(1),
            Op::Xor => operand(0) ^ operand(1),
            _ => !operand(0),
        }
    }
}
