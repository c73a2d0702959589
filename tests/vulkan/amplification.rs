//! Geometry and tessellation shaders.

use ash::vk::{self, ShaderStageFlags as Stage};
use cranepipe_client::{Graphics, ImageInfo, Targets, shader};

use crate::support::{at_every_width, gpu};

const WIDTH: u32 = 40;
const HEIGHT: u32 = 8;
/// Turns a column and a height from zero to one into a position.
const PLACE: &str = "vec4 place(float x, float y) { return vec4(x / 20 - 1, 2 * y - 1, 0, 1); }";

fn compile(stage: &str, source: &str) -> Vec<u32> {
    shader::glsl(stage, &format!("#version 460\n{PLACE}\n{source}"))
}

/// Draws vertices that carry their index, and gives the value that each column's fragments receive.
fn columns(other_stages: &[(Stage, &[u32])], topology: vk::PrimitiveTopology, vertices: u32) -> Vec<u32> {
    let vertex = compile("vert", "layout(location = 0) out int index; void main() { index = gl_VertexIndex; }");
    let fragment = "layout(location = 0) flat in int value; layout(location = 0) out uint color;
        void main() { color = value; }";
    let (gpu, fragment, colors) = (gpu(), compile("frag", fragment), &[vk::Format::R32_UINT]);
    let pipeline = gpu.graphics(&Graphics { other_stages, topology, colors, ..Graphics::new(&vertex, &fragment) }, &[]);
    let target = gpu.image(ImageInfo::target(colors[0], WIDTH, HEIGHT));
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&target], None), || {
            cmd.bind(&pipeline);
            cmd.draw(vertices, 1);
        })
    });
    let pixels: Vec<u32> = gpu.download(&target);
    let top = &pixels[..WIDTH as usize];
    assert!(pixels.chunks(top.len()).all(|row| row == top), "{pixels:?}");
    top.to_vec()
}

#[test]
fn geometry_invocations_emit_strips_of_their_own_lengths() {
    let source = "layout(points, invocations = 2) in; layout(triangle_strip, max_vertices = 6) out;
        layout(location = 0) in int index[]; layout(location = 0) flat out int value;
        void main() {
            int column = 2 * gl_PrimitiveIDIn + gl_InvocationID;
            gl_Position = place(0, 0); EmitVertex();
            EndPrimitive();
            for (int corner = 0; corner < (column % 3 == 0 ? 2 : 4); corner++) {
                value = 100 * index[0] + gl_InvocationID;
                gl_Position = place(column + corner % 2, corner / 2); EmitVertex();
            }
        }";
    at_every_width(|| {
        let drawn =
            columns(&[(Stage::GEOMETRY, &compile("geom", source))], vk::PrimitiveTopology::POINT_LIST, WIDTH / 2);
        let expected = (0..WIDTH).map(|column| if column % 3 == 0 { 0 } else { 100 * (column / 2) + column % 2 });
        assert_eq!(drawn, expected.collect::<Vec<_>>());
    });
}

#[test]
fn control_invocations_meet_at_barriers_and_choose_their_levels() {
    let control = "layout(vertices = 4) out;
        layout(location = 0) in int index[]; layout(location = 0) out int square[]; layout(location = 1) patch out int sum;
        void main() {
            square[gl_InvocationID] = index[gl_InvocationID % 3] * index[gl_InvocationID % 3];
            gl_TessLevelOuter[gl_InvocationID] = gl_PrimitiveID % 7 * (1 + gl_InvocationID);
            barrier();
            if (gl_InvocationID == 0) {
                sum = square[1] + square[2] + square[3];
                gl_TessLevelInner = float[](2.5, gl_PrimitiveID);
            }
        }";
    let evaluation = "layout(quads, fractional_odd_spacing) in;
        layout(location = 0) in int square[]; layout(location = 1) patch in int sum; layout(location = 0) flat out int value;
        void main() { value = sum + square[0]; gl_Position = place(gl_PrimitiveID + gl_TessCoord.x, gl_TessCoord.y); }";
    at_every_width(|| {
        let (control, evaluation) = (compile("tesc", control), compile("tese", evaluation));
        let stages = [(Stage::TESSELLATION_CONTROL, &control[..]), (Stage::TESSELLATION_EVALUATION, &evaluation[..])];
        let value = |patch: u32| [0, 0, 1, 2].map(|corner| (3 * patch + corner).pow(2)).iter().sum();
        let expected: Vec<u32> = (0..WIDTH).map(|patch| if patch % 7 == 0 { 0 } else { value(patch) }).collect();
        assert_eq!(columns(&stages, vk::PrimitiveTopology::PATCH_LIST, 3 * WIDTH), expected);
    });
}

#[test]
fn a_layer_past_the_last_is_drawn_to_the_first() {
    let source = "layout(points) in; layout(triangle_strip, max_vertices = 4) out;
        layout(location = 0) flat out int value;
        void main() {
            for (int corner = 0; corner < 4; corner++) {
                gl_Layer = 3; value = 7; gl_Position = place(40 * (corner % 2), corner / 2); EmitVertex();
            }
        }";
    let drawn = columns(&[(Stage::GEOMETRY, &compile("geom", source))], vk::PrimitiveTopology::POINT_LIST, 1);
    assert_eq!(drawn, [7; WIDTH as usize]);
}
