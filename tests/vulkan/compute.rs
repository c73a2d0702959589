//! Dispatch: ids, barriers, forward progress and bounds.

use ash::vk;
use cranepipe_client::Binding::Storage;

use crate::support::{at_every_width, compute_shader, gpu, in_child, listening_gpu, run_on_words};

/// Each invocation adds what it knows of its ids to a record of its own.
fn check_ids([x, y, z]: [u32; 3], count: [u32; 3], reads_workgroup: bool) {
    let workgroup = if reads_workgroup { "gl_WorkGroupID" } else { "id / gl_WorkGroupSize" };
    let source = format!(
        "layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
        uint pack(uvec3 v) {{ return v.x | v.y << 10 | v.z << 20; }}
        void main() {{
            uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
            uint at = 3 * ((id.z * size.y + id.y) * size.x + id.x);
            data[at] += pack({workgroup});
            data[at + 1] += pack(gl_LocalInvocationID);
            data[at + 2] += gl_LocalInvocationIndex + 1;
        }}"
    );
    let [width, height, depth] = [x * count[0], y * count[1], z * count[2]];
    let record = |at: u32| {
        let (i, j, k) = (at % width, at / width % height, at / width / height);
        [
            (i / x) | (j / y) << 10 | (k / z) << 20,
            (i % x) | (j % y) << 10 | (k % z) << 20,
            (k % z * y + j % y) * x + i % x + 1,
        ]
    };
    let expected: Vec<_> = (0..width * height * depth).flat_map(record).chain([0; 64]).collect();
    assert_eq!(run_on_words(&source, &vec![0; expected.len()], count), expected, "size {x}x{y}x{z}");
}

#[test]
fn ids_are_right_for_every_shape_of_workgroup() {
    for size in [
        [1, 1, 1],
        [3, 1, 1],
        [2, 2, 2],
        [8, 8, 1],
        [4, 2, 4],
        [5, 3, 2],
        [24, 2, 1],
        [32, 3, 2],
        [1, 20, 1],
        [70, 1, 1],
    ] {
        check_ids(size, [19, 2, 2], true);
        check_ids(size, [3, 2, 1], false);
    }
}

#[test]
fn a_transposition_visits_each_element_once_whatever_its_workgroups_shape() {
    const WIDTH: u32 = 1024;
    const HEIGHT: u32 = 1032;
    let size = WIDTH * HEIGHT;
    let transposed = (0..size).map(|at| at % HEIGHT * WIDTH + at / HEIGHT);
    let expected: Vec<_> = (0..size).chain(transposed).collect();
    for [x, y] in [[64, 1], [32, 3], [32, 8], [8, 8]] {
        let source = format!(
            "layout(local_size_x = {x}, local_size_y = {y}) in; void main() {{
                uvec3 id = gl_GlobalInvocationID;
                data[{size} + id.x * {HEIGHT} + id.y] += data[id.y * {WIDTH} + id.x];
            }}"
        );
        let data: Vec<_> = (0..size).chain((0..size).map(|_| 0)).collect();
        assert!(run_on_words(&source, &data, [WIDTH / x, HEIGHT / y, 1]) == expected, "{x}x{y}");
    }
}

#[test]
fn a_flat_transposition_visits_each_element_once_whatever_its_rows() {
    let source = "layout(local_size_x = 64) in; void main() {
        uint rows = data[0], size = rows * 256, id = gl_WorkGroupID.x * 64 + gl_LocalInvocationID.x;
        if (id < size) data[1 + size + id] += data[1 + id % rows * 256 + id / rows];
    }";
    let log = in_child(&[("CRANEPIPE_DEBUG", "ir")], || {
        for rows in [4096, 4201] {
            let size = rows * 256;
            let data: Vec<_> = [rows].into_iter().chain(0..size).chain((0..size).map(|_| 0)).collect();
            let after = run_on_words(source, &data, [size / 64 + 3, 1, 1]);
            assert!(
                after[1 + size as usize..].iter().copied().eq((0..size).map(|id| id % rows * 256 + id / rows)),
                "{rows}"
            );
        }
    });
    assert_eq!(log.matches("IR of compute").count(), 2 * 2, "each pipeline has a plain kernel, and one for bands");
}

#[test]
fn barriers_work_inside_loops() {
    at_every_width(|| {
        let source = "layout(local_size_x = 100) in;
            shared uint ring[100];
            void main() {
                uint id = gl_LocalInvocationID.x, value = id;
                for (uint round = 0; round < data[0]; round++) {
                    ring[id] = value;
                    barrier();
                    value = ring[(id + 17) % 100];
                    barrier();
                }
                data[1 + gl_GlobalInvocationID.x] = value;
            }";
        let expected: Vec<_> = (0..300).map(|id| (id + 5 * 17) % 100).collect();
        assert_eq!(run_on_words(source, &[5; 301], [3, 1, 1])[1..], expected);
    });
}

#[test]
fn barriers_work_in_branches_that_are_uniform_only_at_run_time() {
    at_every_width(|| {
        let source = "layout(local_size_x = 64) in;
            shared uint values[64];
            void main() {
                uint id = gl_LocalInvocationID.x, at = gl_GlobalInvocationID.x;
                if (data[at] == 1) {
                    values[id] = id;
                    barrier();
                    data[at] = values[63 - id];
                }
            }";
        let expected: Vec<_> = (0..64).rev().chain([2; 64]).collect();
        assert_eq!(run_on_words(source, &[[1; 64], [2; 64]].concat(), [2, 1, 1]), expected);
    });
}

#[test]
fn a_divergent_barrier_does_not_hang() {
    at_every_width(|| {
        let source = "layout(local_size_x = 64) in;
            void main() {
                uint id = gl_LocalInvocationID.x;
                for (uint i = 0; i < id / 5; i++) { barrier(); data[id]++; }
                if (id % 3 == 0) return;
                barrier();
                data[id] += 100;
            }";
        let expected: Vec<_> = (0..64).map(|id| id / 5 + if id % 3 == 0 { 0 } else { 100 }).collect();
        assert_eq!(run_on_words(source, &[0; 64], [1; 3]), expected);
    });
}

#[test]
fn a_scan_may_spin_on_earlier_workgroups() {
    at_every_width(|| {
        for size in [1, 64] {
            let source = format!(
                "layout(local_size_x = {size}) in;
                void main() {{
                    uint group = gl_WorkGroupID.x, before = 0;
                    if (gl_LocalInvocationID.x != 0) return;
                    while (group > 0 && before == 0) before = atomicOr(data[group - 1], 0);
                    atomicExchange(data[group], before + group + 1);
                }}"
            );
            let expected: Vec<_> = (1..=100).map(|n| n * (n + 1) / 2).collect();
            assert_eq!(run_on_words(&source, &[0; 100], [100, 1, 1]), expected);
        }
    });
}

#[test]
fn wild_indices_read_zero_and_write_nothing() {
    at_every_width(|| {
        let source = "layout(local_size_x = 32) in;
            shared uint common_words[8];
            void main() {
                uint id = gl_LocalInvocationID.x, wild = data[id], own[4] = uint[](1, 2, 3, 4);
                common_words[id % 8] = 5;
                barrier();
                own[wild] = common_words[wild] = data[wild] = 9;
                atomicAdd(data[wild], 1);
                barrier();
                data[id] = data[wild] + common_words[wild] + own[wild] + own[id % 4] * 10 + common_words[id % 8];
            }";
        let wild = [32, 1000, 1 << 30, (1 << 30) + 1, 1 << 31, u32::MAX - 1, u32::MAX, 0xc000_0002].repeat(4);
        assert_eq!(run_on_words(source, &wild, [1; 3]), [15, 25, 35, 45].repeat(8));
    });
}

#[test]
fn unwritten_shared_memory_is_zero() {
    let source = "layout(local_size_x = 16) in;
        shared uint words[300];
        void main() {
            uint at = 299 - gl_LocalInvocationID.x;
            data[gl_GlobalInvocationID.x] = words[at];
            barrier();
            words[at] = 7;
        }";
    assert_eq!(run_on_words(source, &[1; 16 * 200], [200, 1, 1]), [0; 16 * 200]);
}

#[test]
fn dispatches_take_a_base_and_indirect_counts() {
    let gpu = gpu();
    let (data, counts) = (gpu.buffer(&[0u32; 8]), gpu.buffer(&[2u32, 1, 1]));
    let code = compute_shader(
        "layout(binding = 0) buffer B { uint data[]; }; void main() { data[gl_WorkGroupID.x] = gl_NumWorkGroups.x; }",
    );
    let pipeline =
        gpu.try_compute(&code, &[Storage(&data)], |info| info.flags(vk::PipelineCreateFlags::DISPATCH_BASE)).unwrap();
    gpu.run(|cmd| {
        cmd.dispatch(&pipeline, [0, 1, 1]);
        // SAFETY: the command buffer is recording and has a pipeline bound.
        unsafe {
            cmd.device.cmd_dispatch_base(cmd.handle, 4, 0, 0, 3, 1, 1);
            cmd.device.cmd_dispatch_indirect(cmd.handle, counts.handle, 0);
        }
    });
    assert_eq!(data.read::<u32>(), [2, 2, 0, 0, 3, 3, 3, 0]);
}

#[test]
fn a_truncated_module_fails_with_a_message() {
    let gpu = listening_gpu();
    let code = compute_shader("void main() {}");
    for length in 1..code.len() {
        assert!(gpu.try_compute(&code[..length], &[], |info| info).is_err(), "{length} words");
        let messages = gpu.take_messages();
        assert!(messages.iter().any(|message| message.severity == vk::DebugUtilsMessageSeverityFlagsEXT::ERROR));
    }
}

#[test]
fn lanes_that_share_addresses_each_get_their_own_element() {
    at_every_width(|| {
        let source = "layout(local_size_x = 64) in;
            void main() {
                uint id = gl_LocalInvocationID.x, step = data[3];
                uint sum = data[id % 4 * 17] + data[id % 32 / 4 * step] * 100 + data[(id + 2) / 4 % 3] * 10000;
                sum += data[id / 4 % 2 * 1000 + 1] * 1000000;
                barrier();
                data[id] = sum;
            }";
        let element =
            |id: u32| id % 4 * 17 + id % 32 / 4 * 300 + (id + 2) / 4 % 3 * 10000 + (1 - id / 4 % 2) * 1_000_000;
        assert_eq!(run_on_words(source, &Vec::from_iter(0..64), [1; 3]), Vec::from_iter((0..64).map(element)));
    });
}

#[test]
fn lanes_follow_pointers_of_their_own() {
    at_every_width(|| {
        let gpu = gpu();
        // A large allocation is mapped far from a small one.
        let buffers = [gpu.buffer(&[[1u32, 2, 3, 4]; 32]), gpu.buffer(&vec![[5u32, 6, 7, 8]; 1 << 18])];
        let table = gpu.buffer(&buffers.each_ref().map(|buffer| gpu.address(buffer)));
        let code = compute_shader(
            "#extension GL_EXT_buffer_reference2 : require
            layout(local_size_x = 32) in;
            layout(buffer_reference, buffer_reference_align = 16) buffer Item { uvec4 words; };
            layout(binding = 0) buffer Table { Item items[2]; };
            void main() {
                uint id = gl_LocalInvocationID.x;
                Item mixed = items[id % 2] + id, neighbour = items[0] + id;
                mixed.words = mixed.words.wzyx;
                if (id % 3 == 0) neighbour.words += 10;
            }",
        );
        let pipeline = gpu.compute(&code, &[Storage(&table)]);
        gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
        let [near, far] = buffers.map(|buffer| buffer.read::<[u32; 4]>());
        for id in 0..32 {
            let added = if id % 3 == 0 { 10 } else { 0 };
            assert_eq!(near[id], [[4, 3, 2, 1], [1, 2, 3, 4]][id % 2].map(|word| word + added));
            assert_eq!(far[id], [[5, 6, 7, 8], [8, 7, 6, 5]][id % 2]);
        }
    });
}

#[test]
fn lanes_follow_lists_of_their_own_lengths() {
    let source = "#extension GL_EXT_buffer_reference_uvec2 : require
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 40) in;
        layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; uint value; };
        layout(binding = 0) buffer Data { uvec2 heads[]; };
        void main() {
            uint sum = 0, id = gl_GlobalInvocationID.x;
            for (Node node = Node(heads[id]); uvec2(node) != uvec2(0); node = node.next) sum += node.value;
            heads[id] = uvec2(sum, 0);
        }";
    at_every_width(|| {
        let gpu = gpu();
        let nodes = gpu.zeroed_buffer(40 * 16);
        let address = |node: u64| if node == 0 { 0 } else { gpu.address(&nodes) + 16 * node };
        nodes.write(&(0..40).map(|node| [address(node / 2), node]).collect::<Vec<_>>());
        let heads = gpu.buffer(&(0..40).map(address).collect::<Vec<_>>());
        let pipeline = gpu.compute(&compute_shader(source), &[Storage(&heads)]);
        gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
        let sums: Vec<u64> = (0..40).map(|head| (0..6).map(|step| head >> step).sum()).collect();
        assert_eq!(heads.read::<u64>(), sums);
    });
}

#[test]
fn ids_are_right_where_x_picks_the_row() {
    for [x, y, z] in [[8, 8, 1], [16, 16, 1], [3, 24, 2]] {
        let source = format!(
            "layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;
            void main() {{
                uvec3 id = gl_GlobalInvocationID, size = gl_NumWorkGroups * gl_WorkGroupSize;
                data[(id.z * size.x + id.x) * size.y + id.y] += gl_LocalInvocationIndex << 16 | gl_LocalInvocationID.x;
            }}"
        );
        let (width, height) = (3 * x, 2 * y);
        let word = |at: u32| {
            let (i, j, k) = (at / height % width % x, at % height % y, at / height / width);
            ((k * y + j) * x + i) << 16 | i
        };
        let expected: Vec<_> = (0..width * height * z).map(word).collect();
        assert_eq!(run_on_words(&source, &vec![0; expected.len()], [3, 2, 1]), expected, "size {x}x{y}x{z}");
    }
}

#[test]
fn every_atomic_update_reaches_a_buffer_that_nothing_reads() {
    const COUNT: u32 = 300 * 64;
    let run = |body: &str, data: &[u32]| {
        let head = "layout(local_size_x = 64) in; void main() { uint id = gl_GlobalInvocationID.x;";
        run_on_words(&format!("{head} {body} }}"), data, [COUNT / 64, 1, 1])
    };
    at_every_width(|| {
        // The bins run past the buffer's end, and past what scratch memory holds.
        for bins in [7, 6000] {
            let mut expected = vec![5; bins as usize];
            (0..COUNT)
                .map(|id| id / 3 % (bins + 2))
                .filter(|&bin| bin < bins)
                .for_each(|bin| expected[bin as usize] += 2);
            let body = format!("for (int i = 0; i < 2; i++) atomicAdd(data[id / 3 % {}], 1);", bins + 2);
            assert_eq!(run(&body, &vec![5; bins as usize]), expected);
        }
        let totals =
            "atomicAdd(data[0], id); atomicMin(data[1], id + 9); atomicMax(data[2], id); atomicAnd(data[3], ~id);";
        assert_eq!(run(totals, &[1, 99, 3, !0, 7]), [1 + COUNT * (COUNT - 1) / 2, 9, COUNT - 1, !0x7fff, 7]);
        let read_back = run("atomicAdd(data[id], 2); data[id] *= 3;", &vec![1; COUNT as usize]);
        assert!(read_back.iter().all(|&word| word == 9));
    });
}

#[test]
fn contended_tickets_are_each_given_once_however_many_threads_run() {
    const COUNTERS: usize = 4;
    const EACH: usize = 1 << 16;
    const DISPATCHES: usize = 4;
    let source = "layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { uint data[]; };
        void main() {
            uint counter = gl_GlobalInvocationID.x % 4;
            data[4 + 4 * atomicAdd(data[counter], 1) + counter] += 1;
        }";
    let gpu = gpu();
    let data = gpu.buffer(&vec![0u32; COUNTERS * (1 + EACH * DISPATCHES)]);
    let pipeline = gpu.compute(&compute_shader(source), &[Storage(&data)]);
    (0..DISPATCHES).for_each(|_| gpu.run(|cmd| cmd.dispatch(&pipeline, [(COUNTERS * EACH / 64) as u32, 1, 1])));
    let data = data.read::<u32>();
    assert_eq!(data[..COUNTERS], [(EACH * DISPATCHES) as u32; COUNTERS]);
    assert!(data[COUNTERS..].iter().all(|&taken| taken == 1));
}

#[test]
fn an_atomic_update_shows_through_a_second_binding() {
    let (gpu, source) = (
        gpu(),
        "layout(local_size_x = 64) in;
        layout(binding = 0) buffer A { uint a[]; };
        layout(binding = 1) buffer B { uint b[]; };
        void main() { atomicAdd(a[gl_GlobalInvocationID.x], 2); b[gl_GlobalInvocationID.x] *= 3; }",
    );
    let data = gpu.buffer(&[1u32; 64]);
    let pipeline = gpu.compute(&compute_shader(source), &[Storage(&data), Storage(&data)]);
    gpu.run(|cmd| cmd.dispatch(&pipeline, [1; 3]));
    assert_eq!(data.read::<u32>(), [9; 64]);
}

#[test]
fn scattered_compare_exchanges_fail_and_succeed_in_one_subgroup() {
    at_every_width(|| {
        let source = "layout(local_size_x = 16) in; void main() {
            uint lane = gl_LocalInvocationIndex;
            if (lane != 5) data[16 + lane] = atomicCompSwap(data[data[16 + lane]], 100, lane);
        }";
        let held = |place: u32| if place.is_multiple_of(3) { 100 } else { 200 + place };
        let data = Vec::from_iter((0..16).map(held).chain((0..16).rev()));
        let swapped = (0..16).map(|place| if held(place) == 100 && place != 10 { 15 - place } else { held(place) });
        let found = (0..16).map(|lane| if lane == 5 { 10 } else { held(15 - lane) });
        assert_eq!(run_on_words(source, &data, [1; 3]), Vec::from_iter(swapped.chain(found)));
    });
}
