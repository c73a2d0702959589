//! Kernels: shaders and fixed-function work, joined as IR and compiled.

pub mod compile;
pub mod context;
pub mod texel;
