//! Window-system integration.

pub mod surface;
pub mod swapchain;

use ash::prelude::VkResult;

use super::handle::handles;
use super::instance::InstanceState;
use crate::wsi::{self, Surface, Swapchain};

handles!(SurfaceKHR => Surface, SwapchainKHR => Swapchain);

/// Tells the application the cause of a failure.
fn explained<T>(instance: &InstanceState, result: wsi::Result<T>) -> VkResult<T> {
    result.map_err(|error| instance.refuse(error.code, error.cause))
}
