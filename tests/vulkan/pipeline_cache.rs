//! Pipeline caches, across processes and when damaged.

use ash::vk;
use cranepipe_client::{Binding, Gpu};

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

/// Runs the shader through a cache. Returns whether the cache had it, and what the cache then holds.
fn run(gpu: &Gpu, initial: &[u8]) -> (bool, Vec<u8>) {
    let buffer = gpu.buffer(&[5u32, 0, 3, 1, 2]);
    let mut pipeline = gpu.without_handle(vk::PipelineBindPoint::COMPUTE, &[Binding::Storage(&buffer)]);
    let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, &compute_shader(SHADER)).unwrap();
    let mut feedback = vk::PipelineCreationFeedback::default();
    let mut chain = vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(&mut feedback);
    let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(pipeline.layout).push_next(&mut chain);
    // SAFETY: each handle was just made on this device.
    let data = unsafe {
        let cache =
            gpu.device.create_pipeline_cache(&vk::PipelineCacheCreateInfo::default().initial_data(initial), None);
        let cache = gpu.own(cache.unwrap(), ash::Device::destroy_pipeline_cache);
        let handle = gpu.device.create_compute_pipelines(cache, &[info], None).unwrap()[0];
        pipeline.handle = gpu.own(handle, ash::Device::destroy_pipeline);
        gpu.device.get_pipeline_cache_data(cache).unwrap()
    };
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    assert_eq!(buffer.read::<u32>(), [104, 16, 56, 24, 2]);
    (feedback.flags.contains(vk::PipelineCreationFeedbackFlags::APPLICATION_PIPELINE_CACHE_HIT), data)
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
    use cranepipe_client::Pipeline;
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
