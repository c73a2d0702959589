//! `cranepipe demo`: a compute shader that prints, and a picture, on the driver inside this program.
//!
//! Each `.spv` file here is `glslangValidator --target-env vulkan1.3 -g NAME -o NAME.spv`.

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use ash::vk::{self, Format, SamplerAddressMode};
use cranepipe_client::Binding::{Sampled, Storage};
use cranepipe_client::scene::{Mesh, texels};
use cranepipe_client::shader::words;
use cranepipe_client::{Gpu, Graphics, Image, ImageInfo, Pipeline, Recorder, Targets, write_png};

const SIZE: (u32, u32) = (960, 540);
const COLOR: Format = Format::R8G8B8A8_SRGB;
const DEPTH: Format = Format::D32_SFLOAT;

#[derive(clap::Args)]
pub struct Options {
    /// Where to write the picture
    #[arg(short, long, default_value = "demo.png", value_name = "FILE")]
    output: PathBuf,
}

pub fn run(options: &Options) -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::try_new(cranepipe::api::in_process(), Default::default())?;
    println!("Device: {}", gpu.properties().device_name_as_c_str()?.to_string_lossy());
    count_primes(&gpu)?;
    let pixels = render(&gpu)?;
    let path = &options.output;
    write_png(path, SIZE.0, SIZE.1, &pixels).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    println!("Wrote {}", path.display());
    Ok(())
}

fn count_primes(gpu: &Gpu) -> Result<(), vk::Result> {
    let (start, total) = (Instant::now(), gpu.buffer(&[0u32]));
    let pipeline = gpu.try_compute(&words(include_bytes!("primes.comp.spv")), &[Storage(&total)], |info| info)?;
    gpu.set_name(pipeline.handle, c"primes");
    gpu.try_submit(&gpu.record(|cmd| cmd.dispatch(&pipeline, [4, 1, 1])))?;
    println!("Counted {} primes below 1,000,000 in {:.1?}", total.read::<u32>()[0], start.elapsed());
    Ok(())
}

fn render(gpu: &Gpu) -> Result<Vec<[u8; 4]>, vk::Result> {
    let screen = |format, samples| gpu.image(ImageInfo { samples, ..ImageInfo::target(format, SIZE.0, SIZE.1) });
    let (frame, color, depth) = (screen(COLOR, 1), screen(COLOR, 4), screen(DEPTH, 4));
    let (shadow_map, tiles) = (gpu.image(ImageInfo::target(DEPTH, 1024, 1024)), tiles(gpu));
    let repeat = gpu.sampler_with(SamplerAddressMode::REPEAT, |info| info.anisotropy_enable(true).max_anisotropy(8.0));
    let compare = gpu.sampler_with(SamplerAddressMode::CLAMP_TO_EDGE, |info| {
        info.compare_enable(true).compare_op(vk::CompareOp::LESS)
    });
    let (vertex, fragment) = (words(include_bytes!("scene.vert.spv")), words(include_bytes!("scene.frag.spv")));
    let solid = Graphics { attributes: Mesh::ATTRIBUTES, depth: DEPTH, ..Graphics::new(&vertex, &fragment) };
    let cast = gpu.try_graphics(&Graphics { fragment: &[], colors: &[], ..solid }, &[])?;
    let bindings = [Sampled(&tiles, repeat), Sampled(&shadow_map, compare)];
    let shade = gpu.try_graphics(&Graphics { colors: &[COLOR], samples: 4, ..solid }, &bindings)?;
    let meshes = [Mesh::torus(gpu, 96), Mesh::sphere(gpu, 64), Mesh::floor(gpu)];
    let commands = gpu.record(|cmd| {
        cmd.render(Targets::cleared(&[], Some(&shadow_map)), || draw_objects(cmd, &cast, &meshes, true));
        let targets = Targets {
            colors: &[&color],
            depth: Some(&depth),
            resolve: Some(&frame),
            clear: Some([0.55, 0.68, 0.85, 1.0]),
        };
        cmd.render(targets, || draw_objects(cmd, &shade, &meshes, false));
    });
    for when in ["with compilation", "again"] {
        let start = Instant::now();
        gpu.try_submit(&commands)?;
        println!("Rendered {}x{} {when} in {:.1?}", SIZE.0, SIZE.1, start.elapsed());
    }
    Ok(gpu.download(&frame))
}

fn tiles(gpu: &Gpu) -> Image {
    let tile = |u: f32, v: f32| {
        let joint = [u, v].iter().any(|x| (x * 2.0).fract() < 0.04);
        let shade = if joint {
            0.45
        } else if (u < 0.5) == (v < 0.5) {
            1.0
        } else {
            0.8
        };
        [shade, shade, shade, 1.0]
    };
    gpu.texture(ImageInfo::texture(COLOR, 256, 256).with_mips(), &texels(256, tile))
}

fn draw_objects(cmd: &Recorder, pipeline: &Pipeline, [torus, sphere, floor]: &[Mesh; 3], from_sun: bool) {
    // The origin and scale, the colour and tilt, and how often the texture repeats.
    let objects = [
        (torus, [0.0, 1.5, 0.0, 1.7], [0.95, 0.42, 0.08, 1.0], [12.0, 4.0]),
        (sphere, [-2.9, 0.9, 0.4, 0.9], [0.1, 0.35, 0.85, 0.3], [6.0, 3.0]),
        (sphere, [2.5, 0.6, 1.4, 0.6], [0.15, 0.65, 0.3, -0.4], [4.0, 2.0]),
        (floor, [0.0, 0.0, 0.0, 60.0], [0.75, 0.73, 0.7, 0.0], [60.0, 60.0]),
    ];
    cmd.bind(pipeline);
    for (mesh, place, look, [u, v]) in objects {
        cmd.push(pipeline, &[place, look, [u, v, f32::from(from_sun), 0.0]]);
        mesh.draw(cmd, 1);
    }
}
