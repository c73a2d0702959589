//! A small Vulkan client for the demo, the tests and the benchmark. It works on any Vulkan 1.3 driver.
//!
//! A [`Gpu`] owns every object made through it. Calls panic on a Vulkan error, except those named `try_*`.
//! Memory is host-visible, images stay in the general layout, and binding `n` of set 0 is the `n`th [`Binding`].

mod commands;
mod gpu;
mod messages;
mod pipeline;
mod resources;
pub mod scene;
pub mod shader;

pub use commands::{Commands, Recorder, Targets};
pub use gpu::{Gpu, Options, loader};
pub use messages::Message;
pub use pipeline::{Binding, Blend, Graphics, Pipeline};
pub use resources::{Buffer, Image, ImageInfo, Stack, write_png};
