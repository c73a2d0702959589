//! The taints of what variables and shared memory hold.
//!
//! A shadow is zero until its element is written, and then the value's origin plus one. Where single bits matter, a
//! second one has the bits that are initialised.

use rustc_hash::FxHashMap;

use super::flow::{Doubt, Flow, Holder};
use super::taint::Taint;
use crate::diag::instrument::smallest_access;
use crate::ir::{Access, AccessFlags, AtomicOp, Builder, Expr, Function, Local, Op, Shader, Type};

const FLAGS: AccessFlags = AccessFlags::OWNED;

pub struct Shadows<'a, 'b> {
    b: &'b Builder,
    function: &'a Function,
    flow: &'a Flow,
    locals: FxHashMap<Holder, (Local, Option<Local>)>,
    /// The bytes of shared memory that one shadow word stands for.
    granule: u32,
    /// The size of the shader's own shared memory, after which its shadows come.
    own_shared_bytes: u32,
    /// Where the shadow of scratch memory starts.
    scratch_start: u32,
}

impl<'a, 'b> Shadows<'a, 'b> {
    pub fn new(b: &'b Builder, shader: &'a Shader, flow: &'a Flow) -> Self {
        let function = &shader.function;
        Shadows {
            b,
            function,
            flow,
            locals: FxHashMap::default(),
            granule: smallest_access(function),
            own_shared_bytes: shader.shared_bytes.next_multiple_of(64),
            scratch_start: b.reserve_scratch(function.scratch_bytes),
        }
    }

    /// The size of shared memory with its shadows.
    pub fn shared_bytes(&self) -> u32 {
        match self.flow.held(Holder::Shared) {
            Doubt::None => self.own_shared_bytes,
            Doubt::Whole => self.known_bits_start(),
            Doubt::Bits => self.known_bits_start() + self.own_shared_bytes,
        }
    }

    fn known_bits_start(&self) -> u32 {
        self.own_shared_bytes * (1 + 4 / self.granule)
    }

    fn locals(&mut self, holder: Holder, ty: Type) -> Option<(Local, Option<Local>)> {
        let (b, doubt) = (self.b, self.flow.held(holder));
        let length = if let Holder::Local(local) = holder { self.function.local(local).len } else { 1 };
        let known = || (doubt == Doubt::Bits && ty != Type::Bool).then(|| b.local(ty.as_int(), length, None));
        (doubt != Doubt::None)
            .then(|| *self.locals.entry(holder).or_insert_with(|| (b.local(Type::I32, length, None), known())))
    }

    pub fn clear(&mut self, local: Local) {
        if let Some((shadow, known)) = self.locals(Holder::Local(local), self.function.local(local).ty) {
            [shadow].into_iter().chain(known).for_each(|shadow| self.b.effect(Op::Clear(shadow), &[]));
        }
    }

    pub fn set(&mut self, holder: Holder, index: Expr<'b>, taint: Taint<'b>, ty: Type) {
        let Some((shadow, known)) = self.locals(holder, ty) else { return };
        self.b.set(shadow, index, taint.origin + 1);
        known.inspect(|&known| self.b.set(known, index, !taint.bits(ty)));
    }

    /// `unwritten` is the origin of an element that nothing wrote.
    pub fn get(&mut self, holder: Holder, index: Expr<'b>, ty: Type, unwritten: Expr<'b>) -> Taint<'b> {
        let Some((shadow, known)) = self.locals(holder, ty) else { return Taint::clean(self.b) };
        decode(self.b.get(shadow, index), known.map(|known| !self.b.get(known, index)), unwritten)
    }

    /// The base and the offsets of the shadow words of an access with these operands.
    fn words(&self, holder: Holder, access: Access, args: &[Expr<'b>]) -> (Expr<'b>, Vec<Expr<'b>>) {
        let base = self.b.function().op(args[0].value);
        if let (Holder::Scratch, Some(Op::Scratch(offset))) = (holder, base) {
            return (self.b.op(Op::Scratch(self.scratch_start.saturating_add(offset)), Type::I64, &[]), vec![args[1]]);
        }
        let first = args[1] * (4 / self.granule) + self.own_shared_bytes;
        (args[0], (0..u32::from(access.bytes) / self.granule).map(|word| first + 4 * word).collect())
    }

    fn known_bits_offset(&self, holder: Holder, offset: Expr<'b>) -> Option<Expr<'b>> {
        (holder == Holder::Shared && self.flow.held(holder) == Doubt::Bits).then(|| offset + self.known_bits_start())
    }

    /// `args` start with the base, the offset and the guard.
    pub fn load(&self, holder: Holder, access: Access, args: &[Expr<'b>], ty: Type, unwritten: Expr<'b>) -> Taint<'b> {
        let (b, (base, offsets)) = (self.b, self.words(holder, access, args));
        let shadows = offsets.into_iter().map(|offset| b.load(Type::I32, FLAGS, base, offset, args[2]));
        let worst = shadows.reduce(|a, c| a.umin(c).equals(0).select(b.u32(0), a.umax(c))).unwrap_or(b.u32(1));
        let unknown = self.known_bits_offset(holder, args[1]).map(|offset| {
            let known = b.op(Op::Load(Access { flags: FLAGS, ..access }), ty.as_int(), &[base, offset, args[2]]);
            !known & (u64::MAX >> (64 - 8 * u32::from(access.bytes)))
        });
        decode(worst, unknown, unwritten)
    }

    pub fn store(&self, holder: Holder, access: Access, args: &[Expr<'b>], taint: Taint<'b>) {
        if self.flow.held(holder) == Doubt::None {
            return;
        }
        let (b, (base, offsets)) = (self.b, self.words(holder, access, args));
        offsets.into_iter().for_each(|offset| b.store(FLAGS, base, offset, args[2], taint.origin + 1));
        if let Some(offset) = self.known_bits_offset(holder, args[1]) {
            b.effect(Op::Store(Access { flags: FLAGS, ..access }), &[base, offset, args[2], !taint.bits(args[3].ty())]);
        }
    }

    /// Marks `bits` as initialised where an atomic with these operands went.
    pub fn settle_shared(&self, args: &[Expr<'b>], bits: Expr<'b>) {
        if let Some(offset) = self.known_bits_offset(Holder::Shared, args[1]) {
            self.b.atomic(AtomicOp::Or, FLAGS | AccessFlags::VOLATILE, [args[0], offset, args[2]], &[bits]);
        }
    }
}

fn decode<'b>(shadow: Expr<'b>, unknown: Option<Expr<'b>>, unwritten: Expr<'b>) -> Taint<'b> {
    let origin = shadow.equals(0).select(unwritten, shadow - 1);
    unknown.map_or(Taint::whole(origin), |bits| Taint::partial(origin, origin.differs(0).select(bits, 0)))
}
