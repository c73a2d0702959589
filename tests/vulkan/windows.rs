//! Swapchains, on a headless surface and on X windows whose pixels are read back.

use std::ffi::{CString, c_char, c_void};

use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use cranepipe_client::{Gpu, Options};

use crate::library::Server;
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

pub struct Swapchain<'a> {
    gpu: &'a Gpu,
    pub commands: khr::swapchain::Device,
    pub handle: vk::SwapchainKHR,
}

impl<'a> Swapchain<'a> {
    fn new(gpu: &'a Gpu, surface: vk::SurfaceKHR, old: vk::SwapchainKHR) -> Self {
        Self::with_extent(gpu, surface, old, EXTENT)
    }

    pub fn with_extent(gpu: &'a Gpu, surface: vk::SurfaceKHR, old: vk::SwapchainKHR, extent: vk::Extent2D) -> Self {
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface)
            .min_image_count(2)
            .image_format(vk::Format::B8G8R8A8_UNORM)
            .image_extent(extent)
            .image_array_layers(1)
            .image_usage(
                vk::ImageUsageFlags::TRANSFER_DST
                    | vk::ImageUsageFlags::TRANSFER_SRC
                    | vk::ImageUsageFlags::COLOR_ATTACHMENT,
            )
            .pre_transform(vk::SurfaceTransformFlagsKHR::IDENTITY)
            .composite_alpha(vk::CompositeAlphaFlagsKHR::OPAQUE)
            .present_mode(vk::PresentModeKHR::FIFO)
            .old_swapchain(old);
        let commands = khr::swapchain::Device::new(&gpu.instance, &gpu.device);
        // SAFETY: the surface is live.
        Self { gpu, handle: unsafe { commands.create_swapchain(&info, None) }.unwrap(), commands }
    }

    /// An image's index, and whether the swapchain is suboptimal.
    fn acquire(&self, timeout: u64) -> VkResult<(u32, bool)> {
        // SAFETY: the swapchain is live and the fence new.
        unsafe {
            let fence =
                self.gpu.own(self.gpu.device.create_fence(&Default::default(), None)?, ash::Device::destroy_fence);
            let acquired = self.commands.acquire_next_image(self.handle, timeout, vk::Semaphore::null(), fence)?;
            self.gpu.device.wait_for_fences(&[fence], true, u64::MAX).map(|()| acquired)
        }
    }

    /// Presents a frame and waits until it has been shown. Says whether the swapchain was suboptimal.
    fn show(&self, pixels: &[u32]) -> VkResult<bool> {
        let (gpu, (index, suboptimal)) = (self.gpu, self.acquire(u64::MAX)?);
        let source = gpu.buffer(pixels);
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR).layer_count(1);
        let whole = vk::BufferImageCopy::default().image_subresource(layers).image_extent(EXTENT.into());
        let (handles, indices) = ([self.handle], [index]);
        // SAFETY: the image is acquired, and the buffer holds all of its pixels.
        unsafe {
            let image = self.commands.get_swapchain_images(self.handle)?[index as usize];
            let layout = vk::ImageLayout::GENERAL;
            gpu.run(|cmd| gpu.device.cmd_copy_buffer_to_image(cmd.handle, source.handle, image, layout, &[whole]));
            let info = vk::PresentInfoKHR::default().swapchains(&handles).image_indices(&indices);
            self.commands.queue_present(gpu.queue, &info)?;
            gpu.device.device_wait_idle().map(|()| suboptimal)
        }
    }
}

impl Drop for Swapchain<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing uses the swapchain any more.
        unsafe { self.commands.destroy_swapchain(self.handle, None) }
    }
}

fn frame(number: u32) -> Vec<u32> {
    (0..EXTENT.width * EXTENT.height).map(|pixel| number << 16 | pixel).collect()
}

#[link(name = "libxcb.so.1", modifiers = "+verbatim")]
unsafe extern "C" {
    fn xcb_connect(display: *const c_char, screen: *mut i32) -> *mut c_void;
    fn xcb_disconnect(connection: *mut c_void);
    fn xcb_get_setup(connection: *mut c_void) -> *const c_void;
    fn xcb_setup_roots_iterator(setup: *const c_void) -> Screens;
    fn xcb_generate_id(connection: *mut c_void) -> u32;
    #[rustfmt::skip]
    fn xcb_create_window(
        connection: *mut c_void,
        depth: u8,
        id: u32,
        parent: u32,
        x: i16,
        y: i16,
        width: u16,
        height: u16,
        border: u16,
        class: u16,
        visual: u32,
        mask: u32,
        values: *const u32,
    ) -> u32;
    fn xcb_create_pixmap(connection: *mut c_void, depth: u8, id: u32, parent: u32, width: u16, height: u16) -> u32;
    fn xcb_map_window(connection: *mut c_void, id: u32) -> u32;
    fn xcb_destroy_window(connection: *mut c_void, id: u32) -> u32;
    fn xcb_configure_window(connection: *mut c_void, id: u32, mask: u16, values: *const u32) -> u32;
    fn xcb_get_image(connection: *mut c_void, format: u8, id: u32, x: i16, y: i16, w: u16, h: u16, planes: u32) -> u32;
    fn xcb_get_image_reply(connection: *mut c_void, request: u32, error: *mut c_void) -> *mut c_void;
    fn xcb_get_image_data(reply: *const c_void) -> *const u32;
}

#[repr(C)]
struct Screens {
    /// A screen's first field.
    root_window: *const u32,
    position: [i32; 2],
}

struct Window {
    connection: *mut c_void,
    id: u32,
    _server: Server,
}

impl Window {
    fn new(server_options: &[&str]) -> Self {
        let (_server, display) = Server::x11(server_options);
        let (width, height) = (EXTENT.width as u16, EXTENT.height as u16);
        // SAFETY: the server is up, so the connection has a screen.
        unsafe {
            let connection = xcb_connect(CString::new(display).unwrap().as_ptr(), std::ptr::null_mut());
            let (root, id) =
                (*xcb_setup_roots_iterator(xcb_get_setup(connection)).root_window, xcb_generate_id(connection));
            xcb_create_window(connection, 0, id, root, 0, 0, width, height, 0, 0, 0, 0, std::ptr::null());
            xcb_map_window(connection, id);
            Self { connection, id, _server }
        }
    }

    fn surface(&self, gpu: &Gpu, drawable: u32) -> vk::SurfaceKHR {
        let info = vk::XcbSurfaceCreateInfoKHR::default().connection(self.connection).window(drawable);
        // SAFETY: the connection is live.
        unsafe { khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance).create_xcb_surface(&info, None) }.unwrap()
    }

    fn swapchain<'a>(&self, gpu: &'a Gpu) -> Swapchain<'a> {
        Swapchain::new(gpu, self.surface(gpu, self.id), vk::SwapchainKHR::null())
    }

    fn pixels(&self) -> Vec<u32> {
        const Z_PIXMAP: u8 = 2;
        let (width, height) = (EXTENT.width as u16, EXTENT.height as u16);
        // SAFETY: the window is mapped, so the reply holds a word for each pixel.
        unsafe {
            let request = xcb_get_image(self.connection, Z_PIXMAP, self.id, 0, 0, width, height, 0xff_ffff);
            let reply = xcb_get_image_reply(self.connection, request, std::ptr::null_mut());
            let pixels = std::slice::from_raw_parts(xcb_get_image_data(reply), usize::from(width * height)).to_vec();
            libc::free(reply);
            pixels
        }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        // SAFETY: the swapchains, being made later, are gone.
        unsafe { xcb_disconnect(self.connection) }
    }
}

#[test]
fn every_frame_reaches_an_x_window_with_or_without_shared_memory() {
    for options in [&[][..], &["-extension", "MIT-SHM"]] {
        let (window, gpu) = (Window::new(options), presenting_gpu());
        let swapchain = window.swapchain(&gpu);
        for number in 1..6 {
            assert_eq!(swapchain.show(&frame(number)), Ok(false));
            assert!(window.pixels() == frame(number), "frame {number} with {options:?}");
        }
    }
}

#[test]
fn a_resized_window_is_suboptimal_and_a_closed_one_is_lost() {
    const CONFIGURE_WIDTH: u16 = 4;
    let (window, gpu) = (Window::new(&[]), presenting_gpu());
    let swapchain = window.swapchain(&gpu);
    // SAFETY: the mask names the one value passed.
    unsafe { xcb_configure_window(window.connection, window.id, CONFIGURE_WIDTH, &100) };
    assert_eq!(swapchain.show(&frame(1)).and_then(|_| swapchain.show(&frame(2))), Ok(true));
    // SAFETY: the connection is live.
    unsafe { xcb_destroy_window(window.connection, window.id) };
    let lost = swapchain.show(&frame(3)).and_then(|_| swapchain.show(&frame(4)));
    assert_eq!(lost, Err(vk::Result::ERROR_SURFACE_LOST_KHR));
}

#[test]
fn acquiring_times_out_when_the_application_holds_every_image_and_fails_once_replaced() {
    let gpu = presenting_gpu();
    let surface = headless_surface(&gpu);
    let old = Swapchain::new(&gpu, surface, vk::SwapchainKHR::null());
    let acquired = [0, 0, 0, 1000].map(|timeout| old.acquire(timeout));
    assert_eq!(acquired, [Ok((0, false)), Ok((1, false)), Err(vk::Result::NOT_READY), Err(vk::Result::TIMEOUT)]);
    let new = Swapchain::new(&gpu, surface, old.handle);
    assert_eq!(old.acquire(0), Err(vk::Result::ERROR_OUT_OF_DATE_KHR));
    assert_eq!(new.show(&frame(1)), Ok(false));
}

#[test]
fn the_depth_of_an_x_window_decides_whether_alpha_counts() {
    use vk::CompositeAlphaFlagsKHR as Alpha;
    let (window, gpu) = (Window::new(&[]), presenting_gpu());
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
