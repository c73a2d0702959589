//! Instructions that only rearrange scalars or choose among them.

use std::ops::Range;

use rspirv::spirv::Op;

use super::Result;
use super::error::{malformed, require};
use super::reader::Instruction;
use super::region::narrow_index;
use super::translator::{Translator, is_any, is_bool};
use super::types::{Shape, Type};
use crate::ir::{self, Expr, Values};

const UNDEFINED_COMPONENT: u32 = u32::MAX;

/// The scalars of the part that literal indices lead to.
fn locate(mut ty: &Type, indices: &[u32]) -> Result<Range<usize>> {
    let mut start = 0;
    for &index in indices {
        let (part, first) = ty.part(index)?;
        (ty, start) = (part, start + first as usize);
    }
    Ok(start..start + ty.scalars as usize)
}

impl<'b> Translator<'b> {
    pub fn construct(&mut self, inst: &Instruction) -> Result<()> {
        let ty = self.result_type(inst)?;
        let mut scalars = Values::with_capacity(ty.value_scalars()?);
        for &part in inst.rest(2) {
            scalars.extend(self.scalars(part)?);
            require!(scalars.len() as u64 <= ty.scalars, "there are too many parts");
        }
        use Op::{CompositeConstructReplicateEXT, ConstantCompositeReplicateEXT, SpecConstantCompositeReplicateEXT};
        let replicates = ty.sequence(Shape::Cooperative).is_some()
            || matches!(
                inst.op,
                CompositeConstructReplicateEXT | ConstantCompositeReplicateEXT | SpecConstantCompositeReplicateEXT
            );
        if let (Op::CompositeConstruct, [first, rest @ ..]) = (inst.op, inst.rest(2))
            && rest.len() + 1 == scalars.len()
            && rest.iter().all(|part| part == first)
        {
            self.splats.insert(inst.word(1)?);
        }
        if replicates {
            scalars = scalars.iter().copied().cycle().take(ty.scalars as usize).collect();
        }
        self.define(inst, scalars)
    }

    pub fn extract(&mut self, inst: &Instruction) -> Result<()> {
        let composite = self.data(inst.word(2)?)?;
        self.define(inst, composite[locate(&composite.ty, inst.rest(3))?].iter().copied())
    }

    pub fn insert(&mut self, inst: &Instruction) -> Result<()> {
        let (part, composite) = (self.scalars(inst.word(2)?)?, self.data(inst.word(3)?)?);
        let range = locate(&composite.ty, inst.rest(4))?;
        self.define(inst, composite[..range.start].iter().chain(&part).chain(&composite[range.end..]).copied())
    }

    pub fn shuffle(&mut self, inst: &Instruction) -> Result<()> {
        let (first, second) = (self.numbers(inst.word(2)?, is_any)?, self.numbers(inst.word(3)?, is_any)?);
        let component = |&index: &u32| match index {
            UNDEFINED_COMPONENT => Ok(self.b.zero(first[0].ty())),
            _ => first
                .iter()
                .chain(second.iter())
                .nth(index as usize)
                .copied()
                .ok_or_else(|| malformed!("there is no component {index}")),
        };
        let components = inst.rest(4).iter().map(component).collect::<Result<Values>>()?;
        self.define(inst, components)
    }

    pub fn dynamic_component(&mut self, inst: &Instruction) -> Result<()> {
        let vector = self.numbers(inst.word(2)?, is_any)?;
        let extracts = inst.op == Op::VectorExtractDynamic;
        let index = narrow_index(self.scalar(inst.word(if extracts { 3 } else { 4 })?, ir::Type::is_int)?);
        let components = vector.iter().enumerate().map(|(number, &component)| (index.equals(number), component));
        if extracts {
            let zero = self.b.zero(vector[0].ty());
            return self
                .define(inst, [components.fold(zero, |rest, (chosen, component)| chosen.select(component, rest))]);
        }
        let new = self.scalar(inst.word(3)?, is_any)?;
        require!(new.ty() == vector[0].ty(), "the component has the wrong type");
        self.define(inst, components.map(|(chosen, old)| chosen.select(new, old)))
    }

    pub fn select(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, condition, if_true, if_false] = inst.take()?;
        let (conditions, x, y) = (self.numbers(condition, is_bool)?, self.scalars(if_true)?, self.scalars(if_false)?);
        require!(x.iter().map(|x| x.ty()).eq(y.iter().map(|y| y.ty())), "the operands have different types");
        self.define(
            inst,
            x.into_iter().zip(y).zip(conditions.iter().cycle()).map(|((x, y), chosen)| chosen.select(x, y)),
        )
    }

    pub fn any_or_all(&mut self, inst: &Instruction) -> Result<()> {
        let conditions = self.numbers(inst.word(2)?, is_bool)?;
        let combine = |x: Expr<'b>, y| if inst.op == Op::Any { x | y } else { x & y };
        self.define(inst, conditions.iter().copied().reduce(combine))
    }
}
