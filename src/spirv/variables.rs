//! `OpVariable`, in each storage class.

use std::rc::Rc;
use std::sync::Arc;

use rspirv::spirv::{Decoration, StorageClass};

use super::decorations::Target;
use super::error::{malformed, unsupported};
use super::pointer::{Binding, DescriptorPlace, Place, Pointer, PrivatePlace};
use super::reader::{Id, Instruction};
use super::region::Region;
use super::translator::{Item, Resource, Translator};
use super::types::{Kind, Type, stored_type};
use super::{Result, limits};
use crate::ir::probe::{Role, Space};
use crate::ir::shader::{PUSH_CONSTANT_BYTES, Stage};
use crate::ir::{self, AccessFlags, Expr, Local, Op};

/// Each shared variable starts on a cache line, unless it is smaller than one.
const CACHE_LINE: u64 = 64;

impl<'b> Translator<'b> {
    pub fn global_variable(&mut self, inst: &Instruction) -> Result<()> {
        use StorageClass::*;
        let [ty, id] = inst.take()?;
        let (class, pointee) = self.pointer_type(ty)?;
        match class {
            Private => self.private_variable(inst),
            Input | Output => self.interface_variable(inst, pointee, class == Output),
            Uniform | UniformConstant | StorageBuffer | PushConstant | Workgroup => {
                self.shader.modes.zeroes_shared |= class == Workgroup && inst.optional(3).is_some();
                self.bind(id, Item::Resource(Rc::new(Resource { id, class, pointee })))
            }
            _ => Err(unsupported!("a variable in storage class {class:?}")),
        }
    }

    pub fn private_variable(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id] = inst.take()?;
        let (_, pointee) = self.pointer_type(ty)?;
        limits::PRIVATE_BYTES.check(pointee.scalars)?;
        self.spend_scalars(pointee.leaves as usize)?;
        let name = self.options.names.then(|| self.module.decorations.name(id)).flatten().map(Arc::from);
        let mut locals = Vec::new();
        self.allocate_leaves(&pointee, 1, &name, &mut locals)?;
        let place = PrivatePlace { locals: locals.into(), leaf: 0, index: self.b.u32(0), span: 1 };
        self.declare(inst, Pointer { pointee, place: Place::Private(place), path: self.path_from(id) })
    }

    /// Binds a variable whose storage holds zeros, and gives it its initial value.
    pub fn declare(&mut self, inst: &Instruction, pointer: Pointer<'b>) -> Result<()> {
        let (id, initializer) = (inst.word(1)?, inst.optional(3));
        let is_private = matches!(pointer.place, Place::Private(_));
        self.bind(id, Item::Pointer(Rc::new(pointer.clone())))?;
        let role = if self.calls.is_empty() { Role::Global } else { Role::Local };
        self.trace_variable(id, role, initializer.is_some())?;
        match initializer {
            Some(value) if !(is_private && matches!(self.item(value)?, Item::Zero(_))) => {
                let scalars = self.scalars(value)?;
                self.store(&pointer, &scalars)
            }
            _ => Ok(()),
        }
    }

    fn allocate_leaves(
        &mut self,
        ty: &Type,
        count: u32,
        name: &Option<Arc<str>>,
        locals: &mut Vec<Local>,
    ) -> Result<()> {
        match &ty.kind {
            _ if ty.leaves == 0 => {}
            Kind::Sequence(sequence) => {
                self.allocate_leaves(&sequence.element, count * sequence.length.unwrap_or(1), name, locals)?;
            }
            Kind::Struct(members) => {
                for (number, member) in (0..).zip(members) {
                    let name = name.as_ref().map(|outer| format!("{outer}.{}", self.member_name(ty.id, number)).into());
                    self.allocate_leaves(&member.ty, count, &name, locals)?;
                }
            }
            _ => {
                for &part in ty.parts() {
                    // What is no larger than a matrix will live in registers.
                    if count > 16 {
                        self.spent.private_bytes += u64::from(count) * u64::from(stored_type(part).bytes());
                        limits::PRIVATE_BYTES.check(self.spent.private_bytes)?;
                    }
                    let local = self.b.local(part, count, name.clone());
                    self.b.effect(Op::Clear(local), &[]);
                    locals.push(local);
                }
            }
        }
        Ok(())
    }

    pub fn resource_pointer(&mut self, resource: &Resource) -> Result<Pointer<'b>> {
        let b = self.b;
        let place = match resource.class {
            StorageClass::Workgroup => Place::Memory(self.shared_variable(resource)?),
            StorageClass::PushConstant => {
                let (base, size) = (b.op(Op::PushConstants, ir::Type::I64, &[]), b.u32(PUSH_CONSTANT_BYTES));
                let flags = AccessFlags::CONSTANT | AccessFlags::SAFE;
                Place::Memory(Region::new(Space::PushConstant, flags, base, Some(size)))
            }
            _ => {
                let (candidates, flags) = ([self.binding(resource.id)?].into(), self.descriptor_flags(resource));
                Place::Descriptor(DescriptorPlace { variable: b.u32(resource.id), candidates, index: b.u32(0), flags })
            }
        };
        let mut pointer = Pointer { pointee: resource.pointee.clone(), place, path: self.resource_path(resource) };
        pointer.open_buffer();
        Ok(pointer)
    }

    pub fn binding(&self, variable: Id) -> Result<Binding> {
        let number = |decoration| self.module.decorations.get(variable, decoration).unwrap_or(0);
        let set = number(Decoration::DescriptorSet).try_into().map_err(|_| malformed!("a set is past 255"))?;
        Ok(Binding { variable, set, number: number(Decoration::Binding) })
    }

    fn descriptor_flags(&self, resource: &Resource) -> AccessFlags {
        let (decorations, block) = (&self.module.decorations, resource.pointee.innermost());
        if decorations.is_volatile(resource.id) {
            return AccessFlags::SAFE | AccessFlags::VOLATILE;
        }
        let throughout = |decoration| {
            let on_member = |number| decorations.has(Target::member(block.id, number), decoration);
            decorations.has(resource.id, decoration) || block.part_count().is_ok_and(|count| (0..count).all(on_member))
        };
        let uniform = resource.class == StorageClass::Uniform && !decorations.has(block.id, Decoration::BufferBlock);
        // Being read-only is not enough: in-place kernels bind one buffer as both their input and their output.
        let constant = uniform || (throughout(Decoration::NonWritable) && throughout(Decoration::Restrict));
        if constant { AccessFlags::SAFE | AccessFlags::CONSTANT } else { AccessFlags::SAFE }
    }

    pub fn shared_region(&self, size: Expr<'b>) -> Result<Region<'b>> {
        self.require_stage(Stage::Compute)?;
        let base = self.b.op(Op::Shared, ir::Type::I64, &[]);
        Ok(Region::new(Space::Shared, AccessFlags::OWNED | AccessFlags::SAFE, base, Some(size)))
    }

    fn shared_variable(&mut self, resource: &Resource) -> Result<Region<'b>> {
        let (offset, end) = self.place_in_shared(resource.id, &resource.pointee)?;
        let mut region = self.shared_region(self.b.u32(end))?;
        region.skip(offset.into());
        region.flags.set(AccessFlags::VOLATILE, self.module.decorations.has(resource.id, Decoration::Volatile));
        Ok(region)
    }

    /// Blocks, which have an explicit layout, all start at zero.
    fn place_in_shared(&mut self, id: Id, ty: &Type) -> Result<(u32, u32)> {
        let is_block = self.module.decorations.has(ty.id, Decoration::Block);
        let alignment = ty.size.min(CACHE_LINE).next_power_of_two();
        let free = u64::from(self.shader.shared_bytes).next_multiple_of(alignment) as u32;
        let offset = *self.shared_offsets.entry(id).or_insert(if is_block { 0 } else { free });
        let end = u64::from(offset) + ty.size;
        limits::SHARED_BYTES.check(end)?;
        self.shader.shared_bytes = self.shader.shared_bytes.max(end as u32);
        Ok((offset, end as u32))
    }
}
