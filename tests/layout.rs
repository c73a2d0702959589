//! Holds the source tree to the layering that `docs/architecture.md` describes.

use std::path::{Path, PathBuf};

/// A module may use those after it.
const LAYERS: [&str; 10] = ["api", "wsi", "device", "render", "kernel", "resource", "format", "spirv", "jit", "ir"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

/// The files of a module that have a path starting with `prefix`.
fn users(module: &str, prefix: &str) -> Vec<PathBuf> {
    let mentions = |path: &PathBuf| {
        let text = String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned();
        text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':').any(|word| word.starts_with(prefix))
    };
    sources(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(module)).into_iter().filter(mentions).collect()
}

#[track_caller]
fn assert_unused(module: &str, prefix: &str) {
    assert_eq!(users(module, prefix), [] as [PathBuf; 0], "{module} must not use {prefix}");
}

#[test]
fn dependencies_point_one_way() {
    for (position, module) in LAYERS.iter().enumerate() {
        LAYERS[..position].iter().for_each(|above| assert_unused(module, &format!("crate::{above}")));
    }
    LAYERS
        .iter()
        .filter(|&&module| module != "ir")
        .for_each(|module| assert_unused("diag", &format!("crate::{module}")));
}

#[test]
fn the_compiler_knows_no_vulkan() {
    ["spirv", "ir", "jit"].into_iter().for_each(|module| assert_unused(module, "ash::"));
}

#[test]
fn only_the_jit_uses_cranelift() {
    assert!(!users("jit", "cranelift_codegen").is_empty());
    LAYERS
        .iter()
        .chain(&["diag"])
        .filter(|&&module| module != "jit")
        .for_each(|module| assert_unused(module, "cranelift_codegen"));
}
