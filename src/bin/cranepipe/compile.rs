//! `cranepipe compile`: builds a module with no application, and shows what the compiler made of it.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::ValueEnum;
use cranepipe::diag::{self, Executable, Hub, Listing, Log, Messengers, ObjectKind};
use cranepipe::ir::shader::Stage;
use cranepipe::kernel::context::in_driver_context;
use cranepipe::spirv::{self, Specialization};

use crate::settings::CompilerSettings;
use crate::{Result, stand_in};

#[derive(clap::Args)]
pub struct Options {
    /// The SPIR-V module
    module: PathBuf,
    /// The entry point [default: all of them]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// What to print besides the log and the statistics
    #[arg(long, value_name = "LISTINGS", value_delimiter = ',')]
    emit: Vec<Emit>,
    /// Set a 32-bit specialisation constant, as in 0=64 or 1=0.5
    #[arg(long, value_name = "ID=VALUE", value_parser = constant)]
    constant: Vec<(u32, u32)>,
    #[command(flatten)]
    compiler: CompilerSettings,
}

#[derive(Clone, Copy, ValueEnum)]
enum Emit {
    /// The optimised IR
    Ir,
    /// Cranelift's input
    Clif,
    /// The machine code, with source lines
    Asm,
}

impl From<Emit> for Listing {
    fn from(emit: Emit) -> Listing {
        match emit {
            Emit::Ir => Listing::Ir,
            Emit::Clif => Listing::Clif,
            Emit::Asm => Listing::Asm,
        }
    }
}

fn constant(text: &str) -> std::result::Result<(u32, u32), &'static str> {
    let parse = |(id, value): (&str, &str)| {
        let integer = value.parse().ok().or(value.parse().ok().map(i32::cast_unsigned));
        Some((id.parse().ok()?, integer.or(value.parse().ok().map(f32::to_bits))?))
    };
    text.split_once('=').and_then(parse).ok_or("expected an id and a number, as in 0=64")
}

pub fn run(options: &Options) -> Result<ExitCode> {
    for (name, value) in options.compiler.variables().into_iter().filter_map(|(name, value)| Some((name, value?))) {
        // SAFETY: no other thread has been started.
        unsafe { std::env::set_var(name, value) };
    }
    let path = options.module.display();
    let bytes = std::fs::read(&options.module).map_err(|error| format!("cannot read {path}: {error}"))?;
    if bytes.len() % 4 != 0 {
        return Err(format!("{path} is not SPIR-V: its size is not a multiple of four bytes").into());
    }
    let words: Arc<[u32]> = bytemuck::pod_collect_to_vec(&bytes).into();
    let mut entries = spirv::entry_points(&words).map_err(|error| {
        let source = spirv::debug_info::source(words.clone());
        let text = source.at(error.offset.unwrap_or(0)).annotate(&error.to_string());
        format!("{path}: {}", text.lines().map(diag::printable).collect::<Vec<_>>().join("\n    "))
    })?;
    entries.retain(|(name, _)| options.entry.as_ref().is_none_or(|wanted| wanted == name));
    if entries.is_empty() {
        return Err(format!("{path} has no such entry point").into());
    }
    let failures = entries.iter().filter(|(name, stage)| !in_driver_context(|| options.compile(&words, name, *stage)));
    Ok(ExitCode::from(u8::from(failures.count() > 0)))
}

impl Options {
    /// Says whether the entry point was built. Messages go to stderr, as they do under an application.
    fn compile(&self, words: &Arc<[u32]>, entry: &str, stage: Stage) -> bool {
        let log = Log::new(&Hub::new(Arc::<Messengers>::default()), ObjectKind::Pipeline);
        log.set_name(Some(entry));
        if !self.emit.is_empty() {
            log.capture_listings();
        }
        let mut specialization = Specialization::default();
        self.constant.iter().for_each(|&(id, value)| specialization.insert(id, value.into()));
        let Ok(shader) = spirv::translate(words, entry, stage, &specialization, &log) else { return false };
        let built = stand_in::build(diag::instrument(shader, &log), &log).is_ok();
        for executable in log.executables() {
            // The reader may be `head`, which is no reason to fail.
            let _ = self.print(entry, &executable, &mut std::io::stdout().lock());
        }
        built
    }

    fn print(&self, entry: &str, executable: &Executable, out: &mut impl Write) -> std::io::Result<()> {
        writeln!(out, "{} ({})", diag::printable(entry), executable.name)?;
        for figure in &executable.statistics {
            writeln!(out, "  {:<16}{:>9}", figure.name, figure.value)?;
        }
        for (step, time) in &executable.times {
            writeln!(out, "  {:<16}{:>9.2} ms", format!("{step} time"), time.as_secs_f64() * 1e3)?;
        }
        let is_wanted = |listing: Listing| self.emit.iter().any(|&emit| listing == emit.into());
        for (listing, text) in executable.listings.iter().filter(|(listing, _)| is_wanted(*listing)) {
            writeln!(out, "\n{}:", listing.name())?;
            text.lines().try_for_each(|line| writeln!(out, "{}", diag::printable(line)))?;
        }
        Ok(())
    }
}
