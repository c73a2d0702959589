//! What shaders compute: control flow, layouts, pointers, bounds and subgroup operations.

use cranepipe_client::Binding::Storage;
use cranepipe_client::shader;

use crate::support::*;

/// Runs `body` on sixteen lanes, with `i` as the lane and `x` as a copy of it that the compiler cannot see through.
/// Returns what each lane leaves in `x`.
fn per_lane(declarations: &str, body: &str) -> Vec<u32> {
    let source = format!(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_clustered : require
        #extension GL_KHR_shader_subgroup_shuffle : require
        #extension GL_KHR_shader_subgroup_ballot : require
        layout(local_size_x = 16) in;
        {declarations}
        void main() {{ uint i = gl_LocalInvocationIndex, x = data[i]; {body} data[i] = x; }}"
    );
    run_on_words(&source, &lanes(|lane| lane), [1; 3])
}

fn lanes(value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..16).map(value).collect()
}

#[test]
fn switches_fall_through_break_and_continue() {
    let body = "uint sum = 0;
        for (uint k = 0; k < 3; k++) {
            switch ((x + k) % 6) { case 4: sum += 1; default: sum += 10; case 1: sum += 100; break; case 2: continue; case 0: break; }
            sum += 1000;
        }
        x = sum;";
    let round = |case: u32| [1000, 1100, 0, 1110, 1111, 1110][case as usize % 6];
    assert_eq!(per_lane("", body), lanes(|x| (x..x + 3).map(round).sum()));
}

#[test]
fn calls_return_from_inside_loops_and_write_their_arguments() {
    let function =
        "uint root(uint x, out uint tries) { for (tries = 0;; tries++) if (tries * tries >= x) return tries * 2; }";
    let expected = lanes(|x| f64::from(x).sqrt().ceil() as u32 * 3);
    assert_eq!(per_lane(function, "uint tries; x = root(x, tries); x += tries;"), expected);
}

#[test]
fn wild_indices_read_zero_and_write_nothing() {
    let body = "uint wild = (x + 1) << 30 | x, own[4][2] = {{1, 2}, {3, 4}, {5, 6}, {7, 8}};
        common_words[i] = 9;
        barrier();
        if (x < 3) { own[wild][0] = 0; own[0][x + 2] = 0; common_words[wild] = 0; data[wild] = 99; }
        barrier();
        x = x < 3 ? own[wild][1] + own[1][x + 2] + common_words[wild] + data[wild] : own[x & 3][0] + common_words[x - 3];";
    let expected = lanes(|x| if x < 3 { 0 } else { (x & 3) * 2 + 1 + 9 });
    assert_eq!(per_lane("shared uint common_words[16];", body), expected);
}

#[test]
fn subgroup_operations_see_only_active_lanes() {
    let odd = |range: std::ops::Range<u32>| range.filter(|lane| lane % 2 == 1).sum::<u32>();
    let of_odd_lanes = |expression: &str| per_lane("", &format!("if (x % 2 == 1) x = {expression}; else x = 0;"));
    assert_eq!(of_odd_lanes("subgroupAdd(x)"), lanes(|x| x % 2 * odd(0..16)));
    assert_eq!(of_odd_lanes("subgroupExclusiveAdd(x)"), lanes(|x| x % 2 * odd(0..x)));
    assert_eq!(of_odd_lanes("uint(subgroupClusteredMin(float(x), 4))"), lanes(|x| x % 2 * (x / 4 * 4 + 1)));
    assert_eq!(
        of_odd_lanes("subgroupShuffleXor(x, 6) + subgroupBallot(x > 8).x"),
        lanes(|x| x % 2 * ((x ^ 6) + 0xaa00))
    );
}

#[test]
fn narrow_and_wide_types_wrap_at_their_own_size() {
    let body =
        "x = uint(uint8_t(x) * uint8_t(50)) + uint(int16_t(x << 12) >> 12) + uint((uint64_t(x) << 40) / 3 >> 32);";
    let expected = |x: u32| (x * 50 % 256 + (x << 8) / 3).wrapping_add(((x << 12) as i16 >> 12) as u32);
    assert_eq!(per_lane("", body), lanes(expected));
}

#[test]
fn floats_saturate_to_narrow_unsigned_integers() {
    let expected = lanes(|x| (x as i32 * 30 - 100).clamp(0, 255) as u32);
    assert_eq!(per_lane("", "x = uint(uint8_t(float(x) * 30.0 - 100.0));"), expected);
}

#[test]
fn precise_keeps_a_product_from_fusing() {
    let error = |qualifier: &str| {
        per_lane("", &format!("float a = 4097.0 + x * 0; {qualifier} float r = a * a - 16785408.0; x = uint(r);"))[0]
    };
    assert_eq!([error(""), error("precise")], [1, 0]);
}

#[test]
fn matrices_follow_their_layout() {
    let gpu = gpu();
    let buffer = gpu.buffer(&(0..24).map(|word| word as f32).collect::<Vec<_>>());
    let code = compute_shader(
        "layout(binding = 0, std140) buffer Data { layout(row_major) mat2x3 rows; mat2x3 columns; vec4 sums; };
        void main() { columns = rows; sums = vec4(rows * vec2(1, 10), rows[int(sums.x) - 19][2]); }",
    );
    let pipeline = gpu.compute(&code, &[Storage(&buffer)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    assert_eq!(buffer.read::<f32>()[12..], [0.0, 4.0, 8.0, 15.0, 1.0, 5.0, 9.0, 19.0, 10.0, 54.0, 98.0, 9.0]);
}

#[test]
fn variable_pointers_keep_their_bounds_and_phis_swap() {
    let code = shader::assemble(
        "OpCapability Shader OpCapability VariablePointers OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %a %b OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %a DescriptorSet 0 OpDecorate %a Binding 0 OpDecorate %b DescriptorSet 0 OpDecorate %b Binding 1
        OpDecorate %words ArrayStride 4 OpDecorate %to_word ArrayStride 4
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
        %void = OpTypeVoid %fn = OpTypeFunction %void %uint = OpTypeInt 32 0 %bool = OpTypeBool
        %words = OpTypeRuntimeArray %uint %block = OpTypeStruct %words
        %to_block = OpTypePointer StorageBuffer %block %to_word = OpTypePointer StorageBuffer %uint
        %zero = OpConstant %uint 0 %one = OpConstant %uint 1 %rounds = OpConstant %uint 9
        %a = OpVariable %to_block StorageBuffer %b = OpVariable %to_block StorageBuffer
        %main = OpFunction %void None %fn %entry = OpLabel
        %first = OpAccessChain %to_word %a %zero %zero %second = OpAccessChain %to_word %b %zero %zero OpBranch %loop
        %loop = OpLabel
        %p = OpPhi %to_word %first %entry %q %loop %q = OpPhi %to_word %second %entry %moved %loop
        %n = OpPhi %uint %one %entry %next %loop
        OpStore %p %n %moved = OpPtrAccessChain %to_word %p %one
        %next = OpIAdd %uint %n %one %more = OpULessThan %bool %next %rounds
        OpLoopMerge %done %loop None OpBranchConditional %more %loop %done
        %done = OpLabel OpReturn OpFunctionEnd",
    );
    let gpu = gpu();
    let (a, b) = (gpu.buffer(&[0u32; 5]), gpu.buffer(&[0u32; 2]));
    let pipeline = gpu.compute(&code, &[Storage(&a), Storage(&b)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    assert_eq!((a.read::<u32>(), b.read::<u32>()), (vec![1, 3, 5, 7, 0], vec![2, 4]));
}

#[test]
fn cooperative_matrices_multiply() {
    const N: usize = 32;
    let gpu = gpu();
    let [left, right] = [7, 11].map(|period| (0..N * N).map(|i| (i % period) as f32).collect::<Vec<_>>());
    let buffers = [&left, &right, &vec![0.0; N * N]].map(|data| gpu.buffer(data));
    let code = shader::assemble(include_str!("../../benches/shaders/matmul_cooperative.spvasm"));
    let pipeline = gpu.compute(&code, &buffers.each_ref().map(Storage));
    gpu.run(|cmd| {
        cmd.push(&pipeline, &[N as u32]);
        cmd.dispatch(&pipeline, [2, 2, 1]);
    });
    let element = |i: usize| (0..N).map(|k| left[i / N * N + k] * right[k * N + i % N]).sum();
    assert_eq!(buffers[2].read::<f32>(), (0..N * N).map(element).collect::<Vec<f32>>());
}

#[test]
fn half_matrices_in_arrays_read_zero_past_the_end_and_give_the_canonical_nan() {
    const N: usize = 32;
    const HALVES: [(u16, f32); 5] = [(0, 0.0), (0x3c00, 1.0), (0xc000, -2.0), (0x3800, 0.5), (0x4200, 3.0)];
    let gpu = gpu();
    let mut left: Vec<_> = (0..N * N).map(|i| HALVES[i % 5]).collect();
    left[N + 1] = (0xfd55, f32::NAN);
    let right: Vec<_> = (0..N * N - 40).map(|i| HALVES[i / 3 % 5]).collect();
    let [a, b] = [&left, &right].map(|data| gpu.buffer(&data.iter().map(|it| it.0).collect::<Vec<_>>()));
    let product = gpu.buffer(&[7u32; N * N - 9]);
    let code = bytemuck::pod_collect_to_vec(include_bytes!("../../benches/shaders/matmul_half_cooperative.comp.spv"));
    let pipeline = gpu.compute(&code, &[&a, &b, &product].map(Storage));
    gpu.run(|cmd| {
        cmd.push(&pipeline, &[N as u32]);
        cmd.dispatch(&pipeline, [1, 1, 1]);
    });
    let term = |i: usize, k: usize| left[i / N * N + k].1 * right.get(k * N + i % N).map_or(0.0, |it| it.1);
    let bits = |i: usize| if i / N == 1 { 0x7fc0_0000 } else { (0..N).fold(0.0, |sum, k| sum + term(i, k)).to_bits() };
    assert_eq!(product.read::<u32>(), (0..N * N - 9).map(bits).collect::<Vec<u32>>());
}

#[test]
fn a_write_to_an_output_spares_the_elements_that_its_index_cannot_reach() {
    let source = "layout(location = 0) out vec4 c; void main() { c = vec4(0); c[int(gl_FragCoord.x) & 1] = 1; }";
    let pixels = draw_covering(&gpu(), "", &debug_shader("a.frag", "-g0", source), 2, 1);
    assert_eq!(pixels[..2], [[255, 0, 0, 0], [0, 255, 0, 0]]);
}

#[test]
fn debug_flags_do_not_change_which_exponents_are_constant() {
    let body = "x = uint(pow(-float(x), 2.0 + float(x * ZERO)) + pow(-float(x), 2.0 + float(gl_LocalInvocationID.x - gl_LocalInvocationID.x)));";
    for flags in ["", "noopt", "novn"] {
        in_child(&[("CRANEPIPE_DEBUG", flags)], || {
            let squares = per_lane("layout(constant_id = 0) const uint ZERO = 0;", body);
            assert_eq!(squares, lanes(|x| 2 * x * x));
        });
    }
}
