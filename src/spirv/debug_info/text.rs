//! Source files and the text that a module embeds for them.

use std::cell::Cell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::diag::source::{File, Id};

/// UTF-8 where it is valid and Latin-1 elsewhere: compilers copy the bytes of a file unchanged.
pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
    }
    text
}

/// The bytes of text that may still be copied. A module can refer to one long string any number of times.
#[derive(Default)]
pub struct Budget(Cell<usize>);

impl Budget {
    /// Far more than compilers' modules need.
    pub fn for_module(words: &[u32]) -> Budget {
        Budget(Cell::new(8 * size_of_val(words)))
    }

    pub fn spend(&self, bytes: usize) -> Option<()> {
        self.0.get().checked_sub(bytes).map(|left| self.0.set(left))
    }
}

#[derive(Default)]
pub struct Texts {
    by_id: FxHashMap<Id, usize>,
    by_name: FxHashMap<String, usize>,
    /// Text stays as bytes until the end, since a continuation can split a character.
    files: Vec<(String, Vec<u8>)>,
    continued: Option<usize>,
}

impl Texts {
    /// The index of the file named by the string `id`. Strings that are equal name one file.
    pub fn file(&mut self, id: Id, name: &[u8]) -> usize {
        *self.by_id.entry(id).or_insert_with(|| {
            let name = if name.is_empty() { "<source>".to_owned() } else { decode(name) };
            *self.by_name.entry(name).or_insert_with_key(|name| {
                self.files.push((name.clone(), Vec::new()));
                self.files.len() - 1
            })
        })
    }

    /// Starts a file's text, unless it has one.
    pub fn begin(&mut self, file: usize, text: &[u8], budget: &Budget) {
        self.continued = Some(file).filter(|_| self.files[file].1.is_empty());
        self.append(text, budget);
    }

    pub fn append(&mut self, text: &[u8], budget: &Budget) {
        self.continued = self.continued.filter(|_| budget.spend(text.len()).is_some());
        if let Some(file) = self.continued {
            self.files[file].1.extend_from_slice(text);
        }
    }

    pub fn finish(self) -> Vec<File> {
        let file = |(name, bytes): (String, Vec<u8>)| {
            let text = decode(&bytes).replace('\u{feff}', "").replace("\r\n", "\n");
            File { lines: index_lines(&name, &text), name, text }
        };
        self.files.into_iter().map(file).collect()
    }
}

/// Numbers the lines as the compiler did. glslang itself puts comments and a `#line 1` ahead of the user's text.
fn index_lines(name: &str, text: &str) -> FxHashMap<u32, Range<usize>> {
    let mut lines = FxHashMap::default();
    let (mut number, mut start, mut in_this_file) = (1u32, 0, true);
    for line in text.split_terminator('\n') {
        if let Some((next, file)) = line_directive(line) {
            number = next;
            in_this_file = file.map_or(in_this_file, |file| file == name);
        } else {
            if in_this_file {
                lines.insert(number, start..start + line.len());
            }
            number = number.saturating_add(1);
        }
        start += line.len() + 1;
    }
    lines
}

fn line_directive(line: &str) -> Option<(u32, Option<&str>)> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("line")?;
    Some((rest.split_whitespace().next()?.parse().ok()?, rest.split('"').nth(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_crlf_a_byte_order_mark_latin_1_and_a_split_character() {
        let (mut texts, budget) = (Texts::default(), Budget(Cell::new(100)));
        let file = texts.file(1, b"a.comp");
        texts.begin(file, b"// options\n#line 1\n\xef\xbb\xbfone\r\n// caf\xe9 \xc3", &budget);
        texts.append(b"\xa9\r\n#line 1 \"other\"\nforeign\n", &budget);
        let File { text, lines, .. } = &texts.finish()[file];
        assert_eq!([1, 2].map(|number| &text[lines[&number].clone()]), ["one", "// café é"]);
    }
}
