//! Plans blits and resolves, and runs their kernels over bands of rows.

use ash::vk;

use super::Transfer;
use crate::kernel::blit::{Band, BlitKey, BlitParameters, Mapping, takes_first_sample};
use crate::render::pool;
use crate::resource::{Surface, ViewState};

const TEXELS_PER_PIECE: u32 = 16 << 10;
const SMALL_TEXELS: u64 = 128 * 128;

/// Two opposite corners of a box in a surface, whose layers are the third axis.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub surface: Surface,
    pub corners: [[i32; 3]; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Blit {
    mapping: Mapping,
    source: Surface,
    destination: Surface,
    offset: [u32; 3],
    extent: [u32; 3],
    origin: [f32; 3],
    step: [f32; 3],
}

impl Region {
    /// A rectangle in all layers.
    pub fn new(surface: Surface, [x, y]: [i32; 2], [width, height]: [u32; 2]) -> Self {
        Region { surface, corners: [[x, y, 0], [x + width as i32, y + height as i32, surface.layers as i32]] }
    }
}

impl Blit {
    fn between(from: Region, to: Region, mapping: Mapping) -> Blit {
        let ([from_start, from_end], [to_start, to_end]) = (from.corners, to.corners);
        let axes = [0, 1, 2];
        let extent = axes.map(|axis| to_start[axis].abs_diff(to_end[axis]));
        Blit {
            mapping,
            source: from.surface,
            destination: to.surface,
            offset: axes.map(|axis| to_start[axis].min(to_end[axis]) as u32),
            extent,
            origin: axes.map(|axis| if to_start[axis] < to_end[axis] { from_start } else { from_end }[axis] as f32),
            step: axes.map(|axis| (from_end[axis] - from_start[axis]) as f32 / (to_end[axis] - to_start[axis]) as f32),
        }
    }

    /// The same work as a plain copy of the source's first sample.
    fn as_copy(&self) -> Transfer {
        let [x, y, layer] = self.origin.map(|origin| origin as u32);
        let from = self.source.slice(layer, self.extent[2]);
        let from = Surface { sample_pitch: from.layer_pitch, samples: 1, ..from };
        let to = self.destination.slice(self.offset[2], self.extent[2]);
        Transfer::copy(&from, [x, y], &to, [self.offset[0], self.offset[1]], [self.extent[0], self.extent[1]])
    }

    pub(super) fn texels(&self) -> u64 {
        self.extent.iter().map(|&extent| u64::from(extent)).product()
    }

    fn key(&self) -> BlitKey {
        let source = ViewState::plain(self.source.format);
        // The general filter gives the same texels, and a small mip chain then shares its kernel with other blits.
        let is_small = self.mapping == Mapping::Halved && self.texels() < SMALL_TEXELS;
        let key = |mapping| BlitKey::Band(Band { source, destination: self.destination.format, mapping });
        key(if is_small && !key(self.mapping).is_compiled() { Mapping::Bilinear } else { self.mapping })
    }

    /// Whether its kernel is yet to be compiled.
    pub fn is_cold(&self) -> bool {
        !self.key().is_compiled()
    }

    pub fn precompile(&self) -> Result<(), vk::Result> {
        self.key().kernel().map(drop)
    }

    /// # Safety
    /// Both surfaces are bound to memory, and hold their regions.
    pub(super) unsafe fn run(&self) -> Result<(), vk::Result> {
        if self.texels() == 0 {
            return Ok(());
        }
        let code = self.key().kernel()?;
        let [width, height, layers] = self.extent;
        let band = TEXELS_PER_PIECE.div_ceil(width);
        let bands = height.div_ceil(band);
        pool::try_share((bands * layers) as usize, |piece, worker| {
            let (row, layer) = (piece as u32 % bands * band, piece as u32 / bands);
            let destination = self.destination.address(self.offset[0], self.offset[1], self.offset[2] + layer, 0);
            let parameters = BlitParameters {
                source: self.source.into(),
                destination: destination.expose_provenance() as u64,
                row_pitch: self.destination.row_pitch as u32,
                width,
                origin: [self.origin[0], self.origin[1], self.origin[2] + (layer as f32 + 0.5) * self.step[2]],
                step: [self.step[0], self.step[1]],
            };

            let parameters = (&raw const parameters).expose_provenance() as u64;
            // SAFETY: the kernel was built for these formats, and the rows lie within the region.
            unsafe { worker.prepare(&code).call([parameters, row.into(), height.min(row + band).into()]) }
        })
    }
}

impl From<Blit> for Transfer {
    fn from(blit: Blit) -> Self {
        pool::warm_up();
        Self::Blit(Box::new(blit))
    }
}

impl Transfer {
    pub fn blit(from: Region, to: Region, filter: vk::Filter) -> Transfer {
        let mut blit = Blit::between(from, to, Mapping::Nearest);
        let is_linear = filter == vk::Filter::LINEAR && !from.surface.format.is_integer();
        blit.mapping = match (blit.step, is_linear) {
            ([1.0, 1.0, 1.0], _) if from.surface.format == to.surface.format => return blit.as_copy(),
            ([1.0, 1.0, 1.0], _) => Mapping::Unscaled,
            (_, false) => Mapping::Nearest,
            ([2.0, 2.0, 1.0], _) => Mapping::Halved,
            ([_, _, 1.0], _) => Mapping::Bilinear,
            _ => Mapping::Trilinear,
        };
        blit.into()
    }

    pub fn resolve(from: Region, to: Region) -> Transfer {
        if takes_first_sample(from.surface.format, vk::ResolveModeFlags::AVERAGE) {
            return Transfer::blit(from, to, vk::Filter::NEAREST);
        }
        Blit::between(from, to, Mapping::Average(from.surface.samples)).into()
    }
}
