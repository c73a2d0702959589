//! What a log keeps in memory, for the application to query.

use std::collections::VecDeque;

/// How much text a log keeps.
const KEPT_BYTES: usize = 4 << 20;

/// The newest entries of a log.
#[derive(Clone, Default)]
pub struct History {
    pub entries: VecDeque<String>,
    /// How many older entries are no longer held.
    pub dropped: u64,
    bytes: usize,
}

impl History {
    pub(super) fn push(&mut self, entry: String) {
        self.bytes += entry.len();
        self.entries.push_back(entry);
        while self.bytes > KEPT_BYTES && self.entries.len() > 1 {
            self.bytes -= self.entries.pop_front().map_or(0, |oldest| oldest.len());
            self.dropped += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_is_bounded_and_counts_what_it_dropped() {
        let mut history = History::default();
        (0..10).for_each(|_| history.push("x".repeat(KEPT_BYTES / 4)));
        assert_eq!((history.entries.len(), history.dropped), (4, 6));
    }
}
