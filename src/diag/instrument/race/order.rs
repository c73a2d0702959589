//! Which earlier accesses happen before the running one, within a workgroup.
//!
//! A workgroup stays on one thread, so a plain counter can stamp its accesses and its synchronisation.

use super::cell::Cell;
use crate::diag::instrument::lanes;
use crate::ir::LANES;

#[derive(Clone, Copy, Default)]
struct Subgroup {
    /// When each lane last passed a subgroup barrier.
    converged: [u32; LANES],
    /// When it last passed a release fence.
    fenced: u32,
    /// Its accesses before this time are released: a fence and then an atomic write have followed them.
    released: u32,
    /// It has made an atomic read since some subgroup released.
    acquired: bool,
}

pub struct Workgroup {
    /// The linear index of its first invocation.
    pub first: u32,
    size: u32,
    pub now: u32,
    /// When it started, or last passed a barrier.
    pub settled: u32,
    barriers_passed: u32,
    subgroups: Vec<Subgroup>,
    any_released: bool,
    /// When any subgroup last passed a release fence that reaches other workgroups.
    pub fenced_for_device: u32,
    /// It has made an atomic read of a buffer.
    pub acquired_from_device: bool,
}

impl Workgroup {
    pub const fn new() -> Workgroup {
        Workgroup {
            first: 0,
            size: 0,
            now: 1,
            settled: 1,
            barriers_passed: 0,
            subgroups: Vec::new(),
            any_released: false,
            fenced_for_device: 0,
            acquired_from_device: false,
        }
    }

    pub fn start(&mut self, first: u32, size: u32) {
        let mut subgroups = std::mem::take(&mut self.subgroups);
        subgroups.clear();
        subgroups.resize((size as usize).div_ceil(LANES), Subgroup::default());
        *self = Workgroup { first, size, subgroups, ..Workgroup::new() };
    }

    fn tick(&mut self) -> u32 {
        self.now = Cell::LAST_TIME.min(self.now + 1);
        self.now
    }

    /// The first subgroup to be heard of after a barrier starts a new interval; the others join it.
    #[inline]
    pub fn pass_barriers(&mut self, count: u32) {
        if count > self.barriers_passed {
            self.barriers_passed = count;
            self.settled = self.tick();
        }
    }

    pub fn leave_subgroup_barrier(&mut self, subgroup: usize, active: u16) {
        let now = self.tick();
        lanes(active).for_each(|lane| self.subgroups[subgroup].converged[lane] = now);
    }

    pub fn fence(&mut self, subgroup: usize, reaches_device: bool) {
        self.subgroups[subgroup].fenced = self.tick();
        if reaches_device {
            self.fenced_for_device = self.now;
        }
    }

    pub fn atomic(&mut self, subgroup: usize, writes: bool) {
        let state = &mut self.subgroups[subgroup];
        state.acquired |= self.any_released;
        if writes && state.fenced > self.settled {
            state.released = state.fenced;
            (self.any_released, state.acquired) = (true, true);
        }
    }

    pub fn holds(&self, who: u32) -> bool {
        who.wrapping_sub(self.first) & Cell::LAST_WHO < self.size
    }

    fn subgroup_of(&self, who: u32) -> usize {
        (who.wrapping_sub(self.first) & Cell::LAST_WHO) as usize / LANES
    }

    /// Whether `earlier`, an access of this workgroup's, happens before what invocation `who` does now.
    #[inline]
    pub fn orders(&self, earlier: Cell, who: u32) -> bool {
        earlier.time() < self.settled || self.orders_without_barriers(earlier, who)
    }

    /// The same, for memory that the shader's workgroup barriers do not cover.
    #[inline]
    pub fn orders_without_barriers(&self, earlier: Cell, who: u32) -> bool {
        if earlier.who() == who {
            return true;
        }
        let (theirs, ours) = (self.subgroup_of(earlier.who()), self.subgroup_of(who));
        let other = &self.subgroups[theirs];
        let converged = |who: u32| earlier.time() < other.converged[who.wrapping_sub(self.first) as usize % LANES];
        (theirs == ours && converged(earlier.who()) && converged(who))
            || (earlier.time() < other.released && self.subgroups[ours].acquired)
    }

    /// How little can order two invocations: 0 for one, 1 within a subgroup, 2 within this workgroup, else 3.
    #[inline]
    pub fn distance(&self, a: u32, b: u32) -> u32 {
        match (self.holds(a), self.holds(b)) {
            _ if a == b => 0,
            (true, true) => 1 + u32::from(self.subgroup_of(a) != self.subgroup_of(b)),
            _ => 3,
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
    fn a_barrier_orders_only_what_came_before_it() {
        let mut group = two_subgroups(0);
        let before = access(&group, 20);
        assert!(!group.orders(before, 0));
        group.pass_barriers(1);
        let after = access(&group, 0);
        group.pass_barriers(1);
        assert!(group.orders(before, 0) && !group.orders(after, 20));
    }

    #[test]
    fn a_subgroup_barrier_orders_only_the_lanes_that_pass_it() {
        let mut group = two_subgroups(64);
        let write = access(&group, 65);
        group.leave_subgroup_barrier(0, 0b110);
        assert!(group.orders(write, 66) && !group.orders(write, 67) && !group.orders(write, 80));
    }

    #[test]
    fn atomics_order_accesses_only_after_a_fence() {
        let mut group = two_subgroups(0);
        let write = access(&group, 0);
        group.atomic(0, true);
        group.atomic(1, false);
        assert!(!group.orders(write, 16));
        group.fence(0, false);
        group.atomic(0, true);
        group.atomic(1, false);
        assert!(group.orders(write, 16));
    }
}
