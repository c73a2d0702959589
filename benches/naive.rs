//! Compute kernels as people first write them, with no thought for how lanes meet memory.

use cranepipe_client::Binding::Storage;
use cranepipe_client::Buffer;

use crate::compute::{dispatch, floats, output};
use crate::workload::{Bench, Case, Group, Workload, expect_equal, glsl, random_words, workloads};

pub fn workloads() -> Vec<Workload> {
    workloads![Group::Compute; matvec_rows, matmul_columns, histogram_global, hash_table, modular_power]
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
