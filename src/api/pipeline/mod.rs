//! Pipelines: what creating and binding them has in common.

pub mod cache;
pub mod compute;
mod fixed_state;
pub mod graphics;
pub mod object;
pub mod shader;

use std::ffi::c_void;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ash::{prelude::VkResult, vk, vk::PipelineCreateFlags2KHR as Flags};
use rustc_hash::FxHashSet;

use super::args::{find, slice_mut};
use super::handle::{Handle, handles, share};
use super::{CommandBuffer, Device};
use crate::diag::{Executable, Log, ObjectKind};
use crate::kernel::cache::Caching;
use crate::kernel::context::in_driver_context;
use crate::render::dispatch::ComputeProgram;

pub struct Pipeline {
    pub log: Arc<Log>,
    kind: Kind,
    /// Fixed at the first query, since its answer may never change.
    executables: OnceLock<Vec<Arc<Executable>>>,
}

impl Pipeline {
    /// A kernel for each stage. Those that are waiting for their first use are compiled now.
    pub fn executables(&self) -> &[Arc<Executable>] {
        self.executables.get_or_init(|| {
            // A failure is in the log, and leaves its stage out.
            _ = self.kind.precompile();
            let libraries = match &self.kind {
                Kind::Compute(_) => &[][..],
                Kind::Graphics(pipeline) => &pipeline.library_logs,
            };
            let mut names = FxHashSet::default();
            let all = [&self.log].into_iter().chain(libraries).flat_map(|log| log.executables());
            all.filter(|executable| names.insert(executable.name.clone())).collect()
        })
    }
}

enum Kind {
    Compute(Arc<ComputeProgram>),
    Graphics(Arc<graphics::GraphicsPipeline>),
}

impl Kind {
    /// Compiles the kernels that would otherwise wait for their first use.
    fn precompile(&self) -> VkResult<()> {
        match self {
            Self::Compute(program) => program.precompile(),
            Self::Graphics(pipeline) => pipeline.precompile(),
        }
    }
}

handles!(Pipeline => Pipeline);

/// The parts of a create info that do not depend on the kind of pipeline.
struct Header {
    next: *const c_void,
    flags: vk::PipelineCreateFlags,
    has_shaders: bool,
}

impl Header {
    unsafe fn flags(&self) -> Flags {
        let newer = find::<vk::PipelineCreateFlags2CreateInfoKHR>(self.next);
        newer.map_or(Flags::from_raw(self.flags.as_raw().into()), |info| info.flags)
    }
}

/// Builds as many pipelines as it can, and returns the most serious result.
unsafe fn create_all<Info>(
    device: &Device,
    cache: vk::PipelineCache,
    infos: &[Info],
    out: *mut vk::Pipeline,
    header: impl Fn(&Info) -> Header,
    build: impl Fn(&Info, &Arc<Log>) -> VkResult<Kind>,
) -> VkResult<()> {
    let out = slice_mut(out, infos.len());
    out.fill(vk::Pipeline::null());
    let mut result = Ok(());
    for (info, out) in infos.iter().zip(out) {
        let header = header(info);
        match create_one(device, cache, &header, |log| build(info, log)) {
            Ok(pipeline) => *out = pipeline,
            Err(error) => {
                result =
                    if result.is_err_and(|earlier: vk::Result| earlier.as_raw() < 0) { result } else { Err(error) };
                if header.flags().contains(Flags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
    }
    device.instance.messengers.deliver();
    result
}

unsafe fn create_one(
    device: &Device,
    cache: vk::PipelineCache,
    header: &Header,
    build: impl FnOnce(&Arc<Log>) -> VkResult<Kind>,
) -> VkResult<vk::Pipeline> {
    let lookup_only = header.has_shaders && header.flags().contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED);
    let caching = cache.get().map(|cache| Arc::new(Caching::new(&share(cache), lookup_only)));
    if lookup_only && caching.is_none() {
        return Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
    }
    let start = Instant::now();
    let log = Log::new(&device.hub, ObjectKind::Pipeline);
    if header.flags().contains(Flags::CAPTURE_INTERNAL_REPRESENTATIONS) {
        log.capture_listings();
    }
    if let Some(caching) = &caching {
        log.attach(caching.clone());
    }
    let kind = in_driver_context(|| build(&log))?;
    // Only asking for the kernels shows whether the cache has them. And a compilation that runs out of memory now fails
    // one call, where at the first use it would lose the device.
    if lookup_only || crate::heap::is_nearly_full() {
        kind.precompile()?;
    }
    let cache_hit = caching.is_some_and(|caching| caching.end_creation());
    if lookup_only && !cache_hit {
        return Err(vk::Result::PIPELINE_COMPILE_REQUIRED);
    }
    if let Some(feedback) = find::<vk::PipelineCreationFeedbackCreateInfo>(header.next) {
        write_feedback(feedback, &kind, start.elapsed(), cache_hit);
    }
    let pipeline: vk::Pipeline = Handle::new(Pipeline { log: log.clone(), kind, executables: OnceLock::new() });
    log.set_handle(vk::Handle::as_raw(pipeline));
    Ok(pipeline)
}

unsafe fn write_feedback(
    feedback: &vk::PipelineCreationFeedbackCreateInfo,
    kind: &Kind,
    time: Duration,
    cache_hit: bool,
) {
    use vk::PipelineCreationFeedbackFlags as Feedback;
    let flags = if cache_hit { Feedback::VALID | Feedback::APPLICATION_PIPELINE_CACHE_HIT } else { Feedback::VALID };
    let took = |time: &Duration| vk::PipelineCreationFeedback { flags, duration: time.as_nanos() as u64 };
    let times = match kind {
        Kind::Compute(_) => std::slice::from_ref(&time),
        Kind::Graphics(pipeline) => &pipeline.stage_times,
    };
    let stages =
        slice_mut(feedback.p_pipeline_stage_creation_feedbacks, feedback.pipeline_stage_creation_feedback_count);
    (0..).zip(stages).for_each(|(index, stage)| *stage = times.get(index).map(took).unwrap_or_default());
    *feedback.p_pipeline_creation_feedback = took(&time);
}

pub unsafe fn destroy_pipeline(device: &Device, pipeline: vk::Pipeline) {
    device.instance.messengers.deliver();
    pipeline.release();
    crate::heap::trim_now_and_then();
}

#[inline]
pub fn cmd_bind_pipeline(cmd: &mut CommandBuffer, _: vk::PipelineBindPoint, pipeline: &Pipeline) {
    match &pipeline.kind {
        Kind::Compute(program) => cmd.bind_compute(program),
        Kind::Graphics(pipeline) => cmd.graphics.bind_pipeline(pipeline),
    }
}
