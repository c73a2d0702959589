//! The bytes of a descriptor set, and the one writer behind updates, templates, copies and push descriptors.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use super::descriptor_layout::BindingPlace;
use super::{BoundSet, BufferDescriptor, BufferRange, Contents, READ_PADDING, SAMPLER_OFFSET, SetLayout};

pub struct DescriptorSet {
    pub layout: Arc<SetLayout>,
    /// The layout's own, one pointer nearer.
    places: Arc<[BindingPlace]>,
    size: u32,
    words: Box<[UnsafeCell<u64>]>,
}

// SAFETY: Vulkan makes the application keep each descriptor's writes apart from its other accesses.
unsafe impl Sync for DescriptorSet {}

/// The place of one descriptor, or of one byte of an inline uniform block.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    bytes: BufferRange,
    pub has_immutable_sampler: bool,
    set: PhantomData<&'a DescriptorSet>,
}

impl DescriptorSet {
    /// A set of null descriptors and immutable samplers.
    pub fn new(layout: Arc<SetLayout>, variable_count: u32) -> VkResult<Self> {
        let size = layout.size_with(variable_count);
        let words = bytemuck::try_zeroed_slice_box((size as usize + READ_PADDING).div_ceil(size_of::<u64>()));
        let words = words.map_err(|()| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        let set = Self { places: layout.places.clone(), layout, size, words };
        for binding in &set.layout.bindings {
            let samplers = binding.immutable_samplers.iter().zip(set.slots(binding.number, 0));
            samplers.for_each(|(&sampler, slot)| slot.write(SAMPLER_OFFSET, sampler));
        }
        Ok(set)
    }

    #[inline]
    pub fn range(&self) -> BufferRange {
        BufferRange { address: self.words.as_ptr() as u64, size: self.size.into() }
    }

    /// The set as kernels see it, apart from its dynamic buffers.
    #[inline]
    pub fn bound(&self) -> BoundSet {
        BoundSet { address: self.range().address, size: self.size, ..Default::default() }
    }

    /// The address of one element and what it has room for, where that takes no search.
    #[inline(always)]
    pub fn direct(&self, number: u32, element: u32) -> Option<(*mut u8, Contents)> {
        let place = self.places.get(number as usize).filter(|place| element < place.count)?;
        Some((self.range().as_ptr().wrapping_add((place.offset + element * place.stride) as usize), place.contents))
    }

    /// The slots from one array element on, running over into the following bindings as Vulkan's updates do.
    #[inline]
    pub fn slots(&self, binding: u32, mut element: u32) -> impl Iterator<Item = Slot<'_>> {
        let mut bindings = &self.layout.bindings[self.layout.position(binding)..];
        std::iter::from_fn(move || {
            while element >= bindings.first()?.count {
                element -= bindings[0].count;
                bindings = &bindings[1..];
            }
            let binding = &bindings[0];
            let bytes = self.range().slice((binding.offset + element * binding.stride).into(), binding.stride.into());
            element += 1;
            Some(Slot { bytes, has_immutable_sampler: !binding.immutable_samplers.is_empty(), set: PhantomData })
        })
    }

    /// The dynamic buffers in order, each moved by the next of `offsets`.
    pub fn dynamic_buffers(&self, offsets: &[u32]) -> impl Iterator<Item = BufferDescriptor> {
        let dynamic = self.layout.bindings.iter().filter(|binding| binding.dynamic_offset.is_some());
        let slots = dynamic.flat_map(|binding| self.slots(binding.number, 0).take(binding.count as usize));
        slots.zip(offsets).map(|(slot, &offset)| {
            // SAFETY: the slot lies within this set.
            let buffer: BufferDescriptor = unsafe { slot.bytes.read(0) };
            let offset = if buffer.address == 0 { 0 } else { offset.into() };
            BufferDescriptor { address: buffer.address + offset, ..buffer }
        })
    }
}

impl Slot<'_> {
    #[inline]
    pub fn write<T: bytemuck::Pod>(self, offset: u32, value: T) {
        // SAFETY: the slot borrows its set.
        unsafe { self.bytes.write(offset.into(), value) }
    }

    pub fn copy_from(self, source: Slot<'_>) {
        let room = if self.has_immutable_sampler { SAMPLER_OFFSET.into() } else { u64::MAX };
        let size = self.bytes.size.min(source.bytes.size).min(room) as usize;
        // SAFETY: both slots borrow their sets and hold at least `size` bytes.
        unsafe { std::ptr::copy(source.bytes.as_ptr(), self.bytes.as_ptr(), size) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resource::BindingLayout;

    #[test]
    fn slots_run_over_empty_bindings_into_the_next() {
        let binding = |number, count| BindingLayout::new(number, vk::DescriptorType::STORAGE_BUFFER, count);
        let layout = SetLayout::new(vec![binding(0, 2), binding(1, 0), binding(2, 2)]).unwrap();
        let set = DescriptorSet::new(Arc::new(layout), 0).unwrap();
        let direct = [(0, 1), (2, 0), (2, 1)].map(|(number, element)| set.direct(number, element).unwrap().0);
        assert_eq!(Vec::from_iter(set.slots(0, 1).map(|slot| slot.bytes.as_ptr())), direct);
        assert_eq!(direct.map(|address| address as u64 - set.range().address), [16, 32, 48]);
    }
}
