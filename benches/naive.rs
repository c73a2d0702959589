//! Compute kernels as people first write them, with no thought for how lanes meet memory.

use cranepipe_client::Binding::Storage;
use cranepipe_client::Buffer;

use crate::compute::{dispatch, floats, output};
use crate::workload::{Bench, Case, Group, Workload, expect_equal, glsl, random_words, workloads};

pub fn workloads() -> Vec<Workload> {
    workloads![Group::Compute; matvec_rows, matmul_columns, histogram_global, hash_table, buckets, modular_power, row_filter, common_subsequence, splat, transpose_flat]
}

fn matvec_rows(b: &Bench) -> Case<'_> {
    let (rows, columns) = (b.size(64, 4096), 750);
    let buffers @ [.., out] = [floats(b, 1, rows * columns), floats(b, 2, columns), output(b, rows)];
    dispatch(b, &glsl!("matvec_rows".comp), &buffers, &[columns], [rows / 64, 1]).bytes(4 * rows * columns).compare(out)
}

fn matmul_columns(b: &Bench) -> Case<'_> {
    let n = b.size(8, 296);
    let buffers @ [.., out] = [floats(b, 1, n * n), floats(b, 2, n * n), output(b, n * n)];
    dispatch(b, &glsl!("matmul_columns".comp), &buffers, &[n], [n / 8, n / 8]).flops(2 * n * n * n).compare(out)
}

/// Empties `table`, and runs an invocation for each of `words`.
fn insert<'a>(b: &'a Bench, code: &[u32], words: &[u32], table: &Buffer) -> Case<'a> {
    let pipeline = b.compute(code, &[Storage(&b.gpu.buffer(words)), Storage(table)]);
    b.case(|cmd| {
        cmd.fill(table, 0);
        cmd.dispatch(&pipeline, [words.len() as u32 / 256, 1, 1]);
    })
}

fn histogram_global(b: &Bench) -> Case<'_> {
    let (values, bins) = (random_words(1, b.size(256, 1 << 21)), output(b, 1000));
    insert(b, &glsl!("histogram_global".comp), &values, &bins).check(move || {
        let mut counts = [0u32; 1000];
        values.iter().for_each(|value| counts[*value as usize % 1000] += 1);
        expect_equal(bins.read(), |i| counts[i])
    })
}

fn splat(b: &Bench) -> Case<'_> {
    let (places, cells) = (random_words(1, b.size(256, 1 << 17)), 512 * b.size(4, 512));
    let grid = output(b, cells);
    insert(b, &glsl!("splat".comp), &places, &grid).check(move || {
        let mut masses = vec![0u32; cells];
        for corner in places.iter().map(|&place| place as usize % (cells - 1026)) {
            (0..9).for_each(|cell| masses[corner + cell / 3 * 512 + cell % 3] += [1, 2, 1, 2, 4, 2, 1, 2, 1][cell]);
        }
        expect_equal(grid.read(), |i| masses[i])
    })
}

fn transpose_flat(b: &Bench) -> Case<'_> {
    let (rows, columns) = (b.size(16, 1536), b.size(16, 1024));
    let size = rows * columns;
    let buffers @ [input, out] = [floats(b, 1, size), output(b, size)];
    dispatch(b, &glsl!("transpose_flat".comp), &buffers, &[rows, columns], [size / 256, 1]).check(move || {
        let input = input.read::<f32>();
        expect_equal(out.read(), |i| input[i % rows * columns + i / rows])
    })
}

fn hash_table(b: &Bench) -> Case<'_> {
    let keys: Vec<u32> = random_words(1, b.size(256, 1 << 19)).iter().map(|word| word | 1).collect();
    let table = output(b, 2 * keys.len());
    insert(b, &glsl!("hash_table".comp), &keys, &table).check(move || {
        let mut held: Vec<u32> = table.read().into_iter().filter(|&key| key != 0).collect();
        held.sort_unstable();
        assert!(held.iter().eq(std::collections::BTreeSet::from_iter(&keys)));
        held
    })
}

fn buckets(b: &Bench) -> Case<'_> {
    let mut values = random_words(1, b.size(256, 1 << 19));
    let room = values.len() / 48 + 16;
    let table = output(b, 64 + 64 * room);
    insert(b, &glsl!("buckets".comp), &values, &table).check({
        values.sort_unstable_by_key(|&value| (value % 64, value));
        move || {
            let mut table = table.read::<u32>();
            let (counts, slots) = table.split_at_mut(64);
            let sorted = slots.chunks_mut(room).zip(&*counts).flat_map(|(bucket, &count)| {
                bucket[..count as usize].sort_unstable();
                bucket[..count as usize].to_vec()
            });
            let sorted: Vec<u32> = sorted.collect();
            assert!(sorted == values);
            sorted
        }
    })
}

fn row_filter(b: &Bench) -> Case<'_> {
    let (rows, width) = (b.size(64, 1024), b.size(8, 1024));
    let buffers @ [_, out] = [floats(b, 1, rows * width), output(b, rows * width)];
    dispatch(b, &glsl!("row_filter".comp), &buffers, &[width], [rows / 64, 1]).compare(out)
}

fn common_subsequence(b: &Bench) -> Case<'_> {
    const LENGTH: usize = 48;
    let strings = b.size(64, 8192);
    let letters: Vec<u32> = random_words(1, strings * LENGTH).iter().map(|word| word % 4).collect();
    let buffers @ [_, out] = [b.gpu.buffer(&letters), output(b, strings)];
    dispatch(b, &glsl!("common_subsequence".comp), &buffers, &[], [strings / 64, 1]).check(move || {
        expect_equal(out.read(), |i| {
            let next_row = |above: [u32; LENGTH + 1], letter: &u32| {
                let mut row = [0; LENGTH + 1];
                for x in 0..LENGTH {
                    row[x + 1] = if letters[x] == *letter { above[x] + 1 } else { above[x + 1].max(row[x]) };
                }
                row
            };
            letters[i * LENGTH..][..LENGTH].iter().fold([0; LENGTH + 1], next_row)[LENGTH]
        })
    })
}

fn modular_power(b: &Bench) -> Case<'_> {
    const MODULUS: u64 = 4_294_967_291;
    let exponents = random_words(1, b.size(64, 1 << 15));
    let buffers @ [_, out] = [b.gpu.buffer(&exponents), output(b, exponents.len())];
    dispatch(b, &glsl!("modular_power".comp), &buffers, &[MODULUS as usize], [exponents.len() / 64, 1]).check(
        move || {
            expect_equal(out.read(), |i| {
                let step =
                    |power: u64, bit: u32| power * power % MODULUS * (i as u64).pow(exponents[i] >> bit & 1) % MODULUS;
                (0..32).rev().fold(1, step) as u32
            })
        },
    )
}
