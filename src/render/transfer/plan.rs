//! Turns a region of a Vulkan transfer command into transfers.

use ash::vk::{self, ImageAspectFlags as Aspect};

use super::{Region, Rows, Shape, Transfer};
use crate::kernel::context::in_driver_context;
use crate::kernel::texel::pack_constant;
use crate::resource::{DecodedLevel, Image, Surface};

/// Where a region starts in an image.
#[derive(Clone, Copy)]
pub struct ImagePlace<'a> {
    pub image: &'a Image,
    pub subresource: vk::ImageSubresourceLayers,
    pub offset: vk::Offset3D,
}

/// Where a region starts in a buffer or in the host's memory.
#[derive(Clone, Copy)]
pub struct MemoryPlace {
    pub address: u64,
    /// Texels in a row and rows in a slice, or zero for those of the region.
    pub extent: [u32; 2],
}

impl ImagePlace<'_> {
    /// The same place in each of its aspects alone.
    fn aspects(self) -> impl Iterator<Item = Self> {
        let mask = self.subresource.aspect_mask;
        let parts = [mask & !Aspect::STENCIL, mask & Aspect::STENCIL].into_iter().filter(|part| !part.is_empty());
        parts.map(move |aspect| ImagePlace { subresource: self.subresource.aspect_mask(aspect), ..self })
    }

    fn is_3d(&self) -> bool {
        self.image.info.image_type == vk::ImageType::TYPE_3D
    }

    fn corner(&self) -> [u32; 2] {
        [self.offset.x as u32, self.offset.y as u32]
    }

    fn level(&self) -> Surface {
        self.image.surface(self.subresource.aspect_mask, self.subresource.mip_level)
    }

    /// The first of the region's layers, or of its `depth` slices of a 3D image, and their number.
    fn layers(&self, depth: u32) -> [u32; 2] {
        match self.is_3d() {
            true => [self.offset.z as u32, depth],
            false => [self.subresource.base_array_layer, self.subresource.layer_count],
        }
    }

    fn slices(&self, level: Surface, depth: u32) -> Surface {
        let [first, count] = self.layers(depth);
        level.slice(first, count)
    }

    fn decoded(&self) -> Option<Box<DecodedLevel>> {
        self.image.decoded_level(self.subresource.mip_level).map(Box::new)
    }

    /// What must follow a write of this shape.
    fn invalidate(&self, shape: Shape) -> Option<Transfer> {
        let (level, [layer, _]) = (self.decoded()?, self.layers(1));
        let row = self.corner()[1] / level.blocks.format.block[1];
        let rows = level.rows_of(layer..layer + shape.slices as u32, row..row + shape.rows as u32);
        Some(Transfer::Invalidate(level, rows))
    }

    /// The box from here to `end`, in the decoded copy if there is one.
    fn region_to(&self, end: vk::Offset3D) -> Region {
        let level = self.decoded().map_or_else(|| self.level(), |level| level.texels);
        let surface = if self.is_3d() { level } else { self.slices(level, 1) };
        let [near, far] = if self.is_3d() { [self.offset.z, end.z] } else { [0, surface.layers as i32] };
        Region { surface, corners: [[self.offset.x, self.offset.y, near], [end.x, end.y, far]] }
    }
}

impl MemoryPlace {
    /// The rows in memory, those in the image, and their shape.
    fn pair_with(&self, place: ImagePlace, extent: vk::Extent3D) -> (Rows, Rows, Shape) {
        let (surface, size) = (place.slices(place.level(), extent.depth), [extent.width, extent.height]);
        let padded = Shape::of(&surface, [0, 1].map(|axis| self.extent[axis].max(size[axis])));
        let rows =
            Rows { address: self.address, row_pitch: padded.row_bytes, slice_pitch: padded.row_bytes * padded.rows };
        (rows, Rows::of(&surface, place.corner()), Shape::of(&surface, size))
    }
}

pub fn upload(memory: MemoryPlace, place: ImagePlace, extent: vk::Extent3D) -> impl Iterator<Item = Transfer> {
    let (from, to, shape) = memory.pair_with(place, extent);
    std::iter::once(Transfer::Copy { from, to, shape }).chain(place.invalidate(shape))
}

pub fn download(memory: MemoryPlace, place: ImagePlace, extent: vk::Extent3D) -> [Transfer; 1] {
    let (to, from, shape) = memory.pair_with(place, extent);
    [Transfer::Copy { from, to, shape }]
}

pub fn copy(from: ImagePlace, to: ImagePlace, extent: vk::Extent3D) -> impl Iterator<Item = Transfer> {
    from.aspects().zip(to.aspects()).flat_map(move |(from, to)| {
        let [source, destination] = [from, to].map(|place| place.slices(place.level(), extent.depth));
        let size = [extent.width, extent.height];
        let copy = Transfer::copy(&source, from.corner(), &destination, to.corner(), size);
        std::iter::once(copy).chain(to.invalidate(Shape::of(&source, size)))
    })
}

/// Each side is given by two opposite corners.
pub fn blit(from: [ImagePlace; 2], to: [ImagePlace; 2], filter: vk::Filter) -> impl Iterator<Item = Transfer> {
    let ends = [from[1].offset, to[1].offset];
    let blits = from[0].aspects().zip(to[0].aspects()).map(move |(from, to)| {
        in_driver_context(|| Transfer::blit(from.region_to(ends[0]), to.region_to(ends[1]), filter))
    });
    from[0].decoded().map(Transfer::Decode).into_iter().chain(blits)
}

pub fn resolve(from: ImagePlace, to: ImagePlace, extent: vk::Extent3D) -> [Transfer; 1] {
    let [from, to] = [from, to].map(|place| {
        let corner = [place.offset.x, place.offset.y];
        Region::new(place.slices(place.level(), extent.depth), corner, [extent.width, extent.height])
    });
    [Transfer::resolve(from, to)]
}

/// `range` names one aspect.
pub fn clear(image: &Image, range: vk::ImageSubresourceRange, components: [u32; 4]) -> impl Iterator<Item = Transfer> {
    let texel = in_driver_context(|| pack_constant(&image.info.format.aspect(range.aspect_mask), components));
    (range.base_mip_level..image.info.levels).take(range.level_count as usize).map(move |level| {
        let surface = match image.surface(range.aspect_mask, level) {
            volume if image.info.image_type == vk::ImageType::TYPE_3D => volume,
            layers => layers.slice(range.base_array_layer, range.layer_count),
        };
        Transfer::clear(&surface, [0, 0], [surface.width, surface.height], texel)
    })
}
