//! One measurement of one workload, in a process that has one driver.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};

use ash::vk;
use cranepipe_client::{Gpu, Options, loader, write_png};
use serde_json::{Value, json};

use crate::Arguments;
use crate::workload::{Bench, Case, Output, Work, Workload};

/// Frames are compared by the mean colours of cells about this wide, since drivers may round edges differently.
const CELL: usize = 32;

#[derive(Clone, Copy)]
pub struct Clock(libc::clockid_t);

impl Clock {
    pub fn new(arguments: &Arguments) -> Self {
        Self(if arguments.cpu_time { libc::CLOCK_PROCESS_CPUTIME_ID } else { libc::CLOCK_MONOTONIC })
    }

    fn now(self) -> f64 {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is writable.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
    }

    pub fn time<T>(self, work: impl FnOnce() -> T) -> (T, f64) {
        let start = self.now();
        (work(), self.now() - start)
    }

    /// The shortest of as many runs as fit in `seconds`, and at least two.
    pub fn best(self, seconds: f64, step: impl Fn()) -> f64 {
        let (mut best, mut total, mut runs) = (f64::MAX, 0.0, 0);
        while total < seconds || runs < 2 {
            let ((), time) = self.time(&step);
            (best, total, runs) = (best.min(time), total + time, runs + 1);
        }
        best
    }
}

#[derive(Clone, Default)]
pub struct Measurement {
    /// Seconds from creating the shader modules to the first result, on little data.
    pub cold: f64,
    pub steady: f64,
    pub peak_bytes: f64,
    pub work: Work,
    pub hash: u64,
    /// Means over parts of a result that is checked against the peers'.
    pub thumbnail: Vec<f64>,
}

impl Measurement {
    pub fn to_json(&self) -> Value {
        let Self { cold, steady, peak_bytes, work, hash, thumbnail } = self;
        json!({ "figures": [cold, steady, peak_bytes, work.flops, work.bytes], "hash": hash, "thumbnail": thumbnail })
    }

    pub fn from_json(text: &[u8]) -> Option<Self> {
        let value: Value = serde_json::from_slice(text).ok()?;
        let numbers = |key| value[key].as_array()?.iter().map(Value::as_f64).collect::<Option<Vec<_>>>();
        let [cold, steady, peak_bytes, flops, bytes] = numbers("figures")?.try_into().ok()?;
        let (hash, thumbnail) = (value["hash"].as_u64()?, numbers("thumbnail")?);
        Some(Self { cold, steady, peak_bytes, work: Work { flops, bytes }, hash, thumbnail })
    }
}

pub fn measure(workload: &Workload, arguments: &Arguments) -> Measurement {
    let clock = Clock::new(arguments);
    let bench =
        Bench { gpu: open(workload), group: workload.group, cold: arguments.cold, clock, preparation: 0.0.into() };
    let case = (workload.build)(&bench);
    if arguments.cold {
        return Measurement { cold: bench.preparation.get() + clock.time(&case.step).1, ..Default::default() };
    }
    let steady = clock.best(if arguments.identity { 0.0 } else { arguments.seconds }, &case.step);
    let mut measurement = Measurement { steady, peak_bytes: peak_bytes(), work: case.work, ..Default::default() };
    let mut hasher = DefaultHasher::new();
    check(&bench.gpu, &case, workload, &mut measurement.thumbnail).hash(&mut hasher);
    Measurement { hash: hasher.finish(), ..measurement }
}

fn open(workload: &Workload) -> Gpu {
    let mut matrices = vk::PhysicalDeviceCooperativeMatrixFeaturesKHR::default().cooperative_matrix(true);
    let extensions: &[&CStr] = &[ash::khr::cooperative_matrix::NAME];
    let cooperative = Options { extensions, features: Some(&mut matrices), ..Options::default() };
    let instance_extensions = &[ash::khr::surface::NAME, ash::khr::xcb_surface::NAME];
    let presenting = Options { instance_extensions, extensions: &[ash::khr::swapchain::NAME], ..Options::default() };
    let options = match workload.name {
        _ if workload.is_cooperative() => cooperative,
        "present" => presenting,
        _ => Options::default(),
    };
    Gpu::new(loader(), options)
}

/// Returns the result's bytes. A frame is saved in the current folder.
fn check(gpu: &Gpu, case: &Case, workload: &Workload, thumbnail: &mut Vec<f64>) -> Vec<u8> {
    match &case.output {
        Output::Checked(check) => check(),
        Output::Frame(image) => {
            let (pixels, width, height) = (gpu.download::<[u8; 4]>(image), image.info.width, image.info.height);
            let name = format!("{}-{}.png", workload.name, workload.group.name());
            write_png(name.as_ref(), width, height, &pixels).expect("cannot save the frame");
            assert!(pixels.iter().any(|pixel| *pixel != pixels[0]), "the frame is blank");
            *thumbnail = mean_colors(&pixels, width as usize, height as usize);
            pixels.concat()
        }
        Output::Compared(buffer) => {
            let floats = buffer.read::<f32>();
            assert!(
                floats.iter().all(|x| x.is_finite()) && floats.iter().any(|&x| x != floats[0]),
                "the result is blank"
            );
            // The mean of each part, on a scale where the frames' tolerance is about one percent.
            let mean =
                |part: &[f32]| part.iter().map(|&x| f64::from(x).asinh() * 400.0).sum::<f64>() / part.len() as f64;
            *thumbnail = floats.chunks(floats.len().div_ceil(509)).map(mean).collect();
            buffer.read()
        }
        Output::None => Vec::new(),
    }
}

fn mean_colors(pixels: &[[u8; 4]], width: usize, height: usize) -> Vec<f64> {
    let grid = (width / CELL).clamp(4, 32);
    let mut means = vec![0.0; grid * grid * 3];
    let weight = (grid * grid) as f64 / pixels.len() as f64;
    for (index, pixel) in pixels.iter().enumerate() {
        let cell = index / width * grid / height * grid + index % width * grid / width;
        (0..3).for_each(|channel| means[cell * 3 + channel] += f64::from(pixel[channel]) * weight);
    }
    means
}

fn peak_bytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    kilobytes.unwrap_or(0.0) * 1024.0
}
