//! Tests through the Vulkan API, on the driver linked into this process.

mod amplification;
mod checkers;
mod compute;
mod debug_info;
mod debugger;
mod descriptors;
mod device;
mod host;
mod hot_paths;
mod images;
mod library;
mod logs;
mod pipeline_cache;
mod printf;
mod raster;
mod render_pass;
mod sampling;
mod shader_input;
mod shader_language;
mod soak;
mod support;
mod switches;
mod synchronization;
mod tool;
mod windows;
