//! Render pass and framebuffer objects. Both versions of the create info become one description.

use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::Device;
use super::args::{find, slice};
use super::handle::{Allocator, Handle, create, handles};
use crate::resource::ImageView;

/// An index into the attachments of the pass.
pub type Reference = Option<usize>;

/// What happens to an attachment at its first and last use: for colour or depth, then for stencil.
pub struct AttachmentOps {
    pub format: vk::Format,
    pub load: [vk::AttachmentLoadOp; 2],
    pub store: [vk::AttachmentStoreOp; 2],
}

#[derive(Default)]
pub struct Subpass {
    pub view_mask: u32,
    pub inputs: Vec<Reference>,
    pub colors: Vec<Reference>,
    /// Empty, or one for each colour.
    pub resolves: Vec<Reference>,
    pub depth_stencil: Reference,
    pub depth_stencil_resolve: Reference,
    /// For depth, then stencil.
    pub resolve_modes: [vk::ResolveModeFlags; 2],
}

pub struct RenderPass {
    pub attachments: Vec<AttachmentOps>,
    pub subpasses: Vec<Subpass>,
}

pub struct Framebuffer {
    /// Empty if the framebuffer is imageless.
    pub views: Vec<Arc<ImageView>>,
    pub layers: u32,
}

handles!(RenderPass => RenderPass, Framebuffer => Framebuffer);

impl Subpass {
    pub fn attachments(&self) -> impl Iterator<Item = usize> {
        let lists = self.inputs.iter().chain(&self.colors).chain(&self.resolves);
        lists.chain([&self.depth_stencil, &self.depth_stencil_resolve]).flatten().copied()
    }
}

fn reference(attachment: u32) -> Reference {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment as usize)
}

/// What the two versions of the create info have in common, under the same field names.
macro_rules! render_pass {
    ($info:ident) => {{
        let references = |first, count: u32| slice(first, count).iter();
        let attachments = slice($info.p_attachments, $info.attachment_count).iter().map(|it| AttachmentOps {
            format: it.format,
            load: [it.load_op, it.stencil_load_op],
            store: [it.store_op, it.stencil_store_op],
        });
        let subpasses = slice($info.p_subpasses, $info.subpass_count).iter().map(|it| {
            let [inputs, colors, resolves, depth_stencil] = [
                (it.p_input_attachments, it.input_attachment_count),
                (it.p_color_attachments, it.color_attachment_count),
                (it.p_resolve_attachments, it.color_attachment_count),
                (it.p_depth_stencil_attachment, 1),
            ]
            .map(|(first, count)| references(first, count).map(|it| reference(it.attachment)).collect::<Vec<_>>());
            Subpass {
                inputs,
                colors,
                resolves,
                depth_stencil: depth_stencil.first().copied().flatten(),
                ..Default::default()
            }
        });
        RenderPass { attachments: attachments.collect(), subpasses: subpasses.collect() }
    }};
}

pub unsafe fn create_render_pass(
    _: &Device,
    info: &vk::RenderPassCreateInfo,
    _: Allocator,
    out: &mut vk::RenderPass,
) -> VkResult<()> {
    let mut pass = render_pass!(info);
    let multiview = find::<vk::RenderPassMultiviewCreateInfo>(info.p_next).copied().unwrap_or_default();
    for (subpass, &mask) in pass.subpasses.iter_mut().zip(slice(multiview.p_view_masks, multiview.subpass_count)) {
        subpass.view_mask = mask;
    }
    create(out, pass)
}

pub unsafe fn create_render_pass2(
    _: &Device,
    info: &vk::RenderPassCreateInfo2,
    _: Allocator,
    out: &mut vk::RenderPass,
) -> VkResult<()> {
    let mut pass = render_pass!(info);
    for (subpass, description) in pass.subpasses.iter_mut().zip(slice(info.p_subpasses, info.subpass_count)) {
        subpass.view_mask = description.view_mask;
        if let Some(resolve) = find::<vk::SubpassDescriptionDepthStencilResolve>(description.p_next) {
            let target = resolve.p_depth_stencil_resolve_attachment.as_ref();
            subpass.depth_stencil_resolve = target.and_then(|target| reference(target.attachment));
            subpass.resolve_modes = [resolve.depth_resolve_mode, resolve.stencil_resolve_mode];
        }
    }
    create(out, pass)
}

pub unsafe fn share_views(views: *const vk::ImageView, count: u32) -> Vec<Arc<ImageView>> {
    slice(views, count).iter().map(|view| view.share()).collect()
}

pub unsafe fn create_framebuffer(
    _: &Device,
    info: &vk::FramebufferCreateInfo,
    _: Allocator,
    out: &mut vk::Framebuffer,
) -> VkResult<()> {
    let count = if info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS) { 0 } else { info.attachment_count };
    create(out, Framebuffer { views: share_views(info.p_attachments, count), layers: info.layers })
}

/// Also serves dynamic rendering.
pub fn get_render_area_granularity(_: &Device, _pass: u64, out: &mut vk::Extent2D) {
    *out = vk::Extent2D { width: 1, height: 1 };
}
