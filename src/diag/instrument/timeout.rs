//! `CRANEPIPE_TIMEOUT`: every loop looks at the clock now and then, and leaves the shader once time is up.

use super::{Instrumenter, is_set};
use crate::diag::hub::Suspect;
use crate::ir::{AccessFlags, Builder, Expr, Function, LANES, Label, Op, Replay, Type, Var};

/// Rounds of any loop between two looks at the clock. A power of two.
const ROUNDS_PER_CHECK: u32 = 1024;
/// How many loops around the running one may get the blame.
const SUSPECT_LOOPS: usize = 8;

/// An open loop: its byte offset, and its rounds since it was entered.
type Loop<'b> = (u32, Var<'b>);

pub fn guard_loops(tool: &Instrumenter, function: &Function) -> Function {
    let b = Builder::new();
    // The count outlives the invocation, so that many short loops add up. Its first value does not matter.
    let ticks = b.scratch(4);
    let shader = b.begin_block();
    b.break_if(is_set(&b, &tool.log.hub().is_stopping), shader, &[]);
    let mut replay = Replay::new(function, &b);
    let partners = function.partners();
    let mut loops: Vec<Loop> = Vec::new();
    for (value, inst) in function.iter() {
        if inst.op == Op::Loop {
            loops.push((inst.location.0, b.var(b.u32(0))));
        }
        replay.copy(value);
        match inst.op {
            Op::Loop => check_clock(tool, &b, ticks, &loops[loops.len().saturating_sub(SUSPECT_LOOPS)..], shader),
            Op::End if function.op(partners[value.index()]) == Some(Op::Loop) => _ = loops.pop(),
            _ => {}
        }
    }
    b.end();
    drop(replay);
    b.finish()
}

fn check_clock<'b>(tool: &Instrumenter, b: &'b Builder, ticks: Expr<'b>, loops: &[Loop<'b>], shader: Label) {
    let (_, rounds) = loops[loops.len() - 1];
    rounds.set((rounds.get() + 1).umax(rounds.get()));
    let count = b.load(Type::I32, AccessFlags::OWNED, ticks, 0, true);
    b.if_then((count & (ROUNDS_PER_CHECK - 1)).equals(0), || {
        // Leaving skips the increment, so every later loop on this thread stops in its first round.
        b.break_if(is_late(tool, b, loops), shader, &[]);
    });
    b.store(AccessFlags::OWNED, ticks, 0, true, count + 1);
}

fn is_late<'b>(tool: &Instrumenter, b: &'b Builder, loops: &[Loop<'b>]) -> Expr<'b> {
    let offsets: Vec<u32> = loops.iter().map(|&(offset, _)| offset).collect();
    let rounds: Vec<Expr> = loops.iter().map(|(_, rounds)| rounds.get()).collect();
    let context = tool.context.clone();
    let late = tool.call_with_invocations(b, &rounds, 1, move |arguments, invocations| {
        let Some(log) = context.log.upgrade().filter(|log| log.hub().is_late()) else {
            return arguments.answer([0; LANES]);
        };
        let lane = arguments.first_lane();
        for &offset in &offsets {
            log.hub().suspect(arguments.words()[lane], || Suspect {
                log: log.clone(),
                source: context.source.clone(),
                offset,
                what: format!("this loop, at {}", invocations.lane(lane)),
            });
        }
        arguments.answer([1; LANES]);
    });
    late[0].differs(0).any()
}
