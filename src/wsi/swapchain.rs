//! Swapchains. Images live in shared memory, so the window system reads the very pixels that were rendered.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::time::Instant;

use ash::{prelude::VkResult, vk};
use parking_lot::Mutex;

use super::output::{Frame, FrameLayout, Headless, Output};
use super::{Error, Result, Surface};
use crate::resource::{Image, ImageInfo, Memory};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Swapchain,
    Application,
    Queue,
}

struct State {
    owners: Vec<Owner>,
    mode: vk::PresentModeKHR,
    /// Whether the window still had the images' size when last looked at.
    fits: Result<bool>,
    retired: bool,
}

pub struct Swapchain {
    surface: Surface,
    layout: FrameLayout,
    images: Vec<(Arc<Image>, Memory)>,
    /// Held while a frame is shown, which can be slow. Taken before `state`.
    output: Mutex<Box<dyn Output>>,
    state: Mutex<State>,
}

impl Swapchain {
    pub fn new(surface: Surface, info: ImageInfo, count: u32, mode: vk::PresentModeKHR, opaque: bool) -> Result<Self> {
        let no_memory = |code| Error { code, cause: "cannot allocate the swapchain's images" };
        let images = (0..count.max(1)).map(|_| shared_image(info)).collect::<VkResult<Vec<_>>>().map_err(no_memory)?;
        let extent = vk::Extent2D { width: info.extent[0], height: info.extent[1] };
        let row_pitch = images[0].0.surface(vk::ImageAspectFlags::COLOR, 0).row_pitch as u32;
        let layout = FrameLayout { extent, row_pitch, opaque };
        let mut output = surface.open(layout)?;
        for (_, memory) in &images {
            output.share(memory.export().map_err(no_memory)?.as_fd())?;
        }
        let state = State { owners: vec![Owner::Swapchain; images.len()], mode, fits: Ok(true), retired: false };
        Ok(Self { surface, layout, images, output: Mutex::new(output), state: Mutex::new(state) })
    }

    pub fn images(&self) -> impl Iterator<Item = &Arc<Image>> {
        self.images.iter().map(|(image, _)| image)
    }

    pub fn memory(&self, index: u32) -> &Memory {
        &self.images[index as usize].1
    }

    /// Whether the window still has the images' size. Fails once the surface is lost.
    pub fn fits(&self) -> Result<bool> {
        self.state.lock().fits
    }

    /// Whether frames must be shown by the application's thread.
    pub fn shows_during_the_call(&self) -> bool {
        self.surface.shows_during_the_call()
    }

    /// How many images wait in the queue to be shown.
    pub fn queued(&self) -> usize {
        self.state.lock().owners.iter().filter(|&&owner| owner == Owner::Queue).count()
    }

    /// Whether [`Self::acquire`] has more than the queue to wait for.
    pub fn is_past_the_queue(&self) -> bool {
        let state = self.state.lock();
        state.owners.contains(&Owner::Swapchain) || !state.owners.contains(&Owner::Queue)
    }

    /// Gives the application an image, waiting until `deadline` for the window system to let go of one.
    pub fn acquire(&self, deadline: Option<Instant>) -> Result<Option<u32>> {
        if self.state.lock().retired {
            return Err(Error { code: vk::Result::ERROR_OUT_OF_DATE_KHR, cause: "the swapchain has been replaced" });
        }
        if !self.shows_during_the_call() {
            return Ok(self.take_image(|_| true));
        }
        let mut output = self.output.lock();
        let mut patience = Some(Instant::now());
        loop {
            output.await_events(patience)?;
            let index = self.take_image(|index| !output.holds(index));
            if index.is_some() || deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(index);
            }
            patience = deadline;
        }
    }

    /// The first that is free, so that images which are never needed take no memory and no room in the caches.
    fn take_image(&self, is_released: impl Fn(usize) -> bool) -> Option<u32> {
        let mut state = self.state.lock();
        let index =
            (0..self.images.len()).find(|&index| state.owners[index] == Owner::Swapchain && is_released(index))?;
        state.owners[index] = Owner::Application;
        Some(index as u32)
    }

    /// Takes an image back without showing it.
    pub fn release(&self, index: u32) {
        self.state.lock().owners[index as usize] = Owner::Swapchain;
    }

    /// Takes an image back, and gives the step that shows it once it is rendered. `mode` also holds for later frames.
    pub fn enqueue(self: Arc<Self>, index: u32, mode: Option<vk::PresentModeKHR>) -> impl FnOnce() + Send {
        let mut state = self.state.lock();
        state.owners[index as usize] = Owner::Queue;
        state.mode = mode.unwrap_or(state.mode);
        let paced = state.mode == vk::PresentModeKHR::FIFO;
        drop(state);
        move || self.show(index, paced)
    }

    fn show(&self, index: u32, paced: bool) {
        // SAFETY: the memory holds a whole image, which nothing writes while the queue owns it.
        let pixels = unsafe { std::slice::from_raw_parts(self.memory(index).range().as_ptr(), self.layout.bytes()) };
        let mut output = self.output.lock();
        let extent = output.show(Frame { index: index as usize, pixels, paced });
        let mut state = self.state.lock();
        state.fits = extent.map(|extent| extent.is_none_or(|extent| extent == self.layout.extent));
        state.owners[index as usize] = Owner::Swapchain;
    }

    pub fn retire(&self) {
        self.state.lock().retired = true;
    }

    /// Lets go of the window now, although the queue may hold on to the swapchain a little longer.
    pub fn close(&self) {
        *self.output.lock() = Box::new(Headless);
    }
}

fn shared_image(info: ImageInfo) -> VkResult<(Arc<Image>, Memory)> {
    let image = Image::new(info)?;
    let memory = Memory::allocate_shared(image.memory_size(vk::ImageAspectFlags::COLOR))?;
    // SAFETY: the memory has the image's size, and applications may not use the image once its swapchain is gone.
    unsafe { image.bind(vk::ImageAspectFlags::COLOR, memory.range().as_ptr()) };
    Ok((Arc::new(image), memory))
}
