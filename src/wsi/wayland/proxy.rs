//! Owned Wayland objects on a private event queue, which keeps our events apart from the application's.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr;
use std::time::Instant;

use super::ffi::{Argument, Dispatcher, Interface, Object, Wayland};
use crate::wsi::{Error, Result};

const DISCONNECTED: Error = Error::surface_lost("the Wayland connection is broken");

pub(super) const NEW_ID: Argument = Argument { pointer: ptr::null() };

pub(super) fn word(word: u32) -> Argument {
    Argument { word }
}

pub(super) struct EventQueue {
    wayland: &'static Wayland,
    display: Object,
    queue: Object,
}

impl EventQueue {
    /// # Safety
    /// `display` is a `wl_display` that outlives the queue, and the queue outlives its proxies.
    pub unsafe fn new(wayland: &'static Wayland, display: Object) -> Result<Self> {
        // SAFETY: the display is live.
        let queue = unsafe { (wayland.wl_display_create_queue)(display) };
        if queue.is_null() {
            Err(Error::out_of_memory("cannot make a Wayland event queue"))
        } else {
            Ok(Self { wayland, display, queue })
        }
    }

    /// A stand-in for one of the application's objects, whose children report to this queue.
    ///
    /// # Safety
    /// `object` is a proxy of this display that outlives the result.
    pub unsafe fn wrap(&self, object: Object) -> Result<Proxy> {
        // SAFETY: the object is live.
        let wrapper = unsafe { (self.wayland.wl_proxy_create_wrapper)(object) };
        let proxy = Proxy::own(self.wayland, wrapper, self.wayland.wl_proxy_wrapper_destroy)?;
        // SAFETY: both are live.
        unsafe { (self.wayland.wl_proxy_set_queue)(wrapper, self.queue) };
        Ok(proxy)
    }

    pub fn round_trip(&self) -> Result<()> {
        // SAFETY: the display and the queue are live.
        connected(unsafe { (self.wayland.wl_display_roundtrip_queue)(self.display, self.queue) })
    }

    pub fn flush(&self) {
        // SAFETY: the display is live. What a full socket leaves behind goes out with the next flush.
        unsafe { (self.wayland.wl_display_flush)(self.display) };
    }

    /// Handles pending events; if there are none, waits for some until `deadline`.
    pub fn dispatch(&self, deadline: Option<Instant>) -> Result<()> {
        let Self { wayland, display, queue } = *self;
        let remaining = |deadline: Instant| deadline.saturating_duration_since(Instant::now()).as_micros();
        let timeout =
            deadline.map_or(-1, |deadline| remaining(deadline).div_ceil(1000).min(c_int::MAX as u128) as c_int);
        // SAFETY: the display and the queue are live, and a prepared read is always finished or cancelled.
        unsafe {
            if (wayland.wl_display_prepare_read_queue)(display, queue) == 0 {
                self.flush();
                let mut socket =
                    libc::pollfd { fd: (wayland.wl_display_get_fd)(display), events: libc::POLLIN, revents: 0 };
                if libc::poll(&mut socket, 1, timeout) > 0 {
                    connected((wayland.wl_display_read_events)(display))?;
                } else {
                    (wayland.wl_display_cancel_read)(display);
                }
            }
            connected((wayland.wl_display_dispatch_queue_pending)(display, queue))
        }
    }
}

impl Drop for EventQueue {
    fn drop(&mut self) {
        self.flush();
        // SAFETY: the queue is ours, and its proxies are gone.
        unsafe { (self.wayland.wl_event_queue_destroy)(self.queue) }
    }
}

fn connected(status: c_int) -> Result<()> {
    if status < 0 { Err(DISCONNECTED) } else { Ok(()) }
}

pub(super) struct Proxy {
    wayland: &'static Wayland,
    object: Object,
    destroy: unsafe extern "C" fn(Object),
    /// What the object's events last reported.
    event: Box<Cell<Option<u32>>>,
}

impl Proxy {
    fn own(wayland: &'static Wayland, object: Object, destroy: unsafe extern "C" fn(Object)) -> Result<Self> {
        if object.is_null() { Err(DISCONNECTED) } else { Ok(Self { wayland, object, destroy, event: Box::default() }) }
    }

    pub fn argument(&self) -> Argument {
        Argument { pointer: self.object }
    }

    /// # Safety
    /// `arguments` match the request's signature.
    pub unsafe fn send(&self, request: u32, arguments: &[Argument]) {
        // SAFETY: the caller's promise.
        unsafe { self.marshal(request, arguments, Interface(ptr::null())) };
    }

    /// Sends a request that makes an object.
    ///
    /// # Safety
    /// `arguments` match the request's signature, and `interface` is that of its new object.
    pub unsafe fn create(&self, request: u32, arguments: &[Argument], interface: Interface) -> Result<Proxy> {
        // SAFETY: the caller's promise.
        Self::own(self.wayland, unsafe { self.marshal(request, arguments, interface) }, self.wayland.wl_proxy_destroy)
    }

    /// # Safety
    /// As for [`Self::create`]. `interface` is null if the request makes no object.
    unsafe fn marshal(&self, request: u32, arguments: &[Argument], interface: Interface) -> Object {
        let marshal = self.wayland.wl_proxy_marshal_array_constructor_versioned;
        // The library writes a new object into its argument.
        let mut arguments = arguments.to_vec();
        // SAFETY: the object is live, and the callers match the signature.
        unsafe { marshal(self.object, request, arguments.as_mut_ptr(), interface, 1) }
    }

    /// Makes any event of this object set [`Self::event`].
    pub fn note_events(self) -> Self {
        unsafe extern "C" fn note(
            cell: *const c_void,
            _: Object,
            event: u32,
            _: *const c_void,
            _: *const Argument,
        ) -> c_int {
            // SAFETY: `listen` registered the proxy's own cell.
            unsafe { &*cell.cast::<Cell<Option<u32>>>() }.set(Some(event));
            0
        }
        self.listen(note)
    }

    /// Makes this registry set [`Self::event`] to the name of the `wl_shm` global.
    ///
    /// # Safety
    /// The object is a `wl_registry`.
    pub unsafe fn note_shm_global(self) -> Self {
        const GLOBAL: u32 = 0;
        unsafe extern "C" fn note(
            cell: *const c_void,
            _: Object,
            event: u32,
            _: *const c_void,
            arguments: *const Argument,
        ) -> c_int {
            // SAFETY: a `global` event carries a name and an interface string; `listen` registered the proxy's cell.
            unsafe {
                if event == GLOBAL && CStr::from_ptr((*arguments.add(1)).pointer.cast()) == c"wl_shm" {
                    (*cell.cast::<Cell<Option<u32>>>()).set(Some((*arguments).word));
                }
            }
            0
        }
        self.listen(note)
    }

    fn listen(self, dispatcher: Dispatcher) -> Self {
        let cell = ptr::from_ref(&*self.event).cast();
        // SAFETY: the boxed cell lives as long as the object, and only the queue's owner dispatches to it.
        unsafe { (self.wayland.wl_proxy_add_dispatcher)(self.object, dispatcher, cell, ptr::null_mut()) };
        self
    }

    pub fn event(&self) -> &Cell<Option<u32>> {
        &self.event
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        // SAFETY: the object is ours, and `destroy` matches how it was made.
        unsafe { (self.destroy)(self.object) }
    }
}
