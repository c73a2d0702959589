//! VK_CRANEPIPE_pipeline_log, which `include/vk_cranepipe.h` describes, and VK_EXT_device_fault.

use std::ffi::c_char;

use ash::{prelude::VkResult, vk};

use super::Device;
use super::args::{c_array, slice_mut, text};

#[repr(C)]
pub struct PipelineLogInfo {
    number: u64,
    record_count: u64,
    dropped_record_count: u64,
}

/// The two-call idiom for text. What is written always ends in a NUL, between characters.
pub unsafe fn write_text(text: &str, size: &mut usize, out: *mut u8) -> VkResult<()> {
    if out.is_null() {
        *size = text.len() + 1;
        return Ok(());
    }
    let length = text.floor_char_boundary(size.checked_sub(1).ok_or(vk::Result::INCOMPLETE)?);
    *size = length + 1;
    let out = slice_mut(out, *size);
    out[..length].copy_from_slice(&text.as_bytes()[..length]);
    out[length] = 0;
    if length == text.len() { Ok(()) } else { Err(vk::Result::INCOMPLETE) }
}

pub unsafe fn get_pipeline_log(
    device: &Device,
    number: u64,
    name: *const c_char,
    info: Option<&mut PipelineLogInfo>,
    size: &mut usize,
    out: *mut u8,
) -> VkResult<()> {
    let candidates = if number == 0 { device.hub.logs() } else { Vec::from_iter(device.hub.log(number)) };
    let log = candidates.iter().rfind(|log| name.is_null() || log.subject().name.as_deref() == Some(&text(name)));
    let log = log.ok_or(vk::Result::ERROR_UNKNOWN)?;
    let history = log.history();
    if let Some(info) = info {
        let record_count = history.entries.len() as u64;
        *info = PipelineLogInfo { number: log.number(), record_count, dropped_record_count: history.dropped };
    }
    write_text(&history.entries.into_iter().collect::<String>(), size, out)
}

pub fn get_device_fault_info(
    device: &Device,
    counts: &mut vk::DeviceFaultCountsEXT,
    info: Option<&mut vk::DeviceFaultInfoEXT>,
) -> VkResult<()> {
    (counts.address_info_count, counts.vendor_info_count, counts.vendor_binary_size) = (0, 0, 0);
    if let Some(info) = info {
        info.description = c_array(device.hub.fault().unwrap_or("no fault was recorded"));
    }
    Ok(())
}
