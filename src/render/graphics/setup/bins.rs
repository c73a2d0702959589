//! One batch's primitives, sorted by the tiles that they may touch.

use super::shape::Shape;
use crate::ir::LANES;
use crate::kernel::graphics::tile::TILE_SIZE;
use crate::render::graphics::rect::Rect;

/// A primitive that may touch more tiles than this is listed once for all, which bounds the bins' size.
const MOST_BINS: usize = 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Primitive {
    /// A line repeats its end, and a point its vertex.
    pub vertices: [u32; 3],
    pub id: u32,
    /// An index into the shapes. A plain triangle has none: it is set up in the tile, if it covers anything.
    pub shape: u32,
    /// The index of the part of the batch that it comes from.
    pub part: u16,
    pub viewport: u8,
    pub is_back: bool,
}

impl Primitive {
    pub const NO_SHAPE: u32 = u32::MAX;
}

/// Columns, rows and layers of tiles, from `min` to `max` inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileBox {
    min: [u16; 3],
    max: [u16; 3],
}

impl Default for TileBox {
    fn default() -> Self {
        Self { min: [u16::MAX; 3], max: [0; 3] }
    }
}

impl TileBox {
    /// `pixels` is within the framebuffer and not empty.
    #[inline]
    pub fn around(pixels: Rect, first_layer: u32, last_layer: u32) -> Self {
        let tile = |pixel: i32| (pixel as usize / TILE_SIZE) as u16;
        Self {
            min: [tile(pixels.min[0]), tile(pixels.min[1]), first_layer as u16],
            max: [tile(pixels.max[0] - 1), tile(pixels.max[1] - 1), last_layer as u16],
        }
    }

    #[inline]
    pub fn union(self, other: Self) -> Self {
        let ([x0, y0, z0], [x1, y1, z1]) = (other.min, other.max);
        Self {
            min: [self.min[0].min(x0), self.min[1].min(y0), self.min[2].min(z0)],
            max: [self.max[0].max(x1), self.max[1].max(y1), self.max[2].max(z1)],
        }
    }

    #[inline]
    fn size(&self, axis: usize) -> usize {
        (usize::from(self.max[axis]) + 1).saturating_sub(self.min[axis].into())
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.size(0) * self.size(1) * self.size(2)
    }

    #[inline]
    fn contains(&self, tile: [u16; 3]) -> bool {
        (0..3).all(|axis| self.min[axis] <= tile[axis] && tile[axis] <= self.max[axis])
    }

    #[inline]
    fn index(&self, tile: [u16; 3]) -> usize {
        let within = |axis: usize| usize::from(tile[axis] - self.min[axis]);
        (within(2) * self.size(1) + within(1)) * self.size(0) + within(0)
    }

    pub fn tile(&self, index: usize) -> [u16; 3] {
        let within = [index % self.size(0), index / self.size(0) % self.size(1), index / self.size(0) / self.size(1)];
        [0, 1, 2].map(|axis| self.min[axis] + within[axis] as u16)
    }

    /// Visits the index in `outer` of each tile of a box of one layer.
    #[inline]
    fn for_each_in(&self, outer: &Self, mut visit: impl FnMut(usize)) {
        let first = outer.index(self.min);
        if self.min == self.max {
            return visit(first);
        }
        for row in 0..self.size(1) {
            (0..self.size(0)).for_each(|column| visit(first + row * outer.size(0) + column));
        }
    }

    #[inline]
    fn is_large(&self) -> bool {
        self.min != self.max && (self.count() > MOST_BINS || self.size(2) > 1)
    }
}

/// A guess at what shading some primitives takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub primitives: u32,
    pub lanes: u64,
}

#[derive(Default)]
pub struct Bins {
    pub primitives: Vec<Primitive>,
    pub shapes: Vec<Shape>,
    /// Around every primitive, once sorted.
    pub extent: TileBox,
    /// Of the primitives added since it was last taken.
    pub footprint: Footprint,
    boxes: Vec<TileBox>,
    large: Vec<u32>,
    /// Around the primitives that are not large.
    grid: TileBox,
    /// Where each of the grid's tiles starts in `entries`, and where the last one ends.
    starts: Vec<u32>,
    entries: Vec<u32>,
}

impl Bins {
    pub fn clear(&mut self) {
        self.primitives.clear();
        self.shapes.clear();
        self.boxes.clear();
    }

    pub fn bytes(&self) -> usize {
        let lists = size_of_val(&*self.primitives) + size_of_val(&*self.shapes) + size_of_val(&*self.boxes);
        lists + size_of_val(&*self.starts) + size_of_val(&*self.entries)
    }

    #[inline]
    pub fn push(&mut self, primitive: Primitive, bounds: Rect, layer: u32) {
        self.footprint.primitives += 1;
        self.footprint.lanes += (bounds.span(0).len() * bounds.span(1).len() / 2 + LANES) as u64;
        self.push_box(primitive, TileBox::around(bounds, layer, layer));
    }

    #[inline]
    pub fn push_box(&mut self, primitive: Primitive, tiles: TileBox) {
        self.primitives.push(primitive);
        self.boxes.push(tiles);
    }

    pub fn push_shape(&mut self, primitive: Primitive, shape: Shape, layer: u32) {
        self.push(Primitive { shape: self.shapes.len() as u32, ..primitive }, shape.bounds, layer);
        self.shapes.push(shape);
    }

    /// A counting sort, which keeps each tile's primitives in order.
    pub fn sort(&mut self) {
        let Self { boxes, large, starts, entries, .. } = self;
        large.clear();
        let mut grid = TileBox::default();
        for (index, tiles) in (0..).zip(&*boxes) {
            if tiles.is_large() { large.push(index) } else { grid = grid.union(*tiles) }
        }
        let small = || (0..boxes.len() as u32).zip(&*boxes).filter(|(_, tiles)| !tiles.is_large());
        starts.clear();
        starts.resize(grid.count() + 2, 0);
        small().for_each(|(_, tiles)| tiles.for_each_in(&grid, |bin| starts[bin + 2] += 1));
        (2..starts.len()).for_each(|bin| starts[bin] += starts[bin - 1]);
        entries.resize(starts[starts.len() - 1] as usize, 0);
        for (index, tiles) in small() {
            tiles.for_each_in(&grid, |bin| {
                entries[starts[bin + 1] as usize] = index;
                starts[bin + 1] += 1;
            });
        }
        self.extent = large.iter().fold(grid, |extent, &index| extent.union(boxes[index as usize]));
        self.grid = grid;
    }

    /// The indices of the primitives that may touch a tile, in order. `merged` is working memory.
    #[inline]
    pub fn of_tile<'a>(&'a self, tile: [u16; 3], merged: &'a mut Vec<u32>) -> &'a [u32] {
        if !self.extent.contains(tile) {
            return &[];
        }
        let bin = self.grid.contains(tile).then(|| self.grid.index(tile));
        let mut small =
            bin.map_or(&[][..], |bin| &self.entries[self.starts[bin] as usize..self.starts[bin + 1] as usize]);
        if self.large.is_empty() {
            return small;
        }
        merged.clear();
        for &large in self.large.iter().filter(|&&index| self.boxes[index as usize].contains(tile)) {
            let (before, after) = small.split_at(small.partition_point(|&index| index < large));
            merged.extend_from_slice(before);
            merged.push(large);
            small = after;
        }
        merged.extend_from_slice(small);
        merged
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tile_gets_its_primitives_in_order() {
        let (mut random, mut bins) = (fastrand::Rng::with_seed(3), Bins::default());
        for _ in 0..300 {
            let most = if random.u32(..5) == 0 { 900 } else { 90 };
            let bounds =
                Rect::sized([random.i32(64..900), random.i32(0..900)], [random.u32(1..most), random.u32(1..most)]);
            bins.push(Primitive::default(), bounds, random.u32(1..3));
        }
        bins.sort();
        for tile in (0..bins.extent.count()).map(|index| bins.extent.tile(index)) {
            let expected: Vec<u32> = (0..300).filter(|&index| bins.boxes[index as usize].contains(tile)).collect();
            assert_eq!(bins.of_tile(tile, &mut Vec::new()), expected);
        }
    }
}
