//! Turns the translator's probes into the checks that are switched on.

use super::access::Operands;
use super::{Instrumenter, barrier, bounds, nan, race, replay_keeping_locals};
use crate::diag::Checks;
use crate::ir::probe::{Site, Synchronisation};
use crate::ir::shader::Stage;
use crate::ir::{Builder, Function, Op, Shader};

/// The debugger's probes stay if `debugging`.
pub fn lower(tool: &Instrumenter, shader: &Shader, mut checks: Checks, debugging: bool) -> Function {
    if shader.stage != Stage::Compute {
        checks -= Checks::RACE | Checks::BARRIER;
    }
    let b = Builder::new();
    let races = checks.contains(Checks::RACE).then(|| race::Checker::new(tool, shader));
    let mut replay = replay_keeping_locals(&shader.function, &b);
    for (value, inst) in shader.function.iter() {
        let Op::Probe(number) = inst.op else {
            replay.copy(value);
            continue;
        };
        replay.locate(value);
        let operands = replay.args(value);
        match &shader.sites[number as usize] {
            Site::Access(site) => {
                let access = Operands::new(&operands);
                let allowed =
                    if checks.contains(Checks::BOUNDS) { bounds::check(tool, &b, site, &access) } else { b.bool(true) };
                races.iter().for_each(|races| races.access(tool, number, site, &access, allowed));
                replay.define(value, allowed);
            }
            Site::Arrive if checks.contains(Checks::BARRIER) => barrier::arrive(tool, &b, number),
            &Site::Sync(event) if !race::is_implied(shader, number) => {
                if event == Synchronisation::Depart && checks.contains(Checks::BARRIER) {
                    barrier::depart(tool, &b);
                }
                races.iter().for_each(|races| races.synchronise(tool, &b, event));
            }
            Site::Arithmetic(site) if checks.contains(Checks::NAN) => nan::check_result(tool, &b, site, &operands),
            Site::Division if checks.contains(Checks::NAN) => nan::check_divisor(tool, &b, &operands),
            Site::Step(_) | Site::Variable(_) if debugging => replay.copy(value),
            _ => {}
        }
    }
    drop(replay);
    b.finish()
}
