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
const BLOCK_ROWS: usize = 4;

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
            alike && ty.bits() <= 32 && right.len() == LANES && left.len() == addend.len(),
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
        let mut sums = if saturates { addend.iter().map(|_| self.b.u32(0)).collect() } else { addend.clone() };
        let left = widen(&left, Operands::MATRIX_A_SIGNED_COMPONENTS_KHR);
        self.accumulate(&mut sums, &left, &widen(&right, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR));
        let finish = |(sum, addend): (Expr<'b>, Expr<'b>)| match saturates {
            true => math::saturating_add(sum, addend, flags.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR))
                .uconvert(ty),
            false if ty.is_float() => sum.fconvert(ty),
            false => sum.uconvert(ty),
        };
        self.define(inst, sums.into_iter().zip(addend).map(finish))
    }

    /// The left matrix goes through memory, from where broadcasting an element to all lanes is one load.
    fn accumulate(&mut self, sums: &mut [Expr<'b>], left: &[Expr<'b>], right: &[Expr<'b>]) {
        let (b, ty, flags) = (self.b, left[0].ty(), AccessFlags::OWNED | AccessFlags::SAFE);
        let buffer = b.scratch((left.len() * LANES * 4) as u32);
        for (row, &value) in left.iter().enumerate() {
            b.store(flags, buffer, b.lane() * 4 + row * LANES * 4, true, value);
        }
        b.effect(ir::Op::LaneFence, &[]);
        for (block, sums) in sums.chunks_mut(BLOCK_ROWS).enumerate() {
            for (k, &factor) in right.iter().enumerate() {
                for (row, sum) in (block * BLOCK_ROWS..).zip(sums.iter_mut()) {
                    let element = b.load(ty, flags, buffer, (row * LANES + k) * 4, true);
                    *sum = if ty.is_float() { element.fma(factor, *sum) } else { *sum + element * factor };
                }
            }
        }
        b.effect(ir::Op::LaneFence, &[]);
    }
}
