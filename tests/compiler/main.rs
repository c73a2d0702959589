//! Holds the optimiser and the code generator to the evaluator. `SEEDS=first..end` runs other random programs.

#[cfg(target_arch = "x86_64")]
mod avx512;
mod formulas;
mod generate;
mod memory;
mod ops;
mod random;
mod rounds;
mod run;
mod values;
