//! What an application would supply around one shader: a layout, state, and the other stages of a pipeline.

use std::collections::BTreeMap;
use std::sync::Arc;

use ash::vk;
use cranepipe::diag::Log;
use cranepipe::format::Format;
use cranepipe::ir::shader::{DescriptorKind, Modes, Stage, Varying, slot};
use cranepipe::ir::{Function, Op, Shader, Type};
use cranepipe::render::dispatch::ComputeProgram;
use cranepipe::render::graphics::{self, GraphicsState, Program, TargetFormats, VertexAttribute};
use cranepipe::resource::{BindingLayout, PipelineLayout, SetLayout};

/// The length of every descriptor array.
const DESCRIPTORS: u32 = 1024;

/// Compiles the kernel of `shader` into `log`.
pub fn build(shader: Shader, log: &Arc<Log>) -> Result<(), vk::Result> {
    let layout = Arc::new(layout(&shader.function));
    if shader.stage == Stage::Compute {
        return ComputeProgram::new(&shader, &layout, log)?.precompile();
    }
    let (state, formats) = (Arc::new(state(&shader)), formats(&shader));
    let mut others = vec![Stage::Vertex, Stage::Fragment];
    if matches!(shader.stage, Stage::TessellationControl | Stage::TessellationEvaluation) {
        others.extend([Stage::TessellationControl, Stage::TessellationEvaluation]);
    }
    others.retain(|&stage| stage != shader.stage);
    let stand_in = |stage| graphics::Stage::new(neighbour(&shader, stage), layout.clone(), Log::detached());
    let mut stages: Vec<_> = others.into_iter().map(stand_in).collect();
    stages.push(graphics::Stage::new(shader, layout, log.clone()));
    Program::new(stages).ok_or(vk::Result::ERROR_UNKNOWN)?.precompile(&state, &formats)
}

fn layout(function: &Function) -> PipelineLayout {
    let mut sets: Vec<BTreeMap<u32, BindingLayout>> = Vec::new();
    for (_, inst) in function.iter() {
        let (Op::Descriptor(slot) | Op::BufferBase(slot)) = inst.op else { continue };
        let kind = match slot.kind {
            DescriptorKind::Buffer => vk::DescriptorType::STORAGE_BUFFER,
            DescriptorKind::Image | DescriptorKind::Sampler => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        };
        sets.resize_with(sets.len().max(usize::from(slot.set) + 1), BTreeMap::new);
        sets[usize::from(slot.set)].insert(slot.binding, BindingLayout::new(slot.binding, kind, DESCRIPTORS));
    }
    PipelineLayout {
        sets: sets.into_iter().map(|set| SetLayout::new(set.into_values().collect()).map(Arc::new)).collect(),
    }
}

/// An empty shader that claims to write all that `shader` reads, or to read all that it writes.
fn neighbour(shader: &Shader, stage: Stage) -> Shader {
    let (inputs, outputs) =
        if stage < shader.stage { (Vec::new(), shader.inputs.clone()) } else { (shader.outputs.clone(), Vec::new()) };
    let modes = Modes { invocations: 1, output_vertices: 3, has_side_effects: true, ..Modes::default() };
    Shader { stage, function: Function::default(), inputs, outputs, modes, captures: Vec::new(), ..shader.clone() }
}

/// The format of each location among `varyings`: `float`, or four unsigned words.
fn locations(varyings: &[Varying], float: vk::Format) -> BTreeMap<u32, vk::Format> {
    let format = |ty| if ty == Type::F32 { float } else { vk::Format::R32G32B32A32_UINT };
    varyings
        .iter()
        .filter(|varying| varying.slot < slot::POSITION)
        .map(|varying| (varying.slot / 4, format(varying.ty)))
        .collect()
}

fn state(shader: &Shader) -> GraphicsState {
    let mut state = GraphicsState { patch_control_points: 3, ..GraphicsState::default() };
    match shader.stage {
        Stage::Vertex => {
            let attribute =
                |(location, format)| VertexAttribute { location, binding: 0, format, offset: 16 * location };
            let attributes = locations(&shader.inputs, vk::Format::R32G32B32A32_SFLOAT).into_iter().map(attribute);
            state.vertex_input.attributes = attributes.collect();
        }
        Stage::TessellationControl | Stage::TessellationEvaluation => {
            state.topology = vk::PrimitiveTopology::PATCH_LIST
        }
        _ => {}
    }
    state
}

fn formats(shader: &Shader) -> TargetFormats {
    let colors =
        locations(if shader.stage == Stage::Fragment { &shader.outputs } else { &[] }, vk::Format::R8G8B8A8_UNORM);
    let colors = std::array::from_fn(|target| colors.get(&(target as u32)).copied().map(Format::of));
    TargetFormats { colors, ..TargetFormats::default() }
}
