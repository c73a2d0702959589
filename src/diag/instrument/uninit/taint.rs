//! What is uninitialised in a value, and how operations pass that on.

use crate::ir::{Builder, Expr, Op, Type};

#[derive(Clone, Copy)]
pub struct Taint<'b> {
    /// The number of the read that the value stems from, or zero if none of it is uninitialised.
    pub origin: Expr<'b>,
    /// The uninitialised bits, where they may be fewer than all.
    bits: Option<Expr<'b>>,
}

impl<'b> Taint<'b> {
    pub fn clean(b: &'b Builder) -> Self {
        Self::whole(b.u32(0))
    }

    pub fn whole(origin: Expr<'b>) -> Self {
        Taint { origin, bits: None }
    }

    /// `bits` is zero wherever `origin` is.
    pub fn partial(origin: Expr<'b>, bits: Expr<'b>) -> Self {
        Taint { origin: bits.differs(0).select(origin, 0), bits: Some(bits) }
    }

    pub fn is_clean(self) -> bool {
        self.origin.as_bits() == Some(0)
    }

    /// The uninitialised bits of a value of type `ty`, as an integer of its size.
    pub fn bits(self, ty: Type) -> Expr<'b> {
        self.bits.unwrap_or_else(|| self.origin.differs(0).select(self.origin.b.bits(ty.as_int(), u64::MAX), 0))
    }

    /// Moves the taint as `movement` moves its value between lanes.
    fn moved(self, movement: impl Fn(Expr<'b>) -> Expr<'b>) -> Self {
        Taint { origin: movement(self.origin), bits: self.bits.filter(|bits| bits.ty() != Type::Bool).map(&movement) }
    }

    /// The same, but all uninitialised where `control`, which steers the operation, is.
    fn steered_by(self, control: Self) -> Self {
        let bits = self.bits.map(|bits| bits | Self::whole(control.origin).bits(bits.ty()));
        Taint { origin: either(self.origin, control.origin), bits }
    }
}

/// One of two origins that is not zero, if there is one.
pub fn either<'b>(a: Expr<'b>, b: Expr<'b>) -> Expr<'b> {
    match (a.as_bits() == Some(0) || a == b, b.as_bits() == Some(0)) {
        (true, _) => b,
        (_, true) => a,
        _ => a.umax(b),
    }
}

/// The taint of the result of an op that only computes.
pub fn propagate<'b>(op: Op, ty: Type, values: &[Expr<'b>], taints: &[Taint<'b>]) -> Taint<'b> {
    let b = values[0].b;
    let any = taints.iter().fold(b.u32(0), |origin, taint| either(origin, taint.origin));
    let bits = |index: usize| taints[index].bits(values[index].ty());
    let is_partial = taints.iter().any(|taint| taint.bits.is_some());
    match op {
        Op::Select => {
            let origin = values[0].select(taints[1].origin, taints[2].origin);
            Taint { origin, bits: is_partial.then(|| values[0].select(bits(1), bits(2))) }.steered_by(taints[0])
        }
        // A bit that is known in one operand can settle these, whatever the other holds.
        Op::And => Taint::partial(any, (bits(0) & (bits(1) | values[1])) | (bits(1) & values[0])),
        Op::Or => Taint::partial(any, (bits(0) & (bits(1) | !values[1])) | (bits(1) & !values[0])),
        Op::IEq | Op::INe if is_partial => {
            Taint::whole(((values[0] ^ values[1]) & !(bits(0) | bits(1))).equals(0).select(any, 0))
        }
        Op::IMul => {
            let is_zero = |index: usize| values[index].equals(0) & taints[index].origin.equals(0);
            Taint::whole((is_zero(0) | is_zero(1)).select(b.u32(0), any))
        }
        Op::Xor => Taint { origin: any, bits: is_partial.then(|| bits(0) | bits(1)) },
        Op::Not | Op::Bitcast | Op::RawBits => taints[0],
        Op::Shl | Op::UShr | Op::SShr | Op::Rotl => {
            Taint::partial(taints[0].origin, bits(0).binary(op, values[1])).steered_by(taints[1])
        }
        Op::UConvert | Op::SConvert => Taint::partial(any, b.op(op, ty, &[bits(0)])),
        Op::HalfToFloat => Taint::whole(Taint::partial(any, bits(0) & 0xffff).origin),
        Op::Swizzle(_) | Op::ReadFirst => taints[0].moved(|row| row.unary(op)),
        Op::Shuffle => taints[0].moved(|row| row.shuffle(values[1])).steered_by(taints[1]),
        Op::Ballot => {
            let lanes = any.differs(0).ballot();
            Taint::partial(any.shuffle(lanes.trailing_zeros()), lanes)
        }
        _ => Taint::whole(any),
    }
}
