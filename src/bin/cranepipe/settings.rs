//! Options that stand for the driver's environment variables.

use std::ffi::OsString;

use bitflags::Flags;
use clap::builder::PossibleValuesParser;
use cranepipe::diag::{Checks, Config, DebugFlags};

/// A variable's name, and its value if an option gives one.
pub type Variable = (&'static str, Option<OsString>);

/// The settings that change what the compiler does.
#[derive(clap::Args)]
pub struct CompilerSettings {
    /// Checkers to build into shaders
    #[arg(long, value_name = "CHECKS", value_delimiter = ',', ignore_case = true, value_parser = one_of::<Checks>())]
    check: Vec<String>,
    /// Compiler and executor switches, as in CRANEPIPE_DEBUG
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = one_of::<DebugFlags>())]
    flags: Vec<String>,
    /// Cap on the vector width [default: the widest that the CPU has]
    #[arg(long, value_name = "BITS", value_parser = ["128", "256", "512"])]
    simd: Option<String>,
}

impl CompilerSettings {
    pub fn variables(&self) -> [Variable; 3] {
        [
            list("CRANEPIPE_CHECK", &self.check),
            list("CRANEPIPE_DEBUG", &self.flags),
            value("CRANEPIPE_SIMD", &self.simd),
        ]
    }
}

pub fn one_of<F: Flags>() -> PossibleValuesParser {
    PossibleValuesParser::new(Config::names::<F>().map(|name| &*name.leak()))
}

pub fn list(name: &'static str, values: &[String]) -> Variable {
    (name, (!values.is_empty()).then(|| values.join(",").into()))
}

pub fn value(name: &'static str, value: &Option<impl ToString>) -> Variable {
    (name, value.as_ref().map(|value| value.to_string().into()))
}
