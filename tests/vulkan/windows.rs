//! Swapchains, on a headless surface and on X windows whose pixels are read back.

use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use cranepipe_client::{Gpu, Options};
use cranepipe_display::{
    Swapchain, Window, xcb_configure_window, xcb_create_pixmap, xcb_destroy_window, xcb_generate_id,
};

use crate::support::gpu_with;

/// Wide enough for its rows to be padded.
const EXTENT: vk::Extent2D = vk::Extent2D { width: 300, height: 20 };

pub fn presenting_gpu() -> Gpu {
    let instance_extensions = &[khr::surface::NAME, khr::xcb_surface::NAME, ext::headless_surface::NAME];
    gpu_with(Options { instance_extensions, extensions: &[khr::swapchain::NAME], ..Options::default() })
}

pub fn headless_surface(gpu: &Gpu) -> vk::SurfaceKHR {
    let headless = ext::headless_surface::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the instance is live.
    unsafe { headless.create_headless_surface(&Default::default(), None) }.unwrap()
}

fn frame(number: u32) -> Vec<u32> {
    (0..EXTENT.width * EXTENT.height).map(|pixel| number << 16 | pixel).collect()
}

fn show(gpu: &Gpu, swapchain: &Swapchain, number: u32) -> VkResult<bool> {
    let (source, layout) = (gpu.buffer(&frame(number)), vk::ImageLayout::GENERAL);
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
    let whole = vk::BufferImageCopy::default().image_subresource(layers).image_extent(EXTENT.into());
    // SAFETY: the buffer holds all of the image's pixels.
    swapchain.show(|cmd, image| unsafe {
        gpu.device.cmd_copy_buffer_to_image(cmd.handle, source.handle, image, layout, &[whole]);
    })
}

#[test]
fn every_frame_reaches_an_x_window_with_or_without_shared_memory() {
    for options in [&[][..], &["-extension", "MIT-SHM"]] {
        let (window, gpu) = (Window::new(options, EXTENT), presenting_gpu());
        let swapchain = window.swapchain(&gpu);
        for number in 1..6 {
            assert_eq!(show(&gpu, &swapchain, number), Ok(false));
            assert!(window.pixels() == frame(number), "frame {number} with {options:?}");
        }
    }
}

#[test]
fn a_resized_window_is_suboptimal_and_a_closed_one_is_lost() {
    const CONFIGURE_WIDTH: u16 = 4;
    let (window, gpu) = (Window::new(&[], EXTENT), presenting_gpu());
    let swapchain = window.swapchain(&gpu);
    // SAFETY: the mask names the one value passed.
    unsafe { xcb_configure_window(window.connection, window.id, CONFIGURE_WIDTH, &100) };
    assert_eq!(show(&gpu, &swapchain, 1).and_then(|_| show(&gpu, &swapchain, 2)), Ok(true));
    // SAFETY: the connection is live.
    unsafe { xcb_destroy_window(window.connection, window.id) };
    let lost = show(&gpu, &swapchain, 3).and_then(|_| show(&gpu, &swapchain, 4));
    assert_eq!(lost, Err(vk::Result::ERROR_SURFACE_LOST_KHR));
}

#[test]
fn acquiring_times_out_when_the_application_holds_every_image_and_fails_once_replaced() {
    let gpu = presenting_gpu();
    let surface = headless_surface(&gpu);
    let old = Swapchain::new(&gpu, surface, vk::SwapchainKHR::null(), EXTENT);
    let acquired = [0, 0, 0, 1000].map(|timeout| old.acquire(timeout));
    assert_eq!(acquired, [Ok((0, false)), Ok((1, false)), Err(vk::Result::NOT_READY), Err(vk::Result::TIMEOUT)]);
    let new = Swapchain::new(&gpu, surface, old.handle, EXTENT);
    assert_eq!(old.acquire(0), Err(vk::Result::ERROR_OUT_OF_DATE_KHR));
    assert_eq!(show(&gpu, &new, 1), Ok(false));
}

#[test]
fn the_depth_of_an_x_window_decides_whether_alpha_counts() {
    use vk::CompositeAlphaFlagsKHR as Alpha;
    let (window, gpu) = (Window::new(&[], EXTENT), presenting_gpu());
    let surfaces = khr::surface::Instance::new(&gpu.entry, &gpu.instance);
    // SAFETY: the connection and the instance are live.
    unsafe {
        // A pixmap answers the same query as a window, and needs no visual or colour map.
        let deep = xcb_generate_id(window.connection);
        xcb_create_pixmap(window.connection, 32, deep, window.id, 1, 1);
        for (drawable, alpha) in [(window.id, Alpha::OPAQUE), (deep, Alpha::PRE_MULTIPLIED)] {
            let offered =
                surfaces.get_physical_device_surface_capabilities(gpu.physical, window.surface(&gpu, drawable));
            assert_eq!(offered.unwrap().supported_composite_alpha, Alpha::INHERIT | alpha);
        }
    }
}
