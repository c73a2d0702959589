//! Holds the optimiser and the code generator to the evaluator. `SEEDS=first..end` runs other random programs.

mod formulas;
mod generate;
mod ops;
mod random;
mod run;
mod values;
