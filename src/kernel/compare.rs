//! Vulkan's comparison operators, for depth tests, stencil tests and samplers.

use ash::vk;

use crate::ir::Expr;

/// Integers count as signed.
pub fn compare<'b>(op: vk::CompareOp, left: Expr<'b>, right: Expr<'b>) -> Expr<'b> {
    let is_float = left.ty().is_float();
    let less = |left: Expr<'b>, right| if is_float { left.flt(right) } else { left.slt(right) };
    let at_most = |left: Expr<'b>, right| if is_float { left.fle(right) } else { left.sle(right) };
    match op {
        vk::CompareOp::NEVER => left.b.bool(false),
        vk::CompareOp::LESS => less(left, right),
        vk::CompareOp::EQUAL => left.equals(right),
        vk::CompareOp::LESS_OR_EQUAL => at_most(left, right),
        vk::CompareOp::GREATER => less(right, left),
        vk::CompareOp::NOT_EQUAL => left.differs(right),
        vk::CompareOp::GREATER_OR_EQUAL => at_most(right, left),
        _ => left.b.bool(true),
    }
}
