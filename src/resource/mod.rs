//! Memory, and what lives in it: buffers, images and descriptors.

mod buffer;
mod image;
mod sampler;
mod state_id;
mod view;

pub use buffer::*;
pub use image::*;
pub use sampler::*;
pub use view::*;
