//! The one path from a kernel's IR to machine code: optimise, generate, and tell the log.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use ash::vk;

use super::cache::Caching;
use super::context::in_driver_context;
use crate::diag::{DebugFlags, Executable, Level, Listing, Log, Place, Source, Statistic, config};
use crate::ir::passes::Pairing;
use crate::ir::variance::Variance;
use crate::ir::{AccessFlags, Builder, Function, Location, Op, Type, passes};
use crate::jit::{self, Code, Note, Width};

/// Once a real kernel is being compiled, warming up would only compete with it.
static HAS_RUN: AtomicBool = AtomicBool::new(false);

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

/// Compiles a function that holds no shader ops. The cause of an error is in the log.
pub fn compile(function: Function, request: Request) -> Result<Code, vk::Result> {
    HAS_RUN.store(true, Ordering::Relaxed);
    in_driver_context(|| request.compile(function))
}

/// Compiles a kernel of the driver's own, which belongs to no pipeline.
pub fn compile_internal(function: Function, name: &str) -> Result<Code, vk::Result> {
    compile(function, Request { name, log: &Log::detached(), source: None, independent_rounds: false })
}

/// Builds the code generator's tables and pages in its code, by compiling a kernel that is never run.
pub fn warm_up() {
    jit::build_tables();
    if HAS_RUN.load(Ordering::Relaxed) {
        return;
    }
    let b = Builder::new();
    let (count, sum) = (b.field(Type::I32, b.arg(0), 0), b.var(b.f32(0.0)));
    b.for_range(b.lane(), count, 16, |index, _| {
        let (flags, guard) = (AccessFlags::SAFE, index.ult(count >> 1));
        sum.set(b.load(Type::F32, flags, b.arg(1), index * 4, guard).fma(2.0, sum.get()));
        b.store(flags, b.arg(2), index * 4, guard, sum.get());
    });
    let options = jit::Options { width: width(), verify: false, check_allocation: false, listing: false };
    // A failure here comes again, with its message, when a real kernel is compiled.
    _ = passes::optimize(b.finish(), &passes::Options::default()).map(|function| jit::compile(&function, &options));
}

/// The vector width of all code in this process.
pub fn width() -> Width {
    Width::at_most(config().simd)
}

impl<'a> Request<'a> {
    fn place(self, location: Location) -> Option<Place<'a>> {
        self.source.filter(|_| location != Location::default()).map(|source| source.at(location.0))
    }

    fn compile(self, function: Function) -> Result<Code, vk::Result> {
        let debug = config().debug;
        let options = jit::Options {
            width: width(),
            verify: debug.contains(DebugFlags::VALIDATEIR),
            check_allocation: debug.contains(DebugFlags::VALIDATERA),
            listing: self.log.wants(Listing::Clif) || self.log.wants(Listing::Asm),
        };
        // Whoever asks about the compiler wants it to run.
        let cacheable = debug.is_empty() && !options.listing && !self.log.is_instrumented();
        let caching = self.log.attachment::<Caching>().filter(|_| cacheable);
        let Some((caching, fingerprint)) =
            caching.and_then(|caching| Some((caching, jit::fingerprint(&function, &options)?)))
        else {
            return self.generate(function, &options);
        };
        if let Some(saved) = caching.get(fingerprint) {
            // SAFETY: the cache files code under its fingerprint, and checks the checksum of what it loads.
            let code = unsafe { Code::restore(&saved, &options) }.map_err(|error| self.refuse(error))?;
            self.log.record(self.describe(&code.statistics, Duration::ZERO));
            return Ok(code);
        }
        if caching.is_lookup_only() {
            return Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
        }
        let code = self.generate(function, &options)?;
        if let Some(saved) = code.save().filter(|_| code.statistics.width == options.width) {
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
        if crate::heap::has_room(bytes) {
            return Ok(());
        }
        self.log.error(format!("out of memory: the {} kernel needs {} MiB {purpose}", self.name, bytes >> 20));
        Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY)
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
        self.need_room(code.scratch_bytes, "for its private and shared variables")?;
        let start = code.entry() as usize;
        self.log.record_code(self.name, start..start + code.statistics.code_bytes as usize);
        let mut notes = std::mem::take(&mut code.notes);
        // One access in the source can be several in the code.
        notes.dedup();
        notes.into_iter().for_each(|note| self.report(note));
        if self.log.wants_performance_warnings() {
            self.report_divergent_descriptors(&function);
        }
        let listings = self.listings(&function, code.listing.take());
        self.log.record(Executable { listings, ..self.describe(&code.statistics, optimize_time) });
        Ok(code)
    }

    fn report(self, note: Note) {
        let warn = |location: Location, text: &str| {
            let place = self.place(location);
            self.log.report(Level::Performance, place, text);
        };
        match note {
            Note::Gather(at) => warn(at, "this load is a gather: its lanes' addresses are not known to be adjacent"),
            Note::Scatter(at) => warn(at, "this store is a scatter: its lanes' addresses are not known to be adjacent"),
            Note::LaneLoop(at) => warn(at, "this operation runs one lane at a time"),
            Note::Spills(count, at) => warn(at, &format!("{count} register spills, most of them here")),
            Note::LostWidening(reason) => {
                self.log.warn(format!("the {} kernel lost widening and runs at 128 bits: {reason}", self.name));
            }
        }
    }

    fn report_divergent_descriptors(self, function: &Function) {
        let variance = Variance::new(function);
        let divergent = function.iter().filter(|&(value, inst)| {
            let address = match inst.op {
                Op::Load(_) | Op::Store(_) | Op::Atomic(..) => function.args(value).first(),
                // A call to an image routine has the descriptor as its first operand.
                Op::Call(_) => function.args(value).get(2).filter(|&&operand| function.ty(operand) == Type::I64),
                _ => None,
            };
            address.is_some_and(|&address| !variance.is_uniform(address))
        });
        for place in
            BTreeSet::from_iter(divergent.map(|(_, inst)| inst.location)).into_iter().filter_map(|at| self.place(at))
        {
            self.log.report(
                Level::Performance,
                Some(place),
                "divergent descriptor or device address: it may differ between lanes, which then take turns",
            );
        }
    }

    fn describe(self, statistics: &jit::Statistics, optimize_time: Duration) -> Executable {
        let figure = |name, description, value: u32| Statistic { name, description, value: value.into() };
        Executable {
            name: self.name.to_owned(),
            statistics: vec![
                figure("instructions", "Machine instructions", statistics.instructions),
                figure("spills", "Stores of registers to the stack", statistics.spills),
                figure("gathers", "Loads whose lanes are fetched one by one", statistics.gathers),
                figure("code size", "Bytes of machine code", statistics.code_bytes),
                figure("width", "Bits in a vector register", statistics.width as u32),
            ],
            times: vec![
                ("optimise", optimize_time),
                ("vectorise", statistics.emit_time),
                ("Cranelift", statistics.cranelift_time),
                ("widen", statistics.widen_time),
            ],
            listings: Vec::new(),
        }
    }

    fn listings(self, function: &Function, listing: Option<jit::Listing>) -> Vec<(Listing, String)> {
        let mut listings = Vec::new();
        if self.log.wants(Listing::Ir) {
            listings.push((Listing::Ir, function.to_text(|location| Some(self.place(location)?.to_string()))));
        }
        if let Some(listing) = listing {
            listings.push((Listing::Clif, listing.clif));
            listings.push((Listing::Asm, self.annotate(&listing.assembly)));
        }
        listings
    }

    /// Puts each source line above the instructions that came from it.
    fn annotate(self, assembly: &[(Location, String)]) -> String {
        let (mut text, mut shown) = (String::new(), None);
        for (location, instruction) in assembly {
            let place = self.place(*location);
            if let Some(place) = place.filter(|place| place.line().is_some() && place.line() != shown) {
                shown = place.line();
                _ = writeln!(text, "; {place}: {}", place.text().unwrap_or_default());
            }
            _ = writeln!(text, "    {instruction}");
        }
        text
    }
}
