//! Order that atomics make: a release, and then an atomic read of the same word.
//!
//! Each word keeps its releases in order, and an acquire notes how many there were. That takes constant time. The way
//! from one access to another is searched for only when they conflict and no barrier orders them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::order::{Channel, Horizon};

/// The most releases and acquires that one dispatch keeps.
pub const MAX_RECORDS: usize = 1 << 20;
/// A search that has looked at this many releases takes the accesses to be ordered.
const MAX_HOPS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Word {
    Shared { workgroup: u32, offset: u32 },
    Buffer(u64),
}

/// An access, or an atomic read.
#[derive(Clone, Copy)]
pub struct Event {
    pub workgroup: u32,
    pub local: u32,
    pub time: u32,
}

#[derive(PartialEq)]
struct Release {
    workgroup: u32,
    /// What it releases on each channel.
    horizons: [Horizon; 3],
}

struct Acquire {
    word: Word,
    event: Event,
    /// How many of the word's releases it came after.
    seen: usize,
}

/// A workgroup's records in order, and those of each of its invocations.
struct Records<T> {
    all: Vec<T>,
    by_invocation: FxHashMap<u32, SmallVec<[u32; 4]>>,
}

impl<T> Default for Records<T> {
    fn default() -> Self {
        Records { all: Vec::new(), by_invocation: FxHashMap::default() }
    }
}

impl<T> Records<T> {
    fn push(&mut self, local: u32, record: T) {
        self.by_invocation.entry(local).or_default().push(self.all.len() as u32);
        self.all.push(record);
    }

    fn of(&self, local: u32) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.by_invocation.get(&local).into_iter().flatten().map(|&index| &self.all[index as usize])
    }
}

#[derive(Default)]
struct History {
    /// Each word, with the release's position among the word's.
    releases: Records<(Word, usize)>,
    /// Accesses from this time on are released only by the invocation that made them.
    shared_until: u32,
    acquires: Records<Acquire>,
}

impl History {
    /// The acquires that are behind an invocation on any channel.
    fn acquires_behind(&self, horizons: [Horizon; 3]) -> impl Iterator<Item = &Acquire> + Clone {
        let until = horizons.iter().fold(0, |until, horizon| horizon.others_until().max(until));
        let early = &self.acquires.all[..self.acquires.all.partition_point(|acquire| acquire.event.time < until)];
        let candidates = self.acquires.of(horizons[0].local).rev().chain(early.iter().rev());
        candidates.filter(move |it| horizons.iter().any(|horizon| horizon.covers(it.event.local, it.event.time)))
    }
}

#[derive(Default)]
pub struct Handovers {
    words: FxHashMap<Word, Vec<Release>>,
    workgroups: FxHashMap<u32, History>,
    records: usize,
}

impl Handovers {
    /// Records are missing from here on, so any two accesses may be ordered.
    pub fn is_full(&self) -> bool {
        self.records >= MAX_RECORDS
    }

    pub fn releases(&self, word: Word) -> usize {
        self.words.get(&word).map_or(0, Vec::len)
    }

    pub fn release(&mut self, word: Word, workgroup: u32, horizons: [Horizon; 3]) {
        if self.is_full() {
            return;
        }
        let (history, releases) = (self.workgroups.entry(workgroup).or_default(), self.words.entry(word).or_default());
        let (new, local) = (Release { workgroup, horizons }, horizons[0].local);
        // A loop that waits repeats itself.
        if history
            .releases
            .of(local)
            .next_back()
            .is_none_or(|&(last, position)| last != word || releases[position] != new)
        {
            history.releases.push(local, (word, releases.len()));
            history.shared_until = horizons.iter().fold(history.shared_until, |until, it| it.others_until().max(until));
            releases.push(new);
            self.records += 1;
        }
    }

    pub fn acquire(&mut self, word: Word, event: Event, seen: usize) {
        if seen == 0 || self.is_full() {
            return;
        }
        let acquires = &mut self.workgroups.entry(event.workgroup).or_default().acquires;
        if acquires.of(event.local).next_back().is_none_or(|last| (last.word, last.seen) != (word, seen)) {
            acquires.push(event.local, Acquire { word, event, seen });
            self.records += 1;
        }
    }

    /// Whether handovers lead from `earlier`, an access on `channel`, to an invocation of `workgroup` with this `past`.
    pub fn connect(&self, earlier: Event, channel: Channel, workgroup: u32, past: Horizon) -> bool {
        let starts = self.releases_of(earlier, channel, earlier.workgroup != workgroup);
        let mut pending: SmallVec<[_; 4]> =
            (!starts.is_empty()).then_some((workgroup, [past; 3])).into_iter().collect();
        let (mut followed, mut hops) = (FxHashMap::<Word, usize>::default(), 0);
        while let Some((workgroup, horizons)) = pending.pop() {
            let Some(acquires) = self.workgroups.get(&workgroup).map(|it| it.acquires_behind(horizons)) else {
                continue;
            };
            if acquires.clone().any(|acquire| starts.get(&acquire.word).is_some_and(|&first| first < acquire.seen)) {
                return true;
            }
            for acquire in acquires {
                let known = followed.entry(acquire.word).or_default();
                let new = self.words[&acquire.word].get(*known..acquire.seen).unwrap_or_default();
                (*known, hops) = (acquire.seen.max(*known), hops + new.len());
                if hops > MAX_HOPS {
                    return true;
                }
                pending.extend(new.iter().map(|release| (release.workgroup, release.horizons)));
            }
        }
        self.is_full()
    }

    /// For each word, the position of the first release that covers an access.
    fn releases_of(&self, access: Event, channel: Channel, for_device: bool) -> FxHashMap<Word, usize> {
        let Some(history) = self.workgroups.get(&access.workgroup) else { return FxHashMap::default() };
        let others = if access.time < history.shared_until { &history.releases.all[..] } else { &[] };
        let mut firsts = FxHashMap::default();
        for &(word, position) in others.iter().chain(history.releases.of(access.local)) {
            let channel = if for_device && matches!(word, Word::Buffer(_)) { Channel::Device } else { channel };
            let covers = || self.words[&word][position].horizons[channel as usize].covers(access.local, access.time);
            if !firsts.contains_key(&word) && covers() {
                firsts.insert(word, position);
            }
        }
        firsts
    }
}
