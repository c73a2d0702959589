//! Turns IR into machine code that runs sixteen lanes at once. The only user of Cranelift.

mod analysis;
mod code_memory;
mod emit;
mod image;
mod lower;
mod machine;
mod runtime;
mod saved;
mod simd;
mod target;
mod widen;

use std::time::{Duration, Instant};

use crate::ir::variance::Variance;
use code_memory::CodeMemory;
pub use image::image;
use machine::Machine;
pub use saved::fingerprint;
use target::Target;
pub use target::Width;
pub use widen::build_tables;

use crate::ir::{Function, Location};

/// The type of compiled functions, and of whatever `Op::Call` calls. `scratch` is 64-byte aligned.
pub type Entry = unsafe extern "C" fn(scratch: *mut u8, a: u64, b: u64, c: u64);

/// The scratch memory that a function leaves for those that it calls.
pub const CALLEE_SCRATCH_BYTES: usize = 16 << 10;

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

impl Error {
    fn unsupported(cause: impl std::fmt::Debug) -> Self {
        Self::Unsupported(format!("{cause:?}"))
    }
}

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
    /// How far its own accesses to scratch memory reach.
    own_scratch_bytes: usize,
    memory: CodeMemory,
    entry_offset: usize,
    tables: lower::Tables,
}

impl Code {
    /// Valid while `self` lives. It needs the default floating-point mode.
    pub fn entry(&self) -> Entry {
        // SAFETY: `compile` put a function with this signature there.
        unsafe { std::mem::transmute::<usize, Entry>(self.memory.address() + self.entry_offset) }
    }

    /// Whether it can run in the scratch memory that an `Op::Call` passes on. Its own callees must then use none.
    pub fn fits_as_callee(&self) -> bool {
        self.own_scratch_bytes <= CALLEE_SCRATCH_BYTES
    }
}

/// Fails where the system would not take any code now.
pub fn check_code_memory() -> Result<(), Error> {
    CodeMemory::load(&[0]).map(drop)
}

/// Compiles a function that has been promoted and holds no shader ops.
pub fn compile(source: &Function, options: &Options) -> Result<Code, Error> {
    let started = Instant::now();
    let target = Target::new(options)?;
    let mut tables = lower::Tables::new();
    let widened = lower::widen_narrow_types(source);
    let function = widened.as_ref().unwrap_or(source);
    let variance = Variance::new(function);
    let emitted = match lower::expand(function, &variance, &target, &mut tables) {
        Some(expanded) => emit::emit(&expanded, &Variance::new(&expanded), &target),
        None => emit::emit(function, &variance, &target),
    };
    let emit::Emitted { function, annotations, scratch_bytes, own_scratch_bytes, mut notes } = emitted?;
    let clif = options.listing.then(|| function.to_string());
    let emit_time = started.elapsed();

    let mut context = cranelift_codegen::Context::for_function(function);
    context.set_disasm(options.listing && !target::IS_X86);
    let compiled =
        context.compile(&*target.isa, &mut Default::default()).map_err(|error| Error::unsupported(error.inner))?;
    if let Some(relocation) = compiled.buffer.relocs().first() {
        return Err(Error::unsupported(&relocation.target));
    }
    let cranelift_time = started.elapsed() - emit_time;

    let machine = match options.width {
        Width::W128 => Machine::narrow(compiled, &annotations),
        width => match widen::widen(compiled, &annotations, width) {
            Ok(machine) => machine,
            Err(reason) => {
                let mut code = compile(source, &Options { width: Width::W128, ..*options })?;
                code.notes.push(Note::LostWidening(reason));
                return Ok(code);
            }
        },
    };
    let spills = machine.spills.values().sum();
    let worst =
        machine.spills.iter().max_by_key(|&(&location, &count)| (location != Location::default(), count, location));
    notes.extend(worst.map(|(&location, _)| Note::Spills(spills, location)));
    let statistics = Statistics {
        width: options.width,
        instructions: machine.instructions,
        spills,
        gathers: notes.iter().filter(|note| matches!(note, Note::Gather(_))).count() as u32,
        code_bytes: (machine.bytes.len() - machine.entry) as u32,
        emit_time,
        cranelift_time,
        widen_time: started.elapsed() - emit_time - cranelift_time,
    };
    let listing = clif.map(|clif| Listing { clif, assembly: machine.assembly(compiled) });
    let memory = CodeMemory::load(&machine.bytes)?;
    Ok(Code {
        scratch_bytes,
        statistics,
        notes,
        listing,
        own_scratch_bytes,
        memory,
        entry_offset: machine.entry,
        tables,
    })
}
