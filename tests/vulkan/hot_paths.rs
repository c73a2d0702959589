//! What the driver does only once work has proved hot must give the bits that it gave before.

use ash::vk::{self, Format, SamplerAddressMode as Mode};
use cranepipe_client::Binding::{Sampled, SampledArray, Storage};
use cranepipe_client::{Binding, Gpu, Graphics, Image, ImageInfo, Targets, shader};

use crate::support::{at_every_width, compute_shader, gpu, in_child};

const POINTS: u32 = 1024;

fn noise(gpu: &Gpu, format: Format, [width, height]: [u32; 2], seed: u64) -> Image {
    let mut random = fastrand::Rng::with_seed(seed);
    let texels: Vec<u32> = (0..width * height).map(|_| random.u32(..)).collect();
    gpu.texture(ImageInfo::texture(format, width, height).with_mips(), &texels)
}

/// Evaluates `lookup`, an expression in `vec4 p`, through routines and then inlined.
fn assert_inlining_changes_nothing(gpu: &Gpu, declarations: &str, lookup: &str, images: &[Binding]) {
    let code = compute_shader(&format!(
        "#extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Points {{ vec4 points[{POINTS}], results[]; }};
        {declarations}
        void main() {{
            if (gl_GlobalInvocationID.x >= {POINTS}) return;
            vec4 p = points[gl_GlobalInvocationID.x];
            results[gl_GlobalInvocationID.x] = {lookup};
        }}"
    ));
    let mut random = fastrand::Rng::with_seed(1);
    let buffer = gpu.buffer(&(0..8 * POINTS).map(|_| random.f32()).collect::<Vec<_>>());
    let pipeline = gpu.compute(&code, &[&[Storage(&buffer)], images].concat());
    let [called, inlined] = [POINTS, 1 << 20].map(|invocations| {
        gpu.run(|cmd| cmd.dispatch(&pipeline, [invocations / 64, 1, 1]));
        buffer.read::<u32>().split_off(4 * POINTS as usize)
    });
    assert!(called.iter().filter(|&&word| word != 0).count() > 2 * POINTS as usize);
    assert!(called == inlined, "{lookup}");
}

#[test]
fn maps_at_the_same_coordinates_share_only_what_their_sizes_and_samplers_allow() {
    at_every_width(|| {
        let gpu = gpu();
        let maps = [
            noise(&gpu, Format::R8G8B8A8_SRGB, [32, 20], 1),
            noise(&gpu, Format::R8G8B8A8_UNORM, [20, 32], 2),
            noise(&gpu, Format::R16G16_UNORM, [32, 20], 3),
            noise(&gpu, Format::B8G8R8A8_UNORM, [32, 20], 4),
        ];
        let (plain, biased) =
            (gpu.sampler(Mode::REPEAT), gpu.sampler_with(Mode::REPEAT, |info| info.mip_lod_bias(1.0)));
        let images: Vec<_> =
            maps.iter().zip([plain, plain, plain, biased]).map(|(map, with)| Sampled(map, with)).collect();
        let declarations: String = (1..5).map(|n| format!("layout(binding = {n}) uniform sampler2D map{n};")).collect();
        let terms: Vec<_> = (1..5).map(|n| format!("{n} * textureLod(map{n}, p.xy, p.z)")).collect();
        assert_inlining_changes_nothing(&gpu, &declarations, &terms.join(" + "), &images);
    });
}

#[test]
fn lanes_pick_from_an_array_of_mixed_images_and_past_its_end() {
    at_every_width(|| {
        let gpu = gpu();
        let formats = [Format::R8G8B8A8_UNORM, Format::R8G8B8A8_UNORM, Format::R16G16_UNORM];
        let images: Vec<_> = (0..6).map(|n| noise(&gpu, formats[n % 3], [8 + n as u32, 16], n as u64)).collect();
        let picked = "images[nonuniformEXT(int(p.w * 7.0))]";
        let lookup = format!("textureLod({picked}, p.xy, p.z * 3.0) + vec4(textureSize({picked}, 0), 0, 0)");
        let declarations = "layout(binding = 1) uniform sampler2D images[6];";
        assert_inlining_changes_nothing(
            &gpu,
            declarations,
            &lookup,
            &[SampledArray(&images, gpu.sampler(Mode::REPEAT))],
        );
    });
}

/// Layers at a few depths, so that many tie, each of its own colour.
fn assert_prepass_changes_nothing(gpu: &Gpu, format: Format, samples: u32, compare: vk::CompareOp) {
    let vertex = shader::glsl(
        "vert",
        "#version 460
        layout(location = 0) flat out float layer;
        void main() {
            layer = gl_InstanceIndex;
            vec2 corner = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 3.0 - 1.2 + 0.4 * sin(layer * vec2(1, 2));
            gl_Position = vec4(corner, 0.9 - 0.1 * (gl_InstanceIndex / 2) + (gl_InstanceIndex % 3 / 2) * 0.1 * corner.x, 1);
        }",
    );
    let fragment = shader::glsl(
        "frag",
        "#version 460
        layout(location = 0) flat in float layer;
        layout(location = 0) out vec4 color;
        void main() { for (int i = 0; i < 2; i++) color[i] = fract(layer / (7.0 + i)); color.ba = vec2(1); }",
    );
    let target = |format, samples| gpu.image(ImageInfo { samples, ..ImageInfo::target(format, 90, 70) });
    let [color, resolved] = [samples, 1].map(|samples| target(Format::R8G8B8A8_UNORM, samples));
    let dynamic = &[vk::DynamicState::DEPTH_COMPARE_OP];
    let pipeline =
        gpu.graphics(&Graphics { depth: format, samples, dynamic, ..Graphics::new(&vertex, &fragment) }, &[]);
    let (colors, depth) = ([&color], target(format, samples));
    let targets = Targets { resolve: (samples > 1).then_some(&resolved), ..Targets::cleared(&colors, Some(&depth)) };
    let commands = gpu.record(|cmd| {
        cmd.render(targets, || {
            cmd.bind(&pipeline);
            // SAFETY: the command buffer is recording.
            unsafe { gpu.device.cmd_set_depth_compare_op(cmd.handle, compare) };
            cmd.draw(3, 12);
        });
    });
    let frame = |_| {
        gpu.submit(&commands);
        gpu.download::<u32>(targets.resolve.unwrap_or(&color))
    };
    let frames: Vec<_> = (0..80).map(frame).collect();
    assert!(frames[0].iter().collect::<std::collections::HashSet<_>>().len() > 3);
    assert!(frames.iter().all(|frame| *frame == frames[0]), "{format:?}");
}

#[test]
fn a_depth_prepass_keeps_every_winner_and_every_tie() {
    for (format, samples, compare) in [
        (Format::D32_SFLOAT, 1, vk::CompareOp::LESS),
        (Format::D16_UNORM, 4, vk::CompareOp::LESS_OR_EQUAL),
        (Format::X8_D24_UNORM_PACK32, 1, vk::CompareOp::LESS),
    ] {
        let variables = [("CRANEPIPE_THREADS", "1"), ("CRANEPIPE_DEBUG", "ir")];
        let stderr = in_child(&variables, || assert_prepass_changes_nothing(&gpu(), format, samples, compare));
        assert!(stderr.is_empty() || stderr.contains("IR of depth"), "no pre-pass ran");
    }
}

#[test]
fn each_addition_to_a_shared_counter_gets_its_own_range() {
    let source = "layout(local_size_x = 100) in;
        void main() {
            uint id = gl_GlobalInvocationID.x;
            if (id % 3 != 0 && id / 16 % 4 != 1 && id / 100 != 2) data[id + 1] = atomicAdd(data[0], id % 5 + 1) + 1;
        }";
    let words = crate::support::run_on_words(source, &[0; 4001], [40, 1, 1]);
    let mut ranges: Vec<_> =
        (0..).zip(&words[1..]).filter(|(_, start)| **start > 0).map(|(id, start)| (start - 1, id % 5 + 1)).collect();
    assert_eq!(ranges.len(), (0..4000).filter(|id| id % 3 != 0 && id / 16 % 4 != 1 && id / 100 != 2).count());
    ranges.sort_unstable();
    assert_eq!(
        ranges.iter().try_fold(0, |end, &(start, length)| (start == end).then_some(end + length)),
        Some(words[0])
    );
}
