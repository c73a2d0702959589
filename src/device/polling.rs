//! Notices a thread that spins on a status. With a GPU that wastes only an idle core; here it takes one from the work.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A thread that asks again within this has had no time for much else.
const LONGEST_GAP: Duration = Duration::from_micros(60);
const SHORTEST_SPIN: Duration = Duration::from_micros(60);
const PAUSE: Duration = Duration::from_millis(1);

/// Polls of one object in quick succession.
#[derive(Clone, Copy)]
struct Spin {
    object: usize,
    first: Instant,
    last: Instant,
}

impl Spin {
    fn until(earlier: Option<Self>, object: usize, now: Instant) -> Self {
        let earlier = earlier.filter(|spin| spin.object == object && now - spin.last <= LONGEST_GAP);
        Self { object, first: earlier.map_or(now, |spin| spin.first), last: now }
    }

    fn is_long(self) -> bool {
        self.last - self.first > SHORTEST_SPIN
    }
}

/// Notes that this thread has polled an object in vain. If it has done little else, `wait` blocks it up to a deadline.
pub fn pause_if_spinning<T>(object: &T, wait: impl FnOnce(Instant)) {
    thread_local!(static SPIN: Cell<Option<Spin>> = const { Cell::new(None) });
    let mut spin = Spin::until(SPIN.get(), std::ptr::from_ref(object).addr(), Instant::now());
    if spin.is_long() {
        wait(spin.last + PAUSE);
        spin.last = Instant::now();
    }
    SPIN.set(Some(spin));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each poll is an object and the microseconds since the one before.
    fn spins(polls: &[(usize, u64)]) -> bool {
        let poll = |spin: Spin, &(object, gap): &(usize, u64)| {
            Spin::until(Some(spin), object, spin.last + Duration::from_micros(gap))
        };
        polls.iter().fold(Spin::until(None, 0, Instant::now()), poll).is_long()
    }

    #[test]
    fn only_quick_polls_of_one_object_are_a_spin() {
        let list: Vec<_> = (0..1000).map(|object| (object, 1)).collect();
        assert_eq!([&[(0, 20); 4][..], &[(0, 1); 50], &[(0, 1000); 50], &list].map(spins), [true, false, false, false]);
    }
}
