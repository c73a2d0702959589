//! The rasterizer: coverage, clipping, interpolation, tests, blending and samples.

use ash::vk::{self, Format};
use cranepipe_client::{Binding, Blend, Gpu, Graphics, ImageInfo, Options, Targets, shader};

use crate::support::{at_every_width, gpu, gpu_with};

/// Not a multiple of the tile or block size.
const SIZE: u32 = 101;
const VERTEX: &str = "layout(location = 0) in vec4 position; layout(location = 1) in vec4 color;
    layout(location = 0) out vec4 v; void main() { gl_Position = position; gl_PointSize = color.a; v = color; }";
const PASS_COLOR: &str = "void main() { o = v; }";
const ONE: [f32; 4] = [1.0; 4];

/// A clip position and a colour.
type Vertex = [[f32; 4]; 2];

fn fragment_shader(body: &str) -> Vec<u32> {
    shader::glsl(
        "frag",
        &format!("#version 460\nlayout(location = 0) in vec4 v; layout(location = 0) out vec4 o;\n{body}"),
    )
}

fn vertex_shader() -> Vec<u32> {
    shader::glsl("vert", &format!("#version 460\n{VERTEX}"))
}

fn at_pixel(x: f32, y: f32, color: [f32; 4]) -> Vertex {
    [[x / SIZE as f32 * 2.0 - 1.0, y / SIZE as f32 * 2.0 - 1.0, 0.5, 1.0], color]
}

fn full_screen(depth: f32, color: [f32; 4]) -> [Vertex; 3] {
    [[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]].map(|[x, y]| [[x, y, depth, 1.0], color])
}

/// Draws onto a float target cleared to zero, resolving it if it has several samples.
fn render(gpu: &Gpu, fragment: &str, vertices: &[Vertex], adjust: impl FnOnce(&mut Graphics)) -> Vec<[f32; 4]> {
    const COLOR: Format = Format::R32G32B32A32_SFLOAT;
    let (vertex, fragment) = (vertex_shader(), fragment_shader(fragment));
    let mut graphics = Graphics { attributes: &[4, 4], colors: &[COLOR], ..Graphics::new(&vertex, &fragment) };
    adjust(&mut graphics);
    let target = |format, samples| gpu.image(ImageInfo { samples, ..ImageInfo::target(format, SIZE, SIZE) });
    let (color, resolved) = (target(COLOR, graphics.samples), (graphics.samples > 1).then(|| target(COLOR, 1)));
    let depth = (graphics.depth != Format::UNDEFINED).then(|| target(graphics.depth, graphics.samples));
    let (pipeline, buffer) = (gpu.graphics(&graphics, &[]), gpu.buffer(vertices));
    let targets =
        Targets { colors: &[&color], depth: depth.as_ref(), resolve: resolved.as_ref(), clear: Some([0.0; 4]) };
    gpu.run(|cmd| {
        cmd.render(targets, || {
            cmd.bind(&pipeline);
            cmd.vertices(&buffer);
            cmd.draw(vertices.len() as u32, 1);
        });
    });
    gpu.download(resolved.as_ref().unwrap_or(&color))
}

fn covered(pixels: &[[f32; 4]]) -> Vec<(u32, u32)> {
    (0..).zip(pixels).filter(|(_, pixel)| pixel[0] != 0.0).map(|(index, _)| (index % SIZE, index / SIZE)).collect()
}

/// A jittered grid that reaches far past the guard band, with its own w at each vertex.
fn irregular_mesh(cells: usize) -> Vec<Vertex> {
    let mut random = fastrand::Rng::with_seed(11);
    let mut corner = |index: usize| {
        let [x, y] = [index % (cells + 1), index / (cells + 1)].map(|step| match step {
            0 => -900.0,
            _ if step == cells => 900.0,
            _ => (step as f32 + 0.3 * random.f32()) / cells as f32 * 2.4 - 1.2,
        });
        let w = 0.5 + 4.0 * random.f32();
        [[x * w, y * w, 0.5 * w, w], ONE]
    };
    let corners: Vec<Vertex> = (0..(cells + 1).pow(2)).map(&mut corner).collect();
    let firsts = (0..cells * (cells + 1)).filter(|first| first % (cells + 1) != cells);
    firsts.flat_map(|first| [0, 1, cells + 1, 1, cells + 2, cells + 1].map(|offset| corners[first + offset])).collect()
}

#[test]
fn a_mesh_covers_every_sample_exactly_once() {
    let gpu = gpu();
    for samples in [1, 4] {
        let pixels = render(&gpu, PASS_COLOR, &irregular_mesh(40), |graphics| {
            (graphics.blend, graphics.samples) = (Blend::Add, samples)
        });
        assert_eq!(pixels.iter().position(|&pixel| pixel != ONE), None, "{samples} samples");
    }
}

#[test]
fn inputs_are_perspective_correct_across_the_near_plane() {
    // A floor that starts behind the eye. Its input is its clip position.
    let floor =
        [[-40.0, 1.0, -3.0, -2.0], [40.0, 1.0, -3.0, -2.0], [0.0, 1.0, 19.0, 20.0]].map(|position| [position; 2]);
    let body =
        "void main() { o = vec4(1, v.xy / v.w - (gl_FragCoord.xy / 101.0 * 2.0 - 1.0), v.w * gl_FragCoord.w - 1.0); }";
    let pixels = render(&gpu(), body, &floor, |_| {});
    assert!(covered(&pixels).len() > 3000);
    assert!(pixels.iter().flat_map(|pixel| &pixel[1..]).all(|error| error.abs() < 1e-3));
}

#[test]
fn clipping_adds_no_corner_or_edge_to_an_unfilled_triangle() {
    let triangle = [(50.5, 50.5), (500.0, 50.5), (50.5, 500.0)].map(|(x, y)| at_pixel(x, y, ONE));
    let drawn = |mode| covered(&render(&gpu(), PASS_COLOR, &triangle, |graphics| graphics.polygon_mode = mode));
    assert_eq!(drawn(vk::PolygonMode::POINT), [(50, 50)]);
    let outline = drawn(vk::PolygonMode::LINE);
    assert!(outline.len() >= 100 && outline.iter().all(|&(x, y)| x == 50 || y == 50), "{outline:?}");
}

#[test]
fn wild_vertices_draw_nothing_and_do_no_harm() {
    let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let mut vertices = Vec::new();
    for (value, axis) in wild.into_iter().flat_map(|value| (0..4).map(move |axis| (value, axis))) {
        let mut triangle = full_screen(0.5, ONE);
        triangle[1][0][axis] = value;
        vertices.extend(triangle);
    }
    vertices.extend([[[0.0; 4], ONE]; 3]);
    vertices.extend(
        [[f32::MAX, 0.0, 0.0, 1e-38], [f32::MAX, f32::MAX, 0.0, 1e-38], [f32::MAX, 1.0, 0.0, -1.0]].map(|at| [at, ONE]),
    );
    assert_eq!(covered(&render(&gpu(), PASS_COLOR, &vertices, |_| {})), []);
}

#[test]
fn a_huge_triangle_covers_the_screen() {
    let huge = [[-1e12, -1e12], [3e12, -1e12], [-1e12, 3e12]].map(|[x, y]| [[x, y, 0.5, 1.0], ONE]);
    assert!(render(&gpu(), PASS_COLOR, &huge, |_| {}).iter().all(|&pixel| pixel == ONE));
}

#[test]
fn the_nearest_fragment_that_is_not_discarded_wins() {
    let gpu = gpu();
    let layers =
        [(0.6, 1.0), (0.2, 2.0), (0.8, 3.0), (0.4, 4.0), (0.5, 5.0)].map(|(depth, id)| full_screen(depth, [id; 4]));
    let body = "void main() { if (v.x == 2.0 && gl_FragCoord.x < 50.0) discard; o = v; }";
    for depth in [Format::D16_UNORM, Format::D24_UNORM_S8_UINT, Format::D32_SFLOAT] {
        let pixels = render(&gpu, body, layers.as_flattened(), |graphics| graphics.depth = depth);
        assert!(
            (0..).zip(pixels).all(|(index, pixel)| pixel[0] == if index % SIZE < 50 { 4.0 } else { 2.0 }),
            "{depth:?}"
        );
    }
}

#[test]
fn points_and_lines_cover_their_rectangles() {
    let gpu = gpu();
    let point = render(&gpu, PASS_COLOR, &[at_pixel(64.0, 10.0, [2.0; 4])], |graphics| {
        graphics.topology = vk::PrimitiveTopology::POINT_LIST
    });
    assert_eq!(covered(&point), [(63, 9), (64, 9), (63, 10), (64, 10)]);
    let ends = [at_pixel(62.0, 7.5, ONE), at_pixel(66.0, 7.5, ONE)];
    let line = render(&gpu, PASS_COLOR, &ends, |graphics| graphics.topology = vk::PrimitiveTopology::LINE_LIST);
    assert_eq!(covered(&line), [(62, 7), (63, 7), (64, 7), (65, 7)]);
}

#[test]
fn helper_lanes_give_derivatives_and_store_nothing() {
    let gpu = gpu();
    let (frame, count) = (gpu.image(ImageInfo::target(Format::R8G8B8A8_UNORM, SIZE, SIZE)), gpu.buffer(&[0u32]));
    let body = "layout(binding = 0) buffer B { uint count; }; void main() { o = v; atomicAdd(count, uint(round(dFdx(v.x)))); }";
    let (vertex, fragment) = (vertex_shader(), fragment_shader(body));
    let pipeline = gpu
        .graphics(&Graphics { attributes: &[4, 4], ..Graphics::new(&vertex, &fragment) }, &[Binding::Storage(&count)]);
    let one_pixel = gpu.buffer(&[(5.0, 5.0), (6.5, 5.0), (5.0, 6.5)].map(|(x, y)| at_pixel(x, y, [7.0 * x; 4])));
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&frame], None), || {
            cmd.bind(&pipeline);
            cmd.vertices(&one_pixel);
            cmd.draw(3, 1);
        });
    });
    assert_eq!(count.read::<u32>(), [7]);
}

#[test]
fn sample_shading_runs_at_the_standard_locations() {
    let body = "void main() { o = vec4(equal(ivec4(0, 1, 2, 3), ivec4(gl_SampleID))) * fract(gl_FragCoord.x) * 64.0; }";
    let pixels = render(&gpu(), body, &full_screen(0.5, ONE), |graphics| graphics.samples = 4);
    assert!(pixels.iter().all(|&pixel| pixel == [6.0, 14.0, 2.0, 10.0]));
}

#[test]
fn primitives_keep_their_order_across_batches_and_rounds() {
    const COUNT: u32 = 120_000;
    at_every_width(|| {
        let gpu = gpu();
        let frame = gpu.image(ImageInfo::target(Format::R32_UINT, 100, 1));
        let vertex = "#version 460\nlayout(location = 0) flat out uint id; void main() { id = gl_InstanceIndex; gl_PointSize = 1.0;
            gl_Position = vec4((float(id % 100) + 0.5) / 50.0 - 1.0, 0, 0, 1); }";
        let fragment = "#version 460\nlayout(location = 0) flat in uint id; layout(location = 0) out uint o; void main() { o = id; }";
        let (vertex, fragment) = (shader::glsl("vert", vertex), shader::glsl("frag", fragment));
        let graphics = Graphics {
            topology: vk::PrimitiveTopology::POINT_LIST,
            colors: &[Format::R32_UINT],
            ..Graphics::new(&vertex, &fragment)
        };
        let pipeline = gpu.graphics(&graphics, &[]);
        gpu.run(|cmd| {
            cmd.render(Targets::cleared(&[&frame], None), || {
                cmd.bind(&pipeline);
                cmd.draw(1, COUNT);
            });
        });
        assert_eq!(gpu.download::<u32>(&frame), (COUNT - 100..COUNT).collect::<Vec<_>>());
    });
}

#[test]
fn indices_past_the_vertex_buffer_read_zero() {
    let gpu = gpu();
    let frame = gpu.image(ImageInfo::target(Format::R8G8B8A8_UNORM, SIZE, SIZE));
    let (vertex, fragment) = (vertex_shader(), fragment_shader("void main() { o = vec4(1); }"));
    let pipeline = gpu.graphics(&Graphics { attributes: &[4, 4], ..Graphics::new(&vertex, &fragment) }, &[]);
    // The second triangle's offsets wrap around to those of the first three vertices.
    let (vertices, indices) =
        (gpu.buffer(&full_screen(0.5, ONE)), gpu.buffer(&[3, 4, u32::MAX, 1 << 27, (1 << 27) + 1, (1 << 27) + 2]));
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&frame], None), || {
            cmd.bind(&pipeline);
            cmd.vertices(&vertices);
            cmd.draw_indexed(&indices, 1);
        });
    });
    assert!(gpu.download::<[u8; 4]>(&frame).iter().all(|&pixel| pixel == [0, 0, 0, 255]));
}

#[test]
fn packing_the_quads_of_small_triangles_changes_no_bit() {
    at_every_width(|| {
        let gpu = gpu();
        let mut random = fastrand::Rng::with_seed(2);
        let vertex = |index: usize| {
            let [x, y] = [index / 3 % 53, index / 3 % 47].map(|step| 30.0 + step as f32 + 5.0 * random.f32());
            let ([at, color], w) = (at_pixel(x, y, [(); 4].map(|()| random.f32())), 1.0 + random.f32());
            [[at[0] * w, at[1] * w, random.f32(), w], color]
        };
        let vertices = gpu.buffer(&(0..3 * 6000).map(vertex).collect::<Vec<_>>());
        let (vertex, fragment) =
            (vertex_shader(), fragment_shader("void main() { o = v + dFdy(v) + float(gl_PrimitiveID % 3) / 9.0; }"));
        for samples in [1, 4] {
            let target = |format, samples| gpu.image(ImageInfo { samples, ..ImageInfo::target(format, SIZE, SIZE) });
            let (color, depth, resolved) = (
                target(Format::R8G8B8A8_UNORM, samples),
                target(Format::D32_SFLOAT, samples),
                target(Format::R8G8B8A8_UNORM, 1),
            );
            let graphics = Graphics {
                attributes: &[4, 4],
                blend: Blend::Alpha,
                depth: depth.info.format,
                samples,
                ..Graphics::new(&vertex, &fragment)
            };
            let (pipeline, colors) = (gpu.graphics(&graphics, &[]), [&color]);
            let targets =
                Targets { resolve: (samples > 1).then_some(&resolved), ..Targets::cleared(&colors, Some(&depth)) };
            let frames = [(); 6].map(|()| {
                gpu.run(|cmd| {
                    cmd.render(targets, || {
                        cmd.bind(&pipeline);
                        cmd.vertices(&vertices);
                        cmd.draw(3 * 6000, 1);
                    });
                });
                gpu.download::<u32>(targets.resolve.unwrap_or(&color))
            });
            assert!(frames[0].iter().filter(|&&pixel| pixel << 8 != 0).count() > 2000);
            assert!(frames[0] == frames[5], "{samples} samples");
        }
    });
}

#[test]
fn a_wide_point_stops_at_the_viewport() {
    let gpu = gpu();
    let frame = gpu.image(ImageInfo::target(Format::R8G8B8A8_UNORM, 8, 1));
    let (vertex, fragment) = (vertex_shader(), fragment_shader(PASS_COLOR));
    let graphics = Graphics {
        attributes: &[4, 4],
        topology: vk::PrimitiveTopology::POINT_LIST,
        ..Graphics::new(&vertex, &fragment)
    };
    let (pipeline, point) = (gpu.graphics(&graphics, &[]), gpu.buffer(&[[0.0f32, 0.0, 0.0, 1.0], [20.0; 4]]));
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&frame], None), || {
            // SAFETY: the command buffer is recording.
            unsafe {
                cmd.device.cmd_set_viewport(cmd.handle, 0, &[vk::Viewport::default().x(2.0).width(3.0).height(1.0)])
            };
            cmd.bind(&pipeline);
            cmd.vertices(&point);
            cmd.draw(1, 1);
        });
    });
    assert_eq!(
        gpu.download::<[u8; 4]>(&frame).iter().map(|pixel| pixel[0] / 255).collect::<Vec<_>>(),
        [0, 0, 1, 1, 1, 0, 0, 0]
    );
}

#[test]
fn an_ordered_attachment_read_sees_the_primitive_before() {
    let mut features = vk::PhysicalDeviceRasterizationOrderAttachmentAccessFeaturesEXT::default()
        .rasterization_order_color_attachment_access(true);
    let extensions = &[ash::ext::rasterization_order_attachment_access::NAME];
    let gpu = gpu_with(Options { extensions, features: Some(&mut features), ..Options::default() });
    let info = ImageInfo::target(Format::R32G32B32A32_SFLOAT, SIZE, SIZE);
    let color = gpu.image(ImageInfo { usage: info.usage | vk::ImageUsageFlags::INPUT_ATTACHMENT, ..info });
    let (vertex, fragment) = (
        vertex_shader(),
        fragment_shader(
            "layout(binding = 0, input_attachment_index = 0) uniform subpassInput before;
        void main() { o = 2 * subpassLoad(before) + v; }",
        ),
    );
    let twice = shader::glsl(
        "geom",
        "#version 460
        layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
        layout(location = 0) in vec4 colors[]; layout(location = 0) out vec4 v;
        void main() { for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; v = colors[i]; EmitVertex(); } }",
    );
    let graphics = Graphics {
        other_stages: &[(vk::ShaderStageFlags::GEOMETRY, &twice)],
        attributes: &[4, 4],
        colors: &[info.format],
        blend_flags: vk::PipelineColorBlendStateCreateFlags::RASTERIZATION_ORDER_ATTACHMENT_ACCESS_EXT,
        ..Graphics::new(&vertex, &fragment)
    };
    let (pipeline, buffer) = (
        gpu.graphics(&graphics, &[Binding::InputAttachment(&color)]),
        gpu.buffer(&[full_screen(0.5, ONE); 3].concat()),
    );
    let targets = Targets { colors: &[&color], depth: None, resolve: None, clear: Some([0.0; 4]) };
    gpu.run(|cmd| {
        cmd.render(targets, || {
            cmd.bind(&pipeline);
            cmd.vertices(&buffer);
            cmd.draw(9, 1);
        })
    });
    assert!(gpu.download::<[f32; 4]>(&color).iter().all(|&pixel| pixel == [63.0; 4]));
}

#[test]
fn a_stipple_pattern_runs_through_a_long_strip() {
    const SEGMENTS: u32 = 5050;
    let gpu = gpu_with(Options { extensions: &[ash::khr::line_rasterization::NAME], ..Options::default() });
    // Each segment is one pixel long. The last ones cross the top row, after the others went to and fro below it.
    let place = |index: u32| match index.checked_sub(SEGMENTS - 60) {
        Some(column) => at_pixel(column as f32, 0.5, ONE),
        None => at_pixel(0.0, 0.5 + (index % 2) as f32, [0.0; 4]),
    };
    let (vertex, fragment) = (vertex_shader(), fragment_shader(PASS_COLOR));
    let colors = &[Format::R32G32B32A32_SFLOAT];
    let graphics = Graphics {
        attributes: &[4, 4],
        colors,
        topology: vk::PrimitiveTopology::LINE_STRIP,
        stipple: Some((3, 0x00ff)),
        ..Graphics::new(&vertex, &fragment)
    };
    let (pipeline, buffer) = (gpu.graphics(&graphics, &[]), gpu.buffer(&Vec::from_iter((0..=SEGMENTS).map(place))));
    let color = gpu.image(ImageInfo::target(colors[0], SIZE, SIZE));
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&color], None), || {
            cmd.bind(&pipeline);
            cmd.vertices(&buffer);
            cmd.draw(SEGMENTS + 1, 1);
        })
    });
    let pixels: Vec<[f32; 4]> = gpu.download(&color);
    for column in 1..60 {
        assert_eq!(pixels[column as usize][0] > 0.0, (SEGMENTS - 60 + column) % 48 < 24, "column {column}");
    }
}

#[test]
fn a_later_triangle_hides_only_what_it_covers() {
    let (gpu, red, green) = (gpu(), [1.0, 0.0, 0.0, 1.0], [0.0, 1.0, 0.0, 1.0]);
    // The second triangle's long edge cuts through the last pixel of the first tile.
    let second = [(-100.0, -100.0), (227.3, -100.0), (-100.0, 227.3)].map(|(x, y)| at_pixel(x, y, green));
    let vertices = [full_screen(0.5, red), second].concat();
    for samples in [1, 4] {
        let draw = |body, blend| render(&gpu, body, &vertices, |it| (it.samples, it.blend) = (samples, blend));
        let unless_nan = "void main() { if (isnan(v.x)) discard; o = v; }";
        assert_eq!(draw(PASS_COLOR, Blend::Off), draw(unless_nan, Blend::Off));
        assert_eq!(draw(PASS_COLOR, Blend::Add)[0], [1.0, 1.0, 0.0, 2.0]);
    }
}

#[test]
fn a_hidden_draw_keeps_its_depth_and_its_side_effects() {
    let (gpu, vertex) = (gpu(), vertex_shader());
    let [color, depth] =
        [Format::R8G8B8A8_UNORM, Format::D32_SFLOAT].map(|it| gpu.image(ImageInfo::target(it, SIZE, SIZE)));
    let (count, vertices) = (gpu.zeroed_buffer(4), gpu.buffer(&full_screen(0.25, ONE)));
    let pipeline = |body: &str, depth| {
        let fragment = fragment_shader(body);
        let graphics = Graphics { attributes: &[4, 4], depth, ..Graphics::new(&vertex, &fragment) };
        gpu.graphics(&graphics, &[Binding::Storage(&count)])
    };
    let counts = "layout(binding = 0) buffer B { uint count; }; void main() { atomicAdd(count, 1); o = v; }";
    let pipelines = [
        pipeline(PASS_COLOR, Format::D32_SFLOAT),
        pipeline(counts, Format::UNDEFINED),
        pipeline("void main() { o = vec4(0, 1, 0, 1); }", Format::UNDEFINED),
    ];
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&color], Some(&depth)), || {
            cmd.vertices(&vertices);
            for pipeline in &pipelines {
                cmd.bind(pipeline);
                cmd.draw(3, 1);
            }
        });
    });
    assert!(gpu.download::<[u8; 4]>(&color).iter().all(|&pixel| pixel == [0, 255, 0, 255]));
    assert!(gpu.download::<f32>(&depth).iter().all(|&depth| depth == 0.25));
    assert_eq!(count.read::<u32>(), [SIZE * SIZE]);
}

#[test]
fn setting_what_another_pipeline_left_behind_still_counts() {
    let (gpu, vertex, fragment) = (gpu(), vertex_shader(), fragment_shader(PASS_COLOR));
    let color = gpu.image(ImageInfo::target(Format::R8G8B8A8_UNORM, SIZE, SIZE));
    let plain = Graphics { attributes: &[4, 4], ..Graphics::new(&vertex, &fragment) };
    let [fixed, dynamic] =
        [plain, Graphics { dynamic: &[vk::DynamicState::CULL_MODE], ..plain }].map(|it| gpu.graphics(&it, &[]));
    let vertices = gpu.buffer(&full_screen(0.5, ONE));
    gpu.run(|cmd| {
        // SAFETY: the command buffer is recording.
        let cull = |mode| unsafe { gpu.device.cmd_set_cull_mode(cmd.handle, mode) };
        cmd.render(Targets::cleared(&[&color], None), || {
            cmd.vertices(&vertices);
            cull(vk::CullModeFlags::FRONT_AND_BACK);
            cmd.bind(&dynamic);
            cmd.bind(&fixed);
            cull(vk::CullModeFlags::NONE);
            cmd.bind(&dynamic);
            cmd.scissor(vk::Extent2D { width: 3, height: 2 }.into());
            cmd.draw(3, 1);
        });
    });
    assert_eq!(gpu.download::<[u8; 4]>(&color).iter().filter(|&&pixel| pixel == [255; 4]).count(), 6);
}

#[test]
fn a_restart_begins_the_stipple_pattern_again_even_at_the_same_vertex() {
    let gpu = gpu_with(Options { extensions: &[ash::khr::line_rasterization::NAME], ..Options::default() });
    let (vertex, fragment) = (vertex_shader(), fragment_shader(PASS_COLOR));
    let graphics = Graphics {
        attributes: &[4, 4],
        topology: vk::PrimitiveTopology::LINE_STRIP,
        stipple: Some((1, 0x0003)),
        dynamic: &[vk::DynamicState::PRIMITIVE_RESTART_ENABLE],
        ..Graphics::new(&vertex, &fragment)
    };
    let (pipeline, color) =
        (gpu.graphics(&graphics, &[]), gpu.image(ImageInfo::target(graphics.colors[0], SIZE, SIZE)));
    let vertices = gpu.buffer(&[0.0, 5.0, 12.0].map(|x| at_pixel(x, 0.5, ONE)));
    gpu.run(|cmd| {
        cmd.render(Targets::cleared(&[&color], None), || {
            cmd.bind(&pipeline);
            // SAFETY: the command buffer is recording.
            unsafe { gpu.device.cmd_set_primitive_restart_enable(cmd.handle, true) };
            cmd.vertices(&vertices);
            cmd.draw_indexed(&gpu.buffer(&[0, 1, u32::MAX, 1, 2]), 1);
        })
    });
    let pixels: Vec<[u8; 4]> = gpu.download(&color);
    assert_eq!(Vec::from_iter((0..12).filter(|&x| pixels[x][0] > 0)), [0, 1, 5, 6]);
}

#[test]
fn srgb_samples_are_resolved_as_linear_light() {
    let (gpu, format) = (gpu(), Format::R8G8B8A8_SRGB);
    let (vertex, fragment) = (vertex_shader(), fragment_shader(PASS_COLOR));
    let graphics = Graphics { attributes: &[4, 4], colors: &[format], samples: 4, ..Graphics::new(&vertex, &fragment) };
    let [color, resolved] =
        [4, 1].map(|samples| gpu.image(ImageInfo { samples, ..ImageInfo::target(format, SIZE, SIZE) }));
    // Its right edge leaves two samples of column 70 on each side.
    let corners = [(70.5, -500.0), (70.5, 500.0), (-500.0, 0.0)].map(|(x, y)| at_pixel(x, y, ONE));
    let (pipeline, vertices, colors) = (gpu.graphics(&graphics, &[]), gpu.buffer(&corners), [&color]);
    gpu.run(|cmd| {
        cmd.render(Targets { resolve: Some(&resolved), ..Targets::cleared(&colors, None) }, || {
            cmd.bind(&pipeline);
            cmd.vertices(&vertices);
            cmd.draw(3, 1);
        })
    });
    for row in gpu.download::<[u8; 4]>(&resolved).chunks(SIZE as usize) {
        assert_eq!([0, 69, 70, 71, 100].map(|x| row[x][0]), [255, 255, 188, 0, 0]);
    }
}
