//! Window-system integration.

pub mod surface;
pub mod swapchain;

use ash::{prelude::VkResult, vk};

use super::handle::handles;
use super::instance::InstanceState;
use crate::wsi::{self, Surface, Swapchain};

handles!(SurfaceKHR => Surface, SwapchainKHR => Swapchain);

/// Tells the application the cause of a failure, unless it is part of resizing a window.
fn explained<T>(instance: &InstanceState, result: wsi::Result<T>) -> VkResult<T> {
    result.map_err(|error| match error.code {
        vk::Result::ERROR_OUT_OF_DATE_KHR => error.code,
        _ => instance.refuse(error.code, error.cause),
    })
}
