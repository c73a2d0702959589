//! Display servers, X windows and swapchains.

use std::ffi::{CString, c_char, c_void};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ash::prelude::VkResult;
use ash::{khr, vk};
use cranepipe_client::{Gpu, Recorder};

/// A display server, which ends with this value.
pub struct Server(Child);

impl Server {
    /// Starts Xvfb and gives its display's name.
    pub fn x11(options: &[&str]) -> (Self, String) {
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1920x1080x24"]).args(options);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        let mut server = Self(child.expect("scripts/test installs Xvfb"));
        let number = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().next().expect("Xvfb failed").unwrap();
        (server, format!(":{number}"))
    }

    pub fn wayland(socket: &Path) -> Self {
        let mut command = Command::new("weston");
        command.args(["--backend=headless-backend.so", "--use-pixman", "--shell=kiosk-shell.so", "--no-config"]);
        command.arg("--socket").arg(socket.file_name().unwrap()).env("XDG_RUNTIME_DIR", socket.parent().unwrap());
        let mut server = Self(command.stderr(Stdio::null()).spawn().expect("scripts/test installs Weston"));
        while !socket.exists() {
            assert_eq!(server.0.try_wait().unwrap(), None, "Weston failed");
            std::thread::sleep(Duration::from_millis(10));
        }
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: the child has not been waited for, so the id is still its own. This signal lets it tidy up.
        unsafe { libc::kill(self.0.id() as libc::pid_t, libc::SIGTERM) };
        _ = self.0.wait();
    }
}

#[link(name = "libxcb.so.1", modifiers = "+verbatim")]
unsafe extern "C" {
    fn xcb_connect(display: *const c_char, screen: *mut i32) -> *mut c_void;
    fn xcb_disconnect(connection: *mut c_void);
    fn xcb_get_setup(connection: *mut c_void) -> *const c_void;
    fn xcb_setup_roots_iterator(setup: *const c_void) -> Screens;
    pub fn xcb_generate_id(connection: *mut c_void) -> u32;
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
    pub fn xcb_create_pixmap(connection: *mut c_void, depth: u8, id: u32, parent: u32, width: u16, height: u16) -> u32;
    fn xcb_map_window(connection: *mut c_void, id: u32) -> u32;
    pub fn xcb_destroy_window(connection: *mut c_void, id: u32) -> u32;
    pub fn xcb_configure_window(connection: *mut c_void, id: u32, mask: u16, values: *const u32) -> u32;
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

pub struct Window {
    pub connection: *mut c_void,
    pub id: u32,
    extent: vk::Extent2D,
    _server: Server,
}

impl Window {
    pub fn new(server_options: &[&str], extent: vk::Extent2D) -> Self {
        let (_server, display) = Server::x11(server_options);
        let (width, height) = (extent.width as u16, extent.height as u16);
        // SAFETY: the server is up, so the connection has a screen.
        unsafe {
            let connection = xcb_connect(CString::new(display).unwrap().as_ptr(), std::ptr::null_mut());
            let (root, id) =
                (*xcb_setup_roots_iterator(xcb_get_setup(connection)).root_window, xcb_generate_id(connection));
            xcb_create_window(connection, 0, id, root, 0, 0, width, height, 0, 0, 0, 0, std::ptr::null());
            xcb_map_window(connection, id);
            Self { connection, id, extent, _server }
        }
    }

    pub fn surface(&self, gpu: &Gpu, drawable: u32) -> vk::SurfaceKHR {
        let info = vk::XcbSurfaceCreateInfoKHR::default().connection(self.connection).window(drawable);
        // SAFETY: the connection is live.
        unsafe { khr::xcb_surface::Instance::new(&gpu.entry, &gpu.instance).create_xcb_surface(&info, None) }.unwrap()
    }

    pub fn swapchain<'a>(&self, gpu: &'a Gpu) -> Swapchain<'a> {
        Swapchain::new(gpu, self.surface(gpu, self.id), vk::SwapchainKHR::null(), self.extent)
    }

    /// What the window shows once the server has carried out every request so far.
    pub fn pixels(&self) -> Vec<u32> {
        self.corner(self.extent.width as u16, self.extent.height as u16)
    }

    pub fn corner(&self, width: u16, height: u16) -> Vec<u32> {
        const Z_PIXMAP: u8 = 2;
        // SAFETY: the window is mapped, so the reply holds a word for each pixel.
        unsafe {
            let request = xcb_get_image(self.connection, Z_PIXMAP, self.id, 0, 0, width, height, 0xff_ffff);
            let reply = xcb_get_image_reply(self.connection, request, std::ptr::null_mut());
            let pixels =
                std::slice::from_raw_parts(xcb_get_image_data(reply), usize::from(width) * usize::from(height))
                    .to_vec();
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

pub struct Swapchain<'a> {
    gpu: &'a Gpu,
    pub commands: khr::swapchain::Device,
    pub handle: vk::SwapchainKHR,
}

impl<'a> Swapchain<'a> {
    pub fn new(gpu: &'a Gpu, surface: vk::SurfaceKHR, old: vk::SwapchainKHR, extent: vk::Extent2D) -> Self {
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
    pub fn acquire(&self, timeout: u64) -> VkResult<(u32, bool)> {
        // SAFETY: the swapchain is live and the fence new.
        unsafe {
            let fence =
                self.gpu.own(self.gpu.device.create_fence(&Default::default(), None)?, ash::Device::destroy_fence);
            let acquired = self.commands.acquire_next_image(self.handle, timeout, vk::Semaphore::null(), fence)?;
            self.gpu.device.wait_for_fences(&[fence], true, u64::MAX).map(|()| acquired)
        }
    }

    /// Presents a frame and waits until it has been shown. Says whether the swapchain was suboptimal.
    pub fn show(&self, draw: impl FnOnce(&Recorder, vk::Image)) -> VkResult<bool> {
        let (gpu, (index, suboptimal)) = (self.gpu, self.acquire(u64::MAX)?);
        let (handles, indices) = ([self.handle], [index]);
        // SAFETY: the image is acquired.
        unsafe {
            let image = self.commands.get_swapchain_images(self.handle)?[index as usize];
            gpu.run(|cmd| draw(cmd, image));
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
