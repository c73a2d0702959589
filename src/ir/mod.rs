//! The one intermediate representation: scalar, structured SSA that describes a single invocation.
//!
//! A [`Function`] is a flat list of instructions. `Block`, `If`, `Loop` and `Subgroups` open a construct and `End`
//! closes it. Every arm ends in a `Break` or `Continue`, or in a construct that is never left through its end. A pass
//! walks the list and [`Replay`]s it into a [`Builder`]. Only `pairs` recurses on nesting, and to a fixed depth.
//!
//! Sixteen invocations, the *lanes*, run together. Pure ops compute on all lanes, active or not; effects happen on the
//! active ones. Lanes that part at a branch meet again at the end of the construct that they break to.
//!
//! Until promotion, a value may be used anywhere that it dominates. After it, a value is visible only in the arm that
//! defines it, and leaves as an argument of `Break`.
#![forbid(unsafe_code)]

mod builder;
pub mod eval;
mod expr;
mod fold;
mod function;
pub mod math;
mod nesting;
mod op;
pub mod passes;
mod print;
pub mod probe;
mod range;
mod replay;
pub mod scalar;
pub mod shader;
pub mod subgroup;
mod types;
pub mod variance;
mod verify;

pub use builder::{Builder, Values, Var};
pub use expr::{Expr, Operand};
pub use function::{Function, Inst, Label, Local, LocalData, Location, Table, Value};
pub use nesting::{Arm, ArmId, Nesting};
pub use op::{Access, AccessFlags, AtomicOp, Effect, Op, OpInfo, Signature, Swizzle};
pub use range::Range;
pub use replay::{Replay, inline, rewrite};
pub use shader::Shader;
pub use types::{Constant, Type};
pub use verify::{Form, converts, verify};

/// Invocations in a subgroup, on every CPU.
pub const LANES: usize = 16;
/// A word for each lane.
pub const ROW_BYTES: usize = 4 * LANES;

/// The numbers of the bits that are set, such as the lanes of a mask, lowest first.
#[inline(always)]
pub fn set_bits(bits: impl Into<u32>) -> impl Iterator<Item = usize> + Clone {
    let mut bits = bits.into();
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
