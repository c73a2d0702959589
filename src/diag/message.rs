//! One line of a log, and how users' text is kept harmless.

use std::borrow::Cow;
use std::io::Write;

/// How much a message matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    Performance,
    Info,
    /// A `debugPrintfEXT` record.
    Printf,
    /// A checker's report.
    Finding,
}

impl Level {
    pub const ALL: [Level; 6] =
        [Level::Error, Level::Warning, Level::Performance, Level::Info, Level::Printf, Level::Finding];

    pub fn label(self) -> &'static str {
        match self {
            Level::Error | Level::Finding => "error",
            Level::Warning => "warning",
            Level::Performance => "performance warning",
            Level::Info => "info",
            Level::Printf => "printf",
        }
    }

    /// Whether the message comes from a running shader, not from the compiler.
    pub fn is_run_time(self) -> bool {
        matches!(self, Level::Printf | Level::Finding)
    }
}

/// Escapes control characters, so that `text` cannot forge a log line or steer a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, &['\t'])
}

/// Like [`printable`], for text that is meant to span lines.
pub(super) fn printable_lines(text: &str) -> Cow<'_, str> {
    escape(text, &['\t', '\n'])
}

fn escape<'a>(text: &'a str, allowed: &[char]) -> Cow<'a, str> {
    let harmful = |c: char| c.is_control() && !allowed.contains(&c);
    if !text.chars().any(harmful) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len() + 8);
    for c in text.chars() {
        if harmful(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// The log entry for a message. Only its first line starts in the first column.
pub(super) fn entry(level: Level, text: &str) -> String {
    format!("{}: {}\n", level.label(), text.trim_end_matches('\n').replace('\n', "\n    "))
}

/// Writes to stderr. A closed stderr is the application's business, so failures are ignored.
pub(super) fn to_stderr(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_stay_text() {
        assert_eq!(printable("a\x1b[2J\r\n\0é"), "a\\u{1b}[2J\\r\\n\\u{0}é");
        assert_eq!(entry(Level::Printf, "a\nerror: b\n"), "printf: a\n    error: b\n");
    }
}
