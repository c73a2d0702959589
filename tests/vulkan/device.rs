//! Opening a device, and what it says about itself.

use ash::vk;
use cranepipe_client::{Gpu, Options};

use crate::support::gpu;

fn open(options: Options) -> Result<(), vk::Result> {
    Gpu::try_new(cranepipe::api::in_process(), options).map(drop)
}

#[test]
fn what_the_device_lacks_is_refused() {
    let mut features = vk::PhysicalDevicePipelineProtectedAccessFeaturesEXT::default().pipeline_protected_access(true);
    let feature = Options { features: Some(&mut features), ..Options::default() };
    assert_eq!(open(feature), Err(vk::Result::ERROR_FEATURE_NOT_PRESENT));
    let extension = Options { extensions: &[c"VK_KHR_video_queue"], ..Options::default() };
    assert_eq!(open(extension), Err(vk::Result::ERROR_EXTENSION_NOT_PRESENT));
}

#[test]
fn commands_of_extensions_that_are_off_are_hidden() {
    let gpu = gpu();
    let offers = |name: &std::ffi::CStr| {
        // SAFETY: the device is live and the names are C strings.
        unsafe { gpu.instance.get_device_proc_addr(gpu.device.handle(), name.as_ptr()) }.is_some()
    };
    assert!(offers(c"vkCmdPushDescriptorSet"));
    assert!(!offers(c"vkCmdPushDescriptorSetKHR"));
    assert!(!offers(c"vkEnumeratePhysicalDevices"));
}

#[test]
fn the_device_claims_no_certificate() {
    let gpu = gpu();
    let mut driver = vk::PhysicalDeviceDriverProperties::default();
    let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut driver);
    // SAFETY: the instance is live.
    unsafe { gpu.instance.get_physical_device_properties2(gpu.physical, &mut properties) };
    assert_eq!(properties.properties.device_type, vk::PhysicalDeviceType::CPU);
    assert!(properties.properties.device_name_as_c_str().unwrap().to_bytes().starts_with(b"Cranepipe"));
    assert_eq!(driver.conformance_version.major, 0);
}

#[test]
fn a_buffer_in_the_applications_memory_asks_for_room_to_read_past_its_end() {
    let gpu = gpu();
    let mut external = vk::ExternalMemoryBufferCreateInfo::default()
        .handle_types(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT);
    let info =
        vk::BufferCreateInfo::default().size(4096).usage(vk::BufferUsageFlags::STORAGE_BUFFER).push_next(&mut external);
    // SAFETY: the device is live.
    let needs = unsafe {
        let buffer = gpu.own(gpu.device.create_buffer(&info, None).unwrap(), ash::Device::destroy_buffer);
        gpu.device.get_buffer_memory_requirements(buffer)
    };
    assert_eq!(needs.size, 4096 + 64);
}

#[test]
fn an_allocation_that_cannot_succeed_leaves_the_device_usable() {
    let gpu = gpu();
    // SAFETY: the device is live.
    let memory =
        unsafe { gpu.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(1 << 60), None) };
    assert_eq!(memory, Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    let buffer = gpu.buffer(&[0u32]);
    gpu.run(|cmd| cmd.fill(&buffer, 3));
    assert_eq!(buffer.read::<u32>(), [3]);
}

#[test]
fn a_command_that_panics_fails_its_command_buffer() {
    let gpu = gpu();
    let commands = gpu.record(|_| {});
    // SAFETY: the command buffer is not pending, and the driver checks for the null handle.
    unsafe {
        gpu.device.begin_command_buffer(commands.handle, &Default::default()).unwrap();
        gpu.device.cmd_execute_commands(commands.handle, &[vk::CommandBuffer::null()]);
        assert_eq!(gpu.device.end_command_buffer(commands.handle), Err(vk::Result::ERROR_UNKNOWN));
    }
    gpu.record_again(&commands, |_| {});
}
