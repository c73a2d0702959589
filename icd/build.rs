//! Tells the linker how to lay the library out.

use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

fn main() {
    // The loader unloads drivers, but thread-local destructors in this one must stay mapped.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=order.txt");
    if env::var("PROFILE").is_ok_and(|profile| profile == "release") && has_usual_linker() {
        let script = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")).join("order.ld");
        fs::write(&script, linker_script()).expect("cannot write the linker script");
        println!("cargo::rustc-cdylib-link-arg=-T{}", script.display());
    }
}

/// GNU ld and LLD read the script. Others, such as mold and gold, do not.
fn has_usual_linker() -> bool {
    let settings = ["CARGO_ENCODED_RUSTFLAGS", "RUSTC_LINKER"].map(|name| env::var(name).unwrap_or_default()).concat();
    env::var_os("MOLD_PATH").is_none() && !["mold", "gold", "wild", "zig"].iter().any(|name| settings.contains(name))
}

/// Linux pages a library in by 64 KiB, and a process runs under a third of this one's code. Keeping that part together
/// saves over a third of its memory. A name that no longer matches costs only its share of the gain.
fn linker_script() -> String {
    let mut script = String::from("SECTIONS { .text : {\n");
    for name in include_str!("order.txt").lines().filter(|line| !line.starts_with('#')) {
        _ = writeln!(script, "*(.text.{name}* .text.unlikely.{name}*)");
    }
    script + "*(.text .text.*) } } INSERT AFTER .init;\n"
}
