//! Each form of debug information gives lines and names, and none changes the code.

use cranepipe::diag::source::Type;
use cranepipe_client::shader;

use crate::support::*;

const SOURCE: &str = "layout(local_size_x = 4) in;
uint twice(uint x) { return x * 2; }
void main() {
    data[gl_LocalInvocationIndex] = twice(gl_LocalInvocationIndex);
}";

pub fn opencl_module() -> Vec<u32> {
    shader::assemble(include_str!("shaders/opencl_debug_info.spvasm"))
}

#[test]
fn debug_information_leaves_the_code_as_it_is() {
    let gpu = listening_gpu();
    let code_of = |option| {
        assert_eq!(dispatch(&gpu, &debug_shader("a.comp", option, SOURCE), 4, 1), [0, 2, 4, 6]);
        texts(&gpu, "INFO").concat().split(", optimise").next().unwrap().to_owned()
    };
    let [stripped, others @ ..] = ["-g0", "-g", "-gV", "-gVS"].map(code_of);
    assert_eq!(others, [(); 3].map(|()| stripped.clone()));
    assert_contains(&stripped, &["code size"]);
}

#[test]
fn reports_use_the_lines_and_names_of_each_form() {
    in_child(&[("CRANEPIPE_CHECK", "bounds")], || {
        let gpu = listening_gpu();
        let report = |code: &[u32]| {
            assert_eq!(dispatch(&gpu, code, 3, 1), [0, 2, 4]);
            texts(&gpu, "CHECK").concat()
        };
        for option in ["-g", "-gV", "-gVS"] {
            let text = report(&debug_shader("a.comp", option, SOURCE));
            assert_contains(&text, &["a.comp:4: out-of-bounds buffer write to data[3]", ": OpStore %"]);
            assert_eq!(text.contains("4 | data[gl_LocalInvocationIndex] ="), option != "-gV", "{option}: {text}");
        }
        assert_contains(&report(&debug_shader("a.comp", "-g0", SOURCE)), &["<set 0, binding 0>[3]", "at byte 0x"]);
        assert_contains(&report(&opencl_module()), &["pair.hlsl:8: ", "output[3]", "8 | output[id] = pair.second;"]);
    });
}

#[test]
fn embedded_source_may_have_crlf_a_byte_order_mark_and_latin_1() {
    let text = "\u{feff}#version 460\r\n#extension GL_EXT_debug_printf : require\r\nvoid main() { debugPrintfEXT(\"%d\"); } // caf~\r\n";
    let mut code = shader::glsl_with("a.comp", &text.replace('\u{feff}', "   "), &["-g"]);
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(&mut code);
    let start = bytes.windows(11).position(|window| window == b"   #version").unwrap();
    bytes[start..start + text.len()].copy_from_slice(text.as_bytes());
    bytes[start + text.find('~').unwrap()] = 0xe9;
    let gpu = listening_gpu();
    gpu.compute(&code, &[]);
    assert_contains(
        &texts(&gpu, "WARNING").concat(),
        &["a.comp:3: ", "3 | void main() { debugPrintfEXT(\"%d\"); } // café\n"],
    );
}

#[test]
fn a_string_that_is_used_again_and_again_takes_bounded_memory() {
    let uses = |i| {
        format!(
            "%more{i} = OpExtInst %void %set DebugSourceContinued %long
            %local{i} = OpExtInst %void %set DebugLocalVariable %long %void %source %void %void %void %void\n"
        )
    };
    let words = shader::assemble(&format!(
        "%set = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\" %name = OpString \"a\" %long = OpString \"{}\"
        %void = OpTypeVoid %source = OpExtInst %void %set DebugSource %name %long {}",
        "x".repeat(50_000),
        (0..100).map(uses).collect::<String>()
    ));
    let source = cranepipe::spirv::debug_info::source(words[..].into());
    let names: usize = source.model().variables.values().map(|variable| variable.name.len()).sum();
    assert!((100_000..=8 * size_of_val(&words[..])).contains(&(source.model().files[0].text.len() + names)));
}

#[test]
fn an_array_of_forward_pointers_has_a_shape_and_a_structure_that_holds_itself_has_none() {
    let words = shader::assemble(
        "OpTypeForwardPointer %1 PhysicalStorageBuffer %2 = OpTypeRuntimeArray %1 %3 = OpTypeStruct %2
        %1 = OpTypePointer PhysicalStorageBuffer %3 %4 = OpTypeStruct %4",
    );
    let source = cranepipe::spirv::debug_info::source(words.into());
    let shapes = [1, 2, 4].map(|id| source.model().types.get(&id));
    assert!(
        matches!(shapes, [Some(Type::Pointer { pointee: 3 }), Some(Type::Array { element: 1 }), Some(Type::Opaque)]),
        "{shapes:?}"
    );
}
