//! A long-lived application: resized windows, new pipelines and textures, and draws. `SOAK_SECONDS=900` runs longer.

use std::time::{Duration, Instant};

use ash::vk;
use cranepipe_client::{Binding, Gpu, Graphics, Image, ImageInfo, Targets};
use cranepipe_display::Swapchain;

use crate::support::{COVERING_VERTEX, debug_shader, heap, in_child, mappings, status};
use crate::windows::{headless_surface, presenting_gpu};

const FORMAT: vk::Format = vk::Format::B8G8R8A8_UNORM;
/// After this many rounds, every size has been seen.
const SIZES: u32 = 12;

/// Acquires an image, and makes it a target.
fn acquire(gpu: &Gpu, swapchain: &Swapchain, extent: vk::Extent2D) -> (u32, Image) {
    let (device, info) = (&gpu.device, ImageInfo::target(FORMAT, extent.width, extent.height));
    // SAFETY: the swapchain is live and the fence new.
    unsafe {
        let fence = gpu.own(device.create_fence(&Default::default(), None).unwrap(), ash::Device::destroy_fence);
        let acquired = swapchain.commands.acquire_next_image(swapchain.handle, u64::MAX, vk::Semaphore::null(), fence);
        let (index, _) = acquired.unwrap();
        device.wait_for_fences(&[fence], true, u64::MAX).unwrap();
        let handle = swapchain.commands.get_swapchain_images(swapchain.handle).unwrap()[index as usize];
        let view = vk::ImageViewCreateInfo::default().image(handle).view_type(vk::ImageViewType::TYPE_2D);
        let view = device.create_image_view(&view.format(FORMAT).subresource_range(info.range()), None).unwrap();
        (index, Image { handle, view: gpu.own(view, ash::Device::destroy_image_view), info })
    }
}

/// Shows three frames of a new texture through a new pipeline.
fn show_frames(gpu: &Gpu, swapchain: &Swapchain, extent: vk::Extent2D, graphics: &Graphics, color: u32) {
    let texture = gpu.texture(ImageInfo::texture(FORMAT, 16, 16).with_mips(), &[color; 256]);
    let bindings =
        [Binding::Storage(&gpu.zeroed_buffer(4)), Binding::Sampled(&texture, gpu.sampler(Default::default()))];
    let pipeline = gpu.graphics(graphics, &bindings);
    let depth = gpu.image(ImageInfo::target(graphics.depth, extent.width, extent.height));
    for _ in 0..3 {
        let (index, frame) = acquire(gpu, swapchain, extent);
        gpu.run(|cmd| {
            cmd.render(Targets::cleared(&[&frame], Some(&depth)), || {
                cmd.bind(&pipeline);
                cmd.draw(3, 4);
            })
        });
        assert!(gpu.download::<u32>(&frame).iter().all(|&pixel| pixel == color));
        let (handles, indices) = ([swapchain.handle], [index]);
        let info = vk::PresentInfoKHR::default().swapchains(&handles).image_indices(&indices);
        // SAFETY: the image is acquired and rendered.
        assert_eq!(unsafe { swapchain.commands.queue_present(gpu.queue, &info) }, Ok(false));
    }
}

#[test]
fn memory_stays_flat() {
    let seconds = std::env::var("SOAK_SECONDS").map_or(0, |text| text.parse().unwrap());
    let report = in_child(&[("CRANEPIPE_THREADS", "2")], || {
        let fragment = "layout(binding = 1) uniform sampler2D image; layout(location = 0) out vec4 color;
            void main() { color = texture(image, gl_FragCoord.xy / 20); }";
        let (vertex, fragment) =
            (debug_shader("a.vert", "-g0", COVERING_VERTEX), debug_shader("a.frag", "-g0", fragment));
        let graphics =
            Graphics { colors: &[FORMAT], depth: vk::Format::D32_SFLOAT, ..Graphics::new(&vertex, &fragment) };
        let gpu = presenting_gpu();
        let (surface, mut swapchain) = (headless_surface(&gpu), None::<Swapchain>);
        let mut round = |number: u32| {
            let extent = vk::Extent2D { width: 40 + number % SIZES * 23, height: 130 - number % SIZES * 7 };
            let old = swapchain.as_ref().map(|old| old.handle).unwrap_or_default();
            let swapchain = swapchain.insert(Swapchain::new(&gpu, surface, old, extent));
            // SAFETY: the frames keep nothing.
            unsafe { gpu.scope(|| show_frames(&gpu, swapchain, extent, &graphics, number.wrapping_mul(0x9e37_79b9))) };
        };
        let usage = || (heap(), mappings(), status("VmRSS"));
        (0..SIZES).for_each(&mut round);
        let (before, start, mut rounds) = (usage(), Instant::now(), 0);
        while rounds == 0 || start.elapsed() < Duration::from_secs(seconds) {
            (rounds..rounds + SIZES).for_each(&mut round);
            rounds += SIZES;
        }
        let after = usage();
        eprintln!("{rounds} rounds: heap bytes, mappings and resident KiB went from {before:?} to {after:?}");
        assert!(after.0 <= before.0 + (1 << 20) && after.1 <= before.1 + 16 && after.2 <= before.2 + (16 << 10));
    });
    print!("{report}");
}
