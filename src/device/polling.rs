//! Notices a thread that spins on a status. With a GPU that wastes only an idle core; here it takes one from the work.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// A thread that asks again within this has had no time for much else.
const LONGEST_GAP: Duration = Duration::from_micros(60);
/// Looking through a list of fences once takes less.
const SHORTEST_SPIN: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// Polls in quick succession that all found the work unfinished.
#[derive(Clone, Copy)]
struct Spin {
    first: Instant,
    last: Instant,
}

impl Spin {
    fn until(earlier: Option<Self>, now: Instant) -> Self {
        let first = earlier.filter(|spin| now - spin.last <= LONGEST_GAP).map_or(now, |spin| spin.first);
        Self { first, last: now }
    }

    fn pause(self) -> Option<Duration> {
        let length = self.last - self.first;
        (length >= SHORTEST_SPIN).then(|| length.min(LONGEST_PAUSE))
    }
}

/// Notes a poll in vain. If this thread spins, `wait` blocks it up to a deadline, and says whether it ended sooner.
pub fn pause_if_spinning(wait: impl FnOnce(Instant) -> bool) {
    thread_local!(static SPIN: Cell<Option<Spin>> = const { Cell::new(None) });
    let spin = Spin::until(SPIN.get(), Instant::now());
    let is_over = spin.pause().is_some_and(|pause| wait(spin.last + pause));
    SPIN.set((!is_over).then(|| Spin { last: Instant::now(), ..spin }));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause_after(gaps: &[u64]) -> Option<u128> {
        let start = Spin::until(None, Instant::now());
        let spin =
            gaps.iter().fold(start, |spin, &gap| Spin::until(Some(spin), spin.last + Duration::from_micros(gap)));
        spin.pause().map(|pause| pause.as_micros())
    }

    #[test]
    fn only_a_thread_that_does_little_but_poll_is_paused() {
        assert_eq!([&[1; 50][..], &[1000; 50], &[50, 50, 50, 70, 50]].map(pause_after), [None; 3]);
        assert_eq!([&[20; 10][..], &[20; 500]].map(pause_after), [Some(200), Some(1000)]);
    }
}
