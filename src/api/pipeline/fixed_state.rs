//! Reads the fixed-function state of a graphics pipeline. Vulkan lets each pointer dangle when its state is not needed.

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Parts};

use crate::api::args::{find, slice};
use crate::api::dynamic_state::{blend_equation, depth_bias_representation, set_range, vertex_rate};
use crate::api::handle::Handle;
use crate::api::render_pass::Reference;
use crate::format::Format;
use crate::render::graphics::{
    BlendEquation, DepthBias, GraphicsState, LineStipple, StateFields as Fields, StencilOps, TargetFormats,
    VertexAttribute,
};

/// Builds up a pipeline's state from its create info.
pub struct Reader<'a> {
    pub info: &'a vk::GraphicsPipelineCreateInfo<'a>,
    pub dynamic: Fields,
    pub state: &'a mut GraphicsState,
}

impl Reader<'_> {
    fn is_static(&self, fields: Fields) -> bool {
        !self.dynamic.contains(fields)
    }

    pub unsafe fn vertex_input(&mut self) {
        if let Some(assembly) = self.info.p_input_assembly_state.as_ref() {
            self.state.topology = assembly.topology;
            self.state.primitive_restart = assembly.primitive_restart_enable != 0;
        }
        if !self.is_static(Fields::VERTEX_INPUT) {
            return;
        }
        let Some(input) = self.info.p_vertex_input_state.as_ref() else { return };
        let divisors =
            find::<vk::PipelineVertexInputDivisorStateCreateInfoKHR>(input.p_next).copied().unwrap_or_default();
        let divisors = slice(divisors.p_vertex_binding_divisors, divisors.vertex_binding_divisor_count);
        for binding in slice(input.p_vertex_binding_descriptions, input.vertex_binding_description_count) {
            let divisor = divisors.iter().find(|it| it.binding == binding.binding).map_or(1, |it| it.divisor);
            self.state.vertex_strides[binding.binding as usize] = binding.stride;
            self.state.vertex_input.rates[binding.binding as usize] = vertex_rate(binding.input_rate, divisor);
        }
        let attributes = slice(input.p_vertex_attribute_descriptions, input.vertex_attribute_description_count);
        for &vk::VertexInputAttributeDescription { location, binding, format, offset } in attributes {
            self.state.vertex_input.attributes.push(VertexAttribute { location, binding, format, offset });
        }
    }

    pub unsafe fn tessellation(&mut self) {
        let Some(info) = self.info.p_tessellation_state.as_ref() else { return };
        self.state.patch_control_points = info.patch_control_points;
        if let Some(origin) = find::<vk::PipelineTessellationDomainOriginStateCreateInfo>(info.p_next) {
            self.state.domain_origin = origin.domain_origin;
        }
    }

    pub unsafe fn rasterization(&mut self) {
        let Some(info) = self.info.p_rasterization_state.as_ref() else { return };
        let state = &mut *self.state;
        state.depth_clamp = info.depth_clamp_enable != 0;
        state.rasterizer_discard = info.rasterizer_discard_enable != 0;
        (state.polygon_mode, state.cull_mode, state.front_face) = (info.polygon_mode, info.cull_mode, info.front_face);
        state.line_width = info.line_width;
        state.depth_bias_enable = info.depth_bias_enable != 0;
        state.depth_bias = DepthBias {
            constant: info.depth_bias_constant_factor,
            clamp: info.depth_bias_clamp,
            slope: info.depth_bias_slope_factor,
            unit: depth_bias_representation(info.p_next),
        };
        let clip = find::<vk::PipelineRasterizationDepthClipStateCreateInfoEXT>(info.p_next);
        state.depth_clip = clip.map(|clip| clip.depth_clip_enable != 0);
        if let Some(stream) = find::<vk::PipelineRasterizationStateStreamCreateInfoEXT>(info.p_next) {
            state.rasterization_stream = stream.rasterization_stream;
        }
        if let Some(provoking) = find::<vk::PipelineRasterizationProvokingVertexStateCreateInfoEXT>(info.p_next) {
            state.provoking_vertex = provoking.provoking_vertex_mode;
        }
        if let Some(line) = find::<vk::PipelineRasterizationLineStateCreateInfoKHR>(info.p_next) {
            state.line_mode = line.line_rasterization_mode;
            state.line_stipple_enable = line.stippled_line_enable != 0;
            state.line_stipple = LineStipple { factor: line.line_stipple_factor, pattern: line.line_stipple_pattern };
        }
    }

    pub unsafe fn viewports(&mut self) {
        let Some(info) = self.info.p_viewport_state.as_ref() else { return };
        self.state.viewport_count = info.viewport_count;
        if self.is_static(Fields::VIEWPORTS) {
            set_range(&mut self.state.viewports, 0, info.viewport_count, info.p_viewports, Clone::clone);
        }
        if self.is_static(Fields::SCISSORS) {
            set_range(&mut self.state.scissors, 0, info.scissor_count, info.p_scissors, Clone::clone);
        }
        let control = find::<vk::PipelineViewportDepthClipControlCreateInfoEXT>(info.p_next);
        self.state.negative_one_to_one = control.is_some_and(|control| control.negative_one_to_one != 0);
    }

    /// Returns the fields that `parts` define. Sample shading belongs to the fragment shader, the rest to the output.
    pub unsafe fn multisample(&mut self, parts: Parts) -> Fields {
        let info = self.info.p_multisample_state.as_ref();
        if let Some(info) = info {
            self.state.samples = info.rasterization_samples.as_raw();
            self.state.min_sample_shading = if info.sample_shading_enable != 0 { info.min_sample_shading } else { 0.0 };
            self.state.alpha_to_coverage = info.alpha_to_coverage_enable != 0;
            self.state.alpha_to_one = info.alpha_to_one_enable != 0;
            if self.is_static(Fields::SAMPLE_MASK) && !info.p_sample_mask.is_null() {
                self.state.sample_mask = *info.p_sample_mask;
            }
        }
        let mut fields = Fields::empty();
        fields.set(Fields::MULTISAMPLE, parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE));
        fields.set(Fields::SAMPLE_SHADING, parts.contains(Parts::FRAGMENT_SHADER));
        fields
    }

    /// The formats of the attachments that the pipeline renders to.
    pub unsafe fn formats(&self) -> TargetFormats {
        let mut formats = TargetFormats::default();
        let [depth, stencil] = if let Some(pass) = self.info.render_pass.get() {
            let subpass = &pass.subpasses[self.info.subpass as usize];
            let format = |index: &Reference| index.and_then(|index| Format::from_vk(pass.attachments[index].format));
            formats.colors.iter_mut().zip(&subpass.colors).for_each(|(color, index)| *color = format(index));
            [format(&subpass.depth_stencil); 2]
        } else {
            let info = find::<vk::PipelineRenderingCreateInfo>(self.info.p_next).copied().unwrap_or_default();
            let (count, colors) = (info.color_attachment_count, info.p_color_attachment_formats);
            set_range(&mut formats.colors, 0, count, colors, |&format| Format::from_vk(format));
            [info.depth_attachment_format, info.stencil_attachment_format].map(Format::from_vk)
        };
        TargetFormats {
            depth: depth.and_then(Format::depth),
            stencil: stencil.is_some_and(|it| it.has_stencil()),
            ..formats
        }
    }

    pub unsafe fn depth_stencil(&mut self, parts: Parts) {
        let knows_attachments =
            parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) || self.info.render_pass.get().is_some();
        if knows_attachments && matches!(self.formats(), TargetFormats { depth: None, stencil: false, .. }) {
            return;
        }
        let Some(info) = self.info.p_depth_stencil_state.as_ref() else { return };
        let (state, faces) = (&mut *self.state, [info.front, info.back]);
        state.ordered_depth_reads = info.flags.intersects(
            vk::PipelineDepthStencilStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_DEPTH_ACCESS_EXT
                | vk::PipelineDepthStencilStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_STENCIL_ACCESS_EXT,
        );
        state.depth_test = info.depth_test_enable != 0;
        state.depth_write = info.depth_write_enable != 0;
        state.depth_compare = info.depth_compare_op;
        state.depth_bounds_test = info.depth_bounds_test_enable != 0;
        state.depth_bounds = [info.min_depth_bounds, info.max_depth_bounds];
        state.stencil_test = info.stencil_test_enable != 0;
        state.stencil_compare_mask = faces.map(|face| face.compare_mask);
        state.stencil_write_mask = faces.map(|face| face.write_mask);
        state.stencil_reference = faces.map(|face| face.reference);
        state.stencil_ops = faces.map(|face| StencilOps {
            fail: face.fail_op,
            pass: face.pass_op,
            depth_fail: face.depth_fail_op,
            compare: face.compare_op,
        });
    }

    pub unsafe fn color_blend(&mut self) {
        let used = self.formats().colors.map(|format| format.is_some());
        self.state.color_write_mask = Default::default();
        if !used.contains(&true) {
            return;
        }
        let Some(info) = self.info.p_color_blend_state.as_ref() else { return };
        let per_attachment = self.is_static(Fields::BLEND_ENABLE | Fields::BLEND_EQUATION | Fields::COLOR_WRITE_MASK);
        let state = &mut *self.state;
        (state.logic_op_enable, state.logic_op) = (info.logic_op_enable != 0, info.logic_op);
        state.ordered_color_reads =
            info.flags.contains(vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT);
        state.blend_constants = info.blend_constants;
        if let Some(write) = find::<vk::PipelineColorWriteCreateInfoEXT>(info.p_next) {
            let (count, enables) = (write.attachment_count, write.p_color_write_enables);
            set_range(&mut state.color_write_enable, 0, count, enables, |&enable| enable != 0);
        }
        let advanced = find::<vk::PipelineColorBlendAdvancedStateCreateInfoEXT>(info.p_next);
        let attachments = if per_attachment { slice(info.p_attachments, info.attachment_count) } else { &[] };
        for (index, attachment) in attachments.iter().enumerate().filter(|(index, _)| used.get(*index) == Some(&true)) {
            state.blend_enable[index] = attachment.blend_enable != 0;
            state.color_write_mask[index] = attachment.color_write_mask;
            state.blend_equation[index] = BlendEquation {
                src_straight: advanced.is_some_and(|advanced| advanced.src_premultiplied == 0),
                dst_straight: advanced.is_some_and(|advanced| advanced.dst_premultiplied == 0),
                ..blend_equation!(attachment)
            };
        }
    }
}
