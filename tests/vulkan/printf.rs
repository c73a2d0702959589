//! `debugPrintfEXT`: formats, order, and where records go.

use std::fs;

use ash::vk::{self, Handle};
use cranepipe_client::{Binding, Options};

use crate::support::*;

fn records(source: &str, groups: u32) -> Vec<String> {
    let gpu = listening_gpu();
    dispatch(&gpu, &debug_shader("a.comp", "-g", source), 16, groups);
    texts(&gpu, "PRINTF")
}

#[test]
fn a_record_has_its_line_its_invocation_and_its_arguments() {
    let source = r#"#extension GL_ARB_gpu_shader_int64 : require
        void main() { debugPrintfEXT("%ld %x %g|%5.1v2f|%-3d|%%", -42l, 255u, 1e300lf, vec2(1, -2), true); }"#;
    assert_eq!(records(source, 1), ["a.comp:2: compute invocation (0, 0, 0): -42 ff 1e+300|  1.0,  -2.0|1  |%"]);
}

#[test]
fn nothing_is_dropped_and_the_order_is_by_workgroup_subgroup_and_program() {
    let source = r#"layout(local_size_x = 64) in; void main() {
        debugPrintfEXT("a%u", gl_GlobalInvocationID.x); barrier(); debugPrintfEXT("b%u", gl_GlobalInvocationID.x); }"#;
    let subgroup = |first: u32| {
        ["a", "b"].into_iter().flat_map(move |tag| (first..first + 16).map(move |id| format!("{tag}{id}")))
    };
    let expected: Vec<_> = (0..65_536).step_by(16).flat_map(subgroup).collect();
    let printed = records(source, 1024);
    assert_eq!(printed.len(), 131_072);
    assert!(printed.iter().map(|record| record.rsplit(' ').next().unwrap()).eq(&expected));
}

#[test]
fn a_bad_format_is_a_warning_and_control_characters_stay_text() {
    let gpu = listening_gpu();
    let source = r#"void main() { debugPrintfEXT("%s %d", 1, 2.5); debugPrintfEXT("\x1b[2J\r"); }"#;
    dispatch(&gpu, &debug_shader("a.comp", "-g", source), 1, 1);
    let all = texts(&gpu, "").join("\n");
    assert_contains(
        &all,
        &["a.comp:1: printf format \"%s %d\": %s is not a conversion", ": %s %d 1 2.5", r": \u{1b}[2J\r"],
    );
}

#[test]
fn records_name_their_pipeline() {
    let gpu = listening_gpu();
    let pipeline = gpu.compute(&debug_shader("a.comp", "-g0", r#"void main() { debugPrintfEXT("hi"); }"#), &[]);
    gpu.set_name(pipeline.handle, c"greeter");
    gpu.take_messages();
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    let [message] = &gpu.take_messages()[..] else { panic!("expected one message") };
    assert_eq!(message.severity, vk::DebugUtilsMessageSeverityFlagsEXT::INFO);
    assert_eq!(message.objects, [(pipeline.handle.as_raw(), "greeter".to_owned())]);
}

#[test]
fn every_stage_prints_in_order_of_primitives_and_helper_lanes_do_not() {
    let gpu = listening_gpu();
    let fragment = r#"layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        void main() { color = vec4(dFdx(uv), 0, 1); debugPrintfEXT("%d", gl_PrimitiveID); }"#;
    draw_covering(&gpu, r#"debugPrintfEXT("v");"#, &debug_shader("a.frag", "-g", fragment), 3, 2);
    let vertices = (0..6).map(|vertex| format!("cover.vert:1: vertex {vertex} of instance 0: v"));
    let fragments = (0..18).map(|n| format!("a.frag:2: fragment ({}, {}): {}", n % 3, n / 3 % 3, n / 9));
    assert_eq!(texts(&gpu, "PRINTF"), vertices.chain(fragments).collect::<Vec<_>>());
}

/// Runs two pipelines, which print "one" and "two", with no messenger.
fn print_from_two_pipelines() {
    let gpu = gpu();
    let data = gpu.zeroed_buffer(4);
    for (word, name) in [("one", c"../first"), ("two", c"second")] {
        let code = debug_shader("a.comp", "-g", &format!(r#"void main() {{ debugPrintfEXT("{word}"); }}"#));
        let pipeline = gpu.compute(&code, &[Binding::Storage(&data)]);
        gpu.set_name(pipeline.handle, name);
        gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    }
}

#[test]
fn with_no_messenger_records_go_to_stderr_and_nothing_else_does() {
    assert_eq!(
        in_child(&[], print_from_two_pipelines),
        "cranepipe: pipeline 1 \"../first\": printf: a.comp:1: compute invocation (0, 0, 0): one\n\
         cranepipe: pipeline 2 \"second\": printf: a.comp:1: compute invocation (0, 0, 0): two\n"
    );
}

#[test]
fn each_pipeline_of_each_process_has_its_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let variables = [("CRANEPIPE_LOG", folder.path().to_str().unwrap())];
    let stderr = in_child(&variables, print_from_two_pipelines) + &in_child(&variables, print_from_two_pipelines);
    let mut files: Vec<_> = fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    assert_eq!((files.len(), stderr.as_str()), (4, ""));
    for (files, (stem, word)) in files.chunks(2).zip([("pipeline-1-___first.", "one"), ("pipeline-2-second.", "two")]) {
        for file in files {
            let text = fs::read_to_string(file).unwrap();
            assert!(file.file_name().unwrap().to_str().unwrap().starts_with(stem), "{file:?}");
            assert!(text.ends_with(&format!("{word}\n")) && text.matches("printf:").count() == 1, "{text}");
        }
    }
}

#[test]
fn a_folder_that_cannot_be_written_gives_one_message_and_records_on_stderr() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let stderr = in_child(&[("CRANEPIPE_LOG", file.path().to_str().unwrap())], print_from_two_pipelines);
    assert_eq!(["cannot write to", "printf:"].map(|text| stderr.matches(text).count()), [1, 2], "{stderr}");
}

#[test]
fn records_of_a_librarys_shader_belong_to_the_pipeline_that_links_it() {
    let extensions = &[ash::khr::pipeline_library::NAME, ash::ext::graphics_pipeline_library::NAME];
    let gpu = gpu_with(Options { messenger: true, extensions, ..Options::default() });
    let code = debug_shader("a.vert", "-g", r#"void main() { debugPrintfEXT("hi"); gl_PointSize = 1; }"#);
    let mut pipeline = gpu.without_handle(vk::PipelineBindPoint::GRAPHICS, &[]);
    let (stages, vertex_input, assembly) =
        ([gpu.stage(vk::ShaderStageFlags::VERTEX, &code).unwrap()], Default::default(), Default::default());
    let raster = vk::PipelineRasterizationStateCreateInfo::default().rasterizer_discard_enable(true).line_width(1.0);
    let create = |info: vk::GraphicsPipelineCreateInfo| {
        // SAFETY: everything that `info` points at outlives the call.
        let created = unsafe {
            gpu.device.create_graphics_pipelines(vk::PipelineCache::null(), &[info.layout(pipeline.layout)], None)
        };
        gpu.own(created.unwrap()[0], ash::Device::destroy_pipeline)
    };
    let mut parts =
        vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(vk::GraphicsPipelineLibraryFlagsEXT::from_raw(0b11));
    let info = vk::GraphicsPipelineCreateInfo::default().flags(vk::PipelineCreateFlags::LIBRARY_KHR).stages(&stages);
    let info = info.vertex_input_state(&vertex_input).input_assembly_state(&assembly).rasterization_state(&raster);
    let libraries = [create(info.push_next(&mut parts))];
    let mut linked = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
    pipeline.handle = create(vk::GraphicsPipelineCreateInfo::default().push_next(&mut linked));
    draw_once(&gpu, &pipeline, 1, 1).unwrap();
    let record = gpu.take_messages().pop().unwrap();
    assert_eq!(
        (record.text.as_str(), record.objects[0].0),
        ("a.vert:1: vertex 0 of instance 0: hi", pipeline.handle.as_raw())
    );
}
