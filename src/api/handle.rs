//! Handles. Every object lives in an `Arc`, and its handle is the pointer to it, so an entry point can declare a
//! parameter as `&Object`, or as `Option<&Object>` where the handle may be null.

use std::cell::UnsafeCell;
use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::{Device, private_data};

const _: () = assert!(size_of::<usize>() == size_of::<u64>(), "handles double as pointers");

/// Allocation callbacks are accepted and not used.
pub type Allocator = *const vk::AllocationCallbacks<'static>;

/// The first field of every dispatchable object. The loader keeps its dispatch table here.
#[repr(transparent)]
pub struct LoaderSlot(UnsafeCell<usize>);

// SAFETY: the driver never touches the slot after creating it.
unsafe impl Sync for LoaderSlot {}

impl Default for LoaderSlot {
    fn default() -> Self {
        Self(UnsafeCell::new(0x01CD_C0DE))
    }
}

pub trait Handle: vk::Handle + Copy {
    type Object: 'static;

    /// A handle that owns one reference to the object, until [`Handle::release`].
    fn new(object: impl Into<Arc<Self::Object>>) -> Self {
        Self::from_raw(Arc::into_raw(object.into()) as u64)
    }

    /// The handle of an object that already has one.
    fn of(object: &Self::Object) -> Self {
        Self::from_raw(std::ptr::from_ref(object) as u64)
    }

    unsafe fn get<'a>(self) -> Option<&'a Self::Object> {
        (self.as_raw() as *const Self::Object).as_ref()
    }

    /// The object of a handle that must not be null.
    unsafe fn object<'a>(self) -> &'a Self::Object {
        self.get().expect("a required handle is null")
    }

    unsafe fn share(self) -> Arc<Self::Object> {
        share(self.object())
    }

    unsafe fn release(self) {
        if let Some(object) = self.get() {
            private_data::forget(self.as_raw());
            drop(Arc::from_raw(object));
        }
    }
}

/// Declares which object each handle type points at.
macro_rules! handles {
    ($($handle:ident => $object:ty),* $(,)?) => {
        $(impl $crate::api::handle::Handle for ash::vk::$handle {
            type Object = $object;
        })*
    };
}
pub(crate) use handles;

/// Another reference to an object that arrived as a handle.
pub unsafe fn share<T>(object: &T) -> Arc<T> {
    Arc::increment_strong_count(object);
    Arc::from_raw(object)
}

/// The usual last line of a `vkCreate*` command.
pub fn create<H: Handle>(out: &mut H, object: H::Object) -> VkResult<()> {
    *out = H::new(object);
    Ok(())
}

/// Every `vkDestroy*` command that has nothing more to do.
pub unsafe fn destroy<H: Handle>(_: &Device, handle: H, _: Allocator) {
    handle.release();
}
