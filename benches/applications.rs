//! Compute kernels in the styles of ML runtimes, renderers and GPU libraries, checked against the peers' results.

use cranepipe_client::Binding::Storage;

use crate::compute::{dispatch, floats, output};
use crate::workload::{Bench, Case, Group, Workload, expect_equal, glsl, random_floats, random_words, wgsl, workloads};

pub fn workloads() -> Vec<Workload> {
    workloads![Group::Compute;
        matmul_warp_tiles, matmul_int8, matmul_half_cooperative, conv_half, layer_norm, attention, permute_tensor, fft,
        radix_rank, lookback_scan, compaction, life_wgsl, boids_wgsl, path_tracer, pointer_chase, hash64, single_lane,
    ]
}

/// Half floats from a half to one, of either sign.
fn halves(b: &Bench, seed: u64, count: usize) -> cranepipe_client::Buffer<'_> {
    b.gpu.buffer(&random_words(seed, count / 2).iter().map(|word| word & 0x83ff_83ff | 0x3800_3800).collect::<Vec<_>>())
}

fn matmul_warp_tiles(b: &Bench) -> Case<'_> {
    let n = b.size(64, 384);
    let buffers @ [.., out] = [halves(b, 1, n * n), floats(b, 2, n * n), output(b, n * n)];
    dispatch(b, &glsl!("matmul_warp_tiles".comp), &buffers, &[n], [n / 64, n / 64]).flops(2 * n * n * n).compare(out)
}

fn matmul_int8(b: &Bench) -> Case<'_> {
    let n = b.size(16, 512);
    let (left, right) = (random_words(1, n * n / 4), random_words(2, n * n / 4));
    let buffers @ [.., out] = [b.gpu.buffer(&left), b.gpu.buffer(&right), output(b, n * n)];
    dispatch(b, &glsl!("matmul_int8".comp), &buffers, &[n], [n / 16, n / 16]).check(move || {
        let byte = |word: u32, k: usize| i32::from(word.to_le_bytes()[k % 4] as i8);
        let product = |i: usize, k: usize| byte(left[(i / n * n + k) / 4], k) * byte(right[k / 4 * n + i % n], k);
        expect_equal(out.read::<i32>(), |i| (0..n).map(|k| product(i, k)).sum())
    })
}

fn matmul_half_cooperative(b: &Bench) -> Case<'_> {
    let n = b.size(32, 512);
    let buffers @ [left, right, out] = [halves(b, 1, n * n), halves(b, 2, n * n), output(b, n * n)];
    let code = cranepipe_client::shader::words(include_bytes!("shaders/matmul_half_cooperative.comp.spv"));
    dispatch(b, &code, &buffers, &[n], [n / 32, n / 32]).flops(2 * n * n * n).check(move || {
        let value = |half: u16| f32::from(1024 + (half & 1023)) / if half < 0x8000 { 2048.0 } else { -2048.0 };
        let (left, right) = (left.read::<u16>(), right.read::<u16>());
        let product = |i: usize, k: usize| value(left[i / n * n + k]) * value(right[k * n + i % n]);
        crate::workload::expect_near(out.read(), 1e-3, |i| (0..n).map(|k| product(i, k)).sum())
    })
}

fn conv_half(b: &Bench) -> Case<'_> {
    let (side, packs) = b.size((8usize, 4usize), (56, 12));
    let buffers @ [.., out] = [
        halves(b, 1, 4 * packs * (side + 2).pow(2)),
        halves(b, 2, 144 * packs * packs),
        output(b, 4 * packs * side * side),
    ];
    let case = dispatch(b, &glsl!("conv_half".comp), &buffers, &[side, packs], [side / 4, side / 4 * packs / 4]);
    case.flops(288 * (side * packs).pow(2)).compare(out)
}

fn layer_norm(b: &Bench) -> Case<'_> {
    let (rows, columns) = (b.size(1, 2048), 768);
    let buffers @ [.., out] = [floats(b, 1, rows * columns), floats(b, 2, 2 * columns), output(b, rows * columns)];
    dispatch(b, &glsl!("layer_norm".comp), &buffers, &[columns], [rows, 1]).compare(out)
}

fn attention(b: &Bench) -> Case<'_> {
    let tokens = b.size(32, 512);
    let buffers @ [.., out] =
        [floats(b, 1, 32 * tokens), floats(b, 2, 32 * tokens), floats(b, 3, 32 * tokens), output(b, 32 * tokens)];
    dispatch(b, &glsl!("attention".comp), &buffers, &[tokens], [tokens / 32, 1]).compare(out)
}

fn permute_tensor(b: &Bench) -> Case<'_> {
    let shape @ [w, x, y, z] = b.size([64, 2, 2, 1], [80, 12, 100, 16]);
    let (n, strides) = (w * x * y * z, [1, w * y, w, w * x * y]);
    let buffers @ [.., out] = [floats(b, 1, n), floats(b, 2, w), output(b, n)];
    dispatch(b, &glsl!("permute_tensor".comp), &buffers, &[shape, strides].concat(), [n / 256, 1]).compare(out)
}

fn fft(b: &Bench) -> Case<'_> {
    let rows = b.size(1, 512);
    let buffers @ [_, out] = [floats(b, 1, 1024 * rows), output(b, 1024 * rows)];
    dispatch(b, &glsl!("fft".comp), &buffers, &[], [rows, 1]).compare(out)
}

/// The stable ranking step of a radix sort, by the lowest four bits within each block of 256.
fn radix_rank(b: &Bench) -> Case<'_> {
    let mut keys = random_words(1, b.size(256, 1 << 20));
    let buffers @ [_, out] = [b.gpu.buffer(&keys), output(b, keys.len())];
    let case = dispatch(b, &glsl!("radix_rank".comp), &buffers, &[], [keys.len() / 256, 1]);
    keys.chunks_mut(256).for_each(|block| block.sort_by_key(|key| key & 15));
    case.check(move || expect_equal(out.read(), |i| keys[i]))
}

fn lookback_scan(b: &Bench) -> Case<'_> {
    let input: Vec<_> = random_words(1, b.size(1024, 1 << 21)).iter().map(|word| word % 100).collect();
    let [data, out, states] = [b.gpu.buffer(&input), output(b, input.len()), output(b, input.len() / 1024 + 1)];
    let scan = b.compute(&glsl!("lookback_scan".comp), &[Storage(&data), Storage(&out), Storage(&states)]);
    let case = b.case(|cmd| {
        cmd.fill(&states, 0);
        cmd.dispatch(&scan, [input.len() as u32 / 1024, 1, 1]);
    });
    let sums: Vec<u32> =
        input.iter().scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value) + value)).collect();
    case.check(move || expect_equal(out.read(), |i| sums[i]))
}

fn compaction(b: &Bench) -> Case<'_> {
    let values = random_floats(1, b.size(256, 1 << 21));
    let [data, count, out] = [b.gpu.buffer(&values), output(b, 1), output(b, values.len())];
    let select = b.compute(&glsl!("compaction".comp), &[Storage(&data), Storage(&count), Storage(&out)]);
    let case = b.case(|cmd| {
        cmd.fill(&count, 0);
        cmd.dispatch(&select, [values.len() as u32 / 256, 1, 1]);
    });
    case.check(move || {
        let mut kept = out.read::<u32>()[..count.read::<u32>()[0] as usize].to_vec();
        kept.sort_unstable();
        assert!(kept.iter().copied().eq((0..).zip(&values).filter(|(_, value)| **value < 0.3).map(|(index, _)| index)));
        kept
    })
}

fn life_wgsl(b: &Bench) -> Case<'_> {
    let n = b.size(8, 1000);
    let cells: Vec<_> = random_words(1, n * n).iter().map(|word| word & 1).collect();
    let buffers @ [.., out] = [b.gpu.buffer(&[n as u32; 2]), b.gpu.buffer(&cells), output(b, n * n)];
    dispatch(b, &wgsl(include_str!("shaders/life.wgsl")), &buffers, &[], [n / 8, n / 8]).check(move || {
        let block = |i: usize| {
            (0..9).map(|k| cells[(i / n + n + k / 3 - 1) % n * n + (i % n + n + k % 3 - 1) % n]).sum::<u32>()
        };
        expect_equal(out.read(), |i| u32::from(block(i) == 3 || (block(i) == 4 && cells[i] == 1)))
    })
}

fn boids_wgsl(b: &Bench) -> Case<'_> {
    let n = b.size(64, 2048);
    let buffers @ [_, out] = [floats(b, 1, 4 * n), output(b, 4 * n)];
    dispatch(b, &wgsl(include_str!("shaders/boids.wgsl")), &buffers, &[], [n / 64, 1]).compare(out)
}

fn path_tracer(b: &Bench) -> Case<'_> {
    const LEAVES: usize = 256;
    let (n, radii) = (b.size(8, 192), random_floats(1, LEAVES));
    // A heap of boxes over a 16x16 field of spheres in Morton order.
    let mut nodes = vec![[[0.0f32; 4]; 2]; 2 * LEAVES];
    for (leaf, radius) in radii.iter().map(|random| 0.2 + 0.3 * random).enumerate() {
        let axis = |first: usize| (0..4).map(|bit| (leaf >> (2 * bit + first) & 1) << bit).sum::<usize>() as f32;
        nodes[LEAVES + leaf] =
            [-radius, radius].map(|reach| [axis(0) + reach, radius + reach, axis(1) + reach, radius]);
    }
    for node in (1..LEAVES).rev() {
        let ([low, high], [other_low, other_high]) = (nodes[2 * node], nodes[2 * node + 1]);
        nodes[node] =
            [std::array::from_fn(|i| low[i].min(other_low[i])), std::array::from_fn(|i| high[i].max(other_high[i]))];
    }
    let buffers @ [_, out] = [b.gpu.buffer(&nodes), output(b, n * n)];
    dispatch(b, &glsl!("path_tracer".comp), &buffers, &[n], [n / 8, n / 8]).compare(out)
}

fn pointer_chase(b: &Bench) -> Case<'_> {
    let n = b.size(64, 1 << 16);
    let (nodes, out, links) = (output(b, 4 * n), output(b, n), random_words(1, n));
    let (address, next) = (b.gpu.address(&nodes), move |node: usize| links[node] as usize % n);
    nodes.write(&(0..n).map(|node| [address + 16 * next(node) as u64, node as u64]).collect::<Vec<_>>());
    let halves = [address as u32 as usize, (address >> 32) as usize];
    dispatch(b, &glsl!("pointer_chase".comp), &[out], &halves, [n / 64, 1]).check(move || {
        expect_equal(out.read(), |i| {
            std::iter::successors(Some(i), |&node| Some(next(node))).take(16).sum::<usize>() as u32
        })
    })
}

fn hash64(b: &Bench) -> Case<'_> {
    let n = b.size(64, 1 << 18);
    let out = output(b, 2 * n);
    let round = |x: u64, _| (x ^ x >> 31).wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(1);
    dispatch(b, &glsl!("hash64".comp), &[out], &[], [n / 64, 1])
        .check(move || expect_equal(out.read(), |i| (0..16).fold(i as u64, round)))
}

/// Workgroups of one invocation, as tutorials write them.
fn single_lane(b: &Bench) -> Case<'_> {
    let n = b.size(16, 60_000);
    let out = output(b, n);
    dispatch(b, &glsl!("collatz".comp), &[out], &[], [n, 1]).check(move || {
        let orbit = |start| {
            std::iter::successors(Some(start), |x: &u32| Some(if x.is_multiple_of(2) { x / 2 } else { 3 * x + 1 }))
        };
        expect_equal(out.read(), |i| orbit(i as u32 + 1).take_while(|&x| x != 1).count() as u32)
    })
}
