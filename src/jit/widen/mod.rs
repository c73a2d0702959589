//! Re-encodes Cranelift's 128-bit machine code at 256 or 512 bits.
//!
//! The emitter has already spaced addresses for the real width. This pass widens each vector instruction, puts real
//! instructions in place of carriers, scales the spill slots and widens the constants. It works from an allow-list,
//! because one instruction left at 128 bits would silently lose the upper lanes.
#![forbid(unsafe_code)]

mod avx512;
pub mod carrier;
mod decode;
mod encode;
mod peephole;
mod table;

use carrier::Annotations;
use cranelift_codegen::CompiledCode;
pub use decode::decode;

use super::machine::Machine;
use super::target::Width;

/// The encoder and the decoder build their tables on first use, which takes about a millisecond.
pub fn build_tables() {
    if Width::host() != Width::W128 {
        std::hint::black_box((decode(&[], 0), iced_x86::Encoder::new(64)));
    }
}

/// The error says what the pass does not know.
pub fn widen(code: &CompiledCode, annotations: &Annotations, width: Width) -> Result<Machine, String> {
    let mut steps = decode::steps(code, annotations)?;
    peephole::tidy(&mut steps, width);
    encode::encode(code.code_buffer(), &steps, annotations, width)
}
