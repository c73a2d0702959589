//! The tessellation stages: from patches of shaded vertices to primitives of evaluated ones.

use ash::vk;

use super::tessellator::{Domain, Tessellator};
use super::{Chunks, CornerLists, Primitives, StageCall, VertexStore};
use crate::ir::LANES;
use crate::ir::shader::{MAX_PATCH_VERTICES, Modes, Primitive, Spacing, slot};
use crate::kernel::graphics::stage::StageJob;
use crate::kernel::graphics::tessellation::DomainChunk;
use crate::render::graphics::Counter;

const CONTROL: usize = 1;
const EVALUATION: usize = 2;

/// The execution modes of both shaders, either of which may state each.
#[derive(Clone, Copy, Debug)]
pub struct Tessellation {
    pub domain: Domain,
    /// Of the patches that the control shader writes.
    pub vertices: u32,
}

impl Tessellation {
    pub fn new(control: &Modes, evaluation: &Modes, origin: vk::TessellationDomainOrigin) -> Self {
        let clockwise = evaluation.clockwise.or(control.clockwise).unwrap_or(false);
        let domain = Domain {
            shape: evaluation.input.or(control.input).unwrap_or(Primitive::Triangles),
            spacing: evaluation.spacing.or(control.spacing).unwrap_or(Spacing::Equal),
            reversed: clockwise == (origin == vk::TessellationDomainOrigin::LOWER_LEFT),
            point_mode: evaluation.point_mode || control.point_mode,
        };
        let vertices = if control.output_vertices == 0 { evaluation.output_vertices } else { control.output_vertices };
        Self { domain, vertices: vertices.clamp(1, MAX_PATCH_VERTICES) }
    }
}

#[derive(Default)]
pub(super) struct TessellationStages {
    lists: CornerLists,
    /// What the control shader wrote.
    patches: VertexStore,
    tessellator: Tessellator,
    domain_chunks: Vec<DomainChunk>,
}

impl TessellationStages {
    /// Replaces the patches in `primitives`, whose vertices are in `input`, with primitives of vertices in `output`.
    ///
    /// # Safety
    /// All that the draw refers to is alive.
    pub unsafe fn run(
        &mut self,
        call: &mut StageCall,
        tessellation: Tessellation,
        (input, output): (&VertexStore, &mut VertexStore),
        primitives: &mut Primitives,
    ) -> Result<Chunks, vk::Result> {
        // SAFETY: the caller vouches for the draw.
        let patches = unsafe { self.control(call, tessellation, input, primitives)? };
        let points = self.tessellate(call, tessellation, patches, primitives)?;
        call.draw.count(Counter::EvaluationInvocations, 0, points);
        let chunks = output.allocate(call.layout(EVALUATION), self.domain_chunks.len())?;
        primitives.vertices.iter_mut().for_each(|vertex| *vertex = chunks.vertex(*vertex));
        if points > 0 {
            let job = StageJob {
                input: self.patches.address(0),
                output: output.output_address(chunks),
                items: chunks.count as u32,
                patch_vertices: tessellation.vertices,
                ..call.job
            };
            // SAFETY: there is an output chunk for each domain chunk, which names a patch that control wrote.
            unsafe { call.run(EVALUATION, &job, self.domain_chunks.as_ptr(), points)? };
        }
        Ok(chunks)
    }

    /// # Safety
    /// As for [`Self::run`].
    unsafe fn control(
        &mut self,
        call: &mut StageCall,
        tessellation: Tessellation,
        input: &VertexStore,
        primitives: &Primitives,
    ) -> Result<Chunks, vk::Result> {
        let (items, vertices) = (primitives.len(), tessellation.vertices as usize);
        call.draw.count(Counter::ControlPatches, 0, items);
        self.patches.clear();
        let chunks = self.patches.allocate(call.layout(CONTROL), items.div_ceil(LANES) * vertices)?;
        self.patches.chunks_mut(chunks).for_each(bytemuck::fill_zeroes);
        let job = self.lists.job(call.job, input, primitives, 0..items, 1);
        let job = StageJob { output: self.patches.output_address(chunks), ..job };
        // SAFETY: the lists hold whole chunks of vertices in `input`, and the output holds whole chunks of patches.
        unsafe { call.run(CONTROL, &job, std::ptr::null::<()>(), items * vertices)? };
        Ok(chunks)
    }

    /// Lists the points to evaluate, and their primitives by the points' numbers. Gives the count of points.
    fn tessellate(
        &mut self,
        call: &StageCall,
        tessellation: Tessellation,
        patches: Chunks,
        primitives: &mut Primitives,
    ) -> Result<usize, vk::Result> {
        let level_rows = [0, 1, 2, 3, 4, 5].map(|level| call.layout(CONTROL).row(slot::TESS_LEVEL_OUTER + level));
        let ids = &self.lists.ids[..primitives.len()];
        primitives.reset(tessellation.domain.primitive_size(), false);
        self.domain_chunks.clear();
        let mut points = 0;
        for (number, &primitive_id) in (0..).zip(ids) {
            let lane = number % LANES as u32;
            let patch = patches.vertex((number - lane) * tessellation.vertices + lane);
            let levels = level_rows.map(|row| row.map_or(0.0, |row| self.patches.float(patch, row)));
            if !self.tessellator.run(tessellation.domain, levels) {
                continue;
            }
            let first = (self.domain_chunks.len() * LANES) as u32;
            primitives.reserve(self.tessellator.corners.len() / primitives.size)?;
            primitives.vertices.extend(self.tessellator.corners.iter().map(|corner| first + corner));
            primitives.ids.resize(primitives.vertices.len() / primitives.size, primitive_id);
            let mut coordinates = self.tessellator.coordinates();
            points += coordinates.len();
            let reserved = self.domain_chunks.try_reserve(coordinates.len().div_ceil(LANES));
            reserved.map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
            while coordinates.len() > 0 {
                let mut chunk =
                    DomainChunk { patch, primitive_id, points: coordinates.len() as u32, ..Default::default() };
                for (lane, point) in (0..LANES).zip(&mut coordinates) {
                    (0..3).for_each(|axis| chunk.coordinates[axis][lane] = point[axis]);
                }
                self.domain_chunks.push(chunk);
            }
        }
        Ok(points)
    }
}
