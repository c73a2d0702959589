//! The order of a walk's accesses. All rounds read first and, where they can, write last, so that neighbours group.
//!
//! Tests make sure that no lane sees the new order. Lanes that could see it in each other's accesses are in a race.

use super::{ROUNDS, Walk};
use crate::ir::{AccessFlags, Effect, Expr, Op, Replay, Type, Value, Values, Var};

/// Each pair of a write and an access that goes ahead of it takes a test.
const MOST_PAIRS: usize = 12;

pub struct Order {
    /// Those that go first.
    reads: Vec<Value>,
    /// The writes that go last. Those whose offsets differ by a constant stay in order with each other.
    rows: Vec<Vec<Value>>,
    /// The writes that stay in their place. One that hits what has been read ahead ends the four rounds early.
    watched: Vec<Value>,
}

/// An access in each round.
struct Site<'b> {
    value: Value,
    bytes: u32,
    pace: i32,
    /// The low words of its addresses.
    places: Values<'b>,
    /// What a read gave.
    words: Values<'b>,
    /// Of a write.
    operands: Vec<Values<'b>>,
}

pub struct Rounds<'a, 'b> {
    walk: &'a Walk<'a>,
    reads: Vec<Site<'b>>,
    rows: Vec<Vec<Site<'b>>>,
    watched: &'a [Value],
    has_hit: Option<Var<'b>>,
}

impl Order {
    pub fn new(walk: &Walk) -> Option<Self> {
        let function = walk.function;
        let touches_memory = |value: &Value| !matches!(walk.op(*value), Op::Get(_) | Op::Set(_) | Op::Clear(_));
        let with = |effect| walk.body().filter(touches_memory).filter(move |&value| walk.op(value).effect() == effect);
        let (mut reads, writes): (Vec<_>, Vec<_>) = (with(Effect::Read).collect(), with(Effect::Write).collect());
        let is_plain = |op| matches!(op, Op::Store(access) if !access.flags.contains(AccessFlags::VOLATILE));
        if !writes.iter().all(|&write| is_plain(walk.op(write))) {
            // Only loads of constants can go ahead, which they do with the arithmetic.
            return Some(Self { reads: Vec::new(), rows: Vec::new(), watched: Vec::new() });
        }
        let can_lead = |read: &Value| {
            let follows_counter = function.args(*read).iter().all(|&arg| walk.step(arg).is_some());
            let is_first = writes.first().is_none_or(|write| read < write);
            matches!(walk.op(*read), Op::Load(_)) && walk.is_in_every_round(*read) && follows_counter && is_first
        };
        let can_wait = |write: &Value| walk.is_in_every_round(*write) && walk.pace(*write).is_some();
        let is_cheap = |leaders: usize| leaders * writes.len() <= MOST_PAIRS;
        if !writes.is_empty()
            && reads.iter().all(can_lead)
            && writes.iter().all(can_wait)
            && is_cheap(reads.len() + writes.len() - 1)
        {
            let row = |write: &Value| (function.args(*write)[0], function.sum(function.args(*write)[1]).0);
            let rows = writes.chunk_by(|x, y| row(x) == row(y)).map(Vec::from).collect();
            return Some(Self { reads, rows, watched: Vec::new() });
        }
        reads.retain(|read| can_lead(read) && walk.pace(*read).is_some());
        is_cheap(reads.len()).then_some(Self { reads, rows: Vec::new(), watched: writes })
    }

    pub fn moves(&self, access: Value) -> bool {
        self.reads.iter().chain(self.rows.iter().flatten()).any(|&moved| moved == access)
    }

    pub fn read_ahead<'a, 'b>(
        &'a self,
        walk: &'a Walk,
        replay: &mut Replay<'_, 'b>,
        counter: Expr<'b>,
    ) -> Rounds<'a, 'b> {
        let site = |&value: &Value| {
            let (bytes, pace) = (bytes(walk.op(value)), walk.pace(value).unwrap_or(0));
            Site { value, bytes, pace, places: Values::new(), words: Values::new(), operands: Vec::new() }
        };
        let sites = |values: &Vec<Value>| values.iter().map(site).collect::<Vec<_>>();
        let (mut reads, mut rows) = (sites(&self.reads), self.rows.iter().map(sites).collect::<Vec<_>>());
        for round in 0..ROUNDS {
            walk.copy_ahead(replay, walk.body(), counter, round);
            for read in &mut reads {
                replay.copy(read.value);
                read.words.push(replay.value(read.value));
            }
            for site in reads.iter_mut().chain(rows.iter_mut().flatten()) {
                site.places.push(place(walk, replay, site.value));
            }
        }
        let has_hit = (!reads.is_empty() && !self.watched.is_empty()).then(|| replay.b.var(replay.b.bool(false)));
        Rounds { walk, reads, rows, watched: &self.watched, has_hit }
    }
}

fn bytes(access: Op) -> u32 {
    match access {
        Op::Load(access) | Op::Store(access) => access.bytes.into(),
        op => unreachable!("{op} is no access"),
    }
}

fn place<'b>(walk: &Walk, replay: &mut Replay<'_, 'b>, access: Value) -> Expr<'b> {
    let [base, offset] = [0, 1].map(|position| replay.value(walk.function.args(access)[position]));
    base.uconvert(Type::I32) + offset
}

impl<'b> Site<'b> {
    /// Whether its rounds from `first` to `last` span any of the `bytes` at `place`.
    fn meets(&self, [first, last]: [usize; 2], place: Expr<'b>, bytes: u32) -> Expr<'b> {
        let lowest = self.places[if self.pace < 0 { last } else { first }];
        let span = self.pace.unsigned_abs() * (last - first) as u32 + self.bytes;
        (place - lowest + (bytes - 1)).ult(span + bytes - 1)
    }
}

impl<'b> Rounds<'_, 'b> {
    /// The lanes on which an access would go ahead of an earlier round's write that is to wait. `None` if none waits.
    pub fn overtakes(&self) -> Option<Expr<'b>> {
        let mut tests = Vec::new();
        for (number, row) in self.rows.iter().enumerate() {
            for leader in self.reads.iter().chain(self.rows[..number].iter().flatten()) {
                for (write, round) in row.iter().flat_map(|write| (1..ROUNDS).map(move |round| (write, round))) {
                    tests.push(write.meets([0, round - 1], leader.places[round], leader.bytes));
                }
            }
        }
        tests.into_iter().reduce(|any, test| any | test)
    }

    /// The lanes on which a watched write has made stale what later rounds have read.
    pub fn is_stale(&self) -> Option<Expr<'b>> {
        self.has_hit.map(|has_hit| has_hit.get())
    }

    /// Copies an instruction of the body, unless it has been read ahead or is to be written later.
    pub fn copy(&mut self, replay: &mut Replay<'_, 'b>, value: Value, round: usize) {
        if let Some(read) = self.reads.iter().find(|read| read.value == value) {
            return replay.define(value, read.words[round]);
        }
        if let Some(write) = self.rows.iter_mut().flatten().find(|write| write.value == value) {
            return write.operands.push(replay.args(value));
        }
        replay.copy(value);
        if let Some(has_hit) = self.has_hit.filter(|_| round < ROUNDS - 1 && self.watched.contains(&value)) {
            let (place, bytes) = (place(self.walk, replay, value), bytes(self.walk.op(value)));
            let hits = self.reads.iter().map(|read| read.meets([round + 1, ROUNDS - 1], place, bytes));
            has_hit.set(hits.fold(has_hit.get(), |any, hit| any | hit));
        }
    }

    pub fn write(&self, replay: &mut Replay<'_, 'b>) {
        for row in &self.rows {
            for (round, write) in (0..ROUNDS).flat_map(|round| row.iter().map(move |write| (round, write))) {
                replay.locate(write.value);
                replay.copy_with(write.value, &write.operands[round]);
            }
        }
    }
}
