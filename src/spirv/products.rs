//! Products and their sums. This is the one place that decides which of them are fused, and it decides from the
//! module's own instructions, so that no optimisation changes a result.

use std::rc::Rc;

use rspirv::spirv::{Decoration, FPFastMathMode, Op};

use super::Result;
use super::error::{malformed, require};
use super::reader::{Id, Instruction};
use super::translator::{Data, Translator};
use super::types::Shape;
use crate::ir::math::linear::sum_of_products;
use crate::ir::shader::Stage;
use crate::ir::{self, Expr, Type, Values, math};

/// The rows and columns of a matrix; a vector is one column.
fn dimensions(data: &Data) -> (usize, usize) {
    let rows = data.ty.sequence(Shape::Matrix).map_or(data.len(), |matrix| matrix.element.scalars as usize);
    (rows, data.len() / rows)
}

impl<'b> Translator<'b> {
    /// Whether the instruction with this result may take a liberty with floats.
    pub fn allows(&self, id: Id, liberty: FPFastMathMode) -> bool {
        let stated = self.module.decorations.get(id, Decoration::FPFastMathMode).map(FPFastMathMode::from_bits_retain);
        stated.unwrap_or(self.fast_math).intersects(liberty | FPFastMathMode::FAST)
    }

    fn is_exact(&self, id: Id) -> bool {
        self.module.decorations.has(id, Decoration::NoContraction) || !self.allows(id, FPFastMathMode::ALLOW_CONTRACT)
    }

    pub fn multiply(&mut self, inst: &Instruction) -> Result<()> {
        let [_, id, x, y] = inst.take()?;
        let is_number = |ty: Type| ty.is_float() || ty.is_int();
        let (x, y) = (self.numbers(x, is_number)?, self.numbers(y, is_number)?);
        require!(x[0].ty() == y[0].ty() && [1, x.len()].contains(&y.len()), "the operands have different types");
        self.define(inst, x.iter().zip(y.iter().cycle()).map(|(&x, &y)| x * y))?;
        if self.contracts && !self.is_exact(id) {
            self.products.insert(id, [x, y]);
        }
        Ok(())
    }

    pub fn add(&mut self, inst: &Instruction) -> Result<()> {
        let [_, id, left, right] = inst.take()?;
        let [x, y] = self.alike(inst, 2, Type::is_float)?;
        let subtracts = inst.op == Op::FSub;
        let factors = |operand| {
            self.products
                .get(&operand)
                .filter(|[first, _]| first.len() == x.len() && first[0].ty() == x[0].ty() && !self.is_exact(id))
        };
        let signed = |value: Expr<'b>| if subtracts { -value } else { value };
        let of = |factor: &Rc<Data<'b>>, i: usize| factor[i % factor.len()];
        let products = (factors(left), factors(right));
        let sum = |i: usize| match products {
            // A difference of equal products must be zero, which it is not if only one is rounded.
            (Some(_), Some(_)) if subtracts => x[i] - y[i],
            (_, Some([p, q])) => signed(of(p, i)).fma(of(q, i), x[i]),
            (Some([p, q]), _) => of(p, i).fma(of(q, i), signed(y[i])),
            _ if subtracts => x[i] - y[i],
            _ => x[i] + y[i],
        };
        let sums: Values = (0..x.len()).map(sum).collect();
        self.define(inst, sums)
    }

    /// Lighting divides vectors by scalars so often that the divider bounds it, so a fragment shader shares one reciprocal.
    pub fn divide(&mut self, inst: &Instruction) -> Result<()> {
        let [_, id, _, divisor] = inst.take()?;
        let [x, y] = self.alike(inst, 2, Type::is_float)?;
        let pays = self.shader.stage == Stage::Fragment
            && y.len() >= 3
            && y[0].ty() == Type::F32
            && self.splats.contains(&divisor);
        if pays && self.allows(id, FPFastMathMode::ALLOW_RECIP) && !self.is_exact(id) {
            let reciprocal = self.b.f32(1.0) / y[0];
            return self.define(inst, x.iter().map(|&x| x * reciprocal));
        }
        self.define(inst, x.iter().zip(y.iter()).map(|(&x, &y)| x / y))
    }

    pub fn matrix_product(&mut self, inst: &Instruction) -> Result<()> {
        let [_, id, x, y] = inst.take()?;
        let (x, y) = (self.numbers(x, Type::is_float)?, self.numbers(y, Type::is_float)?);
        let (rows, inner) =
            if matches!(inst.op, Op::Dot | Op::VectorTimesMatrix) { (1, x.len()) } else { dimensions(&x) };
        let (y_rows, columns) = if inst.op == Op::OuterProduct { (1, y.len()) } else { dimensions(&y) };
        require!(
            inner == y_rows && x[0].ty() == y[0].ty() && rows.max(columns) <= 4,
            "the operands do not fit each other"
        );
        let fused = !self.is_exact(id);
        let element =
            |i: usize| sum_of_products((0..inner).map(|k| (x[k * rows + i % rows], y[i / rows * inner + k])), fused);
        self.define(inst, (0..rows * columns).map(element))
    }

    pub fn transpose(&mut self, inst: &Instruction) -> Result<()> {
        let matrix = self.numbers(inst.word(2)?, Type::is_float)?;
        let (rows, columns) = dimensions(&matrix);
        self.define(inst, (0..matrix.len()).map(|i| matrix[i % columns * rows + i / columns]))
    }

    pub fn integer_dot(&mut self, inst: &Instruction) -> Result<()> {
        let [x, y] = self.alike(inst, 2, Type::is_int)?;
        let ty = self.integer_result(inst)?;
        let signs = [!matches!(inst.op, Op::UDot | Op::UDotAccSat), matches!(inst.op, Op::SDot | Op::SDotAccSat)];
        let extend = |value: Expr<'b>, signed: bool| if signed { value.sconvert(ty) } else { value.uconvert(ty) };
        let dot = match (&x[..], &y[..]) {
            (&[x], &[y]) if x.ty() == Type::I32 => packed_dot([x, y], signs).sconvert(ty),
            ([_], _) => return Err(malformed!("a packed vector has 32 bits")),
            _ => sum_of_products(
                x.iter().zip(y.iter()).map(|(&x, &y)| (extend(x, signs[0]), extend(y, signs[1]))),
                false,
            ),
        };
        if matches!(inst.op, Op::SDot | Op::UDot | Op::SUDot) {
            return self.define(inst, [dot]);
        }
        let accumulator = self.scalar(inst.word(4)?, Type::is_int)?;
        require!(accumulator.ty() == ty, "the accumulator has the wrong type");
        self.define(inst, [math::saturating_add(dot, accumulator, signs[0])])
    }
}

/// The dot product of two words of four bytes, from their even and odd bytes as halves.
fn packed_dot<'b>(words: [Expr<'b>; 2], signs: [bool; 2]) -> Expr<'b> {
    let halves = |word: Expr<'b>, signed: bool| match signed {
        true => [(word << 8).unary(ir::Op::SShr16x2(8)), word.unary(ir::Op::SShr16x2(8))],
        false => [word & 0x00ff_00ff, word.unary(ir::Op::UShr16x2(8))],
    };
    let (x, y) = (halves(words[0], signs[0]), halves(words[1], signs[1]));
    x[0].binary(ir::Op::Dot16x2, y[0]) + x[1].binary(ir::Op::Dot16x2, y[1])
}
