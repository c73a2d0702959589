//! Most kernels are compiled when they first run, where a failure can only lose the device. In a process that is short
//! of memory, a submission therefore compiles them first, and fails with nothing done.

use std::sync::Arc;

use ash::prelude::VkResult;

use super::{Command, Recording};
use crate::kernel::compile::is_short_of_memory;
use crate::kernel::context::in_driver_context;
use crate::render::graphics::{GraphicsState, Program, Rendering};
use crate::render::transfer::Transfer;

/// The cause of an error is in the pipeline's log, if the kernel has one.
pub fn rehearse(recording: &Recording) -> VkResult<()> {
    let rehearse = || match has_new_kernels(recording) && is_short_of_memory() {
        true => in_driver_context(|| Rehearsal::default().compile(recording)),
        false => Ok(()),
    };
    recording.rehearsed.get_or_try_init(rehearse).copied()
}

fn has_new_kernels(recording: &Recording) -> bool {
    recording.commands().iter().any(|command| match command {
        Command::BindCompute(program) => program.is_cold(),
        Command::BindProgram(Some(program)) => program.is_cold(),
        Command::Transfer(Transfer::Blit(blit)) => blit.is_cold(),
        Command::Execute(secondary) => has_new_kernels(secondary),
        _ => false,
    })
}

#[derive(Default)]
struct Rehearsal<'a> {
    pass: Option<&'a Rendering>,
    program: Option<&'a Arc<Program>>,
    state: Option<&'a Arc<GraphicsState>>,
    /// The kernels for those three are compiled.
    is_ready: bool,
}

impl<'a> Rehearsal<'a> {
    fn compile(&mut self, recording: &'a Recording) -> VkResult<()> {
        for command in recording.commands() {
            match command {
                Command::BindCompute(program) => program.precompile()?,
                Command::Transfer(Transfer::Blit(blit)) => blit.precompile()?,
                Command::Execute(secondary) => self.compile(secondary)?,
                Command::BeginRendering(pass) => (self.pass, self.is_ready) = (Some(&**pass), false),
                Command::BindProgram(program) => (self.program, self.is_ready) = (program.as_ref(), false),
                Command::BindState(state) => (self.state, self.is_ready) = (Some(state), false),
                Command::Draw(_) | Command::DrawIndirect(_) | Command::DrawCaptured { .. } => self.prepare_draw()?,
                _ => {}
            }
        }
        Ok(())
    }

    fn prepare_draw(&mut self) -> VkResult<()> {
        let Self { pass: Some(pass), program: Some(program), state: Some(state), is_ready: false } = *self else {
            return Ok(());
        };
        self.is_ready = true;
        program.precompile(state, &pass.formats(state.samples))
    }
}
