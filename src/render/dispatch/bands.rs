//! Running a dispatch in bands. That pays where lanes take one word from each cache line, and workgroups far later in the
//! plain order would come back for the next.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;

use super::grid::{Band, Grid};
use super::{compile_shader, period};
use crate::diag::Log;
use crate::ir::Shader;
use crate::kernel::compile::{Compiled, compile_internal, is_short_of_memory};
use crate::kernel::compute::{Banding, Packing, addresses};
use crate::resource::{Bindings, PipelineLayout};

const WORDS_IN_A_LINE: u32 = 16;
/// The data of a smaller dispatch stays in the nearest cache.
const FEWEST_INVOCATIONS: u64 = 1 << 14;
/// This many invocations take about as long as compiling for bands.
const HOT_INVOCATIONS: u64 = 1 << 20;

pub struct Bands {
    banding: Banding,
    shader: Shader,
    layout: PipelineLayout,
    invocations: AtomicU64,
    /// Each is `None` if it could not be compiled, and the plain order then does.
    addresses: OnceLock<Option<Compiled>>,
    kernel: OnceLock<Option<Compiled>>,
}

impl Bands {
    pub fn new(shader: &Shader, layout: &PipelineLayout) -> Option<Box<Self>> {
        let banding = Banding::choose(shader)?;
        let (shader, layout, (invocations, addresses, kernel)) = (shader.clone(), layout.clone(), Default::default());
        Some(Box::new(Self { banding, shader, layout, invocations, addresses, kernel }))
    }

    /// The bands of a dispatch, and the kernel that runs them.
    ///
    /// # Safety
    /// `bindings` suits the shader, and all that its descriptors point at is alive.
    pub unsafe fn plan(&self, bindings: Bindings, grid: &Grid, log: &Log) -> Option<(Band, &Compiled)> {
        let (shader, [columns, rows, _]) = (&self.shader, grid.count);
        let size = Some(grid.workgroups().saturating_mul(shader.invocations().into()));
        let size = size.filter(|&size| size >= FEWEST_INVOCATIONS)?.min(HOT_INVOCATIONS);
        (self.invocations.fetch_add(size, Ordering::Relaxed) + size >= HOT_INVOCATIONS).then_some(())?;
        let band = match self.banding {
            Banding::AlongY => {
                let height = rows.min(WORDS_IN_A_LINE.div_ceil(shader.workgroup_size[1]));
                Band { width: columns, height, span: u64::from(columns) * u64::from(rows) }
            }
            Banding::Flat(site) => {
                let in_row =
                    columns.checked_mul(shader.invocations()).filter(|&it| u64::from(it) >= FEWEST_INVOCATIONS)?;
                let compile = || compile_internal(addresses::build(shader, &self.layout, site), "addresses");
                let (addresses, first) = (compiled(&self.addresses, compile)?, grid.runs(0..1).next()?);
                // SAFETY: the caller vouches for `bindings`, and the run starts the first row.
                let width = unsafe { period::find(addresses, bindings, &first, in_row) }? / shader.invocations();
                Band { width, height: columns.checked_div(width)?.min(WORDS_IN_A_LINE), span: columns.into() }
            }
        };
        let compile = || compile_shader(shader, &self.layout, Packing::Bands(self.banding), log);
        (band.height > 1).then(|| compiled(&self.kernel, compile))?.map(|kernel| (band, kernel))
    }
}

fn compiled(
    kernel: &OnceLock<Option<Compiled>>,
    compile: impl FnOnce() -> Result<Compiled, vk::Result>,
) -> Option<&Compiled> {
    kernel.get_or_init(|| if is_short_of_memory() { None } else { compile().ok() }).as_ref()
}
