//! Surfaces and their queries.

use ash::{prelude::VkResult, vk};

use super::explained;
use crate::api::args::{enumerate, enumerate_with, find, find_mut};
use crate::api::handle::{Allocator, Handle, create};
use crate::api::{Device, Instance, PhysicalDevice};
use crate::wsi::{PRESENT_MODES, SURFACE_FORMATS, Surface, WaylandSurface, X11Window};

pub fn create_headless_surface(
    _: &Instance,
    _: &vk::HeadlessSurfaceCreateInfoEXT,
    _: Allocator,
    out: &mut vk::SurfaceKHR,
) -> VkResult<()> {
    create(out, Surface::Headless)
}

pub unsafe fn create_xcb_surface(
    instance: &Instance,
    info: &vk::XcbSurfaceCreateInfoKHR,
    _: Allocator,
    out: &mut vk::SurfaceKHR,
) -> VkResult<()> {
    create(out, Surface::X11(explained(&instance.state, X11Window::from_xcb(info.connection, info.window))?))
}

pub unsafe fn create_xlib_surface(
    instance: &Instance,
    info: &vk::XlibSurfaceCreateInfoKHR,
    _: Allocator,
    out: &mut vk::SurfaceKHR,
) -> VkResult<()> {
    create(out, Surface::X11(explained(&instance.state, X11Window::from_xlib(info.dpy.cast(), info.window as u32))?))
}

pub unsafe fn create_wayland_surface(
    instance: &Instance,
    info: &vk::WaylandSurfaceCreateInfoKHR,
    _: Allocator,
    out: &mut vk::SurfaceKHR,
) -> VkResult<()> {
    create(out, Surface::Wayland(explained(&instance.state, WaylandSurface::new(info.display, info.surface))?))
}

pub unsafe fn destroy_surface(_: &Instance, surface: vk::SurfaceKHR, _: Allocator) {
    surface.release();
}

/// Serves every window system: the one queue family presents to all, and a window's depth is judged per surface.
pub fn get_presentation_support(_: &PhysicalDevice) -> vk::Bool32 {
    vk::TRUE
}

pub fn get_physical_device_surface_support(
    physical: &PhysicalDevice,
    _family: u32,
    surface: &Surface,
    out: &mut vk::Bool32,
) -> VkResult<()> {
    explained(&physical.instance, surface.is_presentable()).map(|supported| *out = supported.into())
}

pub fn get_physical_device_surface_capabilities(
    physical: &PhysicalDevice,
    surface: &Surface,
    out: &mut vk::SurfaceCapabilitiesKHR,
) -> VkResult<()> {
    explained(&physical.instance, surface.capabilities()).map(|capabilities| *out = capabilities)
}

pub unsafe fn get_physical_device_surface_capabilities2(
    physical: &PhysicalDevice,
    info: &vk::PhysicalDeviceSurfaceInfo2KHR,
    out: &mut vk::SurfaceCapabilities2KHR,
) -> VkResult<()> {
    // VK_GOOGLE_surfaceless_query allows a null surface.
    get_physical_device_surface_capabilities(
        physical,
        info.surface.get().unwrap_or(&Surface::Headless),
        &mut out.surface_capabilities,
    )?;
    if let Some(protection) = find_mut::<vk::SurfaceProtectedCapabilitiesKHR>(out.p_next) {
        protection.supports_protected = vk::FALSE;
    }
    if let Some(scaling) = find_mut::<vk::SurfacePresentScalingCapabilitiesEXT>(out.p_next) {
        *scaling = vk::SurfacePresentScalingCapabilitiesEXT {
            p_next: scaling.p_next,
            min_scaled_image_extent: out.surface_capabilities.min_image_extent,
            max_scaled_image_extent: out.surface_capabilities.max_image_extent,
            ..Default::default()
        };
    }
    if let Some(compatible) = find_mut::<vk::SurfacePresentModeCompatibilityEXT>(out.p_next) {
        // The mode asked about must be listed however short the array is.
        let asked = find::<vk::SurfacePresentModeEXT>(info.p_next).map(|asked| asked.present_mode);
        let modes = asked.into_iter().chain(PRESENT_MODES.into_iter().filter(|&mode| Some(mode) != asked));
        _ = enumerate(&mut compatible.present_mode_count, compatible.p_present_modes, modes);
    }
    Ok(())
}

pub unsafe fn get_physical_device_surface_formats(
    _: &PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    out: *mut vk::SurfaceFormatKHR,
) -> VkResult<()> {
    enumerate(count, out, SURFACE_FORMATS)
}

pub unsafe fn get_physical_device_surface_formats2(
    _: &PhysicalDevice,
    _: &vk::PhysicalDeviceSurfaceInfo2KHR,
    count: &mut u32,
    out: *mut vk::SurfaceFormat2KHR,
) -> VkResult<()> {
    enumerate_with(count, out, SURFACE_FORMATS, |out, format| out.surface_format = format)
}

pub unsafe fn get_physical_device_surface_present_modes(
    _: &PhysicalDevice,
    surface: Option<&Surface>,
    count: &mut u32,
    out: *mut vk::PresentModeKHR,
) -> VkResult<()> {
    // Without a surface, VK_GOOGLE_surfaceless_query allows none of the others.
    enumerate(
        count,
        out,
        PRESENT_MODES.into_iter().filter(|&mode| surface.is_some() || mode == vk::PresentModeKHR::FIFO),
    )
}

pub unsafe fn get_physical_device_present_rectangles(
    physical: &PhysicalDevice,
    surface: &Surface,
    count: &mut u32,
    out: *mut vk::Rect2D,
) -> VkResult<()> {
    let capabilities = explained(&physical.instance, surface.capabilities())?;
    enumerate(count, out, [capabilities.max_image_extent.into()])
}

pub fn get_device_group_present_capabilities(
    _: &Device,
    out: &mut vk::DeviceGroupPresentCapabilitiesKHR,
) -> VkResult<()> {
    out.present_mask = std::array::from_fn(|device| (device == 0).into());
    out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}

pub fn get_device_group_surface_present_modes(
    _: &Device,
    _: &Surface,
    out: &mut vk::DeviceGroupPresentModeFlagsKHR,
) -> VkResult<()> {
    *out = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}
