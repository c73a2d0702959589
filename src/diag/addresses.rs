//! The buffers that shaders may reach by device address. Kept only for the bounds checker and the debugger.

use std::collections::BTreeMap;
use std::ops::Range;

use parking_lot::{RwLock, RwLockReadGuard};

use super::{Checks, config};

/// The end of each buffer, by its start and its handle. Buffers may overlap.
#[derive(Default)]
struct Buffers {
    ends: BTreeMap<(u64, u64), u64>,
    /// No buffer has been larger, which bounds how far back a search goes.
    largest: u64,
}

static BUFFERS: RwLock<Buffers> = RwLock::new(Buffers { ends: BTreeMap::new(), largest: 0 });

fn wanted() -> bool {
    config().checks.contains(Checks::BOUNDS) || config().dap_port.is_some()
}

/// Notes the memory that a buffer was bound to.
pub fn register(handle: u64, address: u64, size: u64) {
    if wanted() {
        BUFFERS.write().insert(handle, address, size);
    }
}

pub fn unregister(handle: u64, address: u64) {
    if wanted() {
        BUFFERS.write().ends.remove(&(address, handle));
    }
}

impl Buffers {
    fn insert(&mut self, handle: u64, address: u64, size: u64) {
        self.ends.insert((address, handle), address.saturating_add(size));
        self.largest = self.largest.max(size);
    }

    fn around(&self, address: u64) -> impl Iterator<Item = Range<u64>> {
        let near = self.ends.range((address.saturating_sub(self.largest), 0)..=(address, u64::MAX));
        near.rev().map(|(&(start, _), &end)| start..end).filter(move |range| range.contains(&address))
    }

    /// The buffer that an access through `pointer` is inside of, or else what is wrong with it.
    fn find(&self, pointer: u64, address: u64, bytes: u32) -> Result<Range<u64>, Verdict> {
        if let Some(buffer) = self.around(pointer).find(|buffer| holds(buffer, address, bytes)) {
            return Ok(buffer);
        }
        let other = self.around(address).find(|buffer| holds(buffer, address, bytes));
        match self.around(pointer).next() {
            Some(buffer) => Err(Verdict::PastEnd { buffer, in_another: other.is_some() }),
            None => other.ok_or(Verdict::Unknown),
        }
    }
}

fn holds(buffer: &Range<u64>, address: u64, bytes: u32) -> bool {
    address >= buffer.start && address.saturating_add(bytes.into()) <= buffer.end
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Inside,
    /// The pointer is in `buffer`, and the access through it is not.
    PastEnd {
        buffer: Range<u64>,
        in_another: bool,
    },
    Unknown,
}

impl Verdict {
    pub fn describe(&self, address: u64) -> String {
        match self {
            Verdict::PastEnd { buffer, .. } => {
                format!(
                    "byte {} of its buffer, size {} bytes",
                    address.wrapping_sub(buffer.start) as i64,
                    buffer.end - buffer.start
                )
            }
            _ => format!("{address:#x} is in no buffer"),
        }
    }
}

/// Judges a run of accesses, which mostly go to one buffer. No buffer is forgotten while it lives.
pub(super) struct Lookup {
    buffers: RwLockReadGuard<'static, Buffers>,
    last: Range<u64>,
}

impl Lookup {
    pub fn new() -> Lookup {
        Lookup { buffers: BUFFERS.read(), last: 0..0 }
    }

    pub fn judge(&mut self, pointer: u64, address: u64, bytes: u32) -> Verdict {
        if !(self.last.contains(&pointer) && holds(&self.last, address, bytes)) {
            match self.buffers.find(pointer, address, bytes) {
                Ok(buffer) => self.last = buffer,
                Err(verdict) => return verdict,
            }
        }
        Verdict::Inside
    }

    /// The end of the buffer that holds `address`.
    pub fn end(&self, address: u64) -> Option<u64> {
        self.buffers.around(address).map(|buffer| buffer.end).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_access_must_stay_in_a_buffer_that_holds_its_pointer() {
        let mut buffers = Buffers::default();
        buffers.insert(1, 1000, 100);
        buffers.insert(2, 1010, 10);
        buffers.insert(3, 1100, 100);
        assert_eq!(buffers.find(1012, 1096, 4), Ok(1000..1100));
        assert_eq!(buffers.find(1000, 1098, 4), Err(Verdict::PastEnd { buffer: 1000..1100, in_another: false }));
        assert_eq!(buffers.find(1000, 1100, 4), Err(Verdict::PastEnd { buffer: 1000..1100, in_another: true }));
        assert_eq!(buffers.find(0, 1100, 4), Ok(1100..1200));
        assert_eq!(buffers.find(0, u64::MAX, 4), Err(Verdict::Unknown));
    }
}
