//! Pointers: what each storage class's are made of, and how an access chain moves them.

use std::rc::Rc;

use rspirv::spirv::{Decoration, Op, StorageClass};
use smallvec::SmallVec;

use super::Result;
use super::error::{malformed, require};
use super::image::Texel;
use super::interface::InterfacePlace;
use super::path::Path;
use super::reader::{Id, Instruction};
use super::region::{Region, narrow_index};
use super::translator::{Item, Translator};
use super::types::{Kind, Member, Sequence, Shape, Type};
use crate::ir::probe::Space;
use crate::ir::shader::{DescriptorKind, DescriptorSlot};
use crate::ir::{self, AccessFlags, Expr, Local, Values};

#[derive(Clone)]
pub struct Pointer<'b> {
    pub pointee: Rc<Type>,
    pub place: Place<'b>,
    /// Kept only when names or probes are wanted.
    pub path: Option<Path<'b>>,
}

#[derive(Clone)]
pub enum Place<'b> {
    Private(PrivatePlace<'b>),
    Memory(Region<'b>),
    Interface(InterfacePlace<'b>),
    /// An image, a sampler, or an array of those or of buffers.
    Descriptor(DescriptorPlace<'b>),
    Texel(Rc<Texel<'b>>),
}

/// A private variable has a local for each leaf of its type, so that a variable index into one member leaves the
/// others free to be promoted.
#[derive(Clone)]
pub struct PrivatePlace<'b> {
    pub locals: Rc<[Local]>,
    pub leaf: usize,
    /// Among the `span` things of the pointee's type that the variable holds; `span` or more if out of range.
    pub index: Expr<'b>,
    pub span: u32,
}

#[derive(Clone)]
pub struct DescriptorPlace<'b> {
    /// The id of the variable. Only a variable pointer to an array of buffers has more than one candidate for it.
    pub variable: Expr<'b>,
    pub candidates: SmallVec<[Binding; 1]>,
    pub index: Expr<'b>,
    pub flags: AccessFlags,
}

#[derive(Clone, Copy)]
pub struct Binding {
    pub variable: Id,
    pub set: u8,
    pub number: u32,
}

impl<'b> DescriptorPlace<'b> {
    pub fn read(&self, op: fn(DescriptorSlot) -> ir::Op, kind: DescriptorKind, ty: ir::Type) -> Expr<'b> {
        let b = self.index.b;
        self.candidates.iter().fold(b.zero(ty), |other, binding| {
            let slot = DescriptorSlot { set: binding.set, binding: binding.number, kind };
            self.variable.equals(binding.variable).select(b.op(op(slot), ty, &[self.index]), other)
        })
    }
}

impl<'b> PrivatePlace<'b> {
    /// Where each scalar of a pointee is, if it is a vector or no composite at all.
    pub fn elements(&self, ty: &Type) -> impl Iterator<Item = (Local, Expr<'b>)> {
        let (count, is_vector) = (ty.scalars as usize, ty.sequence(Shape::Vector).is_some());
        (0..count).map(move |part| match is_vector {
            true => (self.locals[self.leaf], self.index * count + part),
            false => (self.locals[self.leaf + part], self.index),
        })
    }

    fn element(&mut self, index: Expr<'b>, sequence: &Sequence) {
        let length = sequence.length.unwrap_or(1);
        let outermost = self.span == 1 && self.index.as_bits() == Some(0);
        self.span = self.span.saturating_mul(length);
        self.index = match sequence.element.kind {
            // Locals ignore an index past their end.
            Kind::Scalar { .. } if outermost => index,
            _ if outermost => index.umin(length),
            _ => index.ult(length).select(self.index * length + index, self.span),
        };
    }
}

/// The bytes from one element of a sequence to the next.
pub fn element_stride(region: &Region, sequence: &Sequence) -> u32 {
    match (sequence.shape, region.matrix) {
        (Shape::Matrix, Some(layout)) if layout.row_major => sequence.element.innermost().size as u32,
        (Shape::Matrix, Some(layout)) => layout.stride,
        (Shape::Vector, Some(layout)) if layout.row_major => layout.stride,
        _ => sequence.stride,
    }
}

impl<'b> Pointer<'b> {
    /// Turns a pointer to one buffer descriptor into one to the buffer's memory.
    pub fn open_buffer(&mut self) {
        if let (Place::Descriptor(descriptor), Kind::Struct(_)) = (&self.place, &self.pointee.kind) {
            let base = descriptor.read(ir::Op::BufferBase, DescriptorKind::Buffer, ir::Type::I64);
            let size = descriptor.read(ir::Op::BufferSize, DescriptorKind::Buffer, ir::Type::I32);
            self.place = Place::Memory(Region::new(Space::Buffer, descriptor.flags, base, Some(size)));
        }
    }

    fn enter_member(&mut self, member: &Member) {
        match &mut self.place {
            Place::Private(place) => place.leaf += member.first_leaf as usize,
            Place::Interface(place) => place.skip(member.first_scalar as usize),
            Place::Memory(region) => {
                region.skip(member.offset.into());
                region.matrix = member.matrix.filter(|_| holds_matrices(&member.ty));
                if member.volatile {
                    region.flags = region.flags.difference(AccessFlags::CONSTANT) | AccessFlags::VOLATILE;
                }
            }
            Place::Descriptor(_) | Place::Texel(_) => {}
        }
        self.pointee = member.ty.clone();
    }

    fn enter_element(&mut self, index: Expr<'b>, sequence: &Sequence) {
        match &mut self.place {
            Place::Private(place) => place.element(narrow_index(index), sequence),
            Place::Interface(place) => place.element(narrow_index(index), sequence),
            Place::Memory(region) => {
                region.index(index, element_stride(region, sequence), sequence.length, sequence.shape == Shape::Array);
            }
            Place::Descriptor(place) => place.index = place.index * sequence.length.unwrap_or(0) + narrow_index(index),
            Place::Texel(_) => {}
        }
        self.pointee = sequence.element.clone();
        self.open_buffer();
    }

    pub fn region(&self) -> Result<Region<'b>> {
        match self.place {
            Place::Memory(region) => Ok(region),
            _ => Err(malformed!("only a pointer to a buffer or to shared memory can be used like this")),
        }
    }

    /// The form in which a pointer is stored, selected and returned.
    pub fn to_scalars(&self) -> Result<Values<'b>> {
        if let Place::Descriptor(DescriptorPlace { variable, index, .. }) = self.place {
            return Ok(Values::from_slice(&[index.b.u64(0), index, variable]));
        }
        let region = self.region()?;
        Ok(match region.reachable_size() {
            Some(size) => Values::from_slice(&[region.base, region.offset(0), size]),
            None => Values::from_slice(&[region.address()]),
        })
    }
}

fn holds_matrices(ty: &Type) -> bool {
    ty.sequence(Shape::Matrix).is_some()
        || ty.sequence(Shape::Array).is_some_and(|array| holds_matrices(&array.element))
}

impl<'b> Translator<'b> {
    pub fn pointer(&mut self, id: Id) -> Result<Pointer<'b>> {
        match self.item(id)?.clone() {
            Item::Pointer(pointer) => Ok(Pointer::clone(&pointer)),
            Item::Resource(resource) => self.resource_pointer(&resource),
            _ => self.pointer_from_scalars(id),
        }
    }

    /// The storage class and the pointee of a pointer type.
    pub fn pointer_type(&self, id: Id) -> Result<(StorageClass, Rc<Type>)> {
        match self.ty(id)?.kind {
            Kind::Pointer { class, pointee } => Ok((class, self.ty(pointee)?)),
            _ => Err(malformed!("%{id} is not a pointer type")),
        }
    }

    fn pointer_from_scalars(&self, id: Id) -> Result<Pointer<'b>> {
        let data = self.data(id)?;
        let (class, pointee) = self.pointer_type(data.ty.id)?;
        let region = match (class, &data[..]) {
            (StorageClass::PhysicalStorageBuffer, &[address]) => {
                // A block's members carry their own decorations, which an address inside one has left behind.
                let is_block = self.module.decorations.has(pointee.id, Decoration::Block);
                let flags = if is_block { AccessFlags::empty() } else { self.variable_pointer_flags(class) };
                Region::new(Space::DeviceAddress, flags, address, None)
            }
            (StorageClass::StorageBuffer, &[_, index, variable]) if self.is_array_of_blocks(&pointee) => {
                self.spend_scalars(self.module.globals.len())?;
                let variables = self.module.globals.iter().filter(|inst| inst.op == Op::Variable);
                let alike = variables
                    .filter(|inst| self.pointer_type(inst.operands[0]).is_ok_and(|(_, ty)| ty.id == pointee.id));
                let candidates = alike.map(|inst| self.binding(inst.operands[1])).collect::<Result<_>>()?;
                let flags = AccessFlags::SAFE | self.variable_pointer_flags(class);
                let place = Place::Descriptor(DescriptorPlace { variable, candidates, index, flags });
                return Ok(Pointer { pointee, place, path: self.path_from(id) });
            }
            (_, &[base, offset, size]) => {
                let mut region = match class {
                    StorageClass::Workgroup => self.shared_region(size)?,
                    _ => Region::new(Space::Buffer, AccessFlags::empty(), base, Some(size)),
                };
                region.flags |= self.variable_pointer_flags(class);
                region.displace(offset);
                region
            }
            _ => return Err(malformed!("%{id} is not a pointer")),
        };
        Ok(Pointer { pointee, place: Place::Memory(region), path: self.path_from(id) })
    }

    /// A variable pointer does not know its variable, so it is volatile if any may be. Shared memory is always coherent.
    fn variable_pointer_flags(&self, class: StorageClass) -> AccessFlags {
        let mentions = |decoration| self.module.decorations.mentions(decoration);
        let coherent = class != StorageClass::Workgroup && mentions(Decoration::Coherent);
        if coherent || mentions(Decoration::Volatile) { AccessFlags::VOLATILE } else { AccessFlags::empty() }
    }

    fn is_array_of_blocks(&self, ty: &Type) -> bool {
        ty.sequence(Shape::Array).is_some() && self.module.decorations.has(ty.innermost().id, Decoration::Block)
    }

    /// Moves a pointer to a member or an element of its pointee.
    pub fn descend(&self, pointer: &mut Pointer<'b>, index: Expr<'b>) -> Result<()> {
        let composite = pointer.pointee.clone();
        self.extend_path(pointer, index);
        match &composite.kind {
            Kind::Sequence(sequence) => pointer.enter_element(index, sequence),
            Kind::Struct(members) => {
                let member = index.as_bits().and_then(|number| members.get(number as usize));
                pointer.enter_member(member.ok_or_else(|| malformed!("struct %{} has no such member", composite.id))?);
            }
            _ => return Err(malformed!("type %{} cannot be indexed", composite.id)),
        }
        Ok(())
    }

    pub fn access_chain(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, base] = inst.take()?;
        let mut pointer = self.pointer(base)?;
        let mut indices = inst.rest(3);
        if matches!(inst.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            let (count, stride) = (self.scalar(inst.word(3)?, ir::Type::is_int)?, self.pointer_stride(base, &pointer));
            if count.as_bits() != Some(0) {
                let mut region = pointer.region()?;
                region.step_over(count, stride);
                pointer.place = Place::Memory(region);
            }
            indices = inst.rest(4);
        }
        for &index in indices {
            self.descend(&mut pointer, self.scalar(index, ir::Type::is_int)?)?;
        }
        require!(self.pointer_type(ty)?.1.scalars == pointer.pointee.scalars, "the result has the wrong type");
        self.bind(id, Item::Pointer(Rc::new(pointer)))
    }

    /// The bytes from the pointee of `id` to the next one.
    fn pointer_stride(&self, id: Id, pointer: &Pointer) -> u32 {
        let stated = self.module.type_of(id).and_then(|ty| self.module.decorations.get(ty, Decoration::ArrayStride));
        let is_shared = matches!(pointer.place, Place::Memory(Region { space: Space::Shared, .. }));
        stated.filter(|_| !is_shared || self.module.lays_out_shared_memory).unwrap_or(pointer.pointee.size as u32)
    }

    pub fn array_length(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, block, member] = inst.take()?;
        let mut pointer = self.pointer(block)?;
        self.descend(&mut pointer, self.b.u32(member))?;
        let (region, array) = (pointer.region()?, pointer.pointee.sequence(Shape::Array));
        let (bytes, array) =
            region.bytes_left().zip(array).ok_or_else(|| malformed!("this is not an array in a buffer"))?;
        let length = bytes / array.stride.max(1);
        self.define(inst, [length.uconvert(self.integer_result(inst)?)])
    }

    pub fn compare_pointers(&mut self, inst: &Instruction) -> Result<()> {
        let [_, _, first, second] = inst.take()?;
        let (left, right) = (self.pointer(first)?, self.pointer(second)?);
        // A null pointer to shared memory has the same base as any other, and differs in its size.
        let address = |region: Region<'b>| match region.size {
            Some(size) if region.space == Space::Shared => size.differs(0).select(region.address(), 0),
            _ => region.address(),
        };
        let distance = address(left.region()?) - address(right.region()?);
        let result = match inst.op {
            Op::PtrEqual => distance.equals(0),
            Op::PtrNotEqual => distance.differs(0),
            _ => distance.sdiv(self.pointer_stride(first, &left).max(1)).sconvert(self.integer_result(inst)?),
        };
        self.define(inst, [result])
    }
}
