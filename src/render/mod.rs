//! render
pub mod pool;
