//! Presentation: surfaces of each window system, and the swapchain that feeds them.

mod library;
mod output;
mod surface;
mod swapchain;
mod wayland;
mod x11;

use ash::vk;

pub use surface::{PRESENT_MODES, SURFACE_FORMATS, Surface};
pub use swapchain::Swapchain;
pub use wayland::WaylandSurface;
pub use x11::X11Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: vk::Result,
    pub cause: &'static str,
}

impl Error {
    const fn surface_lost(cause: &'static str) -> Self {
        Self { code: vk::Result::ERROR_SURFACE_LOST_KHR, cause }
    }

    const fn out_of_memory(cause: &'static str) -> Self {
        Self { code: vk::Result::ERROR_OUT_OF_HOST_MEMORY, cause }
    }
}

pub type Result<T> = std::result::Result<T, Error>;
