//! Copies, fills, clears, blits and resolves. Each is reduced to addresses when it is recorded.

mod blit;
pub mod plan;
mod rows;
mod stream;

use std::ops::Range;

use ash::vk;

pub use self::blit::{Blit, Region};
pub use self::plan::{ImagePlace, MemoryPlace};
pub use self::rows::{Rows, Shape};
use crate::render::pool;
use crate::resource::{DecodedLevel, Surface};

#[derive(Clone, Debug)]
pub enum Transfer {
    Copy {
        from: Rows,
        to: Rows,
        shape: Shape,
    },
    /// Repeats the first `texel_bytes` of `texel`.
    Fill {
        to: Rows,
        shape: Shape,
        texel: [u32; 4],
        texel_bytes: u8,
    },
    /// Notes that these rows of blocks have been written.
    Invalidate(Box<DecodedLevel>, Range<u32>),
    Decode(Box<DecodedLevel>),
    Blit(Box<Blit>),
}

impl Transfer {
    /// A rectangle, given in the source's texels, of all layers and samples.
    pub fn copy(
        from: &Surface,
        from_offset: [u32; 2],
        to: &Surface,
        to_offset: [u32; 2],
        extent: [u32; 2],
    ) -> Transfer {
        let shape = Shape::of(&from.slice(0, to.layers), extent);
        Transfer::Copy { from: Rows::of(from, from_offset), to: Rows::of(to, to_offset), shape }
    }

    /// Sets a rectangle of all layers and samples to a packed texel.
    pub fn clear(surface: &Surface, offset: [u32; 2], extent: [u32; 2], texel: [u32; 4]) -> Transfer {
        let (to, shape) = (Rows::of(surface, offset), Shape::of(surface, extent));
        Transfer::Fill { to, shape, texel, texel_bytes: surface.format.bytes as u8 }
    }

    /// About how many bytes a copy would move in the same time.
    pub fn cost(&self) -> u64 {
        match self {
            Transfer::Copy { shape, .. } | Transfer::Fill { shape, .. } => {
                (shape.row_bytes * shape.rows * shape.slices) as u64
            }
            Transfer::Invalidate(..) => 0,
            Transfer::Decode(level) => 64 * level.texels.size() as u64,
            Transfer::Blit(blit) => 32 * blit.texels(),
        }
    }

    /// Fails only if a kernel cannot be compiled.
    ///
    /// # Safety
    /// All memory that the transfer names is alive.
    pub unsafe fn run(&self) -> Result<(), vk::Result> {
        // SAFETY: the caller's guarantee is what each of these needs.
        unsafe {
            match self {
                Transfer::Copy { from, to, shape } => rows::copy(*from, *to, *shape),
                Transfer::Fill { to, shape, texel, texel_bytes } => {
                    rows::fill(*to, *shape, &bytemuck::bytes_of(texel)[..usize::from(*texel_bytes)]);
                }
                Transfer::Invalidate(level, rows) => level.invalidate(rows),
                Transfer::Decode(level) => pool::share(pool::threads(), |_, _| level.refresh()),
                Transfer::Blit(blit) => blit.run()?,
            }
        }
        Ok(())
    }
}
