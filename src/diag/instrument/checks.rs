//! Turns the translator's probes into the checks that are switched on.

use super::access::Operands;
use super::barrier::Barriers;
use super::{Instrumenter, bounds, nan, race, replay_keeping_locals};
use crate::diag::Checks;
use crate::ir::probe::Site;
use crate::ir::shader::Stage;
use crate::ir::{Builder, Effect, Function, Op, Shader};

/// The debugger's probes stay if `debugging`.
pub fn lower(
    tool: &Instrumenter,
    shader: &Shader,
    mut checks: Checks,
    barriers: Barriers,
    debugging: bool,
) -> Function {
    if shader.stage != Stage::Compute {
        checks -= Checks::RACE | Checks::BARRIER;
    }
    let b = Builder::new();
    let races = checks.contains(Checks::RACE).then(|| race::Checker::new(tool, &b, shader, barriers));
    let (mut replay, mut results) = (replay_keeping_locals(&shader.function, &b), nan::Results::default());
    let mut barrier_numbers = 0..;
    for (value, inst) in shader.function.iter() {
        let changes_lanes = matches!(inst.op, Op::Demote | Op::Barrier);
        if debugging || changes_lanes || (inst.op.effect() == Effect::Control && inst.op != Op::Nop) {
            results.check(tool, &b);
        }
        replay.locate(value);
        let Op::Probe(number) = inst.op else {
            if inst.op == Op::Barrier && checks.intersects(Checks::RACE | Checks::BARRIER) {
                barriers.emit(tool, &b, barrier_numbers.next().unwrap_or(0), checks.contains(Checks::BARRIER));
            } else {
                replay.copy(value);
            }
            continue;
        };
        let operands = replay.args(value);
        match &shader.sites[number as usize] {
            Site::Access(site) => {
                let access = Operands::new(&operands);
                let allowed =
                    if checks.contains(Checks::BOUNDS) { bounds::check(tool, &b, site, &access) } else { b.bool(true) };
                races.iter().for_each(|races| races.access(tool, value, site, &access, allowed));
                replay.define(value, allowed);
            }
            &Site::Sync(event) => races.iter().for_each(|races| races.synchronise(tool, &b, event)),
            Site::Arithmetic(site) => results.add(tool, &b, site, operands),
            Site::Division => nan::check_divisor(tool, &b, &operands),
            Site::Step(_) | Site::Variable(_) if debugging => replay.copy(value),
            _ => {}
        }
    }
    results.check(tool, &b);
    drop((replay, results));
    b.finish()
}
