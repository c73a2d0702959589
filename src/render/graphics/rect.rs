//! Rectangles of pixels.

use ash::vk;

/// From `min` up to, but not including, `max`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Rect {
    pub min: [i32; 2],
    pub max: [i32; 2],
}

impl Rect {
    pub fn sized(min: [i32; 2], [width, height]: [u32; 2]) -> Self {
        Self { min, max: [min[0].saturating_add_unsigned(width), min[1].saturating_add_unsigned(height)] }
    }

    #[inline(always)]
    pub fn intersect(self, other: Self) -> Self {
        Self {
            min: [self.min[0].max(other.min[0]), self.min[1].max(other.min[1])],
            max: [self.max[0].min(other.max[0]), self.max[1].min(other.max[1])],
        }
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        (self.min[0] >= self.max[0]) | (self.min[1] >= self.max[1])
    }

    /// The same pixels, counted from `origin`.
    #[inline(always)]
    pub fn relative_to(self, [x, y]: [i32; 2]) -> Self {
        Self { min: [self.min[0] - x, self.min[1] - y], max: [self.max[0] - x, self.max[1] - y] }
    }

    /// The columns or rows of a rectangle that has no negative ones.
    #[inline(always)]
    pub fn span(self, axis: usize) -> std::ops::Range<usize> {
        self.min[axis] as usize..self.max[axis] as usize
    }
}

impl From<vk::Rect2D> for Rect {
    fn from(rect: vk::Rect2D) -> Self {
        Self::sized([rect.offset.x, rect.offset.y], [rect.extent.width, rect.extent.height])
    }
}
