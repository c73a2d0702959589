//! What the emitter must know ahead of its one walk over a function.
#![forbid(unsafe_code)]

pub mod access;
pub mod nan;
pub mod spacing;
pub mod uses;
