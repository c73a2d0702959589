//! SPIR-V to IR. One walk over an entry point inlines its calls, splits composites into scalars and guards its accesses.
#![forbid(unsafe_code)]

mod capabilities;
mod decorations;
mod disassemble;
mod error;
pub mod limits;
mod module;
mod reader;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use disassemble::disassemble;
pub use error::{Error, ErrorKind, Result};

use crate::diag::Log;
use crate::ir::shader::{Shader, Stage};

/// The values of specialisation constants, by constant id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialization(BTreeMap<u32, u64>);

impl Specialization {
    /// `bytes` is the little-endian value, of at most eight bytes.
    pub fn insert(&mut self, id: u32, bytes: &[u8]) {
        self.0.insert(id, bytes.iter().take(8).rev().fold(0, |high, &low| high << 8 | u64::from(low)));
    }
}

/// The name and stage of each entry point.
pub fn entry_points(_words: &[u32]) -> Result<Vec<(String, Stage)>> {
    todo!()
}

/// Translates one entry point. A failure is also reported to `log`, with the instruction at fault.
pub fn translate(
    _words: &Arc<[u32]>,
    _entry: &str,
    _stage: Stage,
    _specialization: &Specialization,
    _log: &Log,
) -> Result<Shader> {
    todo!()
}
