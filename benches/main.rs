//! Runs the same workloads on Cranepipe and on each peer that is installed, in turn, and checks every result.
//!
//! Each measurement is a process of its own, so that one driver's caches, threads and crashes do not touch the next.

mod applications;
mod compute;
mod drivers;
mod effects;
mod engines;
mod graphics;
mod limits;
mod measure;
mod naive;
mod overhead;
mod report;
mod workload;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use drivers::Driver;
use report::{Report, Row};
use workload::{Group, Workload};

#[derive(Parser)]
#[command(name = "cargo bench --", about = "Time Cranepipe beside lavapipe and SwiftShader")]
pub struct Arguments {
    /// Run only the workloads whose `group/name` contains one of these
    filters: Vec<String>,
    /// How many times each driver takes its turn; the best time counts
    #[arg(long, default_value_t = 3)]
    rounds: u32,
    /// How long each turn repeats the workload
    #[arg(long, default_value_t = 0.2)]
    seconds: f64,
    /// Threads for every driver [default: all cores]
    #[arg(long)]
    threads: Option<usize>,
    /// Count the CPU time of all threads, which a busy machine disturbs less than wall time
    #[arg(long)]
    cpu_time: bool,
    /// Use this manifest and do not build Cranepipe
    #[arg(long, value_name = "JSON")]
    manifest: Option<PathBuf>,
    /// Run only these drivers
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    drivers: Vec<String>,
    /// Take the peers' figures from their last run with the same settings
    #[arg(long)]
    reuse_peers: bool,
    /// Time nothing; check that results have the same bits at every width and thread count
    #[arg(long)]
    identity: bool,
    /// Time Cranepipe alone, on one thread and on all
    #[arg(long, conflicts_with_all = ["identity", "cpu_time"])]
    scaling: bool,
    /// Where frames, figures and the chart go
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/bench"), value_name = "DIR")]
    output: PathBuf,
    /// Measure one workload in this process, on the driver that the environment selects
    #[arg(long, value_name = "WORKLOAD")]
    measure: Option<String>,
    /// With `--measure`: time the way from the shader modules to the first result, and nothing else
    #[arg(long, requires = "measure")]
    cold: bool,
    /// Print the names of the workloads
    #[arg(long)]
    list: bool,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let mut workloads = [
        applications::workloads(),
        compute::workloads(),
        naive::workloads(),
        graphics::workloads(),
        engines::workloads(),
        effects::workloads(),
        overhead::workloads(),
    ]
    .concat();
    if let Some(id) = &arguments.measure {
        let workload = workloads.iter().find(|workload| workload.id() == *id).expect("no such workload");
        println!("{}", measure::measure(workload, &arguments).to_json());
        return ExitCode::SUCCESS;
    }
    let filters = &arguments.filters;
    workloads.retain(|workload| filters.is_empty() || filters.iter().any(|filter| workload.id().contains(filter)));
    if arguments.list {
        workloads.iter().for_each(|workload| println!("{}", workload.id()));
        return ExitCode::SUCCESS;
    }
    std::fs::create_dir_all(&arguments.output).expect("cannot create the output folder");
    let passed = match arguments {
        Arguments { identity: true, .. } => check_identity(&workloads, &arguments),
        Arguments { scaling: true, .. } => measure_scaling(&workloads, &arguments),
        _ => compare(&workloads, &arguments),
    };
    if passed { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn compare(workloads: &[Workload], arguments: &Arguments) -> bool {
    let drivers = Driver::all(arguments);
    let mut report = Report::new(&drivers, arguments);
    for workload in workloads {
        let mut row = Row::new(*workload, drivers.len());
        for _ in 0..arguments.rounds {
            for (index, driver) in drivers.iter().enumerate().filter(|(_, driver)| driver.runs(workload)) {
                row.add(index, driver.measure(workload, arguments));
            }
        }
        report.add(row);
    }
    report.finish()
}

/// By Amdahl's law, which blames on serial work all that keeps threads from scaling, shared bandwidth included.
fn measure_scaling(workloads: &[Workload], arguments: &Arguments) -> bool {
    let (cranepipe, threads) = (Driver::cranepipe(arguments), arguments.threads.unwrap_or_else(limits::cores).max(2));
    let drivers = [1, threads].map(|threads| cranepipe.clone().with("CRANEPIPE_THREADS", &threads.to_string()));
    println!(
        "| workload | {threads} threads over 1 | serial share | predicted on 16 | on 64 |\n| --- | ---: | ---: | ---: | ---: |"
    );
    let print_row = |workload: &Workload| -> Result<(), String> {
        let mut best = [f64::MAX; 2];
        for (turn, driver) in drivers.iter().enumerate().cycle().take(2 * arguments.rounds as usize) {
            best[turn] = best[turn].min(driver.measure(workload, arguments)?.steady);
        }
        let speedup = best[0] / best[1];
        let serial = ((threads as f64 / speedup - 1.0) / (threads - 1) as f64).clamp(0.0, 1.0);
        let [sixteen, sixty_four] = [16.0, 64.0].map(|cores| 1.0 / (serial + (1.0 - serial) / cores));
        println!("| {} | {speedup:.2}x | {:.0}% | {sixteen:.0}x | {sixty_four:.0}x |", workload.id(), serial * 100.0);
        Ok(())
    };
    workloads.iter().try_for_each(print_row).inspect_err(|error| println!("failed: {error}")).is_ok()
}

fn check_identity(workloads: &[Workload], arguments: &Arguments) -> bool {
    let cranepipe = Driver::cranepipe(arguments);
    let variants = [("512", "1"), ("512", "64"), ("256", "2"), ("128", "3")]
        .map(|(bits, threads)| cranepipe.clone().with("CRANEPIPE_SIMD", bits).with("CRANEPIPE_THREADS", threads));
    let differs = |workload: &&Workload| {
        let hashes = variants.each_ref().map(|driver| driver.measure(workload, arguments).map(|result| result.hash));
        let same = hashes.iter().all(|hash| hash.is_ok() && *hash == hashes[0]);
        println!("{:<32}{}", workload.id(), if same { "identical".into() } else { format!("DIFFERENT: {hashes:x?}") });
        !same
    };
    workloads.iter().filter(|workload| workload.group != Group::Overhead).filter(differs).count() == 0
}
