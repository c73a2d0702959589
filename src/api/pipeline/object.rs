//! Shader objects. Their binary form is the specialised SPIR-V, which is checked like any other when it comes back.

use std::ffi::c_void;
use std::hash::BuildHasher;
use std::sync::Arc;

use ash::{prelude::VkResult, vk};
use rustc_hash::FxBuildHasher;

use super::shader::{Code, stage_of, words};
use crate::api::args::{bytes, slice, slice_mut};
use crate::api::descriptor::layout::pipeline_layout;
use crate::api::handle::{Allocator, Handle, handles};
use crate::api::properties::driver_uuid;
use crate::api::{CommandBuffer, Device};
use crate::diag::{Log, ObjectKind};
use crate::ir::shader::Stage as StageKind;
use crate::render::dispatch::ComputeProgram;
use crate::render::graphics::Stage;
use crate::render::pool;

pub struct ShaderObject {
    code: Code,
    compute: Option<Arc<ComputeProgram>>,
    graphics: Option<Arc<Stage>>,
}

handles!(ShaderEXT => ShaderObject);

fn checksum(payload: &[u32]) -> [u32; 2] {
    bytemuck::cast(FxBuildHasher.hash_one((driver_uuid(), payload)))
}

/// A checksum, two lengths, the entry point's name with a word per character, the constants, and the module.
fn encode(code: &Code) -> Vec<u32> {
    let mut payload = vec![code.entry.chars().count() as u32, code.constants.len() as u32];
    payload.extend(code.entry.chars().map(u32::from));
    payload.extend(code.constants.as_flattened().iter().chain(&*code.words));
    [&checksum(&payload)[..], &payload].concat()
}

fn decode(binary: &[u32]) -> Option<Code> {
    let (_, payload) = binary.split_first_chunk().filter(|(sum, payload)| **sum == checksum(payload))?;
    let (&[name_length, constant_count], rest) = payload.split_first_chunk()?;
    let (name, rest) = rest.split_at_checked(name_length as usize)?;
    let (constants, module) = rest.split_at_checked(3 * constant_count as usize)?;
    let entry = name.iter().map(|&character| char::from_u32(character)).collect::<Option<_>>()?;
    Some(Code { words: module.into(), entry, constants: constants.as_chunks().0.to_vec() })
}

unsafe fn create_one(device: &Device, info: &vk::ShaderCreateInfoEXT) -> VkResult<vk::ShaderEXT> {
    let words = words(device, bytes(info.p_code, info.code_size))?;
    let code = match info.code_type {
        vk::ShaderCodeTypeEXT::BINARY => decode(&words).ok_or(vk::Result::INCOMPATIBLE_SHADER_BINARY_EXT)?,
        _ => Code::new(words, info.p_name, info.p_specialization_info),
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
    let result = pool::in_driver_context(|| {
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
    let binary = encode(&shader.code);
    let binary: &[u8] = bytemuck::cast_slice(&binary);
    if !data.is_null() {
        if *size < binary.len() {
            *size = 0;
            return Err(vk::Result::INCOMPLETE);
        }
        slice_mut(data.cast(), binary.len()).copy_from_slice(binary);
    }
    *size = binary.len();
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
            cmd.graphics.state().min_sample_shading = 0.0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_survives_only_whole() {
        let code = Code { words: [7, 8, 9].into(), entry: "maïn".into(), constants: vec![[1, 2, 3]] };
        let mut binary = encode(&code);
        let decoded = decode(&binary).unwrap();
        assert_eq!((decoded.words, decoded.entry, decoded.constants), (code.words, code.entry, code.constants));
        assert!((0..binary.len()).all(|length| decode(&binary[..length]).is_none()));
        binary[5] ^= 1;
        assert!(decode(&binary).is_none());
    }
}
