//! Images and their layout in memory.
//!
//! Both tilings are row-major. Planes follow each other (depth, then stencil); within a plane come mip levels, then
//! layers or depth slices, then samples, then rows. Array layers and depth slices are thus addressed alike.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use ash::vk;

use super::DecodedLevel;
use super::decoded::StaleRows;
use crate::format::{Format, Plane};

pub const MAX_EXTENT: u32 = 16384;
pub const MAX_EXTENT_3D: u32 = 2048;
pub const MAX_LAYERS: u32 = 2048;
pub const MAX_LEVELS: usize = 15;
/// Kernels address a plane with 31-bit offsets.
pub const MAX_IMAGE_SIZE: u64 = 1 << 31;
pub const IMAGE_ALIGNMENT: u64 = 64;
/// Filters load a texel together with its right-hand neighbour, which the last texel does not have.
const TAIL_PADDING: u64 = 64;
/// Follows the decoded copy of a compressed image, with a [`StaleRows`] for each level.
const STALE_TABLE_BYTES: u64 = (size_of::<[StaleRows; MAX_LEVELS]>() as u64).next_multiple_of(IMAGE_ALIGNMENT);

#[derive(Clone, Copy, Debug)]
pub struct ImageInfo {
    pub flags: vk::ImageCreateFlags,
    pub image_type: vk::ImageType,
    pub format: Format,
    pub extent: [u32; 3],
    pub levels: u32,
    pub layers: u32,
    pub samples: u32,
    pub tiling: vk::ImageTiling,
    pub usage: vk::ImageUsageFlags,
}

/// One mip level of one plane, with all of its layers or depth slices.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    /// Address of the first texel block. Null while the image has no memory.
    pub base: *mut u8,
    /// A single-plane format.
    pub format: Format,
    /// In texels.
    pub width: u32,
    pub height: u32,
    /// Array layers, or depth slices of a 3D image.
    pub layers: u32,
    pub samples: u32,
    pub row_pitch: usize,
    pub sample_pitch: usize,
    pub layer_pitch: usize,
}

// SAFETY: a surface only names device memory, access to which the application must synchronise.
unsafe impl Send for Surface {}
// SAFETY: as for `Send`.
unsafe impl Sync for Surface {}

impl Surface {
    /// Address of the block at column `x` and row `y`, both counted in blocks.
    pub fn address(&self, x: u32, y: u32, layer: u32, sample: u32) -> *mut u8 {
        let row = layer as usize * self.layer_pitch + sample as usize * self.sample_pitch + y as usize * self.row_pitch;
        self.base.wrapping_add(row + x as usize * self.format.bytes as usize)
    }

    /// Width and height in texel blocks.
    pub fn blocks(&self) -> [u32; 2] {
        [self.width.div_ceil(self.format.block[0]), self.height.div_ceil(self.format.block[1])]
    }

    /// The part that starts at layer `first` and has at most `count` layers.
    pub fn slice(&self, first: u32, count: u32) -> Surface {
        Surface { base: self.address(0, 0, first, 0), layers: count.min(self.layers.saturating_sub(first)), ..*self }
    }

    /// The same blocks, read in another format of the same block size.
    pub fn reinterpret(&self, format: Format) -> Surface {
        if format.block == self.format.block {
            return Surface { format, ..*self };
        }
        let [width, height] = self.blocks();
        Surface { format, width: width * format.block[0], height: height * format.block[1], ..*self }
    }

    pub fn size(&self) -> usize {
        self.layer_pitch * self.layers as usize
    }
}

#[derive(Debug)]
struct PlaneLayout {
    /// From the start of the memory that the plane is bound with.
    offset: u64,
    size: u64,
    /// Each `base` is an offset from the start of the plane.
    levels: Vec<Surface>,
    address: AtomicPtr<u8>,
}

#[derive(Debug)]
pub struct Image {
    pub info: ImageInfo,
    /// The format's planes, then the decoded copy of a compressed image if it has one.
    planes: Vec<PlaneLayout>,
}

impl ImageInfo {
    fn is_disjoint(&self) -> bool {
        self.flags.contains(vk::ImageCreateFlags::DISJOINT) && self.format.is_ycbcr()
    }

    /// Compressed images are decoded once after each write, provided that only transfers can write them.
    fn decoded_format(&self) -> Option<Format> {
        let written = vk::ImageUsageFlags::STORAGE | vk::ImageUsageFlags::COLOR_ATTACHMENT;
        let read = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_SRC;
        let is_mappable = self.tiling == vk::ImageTiling::LINEAR;
        self.format.decoded().filter(|_| self.usage.intersects(read) && !self.usage.intersects(written) && !is_mappable)
    }

    fn row_pitch(&self, row_bytes: usize) -> usize {
        if self.tiling == vk::ImageTiling::OPTIMAL && row_bytes >= 1024 {
            // An odd number of cache lines spreads a column of texels over all cache sets.
            row_bytes.next_multiple_of(64) | 64
        } else {
            row_bytes.next_multiple_of(4)
        }
    }

    fn lay_out(&self, plane: Plane, offset: u64) -> PlaneLayout {
        let mut size = 0;
        let mut levels = Vec::with_capacity(self.levels as usize);
        for level in 0..self.levels {
            let [width, height, depth] = self.extent.map(|extent| (extent >> level).max(1));
            let width = width.div_ceil(1 << plane.subsampling[0]);
            let height = height.div_ceil(1 << plane.subsampling[1]);
            let format = plane.format;
            let row_pitch = self.row_pitch(width.div_ceil(format.block[0]) as usize * format.bytes as usize);
            let sample_pitch = row_pitch * height.div_ceil(format.block[1]) as usize;
            let (layers, samples) = (depth * self.layers, self.samples);
            let (base, layer_pitch) = (ptr::without_provenance_mut(size), sample_pitch * samples as usize);
            levels.push(Surface { base, format, width, height, layers, samples, row_pitch, sample_pitch, layer_pitch });
            size += (layer_pitch * layers as usize).next_multiple_of(IMAGE_ALIGNMENT as usize);
        }
        PlaneLayout { offset, size: size as u64 + TAIL_PADDING, levels, address: AtomicPtr::default() }
    }

    fn is_within_limits(&self) -> bool {
        let [width, height, depth] = self.extent;
        [width, height].iter().all(|extent| (1..=MAX_EXTENT).contains(extent))
            && (1..=MAX_EXTENT_3D).contains(&depth)
            && (1..=MAX_LAYERS).contains(&self.layers)
            && (1..=MAX_LEVELS as u32).contains(&self.levels)
            && (1..=8).contains(&self.samples)
    }
}

impl Image {
    /// Lays the image out. It is refused if it is past the limits above.
    pub fn new(info: ImageInfo) -> Result<Image, vk::Result> {
        if !info.is_within_limits() {
            return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
        }
        let fits = |layout: &PlaneLayout| layout.size <= MAX_IMAGE_SIZE + TAIL_PADDING;
        let mut planes = Vec::new();
        let mut offset = 0;
        for index in 0..info.format.plane_count() {
            let layout = info.lay_out(info.format.plane(index), offset);
            if !fits(&layout) {
                return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
            }
            offset += if info.is_disjoint() { 0 } else { layout.size };
            planes.push(layout);
        }
        // Without the copy, each read decodes its block.
        let decoded = info.decoded_format().map(|format| info.lay_out(Plane { format, subsampling: [0, 0] }, offset));
        planes.extend(decoded.filter(fits).map(|copy| PlaneLayout { size: copy.size + STALE_TABLE_BYTES, ..copy }));
        Ok(Image { info, planes })
    }

    /// The planes that one binding covers: that of `aspect` in a disjoint image, else all.
    fn bound_together(&self, aspect: vk::ImageAspectFlags) -> &[PlaneLayout] {
        let index = self.info.format.plane_index(aspect);
        if self.info.is_disjoint() { &self.planes[index..=index] } else { &self.planes }
    }

    /// Bytes of memory to bind. `aspect` matters only for a disjoint image.
    pub fn memory_size(&self, aspect: vk::ImageAspectFlags) -> u64 {
        self.bound_together(aspect).iter().map(|plane| plane.size).sum()
    }

    /// # Safety
    /// `address` is valid for `memory_size(aspect)` bytes for as long as the image or a view of it is used.
    pub unsafe fn bind(&self, aspect: vk::ImageAspectFlags, address: *mut u8) {
        for plane in self.bound_together(aspect) {
            plane.address.store(address.wrapping_add(plane.offset as usize), Ordering::Release);
        }
    }

    fn plane_surface(&self, plane: usize, level: u32) -> Surface {
        let plane = &self.planes[plane];
        let surface = plane.levels[level as usize];
        Surface { base: plane.address.load(Ordering::Acquire).wrapping_add(surface.base.addr()), ..surface }
    }

    /// A mip level of the plane that holds `aspect`.
    pub fn surface(&self, aspect: vk::ImageAspectFlags, level: u32) -> Surface {
        self.plane_surface(self.info.format.plane_index(aspect), level)
    }

    /// `None` unless the image is compressed and keeps a decoded copy.
    pub fn decoded_level(&self, level: u32) -> Option<DecodedLevel> {
        let copy = self.planes.get(1).filter(|_| self.info.format.is_compressed())?;
        let table = copy.address.load(Ordering::Acquire).expose_provenance() as u64 + copy.size - STALE_TABLE_BYTES;
        let stale = table + u64::from(level) * size_of::<StaleRows>() as u64;
        Some(DecodedLevel { blocks: self.plane_surface(0, level), texels: self.plane_surface(1, level), stale })
    }

    pub fn subresource_layout(&self, subresource: vk::ImageSubresource) -> vk::SubresourceLayout {
        let plane = &self.planes[self.info.format.plane_index(subresource.aspect_mask)];
        let surface = plane.levels[subresource.mip_level as usize];
        let layer_pitch = surface.layer_pitch as u64;
        vk::SubresourceLayout {
            offset: plane.offset + surface.base.addr() as u64 + u64::from(subresource.array_layer) * layer_pitch,
            size: layer_pitch * u64::from(surface.layers / self.info.layers),
            row_pitch: surface.row_pitch as u64,
            array_pitch: layer_pitch,
            depth_pitch: layer_pitch,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decoded_copy_that_is_too_large_is_left_out() {
        let has_copy = |layers| {
            let image = Image::new(ImageInfo {
                flags: Default::default(),
                image_type: vk::ImageType::TYPE_2D,
                format: Format::from_vk(vk::Format::BC1_RGB_UNORM_BLOCK).unwrap(),
                extent: [2048, 2048, 1],
                levels: 1,
                layers,
                samples: 1,
                tiling: vk::ImageTiling::OPTIMAL,
                usage: vk::ImageUsageFlags::SAMPLED,
            });
            image.map(|image| image.decoded_level(0).is_some())
        };
        assert_eq!([64, 256, 2048].map(has_copy), [Ok(true), Ok(false), Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)]);
    }
}
