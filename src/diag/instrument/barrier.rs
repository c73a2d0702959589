//! `CRANEPIPE_CHECK=barrier`: barriers that only part of a workgroup reaches.
//!
//! A workgroup stays on one thread, and no subgroup leaves a barrier until every other one waits at a barrier or has
//! ended. So when the first leaves, the arrivals of that round are complete.

use std::cell::RefCell;
use std::sync::Arc;

use super::finding::Finding;
use super::invocation::Invocation;
use super::{Instrumenter, MAX_SUBGROUPS, callback};
use crate::diag::Checks;
use crate::ir::shader::Builtin;
use crate::ir::{Builder, Expr, LANES, Op, Type};

/// The invocations that wait at one barrier.
struct Waiting {
    /// Tells apart the copies of one barrier that inlining made.
    site: u32,
    finding: Arc<Finding>,
    first: Invocation,
    lanes: [u16; MAX_SUBGROUPS],
}

thread_local! {
    static ROUND: RefCell<Vec<Waiting>> = const { RefCell::new(Vec::new()) };
}

fn subgroup(b: &Builder) -> Expr<'_> {
    b.op(Op::Builtin(Builtin::SubgroupId), Type::I32, &[])
}

pub fn arrive(tool: &Instrumenter, b: &Builder, site: u32) {
    let finding = tool.finding(Checks::BARRIER, b);
    tool.call_with_invocations(b, &[subgroup(b)], 0, move |arguments, invocations| {
        let subgroup = arguments.uniform() as usize;
        ROUND.with_borrow_mut(|round| {
            let index = round.iter().position(|waiting| waiting.site == site).unwrap_or_else(|| {
                let first = invocations.lane(arguments.first_lane());
                round.push(Waiting { site, finding: finding.clone(), first, lanes: [0; MAX_SUBGROUPS] });
                round.len() - 1
            });
            round[index].lanes[subgroup] |= arguments.active;
        });
    });
}

pub fn depart(tool: &Instrumenter, b: &Builder) {
    let size = tool.context.grid.invocations();
    callback::call(b, tool.log, &[subgroup(b)], 0, move |arguments| {
        let subgroup = arguments.uniform() as usize;
        ROUND.with_borrow_mut(|round| {
            // A subgroup that is not among the arrivals is leaving the round before.
            if round.iter().any(|waiting| waiting.lanes[subgroup] != 0) {
                round.drain(..).for_each(|waiting| waiting.judge(size));
            }
        });
    });
}

impl Waiting {
    fn judge(self, size: u32) {
        let present: u32 = self.lanes.iter().map(|lanes| lanes.count_ones()).sum();
        if present < size {
            self.finding.note(1, self.first, || {
                let full = self.lanes.iter().take_while(|&&lanes| lanes == u16::MAX).count();
                let missing = full * LANES + self.lanes[full].trailing_ones() as usize;
                format!("only {present} of the workgroup's {size} invocations reach this barrier; local invocation {missing} does not")
            });
        }
    }
}
