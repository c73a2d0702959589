//! The `CRANEPIPE_*` environment variables, parsed once.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use bitflags::{Flags, bitflags};

use super::message::{printable, to_stderr};

bitflags! {
    /// `CRANEPIPE_DEBUG`: switches for the compiler and the executor. None changes a result.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct DebugFlags: u32 {
        const VALIDATEIR = 1;
        const VALIDATERA = 1 << 1;
        const PERFWARN = 1 << 2;
        const NOVN = 1 << 3;
        const NOOPT = 1 << 4;
        const NOSCHED = 1 << 5;
        const SERIAL = 1 << 6;
        const IR = 1 << 7;
        const ASM = 1 << 8;
        const PERF = 1 << 9;
        const HELP = 1 << 10;
    }

    /// `CRANEPIPE_CHECK`: the checkers that instrument shaders.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Checks: u32 {
        const BOUNDS = 1;
        const RACE = 1 << 1;
        const UNINIT = 1 << 2;
        const BARRIER = 1 << 3;
        const NAN = 1 << 4;
        const ALL = (1 << 5) - 1;
    }

    /// `CRANEPIPE_COMPAT`: what to report for clients that would otherwise refuse the device.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Compat: u32 {
        const CONFORMANT = 1;
        const GPU = 1 << 1;
        /// Leaves out VK_KHR_internally_synchronized_queues, which FFmpeg turns on and then cannot pass to libplacebo.
        const PLAINQUEUE = 1 << 2;
    }
}

const HELP: &str = "CRANEPIPE_DEBUG takes a comma-separated list of:
  validateir  verify the IR after each pass and name the pass that broke it
  validatera  run the register allocator's checker
  perfwarn    report gathers, scatters, spills and divergent descriptors
  novn        turn off value numbering
  noopt       turn off optimisation
  nosched     turn off instruction scheduling
  serial      use one thread and finish each command before the next
  ir          log each kernel's IR
  asm         log each kernel's machine code, with source lines
  perf        write symbols for Linux perf
  help        print this list";

/// The driver's settings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub log_dir: Option<PathBuf>,
    pub debug: DebugFlags,
    pub checks: Checks,
    pub compat: Compat,
    /// The debugger's loopback port; 0 picks a free one.
    pub dap_port: Option<u16>,
    /// Whether the first shader waits for a debugger client.
    pub dap_wait: bool,
    pub timeout: Option<Duration>,
    /// Cap on the vector width, in bits.
    pub simd: Option<u32>,
    /// Cap on the number of threads that run shaders.
    pub threads: Option<usize>,
    /// A file that gets one line per checker finding.
    pub findings: Option<PathBuf>,
}

/// The settings of this process.
pub fn config() -> &'static Config {
    static CONFIG: LazyLock<Config> = LazyLock::new(|| {
        let (config, complaints) = Config::parse(&|name| std::env::var_os(name));
        for complaint in complaints {
            to_stderr(&format!("cranepipe: {complaint}\n"));
        }
        if config.debug.contains(DebugFlags::HELP) {
            to_stderr(&format!("{HELP}\n"));
        }
        config
    });
    &CONFIG
}

impl Config {
    /// Reads settings from `variable`, and returns them with one line for each value that it ignored.
    pub fn parse(variable: &dyn Fn(&str) -> Option<OsString>) -> (Config, Vec<String>) {
        let mut parser = Parser { variable, complaints: Vec::new() };
        let mut config = Config {
            log_dir: parser.path("CRANEPIPE_LOG"),
            debug: parser.flags("CRANEPIPE_DEBUG"),
            checks: parser.flags("CRANEPIPE_CHECK"),
            compat: parser.flags("CRANEPIPE_COMPAT"),
            dap_port: parser.value("CRANEPIPE_DAP_PORT", "a port from 0 to 65535", |text| text.parse().ok()),
            dap_wait: parser.value("CRANEPIPE_DAP_WAIT", "0, 1", parse_switch).unwrap_or(false),
            timeout: parser.value("CRANEPIPE_TIMEOUT", "a positive number of seconds", Config::parse_seconds),
            simd: parser.value("CRANEPIPE_SIMD", "128, 256, 512", |text| {
                text.parse().ok().filter(|bits| [128, 256, 512].contains(bits))
            }),
            threads: parser
                .value("CRANEPIPE_THREADS", "a positive number", |text| text.parse().ok().filter(|&n| n > 0)),
            findings: parser.path("CRANEPIPE_FINDINGS"),
        };
        // Stepping makes sense only if nothing else moves meanwhile.
        if config.debug.contains(DebugFlags::SERIAL) || config.dap_port.is_some() {
            config.threads = Some(1);
        }
        (config, parser.complaints)
    }

    /// A positive, possibly fractional, number of seconds.
    pub fn parse_seconds(text: &str) -> Option<Duration> {
        Duration::try_from_secs_f64(text.parse().ok()?).ok().filter(|time| !time.is_zero())
    }

    /// The values that a flag variable accepts.
    pub fn names<F: Flags>() -> impl Iterator<Item = String> {
        F::FLAGS.iter().map(|flag| flag.name().to_lowercase())
    }
}

fn parse_switch(text: &str) -> Option<bool> {
    match text {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    }
}

struct Parser<'a> {
    variable: &'a dyn Fn(&str) -> Option<OsString>,
    complaints: Vec<String>,
}

impl Parser<'_> {
    fn path(&self, name: &str) -> Option<PathBuf> {
        let path = PathBuf::from((self.variable)(name).filter(|value| !value.is_empty())?);
        // The application may change its working directory later.
        Some(std::path::absolute(&path).unwrap_or(path))
    }

    fn text(&self, name: &str) -> String {
        (self.variable)(name).map_or_else(String::new, |value| value.to_string_lossy().trim().to_lowercase())
    }

    fn complain(&mut self, name: &str, value: &str, valid: &str) {
        self.complaints.push(format!("ignoring \"{}\" in {name}; valid values: {valid}", printable(value)));
    }

    fn value<T>(&mut self, name: &str, valid: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.text(name);
        let value = parse(&text);
        if value.is_none() && !text.is_empty() {
            self.complain(name, &text, valid);
        }
        value
    }

    fn flags<F: Flags>(&mut self, name: &str) -> F {
        let mut flags = F::empty();
        for word in self.text(name).split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty()) {
            match F::from_name(&word.to_uppercase()) {
                Some(flag) => flags.insert(flag),
                None => self.complain(name, word, &Config::names::<F>().collect::<Vec<_>>().join(", ")),
            }
        }
        flags
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(variables: &[(&str, &str)]) -> (Config, Vec<String>) {
        Config::parse(&|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn case_and_spaces_do_not_matter() {
        let (config, complaints) = parse(&[("CRANEPIPE_DEBUG", " NoOpt , serial,"), ("CRANEPIPE_CHECK", "ALL")]);
        assert_eq!(config.debug, DebugFlags::NOOPT | DebugFlags::SERIAL);
        assert_eq!((config.checks, config.threads), (Checks::ALL, Some(1)));
        assert!(complaints.is_empty());
    }

    #[test]
    fn an_unknown_value_gets_one_line_with_the_valid_ones() {
        let (config, complaints) = parse(&[("CRANEPIPE_COMPAT", "gpu,fast"), ("CRANEPIPE_SIMD", "64")]);
        assert_eq!((config.compat, config.simd), (Compat::GPU, None));
        assert_eq!(complaints[0], "ignoring \"fast\" in CRANEPIPE_COMPAT; valid values: conformant, gpu, plainqueue");
        assert_eq!(complaints.len(), 2);
    }

    #[test]
    fn timeouts_are_positive_and_finite() {
        assert_eq!(Config::parse_seconds("0.5"), Some(Duration::from_millis(500)));
        assert!(["0", "-1", "nan", "inf"].iter().all(|text| Config::parse_seconds(text).is_none()));
    }

    #[test]
    fn help_lists_every_flag() {
        assert!(Config::names::<DebugFlags>().all(|name| HELP.contains(&format!("\n  {name} "))));
    }
}
