//! Turns the translator's probes into the checks that are switched on.

use super::access::Operands;
use super::barrier::Barriers;
use super::selections::ends_run;
use super::{Instrumenter, bounds, nan, race, replay_keeping_locals};
use crate::diag::Checks;
use crate::ir::probe::Site;
use crate::ir::shader::Stage;
use crate::ir::{Builder, Function, Op, Shader, Value};

/// The debugger's probes stay if `debugging`.
pub fn lower(tool: &Instrumenter, shader: &Shader, checks: Checks, debugging: bool) -> Function {
    let b = Builder::new();
    let operations = if checks.contains(Checks::NAN) { nan::Operations::find(shader) } else { Default::default() };
    let finds_races = checks.contains(Checks::RACE) && shader.stage == Stage::Compute;
    let races = finds_races.then(|| race::Checker::new(tool, &b, shader));
    let watches_barriers =
        (finds_races || checks.contains(Checks::BARRIER)) && shader.function.contains(|op| op == Op::Barrier);
    let mut barriers =
        watches_barriers.then(|| Barriers::new(tool, &b, &shader.function, checks.contains(Checks::BARRIER)));
    let (mut replay, mut results) = (replay_keeping_locals(&shader.function, &b), nan::Results::default());
    for (value, inst) in shader.function.iter() {
        for operation in operations.due_before(value) {
            results.add(tool, &b, operation, &mut replay);
        }
        if debugging || ends_run(inst.op) {
            results.check(tool, &b);
        }
        replay.locate(value);
        let Some(site) = shader.site(inst.op) else {
            match (inst.op, &mut barriers) {
                (Op::Barrier, Some(barriers)) => {
                    barriers.emit(value, || races.iter().for_each(|races| races.barrier(tool, &b, value)));
                }
                (Op::Loop, Some(barriers)) => barriers.open_loop(value, || replay.copy(value)),
                _ => replay.copy(value),
            }
            continue;
        };
        let operands = replay.args(value);
        match site {
            Site::Access(site) => {
                let access = Operands::new(&operands);
                let allowed =
                    if checks.contains(Checks::BOUNDS) { bounds::check(tool, &b, site, &access) } else { b.bool(true) };
                races.iter().for_each(|races| races.access(tool, value, site, &access, allowed));
                replay.define(value, allowed);
            }
            Site::Fence { .. } => races.iter().for_each(|races| races.fence(tool, &b, value)),
            Site::SubgroupBarrier => races.iter().for_each(|races| races.subgroup_barrier(tool, &b)),
            Site::Division => nan::check_divisor(tool, &b, &operands),
            Site::Step(_) | Site::Variable(_) if debugging => replay.copy(value),
            _ => {}
        }
    }
    for operation in operations.due_before(Value::inst(shader.function.len())) {
        results.add(tool, &b, operation, &mut replay);
    }
    results.check(tool, &b);
    barriers.into_iter().for_each(Barriers::finish);
    drop((replay, results));
    b.finish()
}
