//! The lists through which a kernel that takes whole primitives finds their vertices.

use std::ops::Range;

use super::{Primitives, VertexStore};
use crate::ir::LANES;
use crate::kernel::graphics::stage::StageJob;

#[derive(Default)]
pub(super) struct CornerLists {
    /// For each sixteen items, a row of vertices for each corner.
    corners: Vec<u32>,
    /// Each item's primitive id.
    pub ids: Vec<u32>,
}

impl CornerLists {
    /// Lists `copies` items for each of the chosen primitives, and gives a job that reads them.
    pub fn job(
        &mut self,
        job: StageJob,
        store: &VertexStore,
        primitives: &Primitives,
        chosen: Range<usize>,
        copies: usize,
    ) -> StageJob {
        let items = chosen.len() * copies;
        self.corners.clear();
        self.ids.clear();
        for first in (0..items).step_by(LANES) {
            let lanes: [usize; LANES] =
                std::array::from_fn(|lane| chosen.start + (first + lane).min(items - 1) / copies);
            self.ids.extend(lanes.map(|primitive| primitives.ids[primitive]));
            for corner in 0..primitives.size {
                self.corners.extend(lanes.map(|primitive| primitives.vertices[primitive * primitives.size + corner]));
            }
        }
        StageJob {
            input: store.address(0),
            lists: [self.corners.as_ptr() as u64, self.ids.as_ptr() as u64, 0],
            items: items as u32,
            patch_vertices: primitives.size as u32,
            ..job
        }
    }
}
