//! Any bits, as a block of every compressed format.

#![no_main]

use cranepipe::format::{Format, MAX_DECODED_BLOCK_BYTES};

libfuzzer_sys::fuzz_target!(|block: [u8; 16]| {
    let mut texels = [0; MAX_DECODED_BLOCK_BYTES];
    for format in Format::all().filter(|format| format.is_compressed()) {
        format.decode_block(&block[..format.bytes as usize], &mut texels);
    }
});
