//! Wayland surfaces. Each swapchain image is a `wl_shm` buffer, which the compositor reads in place.

mod ffi;
mod proxy;

use std::ffi::c_void;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::time::{Duration, Instant};

use ash::vk;

use self::ffi::{Argument, Object, Wayland};
use self::proxy::{EventQueue, NEW_ID, Proxy, word};
use super::output::{Frame, FrameLayout, Output};
use super::{Error, Result};

const DISPLAY_GET_REGISTRY: u32 = 1;
const REGISTRY_BIND: u32 = 0;
const SHM_CREATE_POOL: u32 = 0;
const POOL_CREATE_BUFFER: u32 = 0;
const POOL_DESTROY: u32 = 1;
const BUFFER_DESTROY: u32 = 0;
const SURFACE_ATTACH: u32 = 1;
const SURFACE_DAMAGE: u32 = 2;
const SURFACE_FRAME: u32 = 3;
const SURFACE_COMMIT: u32 = 6;
const FORMAT_ARGB8888: u32 = 0;
const FORMAT_XRGB8888: u32 = 1;

/// Compositors send no frame callbacks to hidden surfaces, so one that takes this long means that the surface is hidden.
const LONGEST_FRAME: Duration = Duration::from_millis(250);
/// The pace at which a hidden surface's application goes on.
const HIDDEN_FRAME: Duration = Duration::from_millis(16);

/// An application's surface. It and its display outlive every use, as Vulkan demands of the application.
#[derive(Clone, Copy)]
pub struct WaylandSurface {
    wayland: &'static Wayland,
    display: Object,
    surface: Object,
}

// SAFETY: libwayland's displays and proxies may be used from any thread.
unsafe impl Send for WaylandSurface {}
// SAFETY: as for `Send`.
unsafe impl Sync for WaylandSurface {}

impl WaylandSurface {
    /// # Safety
    /// `display` and `surface` are a `wl_display` and its `wl_surface`, which outlive all that is made from the result.
    pub unsafe fn new(display: *mut c_void, surface: *mut c_void) -> Result<Self> {
        Ok(Self { wayland: Wayland::get()?, display, surface })
    }

    pub(super) fn open(&self, layout: FrameLayout) -> Result<WaylandOutput> {
        // SAFETY: the display and the surface are live, and the output drops its proxies before the queue.
        let queue = unsafe { EventQueue::new(self.wayland, self.display)? };
        let shm = self.bind_shm(&queue)?;
        // SAFETY: as above.
        let surface = unsafe { queue.wrap(self.surface)? };
        Ok(WaylandOutput {
            wayland: self.wayland,
            layout,
            buffers: Vec::new(),
            next_frame: None,
            hidden: false,
            shm,
            surface,
            queue,
        })
    }

    fn bind_shm(&self, queue: &EventQueue) -> Result<Proxy> {
        // SAFETY: the display is live, and the arguments follow the core protocol.
        unsafe {
            let display = queue.wrap(self.display)?;
            let registry = display.create(DISPLAY_GET_REGISTRY, &[NEW_ID], self.wayland.wl_registry_interface)?;
            let registry = registry.note_shm_global();
            queue.round_trip()?;
            let name = registry.event().get().ok_or(Error::surface_lost("the Wayland compositor has no wl_shm"))?;
            let interface = Argument { pointer: c"wl_shm".as_ptr().cast() };
            registry.create(REGISTRY_BIND, &[word(name), interface, word(1), NEW_ID], self.wayland.wl_shm_interface)
        }
    }
}

pub(super) struct WaylandOutput {
    wayland: &'static Wayland,
    layout: FrameLayout,
    /// A buffer's only event is its release.
    buffers: Vec<Proxy>,
    /// Fires when the compositor has used the last frame.
    next_frame: Option<Proxy>,
    hidden: bool,
    shm: Proxy,
    surface: Proxy,
    /// Last, so that it is dropped after its proxies.
    queue: EventQueue,
}

// SAFETY: proxies may move between threads, and their events are dispatched only through `&mut self`.
unsafe impl Send for WaylandOutput {}

impl WaylandOutput {
    fn await_next_frame(&mut self) -> Result<()> {
        let Some(callback) = &self.next_frame else { return Ok(()) };
        let deadline = Instant::now() + if self.hidden { HIDDEN_FRAME } else { LONGEST_FRAME };
        while callback.event().get().is_none() && Instant::now() < deadline {
            self.queue.dispatch(Some(deadline))?;
        }
        self.hidden = callback.event().get().is_none();
        Ok(())
    }
}

impl Output for WaylandOutput {
    fn share(&mut self, file: BorrowedFd<'_>) -> Result<()> {
        let FrameLayout { extent, row_pitch, opaque } = self.layout;
        let bytes = i32::try_from(self.layout.bytes()).map_err(|_| Error::out_of_memory("an image exceeds 2 GiB"))?;
        let format = if opaque { FORMAT_XRGB8888 } else { FORMAT_ARGB8888 };
        let pool = [NEW_ID, word(file.as_raw_fd() as u32), word(bytes as u32)];
        let buffer = [NEW_ID, word(0), word(extent.width), word(extent.height), word(row_pitch), word(format)];
        // SAFETY: the arguments follow the core protocol; libwayland duplicates the descriptor.
        let buffer = unsafe {
            let pool = self.shm.create(SHM_CREATE_POOL, &pool, self.wayland.wl_shm_pool_interface)?;
            let buffer = pool.create(POOL_CREATE_BUFFER, &buffer, self.wayland.wl_buffer_interface);
            pool.send(POOL_DESTROY, &[]);
            buffer?.note_events()
        };
        buffer.event().set(Some(0));
        self.buffers.push(buffer);
        Ok(())
    }

    fn show(&mut self, frame: Frame<'_>) -> Result<Option<vk::Extent2D>> {
        if frame.paced {
            self.await_next_frame()?;
        }
        let (buffer, everything) = (&self.buffers[frame.index], word(i32::MAX as u32));
        buffer.event().set(None);
        // SAFETY: the arguments follow the core protocol.
        unsafe {
            self.surface.send(SURFACE_ATTACH, &[buffer.argument(), word(0), word(0)]);
            self.surface.send(SURFACE_DAMAGE, &[word(0), word(0), everything, everything]);
            if frame.paced && !self.hidden {
                let callback = self.surface.create(SURFACE_FRAME, &[NEW_ID], self.wayland.wl_callback_interface)?;
                self.next_frame = Some(callback.note_events());
            }
            self.surface.send(SURFACE_COMMIT, &[]);
        }
        self.queue.flush();
        Ok(None)
    }

    fn holds(&self, index: usize) -> bool {
        self.buffers[index].event().get().is_none()
    }

    fn await_events(&mut self, deadline: Option<Instant>) -> Result<()> {
        self.queue.dispatch(deadline)
    }
}

impl Drop for WaylandOutput {
    fn drop(&mut self) {
        for buffer in &self.buffers {
            // SAFETY: the request has no arguments.
            unsafe { buffer.send(BUFFER_DESTROY, &[]) };
        }
    }
}
