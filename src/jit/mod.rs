//! Turns IR into machine code that runs sixteen lanes at once. The only user of Cranelift.

use std::time::Duration;

use crate::ir::{Function, Location};

/// The type of compiled functions, and of whatever `Op::Call` calls. `scratch` is 64-byte aligned.
pub type Entry = unsafe extern "C" fn(scratch: *mut u8, a: u64, b: u64, c: u64);

/// The scratch memory that a function leaves for those that it calls.
pub const CALLEE_SCRATCH_BYTES: usize = 16 << 10;

/// The size of the vector registers that code uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Width {
    W128 = 128,
    W256 = 256,
    W512 = 512,
}

impl Width {
    /// The widest that this CPU runs.
    pub fn host() -> Self {
        todo!()
    }

    /// The widest that this CPU runs within a cap in bits.
    pub fn at_most(bits: u32) -> Self {
        let allowed = [Self::W512, Self::W256].into_iter().find(|&width| width as u32 <= bits);
        allowed.unwrap_or(Self::W128).min(Self::host())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub width: Width,
    /// Run Cranelift's verifier.
    pub verify: bool,
    /// Run the register allocator's checker.
    pub check_allocation: bool,
    /// Fill in `Code::listing`.
    pub listing: bool,
}

#[derive(Debug)]
pub enum Error {
    /// The system gave no executable memory.
    CodeMemory(String),
    /// The function is past a limit, or the back end has a fault.
    Unsupported(String),
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Error::CodeMemory(cause) => write!(f, "no executable memory: {cause}"),
            Error::Unsupported(cause) => write!(f, "code generation failed: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

/// Something that makes the code slower than it might be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Note {
    Gather(Location),
    Scatter(Location),
    /// An operation that runs one lane at a time.
    LaneLoop(Location),
    /// Registers spilled, with the location that has most.
    Spills(u32, Location),
    /// Widening refused, for this reason, and the code is 128 bits wide.
    LostWidening(String),
}

#[derive(Clone, Debug)]
pub struct Statistics {
    pub width: Width,
    pub instructions: u32,
    pub spills: u32,
    pub gathers: u32,
    pub code_bytes: u32,
    pub emit_time: Duration,
    pub cranelift_time: Duration,
    pub widen_time: Duration,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub clif: String,
    /// A line for each machine instruction.
    pub assembly: Vec<(Location, String)>,
}

/// Executable code, freed on drop.
pub struct Code {
    /// What a call needs, with the room for its callees.
    pub scratch_bytes: usize,
    pub statistics: Statistics,
    pub notes: Vec<Note>,
    pub listing: Option<Listing>,
}

impl Code {
    /// Valid while `self` lives. It needs the default floating-point mode.
    pub fn entry(&self) -> Entry {
        todo!()
    }
}

/// Compiles a function that has been promoted and holds no shader ops.
pub fn compile(_function: &Function, _options: &Options) -> Result<Code, Error> {
    todo!()
}
