//! The op table. `scalar.rs` gives the exact result of each lane-wise op.

use super::shader::{Builtin, DescriptorSlot, ImageOp, Interpolation};
use super::{LANES, Label, Local, Table};

/// What a pass may do with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Depends on its operands alone: may be merged, moved anywhere or removed.
    Pure,
    /// Depends on which lanes are active: may be removed, but stays under its control flow.
    Convergent,
    /// Depends on memory: may be removed.
    Read,
    Write,
    /// Structure, or a value that belongs to the instruction before it.
    Control,
}

/// The operand and result types that an op takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signature {
    /// This many integers of the result's type.
    Int(u8),
    /// This many integers or booleans of the result's type.
    Bits(u8),
    /// This many floats of the result's type.
    Float(u8),
    /// This many `I32`s, giving `I32`.
    Word(u8),
    /// An integer and an `I32` amount, taken modulo its size.
    Shift,
    IntCompare,
    FloatCompare,
    /// One operand of another type.
    Convert,
    /// As the op's own comment says.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    pub name: &'static str,
    pub effect: Effect,
    pub signature: Signature,
    /// The first two operands may change places.
    pub commutes: bool,
}

macro_rules! op_table {
    ($($(#[$doc:meta])* $op:ident $(($($payload:ty),*))? = $name:literal, $effect:ident, $signature:expr $(, $commutes:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[$doc])* $op $(($($payload),*))?,)*
        }

        impl Op {
            /// Every op that has no payload, for tests that go through the table.
            pub fn plain() -> impl Iterator<Item = Op> {
                [$(op_table!(@plain $op $($($payload),*)?)),*].into_iter().flatten()
            }

            #[inline]
            pub const fn info(self) -> OpInfo {
                use Signature::*;
                match self {
                    $(Op::$op { .. } => OpInfo {
                        name: $name,
                        effect: Effect::$effect,
                        signature: $signature,
                        commutes: op_table!(@flag $($commutes)?),
                    },)*
                }
            }
        }
    };
    (@plain $op:ident) => { Some(Op::$op) };
    (@plain $op:ident $($payload:ty),+) => { None };
    (@flag) => { false };
    (@flag commutes) => { true };
}

op_table! {
    /// What is left where the builder withdrew an instruction.
    Nop = "nop", Control, Other;
    Block = "block", Control, Other;
    /// `(condition)`. Always has an `Else`.
    If = "if", Control, Other;
    Else = "else", Control, Other;
    /// `(initial parameters...)`
    Loop = "loop", Control, Other;
    /// `(count)`. Runs its body for each subgroup of a workgroup, whose index is parameter 0, changing over at each
    /// `Barrier`. The count is uniform and at most the payload. It stands where all lanes are active, is left only
    /// through its own end, has no results and does not nest.
    Subgroups(u32) = "subgroups", Control, Other;
    End = "end", Control, Other;
    /// `(results...)`. Goes on after the label's `End`.
    Break(Label) = "break", Control, Other;
    /// `(parameters...)`. Starts the loop's next round.
    Continue(Label) = "continue", Control, Other;
    /// `(opener)`. Directly follows its `Loop` or `Subgroups`.
    Param(u32) = "param", Control, Other;
    /// `(producer)`. Directly follows the `End` of that opener, or that `Call` or `Image`. Unused ones may be absent.
    Result(u32) = "result", Control, Other;

    IAdd = "iadd", Pure, Int(2), commutes;
    ISub = "isub", Pure, Int(2);
    IMul = "imul", Pure, Int(2), commutes;
    UMulHigh = "umulhigh", Pure, Int(2), commutes;
    SMulHigh = "smulhigh", Pure, Int(2), commutes;
    /// A quotient by zero has every bit set, and the remainder is the dividend.
    UDiv = "udiv", Pure, Int(2);
    SDiv = "sdiv", Pure, Int(2);
    URem = "urem", Pure, Int(2);
    /// Has the dividend's sign.
    SRem = "srem", Pure, Int(2);
    UMin = "umin", Pure, Int(2), commutes;
    UMax = "umax", Pure, Int(2), commutes;
    SMin = "smin", Pure, Int(2), commutes;
    SMax = "smax", Pure, Int(2), commutes;
    IAbs = "iabs", Pure, Int(1);
    PopCount = "popcount", Pure, Int(1);
    /// The type's size for zero.
    LeadingZeros = "leading_zeros", Pure, Int(1);
    And = "and", Pure, Bits(2), commutes;
    Or = "or", Pure, Bits(2), commutes;
    Xor = "xor", Pure, Bits(2), commutes;
    Not = "not", Pure, Bits(1);
    Shl = "shl", Pure, Shift;
    UShr = "ushr", Pure, Shift;
    SShr = "sshr", Pure, Shift;
    Rotl = "rotl", Pure, Shift;
    IEq = "ieq", Pure, IntCompare, commutes;
    INe = "ine", Pure, IntCompare, commutes;
    ULt = "ult", Pure, IntCompare;
    ULe = "ule", Pure, IntCompare;
    SLt = "slt", Pure, IntCompare;
    SLe = "sle", Pure, IntCompare;

    FAdd = "fadd", Pure, Float(2), commutes;
    FSub = "fsub", Pure, Float(2);
    FMul = "fmul", Pure, Float(2), commutes;
    FDiv = "fdiv", Pure, Float(2);
    /// `a * b + c`, rounded once.
    Fma = "fma", Pure, Float(3), commutes;
    FNeg = "fneg", Pure, Float(1);
    FAbs = "fabs", Pure, Float(1);
    /// `a < b ? a : b`, so `b` if either is NaN.
    FMin = "fmin", Pure, Float(2);
    /// `a > b ? a : b`, so `b` if either is NaN.
    FMax = "fmax", Pure, Float(2);
    Sqrt = "sqrt", Pure, Float(1);
    Floor = "floor", Pure, Float(1);
    Ceil = "ceil", Pure, Float(1);
    Trunc = "trunc", Pure, Float(1);
    RoundEven = "round_even", Pure, Float(1);
    FEq = "feq", Pure, FloatCompare, commutes;
    /// True if either is NaN. The other comparisons are false then.
    FNe = "fne", Pure, FloatCompare, commutes;
    FLt = "flt", Pure, FloatCompare;
    FLe = "fle", Pure, FloatCompare;

    /// Integer to integer of another size, filling with zeros.
    UConvert = "uconvert", Pure, Convert;
    /// Integer to a larger integer, filling with the sign.
    SConvert = "sconvert", Pure, Convert;
    FConvert = "fconvert", Pure, Convert;
    /// To `I32` or `I64`, towards zero. NaN and values out of range give the most negative integer.
    FToS = "ftos", Pure, Convert;
    /// To `I32` or `I64`, towards zero and saturating. Several times dearer than `FToS`.
    FToU = "ftou", Pure, Convert;
    /// From `I32` or `I64`.
    SToF = "stof", Pure, Convert;
    /// From `I32` or `I64`. Several times dearer than `SToF`.
    UToF = "utof", Pure, Convert;
    /// Between a float and the integer of its size. Costs two instructions on a computed float, to settle its NaN.
    Bitcast = "bitcast", Pure, Convert;
    /// A free `Bitcast` from a float, for code whose result does not depend on which NaN it is given.
    RawBits = "raw_bits", Pure, Convert;
    /// The half float in the low 16 bits of an `I32`, as an `F32`.
    HalfToFloat = "half_to_float", Pure, Convert;
    /// An `F32` rounded to a half float, in the low 16 bits of an `I32`.
    FloatToHalf = "float_to_half", Pure, Convert;
    /// `(condition, if true, if false)`
    Select = "select", Pure, Other;

    Mul16x2 = "mul16x2", Pure, Word(2), commutes;
    /// `(a * b) >> 16` in each unsigned half.
    MulHigh16x2 = "mulhigh16x2", Pure, Word(2), commutes;
    /// The sum of the products of the signed halves.
    Dot16x2 = "dot16x2", Pure, Word(2), commutes;
    AddSat8x4 = "addsat8x4", Pure, Word(2), commutes;
    SubSat8x4 = "subsat8x4", Pure, Word(2);
    /// Shifts each half right by the payload, which is below 16.
    UShr16x2(u8) = "ushr16x2", Pure, Word(1);
    SShr16x2(u8) = "sshr16x2", Pure, Word(1);
    /// Result byte `i` is the operand's byte `payload[i]`, or zero where that is above 3.
    ShuffleBytes([u8; 4]) = "shuffle_bytes", Pure, Word(1);

    /// The lane's index, as an `I32`.
    Lane = "lane", Pure, Other;
    /// `(value)` of the lane that the pattern names, active or not.
    Swizzle(Swizzle) = "swizzle", Pure, Other;
    /// `(value, lane)`: the value of that lane modulo 16, active or not. Uniform if `lane` is.
    Shuffle = "shuffle", Pure, Other;
    /// True on the lanes that are active here, and false on the others, which `Swizzle` and `Shuffle` can see.
    Active = "active", Convergent, Other;
    /// `(condition)`: a uniform `I32` with a bit for each active lane where it holds.
    Ballot = "ballot", Convergent, Other;
    /// `(value)` of the lowest active lane, which is uniform.
    ReadFirst = "read_first", Convergent, Other;

    /// The function's `I64` argument 0, 1 or 2.
    Arg(u8) = "arg", Pure, Other;
    /// The `I64` address of this offset in the call's scratch memory, which starts out as rubbish.
    Scratch(u32) = "scratch", Pure, Other;
    /// `(index)`: that 32-bit entry, as an `I32` or `F32`, or zero past the end.
    Lookup(Table) = "lookup", Pure, Other;
    /// `(index)`: that element. It is zero past the end and before the function's first write.
    Get(Local) = "get", Read, Other;
    /// `(index, value)`. Dropped past the end.
    Set(Local) = "set", Write, Other;
    /// Sets every element to zero. Belongs where a variable's life starts anew, inside a loop or `Subgroups`.
    Clear(Local) = "clear", Write, Other;
    /// `(base: I64, offset: signed I32, guard)`: an `I32`, `F32`, `I64` or `F64`, or zero if the guard is false. Needs no
    /// alignment. A base that varies between lanes works, slowly. An inactive lane may get any value, unless the load is
    /// `SAFE`, its base is uniform and its guard is the constant true.
    Load(Access) = "load", Read, Other;
    /// `(base, offset, guard, value)`. Where lanes write to one place, the highest wins.
    Store(Access) = "store", Write, Other;
    /// `(base, offset, guard, value)`, then the expected value for `CompareExchange`. Gives the old value, or zero if
    /// the guard is false. Lanes take turns from the lowest.
    Atomic(AtomicOp, Access) = "atomic", Write, Other;
    /// Orders this thread's accesses against other threads'.
    Fence = "fence", Write, Other;
    /// Stops passes from moving or merging accesses across it, and costs nothing: how lanes see each other's writes.
    LaneFence = "lane_fence", Write, Other;
    /// Lets the other subgroups of the enclosing `Subgroups` catch up.
    Barrier = "barrier", Write, Other;
    /// `(target: uniform I64, user: uniform I64, operands...)`. Calls a `jit::Entry`, written in Rust or compiled, with
    /// `(free scratch, user, rows, active lane bits)`. `rows` is 64-byte aligned and holds 16 lanes of each operand in
    /// turn: 4 bytes a lane, or 8 for 64-bit types; narrow types are zero-extended and true is all ones. The payload
    /// counts the `I32` results, which the callee writes over the first rows.
    Call(u8) = "call", Write, Other;

    // The rest stand only in a `Shader`, and the kernel that inlines it lowers them.
    Builtin(Builtin) = "builtin", Pure, Other;
    /// `(slot, vertex)`: 32 bits of an input, as an `I32` or `F32`. `vertex` is zero where inputs are not arrayed.
    Input = "input", Pure, Other;
    /// `(slot, operands...)`: a fragment input at another position.
    Interpolate(Interpolation) = "interpolate", Pure, Other;
    /// `(slot, vertex, value)`, with an `I32` or `F32` value.
    Output = "output", Write, Other;
    /// `(slot, vertex)`: what tessellation control wrote.
    ReadOutput = "read_output", Read, Other;
    /// `(array index)`: the `I64` address of the descriptor's bytes, or of a null descriptor past the end.
    Descriptor(DescriptorSlot) = "descriptor", Pure, Other;
    /// `(array index)`: the `I64` address at which a buffer descriptor's range starts.
    BufferBase(DescriptorSlot) = "buffer_base", Pure, Other;
    /// `(array index)`: the `I32` bytes in that range, at most 2^31, and zero for a null descriptor or past the end.
    BufferSize(DescriptorSlot) = "buffer_size", Pure, Other;
    /// The `I64` address of the push constants.
    PushConstants = "push_constants", Pure, Other;
    /// The `I64` address of the workgroup's shared memory.
    Shared = "shared", Pure, Other;
    /// An image or texel-buffer access that only reads. Has 32-bit `Result`s.
    ImageRead(ImageOp) = "image_read", Read, Other;
    /// One that writes, atomics included.
    ImageWrite(ImageOp) = "image_write", Write, Other;
    /// Makes the active lanes helpers. Terminating is this and a `Break` out of the shader.
    Demote = "demote", Write, Other;
    IsHelper = "is_helper", Read, Other;
    /// On this stream, after an `Output` for each slot.
    EmitVertex(u8) = "emit_vertex", Write, Other;
    EndPrimitive(u8) = "end_primitive", Write, Other;
    /// `(operands...)` for this one of the shader's formats.
    Printf(u32) = "printf", Write, Other;
    /// `(operands...)` for this one of the shader's checker or debugger sites.
    Probe(u32) = "probe", Write, Other;
}

impl Op {
    /// The table's effect, refined by the payload.
    #[inline]
    pub fn effect(self) -> Effect {
        match self {
            Op::Load(access) if access.flags.contains(AccessFlags::VOLATILE) => Effect::Write,
            Op::Load(access) if access.flags.contains(AccessFlags::CONSTANT | AccessFlags::SAFE) => Effect::Pure,
            _ => self.info().effect,
        }
    }

    /// Whether `scalar::evaluate` gives its result from one lane's operands.
    pub fn is_lanewise(self) -> bool {
        self == Op::Select || self.info().signature != Signature::Other
    }

    pub fn is_integer_division(self) -> bool {
        matches!(self, Op::UDiv | Op::SDiv | Op::URem | Op::SRem)
    }

    /// Whether it is arithmetic that takes as long as several simple vector instructions. By how much is for each
    /// pass to weigh.
    pub fn is_slow(self) -> bool {
        self.is_integer_division()
            || matches!(self, Op::FDiv | Op::Sqrt | Op::UToF | Op::FToU | Op::PopCount | Op::LeadingZeros)
    }

    pub fn opens_construct(self) -> bool {
        matches!(self, Op::Block | Op::If | Op::Loop | Op::Subgroups(_))
    }
}

/// Four bits for each lane, naming the lane that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(u64);

impl Swizzle {
    pub fn new(source: impl Fn(usize) -> usize) -> Self {
        Self((0..LANES).map(|lane| ((source(lane) % LANES) as u64) << (4 * lane)).sum())
    }

    pub fn source(self, lane: usize) -> usize {
        (self.0 >> (4 * lane)) as usize % LANES
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct AccessFlags: u16 {
        /// Nothing writes the memory while the function runs.
        const CONSTANT = 1;
        /// Wherever the guard holds the address is valid, even on an inactive lane or ahead of the control flow around
        /// it. The base is null or has 64 readable bytes, as has each word at a guarded address. So a load may read an
        /// inactive lane's own address, the base in its place, or nothing.
        const SAFE = 2;
        /// No other thread touches the memory, and no access without this flag does: shared memory, tiles, scratch.
        const OWNED = 4;
        /// Never merged, moved or removed: volatile, coherent and atomic accesses.
        const VOLATILE = 8;
        /// A hint: later loads are likely to lie further along the line from the first lane's address to the last's.
        const WALKS = 16;
        /// The four lanes of each quad load the same word. Loads at offsets made from it are then one for each quad.
        const PER_QUAD = 32;
        /// The offset is four times the lesser of an index and a constant, and all words up to that are as `SAFE`.
        const TABLE = 64;
        /// No other thread of the device touches the memory while the function runs, so an atomic needs no lock.
        const ALONE = 128;
        /// The float that is loaded was stored as its raw bits, so a NaN still counts as one that arithmetic made.
        const UNSETTLED = 256;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// 1, 2, 4 or 8. One and two bytes are loaded into, and stored from, the low end of an `I32`.
    pub bytes: u8,
    pub flags: AccessFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Add,
    And,
    Or,
    Xor,
    UMin,
    UMax,
    SMin,
    SMax,
    Exchange,
    CompareExchange,
    FAdd,
    /// Gives way to the other operand where one is NaN, and leaves the canonical NaN where both are. Of two zeros, the
    /// old one stays.
    FMin,
    FMax,
}

impl AtomicOp {
    /// The op that makes the new value from the operand and the old one. `None` for the exchanges.
    pub fn arithmetic(self) -> Option<Op> {
        Some(match self {
            Self::Add => Op::IAdd,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::FAdd => Op::FAdd,
            Self::FMin => Op::FMin,
            Self::FMax => Op::FMax,
            Self::Exchange | Self::CompareExchange => return None,
        })
    }

    /// The integer op that joins two operands, where one update with the result does the same as two in any order.
    pub fn combiner(self) -> Option<Op> {
        self.arithmetic().filter(|op| !matches!(op.info().signature, Signature::Float(_)))
    }
}
