//! Surfaces, and what swapchains each allows.

use ash::vk;

use super::output::{FrameLayout, Headless, Output};
use super::{Result, WaylandSurface, X11Window};
use crate::resource::MAX_EXTENT;

/// Every window system takes these as they are, so presentation never converts.
pub const SURFACE_FORMATS: [vk::SurfaceFormatKHR; 2] = [
    vk::SurfaceFormatKHR { format: vk::Format::B8G8R8A8_SRGB, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR },
    vk::SurfaceFormatKHR { format: vk::Format::B8G8R8A8_UNORM, color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR },
];

pub const PRESENT_MODES: [vk::PresentModeKHR; 3] =
    [vk::PresentModeKHR::FIFO, vk::PresentModeKHR::MAILBOX, vk::PresentModeKHR::IMMEDIATE];

/// The extent of a surface that takes its size from its swapchain.
const ANY_EXTENT: vk::Extent2D = vk::Extent2D { width: u32::MAX, height: u32::MAX };

#[derive(Clone, Copy)]
pub enum Surface {
    Headless,
    X11(X11Window),
    Wayland(WaylandSurface),
}

impl Surface {
    pub fn is_presentable(&self) -> Result<bool> {
        match self {
            Self::X11(window) => Ok(matches!(window.depth()?, 24 | 32)),
            Self::Headless | Self::Wayland(_) => Ok(true),
        }
    }

    /// The window's size, if it has one of its own.
    fn extent(&self) -> Result<Option<vk::Extent2D>> {
        match self {
            Self::X11(window) => window.extent().map(Some),
            Self::Headless | Self::Wayland(_) => Ok(None),
        }
    }

    pub fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        use vk::{CompositeAlphaFlagsKHR as Alpha, ImageUsageFlags as Usage};
        let extent = self.extent()?;
        let supported_composite_alpha = match self {
            // Pixels go to the server as they are, so the window's depth decides whether alpha counts.
            Self::X11(window) if window.depth()? == 32 => Alpha::INHERIT | Alpha::PRE_MULTIPLIED,
            Self::X11(_) => Alpha::INHERIT | Alpha::OPAQUE,
            Self::Headless | Self::Wayland(_) => Alpha::OPAQUE | Alpha::PRE_MULTIPLIED,
        };
        Ok(vk::SurfaceCapabilitiesKHR {
            min_image_count: 2,
            max_image_count: 0,
            current_extent: extent.unwrap_or(ANY_EXTENT),
            min_image_extent: extent.unwrap_or(vk::Extent2D { width: 1, height: 1 }),
            max_image_extent: extent.unwrap_or(vk::Extent2D { width: MAX_EXTENT, height: MAX_EXTENT }),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha,
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        })
    }

    /// Wayland applications rely on the surface being committed before `vkQueuePresentKHR` returns.
    pub(super) fn shows_during_the_call(&self) -> bool {
        matches!(self, Self::Wayland(_))
    }

    pub(super) fn open(&self, layout: FrameLayout) -> Result<Box<dyn Output>> {
        Ok(match self {
            Self::Headless => Box::new(Headless),
            Self::X11(window) => Box::new(window.open(layout)?),
            Self::Wayland(surface) => Box::new(surface.open(layout)?),
        })
    }
}
