//! The table of results and its chart.

use std::fmt::Write;
use std::path::PathBuf;

use crate::drivers::{CRANEPIPE, Driver};
use crate::measure::{Clock, Measurement};
use crate::workload::{Group, Work, Workload};
use crate::{Arguments, limits};

/// How far the mean colour of any part of a frame may be from a peer's, out of 255.
const FRAME_TOLERANCE: f64 = 4.0;

/// One workload's best figures on each driver that ran it.
pub struct Row {
    workload: Workload,
    results: Vec<Option<Result<Measurement, String>>>,
}

impl Row {
    pub fn new(workload: Workload, drivers: usize) -> Self {
        Self { workload, results: vec![None; drivers] }
    }

    /// One failure fails the driver.
    pub fn add(&mut self, driver: usize, result: Result<Measurement, String>) {
        self.results[driver] = Some(match (self.results[driver].take(), result) {
            (Some(Err(error)), _) | (_, Err(error)) => Err(error),
            (Some(Ok(old)), Ok(new)) => {
                Ok(Measurement { cold: old.cold.min(new.cold), steady: old.steady.min(new.steady), ..new })
            }
            (None, Ok(new)) => Ok(new),
        });
    }

    fn ours(&self) -> Option<&Measurement> {
        self.results.first()?.as_ref()?.as_ref().ok()
    }

    fn peers(&self) -> impl Iterator<Item = &Measurement> {
        self.results.iter().skip(1).flatten().flatten()
    }

    fn best_peer(&self, figure: Figure) -> Option<f64> {
        self.peers().map(figure).min_by(f64::total_cmp)
    }

    fn ratio(&self, figure: Figure) -> Option<f64> {
        Some(self.best_peer(figure)? / figure(self.ours()?))
    }

    fn compare_frames(&mut self) {
        let Some(ours) = self.ours() else { return };
        let distance = |peer: &Measurement| {
            ours.thumbnail.iter().zip(&peer.thumbnail).map(|(ours, theirs)| (ours - theirs).abs()).fold(0.0, f64::max)
        };
        if let Some(distance) =
            self.peers().map(distance).min_by(f64::total_cmp).filter(|&least| least > FRAME_TOLERANCE)
        {
            self.results[0] = Some(Err(format!("the result differs from the peers' by {distance:.1}")));
        }
    }
}

type Figure = fn(&Measurement) -> f64;
const STEADY: Figure = |measurement| measurement.steady;
const COLD: Figure = |measurement| measurement.cold;
const PEAK: Figure = |measurement| measurement.peak_bytes;

/// Prints rows as Markdown as they arrive.
pub struct Report {
    drivers: Vec<&'static str>,
    limits: Work,
    rows: Vec<Row>,
    chart: PathBuf,
}

impl Report {
    pub fn new(drivers: &[Driver], arguments: &Arguments) -> Self {
        let threads = arguments.threads.unwrap_or_else(limits::cores);
        let limits = limits::measure(threads, Clock::new(arguments));
        let (gigaflops, gigabytes) = (limits.flops * 1e-9, limits.bytes * 1e-9);
        println!("{threads} threads. Native limits: {gigaflops:.0} GFLOP/s, {gigabytes:.1} GB/s. Times are in ms.\n");
        let drivers: Vec<_> = drivers.iter().map(|driver| driver.name).collect();
        let rest = ["ratio", "of limit", "cold", "peer's", "ratio", "MB", "peer's"];
        print_row("workload", drivers.iter().map(|name| format!("{name:>12}")), rest.map(String::from));
        print_row("---", drivers.iter().map(|_| "---:".into()), rest.map(|_| "---:".into()));
        Self { drivers, limits, rows: Vec::new(), chart: arguments.output.join("chart.svg") }
    }

    pub fn add(&mut self, mut row: Row) {
        row.compare_frames();
        let steady = row.results.iter().map(|result| match result {
            Some(Ok(result)) => milliseconds(result.steady),
            Some(Err(_)) => "failed".into(),
            None => String::new(),
        });
        let (times, megabytes) = (|ratio: f64| format!("{ratio:.2}x"), |bytes: f64| format!("{:.0}", bytes / 1e6));
        let share = row
            .ours()
            .map(|ours| (ours.work.flops / self.limits.flops).max(ours.work.bytes / self.limits.bytes) / ours.steady);
        let cold = row.ours().filter(|_| !matches!(row.workload.group, Group::Overhead | Group::Transfer));
        let rest = [
            row.ratio(STEADY).map(times),
            share.filter(|&share| share > 0.0).map(|share| format!("{:.0}%", share * 100.0)),
            cold.map(COLD).map(milliseconds),
            cold.and(row.best_peer(COLD)).map(milliseconds),
            cold.and(row.ratio(COLD)).map(times),
            row.ours().map(PEAK).map(megabytes),
            row.best_peer(PEAK).map(megabytes),
        ];
        print_row(&row.workload.id(), steady, rest.map(Option::unwrap_or_default));
        self.rows.push(row);
    }

    /// Prints the means and failures, and says whether all of Cranepipe's results were right.
    pub fn finish(self) -> bool {
        println!();
        self.summarize("compute", &[Group::Compute], STEADY);
        self.summarize("graphics", &[Group::Graphics, Group::Thumbnail], STEADY);
        self.summarize("transfers", &[Group::Transfer], STEADY);
        self.summarize("overheads", &[Group::Overhead], STEADY);
        self.summarize("cold start", &[Group::Compute, Group::Graphics], COLD);
        std::fs::write(&self.chart, self.draw_chart()).expect("cannot write the chart");
        let mut passed = true;
        for row in &self.rows {
            for (&driver, result) in self.drivers.iter().zip(&row.results) {
                if let Some(Err(error)) = result {
                    println!("{driver} failed {}: {error}", row.workload.id());
                    passed &= driver != CRANEPIPE;
                }
            }
        }
        passed
    }

    fn ratios(&self, groups: &[Group], figure: Figure) -> Vec<(String, f64)> {
        let rows = self.rows.iter().filter(|row| groups.contains(&row.workload.group));
        rows.filter_map(|row| Some((row.workload.id(), row.ratio(figure)?))).collect()
    }

    fn summarize(&self, title: &str, groups: &[Group], figure: Figure) {
        let ratios = self.ratios(groups, figure);
        let Some((worst, lowest)) = ratios.iter().min_by(|a, b| a.1.total_cmp(&b.1)) else { return };
        let mean = (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{title}: geometric mean {mean:.2}x over {} workloads, lowest {lowest:.2}x ({worst})", ratios.len());
    }

    /// Bars of steady speed over the best peer's, on a logarithmic axis.
    fn draw_chart(&self) -> String {
        let ratios = self.ratios(&[Group::Compute, Group::Graphics, Group::Thumbnail], STEADY);
        let (height, x) = (ratios.len() * 16 + 30, |ratio: f64| 290.0 + 80.0 * ratio.log2().clamp(-1.0, 5.5));
        let mut svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="790" height="{height}" font-family="sans-serif" font-size="12">"#
        );
        svg += "\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n";
        for tick in [1.0, 2.0, 4.0, 8.0, 16.0, 32.0] {
            _ = writeln!(
                svg,
                r##"<path d="M{0} 20V{height}" stroke="#ccc"/><text x="{0}" y="14" text-anchor="middle">{tick}x</text>"##,
                x(tick)
            );
        }
        for (index, (name, ratio)) in ratios.iter().enumerate() {
            let (y, start, end) = (32 + 16 * index, x(1.0), x(*ratio));
            _ = write!(
                svg,
                r##"<text x="8" y="{}">{name}</text><path d="M{start} {y}H{end:.0}" stroke="#2a6fb0" stroke-width="11"/>"##,
                y + 4
            );
            _ = writeln!(svg, r#"<text x="{:.0}" y="{}">{ratio:.1}</text>"#, end.max(start) + 4.0, y + 4);
        }
        svg + "</svg>\n"
    }
}

fn milliseconds(seconds: f64) -> String {
    let decimals = (2.0 - (seconds * 1e3).log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{:.decimals$}", seconds * 1e3)
}

fn print_row(name: &str, drivers: impl Iterator<Item = String>, rest: [String; 7]) {
    let cells: Vec<_> =
        drivers.map(|cell| format!("{cell:>12}")).chain(rest.map(|cell| format!("{cell:>8}"))).collect();
    println!("| {name:<27} |{} |", cells.join(" |"));
}
