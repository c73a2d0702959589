//! Graphics pipelines and their libraries. Either is some stages and some fields of state, so linking is copying.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::{prelude::VkResult, vk, vk::GraphicsPipelineLibraryFlagsEXT as Parts};

use super::fixed_state::Reader;
use super::{Flags, Header, Kind, Pipeline, create_all, shader};
use crate::api::Device;
use crate::api::args::{find, slice};
use crate::api::handle::{Allocator, Handle, share};
use crate::diag::Log;
use crate::ir::shader::{Builtin, Stage as StageKind};
use crate::ir::{self, Function, Op, Values};
use crate::render::graphics::{GraphicsState, Program, Stage, StateFields as Fields, TargetFormats};
use crate::resource::PipelineLayout;

#[derive(Default)]
pub struct GraphicsPipeline {
    stages: Stages,
    /// The stages, linked. A library has none.
    pub program: Option<Arc<Program>>,
    pub state: GraphicsState,
    /// The fields of `state` that binding the pipeline sets.
    pub fields: Fields,
    formats: Option<TargetFormats>,
    /// How long each stage of the create info took to translate.
    pub stage_times: Vec<Duration>,
    /// Stages that come from a library report to its log.
    pub library_logs: Vec<Arc<Log>>,
    /// What the stages were made from. Only a library keeps it.
    origins: Vec<Arc<Origin>>,
}

struct Origin {
    code: shader::Code,
    stage: vk::ShaderStageFlags,
    layout: Arc<PipelineLayout>,
    is_instrumented: bool,
    view_index_is_zero: bool,
}

/// Indexed by the kind of stage.
pub type Stages = [Option<Arc<Stage>>; StageKind::Compute as usize];

/// The view index is then the device's, and there is one device.
fn with_view_index_zero(function: &Function) -> Function {
    ir::rewrite(function, |b, _, op, _, _| {
        (op == Op::Builtin(Builtin::ViewIndex)).then(|| Values::from_slice(&[b.u32(0)]))
    })
}

fn header(info: &vk::GraphicsPipelineCreateInfo) -> Header {
    Header { next: info.p_next, flags: info.flags, has_shaders: info.stage_count != 0 }
}

unsafe fn libraries<'a>(info: &vk::GraphicsPipelineCreateInfo) -> &'a [vk::Pipeline] {
    find::<vk::PipelineLibraryCreateInfoKHR>(info.p_next).map_or(&[], |it| slice(it.p_libraries, it.library_count))
}

/// The parts that the create info itself defines.
unsafe fn own_parts(info: &vk::GraphicsPipelineCreateInfo) -> Parts {
    match find::<vk::GraphicsPipelineLibraryCreateInfoEXT>(info.p_next) {
        Some(library) => library.flags,
        None if header(info).flags().contains(Flags::LIBRARY) || !libraries(info).is_empty() => Parts::empty(),
        None => {
            Parts::VERTEX_INPUT_INTERFACE
                | Parts::PRE_RASTERIZATION_SHADERS
                | Parts::FRAGMENT_SHADER
                | Parts::FRAGMENT_OUTPUT_INTERFACE
        }
    }
}

impl GraphicsPipeline {
    /// Compiles the kernels for the pipeline's own state. They otherwise wait for a draw, which knows the rest of it.
    pub fn precompile(&self) -> VkResult<()> {
        let Some(program) = &self.program else { return Ok(()) };
        program.precompile(&Arc::new(self.state.clone()), &self.formats.unwrap_or_default())
    }

    fn link(&mut self, library: &Self) {
        self.state.copy_from(&library.state, library.fields);
        self.fields |= library.fields;
        self.formats = self.formats.or(library.formats);
        self.origins.extend_from_slice(&library.origins);
        for (own, linked) in self.stages.iter_mut().zip(&library.stages) {
            *own = own.take().or_else(|| linked.clone());
        }
    }

    fn always_discards(&self) -> bool {
        self.fields.contains(Fields::RASTERIZER_DISCARD) && self.state.rasterizer_discard
    }

    unsafe fn add_stages(
        &mut self,
        device: &Device,
        info: &vk::GraphicsPipelineCreateInfo,
        parts: Parts,
        log: &Arc<Log>,
    ) -> VkResult<()> {
        if !parts.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER) {
            return Ok(());
        }
        let layout: Arc<PipelineLayout> = info.layout.get().map(|layout| share(layout)).unwrap_or_default();
        for stage in slice(info.p_stages, info.stage_count) {
            let origin = Origin {
                code: shader::Code::of_stage(device, stage)?,
                stage: stage.stage,
                layout: layout.clone(),
                is_instrumented: false,
                view_index_is_zero: header(info).flags().contains(Flags::VIEW_INDEX_FROM_DEVICE_INDEX),
            };
            let start = Instant::now();
            self.translate(&origin, log)?;
            self.stage_times.push(start.elapsed());
            self.origins.push(Arc::new(Origin { is_instrumented: log.is_instrumented(), ..origin }));
        }
        Ok(())
    }

    fn translate(&mut self, origin: &Origin, log: &Arc<Log>) -> VkResult<()> {
        let mut shader = origin.code.translate(origin.stage, log)?;
        if origin.view_index_is_zero {
            shader.function = with_view_index_zero(&shader.function);
        }
        if let Some(slot) = self.stages.get_mut(shader.stage as usize) {
            *slot = Some(Stage::new(shader, origin.layout.clone(), log.clone()));
        }
        Ok(())
    }

    /// Reads the state of `parts`. `discards` says that a library has turned rasterization off for good.
    unsafe fn add_state(&mut self, info: &vk::GraphicsPipelineCreateInfo, parts: Parts, mut discards: bool) {
        let states =
            info.p_dynamic_state.as_ref().map_or(&[][..], |it| slice(it.p_dynamic_states, it.dynamic_state_count));
        let dynamic = states.iter().fold(Fields::empty(), |fields, &state| fields | Fields::of_dynamic(state));
        let mut reader = Reader { info, dynamic, state: &mut self.state };
        let mut fields = Fields::empty();
        if parts.contains(Parts::VERTEX_INPUT_INTERFACE) {
            reader.vertex_input();
            fields |= Fields::VERTEX_INPUT_INTERFACE;
        }
        if parts.contains(Parts::PRE_RASTERIZATION_SHADERS) {
            reader.rasterization();
            discards = reader.state.rasterizer_discard && !dynamic.contains(Fields::RASTERIZER_DISCARD);
            if self.stages[StageKind::TessellationControl as usize].is_some() {
                reader.tessellation();
            }
            if !discards {
                reader.viewports();
            }
            fields |= Fields::PRE_RASTERIZATION;
        }
        if !discards && parts.intersects(Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE) {
            fields |= reader.multisample(parts);
        }
        if !discards && parts.contains(Parts::FRAGMENT_SHADER) {
            reader.depth_stencil(parts);
            fields |= Fields::DEPTH_STENCIL;
        }
        if !discards && parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) {
            reader.color_blend();
            self.formats = Some(reader.formats());
            fields |= Fields::COLOR_BLEND;
        }
        self.fields = fields - dynamic;
    }
}

unsafe fn build(device: &Device, info: &vk::GraphicsPipelineCreateInfo, log: &Arc<Log>) -> VkResult<Kind> {
    let mut pipeline = GraphicsPipeline::default();
    for library in libraries(info) {
        if let Pipeline { kind: Kind::Graphics(library), log, .. } = library.object() {
            pipeline.link(library);
            pipeline.library_logs.extend(library.library_logs.iter().chain([log]).cloned());
        }
    }
    let flags = header(info).flags();
    let captures = flags.intersects(Flags::CAPTURE_STATISTICS | Flags::CAPTURE_INTERNAL_REPRESENTATIONS);
    // A shared stage would report to its library's log, so a stage that has something to say is made anew.
    for origin in pipeline.origins.clone().iter().filter(|origin| origin.is_instrumented || captures) {
        pipeline.translate(origin, log)?;
    }
    let (mut own, parts) = (GraphicsPipeline::default(), own_parts(info));
    if !parts.is_empty() {
        own.add_stages(device, info, parts, log)?;
        own.add_state(info, parts, pipeline.always_discards());
        pipeline.link(&own);
        pipeline.stage_times = own.stage_times;
    }
    if !flags.contains(Flags::LIBRARY) {
        pipeline.origins = Vec::new();
        pipeline.program = Program::new(pipeline.stages.iter().flatten().cloned());
    }
    Ok(Kind::Graphics(Arc::new(pipeline)))
}

pub unsafe fn create_graphics_pipelines(
    device: &Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> VkResult<()> {
    create_all(device, cache, slice(infos, count), out, header, |info, log| build(device, info, log))
}
