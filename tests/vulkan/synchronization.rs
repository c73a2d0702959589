//! Fences, semaphores, events and the order of the queue.

use ash::vk;
use cranepipe_client::{Commands, Gpu};

use crate::support::gpu;

fn timeline(gpu: &Gpu) -> vk::Semaphore {
    let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
    // SAFETY: the device is live.
    let semaphore =
        unsafe { gpu.device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) };
    gpu.own(semaphore.unwrap(), ash::Device::destroy_semaphore)
}

/// Submits without waiting for the work.
fn start(gpu: &Gpu, commands: &Commands, waits: &[vk::SemaphoreSubmitInfo], signals: &[vk::SemaphoreSubmitInfo]) {
    let buffers = [vk::CommandBufferSubmitInfo::default().command_buffer(commands.handle)];
    let info = vk::SubmitInfo2::default().command_buffer_infos(&buffers);
    let info = info.wait_semaphore_infos(waits).signal_semaphore_infos(signals);
    // SAFETY: the handles belong to this device.
    unsafe { gpu.device.queue_submit2(gpu.queue, &[info], commands.fence) }.unwrap();
}

fn wait(gpu: &Gpu, commands: &Commands, nanoseconds: u64) -> Result<(), vk::Result> {
    // SAFETY: the fence belongs to this device.
    unsafe { gpu.device.wait_for_fences(&[commands.fence], true, nanoseconds) }
}

#[test]
fn work_waits_for_a_signal_that_comes_after_its_submission() {
    let gpu = gpu();
    let (buffer, semaphore) = (gpu.buffer(&[0u32]), timeline(&gpu));
    let commands = gpu.record(|cmd| cmd.fill(&buffer, 7));
    let at = |value| [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value)];
    start(&gpu, &commands, &at(5), &at(9));
    assert_eq!(wait(&gpu, &commands, 1_000_000), Err(vk::Result::TIMEOUT));
    assert_eq!(buffer.read::<u32>(), [0]);
    // SAFETY: the semaphore belongs to this device.
    unsafe {
        gpu.device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(semaphore).value(5)).unwrap();
        wait(&gpu, &commands, u64::MAX).unwrap();
        assert_eq!(gpu.device.get_semaphore_counter_value(semaphore), Ok(9));
    }
    assert_eq!(buffer.read::<u32>(), [7]);
}

#[test]
fn a_wait_for_an_event_does_not_block_the_submitter() {
    let gpu = gpu();
    let buffer = gpu.buffer(&[0u32]);
    // SAFETY: the handles belong to this device.
    unsafe {
        let event = gpu.own(gpu.device.create_event(&Default::default(), None).unwrap(), ash::Device::destroy_event);
        let commands = gpu.record(|cmd| {
            cmd.device.cmd_wait_events2(cmd.handle, &[event], &[Default::default()]);
            cmd.fill(&buffer, 7);
        });
        start(&gpu, &commands, &[], &[]);
        assert_eq!(wait(&gpu, &commands, 0), Err(vk::Result::TIMEOUT));
        gpu.device.set_event(event).unwrap();
        wait(&gpu, &commands, u64::MAX - 1).unwrap();
    }
    assert_eq!(buffer.read::<u32>(), [7]);
}

#[test]
fn small_work_does_not_overtake_large_work() {
    let gpu = gpu();
    let (large, small) = (gpu.zeroed_buffer(8 << 20), gpu.buffer(&[0u32]));
    let last_word = [vk::BufferCopy { src_offset: (8 << 20) - 4, dst_offset: 0, size: 4 }];
    for round in 1..20 {
        let first = gpu.record(|cmd| cmd.fill(&large, round));
        start(&gpu, &first, &[], &[]);
        gpu.run(|cmd| {
            cmd.barrier();
            // SAFETY: the region lies within both buffers.
            unsafe { cmd.device.cmd_copy_buffer(cmd.handle, large.handle, small.handle, &last_word) };
        });
        assert_eq!(small.read::<u32>(), [round]);
    }
}

#[test]
fn conditional_rendering_discards_dispatches_but_not_transfers() {
    let extensions = &[ash::ext::conditional_rendering::NAME];
    let gpu = crate::support::gpu_with(cranepipe_client::Options { extensions, ..Default::default() });
    let conditional = ash::ext::conditional_rendering::Device::new(&gpu.instance, &gpu.device);
    let (conditions, counter, filled) = (gpu.buffer(&[0u32, 1]), gpu.buffer(&[0u32]), gpu.buffer(&[0u32]));
    let code = crate::support::compute_shader("layout(binding = 0) buffer B { uint n; }; void main() { n++; }");
    let pipeline = gpu.compute(&code, &[cranepipe_client::Binding::Storage(&counter)]);
    gpu.run(|cmd| {
        for offset in [4, 0] {
            let info = vk::ConditionalRenderingBeginInfoEXT::default().buffer(conditions.handle).offset(offset);
            // SAFETY: the command buffer is recording.
            unsafe { (conditional.fp().cmd_begin_conditional_rendering_ext)(cmd.handle, &info) };
            cmd.dispatch(&pipeline, [1; 3]);
            cmd.fill(&filled, offset as u32 + 1);
            // SAFETY: as above.
            unsafe { (conditional.fp().cmd_end_conditional_rendering_ext)(cmd.handle) };
        }
    });
    assert_eq!((counter.read::<u32>(), filled.read::<u32>()), (vec![1], vec![1]));
}

#[test]
fn an_idle_queue_has_signalled_its_fence() {
    let gpu = gpu();
    let (commands, gate) = (gpu.record(|_| {}), timeline(&gpu));
    // Signalling these takes long enough for a wait that ends too soon to be caught.
    let others: Vec<_> = (0..500).map(|_| timeline(&gpu)).collect();
    for value in 1..=200 {
        let at = |&semaphore| vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value);
        start(&gpu, &commands, &[at(&gate)], &others.iter().map(at).collect::<Vec<_>>());
        // SAFETY: the handles belong to this device.
        unsafe {
            gpu.device.signal_semaphore(&vk::SemaphoreSignalInfo::default().semaphore(gate).value(value)).unwrap();
            gpu.device.queue_wait_idle(gpu.queue).unwrap();
            assert_eq!(gpu.device.get_fence_status(commands.fence), Ok(true));
            gpu.device.reset_fences(&[commands.fence]).unwrap();
        }
    }
}

#[test]
fn a_lost_device_gives_the_signals_of_every_batch() {
    let gpu = gpu();
    // SAFETY: the command buffer is recording. The driver answers a dispatch with no shader by losing the device.
    let fatal = gpu.record(|cmd| unsafe { cmd.device.cmd_dispatch(cmd.handle, 1, 1, 1) });
    assert_eq!(gpu.try_submit(&fatal), Err(vk::Result::ERROR_DEVICE_LOST));
    let (semaphore, mut value) = (timeline(&gpu), 0);
    let signals = [1, 2, 3].map(|value| [vk::SemaphoreSubmitInfo::default().semaphore(semaphore).value(value)]);
    let batches = signals.each_ref().map(|signal| vk::SubmitInfo2::default().signal_semaphore_infos(signal));
    // SAFETY: the handles belong to this device.
    unsafe {
        assert_eq!(
            gpu.device.queue_submit2(gpu.queue, &batches, vk::Fence::null()),
            Err(vk::Result::ERROR_DEVICE_LOST)
        );
        _ = (gpu.device.fp_v1_2().get_semaphore_counter_value)(gpu.device.handle(), semaphore, &mut value);
    }
    assert_eq!(value, 3);
}
