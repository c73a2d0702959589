//! Compute programs, and the division of a dispatch among threads.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;

use super::pool::{self, OutOfMemory, Worker};
use crate::diag::Log;
use crate::ir::{LANES, Op, Shader};
use crate::jit::Code;
use crate::kernel::compile::{Request, compile};
use crate::kernel::compute::{self, Packing, Run};
use crate::resource::{Bindings, PipelineLayout};

/// Enough jobs that threads finish together even when workgroups differ in cost.
const JOBS_PER_THREAD: u64 = 32;
/// The fewest subgroup instructions, some ten microseconds' worth, that pay for handing a job to another thread.
const JOB_COST: u64 = 32 << 10;
/// What a call or an image access counts as, in instructions.
const CALL_COST: u64 = 100;

pub struct ComputeProgram {
    code: Code,
    log: Arc<Log>,
    /// The most instructions that one workgroup runs, over all its subgroups. Unknown if the shader loops.
    workgroup_cost: Option<u64>,
    /// Jobs hold a multiple of this many workgroups, so that packed subgroups are full.
    granule: u64,
    /// A workgroup may wait for earlier ones, which would serialise jobs of several.
    waits: bool,
}

impl ComputeProgram {
    /// The cause of an error is in the log.
    pub fn new(shader: &Shader, layout: &PipelineLayout, log: &Arc<Log>) -> Result<Self, vk::Result> {
        let packing = Packing::choose(shader);
        let request = Request { name: "compute", log, source: Some(&shader.source) };
        let code = pool::in_driver_context(|| compile(compute::build(shader, layout, packing), request))?;
        let granule = match packing {
            Packing::Workgroup => 1,
            Packing::Rows => (LANES as u64 >> shader.workgroup_size[0].trailing_zeros()).max(1),
        };
        let waits = compute::may_wait_for_others(&shader.function);
        Ok(Self { code, log: log.clone(), workgroup_cost: workgroup_cost(shader), granule, waits })
    }

    /// Whether a dispatch of this size is sure to end within microseconds.
    pub fn is_brief(&self, count: [u32; 3]) -> bool {
        let cost = self.workgroup_cost.map(|cost| cost.saturating_mul(Grid { base: [0; 3], count }.workgroups()));
        !self.log.is_instrumented() && cost.is_some_and(|cost| cost <= JOB_COST)
    }

    /// Runs `count` workgroups whose ids start at `base`, and returns when all have finished.
    ///
    /// # Safety
    /// `bindings` matches the program's layout, and all that its descriptors point at is alive.
    pub unsafe fn dispatch(&self, bindings: &Bindings, base: [u32; 3], count: [u32; 3]) -> Result<(), vk::Result> {
        let grid = Grid { base, count };
        let total = grid.workgroups();
        let per_job = self.workgroups_per_job(total);
        let result = pool::try_run(total.div_ceil(per_job) as usize, |job, worker| {
            let start = job as u64 * per_job;
            // SAFETY: the caller vouches for `bindings`.
            unsafe { self.run_job(bindings, &grid, start..total.min(start + per_job), worker) }
        });
        Ok(result.inspect_err(|error| self.log.error(error.to_string()))?)
    }

    fn workgroups_per_job(&self, total: u64) -> u64 {
        if self.waits {
            return 1;
        }
        let balanced = total.div_ceil(pool::threads() as u64 * JOBS_PER_THREAD);
        let worthwhile = self.workgroup_cost.map_or(1, |cost| JOB_COST.div_ceil(cost));
        balanced.max(worthwhile).next_multiple_of(self.granule)
    }

    /// # Safety
    /// As for [`Self::dispatch`].
    unsafe fn run_job(
        &self,
        bindings: &Bindings,
        grid: &Grid,
        job: Range<u64>,
        worker: &mut Worker,
    ) -> Result<(), OutOfMemory> {
        let scratch = worker.scratch(self.code.scratch_bytes)?;
        self.log.run_workgroups(job.clone(), || {
            for run in grid.runs(job) {
                // SAFETY: these are the arguments that `compute::build` describes, and the pool has set the mode.
                unsafe { self.code.entry()(scratch, &raw const *bindings as u64, &raw const run as u64, 0) };
            }
        });
        Ok(())
    }
}

fn workgroup_cost(shader: &Shader) -> Option<u64> {
    let cost = |op| match op {
        Op::Loop => None,
        Op::Call(_) | Op::ImageRead(_) | Op::ImageWrite(_) | Op::Atomic(..) => Some(CALL_COST),
        _ => Some(1),
    };
    let subgroup: u64 = shader.function.iter().map(|(_, inst)| cost(inst.op)).sum::<Option<_>>()?;
    let subgroups = shader.workgroup_size.iter().product::<u32>().div_ceil(LANES as u32);
    Some(1 + subgroup * u64::from(subgroups) + u64::from(shader.shared_bytes / 64))
}

struct Grid {
    base: [u32; 3],
    count: [u32; 3],
}

impl Grid {
    fn workgroups(&self) -> u64 {
        self.count.iter().fold(1, |product, &count| product.saturating_mul(count.into()))
    }

    /// Cuts a range of linear workgroup indices at the ends of rows.
    fn runs(&self, mut range: Range<u64>) -> impl Iterator<Item = Run> {
        let [width, height, _] = self.count.map(u64::from);
        std::iter::from_fn(move || {
            let index = (!range.is_empty()).then_some(range.start)?;
            let position = [index % width, index / width % height, index / width / height];
            let length = (width - position[0]).min(range.end - index).min(Run::MOST.into());
            range.start += length;
            let first = [0, 1, 2].map(|axis| self.base[axis].wrapping_add(position[axis] as u32));
            Some(Run { first, length: length as u32, count: self.count })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_end_with_their_rows() {
        let grid = Grid { base: [10, 20, 30], count: [4, 2, 2] };
        let runs: Vec<_> = grid.runs(3..10).map(|run| (run.first, run.length)).collect();
        assert_eq!(runs, [([13, 20, 30], 1), ([10, 21, 30], 4), ([10, 20, 31], 2)]);
    }
}
