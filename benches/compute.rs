//! Compute workloads, each checked against the same sums on the host.

use ash::vk;
use cranepipe_client::Binding::{self, Sampled, Storage, StorageImage};
use cranepipe_client::{Buffer, ImageInfo, shader};

use crate::workload::{
    Bench, Case, Group, Workload, expect_equal, expect_near, glsl, random_floats, random_words, wgsl, workloads,
};

pub fn workloads() -> Vec<Workload> {
    let compute = workloads![Group::Compute;
        saxpy, particles_wgsl, transpose, matmul_naive, matmul_tiled, matmul_blocked, matmul_wgsl, matmul_cooperative,
        reduce_shared,
        reduce_subgroup, softmax_wgsl, scan, bitonic_sort, stencil, convolution, image_filter, histogram, sha256,
        black_scholes, nbody, mandelbrot, binary_search, sparse_matvec, quantized_matvec, tiny_dispatches,
    ];
    [compute, workloads![Group::Compile; branches_400, branches_4000]].concat()
}

/// One dispatch over storage buffers, with `parameters` as push constants.
pub fn dispatch<'a>(
    b: &'a Bench,
    code: &[u32],
    buffers: &[Buffer],
    parameters: &[usize],
    groups: [usize; 2],
) -> Case<'a> {
    let pipeline = b.compute(code, &buffers.iter().map(Storage).collect::<Vec<Binding>>());
    b.case(|cmd| {
        if !parameters.is_empty() {
            cmd.push(&pipeline, &parameters.iter().map(|&parameter| parameter as u32).collect::<Vec<_>>());
        }
        cmd.dispatch(&pipeline, [groups[0] as u32, groups[1] as u32, 1]);
    })
}

pub fn floats(b: &Bench, seed: u64, count: usize) -> Buffer<'_> {
    b.gpu.buffer(&random_floats(seed, count))
}

pub fn output(b: &Bench, words: usize) -> Buffer<'_> {
    b.gpu.zeroed_buffer(4 * words)
}

fn saxpy(b: &Bench) -> Case<'_> {
    let n = b.size(256, 8 << 20);
    let buffers @ [x, y, out] = [floats(b, 1, n), floats(b, 2, n), output(b, n)];
    dispatch(b, &glsl!("saxpy".comp), &buffers, &[n], [n / 256, 1]).bytes(12 * n).check(move || {
        let (x, y) = (x.read::<f32>(), y.read::<f32>());
        expect_near(out.read(), 1e-6, |i| 2.5 * x[i] + y[i])
    })
}

fn particles_wgsl(b: &Bench) -> Case<'_> {
    let n = b.size(64, 1 << 20);
    let buffers @ [before, after] = [floats(b, 1, 8 * n), output(b, 8 * n)];
    dispatch(b, &wgsl(include_str!("shaders/particles.wgsl")), &buffers, &[], [n / 64, 1]).bytes(64 * n).check(
        move || {
            let before = before.read::<f32>();
            let velocity = |i: usize| before[i] * 0.99 - before[i - 4] * 0.01;
            expect_near(after.read(), 1e-5, |i| match i % 8 {
                0..3 => before[i] + velocity(i + 4) * 0.1,
                3 => before[i] + 0.1,
                4..7 => velocity(i),
                _ => before[i],
            })
        },
    )
}

fn transpose(b: &Bench) -> Case<'_> {
    let n = b.size(32, 1536);
    let buffers @ [input, out] = [floats(b, 1, n * n), output(b, n * n)];
    dispatch(b, &glsl!("transpose".comp), &buffers, &[n], [n / 32, n / 32]).bytes(8 * n * n).check(move || {
        let input = input.read::<f32>();
        expect_equal(out.read(), |i| input[i % n * n + i / n])
    })
}

fn matmul<'a>(b: &'a Bench, code: &[u32], n: usize, tile: usize) -> Case<'a> {
    let n = b.size(tile, n);
    let buffers @ [left, right, out, _] =
        [floats(b, 1, n * n), floats(b, 2, n * n), output(b, n * n), b.gpu.buffer(&[n as u32])];
    dispatch(b, code, &buffers, &[n], [n / tile, n / tile]).flops(2 * n * n * n).check(move || {
        let (left, right) = (left.read::<f32>(), right.read::<f32>());
        expect_near(out.read(), 1e-4, |i| (0..n).map(|k| left[i / n * n + k] * right[k * n + i % n]).sum())
    })
}

fn matmul_naive(b: &Bench) -> Case<'_> {
    matmul(b, &glsl!("matmul_naive".comp), 320, 8)
}

fn matmul_tiled(b: &Bench) -> Case<'_> {
    matmul(b, &glsl!("matmul_tiled".comp), 384, 16)
}

fn matmul_blocked(b: &Bench) -> Case<'_> {
    matmul(b, &glsl!("matmul_blocked".comp), 512, 64)
}

fn matmul_wgsl(b: &Bench) -> Case<'_> {
    matmul(b, &wgsl(include_str!("shaders/matmul.wgsl")), 320, 16)
}

fn matmul_cooperative(b: &Bench) -> Case<'_> {
    matmul(b, &shader::assemble(include_str!("shaders/matmul_cooperative.spvasm")), 512, 16)
}

fn reduce<'a>(b: &'a Bench, code: &[u32], per_group: usize) -> Case<'a> {
    let n = b.size(per_group, 2 << 20);
    let buffers @ [input, sums] = [floats(b, 1, n), output(b, n / per_group)];
    dispatch(b, code, &buffers, &[n], [n / per_group, 1]).bytes(4 * n).check(move || {
        let input = input.read::<f32>();
        expect_near(sums.read(), 1e-4, |i| input[i * per_group..][..per_group].iter().sum())
    })
}

fn reduce_shared(b: &Bench) -> Case<'_> {
    reduce(b, &glsl!("reduce_shared".comp), 512)
}

fn reduce_subgroup(b: &Bench) -> Case<'_> {
    reduce(b, &glsl!("reduce_subgroup".comp), 1024)
}

fn softmax_wgsl(b: &Bench) -> Case<'_> {
    let (rows, columns) = (b.size(1, 1024), 1000);
    let buffers @ [input, out] = [floats(b, 1, rows * columns), output(b, rows * columns)];
    dispatch(b, &wgsl(include_str!("shaders/softmax.wgsl")), &buffers, &[], [rows, 1]).check(move || {
        let input = input.read::<f32>();
        let total = |row: usize| input[row * columns..][..columns].iter().map(|x| x.exp()).sum::<f32>();
        expect_near(out.read(), 1e-7, |i| input[i].exp() / total(i / columns))
    })
}

fn scan(b: &Bench) -> Case<'_> {
    let blocks = b.size(1, 512);
    let input: Vec<_> = random_words(1, blocks * 512).iter().map(|word| word % 100).collect();
    let [data, out, totals, offsets, total] =
        [b.gpu.buffer(&input), output(b, input.len()), output(b, 512), output(b, 512), output(b, 1)];
    let scan_blocks = b.compute(&glsl!("scan".comp), &[Storage(&data), Storage(&out), Storage(&totals)]);
    let scan_totals = b.gpu.rebind(&scan_blocks, &[Storage(&totals), Storage(&offsets), Storage(&total)]);
    let add = b.compute(&glsl!("scan_add".comp), &[Storage(&out), Storage(&offsets)]);
    let case = b.case(|cmd| {
        cmd.dispatch(&scan_blocks, [blocks as u32, 1, 1]);
        cmd.dispatch(&scan_totals, [1; 3]);
        cmd.dispatch(&add, [2 * blocks as u32, 1, 1]);
    });
    case.check(move || expect_equal(out.read::<u32>(), |i| input[..i].iter().sum()))
}

fn bitonic_sort(b: &Bench) -> Case<'_> {
    let bits = b.size(9, 17);
    let mut keys = random_words(1, 1 << bits);
    let (input, data) = (b.gpu.buffer(&keys), output(b, keys.len()));
    let step = b.compute(&glsl!("bitonic".comp), &[Storage(&data)]);
    let case = b.case(|cmd| {
        cmd.copy(&input, &data);
        for (size, distance) in (1..=bits).flat_map(|size| (0..size).rev().map(move |distance| (size, distance))) {
            cmd.push(&step, &[1u32 << size, 1 << distance]);
            cmd.dispatch(&step, [(1 << bits) / 256, 1, 1]);
        }
    });
    keys.sort_unstable();
    case.check(move || expect_equal(data.read(), |i| keys[i]))
}

/// The element of an `n` by `n` grid at an offset from element `i`, with the edges repeated.
fn clamped(n: usize, i: usize, dx: isize, dy: isize) -> usize {
    (i / n).saturating_add_signed(dy).min(n - 1) * n + (i % n).saturating_add_signed(dx).min(n - 1)
}

fn stencil(b: &Bench) -> Case<'_> {
    let n = b.size(16, 2048);
    let buffers @ [input, out] = [floats(b, 1, n * n), output(b, n * n)];
    dispatch(b, &glsl!("stencil".comp), &buffers, &[n], [n / 8, n / 8]).bytes(8 * n * n).check(move || {
        let input = input.read::<f32>();
        let around = |i| [(-1, 0), (1, 0), (0, -1), (0, 1)].map(|(dx, dy)| input[clamped(n, i, dx, dy)]);
        expect_near(out.read(), 1e-5, |i| 0.6 * input[i] + 0.1 * around(i).iter().sum::<f32>())
    })
}

fn convolution(b: &Bench) -> Case<'_> {
    let n = b.size(16, 1024);
    let buffers @ [input, weights, out] = [floats(b, 1, n * n), floats(b, 2, 25), output(b, n * n)];
    dispatch(b, &glsl!("convolution".comp), &buffers, &[n], [n / 16, n / 16]).flops(50 * n * n).check(move || {
        let (input, weights) = (input.read::<f32>(), weights.read::<f32>());
        let tap = |i, tap: usize| weights[tap] * input[clamped(n, i, tap as isize % 5 - 2, tap as isize / 5 - 2)];
        expect_near(out.read(), 1e-5, |i| (0..25).map(|index| tap(i, index)).sum())
    })
}

fn image_filter(b: &Bench) -> Case<'_> {
    let n = b.size(16, 1024);
    let (texels, info) = (random_words(1, n * n), ImageInfo::texture(vk::Format::R8G8B8A8_UNORM, n as u32, n as u32));
    let input = b.gpu.texture(info, &texels);
    let out = b.gpu.image(ImageInfo { usage: vk::ImageUsageFlags::STORAGE, ..info });
    let sampler = b.gpu.sampler(vk::SamplerAddressMode::CLAMP_TO_EDGE);
    let filter = b.compute(&glsl!("image_filter".comp), &[Sampled(&input, sampler), StorageImage(&out)]);
    b.case(|cmd| cmd.dispatch(&filter, [n as u32 / 16, n as u32 / 16, 1])).check(move || {
        let channels =
            b.gpu.download::<[u8; 4]>(&out).concat().into_iter().map(|byte| f32::from(byte) / 255.0).collect();
        let tap =
            |i: usize, tap: isize| f32::from(texels[clamped(n, i / 4, tap % 3 - 1, tap / 3 - 1)].to_le_bytes()[i % 4]);
        expect_near(channels, 0.005, |i| (0..9).map(|index| tap(i, index)).sum::<f32>() / (9.0 * 255.0))
    })
}

fn histogram(b: &Bench) -> Case<'_> {
    let n = b.size(4096, 1 << 20);
    let (input, bins) = (b.gpu.buffer(&random_words(1, n)), output(b, 256));
    let count = b.compute(&glsl!("histogram".comp), &[Storage(&input), Storage(&bins)]);
    let case = b.case(|cmd| {
        cmd.fill(&bins, 0);
        cmd.dispatch(&count, [n as u32 / 4096, 1, 1]);
    });
    case.check(move || {
        let mut expected = [0u32; 256];
        input.read::<u8>().into_iter().for_each(|byte| expected[usize::from(byte)] += 1);
        expect_equal(bins.read(), |i| expected[i])
    })
}

/// SHA-256's compression function, with arbitrary round constants and a zero state.
fn sha256(b: &Bench) -> Case<'_> {
    let n = b.size(64, 1 << 16);
    let buffers @ [blocks, constants, out] =
        [b.gpu.buffer(&random_words(1, 16 * n)), b.gpu.buffer(&random_words(2, 64)), output(b, 8 * n)];
    dispatch(b, &glsl!("sha256".comp), &buffers, &[], [n / 64, 1]).check(move || {
        let (blocks, constants) = (blocks.read::<[u32; 16]>(), constants.read::<u32>());
        expect_equal(out.read(), |i| compress(blocks[i], &constants))
    })
}

fn compress(block: [u32; 16], constants: &[u32]) -> [u32; 8] {
    let sum = |terms: &[u32]| terms.iter().fold(0u32, |sum, &term| sum.wrapping_add(term));
    let mix = |x: u32, first, second| x.rotate_right(first) ^ x.rotate_right(second);
    let mut w = block.to_vec();
    for i in 16..64 {
        w.push(sum(&[
            w[i - 16],
            mix(w[i - 15], 7, 18) ^ w[i - 15] >> 3,
            w[i - 7],
            mix(w[i - 2], 17, 19) ^ w[i - 2] >> 10,
        ]));
    }
    (0..64).fold([0; 8], |[a, b, c, d, e, f, g, h], i| {
        let t = sum(&[h, mix(e, 6, 11) ^ e.rotate_right(25), (e & f) ^ (!e & g), constants[i], w[i]]);
        [sum(&[t, mix(a, 2, 13) ^ a.rotate_right(22), (a & b) ^ (a & c) ^ (b & c)]), a, b, c, sum(&[d, t]), e, f, g]
    })
}

fn black_scholes(b: &Bench) -> Case<'_> {
    let n = b.size(128, 1 << 20);
    let buffers @ [input, out] = [floats(b, 1, n), output(b, n)];
    dispatch(b, &glsl!("black_scholes".comp), &buffers, &[], [n / 128, 1]).check(move || {
        let normal = |x: f32| 0.5 + 0.5 * (0.797_884_6 * (x + 0.044715 * x.powi(3))).tanh();
        let input = input.read::<f32>();
        expect_near(out.read(), 5e-3, |i| {
            let (spot, years) = (10.0 + 5.0 * (input[i] * 6.0 - 3.0).sin(), 1.5 + (input[i] * 3.0).cos());
            let (strike, spread) = (10.0 * 1.1f32.powf(years), 0.3 * years.sqrt());
            let d = ((spot / strike).ln() + 0.065 * years) / spread;
            spot * normal(d) - strike * (-0.02 * years).exp() * normal(d - spread)
        })
    })
}

fn nbody(b: &Bench) -> Case<'_> {
    let n = b.size(64, 3072);
    let buffers @ [bodies, out] = [floats(b, 1, 4 * n), output(b, 4 * n)];
    dispatch(b, &glsl!("nbody".comp), &buffers, &[n], [n / 64, 1]).flops(20 * n * n).check(move || {
        let bodies = bodies.read::<[f32; 4]>();
        let pull = |body: &[f32; 4], on: &[f32; 4], axis: usize| {
            let squared: f32 = (0..3).map(|axis| (body[axis] - on[axis]).powi(2)).sum();
            (body[axis] - on[axis]) * body[3] / (squared + 0.01).powf(1.5)
        };
        let force = |i: usize| bodies.iter().map(|body| pull(body, &bodies[i / 4], i % 4)).sum::<f32>();
        expect_near(out.read(), 1e-2, |i| if i % 4 == 3 { 0.0 } else { force(i) })
    })
}

fn mandelbrot(b: &Bench) -> Case<'_> {
    let n = b.size(16, 768);
    let out = output(b, n * n);
    dispatch(b, &glsl!("mandelbrot".comp), &[out], &[n], [n / 16, n / 16]).check(move || {
        let rounds = |i: usize| {
            let c = ((i % n) as f32 / n as f32 * 3.0 - 2.0, (i / n) as f32 / n as f32 * 3.0 - 1.5);
            let orbit = std::iter::successors(Some((0.0f32, 0.0f32)), |z| {
                Some((z.0 * z.0 - z.1 * z.1 + c.0, 2.0 * z.0 * z.1 + c.1))
            });
            orbit.take(256).take_while(|z| z.0 * z.0 + z.1 * z.1 < 4.0).count() as u32
        };
        let counts = out.read::<u32>();
        // Rounding decides the count on the set's boundary.
        let wrong = (0..n * n).step_by(97).filter(|&i| counts[i] != rounds(i)).count();
        assert!(wrong * 97 * 100 < n * n, "{wrong} counts are wrong");
        counts
    })
}

fn binary_search(b: &Bench) -> Case<'_> {
    let (n, mut table) = (b.size(128, 1 << 19), random_words(1, b.size(128, 100_000)));
    table.sort_unstable();
    let buffers @ [_, keys, out] = [b.gpu.buffer(&table), b.gpu.buffer(&random_words(2, n)), output(b, n)];
    dispatch(b, &glsl!("binary_search".comp), &buffers, &[], [n / 128, 1]).check(move || {
        let keys = keys.read::<u32>();
        expect_equal(out.read(), |i| table.partition_point(|&entry| entry < keys[i]) as u32)
    })
}

fn sparse_matvec(b: &Bench) -> Case<'_> {
    let n = b.size(64, 1 << 17);
    let mut starts = vec![0];
    random_words(1, n).iter().for_each(|word| starts.push(starts[starts.len() - 1] + 4 + word % 24));
    let columns: Vec<_> = random_words(2, starts[n] as usize).iter().map(|word| word % n as u32).collect();
    let buffers @ [_, _, values, x, out] =
        [b.gpu.buffer(&starts), b.gpu.buffer(&columns), floats(b, 3, columns.len()), floats(b, 4, n), output(b, n)];
    dispatch(b, &glsl!("sparse_matvec".comp), &buffers, &[], [n / 64, 1]).check(move || {
        let (values, x) = (values.read::<f32>(), x.read::<f32>());
        let entries = |row: usize| starts[row] as usize..starts[row + 1] as usize;
        expect_near(out.read(), 1e-5, |row| entries(row).map(|entry| values[entry] * x[columns[entry] as usize]).sum())
    })
}

/// Blocks of 32 four-bit weights that share a half-float scale, as language models store them.
fn quantized_matvec(b: &Bench) -> Case<'_> {
    const QUARTER: u32 = 0x3400;
    let (rows, columns) = (b.size(1, 2048), 4096);
    let mut blocks = random_words(1, rows * columns / 32 * 5);
    blocks.iter_mut().step_by(5).for_each(|scale| *scale = QUARTER);
    let buffers @ [_, x, out] = [b.gpu.buffer(&blocks), floats(b, 2, columns), output(b, rows)];
    dispatch(b, &glsl!("quantized_matvec".comp), &buffers, &[columns], [rows, 1]).flops(2 * rows * columns).check(
        move || {
            let x = x.read::<f32>();
            let weight = |i: usize| ((blocks[i / 32 * 5 + 1 + i % 32 / 8] >> (i % 8 * 4) & 15) as f32 - 8.0) * 0.25;
            expect_near(out.read(), 1e-4, |row| {
                (0..columns).map(|column| weight(row * columns + column) * x[column]).sum()
            })
        },
    )
}

fn tiny_dispatches(b: &Bench) -> Case<'_> {
    let (count, data) = (b.size(1, 1000), output(b, 256));
    let add = b.compute(&glsl!("increment".comp), &[Storage(&data)]);
    let case = b.case(|cmd| {
        cmd.fill(&data, 0);
        for amount in 1..=count {
            cmd.push(&add, &[amount]);
            cmd.dispatch(&add, [4, 1, 1]);
        }
    });
    case.check(move || expect_equal(data.read::<u32>(), |_| count * (count + 1) / 2))
}

fn branches(b: &Bench, count: usize) -> Case<'_> {
    let steps = random_words(1, count);
    let branch =
        |k: &u32| format!("if ((x & {}u) != 0u) x = x * {}u + 1u; else x = (x >> 1) ^ {k}u;\n", 1 << (k % 31), k | 1);
    let source = format!(
        "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Out {{ uint result[]; }};\n\
         void main() {{ uint x = gl_GlobalInvocationID.x;\n{}result[gl_GlobalInvocationID.x] = x; }}",
        steps.iter().map(branch).collect::<String>()
    );
    let n = b.size(64, 4096);
    let out = output(b, n);
    dispatch(b, &shader::glsl("comp", &source), &[out], &[], [n / 64, 1]).check(move || {
        let step =
            |x: u32, &k: &u32| if x >> (k % 31) & 1 == 1 { x.wrapping_mul(k | 1).wrapping_add(1) } else { x >> 1 ^ k };
        expect_equal(out.read(), |i| steps.iter().fold(i as u32, step))
    })
}

fn branches_400(b: &Bench) -> Case<'_> {
    branches(b, 400)
}

fn branches_4000(b: &Bench) -> Case<'_> {
    branches(b, 4000)
}
