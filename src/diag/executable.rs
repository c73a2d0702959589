//! What the compiler records about each kernel that it builds.

use std::time::Duration;

/// A textual form of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    Ir,
    Clif,
    Asm,
}

impl Listing {
    pub fn name(self) -> &'static str {
        match self {
            Listing::Ir => "IR",
            Listing::Clif => "CLIF",
            Listing::Asm => "Machine code",
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Listing::Ir => "The optimised kernel, as a program for one invocation",
            Listing::Clif => "The vectorised kernel, as given to Cranelift",
            Listing::Asm => "The code that runs, with source lines",
        }
    }
}

/// A figure that is the same whenever the same kernel is compiled.
#[derive(Clone, Copy, Debug)]
pub struct Statistic {
    pub name: &'static str,
    pub description: &'static str,
    pub value: u64,
}

/// One compiled kernel.
#[derive(Clone, Debug, Default)]
pub struct Executable {
    /// The kernel's stage, such as `compute` or `fragment`.
    pub name: String,
    pub statistics: Vec<Statistic>,
    /// How long each step of the compiler took.
    pub times: Vec<(&'static str, Duration)>,
    /// The listings that [`Log::wants`](super::Log::wants) asked for.
    pub listings: Vec<(Listing, String)>,
}

impl Executable {
    /// The statistics and times, on one line.
    pub fn summary(&self) -> String {
        let statistics = self.statistics.iter().map(|figure| format!("{} {}", figure.name, figure.value));
        let times = self.times.iter().map(|(step, time)| format!("{step} {:.2} ms", time.as_secs_f64() * 1e3));
        format!("compiled {}: {}", self.name, statistics.chain(times).collect::<Vec<_>>().join(", "))
    }
}
