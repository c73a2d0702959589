//! Which invocation a lane runs: for messages, and for putting them in order.

use std::fmt;

use super::builtin;
use super::callback::{Arguments, Row};
use crate::diag::order::Key;
use crate::ir::shader::{Builtin, Stage, slot};
use crate::ir::{Builder, Expr, LANES, Op, Type};

const WORDS: usize = 6;

/// What it takes to make sense of a shader's invocation ids.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    pub stage: Stage,
    pub workgroup_size: [u32; 3],
}

impl Grid {
    pub fn invocations(self) -> u32 {
        self.workgroup_size.iter().product()
    }

    /// The operands that [`Grid::read`] turns into invocations.
    pub fn emit(self, b: &Builder) -> [Expr<'_>; WORDS] {
        use Builtin::*;
        let get = |which| builtin(b, which);
        let pixel = |axis| b.op(Op::Input, Type::F32, &[b.u32(slot::POSITION + axis), b.u32(0)]).to_signed(Type::I32);
        let coordinate = |axis| b.op(Op::Builtin(TessCoord(axis)), Type::F32, &[]).raw_bits();
        let [first, second, third] = match self.stage {
            Stage::Compute => {
                let ids = [WorkgroupId(0), WorkgroupId(1), WorkgroupId(2)].map(get);
                return [
                    ids[0],
                    ids[1],
                    ids[2],
                    get(LocalInvocationIndex),
                    get(NumWorkgroups(0)),
                    get(NumWorkgroups(1)),
                ];
            }
            Stage::Vertex => [get(VertexIndex), get(InstanceIndex), b.u32(0)],
            Stage::TessellationControl | Stage::Geometry => [get(PrimitiveId), get(InvocationId), b.u32(0)],
            Stage::TessellationEvaluation => [get(PrimitiveId), coordinate(0), coordinate(1)],
            Stage::Fragment => [pixel(0), pixel(1), b.u32(0)],
        };
        [first, second, third, get(ViewIndex), get(WorkOrder(0)), get(WorkOrder(1))]
    }

    pub fn read(self, arguments: &mut Arguments) -> Invocations {
        Invocations { grid: self, rows: std::array::from_fn(|_| arguments.words()) }
    }

    /// The invocation with these linear indices, in a dispatch that is `columns` by `rows` workgroups.
    pub fn compute_invocation(self, workgroup: u32, local: u32, [columns, rows]: [u32; 2]) -> Invocation {
        let [x, y, z] = [workgroup % columns, workgroup / columns % rows, workgroup / columns / rows];
        Invocation { grid: self, words: [x, y, z, local, columns, rows] }
    }
}

/// The invocations of one subgroup.
#[derive(Clone)]
pub struct Invocations {
    grid: Grid,
    rows: [Row<u32>; WORDS],
}

impl Invocations {
    pub fn lane(&self, lane: usize) -> Invocation {
        Invocation { grid: self.grid, words: std::array::from_fn(|word| self.rows[word][lane]) }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Invocation {
    grid: Grid,
    words: [u32; WORDS],
}

impl Invocation {
    pub fn stage(self) -> Stage {
        self.grid.stage
    }

    /// Where this invocation's output goes within its command.
    pub fn key(self) -> Key {
        let [x, y, z, a, b, c] = self.words.map(u64::from);
        let (stage, draw) = (self.grid.stage as u32, self.words[4]);
        match self.grid.stage {
            Stage::Compute => Key { draw: 0, stage: 0, unit: x + b * (y + c * z), part: a / LANES as u64 },
            Stage::Fragment => Key { draw, stage, unit: c, part: a << 48 | y << 24 | x },
            _ => Key { draw, stage, unit: c, part: a },
        }
    }

    /// The global invocation id, the pixel, the vertex and instance, or the primitive and invocation.
    pub fn id(self) -> Vec<u32> {
        let [x, y, z, local, ..] = self.words;
        let [width, height, depth] = self.grid.workgroup_size;
        let global = |group: u32, size: u32, local: u32| group.wrapping_mul(size).wrapping_add(local % size);
        match self.grid.stage {
            Stage::Compute => {
                vec![
                    global(x, width, local),
                    global(y, height, local / width),
                    global(z, depth, local / width / height),
                ]
            }
            Stage::TessellationEvaluation => vec![x],
            _ => vec![x, y],
        }
    }
}

impl fmt::Display for Invocation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [x, y, z, view, ..] = self.words;
        match self.grid.stage {
            Stage::Compute => {
                let id = self.id();
                return write!(f, "compute invocation ({}, {}, {})", id[0], id[1], id[2]);
            }
            Stage::Vertex => write!(f, "vertex {x} of instance {y}"),
            Stage::TessellationControl => write!(f, "tessellation control invocation {y} of patch {x}"),
            Stage::TessellationEvaluation => {
                write!(f, "tessellation evaluation at ({}, {}) of patch {x}", f32::from_bits(y), f32::from_bits(z))
            }
            Stage::Geometry => write!(f, "geometry invocation {y} of primitive {x}"),
            Stage::Fragment => write!(f, "fragment ({x}, {y})"),
        }?;
        if view == 0 { Ok(()) } else { write!(f, " in view {view}") }
    }
}
