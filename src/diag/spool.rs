//! A queue of byte strings that moves to a temporary file when it outgrows its memory.

use std::collections::VecDeque;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Once;

use super::message::to_stderr;

/// Records move between memory and the file in blocks of about this size.
const BLOCK_BYTES: usize = 64 << 10;
/// What it holds when there is no file to be had.
const MOST_MEMORY_BYTES: usize = 4 << 20;
const LENGTH_BYTES: usize = size_of::<usize>();

/// Holds the oldest and the newest block in memory, and the blocks between them in a file.
#[derive(Default)]
pub(super) struct Spool {
    head: Vec<u8>,
    head_position: usize,
    file: Option<File>,
    /// The file offset and length of each block between `head` and `tail`.
    blocks: VecDeque<(u64, usize)>,
    tail: Vec<u8>,
    failure: Option<std::io::Error>,
}

impl Spool {
    /// Adds one record, made of `parts`.
    pub fn push(&mut self, parts: &[&[u8]]) {
        let blocks_before = self.tail.len() / BLOCK_BYTES;
        self.tail.extend(parts.iter().map(|part| part.len()).sum::<usize>().to_ne_bytes());
        for part in parts {
            self.tail.extend_from_slice(part);
        }
        if self.tail.len() / BLOCK_BYTES > blocks_before {
            self.failure = self.spill().err();
        }
    }

    /// Whether the file has failed and memory is used up, so that further records must go elsewhere.
    pub fn is_full(&self) -> bool {
        static EXPLAINED: Once = Once::new();
        let Some(error) = self.failure.as_ref().filter(|_| self.head.len() + self.tail.len() > MOST_MEMORY_BYTES)
        else {
            return false;
        };
        let outcome = "messages that do not fit in memory are written at once, out of order and not to callbacks";
        EXPLAINED.call_once(|| to_stderr(&format!("cranepipe: warning: no temporary file ({error}); {outcome}\n")));
        true
    }

    fn spill(&mut self) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let offset = self.blocks.back().map_or(0, |&(offset, length)| offset + length as u64);
        file.write_all_at(&self.tail, offset)?;
        self.blocks.push_back((offset, self.tail.len()));
        self.tail.clear();
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.head_position == self.head.len() && self.blocks.is_empty() && self.tail.is_empty()
    }

    /// Removes the oldest record.
    pub fn pop(&mut self) -> Option<&[u8]> {
        if self.head_position == self.head.len() {
            self.refill();
        }
        let (length, rest) = self.head[self.head_position..].split_first_chunk::<LENGTH_BYTES>()?;
        let length = usize::from_ne_bytes(*length);
        self.head_position += LENGTH_BYTES + length;
        Some(&rest[..length])
    }

    fn refill(&mut self) {
        self.head_position = 0;
        while let (Some((offset, length)), Some(file)) = (self.blocks.pop_front(), &self.file) {
            self.head.resize(length, 0);
            match file.read_exact_at(&mut self.head, offset) {
                Ok(()) => return,
                Err(error) => to_stderr(&format!("cranepipe: lost spooled messages: {error}\n")),
            }
        }
        self.file = None;
        self.head = std::mem::take(&mut self.tail);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_order_through_the_file_in_bounded_memory() {
        let mut spool = Spool::default();
        let mut expected = 0u32..;
        for n in 0..90_000u32 {
            spool.push(&[&n.to_ne_bytes(), b"x"]);
            if n % 3 == 0 {
                assert_eq!(spool.pop().unwrap()[..4], expected.next().unwrap().to_ne_bytes());
            }
            assert!(spool.head.len() + spool.tail.len() < 3 * BLOCK_BYTES);
        }
        while let Some(record) = spool.pop() {
            assert_eq!(record[..4], expected.next().unwrap().to_ne_bytes());
        }
        assert_eq!(expected.next(), Some(90_000));
    }
}
