//! The shapes and member names of a module's types.

use rspirv::spirv::{BuiltIn, Decoration, Op};

use super::{Collector, Instruction, text};
use crate::diag::source::{Member, Number, Type};

impl Collector<'_> {
    pub(super) fn type_instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let word = |index| instruction.optional(index);
        match instruction.op {
            Op::MemberName => {
                let name = instruction.bytes(2).ok().filter(|(name, _)| !name.is_empty())?.0;
                self.members.entry((word(0)?, word(1)?)).or_default().name = Some(text::decode(name));
            }
            Op::MemberDecorate => {
                let member = self.members.entry((word(0)?, word(1)?)).or_default();
                match Decoration::from_u32(word(2)?)? {
                    Decoration::MatrixStride => member.matrix_stride = word(3),
                    Decoration::RowMajor => member.row_major = true,
                    _ => {}
                }
            }
            Op::Decorate if word(1)? == Decoration::BuiltIn as u32 => {
                let builtin = BuiltIn::from_u32(word(2)?)?;
                self.model.names.entry(word(0)?).or_insert_with(|| format!("{builtin:?}"));
            }
            _ => {
                let shape = self.shape(instruction)?;
                self.model.types.entry(word(0)?).or_insert(shape);
            }
        }
        Some(())
    }

    fn shape(&mut self, instruction: &Instruction) -> Option<Type> {
        let word = |index| instruction.optional(index);
        // Parts must come before the whole, which rules out cycles.
        let part = |index| word(index).filter(|id| self.model.types.contains_key(id));
        let id = word(0)?;
        Some(match instruction.op {
            Op::TypeBool => Type::Scalar { number: Number::Bool, bits: 1 },
            Op::TypeInt => {
                Type::Scalar { number: if word(2)? == 0 { Number::Unsigned } else { Number::Signed }, bits: word(1)? }
            }
            Op::TypeFloat => Type::Scalar { number: Number::Float, bits: word(1)? },
            Op::TypeVector => Type::Vector { element: part(1)?, count: word(2)? },
            Op::TypeMatrix => Type::Matrix { column: part(1)?, count: word(2)? },
            Op::TypeArray | Op::TypeRuntimeArray => Type::Array { element: part(1)? },
            Op::TypeStruct => {
                let members = (0..).zip(instruction.rest(1));
                let mut member = |index| self.members.remove(&(id, index)).unwrap_or_default();
                Type::Struct { members: members.map(|(index, &ty)| Member { ty, ..member(index) }).collect() }
            }
            Op::TypePointer => Type::Pointer { pointee: word(2)? },
            _ => return None,
        })
    }
}
