//! `CRANEPIPE_CHECK=nan`: operations that make a NaN or an infinity out of finite inputs, and division by zero.

use rustc_hash::FxHashMap;

use super::Instrumenter;
use super::callback::Row;
use super::powers::Powers;
use super::selections::{Conditions, Selections};
use crate::diag::Checks;
use crate::diag::format::Scalar;
use crate::diag::source::Number;
use crate::ir::probe::{ArithmeticSite, Site};
use crate::ir::{Builder, Expr, Location, Replay, Shader, Type, Value, Values};

/// How many operations share one test. Their operands stay alive until then.
const MAX_PENDING: usize = 8;
const SHOWN_INPUTS: usize = 20;

pub struct Operation {
    probe: Value,
    site: ArithmeticSite,
    operands: Vec<Value>,
    /// What must hold for each result to matter.
    conditions: Vec<Conditions>,
}

/// A shader's operations, by the instruction after their probe and their conditions.
#[derive(Default)]
pub struct Operations(FxHashMap<Value, Vec<Operation>>);

impl Operations {
    pub fn find(shader: &Shader) -> Operations {
        let (function, mut powers, mut operations) = (&shader.function, Powers::find(shader), Operations::default());
        let selections = Selections::find(function);
        for (probe, inst) in function.iter().filter(|(probe, _)| !powers.logarithms.contains(probe)) {
            let Some(Site::Arithmetic(site)) = shader.site(inst.op) else { continue };
            let (mut site, operands) =
                powers.exponentials.remove(&probe).unwrap_or_else(|| (site.clone(), function.args(probe).to_vec()));
            let conditions: Vec<Conditions> =
                operands[site.inputs as usize..].iter().map(|&result| selections.conditions(result).into()).collect();
            site.propagates &= conditions.iter().all(|conditions| conditions.is_empty());
            let computed = conditions.iter().flatten().filter(|(condition, _)| !condition.is_constant());
            let last = computed.fold(probe.index(), |last, (condition, _)| last.max(condition.index()));
            operations.0.entry(Value::inst(last + 1)).or_default().push(Operation {
                probe,
                site,
                operands,
                conditions,
            });
        }
        operations
    }

    pub fn due_before(&self, value: Value) -> &[Operation] {
        self.0.get(&value).map_or(&[], Vec::as_slice)
    }
}

/// The operations since the last test, all of which ran on the same lanes.
#[derive(Default)]
pub struct Results<'s, 'b> {
    pending: Vec<(&'s ArithmeticSite, Location, Values<'b>)>,
    /// Those of their results whose being finite does not follow from a later one's.
    untested: Vec<Expr<'b>>,
}

impl<'s, 'b> Results<'s, 'b> {
    pub fn add(&mut self, tool: &Instrumenter, b: &'b Builder, operation: &'s Operation, replay: &mut Replay<'_, 'b>) {
        replay.locate(operation.probe);
        let site = &operation.site;
        let mut operands: Values = operation.operands.iter().map(|&operand| replay.value(operand)).collect();
        for (result, conditions) in operands[site.inputs as usize..].iter_mut().zip(&operation.conditions) {
            for &(condition, wanted) in conditions {
                let condition = replay.value(condition);
                *result = if wanted { condition } else { !condition }.select(*result, b.zero(result.ty()));
            }
        }
        let (inputs, results) = operands.split_at(site.inputs as usize);
        if site.crosses_lanes {
            // What came before is reported first.
            self.check(tool, b);
            return check_across_lanes(tool, site, inputs, results);
        }
        self.untested.retain(|earlier| !(site.propagates && inputs.contains(earlier)));
        self.untested.extend(results);
        self.pending.push((site, b.location(), operands));
        if self.pending.len() == MAX_PENDING {
            self.check(tool, b);
        }
    }

    pub fn check(&mut self, tool: &Instrumenter, b: &'b Builder) {
        if self.pending.is_empty() {
            return;
        }
        // Zero times a number is NaN exactly when the number is not finite.
        let (singles, others): (Vec<_>, _) = self.untested.drain(..).partition(|result| result.ty() == Type::F32);
        let sum = singles.into_iter().fold(b.f32(0.0), |sum, result| result.fma(0.0, sum));
        let any_special = others.into_iter().fold(sum.is_nan(), |any, result| any | (result * 0.0).is_nan());
        let outer = b.location();
        tool.unless_helper(b, any_special, || {
            for (site, location, operands) in self.pending.drain(..) {
                b.set_location(location);
                examine(tool, b, site, &operands);
            }
        });
        b.set_location(outer);
    }
}

/// A lane's input counts as finite only if every lane's is.
fn check_across_lanes<'b>(tool: &Instrumenter, site: &ArithmeticSite, inputs: &[Expr<'b>], results: &[Expr<'b>]) {
    let (b, is_finite) = (results[0].b, |value: Expr<'b>| value.abs().flt(f64::INFINITY));
    let is_special = !results.iter().fold(b.bool(true), |all, &result| all & is_finite(result));
    b.if_then(is_special.any(), || {
        let spread = |&input: &Expr<'b>| is_finite(input).all().select(input, f64::INFINITY);
        let operands: Vec<_> = inputs.iter().map(spread).chain(results.iter().copied()).collect();
        tool.unless_helper(b, is_special, || examine(tool, b, site, &operands));
    });
}

fn examine<'b>(tool: &Instrumenter, b: &'b Builder, site: &ArithmeticSite, operands: &[Expr<'b>]) {
    let (finding, site) = (tool.finding(Checks::NAN, b), site.clone());
    let types: Vec<Type> = operands.iter().map(|operand| operand.ty()).collect();
    tool.call_with_invocations(b, operands, 0, move |arguments, invocations| {
        let rows: Vec<(Type, Row<u64>)> = types.iter().map(|&ty| (ty, arguments.bits(ty))).collect();
        let (inputs, results) = rows.split_at(site.inputs as usize);
        for lane in arguments.lanes() {
            let value =
                |(ty, row): &(Type, Row<u64>)| Scalar { number: Number::Float, width: ty.bits(), bits: row[lane] };
            let is_finite = |row: &(Type, Row<u64>)| value(row).float().is_finite();
            let (first, step) = if site.componentwise { (1, results.len()) } else { (0, 1) };
            let causes = |component: usize| inputs.iter().skip(first * component).step_by(step);
            let made = |&(component, result): &(usize, _)| !is_finite(result) && causes(component).all(is_finite);
            if let Some((component, result)) = results.iter().enumerate().find(made) {
                finding
                    .note(1, invocations.lane(lane), || describe(&site, value(result), causes(component).map(value)));
            }
        }
    });
}

fn describe(site: &ArithmeticSite, result: Scalar, inputs: impl Iterator<Item = Scalar>) -> String {
    let mut inputs: Vec<String> = inputs.map(|input| input.to_string()).collect();
    if inputs.len() > SHOWN_INPUTS {
        inputs.splice(SHOWN_INPUTS.., ["...".into()]);
    }
    let what = if result.float().is_nan() { "NaN" } else { "infinity" };
    format!("{}({}) makes {what} out of finite inputs", site.operation, inputs.join(", "))
}

pub fn check_divisor<'b>(tool: &Instrumenter, b: &'b Builder, divisors: &[Expr<'b>]) {
    let any_zero = divisors.iter().fold(b.bool(false), |any, divisor| any | divisor.equals(0));
    tool.unless_helper(b, any_zero, || {
        let finding = tool.finding(Checks::NAN, b);
        tool.call_with_invocations(b, &[], 0, move |arguments, invocations| {
            finding.note(arguments.count(), invocations.lane(arguments.first_lane()), || {
                "integer division by zero".into()
            });
        });
    });
}
