//! SPIR-V from source text, through the Khronos command-line tools.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

/// Compiles GLSL for Vulkan 1.3. The stage is a file extension: `comp`, `vert`, `frag`, `geom`, `tesc` or `tese`.
pub fn glsl(stage: &str, source: &str) -> Vec<u32> {
    glsl_with(&format!("shader.{stage}"), source, &[])
}

/// Compiles GLSL under a file name, which debug information records, with more options for glslang.
pub fn glsl_with(file_name: &str, source: &str, options: &[&str]) -> Vec<u32> {
    translate("glslangValidator", &[&["--target-env", "vulkan1.3"], options].concat(), file_name, source)
}

pub fn assemble(source: &str) -> Vec<u32> {
    translate("spirv-as", &["--target-env", "vulkan1.3"], "shader.spvasm", source)
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytemuck::pod_collect_to_vec(bytes)
}

/// Starting glslang takes longer than most tests do, so results are kept beside the executable.
fn translate(tool: &str, options: &[&str], file_name: &str, source: &str) -> Vec<u32> {
    let mut hasher = DefaultHasher::new();
    (tool, options, file_name, source).hash(&mut hasher);
    let cache = std::env::current_exe().expect("no path to the executable").with_file_name("spirv-cache");
    let cached = cache.join(format!("{:016x}.spv", hasher.finish()));
    if !cached.exists() {
        std::fs::create_dir_all(&cache).expect("cannot create the shader cache");
        let folder = tempfile::tempdir_in(&cache).expect("cannot write to the shader cache");
        std::fs::write(folder.path().join(file_name), source).expect("cannot write the shader");
        run(tool, &[options, &[file_name, "-o", "out.spv"]].concat(), folder.path());
        std::fs::rename(folder.path().join("out.spv"), &cached).expect("the tool wrote no module");
    }
    words(&std::fs::read(cached).expect("cannot read the shader cache"))
}

fn run(tool: &str, arguments: &[&str], folder: &Path) {
    let output = Command::new(tool).args(arguments).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("cannot run {tool}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{tool} failed:\n{stdout}{stderr}");
}
