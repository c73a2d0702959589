//! Runs a function that reads argument 0 and writes argument 1.

use cranepipe::ir::Function;
use cranepipe::ir::eval::{self, Fault, Memory};

/// The output after the evaluator has run.
pub fn evaluate(function: &Function, input: &[u8], output: &[u8]) -> Result<Vec<u8>, Fault> {
    let mut memory = Memory::default();
    let args = [memory.add(input.to_vec()), memory.add(output.to_vec()), 0];
    eval::run(function, &mut memory, args)?;
    Ok(memory.buffer(args[1]).to_vec())
}

/// The first word that differs.
pub fn difference(expected: &[u8], actual: &[u8]) -> Option<String> {
    let words = |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect::<Vec<_>>();
    let (at, (expected, actual)) =
        words(expected).into_iter().zip(words(actual)).enumerate().find(|(_, (x, y))| x != y)?;
    Some(format!("the word at byte {} is {actual:#x}, not {expected:#x}", at * 4))
}
