//! Watches barriers, and with `CRANEPIPE_CHECK=barrier` reports those that only part of a workgroup reaches.
//!
//! No subgroup leaves a barrier until every other one waits at a barrier or has ended. So the first to leave can tell
//! whether all met at one *instance*: one barrier, in one round of each loop around it. If they did not, they are out of
//! step, and may pass a sound barrier at different times. Those arrivals are added up, and judged when the workgroup ends.

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::finding::Finding;
use super::{Instrumenter, Invocation, builtin, callback};
use crate::diag::Checks;
use crate::ir::shader::{Builtin, Stage};
use crate::ir::{AccessFlags, Builder, Expr, Function, Op, Type, Value, Var};

const FLAGS: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);
/// An odd number whose multiples are far apart.
const MIXER: u32 = 0x9e37_79b1;
/// The most incomplete instances that are kept for one workgroup.
const MAX_INSTANCES: usize = 4096;

/// A word of the workgroup's state, in scratch memory.
#[derive(Clone, Copy)]
enum Word {
    /// How many subgroups have started, and ended.
    Started,
    Ended,
    /// How often the subgroups have been let go.
    Releases,
    /// The instance that the first to wait is at, and how many invocations are there.
    Instance,
    Present,
    /// Whether some were missing at the latest release, and at any.
    WasPartial,
    IsOutOfStep,
}

pub struct Barriers<'a, 'b> {
    tool: &'a Instrumenter<'a>,
    state: Expr<'b>,
    is_checked: bool,
    partners: Vec<Value>,
    barriers: Vec<Value>,
    /// The loops that hold a barrier and may still be open: the end of each, and its count of rounds.
    loops: Vec<(Value, Var<'b>)>,
}

impl<'a, 'b> Barriers<'a, 'b> {
    /// Emits what each subgroup starts with.
    pub fn new(tool: &'a Instrumenter<'a>, b: &'b Builder, function: &Function, is_checked: bool) -> Self {
        let barriers = function.iter().filter(|(_, inst)| inst.op == Op::Barrier).map(|(value, _)| value).collect();
        let (state, partners) = (b.scratch(4 * (Word::IsOutOfStep as u32 + 1)), function.partners());
        let this = Barriers { tool, state, is_checked, partners, barriers, loops: Vec::new() };
        let subgroup = if this.lanes_are_patches() { Builtin::InvocationId } else { Builtin::SubgroupId };
        b.if_then(builtin(b, subgroup).equals(0), || {
            (0..=Word::IsOutOfStep as u32).for_each(|word| b.store(FLAGS, state, 4 * word, true, b.u32(0)));
        });
        this.set(Word::Started, this.get(Word::Started) + 1);
        this
    }

    /// In tessellation control, each subgroup is one invocation of sixteen patches.
    fn lanes_are_patches(&self) -> bool {
        self.tool.context.grid.stage == Stage::TessellationControl
    }

    fn get(&self, word: Word) -> Expr<'b> {
        self.state.b.load(Type::I32, FLAGS, self.state, 4 * word as u32, true)
    }

    fn set(&self, word: Word, value: Expr<'b>) {
        value.b.store(FLAGS, self.state, 4 * word as u32, true, value);
    }

    /// Counts the rounds of the loop that `open` starts, if they matter.
    pub fn open_loop(&mut self, opener: Value, open: impl FnOnce()) {
        let (b, end) = (self.state.b, self.partners[opener.index()]);
        let next_barrier = self.barriers.get(self.barriers.partition_point(|&barrier| barrier < opener));
        let rounds = next_barrier.filter(|&&barrier| self.is_checked && barrier < end).map(|_| b.var(b.u32(0)));
        open();
        if let Some(rounds) = rounds {
            rounds.set(rounds.get() + 1);
            self.loops.push((end, rounds));
        }
    }

    /// Emits a barrier. Only the first subgroup to leave it runs `on_release`.
    pub fn emit(&mut self, barrier: Value, on_release: impl FnOnce()) {
        self.loops.retain(|&(end, _)| barrier < end);
        let (b, releases) = (self.state.b, self.get(Word::Releases));
        let mix = |hash: Expr<'b>, (_, rounds): &(Value, Var<'b>)| hash * MIXER + rounds.get().read_first();
        let instance = self.loops.iter().fold(b.u32(barrier.index() as u32), mix);
        if self.is_checked {
            let present = self.get(Word::Present);
            let awaited = present.equals(0).select(instance, self.get(Word::Instance));
            self.set(Word::Instance, awaited);
            self.set(Word::Present, present + awaited.equals(instance).select(b.bool(true).ballot().pop_count(), 0));
        }
        b.effect(Op::Barrier, &[]);
        b.if_then(self.get(Word::Releases).equals(releases), || {
            self.set(Word::Releases, releases + 1);
            self.set(Word::WasPartial, self.get(Word::Present) ^ self.tool.context.grid.invocations());
            self.set(Word::Present, b.u32(0));
            on_release();
        });
        if self.is_checked {
            b.if_then(self.get(Word::WasPartial).differs(0) | self.lanes_are_patches(), || self.count(instance));
        }
    }

    fn count(&self, instance: Expr<'b>) {
        let (b, are_patches) = (instance.b, self.lanes_are_patches());
        let (finding, is_in_loop) = (self.tool.finding(Checks::BARRIER, b), !self.loops.is_empty());
        let size = if are_patches { self.get(Word::Started) } else { b.u32(self.tool.context.grid.invocations()) };
        let operands = [instance, size, self.get(Word::IsOutOfStep)];
        self.set(Word::IsOutOfStep, b.u32(1));
        self.tool.call_with_invocations(b, &operands, 0, move |arguments, invocations| {
            let [instance, size, was_out_of_step] = std::array::from_fn(|_| arguments.uniform());
            TALLY.with_borrow_mut(|tally| {
                if was_out_of_step == 0 {
                    *tally = Tally::default();
                }
                for lane in arguments.lanes() {
                    let first = invocations.lane(lane);
                    let new = || Arrivals { finding: finding.clone(), is_in_loop, first, present: 0, size };
                    tally.add((if are_patches { lane } else { 0 }, instance), new);
                }
            });
            if !are_patches {
                let first = invocations.lane(arguments.first_lane());
                finding.announce(first, "only part of the workgroup waits at this barrier");
            }
        });
    }

    /// Emits what each subgroup ends with.
    pub fn finish(self) {
        let (b, ended) = (self.state.b, self.get(Word::Ended) + 1);
        self.set(Word::Ended, ended);
        if self.is_checked {
            b.if_then(ended.equals(self.get(Word::Started)) & self.get(Word::IsOutOfStep).differs(0), || {
                callback::call(b, self.tool.log, &[], 0, |_| {
                    TALLY.take().incomplete.values().for_each(Arrivals::report)
                });
            });
        }
    }
}

thread_local! {
    /// That of the workgroup, or the patches, that this thread runs.
    static TALLY: RefCell<Tally> = RefCell::default();
}

#[derive(Default)]
struct Tally {
    /// By patch and instance.
    incomplete: FxHashMap<(usize, u32), Arrivals>,
    /// An arrival was dropped, so an instance that is new from here on may lack some.
    is_closed: bool,
}

impl Tally {
    fn add(&mut self, key: (usize, u32), new: impl FnOnce() -> Arrivals) {
        self.is_closed |= self.incomplete.len() == MAX_INSTANCES;
        if self.is_closed && !self.incomplete.contains_key(&key) {
            return;
        }
        let arrivals = self.incomplete.entry(key).or_insert_with(new);
        arrivals.present += 1;
        if arrivals.present == arrivals.size {
            self.incomplete.remove(&key);
        }
    }
}

struct Arrivals {
    finding: Arc<Finding>,
    is_in_loop: bool,
    first: Invocation,
    present: u32,
    size: u32,
}

impl Arrivals {
    fn report(&self) {
        let Arrivals { present, size, .. } = self;
        let group = if self.first.stage() == Stage::Compute { "workgroup" } else { "patch" };
        let when = if self.is_in_loop { " in one round of its loop" } else { "" };
        self.finding.note(1, self.first, || {
            format!("only {present} of the {group}'s {size} invocations reach this barrier{when}")
        });
    }
}
