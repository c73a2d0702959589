//! The operands of an access probe, and the name of what it accesses.

use crate::ir::Expr;
use crate::ir::probe::{AccessKind, Step, path_text};

pub struct Operands<'a, 'b> {
    pub in_bounds: Expr<'b>,
    pub base: Expr<'b>,
    pub offset: Expr<'b>,
    pub size: Expr<'b>,
    /// Each index on the path, with the number of elements.
    pub indices: &'a [[Expr<'b>; 2]],
}

impl<'a, 'b> Operands<'a, 'b> {
    pub fn new(operands: &'a [Expr<'b>]) -> Self {
        let [in_bounds, base, offset, size] = std::array::from_fn(|index| operands[index]);
        Operands { in_bounds, base, offset, size, indices: operands[4..].as_chunks().0 }
    }
}

/// A name such as `particles.items[1031].velocity`.
pub fn name(path: &[Step], indices: impl Iterator<Item = Option<u32>>) -> String {
    path_text(path, indices.map(|index| index.map(u32::cast_signed)))
}

pub fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Read => "read of",
        AccessKind::Write => "write to",
        AccessKind::AtomicRead => "atomic read of",
        AccessKind::AtomicWrite => "atomic write to",
    }
}
