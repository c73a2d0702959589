//! Tells the linker how to lay the library out.

use std::collections::BTreeSet;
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

/// Linux pages a library in by 64 KiB or more, and a process runs a quarter of this one's code. Keeping that part
/// together, and its jump tables, more than halves its memory. A name that no longer matches costs only its share.
fn linker_script() -> String {
    let names: Vec<_> = include_str!("order.txt").lines().filter(|line| !line.starts_with('#')).collect();
    // Another compiler gives the instances of generic functions other hashes, so all their instances come next.
    let stems: BTreeSet<_> = names.iter().filter_map(|name| Some(name.rsplit_once("17h")?.0)).collect();
    let (mut code, mut tables) = (String::new(), String::new());
    for name in names.into_iter().chain(stems) {
        _ = writeln!(code, "*(.text.{name}* .text.unlikely.{name}*)");
        _ = writeln!(tables, "*(.rodata.{name}* .rodata..Lswitch.table.{name}*)");
    }
    // Constants and statics, as against the jump tables of the other functions.
    let constants = ".rodata .rodata..Lanon* .rodata.cst* .rodata.str* .rodata._ZN*[A-Z]17h* .rodata._ZN*[A-Z][0-9]17h* .rodata._R*";
    format!(
        "SECTIONS {{ .plt : {{ *(.plt) }} .text : {{ *(.text) {code} *(.text.*) }} }} INSERT AFTER .init;
         SECTIONS {{ .rodata : {{ {tables} *({constants}) *(.rodata.*) }} }} INSERT AFTER .rela.plt;"
    )
}
