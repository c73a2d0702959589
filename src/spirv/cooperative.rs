//! Cooperative matrices. Each lane holds one column, so a row is one vector register or a few.

use rspirv::spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands as Operands, Op};

use super::Result;
use super::error::{malformed, require};
use super::pointer::{Place, Pointer};
use super::reader::Instruction;
use super::translator::{Translator, is_any};
use super::types::{Shape, Type as SpirvType};
use crate::ir::{self, AccessFlags, Expr, LANES, Type, Values, math};

/// The rows of a product that are summed together. At 256 bits, four take half of the registers.
const BLOCK_ROWS: u32 = 4;
const ROW_BYTES: u32 = 4 * LANES as u32;

impl<'b> Translator<'b> {
    pub fn cooperative(&mut self, inst: &Instruction) -> Result<()> {
        self.shader.modes.observes_subgroup = true;
        match inst.op {
            Op::CooperativeMatrixLengthKHR => self.define(inst, [self.b.u32(self.ty(inst.word(2)?)?.part_count()?)]),
            Op::CooperativeMatrixLoadKHR => {
                let elements = self.element_pointers(inst, &*self.result_type(inst)?, 2, 3)?;
                let scalars = elements.iter().map(|element| Ok(self.load(element)?[0])).collect::<Result<Values>>()?;
                self.define(inst, scalars)
            }
            Op::CooperativeMatrixStoreKHR => {
                let matrix = self.data(inst.word(1)?)?;
                let elements = self.element_pointers(inst, &matrix.ty, 0, 2)?;
                elements.iter().zip(matrix.iter()).try_for_each(|(element, &value)| self.store(element, &[value]))
            }
            _ => self.multiply_add(inst),
        }
    }

    /// This lane's element of each row. The layout, the stride and the memory operands start at `layout`.
    fn element_pointers(
        &mut self,
        inst: &Instruction,
        ty: &SpirvType,
        pointer: usize,
        layout: usize,
    ) -> Result<Vec<Pointer<'b>>> {
        let matrix = ty.sequence(Shape::Cooperative).ok_or_else(|| malformed!("this is not a cooperative matrix"))?;
        let start = self.accessed_pointer(inst.word(pointer)?, inst.optional(layout + 2))?;
        let stride = inst.optional(layout + 1).map_or(Ok(self.b.u32(0)), |stride| self.word(stride))?;
        let line_bytes = stride * start.pointee.size as u32;
        let row_major = self.constant(inst.word(layout)?)? == CooperativeMatrixLayout::RowMajorKHR as u32;
        let (lane, element_bytes) = (self.b.lane(), matrix.element.size as u32);
        let row = |row: u32| {
            let mut region = start.region()?;
            region.displace(if row_major { line_bytes * row + lane * element_bytes } else { line_bytes * lane });
            region.skip(if row_major { 0 } else { (row * element_bytes).into() });
            Ok(Pointer { pointee: matrix.element.clone(), place: Place::Memory(region), path: start.path.clone() })
        };
        (0..ty.part_count()?).map(row).collect()
    }

    fn multiply_add(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, left, right, addend] = inst.take()?;
        let (left, right, addend) =
            (self.numbers(left, is_any)?, self.numbers(right, is_any)?, self.numbers(addend, is_any)?);
        let (flags, ty) = (Operands::from_bits_retain(inst.optional(5).unwrap_or(0)), addend[0].ty());
        let alike = [left[0].ty(), right[0].ty(), ty]
            .iter()
            .all(|&part| part != Type::Bool && part.is_float() == ty.is_float());
        require!(
            alike && ty.bits() <= 32 && right.len() == LANES && [left.len(), addend.len()] == [LANES; 2],
            "the matrices do not fit"
        );
        let widen = |values: &[Expr<'b>], signed: Operands| -> Values<'b> {
            let widen = |x: &Expr<'b>| match ty.is_float() {
                true => x.fconvert(Type::F32),
                false if flags.contains(signed) => x.sconvert(Type::I32),
                false => x.uconvert(Type::I32),
            };
            values.iter().map(widen).collect()
        };
        let saturates = flags.contains(Operands::SATURATING_ACCUMULATION_KHR) && ty.is_int();
        let addend = widen(&addend, Operands::MATRIX_C_SIGNED_COMPONENTS_KHR);
        let start: Values = if saturates { addend.iter().map(|_| self.b.u32(0)).collect() } else { addend.clone() };
        let left = widen(&left, Operands::MATRIX_A_SIGNED_COMPONENTS_KHR);
        let sums = product(&left, &widen(&right, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR), &start);
        let finish = |(sum, addend): (Expr<'b>, Expr<'b>)| match saturates {
            true => math::saturating_add(sum, addend, flags.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR))
                .uconvert(ty),
            false if ty.is_float() => sum.fconvert(ty),
            false => sum.uconvert(ty),
        };
        self.define(inst, sums.into_iter().zip(addend).map(finish))
    }
}

/// Rows of 32-bit elements in scratch memory, where loops can index them.
struct Staged<'b> {
    base: Expr<'b>,
    ty: Type,
}

impl<'b> Staged<'b> {
    const FLAGS: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);

    fn new(rows: &[Expr<'b>]) -> Self {
        let b = rows[0].b;
        let staged = Self { base: b.scratch(rows.len() as u32 * ROW_BYTES), ty: rows[0].ty() };
        (0..).zip(rows).for_each(|(row, &value)| staged.set_row(b.u32(0), row, value));
        staged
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
fn product<'b>(left: &[Expr<'b>], right: &[Expr<'b>], addend: &[Expr<'b>]) -> Values<'b> {
    let (b, rows) = (left[0].b, left.len() as u32);
    let [left, right, sums] = [left, right, addend].map(Staged::new);
    b.effect(ir::Op::LaneFence, &[]);
    b.for_range(b.u32(0), rows * ROW_BYTES, BLOCK_ROWS * ROW_BYTES, |block, _| {
        let mut totals: Values = (0..BLOCK_ROWS).map(|row| sums.row(block, row)).collect();
        for k in 0..LANES as u32 {
            let factor = right.row(b.u32(0), k);
            for (row, total) in (0..).zip(&mut totals) {
                let element = left.load(block + (row * ROW_BYTES + k * 4));
                *total = if factor.ty().is_float() { element.fma(factor, *total) } else { *total + element * factor };
            }
        }
        (0..).zip(totals).for_each(|(row, total)| sums.set_row(block, row, total));
    });
    b.effect(ir::Op::LaneFence, &[]);
    (0..rows).map(|row| sums.row(b.u32(0), row)).collect()
}
