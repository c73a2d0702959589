//! Memory, and what lives in it: buffers, images and descriptors.

mod bindings;
mod buffer;
mod decoded;
mod descriptor;
mod descriptor_layout;
mod descriptor_set;
mod image;
mod kept;
mod memory;
mod sampler;
mod state_id;
mod view;

pub use bindings::*;
pub use buffer::*;
pub use decoded::DecodedLevel;
pub use descriptor::*;
pub use descriptor_layout::*;
pub use descriptor_set::*;
pub use image::*;
pub use kept::Kept;
pub use memory::*;
pub use sampler::*;
pub use view::*;
