//! Values that read like arithmetic. A literal takes the type of the value beside it.

use super::{Builder, Constant, Op, Range, Swizzle, Type, Value};

/// `+ - * /` follow the type; integer `/`, `%` and `>>` are unsigned.
#[derive(Clone, Copy)]
pub struct Expr<'b> {
    pub b: &'b Builder,
    pub value: Value,
}

impl PartialEq for Expr<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl std::fmt::Debug for Expr<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.value.fmt(f)
    }
}

/// An [`Expr`] or a literal.
pub trait Operand<'b>: Copy {
    /// A literal becomes a constant of type `ty`.
    fn typed(self, b: &'b Builder, ty: Type) -> Expr<'b>;

    fn like(self, other: Expr<'b>) -> Expr<'b> {
        self.typed(other.b, other.ty())
    }
}

impl<'b> Operand<'b> for Expr<'b> {
    fn typed(self, _: &'b Builder, _: Type) -> Expr<'b> {
        self
    }

    fn like(self, _: Expr<'b>) -> Expr<'b> {
        self
    }
}

impl<'b> Operand<'b> for bool {
    fn typed(self, b: &'b Builder, _: Type) -> Expr<'b> {
        b.bool(self)
    }
}

macro_rules! literal_operands {
    ($($literal:ty),*) => {$(
        impl<'b> Operand<'b> for $literal {
            fn typed(self, b: &'b Builder, ty: Type) -> Expr<'b> {
                if ty.is_float() { b.float(ty, self as f64) } else { b.bits(ty, self as i64 as u64) }
            }
        }
    )*};
}
literal_operands!(i32, u32, i64, u64, usize, f32, f64);

macro_rules! binary_methods {
    ($($name:ident: $op:ident,)*) => {$(
        pub fn $name(self, other: impl Operand<'b>) -> Self {
            self.binary(Op::$op, other)
        }
    )*};
}

macro_rules! unary_methods {
    ($($name:ident: $op:ident,)*) => {$(
        pub fn $name(self) -> Self {
            self.unary(Op::$op)
        }
    )*};
}

macro_rules! comparisons {
    ($($less:ident, $greater:ident: $op:ident,)*) => {$(
        pub fn $less(self, other: impl Operand<'b>) -> Self {
            self.compare(Op::$op, other)
        }

        pub fn $greater(self, other: impl Operand<'b>) -> Self {
            other.like(self).compare(Op::$op, self)
        }
    )*};
}

macro_rules! conversions {
    ($($name:ident: $op:ident,)*) => {$(
        pub fn $name(self, ty: Type) -> Self {
            if self.ty() == ty { self } else { self.b.op(Op::$op, ty, &[self]) }
        }
    )*};
}

impl<'b> Expr<'b> {
    pub fn ty(self) -> Type {
        self.b.function().ty(self.value)
    }

    pub fn as_constant(self) -> Option<Constant> {
        self.b.function().constant(self.value)
    }

    pub fn as_bits(self) -> Option<u64> {
        self.b.function().bits(self.value)
    }

    pub fn range(self) -> Range {
        self.b.range(self.value)
    }

    pub fn is_non_negative(self) -> bool {
        self.range().is_non_negative(self.ty())
    }

    /// The operands, if `op` made this value.
    pub fn made_by<const N: usize>(self, op: Op) -> Option<[Self; N]> {
        let function = self.b.function();
        let args = function.args(self.value);
        (function.op(self.value) == Some(op)).then(|| std::array::from_fn(|i| self.b.expr(args[i])))
    }

    pub fn unary(self, op: Op) -> Self {
        self.b.op(op, self.ty(), &[self])
    }

    pub fn binary(self, op: Op, other: impl Operand<'b>) -> Self {
        self.b.op(op, self.ty(), &[self, other.like(self)])
    }

    pub fn compare(self, op: Op, other: impl Operand<'b>) -> Self {
        self.b.op(op, Type::Bool, &[self, other.like(self)])
    }

    fn shift(self, op: Op, amount: impl Operand<'b>) -> Self {
        self.binary(op, amount.typed(self.b, Type::I32).uconvert(Type::I32))
    }

    fn by_type(self, int: Op, float: Op) -> Op {
        if self.ty().is_float() { float } else { int }
    }

    binary_methods! {
        umin: UMin, umax: UMax, smin: SMin, smax: SMax, fmin: FMin, fmax: FMax,
        sdiv: SDiv, srem: SRem, umul_high: UMulHigh, smul_high: SMulHigh,
    }

    unary_methods! {
        sqrt: Sqrt, floor: Floor, ceil: Ceil, trunc: Trunc, round_even: RoundEven,
        pop_count: PopCount, leading_zeros: LeadingZeros, read_first: ReadFirst,
    }

    comparisons! {
        ult, ugt: ULt, ule, uge: ULe, slt, sgt: SLt, sle, sge: SLe, flt, fgt: FLt, fle, fge: FLe,
    }

    conversions! { uconvert: UConvert, fconvert: FConvert, bitcast: Bitcast, }

    /// To an integer of any size, keeping the sign.
    pub fn sconvert(self, ty: Type) -> Self {
        if ty.bits() > self.ty().bits() { self.b.op(Op::SConvert, ty, &[self]) } else { self.uconvert(ty) }
    }

    /// Float to a signed integer of any size.
    pub fn to_signed(self, ty: Type) -> Self {
        self.b.op(Op::FToS, ty.max(Type::I32), &[self]).uconvert(ty)
    }

    pub fn to_unsigned(self, ty: Type) -> Self {
        self.b.op(Op::FToU, ty.max(Type::I32), &[self]).uconvert(ty)
    }

    pub fn signed_to_float(self, ty: Type) -> Self {
        self.b.op(Op::SToF, ty, &[self.sconvert(self.ty().max(Type::I32))])
    }

    pub fn unsigned_to_float(self, ty: Type) -> Self {
        if self.ty().bits() < 32 {
            self.uconvert(Type::I32).signed_to_float(ty)
        } else {
            self.b.op(Op::UToF, ty, &[self])
        }
    }

    pub fn raw_bits(self) -> Self {
        self.b.op(Op::RawBits, self.ty().as_int(), &[self])
    }

    pub fn half_to_float(self) -> Self {
        self.b.op(Op::HalfToFloat, Type::F32, &[self])
    }

    pub fn float_to_half(self) -> Self {
        self.b.op(Op::FloatToHalf, Type::I32, &[self])
    }

    pub fn equals(self, other: impl Operand<'b>) -> Self {
        match self.ty() {
            Type::Bool => !(self ^ other),
            _ => self.compare(self.by_type(Op::IEq, Op::FEq), other),
        }
    }

    pub fn differs(self, other: impl Operand<'b>) -> Self {
        match self.ty() {
            Type::Bool => self ^ other,
            _ => self.compare(self.by_type(Op::INe, Op::FNe), other),
        }
    }

    pub fn is_nan(self) -> Self {
        self.differs(self)
    }

    pub fn abs(self) -> Self {
        self.unary(self.by_type(Op::IAbs, Op::FAbs))
    }

    pub fn sshr(self, amount: impl Operand<'b>) -> Self {
        self.shift(Op::SShr, amount)
    }

    pub fn rotl(self, amount: impl Operand<'b>) -> Self {
        self.shift(Op::Rotl, amount)
    }

    pub fn trailing_zeros(self) -> Self {
        (!self & (self - 1)).pop_count()
    }

    /// `self * factor + addend`
    pub fn fma(self, factor: impl Operand<'b>, addend: impl Operand<'b>) -> Self {
        self.b.op(Op::Fma, self.ty(), &[self, factor.like(self), addend.like(self)])
    }

    /// NaN becomes `low`.
    pub fn fclamp(self, low: impl Operand<'b>, high: impl Operand<'b>) -> Self {
        self.fmax(low).fmin(high)
    }

    pub fn sclamp(self, low: impl Operand<'b>, high: impl Operand<'b>) -> Self {
        self.smax(low).smin(high)
    }

    /// `self ? then : otherwise`
    pub fn select(self, then: Self, otherwise: impl Operand<'b>) -> Self {
        self.b.op(Op::Select, then.ty(), &[self, then, otherwise.like(then)])
    }

    /// Each lane reads the lane that `source` gives for it.
    pub fn swizzle(self, source: impl Fn(usize) -> usize) -> Self {
        self.unary(Op::Swizzle(Swizzle::new(source)))
    }

    pub fn shuffle(self, lane: impl Operand<'b>) -> Self {
        self.binary(Op::Shuffle, lane.typed(self.b, Type::I32))
    }

    pub fn ballot(self) -> Self {
        self.b.op(Op::Ballot, Type::I32, &[self])
    }

    /// Uniform: whether it holds on any active lane.
    pub fn any(self) -> Self {
        self.ballot().differs(0)
    }

    /// Uniform: whether it holds on every active lane.
    pub fn all(self) -> Self {
        (!self).ballot().equals(0)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident: $apply:ident $int:ident $float:ident,)*) => {$(
        impl<'b, T: Operand<'b>> std::ops::$trait<T> for Expr<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.$apply(self.by_type(Op::$int, Op::$float), other)
            }
        }
    )*};
}

operators! {
    Add add: binary IAdd FAdd,
    Sub sub: binary ISub FSub,
    Mul mul: binary IMul FMul,
    Div div: binary UDiv FDiv,
    Rem rem: binary URem URem,
    BitAnd bitand: binary And And,
    BitOr bitor: binary Or Or,
    BitXor bitxor: binary Xor Xor,
    Shl shl: shift Shl Shl,
    Shr shr: shift UShr UShr,
}

impl std::ops::Not for Expr<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Op::Not)
    }
}

impl std::ops::Neg for Expr<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        if self.ty().is_float() { self.unary(Op::FNeg) } else { 0.like(self).binary(Op::ISub, self) }
    }
}
