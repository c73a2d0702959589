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
