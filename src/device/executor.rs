//! Runs recorded commands, one after another.

use std::sync::Arc;

use ash::vk;

use super::{Command, Grid, Query, Recording, clock, wait_until};
use crate::device::ComputeProgram;
use crate::diag::Hub;
use crate::resource::Bindings;

/// An error is the reason why the device is lost.
type Result<T = ()> = std::result::Result<T, String>;

struct Executor<'a> {
    hub: &'a Hub,
    /// Whether to stop waiting, because the device is lost or being destroyed.
    abandoned: &'a dyn Fn() -> bool,
    /// Conditional rendering is discarding commands.
    discarding: bool,
}

pub fn execute(hub: &Hub, recordings: &[Arc<Recording>], abandoned: &dyn Fn() -> bool) -> Result {
    hub.begin_submission();
    let mut executor = Executor { hub, abandoned, discarding: false };
    // SAFETY: Vulkan makes the application keep all that a pending command buffer uses alive.
    recordings.iter().try_for_each(|recording| unsafe { executor.run_all(recording) })?;
    crate::kernel::image::take_failure().map_err(failed("compiling an image operation"))
}

fn failed(work: &'static str) -> impl Fn(vk::Result) -> String {
    move |error| format!("{work} failed with VK_{error:?}")
}

/// Each method requires that the memory and objects that its commands point at are alive.
#[allow(unsafe_op_in_unsafe_fn)]
impl Executor<'_> {
    unsafe fn run_all(&mut self, recording: &Recording) -> Result {
        recording.commands().iter().try_for_each(|command| self.run(command))
    }

    unsafe fn run(&mut self, command: &Command) -> Result {
        match command {
            Command::Dispatch { .. } if self.discarding => {}
            Command::Dispatch { program, bindings, grid } => self.dispatch(program, bindings, *grid)?,
            Command::Transfer(transfer) => transfer.run().map_err(failed("a transfer"))?,
            Command::Barrier => {}
            Command::SetEvent(event, set) => event.set((*set).into()),
            Command::WaitEvent(event) => _ = wait_until(None, || event.value() != 0 || (self.abandoned)()),
            Command::ResetQueries { pool, first, count } => pool.reset(*first, *count),
            Command::BeginQuery(..) | Command::EndQuery(_) => todo!(),
            Command::WriteTimestamp(Query { pool, index }) => pool.finish(*index, 1, [clock(libc::CLOCK_MONOTONIC)]),
            Command::CopyQueries(pool, results) => _ = pool.copy(results),
            Command::SetCondition(condition) => {
                self.discarding = condition.is_some_and(|it| (it.value.read::<u32>(0) != 0) == it.inverted);
            }
            Command::Execute(recording) => self.run_all(recording)?,
        }
        Ok(())
    }

    unsafe fn dispatch(&mut self, program: &ComputeProgram, bindings: &Bindings, grid: Grid) -> Result {
        let (base, count) = match grid {
            Grid::Direct { base, count } => (base, count),
            Grid::Indirect(arguments) => ([0; 3], arguments.read(0)),
        };
        program.dispatch(bindings, base, count).map_err(failed("a dispatch"))?;
        self.hub.end_command().map_err(|fault| fault.description)
    }
}
