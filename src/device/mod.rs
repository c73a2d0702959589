//! The device: its queue, the commands that the queue executes, and the objects that they synchronise with.

mod executor;
mod query;
mod queue;
mod recording;
mod sync;
mod timeline;

pub use query::{QueryKind, QueryPool, QueryResults, clock};
pub use queue::{Queue, Submission};
pub use recording::{Command, Condition, Cost, Grid, Query, Recording};
pub use sync::{SyncObject, SyncPoint};
pub use timeline::{Timeline, wait_until};

pub struct ComputeProgram;
impl ComputeProgram {
    pub fn new(
        _: &crate::ir::Shader,
        _: &crate::resource::PipelineLayout,
        _: &crate::diag::Log,
    ) -> ash::prelude::VkResult<Self> {
        todo!()
    }
    pub fn is_brief(&self, _: [u32; 3]) -> bool {
        todo!()
    }
    pub unsafe fn dispatch(
        &self,
        _: &crate::resource::Bindings,
        _: [u32; 3],
        _: [u32; 3],
    ) -> ash::prelude::VkResult<()> {
        todo!()
    }
}
