//! Finding the drivers and starting a measurement on one.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::Arguments;
use crate::measure::Measurement;
use crate::workload::{Group, Workload};

pub const CRANEPIPE: &str = "cranepipe";
const WIDE_LAVAPIPE: &str = "lavapipe-512";
const SWIFTSHADER_MANIFEST: &str = "/usr/lib/chromium/vk_swiftshader_icd.json";

#[derive(Clone)]
pub struct Driver {
    pub name: &'static str,
    manifest: PathBuf,
    variables: Vec<(&'static str, String)>,
}

impl Driver {
    /// Cranepipe, then the peers that `scripts/peers` has installed.
    pub fn all(arguments: &Arguments) -> Vec<Self> {
        let wanted = |name: &str| arguments.drivers.is_empty() || arguments.drivers.iter().any(|wanted| wanted == name);
        let lavapipe = Self::new("lavapipe", lavapipe_manifest()).with("MESA_SHADER_CACHE_DISABLE", "true");
        let wide = Self { name: WIDE_LAVAPIPE, ..lavapipe.clone() }.with("LP_NATIVE_VECTOR_WIDTH", "512");
        let peers = [lavapipe, wide, Self::new("swiftshader", SWIFTSHADER_MANIFEST.into())];
        let peers = peers.into_iter().filter(|peer| wanted(peer.name) && peer.manifest.exists());
        wanted(CRANEPIPE).then(|| Self::cranepipe(arguments)).into_iter().chain(peers).collect()
    }

    pub fn cranepipe(arguments: &Arguments) -> Self {
        let manifest = arguments.manifest.clone().unwrap_or_else(build_cranepipe);
        Self::new(CRANEPIPE, manifest.canonicalize().expect("no such manifest"))
    }

    fn new(name: &'static str, manifest: PathBuf) -> Self {
        Self { name, manifest, variables: Vec::new() }
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.to_owned()));
        self
    }

    /// lavapipe crashes on draws at 512 bits, and no peer has 16x16 cooperative matrices.
    pub fn runs(&self, workload: &Workload) -> bool {
        let computes = matches!(workload.group, Group::Compute | Group::Compile);
        self.name == CRANEPIPE || ((computes || self.name != WIDE_LAVAPIPE) && !workload.is_cooperative())
    }

    pub fn measure(&self, workload: &Workload, arguments: &Arguments) -> Result<Measurement, String> {
        let folder = arguments.output.join(self.name);
        std::fs::create_dir_all(&folder).expect("cannot create the output folder");
        let clock = if arguments.cpu_time { "cpu" } else { "wall" };
        let saved =
            format!("{}-{}-{clock}-{}.json", workload.name, workload.group.name(), arguments.threads.unwrap_or(0));
        let saved = folder.join(saved);
        if arguments.reuse_peers
            && self.name != CRANEPIPE
            && let Ok(text) = std::fs::read(&saved)
        {
            return Measurement::from_json(&text).ok_or_else(|| "failed in its last run".to_owned());
        }
        let run = |options: &[&str]| self.run(self.command(workload, arguments, &folder).args(options));
        let result = run(&[]).and_then(|steady| match workload.group {
            Group::Overhead | Group::Transfer => Ok(steady),
            _ if arguments.identity || arguments.scaling => Ok(steady),
            _ => Ok(Measurement { cold: run(&["--cold"])?.cold, ..steady }),
        });
        let text = result.as_ref().map(|it| it.to_json().to_string()).unwrap_or_default();
        std::fs::write(saved, text).expect("cannot save the figures");
        result
    }

    fn run(&self, command: &mut Command) -> Result<Measurement, String> {
        let output = command.output().expect("cannot start a measurement");
        let messages = String::from_utf8_lossy(&output.stderr);
        if self.name == CRANEPIPE && messages.contains("lost widening") {
            return Err(messages.into_owned());
        }
        let result = Measurement::from_json(&output.stdout).filter(|_| output.status.success());
        result.ok_or_else(|| {
            format!("{}: {}", output.status, messages.trim().lines().take(3).collect::<Vec<_>>().join(" "))
        })
    }

    fn command(&self, workload: &Workload, arguments: &Arguments, folder: &Path) -> Command {
        let mut command = Command::new(std::env::current_exe().expect("no path to the benchmark"));
        command.args(["--measure", &workload.id(), "--seconds", &arguments.seconds.to_string()]);
        command.args(arguments.cpu_time.then_some("--cpu-time")).args(arguments.identity.then_some("--identity"));
        command.env("VK_DRIVER_FILES", &self.manifest).current_dir(folder);
        let threads = arguments.threads.unwrap_or_else(crate::limits::cores).to_string();
        command.env("CRANEPIPE_THREADS", &threads).env("LP_NUM_THREADS", &threads).envs(self.variables.clone());
        let settings = format!("[Processor]\nThreadCount={threads}\n");
        std::fs::write(folder.join("SwiftShader.ini"), settings).expect("cannot write to the output folder");
        command
    }
}

fn lavapipe_manifest() -> PathBuf {
    let home = || std::env::home_dir().unwrap_or_default().join(".cache");
    let cache = std::env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from);
    cache.join(format!("cranepipe/lavapipe/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH))
}

/// `cargo bench` does not build the library. Returns its manifest.
fn build_cranepipe() -> PathBuf {
    let mut script = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/build"));
    let built = script.stderr(std::process::Stdio::inherit()).output().expect("cannot run scripts/build");
    assert!(built.status.success(), "Cranepipe does not build");
    String::from_utf8_lossy(&built.stdout).trim_end().into()
}
