//! Constants and specialisation. The builder's folding evaluates `OpSpecConstantOp`.

use rspirv::spirv::{BuiltIn, Decoration, Op};

use super::Result;
use super::error::{malformed, require};
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::Type;

impl Translator<'_> {
    pub fn scalar_constant(&mut self, inst: &Instruction) -> Result<()> {
        let ty = self.result_type(inst)?.component()?;
        let default = match inst.op {
            Op::ConstantTrue | Op::SpecConstantTrue => 1,
            Op::ConstantFalse | Op::SpecConstantFalse => 0,
            _ if ty.bits() == 64 => u64::from(inst.word(3)?) << 32 | u64::from(inst.word(2)?),
            _ => inst.word(2)?.into(),
        };
        let constant_id = self.module.decorations.get(inst.word(1)?, Decoration::SpecId);
        let bits = constant_id.and_then(|id| self.specialization.get(id)).unwrap_or(default);
        self.define(inst, [if ty == Type::Bool { self.b.bool(bits != 0) } else { self.b.bits(ty, bits) }])
    }

    pub fn composite_constant(&mut self, inst: &Instruction) -> Result<()> {
        self.construct(inst)?;
        let id = inst.word(1)?;
        if self.module.decorations.get(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
            let size: Vec<u32> = self.data(id)?.iter().filter_map(|size| Some(size.as_bits()? as u32)).collect();
            self.constant_workgroup_size =
                Some(size.try_into().map_err(|_| malformed!("a workgroup size has three parts"))?);
        }
        Ok(())
    }

    pub fn constant_operation(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, _] = inst.take()?;
        let operands = [&[ty, id], inst.rest(3)].concat();
        self.pure(&Instruction { op: inst.enumerant(2, Op::from_u32)?, offset: inst.offset, operands: &operands })?;
        require!(self.data(id)?.iter().all(|scalar| scalar.value.is_constant()), "%{id} is not constant");
        Ok(())
    }
}
