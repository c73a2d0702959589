//! Shader modules, and their translation for one stage.

use std::ffi::c_char;
use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use crate::api::Device;
use crate::api::args::{bytes, find, slice, text};
use crate::api::handle::{Allocator, Handle, create, handles};
use crate::diag::{self, Log};
use crate::ir::Shader;
use crate::ir::shader::Stage;
type Specialization = std::collections::BTreeMap<u32, &'static [u8]>;

pub struct ShaderModule {
    words: Arc<[u32]>,
}

handles!(ShaderModule => ShaderModule);

/// The words of a module. A trailing partial word is dropped.
pub fn words(code: &[u8]) -> Arc<[u32]> {
    code.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect()
}

pub unsafe fn create_shader_module(
    _: &Device,
    info: &vk::ShaderModuleCreateInfo,
    _: Allocator,
    out: &mut vk::ShaderModule,
) -> VkResult<()> {
    create(out, ShaderModule { words: words(bytes(info.p_code.cast(), info.code_size)) })
}

pub fn stage_of(flag: vk::ShaderStageFlags) -> Option<Stage> {
    Some(match flag {
        vk::ShaderStageFlags::VERTEX => Stage::Vertex,
        vk::ShaderStageFlags::TESSELLATION_CONTROL => Stage::TessellationControl,
        vk::ShaderStageFlags::TESSELLATION_EVALUATION => Stage::TessellationEvaluation,
        vk::ShaderStageFlags::GEOMETRY => Stage::Geometry,
        vk::ShaderStageFlags::FRAGMENT => Stage::Fragment,
        vk::ShaderStageFlags::COMPUTE => Stage::Compute,
        _ => return None,
    })
}

unsafe fn specialization(info: *const vk::SpecializationInfo) -> Specialization {
    let mut values = Specialization::default();
    let info = info.as_ref().copied().unwrap_or_default();
    let data = bytes(info.p_data, info.data_size);
    for entry in slice(info.p_map_entries, info.map_entry_count) {
        if let Some(value) = data.get(entry.offset as usize..).and_then(|rest| rest.get(..entry.size)) {
            values.insert(entry.constant_id, value);
        }
    }
    values
}

/// The cause of a failure goes to `log`.
pub unsafe fn translate(
    words: &Arc<[u32]>,
    entry: *const c_char,
    stage: vk::ShaderStageFlags,
    constants: *const vk::SpecializationInfo,
    log: &Arc<Log>,
) -> VkResult<Shader> {
    let Some(stage) = stage_of(stage) else {
        log.error(format!("the {stage:?} stage is not supported"));
        return Err(vk::Result::ERROR_UNKNOWN);
    };
    let shader: Result<Shader, ()> = todo!();
    Ok(shader.unwrap())
}

pub unsafe fn translate_stage(info: &vk::PipelineShaderStageCreateInfo, log: &Arc<Log>) -> VkResult<Shader> {
    let words = match info.module.get() {
        Some(module) => module.words.clone(),
        None => {
            let inline = find::<vk::ShaderModuleCreateInfo>(info.p_next).copied().unwrap_or_default();
            words(bytes(inline.p_code.cast(), inline.code_size))
        }
    };
    translate(&words, info.p_name, info.stage, info.p_specialization_info, log)
}
