//! One batch's primitives, sorted by the tiles that they may touch.

use std::collections::TryReserveError;
use std::ops::Range;

use super::backdrop::Backdrop;
use super::large::LargeBins;
use super::shape::{Point, Sampling, Shape, doubled_area, triangle_edges};
use crate::ir::{LANES, set_bits};
use crate::kernel::graphics::tile::TILE_SIZE;
use crate::render::graphics::geometry::VertexStore;
use crate::render::graphics::isa::prefetch_to_write;
use crate::render::graphics::rect::Rect;

/// A primitive that may touch more tiles than this is listed once for each row of them, which bounds the bins' size.
const MOST_BINS: u32 = 16;
/// In primitives.
const PREFETCH_DISTANCE: usize = 32;
const PREFETCHED_ENTRIES: usize = 2048;

#[derive(Clone, Copy, Debug, Default)]
pub struct Primitive {
    /// A line repeats its end, and a point its vertex.
    pub vertices: [u32; 3],
    pub id: u32,
    pub outline: Outline,
    /// The index of the part of the batch that it comes from.
    pub part: u16,
    pub viewport: u8,
    pub is_back: bool,
}

/// The index of a primitive's shape, or the kind of a plain one. Those take less memory, being set up in each tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outline(u32);

impl Outline {
    pub const TRIANGLE: Self = Self(u32::MAX);
    pub const POINT: Self = Self(u32::MAX - 1);
    const FIRST_LINE: u32 = u32::MAX - 4;

    /// From the primitive's vertex with this number to the next.
    pub fn line(from: usize) -> Self {
        Self(Self::FIRST_LINE + from as u32)
    }

    /// The inverse of [`Self::line`].
    pub fn line_start(self) -> usize {
        (self.0 - Self::FIRST_LINE) as usize
    }
}

impl Primitive {
    pub fn points(&self, store: &VertexStore) -> [Point; 3] {
        self.vertices.map(store.projections()).map(|vertex| vertex.at)
    }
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
    #[inline(always)]
    pub fn around(pixels: Rect, first_layer: u32, last_layer: u32) -> Self {
        let tile = |pixel: i32| (pixel as usize / TILE_SIZE) as u16;
        Self {
            min: [tile(pixels.min[0]), tile(pixels.min[1]), first_layer as u16],
            max: [tile(pixels.max[0] - 1), tile(pixels.max[1] - 1), last_layer as u16],
        }
    }

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        let ([x0, y0, z0], [x1, y1, z1]) = (other.min, other.max);
        Self {
            min: [self.min[0].min(x0), self.min[1].min(y0), self.min[2].min(z0)],
            max: [self.max[0].max(x1), self.max[1].max(y1), self.max[2].max(z1)],
        }
    }

    #[inline(always)]
    fn size(&self, axis: usize) -> usize {
        (usize::from(self.max[axis]) + 1).saturating_sub(self.min[axis].into())
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.size(0) * self.size(1) * self.size(2)
    }

    #[inline(always)]
    pub fn contains(&self, tile: [u16; 3]) -> bool {
        (0..3).fold(true, |all, axis| all & (self.min[axis] <= tile[axis]) & (tile[axis] <= self.max[axis]))
    }

    #[inline(always)]
    fn index(&self, tile: [u16; 3]) -> usize {
        let within = |axis: usize| usize::from(tile[axis] - self.min[axis]);
        (within(2) * self.size(1) + within(1)) * self.size(0) + within(0)
    }

    pub fn tile(&self, index: usize) -> [u16; 3] {
        let within = [index % self.size(0), index / self.size(0) % self.size(1), index / self.size(0) / self.size(1)];
        [0, 1, 2].map(|axis| self.min[axis] + within[axis] as u16)
    }
}

/// The tiles of one layer that a primitive may touch.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// A byte each for the first column and row, then for the last.
    pub tiles: u32,
    pub layer: u32,
}

impl Span {
    /// `pixels` is within the framebuffer. If it is empty, the result means nothing.
    #[inline(always)]
    pub fn tiles(pixels: Rect) -> u32 {
        let tile = |pixel: i32| pixel as u32 / TILE_SIZE as u32;
        tile(pixels.min[0]) | tile(pixels.min[1]) << 8 | tile(pixels.max[0] - 1) << 16 | tile(pixels.max[1] - 1) << 24
    }

    /// A guess at the lanes that a primitive with these bounds takes.
    #[inline(always)]
    pub fn lanes(pixels: Rect) -> u32 {
        let side = |axis: usize| (pixels.max[axis].wrapping_sub(pixels.min[axis]) as u32).min(4096);
        side(0) * side(1) / 2 + LANES as u32
    }

    #[inline(always)]
    fn to_box(self) -> TileBox {
        let ([left, top, right, bottom], layer) = (self.tiles.to_le_bytes(), self.layer as u16);
        TileBox { min: [left.into(), top.into(), layer], max: [right.into(), bottom.into(), layer] }
    }

    #[inline(always)]
    fn is_large(self) -> bool {
        let [width, height, ..] = ((self.tiles >> 16) - (self.tiles & 0xffff)).to_le_bytes();
        (u32::from(width) + 1) * (u32::from(height) + 1) > MOST_BINS
    }

    /// Visits the index in `grid` of each of its tiles, unless it is large.
    #[inline(always)]
    fn for_each_bin(self, grid: &TileBox, mut visit: impl FnMut(usize)) {
        let tiles = self.to_box();
        if self.tiles >> 16 == self.tiles & 0xffff {
            visit(grid.index(tiles.min));
        } else if !self.is_large() {
            let first = grid.index(tiles.min);
            (0..tiles.size(1))
                .for_each(|row| (0..tiles.size(0)).for_each(|column| visit(first + row * grid.size(0) + column)));
        }
    }
}

/// A guess at what shading some primitives takes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub primitives: u32,
    pub lanes: u64,
}

impl Footprint {
    #[inline(always)]
    pub fn add(&mut self, primitives: u32, lanes: u32) {
        self.primitives += primitives;
        self.lanes += u64::from(lanes);
    }
}

#[derive(Default)]
pub struct Bins {
    pub primitives: Vec<Primitive>,
    pub shapes: Vec<Shape>,
    pub backdrops: Vec<Backdrop>,
    /// Around every primitive, once sorted.
    pub extent: TileBox,
    /// Of the primitives added since it was last taken.
    pub footprint: Footprint,
    spans: Vec<Span>,
    large: LargeBins,
    /// Where each of the extent's tiles starts in `entries`, and where the last one ends.
    starts: Vec<u32>,
    entries: Vec<u32>,
}

impl Bins {
    pub fn clear(&mut self) {
        self.primitives.clear();
        self.shapes.clear();
        self.backdrops.clear();
        self.spans.clear();
    }

    pub fn capacity(&self) -> usize {
        self.primitives.capacity() * (size_of::<Primitive>() + size_of::<Span>())
            + self.shapes.capacity() * size_of::<Shape>()
            + (self.starts.capacity() + self.entries.capacity()) * size_of::<u32>()
            + self.large.capacity()
    }

    pub fn bytes(&self) -> usize {
        let lists = size_of_val(&*self.primitives) + size_of_val(&*self.shapes) + size_of_val(&*self.spans);
        lists + size_of_val(&*self.starts) + size_of_val(&*self.entries) + self.large.bytes()
    }

    /// Makes room for primitives with this many vertices, in case none is plain. Only clipping can add more.
    pub fn reserve(&mut self, count: usize, size: usize) -> Result<(), TryReserveError> {
        self.primitives.try_reserve(count)?;
        self.spans.try_reserve(count)?;
        self.shapes.try_reserve(if size < 3 { count } else { 0 })
    }

    #[inline(always)]
    pub fn push(&mut self, primitive: Primitive, span: Span) {
        self.primitives.push(primitive);
        self.spans.push(span);
    }

    /// For as many primitives as are being added, some way ahead.
    #[inline(always)]
    fn prefetch_room(&self, count: usize) {
        prefetch_to_write(self.primitives.as_ptr_range().end.wrapping_add(PREFETCH_DISTANCE), count);
    }

    /// Adds what `make` gives for each set bit, from the lowest.
    #[inline(always)]
    pub fn push_each(&mut self, bits: u32, make: impl Fn(usize) -> (Primitive, Span)) {
        // A mapped range has a length that `extend` trusts, so it tests for room only once.
        let made = || {
            let (mut places, make) = (set_bits(bits), &make);
            (0..bits.count_ones()).map(move |_| make(places.next().unwrap_or(0)))
        };
        self.prefetch_room(bits.count_ones() as usize + 2);
        self.primitives.extend(made().map(|(primitive, _)| primitive));
        self.spans.extend(made().map(|(_, span)| span));
    }

    #[inline(always)]
    pub fn push_shape(&mut self, primitive: Primitive, shape: Shape, layer: u32) {
        self.push_within(Primitive { outline: Outline(self.shapes.len() as u32), ..primitive }, shape.bounds, layer);
        self.shapes.push(shape);
    }

    /// `bounds` is not empty.
    #[inline(always)]
    pub fn push_within(&mut self, primitive: Primitive, bounds: Rect, layer: u32) {
        self.footprint.add(1, Span::lanes(bounds));
        self.prefetch_room(1);
        self.push(primitive, Span { tiles: Span::tiles(bounds), layer });
    }

    #[inline(always)]
    pub fn shape(&self, outline: Outline) -> Option<&Shape> {
        self.shapes.get(outline.0 as usize)
    }

    /// For a part that fills a rectangle with no shader, and so has no footprint.
    pub fn push_rect(&mut self, part: u16, bounds: Rect, layers: Range<u32>) {
        let primitive = Primitive { part, outline: Outline(self.shapes.len() as u32), ..Primitive::default() };
        let (edges, planes) = Default::default();
        self.shapes.push(Shape { edges, bounds, planes, sampling: Sampling::Bounds });
        layers.for_each(|layer| self.push(primitive, Span { tiles: Span::tiles(bounds), layer }));
    }

    pub fn layer(&self, primitive: u32) -> u32 {
        self.spans[primitive as usize].layer
    }

    /// A counting sort, which keeps each tile's primitives in order.
    #[inline(always)]
    pub fn sort(&mut self, store: &VertexStore) -> Result<(), TryReserveError> {
        let Self { primitives, shapes, spans, large, starts, entries, .. } = self;
        let extent = spans.iter().fold(TileBox::default(), |extent, span| extent.union(span.to_box()));
        large.clear();
        if spans.iter().fold(false, |any, span| any | span.is_large()) {
            for (index, (&span, primitive)) in
                (0..).zip(spans.iter().zip(&*primitives)).filter(|(_, (span, _))| span.is_large())
            {
                match shapes.get(primitive.outline.0 as usize) {
                    Some(shape) => large.push(index, span, &shape.edges)?,
                    None => {
                        let points = primitive.points(store);
                        large.push(index, span, &triangle_edges(points, doubled_area(points)))?;
                    }
                }
            }
        }
        starts.clear();
        starts.try_reserve(extent.count() + 2)?;
        starts.resize(extent.count() + 2, 0);
        let starts = &mut starts[..];
        for span in &*spans {
            span.for_each_bin(&extent, |bin| starts[bin + 2] += 1);
        }
        (2..starts.len()).for_each(|bin| starts[bin] += starts[bin - 1]);
        let total = starts[starts.len() - 1] as usize;
        entries.try_reserve(total.saturating_sub(entries.len()))?;
        entries.resize(total, 0);
        prefetch_to_write(entries.as_ptr(), total.min(PREFETCHED_ENTRIES));
        let entries = &mut entries[..];
        for (index, span) in (0..).zip(&*spans) {
            span.for_each_bin(&extent, |bin| {
                let place = starts[bin + 1];
                (entries[place as usize], starts[bin + 1]) = (index, place + 1);
            });
        }
        self.extent = extent;
        Ok(())
    }

    /// Those of [`Self::of_tile`] that are not large. `None` if the tile lies outside the extent.
    #[inline(always)]
    pub fn small_of_tile(&self, tile: [u16; 3]) -> Option<&[u32]> {
        let bin = self.extent.contains(tile).then(|| self.extent.index(tile))?;
        Some(&self.entries[self.starts[bin] as usize..self.starts[bin + 1] as usize])
    }

    /// The indices of the primitives that may touch a tile, in order. `merged` is working memory.
    #[inline(always)]
    pub fn of_tile<'a>(&'a self, tile: [u16; 3], merged: &'a mut Vec<u32>) -> &'a [u32] {
        let Some(mut small) = self.small_of_tile(tile) else { return &[] };
        merged.clear();
        self.large.of_tile(tile).for_each(|large| {
            let (before, after) = small.split_at(small.partition_point(|&index| index < large));
            merged.extend_from_slice(before);
            merged.push(large);
            small = after;
        });
        if merged.is_empty() {
            return small;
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
            let layer = random.u32(1..3);
            bins.push_rect(0, bounds, layer..layer + 1);
        }
        bins.sort(&VertexStore::default()).unwrap();
        for tile in (0..bins.extent.count()).map(|index| bins.extent.tile(index)) {
            let expected: Vec<u32> =
                (0..300).filter(|&index| bins.spans[index as usize].to_box().contains(tile)).collect();
            assert_eq!(bins.of_tile(tile, &mut Vec::new()), expected);
        }
    }
}
