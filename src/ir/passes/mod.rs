//! The optimiser. Each pass looks at a function and, if it has work to do, replays it into a builder, which folds and
//! numbers values on the way. No pass changes a bit of what active lanes compute.

mod arrays;
mod atomics;
mod blocks;
mod bounds;
mod counted;
mod dead_code;
mod divide;
mod elements;
mod hoist;
mod memory;
mod overlap;
mod pairs;
mod promote;
mod row_walks;
mod schedule;
mod select;
mod shared_loads;
mod structure;
#[cfg(test)]
mod tests;
mod unroll;

use std::fmt;

pub use pairs::Pairing;

use super::{Builder, Form, Function, Nesting, verify};
use crate::diag::DebugFlags;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without it, only promotion runs.
    pub optimize: bool,
    pub number_values: bool,
    pub schedule: bool,
    /// Only for a kernel whose own loops have independent rounds.
    pub pairing: Pairing,
    /// Verify the input and what each pass makes of it.
    pub verify: bool,
}

impl Options {
    /// Builds with debug assertions always verify.
    pub fn new(flags: DebugFlags) -> Self {
        Self {
            optimize: !flags.contains(DebugFlags::NOOPT),
            number_values: !flags.contains(DebugFlags::NOVN),
            schedule: !flags.contains(DebugFlags::NOSCHED),
            pairing: Pairing::Never,
            verify: flags.contains(DebugFlags::VALIDATEIR) || cfg!(debug_assertions),
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new(DebugFlags::empty())
    }
}

/// IR that fails verification.
#[derive(Clone, Debug)]
pub struct Error {
    /// The step that made it: a pass, or `lowering` for the optimiser's input.
    pub pass: &'static str,
    pub fault: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid IR after {}: {}", self.pass, self.fault)
    }
}

impl std::error::Error for Error {}

/// How much the builder does with a pass's output. Copying is several times quicker than folding.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Care {
    Copy,
    Number,
    Fold,
}

#[derive(Clone, Copy)]
struct Pass {
    name: &'static str,
    care: Care,
    /// Returns false, having built nothing, if there is nothing to do.
    run: fn(&Function, &Nesting, &Builder) -> bool,
}

const PROMOTE: Pass = Pass { name: "promote", care: Care::Fold, run: promote::run };
const DEAD_CODE: Pass = Pass { name: "dead_code", care: Care::Copy, run: dead_code::run };
const STRUCTURE: Pass = Pass { name: "structure", care: Care::Fold, run: structure::run };
const BLOCKS: Pass = Pass { name: "blocks", care: Care::Fold, run: blocks::run };
const SELECT: Pass = Pass { name: "select", care: Care::Fold, run: select::run };
const TABLES: Pass = Pass { name: "tables", care: Care::Fold, run: arrays::to_tables };
const UNROLL: Pass = Pass { name: "unroll", care: Care::Fold, run: unroll::run };
const SHORT_ARRAYS: Pass = Pass { name: "short_arrays", care: Care::Fold, run: arrays::to_selects };
const RECURRENCES: Pass = Pass { name: "recurrences", care: Care::Fold, run: elements::carry };
const ELEMENTS: Pass = Pass { name: "elements", care: Care::Fold, run: elements::forward };
const CLEARS: Pass = Pass { name: "clears", care: Care::Copy, run: arrays::sink_clears };
const MEMORY: Pass = Pass { name: "memory", care: Care::Fold, run: memory::run };
const DIVIDE: Pass = Pass { name: "divide", care: Care::Fold, run: divide::run };
const ATOMICS: Pass = Pass { name: "atomics", care: Care::Fold, run: atomics::run };
const SHARED_LOADS: Pass = Pass { name: "shared_loads", care: Care::Fold, run: shared_loads::run };
const HOIST: Pass = Pass { name: "hoist", care: Care::Number, run: hoist::run };
const ROW_WALKS: Pass = Pass { name: "row_walks", care: Care::Fold, run: row_walks::run };
const BOUNDS: Pass = Pass { name: "bounds", care: Care::Fold, run: bounds::run };
const SCHEDULE: Pass = Pass { name: "schedule", care: Care::Copy, run: schedule::run };
const OVERLAP: Pass = Pass { name: "overlap", care: Care::Copy, run: overlap::run };

/// Each pass, and those that follow it if it changed the function.
const PIPELINE: &[(Pass, &[Pass])] = &[
    (PROMOTE, &[PROMOTE]),
    (DEAD_CODE, &[]),
    (STRUCTURE, &[DEAD_CODE, STRUCTURE]),
    (BLOCKS, &[]),
    (TABLES, &[]),
    (SELECT, &[DEAD_CODE, STRUCTURE]),
    (UNROLL, &[PROMOTE, DEAD_CODE, STRUCTURE, TABLES, UNROLL, PROMOTE, SELECT]),
    (SHORT_ARRAYS, &[PROMOTE]),
    (ELEMENTS, &[]),
    (RECURRENCES, &[PROMOTE]),
    (CLEARS, &[]),
    (MEMORY, &[MEMORY]),
    (DIVIDE, &[]),
    (ATOMICS, &[]),
    (SHARED_LOADS, &[]),
    (HOIST, &[]),
    (BOUNDS, &[]),
    (ROW_WALKS, &[PROMOTE]),
    (DEAD_CODE, &[]),
    (SCHEDULE, &[OVERLAP]),
];

const TIDYING: &[(Pass, &[Pass])] = &[(PROMOTE, &[PROMOTE]), (DEAD_CODE, &[]), (STRUCTURE, &[DEAD_CODE, STRUCTURE])];

/// Runs the first few passes on a shader, so that its values and loops can be looked at before it is in a kernel.
pub fn tidy(function: Function, options: &Options) -> Result<Function, Error> {
    run_pipeline(TIDYING, function, options, |_, _| {})
}

/// Makes a function ready for the JIT.
pub fn optimize(function: Function, options: &Options) -> Result<Function, Error> {
    optimize_observed(function, options, |_, _| {})
}

/// [`optimize`], showing `observe` the name and output of each pass that had work to do.
pub fn optimize_observed(
    function: Function,
    options: &Options,
    observe: impl FnMut(&'static str, &Function),
) -> Result<Function, Error> {
    let run = match options.pairing {
        Pairing::WhereItPays if options.schedule => pairs::where_it_pays,
        Pairing::WherePossible if options.schedule => pairs::where_possible,
        _ => return run_pipeline(PIPELINE, function, options, observe),
    };
    // Last, since scheduling would part the two subgroups again.
    let pairs = (Pass { name: "pairs", care: Care::Fold, run }, &[PROMOTE, DEAD_CODE][..]);
    run_pipeline(&[PIPELINE, &[pairs]].concat(), function, options, observe)
}

fn run_pipeline(
    pipeline: &[(Pass, &[Pass])],
    function: Function,
    options: &Options,
    observe: impl FnMut(&'static str, &Function),
) -> Result<Function, Error> {
    check("lowering", &function, Form::Loose, options)?;
    let mut optimizer = Optimizer { nesting: Nesting::new(&function), function, options, observe };
    for (pass, followers) in if options.optimize { pipeline } else { &[(PROMOTE, &[] as &[Pass])] } {
        if (options.schedule || pass.name != SCHEDULE.name) && optimizer.run(pass)? {
            followers.iter().try_for_each(|follower| optimizer.run(follower).map(drop))?;
        }
    }
    Ok(optimizer.function)
}

fn check(pass: &'static str, function: &Function, form: Form, options: &Options) -> Result<(), Error> {
    if options.verify { verify(function, form).map_err(|fault| Error { pass, fault }) } else { Ok(()) }
}

struct Optimizer<'a, F> {
    function: Function,
    nesting: Nesting,
    options: &'a Options,
    observe: F,
}

impl<F: FnMut(&'static str, &Function)> Optimizer<'_, F> {
    /// Says whether the pass had work to do.
    fn run(&mut self, pass: &Pass) -> Result<bool, Error> {
        let b = Builder::with(
            self.options.optimize && pass.care == Care::Fold,
            self.options.number_values && pass.care >= Care::Number,
        );
        if !(pass.run)(&self.function, &self.nesting, &b) {
            return Ok(false);
        }
        self.function = b.finish();
        check(pass.name, &self.function, Form::Scoped, self.options)?;
        (self.observe)(pass.name, &self.function);
        self.nesting = Nesting::new(&self.function);
        Ok(true)
    }
}
