//! The race checker.

use super::*;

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
            "layout(binding = 0) coherent buffer C { uint total; }; void main() { «total += GLOBAL|atomicAdd(total, 1)»; }",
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
fn a_barrier_orders_only_the_memory_that_it_or_a_fence_before_it_names() {
    assert_found(&[
        (
            "shared uint tile[64]; void main() { tile[LOCAL] = 0; barrier(); tile[LOCAL] = LOCAL;
             controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemantics«Buffer|Shared», gl_SemanticsAcquireRelease);
             data[GLOBAL] = tile[63 - LOCAL]; }",
            &["a.comp:3: data race on shared memory, which the barrier between the accesses does not cover"],
        ),
        (
            "void main() { if (LOCAL == 0) { «memoryBarrierBuffer(); data[GLOBAL] = 1|data[GLOBAL] = 1; memoryBarrierBuffer()»; }
             barrier(); USE(data[GLOBAL & 64]); }",
            &["a.comp:2: data race on a buffer", "write to data[..] at a.comp:1"],
        ),
        (
            "void main() { data[GLOBAL] = 1; «subgroupMemoryBarrier|groupMemoryBarrier»(); barrier();\n USE(data[GLOBAL ^ 32]); }",
            &["a.comp:2: data race on a buffer"],
        ),
    ]);
}

#[test]
fn atomics_order_only_what_is_released_and_acquired_through_one_word() {
    let race: &[&str] = &["a.comp:2: data race", "at a.comp:1"];
    assert_found(&[
        (
            "void main() { if (GLOBAL == 0) { data[9] = 5; memoryBarrier(); atomicExchange(data[0], 1); }
             if (GLOBAL == 64 && atomicOr(«data[1], 0) == 0|data[0], 0) == 1») { memoryBarrier(); USE(data[9]); } }",
            race,
        ),
        (
            "shared bool is_last; void main() {  if (LOCAL == 63) data[GLOBAL] = 1; memoryBarrierBuffer(); «|barrier();» if (LOCAL == 0) is_last = atomicAdd(data[0], 1) == 1;
             barrier(); if (is_last && LOCAL == 5) { memoryBarrierBuffer(); USE(data[GLOBAL ^ 64 | 63]); } }",
            race,
        ),
        (
            "void main() { if (GLOBAL == 0) { data[9] = 5; «groupMemoryBarrier|memoryBarrier»(); atomicExchange(data[0], 1); }
             if (GLOBAL == 64) { while (atomicOr(data[0], 0) == 0); memoryBarrier(); USE(data[9]); } }",
            race,
        ),
        (
            "void main() { if (GLOBAL == 0) { data[9] = 5; atomicStore(data[0], 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease); }
             if (GLOBAL == 64) { while (atomicLoad(data[0], gl_ScopeDevice, «0, 0|gl_StorageSemanticsBuffer, gl_SemanticsAcquire») == 0); USE(data[9]); } }",
            race,
        ),
        (
            "void main() { if (GLOBAL == 0) { data[9] = 5; memoryBarrier(); atomicExchange(data[0], 1); }
             if (GLOBAL == 20 && atomicOr(data[0], 0) == 1) { «|memoryBarrier();» atomicExchange(data[1], 1); } if (GLOBAL == 64) { while (atomicOr(data[1], 0) == 0); memoryBarrier(); USE(data[9]); } }",
            race,
        ),
        (
            "shared uint flag, value; void main() { if (LOCAL == 0) flag = 0; barrier(); if (LOCAL == 0) { value = 1; memoryBarrier«Buffer|Shared»(); atomicExchange(flag, 1); }
             if (LOCAL == 40 && atomicOr(flag, 0) == 1) { memoryBarrierShared(); USE(value); } }",
            race,
        ),
        (
            "void main() { if (LOCAL == 0) { «atomicOr(data[0], 1)|while (atomicExchange(data[0], 1) == 1)»; memoryBarrier();
             data[1] = GLOBAL; memoryBarrier(); atomicExchange(data[0], 0); } }",
            &["a.comp:2: data race on a buffer"],
        ),
    ]);
}

#[test]
fn atomics_race_outside_their_scope() {
    assert_found(&[
        (
            "void main() { atomicAdd(data[«0|gl_WorkGroupID.x»], 1u, gl_ScopeWorkgroup, 0, 0); }",
            &["a.comp:1: data race on a buffer, for which Workgroup scope is too narrow"],
        ),
        (
            "void main() { atomicAdd(data[0], 1u);
             if (GLOBAL == 9) USE(atomicLoad(data[0], gl_Scope«Workgroup|Device», 0, 0) >> 9); }",
            &["a.comp:2: data race on a buffer, for which Workgroup scope is too narrow", "at a.comp:1"],
        ),
        (
            "shared uint sums[4]; void main() { if (LOCAL < 4) sums[LOCAL] = 0; barrier();
             atomicAdd(sums[«0|gl_SubgroupID»], 1u, gl_ScopeSubgroup, 0, 0); }",
            &["a.comp:2: data race on shared memory, for which Subgroup scope is too narrow"],
        ),
    ]);
}

#[test]
fn volatile_accesses_race_unless_the_shader_waits_on_them() {
    assert_found(&[(
        "layout(binding = 0) volatile buffer V { uint flag; }; void main() { if (GLOBAL == 0) flag = 1;
         if (GLOBAL == 64) { «USE(flag)|while (flag == 0)»; } }",
        &["a.comp:2: data race on a buffer"],
    )]);
}

#[test]
fn shadow_memory_goes_with_the_last_pipeline() {
    // A word in each of 8192 pages, which take 64 MiB.
    let code = debug_shader("a.comp", "-g0", "void main() { data[gl_WorkGroupID.x * 1024] = 1; }");
    in_child(&[("CRANEPIPE_CHECK", "race"), ("CRANEPIPE_THREADS", "1"), ("MALLOC_ARENA_MAX", "1")], || {
        let before = heap();
        dispatch(&gpu(), &code, 8192 * 1024, 8192);
        assert!(heap() < before + (32 << 20), "{before} bytes, then {}", heap());
    });
}
