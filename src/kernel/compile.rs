//! The one path from a kernel's IR to machine code: optimise, generate, and tell the log.

use std::sync::Arc;
use std::time::Instant;

use ash::vk;

use super::cache::Caching;
use super::context::in_driver_context;
use super::live::LiveCode;
use super::scratch::Reserve;
use crate::diag::{DebugFlags, Listing, Log, Source, config};
use crate::ir::passes::Pairing;
use crate::ir::{Function, Op, passes};
use crate::jit::{self, Code, Width};

/// The memory that the optimiser and the code generator take for an instruction of IR, with a margin.
const OPTIMIZER_BYTES: usize = 512;
const GENERATOR_BYTES: usize = 8 << 10;
/// An access may become code for each lane.
const ACCESS_BYTES: usize = 80 << 10;

/// Who a kernel is compiled for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The stage or job, such as `compute` or `blit`.
    pub name: &'a str,
    pub log: &'a Log,
    /// What the function's locations refer to.
    pub source: Option<&'a Source>,
    /// The kernel's own loops run over invocations that keep no order among themselves.
    pub independent_rounds: bool,
}

/// A kernel that is sure of the memory to run in.
pub struct Compiled {
    pub code: Arc<LiveCode>,
    pub reserve: Arc<Reserve>,
}

/// Compiles a function that holds no shader ops. The cause of an error is in the log.
pub fn compile(function: Function, request: Request) -> Result<Compiled, vk::Result> {
    let code = in_driver_context(|| request.compile(function))?;
    let refuse = || request.lack_room(code.scratch_bytes, "for its private and shared variables");
    Ok(Compiled { reserve: Reserve::of_at_least(code.scratch_bytes).ok_or_else(refuse)?, code })
}

/// Compiles a kernel of the driver's own, which belongs to no pipeline.
pub fn compile_internal(function: Function, name: &str) -> Result<Compiled, vk::Result> {
    compile(function, Request { name, log: &Log::detached(), source: None, independent_rounds: false })
}

/// Finds a ban on executable memory while that can still fail a pipeline. Many kernels are compiled only when they run.
pub fn check_code_memory(log: &Log) -> Result<(), vk::Result> {
    let request = Request { name: "shader's", log, source: None, independent_rounds: false };
    jit::check_code_memory().map_err(|error| request.refuse(error))
}

/// Whether a kernel might now fail to compile for lack of heap or of executable memory.
pub fn is_short_of_memory() -> bool {
    crate::heap::is_nearly_full() || jit::check_code_memory().is_err()
}

impl Request<'_> {
    fn compile(self, function: Function) -> Result<Arc<LiveCode>, vk::Result> {
        let debug = config().debug;
        let options = jit::Options {
            width: Width::in_use(),
            verify: debug.contains(DebugFlags::VALIDATEIR),
            check_allocation: debug.contains(DebugFlags::VALIDATERA),
            listing: self.log.wants(Listing::Clif) || self.log.wants(Listing::Asm),
        };
        // Whoever asks about the compiler wants it to run.
        let cacheable = debug.is_empty() && !options.listing && !self.log.is_instrumented();
        let Some(fingerprint) = cacheable.then(|| jit::fingerprint(&function, &options)).flatten() else {
            return Ok(LiveCode::new(self.generate(function, &options)?, None));
        };
        let caching = self.log.attachment::<Caching>();
        let saved = caching.and_then(|caching| caching.get(fingerprint));
        if saved.is_none() && caching.is_some_and(|caching| caching.is_lookup_only()) {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
        }
        // Code that lost its widening is compiled anew, so that each log says so.
        let is_wide = |code: &Code| code.statistics.width == options.width;
        let found = match (LiveCode::find(fingerprint).filter(|code| is_wide(code)), &saved) {
            (None, Some(saved)) => {
                // SAFETY: the cache files code under its fingerprint, and checks the checksum of what it loads.
                let code = unsafe { Code::restore(saved, &options) }.map_err(|error| self.refuse(error))?;
                Some(LiveCode::new(code, Some(fingerprint)))
            }
            (live, _) => live,
        };
        let code = match found.inspect(|code| self.log.record(self.describe(&code.statistics, None))) {
            Some(code) => code,
            None => LiveCode::new(self.generate(function, &options)?, Some(fingerprint)),
        };
        let lacking = caching.filter(|_| saved.is_none() && is_wide(&code));
        if let Some((caching, saved)) = lacking.and_then(|caching| Some((caching, code.save()?))) {
            caching.insert(fingerprint, saved);
        }
        Ok(code)
    }

    fn refuse(self, error: jit::Error) -> vk::Result {
        self.log.error(format!("the {} kernel cannot be built: {error}", self.name));
        match error {
            jit::Error::CodeMemory(_) => vk::Result::ERROR_OUT_OF_HOST_MEMORY,
            jit::Error::Unsupported(_) => vk::Result::ERROR_UNKNOWN,
        }
    }

    fn need_room(self, bytes: usize, purpose: &str) -> Result<(), vk::Result> {
        if crate::heap::has_room(bytes) { Ok(()) } else { Err(self.lack_room(bytes, purpose)) }
    }

    fn lack_room(self, bytes: usize, purpose: &str) -> vk::Result {
        self.log.error(format!("out of memory: the {} kernel needs {} MiB {purpose}", self.name, bytes >> 20));
        vk::Result::ERROR_OUT_OF_HOST_MEMORY
    }

    fn generate(self, function: Function, options: &jit::Options) -> Result<Code, vk::Result> {
        let start = Instant::now();
        self.need_room(function.len() * OPTIMIZER_BYTES, "to optimise")?;
        // At narrower widths the parts of one subgroup already run side by side.
        let pairs = self.independent_rounds && options.width == Width::W512;
        let pairing = if pairs { Pairing::WhereItPays } else { Pairing::Never };
        let function = passes::optimize(function, &passes::Options { pairing, ..passes::Options::new(config().debug) })
            .map_err(|error| {
                self.log.error(format!("the {} kernel cannot be built: {error}", self.name));
                vk::Result::ERROR_UNKNOWN
            })?;
        let optimize_time = start.elapsed();
        for (validating, text) in [
            (options.verify, "the IR is verified after each pass"),
            (options.check_allocation, "register allocation is checked"),
        ] {
            validating.then(|| self.log.info(text));
        }
        let accesses = function.iter().filter(|(_, inst)| matches!(inst.op, Op::Load(_) | Op::Store(_))).count();
        self.need_room(function.len() * GENERATOR_BYTES + accesses * ACCESS_BYTES, "to compile")?;
        let mut code = jit::compile(&function, options).map_err(|error| self.refuse(error))?;
        self.report_code(&function, &mut code, optimize_time);
        Ok(code)
    }
}
