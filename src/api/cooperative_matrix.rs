//! The cooperative matrices that shaders may use: square, with a column for each lane.

use ash::prelude::VkResult;
use ash::vk::{self, ComponentTypeKHR as Component};

use super::PhysicalDevice;
use super::args::enumerate_with;

const SIZE: u32 = crate::ir::LANES as u32;

/// The type of the factors, that of the sum, and whether the sum saturates.
const PRODUCTS: [(Component, Component, bool); 7] = [
    (Component::FLOAT16, Component::FLOAT16, false),
    (Component::FLOAT16, Component::FLOAT32, false),
    (Component::FLOAT32, Component::FLOAT32, false),
    (Component::SINT8, Component::SINT32, false),
    (Component::SINT8, Component::SINT32, true),
    (Component::UINT8, Component::UINT32, false),
    (Component::UINT8, Component::UINT32, true),
];

pub unsafe fn get_physical_device_cooperative_matrix_properties(
    _: &PhysicalDevice,
    count: &mut u32,
    out: *mut vk::CooperativeMatrixPropertiesKHR,
) -> VkResult<()> {
    enumerate_with(count, out, PRODUCTS, |out, (factor, sum, saturates)| {
        (out.m_size, out.n_size, out.k_size) = (SIZE, SIZE, SIZE);
        (out.a_type, out.b_type, out.c_type, out.result_type) = (factor, factor, sum, sum);
        (out.saturating_accumulation, out.scope) = (saturates.into(), vk::ScopeKHR::SUBGROUP);
    })
}
