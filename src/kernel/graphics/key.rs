//! The state that fragment kernels are specialised on.

use ash::vk;
use smallvec::SmallVec;

use crate::format::Format;

/// Where the samples of a pixel lie, in sixteenths from its top left corner: the standard locations.
pub fn sample_offsets(samples: u32) -> &'static [[u8; 2]] {
    match samples {
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        _ => &[[8, 8]],
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BlendEquation {
    pub src_color: vk::BlendFactor,
    pub dst_color: vk::BlendFactor,
    pub color_op: vk::BlendOp,
    pub src_alpha: vk::BlendFactor,
    pub dst_alpha: vk::BlendFactor,
    pub alpha_op: vk::BlendOp,
    /// For an advanced operation: the source colour is not premultiplied.
    pub src_straight: bool,
    pub dst_straight: bool,
}

/// The operations of one stencil face.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct StencilOps {
    pub fail: vk::StencilOp,
    pub pass: vk::StencilOp,
    pub depth_fail: vk::StencilOp,
    pub compare: vk::CompareOp,
}

/// How a fragment's colour meets the one in the attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TargetOp {
    Replace,
    Blend(BlendEquation),
    Logic(vk::LogicOp),
}

/// One colour attachment that is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ColorKey {
    pub attachment: u8,
    pub location: u8,
    pub format: Format,
    /// Bit 0 is red.
    pub components: u8,
    pub op: TargetOp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DepthKey {
    pub format: Format,
    pub compare: vk::CompareOp,
    pub write: bool,
    pub bounds: bool,
}

/// Front, then back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StencilKey(pub [StencilOps; 2]);

impl StencilKey {
    pub fn writes_on_failure(&self) -> bool {
        self.0.iter().any(|ops| ops.fail != vk::StencilOp::KEEP || ops.depth_fail != vk::StencilOp::KEEP)
    }

    pub fn writes(&self) -> bool {
        self.writes_on_failure() || self.0.iter().any(|ops| ops.pass != vk::StencilOp::KEEP)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LineKey {
    pub stipple: bool,
    pub smooth: bool,
}

/// How often the shader runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shading {
    Pixel,
    /// For each sample, because the shader asks for it.
    Sample,
    /// For each sample, because the state asks for it: every input is then evaluated at the sample.
    Supersample,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FragmentKey {
    pub samples: u8,
    pub shading: Shading,
    pub alpha_to_coverage: bool,
    pub alpha_to_one: bool,
    /// A query wants the numbers of invocations and of samples that pass.
    pub counts: bool,
    pub lines: LineKey,
    pub depth: Option<DepthKey>,
    pub stencil: Option<StencilKey>,
    pub colors: SmallVec<[ColorKey; 2]>,
}
