//! Swapchains: creating them, acquiring images and presenting.

use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::explained;
use crate::api::args::{enumerate, find, slice, slice_mut};
use crate::api::handle::{Allocator, Handle, create};
use crate::api::{Device, Queue};
use crate::device::{FOREVER, Submission, SyncObject, deadline_after};
use crate::format::Format;
use crate::resource::ImageInfo;
use crate::wsi::{SURFACE_FORMATS, Swapchain};

fn image_info(info: &vk::SwapchainCreateInfoKHR) -> Option<ImageInfo> {
    let offered = SURFACE_FORMATS.iter().find(|offered| offered.format == info.image_format)?;
    let mut flags = vk::ImageCreateFlags::empty();
    if info.flags.contains(vk::SwapchainCreateFlagsKHR::MUTABLE_FORMAT) {
        flags = vk::ImageCreateFlags::MUTABLE_FORMAT | vk::ImageCreateFlags::EXTENDED_USAGE;
    }
    Some(ImageInfo {
        flags,
        image_type: vk::ImageType::TYPE_2D,
        format: Format::from_vk(offered.format)?,
        extent: [info.image_extent.width, info.image_extent.height, 1],
        levels: 1,
        layers: info.image_array_layers,
        samples: 1,
        tiling: vk::ImageTiling::OPTIMAL,
        usage: info.image_usage,
    })
}

pub unsafe fn create_swapchain(
    device: &Device,
    info: &vk::SwapchainCreateInfoKHR,
    _: Allocator,
    out: &mut vk::SwapchainKHR,
) -> VkResult<()> {
    if let Some(old) = info.old_swapchain.get() {
        old.retire();
    }
    let image = image_info(info).ok_or_else(|| {
        device
            .refuse(vk::Result::ERROR_INITIALIZATION_FAILED, format!("{:?} is not a surface format", info.image_format))
    })?;
    let opaque = info.composite_alpha == vk::CompositeAlphaFlagsKHR::OPAQUE;
    let swapchain = Swapchain::new(*info.surface.object(), image, info.min_image_count, info.present_mode, opaque);
    create(out, explained(&device.instance, swapchain)?)
}

pub unsafe fn destroy_swapchain(device: &Device, handle: vk::SwapchainKHR, _: Allocator) {
    let Some(swapchain) = handle.get() else { return };
    // A lost device ends the wait early, and its frames are of no use.
    _ = device.queue.wait(FOREVER, || swapchain.queued() == 0);
    swapchain.close();
    swapchain.images().for_each(|image| crate::api::private_data::forget(vk::Handle::as_raw(vk::Image::of(&**image))));
    handle.release();
}

pub unsafe fn get_swapchain_images(
    _: &Device,
    swapchain: &Swapchain,
    count: &mut u32,
    out: *mut vk::Image,
) -> VkResult<()> {
    enumerate(count, out, swapchain.images().map(|image| Handle::of(&**image)))
}

fn suboptimal_unless(fits: bool) -> VkResult<()> {
    if fits { Ok(()) } else { Err(vk::Result::SUBOPTIMAL_KHR) }
}

pub fn acquire_next_image(
    device: &Device,
    swapchain: &Swapchain,
    timeout: u64,
    semaphore: Option<&SyncObject>,
    fence: Option<&SyncObject>,
    out: &mut u32,
) -> VkResult<()> {
    let deadline = deadline_after(timeout);
    let late = if timeout == 0 { vk::Result::NOT_READY } else { vk::Result::TIMEOUT };
    let waited = device.queue.wait(timeout, || swapchain.is_past_the_queue());
    waited.map_err(|code| if code == vk::Result::TIMEOUT { late } else { code })?;
    let fits = explained(&device.instance, swapchain.fits())?;
    *out = explained(&device.instance, swapchain.acquire(deadline))?.ok_or(late)?;
    semaphore.into_iter().chain(fence).for_each(|signalled| signalled.point(1).signal());
    suboptimal_unless(fits)
}

pub unsafe fn acquire_next_image2(device: &Device, info: &vk::AcquireNextImageInfoKHR, out: &mut u32) -> VkResult<()> {
    acquire_next_image(device, info.swapchain.object(), info.timeout, info.semaphore.get(), info.fence.get(), out)
}

pub unsafe fn release_swapchain_images(_: &Device, info: &vk::ReleaseSwapchainImagesInfoEXT) -> VkResult<()> {
    let swapchain = info.swapchain.object();
    slice(info.p_image_indices, info.image_index_count).iter().for_each(|&index| swapchain.release(index));
    Ok(())
}

pub unsafe fn queue_present(queue: &Queue, info: &vk::PresentInfoKHR) -> VkResult<()> {
    let count = info.swapchain_count;
    let fences = find::<vk::SwapchainPresentFenceInfoEXT>(info.p_next).map_or(&[][..], |it| slice(it.p_fences, count));
    let modes =
        find::<vk::SwapchainPresentModeInfoEXT>(info.p_next).map_or(&[][..], |it| slice(it.p_present_modes, count));
    let semaphores = slice(info.p_wait_semaphores, info.wait_semaphore_count);
    let mut waits = semaphores.iter().map(|semaphore| semaphore.object().wait_point(1));
    let swapchains = slice(info.p_swapchains, count);
    if swapchains.iter().any(|swapchain| swapchain.object().shows_during_the_call()) {
        // Later work in the queue may wait for what the application does after this call. `present` reports a loss.
        _ = queue.wait_out_of_turn(&Vec::from_iter(waits.by_ref()));
    }
    let mut results = slice_mut(info.p_results, count).iter_mut();
    let mut worst = vk::Result::SUCCESS;
    for (at, (swapchain, &index)) in swapchains.iter().zip(slice(info.p_image_indices, count)).enumerate() {
        let rendered = Submission { waits: waits.by_ref().collect(), ..Default::default() };
        let fence = fences.get(at).and_then(|fence| fence.get());
        let result = present(queue, rendered, swapchain.share(), index, modes.get(at).copied(), fence);
        let result = result.err().unwrap_or(vk::Result::SUCCESS);
        if let Some(slot) = results.next() {
            *slot = result;
        }
        if result.as_raw() < 0 || worst == vk::Result::SUCCESS {
            worst = result;
        }
    }
    worst.result()
}

unsafe fn present(
    queue: &Queue,
    rendered: Submission,
    swapchain: Arc<Swapchain>,
    index: u32,
    mode: Option<vk::PresentModeKHR>,
    fence: Option<&SyncObject>,
) -> VkResult<()> {
    let show = swapchain.clone().enqueue(index, mode);
    if swapchain.shows_during_the_call() {
        show();
        fence.inspect(|fence| fence.point(1).signal());
        queue.status(true, vk::Result::SUCCESS)?;
    } else {
        let submitted = queue.submit([Submission { action: Some(Box::new(show)), ..rendered }], fence);
        submitted.inspect_err(|_| swapchain.release(index))?;
    }
    suboptimal_unless(swapchain.fits().map_err(|error| error.code)?)
}
