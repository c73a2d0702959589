//! The attachments of a pass: as the executor describes them, and as tiles hold them.

use std::sync::Arc;

use ash::vk;

use super::rect::Rect;
use super::{MAX_COLOR_TARGETS, TargetFormats};
use crate::ir::set_bits;
use crate::kernel::graphics::tile::{DEPTH_TARGET, PLANE_WORDS, STENCIL_TARGET, TARGETS};
use crate::kernel::texel::pack_constant;
use crate::resource::{ImageView, MAX_EXTENT, MAX_LAYERS, Surface};

#[derive(Clone, Debug)]
pub struct Resolve {
    pub view: Arc<ImageView>,
    pub mode: vk::ResolveModeFlags,
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub view: Arc<ImageView>,
    /// The bits of the components to clear to, depth or stencil being the first. Without it the contents are loaded.
    pub clear: Option<[u32; 4]>,
    /// False only if the contents may be lost.
    pub store: bool,
    pub resolve: Option<Resolve>,
}

/// One pass of dynamic rendering. A subpass is one too.
#[derive(Clone, Debug, Default)]
pub struct Rendering {
    pub area: vk::Rect2D,
    pub layers: u32,
    pub view_mask: u32,
    pub colors: [Option<Attachment>; MAX_COLOR_TARGETS],
    pub depth: Option<Attachment>,
    pub stencil: Option<Attachment>,
}

impl Rendering {
    /// What a draw with this many samples writes to.
    pub fn formats(&self, samples: u32) -> TargetFormats {
        Frame::new(self).formats(samples)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum ClearTarget {
    Color(u32),
    Depth,
    Stencil,
}

impl ClearTarget {
    pub(super) fn index(self) -> Option<usize> {
        match self {
            ClearTarget::Color(index) => Some(index as usize).filter(|&index| index < MAX_COLOR_TARGETS),
            ClearTarget::Depth => Some(DEPTH_TARGET),
            ClearTarget::Stencil => Some(STENCIL_TARGET),
        }
    }
}

/// A bit for each of a frame's targets.
pub(super) type TargetSet = u16;

/// One aspect of an attachment.
#[derive(Clone, Copy, Debug)]
pub(super) struct Target {
    pub surface: Surface,
    /// The texel that stands in for the surface's contents until the first flush.
    pub clear: Option<[u32; 4]>,
    pub store: bool,
    pub resolve: Option<(Surface, vk::ResolveModeFlags)>,
    /// Where its planes start in a tile's memory, in words.
    pub offset: usize,
}

#[derive(Debug, Default)]
pub(super) struct Frame {
    /// Within every target.
    pub area: Rect,
    pub layers: u32,
    pub view_mask: u32,
    pub unrestricted_depth: bool,
    /// Some draw has read, as an input attachment, what the primitives before it wrote.
    pub has_ordered_reads: bool,
    pub targets: [Option<Target>; TARGETS],
    /// Each target's offset, in bytes.
    pub target_offsets: [u64; TARGETS],
    pub tile_words: usize,
}

impl Frame {
    pub fn new(rendering: &Rendering) -> Self {
        let layers = if rendering.view_mask == 0 { rendering.layers } else { 32 - rendering.view_mask.leading_zeros() };
        let area = Rect::from(rendering.area).intersect(Rect::sized([0, 0], [MAX_EXTENT; 2]));
        let mut frame =
            Frame { area, layers: layers.min(MAX_LAYERS), view_mask: rendering.view_mask, ..Frame::default() };
        let colors = rendering.colors.iter().map(|color| (color, vk::ImageAspectFlags::COLOR));
        let others =
            [(&rendering.depth, vk::ImageAspectFlags::DEPTH), (&rendering.stencil, vk::ImageAspectFlags::STENCIL)];
        for (index, (attachment, aspect)) in colors.chain(others).enumerate() {
            let attachment = attachment.as_ref().filter(|attachment| attachment.view.has_aspect(aspect));
            frame.target_offsets[index] = 4 * frame.tile_words as u64;
            frame.targets[index] = attachment.map(|attachment| frame.add(attachment, aspect));
        }
        frame
    }

    fn add(&mut self, attachment: &Attachment, aspect: vk::ImageAspectFlags) -> Target {
        let surface = attachment.view.surface(aspect);
        let resolve =
            attachment.resolve.as_ref().filter(|resolve| !resolve.mode.is_empty() && resolve.view.has_aspect(aspect));
        let resolve = resolve.map(|resolve| (resolve.view.surface(aspect), resolve.mode));
        for surface in resolve.iter().map(|(surface, _)| surface).chain([&surface]) {
            self.area = self.area.intersect(Rect::sized([0, 0], [surface.width, surface.height]));
            self.layers = self.layers.min(surface.layers);
        }
        let offset = self.tile_words;
        self.tile_words += surface.samples as usize * surface.format.words() * PLANE_WORDS;
        let clear = attachment.clear.map(|components| pack_constant(&surface.format, components));
        Target { surface, clear, store: attachment.store, resolve, offset }
    }

    /// Only of the targets with this many samples: a kernel that expects more would write past their planes.
    pub fn formats(&self, samples: u32) -> TargetFormats {
        let surface = |index: usize| self.targets[index].as_ref().map(|target| &target.surface);
        let format = |index| surface(index).filter(|surface| surface.samples == samples).map(|surface| surface.format);
        TargetFormats {
            colors: std::array::from_fn(format),
            depth: format(DEPTH_TARGET),
            stencil: format(STENCIL_TARGET).is_some(),
        }
    }

    /// The targets for which `test` holds.
    pub fn select(&self, test: impl Fn(&Target) -> bool) -> TargetSet {
        (0..)
            .zip(&self.targets)
            .filter(|(_, target)| target.as_ref().is_some_and(&test))
            .map(|(index, _)| 1 << index)
            .sum()
    }

    pub fn has_layer(&self, layer: u32) -> bool {
        layer < self.layers && (self.view_mask == 0 || self.view_mask >> layer & 1 == 1)
    }

    /// The view indices that each draw is repeated for.
    pub fn views(&self) -> impl Iterator<Item = u32> + use<> {
        set_bits(self.view_mask.max(1)).map(|view| view as u32)
    }
}
