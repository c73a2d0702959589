//! The geometry stage: runs the shader on each primitive, and cuts the strips that it emits into primitives.

use std::ops::Range;

use ash::vk;

use super::{Chunks, CornerLists, Primitives, StageCall, Topology, VertexStore};
use crate::ir::LANES;
use crate::kernel::graphics::geometry::{invocations, mark, rounds};
use crate::kernel::graphics::stage::StageJob;
use crate::render::graphics::{Counter, MAX_STREAMS};

/// Room is set aside for all that a shader may emit, so it runs on as many primitives at a time as fit in this.
const SLICE_BYTES: usize = 1 << 20;
/// Keeps a batch's vertices within reach of 32-bit offsets.
const MAX_OUTPUT_BYTES: usize = 1 << 30;

#[derive(Default)]
pub(super) struct GeometryStage {
    input: Primitives,
    lists: CornerLists,
    marks: Vec<u32>,
    /// The unfinished strip of each stream.
    strips: [Vec<u32>; MAX_STREAMS],
}

impl GeometryStage {
    /// Replaces the first stream's primitives, whose vertices are in `input`, with what the shader makes of them.
    ///
    /// # Safety
    /// All that the draw refers to is alive.
    pub unsafe fn run(
        &mut self,
        call: &mut StageCall,
        strip: Topology,
        (input, output): (&VertexStore, &mut VertexStore),
        streams: &mut [Primitives; MAX_STREAMS],
    ) -> Result<Chunks, vk::Result> {
        std::mem::swap(&mut self.input, &mut streams[0]);
        streams.iter_mut().for_each(|stream| stream.reset(strip.size as usize, true));
        let link = call.draw.plan.program.last();
        let copies = invocations(&link.stage.shader) as usize;
        let primitive_bytes = copies * rounds(&link.stage.shader) as usize * link.output.chunk_bytes() / LANES;
        let slice = (SLICE_BYTES / primitive_bytes + 1).next_multiple_of(LANES);
        let mut all = output.allocate(&link.output, 0)?;
        for start in (0..self.input.len()).step_by(slice) {
            if output.bytes() > MAX_OUTPUT_BYTES {
                link.stage.log.error("the geometry shader emits more than 1 GiB for one batch of patches");
                return Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY);
            }
            let chosen = start..self.input.len().min(start + slice);
            // SAFETY: the caller vouches for the draw.
            all.count += unsafe { self.shade(call, strip, (input, output), chosen, streams)? };
        }
        call.draw.count(Counter::GeometryInvocations, 0, self.input.len() * copies);
        call.draw.count(Counter::GeometryPrimitives, 0, streams.iter().map(Primitives::len).sum());
        Ok(all)
    }

    /// Gives the number of chunks that it adds to `output`.
    ///
    /// # Safety
    /// As for [`Self::run`].
    unsafe fn shade(
        &mut self,
        call: &mut StageCall,
        strip: Topology,
        (input, output): (&VertexStore, &mut VertexStore),
        chosen: Range<usize>,
        streams: &mut [Primitives; MAX_STREAMS],
    ) -> Result<usize, vk::Result> {
        let program = &call.draw.plan.program;
        let (shader, stage) = (&program.last().stage.shader, program.chain.len() - 1);
        let job = self.lists.job(call.job, input, &self.input, chosen, invocations(shader) as usize);
        let (items, rounds) = (job.items as usize, rounds(shader) as usize);
        let round_items = items.next_multiple_of(LANES);
        let chunks = output.allocate(call.layout(stage), rounds * round_items / LANES)?;
        self.marks.resize(self.marks.len().max((rounds + 1) * round_items), 0);
        let lists = [job.lists[0], job.lists[1], self.marks.as_mut_ptr() as u64];
        let job = StageJob { lists, output: output.output_address(chunks), ..job };
        // SAFETY: the lists hold whole chunks of vertices in `input`, and the output and the marks hold every round.
        unsafe { call.run(stage, &job, std::ptr::null::<()>(), items)? };

        let counts = &self.marks[rounds * round_items..][..items];
        let most = counts.iter().sum::<u32>() as usize;
        streams[0].reserve(most)?;
        for (item, (&count, &id)) in counts.iter().zip(&self.lists.ids).enumerate() {
            for number in (0..count as usize).map(|round| round * round_items + item) {
                let stream = (self.marks[number] & mark::STREAM) as usize;
                let vertices = &mut self.strips[stream];
                if self.marks[number] & mark::CONTINUES == 0 {
                    vertices.clear();
                }
                vertices.push(chunks.vertex(number as u32));
                append_newest(strip, vertices, id, &mut streams[stream]);
            }
        }
        let used = counts.iter().max().map_or(0, |&rounds| rounds as usize) * round_items / LANES;
        output.shrink(chunks, used);
        Ok(used)
    }
}

/// Adds the primitive that a strip's last vertex completes, if any.
fn append_newest(strip: Topology, vertices: &[u32], id: u32, primitives: &mut Primitives) {
    let length = vertices.len() as u32;
    if let Some(newest) = length.checked_sub(strip.size) {
        strip.assemble(newest, length, |place| primitives.vertices.push(vertices[place as usize]));
        primitives.ids.push(id);
    }
}
