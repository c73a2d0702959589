//! VK_KHR_pipeline_executable_properties: the statistics, log and code of the kernels built with a pipeline.

use std::sync::Arc;

use ash::vk::{PipelineExecutableStatisticFormatKHR as Format, PipelineExecutableStatisticValueKHR as Number};
use ash::{prelude::VkResult, vk};

use super::Device;
use super::args::{c_array, enumerate_with};
use super::handle::Handle;
use super::log::write_text;
use super::pipeline::shader::stage_of;
use crate::diag::Executable;
use crate::ir::LANES;

fn stage(executable: &Executable) -> vk::ShaderStageFlags {
    let mut flags = (0..u32::BITS).map(|bit| vk::ShaderStageFlags::from_raw(1 << bit));
    flags.find(|&flag| stage_of(flag).is_some_and(|stage| stage.name() == executable.name)).unwrap_or_default()
}

unsafe fn executable(info: &vk::PipelineExecutableInfoKHR) -> VkResult<Arc<Executable>> {
    let executables = info.pipeline.object().executables();
    executables.get(info.executable_index as usize).cloned().ok_or(vk::Result::ERROR_UNKNOWN)
}

pub unsafe fn get_pipeline_executable_properties(
    _: &Device,
    info: &vk::PipelineInfoKHR,
    count: &mut u32,
    out: *mut vk::PipelineExecutablePropertiesKHR,
) -> VkResult<()> {
    enumerate_with(count, out, info.pipeline.object().executables(), |properties, executable| {
        properties.stages = stage(executable);
        properties.name = c_array(&executable.name);
        properties.description = c_array(&format!("The {} kernel, with its fixed-function work", executable.name));
        properties.subgroup_size = LANES as u32;
    })
}

pub unsafe fn get_pipeline_executable_statistics(
    _: &Device,
    info: &vk::PipelineExecutableInfoKHR,
    count: &mut u32,
    out: *mut vk::PipelineExecutableStatisticKHR,
) -> VkResult<()> {
    let executable = executable(info)?;
    let figures = executable.statistics.iter().map(|figure| {
        (figure.name.to_owned(), figure.description.to_owned(), Format::UINT64, Number { u64: figure.value })
    });
    let times = executable.times.iter().map(|(step, time)| {
        let description = format!("Milliseconds that the compiler's {step} step took");
        (format!("{step} time"), description, Format::FLOAT64, Number { f64: time.as_secs_f64() * 1e3 })
    });
    enumerate_with(count, out, figures.chain(times), |statistic, (name, description, format, value)| {
        (statistic.name, statistic.description) = (c_array(&name), c_array(&description));
        (statistic.format, statistic.value) = (format, value);
    })
}

pub unsafe fn get_pipeline_executable_internal_representations(
    _: &Device,
    info: &vk::PipelineExecutableInfoKHR,
    count: &mut u32,
    out: *mut vk::PipelineExecutableInternalRepresentationKHR,
) -> VkResult<()> {
    let executable = executable(info)?;
    let log = format!("{}info: {}\n", info.pipeline.object().log.compile_log(), executable.summary());
    let listings = executable.listings.iter().map(|(listing, text)| (listing.name(), listing.description(), text));
    let all = [("Compile log", "What the compiler reported", &log)].into_iter().chain(listings);
    let mut texts_fit = Ok(());
    enumerate_with(count, out, all, |slot, (name, description, text)| {
        (slot.name, slot.description, slot.is_text) = (c_array(name), c_array(description), vk::TRUE);
        texts_fit = texts_fit.and(write_text(text, &mut slot.data_size, slot.p_data.cast()));
    })?;
    texts_fit
}
