//! Pipelines and their one descriptor set.

use ash::vk;

use crate::resources::aspect;
use crate::{Buffer, Gpu, Image};

#[derive(Clone, Copy)]
pub enum Binding<'a> {
    Storage(&'a Buffer<'a>),
    Uniform(&'a Buffer<'a>),
    Sampled(&'a Image, vk::Sampler),
    SampledArray(&'a [Image], vk::Sampler),
    StorageImage(&'a Image),
    InputAttachment(&'a Image),
}

impl Binding<'_> {
    fn count(&self) -> u32 {
        if let Self::SampledArray(images, _) = self { images.len() as u32 } else { 1 }
    }

    fn descriptor_type(&self) -> vk::DescriptorType {
        match self {
            Self::Storage(_) => vk::DescriptorType::STORAGE_BUFFER,
            Self::Uniform(_) => vk::DescriptorType::UNIFORM_BUFFER,
            Self::Sampled(..) | Self::SampledArray(..) => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
            Self::StorageImage(_) => vk::DescriptorType::STORAGE_IMAGE,
            Self::InputAttachment(_) => vk::DescriptorType::INPUT_ATTACHMENT,
        }
    }
}

/// A pipeline with 128 bytes of push constants, and a set that holds the bindings it was made with.
#[derive(Clone, Copy)]
pub struct Pipeline {
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set_layout: vk::DescriptorSetLayout,
    pub set: vk::DescriptorSet,
    pub bind_point: vk::PipelineBindPoint,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Blend {
    #[default]
    Off,
    Alpha,
    Add,
}

/// A graphics pipeline for dynamic rendering, with a dynamic viewport and scissor.
#[derive(Clone, Copy)]
pub struct Graphics<'a> {
    pub vertex: &'a [u32],
    /// Empty for a depth-only pipeline.
    pub fragment: &'a [u32],
    /// Geometry and tessellation stages.
    pub other_stages: &'a [(vk::ShaderStageFlags, &'a [u32])],
    /// The number of floats in each attribute of vertex buffer 0.
    pub attributes: &'a [u32],
    pub topology: vk::PrimitiveTopology,
    pub patch_size: u32,
    pub cull: vk::CullModeFlags,
    pub polygon_mode: vk::PolygonMode,
    /// The factor and the pattern of lines.
    pub stipple: Option<(u32, u16)>,
    pub colors: &'a [vk::Format],
    /// A format turns on the less-or-equal test and writes.
    pub depth: vk::Format,
    pub blend: Blend,
    pub blend_flags: vk::PipelineColorBlendStateCreateFlags,
    pub samples: u32,
    pub dynamic: &'a [vk::DynamicState],
}

impl<'a> Graphics<'a> {
    pub fn new(vertex: &'a [u32], fragment: &'a [u32]) -> Self {
        Self {
            vertex,
            fragment,
            other_stages: &[],
            attributes: &[],
            topology: vk::PrimitiveTopology::TRIANGLE_LIST,
            patch_size: 3,
            cull: vk::CullModeFlags::NONE,
            polygon_mode: vk::PolygonMode::FILL,
            stipple: None,
            colors: &[vk::Format::R8G8B8A8_UNORM],
            depth: vk::Format::UNDEFINED,
            blend: Blend::Off,
            blend_flags: Default::default(),
            samples: 1,
            dynamic: &[],
        }
    }

    fn vertex_layout(&self) -> (vk::VertexInputBindingDescription, Vec<vk::VertexInputAttributeDescription>) {
        use vk::Format as F;
        let mut stride = 0;
        let attribute = |(location, &floats): (u32, &u32)| {
            let format =
                [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32_SFLOAT, F::R32G32B32A32_SFLOAT][floats as usize - 1];
            stride += floats * 4;
            vk::VertexInputAttributeDescription { location, binding: 0, format, offset: stride - floats * 4 }
        };
        let attributes = (0..).zip(self.attributes).map(attribute).collect();
        (vk::VertexInputBindingDescription::default().stride(stride), attributes)
    }

    fn blend_state(&self) -> vk::PipelineColorBlendAttachmentState {
        let (source, destination) = match self.blend {
            Blend::Alpha => (vk::BlendFactor::SRC_ALPHA, vk::BlendFactor::ONE_MINUS_SRC_ALPHA),
            Blend::Off | Blend::Add => (vk::BlendFactor::ONE, vk::BlendFactor::ONE),
        };
        vk::PipelineColorBlendAttachmentState::default()
            .blend_enable(self.blend != Blend::Off)
            .src_color_blend_factor(source)
            .dst_color_blend_factor(destination)
            .src_alpha_blend_factor(vk::BlendFactor::ONE)
            .dst_alpha_blend_factor(destination)
            .color_write_mask(vk::ColorComponentFlags::RGBA)
    }

    fn format_of(&self, wanted: vk::ImageAspectFlags) -> vk::Format {
        if aspect(self.depth).contains(wanted) { self.depth } else { vk::Format::UNDEFINED }
    }
}

impl Gpu {
    pub fn compute(&self, code: &[u32], bindings: &[Binding]) -> Pipeline {
        self.try_compute(code, bindings, |info| info).expect("vkCreateComputePipelines")
    }

    /// `adjust` may add flags, specialisation constants or a chain.
    pub fn try_compute<'a>(
        &self,
        code: &[u32],
        bindings: &[Binding],
        adjust: impl FnOnce(vk::ComputePipelineCreateInfo<'a>) -> vk::ComputePipelineCreateInfo<'a>,
    ) -> Result<Pipeline, vk::Result> {
        let pipeline = self.without_handle(vk::PipelineBindPoint::COMPUTE, bindings);
        let stage = self.stage(vk::ShaderStageFlags::COMPUTE, code)?;
        let info = adjust(vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout));
        // SAFETY: everything that `info` points at outlives the call.
        self.with_handle(pipeline, unsafe {
            self.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
        })
    }

    pub fn graphics(&self, graphics: &Graphics, bindings: &[Binding]) -> Pipeline {
        self.try_graphics(graphics, bindings).expect("vkCreateGraphicsPipelines")
    }

    pub fn try_graphics(&self, graphics: &Graphics, bindings: &[Binding]) -> Result<Pipeline, vk::Result> {
        let pipeline = self.without_handle(vk::PipelineBindPoint::GRAPHICS, bindings);
        let ends =
            [(vk::ShaderStageFlags::VERTEX, graphics.vertex), (vk::ShaderStageFlags::FRAGMENT, graphics.fragment)];
        let stages = ends.iter().chain(graphics.other_stages).filter(|(_, code)| !code.is_empty());
        let stages = stages.map(|&(stage, code)| self.stage(stage, code)).collect::<Result<Vec<_>, _>>()?;
        let (buffer, attributes) = graphics.vertex_layout();
        let vertex_input = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(if attributes.is_empty() { &[] } else { std::slice::from_ref(&buffer) })
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(graphics.topology);
        let tessellation = vk::PipelineTessellationStateCreateInfo::default().patch_control_points(graphics.patch_size);
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .cull_mode(graphics.cull)
            .polygon_mode(graphics.polygon_mode)
            .line_width(1.0);
        let mut lines = graphics.stipple.map(|(factor, pattern)| {
            let lines = vk::PipelineRasterizationLineStateCreateInfoKHR::default().stippled_line_enable(true);
            lines.line_stipple_factor(factor).line_stipple_pattern(pattern)
        });
        let raster = lines.iter_mut().fold(raster, |raster, lines| raster.push_next(lines));
        let samples = vk::SampleCountFlags::from_raw(graphics.samples);
        let multisample = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(samples);
        let has_depth = graphics.depth != vk::Format::UNDEFINED;
        let depth = vk::PipelineDepthStencilStateCreateInfo::default()
            .depth_test_enable(has_depth)
            .depth_write_enable(has_depth)
            .depth_compare_op(vk::CompareOp::LESS_OR_EQUAL);
        let blends = vec![graphics.blend_state(); graphics.colors.len()];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().flags(graphics.blend_flags).attachments(&blends);
        let states = [&[vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR], graphics.dynamic].concat();
        let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
        let mut rendering = vk::PipelineRenderingCreateInfo::default()
            .color_attachment_formats(graphics.colors)
            .depth_attachment_format(graphics.format_of(vk::ImageAspectFlags::DEPTH))
            .stencil_attachment_format(graphics.format_of(vk::ImageAspectFlags::STENCIL));
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertex_input)
            .input_assembly_state(&assembly)
            .tessellation_state(&tessellation)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&multisample)
            .depth_stencil_state(&depth)
            .color_blend_state(&blend)
            .dynamic_state(&dynamic)
            .layout(pipeline.layout)
            .push_next(&mut rendering);
        // SAFETY: everything that `info` points at outlives the call.
        self.with_handle(pipeline, unsafe {
            self.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
        })
    }

    /// The same pipeline with another set of the same types.
    pub fn rebind(&self, pipeline: &Pipeline, bindings: &[Binding]) -> Pipeline {
        let size = |binding: &Binding| vk::DescriptorPoolSize {
            ty: binding.descriptor_type(),
            descriptor_count: binding.count(),
        };
        let sizes: Vec<_> = bindings.iter().map(size).collect();
        let pool = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
        let layouts = [pipeline.set_layout];
        // SAFETY: the infos are complete and their handles live.
        let set = unsafe {
            let pool = self.device.create_descriptor_pool(&pool, None).expect("vkCreateDescriptorPool");
            self.own(pool, ash::Device::destroy_descriptor_pool);
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
            self.device.allocate_descriptor_sets(&info).expect("vkAllocateDescriptorSets")[0]
        };
        (0..).zip(bindings).for_each(|(index, binding)| self.write_descriptor(set, index, binding));
        Pipeline { set, ..*pipeline }
    }

    pub fn write_descriptor(&self, set: vk::DescriptorSet, index: u32, binding: &Binding) {
        let write = vk::WriteDescriptorSet::default()
            .dst_set(set)
            .dst_binding(index)
            .descriptor_type(binding.descriptor_type());
        // SAFETY: the set is not in use, and the write's type is the layout's.
        let update = |write| unsafe { self.device.update_descriptor_sets(&[write], &[]) };
        let image = |image: &Image, sampler| {
            [vk::DescriptorImageInfo { sampler, image_view: image.view, image_layout: vk::ImageLayout::GENERAL }]
        };
        let (buffers, images, array);
        update(match *binding {
            Binding::Storage(buffer) | Binding::Uniform(buffer) => {
                buffers = [vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 0, range: vk::WHOLE_SIZE }];
                write.buffer_info(&buffers)
            }
            Binding::Sampled(texture, sampler) => {
                images = image(texture, sampler);
                write.image_info(&images)
            }
            Binding::SampledArray(textures, sampler) => {
                array = Vec::from_iter(textures.iter().flat_map(|texture| image(texture, sampler)));
                write.image_info(&array)
            }
            Binding::StorageImage(view) | Binding::InputAttachment(view) => {
                images = image(view, vk::Sampler::null());
                write.image_info(&images)
            }
        });
    }

    /// A shader module as a stage with the entry point `main`.
    pub fn stage(
        &self,
        stage: vk::ShaderStageFlags,
        code: &[u32],
    ) -> Result<vk::PipelineShaderStageCreateInfo<'static>, vk::Result> {
        // SAFETY: `code` outlives the call.
        let module =
            unsafe { self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None) }?;
        self.own(module, ash::Device::destroy_shader_module);
        Ok(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(c"main"))
    }

    /// Layouts and set for a pipeline that is yet to be made.
    pub fn without_handle(&self, bind_point: vk::PipelineBindPoint, bindings: &[Binding]) -> Pipeline {
        let entry = |(index, binding): (u32, &Binding)| {
            let entry = vk::DescriptorSetLayoutBinding::default().binding(index).descriptor_count(binding.count());
            entry.descriptor_type(binding.descriptor_type()).stage_flags(vk::ShaderStageFlags::ALL)
        };
        let entries: Vec<_> = (0..).zip(bindings).map(entry).collect();
        let push = [vk::PushConstantRange { stage_flags: vk::ShaderStageFlags::ALL, offset: 0, size: 128 }];
        // SAFETY: the infos are complete and their handles live.
        let (set_layout, layout) = unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&entries);
            let sets = [self.device.create_descriptor_set_layout(&info, None).expect("vkCreateDescriptorSetLayout")];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&push);
            (sets[0], self.device.create_pipeline_layout(&info, None).expect("vkCreatePipelineLayout"))
        };
        self.own(set_layout, ash::Device::destroy_descriptor_set_layout);
        self.own(layout, ash::Device::destroy_pipeline_layout);
        let (handle, set) = Default::default();
        self.rebind(&Pipeline { handle, layout, set_layout, set, bind_point }, bindings)
    }

    fn with_handle(
        &self,
        pipeline: Pipeline,
        created: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
    ) -> Result<Pipeline, vk::Result> {
        let handle = created.map_err(|(_, error)| error)?[0];
        Ok(Pipeline { handle: self.own(handle, ash::Device::destroy_pipeline), ..pipeline })
    }
}
