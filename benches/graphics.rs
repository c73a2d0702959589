//! Frames, each checked against the peers' picture.

use ash::vk::{self, Format, SamplerAddressMode};
use cranepipe_client::Binding::{self, Sampled, Storage, Uniform};
use cranepipe_client::scene::{Mesh, texels};
use cranepipe_client::{Blend, Buffer, Graphics, Image, ImageInfo, Pipeline, Recorder, Targets};

use crate::workload::{Bench, Case, Group, Workload, glsl, random_floats, workloads};

pub const COLOR: Format = Format::R8G8B8A8_UNORM;
pub const HDR: Format = Format::R16G16B16A16_SFLOAT;
pub const DEPTH: Format = Format::D32_SFLOAT;
/// The objects of a scene stand in a square of this side.
const SIDE: u32 = 6;

pub fn workloads() -> Vec<Workload> {
    let frames = |group| {
        workloads![group;
            layers, sprites, dense_mesh, small_draws, textured, wireframe, pbr, shadows, deferred, post, msaa, ray_march,
            streaming, foliage, skinning, panels_srgb, slivers, lines, points,
        ]
    };
    [frames(Group::Graphics), frames(Group::Thumbnail)].concat()
}

pub fn screen(b: &Bench, format: Format) -> ImageInfo {
    let (width, height) = b.size((64, 64), if b.group == Group::Graphics { (1920, 1080) } else { (256, 256) });
    ImageInfo::target(format, width, height)
}

pub fn target(b: &Bench, format: Format) -> Image {
    b.gpu.image(screen(b, format))
}

pub fn pattern(size: u32, seed: u32) -> Vec<[u8; 4]> {
    let wave = |x: f32, turns: u32| 0.5 + 0.5 * (x * (turns + seed) as f32 * std::f32::consts::TAU).sin();
    texels(size, |u, v| [wave(u, 3), wave(v, 5), wave(u + v, 2) * wave(u - v, 17), 0.2 + 0.6 * wave(u, 1) * wave(v, 1)])
}

pub fn texture(b: &Bench, format: Format, size: u32, seed: u32) -> Image {
    let size = b.size(32, size);
    b.gpu.texture(ImageInfo::texture(format, size, size).with_mips(), &pattern(size, seed))
}

pub fn full_screen(b: &Bench, fragment: &[u32], format: Format, blend: Blend, bindings: &[Binding]) -> Pipeline {
    b.graphics(&Graphics { colors: &[format], blend, ..Graphics::new(&glsl!("screen".vert), fragment) }, bindings)
}

pub fn cover(cmd: &Recorder, pipeline: &Pipeline, target: &Image) {
    cmd.render(Targets::cleared(&[target], None), || {
        cmd.bind(pipeline);
        cmd.draw(3, 1);
    });
}

pub fn solid<'a>(vertex: &'a [u32], fragment: &'a [u32]) -> Graphics<'a> {
    Graphics {
        attributes: Mesh::ATTRIBUTES,
        depth: DEPTH,
        cull: vk::CullModeFlags::BACK,
        ..Graphics::new(vertex, fragment)
    }
}

/// Spheres on a floor. Binding 0 of its pipelines holds the camera's and the light's matrices.
pub struct Scene<'a> {
    pub views: Buffer<'a>,
    floor: Mesh<'a>,
    pub sphere: Mesh<'a>,
}

impl<'a> Scene<'a> {
    pub fn new(b: &'a Bench, segments: u32) -> Self {
        let (sin, cos) = 0.9f32.sin_cos();
        // Looks down at the origin from 9 away, with depths from 1 to 21.
        let camera = [
            [1.4, 0.0, 0.0, 0.0],
            [0.0, -2.4 * cos, -1.05 * sin, -sin],
            [0.0, 2.4 * sin, -1.05 * cos, -cos],
            [0.0, 0.0, 8.4, 9.0],
        ];
        let light =
            [[0.09, 0.0, -0.01, 0.0], [-0.05, -0.04, -0.05, 0.0], [0.0, 0.09, -0.01, 0.0], [0.0, 0.0, 0.5, 1.0]];
        Self {
            views: b.gpu.buffer(&[camera, light]),
            floor: Mesh::floor(&b.gpu),
            sphere: Mesh::sphere(&b.gpu, b.size(6, segments)),
        }
    }

    pub fn draw(&self, cmd: &Recorder, pipeline: &Pipeline) {
        cmd.bind(pipeline);
        for index in (0..SIDE * SIDE).rev() {
            let place = |index: u32| (index as f32 - (SIDE - 1) as f32 / 2.0) * 1.6;
            cmd.push(pipeline, &[place(index % SIDE), 0.7, place(index / SIDE), 0.7]);
            self.sphere.draw(cmd, 1);
        }
        cmd.push(pipeline, &[0.0f32, 0.0, 0.0, 10.0]);
        self.floor.draw(cmd, 1);
    }
}

fn layers(b: &Bench) -> Case<'_> {
    let (frame, image, sampler) =
        (target(b, COLOR), texture(b, COLOR, 1024, 0), b.gpu.sampler(SamplerAddressMode::REPEAT));
    let pipeline = full_screen(b, &glsl!("layer".frag), COLOR, Blend::Alpha, &[Sampled(&image, sampler)]);
    let draw = |cmd: &Recorder| {
        cmd.bind(&pipeline);
        for layer in 0..6 {
            cmd.push(
                &pipeline,
                &[layer as f32 * 0.13, layer as f32 * 0.29, 0.1 * layer as f32, 0.5 + 0.2 * layer as f32],
            );
            cmd.draw(3, 1);
        }
    };
    b.pass(frame, None, draw)
}

fn sprites(b: &Bench) -> Case<'_> {
    let (frame, atlas, sampler) =
        (target(b, COLOR), texture(b, COLOR, 256, 1), b.gpu.sampler(SamplerAddressMode::CLAMP_TO_EDGE));
    let count = b.size(100, 20_000);
    let sprites = b.gpu.buffer(&random_floats(1, 8 * count));
    let (vertex, fragment) = (glsl!("sprite".vert), glsl!("sprite".frag));
    let graphics = Graphics {
        blend: Blend::Alpha,
        topology: vk::PrimitiveTopology::TRIANGLE_STRIP,
        ..Graphics::new(&vertex, &fragment)
    };
    let pipeline = b.graphics(&graphics, &[Storage(&sprites), Sampled(&atlas, sampler)]);
    let draw = |cmd: &Recorder| {
        cmd.bind(&pipeline);
        cmd.draw(4, count as u32);
    };
    b.pass(frame, None, draw)
}

fn dense_mesh(b: &Bench) -> Case<'_> {
    let (frame, depth) = (target(b, COLOR), target(b, DEPTH));
    let scene = Scene::new(b, if b.group == Group::Graphics { 160 } else { 64 });
    let pipeline = b.graphics(&solid(&glsl!("mesh".vert), &glsl!("lambert".frag)), &[Uniform(&scene.views)]);
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

fn small_draws(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 6));
    let (images, sampler) =
        ([0, 1, 2, 3].map(|seed| texture(b, COLOR, 64, seed)), b.gpu.sampler(SamplerAddressMode::REPEAT));
    let bindings = images.each_ref().map(|image| [Uniform(&scene.views), Sampled(image, sampler)]);
    let (vertex, fragments) = (glsl!("mesh".vert), [glsl!("textured".frag), glsl!("lambert".frag)]);
    let pipelines = fragments.map(|fragment| b.graphics(&solid(&vertex, &fragment), &bindings[0]));
    let sets = bindings.map(|bindings| b.gpu.rebind(&pipelines[0], &bindings));
    let draw = |cmd: &Recorder| {
        for (index, random) in random_floats(1, 3 * b.size(16, 4000)).chunks(3).enumerate() {
            if index % 8 == 0 {
                cmd.bind(&pipelines[index / 8 % 2]);
            }
            cmd.bind_set(&sets[index % 4]);
            cmd.push(&pipelines[0], &[random[0] * 12.0 - 6.0, random[1], random[2] * 9.0 - 5.0, 0.08]);
            scene.sphere.draw(cmd, 1);
        }
    };
    b.pass(frame, Some(&depth), draw)
}

fn textured_scene(b: &Bench, polygon_mode: vk::PolygonMode) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 32));
    let (image, sampler) = (texture(b, COLOR, 512, 0), b.gpu.sampler(SamplerAddressMode::REPEAT));
    let (vertex, fragment) = (glsl!("mesh".vert), glsl!("textured".frag));
    let graphics = Graphics { polygon_mode, ..solid(&vertex, &fragment) };
    let pipeline = b.graphics(&graphics, &[Uniform(&scene.views), Sampled(&image, sampler)]);
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

fn textured(b: &Bench) -> Case<'_> {
    textured_scene(b, vk::PolygonMode::FILL)
}

fn wireframe(b: &Bench) -> Case<'_> {
    textured_scene(b, vk::PolygonMode::LINE)
}

fn pbr(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 32));
    let maps = [(Format::R8G8B8A8_SRGB, 0), (COLOR, 7), (COLOR, 2), (COLOR, 3)]
        .map(|(format, seed)| texture(b, format, 512, seed));
    let sampler = b.gpu.sampler(SamplerAddressMode::REPEAT);
    let bindings: Vec<_> =
        [Uniform(&scene.views)].into_iter().chain(maps.iter().map(|map| Sampled(map, sampler))).collect();
    let pipeline = b.graphics(&solid(&glsl!("mesh".vert), &glsl!("pbr".frag)), &bindings);
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

fn shadows(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 32));
    let side = frame.info.width.next_power_of_two();
    let map = b.gpu.image(ImageInfo::target(DEPTH, side, side));
    let compare = b.gpu.sampler_with(SamplerAddressMode::CLAMP_TO_EDGE, |info| {
        info.compare_enable(true).compare_op(vk::CompareOp::LESS)
    });
    let cast = b.graphics(&Graphics { colors: &[], ..solid(&glsl!("shadow".vert), &[]) }, &[Uniform(&scene.views)]);
    let light = b
        .graphics(&solid(&glsl!("mesh".vert), &glsl!("shadow".frag)), &[Uniform(&scene.views), Sampled(&map, compare)]);
    let case = b.case(|cmd| {
        cmd.render(Targets::cleared(&[], Some(&map)), || scene.draw(cmd, &cast));
        cmd.render(Targets::cleared(&[&frame], Some(&depth)), || scene.draw(cmd, &light));
    });
    case.frame(frame)
}

fn deferred(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 32));
    let (image, sampler) = (texture(b, COLOR, 512, 0), b.gpu.sampler(SamplerAddressMode::REPEAT));
    let formats = [COLOR, HDR, HDR];
    let (layers, lights) = (formats.map(|format| target(b, format)), b.gpu.buffer(&random_floats(1, 16 * 8)));
    let (vertex, fragment) = (glsl!("mesh".vert), glsl!("gbuffer".frag));
    let fill = b.graphics(
        &Graphics { colors: &formats, ..solid(&vertex, &fragment) },
        &[Uniform(&scene.views), Sampled(&image, sampler)],
    );
    let bindings: Vec<_> =
        [Uniform(&lights)].into_iter().chain(layers.iter().map(|layer| Sampled(layer, sampler))).collect();
    let shade = full_screen(b, &glsl!("lights".frag), COLOR, Blend::Off, &bindings);
    let case = b.case(|cmd| {
        cmd.render(Targets::cleared(&layers.each_ref(), Some(&depth)), || scene.draw(cmd, &fill));
        cover(cmd, &shade, &frame);
    });
    case.frame(frame)
}

fn post(b: &Bench) -> Case<'_> {
    let (frame, source, sampler) =
        (target(b, COLOR), texture(b, COLOR, 1024, 4), b.gpu.sampler(SamplerAddressMode::CLAMP_TO_EDGE));
    let half = ImageInfo::target(HDR, frame.info.width / 2, frame.info.height / 2);
    let (across, blurred) = (b.gpu.image(half), b.gpu.image(half));
    let blur_across = full_screen(b, &glsl!("blur".frag), HDR, Blend::Off, &[Sampled(&source, sampler)]);
    let blur_down = b.gpu.rebind(&blur_across, &[Sampled(&across, sampler)]);
    let combine = full_screen(
        b,
        &glsl!("tone_map".frag),
        COLOR,
        Blend::Off,
        &[Sampled(&source, sampler), Sampled(&blurred, sampler)],
    );
    let case = b.case(|cmd| {
        cmd.push(&blur_across, &[1.0 / half.width as f32, 0.0]);
        cover(cmd, &blur_across, &across);
        cmd.push(&blur_down, &[0.0, 1.0 / half.height as f32]);
        cover(cmd, &blur_down, &blurred);
        cover(cmd, &combine, &frame);
    });
    case.frame(frame)
}

fn msaa(b: &Bench) -> Case<'_> {
    let (frame, scene) = (target(b, COLOR), Scene::new(b, 32));
    let [color, depth] = [COLOR, DEPTH].map(|format| b.gpu.image(ImageInfo { samples: 4, ..screen(b, format) }));
    let (image, sampler) = (texture(b, COLOR, 512, 0), b.gpu.sampler(SamplerAddressMode::REPEAT));
    let (vertex, fragment) = (glsl!("mesh".vert), glsl!("textured".frag));
    let pipeline = b.graphics(
        &Graphics { samples: 4, ..solid(&vertex, &fragment) },
        &[Uniform(&scene.views), Sampled(&image, sampler)],
    );
    let colors = [&color];
    let targets = Targets { resolve: Some(&frame), ..Targets::cleared(&colors, Some(&depth)) };
    b.case(|cmd| cmd.render(targets, || scene.draw(cmd, &pipeline))).frame(frame)
}

fn ray_march(b: &Bench) -> Case<'_> {
    let frame = target(b, COLOR);
    let pipeline = full_screen(b, &glsl!("ray_march".frag), COLOR, Blend::Off, &[]);
    b.case(|cmd| cover(cmd, &pipeline, &frame)).frame(frame)
}

/// Uploads a texture, makes its mips and scales it to the frame.
fn streaming(b: &Bench) -> Case<'_> {
    let frame = target(b, COLOR);
    let side = frame.info.width.next_power_of_two();
    let (staging, image) =
        (b.gpu.buffer(&pattern(side, 0)), b.gpu.image(ImageInfo::texture(COLOR, side, side).with_mips()));
    let case = b.case(|cmd| {
        cmd.copy_to_image(&staging, &image);
        cmd.generate_mips(&image);
        cmd.blit(&image, 1, &frame, 0);
    });
    case.frame(frame)
}

/// Alpha-tested, two-sided surfaces with anisotropic filtering and 16-bit depth.
fn foliage(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, Format::D16_UNORM), Scene::new(b, 16));
    let image = texture(b, COLOR, 512, 0);
    let sampler =
        b.gpu.sampler_with(SamplerAddressMode::REPEAT, |info| info.anisotropy_enable(true).max_anisotropy(4.0));
    let (vertex, fragment) = (glsl!("mesh".vert), glsl!("foliage".frag));
    let graphics = Graphics { depth: depth.info.format, cull: vk::CullModeFlags::NONE, ..solid(&vertex, &fragment) };
    let pipeline = b.graphics(&graphics, &[Uniform(&scene.views), Sampled(&image, sampler)]);
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

fn skinning(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 64));
    let bend = |(index, random): (usize, &f32)| f32::from((index % 16).is_multiple_of(5)) + (random - 0.5) * 0.2;
    let bones = b.gpu.buffer(&random_floats(1, 32 * 16).iter().enumerate().map(bend).collect::<Vec<_>>());
    let pipeline =
        b.graphics(&solid(&glsl!("skinned".vert), &glsl!("lambert".frag)), &[Uniform(&scene.views), Uniform(&bones)]);
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

/// Blended primitives with vertex colours. Each has the corners of `shape` at a random place.
fn shapes<'a>(
    b: &'a Bench,
    format: Format,
    topology: vk::PrimitiveTopology,
    count: usize,
    shape: &[[f32; 2]],
) -> Case<'a> {
    let (frame, random) = (target(b, format), random_floats(1, 6 * b.size(16, count)));
    let corners = |r: &'_ [f32; 6]| {
        let [x, y, size, red, green, blue] = *r;
        shape.iter().map(move |[dx, dy]| [x + dx * size, y + dy * size, red, green + dx, blue + dy, 0.7])
    };
    let vertices: Vec<_> = random.as_chunks().0.iter().flat_map(corners).collect();
    let (buffer, vertex, fragment) = (b.gpu.buffer(&vertices), glsl!("colored".vert), glsl!("colored".frag));
    let graphics = Graphics {
        attributes: &[2, 4],
        topology,
        colors: &[format],
        blend: Blend::Alpha,
        ..Graphics::new(&vertex, &fragment)
    };
    let pipeline = b.graphics(&graphics, &[]);
    let draw = |cmd: &Recorder| {
        cmd.bind(&pipeline);
        cmd.vertices(&buffer);
        cmd.draw(vertices.len() as u32, 1);
    };
    b.pass(frame, None, draw)
}

fn panels_srgb(b: &Bench) -> Case<'_> {
    let quad = [[0.0, 0.0], [0.3, 0.0], [0.0, 0.1], [0.0, 0.1], [0.3, 0.0], [0.3, 0.1]];
    shapes(b, Format::R8G8B8A8_SRGB, vk::PrimitiveTopology::TRIANGLE_LIST, 400, &quad)
}

fn slivers(b: &Bench) -> Case<'_> {
    shapes(b, COLOR, vk::PrimitiveTopology::TRIANGLE_LIST, 4000, &[[-0.3, -0.4], [0.3, 0.4], [0.304, 0.4]])
}

fn lines(b: &Bench) -> Case<'_> {
    shapes(b, COLOR, vk::PrimitiveTopology::LINE_LIST, 10_000, &[[-0.05, -0.04], [0.05, 0.04]])
}

fn points(b: &Bench) -> Case<'_> {
    shapes(b, COLOR, vk::PrimitiveTopology::POINT_LIST, 100_000, &[[0.0, 0.0]])
}
