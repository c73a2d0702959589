//! Puts records from many threads into one order that is the same on every run, in bounded memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::spool::Spool;

/// Past this, the records in memory move to a sorted run on disk.
const MEMORY_BYTES: usize = 8 << 20;
/// This many runs of one size are merged into one, which bounds the open files.
const RUNS_PER_MERGE: usize = 16;

/// Where a record goes within its command. Records with one key come from one thread and keep its order.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Key {
    pub draw: u32,
    pub stage: u32,
    /// The workgroup, the vertex batch or the primitive.
    pub unit: u64,
    /// The subgroup, or the pixel and sample.
    pub part: u64,
}

impl Key {
    pub const LAST: Key = Key { draw: u32::MAX, stage: u32::MAX, unit: u64::MAX, part: u64::MAX };
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
struct Header {
    key: Key,
    arrival: u64,
    log: u64,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Record(Header, String);

/// Sorted records, of which only the first is in memory.
struct Run {
    first: Option<Record>,
    rest: Spool,
    merges: u32,
}

impl Run {
    fn new(records: impl Iterator<Item = Record>, merges: u32) -> Run {
        let mut run = Run { first: None, rest: Spool::default(), merges };
        records.for_each(|Record(header, text)| run.rest.push(&[bytemuck::bytes_of(&header), text.as_bytes()]));
        run.advance();
        run
    }

    fn advance(&mut self) -> Option<Record> {
        let next = self.rest.pop().map(|bytes| {
            let (header, text) = bytes.split_at(size_of::<Header>());
            Record(bytemuck::pod_read_unaligned(header), String::from_utf8_lossy(text).into_owned())
        });
        std::mem::replace(&mut self.first, next)
    }
}

fn earliest(runs: &mut [Run]) -> Option<(Header, &mut Run)> {
    runs.iter_mut().filter_map(|run| Some((run.first.as_ref()?.0, run))).min_by_key(|(header, _)| *header)
}

/// An external merge sort that can give up its earliest records at any time.
#[derive(Default)]
pub(super) struct Sorter {
    memory: BinaryHeap<Reverse<Record>>,
    memory_bytes: usize,
    runs: Vec<Run>,
    arrivals: u64,
}

impl Sorter {
    pub fn push(&mut self, key: Key, log: u64, text: String) {
        self.arrivals += 1;
        self.memory_bytes += size_of::<Record>() + text.len();
        self.memory.push(Reverse(Record(Header { key, arrival: self.arrivals, log }, text)));
        if self.memory_bytes > MEMORY_BYTES {
            self.spill();
        }
    }

    fn spill(&mut self) {
        self.runs.push(Run::new(std::iter::from_fn(|| Some(self.memory.pop()?.0)), 0));
        self.memory_bytes = 0;
        while let Some(start) = self.runs.len().checked_sub(RUNS_PER_MERGE)
            && self.runs[start..].iter().all(|run| run.merges == self.runs[start].merges)
        {
            let mut runs = self.runs.split_off(start);
            let merges = runs[0].merges + 1;
            self.runs.push(Run::new(std::iter::from_fn(|| earliest(&mut runs)?.1.advance()), merges));
        }
    }

    /// Whether records must be let out before their turn.
    pub fn is_full(&self) -> bool {
        self.runs.iter().any(|run| run.rest.is_full())
    }

    /// Removes the earliest record, unless its key is past `limit`, and returns its log's number and its text.
    pub fn pop(&mut self, limit: Key) -> Option<(u64, String)> {
        self.runs.retain(|run| run.first.is_some());
        let in_memory = self.memory.peek().map(|record| record.0.0);
        let Record(header, text) = match earliest(&mut self.runs) {
            Some((header, run)) if in_memory.is_none_or(|other| header < other) => {
                (header.key <= limit).then(|| run.advance())??
            }
            _ => {
                let Reverse(record) = (in_memory?.key <= limit).then(|| self.memory.pop())??;
                self.memory_bytes -= size_of::<Record>() + record.1.len();
                record
            }
        };
        Some((header.log, text))
    }
}

/// Which workgroups of a dispatch have finished.
#[derive(Default)]
pub(super) struct Progress {
    /// Every workgroup before this one has finished.
    pub frontier: u64,
    /// The start and end of each job past the frontier, and whether it has finished.
    jobs: BTreeMap<u64, (u64, bool)>,
}

impl Progress {
    pub fn note(&mut self, workgroups: &Range<u64>, finished: bool) {
        self.jobs.insert(workgroups.start, (workgroups.end, finished));
        while let Some(&(end, true)) = self.jobs.get(&self.frontier) {
            self.jobs.remove(&self.frontier);
            self.frontier = end;
        }
    }

    /// Whether `workgroup` is in the first unfinished job, so that every earlier one is done.
    pub fn leads(&self, workgroup: u64) -> bool {
        self.jobs.get(&self.frontier).is_some_and(|&(end, _)| workgroup < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_stably_across_spills_and_merges() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut sorter = Sorter::default();
        let mut expected = Vec::new();
        for n in 0..2000 {
            let unit = random.u64(..50);
            sorter.push(Key { unit, ..Key::default() }, unit, n.to_string());
            expected.push((unit, n.to_string()));
            if n % 50 == 7 {
                sorter.spill();
            }
        }
        assert!(sorter.runs.len() < RUNS_PER_MERGE);
        expected.sort_by_key(|(unit, _)| *unit);
        let mut sorted: Vec<_> = std::iter::from_fn(|| sorter.pop(Key { unit: 9, ..Key::default() })).collect();
        assert_eq!(sorted.len(), expected.partition_point(|(unit, _)| *unit <= 9));
        sorted.extend(std::iter::from_fn(|| sorter.pop(Key::LAST)));
        assert_eq!(sorted, expected);
    }

    #[test]
    fn the_frontier_waits_for_the_earliest_job() {
        let mut progress = Progress::default();
        progress.note(&(4..8), true);
        progress.note(&(0..4), false);
        assert!(progress.frontier == 0 && progress.leads(3) && !progress.leads(4));
        progress.note(&(0..4), true);
        assert_eq!(progress.frontier, 8);
    }
}
