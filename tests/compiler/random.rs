//! Random structured programs.

use cranepipe::diag::DebugFlags;
use cranepipe::ir::passes::Pairing;
use cranepipe::ir::{Builder, Function, passes};
use fastrand::Rng;

use crate::generate::{INPUT_BYTES, OUTPUT_BYTES};
use crate::run::{compile, difference, evaluate, execute, widths};
use crate::values::edge_bytes;
use crate::{formulas, generate, rounds};

fn seeds(count: u64) -> Vec<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return (0..count).collect() };
    let (first, end) = text.split_once("..").expect("SEEDS has the form first..end");
    (first.parse().unwrap()..end.parse().unwrap()).collect()
}

type Program = fn(u64, Builder) -> Function;

struct Case {
    program: Program,
    pairing: Pairing,
    seed: u64,
    plain: Function,
    input: Vec<u8>,
    output: Vec<u8>,
    expected: Vec<u8>,
}

impl Case {
    fn new(program: Program, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let [input, output] = [INPUT_BYTES, OUTPUT_BYTES].map(|bytes| edge_bytes(&mut rng, bytes as usize));
        let plain = program(seed, Builder::with(false, false));
        let expected =
            evaluate(&plain, &input, &output).unwrap_or_else(|fault| panic!("seed {seed}: {fault:?}\n{plain}"));
        Self { program, pairing: Pairing::Never, seed, plain, input, output, expected }
    }

    fn fault(&self, function: &Function) -> Option<String> {
        evaluate(function, &self.input, &self.output)
            .map_or_else(|fault| Some(format!("{fault:?}")), |actual| difference(&self.expected, &actual))
    }

    /// Names the first step whose output is wrong.
    fn optimized(&self, flags: DebugFlags) -> Function {
        let options = passes::Options { pairing: self.pairing, ..passes::Options::new(flags | DebugFlags::VALIDATEIR) };
        let seed = self.seed;
        let built = (self.program)(seed, Builder::with(options.optimize, options.number_values));
        let mut steps = vec![("building", self.plain.clone()), ("folding", built.clone())];
        let result = passes::optimize_observed(built, &options, |pass, function| steps.push((pass, function.clone())));
        let function = result.unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", steps[steps.len() - 1].1));
        if self.fault(&function).is_some() {
            for [(_, before), (pass, after)] in steps.array_windows() {
                if let Some(fault) = self.fault(after) {
                    panic!("seed {seed}: after {pass}, {fault}\nbefore:\n{before}\nafter:\n{after}");
                }
            }
        }
        function
    }
}

#[test]
fn passes_keep_every_bit() {
    for case in seeds(100).into_iter().map(|seed| Case::new(generate::program, seed)) {
        case.optimized(DebugFlags::empty());
        case.optimized([DebugFlags::NOOPT, DebugFlags::NOVN, DebugFlags::NOSCHED][case.seed as usize % 3]);
    }
}

#[test]
fn folding_keeps_every_bit() {
    for seed in seeds(300) {
        Case::new(formulas::program, seed).optimized(DebugFlags::empty());
    }
}

/// Reports every seed that fails, and shows the shortest function among them.
fn check_machine_code(program: Program, pairing: Pairing, count: u64) {
    let mut faults = Vec::new();
    for case in seeds(count).into_iter().map(|seed| Case { pairing, ..Case::new(program, seed) }) {
        let flags = if case.seed % 4 == 3 { DebugFlags::NOOPT } else { DebugFlags::empty() };
        let function = case.optimized(flags);
        let fault = |width| match compile(&function, width) {
            Ok(code) => difference(&case.expected, &execute(&code, &case.input, &case.output))
                .map(|fault| format!("at {width:?}, {fault}")),
            Err(fault) => Some(fault),
        };
        if let Some(fault) = widths().find_map(fault) {
            faults.push((format!("seed {}: {fault}\n", case.seed), function));
        }
    }
    if let Some((fault, function)) = faults.iter().min_by_key(|(_, function)| function.len()) {
        panic!(
            "{}the shortest is {fault}{function}",
            faults.iter().map(|(fault, _)| fault.as_str()).collect::<String>()
        );
    }
}

#[test]
fn machine_code_runs_structured_programs() {
    check_machine_code(generate::program, Pairing::Never, 40);
}

#[test]
fn machine_code_runs_formulas() {
    check_machine_code(formulas::program, Pairing::Never, 60);
}

#[test]
fn machine_code_runs_two_rounds_at_once() {
    let is_paired = |seed| {
        let options = passes::Options { pairing: Pairing::WherePossible, ..Default::default() };
        let mut paired = false;
        passes::optimize_observed(rounds::program(seed, Builder::new()), &options, |pass, _| paired |= pass == "pairs")
            .unwrap();
        paired
    };
    assert!((0..30).filter(|&seed| is_paired(seed)).count() >= 20);
    check_machine_code(rounds::program, Pairing::WherePossible, 60);
}
