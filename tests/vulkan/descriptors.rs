//! The ways to bind a descriptor.

use ash::vk;
use cranepipe_client::{Binding, Gpu, ImageInfo, Options};

use crate::support::{compute_shader, gpu_with};

const COMPUTE: vk::PipelineBindPoint = vk::PipelineBindPoint::COMPUTE;

struct Incrementer {
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pipeline: vk::Pipeline,
}

/// A pipeline that adds one to the first word of each of two buffers.
fn incrementer(gpu: &Gpu, kind: vk::DescriptorType, flags: vk::DescriptorSetLayoutCreateFlags) -> Incrementer {
    let code = compute_shader("layout(binding = 3) buffer B { uint n; } b[2]; void main() { b[0].n++; b[1].n++; }");
    let binding = vk::DescriptorSetLayoutBinding::default().binding(3).descriptor_type(kind).descriptor_count(2);
    let bindings = [binding.stage_flags(vk::ShaderStageFlags::COMPUTE)];
    // SAFETY: each handle was just made on this device.
    unsafe {
        let info = vk::DescriptorSetLayoutCreateInfo::default().flags(flags).bindings(&bindings);
        let set_layout = gpu.device.create_descriptor_set_layout(&info, None).unwrap();
        let sets = [gpu.own(set_layout, ash::Device::destroy_descriptor_set_layout)];
        let layout =
            gpu.device.create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&sets), None);
        let layout = gpu.own(layout.unwrap(), ash::Device::destroy_pipeline_layout);
        let stage = gpu.stage(vk::ShaderStageFlags::COMPUTE, &code).unwrap();
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
        let pipeline = gpu.device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None).unwrap()[0];
        Incrementer { set_layout, layout, pipeline: gpu.own(pipeline, ash::Device::destroy_pipeline) }
    }
}

fn write(kind: vk::DescriptorType, element: u32, buffers: &[vk::DescriptorBufferInfo]) -> vk::WriteDescriptorSet<'_> {
    vk::WriteDescriptorSet::default()
        .dst_binding(3)
        .dst_array_element(element)
        .descriptor_type(kind)
        .buffer_info(buffers)
}

#[test]
fn dynamic_offsets_move_each_element_and_leave_null_ones_null() {
    let (gpu, kind) = (gpu_with(Options::default()), vk::DescriptorType::STORAGE_BUFFER_DYNAMIC);
    let (buffer, it) = (gpu.buffer(&[0u32; 12]), incrementer(&gpu, kind, Default::default()));
    let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: 2 }];
    // SAFETY: each handle was just made on this device.
    unsafe {
        let pool = gpu
            .device
            .create_descriptor_pool(&vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes), None);
        let (pool, layouts) = (gpu.own(pool.unwrap(), ash::Device::destroy_descriptor_pool), [it.set_layout]);
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        let sets = gpu.device.allocate_descriptor_sets(&info).unwrap();
        assert_eq!(gpu.device.allocate_descriptor_sets(&info), Err(vk::Result::ERROR_OUT_OF_POOL_MEMORY));
        let second = [vk::DescriptorBufferInfo { buffer: buffer.handle, offset: 16, range: 4 }];
        gpu.device.update_descriptor_sets(&[write(kind, 1, &second).dst_set(sets[0])], &[]);
        gpu.run(|cmd| {
            cmd.device.cmd_bind_pipeline(cmd.handle, COMPUTE, it.pipeline);
            for offsets in [[32, 0], [32, 16]] {
                cmd.device.cmd_bind_descriptor_sets(cmd.handle, COMPUTE, it.layout, 0, &sets, &offsets);
                cmd.device.cmd_dispatch(cmd.handle, 1, 1, 1);
            }
        });
    }
    assert_eq!(buffer.read::<u32>(), [0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0]);
}

#[test]
fn a_push_keeps_earlier_descriptors_and_does_not_change_earlier_dispatches() {
    let gpu = gpu_with(Options { extensions: &[ash::khr::push_descriptor::NAME], ..Options::default() });
    let (kind, push) =
        (vk::DescriptorType::STORAGE_BUFFER, ash::khr::push_descriptor::Device::new(&gpu.instance, &gpu.device));
    let it = incrementer(&gpu, kind, vk::DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR_KHR);
    let buffer = gpu.buffer(&[0u32; 12]);
    let parts = [0, 16, 32].map(|offset| vk::DescriptorBufferInfo { buffer: buffer.handle, offset, range: 4 });
    // SAFETY: each handle was just made on this device.
    gpu.run(|cmd| unsafe {
        cmd.device.cmd_bind_pipeline(cmd.handle, COMPUTE, it.pipeline);
        for write in [write(kind, 0, &parts[..2]), write(kind, 1, &parts[2..])] {
            push.cmd_push_descriptor_set(cmd.handle, COMPUTE, it.layout, 0, &[write]);
            cmd.device.cmd_dispatch(cmd.handle, 1, 1, 1);
            cmd.barrier();
        }
    });
    assert_eq!(buffer.read::<u32>(), [2, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0]);
}

#[test]
fn a_binding_of_another_type_than_the_shader_declares_is_null() {
    let gpu = gpu_with(Options::default());
    let data = gpu.buffer(&[1u32; 2]);
    let image = gpu.texture(ImageInfo::texture(vk::Format::R8G8B8A8_UNORM, 1, 1), &[u32::MAX]);
    let code = compute_shader(
        "layout(binding = 0) buffer Data { uint data[]; };
        layout(binding = 1) buffer Wrong { uint wrong[]; };
        layout(binding = 2) uniform sampler2D picture;
        void main() { wrong[1] = 5; data[0] = wrong[0]; data[1] = uint(textureLod(picture, vec2(0), 0).x); }",
    );
    let sampled = Binding::Sampled(&image, gpu.sampler(vk::SamplerAddressMode::REPEAT));
    let pipeline = gpu.compute(&code, &[Binding::Storage(&data), sampled, Binding::Storage(&data)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    assert_eq!(data.read::<u32>(), [0, 0]);
}
