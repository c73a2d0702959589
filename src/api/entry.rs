//! The C boundary: wraps each command in a panic guard, and finds commands by name.

use std::ffi::{CStr, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use ash::{prelude::VkResult, vk};

use super::{CommandBuffer, Device, Instance, table};

/// What a command's Rust function returns, and what C sees of it.
pub trait Outcome {
    type Raw;
    const PANICKED: Self::Raw;
    fn into_raw(self) -> Self::Raw;
}

/// `Err` also carries the success codes other than `VK_SUCCESS`.
impl Outcome for VkResult<()> {
    type Raw = vk::Result;
    const PANICKED: vk::Result = vk::Result::ERROR_UNKNOWN;
    fn into_raw(self) -> vk::Result {
        self.err().unwrap_or(vk::Result::SUCCESS)
    }
}

macro_rules! plain_outcomes {
    ($($type:ty = $panicked:expr),*) => {
        $(impl Outcome for $type {
            type Raw = Self;
            const PANICKED: Self = $panicked;
            fn into_raw(self) -> Self {
                self
            }
        })*
    };
}
plain_outcomes!(() = (), u32 = 0, u64 = 0, vk::PFN_vkVoidFunction = None);

pub type Function = unsafe extern "system" fn();

/// A closure without captures that can be called from C. `RECORDS` says that it is a `vkCmd*` command.
pub trait Guarded<const RECORDS: bool, Arguments> {
    const FUNCTION: Function;
}

macro_rules! guarded {
    () => {};
    ($first:ident $($rest:ident)*) => {
        guarded!(@arity $first $($rest)*);
        guarded!($($rest)*);
    };
    (@arity $($type:ident)*) => {
        impl<const RECORDS: bool, Body: Fn($($type),*) -> R, R: Outcome, $($type),*> Guarded<RECORDS, ($($type,)*)>
            for Body
        {
            const FUNCTION: Function = {
                #[allow(non_snake_case)]
                unsafe extern "system" fn call<const RECORDS: bool, Body: Fn($($type),*) -> R, R: Outcome, $($type),*>(
                    $($type: $type),*
                ) -> R::Raw {
                    const { assert!(size_of::<Body>() == 0) };
                    let body: Body = std::mem::zeroed();
                    let cmd: Option<*mut CommandBuffer> = RECORDS.then(|| std::mem::transmute_copy(($(&$type,)*).0));
                    catch_unwind(AssertUnwindSafe(|| body($($type),*).into_raw())).unwrap_or_else(|_| {
                        // Such a command has no result of its own, so `vkEndCommandBuffer` reports it.
                        if let Some(cmd) = cmd {
                            (*cmd).fail(vk::Result::ERROR_UNKNOWN);
                        }
                        R::PANICKED
                    })
                }
                let typed: unsafe extern "system" fn($($type),*) -> R::Raw = call::<RECORDS, Body, R, $($type),*>;
                // SAFETY: the application casts the pointer back to the command's type before it calls it.
                unsafe { std::mem::transmute::<unsafe extern "system" fn($($type),*) -> R::Raw, Function>(typed) }
            };
        }
    };
}
guarded!(A B C D E F G H I J K);

pub const fn guard<const RECORDS: bool, Arguments, Body: Guarded<RECORDS, Arguments> + Copy>(_: Body) -> Function {
    Body::FUNCTION
}

/// The first parameter of a command, which decides how it is looked up.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Global,
    Instance,
    PhysicalDevice,
    Device,
}

#[derive(Clone, Copy)]
pub enum Requirement {
    /// Vulkan 1.x.
    Core(u32),
    Extension(&'static str),
}

pub struct Entry {
    pub name: &'static str,
    pub level: Level,
    pub requirement: Requirement,
    pub function: Function,
}

/// Rows grouped by level and by what makes them available. A row is one of:
///
/// - `vkName => function(one letter per parameter)`
/// - `vkNameKHR = vkName`, another name for a command
/// - `vkNameKHR`, a command that another group offers too
macro_rules! entry_points {
    ($($level:ident, $requirement:expr => {
        $($name:ident $(=> $($path:ident)::+ $(<$handle:ty>)? ($($arg:ident)*))? $(= $original:ident)?,)*
    })*) => {
        $($(
            $(#[allow(non_upper_case_globals, unused_unsafe)]
            pub const $name: $crate::api::entry::Function = $crate::api::entry::guard::<
                { matches!(stringify!($name).as_bytes(), [b'v', b'k', b'C', b'm', b'd', ..]) }, _, _,
            >(
                // SAFETY: the application follows the command's valid usage, which is all that the function asks.
                |$($arg),*| unsafe { $($path)::+ $(::<$handle>)? ($($arg),*) },
            );)?
            $(#[allow(non_upper_case_globals)]
            pub const $name: $crate::api::entry::Function = $original;)?
        )*)*

        pub static ENTRIES: &[$crate::api::entry::Entry] = &[$($($crate::api::entry::Entry {
            name: stringify!($name),
            level: $crate::api::entry::Level::$level,
            requirement: $requirement,
            function: $name,
        },)*)*];
    };
}
pub(crate) use entry_points;

static BY_NAME: LazyLock<Vec<&'static Entry>> = LazyLock::new(|| {
    let mut entries: Vec<_> = table::all().collect();
    entries.sort_unstable_by_key(|entry| entry.name);
    entries
});

unsafe fn lookup(name: *const c_char, available: impl Fn(&Entry) -> bool) -> vk::PFN_vkVoidFunction {
    let name = CStr::from_ptr(name.as_ref()?).to_str().ok()?;
    let first = BY_NAME.partition_point(|entry| entry.name < name);
    let mut rows = BY_NAME[first..].iter().take_while(|entry| entry.name == name);
    rows.find(|entry| available(entry)).map(|entry| entry.function)
}

pub unsafe fn get_instance_proc_addr(instance: Option<&Instance>, name: *const c_char) -> vk::PFN_vkVoidFunction {
    lookup(name, |entry| match instance {
        None => entry.level == Level::Global || entry.name == "vkGetInstanceProcAddr",
        Some(instance) => instance.offers(entry.requirement),
    })
}

pub unsafe fn get_physical_device_proc_addr(instance: &Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
    lookup(name, |entry| entry.level == Level::PhysicalDevice && instance.offers(entry.requirement))
}

pub unsafe fn get_device_proc_addr(device: &Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    lookup(name, |entry| entry.level == Level::Device && device.offers(entry.requirement))
}

pub fn negotiate_loader_interface_version(version: &mut u32) -> VkResult<()> {
    const NEWEST: u32 = 7;
    *version = NEWEST.min(*version);
    Ok(())
}

/// This driver as a Vulkan implementation within the process, without a loader.
pub fn in_process() -> ash::Entry {
    // SAFETY: the table holds each command under its own name, with its own signature.
    unsafe {
        let function =
            get_instance_proc_addr(None, c"vkGetInstanceProcAddr".as_ptr()).expect("the table has this command");
        let get_instance_proc_addr = std::mem::transmute::<Function, vk::PFN_vkGetInstanceProcAddr>(function);
        ash::Entry::from_static_fn(ash::StaticFn { get_instance_proc_addr })
    }
}
