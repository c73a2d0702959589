//! `CRANEPIPE_CHECK`: seeded bugs are reported at their lines, and their corrected twins are silent.

mod race;
mod uninit;

use ash::vk::{self, ShaderStageFlags as Stage};
use cranepipe_client::{Binding, Gpu, Graphics, shader};

use crate::support::*;

const HEAD: &str = "#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_atomic_float : require
layout(local_size_x = 64) in;
#define LOCAL gl_LocalInvocationIndex
#define GLOBAL gl_GlobalInvocationID.x
#define USE(value) if ((value) == 77) debugPrintfEXT(\"!\")
#line 1
";

/// In a shader, `«wrong|right»` is the bug and its correction.
fn twins(source: &str) -> [String; 2] {
    let (before, rest) = source.split_once('«').unwrap();
    let (choices, after) = rest.split_once('»').unwrap();
    let (wrong, right) = choices.split_once('|').unwrap();
    [wrong, right].map(|choice| format!("{before}{choice}{after}"))
}

/// Each case is a shader, and the texts that its one report must have.
fn assert_found(cases: &[(&str, &[&str])]) {
    assert_found_by(cases, |gpu, source| {
        _ = dispatch(gpu, &debug_shader("a.comp", "-g", &format!("{HEAD}{source}")), 128, 2)
    });
}

fn assert_found_by(cases: &[(&str, &[&str])], run: impl Fn(&Gpu, &str)) {
    in_child(&[("CRANEPIPE_CHECK", "all")], || {
        let gpu = listening_gpu();
        let findings = |source: String| {
            run(&gpu, &source);
            texts(&gpu, "CHECK")
        };
        for (source, parts) in cases {
            let [wrong, right] = twins(source).map(findings);
            assert_eq!(wrong.len(), 1, "{source}\n{wrong:#?}");
            assert_contains(&wrong[0], parts);
            assert!(right.is_empty(), "{source}\n{right:#?}");
        }
    });
}

#[test]
fn bounds() {
    assert_found(&[
        (
            "layout(constant_id = 0) const uint N = «1|0»;\nconst uint SKIP = 2 * N;\nvoid main() {\n data[GLOBAL + SKIP] = 1; }",
            &["a.comp:4: out-of-bounds"],
        ),
        (
            "void main() {\n data[GLOBAL + «3|0»] = 1; }",
            &[
                "a.comp:2: out-of-bounds buffer write to data[128]: index 128, size 128",
                "invocation (125, 0, 0) (3 times)",
            ],
        ),
        (
            "struct P { vec4 position; float velocity; }; layout(binding = 0) buffer B { P items[]; } particles;
             void main() { if (GLOBAL == 7 && particles.items[«1031|15»].velocity > 1) debugPrintfEXT(\"fast\"); }",
            &[
                "a.comp:2: out-of-bounds buffer read of particles.items[1031].velocity: index 1031, size 16",
                "(7, 0, 0) (once)",
            ],
        ),
        (
            "shared uint tile[«63|64»]; void main() { tile[LOCAL] = 1; }",
            &["out-of-bounds shared memory write to tile[63]: index 63, size 63", "(2 times)"],
        ),
        (
            "void main() { uint a[2] = uint[](1, 2);\n data[GLOBAL] = a[LOCAL % «3|2»]; }",
            &["a.comp:2: out-of-bounds private read of a[2]: index 2, size 2"],
        ),
        (
            "layout(binding = 0) buffer B { uint word; } many[1]; void main() { if (many[data[0] + «4|0»].word > 0) debugPrintfEXT(\"!\"); }",
            &["many[4].word: index 4, size 1"],
        ),
    ]);
}

#[test]
fn a_cooperative_matrix_is_reported_only_past_the_end_of_its_buffer() {
    in_child(&[("CRANEPIPE_CHECK", "all")], || {
        let gpu = listening_gpu();
        let code = shader::assemble(include_str!("../../../benches/shaders/matmul_cooperative.spvasm"));
        let findings = |lengths: [usize; 3]| {
            let buffers = lengths.map(|length| gpu.buffer(&vec![1f32; length]));
            let pipeline = gpu.compute(&code, &buffers.each_ref().map(Binding::Storage));
            gpu.run(|cmd| {
                cmd.push(&pipeline, &[32u32]);
                cmd.dispatch(&pipeline, [2, 2, 1]);
            });
            assert_eq!(buffers[2].read::<f32>()[0], 32.0);
            texts(&gpu, "CHECK").concat()
        };
        assert_eq!(findings([1024; 3]), "");
        assert_contains(&findings([1024, 1023, 1024]), &["out-of-bounds buffer read"]);
        assert_contains(&findings([1024, 1024, 1023]), &["out-of-bounds buffer write"]);
    });
}

#[test]
fn a_wild_device_address_is_reported_and_not_followed() {
    let source = "#extension GL_EXT_buffer_reference_uvec2 : require
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Words { uint at[]; };
        void main() {
            Words words = Words(uvec2(data[0], data[1])); words.at[data[2]] = 7;
            Words wild = Words(uvec2(16, 0)); wild.at[0] = 7;
        }";
    in_child(&[("CRANEPIPE_CHECK", "bounds")], || {
        let gpu = listening_gpu();
        let target = gpu.zeroed_buffer(16);
        let (address, data) = (gpu.address(&target), gpu.zeroed_buffer(12));
        let pipeline = gpu.compute(&debug_shader("a.comp", "-g", source), &[Binding::Storage(&data)]);
        let run = |index| {
            data.write(&[address as u32, (address >> 32) as u32, index]);
            gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
            texts(&gpu, "CHECK")
        };
        let [first, second, third] = [3, 4, 4].map(run);
        assert_eq!((first.len(), second.len(), third.len()), (1, 1, 0));
        assert_contains(&first[0], &["a.comp:6: out-of-bounds device address write", "0x10 is in no buffer"]);
        assert_contains(&second[0], &["a.comp:5: ", "words.at[4]: byte 16 of its buffer, size 16 bytes"]);
        assert_eq!(target.read::<u32>(), [0, 0, 0, 7]);
    });
}

#[test]
fn wgsl_reports_have_the_sources_names() {
    let source = "@group(0) @binding(0) var<storage, read_write> words: array<u32>; var<workgroup> tile: array<u32, 64>;
        @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) l: u32, @builtin(global_invocation_id) g: vec3u) {
            tile[l] = l; words[g.x] = 0u;";
    let cases = [
        "«storageBarrier|workgroupBarrier»();\n words[g.x] = tile[63u - l]; }",
        "«workgroupBarrier|storageBarrier»();\n tile[l] = words[g.x ^ 32u]; }",
    ]
    .map(|rest| format!("{source}{rest}"));
    let reports = [
        ["a.wgsl:4: data race on shared memory", "tile[..] at a.wgsl:3"],
        ["a.wgsl:4: data race", "words[..] at a.wgsl:3"],
    ];
    assert_found_by(&[(&cases[0], &reports[0]), (&cases[1], &reports[1])], |gpu, source| {
        dispatch(gpu, &debug_wgsl("a.wgsl", source), 128, 2);
    });
}

#[test]
fn a_divergent_barrier_in_tessellation_control() {
    // GLSL cannot say this: in patch 1, only invocations below a limit come to the first of two barriers.
    let source = r#"OpCapability Tessellation
        OpMemoryModel Logical GLSL450
        OpEntryPoint TessellationControl %main "main" %invocation %patch
        OpExecutionMode %main OutputVertices 3
        %file = OpString "a.hlsl"
        OpDecorate %invocation BuiltIn InvocationId
        OpDecorate %patch BuiltIn PrimitiveId
        %void = OpTypeVoid  %function = OpTypeFunction %void  %int = OpTypeInt 32 1  %bool = OpTypeBool
        %input = OpTypePointer Input %int  %invocation = OpVariable %input Input  %patch = OpVariable %input Input
        %zero = OpConstant %int 0  %one = OpConstant %int 1  %workgroup = OpConstant %int 2  %limit = OpConstant %int «2|3»
        %main = OpFunction %void None %function  %start = OpLabel
        %id = OpLoad %int %invocation  %is_low = OpSLessThan %bool %id %limit
        %number = OpLoad %int %patch  %is_one = OpIEqual %bool %number %one  %waits = OpLogicalAnd %bool %is_low %is_one
        OpSelectionMerge %join None  OpBranchConditional %waits %wait %join
        %wait = OpLabel  OpLine %file 3 0  OpControlBarrier %workgroup %workgroup %zero  OpBranch %join
        %join = OpLabel  OpLine %file 4 0  OpControlBarrier %workgroup %workgroup %zero  OpReturn  OpFunctionEnd"#;
    let report = ["a.hlsl:3: only 2 of the patch's 3 invocations reach this barrier", "invocation 0 of patch 1 (once)"];
    assert_found_by(&[(source, &report)], |gpu, source| {
        let (vertex, control) = (debug_shader("a.vert", "-g", "void main() {}"), shader::assemble(source));
        let evaluation = debug_shader("a.tese", "-g", "layout(triangles) in; void main() {}");
        let other_stages =
            &[(Stage::TESSELLATION_CONTROL, &control[..]), (Stage::TESSELLATION_EVALUATION, &evaluation)];
        let graphics =
            Graphics { other_stages, topology: vk::PrimitiveTopology::PATCH_LIST, ..Graphics::new(&vertex, &[]) };
        draw_once(gpu, &gpu.graphics(&graphics, &[]), 60, 1).unwrap();
    });
}

#[test]
fn divergent_barriers() {
    assert_found(&[
        (
            "void main() { if (LOCAL < «40|64»)\n barrier(); data[GLOBAL] = 1; }",
            &["a.comp:2: only 40 of the workgroup's 64 invocations reach this barrier", "(2 times)"],
        ),
        ("void main() { if («LOCAL|gl_WorkGroupID.x» == 1) return;\n barrier(); }", &["a.comp:2: only 63 of"]),
        (
            "void main() { for (uint i = 0; i <= «LOCAL / 32|gl_WorkGroupID.x»; i++)\n barrier(); }",
            &["a.comp:2: only 32 of"],
        ),
        (
            "void main() { for (uint i = 0; i < 2; i++) if (i == «LOCAL / 32|gl_WorkGroupID.x»)\n barrier(); }",
            &["a.comp:2: only 32 of the workgroup's 64 invocations reach this barrier in one round of its loop"],
        ),
        (
            "void main() { for (uint i = 0; i < 3; i++) { barrier(); if (LOCAL < «20|64»)\n barrier(); }\n barrier(); }",
            &["a.comp:2: only 20 of", "(6 times)"],
        ),
    ]);
}

#[test]
fn an_infinity_that_a_select_throws_away_is_not_reported() {
    let infinity: &[&str] = &["a.comp:1: FDiv(1.0, 0.0) makes infinity", "(0, 0, 0) (once)"];
    assert_found(&[
        ("void main() { data[GLOBAL] = uint(mix(0.0, 2 * (1 / float(GLOBAL)), GLOBAL != «1|0»)); }", infinity),
        (
            "void main() { data[GLOBAL] = uint(mix(mix(1 / float(GLOBAL), 3.0, LOCAL == 9), 2.0, LOCAL == «1|0»)); }",
            infinity,
        ),
        (
            "void main() { data[GLOBAL] = uint(mix(1 / vec2(GLOBAL, 1), vec2(0), bvec2(LOCAL == «1|0», LOCAL < 2)).x); }",
            infinity,
        ),
    ]);
}

#[test]
fn nans_infinities_and_division_by_zero() {
    assert_found(&[
        ("void main() { data[GLOBAL] = uint(exp2(«-3|3» * log2(float(LOCAL)))); }", &["Pow(0.0, -3.0) makes infinity"]),
        (
            "void main() { data[GLOBAL] = packHalf2x16(vec2(1, LOCAL + «7e4|6e4»)); }",
            &["PackHalf2x16(70000.0) makes infinity"],
        ),
        (
            "layout(binding = 0) buffer F { float sum; }; void main() { atomicAdd(sum, «1e37|1e30»); }",
            &["AtomicFAdd(", "makes infinity"],
        ),
        (
            "void main() { data[GLOBAL] = uint(subgroupMul(LOCAL + «1e30|1.0»)); }",
            &["GroupNonUniformFMul(1e30) makes infinity"],
        ),
        (
            "void main() {\n float root = sqrt(float(LOCAL) - «1|0»);\n data[GLOBAL] = floatBitsToUint(root * 2 + 1); }",
            &["a.comp:2: Sqrt(-1.0) makes NaN out of finite inputs, in compute invocation (0, 0, 0) (2 times)"],
        ),
        (
            "void main() { data[GLOBAL] = uint((vec2(1, 2) / vec2(1, LOCAL + «0|1»)).y); }",
            &["FDiv(2.0, 0.0) makes infinity"],
        ),
        (
            "void main() { data[GLOBAL] = uint(normalize(vec3(LOCAL, 0, «0|1»)).x); }",
            &["Normalize(0.0, 0.0, 0.0) makes NaN"],
        ),
        (
            "void main() {\n data[GLOBAL] = 100 % (LOCAL ^ «5|64»); }",
            &["a.comp:2: integer division by zero, in compute invocation (5, 0, 0)"],
        ),
    ]);
}

#[test]
fn fragment_shaders_are_checked_and_helper_lanes_are_not() {
    let source = "layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
        void main() { float unset; color = vec4(dFdx(uv), data[uint(gl_FragCoord.x) * 8], gl_FragCoord.y > 2 ? unset : 1); }";
    in_child(&[("CRANEPIPE_CHECK", "all")], || {
        let gpu = listening_gpu();
        draw_covering(&gpu, "", &debug_shader("a.frag", "-g", source), 3, 1);
        let [bounds, unset] = &texts(&gpu, "CHECK")[..] else { panic!("expected two reports") };
        assert_contains(bounds, &["a.frag:2: ", "data[16]: index 16, size 16, in fragment (2, 0) (3 times)"]);
        assert_contains(unset, &["uninitialised unset: its value is written to an output", "fragment (0, 2)"]);
    });
}
