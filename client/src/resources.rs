//! Buffers, images and samplers.

use std::io::BufWriter;
use std::marker::PhantomData;
use std::path::Path;

use ash::vk;
use bytemuck::Pod;

use crate::Gpu;

/// A mapped buffer with every common usage.
#[derive(Clone, Copy)]
pub struct Buffer<'a> {
    pub handle: vk::Buffer,
    pub size: usize,
    pub mapped: *mut u8,
    gpu: PhantomData<&'a Gpu>,
}

impl Buffer<'_> {
    pub fn read<T: Pod>(&self) -> Vec<T> {
        // SAFETY: the mapping covers `size` bytes for as long as the device lives.
        bytemuck::pod_collect_to_vec(unsafe { std::slice::from_raw_parts(self.mapped, self.size) })
    }

    pub fn write<T: Pod>(&self, data: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(data);
        assert!(bytes.len() <= self.size);
        // SAFETY: as in `read`.
        unsafe { self.mapped.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
}

/// A two-dimensional image, or several that `stack` joins.
#[derive(Clone, Copy)]
pub struct ImageInfo {
    pub format: vk::Format,
    pub width: u32,
    pub height: u32,
    pub levels: u32,
    pub layers: u32,
    pub stack: Stack,
    pub samples: u32,
    /// Added to transfer and sampled usage.
    pub usage: vk::ImageUsageFlags,
}

/// What the layers of an image are.
#[derive(Clone, Copy, PartialEq)]
pub enum Stack {
    Array,
    Cube,
    Volume,
}

impl ImageInfo {
    pub fn texture(format: vk::Format, width: u32, height: u32) -> Self {
        let usage = vk::ImageUsageFlags::empty();
        Self { format, width, height, levels: 1, layers: 1, stack: Stack::Array, samples: 1, usage }
    }

    pub fn target(format: vk::Format, width: u32, height: u32) -> Self {
        let usage = match aspect(format) {
            vk::ImageAspectFlags::COLOR => vk::ImageUsageFlags::COLOR_ATTACHMENT,
            _ => vk::ImageUsageFlags::DEPTH_STENCIL_ATTACHMENT,
        };
        Self { usage, ..Self::texture(format, width, height) }
    }

    pub fn with_mips(self) -> Self {
        Self { levels: self.width.max(self.height).ilog2() + 1, ..self }
    }

    pub fn extent(&self, level: u32) -> vk::Extent3D {
        let sizes = [self.width, self.height, self.layers / self.array_layers()];
        let [width, height, depth] = sizes.map(|size| (size >> level).max(1));
        vk::Extent3D { width, height, depth }
    }

    fn array_layers(&self) -> u32 {
        if self.stack == Stack::Volume { 1 } else { self.layers }
    }

    fn kind(&self) -> (vk::ImageType, vk::ImageViewType, vk::ImageCreateFlags) {
        let (flat, plain) = (vk::ImageType::TYPE_2D, vk::ImageCreateFlags::empty());
        match self.stack {
            Stack::Array if self.layers == 1 => (flat, vk::ImageViewType::TYPE_2D, plain),
            Stack::Array => (flat, vk::ImageViewType::TYPE_2D_ARRAY, plain),
            Stack::Cube => (flat, vk::ImageViewType::CUBE, vk::ImageCreateFlags::CUBE_COMPATIBLE),
            Stack::Volume => (vk::ImageType::TYPE_3D, vk::ImageViewType::TYPE_3D, plain),
        }
    }

    pub fn range(&self) -> vk::ImageSubresourceRange {
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect(self.format));
        range.level_count(self.levels).layer_count(self.array_layers())
    }

    pub fn level(&self, level: u32) -> vk::ImageSubresourceLayers {
        vk::ImageSubresourceLayers::default()
            .aspect_mask(aspect(self.format))
            .mip_level(level)
            .layer_count(self.array_layers())
    }
}

pub(crate) fn aspect(format: vk::Format) -> vk::ImageAspectFlags {
    match format {
        vk::Format::D16_UNORM | vk::Format::X8_D24_UNORM_PACK32 | vk::Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
        vk::Format::S8_UINT => vk::ImageAspectFlags::STENCIL,
        vk::Format::D16_UNORM_S8_UINT | vk::Format::D24_UNORM_S8_UINT | vk::Format::D32_SFLOAT_S8_UINT => {
            vk::ImageAspectFlags::DEPTH | vk::ImageAspectFlags::STENCIL
        }
        _ => vk::ImageAspectFlags::COLOR,
    }
}

#[derive(Clone, Copy)]
pub struct Image {
    pub handle: vk::Image,
    pub view: vk::ImageView,
    pub info: ImageInfo,
}

impl Gpu {
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer<'_> {
        let buffer = self.raw_buffer(size_of_val(data));
        buffer.write(data);
        buffer
    }

    pub fn zeroed_buffer(&self, size: usize) -> Buffer<'_> {
        let buffer = self.raw_buffer(size);
        // SAFETY: the mapping covers `size` bytes.
        unsafe { buffer.mapped.write_bytes(0, size) };
        buffer
    }

    pub fn address(&self, buffer: &Buffer) -> u64 {
        // SAFETY: the buffer is bound and has device-address usage.
        unsafe { self.device.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(buffer.handle)) }
    }

    fn raw_buffer(&self, size: usize) -> Buffer<'_> {
        const VULKAN_1_0_USAGES: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(0x1ff);
        let usage = VULKAN_1_0_USAGES | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        let device = &self.device;
        // SAFETY: each handle was just made on this device.
        unsafe {
            let handle =
                self.own(device.create_buffer(&info, None).expect("vkCreateBuffer"), ash::Device::destroy_buffer);
            let memory = self.allocate(device.get_buffer_memory_requirements(handle));
            device.bind_buffer_memory(handle, memory, 0).expect("vkBindBufferMemory");
            let mapped =
                device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty()).expect("vkMapMemory");
            Buffer { handle, size, mapped: mapped.cast(), gpu: PhantomData }
        }
    }

    pub fn allocate(&self, needs: vk::MemoryRequirements) -> vk::DeviceMemory {
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the instance is live.
        let types = unsafe { self.instance.get_physical_device_memory_properties(self.physical) }.memory_types;
        let fits = |&index: &u32| {
            needs.memory_type_bits >> index & 1 == 1 && types[index as usize].property_flags.contains(wanted)
        };
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index((0..32).find(fits).expect("no host-visible memory"))
            .push_next(&mut flags);
        // SAFETY: `info` is complete.
        self.own(
            unsafe { self.device.allocate_memory(&info, None) }.expect("vkAllocateMemory"),
            ash::Device::free_memory,
        )
    }

    pub fn image(&self, info: ImageInfo) -> Image {
        let transfer = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let (image_type, view_type, flags) = info.kind();
        let create = vk::ImageCreateInfo::default()
            .flags(flags)
            .image_type(image_type)
            .format(info.format)
            .extent(info.extent(0))
            .mip_levels(info.levels)
            .array_layers(info.array_layers())
            .samples(vk::SampleCountFlags::from_raw(info.samples))
            .usage(info.usage | transfer | vk::ImageUsageFlags::SAMPLED);

        let view =
            vk::ImageViewCreateInfo::default().view_type(view_type).format(info.format).subresource_range(info.range());
        let device = &self.device;
        // SAFETY: each handle was just made on this device.
        let image = unsafe {
            let handle =
                self.own(device.create_image(&create, None).expect("vkCreateImage"), ash::Device::destroy_image);
            let memory = self.allocate(device.get_image_memory_requirements(handle));
            device.bind_image_memory(handle, memory, 0).expect("vkBindImageMemory");
            let view = device.create_image_view(&view.image(handle), None).expect("vkCreateImageView");
            Image { handle, view: self.own(view, ash::Device::destroy_image_view), info }
        };
        self.run(|cmd| cmd.make_general(&image));
        image
    }

    /// An image with `texels` in level 0 and the other levels filtered from it.
    pub fn texture<T: Pod>(&self, info: ImageInfo, texels: &[T]) -> Image {
        let (image, staging) = (self.image(info), self.buffer(texels));
        self.run(|cmd| {
            cmd.copy_to_image(&staging, &image);
            cmd.generate_mips(&image);
        });
        image
    }

    /// Level 0 of an image whose texels are `T`.
    pub fn download<T: Pod>(&self, image: &Image) -> Vec<T> {
        let texels = image.info.width * image.info.height * image.info.layers;
        let staging = self.raw_buffer(texels as usize * size_of::<T>());
        self.run(|cmd| cmd.copy_from_image(image, &staging));
        staging.read()
    }

    /// A trilinear sampler.
    pub fn sampler(&self, address_mode: vk::SamplerAddressMode) -> vk::Sampler {
        self.sampler_with(address_mode, |info| info)
    }

    pub fn sampler_with(
        &self,
        address_mode: vk::SamplerAddressMode,
        adjust: impl FnOnce(vk::SamplerCreateInfo) -> vk::SamplerCreateInfo,
    ) -> vk::Sampler {
        let info = vk::SamplerCreateInfo::default()
            .mag_filter(vk::Filter::LINEAR)
            .min_filter(vk::Filter::LINEAR)
            .mipmap_mode(vk::SamplerMipmapMode::LINEAR)
            .address_mode_u(address_mode)
            .address_mode_v(address_mode)
            .address_mode_w(address_mode)
            .max_lod(vk::LOD_CLAMP_NONE);
        // SAFETY: `info` is complete.
        let sampler = unsafe { self.device.create_sampler(&adjust(info), None) }.expect("vkCreateSampler");
        self.own(sampler, ash::Device::destroy_sampler)
    }
}

pub fn write_png(path: &Path, width: u32, height: u32, pixels: &[[u8; 4]]) -> std::io::Result<()> {
    let mut encoder = png::Encoder::new(BufWriter::new(std::fs::File::create(path)?), width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fastest);
    let rgb: Vec<u8> = pixels.iter().flat_map(|&[r, g, b, _]| [r, g, b]).collect();
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&rgb)?;
    Ok(writer.finish()?)
}
