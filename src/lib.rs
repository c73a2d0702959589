//! Cranepipe: a Vulkan driver that runs on the CPU. `docs/architecture.md` is the map of these modules.

pub mod api;
pub mod device;
pub mod diag;
pub mod format;
mod heap;
pub mod ir;
pub mod jit;
pub mod kernel;
pub mod render;
pub mod resource;
pub mod spirv;
pub mod wsi;
