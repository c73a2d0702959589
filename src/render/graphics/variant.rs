//! A stage's kernels: one for each recipe, in each form that has paid off.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use ash::vk;
use once_cell::sync::OnceCell;

use super::program::Stage;
use super::setup::Footprint;
use crate::ir::{Function, Shader};
use crate::kernel::compile::{Compiled, Request, compile};
use crate::kernel::context::in_driver_context;
use crate::kernel::graphics::record::RecordLayout;
use crate::kernel::graphics::stage::Source;
use crate::kernel::graphics::tessellation::{Patches, build_control, build_evaluation};
use crate::kernel::graphics::tile::Packing;
use crate::kernel::graphics::vertex::{self, VertexKey};
use crate::kernel::graphics::{FragmentKey, Shading, fragment, geometry};
use crate::kernel::image::ImageStates;
use crate::render::pool::Worker;
use crate::resource::Bindings;

/// This many small primitives pay for compiling a kernel that packs their quads.
const HOT_PRIMITIVES: u32 = 20_000;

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
///
/// A recipe's forms are a list that only grows, so that the threads which look one up for each draw write nothing.
#[derive(Default)]
struct Form {
    images: ImageStates,
    packing: Packing,
    code: OnceCell<Compiled>,
    /// Some thread has set out to compile it.
    is_claimed: AtomicBool,
    has_failed: AtomicBool,
    next: OnceLock<Box<Form>>,
}

/// A place in that list. The default is the general form, which suits any draw.
#[derive(Clone, Copy, Default)]
pub(super) struct FormId(u8);

pub(super) struct Variant {
    recipe: Recipe,
    small_primitives: AtomicU32,
    general: Form,
}

/// A variant of a stage.
pub(super) struct Kernel {
    stage: Arc<Stage>,
    variant: Arc<Variant>,
}

/// A kernel in one of its forms, compiled when it is first needed.
#[derive(Clone, Copy)]
pub(super) struct Formed<'a> {
    kernel: &'a Kernel,
    form: &'a Form,
}

impl Variant {
    fn is_cold(&self) -> bool {
        self.general.code.get().is_none() && self.general.next.get().is_none()
    }
}

impl Stage {
    pub(super) fn is_cold(&self) -> bool {
        self.variants.lock().values().all(|variant| variant.is_cold())
    }

    pub(super) fn kernel(self: &Arc<Self>, recipe: Recipe) -> Kernel {
        let new =
            |recipe: &Recipe| Variant { recipe: recipe.clone(), small_primitives: 0.into(), general: Form::default() };
        let variant = self.variants.lock().entry(recipe).or_insert_with_key(|recipe| new(recipe).into()).clone();
        Kernel { stage: self.clone(), variant }
    }

    fn build(&self, recipe: &Recipe, form: &Form) -> (&'static str, Function) {
        let shader = match self.inliner.apply(&self.shader.function, &form.images) {
            Cow::Borrowed(_) => Cow::Borrowed(&self.shader),
            Cow::Owned(function) => Cow::Owned(Shader { function, ..self.shader.clone() }),
        };
        let source = Source { shader: &shader, layout: &self.layout, needs_mask: self.needs_mask };
        let function = match recipe {
            Recipe::Vertex(key, output) => vertex::build(source, key, output),
            &Recipe::Control([ref input, ref layout], vertices) => {
                build_control(source, input, Patches { layout, vertices })
            }
            &Recipe::Evaluation([ref layout, ref output], vertices) => {
                build_evaluation(source, Patches { layout, vertices }, output)
            }
            Recipe::Geometry([input, output]) => geometry::build(source, input, output),
            Recipe::Fragment(key, input) => fragment::build(Some(source), key, input, form.packing),
            Recipe::Unshaded(key, input) => return ("depth", fragment::build(None, key, input, form.packing)),
        };
        (shader.stage.name(), function)
    }
}

impl Kernel {
    fn forms(&self) -> impl Iterator<Item = &Form> {
        std::iter::successors(Some(&self.variant.general), |form| form.next.get().map(Box::as_ref))
    }

    pub fn general(&self) -> Formed<'_> {
        Formed { kernel: self, form: &self.variant.general }
    }

    /// `id` is one that this kernel gave.
    pub fn in_form(&self, id: FormId) -> Formed<'_> {
        self.forms().nth(id.0.into()).map_or(self.general(), |form| Formed { kernel: self, form })
    }

    /// The same for kernels that share their code.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.variant).addr()
    }

    /// Whether no form of it has been asked for yet.
    pub fn is_cold(&self) -> bool {
        self.variant.is_cold()
    }

    /// The form to run for about this many invocations.
    ///
    /// # Safety
    /// `bindings` were recorded for this shader, and they and their sets are alive.
    pub unsafe fn specialised(&self, bindings: Bindings, invocations: u64) -> Formed<'_> {
        // SAFETY: as for this function.
        self.in_form(unsafe { self.choose(bindings, invocations, Packing::Blocks) })
    }

    /// The same for a fragment kernel, which also depends on the size of its primitives.
    ///
    /// # Safety
    /// `bindings` were recorded for this shader, and they and their sets are alive.
    pub unsafe fn choose_for(&self, bindings: Bindings, Footprint { primitives, lanes }: Footprint) -> FormId {
        let seen = &self.variant.small_primitives;
        let may_pack = lanes < u64::from(primitives) * self.stage.packing_limit
            && !self.stage.shader.modes.observes_subgroup
            && !self.stage.has_effects();
        let packs = may_pack
            && (seen.load(Ordering::Relaxed) >= HOT_PRIMITIVES
                || seen.fetch_add(primitives, Ordering::Relaxed) >= HOT_PRIMITIVES);
        // SAFETY: as for this function.
        let id = unsafe { self.choose(bindings, lanes, if packs { Packing::Quads } else { Packing::Blocks }) };
        // Other batches go on meanwhile, whereas every tile would wait for one form after another.
        let formed = self.in_form(id);
        if formed.form.code.get().is_none() && !formed.form.is_claimed.swap(true, Ordering::Relaxed) {
            formed.compiled_or_general();
        }
        id
    }

    /// # Safety
    /// `bindings` were recorded for this shader, and they and their sets are alive.
    unsafe fn choose(&self, bindings: Bindings, invocations: u64, packing: Packing) -> FormId {
        if matches!(self.variant.recipe, Recipe::Unshaded(..)) {
            return FormId::default();
        }
        // SAFETY: the caller vouches for the sets.
        let mut images = unsafe { self.stage.inliner.states(bindings) };
        if self.forms().all(|form| form.images != images) {
            images = self.stage.inliner.if_hot(images, invocations);
        }
        let (mut form, mut id) = (&self.variant.general, FormId::default());
        while (&form.images, form.packing) != (&images, packing) {
            form = form.next.get_or_init(|| Box::new(Form { images: images.clone(), packing, ..Form::default() }));
            id.0 += 1;
        }
        id
    }

    /// A fragment kernel's tests alone, which count the samples that pass.
    pub fn tests_alone(&self) -> Kernel {
        self.stage.kernel(match &self.variant.recipe {
            Recipe::Fragment(key, input) => {
                let key = FragmentKey { shading: Shading::Pixel, counts: true, colors: Default::default(), ..*key };
                Recipe::Unshaded(key, input.clone())
            }
            other => other.clone(),
        })
    }
}

impl<'a> Formed<'a> {
    pub fn packing(self) -> Packing {
        self.form.packing
    }

    /// The cause of an error is in the stage's log.
    pub fn code(self) -> Result<&'a Compiled, vk::Result> {
        let Kernel { stage, variant } = self.kernel;
        let compile = || {
            let (name, function) = stage.build(&variant.recipe, self.form);
            let source = Some(&*stage.shader.source);
            compile(function, Request { name, log: &stage.log, source, independent_rounds: false })
        };
        self.form.code.get_or_try_init(|| in_driver_context(compile))
    }

    /// Falls back on the general form, which gives the same results, if this one cannot be compiled.
    #[inline]
    pub fn or_general(self) -> Self {
        if self.form.code.get().is_some() { self } else { self.compiled_or_general() }
    }

    #[cold]
    fn compiled_or_general(self) -> Self {
        if !self.form.has_failed.load(Ordering::Relaxed) && self.code().is_ok() {
            return self;
        }
        self.form.has_failed.store(true, Ordering::Relaxed);
        self.kernel.general()
    }

    /// # Safety
    /// The arguments are as the kernel's module describes them, and all that they point at is alive.
    pub unsafe fn call<A, B>(self, worker: &mut Worker, first: &A, second: *const B) -> Result<(), vk::Result> {
        if self.kernel.stage.log.times_out("a draw") {
            return Err(vk::Result::ERROR_DEVICE_LOST);
        }
        // SAFETY: the caller vouches for the arguments.
        unsafe { worker.prepare(self.code()?).call([std::ptr::from_ref(first) as u64, second as u64, 0]) }
    }
}
