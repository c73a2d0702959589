//! Any format string, with arguments of any type and value.

#![no_main]

use cranepipe::diag::format::{Format, Scalar};
use cranepipe::diag::source::Number;

fn scalar(&(kind, bits): &(u8, u64)) -> Scalar {
    let number = [Number::Bool, Number::Signed, Number::Unsigned, Number::Float][usize::from(kind % 4)];
    let narrowest = if matches!(number, Number::Float) { 16 } else { 8 };
    Scalar { number, width: (8 << (kind / 4 % 4)).max(narrowest), bits }
}

libfuzzer_sys::fuzz_target!(|input: (Vec<Vec<(u8, u64)>>, &str)| {
    let (arguments, text) = input;
    let format = Format::parse(text).unwrap_or_else(|_| Format::verbatim(text, arguments.len()));
    format.write(&mut String::new(), arguments.iter().map(|components| components.iter().map(scalar)));
});
