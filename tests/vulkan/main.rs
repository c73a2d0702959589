//! Tests through the Vulkan API, on the driver linked into this process.

mod amplification;
mod compute;
mod descriptors;
mod device;
mod images;
mod library;
mod raster;
mod sampling;
mod shader_input;
mod shader_language;
mod pipeline_cache;
mod support;
mod synchronization;
mod windows;
