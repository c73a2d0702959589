//! The `vkCmdSet*` commands, each of which writes a field of the graphics state.

use ash::vk::{self, Bool32};
use smallvec::SmallVec;

use super::CommandBuffer;
use super::args::{find, slice};
use super::graphics_binding::set_state;
use crate::render::graphics::{
    BiasUnit, BlendEquation, DepthBias, LineStipple, StencilOps, VertexAttribute, VertexRate, identity_locations,
};

macro_rules! setters {
    ($($name:ident($($parameter:ident: $type:ty),*) => $field:ident = $value:expr;)*) => {$(
        pub fn $name(cmd: &mut CommandBuffer, $($parameter: $type),*) {
            set_state!(cmd.graphics, $field = $value);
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

unsafe fn numbered<'a, T: 'a>(first: u32, count: u32, items: *const T) -> impl Iterator<Item = (usize, &'a T)> {
    (first as usize..).zip(slice(items, count))
}

pub unsafe fn cmd_set_viewport(cmd: &mut CommandBuffer, first: u32, count: u32, viewports: *const vk::Viewport) {
    let bits = |it: &vk::Viewport| [it.x, it.y, it.width, it.height, it.min_depth, it.max_depth].map(f32::to_bits);
    for (index, &viewport) in numbered(first, count, viewports) {
        set_state!(cmd.graphics, viewports[index] = viewport, bits);
    }
}

pub unsafe fn cmd_set_viewport_with_count(cmd: &mut CommandBuffer, count: u32, viewports: *const vk::Viewport) {
    set_state!(cmd.graphics, viewport_count = count);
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
    let (constant, slope) = (info.depth_bias_constant_factor, info.depth_bias_slope_factor);
    let unit = depth_bias_representation(info.p_next);
    set_state!(cmd.graphics, depth_bias = DepthBias { constant, clamp: info.depth_bias_clamp, slope, unit });
}

/// The places of `faces` in the stencil state's pairs.
fn sides(faces: vk::StencilFaceFlags) -> impl Iterator<Item = usize> {
    (0..2).filter(move |&side| faces.contains([vk::StencilFaceFlags::FRONT, vk::StencilFaceFlags::BACK][side]))
}

pub fn cmd_set_stencil_compare_mask(cmd: &mut CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
    sides(faces).for_each(|side| set_state!(cmd.graphics, stencil_compare_mask[side] = mask));
}

pub fn cmd_set_stencil_write_mask(cmd: &mut CommandBuffer, faces: vk::StencilFaceFlags, mask: u32) {
    sides(faces).for_each(|side| set_state!(cmd.graphics, stencil_write_mask[side] = mask));
}

pub fn cmd_set_stencil_reference(cmd: &mut CommandBuffer, faces: vk::StencilFaceFlags, reference: u32) {
    sides(faces).for_each(|side| set_state!(cmd.graphics, stencil_reference[side] = reference));
}

pub fn cmd_set_stencil_op(
    cmd: &mut CommandBuffer,
    faces: vk::StencilFaceFlags,
    fail: vk::StencilOp,
    pass: vk::StencilOp,
    depth_fail: vk::StencilOp,
    compare: vk::CompareOp,
) {
    let ops = StencilOps { fail, pass, depth_fail, compare };
    sides(faces).for_each(|side| set_state!(cmd.graphics, stencil_ops[side] = ops));
}

pub unsafe fn cmd_set_color_write_enable(cmd: &mut CommandBuffer, count: u32, enables: *const Bool32) {
    for (index, &enable) in numbered(0, count, enables) {
        set_state!(cmd.graphics, color_write_enable[index] = enable != 0);
    }
}

pub unsafe fn cmd_set_color_blend_enable(cmd: &mut CommandBuffer, first: u32, count: u32, enables: *const Bool32) {
    for (index, &enable) in numbered(first, count, enables) {
        set_state!(cmd.graphics, blend_enable[index] = enable != 0);
    }
}

pub unsafe fn cmd_set_color_write_mask(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    masks: *const vk::ColorComponentFlags,
) {
    for (index, &mask) in numbered(first, count, masks) {
        set_state!(cmd.graphics, color_write_mask[index] = mask);
    }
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
    for (index, equation) in numbered(first, count, equations) {
        set_state!(cmd.graphics, blend_equation[index] = blend_equation!(equation));
    }
}

pub unsafe fn cmd_set_color_blend_advanced(
    cmd: &mut CommandBuffer,
    first: u32,
    count: u32,
    blends: *const vk::ColorBlendAdvancedEXT,
) {
    for (index, blend) in numbered(first, count, blends) {
        let equation = BlendEquation {
            color_op: blend.advanced_blend_op,
            alpha_op: blend.advanced_blend_op,
            src_straight: blend.src_premultiplied == 0,
            dst_straight: blend.dst_premultiplied == 0,
            ..Default::default()
        };
        set_state!(cmd.graphics, blend_equation[index] = equation);
    }
}

pub unsafe fn cmd_set_rendering_attachment_locations(
    cmd: &mut CommandBuffer,
    info: &vk::RenderingAttachmentLocationInfoKHR,
) {
    let mut locations = identity_locations();
    let (count, given) = (info.color_attachment_count, info.p_color_attachment_locations);
    set_range(&mut locations, 0, count, given, |&location| u8::try_from(location).ok());
    set_state!(cmd.graphics, color_locations = locations);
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
    for binding in slice(bindings, binding_count) {
        let index = binding.binding as usize;
        set_state!(cmd.graphics, vertex_strides[index] = binding.stride);
        set_state!(cmd.graphics, vertex_input.rates[index] = vertex_rate(binding.input_rate, binding.divisor));
    }
    let attribute = |&vk::VertexInputAttributeDescription2EXT { location, binding, format, offset, .. }| {
        VertexAttribute { location, binding, format, offset }
    };
    let attributes: SmallVec<_> = slice(attributes, attribute_count).iter().map(attribute).collect();
    set_state!(cmd.graphics, vertex_input.attributes = attributes);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{command_buffer::end_command_buffer, draw::cmd_draw};
    use crate::device::Command;

    #[test]
    fn only_a_changed_value_makes_a_new_state() {
        let cmd = &mut CommandBuffer::default();
        for reference in [1, 1, 2, 2] {
            cmd_set_stencil_reference(cmd, vk::StencilFaceFlags::BACK, reference);
            // SAFETY: each count matches its array.
            unsafe {
                cmd_set_viewport_with_count(cmd, 1, &vk::Viewport::default().width(4.0));
                cmd_set_depth_bias2(cmd, &vk::DepthBiasInfoEXT::default().depth_bias_clamp(1.0));
                cmd_set_color_blend_enable(cmd, 1, 1, &vk::TRUE);
                cmd_set_color_blend_equation(cmd, 1, 1, &Default::default());
                cmd_set_rendering_attachment_locations(cmd, &Default::default());
                cmd_set_vertex_input(cmd, 1, &Default::default(), 1, &Default::default());
            }
            cmd_draw(cmd, 3, 1, 0, 0);
        }
        end_command_buffer(cmd).unwrap();
        let reference = |command: &Command| match command {
            Command::BindState(state) => Some(state.stencil_reference),
            _ => None,
        };
        assert_eq!(Vec::from_iter(cmd.recording().commands().iter().filter_map(reference)), [[0, 1], [0, 2]]);
    }
}
