//! The operands of an access probe, and the name of what it accesses.

use std::fmt::Write;

use crate::ir::Expr;
use crate::ir::shader::{AccessKind, Step};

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

/// A name such as `particles.items[1031].velocity`. An index that is not known shows as `[...]`.
pub fn name(path: &[Step], mut indices: impl Iterator<Item = Option<u32>>) -> String {
    let mut text = String::new();
    for step in path {
        let _ = match step {
            Step::Name(name) if text.is_empty() => write!(text, "{name}"),
            Step::Name(name) => write!(text, ".{name}"),
            Step::Index => match indices.next().flatten() {
                Some(index) => write!(text, "[{}]", index as i32),
                None => write!(text, "[...]"),
            },
        };
    }
    text
}

pub fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Read => "read of",
        AccessKind::Write => "write to",
        AccessKind::AtomicRead => "atomic read of",
        AccessKind::AtomicWrite => "atomic write to",
    }
}
