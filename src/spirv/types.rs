//! SPIR-V types, with the counts that splitting them into scalars needs and their layout in memory.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use super::decorations::Target;
use super::error::{malformed, require, unsupported};
use super::reader::{Id, Instruction};
use super::translator::{Item, Translator};
use super::{Result, limits};
use crate::ir::probe::TypeLayout;
use crate::ir::{self, LANES};

pub struct Type {
    pub id: Id,
    pub kind: Kind,
    /// How many IR values hold one value of the type. Saturates, and is the maximum for a runtime array.
    pub scalars: u64,
    /// How many of those there would be if every sequence had one element.
    pub leaves: u64,
    /// Bytes in memory, with matrices packed.
    pub size: u64,
    pub alignment: u64,
    depth: u64,
}

pub enum Kind {
    /// Void and function types.
    Nothing,
    Scalar {
        ty: ir::Type,
        signed: bool,
    },
    Sequence(Sequence),
    Struct(Vec<Member>),
    Pointer {
        class: StorageClass,
        pointee: Id,
    },
    Image(ImageType),
    Sampler,
    SampledImage(ImageType),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Vector,
    Matrix,
    Array,
    /// Each lane holds one column.
    Cooperative,
}

pub struct Sequence {
    pub shape: Shape,
    pub element: Rc<Type>,
    /// A runtime array has none.
    pub length: Option<u32>,
    pub stride: u32,
}

pub struct Member {
    pub ty: Rc<Type>,
    pub offset: u32,
    pub matrix: Option<MatrixLayout>,
    pub first_scalar: u64,
    pub first_leaf: u64,
    pub volatile: bool,
}

#[derive(Clone, Copy)]
pub struct MatrixLayout {
    pub stride: u32,
    pub row_major: bool,
}

#[derive(Clone, Copy)]
pub struct ImageType {
    pub texel: ir::Type,
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub format: u8,
}

/// A device address is itself. Other pointers are a base, an offset and the size of what they may reach.
fn pointer_parts(class: StorageClass) -> &'static [ir::Type] {
    match class {
        StorageClass::PhysicalStorageBuffer => &[ir::Type::I64],
        _ => &[ir::Type::I64, ir::Type::I32, ir::Type::I32],
    }
}

/// Booleans take a word in memory.
pub fn stored_type(ty: ir::Type) -> ir::Type {
    if ty == ir::Type::Bool { ir::Type::I32 } else { ty }
}

impl Type {
    pub fn new(id: Id, kind: Kind) -> Self {
        let mut ty = Self { id, kind, scalars: 0, leaves: 0, size: 0, alignment: 1, depth: 0 };
        match &ty.kind {
            Kind::Sequence(Sequence { element, length, stride, .. }) => {
                ty.scalars = length.map_or(u64::MAX, |length| element.scalars.saturating_mul(length.into()));
                ty.size = u64::from(length.unwrap_or(0)) * u64::from(*stride);
                (ty.leaves, ty.alignment, ty.depth) = (element.leaves, element.alignment, element.depth + 1);
            }
            Kind::Struct(members) => {
                for member in members {
                    ty.scalars = ty.scalars.saturating_add(member.ty.scalars);
                    ty.leaves = ty.leaves.saturating_add(member.ty.leaves);
                    ty.size = ty.size.max(member.end());
                    ty.alignment = ty.alignment.max(member.ty.alignment);
                    ty.depth = ty.depth.max(member.ty.depth + 1);
                }
                ty.size = ty.size.next_multiple_of(ty.alignment);
            }
            _ => {
                let (count, first) = (ty.parts().len() as u64, ty.parts().first().copied());
                (ty.scalars, ty.leaves) = (count, count);
                ty.alignment = first.map_or(1, |part| stored_type(part).bytes().into());
                ty.size = count * ty.alignment;
            }
        }
        ty
    }

    /// The IR values that hold a type that is not a composite. Images and samplers are their descriptors' addresses.
    pub fn parts(&self) -> &[ir::Type] {
        match &self.kind {
            Kind::Scalar { ty, .. } => std::slice::from_ref(ty),
            Kind::Pointer { class, .. } => pointer_parts(*class),
            Kind::Image(_) | Kind::Sampler => &[ir::Type::I64],
            Kind::SampledImage(_) => &[ir::Type::I64; 2],
            Kind::Nothing | Kind::Sequence(_) | Kind::Struct(_) => &[],
        }
    }

    pub fn value_scalars(&self) -> Result<usize> {
        limits::VALUE_SCALARS.check(self.scalars)?;
        Ok(self.scalars as usize)
    }

    /// Visits the type of each scalar in turn. Check `value_scalars` first.
    pub fn for_each_scalar(&self, visit: &mut impl FnMut(ir::Type)) {
        match &self.kind {
            _ if self.scalars == 0 => {}
            Kind::Sequence(sequence) => {
                (0..sequence.length.unwrap_or(0)).for_each(|_| sequence.element.for_each_scalar(visit));
            }
            Kind::Struct(members) => members.iter().for_each(|member| member.ty.for_each_scalar(visit)),
            _ => self.parts().iter().for_each(|&part| visit(part)),
        }
    }

    pub fn sequence(&self, shape: Shape) -> Option<&Sequence> {
        match &self.kind {
            Kind::Sequence(sequence) if sequence.shape == shape => Some(sequence),
            _ => None,
        }
    }

    pub fn layout(&self) -> TypeLayout {
        let layout = TypeLayout { alignment: self.alignment as u32, ..TypeLayout::default() };
        match &self.kind {
            &Kind::Sequence(Sequence { length, stride, .. }) => TypeLayout { length, stride, ..layout },
            Kind::Struct(members) => {
                TypeLayout { offsets: members.iter().map(|member| member.offset).collect(), ..layout }
            }
            _ => layout,
        }
    }

    /// What is left without the sequences around it.
    pub fn innermost(&self) -> &Type {
        match &self.kind {
            Kind::Sequence(sequence) => sequence.element.innermost(),
            _ => self,
        }
    }

    /// The type of a scalar, or of the components of a vector or matrix.
    pub fn component(&self) -> Result<ir::Type> {
        match self.innermost().kind {
            Kind::Scalar { ty, .. } => Ok(ty),
            _ => Err(malformed!("type %{} is not made of numbers", self.id)),
        }
    }

    pub fn is_signed(&self) -> bool {
        matches!(self.innermost().kind, Kind::Scalar { signed: true, .. })
    }

    /// How many members or elements a composite has.
    pub fn part_count(&self) -> Result<u32> {
        match &self.kind {
            Kind::Struct(members) => Ok(members.len() as u32),
            Kind::Sequence(Sequence { length: Some(length), .. }) => Ok(*length),
            _ => Err(malformed!("type %{} is not a composite of known size", self.id)),
        }
    }

    /// A member or element, and the number of its first scalar.
    pub fn part(&self, index: u32) -> Result<(&Rc<Type>, u64)> {
        require!(index < self.part_count()?, "type %{} has no part {index}", self.id);
        Ok(match &self.kind {
            Kind::Sequence(sequence) => (&sequence.element, sequence.element.scalars.saturating_mul(index.into())),
            Kind::Struct(members) => (&members[index as usize].ty, members[index as usize].first_scalar),
            _ => unreachable!("only composites have parts"),
        })
    }
}

impl Member {
    fn end(&self) -> u64 {
        let strided = self.ty.sequence(Shape::Matrix).zip(self.matrix).map(|(matrix, layout)| {
            let lines = if layout.row_major { matrix.element.scalars } else { matrix.length.unwrap_or(0).into() };
            lines * u64::from(layout.stride)
        });
        u64::from(self.offset) + strided.unwrap_or(self.ty.size).min(u32::MAX.into())
    }
}

/// Sizes this large are past every memory, so the exact number does not matter.
fn clamp_bytes(bytes: u64) -> u32 {
    bytes.min(i32::MAX as u64) as u32
}

impl Translator<'_> {
    pub fn declare_type(&mut self, inst: &Instruction) -> Result<()> {
        let id = inst.word(0)?;
        let ty = Type::new(id, self.type_kind(id, inst)?);
        limits::TYPE_NESTING.check(ty.depth)?;
        self.bind(id, Item::Type(Rc::new(ty)))
    }

    fn type_kind(&self, id: Id, inst: &Instruction) -> Result<Kind> {
        let scalar = |ty: Option<ir::Type>, signed| {
            ty.map(|ty| Kind::Scalar { ty, signed }).ok_or_else(|| unsupported!("a number of this size or encoding"))
        };
        Ok(match inst.op {
            Op::TypeVoid | Op::TypeFunction => Kind::Nothing,
            Op::TypeBool => scalar(Some(ir::Type::Bool), false)?,
            Op::TypeInt => scalar(ir::Type::int(inst.word(1)?), inst.word(2)? != 0)?,
            Op::TypeFloat => scalar(ir::Type::float(inst.word(1)?).filter(|_| inst.optional(2).is_none()), true)?,
            Op::TypeVector => self.sequence_type(id, Shape::Vector, inst.word(1)?, Some(inst.word(2)?))?,
            Op::TypeMatrix => self.sequence_type(id, Shape::Matrix, inst.word(1)?, Some(inst.word(2)?))?,
            Op::TypeArray => {
                self.sequence_type(id, Shape::Array, inst.word(1)?, Some(self.constant(inst.word(2)?)?))?
            }
            Op::TypeRuntimeArray => self.sequence_type(id, Shape::Array, inst.word(1)?, None)?,
            Op::TypeCooperativeMatrixKHR => {
                let [_, element, _scope, rows, columns] = inst.take()?;
                if [self.constant(rows)?, self.constant(columns)?] != [LANES as u32; 2] {
                    return Err(unsupported!("a cooperative matrix that is not {LANES}x{LANES}"));
                }
                self.sequence_type(id, Shape::Cooperative, element, Some(LANES as u32))?
            }
            Op::TypeStruct => Kind::Struct(self.members(id, inst.rest(1))?),
            Op::TypePointer => {
                Kind::Pointer { class: inst.enumerant(1, StorageClass::from_u32)?, pointee: inst.word(2)? }
            }
            // Nothing can use the pointee before the real declaration replaces this one.
            Op::TypeForwardPointer => Kind::Pointer { class: inst.enumerant(1, StorageClass::from_u32)?, pointee: 0 },
            Op::TypeImage => Kind::Image(self.image_type(inst)?),
            Op::TypeSampler => Kind::Sampler,
            Op::TypeSampledImage => match self.ty(inst.word(1)?)?.kind {
                Kind::Image(image) => Kind::SampledImage(image),
                _ => return Err(malformed!("a sampled image needs an image type")),
            },
            op => return Err(unsupported!("Op{op:?}")),
        })
    }

    fn sequence_type(&self, id: Id, shape: Shape, element: Id, length: Option<u32>) -> Result<Kind> {
        let element = self.ty(element)?;
        let of_scalars = matches!(element.kind, Kind::Scalar { .. });
        let valid = match shape {
            Shape::Vector => of_scalars && matches!(length, Some(2..=4)),
            Shape::Matrix => element.sequence(Shape::Vector).is_some() && matches!(length, Some(2..=4)),
            Shape::Cooperative => of_scalars && matches!(element.component()?.bits(), 8..=32),
            Shape::Array => length != Some(0),
        };
        require!(valid, "type %{id} has the wrong kind or number of elements");
        let stride = self.module.decorations.get(id, Decoration::ArrayStride).map_or(element.size, u64::from);
        Ok(Kind::Sequence(Sequence { shape, element, length, stride: clamp_bytes(stride) }))
    }

    fn members(&self, id: Id, types: &[Id]) -> Result<Vec<Member>> {
        let decorations = &self.module.decorations;
        let mut members: Vec<Member> = Vec::with_capacity(types.len());
        for (number, &ty) in (0..).zip(types) {
            let (target, ty, last) = (Target::member(id, number), self.ty(ty)?, members.last());
            let packed = last.map_or(0, Member::end).next_multiple_of(ty.alignment);
            let row_major = decorations.has(target, Decoration::RowMajor);
            let matrix_stride = decorations.get(target, Decoration::MatrixStride);
            members.push(Member {
                offset: clamp_bytes(decorations.get(target, Decoration::Offset).map_or(packed, u64::from)),
                matrix: matrix_stride.map(|stride| MatrixLayout { stride: stride.min(1 << 28), row_major }),
                first_scalar: last.map_or(0, |last| last.first_scalar.saturating_add(last.ty.scalars)),
                first_leaf: last.map_or(0, |last| last.first_leaf.saturating_add(last.ty.leaves)),
                volatile: decorations.is_volatile(target),
                ty,
            });
        }
        Ok(members)
    }

    fn image_type(&self, inst: &Instruction) -> Result<ImageType> {
        let [_, texel, _, _depth, arrayed, multisampled, _sampled, format] = inst.take()?;
        Ok(ImageType {
            texel: self.ty(texel)?.component()?,
            dim: inst.enumerant(2, Dim::from_u32)?,
            arrayed: arrayed != 0,
            multisampled: multisampled != 0,
            format: format as u8,
        })
    }
}
