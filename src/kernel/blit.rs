//! The kernels behind blits and resolves. One call writes a band of rows of one layer, or resolves one tile.

use std::mem::offset_of;
use std::sync::{Arc, LazyLock};

use ash::vk::{self, ResolveModeFlags as Resolve};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::compile::{Compiled, compile_internal};
use super::graphics::tile::{PLANE_WORDS, TILE_SIZE};
use super::sample::address::{Addressing, Axis, Edge, TEXEL};
use super::sample::filter::Footprint;
use super::sample::source::{Level, Source};
use super::texel::{self, Components};
use crate::format::{Format, Numeric};
use crate::ir::{AccessFlags, Builder, Expr, Function, LANES, Type, Values};
use crate::resource::{LevelRecord, ViewState};

/// The cache starts again when it holds this many.
const MAX_KERNELS: usize = 1024;

static KERNELS: LazyLock<Mutex<FxHashMap<BlitKey, Arc<Compiled>>>> = LazyLock::new(Mutex::default);

/// How a destination texel is made from the source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Mapping {
    /// From the texel at the same distance from `origin`.
    Unscaled,
    /// From the four texels at twice that distance: a step of mip generation.
    Halved,
    Nearest,
    Bilinear,
    Trilinear,
    /// From this many samples of the texel at the same distance.
    Average(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum BlitKey {
    Band(Band),
    /// Resolves this many samples in the planes that the one argument points at. The first takes the result.
    Tile(Format, Resolve, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Band {
    pub source: ViewState,
    pub destination: Format,
    pub mapping: Mapping,
}

/// For a [`Band`], the first argument points at this. The second and third are the first row and the end of the rows.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BlitParameters {
    pub source: LevelRecord,
    /// The region's first texel.
    pub destination: u64,
    pub row_pitch: u32,
    pub width: u32,
    /// In source texels, of the region's corner and of the middle of the layer.
    pub origin: [f32; 3],
    /// Source texels for each destination texel.
    pub step: [f32; 2],
}

/// Integers are never averaged.
pub fn takes_first_sample(format: Format, mode: Resolve) -> bool {
    mode == Resolve::SAMPLE_ZERO || (mode == Resolve::AVERAGE && format.is_integer())
}

fn resolve<'b>(mut texels: Vec<Components<'b>>, mode: Resolve, numeric: Numeric) -> Components<'b> {
    let combine = |first: Expr<'b>, second: Expr<'b>| match (mode, numeric) {
        (Resolve::MIN, Numeric::Uint) => first.umin(second),
        (Resolve::MAX, Numeric::Uint) => first.umax(second),
        (Resolve::MIN, _) => first.fmin(second),
        (Resolve::MAX, _) => first.fmax(second),
        _ => first.fma(0.5, second * 0.5),
    };
    while texels.len() > 1 {
        texels = texels.chunks(2).map(|pair| std::array::from_fn(|c| combine(pair[0][c], pair[1][c]))).collect();
    }
    texels[0]
}

fn resolve_tile(b: &Builder, format: Format, mode: Resolve, samples: u32) {
    let flags = AccessFlags::OWNED | AccessFlags::SAFE;
    b.for_range(b.u32(0), TILE_SIZE * TILE_SIZE, LANES, |first, _| {
        let offset = |plane: usize| (first + b.lane()) * 4 + plane * PLANE_WORDS * 4;
        let planes = 0..samples as usize * format.words();
        let words: Values = planes.map(|plane| b.load(Type::I32, flags, b.arg(0), offset(plane), true)).collect();
        let pairs = words.iter().zip(words[..format.words()].iter().cycle());
        // Away from edges all samples are alike, and the first is the result already.
        let differences = pairs.fold(b.u32(0), |bits, (&word, &first)| bits | word ^ first);
        let differs = differences.differs(0);
        b.if_then(differs.any(), || {
            let texels = words.chunks(format.words()).map(|words| texel::unpack(&format, words)).collect();
            for (plane, word) in texel::pack(&format, resolve(texels, mode, format.numeric)).into_iter().enumerate() {
                b.store(flags, b.arg(0), offset(plane), differs, word);
            }
        });
    });
}

impl BlitKey {
    pub fn is_compiled(&self) -> bool {
        // The lock is held while a kernel is compiled, which a submission must not wait for.
        KERNELS.try_lock().is_some_and(|kernels| kernels.contains_key(self))
    }

    pub fn kernel(self) -> Result<Arc<Compiled>, vk::Result> {
        let mut kernels = KERNELS.lock();
        if let Some(kernel) = kernels.get(&self) {
            return Ok(kernel.clone());
        }
        if kernels.len() == MAX_KERNELS {
            kernels.clear();
        }
        let kernel = Arc::new(compile_internal(self.build(), "blit")?);
        kernels.insert(self, kernel.clone());
        Ok(kernel)
    }

    fn build(self) -> Function {
        let b = Builder::new();
        match self {
            Self::Band(band) => band.write(&b),
            Self::Tile(format, mode, samples) => resolve_tile(&b, format, mode, samples),
        }
        b.finish()
    }
}

impl Band {
    fn read<'b>(&self, mut source: Source<'b>, position: [Expr<'b>; 2], in_region: Expr<'b>) -> Components<'b> {
        let b = source.builder();
        let field = |offset, axis: usize| b.field(Type::F32, b.arg(0), offset + 4 * axis);
        let origin = [0, 1, 2].map(|axis| field(offset_of!(BlitParameters, origin), axis));
        let corner = origin.map(|origin| origin.to_signed(Type::I32));
        let unscaled = [corner[0] + position[0], corner[1] + position[1], corner[2]];
        let scaled = |axis: usize, is_linear| {
            let centre = |at: &Expr<'b>| at.signed_to_float(Type::F32) + 0.5;
            let step = || field(offset_of!(BlitParameters, step), axis);
            let coordinate = position.get(axis).map_or(origin[axis], |at| centre(at).fma(step(), origin[axis]));
            let addressing = Addressing { is_linear: b.bool(is_linear), is_gather: false, unnormalized: true };
            addressing.axis(
                &source.level,
                axis,
                coordinate,
                b.u32(0),
                Edge::Wrap(vk::SamplerAddressMode::CLAMP_TO_EDGE),
            )
        };
        let halved = |axis: usize| {
            let first = corner[axis] + position[axis] * 2;
            Axis { position: Some(b.u32(TEXEL / 2)), ..Axis::single(first) }
        };
        let (axes, guard) = match self.mapping {
            Mapping::Average(samples) => {
                let sample = |index: u32| {
                    let address = source.level.address + (source.level.sample_pitch * index).uconvert(Type::I64);
                    let level = Level { address, ..source.level };
                    source.unpack(&Source { level, guard: in_region, ..source }.load(unscaled))
                };
                return resolve((0..samples).map(sample).collect(), Resolve::AVERAGE, source.format.numeric);
            }
            Mapping::Unscaled => (unscaled.map(Axis::single), in_region),
            Mapping::Halved => ([halved(0), halved(1), Axis::single(corner[2])], in_region),
            Mapping::Nearest => ([0, 1, 2].map(|axis| scaled(axis, false)), source.guard),
            Mapping::Bilinear => ([0, 1, 2].map(|axis| scaled(axis, axis < 2)), source.guard),
            Mapping::Trilinear => ([0, 1, 2].map(|axis| scaled(axis, true)), source.guard),
        };
        source.guard = guard;
        Footprint::new(source, axes).filter().finish()
    }

    fn write(&self, b: &Builder) {
        let field = |ty, offset| b.field(ty, b.arg(0), offset);
        let source = Source::new(Level::load(b.arg(0) + offset_of!(BlitParameters, source)), &self.source);
        let width = field(Type::I32, offset_of!(BlitParameters, width));
        let [first_row, end_row] = [1, 2].map(|number| b.arg(number).uconvert(Type::I32));
        b.for_range(first_row, end_row, 1, |y, _| {
            let row = y * field(Type::I32, offset_of!(BlitParameters, row_pitch));
            let row = field(Type::I64, offset_of!(BlitParameters, destination)) + row.uconvert(Type::I64);
            b.for_range(b.u32(0), width, LANES, |first, _| {
                let x = first + b.lane();
                let words = texel::pack(&self.destination, self.read(source, [x, y], x.ult(width)));
                texel::store(
                    &self.destination,
                    AccessFlags::empty(),
                    [row, x * self.destination.bytes, x.ult(width)],
                    &words,
                );
            });
        });
    }
}
