//! Images and views.

use super::handle::handles;
use crate::resource::{Image, ImageDescriptor, ImageView, SamplerDescriptor};

handles!(Image => Image, ImageView => ImageView, BufferView => ImageDescriptor, Sampler => SamplerDescriptor);
