//! Dispatching commands.

use ash::vk;

use super::CommandBuffer;
use crate::device::{Command, Grid};
use crate::resource::Buffer;

fn dispatch(cmd: &mut CommandBuffer, grid: Grid) {
    let Some(program) = cmd.compute_program.clone() else { return };
    let bindings = cmd.bind_point(vk::PipelineBindPoint::COMPUTE).bindings.get().clone();
    cmd.record(Command::Dispatch { program, bindings, grid });
}

pub fn cmd_dispatch(cmd: &mut CommandBuffer, x: u32, y: u32, z: u32) {
    cmd_dispatch_base(cmd, 0, 0, 0, x, y, z);
}

pub fn cmd_dispatch_base(cmd: &mut CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
    dispatch(cmd, Grid::Direct { base: [base_x, base_y, base_z], count: [x, y, z] });
}

pub fn cmd_dispatch_indirect(cmd: &mut CommandBuffer, buffer: &Buffer, offset: u64) {
    dispatch(cmd, Grid::Indirect(buffer.range().skip(offset)));
}
