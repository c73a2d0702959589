//! Modules that are damaged, unsupported or past a limit are refused with a reason, and never panic.

use std::fmt::Write;
use std::sync::Arc;

use cranepipe::ir::shader::Stage;
use cranepipe::ir::{AccessFlags, Form, Op, Shader, verify};
use cranepipe::spirv::{self, ErrorKind};
use cranepipe_client::shader;

use crate::support::{compute_shader, listening_gpu};

fn translate(words: &[u32], stage: Stage) -> spirv::Result<Shader> {
    spirv::translate_with(&Arc::from(words), "main", stage, &Default::default(), Default::default())
}

/// A compute module with more declarations, a body for `main`, and functions after it.
fn module(declarations: &str, body: &str, functions: &str) -> Vec<u32> {
    shader::assemble(&format!(
        "OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %bool = OpTypeBool
        %true = OpConstantTrue %bool {declarations}
        %main = OpFunction %void None %fn %entry = OpLabel {body} OpReturn OpFunctionEnd {functions}"
    ))
}

fn refusal(words: &[u32]) -> (ErrorKind, String) {
    let error = translate(words, Stage::Compute).expect_err("the module was accepted");
    (error.kind, error.message)
}

#[test]
fn recursion_is_refused() {
    let (kind, message) = refusal(&module("", "%r = OpFunctionCall %void %main", ""));
    assert!(kind == ErrorKind::Malformed && message.contains("recursive"), "{message}");
}

#[test]
fn exponential_inlining_is_refused() {
    let mut functions = String::from("%f40 = OpFunction %void None %fn %l40 = OpLabel OpReturn OpFunctionEnd\n");
    for level in 0..40 {
        let calls = ["a", "b"].map(|name| format!("%{name}{level} = OpFunctionCall %void %f{}", level + 1)).join(" ");
        let padding = "OpNop ".repeat(200);
        writeln!(
            functions,
            "%f{level} = OpFunction %void None %fn %l{level} = OpLabel {calls} {padding} OpReturn OpFunctionEnd"
        )
        .unwrap();
    }
    assert_eq!(refusal(&module("", "%r = OpFunctionCall %void %f0", &functions)).0, ErrorKind::TooLarge);
}

#[test]
fn a_huge_private_array_is_refused() {
    let declarations =
        "%n = OpConstant %uint 1073741824 %array = OpTypeArray %uint %n %p = OpTypePointer Function %array";
    let (kind, message) = refusal(&module(declarations, "%v = OpVariable %p Function", ""));
    assert!(kind == ErrorKind::TooLarge && message.contains("private"), "{message}");
}

#[test]
fn reading_a_huge_null_value_again_and_again_is_refused() {
    let declarations = "%n = OpConstant %uint 200000 %array = OpTypeArray %uint %n %null = OpConstantNull %array";
    let body: String = (0..1000).map(|i| format!("%x{i} = OpCompositeExtract %uint %null {i}\n")).collect();
    assert_eq!(refusal(&module(declarations, &body, "")).0, ErrorKind::TooLarge);
}

fn nested_ifs(depth: usize) -> Vec<u32> {
    let open = (0..depth)
        .map(|i| format!("OpSelectionMerge %m{i} None OpBranchConditional %true %t{i} %m{i} %t{i} = OpLabel\n"));
    let close = (0..depth).rev().map(|i| format!("OpBranch %m{i} %m{i} = OpLabel\n"));
    module("", &open.chain(close).collect::<String>(), "")
}

#[test]
fn deep_nesting_fits_a_small_stack_or_is_refused() {
    let modules = [1023, 5000].map(nested_ifs);
    let outcomes = move || modules.map(|words| translate(&words, Stage::Compute).err().map(|error| error.kind));
    let thread = std::thread::Builder::new().stack_size(256 << 10).spawn(outcomes).unwrap();
    assert_eq!(thread.join().unwrap(), [None, Some(ErrorKind::TooLarge)]);
}

#[test]
fn an_unsupported_capability_is_named_with_its_instruction() {
    let gpu = listening_gpu();
    let mut words = compute_shader("void main() {}");
    words.splice(5..5, [2 << 16 | 17, 4472]);
    assert!(gpu.try_compute(&words, &[], |info| info).is_err());
    let text: String = gpu.take_messages().into_iter().map(|message| message.text).collect();
    assert!(text.contains("capability RayQueryKHR") && text.contains("0x14: OpCapability RayQueryKHR"), "{text}");
}

const FRAGMENT: &str = "#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(binding = 0) buffer Data { mat3 m; uint n; vec4 items[]; };
layout(binding = 1) uniform sampler2DArrayShadow maps[2];
layout(binding = 2, r32ui) uniform uimage2D counts;
layout(location = 0) in vec4 inputs[2];
layout(location = 0) out vec4 color;
struct Pair { float a[3]; ivec2 b; };
float pick(Pair p, uint i) { switch (i) { case 0: p.b.x++; case 1: return p.a[i]; default: break; } return p.b[i]; }
void main() {
    Pair p = Pair(float[](1, 2, inputs[n].x), ivec2(gl_FragCoord.xy));
    for (uint i = 0; i < items.length() && n != 3; i++) {
        if (atomicAdd(n, imageAtomicMax(counts, p.b, i)) > 9) discard;
        color.xyz += inverse(m) * refract(items[i].xyz, dFdx(color.xyz), subgroupAdd(pick(p, i)));
    }
    color.w = texture(maps[n], inputs[1]) + unpackHalf2x16(bitfieldExtract(n, 1, 20)).x;
}";

#[test]
fn damaged_modules_give_an_error_or_valid_ir() {
    let original = shader::glsl("frag", FRAGMENT);
    assert!(translate(&original, Stage::Fragment).is_ok());
    assert!((0..original.len()).step_by(37).all(|length| translate(&original[..length], Stage::Fragment).is_err()));
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..1000 {
        let (mut words, at) = (original.clone(), random.usize(5..original.len()));
        words[at] = match random.u8(..3) {
            0 => random.u32(..original[3]),
            1 => words[at] ^ 1 << random.u32(..32),
            _ => original[random.usize(..original.len())],
        };
        if let Ok(shader) = translate(&words, Stage::Fragment) {
            assert_eq!(verify(&shader.function, Form::Loose), Ok(()), "word {at} set to {}", words[at]);
        }
    }
}

#[test]
fn an_array_of_structures_is_captured_element_after_element() {
    let code = shader::assemble(
        "OpCapability Shader OpCapability TransformFeedback OpMemoryModel Logical GLSL450
        OpEntryPoint Vertex %main \"main\" %pairs OpExecutionMode %main Xfb
        OpMemberDecorate %pair 1 Offset 4 OpDecorate %pairs Location 0
        OpDecorate %pairs XfbBuffer 0 OpDecorate %pairs XfbStride 24 OpDecorate %pairs Offset 8
        %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %two = OpConstant %uint 2
        %pair = OpTypeStruct %uint %uint %array = OpTypeArray %pair %two %pointer = OpTypePointer Output %array
        %pairs = OpVariable %pointer Output
        %main = OpFunction %void None %fn %entry = OpLabel OpReturn OpFunctionEnd",
    );
    let captures = translate(&code, Stage::Vertex).unwrap().captures;
    assert_eq!(Vec::from_iter(captures.iter().map(|capture| capture.offset)), [8, 12, 16, 20]);
}

#[test]
fn a_variable_pointer_stays_coherent() {
    let is_volatile = |decoration: &str| {
        let declarations = format!(
            "{decoration} %zero = OpConstant %uint 0 %block = OpTypeStruct %uint %to_word = OpTypePointer StorageBuffer %uint
            %to_block = OpTypePointer StorageBuffer %block %a = OpVariable %to_block StorageBuffer"
        );
        let body = "%p = OpAccessChain %to_word %a %zero %q = OpSelect %to_word %true %p %p %x = OpLoad %uint %q";
        let function = translate(&module(&declarations, body, ""), Stage::Compute).unwrap().function;
        function.contains(|op| matches!(op, Op::Load(access) if access.flags.contains(AccessFlags::VOLATILE)))
    };
    assert_eq!(
        ["", "OpDecorate %a Coherent", "OpMemberDecorate %block 0 Volatile"].map(is_volatile),
        [false, true, true]
    );
}

#[test]
fn the_address_of_a_coherent_member_stays_coherent() {
    let is_volatile = |decoration: &str| {
        let declarations = format!(
            "{decoration} OpDecorate %block Block OpMemberDecorate %block 0 Offset 0 %zero = OpConstant %uint 0
            %long = OpTypeInt 64 0 %address = OpConstant %long 4096 %block = OpTypeStruct %uint
            %to_word = OpTypePointer PhysicalStorageBuffer %uint %to_block = OpTypePointer PhysicalStorageBuffer %block"
        );
        let body = "%a = OpConvertUToPtr %to_block %address %p = OpAccessChain %to_word %a %zero
            %q = OpSelect %to_word %true %p %p %x = OpLoad %uint %q Aligned 4";
        let function = translate(&module(&declarations, body, ""), Stage::Compute).unwrap().function;
        function.contains(|op| matches!(op, Op::Load(access) if access.flags.contains(AccessFlags::VOLATILE)))
    };
    assert_eq!(["", "OpMemberDecorate %block 0 Coherent"].map(is_volatile), [false, true]);
}
