//! Works out, from a program, the state and the attachments, which kernels a draw runs and with what constants.

use std::sync::{Arc, OnceLock};

use ash::vk;
use smallvec::SmallVec;

use super::frame::{Frame, TargetSet};
use super::geometry::{Class, Tessellation, Topology};
use super::program::Link;
use super::setup::Rules;
use super::variant::{Kernel, Recipe};
use super::{GraphicsState, MAX_COLOR_TARGETS, Program, VertexAttribute};
use crate::format::{Format, Numeric};
use crate::ir::Shader;
use crate::ir::shader::{Stage, slot};
use crate::kernel::graphics::geometry;
use crate::kernel::graphics::tile::{DEPTH_TARGET, FragmentConstants, STENCIL_TARGET, StencilValues};
use crate::kernel::graphics::vertex::{AttributeKey, VertexKey};
use crate::kernel::graphics::{ColorKey, DepthKey, FragmentKey, LineKey, Shading, StencilKey, StencilOps, TargetOp};

/// The formats of a pass's attachments.
#[derive(Clone, Copy, Debug, Default)]
pub struct TargetFormats {
    pub colors: [Option<Format>; MAX_COLOR_TARGETS],
    /// The format of the depth aspect alone.
    pub depth: Option<Format>,
    pub stencil: bool,
}

pub(super) struct Plan {
    pub program: Arc<Program>,
    pub state: Arc<GraphicsState>,
    pub topology: Topology,
    pub tessellation: Option<Tessellation>,
    /// The strips of the geometry shader.
    pub emitted: Option<Topology>,
    /// Those that the vertex shader reads, in the order of its key, each with its size.
    pub attributes: SmallVec<[(VertexAttribute, u32); 8]>,
    /// One for each stage of the program's chain.
    pub kernels: SmallVec<[Kernel; 1]>,
    pub rules: Rules,
    /// Absent where primitives have no effect on anything.
    pub fragment: Option<FragmentPlan>,
    pub counts: bool,
}

pub(super) struct FragmentPlan {
    pub kernel: Kernel,
    pub constants: FragmentConstants,
    pub touches: TargetSet,
    pub writes: TargetSet,
    /// Its fragments leave no trace but in `writes`.
    pub only_writes: bool,
    /// Each of its fragments replaces the colours in `writes`, whatever they were.
    pub replaces: bool,
    pub opaque: Option<Opaque>,
}

/// Marks a draw whose fragments do nothing but replace the depth and colours of those behind them.
pub(super) struct Opaque {
    pub greater_is_nearer: bool,
    /// About how many instructions shading a subgroup takes.
    pub cost: u64,
    /// The kernel for a depth pre-pass, once one has run.
    pub tests: OnceLock<Kernel>,
}

impl Opaque {
    fn new(program: &Program, key: &FragmentKey) -> Option<Self> {
        let depth = key.depth.filter(|depth| depth.write && !depth.bounds)?;
        let greater_is_nearer = match depth.compare {
            vk::CompareOp::LESS | vk::CompareOp::LESS_OR_EQUAL => false,
            vk::CompareOp::GREATER | vk::CompareOp::GREATER_OR_EQUAL => true,
            _ => return None,
        };
        Some(Self { greater_is_nearer, cost: replacing_cost(program, key)?, tests: OnceLock::new() })
    }
}

/// The shader's cost, if each fragment that passes the depth test replaces the colours and does nothing else.
fn replacing_cost(program: &Program, key: &FragmentKey) -> Option<u64> {
    let replaces =
        |color: &ColorKey| color.op == TargetOp::Replace && u32::from(color.components) == channels(color.format);
    let is_plain = key.stencil.is_none() && !key.alpha_to_coverage && !key.counts && key.colors.iter().all(replaces);
    program.fragment.as_ref().filter(|stage| is_plain && !stage.has_effects())?.opaque_cost
}

/// A bit for each channel that the format has.
fn channels(format: Format) -> u32 {
    (0..4).filter(|&channel| format.has_channel(channel)).map(|channel| 1 << channel).sum()
}

impl Program {
    /// Compiles the kernels that a draw with this state would run, rather than leaving them to the first draw.
    pub fn precompile(self: &Arc<Self>, state: &Arc<GraphicsState>, formats: &TargetFormats) -> Result<(), vk::Result> {
        Plan::new(self, state, formats, &Frame::default(), false)
            .all_kernels()
            .try_for_each(|kernel| kernel.general().code().map(drop))
    }
}

impl Plan {
    pub fn new(
        program: &Arc<Program>,
        state: &Arc<GraphicsState>,
        formats: &TargetFormats,
        frame: &Frame,
        counts: bool,
    ) -> Self {
        let topology = Topology::new(state);
        let vertex = &program.chain[0];
        let (attributes, key) = vertex_inputs(&vertex.stage.shader, state);
        let tessellation = program.modes(Stage::TessellationControl).zip(program.modes(Stage::TessellationEvaluation));
        let tessellation =
            tessellation.map(|(control, evaluation)| Tessellation::new(control, evaluation, state.domain_origin));
        let emitted = program.modes(Stage::Geometry).map(|modes| Topology::emitted(modes.output, state));
        let mut kernels = SmallVec::from_iter([vertex.stage.kernel(Recipe::Vertex(key, vertex.output.clone()))]);
        kernels.extend(program.chain.windows(2).map(|pair| later_kernel(&pair[0], &pair[1], tessellation)));
        let tessellated =
            tessellation.map_or(topology.size as usize, |tessellation| tessellation.domain.primitive_size());
        let class = Class::of_size(emitted.map_or(tessellated, |strip| strip.size as usize));
        let rules = Rules::new(state, &program.last().output, formats.depth, frame);
        let fragment = FragmentPlan::new(program, state, formats, class, counts);
        Self {
            program: program.clone(),
            state: state.clone(),
            topology,
            tessellation,
            emitted,
            attributes,
            kernels,
            rules,
            fragment,
            counts,
        }
    }

    /// About how many triangles' worth of work one input primitive can be.
    pub fn primitive_weight(&self) -> u32 {
        const TYPICAL_PATCH: u32 = 64;
        let last = &self.program.last().stage.shader;
        let emitted = self.emitted.map_or(1, |_| geometry::invocations(last) * geometry::rounds(last).div_ceil(2));
        self.tessellation.map_or(self.topology.size.div_ceil(3), |_| TYPICAL_PATCH) * emitted
    }

    /// Whether a stipple pattern runs on from one input primitive to the next.
    pub fn has_stippled_strips(&self) -> bool {
        let is_line_strip = Class::of_size(self.topology.size as usize) == Class::Lines && !self.topology.is_list();
        self.state.line_stipple_enable && is_line_strip && self.emitted.is_none()
    }

    /// Whether input attachments must show what the primitive before wrote.
    pub fn has_ordered_reads(&self) -> bool {
        (self.state.ordered_color_reads || self.state.ordered_depth_reads) && self.program.reads_attachments()
    }

    /// The fragment kernel comes first: it tends to take longest to compile.
    pub fn all_kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.fragment.iter().map(|fragment| &fragment.kernel).chain(&self.kernels)
    }
}

/// The kernel of a stage that follows the vertex shader.
fn later_kernel(previous: &Link, link: &Link, tessellation: Option<Tessellation>) -> Kernel {
    let layouts = [previous.output.clone(), link.output.clone()];
    link.stage.kernel(match (link.stage.shader.stage, tessellation) {
        (Stage::TessellationControl, Some(patches)) => Recipe::Control(layouts, patches.vertices),
        (Stage::TessellationEvaluation, Some(patches)) => Recipe::Evaluation(layouts, patches.vertices),
        _ => Recipe::Geometry(layouts),
    })
}

fn vertex_inputs(shader: &Shader, state: &GraphicsState) -> (SmallVec<[(VertexAttribute, u32); 8]>, VertexKey) {
    let input = &state.vertex_input;
    let read = input
        .attributes
        .iter()
        .filter(|attribute| shader.inputs.iter().any(|input| input.slot / 4 == attribute.location));
    let describe = |&attribute: &VertexAttribute| {
        let (format, &rate) = (Format::from_vk(attribute.format)?, input.rates.get(attribute.binding as usize)?);
        Some(((attribute, format.bytes), AttributeKey { location: attribute.location as u8, format, rate }))
    };
    read.filter_map(describe).unzip()
}

impl FragmentPlan {
    fn new(
        program: &Program,
        state: &GraphicsState,
        formats: &TargetFormats,
        class: Class,
        counts: bool,
    ) -> Option<Self> {
        if state.rasterizer_discard {
            return None;
        }
        let shader = program.fragment.as_ref().map(|stage| &stage.shader);
        let key = fragment_key(shader, state, formats, class, counts);
        let colors: TargetSet = key.colors.iter().map(|color| 1 << color.attachment).sum();
        let tested = |depth: bool, stencil: bool| {
            TargetSet::from(depth) << DEPTH_TARGET | TargetSet::from(stencil) << STENCIL_TARGET
        };
        let touches = colors | tested(key.depth.is_some(), key.stencil.is_some());
        let writes = colors
            | tested(key.depth.is_some_and(|depth| depth.write), key.stencil.is_some_and(|stencil| stencil.writes()));
        let has_effects = program.fragment.as_ref().is_some_and(|stage| stage.has_effects());
        if writes == 0 && !counts && !has_effects {
            return None;
        }
        let (input, opaque) = (program.last().output.clone(), Opaque::new(program, &key));
        let (only_writes, replaces) =
            (!counts && !has_effects, key.depth.is_none() && replacing_cost(program, &key).is_some());
        let kernel = match &program.fragment {
            Some(stage) => stage.kernel(Recipe::Fragment(key, input)),
            None => program.chain[0].stage.kernel(Recipe::Unshaded(key, input)),
        };
        Some(Self { kernel, constants: constants(state), touches, writes, only_writes, replaces, opaque })
    }
}

fn fragment_key(
    shader: Option<&Shader>,
    state: &GraphicsState,
    formats: &TargetFormats,
    class: Class,
    counts: bool,
) -> FragmentKey {
    let draws_lines = class == Class::Lines || class == Class::Triangles && state.polygon_mode == vk::PolygonMode::LINE;
    let shading = match shader {
        Some(_) if state.min_sample_shading * state.samples as f32 > 1.0 => Shading::Supersample,
        Some(shader) if shader.modes.per_sample && state.samples > 1 => Shading::Sample,
        _ => Shading::Pixel,
    };
    let color = |attachment| color_key(shader?, state, formats, attachment);
    FragmentKey {
        samples: state.samples as u8,
        shading,
        alpha_to_coverage: state.alpha_to_coverage,
        alpha_to_one: state.alpha_to_one,
        counts,
        lines: LineKey {
            stipple: draws_lines && state.line_stipple_enable,
            smooth: draws_lines && state.line_mode == vk::LineRasterizationModeKHR::RECTANGULAR_SMOOTH,
        },
        depth: formats.depth.filter(|_| state.depth_test || state.depth_bounds_test).map(|format| DepthKey {
            format,
            compare: if state.depth_test { state.depth_compare } else { vk::CompareOp::ALWAYS },
            write: state.depth_test && state.depth_write,
            bounds: state.depth_bounds_test,
        }),
        stencil: (formats.stencil && state.stencil_test)
            .then(|| StencilKey([0, 1].map(|face| stencil_ops(state, face)))),
        colors: (0..MAX_COLOR_TARGETS).filter_map(color).collect(),
    }
}

fn stencil_ops(state: &GraphicsState, face: usize) -> StencilOps {
    let ops = state.stencil_ops[face];
    if state.stencil_write_mask[face] & 0xff == 0 {
        StencilOps { compare: ops.compare, ..StencilOps::default() }
    } else {
        ops
    }
}

fn color_key(shader: &Shader, state: &GraphicsState, formats: &TargetFormats, attachment: usize) -> Option<ColorKey> {
    let (format, location) = (formats.colors[attachment]?, state.color_locations[attachment]?);

    let components = (state.color_write_mask[attachment].as_raw() & channels(format)) as u8;
    let slots = slot::at(location.into(), 0)..slot::at(location.into(), 4);
    let is_written = shader.outputs.iter().any(|output| slots.contains(&output.slot));
    let op = match state.logic_op_enable {
        true if format.is_float() || format.numeric == Numeric::Srgb => TargetOp::Replace,
        true => TargetOp::Logic(state.logic_op),
        false if state.blend_enable[attachment] && !format.is_integer() => {
            TargetOp::Blend(state.blend_equation[attachment])
        }
        false => TargetOp::Replace,
    };
    let key = ColorKey { attachment: attachment as u8, location, format, components, op };
    (is_written && components != 0 && state.color_write_enable[attachment]).then_some(key)
}

fn constants(state: &GraphicsState) -> FragmentConstants {
    FragmentConstants {
        blend: state.blend_constants,
        depth_bounds: state.depth_bounds,
        stencil: [0, 1].map(|face| StencilValues {
            reference: state.stencil_reference[face],
            compare_mask: state.stencil_compare_mask[face],
            write_mask: state.stencil_write_mask[face],
        }),
        stipple_pattern: state.line_stipple.pattern.into(),
        stipple_factor: state.line_stipple.factor as f32,
        line_width: state.line_width,
        padding: 0,
    }
}
