//! render
pub mod dispatch;
pub mod graphics;
pub mod pool;
pub mod transfer;
