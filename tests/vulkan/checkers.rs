//! `CRANEPIPE_CHECK`: seeded bugs are reported at their lines, and their corrected twins are silent.

use cranepipe_client::{Binding, Gpu};

use crate::support::*;

const HEAD: &str = "#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
#define LOCAL gl_LocalInvocationIndex
#define GLOBAL gl_GlobalInvocationID.x
#line 1
";

/// In a shader, `«wrong|right»` is the bug and its correction.
fn twins(source: &str) -> [String; 2] {
    let (before, rest) = source.split_once('«').unwrap();
    let (choices, after) = rest.split_once('»').unwrap();
    let (wrong, right) = choices.split_once('|').unwrap();
    [wrong, right].map(|choice| format!("{HEAD}{before}{choice}{after}"))
}

fn findings(gpu: &Gpu, source: &str) -> Vec<String> {
    dispatch(gpu, &debug_shader("a.comp", "-g", source), 128, 2);
    texts(gpu, "CHECK")
}

/// Each case is a shader, and the texts that its one report must have.
fn assert_found(cases: &[(&str, &[&str])]) {
    in_child(&[("CRANEPIPE_CHECK", "all")], || {
        let gpu = listening_gpu();
        for (source, parts) in cases {
            let [wrong, right] = twins(source).map(|source| findings(&gpu, &source));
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
fn races_in_shared_memory() {
    assert_found(&[
        (
            "shared uint tile[64]; void main() { tile[LOCAL] = LOCAL; if (LOCAL % 16 < «4|16») subgroupBarrier();\n data[GLOBAL] = tile[LOCAL ^ 15]; }",
            &["a.comp:2: data race"],
        ),
        (
            "shared uint count; void main() { count = «LOCAL|0»; barrier(); data[GLOBAL] = count; }",
            &["a.comp:1: data race"],
        ),
        (
            "shared uint tile[64]; void main() { tile[LOCAL] = 0; barrier();\n tile[LOCAL] = LOCAL; «|barrier();»\n data[GLOBAL] = tile[63 - LOCAL]; }",
            &[
                "a.comp:3: data race on shared memory",
                "write to tile[..] at a.comp:2, in compute invocation (",
                "this read of tile",
            ],
        ),
        (
            "shared uint tile[64]; void main() {\n tile[LOCAL] = LOCAL; «|subgroupBarrier();»\n data[GLOBAL] = tile[LOCAL ^ 1]; }",
            &["a.comp:3: data race", "at a.comp:2"],
        ),
        (
            "shared uint tile[64]; void main() { tile[LOCAL] = 0; barrier();\n data[GLOBAL] = tile[LOCAL ^ 16]; «subgroupBarrier|barrier»();\n tile[LOCAL] = 1; }",
            &["a.comp:3: data race", "read of tile[..] at a.comp:2"],
        ),
        (
            "shared uint sum; void main() { if (LOCAL == 0) sum = 0; barrier(); atomicAdd(sum, 1); «|barrier();»\n if (LOCAL == 0) data[GLOBAL] = sum; }",
            &["a.comp:2: data race", "atomic write to sum at a.comp:1"],
        ),
        (
            "shared uint8_t bytes[64]; void main() { bytes[LOCAL / «2|1»] = uint8_t(LOCAL); }",
            &["a.comp:1: data race on shared memory"],
        ),
    ]);
}

#[test]
fn races_in_buffers() {
    assert_found(&[
        (
            "void main() { data[GLOBAL] = 1; «|memoryBarrierBuffer();» barrier();\n if (data[GLOBAL ^ 32] > 1) debugPrintfEXT(\"!\"); }",
            &["a.comp:2: data race on a buffer"],
        ),
        (
            "layout(binding = 0) coherent buffer C { uint total; }; void main() { «total = GLOBAL|atomicAdd(total, 1)»; }",
            &["a.comp:1: data race on a buffer"],
        ),
        (
            "void main() { data[«LOCAL|GLOBAL»] = GLOBAL; }",
            &["a.comp:1: data race on a buffer", "(0, 0, 0)", "(64, 0, 0)"],
        ),
        (
            "void main() { data[GLOBAL] = 1; memoryBarrierBuffer(); barrier();\n if (data[GLOBAL ^ «64|32»] > 1) debugPrintfEXT(\"!\"); }",
            &["a.comp:2: data race on a buffer", "write to data[..] at a.comp:1"],
        ),
        (
            "void main() { if (GLOBAL == 0) { data[1] = 5; «|memoryBarrierBuffer();» atomicExchange(data[0], 1); }
             if (GLOBAL == 64) { while (atomicOr(data[0], 0) == 0); memoryBarrierBuffer(); data[2] = data[1]; } }",
            &["a.comp:2: data race on a buffer", "write to data[..] at a.comp:1"],
        ),
    ]);
}

#[test]
fn uninitialised_reads() {
    assert_found(&[
        (
            "shared uint sum; void main() { sum = 0; barrier(); uint x«| = 0»; if (LOCAL > 3) x = 1;\n atomicAdd(sum, x); }",
            &["a.comp:2: read of uninitialised x"],
        ),
        (
            "shared uint last; void main() { «|last = 0;» barrier();\n data[GLOBAL] = atomicExchange(last, 1); }",
            &["a.comp:2: read of uninitialised last"],
        ),
        (
            "void main() { uint sum«| = 0»; for (uint i = 0; i < LOCAL; i++)\n sum += i;\n data[GLOBAL] = LOCAL > 0 ? sum : 0; }",
            &["a.comp:2: read of uninitialised sum: its value is written to a buffer at a.comp:3"],
        ),
        (
            "shared uint tile[64]; void main() { if (LOCAL < «60|64») tile[LOCAL] = 1; barrier();\n uint x = tile[63 - LOCAL];\n if (x > 0) data[GLOBAL] = 1; }",
            &["a.comp:2: read of uninitialised tile[..]: its value decides a branch at a.comp:3", "(8 times)"],
        ),
        (
            "struct S { uint a, b; }; void main() { S s; s.a = GLOBAL;\n S copy = s; data[copy.«b|a» % 128 | GLOBAL] = 1; }",
            &["a.comp:2: read of uninitialised s.b: its value is used in an address"],
        ),
        (
            "void main() { uint x; if (LOCAL < 8) x = 1; bool set = LOCAL < «9|8»;\n data[GLOBAL] = subgroupAdd(set && x > 0 ? 1 : 0); }",
            &["a.comp:2: read of uninitialised x"],
        ),
        (
            "shared uint count; void main() { «|if (LOCAL == 0) count = 0;» barrier(); atomicAdd(count, 1); barrier();\n data[GLOBAL] = count; }",
            &["a.comp:2: read of uninitialised count"],
        ),
    ]);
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
    ]);
}

#[test]
fn nans_infinities_and_division_by_zero() {
    assert_found(&[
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
