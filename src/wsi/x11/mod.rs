//! XCB and Xlib windows. Frames go through MIT-SHM, or through the socket where the server cannot map our memory.

mod ffi;

use std::ffi::c_void;
use std::os::fd::{BorrowedFd, IntoRawFd};
use std::ptr;

use ash::vk;

use self::ffi::{Connection, Cookie, Xcb, XcbShm, XlibXcb};
use super::output::{Frame, FrameLayout, Output, PIXEL_BYTES};
use super::{Error, Result};

const WINDOW_GONE: Error = Error::surface_lost("the X window or its connection is gone");

/// An application's window. Its connection outlives every use, as Vulkan demands of the application.
#[derive(Clone, Copy)]
pub struct X11Window {
    xcb: &'static Xcb,
    connection: Connection,
    id: u32,
}

// SAFETY: XCB connections may be used from any thread.
unsafe impl Send for X11Window {}
// SAFETY: as for `Send`.
unsafe impl Sync for X11Window {}

impl X11Window {
    /// # Safety
    /// `connection` is an `xcb_connection_t` that outlives the result and all that is made from it.
    pub unsafe fn from_xcb(connection: *mut c_void, id: u32) -> Result<Self> {
        Ok(Self { xcb: Xcb::get()?, connection, id })
    }

    /// # Safety
    /// `display` is an Xlib `Display` that outlives the result and all that is made from it.
    pub unsafe fn from_xlib(display: *mut c_void, id: u32) -> Result<Self> {
        // SAFETY: the display is valid and owns the connection.
        unsafe { Self::from_xcb((XlibXcb::get()?.XGetXCBConnection)(display), id) }
    }

    pub(super) fn extent(&self) -> Result<vk::Extent2D> {
        let geometry = self.geometry()?;
        Ok(vk::Extent2D { width: geometry.width.into(), height: geometry.height.into() })
    }

    /// The bits in a pixel.
    pub(super) fn depth(&self) -> Result<u8> {
        Ok(self.geometry()?.depth)
    }

    pub(super) fn open(&self, layout: FrameLayout) -> Result<X11Output> {
        let depth = self.depth()?;
        let context = self.new_id();
        // SAFETY: the connection is live, and the mask names the one value passed.
        let created = unsafe {
            (self.xcb.xcb_create_gc_checked)(self.connection, context, self.id, ffi::GC_GRAPHICS_EXPOSURES, &0)
        };
        self.check(created)?;
        Ok(X11Output { window: *self, layout, depth, context, shm: self.shared_memory(), segments: Vec::new() })
    }

    fn geometry(&self) -> Result<ffi::GeometryReply> {
        // SAFETY: the connection is live, and the reply type is this request's.
        unsafe { self.reply((self.xcb.xcb_get_geometry)(self.connection, self.id)) }.ok_or(WINDOW_GONE)
    }

    /// MIT-SHM, if the server takes file descriptors. Sending one where it cannot would close the connection.
    fn shared_memory(&self) -> Option<&'static XcbShm> {
        let shm = XcbShm::get().ok().filter(|_| self.is_local())?;
        let name = c"MIT-SHM";
        // SAFETY: the connection is live, and the reply type is this request's.
        let extension: ffi::ExtensionReply = unsafe {
            self.reply((self.xcb.xcb_query_extension)(self.connection, name.count_bytes() as u16, name.as_ptr()))?
        };
        if extension.present == 0 {
            return None;
        }
        // SAFETY: as above, and the server has the extension.
        let version: ffi::ShmVersionReply = unsafe { self.reply((shm.xcb_shm_query_version)(self.connection))? };
        ((version.major, version.minor) >= (1, 2)).then_some(shm)
    }

    fn is_local(&self) -> bool {
        let mut domain: libc::c_int = 0;
        let mut length = size_of_val(&domain) as libc::socklen_t;
        // SAFETY: the connection is live, and `length` is the size of `domain`.
        unsafe {
            let socket = (self.xcb.xcb_get_file_descriptor)(self.connection);
            libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_DOMAIN, (&raw mut domain).cast(), &mut length);
        }
        domain == libc::AF_UNIX
    }

    fn new_id(&self) -> u32 {
        // SAFETY: the connection is live.
        unsafe { (self.xcb.xcb_generate_id)(self.connection) }
    }

    /// # Safety
    /// `Reply` is a prefix of the reply to the request that gave `cookie`.
    unsafe fn reply<Reply: Copy>(&self, cookie: Cookie) -> Option<Reply> {
        let mut error = ptr::null_mut();
        // SAFETY: XCB returns null or a `malloc` block, both as the reply and as the error.
        unsafe {
            let block = (self.xcb.xcb_wait_for_reply)(self.connection, cookie.sequence, &mut error);
            let reply = block.cast::<Reply>().as_ref().copied();
            libc::free(block);
            libc::free(error);
            reply
        }
    }

    /// Waits until the server has carried out a request.
    fn check(&self, cookie: Cookie) -> Result<()> {
        // SAFETY: the connection is live, and XCB returns null or a `malloc` block.
        let error = unsafe {
            let error = (self.xcb.xcb_request_check)(self.connection, cookie);
            libc::free(error);
            error
        };
        if error.is_null() { Ok(()) } else { Err(WINDOW_GONE) }
    }

    /// Keeps a request's failure out of the application's event queue, where Xlib would exit on it.
    fn ignore(&self, cookie: Cookie) {
        // SAFETY: the connection is live.
        unsafe { (self.xcb.xcb_discard_reply)(self.connection, cookie.sequence) }
    }
}

pub(super) struct X11Output {
    window: X11Window,
    layout: FrameLayout,
    depth: u8,
    context: u32,
    shm: Option<&'static XcbShm>,
    /// Per image, the segment that the server has mapped.
    segments: Vec<Option<u32>>,
}

impl X11Output {
    fn attach(&self, file: BorrowedFd<'_>) -> Option<u32> {
        let (shm, file, segment) = (self.shm?, file.try_clone_to_owned().ok()?, self.window.new_id());
        // SAFETY: the connection is live, and XCB takes over the descriptor.
        let cookie = unsafe { (shm.xcb_shm_attach_fd_checked)(self.window.connection, segment, file.into_raw_fd(), 1) };
        self.window.check(cookie).ok().map(|()| segment)
    }

    fn put_segment(&self, shm: &XcbShm, segment: u32) {
        let X11Window { connection, id, .. } = self.window;
        let (width, height) = (self.layout.extent.width as u16, self.layout.extent.height as u16);
        let stride = (self.layout.row_pitch / PIXEL_BYTES) as u16;
        // SAFETY: the connection is live; the server checks the rest.
        #[rustfmt::skip]
        let cookie = unsafe {
            (shm.xcb_shm_put_image_checked)(
                connection, id, self.context, stride, height, 0, 0, width, height, 0, 0,
                self.depth, ffi::IMAGE_FORMAT_Z_PIXMAP, 0, segment, 0,
            )
        };
        self.window.ignore(cookie);
    }

    /// Sends the pixels themselves, in bands that fit a request.
    fn put_pixels(&self, pixels: &[u8]) {
        const REQUEST_HEADER_BYTES: usize = 32;
        let X11Window { xcb, connection, id } = self.window;
        let pitch = self.layout.row_pitch as usize;
        let row_bytes = (self.layout.extent.width * PIXEL_BYTES) as usize;
        // SAFETY: the connection is live.
        let request_bytes = unsafe { (xcb.xcb_get_maximum_request_length)(connection) } as usize * 4;
        let band_rows = if pitch == row_bytes { request_bytes.saturating_sub(REQUEST_HEADER_BYTES) / pitch } else { 1 };
        let band_rows = band_rows.max(1);
        for (index, band) in pixels.chunks(band_rows * pitch).enumerate() {
            let (top, rows) = (index * band_rows, band.len() / pitch);
            // SAFETY: the connection is live, and the band holds `rows * row_bytes` bytes.
            #[rustfmt::skip]
            let cookie = unsafe {
                (xcb.xcb_put_image_checked)(
                    connection, ffi::IMAGE_FORMAT_Z_PIXMAP, id, self.context, self.layout.extent.width as u16,
                    rows as u16, 0, top as i16, 0, self.depth, (rows * row_bytes) as u32, band.as_ptr(),
                )
            };
            self.window.ignore(cookie);
        }
    }
}

impl Output for X11Output {
    fn share(&mut self, file: BorrowedFd<'_>) -> Result<()> {
        self.segments.push(self.attach(file));
        Ok(())
    }

    fn show(&mut self, frame: Frame<'_>) -> Result<Option<vk::Extent2D>> {
        match self.shm.zip(self.segments[frame.index]) {
            Some((shm, segment)) => self.put_segment(shm, segment),
            None => self.put_pixels(frame.pixels),
        }
        // The reply also proves that the server has finished reading the image.
        self.window.extent().map(Some)
    }
}

impl Drop for X11Output {
    fn drop(&mut self) {
        let X11Window { xcb, connection, .. } = self.window;
        // SAFETY: the connection is live, and these ids are ours.
        unsafe {
            for (shm, &segment) in self.segments.iter().filter_map(|segment| self.shm.zip(segment.as_ref())) {
                self.window.ignore((shm.xcb_shm_detach_checked)(connection, segment));
            }
            self.window.ignore((xcb.xcb_free_gc_checked)(connection, self.context));
            (xcb.xcb_flush)(connection);
        }
    }
}
