//! Beginning and ending rendering. Each subpass of a render pass becomes one dynamic rendering pass.

use std::sync::Arc;

use ash::vk::{self, AttachmentLoadOp as Load, AttachmentStoreOp as Store, ImageAspectFlags as Aspects};

use super::CommandBuffer;
use super::args::{find, slice};
use super::handle::{Handle, share};
use super::render_pass::{Reference, RenderPass, share_views};
use crate::device::Command;
use crate::render::graphics::{Attachment, ClearTarget, Rendering, Resolve};
use crate::resource::ImageView;

/// Indexes the pairs that hold one value for colour or depth and one for stencil.
const MAIN: usize = 0;
const STENCIL: usize = 1;

/// A render pass that is being recorded.
pub struct PassInstance {
    pass: Arc<RenderPass>,
    views: Vec<Arc<ImageView>>,
    clear_values: Vec<vk::ClearValue>,
    area: vk::Rect2D,
    layers: u32,
    subpass: usize,
    /// The views of each attachment whose load operation has happened.
    loaded: Vec<u32>,
}

fn begin(cmd: &mut CommandBuffer, rendering: Rendering) {
    cmd.graphics.reset_locations();
    cmd.graphics.rendering = true;
    cmd.record(Command::BeginRendering(Box::new(rendering)));
}

/// Depth shares its place in the union with the first colour component, and stencil with the second.
fn components(value: vk::ClearValue, part: usize) -> [u32; 4] {
    // SAFETY: every bit pattern is a valid `u32`.
    let words = unsafe { value.color.uint32 };
    if part == STENCIL { [words[1], 0, 0, 0] } else { words }
}

fn attachment(view: Arc<ImageView>, part: usize, load: Load, store: Store, clear: vk::ClearValue) -> Attachment {
    let clear = (load == Load::CLEAR).then(|| components(clear, part));
    Attachment { view, clear, store: store != Store::DONT_CARE, resolve: None }
}

pub unsafe fn cmd_begin_rendering(cmd: &mut CommandBuffer, info: &vk::RenderingInfo) {
    let resuming = info.flags.contains(vk::RenderingFlags::RESUMING);
    let suspending = info.flags.contains(vk::RenderingFlags::SUSPENDING);
    let convert = |info: Option<&vk::RenderingAttachmentInfo>, part| {
        let info = info?;
        let load = if resuming { Load::LOAD } else { info.load_op };
        let store = if suspending { Store::STORE } else { info.store_op };
        let view = share(info.image_view.get()?);
        let target = (!suspending && !info.resolve_mode.is_empty()).then(|| info.resolve_image_view.get()).flatten();
        let resolve = target.map(|view| Resolve { view: share(view), mode: info.resolve_mode });
        Some(Attachment { resolve, ..attachment(view, part, load, store, info.clear_value) })
    };
    let colors = slice(info.p_color_attachments, info.color_attachment_count);
    let rendering = Rendering {
        area: render_area(info.render_area, info.p_next),
        layers: info.layer_count,
        view_mask: info.view_mask,
        colors: std::array::from_fn(|index| convert(colors.get(index), MAIN)),
        depth: convert(info.p_depth_attachment.as_ref(), MAIN),
        stencil: convert(info.p_stencil_attachment.as_ref(), STENCIL),
    };
    begin(cmd, rendering);
}

pub fn cmd_end_rendering(cmd: &mut CommandBuffer) {
    cmd.graphics.rendering = false;
    cmd.record(Command::EndRendering);
}

unsafe fn render_area(area: vk::Rect2D, next: *const std::ffi::c_void) -> vk::Rect2D {
    let group = find::<vk::DeviceGroupRenderPassBeginInfo>(next).copied().unwrap_or_default();
    slice(group.p_device_render_areas, group.device_render_area_count).first().copied().unwrap_or(area)
}

impl PassInstance {
    fn empty_rendering(&self, view_mask: u32) -> Rendering {
        Rendering { area: self.area, layers: self.layers, view_mask, ..Default::default() }
    }

    /// The attachment as the current subpass uses it. `first` says that its load operation is due.
    fn attachment(&self, index: usize, part: usize, first: bool) -> Attachment {
        let ops = &self.pass.attachments[index];
        let used_later =
            self.pass.subpasses[self.subpass + 1..].iter().any(|later| later.attachments().any(|it| it == index));
        let is_input = self.pass.subpasses[self.subpass].inputs.contains(&Some(index));
        let load = if first { ops.load[part] } else { Load::LOAD };
        let store = if used_later || is_input { Store::STORE } else { ops.store[part] };
        attachment(
            self.views[index].clone(),
            part,
            load,
            store,
            self.clear_values.get(index).copied().unwrap_or_default(),
        )
    }

    fn depth_stencil(&self, index: Reference, first: bool) -> [Option<Attachment>; 2] {
        [(MAIN, Aspects::DEPTH), (STENCIL, Aspects::STENCIL)].map(|(part, aspect)| {
            index.filter(|&index| self.views[index].has_aspect(aspect)).map(|index| self.attachment(index, part, first))
        })
    }

    /// A pass that only clears some views of one attachment, unless the attachment needs no clear.
    fn clearing(&self, index: usize, view_mask: u32) -> Option<Rendering> {
        let clear_only = |it: Attachment| it.clear.is_some().then_some(Attachment { store: true, ..it });
        let mut rendering = self.empty_rendering(view_mask);
        [rendering.depth, rendering.stencil] = self.depth_stencil(Some(index), true).map(|it| it.and_then(clear_only));
        if self.views[index].has_aspect(Aspects::COLOR) {
            rendering.colors[0] = clear_only(self.attachment(index, MAIN, true));
        }
        (rendering.colors[0].is_some() || rendering.depth.is_some() || rendering.stencil.is_some()).then_some(rendering)
    }

    /// Clears what the subpass's own load operations cannot, and returns the attachments that are left to them.
    fn load_attachments(&mut self, cmd: &mut CommandBuffer) -> Vec<usize> {
        let subpass = &self.pass.subpasses[self.subpass];
        let views = subpass.view_mask.max(1);
        let mut first_uses = Vec::new();
        for index in subpass.attachments() {
            let new_views = views & !self.loaded[index];
            self.loaded[index] |= views;
            let only_rendered = !subpass.inputs.contains(&Some(index)) && subpass.depth_stencil_resolve != Some(index);
            if new_views == views && only_rendered {
                first_uses.push(index);
            } else if new_views != 0
                && let Some(clearing) = self.clearing(index, new_views & subpass.view_mask)
            {
                begin(cmd, clearing);
                cmd_end_rendering(cmd);
            }
        }
        first_uses
    }

    fn resolve(&self, target: Reference, aspect: Aspects, mode: vk::ResolveModeFlags) -> Option<Resolve> {
        let view = &self.views[target?];
        (!mode.is_empty() && view.has_aspect(aspect)).then(|| Resolve { view: view.clone(), mode })
    }

    fn begin_subpass(&mut self, cmd: &mut CommandBuffer) {
        let first_uses = self.load_attachments(cmd);
        let subpass = &self.pass.subpasses[self.subpass];
        let mut rendering = self.empty_rendering(subpass.view_mask);
        for (slot, index) in subpass.colors.iter().enumerate().filter_map(|(slot, index)| Some((slot, (*index)?))) {
            let mode = vk::ResolveModeFlags::AVERAGE;
            let resolve = self.resolve(subpass.resolves.get(slot).copied().flatten(), Aspects::COLOR, mode);
            rendering.colors[slot] =
                Some(Attachment { resolve, ..self.attachment(index, MAIN, first_uses.contains(&index)) });
        }
        let first = subpass.depth_stencil.is_some_and(|index| first_uses.contains(&index));
        let [depth, stencil] = self.depth_stencil(subpass.depth_stencil, first);
        let resolve =
            |part: usize, aspect| self.resolve(subpass.depth_stencil_resolve, aspect, subpass.resolve_modes[part]);
        rendering.depth = depth.map(|depth| Attachment { resolve: resolve(MAIN, Aspects::DEPTH), ..depth });
        rendering.stencil =
            stencil.map(|stencil| Attachment { resolve: resolve(STENCIL, Aspects::STENCIL), ..stencil });
        begin(cmd, rendering);
    }
}

/// Also serves the original command.
pub unsafe fn cmd_begin_render_pass2(cmd: &mut CommandBuffer, info: &vk::RenderPassBeginInfo) {
    let (pass, framebuffer) = (info.render_pass.share(), info.framebuffer.object());
    let imageless = find::<vk::RenderPassAttachmentBeginInfo>(info.p_next).filter(|it| it.attachment_count != 0);
    let mut instance = PassInstance {
        views: imageless
            .map_or_else(|| framebuffer.views.clone(), |it| share_views(it.p_attachments, it.attachment_count)),
        clear_values: clear_values(&pass, info),
        area: render_area(info.render_area, info.p_next),
        layers: framebuffer.layers,
        subpass: 0,
        loaded: vec![0; pass.attachments.len()],
        pass,
    };
    instance.begin_subpass(cmd);
    cmd.graphics.pass = Some(instance);
}

/// The application need supply values only up to the last attachment that is cleared.
unsafe fn clear_values(pass: &RenderPass, info: &vk::RenderPassBeginInfo) -> Vec<vk::ClearValue> {
    let needed = pass.attachments.iter().rposition(|ops| ops.load.contains(&Load::CLEAR)).map_or(0, |last| last + 1);
    slice(info.p_clear_values, needed.min(info.clear_value_count as usize)).to_vec()
}

/// Also serves the original command.
pub fn cmd_next_subpass2(cmd: &mut CommandBuffer) {
    let Some(mut instance) = cmd.graphics.pass.take() else { return };
    cmd_end_rendering(cmd);
    instance.subpass += 1;
    instance.begin_subpass(cmd);
    cmd.graphics.pass = Some(instance);
}

/// Also serves the original command.
pub fn cmd_end_render_pass2(cmd: &mut CommandBuffer) {
    cmd.graphics.pass = None;
    cmd_end_rendering(cmd);
}

pub unsafe fn cmd_clear_attachments(
    cmd: &mut CommandBuffer,
    attachment_count: u32,
    attachments: *const vk::ClearAttachment,
    rect_count: u32,
    rects: *const vk::ClearRect,
) {
    for attachment in slice(attachments, attachment_count) {
        let targets = [
            (Aspects::COLOR, ClearTarget::Color(attachment.color_attachment), MAIN),
            (Aspects::DEPTH, ClearTarget::Depth, MAIN),
            (Aspects::STENCIL, ClearTarget::Stencil, STENCIL),
        ];
        for (_, target, part) in targets.into_iter().filter(|(aspect, ..)| attachment.aspect_mask.contains(*aspect)) {
            let components = components(attachment.clear_value, part);
            slice(rects, rect_count).iter().for_each(|&rect| cmd.record(Command::Clear { target, components, rect }));
        }
    }
}
