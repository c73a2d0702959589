//! Options that stand for the driver's environment variables.

use std::ffi::{OsStr, OsString};

use bitflags::Flags;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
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

/// One item of a list, which like a variable's may have spaces around it or be empty.
#[derive(Clone)]
pub struct ListItem(PossibleValuesParser);

pub fn one_of<F: Flags>() -> ListItem {
    ListItem(PossibleValuesParser::new(Config::names::<F>().map(|name| &*name.leak())))
}

impl TypedValueParser for ListItem {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        match value.to_string_lossy().trim() {
            "" => Ok(String::new()),
            item => self.0.parse_ref(command, arg, item.as_ref()),
        }
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        self.0.possible_values()
    }
}

pub fn list(name: &'static str, values: &[String]) -> Variable {
    (name, (!values.is_empty()).then(|| values.join(",").into()))
}

pub fn value(name: &'static str, value: &Option<impl ToString>) -> Variable {
    (name, value.as_ref().map(|value| value.to_string().into()))
}
