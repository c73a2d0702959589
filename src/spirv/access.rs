//! Loads and stores, which go one scalar or vector at a time.

use rspirv::spirv::MemoryAccess;

use super::Result;
use super::error::{malformed, require};
use super::pointer::{DescriptorPlace, Place, Pointer, element_stride};
use super::reader::{Id, Instruction};
use super::region::Region;
use super::translator::{Translator, check_type, with_stack};
use super::types::{Kind, Shape, Type, stored_type};
use crate::ir::probe::AccessKind;
use crate::ir::shader::{DescriptorKind, Stage};
use crate::ir::{self, AccessFlags, Expr, Op, Values};

/// A scalar or a vector in memory.
struct Span {
    ty: ir::Type,
    count: u32,
    stride: u32,
}

impl Span {
    fn of(ty: &Type, region: &Region) -> Result<Self> {
        Ok(match (&ty.kind, ty.parts()) {
            (Kind::Sequence(vector), _) => {
                Self { ty: ty.component()?, count: ty.scalars as u32, stride: element_stride(region, vector) }
            }
            (Kind::Scalar { .. } | Kind::Pointer { .. }, &[only]) => Self { ty: only, count: 1, stride: 0 },
            _ => return Err(malformed!("type %{} cannot be in memory", ty.id)),
        })
    }

    fn bytes(&self) -> u32 {
        (self.count - 1) * self.stride + stored_type(self.ty).bytes()
    }
}

impl<'b> Translator<'b> {
    /// A pointer operand, with the memory operands that apply to it.
    pub fn accessed_pointer(&mut self, id: Id, mask: Option<u32>) -> Result<Pointer<'b>> {
        let mut pointer = self.pointer(id)?;
        let visible =
            MemoryAccess::VOLATILE | MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
        if let Place::Memory(region) = &mut pointer.place {
            // One thread runs a whole workgroup, so its shared memory is always coherent.
            let needed = if region.flags.contains(AccessFlags::OWNED) { MemoryAccess::VOLATILE } else { visible };
            if mask.is_some_and(|mask| mask & needed.bits() != 0) {
                region.flags = region.flags.difference(AccessFlags::CONSTANT) | AccessFlags::VOLATILE;
            }
        }
        if let Some(path) = &mut pointer.path {
            path.is_volatile |= mask.is_some_and(|mask| mask & MemoryAccess::VOLATILE.bits() != 0);
        }
        Ok(pointer)
    }

    pub fn load_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let pointer = self.accessed_pointer(inst.word(2)?, inst.optional(3))?;
        let scalars = self.load(&pointer)?;
        self.name_loaded_pointer(inst.word(1)?, &pointer);
        self.define(inst, scalars)
    }

    pub fn store_instruction(&mut self, inst: &Instruction) -> Result<()> {
        let pointer = self.accessed_pointer(inst.word(0)?, inst.optional(2))?;
        let scalars = self.scalars(inst.word(1)?)?;
        self.store(&pointer, &scalars)
    }

    pub fn copy_memory(&mut self, inst: &Instruction) -> Result<()> {
        // Either of the two sets of memory operands may ask for visibility; reading more into them only costs time.
        let mask = inst.rest(2).iter().copied().reduce(|all, word| all | word);
        let (target, source) =
            (self.accessed_pointer(inst.word(0)?, mask)?, self.accessed_pointer(inst.word(1)?, mask)?);
        let scalars = self.load(&source)?;
        self.spend_scalars(scalars.len())?;
        self.store(&target, &scalars)
    }

    /// Visits the scalars, vectors, pointers and descriptors that a pointee is made of.
    fn for_each_unit(
        &mut self,
        pointer: &Pointer<'b>,
        visit: &mut impl FnMut(&mut Self, &Pointer<'b>) -> Result<()>,
    ) -> Result<()> {
        let ty = &pointer.pointee;
        if !ty.parts().is_empty() || ty.sequence(Shape::Vector).is_some() {
            return visit(self, pointer);
        }
        for index in 0..if ty.scalars == 0 { 0 } else { ty.part_count()? } {
            let part = self.part_pointer(pointer, index)?;
            with_stack(|| self.for_each_unit(&part, visit))?;
            self.spend_scalars(1)?;
        }
        Ok(())
    }

    fn part_pointer(&self, pointer: &Pointer<'b>, index: u32) -> Result<Pointer<'b>> {
        let mut part = pointer.clone();
        self.descend(&mut part, self.b.u32(index))?;
        Ok(part)
    }

    pub fn load(&mut self, pointer: &Pointer<'b>) -> Result<Values<'b>> {
        let mut scalars = Values::with_capacity(pointer.pointee.value_scalars()?);
        self.for_each_unit(pointer, &mut |this, unit| {
            let start = scalars.len();
            this.load_unit(unit, &mut scalars)?;
            this.name_after(unit, &scalars[start..]);
            Ok(())
        })?;
        Ok(scalars)
    }

    pub fn store(&mut self, pointer: &Pointer<'b>, mut scalars: &[Expr<'b>]) -> Result<()> {
        check_type(&pointer.pointee, scalars)?;
        self.for_each_unit(pointer, &mut |this, unit| {
            let (own, rest) = scalars.split_at(unit.pointee.scalars as usize);
            scalars = rest;
            this.store_unit(unit, own)
        })?;
        self.trace_store(pointer)
    }

    fn load_unit(&mut self, unit: &Pointer<'b>, scalars: &mut Values<'b>) -> Result<()> {
        let b = self.b;
        match &unit.place {
            Place::Memory(region) => {
                let span = Span::of(&unit.pointee, region)?;
                let guard = self.probe_memory(unit, AccessKind::Read, span.bytes(), region.guard(span.bytes()));
                for offset in (0..span.count).map(|component| region.offset(component * span.stride)) {
                    let value = b.load(stored_type(span.ty), region.flags, region.base, offset, guard);
                    scalars.push(if span.ty == ir::Type::Bool { value.differs(0) } else { value });
                }
            }
            Place::Private(place) => {
                self.probe_indices(unit, AccessKind::Read);
                let get = |(local, index)| self.loaded.held(local, index).unwrap_or_else(|| b.get(local, index));
                scalars.extend(place.elements(&unit.pointee).map(get));
            }
            Place::Interface(place) => {
                self.probe_indices(unit, AccessKind::Read);
                for component in 0..unit.pointee.scalars as usize {
                    scalars.push(self.read_interface(place, component, unit.pointee.component()?, None)?);
                }
            }
            Place::Descriptor(place) => {
                self.probe_indices(unit, AccessKind::Read);
                self.load_descriptor(place, &unit.pointee, scalars)?;
            }
            Place::Texel(_) => return Err(malformed!("a texel pointer is for atomics only")),
        }
        Ok(())
    }

    fn load_descriptor(&mut self, place: &DescriptorPlace<'b>, ty: &Type, scalars: &mut Values<'b>) -> Result<()> {
        let kinds: &[DescriptorKind] = match ty.kind {
            Kind::Image(_) => &[DescriptorKind::Image],
            Kind::Sampler => &[DescriptorKind::Sampler],
            Kind::SampledImage(_) => &[DescriptorKind::Image, DescriptorKind::Sampler],
            _ => return Err(malformed!("a uniform must be an image, a sampler or in a block")),
        };
        for &kind in kinds {
            let descriptor = place.read(Op::Descriptor, kind, ir::Type::I64);
            if place.flags.contains(AccessFlags::VOLATILE) {
                self.volatile_images.insert(descriptor.value);
            }
            scalars.push(descriptor);
        }
        Ok(())
    }

    fn store_unit(&mut self, unit: &Pointer<'b>, scalars: &[Expr<'b>]) -> Result<()> {
        let b = self.b;
        match &unit.place {
            Place::Memory(region) => {
                let span = Span::of(&unit.pointee, region)?;
                let guard = self.write_guard(unit, AccessKind::Write, span.bytes())?;
                for (component, &value) in (0..).zip(scalars) {
                    let value = if span.ty == ir::Type::Bool { value.select(b.u32(1), 0) } else { value };
                    b.store(region.flags, region.base, region.offset(component * span.stride), guard, value);
                }
            }
            Place::Private(place) => {
                self.probe_indices(unit, AccessKind::Write);
                for ((local, index), &value) in place.elements(&unit.pointee).zip(scalars) {
                    b.set(local, index, value);
                    self.loaded.note_store(local, index, value);
                }
            }
            Place::Interface(place) => {
                self.probe_indices(unit, AccessKind::Write);
                for (component, &value) in scalars.iter().enumerate() {
                    self.write_interface(place, component, value)?;
                }
            }
            Place::Descriptor(_) | Place::Texel(_) => return Err(malformed!("this cannot be stored to")),
        }
        Ok(())
    }

    /// The guard of a store or an atomic in memory.
    pub fn write_guard(&mut self, pointer: &Pointer<'b>, kind: AccessKind, bytes: u32) -> Result<Expr<'b>> {
        let region = pointer.region()?;
        require!(!region.flags.contains(AccessFlags::CONSTANT), "the memory is read-only");
        self.shader.modes.has_side_effects |= !region.flags.contains(AccessFlags::OWNED);
        let guard = self.probe_memory(pointer, kind, bytes, region.guard(bytes));
        Ok(guard & !self.is_helper())
    }

    pub fn is_helper(&self) -> Expr<'b> {
        match self.shader.stage {
            Stage::Fragment => self.b.op(Op::IsHelper, ir::Type::Bool, &[]),
            _ => self.b.bool(false),
        }
    }
}
