//! Shader objects. Their binary form is the specialised SPIR-V, which is checked like any other when it comes back.

use std::ffi::c_void;
use std::sync::Arc;

use ash::{prelude::VkResult, vk};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::shader::{Code, stage_of, words};
use crate::api::args::{bytes, slice, slice_mut};
use crate::api::descriptor::layout::pipeline_layout;
use crate::api::graphics_binding::set_state;
use crate::api::handle::{Allocator, Handle, handles};
use crate::api::properties::driver_uuid;
use crate::api::{CommandBuffer, Device};
use crate::diag::{Log, ObjectKind};
use crate::ir::shader::Stage as StageKind;
use crate::kernel::context::in_driver_context;
use crate::render::dispatch::ComputeProgram;
use crate::render::graphics::Stage;

pub struct ShaderObject {
    code: Code,
    compute: Option<Arc<ComputeProgram>>,
    graphics: Option<Arc<Stage>>,
}

handles!(ShaderEXT => ShaderObject);

const CHECKSUM_BYTES: usize = size_of::<u64>();

fn checksum(payload: &[u8]) -> [u8; CHECKSUM_BYTES] {
    xxh3_64_with_seed(payload, xxh3_64(&driver_uuid())).to_le_bytes()
}

/// Two lengths, the entry point's name with a word per character, and the constants.
fn preamble(code: &Code) -> Vec<u32> {
    let mut words = vec![code.entry.chars().count() as u32, code.constants.len() as u32];
    words.extend(code.entry.chars().map(u32::from));
    words.extend(code.constants.as_flattened());
    words
}

fn encoded_size(code: &Code) -> usize {
    CHECKSUM_BYTES + size_of_val(&*preamble(code)) + size_of_val(&*code.words)
}

/// Fills `binary` with a checksum, the preamble and the module.
fn encode(code: &Code, binary: &mut [u8]) {
    let (sum, payload) = binary.split_at_mut(CHECKSUM_BYTES);
    let (front, module) = payload.split_at_mut(payload.len() - size_of_val(&*code.words));
    front.copy_from_slice(bytemuck::cast_slice(&preamble(code)));
    module.copy_from_slice(bytemuck::cast_slice(&code.words));
    sum.copy_from_slice(&checksum(payload));
}

fn decode(binary: &[u8]) -> Option<Code> {
    let (_, payload) = binary.split_first_chunk().filter(|(sum, payload)| **sum == checksum(payload))?;
    // Vulkan makes the application align a binary.
    let payload: &[u32] = bytemuck::try_cast_slice(payload).ok()?;
    let (&[name_length, constant_count], rest) = payload.split_first_chunk()?;
    let (name, rest) = rest.split_at_checked(name_length as usize)?;
    let (constants, module) = rest.split_at_checked(3 * constant_count as usize)?;
    let entry = name.iter().map(|&character| char::from_u32(character)).collect::<Option<_>>()?;
    Some(Code { words: module.into(), entry, constants: constants.as_chunks().0.to_vec() })
}

unsafe fn create_one(device: &Device, info: &vk::ShaderCreateInfoEXT) -> VkResult<vk::ShaderEXT> {
    let given = bytes(info.p_code, info.code_size);
    let code = match info.code_type {
        vk::ShaderCodeTypeEXT::BINARY => {
            decode(device.room_to_copy(given)?).ok_or(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT)?
        }
        _ => Code::new(words(device, given)?, info.p_name, info.p_specialization_info),
    };
    let log = Log::new(&device.hub, ObjectKind::Shader);
    let layout = pipeline_layout(device, slice(info.p_set_layouts, info.set_layout_count))?;
    let shader = code.translate(info.stage, &log).map_err(|error| match error {
        vk::Result::ERROR_UNKNOWN => vk::Result::ERROR_INITIALIZATION_FAILED,
        other => other,
    })?;
    let (compute, graphics) = match info.stage {
        vk::ShaderStageFlags::COMPUTE => (Some(Arc::new(ComputeProgram::new(&shader, &layout, &log)?)), None),
        _ => (None, Some(Stage::new(shader, Arc::new(layout), log.clone()))),
    };
    let object: vk::ShaderEXT = Handle::new(ShaderObject { code, compute, graphics });
    log.set_handle(vk::Handle::as_raw(object));
    Ok(object)
}

pub unsafe fn create_shaders(
    device: &Device,
    count: u32,
    infos: *const vk::ShaderCreateInfoEXT,
    _: Allocator,
    out: *mut vk::ShaderEXT,
) -> VkResult<()> {
    let out = slice_mut(out, count);
    out.fill(vk::ShaderEXT::null());
    let result = in_driver_context(|| {
        slice(infos, count)
            .iter()
            .zip(out)
            .try_for_each(|(info, out)| create_one(device, info).map(|shader| *out = shader))
    });
    device.instance.messengers.deliver();
    result
}

pub unsafe fn destroy_shader(device: &Device, shader: vk::ShaderEXT) {
    device.instance.messengers.deliver();
    shader.release();
}

pub unsafe fn get_shader_binary_data(
    _: &Device,
    shader: &ShaderObject,
    size: &mut usize,
    data: *mut c_void,
) -> VkResult<()> {
    let needed = encoded_size(&shader.code);
    if !data.is_null() {
        if *size < needed {
            *size = 0;
            return Err(vk::Result::INCOMPLETE);
        }
        encode(&shader.code, slice_mut(data.cast(), needed));
    }
    *size = needed;
    Ok(())
}

pub unsafe fn cmd_bind_shaders(
    cmd: &mut CommandBuffer,
    count: u32,
    stages: *const vk::ShaderStageFlags,
    shaders: *const vk::ShaderEXT,
) {
    for (index, &stage) in slice(stages, count).iter().enumerate() {
        let shader = slice(shaders, count).get(index).and_then(|shader| shader.get());
        if let Some(program) = shader.and_then(|shader| shader.compute.as_ref()) {
            cmd.bind_compute(program);
        } else if let Some(slot) = stage_of(stage)
            .filter(|&kind| kind != StageKind::Compute)
            .and_then(|kind| cmd.graphics.stages().get_mut(kind as usize))
        {
            *slot = shader.and_then(|shader| shader.graphics.clone());
            // No command sets this, so it would otherwise linger from the last pipeline.
            set_state!(cmd.graphics, min_sample_shading = 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_survives_only_whole() {
        let code = Code { words: [7, 8, 9].into(), entry: "maïn".into(), constants: vec![[1, 2, 3]] };
        let mut words = vec![0u32; encoded_size(&code) / 4];
        let binary = bytemuck::cast_slice_mut(&mut words);
        encode(&code, binary);
        let decoded = decode(binary).unwrap();
        assert_eq!((decoded.words, decoded.entry, decoded.constants), (code.words, code.entry, code.constants));
        assert!((0..binary.len()).all(|length| decode(&binary[..length]).is_none()));
        binary[20] ^= 1;
        assert!(decode(binary).is_none());
    }
}
