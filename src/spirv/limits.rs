//! The largest modules that are accepted. Each bound is far above what real applications bring.

use super::{Error, ErrorKind, Result};
use crate::ir::shader::slot;

pub struct Limit {
    pub max: u64,
    what: &'static str,
}

impl Limit {
    pub fn check(&self, amount: u64) -> Result<()> {
        if amount <= self.max {
            return Ok(());
        }
        Err(Error::new(ErrorKind::TooLarge, format_args!("more than {} {}", self.max, self.what)))
    }
}

/// Fails unless the host has this much memory to spare.
pub(super) fn room_for(bytes: usize) -> Result<()> {
    let refusal = || Error::new(ErrorKind::OutOfMemory, format_args!("the module needs {} MiB more", bytes >> 20));
    crate::heap::has_room(bytes).then_some(()).ok_or_else(refusal)
}

pub const MODULE_BYTES: Limit = Limit { max: 64 << 20, what: "bytes in the module" };
pub const ID_BOUND: Limit = Limit { max: 4_194_304, what: "ids" };
pub const TYPE_NESTING: Limit = Limit { max: 255, what: "levels of nested types" };
pub const NESTING: Limit = Limit { max: 2048, what: "levels of nested control flow and calls" };
pub const INLINED_INSTRUCTIONS: Limit = Limit { max: 2_000_000, what: "instructions after inlining" };
pub const SCALAR_OPERATIONS: Limit = Limit { max: 1_000_000, what: "scalar operations after inlining" };
pub const SCALARS_HANDLED: Limit = Limit { max: 4_000_000, what: "scalars in all values after inlining" };
pub const VALUE_SCALARS: Limit = Limit { max: 1 << 18, what: "scalars in one value" };
pub const PRIVATE_BYTES: Limit = Limit { max: 1 << 20, what: "bytes of private arrays for one invocation" };
pub const SHARED_BYTES: Limit = Limit { max: 1 << 20, what: "bytes of shared memory" };
pub const WORKGROUP_INVOCATIONS: Limit = Limit { max: 1024, what: "invocations in a workgroup" };
pub const INTERFACE_LOCATIONS: Limit = Limit { max: slot::LOCATIONS as u64, what: "interface locations" };
