//! `CRANEPIPE_CHECK=nan`: operations that make a NaN or an infinity out of finite inputs, and division by zero.

use super::Instrumenter;
use super::callback::Row;
use crate::diag::Checks;
use crate::diag::format::Scalar;
use crate::diag::source::Number;
use crate::ir::probe::ArithmeticSite;
use crate::ir::{Builder, Expr, Type};

pub fn check_result<'b>(tool: &Instrumenter, b: &'b Builder, site: &ArithmeticSite, operands: &[Expr<'b>]) {
    let (inputs, results) = operands.split_at(site.inputs as usize);
    let any_special = results.iter().fold(b.bool(false), |any, result| any | !result.abs().flt(f64::INFINITY));
    tool.unless_helper(b, any_special, || {
        let (finding, site) = (tool.finding(Checks::NAN, b), site.clone());
        let types: Vec<Type> = operands.iter().map(|operand| operand.ty()).collect();
        let split = inputs.len();
        tool.call_with_invocations(b, operands, 0, move |arguments, invocations| {
            let rows: Vec<(Type, Row<u64>)> = types.iter().map(|&ty| (ty, arguments.bits(ty))).collect();
            let (inputs, results) = rows.split_at(split);
            for lane in arguments.lanes() {
                let value =
                    |(ty, row): &(Type, Row<u64>)| Scalar { number: Number::Float, width: ty.bits(), bits: row[lane] };
                let is_finite = |row: &(Type, Row<u64>)| value(row).float().is_finite();
                let (first, step) = if site.componentwise { (1, results.len()) } else { (0, 1) };
                let causes = |component: usize| inputs.iter().skip(first * component).step_by(step);
                let made = |&(component, result): &(usize, _)| !is_finite(result) && causes(component).all(is_finite);
                if let Some((component, result)) = results.iter().enumerate().find(made) {
                    finding.note(1, invocations.lane(lane), || {
                        describe(&site, value(result), causes(component).map(value))
                    });
                }
            }
        });
    });
}

fn describe(site: &ArithmeticSite, result: Scalar, inputs: impl Iterator<Item = Scalar>) -> String {
    let inputs: Vec<String> = inputs.map(|input| input.to_string()).collect();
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
