//! What commands do when they run, and the worker pool that shares the work out.
pub mod dispatch;
pub mod graphics;
pub mod pool;
pub mod transfer;
