//! Kernels: shaders and fixed-function work, joined as IR and compiled.

pub mod bindings;
pub mod blit;
pub mod cache;
mod compare;
pub mod compile;
pub mod compute;
pub mod context;
pub mod graphics;
pub mod image;
mod live;
mod report;
pub mod sample;
pub mod scratch;
pub mod texel;
