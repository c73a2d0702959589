//! Most kernels are compiled when they first run, where a failure can only lose the device. In a process that is short
//! of memory, a submission therefore compiles them first, and fails with nothing done.

use std::cell::OnceCell;
use std::sync::Arc;

use ash::prelude::VkResult;

use super::{Command, Recording};
use crate::kernel::compile::is_short_of_memory;
use crate::kernel::context::in_driver_context;
use crate::render::dispatch::ComputeProgram;
use crate::render::graphics::{GraphicsState, Program, Rendering};
use crate::render::transfer::Transfer;

/// The cause of an error is in the pipeline's log, if the kernel has one.
pub fn rehearse(recording: &Recording) -> VkResult<()> {
    Rehearsal::default().go_through(recording)
}

#[derive(Default)]
struct Rehearsal<'a> {
    /// Asking takes system calls, so it waits for the first kernel that is missing.
    is_short: OnceCell<bool>,
    /// The bound programs, if they have no kernels yet.
    compute: Option<&'a ComputeProgram>,
    graphics: Option<&'a Arc<Program>>,
    pass: Option<&'a Rendering>,
    state: Option<&'a Arc<GraphicsState>>,
}

impl<'a> Rehearsal<'a> {
    fn go_through(&mut self, recording: &'a Recording) -> VkResult<()> {
        let all = || recording.commands().iter().try_for_each(|command| self.prepare(command));
        recording.rehearsed.get_or_try_init(all).copied()
    }

    fn prepare(&mut self, command: &'a Command) -> VkResult<()> {
        match command {
            Command::BindCompute(program) => self.compute = program.is_cold().then_some(program),
            Command::BindProgram(program) => self.graphics = program.as_ref().filter(|program| program.is_cold()),
            Command::BeginRendering(pass) => self.pass = Some(pass),
            Command::BindState(state) => self.state = Some(state),
            Command::Execute(secondary) => self.go_through(secondary)?,
            Command::Transfer(Transfer::Blit(blit)) if blit.is_cold() => self.if_short(|| blit.precompile())?,
            Command::Dispatch { .. } if let Some(program) = self.compute => self.if_short(|| program.precompile())?,
            Command::Draw(_) | Command::DrawIndirect(_) | Command::DrawCaptured { .. }
                if let (Some(program), Some(pass), Some(state)) = (self.graphics, self.pass, self.state) =>
            {
                self.if_short(|| program.precompile(state, &pass.formats(state.samples)))?
            }
            _ => {}
        }
        Ok(())
    }

    fn if_short(&self, compile: impl FnOnce() -> VkResult<()>) -> VkResult<()> {
        if *self.is_short.get_or_init(is_short_of_memory) { in_driver_context(compile) } else { Ok(()) }
    }
}
