//! Cooperative matrices. As a value, each lane holds one column. Loads, stores and products are loops, which reach the
//! rows through a copy in scratch memory.

use rspirv::spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands as Operands, Op};
use rustc_hash::FxHashMap;

use super::Result;
use super::error::{malformed, require};
use super::pointer::{Place, Pointer};
use super::reader::Instruction;
use super::translator::{Translator, is_any};
use super::types::{Shape, Type as SpirvType};
use crate::ir::{self, AccessFlags, Expr, LANES, Local, Type, Value, Values, math};

const SIZE: u32 = LANES as u32;
const ROW_BYTES: u32 = 4 * SIZE;
/// Of a load or store, in each round of its loop.
const LINES_AT_ONCE: u32 = 4;

/// The matrices that the open block has loaded, whose copies a product can use as they are.
#[derive(Default)]
pub struct Loaded<'b> {
    copies: Vec<(Values<'b>, Staged<'b>)>,
    /// What private variables hold, since compilers pass each loaded matrix through one or two.
    held: FxHashMap<(Local, Value), Expr<'b>>,
}

impl<'b> Loaded<'b> {
    /// For where control may have come another way, or another subgroup may have used the scratch memory.
    pub fn forget(&mut self) {
        if !self.copies.is_empty() {
            *self = Self::default();
        }
    }

    pub fn held(&self, local: Local, index: Expr<'b>) -> Option<Expr<'b>> {
        self.held.get(&(local, index.value)).copied()
    }

    pub fn note_store(&mut self, local: Local, index: Expr<'b>, value: Expr<'b>) {
        let in_range = || index.as_bits().is_some_and(|known| known < index.b.function().local(local).len.into());
        if !self.copies.is_empty() && in_range() {
            self.held.insert((local, index.value), value);
        } else {
            self.held.clear();
        }
    }

    fn stage(&self, rows: &[Expr<'b>], signed: bool) -> Staged<'b> {
        let suits = |staged: &Staged| staged.signed == signed || staged.ty.is_float();
        let copy = self.copies.iter().rev().take(8).find(|(loaded, staged)| loaded[..] == *rows && suits(staged));
        copy.map_or_else(|| Staged::holding(rows, signed), |&(_, staged)| staged)
    }
}

impl<'b> Translator<'b> {
    pub fn cooperative(&mut self, inst: &Instruction) -> Result<()> {
        self.shader.modes.observes_subgroup = true;
        match inst.op {
            Op::CooperativeMatrixLengthKHR => self.define(inst, [self.b.u32(SIZE)]),
            Op::CooperativeMatrixLoadKHR => self.load_matrix(inst),
            Op::CooperativeMatrixStoreKHR => self.store_matrix(inst),
            _ => self.multiply_add(inst),
        }
    }

    fn is_column_major(&self, layout: u32) -> Result<bool> {
        Ok(self.constant(layout)? == CooperativeMatrixLayout::ColumnMajorKHR as u32)
    }

    fn load_matrix(&mut self, inst: &Instruction) -> Result<()> {
        let (ty, transposed) = (self.result_type(inst)?, self.is_column_major(inst.word(3)?)?);
        let element = ty.component()?;
        let staged = Staged::new(self.b, element, ty.is_signed());
        self.for_each_line(inst, &ty, [2, 4], |this, start, pointer| {
            staged.set_row(start, 0, widen(this.load(pointer)?[0], staged.signed));
            Ok(())
        })?;
        let rows: Values = staged.rows(transposed).into_iter().map(|row| narrow(row, element)).collect();
        if !transposed && !self.options.probes {
            self.loaded.copies.push((rows.clone(), staged));
        }
        self.define(inst, rows)
    }

    fn store_matrix(&mut self, inst: &Instruction) -> Result<()> {
        let (b, matrix) = (self.b, self.numbers(inst.word(1)?, is_any)?);
        require!(matrix.ty.sequence(Shape::Cooperative).is_some(), "this is not a cooperative matrix");
        let mut staged = Staged::holding(&matrix, false);
        if self.is_column_major(inst.word(2)?)? {
            staged = Staged::holding(&staged.rows(true), false);
        }
        b.effect(ir::Op::LaneFence, &[]);
        self.for_each_line(inst, &matrix.ty, [0, 3], |this, start, pointer| {
            this.store(pointer, &[narrow(staged.row(start, 0), matrix[0].ty())])
        })
    }

    /// Loops over the rows or columns that are contiguous in memory. `body` gets the line's offset in a copy, and a
    /// pointer to this lane's element of it. The memory operands follow the stride.
    fn for_each_line(
        &mut self,
        inst: &Instruction,
        ty: &SpirvType,
        [pointer, stride]: [usize; 2],
        body: impl Fn(&mut Self, Expr<'b>, &Pointer<'b>) -> Result<()>,
    ) -> Result<()> {
        let matrix = ty.sequence(Shape::Cooperative).ok_or_else(|| malformed!("this is not a cooperative matrix"))?;
        let (b, first) = (self.b, self.accessed_pointer(inst.word(pointer)?, inst.optional(stride + 1))?);
        let stride = inst.optional(stride).map_or(Ok(b.u32(0)), |stride| self.word(stride))?;
        let (region, mut outcome) = (first.region()?, Ok(()));
        // Every lane is active here. Counting them hides the number from the unroller, which would only add code.
        let lines = b.bool(true).ballot().pop_count();
        let pitch = stride * first.pointee.size as u32;
        b.for_range(b.u32(0), lines, LINES_AT_ONCE, |start, _| {
            outcome = (0..LINES_AT_ONCE).try_for_each(|line| {
                let mut region = region;
                region.displace(start * pitch + pitch * line + b.lane() * matrix.element.size as u32);
                let pointer =
                    Pointer { pointee: matrix.element.clone(), place: Place::Memory(region), path: first.path.clone() };
                body(self, start * ROW_BYTES + line * ROW_BYTES, &pointer)
            });
        });
        outcome
    }

    fn multiply_add(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, left, right, addend] = inst.take()?;
        let (left, right, addend) =
            (self.numbers(left, is_any)?, self.numbers(right, is_any)?, self.numbers(addend, is_any)?);
        let (flags, ty) = (Operands::from_bits_retain(inst.optional(5).unwrap_or(0)), addend[0].ty());
        for matrix in [&left, &right, &addend] {
            let fits = matrix.ty.sequence(Shape::Cooperative).is_some() && matrix[0].ty().is_float() == ty.is_float();
            require!(fits, "the matrices do not fit each other");
        }
        let left = self.loaded.stage(&left, flags.contains(Operands::MATRIX_A_SIGNED_COMPONENTS_KHR));
        let right = self.loaded.stage(&right, flags.contains(Operands::MATRIX_B_SIGNED_COMPONENTS_KHR));
        let addend: Values =
            addend.iter().map(|&row| widen(row, flags.contains(Operands::MATRIX_C_SIGNED_COMPONENTS_KHR))).collect();
        // The sums of a block take half of the registers.
        let block_rows = if self.options.wide_registers { 8 } else { 4 };
        let sums = if flags.contains(Operands::SATURATING_ACCUMULATION_KHR) && ty.is_int() {
            let signed = flags.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR);
            let products = product(left, right, &[self.b.u32(0); LANES], block_rows);
            products
                .into_iter()
                .zip(addend)
                .map(|(product, addend)| math::saturating_add(product, addend, signed))
                .collect()
        } else {
            product(left, right, &addend, block_rows)
        };
        self.define(inst, sums.into_iter().map(|sum| narrow(sum, ty)))
    }
}

fn widen(value: Expr<'_>, signed: bool) -> Expr<'_> {
    match value.ty().is_float() {
        true => value.fconvert(Type::F32),
        false if signed => value.sconvert(Type::I32),
        false => value.uconvert(Type::I32),
    }
}

fn narrow(value: Expr<'_>, ty: Type) -> Expr<'_> {
    if ty.is_float() { value.fconvert(ty) } else { value.uconvert(ty) }
}

/// A matrix in scratch memory, with its elements widened to 32 bits.
#[derive(Clone, Copy)]
struct Staged<'b> {
    base: Expr<'b>,
    ty: Type,
    signed: bool,
}

impl<'b> Staged<'b> {
    const FLAGS: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);

    fn new(b: &'b ir::Builder, element: Type, signed: bool) -> Self {
        Self { base: b.scratch(SIZE * ROW_BYTES), ty: if element.is_float() { Type::F32 } else { Type::I32 }, signed }
    }

    fn holding(rows: &[Expr<'b>], signed: bool) -> Self {
        let (b, staged) = (rows[0].b, Self::new(rows[0].b, rows[0].ty(), signed));
        (0..).zip(rows).for_each(|(row, &value)| staged.set_row(b.u32(0), row, widen(value, signed)));
        staged
    }

    fn rows(&self, transposed: bool) -> Values<'b> {
        let b = self.base.b;
        b.effect(ir::Op::LaneFence, &[]);
        let row = |row| if transposed { self.load(b.lane() * ROW_BYTES + row * 4) } else { self.row(b.u32(0), row) };
        (0..SIZE).map(row).collect()
    }

    /// `start` is in bytes, and `row` counts from there.
    fn row(&self, start: Expr<'b>, row: u32) -> Expr<'b> {
        self.load(start + start.b.lane() * 4 + row * ROW_BYTES)
    }

    fn set_row(&self, start: Expr<'b>, row: u32, value: Expr<'b>) {
        start.b.store(Self::FLAGS, self.base, start + start.b.lane() * 4 + row * ROW_BYTES, true, value);
    }

    fn load(&self, offset: Expr<'b>) -> Expr<'b> {
        offset.b.load(self.ty, Self::FLAGS, self.base, offset, true)
    }
}

/// `left * right + addend`, a block of rows at a time: its sums stay in registers, and each step loads one row of
/// `right` and broadcasts one element of `left` for each sum.
fn product<'b>(left: Staged<'b>, right: Staged<'b>, addend: &[Expr<'b>], block_rows: u32) -> Values<'b> {
    let (b, sums) = (left.base.b, Staged::holding(addend, false));
    b.effect(ir::Op::LaneFence, &[]);
    b.for_range(b.u32(0), SIZE * ROW_BYTES, block_rows * ROW_BYTES, |block, _| {
        let mut totals: Values = (0..block_rows).map(|row| sums.row(block, row)).collect();
        for k in 0..SIZE {
            let factor = right.row(b.u32(0), k);
            for (row, total) in (0..).zip(&mut totals) {
                let element = left.load(block + (row * ROW_BYTES + k * 4));
                *total = if factor.ty().is_float() { element.fma(factor, *total) } else { *total + element * factor };
            }
        }
        (0..).zip(totals).for_each(|(row, total)| sums.set_row(block, row, total));
    });
    sums.rows(false)
}
