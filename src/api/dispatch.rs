//! Dispatching commands.

use super::CommandBuffer;
use crate::device::Grid;
use crate::resource::Buffer;

pub fn cmd_dispatch(cmd: &mut CommandBuffer, x: u32, y: u32, z: u32) {
    cmd_dispatch_base(cmd, 0, 0, 0, x, y, z);
}

#[inline(always)]
pub fn cmd_dispatch_base(cmd: &mut CommandBuffer, base_x: u32, base_y: u32, base_z: u32, x: u32, y: u32, z: u32) {
    cmd.dispatch(Grid::Direct { base: [base_x, base_y, base_z], count: [x, y, z] });
}

pub fn cmd_dispatch_indirect(cmd: &mut CommandBuffer, buffer: &Buffer, offset: u64) {
    cmd.dispatch(Grid::Indirect(buffer.range().skip(offset)));
}
