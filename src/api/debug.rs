//! VK_EXT_debug_utils and VK_EXT_debug_report: the application's callbacks, and its names for objects.

use std::ffi::{CStr, CString};
use std::sync::Arc;

use ash::prelude::VkResult;
use ash::vk::{
    self, DebugReportFlagsEXT as ReportFlags, DebugUtilsMessageSeverityFlagsEXT as Severity,
    DebugUtilsMessageTypeFlagsEXT as Kind,
};

use super::args::text;
use super::handle::{Allocator, Handle, create, handles};
use super::{Device, Instance};
use crate::diag::{Delivery, Level, Listener, ObjectKind};

handles!(DebugUtilsMessengerEXT => Arc<dyn Listener>, DebugReportCallbackEXT => Arc<dyn Listener>);

/// The validation layer's number for printf records, which applications already filter on.
const PRINTF_MESSAGE_ID: i32 = 0x4fe1_fef9;

/// How a level looks to each of the two extensions.
struct Class {
    severity: Severity,
    kind: Kind,
    report: ReportFlags,
    name: &'static CStr,
    number: i32,
}

fn classify(level: Level) -> Class {
    let (severity, kind, report, name) = match level {
        Level::Error => (Severity::ERROR, Kind::GENERAL, ReportFlags::ERROR, c"CRANEPIPE-ERROR"),
        Level::Warning => (Severity::WARNING, Kind::GENERAL, ReportFlags::WARNING, c"CRANEPIPE-WARNING"),
        Level::Performance => {
            (Severity::WARNING, Kind::PERFORMANCE, ReportFlags::PERFORMANCE_WARNING, c"CRANEPIPE-PERFORMANCE")
        }
        Level::Info => (Severity::VERBOSE, Kind::GENERAL, ReportFlags::DEBUG, c"CRANEPIPE-INFO"),
        // Messengers that were written for the validation layer's printf may ask for its message type alone.
        Level::Printf => {
            (Severity::INFO, Kind::GENERAL | Kind::VALIDATION, ReportFlags::INFORMATION, c"CRANEPIPE-DEBUG-PRINTF")
        }
        Level::Finding => (Severity::ERROR, Kind::GENERAL | Kind::VALIDATION, ReportFlags::ERROR, c"CRANEPIPE-CHECK"),
    };
    Class { severity, kind, report, name, number: if level == Level::Printf { PRINTF_MESSAGE_ID } else { 0 } }
}

/// Spells out each NUL, which would end the string.
fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

struct Messenger {
    severities: Severity,
    kinds: Kind,
    callback: vk::PFN_vkDebugUtilsMessengerCallbackEXT,
    user_data: usize,
}

impl Listener for Messenger {
    fn accepts(&self, level: Level) -> bool {
        let class = classify(level);
        self.severities.intersects(class.severity) && self.kinds.intersects(class.kind)
    }

    fn receive(&self, message: &Delivery) {
        let (class, text) = (classify(message.level), c_string(&message.text));
        let name = message.subject.as_ref().and_then(|subject| subject.name.as_deref()).map(c_string);
        let object = message.subject.as_ref().and_then(|subject| {
            Some(vk::DebugUtilsObjectNameInfoEXT {
                object_type: match subject.kind {
                    ObjectKind::Pipeline => vk::ObjectType::PIPELINE,
                    ObjectKind::Shader => vk::ObjectType::SHADER_EXT,
                    ObjectKind::Internal => return None,
                },
                object_handle: subject.handle,
                p_object_name: name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()),
                ..Default::default()
            })
        });
        let data = vk::DebugUtilsMessengerCallbackDataEXT::default()
            .message_id_name(class.name)
            .message_id_number(class.number)
            .message(&text)
            .objects(object.as_slice());
        // One type only, since clients match on it.
        let kind =
            if (class.kind & self.kinds).contains(Kind::GENERAL) { Kind::GENERAL } else { class.kind & self.kinds };
        if let Some(callback) = self.callback {
            // SAFETY: the application keeps its callback and data valid while the messenger exists.
            unsafe { callback(class.severity, kind, &data, self.user_data as *mut _) };
        }
    }
}

struct ReportCallback {
    flags: ReportFlags,
    callback: vk::PFN_vkDebugReportCallbackEXT,
    user_data: usize,
}

impl Listener for ReportCallback {
    fn accepts(&self, level: Level) -> bool {
        self.flags.intersects(classify(level).report)
    }

    fn receive(&self, message: &Delivery) {
        let class = classify(message.level);
        let subject = message.subject.as_ref();
        let object_type = match subject.map(|subject| subject.kind) {
            Some(ObjectKind::Pipeline) => vk::DebugReportObjectTypeEXT::PIPELINE,
            _ => vk::DebugReportObjectTypeEXT::UNKNOWN,
        };
        let object = subject.map_or(0, |subject| subject.handle);
        // This extension has no field for the object's name.
        let text = match subject.and_then(|subject| subject.name.as_deref()) {
            Some(name) => c_string(&format!("{name:?}: {}", message.text)),
            None => c_string(&message.text),
        };
        if let Some(callback) = self.callback {
            let (prefix, user_data) = (c"Cranepipe".as_ptr(), self.user_data as *mut _);
            // SAFETY: the application keeps its callback and data valid while the callback object exists.
            unsafe { callback(class.report, object_type, object, 0, class.number, prefix, text.as_ptr(), user_data) };
        }
    }
}

fn listen<H>(instance: &Instance, out: &mut H, listener: Arc<dyn Listener>) -> VkResult<()>
where
    H: Handle<Object = Arc<dyn Listener>>,
{
    instance.state.messengers.add(listener.clone());
    create(out, listener)
}

pub fn create_debug_utils_messenger(
    instance: &Instance,
    info: &vk::DebugUtilsMessengerCreateInfoEXT,
    _: Allocator,
    out: &mut vk::DebugUtilsMessengerEXT,
) -> VkResult<()> {
    let messenger = Messenger {
        severities: info.message_severity,
        kinds: info.message_type,
        callback: info.pfn_user_callback,
        user_data: info.p_user_data as usize,
    };
    listen(instance, out, Arc::new(messenger))
}

pub fn create_debug_report_callback(
    instance: &Instance,
    info: &vk::DebugReportCallbackCreateInfoEXT,
    _: Allocator,
    out: &mut vk::DebugReportCallbackEXT,
) -> VkResult<()> {
    let callback =
        ReportCallback { flags: info.flags, callback: info.pfn_callback, user_data: info.p_user_data as usize };
    listen(instance, out, Arc::new(callback))
}

pub unsafe fn destroy_debug_utils_messenger(instance: &Instance, messenger: vk::DebugUtilsMessengerEXT) {
    stop_listening(instance, messenger);
}

pub unsafe fn destroy_debug_report_callback(instance: &Instance, callback: vk::DebugReportCallbackEXT) {
    stop_listening(instance, callback);
}

unsafe fn stop_listening(instance: &Instance, handle: impl Handle<Object = Arc<dyn Listener>>) {
    if let Some(listener) = handle.get() {
        instance.state.messengers.remove(listener);
        handle.release();
    }
}

/// Only objects that have a log have a use for a name.
pub unsafe fn set_debug_utils_object_name(device: &Device, info: &vk::DebugUtilsObjectNameInfoEXT) -> VkResult<()> {
    let has_log = [vk::ObjectType::PIPELINE, vk::ObjectType::SHADER_EXT].contains(&info.object_type);
    if let Some(log) = device.hub.log_of(info.object_handle).filter(|_| has_log) {
        log.set_name(Some(&*text(info.p_object_name)).filter(|name| !name.is_empty()));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_message_survives_a_nul() {
        assert_eq!(super::c_string("a\0b").as_c_str(), c"a\\0b");
    }
}
