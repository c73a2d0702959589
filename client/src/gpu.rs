//! Instance, device and queue.

use std::ffi::{CStr, c_char, c_void};
use std::sync::{LazyLock, Mutex};

use ash::vk;

use crate::messages::{Message, Messenger};

/// The system's Vulkan loader.
pub fn loader() -> ash::Entry {
    static LIBRARY: LazyLock<libloading::Library> = LazyLock::new(|| {
        // SAFETY: the loader's initialisers have no preconditions.
        unsafe { libloading::Library::new("libvulkan.so.1") }.expect("the Vulkan loader is not installed")
    });
    // SAFETY: the symbol has this type by the Vulkan specification, and the library is never unloaded.
    unsafe {
        let get_instance_proc_addr = *LIBRARY.get(b"vkGetInstanceProcAddr").expect("not a Vulkan loader");
        ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
    }
}

/// What to enable beyond the core features, which are all on except robustness.
#[derive(Default)]
pub struct Options<'a> {
    /// Collect debug messages of every severity for [`Gpu::take_messages`].
    pub messenger: bool,
    pub layers: &'a [&'a CStr],
    pub instance_extensions: &'a [&'a CStr],
    pub extensions: &'a [&'a CStr],
    /// A chain of extension feature structures.
    pub features: Option<&'a mut dyn vk::ExtendsDeviceCreateInfo>,
}

type Destructor = Box<dyn FnOnce(&ash::Device) + Send>;

pub struct Gpu {
    pub entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue: vk::Queue,
    messenger: Option<Messenger>,
    destructors: Mutex<Vec<Destructor>>,
}

impl Gpu {
    pub fn new(entry: ash::Entry, options: Options) -> Self {
        Self::try_new(entry, options).expect("cannot open the Vulkan device")
    }

    pub fn try_new(entry: ash::Entry, options: Options) -> Result<Self, vk::Result> {
        let instance = create_instance(&entry, &options)?;
        let wants_messenger = options.messenger;
        // SAFETY: the instance is live, and on failure nothing else refers to it.
        unsafe {
            let (physical, device) =
                open_device(&instance, options).inspect_err(|_| instance.destroy_instance(None))?;
            let queue = device.get_device_queue(0, 0);
            let messenger = wants_messenger.then(|| Messenger::new(&entry, &instance));
            Ok(Self { entry, instance, physical, device, queue, messenger, destructors: Mutex::default() })
        }
    }

    pub fn properties(&self) -> vk::PhysicalDeviceProperties {
        // SAFETY: the instance is live.
        unsafe { self.instance.get_physical_device_properties(self.physical) }
    }

    /// The debug messages that arrived since the last call.
    pub fn take_messages(&self) -> Vec<Message> {
        self.messenger.as_ref().expect("`Options::messenger` is off").take()
    }

    pub fn set_name(&self, object: impl vk::Handle, name: &CStr) {
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object).object_name(name);
        let debug_utils = ash::ext::debug_utils::Device::new(&self.instance, &self.device);
        // SAFETY: the object belongs to this device.
        unsafe { debug_utils.set_debug_utils_object_name(&info) }.expect("vkSetDebugUtilsObjectNameEXT");
    }

    /// Has `destroy` called on the handle when the device goes, newest first.
    pub fn own<H: Copy + Send + 'static>(
        &self,
        handle: H,
        destroy: unsafe fn(&ash::Device, H, Option<&vk::AllocationCallbacks>),
    ) -> H {
        // SAFETY: destructors run once, on an idle device.
        let destructor = move |device: &ash::Device| unsafe { destroy(device, handle, None) };
        self.destructors.lock().unwrap().push(Box::new(destructor));
        handle
    }

    /// Runs `work`, waits for the device, and destroys the objects that were made meanwhile.
    ///
    /// # Safety
    /// None of those objects is used afterwards.
    pub unsafe fn scope(&self, work: impl FnOnce()) {
        let kept = self.destructors.lock().unwrap().len();
        work();
        // SAFETY: the caller's guarantee.
        unsafe { self.destroy_after(kept) }
    }

    /// # Safety
    /// Only the first `kept` objects are used afterwards.
    unsafe fn destroy_after(&self, kept: usize) {
        // SAFETY: the device is live. A lost one is idle too.
        _ = unsafe { self.device.device_wait_idle() };
        self.destructors.lock().unwrap().drain(kept..).rev().for_each(|destroy| destroy(&self.device));
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // SAFETY: nothing borrows the device any more, and children go before their parents.
        unsafe {
            self.destroy_after(0);
            self.device.destroy_device(None);
            self.messenger = None;
            self.instance.destroy_instance(None);
        }
    }
}

fn pointers(names: &[&CStr]) -> Vec<*const c_char> {
    names.iter().map(|name| name.as_ptr()).collect()
}

fn create_instance(entry: &ash::Entry, options: &Options) -> Result<ash::Instance, vk::Result> {
    let application = vk::ApplicationInfo::default().api_version(vk::make_api_version(0, 1, 4, 0));
    let layers = pointers(options.layers);
    let extensions = pointers(&[options.instance_extensions, &[ash::ext::debug_utils::NAME]].concat());
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_layer_names(&layers)
        .enabled_extension_names(&extensions);
    // SAFETY: everything that `info` points at outlives the call.
    unsafe { entry.create_instance(&info, None) }
}

fn open_device(instance: &ash::Instance, options: Options) -> Result<(vk::PhysicalDevice, ash::Device), vk::Result> {
    // SAFETY: the instance is live.
    let devices = unsafe { instance.enumerate_physical_devices() }?;
    let physical = *devices.first().ok_or(vk::Result::ERROR_INCOMPATIBLE_DRIVER)?;
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
    let mut features =
        vk::PhysicalDeviceFeatures2::default().push_next(&mut v11).push_next(&mut v12).push_next(&mut v13);
    // SAFETY: the chain is of live structures.
    unsafe { instance.get_physical_device_features2(physical, &mut features) };
    let core = features.features.robust_buffer_access(false);
    v13.robust_image_access = vk::FALSE;
    let no_chain = std::ptr::null_mut::<c_void>();
    (v11.p_next, v12.p_next, v13.p_next) = (no_chain, no_chain, no_chain);

    let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
    let extensions = pointers(options.extensions);
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_extension_names(&extensions)
        .enabled_features(&core)
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut v13);
    if let Some(features) = options.features {
        info = info.push_next(features);
    }
    // SAFETY: everything that `info` points at outlives the call.
    Ok((physical, unsafe { instance.create_device(physical, &info, None) }?))
}
