//! Image views and texel buffers, and the descriptor bytes of both.

use std::sync::Arc;

use ash::vk;
use bytemuck::{Pod, Zeroable};

use super::state_id::StateIds;
use super::{BufferRange, DecodedLevel, Image, MAX_EXTENT, MAX_LEVELS, Surface, fixed_lod};
use crate::format::Format;

/// The most texels in a texel buffer: the largest format then spans 2 GiB.
pub const MAX_TEXEL_BUFFER_ELEMENTS: u32 = 1 << 27;

static IDS: StateIds<ViewState> = StateIds::new();

/// Where a component of a result comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Swizzle {
    Channel(u8),
    Zero,
    One,
}

impl Swizzle {
    pub const IDENTITY: [Swizzle; 4] = [Self::Channel(0), Self::Channel(1), Self::Channel(2), Self::Channel(3)];

    pub fn from_mapping(mapping: vk::ComponentMapping) -> [Swizzle; 4] {
        let components = [mapping.r, mapping.g, mapping.b, mapping.a];
        std::array::from_fn(|index| match components[index] {
            vk::ComponentSwizzle::ZERO => Swizzle::Zero,
            vk::ComponentSwizzle::ONE => Swizzle::One,
            vk::ComponentSwizzle::R => Swizzle::Channel(0),
            vk::ComponentSwizzle::G => Swizzle::Channel(1),
            vk::ComponentSwizzle::B => Swizzle::Channel(2),
            vk::ComponentSwizzle::A => Swizzle::Channel(3),
            _ => Swizzle::Channel(index as u8),
        })
    }
}

/// A sampler Y'CbCr conversion. The view and its sampler name the same one, and the view's is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct YcbcrConversion {
    pub model: vk::SamplerYcbcrModelConversion,
    pub range: vk::SamplerYcbcrRange,
    pub swizzle: [Swizzle; 4],
    pub chroma_offsets: [vk::ChromaLocation; 2],
    pub chroma_filter: vk::Filter,
}

/// What image code is specialised on. The dimensions come from the shader.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct ViewState {
    /// A single aspect's format, unless the view is of a whole multi-planar image.
    pub format: Format,
    pub swizzle: [Swizzle; 4],
    /// The view is of the decoded copy of a compressed image.
    pub is_decoded: bool,
    pub is_buffer: bool,
    pub has_mips: bool,
    pub has_min_lod: bool,
    pub conversion: Option<YcbcrConversion>,
}

impl ViewState {
    /// One level, read as it is stored.
    pub fn plain(format: Format) -> Self {
        let swizzle = Swizzle::IDENTITY;
        Self {
            format,
            swizzle,
            is_decoded: false,
            is_buffer: false,
            has_mips: false,
            has_min_lod: false,
            conversion: None,
        }
    }

    pub fn id(self) -> u32 {
        IDS.id(self)
    }

    pub fn from_id(id: u32) -> Option<Self> {
        IDS.state(id)
    }
}

/// A mip level as kernels read it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
pub struct LevelRecord {
    pub address: u64,
    /// Width, height, and layers or depth slices.
    pub extent: [u32; 3],
    /// Bytes from one sample plane, row, and layer or slice to the next.
    pub pitch: [u32; 3],
    pub float_extent: [f32; 3],
    pub padding: u32,
    /// In a decoded copy: [`DecodedLevel::stale`], and the address of the [`DecodedLevel`].
    pub stale: u64,
    pub decoded_level: u64,
}

impl From<Surface> for LevelRecord {
    fn from(surface: Surface) -> Self {
        let extent = [surface.width, surface.height, surface.layers];
        LevelRecord {
            address: surface.base.expose_provenance() as u64,
            extent,
            pitch: [surface.sample_pitch, surface.row_pitch, surface.layer_pitch].map(|pitch| pitch as u32),
            float_extent: extent.map(|extent| extent as f32),
            ..LevelRecord::default()
        }
    }
}

/// What an image descriptor points at. The planes of a multi-planar view take the place of levels.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct ViewRecord {
    pub levels: [LevelRecord; MAX_LEVELS],
    pub last_level: u32,
    pub samples: u32,
    /// A [`fixed_lod`], relative to the view's first level.
    pub min_lod: i32,
    pub padding: u32,
}

impl ViewRecord {
    fn shape(&self) -> u32 {
        let [width, height] = [0, 1].map(|axis| self.levels[0].extent[axis] % MAX_EXTENT);
        (self.last_level * MAX_EXTENT + height) * MAX_EXTENT + width
    }

    pub fn new(surfaces: impl IntoIterator<Item = Surface>) -> Self {
        let mut record = ViewRecord::zeroed();
        for (index, surface) in surfaces.into_iter().take(MAX_LEVELS).enumerate() {
            record.levels[index] = surface.into();
            (record.samples, record.last_level) = (surface.samples, index as u32);
        }
        record
    }
}

/// An image view or a texel buffer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct ImageDescriptor {
    /// [`ViewState::id`].
    pub state: u32,
    /// Texels in a texel buffer. Image views have the same number here only if their width, height and levels agree.
    pub elements: u32,
    /// The [`ViewRecord`] of an image, or the first texel of a texel buffer.
    pub address: u64,
}

impl ImageDescriptor {
    pub fn texel_buffer(range: BufferRange, format: Format) -> Self {
        let elements = (range.size / u64::from(format.bytes.max(1))).min(MAX_TEXEL_BUFFER_ELEMENTS.into()) as u32;
        Self { state: ViewState { is_buffer: true, ..ViewState::plain(format) }.id(), elements, address: range.address }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ViewInfo {
    pub view_type: vk::ImageViewType,
    pub format: Format,
    pub swizzle: [Swizzle; 4],
    /// Counts may be `REMAINING_*`. In a 2D view of a 3D image, layers are depth slices.
    pub range: vk::ImageSubresourceRange,
    pub min_lod: f32,
    pub conversion: Option<YcbcrConversion>,
}

#[derive(Debug)]
pub struct ImageView {
    pub image: Arc<Image>,
    pub info: ViewInfo,
    descriptor: ImageDescriptor,
    /// The descriptor points at this.
    _record: Box<ViewRecord>,
    /// The record points at these.
    _decoded_levels: Vec<DecodedLevel>,
}

impl ViewInfo {
    fn level_count(&self, image: &Image) -> u32 {
        self.range.level_count.min(image.info.levels - self.range.base_mip_level)
    }

    fn select_layers(&self, surface: Surface) -> Surface {
        match self.view_type {
            vk::ImageViewType::TYPE_3D => surface,
            _ => surface.slice(self.range.base_array_layer, self.range.layer_count),
        }
    }

    fn surface(&self, image: &Image, aspect: vk::ImageAspectFlags, level: u32) -> Surface {
        let surface = self.select_layers(image.surface(aspect, self.range.base_mip_level + level));
        if self.format.plane_count() > 1 { surface } else { surface.reinterpret(self.format) }
    }

    /// None if the image has no decoded copy, or the view reads its blocks in another way.
    fn decoded_levels(&self, image: &Image) -> Vec<DecodedLevel> {
        let levels = (0..self.level_count(image)).filter(|_| self.format.decodes_like(image.info.format));
        levels.filter_map(|level| image.decoded_level(self.range.base_mip_level + level)).collect()
    }

    fn describe(&self, image: &Image, decoded: &[DecodedLevel]) -> (ViewState, ViewRecord) {
        let (first, aspect) = (self.range.base_mip_level, self.range.aspect_mask);
        let levels = 0..self.level_count(image);
        let is_decoded = !decoded.is_empty();
        let mut record = if self.format.is_ycbcr() {
            let planes = [vk::ImageAspectFlags::PLANE_0, vk::ImageAspectFlags::PLANE_1, vk::ImageAspectFlags::PLANE_2];
            ViewRecord { last_level: 0, ..ViewRecord::new(planes.map(|p| self.surface(image, p, 0))) }
        } else if is_decoded {
            ViewRecord::new(decoded.iter().map(|level| self.select_layers(level.texels)))
        } else {
            ViewRecord::new(levels.map(|level| self.surface(image, aspect, level)))
        };
        for (record, level) in record.levels.iter_mut().zip(decoded) {
            (record.stale, record.decoded_level) = (level.stale, std::ptr::from_ref(level).expose_provenance() as u64);
        }
        record.min_lod = fixed_lod(self.min_lod - first as f32).max(0);
        let state = ViewState {
            format: if self.format.is_ycbcr() { self.format } else { self.format.aspect(aspect) },
            swizzle: self.swizzle,
            is_decoded,
            is_buffer: false,
            has_mips: record.last_level > 0,
            has_min_lod: record.min_lod > 0,
            conversion: self.conversion,
        };
        (state, record)
    }
}

impl ImageView {
    /// The image must already be bound to memory.
    pub fn new(image: Arc<Image>, info: ViewInfo) -> ImageView {
        let decoded_levels = info.decoded_levels(&image);
        let (state, record) = info.describe(&image, &decoded_levels);
        let record = Box::new(record);
        let address = std::ptr::from_ref(&*record).expose_provenance() as u64;
        let descriptor = ImageDescriptor { state: state.id(), elements: record.shape(), address };
        ImageView { image, info, descriptor, _record: record, _decoded_levels: decoded_levels }
    }

    /// The view's first level and all its layers, in the view's format. `aspect` chooses between depth and stencil.
    pub fn surface(&self, aspect: vk::ImageAspectFlags) -> Surface {
        let aspect = if self.image.info.format.is_ycbcr() { self.info.range.aspect_mask } else { aspect };
        self.info.surface(&self.image, aspect, 0)
    }

    /// Valid while the view lives.
    pub fn descriptor(&self) -> ImageDescriptor {
        self.descriptor
    }

    pub fn has_aspect(&self, aspect: vk::ImageAspectFlags) -> bool {
        self.info.format.aspects().contains(aspect)
    }
}
