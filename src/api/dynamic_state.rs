//! The `vkCmdSet*` commands, each of which writes a field of the graphics state.

use ash::vk::{self, Bool32};

use super::CommandBuffer;
use super::args::{find, slice};
use crate::render::graphics::{
    BiasUnit, BlendEquation, DepthBias, LineStipple, StencilOps, VertexAttribute, VertexRate,
};

macro_rules! setters {
    ($($name:ident($($parameter:ident: $type:ty),*) => $field:ident = $value:expr;)*) => {$(
        pub fn $name(cmd: &mut CommandBuffer, $($parameter: $type),*) {
            let value = $value;
            if !cmd.graphics.has(|state| state.$field == value) {
                cmd.graphics.state().$field = value;
            }
        }
    )*};
}

setters! {
    cmd_set_line_width(width: f32) => line_width = width;
    cmd_set_blend_constants(constants: &[f32; 4]) => blend_constants = *constants;
    cmd_set_depth_bounds(min: f32, max: f32) => depth_bounds = [min, max];
    cmd_set_cull_mode(mode: vk::CullModeFlags) => cull_mode = mode;
    cmd_set_front_face(face: vk::FrontFace) => front_face = face;
    cmd_set_primitive_topology(topology: vk::PrimitiveTopology) => topology = topology;
    cmd_set_depth_test_enable(enable: Bool32) => depth_test = enable != 0;
    cmd_set_depth_write_enable(enable: Bool32) => depth_write = enable != 0;
    cmd_set_depth_compare_op(op: vk::CompareOp) => depth_compare = op;
    cmd_set_depth_bounds_test_enable(enable: Bool32) => depth_bounds_test = enable != 0;
    cmd_set_stencil_test_enable(enable: Bool32) => stencil_test = enable != 0;
    cmd_set_rasterizer_discard_enable(enable: Bool32) => rasterizer_discard = enable != 0;
    cmd_set_depth_bias_enable(enable: Bool32) => depth_bias_enable = enable != 0;
    cmd_set_primitive_restart_enable(enable: Bool32) => primitive_restart = enable != 0;
    cmd_set_line_stipple(factor: u32, pattern: u16) => line_stipple = LineStipple { factor, pattern };
    cmd_set_patch_control_points(count: u32) => patch_control_points = count;
    cmd_set_logic_op(op: vk::LogicOp) => logic_op = op;
    cmd_set_logic_op_enable(enable: Bool32) => logic_op_enable = enable != 0;
    cmd_set_depth_clamp_enable(enable: Bool32) => depth_clamp = enable != 0;
    cmd_set_polygon_mode(mode: vk::PolygonMode) => polygon_mode = mode;
    cmd_set_rasterization_samples(samples: vk::SampleCountFlags) => samples = samples.as_raw();
    cmd_set_sample_mask(_samples: vk::SampleCountFlags, mask: Option<&u32>) => sample_mask = *mask.unwrap_or(&u32::MAX);
    cmd_set_alpha_to_coverage_enable(enable: Bool32) => alpha_to_coverage = enable != 0;
    cmd_set_alpha_to_one_enable(enable: Bool32) => alpha_to_one = enable != 0;
    cmd_set_tessellation_domain_origin(origin: vk::TessellationDomainOrigin) => domain_origin = origin;
    cmd_set_rasterization_stream(stream: u32) => rasterization_stream = stream;
    cmd_set_depth_clip_enable(enable: Bool32) => depth_clip = Some(enable != 0);
    cmd_set_depth_clip_negative_one_to_one(enable: Bool32) => negative_one_to_one = enable != 0;
    cmd_set_provoking_vertex_mode(mode: vk::ProvokingVertexModeEXT) => provoking_vertex = mode;
    cmd_set_line_rasterization_mode(mode: vk::LineRasterizationModeKHR) => line_mode = mode;
    cmd_set_line_stipple_enable(enable: Bool32) => line_stipple_enable = enable != 0;
    cmd_set_depth_bias(constant: f32, clamp: f32, slope: f32) =>
        depth_bias = DepthBias { constant, clamp, slope, ..Default::default() };
}

/// Converts `count` items into `targets`, from `first` on.
pub unsafe fn set_range<T, U>(targets: &mut [U], first: u32, count: u32, items: *const T, convert: impl Fn(&T) -> U) {
    targets.iter_mut().skip(first as usize).zip(slice(items, count)).for_each(|(target, item)| *target = convert(item));
}

pub unsafe fn cmd_set_viewport(cmd: &mut CommandBuffer, first: u32, count: u32, viewports: *const vk::Viewport) {
    let bits = |it: &vk::Viewport| [it.x, it.y, it.width, it.height, it.min_depth, it.max_depth].map(f32::to_bits);
    let new = || slice(viewports, count).iter().map(bits);
    if !cmd.graphics.has(|state| state.viewports.iter().skip(first as usize).take(count as usize).map(bits).eq(new())) {
        set_range(&mut cmd.graphics.state().viewports, first, count, viewports, Clone::clone);
    }
}

pub unsafe fn cmd_set_viewport_with_count(cmd: &mut CommandBuffer, count: u32, viewports: *const vk::Viewport) {
    if !cmd.graphics.has(|state| state.viewport_count == count) {
        cmd.graphics.state().viewport_count = count;
    }
    cmd_set_viewport(cmd, 0, count, viewports);
}

pub unsafe fn cmd_set_scissor(cmd: &mut CommandBuffer, first: u32, count: u32, scissors: *const vk::Rect2D) {
    set_range(cmd.graphics.scissors.edit(), first, count, scissors, Clone::clone);
}

pub unsafe fn cmd_set_scissor_with_count(cmd: &mut CommandBuffer, count: u32, scissors: *const vk::Rect2D) {
    cmd_set_scissor(cmd, 0, count, scissors);
}

pub unsafe fn depth_bias_representation(next: *const std::ffi::c_void) -> BiasUnit {
    let unit = |info: &vk::DepthBiasRepresentationInfoEXT| BiasUnit {
        representation: info.depth_bias_representation,
        exact: info.depth_bias_exact != 0,
    };
    find(next).map(unit).unwrap_or_default()
}

pub unsafe fn cmd_set_depth_bias2(cmd: &mut CommandBuffer, info: &vk::DepthBiasInfoEXT) {
    cmd_set_depth_bias(cmd, info.depth_bias_constant_factor, info.depth_bias_clamp, info.depth_bias_slope_factor);
    cmd.graphics.state().depth_bias.unit = depth_bias_representation(info.p_next);
}

fn set_faces<T: Copy>([front, back]: &mut [T; 2], faces: vk::StencilFaceFlags, value: T) {
    if faces.contains(vk::StencilFaceFlags::FRONT) {
        *front = value;
    }
    if faces.contains(vk::StencilFaceFlags::BACK) {
        *back = value;
    }
}

pub fn cmd_set_stencil_compare_mask(cmd: &mut CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
    set_faces(&mut cmd.graphics.state().stencil_compare_mask, faces, mask);
}

pub fn cmd_set_stencil_write_mask(cmd: &mut CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
    set_faces(&mut cmd.graphics.state().stencil_write_mask, faces, mask);
}

pub fn cmd_set_stencil_reference(cmd: &mut CommandBuffer, faces: vk::StencilFaceFlags, reference: u32) {
    set_faces(&mut cmd.graphics.state().stencil_reference, faces, reference);
}

pub fn cmd_set_stencil_op(
    cmd: &mut CommandBuffer,
    faces: vk::StencilFaceFlags,
    fail: vk::StencilOp,
    pass: vk::StencilOp,
    depth_fail: vk::StencilOp,
    compare: vk::CompareOp,
) {
    set_faces(&mut cmd.graphics.state().stencil_ops, faces, StencilOps { fail, pass, depth_fail, compare });
}

pub unsafe fn cmd_set_color_write_enable(cmd: &mut CommandBuffer, count: u32, enables: *const Bool32) {
    set_range(&mut cmd.graphics.state().color_write_enable, 0, count, enables, |&enable| enable != 0);
}

pub unsafe fn cmd_set_color_blend_enable(cmd: &mut CommandBuffer, first: u32, count: u32, enables: *const Bool32) {
    set_range(&mut cmd.graphics.state().blend_enable, first, count, enables, |&enable| enable != 0);
}

pub unsafe fn cmd_set_color_write_mask(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    masks: *const vk::ColorComponentFlags,
) {
    set_range(&mut cmd.graphics.state().color_write_mask, first, count, masks, Clone::clone);
}

/// The equation in either of the two structures that spell one out.
macro_rules! blend_equation {
    ($source:expr) => {
        BlendEquation {
            src_color: $source.src_color_blend_factor,
            dst_color: $source.dst_color_blend_factor,
            color_op: $source.color_blend_op,
            src_alpha: $source.src_alpha_blend_factor,
            dst_alpha: $source.dst_alpha_blend_factor,
            alpha_op: $source.alpha_blend_op,
            ..Default::default()
        }
    };
}
pub(crate) use blend_equation;

pub unsafe fn cmd_set_color_blend_equation(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    equations: *const vk::ColorBlendEquationEXT,
) {
    set_range(&mut cmd.graphics.state().blend_equation, first, count, equations, |equation| blend_equation!(equation));
}

pub unsafe fn cmd_set_color_blend_advanced(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    blends: *const vk::ColorBlendAdvancedEXT,
) {
    set_range(&mut cmd.graphics.state().blend_equation, first, count, blends, |blend| BlendEquation {
        color_op: blend.advanced_blend_op,
        alpha_op: blend.advanced_blend_op,
        src_straight: blend.src_premultiplied == 0,
        dst_straight: blend.dst_premultiplied == 0,
        ..Default::default()
    });
}

pub unsafe fn cmd_set_rendering_attachment_locations(
    cmd: &mut CommandBuffer,
    info: &vk::RenderingAttachmentLocationInfoKHR,
) {
    let locations = &mut cmd.graphics.state().color_locations;
    *locations = std::array::from_fn(|index| Some(index as u8));
    let (count, given) = (info.color_attachment_count, info.p_color_attachment_locations);
    set_range(locations, 0, count, given, |&location| u8::try_from(location).ok());
}

pub fn vertex_rate(rate: vk::VertexInputRate, divisor: u32) -> VertexRate {
    if rate == vk::VertexInputRate::INSTANCE { VertexRate::Instance { divisor } } else { VertexRate::Vertex }
}

pub unsafe fn cmd_set_vertex_input(
    cmd: &mut CommandBuffer,
    binding_count: u32,
    bindings: *const vk::VertexInputBindingDescription2EXT,
    attribute_count: u32,
    attributes: *const vk::VertexInputAttributeDescription2EXT,
) {
    let state = cmd.graphics.state();
    for binding in slice(bindings, binding_count) {
        state.vertex_strides[binding.binding as usize] = binding.stride;
        state.vertex_input.rates[binding.binding as usize] = vertex_rate(binding.input_rate, binding.divisor);
    }
    let attribute = |&vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. }| {
        VertexAttribute { location, binding, format, offset }
    };
    state.vertex_input.attributes = slice(attributes, attribute_count).iter().map(attribute).collect();
}
