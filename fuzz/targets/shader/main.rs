//! From any words, through the translator and the optimiser, to machine code.

#![no_main]

mod mutate;
#[path = "../../../src/bin/cranepipe/stand_in.rs"]
mod stand_in;

use std::sync::Arc;

use cranepipe::diag::Log;
use cranepipe::kernel::context::in_driver_context;
use cranepipe::spirv::{self, Specialization};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words: Arc<[u32]> = bytemuck::pod_collect_to_vec(bytes).into();
    for (entry, stage) in spirv::entry_points(&words).unwrap_or_default() {
        in_driver_context(|| {
            let log = Log::detached();
            if let Ok(shader) = spirv::translate(&words, &entry, stage, &Specialization::default(), &log) {
                _ = stand_in::build(cranepipe::diag::instrument(shader, &log), &log);
            }
        });
    }
});

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let words = bytemuck::pod_collect_to_vec(&bytes[..size]);
    match mutate::edit(&words, &mut rng).filter(|edited| 4 * edited.len() <= max_size && rng.u8(..8) != 0) {
        Some(edited) => {
            bytes[..4 * edited.len()].copy_from_slice(bytemuck::cast_slice(&edited));
            4 * edited.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, max_size),
    }
});
