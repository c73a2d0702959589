//! Shader stages with their compiled variants, and the programs that link them.

use std::borrow::Cow;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::setup::Footprint;
use crate::diag::Log;
use crate::ir::shader::{self, Builtin, slot};
use crate::ir::{Function, LANES, Op, Shader};
use crate::jit::Code;
use crate::kernel::compile::{Request, compile};
use crate::kernel::context::in_driver_context;
use crate::kernel::graphics::record::RecordLayout;
use crate::kernel::graphics::stage::{Source, prepare};
use crate::kernel::graphics::tessellation::{Patches, build_control, build_evaluation};
use crate::kernel::graphics::tile::Packing;
use crate::kernel::graphics::vertex::{self, VertexKey};
use crate::kernel::graphics::{FragmentKey, Shading, fragment, geometry};
use crate::kernel::image::{ImageStates, Inliner};
use crate::render::pool::Worker;
use crate::resource::{Bindings, PipelineLayout};

/// This many small primitives pay for compiling a kernel that packs their quads.
const HOT_PRIMITIVES: u32 = 20_000;

/// One shader. Pipelines, libraries and shader objects that share it share its code.
pub struct Stage {
    pub shader: Shader,
    layout: Arc<PipelineLayout>,
    pub(super) log: Arc<Log>,
    reads_attachments: bool,
    pub(super) needs_mask: bool,
    /// Its quads are packed where primitives take fewer lanes than this on average.
    packing_limit: u64,
    /// Its [`cost`], if a fragment that it shades and that is then drawn over leaves no trace.
    pub(super) opaque_cost: Option<u64>,
    inliner: Inliner,
    variants: Mutex<FxHashMap<Recipe, Arc<Variant>>>,
}

/// All that a kernel depends on, besides its shader.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Recipe {
    Vertex(VertexKey, Arc<RecordLayout>),
    /// The input and output records, and the vertices of an output patch.
    Control([Arc<RecordLayout>; 2], u32),
    /// The input and output records, and the vertices of an input patch.
    Evaluation([Arc<RecordLayout>; 2], u32),
    Geometry([Arc<RecordLayout>; 2]),
    Fragment(FragmentKey, Arc<RecordLayout>),
    /// The tests alone, for a program with no fragment shader. The vertex stage keeps these.
    Unshaded(FragmentKey, Arc<RecordLayout>),
}

/// How a recipe is specialised once it has done enough work. No form changes a result.
#[derive(Default, PartialEq)]
struct Form {
    images: ImageStates,
    packing: Packing,
}

struct Variant {
    recipe: Recipe,
    form: Form,
    small_primitives: AtomicU32,
    code: OnceLock<Result<Code, vk::Result>>,
    /// The same recipe in other forms.
    specialised: Mutex<Vec<Arc<Variant>>>,
}

impl Variant {
    fn new(recipe: &Recipe, form: Form) -> Arc<Self> {
        Arc::new(Self {
            recipe: recipe.clone(),
            form,
            small_primitives: AtomicU32::new(0),
            code: OnceLock::new(),
            specialised: Mutex::default(),
        })
    }
}

/// A variant of a stage, compiled when it is first needed.
#[derive(Clone)]
pub(super) struct Kernel {
    stage: Arc<Stage>,
    variant: Arc<Variant>,
}

impl Stage {
    pub fn new(mut shader: Shader, layout: Arc<PipelineLayout>, log: Arc<Log>) -> Arc<Self> {
        let reads_attachments = shader.function.contains(|op| op == Op::Builtin(Builtin::AttachmentLayer));
        let (cost, needs_mask) = (cost(&shader), prepare(&mut shader));
        let (inliner, opaque_cost) = (Inliner::new(&shader.function, &layout), only_colors(&shader).then_some(cost));
        Arc::new(Self {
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

    pub(super) fn kernel(self: &Arc<Self>, recipe: Recipe) -> Kernel {
        let mut variants = self.variants.lock();
        let variant = variants.entry(recipe).or_insert_with_key(|recipe| Variant::new(recipe, Form::default()));
        Kernel { stage: self.clone(), variant: variant.clone() }
    }

    fn build(&self, variant: &Variant) -> (&'static str, Function) {
        let shader = match self.inliner.apply(&self.shader.function, &variant.form.images) {
            Cow::Borrowed(_) => Cow::Borrowed(&self.shader),
            Cow::Owned(function) => Cow::Owned(Shader { function, ..self.shader.clone() }),
        };
        let source = Source { shader: &shader, layout: &self.layout, needs_mask: self.needs_mask };
        match &variant.recipe {
            Recipe::Vertex(key, output) => ("vertex", vertex::build(source, key, output)),
            &Recipe::Control([ref input, ref layout], vertices) => {
                ("tessellation control", build_control(source, input, Patches { layout, vertices }))
            }
            &Recipe::Evaluation([ref layout, ref output], vertices) => {
                ("tessellation evaluation", build_evaluation(source, Patches { layout, vertices }, output))
            }
            Recipe::Geometry([input, output]) => ("geometry", geometry::build(source, input, output)),
            Recipe::Fragment(key, input) => {
                ("fragment", fragment::build(Some(source), key, input, variant.form.packing))
            }
            Recipe::Unshaded(key, input) => ("depth", fragment::build(None, key, input, variant.form.packing)),
        }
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

impl Kernel {
    /// Whether no form of it has been asked for yet.
    pub fn is_cold(&self) -> bool {
        self.variant.code.get().is_none() && self.variant.specialised.lock().is_empty()
    }

    /// The form to run for about this many invocations, if it is not this general one.
    ///
    /// # Safety
    /// The sets in `bindings` are alive.
    pub unsafe fn specialised(&self, bindings: &Bindings, invocations: u64) -> Option<Kernel> {
        // SAFETY: as for this function.
        unsafe { self.in_form(bindings, invocations, Packing::Blocks) }
    }

    /// The same for a fragment kernel, which also depends on the size of its primitives.
    ///
    /// # Safety
    /// The sets in `bindings` are alive.
    pub unsafe fn specialised_for(
        &self,
        bindings: &Bindings,
        Footprint { primitives, lanes }: Footprint,
    ) -> Option<Kernel> {
        let seen = &self.variant.small_primitives;
        let may_pack = lanes < u64::from(primitives) * self.stage.packing_limit
            && !self.stage.shader.modes.observes_subgroup
            && !self.stage.has_effects();
        let packs = may_pack
            && (seen.load(Ordering::Relaxed) >= HOT_PRIMITIVES
                || seen.fetch_add(primitives, Ordering::Relaxed) >= HOT_PRIMITIVES);
        // SAFETY: as for this function.
        unsafe { self.in_form(bindings, lanes, if packs { Packing::Quads } else { Packing::Blocks }) }
    }

    /// A fragment kernel's tests alone, which count the samples that pass.
    pub fn tests_alone(&self) -> Kernel {
        let Recipe::Fragment(key, input) = &self.variant.recipe else { return self.clone() };
        let key = FragmentKey { shading: Shading::Pixel, counts: true, colors: Default::default(), ..*key };
        self.stage.kernel(Recipe::Unshaded(key, input.clone()))
    }

    pub fn packing(&self) -> Packing {
        self.variant.form.packing
    }

    /// # Safety
    /// The sets in `bindings` are alive.
    unsafe fn in_form(&self, bindings: &Bindings, invocations: u64, packing: Packing) -> Option<Kernel> {
        if matches!(self.variant.recipe, Recipe::Unshaded(..)) {
            return None;
        }
        // SAFETY: the caller vouches for the sets.
        let images = unsafe { self.stage.inliner.choose(bindings, invocations) };
        let form = Some(Form { images, packing }).filter(|form| *form != self.variant.form)?;
        let mut known = self.variant.specialised.lock();
        let index = known.iter().position(|variant| variant.form == form).unwrap_or_else(|| {
            known.push(Variant::new(&self.variant.recipe, form));
            known.len() - 1
        });
        Some(Kernel { stage: self.stage.clone(), variant: known[index].clone() })
    }

    pub fn is(&self, other: &Kernel) -> bool {
        Arc::ptr_eq(&self.variant, &other.variant)
    }

    /// The cause of an error is in the stage's log.
    pub fn code(&self) -> Result<&Code, vk::Result> {
        let Self { stage, variant } = self;
        let code = variant.code.get_or_init(|| {
            in_driver_context(|| {
                let (name, function) = stage.build(variant);
                compile(function, Request { name, log: &stage.log, source: Some(&stage.shader.source) })
            })
        });
        code.as_ref().map_err(|&error| error)
    }

    /// # Safety
    /// The arguments are as the kernel's module describes them, and all that they point at is alive.
    pub unsafe fn call<A, B>(&self, worker: &mut Worker, first: &A, second: *const B) -> Result<(), vk::Result> {
        if self.stage.log.times_out("a draw") {
            return Err(vk::Result::ERROR_DEVICE_LOST);
        }
        // SAFETY: the caller vouches for the arguments.
        unsafe { worker.call(self.code()?, [std::ptr::from_ref(first) as u64, second as u64, 0]) }
    }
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
                    layout.with_packs(|slot| index == 0 && captured.clone().all(|other| other != slot))
                }
            };
            Link { stage: stage.clone(), output: Arc::new(output) }
        };
        Some(Arc::new(Self { chain: stages.iter().enumerate().map(link).collect(), fragment }))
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
