//! The parts of libwayland-client that presentation uses.

use std::ffi::{c_int, c_void};

use crate::wsi::library::dynamic_library;

/// A `wl_proxy`, `wl_display` or `wl_event_queue`.
pub(super) type Object = *mut c_void;

/// The address of a `wl_interface`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(super) struct Interface(pub *const c_void);

// SAFETY: interfaces are constants of the library.
unsafe impl Send for Interface {}
// SAFETY: as for `Send`.
unsafe impl Sync for Interface {}

/// A `wl_argument`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(super) union Argument {
    pub word: u32,
    pub pointer: *const c_void,
}

pub(super) type Dispatcher = unsafe extern "C" fn(*const c_void, Object, u32, *const c_void, *const Argument) -> c_int;

dynamic_library! {
    Wayland = "libwayland-client.so.0" {
        wl_display_create_queue: unsafe extern "C" fn(Object) -> Object,
        wl_display_roundtrip_queue: unsafe extern "C" fn(Object, Object) -> c_int,
        wl_display_dispatch_queue_pending: unsafe extern "C" fn(Object, Object) -> c_int,
        wl_display_prepare_read_queue: unsafe extern "C" fn(Object, Object) -> c_int,
        wl_display_read_events: unsafe extern "C" fn(Object) -> c_int,
        wl_display_cancel_read: unsafe extern "C" fn(Object),
        wl_display_flush: unsafe extern "C" fn(Object) -> c_int,
        wl_display_get_fd: unsafe extern "C" fn(Object) -> c_int,
        wl_event_queue_destroy: unsafe extern "C" fn(Object),
        wl_proxy_create_wrapper: unsafe extern "C" fn(Object) -> Object,
        wl_proxy_wrapper_destroy: unsafe extern "C" fn(Object),
        wl_proxy_set_queue: unsafe extern "C" fn(Object, Object),
        wl_proxy_destroy: unsafe extern "C" fn(Object),
        wl_proxy_add_dispatcher: unsafe extern "C" fn(Object, Dispatcher, *const c_void, *mut c_void) -> c_int,
        wl_proxy_marshal_array_constructor_versioned:
            unsafe extern "C" fn(Object, u32, *mut Argument, Interface, u32) -> Object,
        wl_registry_interface: Interface,
        wl_shm_interface: Interface,
        wl_shm_pool_interface: Interface,
        wl_buffer_interface: Interface,
        wl_callback_interface: Interface,
    }
}
