//! Where each descriptor lives within its set.

use std::sync::Arc;

use ash::vk;

use super::{BufferDescriptor, ImageDescriptor, SamplerDescriptor};

/// Alignment of every binding within its set.
pub const BINDING_ALIGNMENT: u32 = 16;
/// Where the sampler starts in any descriptor that has one, with or without an image before it: code that reads a
/// mutable descriptor cannot know which it is.
pub const SAMPLER_OFFSET: u32 = size_of::<ImageDescriptor>() as u32;
/// The largest set: kernels address descriptors with 32-bit offsets.
pub const MAX_SET_BYTES: u64 = 1 << 30;
const MOST_UNUSED_NUMBERS: usize = 64;

/// Bytes of one descriptor. An inline uniform block counts in bytes, and a mutable descriptor can hold any type.
pub const fn descriptor_size(kind: vk::DescriptorType) -> u32 {
    use vk::DescriptorType as Type;
    (match kind {
        Type::INLINE_UNIFORM_BLOCK => 1,
        Type::SAMPLER | Type::COMBINED_IMAGE_SAMPLER | Type::MUTABLE_EXT => {
            size_of::<ImageDescriptor>() + size_of::<SamplerDescriptor>()
        }
        Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER | Type::UNIFORM_BUFFER_DYNAMIC | Type::STORAGE_BUFFER_DYNAMIC => {
            size_of::<BufferDescriptor>()
        }
        _ => size_of::<ImageDescriptor>(),
    }) as u32
}

#[derive(Clone, Debug, PartialEq)]
pub struct BindingLayout {
    pub number: u32,
    pub kind: vk::DescriptorType,
    /// Array elements, or bytes of an inline uniform block. With `variable_count`, the upper bound.
    pub count: u32,
    /// The count is chosen per set, and only [`super::BoundSet::size`] bounds it.
    pub variable_count: bool,
    /// Bytes from one element to the next.
    pub stride: u32,
    /// Offset from [`super::BoundSet::address`].
    pub offset: u32,
    /// For dynamic buffers, the offset from [`super::BoundSet::dynamic_address`], which is where kernels read them.
    pub dynamic_offset: Option<u32>,
    pub immutable_samplers: Vec<SamplerDescriptor>,
}

impl BindingLayout {
    /// A binding that [`SetLayout::new`] has yet to place.
    pub fn new(number: u32, kind: vk::DescriptorType, count: u32) -> Self {
        let stride = descriptor_size(kind);
        let immutable_samplers = Vec::new();
        Self { number, kind, count, variable_count: false, stride, offset: 0, dynamic_offset: None, immutable_samplers }
    }

    /// Sizes a mutable binding for its largest type, which is how applications step through one in a descriptor buffer.
    pub fn narrow_to(&mut self, kinds: &[vk::DescriptorType]) {
        self.stride = kinds.iter().map(|&kind| descriptor_size(kind)).max().unwrap_or(self.stride);
    }

    fn place(&self) -> Option<BindingPlace> {
        use vk::DescriptorType as Type;
        let contents = match self.kind {
            kind if self.is_dynamic() || matches!(kind, Type::UNIFORM_BUFFER | Type::STORAGE_BUFFER) => {
                Contents::Buffer
            }
            Type::COMBINED_IMAGE_SAMPLER if self.immutable_samplers.is_empty() => Contents::ImageAndSampler,
            Type::COMBINED_IMAGE_SAMPLER | Type::SAMPLED_IMAGE | Type::STORAGE_IMAGE => Contents::Image,
            _ => return None,
        };
        let Self { offset, stride, count, .. } = *self;
        (!self.variable_count && stride >= descriptor_size(self.kind)).then_some(BindingPlace {
            offset,
            stride,
            count,
            contents,
        })
    }

    fn is_dynamic(&self) -> bool {
        matches!(self.kind, vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC | vk::DescriptorType::STORAGE_BUFFER_DYNAMIC)
    }
}

/// What an update changes in a descriptor of the commonest types.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Contents {
    #[default]
    Buffer,
    Image,
    ImageAndSampler,
}

/// A binding's elements that can be written with no further check. Each is large enough for its contents.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct BindingPlace {
    pub offset: u32,
    pub stride: u32,
    pub count: u32,
    pub contents: Contents,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SetLayout {
    /// Sorted by number.
    pub bindings: Vec<BindingLayout>,
    /// Indexed by number, as far as the numbers are dense.
    pub(super) places: Arc<[BindingPlace]>,
    /// Bytes of a set in which every binding has its full count.
    pub size: u32,
    pub dynamic_count: u32,
}

impl SetLayout {
    /// Places the bindings one after another, or fails if they exceed [`MAX_SET_BYTES`].
    pub fn new(mut bindings: Vec<BindingLayout>) -> Option<Self> {
        bindings.sort_by_key(|binding| binding.number);
        let (mut size, mut dynamic_count) = (0u32, 0);
        for binding in &mut bindings {
            binding.offset = size.next_multiple_of(BINDING_ALIGNMENT);
            let end = u64::from(binding.offset) + u64::from(binding.count) * u64::from(binding.stride);
            size = (end <= MAX_SET_BYTES).then_some(end as u32)?;
            if binding.is_dynamic() {
                binding.dynamic_offset = Some(dynamic_count * binding.stride);
                dynamic_count += binding.count;
            }
        }
        let mut places = Vec::new();
        for binding in bindings.iter().take_while(|it| it.number as usize <= bindings.len() + MOST_UNUSED_NUMBERS) {
            places.resize(binding.number as usize, BindingPlace::default());
            places.push(binding.place().unwrap_or_default());
        }
        Some(Self { bindings, places: places.into(), size, dynamic_count })
    }

    /// The index in `bindings` of the first binding numbered `number` or higher.
    #[inline]
    pub fn position(&self, number: u32) -> usize {
        match self.bindings.get(number as usize) {
            Some(binding) if binding.number == number => number as usize,
            _ => self.bindings.partition_point(|binding| binding.number < number),
        }
    }

    pub fn binding(&self, number: u32) -> Option<&BindingLayout> {
        self.bindings.get(self.position(number)).filter(|binding| binding.number == number)
    }

    /// Bytes of a set whose variable binding, if it has one, holds `variable_count` elements.
    pub fn size_with(&self, variable_count: u32) -> u32 {
        match self.bindings.last() {
            Some(last) if last.variable_count => last.offset + variable_count.min(last.count) * last.stride,
            _ => self.size,
        }
    }
}

/// Sets are missing only in the layouts of pipeline libraries.
#[derive(Clone, Debug, Default)]
pub struct PipelineLayout {
    pub sets: Vec<Option<Arc<SetLayout>>>,
}

impl PipelineLayout {
    pub fn set(&self, set: u32) -> Option<&Arc<SetLayout>> {
        self.sets.get(set as usize)?.as_ref()
    }

    pub fn binding(&self, set: u32, binding: u32) -> Option<&BindingLayout> {
        self.set(set)?.binding(binding)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bindings_are_sorted_aligned_and_dynamic_ones_numbered() {
        let layout = SetLayout::new(vec![
            BindingLayout::new(7, vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC, 1),
            BindingLayout::new(0, vk::DescriptorType::INLINE_UNIFORM_BLOCK, 4),
            BindingLayout::new(3, vk::DescriptorType::STORAGE_BUFFER_DYNAMIC, 2),
        ])
        .unwrap();
        let placed: Vec<_> = layout.bindings.iter().map(|b| (b.number, b.offset, b.dynamic_offset)).collect();
        assert_eq!(placed, [(0, 0, None), (3, 16, Some(0)), (7, 48, Some(32))]);
        assert!(layout.binding(1).is_none());
    }

    #[test]
    fn a_sampler_has_the_same_place_in_every_descriptor() {
        for kind in
            [vk::DescriptorType::SAMPLER, vk::DescriptorType::COMBINED_IMAGE_SAMPLER, vk::DescriptorType::MUTABLE_EXT]
        {
            assert_eq!(descriptor_size(kind), SAMPLER_OFFSET + size_of::<SamplerDescriptor>() as u32);
        }
    }

    #[test]
    fn a_mutable_descriptor_is_as_large_as_its_largest_type() {
        let mut binding = BindingLayout::new(0, vk::DescriptorType::MUTABLE_EXT, 2);
        binding.narrow_to(&[vk::DescriptorType::STORAGE_BUFFER, vk::DescriptorType::SAMPLED_IMAGE]);
        assert_eq!(binding.stride, 16);
    }

    #[test]
    fn an_oversized_set_is_refused() {
        assert!(SetLayout::new(vec![BindingLayout::new(0, vk::DescriptorType::STORAGE_BUFFER, u32::MAX)]).is_none());
    }
}
