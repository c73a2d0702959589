//! Finds `exp2(y * log2(x))`, which is how Zink and Direct3D write `pow(x, y)`. Its infinity at zero is no fault.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::probe::{ArithmeticSite, Site};
use crate::ir::{Function, Op, Shader, Value};

/// What the `nan` checker takes some probes for.
#[derive(Default)]
pub struct Powers {
    /// The probe of each such `exp2`, as one of `pow`, with its operands.
    pub exponentials: FxHashMap<Value, (ArithmeticSite, Vec<Value>)>,
    /// The probes of their logarithms, which are left out.
    pub logarithms: FxHashSet<Value>,
}

impl Powers {
    pub fn find(shader: &Shader) -> Powers {
        let (function, mut powers) = (&shader.function, Powers::default());
        // For each result: the logarithm's probe and `x`, and then `y`.
        let (mut logarithms, mut products) = (FxHashMap::default(), FxHashMap::default());
        for (probe, inst) in function.iter() {
            let Some(Site::Arithmetic(site)) = shader.site(inst.op) else { continue };
            let operands: Vec<_> = function.args(probe).iter().map(|&operand| uncast(function, operand)).collect();
            let (inputs, results) = operands.split_at(site.inputs as usize);
            match &*site.operation {
                "Log2" => {
                    logarithms.extend(results.iter().zip(function.args(probe)).map(|(&log, &x)| (log, (probe, x))))
                }
                "FMul" if inputs.len() == 2 * results.len() => {
                    for (left, &result) in results.iter().enumerate() {
                        let factors =
                            |(log, y): (usize, usize)| Some((*logarithms.get(&inputs[log])?, function.args(probe)[y]));
                        let right = left + results.len();
                        products.extend(
                            [(left, right), (right, left)].into_iter().find_map(factors).map(|it| (result, it)),
                        );
                    }
                }
                "Exp2"
                    if let Some(parts) = inputs.iter().map(|input| products.get(input)).collect::<Option<Vec<_>>>() =>
                {
                    let (bases, exponents) = (parts.iter().map(|((_, x), _)| *x), parts.iter().map(|(_, y)| *y));
                    let operands = bases.chain(exponents).chain(function.args(probe)[inputs.len()..].iter().copied());
                    let site = ArithmeticSite { operation: "Pow".into(), inputs: 2 * site.inputs, ..*site };
                    powers.exponentials.insert(probe, (site, operands.collect()));
                    powers.logarithms.extend(parts.iter().map(|((logarithm, _), _)| logarithm));
                }
                _ => {}
            }
        }

        powers
    }
}

/// Zink keeps floats as integers between operations.
fn uncast(function: &Function, mut value: Value) -> Value {
    while function.op(value) == Some(Op::Bitcast) {
        value = function.args(value)[0];
    }
    value
}
