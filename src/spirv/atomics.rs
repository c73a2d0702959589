//! Atomics and barriers. One thread runs a whole workgroup, so only wider scopes need a real fence.

use rspirv::spirv::{MemorySemantics, Op, Scope};

use super::Result;
use super::error::require;
use super::pointer::{Place, Pointer};
use super::reader::{Id, Instruction};
use super::translator::Translator;
use crate::ir::probe::{self, AccessKind, Reach, Site};
use crate::ir::shader::Stage;
use crate::ir::{self, AccessFlags, AtomicOp, Expr, Type};

const BOTH_WAYS: MemorySemantics = MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::SEQUENTIALLY_CONSISTENT);
const RELEASES: MemorySemantics = MemorySemantics::RELEASE.union(BOTH_WAYS);
const ACQUIRES: MemorySemantics = MemorySemantics::ACQUIRE.union(BOTH_WAYS);

fn atomic_op(op: Op) -> AtomicOp {
    match op {
        Op::AtomicExchange | Op::AtomicStore => AtomicOp::Exchange,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => AtomicOp::CompareExchange,
        Op::AtomicSMin => AtomicOp::SMin,
        Op::AtomicUMin => AtomicOp::UMin,
        Op::AtomicSMax => AtomicOp::SMax,
        Op::AtomicUMax => AtomicOp::UMax,
        Op::AtomicAnd => AtomicOp::And,
        Op::AtomicOr | Op::AtomicLoad => AtomicOp::Or,
        Op::AtomicXor => AtomicOp::Xor,
        Op::AtomicFAddEXT => AtomicOp::FAdd,
        Op::AtomicFMinEXT => AtomicOp::FMin,
        Op::AtomicFMaxEXT => AtomicOp::FMax,
        _ => AtomicOp::Add,
    }
}

impl<'b> Translator<'b> {
    fn scope(&self, scope: Id) -> Result<probe::Scope> {
        Ok(match Scope::from_u32(self.constant(scope)?) {
            Some(Scope::Invocation) => probe::Scope::Invocation,
            Some(Scope::Subgroup) => probe::Scope::Subgroup,
            Some(Scope::Workgroup) => probe::Scope::Workgroup,
            _ => probe::Scope::Device,
        })
    }

    /// The orders that the semantics ask for, and whether they reach other threads.
    fn ordering(&self, scope: Id, semantics: Id) -> Result<(MemorySemantics, bool)> {
        let semantics = MemorySemantics::from_bits_retain(self.constant(semantics)?);
        let across_threads = self.scope(scope)? == probe::Scope::Device
            && semantics.intersects(MemorySemantics::UNIFORM_MEMORY | MemorySemantics::IMAGE_MEMORY);
        Ok((semantics, across_threads))
    }

    /// Emits the fence that the semantics ask for, if they include one of `orders`.
    fn fence(&mut self, scope: Id, semantics: Id, orders: MemorySemantics) -> Result<()> {
        let (semantics, across_threads) = self.ordering(scope, semantics)?;
        if semantics.intersects(orders) {
            self.b.effect(if across_threads { ir::Op::Fence } else { ir::Op::LaneFence }, &[]);
        }
        Ok(())
    }

    /// Tells the race checker what memory semantics order, in each of the two directions that they apply to.
    fn probe_fence(&mut self, scope: Id, semantics: Id, directions: [MemorySemantics; 2]) -> Result<()> {
        let (semantics, across_threads) = self.ordering(scope, semantics)?;
        let mut reach = Reach::empty();
        if self.scope(scope)? >= probe::Scope::Workgroup {
            reach.set(Reach::SHARED, semantics.contains(MemorySemantics::WORKGROUP_MEMORY));
            reach.set(Reach::BUFFERS, semantics.contains(MemorySemantics::UNIFORM_MEMORY));
            reach.set(Reach::DEVICE, reach.contains(Reach::BUFFERS) && across_threads);
        }
        let [releases, acquires] =
            directions.map(|orders| if semantics.intersects(orders) { reach } else { Reach::empty() });
        if !(releases | acquires).is_empty() {
            self.probe(|| Site::Fence { releases, acquires }, &[]);
        }
        Ok(())
    }

    pub fn barrier(&mut self, inst: &Instruction) -> Result<()> {
        let first = usize::from(inst.op == Op::ControlBarrier);
        let (scope, semantics) = (inst.word(first)?, inst.word(first + 1)?);
        // Older compilers name the memory and no direction.
        let is_directed = self.ordering(scope, semantics)?.0.intersects(RELEASES | ACQUIRES);
        self.probe_fence(
            scope,
            semantics,
            if is_directed { [RELEASES, ACQUIRES] } else { [MemorySemantics::all(); 2] },
        )?;
        if inst.op == Op::MemoryBarrier {
            return self.fence(scope, semantics, MemorySemantics::all());
        }

        self.loaded.forget();
        // Within a thread, the barrier orders all that its fence would.
        if self.ordering(scope, semantics)?.1 {
            self.fence(scope, semantics, MemorySemantics::all())?;
        }
        let has_workgroup = matches!(self.shader.stage, Stage::Compute | Stage::TessellationControl);
        if has_workgroup && self.constant(inst.word(0)?)? == Scope::Workgroup as u32 {
            self.b.effect(ir::Op::Barrier, &[]);
            if let (Stage::TessellationControl, Some(&(entry, _))) = (self.shader.stage, self.calls.first()) {
                // The other invocations' outputs are visible from here on.
                self.trace_globals(entry);
            }
        } else {
            self.shader.modes.observes_subgroup = true;
            self.probe(|| Site::SubgroupBarrier, &[]);
            self.b.effect(ir::Op::LaneFence, &[]);
        }
        Ok(())
    }

    pub fn atomic(&mut self, inst: &Instruction) -> Result<()> {
        let first = if inst.op == Op::AtomicStore { 0 } else { 2 };
        let (scope, semantics) = (inst.word(first + 1)?, inst.word(first + 2)?);
        let mut pointer = self.pointer(inst.word(first)?)?;
        if let Some(path) = &mut pointer.path {
            path.atomic_scope = Some(self.scope(scope)?);
        }
        let ty = pointer.pointee.component()?;
        require!(pointer.pointee.scalars == 1 && ty.bits() >= 32, "an atomic needs a number of 32 or 64 bits");
        let op = atomic_op(inst.op);
        let operands = self.atomic_operands(inst, first + 3, ty)?;
        let on_floats = matches!(op, AtomicOp::FAdd | AtomicOp::FMin | AtomicOp::FMax);
        let copies = matches!(inst.op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange);
        require!(copies || on_floats == ty.is_float(), "the atomic does not suit the type");
        self.probe_fence(scope, semantics, [RELEASES, ACQUIRES])?;
        self.fence(scope, semantics, RELEASES)?;
        let old = self.apply_atomic(inst.op, pointer, &operands)?;
        self.fence(scope, semantics, ACQUIRES)?;
        if inst.op == Op::AtomicStore { Ok(()) } else { self.define(inst, [old.bitcast(ty)]) }
    }

    fn atomic_operands(&self, inst: &Instruction, first: usize, ty: Type) -> Result<Vec<Expr<'b>>> {
        let value = |index| {
            let value = self.scalar(inst.word(first + index)?, |ty| ty.bits() >= 32)?;
            require!(value.ty() == ty, "the operand does not have the pointee's type");
            Ok(value)
        };
        Ok(match inst.op {
            Op::AtomicLoad => vec![self.b.zero(ty.as_int())],
            Op::AtomicIIncrement => vec![self.b.bits(ty, 1)],
            Op::AtomicIDecrement => vec![self.b.bits(ty, u64::MAX)],
            Op::AtomicISub => vec![-value(0)?],
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => vec![value(1)?, value(2)?],
            Op::AtomicExchange | Op::AtomicStore => vec![value(0)?.bitcast(ty.as_int())],
            _ => vec![value(0)?],
        })
    }

    fn apply_atomic(&mut self, op: Op, mut pointer: Pointer<'b>, operands: &[Expr<'b>]) -> Result<Expr<'b>> {
        let ty = pointer.pointee.component()?;
        match &mut pointer.place {
            Place::Texel(texel) => return Ok(self.texel_atomic(texel, atomic_op(op), operands)),
            Place::Memory(region) if !region.flags.contains(AccessFlags::CONSTANT) => {
                region.flags |= AccessFlags::VOLATILE
            }
            _ => {}
        }
        match op {
            Op::AtomicLoad => Ok(self.load(&pointer)?[0]),
            Op::AtomicStore => self.store(&pointer, &[operands[0].bitcast(ty)]).map(|()| operands[0]),
            _ => {
                let (guard, region) =
                    (self.write_guard(&pointer, AccessKind::AtomicWrite, ty.bytes())?, pointer.region()?);
                Ok(self.b.atomic(atomic_op(op), region.flags, [region.base, region.offset(0), guard], operands))
            }
        }
    }
}
