//! Places that carry machine values from one block to another.

use cranelift_codegen::ir as clif;
use cranelift_frontend::Variable;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Emitter, Regs};

/// The SSA builder keeps a table over all blocks for each variable, so variables are used again.
pub type SpareVariables = FxHashMap<clif::Type, Vec<Variable>>;

#[derive(Clone)]
enum Home {
    Variables(SmallVec<[Variable; 4]>),
    /// From this offset on in the running subgroup's frame.
    Frame(i32),
    /// Written once, in a block that dominates every read.
    Fixed(Regs),
}

#[derive(Clone)]
pub struct Cell {
    ty: clif::Type,
    count: usize,
    home: Home,
}

impl Emitter<'_> {
    fn stored_bytes(&self, ty: clif::Type) -> i32 {
        if ty.is_vector() { self.s.width.bytes() as i32 } else { 8 }
    }

    pub fn new_cell(&mut self, (ty, count): (clif::Type, usize), outlives_barrier: bool) -> Cell {
        let bytes = self.stored_bytes(ty);
        let home = match &mut self.frames {
            Some(frames) if outlives_barrier => Home::Frame(frames.reserve(bytes, count)),
            _ => {
                let spare = self.spare_variables.entry(ty).or_default();
                Home::Variables((0..count).map(|_| spare.pop().unwrap_or_else(|| self.s.b.declare_var(ty))).collect())
            }
        };
        Cell { ty, count, home }
    }

    /// A cell that is not written again.
    pub fn keep(&mut self, values: &Regs, outlives_barrier: bool) -> Cell {
        let (ty, count) = (clif::types::I32X4, values.len());
        let mut cell = if outlives_barrier {
            self.new_cell((ty, count), true)
        } else {
            Cell { ty, count, home: Home::Fixed(Regs::new()) }
        };
        self.write(&mut cell, values);
        cell
    }

    pub fn release(&mut self, cell: Cell) {
        if let Home::Variables(variables) = cell.home {
            self.spare_variables.entry(cell.ty).or_default().extend(variables);
        }
    }

    pub fn write(&mut self, cell: &mut Cell, values: &[clif::Value]) {
        match &mut cell.home {
            Home::Variables(variables) => {
                for (&variable, &value) in variables.iter().zip(values) {
                    let value = self.s.cast(value, cell.ty);
                    self.s.b.def_var(variable, value);
                }
            }
            Home::Frame(offset) => {
                for (index, &value) in (0..).zip(values) {
                    let at = self.frame_at(*offset + index * self.stored_bytes(cell.ty));
                    self.s.store(value, at);
                }
            }
            Home::Fixed(kept) => *kept = values.into(),
        }
    }

    pub fn zero(&mut self, cell: &mut Cell) {
        let zeros = Regs::from_elem(self.s.words(0), cell.count);
        self.write(cell, &zeros);
    }

    pub fn read(&mut self, cell: &Cell) -> Regs {
        match &cell.home {
            Home::Variables(variables) => variables.iter().map(|&variable| self.s.b.use_var(variable)).collect(),
            Home::Frame(offset) => (0..cell.count as i32)
                .map(|index| {
                    let at = self.frame_at(offset + index * self.stored_bytes(cell.ty));
                    self.s.load(cell.ty, at)
                })
                .collect(),
            Home::Fixed(kept) => kept.clone(),
        }
    }
}
