//! Compute programs, and the division of a dispatch among threads.

mod bands;
mod contention;
mod grid;
mod period;

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::pool::{self, Shares};
use crate::diag::Log;
use crate::ir::shader::Builtin;
use crate::ir::{LANES, Op, Shader};
use crate::kernel::bindings::reach;
use crate::kernel::compile::{Compiled, Request, compile};
use crate::kernel::compute::{self, Packing};
use crate::kernel::context::in_driver_context;
use crate::kernel::image::{ImageStates, Inliner};
use crate::resource::{Bindings, PipelineLayout, Reach};
use bands::Bands;
use contention::Pacer;
use grid::Grid;

/// Enough jobs that threads finish together even when workgroups differ in cost.
const JOBS_PER_THREAD: u64 = 32;
/// The fewest subgroup instructions, some ten microseconds' worth, that pay for handing a job to another thread.
const JOB_COST: u64 = 32 << 10;
/// What a call or an image access counts as, in instructions.
const CALL_COST: u64 = 100;
/// Fewer workgroups keep their locks: they may be polling the host, which Vulkan does not promise but GPUs allow.
const FEWEST_UNLOCKED: u64 = 64;

pub struct ComputeProgram {
    pub reach: Reach,
    kernels: Kernels,
    log: Arc<Log>,
    /// The most instructions that one workgroup runs, over all its subgroups. Unknown if the shader loops.
    workgroup_cost: Option<u64>,
    /// Jobs hold a multiple of this many workgroups, so that packed subgroups are full.
    granule: u64,
    bands: Option<Box<Bands>>,
    invocations: u32,
    /// A workgroup may wait for those with lower ids, which would serialise jobs of several.
    waits: bool,
    /// Present if its workgroups may update the same memory.
    pacer: Option<Mutex<Pacer>>,
}

enum Kernels {
    Fixed(Box<Compiled>),
    /// A shader that uses images is compiled once their states are known.
    ByImages(Box<Variants>),
}

struct Variants {
    shader: Shader,
    layout: PipelineLayout,
    packing: Packing,
    inliner: Inliner,
    compiled: Mutex<FxHashMap<ImageStates, Arc<Compiled>>>,
}

impl Variants {
    /// The general kernel gives the same results, so it stands in for one that cannot be compiled.
    fn get(&self, states: ImageStates, log: &Log) -> Result<Arc<Compiled>, vk::Result> {
        let mut compiled = self.compiled.lock();
        let mut find_or_compile = |states: &ImageStates| match compiled.get(states) {
            Some(kernel) => Ok(kernel.clone()),
            None => {
                let function = self.inliner.apply(&self.shader.function, states).into_owned();
                let shader = Shader { function, ..self.shader.clone() };
                let kernel = Arc::new(compile_shader(&shader, &self.layout, self.packing, log)?);
                Ok(compiled.entry(states.clone()).or_insert(kernel).clone())
            }
        };
        let kernel = match find_or_compile(&states) {
            Err(_) if states != ImageStates::default() => find_or_compile(&ImageStates::default())?,
            outcome => return outcome,
        };
        Ok(compiled.entry(states).or_insert(kernel).clone())
    }
}

fn compile_shader(
    shader: &Shader,
    layout: &PipelineLayout,
    packing: Packing,
    log: &Log,
) -> Result<Compiled, vk::Result> {
    let request = Request { name: shader.stage.name(), log, source: Some(&shader.source), independent_rounds: true };
    in_driver_context(|| compile(compute::build(shader, layout, packing), request))
}

impl ComputeProgram {
    /// The cause of an error is in the log.
    pub fn new(shader: &Shader, layout: &PipelineLayout, log: &Arc<Log>) -> Result<Self, vk::Result> {
        let invocations = shader.invocations();
        let waits = compute::may_wait_for_others(&shader.function);
        let packing = if waits { Packing::Workgroup } else { Packing::choose(shader) };
        let kernels = if shader.function.contains(|op| matches!(op, Op::ImageRead(_) | Op::ImageWrite(_))) {
            let inliner = Inliner::new(&shader.function, layout);
            let variants = Variants {
                shader: shader.clone(),
                layout: layout.clone(),
                packing,
                inliner,
                compiled: Mutex::default(),
            };

            Kernels::ByImages(Box::new(variants))
        } else {
            Kernels::Fixed(Box::new(compile_shader(shader, layout, packing, log)?))
        };
        let granule = match packing {
            Packing::Workgroup | Packing::Columns | Packing::Bands(_) => 1,
            Packing::Rows => (LANES as u64 >> shader.workgroup_size[0].trailing_zeros()).max(1),
        };
        let may_band = packing == Packing::Workgroup && !waits && !log.is_instrumented();
        Ok(Self {
            reach: reach(&shader.function, layout),
            kernels,
            log: log.clone(),
            workgroup_cost: workgroup_cost(shader),
            granule,
            bands: may_band.then(|| Bands::new(shader, layout)).flatten(),
            invocations,
            // One that takes a ticket in place of its id waits only for those that have started.
            waits: waits && shader.function.contains(tells_workgroups_apart),
            pacer: (!log.is_instrumented() && contention::is_possible(&shader.function)).then(Mutex::default),
        })
    }

    /// Compiles the kernel that suits any images, rather than leaving the choice to the first dispatch.
    pub fn precompile(&self) -> Result<(), vk::Result> {
        match &self.kernels {
            Kernels::Fixed(_) => Ok(()),
            Kernels::ByImages(variants) => variants.get(ImageStates::default(), &self.log).map(drop),
        }
    }

    /// Whether it may have no kernel yet. It does not wait for one that is being compiled.
    pub fn is_cold(&self) -> bool {
        matches!(&self.kernels, Kernels::ByImages(variants) if variants.compiled.try_lock().is_none_or(|it| it.is_empty()))
    }

    /// Of one workgroup.
    pub fn invocations(&self) -> u32 {
        self.invocations
    }

    /// Whether a dispatch of this size is sure to end within microseconds, once it is compiled.
    #[inline]
    pub fn is_brief(&self, count: [u32; 3]) -> bool {
        let cost =
            self.workgroup_cost.map(|cost| cost.saturating_mul(Grid { base: [0; 3], count, band: None }.workgroups()));
        !self.log.is_instrumented() && cost.is_some_and(|cost| cost <= JOB_COST)
    }

    /// Runs `count` workgroups whose ids start at `base`, and returns when all have finished.
    ///
    /// # Safety
    /// `bindings` matches the program's layout, and all that its descriptors point at is alive.
    pub unsafe fn dispatch(&self, bindings: Bindings, base: [u32; 3], count: [u32; 3]) -> Result<(), vk::Result> {
        let mut grid = Grid { base, count, band: None };
        let total = grid.workgroups();
        if total == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for `bindings`.
        let banded = self.bands.as_ref().and_then(|bands| unsafe { bands.plan(bindings, &grid, &self.log) });
        grid.band = banded.map(|(band, _)| band);
        let variant;
        let code = match &self.kernels {
            Kernels::Fixed(code) => banded.map_or(&**code, |(_, code)| code),
            Kernels::ByImages(variants) => {
                let invocations = total.saturating_mul(variants.shader.invocations().into());
                // SAFETY: the caller vouches for `bindings`.
                let states = unsafe { variants.inliner.states(bindings) };
                variant = variants.get(variants.inliner.if_hot(states, invocations), &self.log)?;
                &*variant
            }
        };
        let threads = pool::threads();
        let per_job = self.workgroups_per_job(total);
        // SAFETY: as for this function.
        let run =
            |workgroups, per_job, threads| unsafe { self.run(code, bindings, &grid, workgroups, per_job, threads) };
        let Some(pacer) = self.pacer.as_ref().filter(|_| threads > 1 && per_job < total) else {
            return run(0..total, per_job, threads);
        };
        pacer.lock().run((bindings.address(), total), threads, |workgroups, threads| {
            let (started, count) = (Instant::now(), workgroups.end - workgroups.start);
            // A trial shows nothing unless each thread has a job.
            let each = count.div_ceil(threads as u64);
            run(workgroups, if threads == 1 { each } else { each.min(per_job) }, threads).map(|()| started.elapsed())
        })
    }

    /// # Safety
    /// As for [`Self::dispatch`], and `code` is a kernel of this program that suits `bindings`.
    unsafe fn run(
        &self,
        code: &Compiled,
        bindings: Bindings,
        grid: &Grid,
        Range { start: first, end }: Range<u64>,
        per_job: u64,
        threads: usize,
    ) -> Result<(), vk::Result> {
        let jobs = (end - first).div_ceil(per_job) as u32;
        let is_alone = threads == 1 && grid.workgroups() >= FEWEST_UNLOCKED;
        let threads = threads.min(jobs as usize);
        // Printed lines are held back until all earlier workgroups have finished.
        let jobs = Shares::new(jobs, if self.waits || self.log.is_instrumented() { 1 } else { threads });
        pool::try_run(threads, |_, worker| {
            // A thread that waited for memory while it held a job could keep later workgroups waiting for ever.
            let kernel = worker.prepare(code);
            jobs.work(|job| {
                let (start, mut outcome) = (first + u64::from(job) * per_job, Ok(()));
                let workgroups = start..end.min(start.saturating_add(per_job));
                self.log.run_workgroups(workgroups.clone(), || {
                    let mut runs = grid.runs(workgroups).take_while(|_| !self.log.times_out("a dispatch"));
                    outcome = runs.try_for_each(|run| {
                        // SAFETY: these are the arguments that `compute::build` describes.
                        unsafe { kernel.call([bindings.address(), &raw const run as u64, is_alone.into()]) }
                    });
                });
                outcome
            })
        })
    }

    fn workgroups_per_job(&self, total: u64) -> u64 {
        if self.waits {
            return total.div_ceil(u32::MAX.into());
        }
        let balanced = total.div_ceil(pool::threads() as u64 * JOBS_PER_THREAD);
        let worthwhile = self.workgroup_cost.map_or(1, |cost| JOB_COST.div_ceil(cost));
        balanced.max(worthwhile).next_multiple_of(self.granule)
    }
}

fn tells_workgroups_apart(op: Op) -> bool {
    matches!(op, Op::Builtin(Builtin::WorkgroupId(_) | Builtin::GlobalInvocationId(_)))
}

fn workgroup_cost(shader: &Shader) -> Option<u64> {
    let cost = |op| match op {
        Op::Loop => None,
        Op::Call(_) | Op::ImageRead(_) | Op::ImageWrite(_) | Op::Atomic(..) => Some(CALL_COST),
        _ => Some(1),
    };
    let subgroup: u64 = shader.function.iter().map(|(_, inst)| cost(inst.op)).sum::<Option<_>>()?;
    let subgroups = shader.invocations().div_ceil(LANES as u32);
    Some(1 + subgroup * u64::from(subgroups) + u64::from(shader.shared_bytes / 64))
}
