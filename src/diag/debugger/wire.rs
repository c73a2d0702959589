//! The Debug Adapter Protocol's framing: a `Content-Length` header, an empty line, and JSON.

use std::io::{self, BufRead, Read};

use serde_json::Value;

pub const MAX_MESSAGE_BYTES: u64 = 1 << 20;
const MAX_HEADER_BYTES: u64 = 1024;

fn invalid(problem: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, problem)
}

/// Reads one message. Anything else, such as an HTTP request from a web page, is an error.
pub fn read_message(input: &mut impl BufRead) -> io::Result<Value> {
    // Nonsense need not end in a line break.
    if input.fill_buf()?.first().is_some_and(|first| !first.eq_ignore_ascii_case(&b'C')) {
        return Err(invalid("not a Debug Adapter Protocol header"));
    }
    let mut header = input.take(MAX_HEADER_BYTES);
    let mut length: Option<u64> = None;
    loop {
        let mut line = String::new();
        if header.read_line(&mut line)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        match line.trim_end().split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => length = value.trim().parse().ok(),
            Some((name, _)) if name.eq_ignore_ascii_case("Content-Type") => {}
            None if line.trim_end().is_empty() => break,
            _ => return Err(invalid("not a Debug Adapter Protocol header")),
        }
    }
    let length = length.filter(|&length| length <= MAX_MESSAGE_BYTES).ok_or_else(|| invalid("bad Content-Length"))?;
    let mut body = vec![0; length as usize];
    input.read_exact(&mut body)?;
    Ok(serde_json::from_slice(&body)?)
}

pub fn frame(message: &Value) -> String {
    let body = message.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_survive_framing() {
        let message = serde_json::json!({"command": "évaluer"});
        let bytes = frame(&message).repeat(2);
        let mut input = bytes.as_bytes();
        assert_eq!([(); 2].map(|()| read_message(&mut input).unwrap()), [message.clone(), message]);
    }

    #[test]
    fn nonsense_is_an_error() {
        let deep = format!("Content-Length: 9000\r\n\r\n{}", "[".repeat(9000));
        let http = "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}";
        for text in [http, "Content-Length: 99999999999\r\n\r\n", "Content-Length: 5\r\n\r\n{}", "\r\n", "", &deep] {
            assert!(read_message(&mut text.as_bytes()).is_err(), "{text}");
        }
    }
}
