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

#[derive(Default)]
struct History {
    /// Each word, with the release's position among the word's.
    releases: Vec<(Word, usize)>,
    acquires: Vec<Acquire>,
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
        let new = Release { workgroup, horizons };
        // A loop that waits repeats itself.
        if history.releases.last().is_none_or(|&(last, position)| last != word || releases[position] != new) {
            history.releases.push((word, releases.len()));
            releases.push(new);
            self.records += 1;
        }
    }

    pub fn acquire(&mut self, word: Word, event: Event, seen: usize) {
        if seen == 0 || self.is_full() {
            return;
        }
        let acquires = &mut self.workgroups.entry(event.workgroup).or_default().acquires;
        if acquires.last().is_none_or(|last| (last.word, last.event.local, last.seen) != (word, event.local, seen)) {
            acquires.push(Acquire { word, event, seen });
            self.records += 1;
        }
    }

    /// Whether handovers lead from `earlier`, an access on `channel`, to an invocation of `workgroup` with this `past`.
    pub fn connect(&self, earlier: Event, channel: Channel, workgroup: u32, past: Horizon) -> bool {
        let starts = self.releases_of(earlier, channel, earlier.workgroup != workgroup);
        let mut pending: SmallVec<[_; 4]> = starts.first().map(|_| (workgroup, [past; 3])).into_iter().collect();
        let (mut followed, mut hops) = (FxHashMap::<Word, usize>::default(), 0);
        while let Some((workgroup, horizons)) = pending.pop() {
            let is_behind =
                |acquire: &&Acquire| horizons.iter().any(|it| it.covers(acquire.event.local, acquire.event.time));
            let acquires =
                self.workgroups.get(&workgroup).into_iter().flat_map(|it| &it.acquires).rev().filter(is_behind);
            if acquires
                .clone()
                .any(|acquire| starts.iter().any(|&(word, at)| word == acquire.word && at < acquire.seen))
            {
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

    /// The releases that cover an access, without those that repeat the word of the one before.
    fn releases_of(&self, access: Event, channel: Channel, for_device: bool) -> SmallVec<[(Word, usize); 4]> {
        let covers = |&(word, position): &(Word, usize)| {
            let channel = if for_device && matches!(word, Word::Buffer(_)) { Channel::Device } else { channel };
            self.words[&word][position].horizons[channel as usize].covers(access.local, access.time)
        };
        let releases = self.workgroups.get(&access.workgroup).into_iter().flat_map(|history| &history.releases);
        let mut covering: SmallVec<_> = releases.copied().filter(covers).collect();
        covering.dedup_by_key(|&mut (word, _)| word);
        covering
    }
}
