//! Guesses along which axis of a workgroup neighbours touch neighbouring memory.

use rustc_hash::FxHashMap;

use crate::ir::shader::Builtin;
use crate::ir::{AccessFlags, Op, Shader, Value};

/// Lanes up to this many bytes apart share a load or two.
const NEAR_BYTES: u32 = 16;
const LINE_BYTES: u32 = 64;
/// A scatter to device memory counts as this many gathers.
const SCATTER_WEIGHT: u64 = 3;
/// The rounds that a loop is taken to run.
const LOOP_ROUNDS: u64 = 8;

/// About how much a value grows from one invocation to the next, along x and along y.
type Strides = [u32; 2];

fn larger(a: Strides, b: Strides) -> Strides {
    [a[0].max(b[0]), a[1].max(b[1])]
}

/// The weight of a shader's accesses that would be gathers and scatters.
#[derive(Default)]
pub struct Scattered {
    /// With the lanes along x, and with them along y.
    pub along: [u64; 2],
    /// Whether lanes along x each touch a cache line of their own, whose next word is for their neighbours along y.
    pub shares_lines_along_y: bool,
}

pub fn scattered_accesses(shader: &Shader) -> Scattered {
    let function = &shader.function;
    let (mut values, mut locals) = (vec![Strides::default(); function.len()], FxHashMap::default());
    let (mut scattered, mut rounds) = (Scattered::default(), vec![1u64]);
    for (value, inst) in function.iter() {
        let (args, weight) = (function.args(value), rounds.last().copied().unwrap_or(1));
        let of = |arg: &Value| if arg.is_constant() { [0; 2] } else { values[arg.index()] };
        let any = args.iter().map(of).fold([0; 2], larger);
        let times =
            |factor: Option<u64>| any.map(|stride| stride.saturating_mul(factor.map_or(u32::MAX, |it| it as u32)));
        match inst.op {
            Op::Load(access) | Op::Store(access) => {
                let (strides @ [x, y], is_shared) = (of(&args[1]), access.flags.contains(AccessFlags::OWNED));
                let is_costly = matches!(inst.op, Op::Store(_)) && !is_shared;
                let weight = weight.saturating_mul(if is_costly { SCATTER_WEIGHT } else { 1 });
                for (count, stride) in scattered.along.iter_mut().zip(strides) {
                    *count = count.saturating_add(if stride > NEAR_BYTES { weight } else { 0 });
                }
                scattered.shares_lines_along_y |= !is_shared && x >= LINE_BYTES && (1..=NEAR_BYTES).contains(&y);
            }
            Op::Set(local) => _ = locals.insert(local, larger(any, locals.get(&local).copied().unwrap_or_default())),
            Op::Loop => rounds.push(weight.saturating_mul(LOOP_ROUNDS)),
            Op::End => _ = rounds.pop(),
            op => rounds.extend(op.opens_construct().then_some(weight)),
        }
        values[value.index()] = match inst.op {
            Op::Builtin(Builtin::LocalInvocationId(axis) | Builtin::GlobalInvocationId(axis)) => {
                [0, 1].map(|own| u32::from(own == axis))
            }
            Op::Builtin(Builtin::LocalInvocationIndex) => [1, shader.workgroup_size[0]],
            Op::Get(local) => larger(times(None), locals.get(&local).copied().unwrap_or_default()),
            Op::Load(_) => of(&args[1]).map(|stride| stride.saturating_mul(u32::MAX)),
            Op::IMul => times(function.bits(args[1])),
            Op::Shl => times(function.bits(args[1]).map(|amount| 1 << (amount % 32))),
            Op::Select => larger(of(&args[1]), of(&args[2])),
            _ => any,
        };
    }
    scattered
}
