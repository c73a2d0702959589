//! The lowering that every stage shares: descriptors and push constants become loads from [`Bindings`].

use std::mem::offset_of;

use ash::vk;
use smallvec::smallvec;

use crate::ir::shader::{DescriptorKind, DescriptorSlot};
use crate::ir::{AccessFlags, Builder, Expr, Function, Op, Type, Values};
use crate::resource::{
    BindingLayout, Bindings, BoundSet, BufferDescriptor, PipelineLayout, Reach, SAMPLER_OFFSET, descriptor_size,
};

const NULL_BYTES: usize = descriptor_size(vk::DescriptorType::MUTABLE_EXT) as usize + 64;

/// What an index past the end of a descriptor array finds.
static NULL_DESCRIPTOR: [u64; NULL_BYTES.div_ceil(8)] = [0; _];

/// The binding that `slot` reads. One of another type counts as missing, or an image's bytes would serve as an address.
pub(super) fn binding_for(layout: &PipelineLayout, slot: DescriptorSlot) -> Option<&BindingLayout> {
    use vk::DescriptorType as Kind;
    layout.binding(slot.set.into(), slot.binding).filter(|binding| match binding.kind {
        Kind::MUTABLE_EXT => true,
        Kind::UNIFORM_BUFFER
        | Kind::STORAGE_BUFFER
        | Kind::UNIFORM_BUFFER_DYNAMIC
        | Kind::STORAGE_BUFFER_DYNAMIC
        | Kind::INLINE_UNIFORM_BLOCK => slot.kind == DescriptorKind::Buffer,
        Kind::SAMPLER | Kind::COMBINED_IMAGE_SAMPLER => slot.kind != DescriptorKind::Buffer,
        _ => slot.kind == DescriptorKind::Image,
    })
}

/// What a shader's kernels may read of a [`Bindings`].
pub fn reach(function: &Function, layout: &PipelineLayout) -> Reach {
    let users = function
        .iter()
        .filter(|&(value, _)| function.args(value).iter().any(|&arg| function.op(arg) == Some(Op::PushConstants)));
    let ends = users.map(|(value, inst)| {
        let offset = matches!(inst.op, Op::Load(_)).then(|| function.bits(function.args(value)[1])).flatten();
        offset.map_or(usize::MAX, |offset| offset as usize + size_of::<u64>())
    });
    Reach { sets: layout.sets.len(), push_bytes: ends.max().unwrap_or(0).min(Reach::ALL.push_bytes) }
}

#[derive(Clone, Copy)]
pub struct BindingLowering<'a, 'b> {
    b: &'b Builder,
    layout: &'a PipelineLayout,
    bindings: Expr<'b>,
}

/// Where one descriptor's bytes are, if `valid`.
struct Element<'b> {
    set: Expr<'b>,
    offset: Expr<'b>,
    valid: Expr<'b>,
}

impl<'a, 'b> BindingLowering<'a, 'b> {
    /// `bindings` is the uniform [`Bindings::address`] of a copy that does not change while the kernel runs.
    pub fn new(layout: &'a PipelineLayout, bindings: Expr<'b>) -> Self {
        Self { b: bindings.b, layout, bindings }
    }

    /// For use in [`crate::ir::inline`]: `None` means that the op is not about a resource.
    pub fn lower(&self, op: Op, args: &[Expr<'b>]) -> Option<Values<'b>> {
        Some(smallvec![match op {
            Op::PushConstants => self.bindings,
            Op::Descriptor(slot) => self.descriptor(slot, args[0]),
            Op::BufferBase(slot) => self.buffer(slot, args[0]).0,
            Op::BufferSize(slot) => self.buffer(slot, args[0]).1,
            Op::ImageRead(image) | Op::ImageWrite(image) => return Some(super::image::lower(image, args)),
            _ => return None,
        }])
    }

    fn binding(&self, slot: DescriptorSlot) -> Option<&'a BindingLayout> {
        binding_for(self.layout, slot)
    }

    fn descriptor(&self, slot: DescriptorSlot, index: Expr<'b>) -> Expr<'b> {
        let null = self.b.u64(NULL_DESCRIPTOR.as_ptr() as u64);
        let Some(binding) = self.binding(slot) else { return null };
        let Element { set, offset, valid } = self.element(slot, binding, index);
        let half = if slot.kind == DescriptorKind::Sampler { SAMPLER_OFFSET } else { 0 };
        valid.select(set + (offset + half).uconvert(Type::I64), null)
    }

    /// The buffer's address and size.
    pub fn buffer(&self, slot: DescriptorSlot, index: Expr<'b>) -> (Expr<'b>, Expr<'b>) {
        let b = self.b;
        let Some(binding) = self.binding(slot) else { return (b.u64(0), b.u32(0)) };
        if binding.kind == vk::DescriptorType::INLINE_UNIFORM_BLOCK {
            let (set, size) = self.set(slot, binding);
            let size = (size - size.umin(binding.offset)).umin(binding.count);
            return (size.differs(0).select(set + binding.offset, 0), size);
        }
        let Element { set, offset, valid } = self.element(slot, binding, index);
        let field =
            |ty, field: usize| b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, set, offset + field, valid);
        (field(Type::I64, offset_of!(BufferDescriptor, address)), field(Type::I32, offset_of!(BufferDescriptor, size)))
    }

    /// The set's size covers variable counts and sets that were never bound.
    fn element(&self, slot: DescriptorSlot, binding: &BindingLayout, index: Expr<'b>) -> Element<'b> {
        let (set, size) = self.set(slot, binding);
        let offset = index * binding.stride + binding.dynamic_offset.unwrap_or(binding.offset);
        Element { set, offset, valid: index.ult(binding.count) & offset.ult(size) }
    }

    /// The address and size of the bytes that hold the binding.
    fn set(&self, slot: DescriptorSlot, binding: &BindingLayout) -> (Expr<'b>, Expr<'b>) {
        let set = self.bindings - Bindings::distance_of_set(slot.set.into());
        let (address, size) = match binding.dynamic_offset {
            Some(_) => (offset_of!(BoundSet, dynamic_address), offset_of!(BoundSet, dynamic_size)),
            None => (offset_of!(BoundSet, address), offset_of!(BoundSet, size)),
        };
        (self.b.field(Type::I64, set, address), self.b.field(Type::I32, set, size))
    }
}
