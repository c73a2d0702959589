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
            // A forward pointer is opaque until here. Pointers have no parts, so this closes no cycle.
            Op::TypePointer => _ = self.model.types.insert(word(0)?, Type::Pointer { pointee: word(2)? }),
            _ => {
                let shape = self.shape(instruction)?;
                self.model.types.entry(word(0)?).or_insert(shape);
            }
        }
        Some(())
    }

    fn shape(&mut self, instruction: &Instruction) -> Option<Type> {
        let word = |index| instruction.optional(index);
        // A part that has no shape yet never gets one with parts, which rules out cycles.
        let mut part = |id| {
            self.model.types.entry(id).or_insert(Type::Opaque);
            id
        };
        let id = word(0)?;
        Some(match instruction.op {
            Op::TypeBool => Type::Scalar { number: Number::Bool, bits: 1 },
            Op::TypeInt => {
                Type::Scalar { number: if word(2)? == 0 { Number::Unsigned } else { Number::Signed }, bits: word(1)? }
            }
            Op::TypeFloat => Type::Scalar { number: Number::Float, bits: word(1)? },
            Op::TypeVector => Type::Vector { element: part(word(1)?), count: word(2)? },
            Op::TypeMatrix => Type::Matrix { column: part(word(1)?), count: word(2)? },
            Op::TypeArray | Op::TypeRuntimeArray => Type::Array { element: part(word(1)?) },
            Op::TypeStruct => {
                let members = (0..).zip(instruction.rest(1));
                let mut member = |index| self.members.remove(&(id, index)).unwrap_or_default();
                Type::Struct { members: members.map(|(index, &ty)| Member { ty: part(ty), ..member(index) }).collect() }
            }
            _ => return None,
        })
    }
}
