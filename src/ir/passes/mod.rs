//! The optimiser. Each pass looks at a function and, if it has work to do, replays it into a builder, which folds and
//! numbers values on the way. No pass changes a bit of what active lanes compute.

mod dead_code;
mod promote;

use std::fmt;

use super::{Builder, Form, Function, Nesting, verify};
use crate::diag::DebugFlags;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Without it, only promotion runs.
    pub optimize: bool,
    pub number_values: bool,
    pub schedule: bool,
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

#[derive(Clone, Copy)]
struct Pass {
    name: &'static str,
    /// Returns false, having built nothing, if there is nothing to do.
    run: fn(&Function, &Nesting, &Builder) -> bool,
}

const PROMOTE: Pass = Pass { name: "promote", run: promote::run };
const DEAD_CODE: Pass = Pass { name: "dead_code", run: dead_code::run };

const PIPELINE: &[Pass] = &[PROMOTE, DEAD_CODE, PROMOTE, DEAD_CODE];

/// Makes a function ready for the JIT.
pub fn optimize(function: Function, options: &Options) -> Result<Function, Error> {
    optimize_observed(function, options, |_, _| {})
}

/// [`optimize`], showing `observe` the name and output of each pass that had work to do.
pub fn optimize_observed(
    mut function: Function,
    options: &Options,
    mut observe: impl FnMut(&'static str, &Function),
) -> Result<Function, Error> {
    let check = |pass, function: &Function, form| {
        if options.verify { verify(function, form).map_err(|fault| Error { pass, fault }) } else { Ok(()) }
    };
    check("lowering", &function, Form::Loose)?;
    let mut nesting = Nesting::new(&function);
    for pass in if options.optimize { PIPELINE } else { &[PROMOTE] } {
        let b = Builder::with(options.optimize, options.number_values);
        if (pass.run)(&function, &nesting, &b) {
            function = b.finish();
            check(pass.name, &function, Form::Scoped)?;
            observe(pass.name, &function);
            nesting = Nesting::new(&function);
        }
    }
    Ok(function)
}
