//! `cranepipe run`: starts an application on this driver, and sums up what the checkers found.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::{env, fs};

use cranepipe::diag::{Compat, Config, Summary};

use crate::Result;
use crate::settings::{CompilerSettings, Variable, list, one_of, value};

const LIBRARY: &str = "libvulkan_cranepipe.so";
const DEFAULT_DEBUGGER_PORT: u16 = 4711;

#[derive(clap::Args)]
pub struct Options {
    /// Write one log file for each pipeline into this folder
    #[arg(long, value_name = "DIR")]
    log: Option<PathBuf>,
    #[command(flatten)]
    compiler: CompilerSettings,
    /// Serve the Debug Adapter Protocol on loopback, and wait for a client before the first shader runs
    #[arg(long)]
    debug: bool,
    /// The debugger's port; 0 picks a free one [default: 4711]
    #[arg(long, requires = "debug")]
    port: Option<u16>,
    /// Run shaders without waiting for a debugger client
    #[arg(long, requires = "debug")]
    no_wait: bool,
    /// Lose the device when a submission runs for longer than this
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<String>,
    /// Cap on the number of threads [default: the CPUs that the process may use]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Report a conformance version, a GPU or a plain queue, for clients that refuse the device
    #[arg(long, value_name = "CLAIMS", value_delimiter = ',', ignore_case = true, value_parser = one_of::<Compat>())]
    compat: Vec<String>,
    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> std::result::Result<String, &'static str> {
    Config::parse_seconds(text).map(|_| text.to_owned()).ok_or("expected a positive number of seconds")
}

impl Options {
    fn variables(&self) -> impl Iterator<Item = Variable> {
        let own = [
            ("CRANEPIPE_LOG", self.log.as_deref().and_then(|log| std::path::absolute(log).ok()).map(Into::into)),
            value("CRANEPIPE_DAP_PORT", &self.debug.then(|| self.port.unwrap_or(DEFAULT_DEBUGGER_PORT))),
            value("CRANEPIPE_DAP_WAIT", &self.debug.then_some(u8::from(!self.no_wait))),
            value("CRANEPIPE_TIMEOUT", &self.timeout),
            value("CRANEPIPE_THREADS", &self.threads),
            list("CRANEPIPE_COMPAT", &self.compat),
        ];
        own.into_iter().chain(self.compiler.variables())
    }
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let folder = tempfile::tempdir().map_err(|error| format!("cannot make a temporary folder: {error}"))?;
    let (manifest, findings) = (folder.path().join("cranepipe_icd.json"), folder.path().join("findings"));
    fs::write(&manifest, manifest_text(&find_library()?)?)?;
    let mut command = Command::new(&options.command[0]);
    command.args(&options.command[1..]).envs(options.variables().filter_map(|(name, value)| Some((name, value?))));
    command.env("VK_DRIVER_FILES", &manifest).env("VK_ICD_FILENAMES", &manifest).env("CRANEPIPE_FINDINGS", &findings);
    let checks = command.get_envs().any(|(name, _)| name == "CRANEPIPE_CHECK")
        || env::var_os("CRANEPIPE_CHECK").is_some_and(|checks| !checks.is_empty());
    let status =
        wait_for(command).map_err(|error| format!("cannot start {}: {error}", options.command[0].display()))?;
    let summary = Summary::read(&findings);
    if checks {
        eprint!("{summary}");
    }
    let code = status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1);
    Ok(ExitCode::from(if code == 0 { u8::from(!summary.is_clean()) } else { code as u8 }))
}

fn wait_for(mut command: Command) -> std::io::Result<ExitStatus> {
    let end_with_parent = || {
        // SAFETY: this only sets an attribute of the calling process.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM) };
        Ok(())
    };
    // SAFETY: the closure makes one system call, which is allowed between `fork` and `exec`.
    let mut child = unsafe { command.pre_exec(end_with_parent) }.spawn()?;
    // Ctrl-C is for the application; the summary follows when it ends.
    // SAFETY: ignoring a signal installs no handler.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    child.wait()
}

/// The library lies beside the tool in a build folder, and under `lib` in an installation.
fn find_library() -> Result<PathBuf> {
    let tool = env::current_exe()?;
    let folder = tool.parent().unwrap_or(Path::new("/"));

    let found = [".", "../lib"].iter().find_map(|place| folder.join(place).join(LIBRARY).canonicalize().ok());
    Ok(found.ok_or_else(|| {
        format!(
            "cannot find {LIBRARY} in {} or its ../lib; in a checkout, run `cargo build --release`",
            folder.display()
        )
    })?)
}

fn manifest_text(library: &Path) -> Result<String> {
    let mut manifest: serde_json::Value = serde_json::from_str(include_str!("../../../vk_icd.json"))?;
    manifest["ICD"]["library_path"] = library.to_str().ok_or("the driver's path is not UTF-8")?.into();
    Ok(format!("{manifest:#}\n"))
}
