//! What a workload is, and what it is built with.

use std::cell::Cell;
use std::fmt::Debug;

use cranepipe_client::{Binding, Buffer, Gpu, Graphics, Image, Pipeline, Recorder, Targets};

use crate::measure::Clock;

#[derive(Clone, Copy, PartialEq)]
pub enum Group {
    Compute,
    Graphics,
    /// The same frames at 256x256.
    Thumbnail,
    Transfer,
    Overhead,
    /// Large shaders, whose cold time is the point.
    Compile,
}

impl Group {
    pub fn name(self) -> &'static str {
        match self {
            Self::Compute => "compute",
            Self::Graphics => "1080p",
            Self::Thumbnail => "256x256",
            Self::Transfer => "transfer",
            Self::Overhead => "overhead",
            Self::Compile => "compile",
        }
    }
}

pub type Build = for<'a> fn(&'a Bench) -> Case<'a>;

#[derive(Clone, Copy)]
pub struct Workload {
    pub group: Group,
    pub name: &'static str,
    pub build: Build,
}

impl Workload {
    pub fn is_cooperative(&self) -> bool {
        self.name.ends_with("cooperative")
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.group.name(), self.name)
    }
}

/// Lists functions as workloads under their own names.
macro_rules! workloads {
    ($group:expr; $($build:ident),* $(,)?) => {
        vec![$(Workload { group: $group, name: stringify!($build), build: $build }),*]
    };
}
pub(crate) use workloads;

/// How much one step does, for comparison with the machine's limits.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub flops: f64,
    pub bytes: f64,
}

pub enum Output<'a> {
    /// Panics unless the result is right, and returns its bytes.
    Checked(Box<dyn Fn() -> Vec<u8> + 'a>),
    /// An RGBA8 picture, to be compared with the peers'.
    Frame(Image),
    /// Floats, to be compared with the peers'.
    Compared(Buffer<'a>),
    None,
}

pub struct Case<'a> {
    /// What is timed. Repeating it gives the same result.
    pub step: Box<dyn Fn() + 'a>,
    pub output: Output<'a>,
    pub work: Work,
}

impl<'a> Case<'a> {
    pub fn new(step: impl Fn() + 'a) -> Self {
        Self { step: Box::new(step), output: Output::None, work: Work::default() }
    }

    pub fn check<T: bytemuck::Pod>(self, check: impl Fn() -> Vec<T> + 'a) -> Self {
        Self { output: Output::Checked(Box::new(move || bytemuck::cast_slice(&check()).to_vec())), ..self }
    }

    pub fn compare(self, floats: Buffer<'a>) -> Self {
        Self { output: Output::Compared(floats), ..self }
    }

    pub fn frame(self, image: Image) -> Self {
        Self { output: Output::Frame(image), ..self }
    }

    pub fn flops(self, flops: usize) -> Self {
        Self { work: Work { flops: flops as f64, ..self.work }, ..self }
    }

    pub fn bytes(self, bytes: usize) -> Self {
        Self { work: Work { bytes: bytes as f64, ..self.work }, ..self }
    }
}

pub struct Bench {
    pub gpu: Gpu,
    pub group: Group,
    /// Cold runs use the least data that they can, so that their time is the compiler's.
    pub cold: bool,
    pub clock: Clock,
    /// Seconds spent making pipelines and recording.
    pub preparation: Cell<f64>,
}

impl Bench {
    pub fn size<T>(&self, cold: T, steady: T) -> T {
        if self.cold { cold } else { steady }
    }

    fn prepare<T>(&self, work: impl FnOnce() -> T) -> T {
        let (result, seconds) = self.clock.time(work);
        self.preparation.set(self.preparation.get() + seconds);
        result
    }

    pub fn compute(&self, code: &[u32], bindings: &[Binding]) -> Pipeline {
        self.prepare(|| self.gpu.compute(code, bindings))
    }

    pub fn graphics(&self, graphics: &Graphics, bindings: &[Binding]) -> Pipeline {
        self.prepare(|| self.gpu.graphics(graphics, bindings))
    }

    /// A case that submits these commands and waits for them.
    pub fn case(&self, record: impl FnOnce(&Recorder)) -> Case<'_> {
        let commands = self.prepare(|| self.gpu.record(record));
        Case::new(move || self.gpu.submit(&commands))
    }

    /// A case of one pass that clears its attachments, and whose result is `frame`.
    pub fn pass(&self, frame: Image, depth: Option<&Image>, draw: impl FnOnce(&Recorder)) -> Case<'_> {
        self.case(|cmd| cmd.render(Targets::cleared(&[&frame], depth), || draw(cmd))).frame(frame)
    }
}

/// Compiles `shaders/NAME.STAGE`, after `shaders/scene.glsl` for the graphics stages.
macro_rules! glsl {
    ($name:literal.comp) => {
        cranepipe_client::shader::glsl("comp", include_str!(concat!("shaders/", $name, ".comp")))
    };
    ($name:literal.$stage:ident) => {{
        let source = concat!(
            include_str!("shaders/scene.glsl"),
            include_str!(concat!("shaders/", $name, ".", stringify!($stage)))
        );
        cranepipe_client::shader::glsl(stringify!($stage), source)
    }};
}
pub(crate) use glsl;

/// Compiles WGSL as wgpu does, with every index checked.
pub fn wgsl(source: &str) -> Vec<u32> {
    use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy::Restrict};
    let module =
        naga::front::wgsl::parse_str(source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(source)));
    let mut validator =
        naga::valid::Validator::new(naga::valid::ValidationFlags::all(), naga::valid::Capabilities::all());
    let info = validator.validate(&module).expect("invalid WGSL");
    let bounds_check_policies = BoundsCheckPolicies { index: Restrict, buffer: Restrict, ..Default::default() };
    let options = naga::back::spv::Options { lang_version: (1, 3), bounds_check_policies, ..Default::default() };
    naga::back::spv::write_vec(&module, &info, &options, None).expect("naga wrote no SPIR-V")
}

pub fn random_words(seed: u64, count: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| random.u32(..)).collect()
}

/// From zero to one.
pub fn random_floats(seed: u64, count: usize) -> Vec<f32> {
    random_words(seed, count).into_iter().map(|word| (word >> 8) as f32 / (1 << 24) as f32).collect()
}

/// About a thousand indices from all over `0..len`, and the last.
fn spread(len: usize) -> impl Iterator<Item = usize> {
    (0..len).step_by((len / 1021) | 1).chain([len - 1])
}

pub fn expect_equal<T: PartialEq + Debug>(actual: Vec<T>, expected: impl Fn(usize) -> T) -> Vec<T> {
    spread(actual.len()).for_each(|index| assert_eq!(actual[index], expected(index), "at {index}"));
    actual
}

/// `tolerance` is relative, and absolute below one.
pub fn expect_near(actual: Vec<f32>, tolerance: f32, expected: impl Fn(usize) -> f32) -> Vec<f32> {
    for index in spread(actual.len()) {
        let (actual, expected) = (actual[index], expected(index));
        assert!((actual - expected).abs() <= tolerance * expected.abs().max(1.0), "{actual} for {expected} at {index}");
    }
    actual
}
