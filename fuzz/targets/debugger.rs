//! Any bytes from a debugger's client: as they are, and with each line framed as a message.

#![no_main]

use cranepipe::diag::debugger::serve_bytes;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    serve_bytes(bytes);
    let frame = |line: &[u8]| [format!("Content-Length: {}\r\n\r\n", line.len()).as_bytes(), line].concat();
    serve_bytes(&bytes.split(|&byte| byte == b'\n').flat_map(frame).collect::<Vec<_>>());
});
