//! Pipeline caches, across processes and when damaged.

use ash::vk;
use cranepipe_client::{Binding, Gpu, Pipeline};

use crate::support::{compute_shader, gpu};

/// Needs a table, a host routine and a guarded uniform load: each an address that differs between processes.
const SHADER: &str = "#extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 4) in;
    layout(binding = 0) buffer B { uint data[]; };
    const uint PRIMES[6] = uint[](2, 3, 5, 7, 11, 13);
    void main() {
        uint i = gl_LocalInvocationIndex;
        data[i] = uint((uint64_t(PRIMES[data[i]]) << 40) / (uint64_t(data[4]) << 36)) + data[9999];
    }";

/// Creates a pipeline with a new cache, and says whether that had it.
fn create(gpu: &Gpu, code: &[u32], bindings: &[Binding], initial: &[u8]) -> (Pipeline, vk::PipelineCache, bool) {
    let mut pipeline = gpu.without_handle(vk::PipelineBindPoint::COMPUTE, bindings);
    let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, code).unwrap();
    let mut feedback = vk::PipelineCreationFeedback::default();
    let mut chain = vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(&mut feedback);
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout).push_next(&mut chain);
    // SAFETY: each handle was just made on this device.
    let cache = unsafe {
        let cache =
            gpu.device.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(initial), None);
        let cache = gpu.own(cache.unwrap(), ash::Device::destroy_pipeline_cache);
        let handle = gpu.device.create_compute_pipelines(cache, &[info], None).unwrap()[0];
        pipeline.handle = gpu.own(handle, ash::Device::destroy_pipeline);
        cache
    };
    (pipeline, cache, feedback.flags.contains(vk::PipelineCreationFeedbackFlags::APPLICATION_PIPELINE_CACHE_HIT))
}

fn data_of(gpu: &Gpu, cache: vk::PipelineCache) -> Vec<u8> {
    // SAFETY: the cache is this device's.
    unsafe { gpu.device.get_pipeline_cache_data(cache) }.unwrap()
}

/// Runs the shader through a cache. Returns whether the cache had it, and what the cache then holds.
fn run(gpu: &Gpu, initial: &[u8]) -> (bool, Vec<u8>) {
    let buffer = gpu.buffer(&[5u32, 0, 3, 1, 2]);
    let (pipeline, cache, hit) = create(gpu, &compute_shader(SHADER), &[Binding::Storage(&buffer)], initial);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    assert_eq!(buffer.read::<u32>(), [104, 16, 56, 24, 2]);
    (hit, data_of(gpu, cache))
}

#[test]
#[cfg(target_arch = "x86_64")]
fn code_from_one_process_runs_in_another() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (hit, data) = run(&gpu(), &[]);
    assert!(!hit);
    std::fs::write(&file, data).unwrap();
    crate::support::in_child(&[("SAVED_CACHE", file.path().to_str().unwrap())], || {
        assert!(run(&gpu(), &std::fs::read(std::env::var("SAVED_CACHE").unwrap()).unwrap()).0);
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_kernel_that_calls_image_routines_is_found_by_another_process() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let grown = |initial: &[u8]| {
        let gpu = gpu();
        let code = compute_shader(
            "layout(binding = 0) buffer B { vec4 t; }; layout(binding = 1) uniform sampler2D image;
            void main() { t += textureLod(image, t.xy, 0) + textureLod(image, t.yz, 0) + textureLod(image, t.zw, 0); }",
        );
        let image = gpu.texture(cranepipe_client::ImageInfo::texture(vk::Format::R32_SFLOAT, 1, 1), &[2f32]);
        let (buffer, sampler) = (gpu.zeroed_buffer(16), gpu.sampler(vk::SamplerAddressMode::REPEAT));
        let (pipeline, cache, _) =
            create(&gpu, &code, &[Binding::Storage(&buffer), Binding::Sampled(&image, sampler)], initial);
        gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
        assert_eq!(buffer.read::<f32>(), [6.0, 0.0, 0.0, 3.0]);
        data_of(&gpu, cache)
    };
    std::fs::write(&file, grown(&[])).unwrap();
    crate::support::in_child(&[("SAVED_CACHE", file.path().to_str().unwrap())], || {
        let saved = std::fs::read(std::env::var("SAVED_CACHE").unwrap()).unwrap();
        assert!(saved.len() > 200 && grown(&saved).len() == saved.len());
    });
}

#[test]
fn damaged_data_is_ignored() {
    let gpu = gpu();
    let (_, data) = run(&gpu, &[]);
    assert!(!run(&gpu, &data[..data.len() - 1]).0);
    for at in [20, data.len() / 2] {
        let mut flipped = data.clone();
        flipped[at] ^= 4;
        assert!(!run(&gpu, &flipped).0);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_pipeline_that_may_not_compile_needs_a_warm_cache() {
    use vk::{PipelineCreateFlags as Flags, ShaderStageFlags as Stages};

    use crate::support::{COVERING_VERTEX, debug_shader, draw_once};

    let gpu = gpu();
    let base = gpu.without_handle(vk::PipelineBindPoint::GRAPHICS, &[]);
    let fragment = "layout(location = 0) out vec4 color; void main() { color = vec4(1); }";
    let stages = [(Stages::VERTEX, "a.vert", COVERING_VERTEX), (Stages::FRAGMENT, "a.frag", fragment)]
        .map(|(stage, name, source)| gpu.stage(stage, &debug_shader(name, "-g0", source)).unwrap());
    let input = Default::default();
    let viewports = vk::PipelineViewportStateCreateInfo::default().viewport_count(1).scissor_count(1);
    let assembly = vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
    let raster = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
    let samples = vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
    let blends = [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
    let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
    let states = [vk::DynamicState::VIEWPORT, vk::DynamicState::SCISSOR];
    let dynamic = vk::PipelineDynamicStateCreateInfo::default().dynamic_states(&states);
    let mut formats =
        vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&[vk::Format::R8G8B8A8_UNORM]);
    let info = vk::GraphicsPipelineCreateInfo::default()
        .stages(&stages)
        .vertex_input_state(&input)
        .input_assembly_state(&assembly)
        .viewport_state(&viewports)
        .rasterization_state(&raster)
        .multisample_state(&samples)
        .color_blend_state(&blend)
        .dynamic_state(&dynamic)
        .layout(base.layout)
        .push_next(&mut formats);
    // SAFETY: each handle was just made on this device.
    unsafe {
        let cache = gpu.device.create_pipeline_cache(&Default::default(), None).unwrap();
        gpu.own(cache, ash::Device::destroy_pipeline_cache);
        let create_and_draw = |flags| {
            let handles = gpu.device.create_graphics_pipelines(cache, &[info.flags(flags)], None).map_err(|it| it.1)?;
            draw_once(&gpu, &Pipeline { handle: gpu.own(handles[0], ash::Device::destroy_pipeline), ..base }, 3, 1)
        };
        let strict = Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED;
        let results = [strict, Flags::empty(), strict].map(create_and_draw);
        assert_eq!(results, [Err(vk::Result::PIPELINE_COMPILE_REQUIRED), Ok(()), Ok(())]);
    }
}
