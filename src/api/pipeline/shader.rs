//! Shader modules, and their translation for one stage.

use std::ffi::c_char;
use std::sync::Arc;

use ash::{prelude::VkResult, vk};

use crate::api::Device;
use crate::api::args::{bytes, find, slice, text};
use crate::api::handle::{Allocator, Handle, create, handles};
use crate::diag::Log;
use crate::ir::Shader;
use crate::ir::shader::Stage;
use crate::spirv::{self, Specialization};

pub struct ShaderModule {
    words: Arc<[u32]>,
}

handles!(ShaderModule => ShaderModule);

/// One specialised entry point of a module.
pub struct Code {
    pub words: Arc<[u32]>,
    pub entry: String,
    /// Each constant's id, and the low and high word of its value.
    pub constants: Vec<[u32; 3]>,
}

/// The words of a module. A trailing partial word is dropped.
pub fn words(device: &Device, code: &[u8]) -> VkResult<Arc<[u32]>> {
    Ok(device.room_to_copy(code)?.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect())
}

pub unsafe fn create_shader_module(
    device: &Device,
    info: &vk::ShaderModuleCreateInfo,
    _: Allocator,
    out: &mut vk::ShaderModule,
) -> VkResult<()> {
    crate::render::pool::warm_up();
    create(out, ShaderModule { words: words(device, bytes(info.p_code.cast(), info.code_size))? })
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

fn code_of(error: spirv::Error) -> vk::Result {
    match error.kind {
        spirv::ErrorKind::OutOfMemory => vk::Result::ERROR_OUT_OF_HOST_MEMORY,
        _ => vk::Result::ERROR_UNKNOWN,
    }
}

impl Code {
    pub unsafe fn new(words: Arc<[u32]>, entry: *const c_char, specialization: *const vk::SpecializationInfo) -> Self {
        let info = specialization.as_ref().copied().unwrap_or_default();
        let data = bytes(info.p_data, info.data_size);
        let constants = slice(info.p_map_entries, info.map_entry_count).iter().filter_map(|entry| {
            let given = data.get(entry.offset as usize..)?.get(..entry.size)?;
            let value = given.iter().take(8).rev().fold(0, |high, &low| high << 8 | u64::from(low));
            Some([entry.constant_id, value as u32, (value >> 32) as u32])
        });
        Self { words, entry: text(entry).into_owned(), constants: constants.collect() }
    }

    pub unsafe fn of_stage(device: &Device, info: &vk::PipelineShaderStageCreateInfo) -> VkResult<Self> {
        let inline = || {
            let module = find::<vk::ShaderModuleCreateInfo>(info.p_next).copied().unwrap_or_default();
            words(device, bytes(module.p_code.cast(), module.code_size))
        };
        let words = info.module.get().map_or_else(inline, |module| Ok(module.words.clone()))?;
        Ok(Self::new(words, info.p_name, info.p_specialization_info))
    }

    /// The cause of a failure goes to `log`.
    pub fn translate(&self, stage: vk::ShaderStageFlags, log: &Arc<Log>) -> VkResult<Shader> {
        let Some(stage) = stage_of(stage) else {
            log.error(format!("the {stage:?} stage is not supported"));
            return Err(vk::Result::ERROR_UNKNOWN);
        };
        crate::kernel::compile::check_code_memory(log)?;
        let mut specialization = Specialization::default();
        for &[id, low, high] in &self.constants {
            specialization.insert(id, u64::from(high) << 32 | u64::from(low));
        }
        let shader = spirv::translate(&self.words, &self.entry, stage, &specialization, log);
        Ok(crate::diag::instrument(shader.map_err(code_of)?, log))
    }
}
