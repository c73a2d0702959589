//! Frames built on the rendering techniques of games and players, each checked against the peers' picture.

use ash::vk::{self, Format, SamplerAddressMode as Mode};
use cranepipe_client::Binding::{Sampled, Storage, Uniform};
use cranepipe_client::{Binding, Blend, Graphics, ImageInfo, Recorder, Targets};

use crate::graphics::{COLOR, DEPTH, HDR, Scene, cover, full_screen, pattern, screen, solid, target, texture};
use crate::workload::{Bench, Case, Group, Workload, glsl, random_floats, random_words, workloads};

pub fn workloads() -> Vec<Workload> {
    let frames = |group| {
        workloads![group;
            msaa_srgb, anisotropic, compressed, parallax, tiled_lights, temporal, video, widgets, billboards, materials,
        ]
    };
    [frames(Group::Graphics), frames(Group::Thumbnail)].concat()
}

fn shaded_scene<'a>(b: &'a Bench, fragment: &[u32], bindings: &[Binding]) -> Case<'a> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 20));
    let pipeline = b.graphics(&solid(&glsl!("mesh".vert), fragment), &[&[Uniform(&scene.views)], bindings].concat());
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

/// What most engines do by default: four samples of an sRGB target, resolved at the end of the pass.
fn msaa_srgb(b: &Bench) -> Case<'_> {
    const SRGB: Format = Format::R8G8B8A8_SRGB;
    let (frame, scene) = (target(b, SRGB), Scene::new(b, 20));
    let [color, depth] = [SRGB, DEPTH].map(|format| b.gpu.image(ImageInfo { samples: 4, ..screen(b, format) }));
    let (image, vertex, fragment) = (texture(b, SRGB, 512, 0), glsl!("mesh".vert), glsl!("phong".frag));
    let graphics = Graphics { samples: 4, colors: &[SRGB], ..solid(&vertex, &fragment) };
    let pipeline = b.graphics(&graphics, &[Uniform(&scene.views), Sampled(&image, b.gpu.sampler(Mode::REPEAT))]);
    let colors = [&color];
    let targets = Targets { resolve: Some(&frame), ..Targets::cleared(&colors, Some(&depth)) };
    b.case(|cmd| cmd.render(targets, || scene.draw(cmd, &pipeline))).frame(frame)
}

fn anisotropic(b: &Bench) -> Case<'_> {
    let sampler = b.gpu.sampler_with(Mode::REPEAT, |info| info.anisotropy_enable(true).max_anisotropy(8.0));
    shaded_scene(b, &glsl!("textured".frag), &[Sampled(&texture(b, COLOR, 1024, 0), sampler)])
}

fn compressed(b: &Bench) -> Case<'_> {
    let side = b.size(32, 512);
    let blocks = random_words(1, (side * side / 4) as usize);
    let image = b.gpu.texture(ImageInfo::texture(Format::BC3_UNORM_BLOCK, side, side), &blocks);
    shaded_scene(b, &glsl!("phong".frag), &[Sampled(&image, b.gpu.sampler(Mode::REPEAT))])
}

/// Each pixel steps through a height map until it is below the surface.
fn parallax(b: &Bench) -> Case<'_> {
    let (heights, albedo, sampler) =
        (texture(b, COLOR, 256, 0), texture(b, COLOR, 512, 1), b.gpu.sampler(Mode::REPEAT));
    shaded_scene(b, &glsl!("parallax".frag), &[Sampled(&heights, sampler), Sampled(&albedo, sampler)])
}

/// Each part of the screen has its own list of lights.
fn tiled_lights(b: &Bench) -> Case<'_> {
    let (lights, lists) = (b.gpu.buffer(&random_floats(1, 8 * 256)), b.gpu.buffer(&random_words(2, 16 * 64 * 64)));
    shaded_scene(b, &glsl!("tiled_lights".frag), &[Storage(&lights), Storage(&lists)])
}

/// Temporal anti-aliasing in half floats: a bicubic read of the last frame, clamped to this one's neighbourhood.
fn temporal(b: &Bench) -> Case<'_> {
    let ([current, history, blended], frame) = ([(); 3].map(|()| target(b, HDR)), target(b, COLOR));
    let (source, sampler) = (texture(b, COLOR, 256, 0), b.gpu.sampler(Mode::CLAMP_TO_EDGE));
    b.gpu.run(|cmd| [&current, &history].into_iter().for_each(|image| cmd.blit(&source, 0, image, 0)));
    let bindings = [Sampled(&current, sampler), Sampled(&history, sampler)];
    let pipeline = full_screen(b, &glsl!("temporal".frag), HDR, Blend::Off, &bindings);
    let case = b.case(|cmd| {
        cover(cmd, &pipeline, &blended);
        cmd.blit(&blended, 0, &frame, 0);
    });
    case.frame(frame)
}

/// Scales a picture in a luma and a chroma plane to the frame.
fn video(b: &Bench) -> Case<'_> {
    let (frame, sampler) = (target(b, COLOR), b.gpu.sampler(Mode::CLAMP_TO_EDGE));
    let side = frame.info.height * 2 / 3;
    let luma = Vec::from_iter(pattern(side, 0).iter().map(|texel| texel[2]));
    let chroma = Vec::from_iter(pattern(side / 2, 1).iter().map(|texel| [texel[0], texel[1]]));
    let luma = b.gpu.texture(ImageInfo::texture(Format::R8_UNORM, side, side), &luma);
    let chroma = b.gpu.texture(ImageInfo::texture(Format::R8G8_UNORM, side / 2, side / 2), &chroma);
    let bindings = [Sampled(&luma, sampler), Sampled(&chroma, sampler)];
    let pipeline = full_screen(b, &glsl!("video".frag), COLOR, Blend::Off, &bindings);
    b.case(|cmd| cover(cmd, &pipeline, &frame)).frame(frame)
}

/// Rounded boxes with borders and shadows, from distance functions.
fn widgets(b: &Bench) -> Case<'_> {
    let (frame, count) = (target(b, COLOR), b.size(8, 600));
    let (boxes, vertex, fragment) =
        (b.gpu.buffer(&random_floats(1, 8 * count)), glsl!("widget".vert), glsl!("widget".frag));
    let topology = vk::PrimitiveTopology::TRIANGLE_STRIP;
    let graphics = Graphics { blend: Blend::Alpha, topology, ..Graphics::new(&vertex, &fragment) };
    let pipeline = b.graphics(&graphics, &[Storage(&boxes)]);
    let draw = |cmd: &Recorder| {
        cmd.bind(&pipeline);
        cmd.draw(4, count as u32);
    };
    b.pass(frame, None, draw)
}

/// A geometry shader turns each vertex of the scene into a small square.
fn billboards(b: &Bench) -> Case<'_> {
    // SAFETY: the instance is live.
    let features = unsafe { b.gpu.instance.get_physical_device_features(b.gpu.physical) };
    assert!(features.geometry_shader == vk::TRUE, "the driver has no geometry shaders");
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 12));
    let (vertex, geometry, fragment) = (glsl!("mesh".vert), glsl!("billboard".geom), glsl!("lambert".frag));
    let graphics = Graphics {
        other_stages: &[(vk::ShaderStageFlags::GEOMETRY, &geometry)],
        topology: vk::PrimitiveTopology::POINT_LIST,
        cull: vk::CullModeFlags::NONE,
        ..solid(&vertex, &fragment)
    };
    let pipeline = b.graphics(&graphics, &[Uniform(&scene.views)]);
    b.pass(frame, Some(&depth), |cmd| scene.draw(cmd, &pipeline))
}

/// Every draw changes the pipeline.
fn materials(b: &Bench) -> Case<'_> {
    let (frame, depth, scene) = (target(b, COLOR), target(b, DEPTH), Scene::new(b, 6));
    let (image, sampler) = (texture(b, COLOR, 128, 0), b.gpu.sampler(Mode::REPEAT));
    let (vertex, fragments) =
        (glsl!("mesh".vert), [glsl!("textured".frag), glsl!("lambert".frag), glsl!("phong".frag)]);
    let bindings = [Uniform(&scene.views), Sampled(&image, sampler)];
    let material = |number: usize| b.graphics(&solid(&vertex, &fragments[number % 3]), &bindings);
    let pipelines: Vec<_> = (0..b.size(3, 24)).map(material).collect();
    let draw = |cmd: &Recorder| {
        for (random, pipeline) in random_floats(1, 3 * b.size(3, 1500)).chunks(3).zip(pipelines.iter().cycle()) {
            cmd.bind(pipeline);
            cmd.push(pipeline, &[random[0] * 12.0 - 6.0, random[1], random[2] * 9.0 - 5.0, 0.15]);
            scene.sphere.draw(cmd, 1);
        }
    };
    b.pass(frame, Some(&depth), draw)
}
