//! For a walk that writes: all rounds read first and write last, a row at a time, so that the accesses can be grouped.
//!
//! A test makes sure that no lane sees the new order. Lanes that could see it in each other's accesses are in a race.

use super::{ROUNDS, Walk};
use crate::ir::{AccessFlags, Effect, Expr, Op, Replay, Type, Value, Values};

/// Each pair of a write and another access takes a test.
const MOST_PAIRS: usize = 12;

#[derive(Default)]
pub struct Parted {
    reads: Vec<Value>,
    /// Those whose offsets differ by a constant stay in order with each other.
    rows: Vec<Vec<Value>>,
}

/// An access in each round.
struct Site<'b> {
    value: Value,
    /// The low words of its addresses.
    places: Values<'b>,
    /// What a read gave.
    words: Values<'b>,
    /// Of a write.
    operands: Vec<Values<'b>>,
}

pub struct Rounds<'b> {
    reads: Vec<Site<'b>>,
    rows: Vec<Vec<Site<'b>>>,
}

impl Parted {
    pub fn new(walk: &Walk) -> Option<Self> {
        let function = walk.function;
        let with = |effect| walk.body().filter(|&value| walk.op(value).effect() == effect).collect::<Vec<_>>();
        let (reads, writes) = (with(Effect::Read), with(Effect::Write));
        let first_write = *writes.first()?;
        let can_lead = |&read: &Value| {
            let is_load = matches!(walk.op(read), Op::Load(_));
            // What is loaded may change, and so may an address that is made from it.
            let is_direct = function.args(read).iter().all(|&arg| !depends_on_any(walk, arg, &reads));
            is_load && read < first_write && walk.step(read).is_some() && is_direct
        };
        let can_wait = |&write: &Value| {
            matches!(walk.op(write), Op::Store(access) if !access.flags.contains(AccessFlags::VOLATILE))
                && walk.pace(write).is_some()
                && function.args(write)[..2].iter().all(|&arg| !depends_on_any(walk, arg, &reads))
        };
        let is_cheap = (reads.len() + writes.len() - 1) * writes.len() <= MOST_PAIRS;
        (is_cheap && reads.iter().all(can_lead) && writes.iter().all(can_wait)).then_some(())?;
        let row = |write: &Value| (function.args(*write)[0], function.sum(function.args(*write)[1]).0);
        Some(Self { reads, rows: writes.chunk_by(|x, y| row(x) == row(y)).map(Vec::from).collect() })
    }

    pub fn read_ahead<'b>(&self, walk: &Walk, replay: &mut Replay<'_, 'b>, counter: Expr<'b>) -> Rounds<'b> {
        let site = |&value: &Value| Site { value, places: Values::new(), words: Values::new(), operands: Vec::new() };
        let sites = |values: &Vec<Value>| values.iter().map(site).collect::<Vec<_>>();
        let mut rounds = Rounds { reads: sites(&self.reads), rows: self.rows.iter().map(sites).collect() };
        for round in (0..ROUNDS).filter(|_| !self.rows.is_empty()) {
            walk.copy_ahead(replay, walk.body(), counter, round);
            rounds.reads.iter_mut().for_each(|read| read.words.push(replay.value(read.value)));
            for site in rounds.reads.iter_mut().chain(rounds.rows.iter_mut().flatten()) {
                let [base, offset] = [0, 1].map(|position| replay.value(walk.function.args(site.value)[position]));
                site.places.push(base.uconvert(Type::I32) + offset);
            }
        }
        rounds
    }
}

fn depends_on_any(walk: &Walk, value: Value, sources: &[Value]) -> bool {
    let mut tainted = sources.to_vec();
    for later in walk.body() {
        if walk.function.args(later).iter().any(|arg| tainted.contains(arg)) {
            tainted.push(later);
        }
    }
    tainted.contains(&value)
}

impl<'b> Rounds<'b> {
    /// The lanes on which an access would go ahead of an earlier round's write to its bytes. `None` if none moves.
    pub fn overtakes(&self, walk: &Walk) -> Option<Expr<'b>> {
        let bytes = |site: &Site| match walk.op(site.value) {
            Op::Load(access) | Op::Store(access) => u32::from(access.bytes),
            op => unreachable!("{op} is no access"),
        };
        let meets = |leader: &Site<'b>, write: &Site<'b>, round: usize| {
            let pace = walk.pace(write.value).unwrap_or(0);
            let lowest = write.places[if pace < 0 { round - 1 } else { 0 }];
            let written = pace.unsigned_abs() * (round as u32 - 1) + bytes(write);
            (leader.places[round] - lowest + (bytes(leader) - 1)).ult(written + bytes(leader) - 1)
        };
        let mut tests = Vec::new();
        for (number, row) in self.rows.iter().enumerate() {
            for leader in self.reads.iter().chain(self.rows[..number].iter().flatten()) {
                tests.extend(row.iter().flat_map(|write| (1..ROUNDS).map(|round| meets(leader, write, round))));
            }
        }
        tests.into_iter().reduce(|any, test| any | test)
    }

    /// Copies an instruction of the body, unless it has been read ahead or is to be written later.
    pub fn copy(&mut self, replay: &mut Replay<'_, 'b>, value: Value, round: usize) {
        if let Some(read) = self.reads.iter().find(|read| read.value == value) {
            replay.define(value, read.words[round]);
        } else if let Some(write) = self.rows.iter_mut().flatten().find(|write| write.value == value) {
            write.operands.push(replay.args(value));
        } else {
            replay.copy(value);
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
