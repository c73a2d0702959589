//! Descriptors: their layouts and pools, writing them, and binding them.

pub mod bind;
pub mod buffer;
pub mod layout;
pub mod pool;
pub mod update;
