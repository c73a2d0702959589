//! Values that the application attaches to objects.

use std::sync::atomic::{AtomicBool, Ordering};

use ash::{prelude::VkResult, vk, vk::Handle as _};
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Device;
use super::handle::{Allocator, Handle, create, handles};

/// Slots have no state, only an identity.
pub struct PrivateDataSlot;

handles!(PrivateDataSlot => PrivateDataSlot);

/// By object, then by slot. Handles are addresses, so they are unique across types and devices.
static VALUES: RwLock<FxHashMap<u64, FxHashMap<u64, u64>>> = RwLock::new(FxHashMap::with_hasher(FxBuildHasher));
static IN_USE: AtomicBool = AtomicBool::new(false);

/// Drops the values of an object, whose address a new object may take.
#[inline]
pub fn forget(object: u64) {
    if IN_USE.load(Ordering::Relaxed) {
        VALUES.write().remove(&object);
    }
}

pub fn create_private_data_slot(
    _: &Device,
    _: &vk::PrivateDataSlotCreateInfo,
    _: Allocator,
    out: &mut vk::PrivateDataSlot,
) -> VkResult<()> {
    create(out, PrivateDataSlot)
}

pub unsafe fn destroy_private_data_slot(_: &Device, slot: vk::PrivateDataSlot, _: Allocator) {
    VALUES.write().retain(|_, values| {
        values.remove(&slot.as_raw());
        !values.is_empty()
    });
    slot.release();
}

pub fn set_private_data(
    _: &Device,
    _: vk::ObjectType,
    object: u64,
    slot: vk::PrivateDataSlot,
    value: u64,
) -> VkResult<()> {
    IN_USE.store(true, Ordering::Relaxed);
    VALUES.write().entry(object).or_default().insert(slot.as_raw(), value);
    Ok(())
}

pub fn get_private_data(_: &Device, _: vk::ObjectType, object: u64, slot: vk::PrivateDataSlot, out: &mut u64) {
    *out = VALUES.read().get(&object).and_then(|values| values.get(&slot.as_raw()).copied()).unwrap_or(0);
}
