//! Cooperative matrices. As a value, each lane holds one column. Loads, stores and products reach the rows through a
//! copy in scratch memory.

mod loaded;
mod product;
mod staged;

use rspirv::spirv::{CooperativeMatrixLayout, CooperativeMatrixOperands as Operands, Op};

use super::Result;
use super::error::{malformed, require};
use super::pointer::{Place, Pointer};
use super::reader::Instruction;
use super::region::Region;
use super::translator::{Translator, is_any};
use super::types::{Shape, Type as SpirvType};
use crate::ir::{self, AccessFlags, Expr, LANES, Type, Values};
pub use loaded::Loaded;
use product::{multiply_add, to_operand};
use staged::Staged;

const SIZE: u32 = LANES as u32;
/// Below this many bytes between lines, a matrix's extent cannot wrap.
const LONGEST_PITCH: u32 = 1 << 26;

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
        let (words, is_reusable) = (Staged::new(self.b), !transposed && !self.options.probes);
        let widened = (is_reusable && element.bits() < 32).then(|| Staged::new(self.b));
        self.for_each_line(inst, &ty, [2, 4], |this, line, pointer| {
            let element = this.load(pointer)?[0];
            words.set_row(line, 0, to_word(element));
            widened.inspect(|widened| widened.set_row(line, 0, to_operand(element, ty.is_signed())));
            Ok(())
        })?;
        let rows: Values = words.rows(Type::I32, transposed).into_iter().map(|row| from_word(row, element)).collect();
        if is_reusable {
            self.loaded.note_copy(&rows, ty.is_signed(), widened.unwrap_or(words));
        }
        self.define(inst, rows)
    }

    fn store_matrix(&mut self, inst: &Instruction) -> Result<()> {
        let (b, matrix) = (self.b, self.numbers(inst.word(1)?, is_any)?);
        require!(matrix.ty.sequence(Shape::Cooperative).is_some(), "this is not a cooperative matrix");
        let mut staged = Staged::holding(&matrix, to_word);
        if self.is_column_major(inst.word(2)?)? {
            staged = Staged::holding(&staged.rows(Type::I32, true), to_word);
        }
        b.effect(ir::Op::LaneFence, &[]);
        self.for_each_line(inst, &matrix.ty, [0, 3], |this, line, pointer| {
            this.store(pointer, &[from_word(staged.row(Type::I32, line, 0), matrix[0].ty())])
        })
    }

    /// Visits the rows or columns that are contiguous in memory, under one bounds check where they all pass it. `body`
    /// gets the line's number, and a pointer to this lane's element of it. The memory operands follow the stride.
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
        let (region, pitch, size) = (first.region()?, stride * first.pointee.size as u32, matrix.element.size as u32);
        let visit = |this: &mut Self, line, mut region: Region<'b>, start: Expr<'b>| {
            region.displace(start + b.lane() * size);
            let (pointee, path) = (matrix.element.clone(), first.path.clone());
            body(this, line, &Pointer { pointee, place: Place::Memory(region), path })
        };
        let visit_checked = |this: &mut Self| {
            let mut outcome = Ok(());
            b.for_range(b.u32(0), hidden_size(b), 1, |line, _| outcome = visit(this, line, region, pitch * line));
            outcome
        };
        if self.options.probes {
            return visit_checked(self);
        }
        let is_inside = region.bytes_left().map_or(b.bool(true), |left| (pitch * (SIZE - 1) + SIZE * size).ule(left));
        b.begin_if((is_inside & region.guard(1) & pitch.ult(LONGEST_PITCH)).all());
        let (mut address, step) = (region.address().read_first(), pitch.read_first().uconvert(Type::I64));
        for line in 0..SIZE {
            let unchecked = Region::new(region.space, region.flags - AccessFlags::SAFE, address, None);
            visit(self, b.u32(line), unchecked, b.u32(0))?;
            address = address + step;
        }
        b.begin_else();
        visit_checked(self)?;
        b.end();
        Ok(())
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
        let operands = [
            (left, Operands::MATRIX_A_SIGNED_COMPONENTS_KHR),
            (right, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR),
            (addend, Operands::MATRIX_C_SIGNED_COMPONENTS_KHR),
        ]
        .map(|(rows, flag)| self.loaded.operand(&rows, flags.contains(flag), !self.options.probes));
        // The sums of a block take half of the registers.
        let block_rows = if self.options.wide_registers { 8 } else { 4 };
        let saturates = flags.contains(Operands::SATURATING_ACCUMULATION_KHR) && ty.is_int();
        let saturation = saturates.then(|| flags.contains(Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR));
        let sums = multiply_add(self.b, operands, saturation, block_rows);
        self.define(inst, sums.into_iter().map(|sum| if ty.is_float() { sum.fconvert(ty) } else { sum.uconvert(ty) }))
    }
}

/// [`SIZE`], as the number of active lanes. That hides it from the unroller, which would only add code.
fn hidden_size(b: &ir::Builder) -> Expr<'_> {
    b.bool(true).ballot().pop_count()
}

/// The bits of an element, as a word.
fn to_word(element: Expr<'_>) -> Expr<'_> {
    element.bitcast(element.ty().as_int()).uconvert(Type::I32)
}

fn from_word(word: Expr<'_>, ty: Type) -> Expr<'_> {
    word.uconvert(ty.as_int()).bitcast(ty)
}
