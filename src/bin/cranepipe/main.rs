//! The `cranepipe` command.

mod compile;
mod demo;
mod run;
mod settings;
mod stand_in;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// A fast Vulkan driver that runs on the CPU and helps find shader bugs
#[derive(Parser)]
#[command(version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a compute shader that prints and render a picture, with nothing else installed
    Demo(demo::Options),
    /// Start an application on this driver
    Run(run::Options),
    /// Show the compile log, statistics and code of a SPIR-V module
    Compile(compile::Options),
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Demo(options) => demo::run(&options).map(|()| ExitCode::SUCCESS),
        Command::Run(options) => run::run(&options),
        Command::Compile(options) => compile::run(&options),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::FAILURE
    })
}
