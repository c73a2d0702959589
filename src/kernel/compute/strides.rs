//! Guesses along which axis of a workgroup neighbours touch neighbouring memory.

use rustc_hash::FxHashMap;

use crate::ir::shader::Builtin;
use crate::ir::{AccessFlags, Op, Shader, Value};

/// Lanes up to this many bytes apart share a load or two.
pub const NEAR_BYTES: u32 = 16;
const LINE_BYTES: u32 = 64;
/// Steps of a multiple of this many bytes crowd into few cache sets, and evict lines before their next word is used.
pub const CROWDING_BYTES: u32 = 1024;
/// A scatter to device memory counts as this many gathers.
const SCATTER_WEIGHT: u64 = 3;
/// The rounds that a loop is taken to run.
const LOOP_ROUNDS: u64 = 8;

/// About how much a value grows from one invocation to the next.
#[derive(Clone, Copy, Default)]
struct Strides {
    /// Along x and along y.
    along: [u32; 2],
    /// The part along x that is an even step, which leaves out quotients and data.
    even: u32,
    /// It depends on a quotient of x.
    has_quotient: bool,
}

impl Strides {
    fn of_id(along: [u32; 2]) -> Self {
        Self { along, even: along[0], has_quotient: false }
    }

    fn larger(self, other: Self) -> Self {
        Self {
            along: [0, 1].map(|axis| self.along[axis].max(other.along[axis])),
            even: self.even.max(other.even),
            has_quotient: self.has_quotient || other.has_quotient,
        }
    }

    /// An unknown factor is taken to be large.
    fn times(self, factor: Option<u64>) -> Self {
        let scale = |stride: u32| stride.saturating_mul(factor.map_or(u32::MAX, |it| it as u32));
        Self { along: self.along.map(scale), even: scale(self.even), ..self }
    }

    fn uneven(self) -> Self {
        Self { even: 0, ..self }
    }
}

/// A shader's accesses that would be gathers and scatters.
#[derive(Default)]
pub struct Scattered {
    /// Their weight with the lanes along x, and with them along y.
    pub along: [u64; 2],
    /// Whether lanes along x each touch a cache line of their own, whose next word is for their neighbours along y.
    pub shares_lines_along_y: bool,
    /// The first that may go down the columns of a matrix, which the shader finds by dividing x.
    pub unflattened: Option<Value>,
}

impl Scattered {
    fn note(&mut self, access: Value, offset: Strides, weight: u64, is_device_memory: bool) {
        for (count, stride) in self.along.iter_mut().zip(offset.along) {
            *count = count.saturating_add(if stride > NEAR_BYTES { weight } else { 0 });
        }
        if is_device_memory {
            self.shares_lines_along_y |= offset.even >= LINE_BYTES && (1..=NEAR_BYTES).contains(&offset.along[1]);
            let goes_down = offset.even >= CROWDING_BYTES && offset.has_quotient;
            self.unflattened = self.unflattened.or(goes_down.then_some(access));
        }
    }
}

pub fn scattered_accesses(shader: &Shader) -> Scattered {
    let function = &shader.function;
    let (mut values, mut locals) = (vec![Strides::default(); function.len()], FxHashMap::default());
    let (mut scattered, mut rounds) = (Scattered::default(), vec![1u64]);
    for (value, inst) in function.iter() {
        let (args, weight) = (function.args(value), rounds.last().copied().unwrap_or(1));
        let of = |arg: &Value| if arg.is_constant() { Strides::default() } else { values[arg.index()] };
        let any = args.iter().map(of).fold(Strides::default(), Strides::larger);
        match inst.op {
            Op::Load(access) | Op::Store(access) => {
                let is_device_memory = !access.flags.contains(AccessFlags::OWNED);
                let each = if is_device_memory && matches!(inst.op, Op::Store(_)) { SCATTER_WEIGHT } else { 1 };
                scattered.note(value, of(&args[1]), weight.saturating_mul(each), is_device_memory);
            }
            Op::Set(local) => _ = locals.insert(local, any.larger(locals.get(&local).copied().unwrap_or_default())),
            Op::Loop => rounds.push(weight.saturating_mul(LOOP_ROUNDS)),
            Op::End => _ = rounds.pop(),
            op => rounds.extend(op.opens_construct().then_some(weight)),
        }
        values[value.index()] = match inst.op {
            Op::Builtin(Builtin::LocalInvocationId(axis) | Builtin::GlobalInvocationId(axis)) => {
                Strides::of_id([0, 1].map(|own| u32::from(own == axis)))
            }
            Op::Builtin(Builtin::LocalInvocationIndex) => Strides::of_id([1, shader.workgroup_size[0]]),
            Op::Get(local) => any.times(None).uneven().larger(locals.get(&local).copied().unwrap_or_default()),
            Op::Load(_) => Strides { along: of(&args[1]).times(None).along, ..Strides::default() },
            Op::IMul => any.times(function.bits(args[1])),
            Op::Shl => any.times(function.bits(args[1]).map(|amount| 1 << (amount % 32))),
            Op::Select => of(&args[1]).larger(of(&args[2])),
            Op::UDiv | Op::SDiv | Op::UShr | Op::SShr | Op::UMulHigh | Op::SMulHigh => {
                Strides { has_quotient: any.along[0] != 0, ..any.uneven() }
            }
            // In a loop over dimensions, the quotient is taken only afterwards.
            Op::URem | Op::SRem if weight > 1 => Strides { has_quotient: any.along[0] != 0, ..any },
            Op::Xor => any.uneven(),
            _ if inst.ty.is_float() => any.uneven(),
            _ => any,
        };
    }
    scattered
}
