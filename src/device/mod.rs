//! The device: its queue, the commands that the queue executes, and the objects that they synchronise with.

mod counting;
mod executor;
mod polling;
mod query;
mod queue;
mod recording;
mod rehearsal;
mod sync;
mod timeline;

pub use query::{QueryKind, QueryPool, QueryResults, clock};
pub use queue::{Queue, Submission};
pub use recording::{Command, Condition, Cost, DrawCount, Grid, IndirectDraw, Query, Recording};
pub use rehearsal::rehearse;
pub use sync::{SyncObject, SyncPoint};
pub use timeline::{FOREVER, Timeline, deadline_after, wait_until};
