//! Shader stages, and the programs that link them.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::variant::{Recipe, Variant};
use crate::diag::Log;
use crate::ir::shader::{self, Builtin, slot};
use crate::ir::{LANES, Op, Shader};
use crate::kernel::bindings::reach;
use crate::kernel::graphics::record::{POSITION, RecordLayout};
use crate::kernel::graphics::stage::prepare;
use crate::kernel::image::Inliner;
use crate::resource::{PipelineLayout, Reach};

/// One shader. Pipelines, libraries and shader objects that share it share its code.
pub struct Stage {
    pub shader: Shader,
    pub(super) layout: Arc<PipelineLayout>,
    pub(super) log: Arc<Log>,
    reach: Reach,
    reads_attachments: bool,
    pub(super) needs_mask: bool,
    /// Its quads are packed where primitives take fewer lanes than this on average.
    pub(super) packing_limit: u64,
    /// Its [`cost`], if a fragment that it shades and that is then drawn over leaves no trace.
    pub(super) opaque_cost: Option<u64>,
    pub(super) inliner: Inliner,
    pub(super) variants: Mutex<FxHashMap<Recipe, Arc<Variant>>>,
}

impl Stage {
    pub fn new(mut shader: Shader, layout: Arc<PipelineLayout>, log: Arc<Log>) -> Arc<Self> {
        let reads_attachments = shader.function.contains(|op| op == Op::Builtin(Builtin::AttachmentLayer));
        let (cost, needs_mask) = (cost(&shader), prepare(&mut shader));
        let (inliner, opaque_cost) = (Inliner::new(&shader.function, &layout), only_colors(&shader).then_some(cost));
        Arc::new(Self {
            reach: reach(&shader.function, &layout),
            shader,
            layout,
            log,
            reads_attachments,
            needs_mask,
            packing_limit: packing_limit(cost),
            opaque_cost,
            inliner,
            variants: Mutex::default(),
        })
    }

    /// Whether running the shader matters even where its outputs do not.
    pub(super) fn has_effects(&self) -> bool {
        self.shader.modes.has_side_effects || self.log.is_instrumented()
    }

    fn writes(&self, slot: u32) -> bool {
        self.shader.outputs.iter().any(|output| output.slot == slot)
    }

    /// The layout that keeps those of `wanted` that this stage writes.
    fn layout_for(&self, wanted: impl IntoIterator<Item = u32>) -> RecordLayout {
        RecordLayout::new(wanted.into_iter().filter(|&slot| self.writes(slot)))
    }

    fn input_slots(&self) -> impl Iterator<Item = u32> {
        self.shader.inputs.iter().map(|input| input.slot)
    }
}

/// About how many instructions a subgroup takes.
fn cost(shader: &Shader) -> u64 {
    let cost = |op| match op {
        Op::ImageRead(_) | Op::Loop => 400,
        _ => 2,
    };
    shader.function.iter().map(|(_, inst)| cost(inst.op)).sum()
}

/// Whether a fragment shader does nothing but give colours, which do not depend on what else passes the depth test.
fn only_colors(shader: &Shader) -> bool {
    let modes = &shader.modes;
    let is_special = |slot| [slot::FRAG_DEPTH, slot::SAMPLE_MASK, slot::STENCIL_REFERENCE].contains(&slot);
    let looks_at_pixel = |op| matches!(op, Op::Demote | Op::IsHelper | Op::Builtin(Builtin::AttachmentLayer));
    let does_more = modes.has_side_effects
        || modes.observes_subgroup
        || modes.post_depth_coverage
        || shader.outputs.iter().any(|output| is_special(output.slot))
        || shader.function.contains(looks_at_pixel);
    !does_more
}

/// Packing saves about `6 / (side + 2)` of the shader's work on a primitive, and adds a fixed cost to each subgroup.
fn packing_limit(cost: u64) -> u64 {
    let side = (10 + cost / 80).min(40);
    side * side / 2 + LANES as u64
}

/// A stage before rasterization, and the records that it writes.
#[derive(Clone)]
pub(super) struct Link {
    pub stage: Arc<Stage>,
    pub output: Arc<RecordLayout>,
}

/// The stages of one draw. Linking is cheap, and compiles nothing.
pub struct Program {
    /// The stages before rasterization, in order. The first is the vertex shader.
    pub(super) chain: Vec<Link>,
    pub(super) fragment: Option<Arc<Stage>>,
}

impl Program {
    /// Takes the stages in any order. `None` if there is no vertex shader, or only one of the tessellation shaders.
    pub fn new(stages: impl IntoIterator<Item = Arc<Stage>>) -> Option<Arc<Self>> {
        let mut stages: Vec<_> = stages.into_iter().collect();
        stages.sort_by_key(|stage| stage.shader.stage);
        let fragment = stages.pop_if(|stage| stage.shader.stage == shader::Stage::Fragment);
        stages.first().filter(|stage| stage.shader.stage == shader::Stage::Vertex)?;
        let has = |kind| stages.iter().any(|stage| stage.shader.stage == kind);
        (has(shader::Stage::TessellationControl) == has(shader::Stage::TessellationEvaluation)).then_some(())?;
        let link = |(index, stage): (usize, &Arc<Stage>)| {
            let output = match stages.get(index + 1) {
                // Its invocations read each other's outputs.
                _ if stage.shader.stage == shader::Stage::TessellationControl => stage.layout_for(0..slot::COUNT),
                Some(next) => stage.layout_for(next.input_slots()),
                None => {
                    let read = fragment.iter().flat_map(|fragment| fragment.input_slots());
                    let captured = stage.shader.captures.iter().map(|capture| capture.slot);
                    let layout =
                        stage.layout_for(read.chain(captured.clone()).chain(slot::CLIP_DISTANCE..slot::PER_VERTEX));
                    let mut inputs = fragment.iter().flat_map(|fragment| &fragment.shader.inputs);
                    let keeps_position =
                        inputs.any(|input| input.no_perspective) || captured.clone().any(|it| POSITION.contains(&it));
                    let layout = if keeps_position { layout.keeping_position() } else { layout };
                    layout.with_packs(|slot| index == 0 && captured.clone().all(|other| other != slot))
                }
            };
            Link { stage: stage.clone(), output: Arc::new(output) }
        };
        Some(Arc::new(Self { chain: stages.iter().enumerate().map(link).collect(), fragment }))
    }

    fn stages(&self) -> impl Iterator<Item = &Arc<Stage>> {
        self.chain.iter().map(|link| &link.stage).chain(&self.fragment)
    }

    pub fn reach(&self) -> Reach {
        self.stages().map(|stage| stage.reach).fold(Reach::default(), Reach::union)
    }

    /// Whether one of its stages has no kernel yet.
    pub fn is_cold(&self) -> bool {
        self.stages().any(|stage| stage.is_cold())
    }

    pub(super) fn reads_attachments(&self) -> bool {
        self.fragment.as_ref().is_some_and(|stage| stage.reads_attachments)
    }

    /// The execution modes of a stage before rasterization, if the program has it.
    pub(super) fn modes(&self, kind: shader::Stage) -> Option<&shader::Modes> {
        self.chain.iter().map(|link| &link.stage.shader).find(|shader| shader.stage == kind).map(|shader| &shader.modes)
    }

    /// The stage whose primitives are rasterized.
    pub(super) fn last(&self) -> &Link {
        &self.chain[self.chain.len() - 1]
    }
}
