//! The parts of XCB that presentation uses.

use std::ffi::{c_char, c_int, c_void};

use crate::wsi::library::dynamic_library;

pub(super) type Connection = *mut c_void;

pub(super) const IMAGE_FORMAT_Z_PIXMAP: u8 = 2;
pub(super) const GC_GRAPHICS_EXPOSURES: u32 = 1 << 16;

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Cookie {
    pub sequence: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct GeometryReply {
    _response_type: u8,
    pub depth: u8,
    _header_and_position: [u16; 7],
    pub width: u16,
    pub height: u16,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct ExtensionReply {
    _header: [u32; 2],
    pub present: u8,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct ShmVersionReply {
    _header: [u32; 2],
    pub major: u16,
    pub minor: u16,
}

dynamic_library! {
    Xcb = "libxcb.so.1" {
        xcb_generate_id: unsafe extern "C" fn(Connection) -> u32,
        xcb_flush: unsafe extern "C" fn(Connection) -> c_int,
        xcb_get_file_descriptor: unsafe extern "C" fn(Connection) -> c_int,
        xcb_get_maximum_request_length: unsafe extern "C" fn(Connection) -> u32,
        xcb_request_check: unsafe extern "C" fn(Connection, Cookie) -> *mut c_void,
        xcb_discard_reply: unsafe extern "C" fn(Connection, u32),
        xcb_wait_for_reply: unsafe extern "C" fn(Connection, u32, *mut *mut c_void) -> *mut c_void,
        xcb_query_extension: unsafe extern "C" fn(Connection, u16, *const c_char) -> Cookie,
        xcb_get_geometry: unsafe extern "C" fn(Connection, u32) -> Cookie,
        xcb_create_gc_checked: unsafe extern "C" fn(Connection, u32, u32, u32, *const u32) -> Cookie,
        xcb_free_gc_checked: unsafe extern "C" fn(Connection, u32) -> Cookie,
        xcb_put_image_checked:
            unsafe extern "C" fn(Connection, u8, u32, u32, u16, u16, i16, i16, u8, u8, u32, *const u8) -> Cookie,
    }
}

dynamic_library! {
    XcbShm = "libxcb-shm.so.0" {
        xcb_shm_query_version: unsafe extern "C" fn(Connection) -> Cookie,
        xcb_shm_attach_fd_checked: unsafe extern "C" fn(Connection, u32, c_int, u8) -> Cookie,
        xcb_shm_detach_checked: unsafe extern "C" fn(Connection, u32) -> Cookie,
        xcb_shm_put_image_checked: unsafe extern "C" fn(
            Connection, u32, u32, u16, u16, u16, u16, u16, u16, i16, i16, u8, u8, u8, u32, u32,
        ) -> Cookie,
    }
}

dynamic_library! {
    #[allow(non_snake_case)]
    XlibXcb = "libX11-xcb.so.1" {
        XGetXCBConnection: unsafe extern "C" fn(*mut c_void) -> Connection,
    }
}
