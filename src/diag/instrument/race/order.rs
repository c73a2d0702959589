//! Which earlier accesses barriers put before the running one, within a workgroup.
//!
//! A workgroup stays on one thread, so a plain counter can stamp its accesses and its synchronisation.

use super::cell::Cell;
use crate::ir::probe::{Reach, Scope};
use crate::ir::{LANES, set_bits};

/// One flag of a [`Reach`], as an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Shared,
    Buffers,
    Device,
}

const CHANNELS: [Reach; 3] = [Reach::SHARED, Reach::BUFFERS, Reach::DEVICE];

/// A time for each [`Channel`].
type Times = [u32; CHANNELS.len()];

fn channels(reach: Reach) -> impl Iterator<Item = usize> {
    (0..CHANNELS.len()).filter(move |&channel| reach.contains(CHANNELS[channel]))
}

/// The past of one invocation: the times before which it has its own, its subgroup's and its workgroup's events behind it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Horizon {
    /// The invocation's index in its workgroup.
    pub local: u32,
    own: u32,
    subgroup: u32,
    workgroup: u32,
}

impl Horizon {
    /// The time from which it covers only the invocation's own events.
    pub fn others_until(self) -> u32 {
        self.workgroup.max(self.subgroup)
    }

    pub fn covers(self, local: u32, time: u32) -> bool {
        time < self.workgroup
            || (time < self.subgroup && local / LANES as u32 == self.local / LANES as u32)
            || (time < self.own && local == self.local)
    }
}

#[derive(Clone, Copy, Default)]
struct Invocation {
    /// When it last passed a subgroup barrier.
    converged: u32,
    /// When it last passed a release fence, and when it did before the barrier ahead of that one.
    fenced: Times,
    fenced_earlier: Times,
}

pub struct Workgroup {
    /// The linear index of its first invocation.
    pub first: u32,
    size: u32,
    pub now: u32,
    /// When it started, or last passed a barrier of any kind.
    pub met: u32,
    /// When it started, or last passed a barrier that is a fence too.
    settled: Times,
    /// When any invocation last passed a release fence, and the same as of the last barrier.
    fenced: Times,
    offered: Times,
    /// Empty until an invocation synchronises by itself.
    invocations: Vec<Invocation>,
}

impl Workgroup {
    pub const fn new() -> Workgroup {
        Workgroup {
            first: 0,
            size: 0,
            now: 1,
            met: 1,
            settled: [1; 3],
            fenced: [0; 3],
            offered: [0; 3],
            invocations: Vec::new(),
        }
    }

    pub fn start(&mut self, first: u32, size: u32) {
        let mut invocations = std::mem::take(&mut self.invocations);
        invocations.clear();
        *self = Workgroup { first, size, invocations, ..Workgroup::new() };
    }

    fn tick(&mut self) -> u32 {
        self.now = Cell::LAST_TIME.min(self.now + 1);
        self.now
    }

    pub fn pass_barrier(&mut self, reach: Reach) {
        self.met = self.tick();
        for channel in channels(reach) {
            (self.settled[channel], self.fenced[channel]) = (self.now, self.now);
        }
        self.offered = self.fenced;
    }

    fn update(&mut self, subgroup: usize, active: u16, change: impl Fn(&mut Invocation)) {
        self.invocations.resize((self.size as usize).next_multiple_of(LANES), Invocation::default());
        set_bits(active).for_each(|lane| change(&mut self.invocations[subgroup * LANES + lane]));
    }

    pub fn pass_subgroup_barrier(&mut self, subgroup: usize, active: u16) {
        let now = self.tick();
        self.update(subgroup, active, |invocation| invocation.converged = now);
    }

    pub fn pass_fence(&mut self, subgroup: usize, active: u16, reach: Reach) {
        let (met, now) = (self.met, self.tick());
        for channel in channels(reach) {
            self.fenced[channel] = now;
            self.update(subgroup, active, |Invocation { fenced, fenced_earlier, .. }| {
                if fenced[channel] < met {
                    fenced_earlier[channel] = fenced[channel];
                }
                fenced[channel] = now;
            });
        }
    }

    /// Accesses before this time are ordered before all that follow.
    pub fn settled(&self, channel: Channel) -> u32 {
        self.settled[channel as usize]
    }

    pub fn local(&self, who: u32) -> u32 {
        who.wrapping_sub(self.first) & Cell::LAST_WHO
    }

    pub fn holds(&self, who: u32) -> bool {
        self.local(who) < self.size
    }

    /// Whether barriers put `earlier`, an access of this workgroup's, before what invocation `who` does now.
    #[inline]
    pub fn orders(&self, channel: Channel, earlier: Cell, who: u32) -> bool {
        if earlier.time() < self.settled(channel) || earlier.who() == who {
            return true;
        }
        let [theirs, ours] = [earlier.who(), who].map(|who| self.local(who) as usize);
        let Some(other) = self.invocations.get(theirs) else { return false };
        let fenced = if other.fenced[channel as usize] < self.met { other.fenced } else { other.fenced_earlier };
        earlier.time() < fenced[channel as usize]
            || (theirs / LANES == ours / LANES
                && earlier.time() < other.converged.min(self.invocations[ours].converged))
    }

    /// All that has run before what an invocation does now.
    pub fn past(&self, local: u32) -> Horizon {
        let subgroup = self.invocations.get(local as usize).map_or(0, |invocation| invocation.converged);
        Horizon { local, own: self.now + 1, subgroup, workgroup: self.met }
    }

    /// What an atomic write by an invocation releases on each channel, if that is news to anyone who can read it.
    pub fn released(&self, local: u32, leaves_workgroup: bool) -> Option<[Horizon; 3]> {
        let invocation = self.invocations.get(local as usize).copied().unwrap_or_default();
        let horizon = |channel: usize| {
            let own = invocation.fenced[channel];
            let subgroup = if own > self.met { invocation.converged } else { 0 };
            Horizon { local, own, subgroup, workgroup: if own > self.met { self.met } else { self.offered[channel] } }
        };
        let is_news = invocation.fenced.iter().any(|&time| time > self.met)
            || (leaves_workgroup && self.offered[Channel::Device as usize] != 0);
        is_news.then(|| std::array::from_fn(horizon))
    }

    /// The smallest scope around two invocations. The wider it is, the less can order them.
    #[inline]
    pub fn distance(&self, a: u32, b: u32) -> Scope {
        match (self.holds(a), self.holds(b)) {
            _ if a == b => Scope::Invocation,
            (true, true) if self.local(a) as usize / LANES == self.local(b) as usize / LANES => Scope::Subgroup,
            (true, true) => Scope::Workgroup,
            _ => Scope::Device,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn two_subgroups(first: u32) -> Workgroup {
        let mut group = Workgroup::new();
        group.start(first, 32);
        group
    }

    fn access(group: &Workgroup, who: u32) -> Cell {
        Cell::default().at(group.now).plus(who)
    }

    #[test]
    fn a_barrier_orders_only_what_came_before_it_in_the_memory_that_it_names() {
        let mut group = two_subgroups(0);
        let before = access(&group, 20);
        assert!(!group.orders(Channel::Shared, before, 0));
        group.pass_barrier(Reach::SHARED);
        assert!(group.orders(Channel::Shared, before, 0) && !group.orders(Channel::Buffers, before, 0));
        assert!(!group.orders(Channel::Shared, access(&group, 0), 20));
    }

    #[test]
    fn a_fence_counts_from_the_next_barrier_on() {
        let mut group = two_subgroups(0);
        let [fenced, unfenced] = [0, 1].map(|who| access(&group, who));
        group.pass_fence(0, 1, Reach::BUFFERS);
        assert!(!group.orders(Channel::Buffers, fenced, 20));
        group.pass_barrier(Reach::empty());
        group.pass_fence(0, 0b11, Reach::BUFFERS);
        assert!(group.orders(Channel::Buffers, fenced, 20) && !group.orders(Channel::Buffers, unfenced, 20));
    }

    #[test]
    fn a_subgroup_barrier_orders_only_the_lanes_that_pass_it() {
        let mut group = two_subgroups(64);
        let write = access(&group, 65);
        group.pass_subgroup_barrier(0, 0b110);
        assert_eq!([66, 67, 80].map(|who| group.orders(Channel::Shared, write, who)), [true, false, false]);
    }
}
