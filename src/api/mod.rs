//! The C entry points, by chapter of the specification. Handles and `pNext` chains stop here.
//!
//! # Safety
//! Every `unsafe fn` in this module has the same contract: its arguments meet Vulkan's valid usage, so handles are
//! live, counts match their arrays, and externally synchronised objects are not shared. That one contract covers each
//! unsafe operation in their bodies. `table` lists the commands, and `entry` wraps each in a panic guard. A function
//! may leave out trailing parameters that it has no use for.

#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]
// The specification fixes the parameters of each command.
#![allow(clippy::too_many_arguments)]

mod args;
mod buffer;
mod capacity;
mod command_buffer;
mod cooperative_matrix;
mod debug;
mod descriptor;
mod device;
mod dispatch;
mod draw;
mod dynamic_state;
mod entry;
mod executable;
mod extensions;
mod features;
mod format;
mod graphics_binding;
mod handle;
mod image;
mod inert;
mod instance;
mod limits;
mod log;
mod memory;
mod newer;
mod pipeline;
mod private_data;
mod properties;
mod query;
mod queue;
mod render_pass;
mod rendering;
mod sampler;
mod sync;
mod table;
mod transfer;
mod transform_feedback;
mod wsi;

use command_buffer::CommandBuffer;
use device::Device;
pub use entry::{
    get_instance_proc_addr, get_physical_device_proc_addr, in_process, negotiate_loader_interface_version,
};
pub use instance::Instance;
use instance::PhysicalDevice;
use queue::Queue;
