//! A debug messenger that keeps what it hears.

use std::ffi::{CStr, c_void};
use std::sync::Mutex;

use ash::ext::debug_utils;
use ash::vk;

#[derive(Clone, Debug)]
pub struct Message {
    pub severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    pub kind: vk::DebugUtilsMessageTypeFlagsEXT,
    pub id_name: String,
    pub text: String,
    /// The handle and debug name of each object that the message is about.
    pub objects: Vec<(u64, String)>,
}

type Inbox = Mutex<Vec<Message>>;

pub(crate) struct Messenger {
    functions: debug_utils::Instance,
    handle: vk::DebugUtilsMessengerEXT,
    inbox: Box<Inbox>,
}

impl Messenger {
    pub(crate) fn new(entry: &ash::Entry, instance: &ash::Instance) -> Self {
        let functions = debug_utils::Instance::new(entry, instance);
        let inbox = Box::<Inbox>::default();
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(vk::DebugUtilsMessageSeverityFlagsEXT::from_raw(0x1111))
            .message_type(vk::DebugUtilsMessageTypeFlagsEXT::from_raw(0b111))
            .pfn_user_callback(Some(receive))
            .user_data((&raw const *inbox).cast_mut().cast());
        // SAFETY: the inbox outlives the messenger.
        let handle = unsafe { functions.create_debug_utils_messenger(&info, None) }.expect("cannot create a messenger");
        Self { functions, handle, inbox }
    }

    pub(crate) fn take(&self) -> Vec<Message> {
        std::mem::take(&mut self.inbox.lock().unwrap())
    }
}

impl Drop for Messenger {
    fn drop(&mut self) {
        // SAFETY: `Gpu` drops this before the instance.
        unsafe { self.functions.destroy_debug_utils_messenger(self.handle, None) };
    }
}

unsafe extern "system" fn receive(
    severity: vk::DebugUtilsMessageSeverityFlagsEXT,
    kind: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT<'_>,
    inbox: *mut c_void,
) -> vk::Bool32 {
    let text = |text: Option<&CStr>| text.unwrap_or_default().to_string_lossy().into_owned();
    // SAFETY: Vulkan passes valid callback data, and the user data is the messenger's inbox.
    unsafe {
        let data = &*data;
        let objects = (0..data.object_count as usize).map(|index| &*data.p_objects.add(index));
        (*inbox.cast::<Inbox>()).lock().unwrap().push(Message {
            severity,
            kind,
            id_name: text(data.message_id_name_as_c_str()),
            text: text(data.message_as_c_str()),
            objects: objects.map(|object| (object.object_handle, text(object.object_name_as_c_str()))).collect(),
        });
    }
    vk::FALSE
}
