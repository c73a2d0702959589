//! What a swapchain needs from a window system.

use std::os::fd::BorrowedFd;
use std::time::Instant;

use ash::vk;

use super::Result;

/// Every surface format is four bytes of blue, green, red and alpha.
pub(super) const PIXEL_BYTES: u32 = 4;

/// The shape that all images of one swapchain share.
#[derive(Clone, Copy)]
pub(super) struct FrameLayout {
    pub extent: vk::Extent2D,
    pub row_pitch: u32,
    pub opaque: bool,
}

impl FrameLayout {
    pub fn bytes(&self) -> usize {
        self.row_pitch as usize * self.extent.height as usize
    }
}

/// One image on its way to the screen.
pub(super) struct Frame<'a> {
    pub index: usize,
    pub pixels: &'a [u8],
    /// Whether to wait until the previous frame has been shown.
    pub paced: bool,
}

/// A window's side of a swapchain. It reads the images in place, through their shared-memory files.
pub(super) trait Output: Send {
    /// Makes the next image known to the window system.
    fn share(&mut self, file: BorrowedFd<'_>) -> Result<()>;

    /// Gives the window's size, if it has one of its own.
    fn show(&mut self, frame: Frame<'_>) -> Result<Option<vk::Extent2D>>;

    /// Whether the window system still reads an image that was shown.
    fn holds(&self, _index: usize) -> bool {
        false
    }

    /// Handles the window system's events, waiting for some until `deadline`.
    fn await_events(&mut self, _deadline: Option<Instant>) -> Result<()> {
        Ok(())
    }
}

/// Shows frames nowhere.
pub(super) struct Headless;

impl Output for Headless {
    fn share(&mut self, _: BorrowedFd<'_>) -> Result<()> {
        Ok(())
    }

    fn show(&mut self, _: Frame<'_>) -> Result<Option<vk::Extent2D>> {
        Ok(None)
    }
}
