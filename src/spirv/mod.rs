//! SPIR-V to IR. One walk over an entry point inlines its calls, splits composites into scalars and guards its accesses.
#![forbid(unsafe_code)]

mod access;
mod arithmetic;
mod atomics;
mod capabilities;
mod cfg;
mod composite;
mod constants;
mod control;
mod convert;
mod cooperative;
pub mod debug_info;
mod decorations;
mod disassemble;
mod entry;
mod error;
mod glsl;
mod group;
mod image;
mod instruction;
mod interface;
mod limits;
mod module;
mod path;
mod pointer;
mod ports;
mod printf;
mod probes;
mod products;
mod reader;
mod region;
mod trace;
mod translator;
mod types;
mod undefined;
mod variables;

use std::collections::BTreeMap;
use std::sync::Arc;

pub use error::{Error, ErrorKind, Result};

use crate::diag::{self, Level, Listing, Log};
use crate::ir::shader::{Shader, Stage};
use crate::jit::Width;
use entry::Request;
use module::Module;
pub use translator::Options;

/// The values of specialisation constants, by constant id.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Specialization(BTreeMap<u32, u64>);

impl Specialization {
    /// A constant narrower than 64 bits takes the low ones.
    pub fn insert(&mut self, id: u32, bits: u64) {
        self.0.insert(id, bits);
    }

    fn get(&self, id: u32) -> Option<u64> {
        self.0.get(&id).copied()
    }
}

/// The name and stage of each entry point.
pub fn entry_points(words: &[u32]) -> Result<Vec<(String, Stage)>> {
    let module = Module::parse(words)?;
    let describe =
        |entry: &module::EntryPoint| Some((String::from_utf8_lossy(entry.name).into_owned(), entry.stage()?));
    Ok(module.entry_points.iter().filter_map(describe).collect())
}

/// Translates one entry point. A failure is also reported to `log`, with the instruction at fault.
pub fn translate(
    words: &Arc<[u32]>,
    entry: &str,
    stage: Stage,
    specialization: &Specialization,
    log: &Log,
) -> Result<Shader> {
    let config = diag::config();
    let (checks, debugs) = (config.checks, config.dap_port.is_some());
    let (names, wide_registers) = (log.wants(Listing::Ir), Width::in_use() == Width::W512);
    let options = Options { names, probes: debugs || !checks.is_empty(), checks, debugs, wide_registers };
    translate_with(words, entry, stage, specialization, options).inspect_err(|error| {
        let source = debug_info::source(words.clone());
        log.report(Level::Error, error.offset.map(|offset| source.at(offset)), error.to_string());
    })
}

/// [`translate`] with no log, and regardless of the driver's settings.
pub fn translate_with(
    words: &Arc<[u32]>,
    entry: &str,
    stage: Stage,
    specialization: &Specialization,
    options: Options,
) -> Result<Shader> {
    let source = &debug_info::source(words.clone());
    translator::with_stack(|| {
        let module = &Module::parse(words)?;
        Request { module, entry: module.entry_point(entry, stage)?, stage, specialization, source, options }.translate()
    })
}
