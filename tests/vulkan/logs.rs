//! What an application can learn about a pipeline: messages, statistics, listings, its log, and faults.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use ash::vk;
use cranepipe_client::{Binding, Gpu, Graphics, Options};

use crate::support::*;

const GATHER: &str = "layout(local_size_x = 64) in;\nvoid main() { data[gl_GlobalInvocationID.x] = data[data[gl_GlobalInvocationID.x + 64]]; }";

/// A module with an instruction that no shader may have, on line 2.
fn broken_module() -> Vec<u32> {
    const OP_I_MUL: u32 = 5 << 16 | 132;
    const OP_ORDERED: u32 = 5 << 16 | 162;
    let code = debug_shader("broken.comp", "-g", "void main() {\n    data[0] = data[1] * data[2];\n}");
    code.into_iter().map(|word| if word == OP_I_MUL { OP_ORDERED } else { word }).collect()
}

#[test]
fn a_compile_error_has_its_line_its_offset_and_its_instruction() {
    let gpu = listening_gpu();
    assert!(gpu.try_compute(&broken_module(), &[], |info| info).is_err());
    let [error] = &texts(&gpu, "ERROR")[..] else { panic!("expected one error") };
    assert_contains(error, &["broken.comp:2: ", "2 | data[0] = data[1] * data[2];", "at byte 0x", " = OpOrdered %"]);
}

#[test]
fn an_unsupported_capability_is_named_on_stderr_when_nobody_listens() {
    let stderr = in_child(&[], || {
        let mut code = compute_shader("void main() {}");
        code.splice(5..5, [2 << 16 | 17, 4479]);
        assert!(gpu().try_compute(&code, &[], |info| info).is_err());
    });
    assert_contains(&stderr, &["pipeline 1: error: ", "capability RayTracingKHR", "at byte 0x14: OpCapability"]);
}

#[test]
fn debug_report_callbacks_hear_messages_too() {
    static HEARD: Mutex<Vec<(vk::DebugReportObjectTypeEXT, String)>> = Mutex::new(Vec::new());
    unsafe extern "system" fn hear(
        _: vk::DebugReportFlagsEXT,
        kind: vk::DebugReportObjectTypeEXT,
        _: u64,
        _: usize,
        _: i32,
        _: *const c_char,
        text: *const c_char,
        _: *mut c_void,
    ) -> vk::Bool32 {
        // SAFETY: the message is a C string.
        HEARD.lock().unwrap().push((kind, unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()));
        vk::FALSE
    }
    let gpu = gpu_with(Options { instance_extensions: &[ash::ext::debug_report::NAME], ..Options::default() });
    let functions = ash::ext::debug_report::Instance::new(&gpu.entry, &gpu.instance);
    let info = vk::DebugReportCallbackCreateInfoEXT::default().flags(vk::DebugReportFlagsEXT::INFORMATION);
    #[allow(deprecated)]
    // SAFETY: the instance outlives the callback.
    unsafe {
        let callback = functions.create_debug_report_callback(&info.pfn_callback(Some(hear)), None).unwrap();
        dispatch(&gpu, &debug_shader("a.comp", "-g", r#"void main() { debugPrintfEXT("hi"); }"#), 1, 1);
        functions.destroy_debug_report_callback(callback, None);
    }
    let expected = "a.comp:1: compute invocation (0, 0, 0): hi".to_owned();
    assert_eq!(*HEARD.lock().unwrap(), [(vk::DebugReportObjectTypeEXT::PIPELINE, expected)]);
}

#[test]
fn executable_properties_give_statistics_and_listings() {
    let extension = ash::khr::pipeline_executable_properties::NAME;
    let gpu = gpu_with(Options { extensions: &[extension], ..Options::default() });
    let functions = ash::khr::pipeline_executable_properties::Device::new(&gpu.instance, &gpu.device);
    let flags =
        vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR | vk::PipelineCreateFlags::CAPTURE_INTERNAL_REPRESENTATIONS_KHR;
    let (data, mut feedback) = (gpu.zeroed_buffer(4), vk::PipelineCreationFeedback::default());
    let mut chain = vk::PipelineCreationFeedbackCreateInfo::default().pipeline_creation_feedback(&mut feedback);
    let code = debug_shader("a.comp", "-g", GATHER);
    let pipeline =
        gpu.try_compute(&code, &[Binding::Storage(&data)], |info| info.flags(flags).push_next(&mut chain)).unwrap();
    assert!(feedback.flags.contains(vk::PipelineCreationFeedbackFlags::VALID) && feedback.duration > 0);
    let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle);
    // SAFETY: the pipeline has one executable, its first five statistics are integers, and each text has its room.
    let (figures, texts) = unsafe {
        let statistics = functions.get_pipeline_executable_statistics(&info).unwrap();
        let figure =
            |it: &vk::PipelineExecutableStatisticKHR| format!("{:?}={}", it.name_as_c_str().unwrap(), it.value.u64);
        let mut listings = functions.get_pipeline_executable_internal_representations(&info).unwrap();
        let mut texts: Vec<_> = listings.iter().map(|listing| vec![0u8; listing.data_size]).collect();
        listings.iter_mut().zip(&mut texts).for_each(|(listing, text)| listing.p_data = text.as_mut_ptr().cast());
        let query = functions.fp().get_pipeline_executable_internal_representations_khr;
        assert_eq!(query(gpu.device.handle(), &info, &mut 4, listings.as_mut_ptr()), vk::Result::SUCCESS);
        listings[1].data_size -= 1;
        assert_eq!(query(gpu.device.handle(), &info, &mut 4, listings.as_mut_ptr()), vk::Result::INCOMPLETE);
        (statistics[..5].iter().map(figure).collect::<String>(), texts)
    };
    assert_contains(&figures, &["\"instructions\"=", "\"spills\"=", "\"gathers\"=", "\"code size\"=", "\"width\"="]);
    for (text, part) in texts.iter().zip(["compiled compute", "data[", "block0", "; a.comp:2: void main()"]) {
        assert_contains(CStr::from_bytes_until_nul(text).unwrap().to_str().unwrap(), &[part]);
    }
}

/// Calls the command of `include/vk_cranepipe.h`, and returns its three counts and the text.
fn pipeline_log(gpu: &Gpu, number: u64, name: Option<&CStr>) -> Result<([u64; 3], String), vk::Result> {
    type Query =
        unsafe extern "system" fn(vk::Device, u64, *const c_char, &mut [u64; 3], &mut usize, *mut u8) -> vk::Result;
    let (device, name, mut info, mut size) =
        (gpu.device.handle(), name.map_or(std::ptr::null(), CStr::as_ptr), [0; 3], 0);
    // SAFETY: the header declares this type, and the text has the room that the first call asked for.
    unsafe {
        let query: Option<Query> =
            std::mem::transmute(gpu.instance.get_device_proc_addr(device, c"vkGetPipelineLogCRANEPIPE".as_ptr()));
        query.unwrap()(device, number, name, &mut info, &mut size, std::ptr::null_mut()).result()?;
        let mut text = vec![0; size];
        query.unwrap()(device, number, name, &mut info, &mut size, text.as_mut_ptr()).result()?;
        Ok((info, CStr::from_bytes_with_nul(&text).unwrap().to_str().unwrap().to_owned()))
    }
}

#[test]
fn the_log_extension_selects_by_name_or_number_and_keeps_failed_pipelines() {
    let gpu = gpu_with(Options { messenger: true, extensions: &[c"VK_CRANEPIPE_pipeline_log"], ..Options::default() });
    let source = r#"layout(local_size_x = 64) in; void main() { debugPrintfEXT("%1000u", gl_GlobalInvocationID.x); }"#;
    let chatty = gpu.compute(&debug_shader("a.comp", "-g", source), &[]);
    gpu.set_name(chatty.handle, c"chatty");
    gpu.run(|cmd| cmd.dispatch(&chatty, [80, 1, 1]));
    assert!(gpu.try_compute(&broken_module(), &[], |info| info).is_err());

    let ([number, held, dropped], text) = pipeline_log(&gpu, 0, Some(c"chatty")).unwrap();
    assert!(dropped > 0 && text.ends_with(" 5119\n"));
    assert_eq!((held, held + dropped), (text.lines().count() as u64, 1 + 5120));
    assert_eq!(pipeline_log(&gpu, number, None).unwrap().1, text);
    assert_contains(&pipeline_log(&gpu, 0, None).unwrap().1, &["error: broken.comp:2"]);
    assert_eq!(pipeline_log(&gpu, 0, Some(c"absent")), Err(vk::Result::ERROR_UNKNOWN));
}

fn fault_description(gpu: &Gpu) -> String {
    let query = ash::ext::device_fault::Device::new(&gpu.instance, &gpu.device).fp().get_device_fault_info_ext;
    let mut info = vk::DeviceFaultInfoEXT::default();
    // SAFETY: the device is lost, and both structures are live.
    assert_eq!(unsafe { query(gpu.device.handle(), &mut Default::default(), &mut info) }, vk::Result::SUCCESS);
    info.description_as_c_str().unwrap().to_str().unwrap().to_owned()
}

#[test]
fn a_timeout_loses_the_device_and_names_the_endless_loop() {
    let source = r#"layout(local_size_x = 32) in; void main() {
        if (gl_GlobalInvocationID.x % 64 == 0) debugPrintfEXT("before");
        for (uint i = 0; i < data[1] + 3; i++)
            while (data[0] == 0)
                for (uint j = 0; j < data[1] + 50; j++) data[2] += j;
    }"#;
    let stderr = in_child(&[("CRANEPIPE_TIMEOUT", "0.3")], || {
        let gpu = gpu_with(Options { extensions: &[ash::ext::device_fault::NAME], ..Options::default() });
        let data = gpu.zeroed_buffer(12);
        let pipeline = gpu.compute(&debug_shader("hang.comp", "-g", source), &[Binding::Storage(&data)]);
        let commands = gpu.record(|cmd| cmd.dispatch(&pipeline, [60_000, 100, 1]));
        assert_eq!(gpu.try_submit(&commands), Err(vk::Result::ERROR_DEVICE_LOST));
        assert_contains(&fault_description(&gpu), &["hang.comp:4: timed out after 0.3 s in this loop"]);
    });
    assert_contains(&stderr, &["(0, 0, 0): before", "error: hang.comp:4: timed out", "4 | while (data[0] == 0)"]);
    assert!(!stderr.contains("(64, 0, 0)"), "a workgroup started after the timeout");
}

#[test]
fn a_timeout_stops_a_long_dispatch_that_has_no_loop() {
    let stderr = in_child(&[("CRANEPIPE_TIMEOUT", "0.3")], || {
        let gpu = gpu();
        let data = gpu.zeroed_buffer(4);
        let code = debug_shader("a.comp", "-g", "void main() { data[0] = 1; }");
        let pipeline = gpu.compute(&code, &[Binding::Storage(&data)]);
        let commands = gpu.record(|cmd| cmd.dispatch(&pipeline, [65_535; 3]));
        assert_eq!(gpu.try_submit(&commands), Err(vk::Result::ERROR_DEVICE_LOST));
    });
    assert_contains(&stderr, &["pipeline 1: error: timed out after 0.3 s in a dispatch"]);
}

#[test]
fn a_timeout_stops_a_long_draw_that_has_no_loop() {
    let stderr = in_child(&[("CRANEPIPE_TIMEOUT", "0.3")], || {
        let (gpu, vertex) = (gpu(), debug_shader("a.vert", "-g", "void main() { gl_Position = vec4(0); }"));
        let pipeline = gpu.graphics(&Graphics::new(&vertex, &[]), &[]);
        assert_eq!(draw_once(&gpu, &pipeline, 3 << 28, 1 << 20), Err(vk::Result::ERROR_DEVICE_LOST));
    });
    assert_contains(&stderr, &["pipeline 1: error: timed out after 0.3 s in a draw"]);
}

#[test]
fn a_timeout_stops_a_fragment_shader_and_spares_loops_that_end() {
    let stderr = in_child(&[("CRANEPIPE_TIMEOUT", "3")], || {
        let gpu = gpu();
        let finite = "void main() { for (uint i = 0; i < data[0] + 5000; i++) data[1] += 2; }";
        assert_eq!(dispatch(&gpu, &debug_shader("a.comp", "-g", finite), 2, 1), [0, 10_000]);
        let vertex = debug_shader(
            "a.vert",
            "-g",
            "void main() { gl_Position = vec4(gl_VertexIndex % 2 * 4 - 1, gl_VertexIndex / 2 * 4 - 1, 0, 1); }",
        );
        let fragment = debug_shader(
            "hang.frag",
            "-g",
            "layout(location = 0) out vec4 color;\nvoid main() { while (data[0] == 0) color += 1; }",
        );
        let data = gpu.zeroed_buffer(4);
        let pipeline = gpu.graphics(&Graphics::new(&vertex, &fragment), &[Binding::Storage(&data)]);
        assert_eq!(draw_once(&gpu, &pipeline, 3, 1), Err(vk::Result::ERROR_DEVICE_LOST));
    });
    assert_contains(&stderr, &["hang.frag:2: timed out after 3 s in this loop, at fragment ("]);
}
