//! Lowers `Op::Printf` to a call that formats a record for each lane.

use super::Instrumenter;
use super::callback::Row;
use crate::diag::format::{Format, Scalar};
use crate::diag::order::Key;
use crate::diag::source::Number;
use crate::diag::{Level, Log, Place};
use crate::ir::shader::{PrintArgument, PrintFormat, Stage};
use crate::ir::{Builder, Expr, Function, Op, Type, Values, rewrite};

pub fn lower(tool: &Instrumenter, function: &Function, formats: &[PrintFormat]) -> Function {
    // With barriers, an earlier subgroup of the same workgroup may still have more to say.
    let subgroups_interleave = function.contains(|op| op == Op::Barrier);
    let mut warned = rustc_hash::FxHashSet::default();
    rewrite(function, |b, _, op, _, operands| {
        let Op::Printf(number) = op else { return None };
        let (declared, place) = (&formats[number as usize], tool.context.source.at(b.location().0));
        let format = parse(declared, warned.insert(b.location()).then_some(&**tool.log), place);
        emit(tool, b, format, declared, operands, subgroups_interleave);
        Some(Values::new())
    })
}

/// A bad format string is a warning, and its records show it as it stands, with the arguments after it.
fn parse(declared: &PrintFormat, log: Option<&Log>, place: Place) -> Format {
    let given = declared.arguments.len();
    let warn = |problem: String| {
        log.inspect(|log| {
            log.report(Level::Warning, Some(place), format!("printf format {:?}: {problem}", declared.text))
        });
    };
    match Format::parse(&declared.text) {
        Ok(format) => {
            let wanted = format.argument_count();
            if wanted != given {
                warn(format!("it takes {wanted} arguments and is given {given}"));
            }
            if wanted <= given {
                return format;
            }
        }
        Err(problem) => warn(problem),
    }
    Format::verbatim(&declared.text, given)
}

fn emit<'b>(
    tool: &Instrumenter,
    b: &'b Builder,
    format: Format,
    declared: &PrintFormat,
    operands: &[Expr<'b>],
    subgroups_interleave: bool,
) {
    let place = tool.context.source.at(b.location().0);
    let prefix = if place.line().is_some() { format!("{place}: ") } else { String::new() };
    let types: Vec<Type> = operands.iter().map(|operand| operand.ty()).collect();
    let (context, shapes) = (tool.context.clone(), declared.arguments.clone());
    tool.call_with_invocations(b, operands, 0, move |arguments, invocations| {
        let Some(log) = context.log.upgrade() else { return };
        let rows: Vec<(u32, Row<u64>)> = types.iter().map(|&ty| (ty.bits(), arguments.bits(ty))).collect();
        let record = |lane: usize| {
            let mut rest = rows.as_slice();
            let values = shapes.iter().map(|argument| {
                let (number, components) = (number_of(argument), argument.components);
                let components = rest.split_off(..components as usize).unwrap_or_default();
                components.iter().map(move |(width, row)| Scalar { number, width: *width, bits: row[lane] })
            });
            let mut text = format!("{prefix}{}: ", invocations.lane(lane));
            format.write(&mut text, values);
            (invocations.lane(lane).key(), text)
        };
        let records: Vec<_> = arguments.lanes().map(record).collect();
        let key = records[0].0;
        let settled = if subgroups_interleave { Key { part: 0, ..key } } else { key };
        log.hub().print(&log, records.into_iter(), (context.grid.stage == Stage::Compute).then_some(settled));
    });
}

fn number_of(argument: &PrintArgument) -> Number {
    match argument.ty {
        Type::Bool => Number::Bool,
        ty if ty.is_float() => Number::Float,
        _ if argument.signed => Number::Signed,
        _ => Number::Unsigned,
    }
}
