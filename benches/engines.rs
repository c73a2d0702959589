//! Frames in the styles of game engines, viewers and UI toolkits, each checked against the peers' picture.

use ash::vk::{self, Format, SamplerAddressMode as Mode};
use cranepipe_client::Binding::{Sampled, SampledArray, Storage, Uniform};
use cranepipe_client::scene::Mesh;
use cranepipe_client::{Binding, Blend, Graphics, ImageInfo, Recorder, Stack, Targets};

use crate::graphics::{COLOR, DEPTH, HDR, Scene, cover, full_screen, pattern, solid, target, texture};
use crate::workload::{Bench, Case, Group, Workload, glsl, random_floats, workloads};

pub fn workloads() -> Vec<Workload> {
    let frames = |group| workloads![group; environment, crowd, bindless, text, volume, occlusion, sparks, terrain];
    [frames(Group::Graphics), frames(Group::Thumbnail)].concat()
}

/// A glTF viewer's material: a reflected cube map, a lookup table and a filmic curve, drawn to an sRGB frame.
fn environment(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, Format::R8G8B8A8_SRGB), target(b, DEPTH), Scene::new(b, 24));
    let side = b.size(16, 128);
    let cube = ImageInfo { layers: 6, stack: Stack::Cube, ..ImageInfo::texture(COLOR, side, side).with_mips() };
    let sky = b.gpu.texture(cube, &(0..6).flat_map(|face| pattern(side, face)).collect::<Vec<_>>());
    let table = b.gpu.texture(ImageInfo::texture(COLOR, 64, 64), &pattern(64, 0));
    let (albedo, material) = (texture(b, Format::R8G8B8A8_SRGB, 1024, 1), texture(b, COLOR, 256, 2));
    let [repeat, clamp] = [Mode::REPEAT, Mode::CLAMP_TO_EDGE].map(|mode| b.gpu.sampler(mode));
    let (vertex, fragment) = (glsl!("mesh".vert), glsl!("environment".frag));
    let maps = [Sampled(&albedo, repeat), Sampled(&material, repeat), Sampled(&sky, clamp), Sampled(&table, clamp)];
    let graphics = Graphics { colors: &[frame.info.format], ..solid(&vertex, &fragment) };
    let pipeline = b.graphics(&graphics, &[&[Uniform(&scene.views)], &maps[..]].concat());
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

/// Instances of a coarse sphere that hide each other, in no order.
fn instances<'a>(b: &'a Bench, count: u32, fragment: &[u32], images: Binding) -> Case<'a> {
    let (frame, depth, scene, count) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 10), b.size(8, count));
    let places = b.gpu.buffer(&random_floats(1, 4 * count as usize));
    let pipeline =
        b.graphics(&solid(&glsl!("instanced".vert), fragment), &[Uniform(&scene.views), images, Storage(&places)]);
    let draw = |cmd: &Recorder| {
        cmd.bind(&pipeline);
        scene.sphere.draw(cmd, count);
    };
    b.pass(frame, Some(&depth), draw)
}

fn crowd(b: &Bench) -> Case<'_> {
    instances(b, 400, &glsl!("phong".frag), Sampled(&texture(b, COLOR, 256, 0), b.gpu.sampler(Mode::REPEAT)))
}

fn bindless(b: &Bench) -> Case<'_> {
    let images: Vec<_> = (0..64).map(|seed| texture(b, COLOR, 64 << (seed % 2), seed % 8)).collect();
    instances(b, 100, &glsl!("bindless".frag), SampledArray(&images, b.gpu.sampler(Mode::REPEAT)))
}

/// Rows of glyphs from a one-channel atlas, each row a draw with its own scissor.
fn text(b: &Bench) -> Case<'_> {
    let (frame, coverage) = (target(b, COLOR), Vec::from_iter(pattern(256, 3).iter().map(|texel| texel[2])));
    let atlas = b.gpu.texture(ImageInfo::texture(Format::R8_UNORM, 256, 256), &coverage);
    let (vertex, fragment) = (glsl!("glyph".vert), glsl!("glyph".frag));
    let graphics = Graphics { blend: Blend::Alpha, ..Graphics::new(&vertex, &fragment) };
    let pipeline = b.graphics(&graphics, &[Sampled(&atlas, b.gpu.sampler(Mode::CLAMP_TO_EDGE))]);
    let ImageInfo { width, height, .. } = frame.info;
    let draw = |cmd: &Recorder| {
        cmd.bind(&pipeline);
        for (x, y) in (0..height).step_by(16).flat_map(|y| (0..width).step_by(320).map(move |x| (x, y))) {
            let extent = vk::Extent2D { width: (width - x).min(310), height: (height - y).min(16) };
            cmd.scissor(vk::Rect2D { offset: vk::Offset2D { x: x as i32, y: y as i32 }, extent });
            cmd.push(&pipeline, &[x, y, width, height].map(|pixels| pixels as f32));
            cmd.draw(6 * extent.width.div_ceil(9), 1);
        }
    };
    b.pass(frame, None, draw)
}

/// Marches through a three-dimensional texture.
fn volume(b: &Bench) -> Case<'_> {
    let (frame, side) = (target(b, COLOR), b.size(8, 64));
    let slice = pattern(side, 0);
    let density = (0..side as usize).flat_map(|z| slice.iter().map(move |texel| texel[z / 8 % 4]));
    let info = ImageInfo { layers: side, stack: Stack::Volume, ..ImageInfo::texture(Format::R8_UNORM, side, side) };
    let cloud = b.gpu.texture(info, &density.collect::<Vec<_>>());
    let bindings = [Sampled(&cloud, b.gpu.sampler(Mode::CLAMP_TO_EDGE))];
    let pipeline = full_screen(b, &glsl!("volume".frag), COLOR, Blend::Off, &bindings);
    b.case(|cmd| cover(cmd, &pipeline, &frame)).frame(frame)
}

/// Screen-space ambient occlusion from the depth buffer, then anti-aliasing by luminance.
fn occlusion(b: &Bench) -> Case<'_> {
    let ([frame, lit, shaded], depth) = ([(); 3].map(|()| target(b, COLOR)), target(b, DEPTH));
    let (scene, linear) = (Scene::new(b, 16), b.gpu.sampler(Mode::CLAMP_TO_EDGE));
    let nearest = b.gpu.sampler_with(Mode::CLAMP_TO_EDGE, |info| {
        info.mag_filter(vk::Filter::NEAREST).min_filter(vk::Filter::NEAREST).mipmap_mode(vk::SamplerMipmapMode::NEAREST)
    });
    let light = b.graphics(&solid(&glsl!("mesh".vert), &glsl!("lambert".frag)), &[Uniform(&scene.views)]);
    let bindings = [Sampled(&lit, linear), Sampled(&depth, nearest)];
    let darken = full_screen(b, &glsl!("occlusion".frag), COLOR, Blend::Off, &bindings);
    let smooth = full_screen(b, &glsl!("smooth_edges".frag), COLOR, Blend::Off, &[Sampled(&shaded, linear)]);
    let case = b.case(|cmd| {
        cmd.render(Targets::cleared(&[&lit], Some(&depth)), || scene.draw(cmd, &light));
        cover(cmd, &darken, &shaded);
        cover(cmd, &smooth, &frame);
    });
    case.frame(frame)
}

/// Additive particles in half floats, then a chain of ever smaller passes that makes them glow.
fn sparks(b: &Bench) -> Case<'_> {
    let (frame, bright, sampler) = (target(b, COLOR), target(b, HDR), b.gpu.sampler(Mode::CLAMP_TO_EDGE));
    let count = b.size(100, 10_000);
    let (places, vertex, fragment) =
        (b.gpu.buffer(&random_floats(1, 8 * count)), glsl!("sprite".vert), glsl!("spark".frag));
    let topology = vk::PrimitiveTopology::TRIANGLE_STRIP;
    let graphics = Graphics { blend: Blend::Add, colors: &[HDR], topology, ..Graphics::new(&vertex, &fragment) };
    let emit = b.graphics(&graphics, &[Storage(&places)]);
    let level = |level| b.gpu.image(ImageInfo::target(HDR, frame.info.width >> level, frame.info.height >> level));
    let chain: Vec<_> = [bright].into_iter().chain((1..5).map(level)).collect();
    let shrink = full_screen(b, &glsl!("shrink".frag), HDR, Blend::Off, &[Sampled(&bright, sampler)]);
    let steps: Vec<_> = chain.iter().map(|image| b.gpu.rebind(&shrink, &[Sampled(image, sampler)])).collect();
    let bindings = [Sampled(&bright, sampler), Sampled(&chain[4], sampler)];
    let combine = full_screen(b, &glsl!("tone_map".frag), COLOR, Blend::Off, &bindings);
    let case = b.case(|cmd| {
        cmd.render(Targets::cleared(&[&bright], None), || {
            cmd.bind(&emit);
            cmd.draw(4, count as u32);
        });
        steps.iter().zip(&chain[1..]).for_each(|(step, image)| cover(cmd, step, image));
        cover(cmd, &combine, &frame);
    });
    case.frame(frame)
}

/// Tessellated patches, raised by a height map.
fn terrain(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 6));
    let patches =
        Mesh::surface(&b.gpu, [b.size(2, 16); 2], |u, v| ([1.0 - 2.0 * u, 0.0, 2.0 * v - 1.0], [0.0, 1.0, 0.0]));
    let (heights, sampler) = (texture(b, COLOR, 256, 0), b.gpu.sampler(Mode::REPEAT));
    let (vertex, fragment) = (glsl!("mesh".vert), glsl!("textured".frag));
    let (control, evaluation) = (glsl!("terrain".tesc), glsl!("terrain".tese));
    let graphics = Graphics {
        other_stages: &[
            (vk::ShaderStageFlags::TESSELLATION_CONTROL, &control),
            (vk::ShaderStageFlags::TESSELLATION_EVALUATION, &evaluation),
        ],
        topology: vk::PrimitiveTopology::PATCH_LIST,
        cull: vk::CullModeFlags::NONE,
        ..solid(&vertex, &fragment)
    };
    let pipeline = b.graphics(&graphics, &[Uniform(&scene.views), Sampled(&heights, sampler)]);
    let draw = |cmd: &Recorder| {
        cmd.bind(&pipeline);
        cmd.push(&pipeline, &[0.0f32, 0.0, 0.0, 7.0]);
        patches.draw(cmd, 1);
    };
    b.pass(frame, Some(&depth), draw)
}
