//! Runs a function that reads argument 0 and writes argument 1. Argument 2 is the input again, repeated to
//! [`BARE_BYTES`] and with nothing readable on either side.

use cranepipe::ir::Function;
use cranepipe::ir::eval::{self, Fault, Memory};
use cranepipe::jit::{self, Code, Width};

/// A whole number of pages, whatever their size.
pub const BARE_BYTES: usize = 64 << 10;

fn bare_copy(input: &[u8]) -> Vec<u8> {
    let mut bytes = input.repeat(BARE_BYTES.div_ceil(input.len()));
    bytes.truncate(BARE_BYTES);
    bytes
}

/// Runs `body` with the address of a copy that lies between two inaccessible ranges.
fn with_bare_copy(input: &[u8], body: impl FnOnce(u64)) {
    use libc::{MAP_ANONYMOUS, MAP_PRIVATE, PROT_NONE, PROT_READ, PROT_WRITE};
    // SAFETY: the mapping is new, and only its middle third is written, after that has been made writable.
    unsafe {
        let mapping = libc::mmap(std::ptr::null_mut(), 3 * BARE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        let middle = mapping.wrapping_byte_add(BARE_BYTES);
        assert_eq!(libc::mprotect(middle, BARE_BYTES, PROT_READ | PROT_WRITE), 0);
        middle.copy_from(bare_copy(input).as_ptr().cast(), BARE_BYTES);
        body(middle as u64);
        libc::munmap(mapping, 3 * BARE_BYTES);
    }
}

/// Takes a 32-bit and a 64-bit operand, and mixes them into one result.
fn mix_rows(user: u64, rows: &mut [u32], active: u16) {
    for lane in 0..16 {
        rows[lane] = (rows[lane] ^ user as u32).wrapping_add(rows[16 + 2 * lane]).rotate_left(rows[17 + 2 * lane])
            ^ u32::from(active);
    }
}

/// [`mix_rows`] for machine code.
pub unsafe extern "C" fn mix(_: *mut u8, user: u64, rows: u64, active: u64) {
    // SAFETY: its callers pass the two operands, which take three rows.
    mix_rows(user, unsafe { &mut *(rows as *mut [u32; 48]) }, active as u16);
}

/// The output after the evaluator has run.
pub fn evaluate(function: &Function, input: &[u8], output: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut memory = Memory::default();
    let args = [memory.add(input.to_vec()), memory.add(output.to_vec()), memory.add(bare_copy(input))];
    eval::run(function, &mut memory, args, mix_rows)?;
    Ok(memory.buffer(args[1]).to_vec())
}

/// The first word that differs.
pub fn difference(expected: &[u8], actual: &[u8]) -> Option<String> {
    if expected == actual {
        return None;
    }
    let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
    let (at, (expected, actual)) =
        words(expected).into_iter().zip(words(actual)).enumerate().find(|(_, (x, y))| x != y)?;
    Some(format!("the word at byte {} is {actual:#x}, not {expected:#x}", at * 4))
}

/// Those that this CPU runs, natively or with help.
pub fn widths() -> impl Iterator<Item = Width> {
    #[cfg(target_arch = "x86_64")]
    if Width::host() == Width::W256 {
        crate::avx512::install();
    }
    [Width::W128, Width::W256, Width::W512]
        .into_iter()
        .filter(|&width| width == Width::W128 || Width::host() >= Width::W256)
}

/// Falling back to a narrower width counts as a failure.
pub fn compile(function: &Function, width: Width) -> Result<Code, String> {
    let options = jit::Options { width, verify: true, check_allocation: false, listing: false };
    let outcome =
        std::panic::catch_unwind(|| jit::compile(function, &options)).or(Err(format!("at {width:?}, a panic")))?;
    let code = outcome.map_err(|error| format!("at {width:?}, {error}"))?;
    if code.statistics.width == width { Ok(code) } else { Err(format!("{width:?} was lost: {:?}", code.notes.last())) }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Line([u8; 64]);

const RUBBISH: Line = Line([0xa5; 64]);

/// A copy with a spare line on each side.
fn padded(bytes: &[u8]) -> Vec<Line> {
    let mut lines = vec![RUBBISH; bytes.len().div_ceil(64) + 2];
    bytemuck::cast_slice_mut(&mut lines[1..])[..bytes.len()].copy_from_slice(bytes);
    lines
}

/// The output after machine code has run. The evaluator must have run the same function on the same bytes.
pub fn execute(code: &Code, input: &[u8], output: &[u8]) -> Vec<u8> {
    let mut scratch = vec![RUBBISH; code.scratch_bytes.div_ceil(64)];
    let (bare, input, mut lines) = (input, padded(input), padded(output));
    let [input_address, output_address] = [input[1..].as_ptr() as u64, lines[1..].as_mut_ptr() as u64];
    with_bare_copy(bare, |bare| {
        // SAFETY: the evaluator found every access to lie inside these buffers, and those for `SAFE` ones are padded.
        unsafe { code.entry()(scratch.as_mut_ptr().cast(), input_address, output_address, bare) }
    });
    let (before, rest) = bytemuck::cast_slice::<Line, u8>(&lines).split_at(64);
    let (written, after) = rest.split_at(output.len());
    assert!(before.iter().chain(after).all(|&byte| byte == RUBBISH.0[0]), "a write outside the output");
    written.to_vec()
}
