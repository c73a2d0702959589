//! Sampling, against the specification's formulas in plain floating point.

use ash::vk::{self, Filter, Format, SamplerAddressMode as Mode};
use cranepipe_client::Binding::{Sampled, Storage};
use cranepipe_client::{Gpu, Image, ImageInfo};

use crate::support::{at_every_width, compute_shader, gpu};

type Texel = [f32; 4];

/// The value of `lookup`, a GLSL expression in `image` and `vec4 p`, at each point. `extra` samples make the shader
/// large enough to call routines; with none, the sampling code is inlined.
fn evaluate(
    gpu: &Gpu,
    image: (&Image, vk::Sampler),
    kind: &str,
    lookup: &str,
    points: &[Texel],
    extra: usize,
) -> Vec<Texel> {
    let padding = format!("if (p.w > 1e9) result += vec4({lookup});").repeat(extra);
    let code = compute_shader(&format!(
        "layout(local_size_x = 32) in;
        layout(binding = 0) buffer Points {{ vec4 points[]; }};
        layout(binding = 1) uniform {kind} image;
        void main() {{
            vec4 p = points[gl_GlobalInvocationID.x], result = vec4({lookup});
            {padding}
            points[gl_GlobalInvocationID.x] = result;
        }}"
    ));
    let buffer = gpu.buffer(points);
    let pipeline = gpu.compute(&code, &[Storage(&buffer), Sampled(image.0, image.1)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [points.len().div_ceil(32) as u32, 1, 1]));
    buffer.read()
}

fn assert_close(got: &[Texel], expected: &[Texel], tolerance: f32, context: &str) {
    assert_eq!(got.len(), expected.len());
    for (index, (got, expected)) in got.iter().zip(expected).enumerate() {
        let is_close = got.iter().zip(expected).all(|(got, expected)| (got - expected).abs() <= tolerance);
        assert!(is_close, "{context}, point {index}: {got:?} is not {expected:?}");
    }
}

fn wrap(index: i32, size: i32, mode: Mode) -> Option<i32> {
    let mirror = |index: i32| if index < 0 { -1 - index } else { index };
    match mode {
        Mode::REPEAT => Some(index.rem_euclid(size)),
        Mode::MIRRORED_REPEAT => Some(size - 1 - mirror(index.rem_euclid(2 * size) - size)),
        Mode::MIRROR_CLAMP_TO_EDGE => Some(mirror(index).min(size - 1)),
        Mode::CLAMP_TO_EDGE => Some(index.clamp(0, size - 1)),
        _ => (0..size).contains(&index).then_some(index),
    }
}

fn bilinear(texels: &[Texel], [width, height]: [i32; 2], mode: Mode, [s, t, ..]: Texel) -> Texel {
    let (u, v) = (s * width as f32 - 0.5, t * height as f32 - 0.5);
    let mut sum = [0.0; 4];
    for (x, y) in [(0.0, 0.0), (1.0, 0.0), (0.0, 1.0), (1.0, 1.0)].map(|(x, y)| (u.floor() + x, v.floor() + y)) {
        if let (Some(i), Some(j)) = (wrap(x as i32, width, mode), wrap(y as i32, height, mode)) {
            let weight = (1.0 - (u - x).abs()) * (1.0 - (v - y).abs());
            sum = std::array::from_fn(|c| sum[c] + weight * texels[(j * width + i) as usize][c]);
        }
    }
    sum
}

#[test]
fn bilinear_filtering_follows_every_address_mode_inlined_or_called() {
    at_every_width(|| {
        let (gpu, mut random) = (gpu(), fastrand::Rng::with_seed(3));
        let bytes: Vec<[u8; 4]> = (0..7 * 5).map(|_| random.u32(..).to_le_bytes()).collect();
        let texels: Vec<Texel> = bytes.iter().map(|texel| texel.map(|byte| f32::from(byte) / 255.0)).collect();
        let points: Vec<Texel> = (0..90).map(|_| [(); 4].map(|()| random.f32() * 5.0 - 2.0)).collect();
        let images = [
            gpu.texture(ImageInfo::texture(Format::R8G8B8A8_UNORM, 7, 5), &bytes),
            gpu.texture(ImageInfo::texture(Format::R32G32B32A32_SFLOAT, 7, 5), &texels),
        ];
        for (mode, image) in (0..5).map(Mode::from_raw).zip([0, 1, 0, 0, 1]) {
            let image = (&images[image], gpu.sampler(mode));
            let [inlined, called] =
                [0, 2].map(|extra| evaluate(&gpu, image, "sampler2D", "textureLod(image, p.xy, 0)", &points, extra));
            let expected: Vec<_> = points.iter().map(|&point| bilinear(&texels, [7, 5], mode, point)).collect();
            assert_close(&inlined, &expected, 0.005, &format!("{mode:?}"));
            assert_eq!(inlined, called);
        }
    });
}

/// Level `n` of 16x16 texels is the constant `n`, in red.
fn numbered_levels(gpu: &Gpu) -> Image {
    let image = gpu.image(ImageInfo::texture(Format::R32_SFLOAT, 16, 16).with_mips());
    for level in 0..5 {
        let texel = gpu.texture(ImageInfo::texture(Format::R32_SFLOAT, 1, 1), &[level as f32]);
        gpu.run(|cmd| cmd.blit(&texel, 0, &image, level));
    }
    image
}

#[test]
fn each_lane_gets_its_own_level() {
    let gpu = gpu();
    let image = numbered_levels(&gpu);
    let points: Vec<Texel> = (0..40).map(|lane| [0.3, 0.6, (lane * 7 % 24) as f32 / 4.0 - 0.875, 0.0]).collect();
    let check = |sampler, lookup: &str, level: fn(f32) -> f32| {
        let expected: Vec<_> = points.iter().map(|point| [level(point[2]), 0.0, 0.0, 1.0]).collect();
        assert_close(&evaluate(&gpu, (&image, sampler), "sampler2D", lookup, &points, 0), &expected, 0.005, lookup);
    };
    let trilinear = gpu.sampler(Mode::REPEAT);
    let nearest = gpu.sampler_with(Mode::REPEAT, |info| {
        info.mipmap_mode(vk::SamplerMipmapMode::NEAREST).min_filter(Filter::NEAREST)
    });
    let anisotropic = gpu.sampler_with(Mode::REPEAT, |info| info.anisotropy_enable(true).max_anisotropy(4.0));
    let stretched = "textureGrad(image, p.xy, vec2(exp2(p.z) / 16, 0), vec2(0))";
    check(trilinear, "textureLod(image, p.xy, p.z)", |lod| lod.clamp(0.0, 4.0));
    check(nearest, "textureLod(image, p.xy, p.z)", |lod| lod.clamp(0.0, 4.0).round());
    check(trilinear, stretched, |lod| lod.clamp(0.0, 4.0));
    check(anisotropic, stretched, |lod| (lod - 2.0).clamp(0.0, 4.0));
    check(trilinear, "texelFetch(image, ivec2(0), int(floor(p.z)))", |lod| if lod < 0.0 { 0.0 } else { lod.floor() });
}

#[test]
fn a_constant_colour_is_filtered_exactly_at_any_coordinate() {
    let gpu = gpu();
    let image =
        gpu.texture(ImageInfo::texture(Format::B8G8R8A8_UNORM, 12, 9).with_mips(), &[[0u8, 255, 0, 255]; 12 * 9]);
    let values = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 3e38, -1e-9, 0.37, 1.0, -7e9];
    let points: Vec<Texel> =
        (0..64).map(|index| [values[index % 8], values[index / 8], values[index % 7], 0.0]).collect();
    for mode in [Mode::REPEAT, Mode::MIRRORED_REPEAT, Mode::CLAMP_TO_EDGE] {
        let got = evaluate(&gpu, (&image, gpu.sampler(mode)), "sampler2D", "textureLod(image, p.xy, p.z)", &points, 0);
        assert_eq!(got, [[0.0, 1.0, 0.0, 1.0]; 64], "{mode:?}");
    }
}

#[test]
fn an_infinite_texel_spreads_only_as_far_as_it_has_weight() {
    const INFINITY: f32 = f32::INFINITY;
    let gpu = gpu();
    let row = [1.0, INFINITY, 3.0, 5.0].map(|value| half::f16::from_f32(value).to_bits());
    let image = gpu.texture(ImageInfo::texture(Format::R16_SFLOAT, 4, 2), &[row; 2]);
    let points = [0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 3.5].map(|x| [x / 4.0, 0.5, 0.0, 0.0]);
    let got =
        evaluate(&gpu, (&image, gpu.sampler(Mode::CLAMP_TO_EDGE)), "sampler2D", "texture(image, p.xy)", &points, 0);
    assert_eq!(Vec::from_iter(got.iter().map(|texel| texel[0])), [1.0, INFINITY, INFINITY, INFINITY, 3.0, 4.0, 5.0]);
}

#[test]
fn gathers_and_comparisons_see_each_texel() {
    let gpu = gpu();
    let image = gpu.texture(ImageInfo::texture(Format::D32_SFLOAT, 2, 2), &[0.125f32, 0.25, 0.5, 0.75]);
    let plain = (&image, gpu.sampler(Mode::CLAMP_TO_EDGE));
    let shadow = (
        &image,
        gpu.sampler_with(Mode::CLAMP_TO_EDGE, |info| info.compare_enable(true).compare_op(vk::CompareOp::LESS)),
    );
    let centre = [[0.5, 0.5, 0.2, 0.0]];
    assert_eq!(
        evaluate(&gpu, plain, "sampler2D", "textureGather(image, p.xy)", &centre, 0),
        [[0.5, 0.75, 0.25, 0.125]]
    );
    assert_eq!(
        evaluate(&gpu, plain, "sampler2D", "textureGatherOffset(image, p.xy, ivec2(-1, 0))", &centre, 0),
        [[0.5, 0.5, 0.125, 0.125]]
    );
    assert_eq!(evaluate(&gpu, shadow, "sampler2DShadow", "textureLod(image, p.xyz, 0)", &centre, 0), [[0.75; 4]]);
}

#[test]
fn compressed_images_are_sampled_whether_or_not_they_keep_a_decoded_copy() {
    let gpu = gpu();
    let (red, blue) = ([0xf800u16, 0, 0, 0], [0x001fu16, 0, 0, 0]);
    for usage in [vk::ImageUsageFlags::empty(), vk::ImageUsageFlags::STORAGE] {
        let image =
            gpu.texture(ImageInfo { usage, ..ImageInfo::texture(Format::BC1_RGB_UNORM_BLOCK, 6, 3) }, &[red, blue]);
        let points = [[0.1, 0.5, 0.0, 0.0], [4.0 / 6.0, 0.5, 0.0, 0.0], [0.95, 0.9, 0.0, 0.0]];
        let got = evaluate(
            &gpu,
            (&image, gpu.sampler(Mode::CLAMP_TO_EDGE)),
            "sampler2D",
            "textureLod(image, p.xy, 0)",
            &points,
            0,
        );
        assert_eq!(got, [[1.0, 0.0, 0.0, 1.0], [0.5, 0.0, 0.5, 1.0], [0.0, 0.0, 1.0, 1.0]]);
    }
}

#[test]
fn a_compressed_image_is_decoded_again_after_each_write() {
    let gpu = gpu();
    let image = gpu.image(ImageInfo::texture(Format::BC1_RGB_UNORM_BLOCK, 256, 256));
    let copy = gpu.image(ImageInfo::texture(Format::R8G8B8A8_UNORM, 256, 256));
    let upload = |color: u16| {
        let blocks = gpu.buffer(&[[color, 0, 0, 0]; 64 * 64]);
        gpu.run(|cmd| cmd.copy_to_image(&blocks, &image));
    };
    for (color, expected) in [(0xf800, [1.0, 0.0, 0.0, 1.0]), (0x001f, [0.0, 0.0, 1.0, 1.0])] {
        upload(color);
        let (sampled, points) = ((&image, gpu.sampler(Mode::REPEAT)), [[0.0; 4], [0.5; 4]]);
        assert_eq!(evaluate(&gpu, sampled, "sampler2D", "textureLod(image, p.xy, 0)", &points, 0), [expected; 2]);
    }
    upload(0x07e0);
    gpu.run(|cmd| cmd.blit(&image, 0, &copy, 0));
    assert_eq!(gpu.download::<[u8; 4]>(&copy), vec![[0, 255, 0, 255]; 256 * 256]);
}
