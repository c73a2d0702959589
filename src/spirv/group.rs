//! Subgroup and quad operations, and derivatives.

use rspirv::spirv::{GroupOperation, Op};

use super::Result;
use super::error::{require, unsupported};
use super::reader::Instruction;
use super::translator::{Translator, is_any, is_bool};
use crate::ir::subgroup::{self, Axis, Combiner, across_lanes};
use crate::ir::{self, Expr, LANES, Type, Values, math};

const ALL_LANES: u32 = (1 << LANES) - 1;

/// The forms from before SPIR-V 1.3, and the quad votes, which have no scope operand.
fn is_unscoped(op: Op) -> bool {
    use Op::*;
    matches!(op, SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR)
        || matches!(op, SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR)
        || matches!(op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR)
}

pub fn handles(op: Op) -> bool {
    let core = Op::GroupNonUniformElect as u32..=Op::GroupNonUniformQuadSwap as u32;
    core.contains(&(op as u32)) || op == Op::GroupNonUniformRotateKHR || is_unscoped(op)
}

type TypeTest = fn(Type) -> bool;

/// The IR op of an arithmetic group instruction, and the types that it takes.
fn combiner(op: Op) -> Option<(ir::Op, TypeTest)> {
    Some(match op {
        Op::GroupNonUniformIAdd => (ir::Op::IAdd, Type::is_int),
        Op::GroupNonUniformIMul => (ir::Op::IMul, Type::is_int),
        Op::GroupNonUniformSMin => (ir::Op::SMin, Type::is_int),
        Op::GroupNonUniformUMin => (ir::Op::UMin, Type::is_int),
        Op::GroupNonUniformSMax => (ir::Op::SMax, Type::is_int),
        Op::GroupNonUniformUMax => (ir::Op::UMax, Type::is_int),
        Op::GroupNonUniformBitwiseAnd => (ir::Op::And, Type::is_int),
        Op::GroupNonUniformBitwiseOr => (ir::Op::Or, Type::is_int),
        Op::GroupNonUniformBitwiseXor => (ir::Op::Xor, Type::is_int),
        Op::GroupNonUniformFAdd => (ir::Op::FAdd, Type::is_float),
        Op::GroupNonUniformFMul => (ir::Op::FMul, Type::is_float),
        Op::GroupNonUniformFMin => (ir::Op::FMin, Type::is_float),
        Op::GroupNonUniformFMax => (ir::Op::FMax, Type::is_float),
        Op::GroupNonUniformLogicalAnd => (ir::Op::And, is_bool),
        Op::GroupNonUniformLogicalOr => (ir::Op::Or, is_bool),
        Op::GroupNonUniformLogicalXor => (ir::Op::Xor, is_bool),
        _ => return None,
    })
}

impl<'b> Translator<'b> {
    pub fn group_operation(&mut self, inst: &Instruction) -> Result<()> {
        use Op::*;
        self.shader.modes.observes_subgroup = true;
        self.shader.modes.needs_helpers |= matches!(
            inst.op,
            GroupNonUniformQuadBroadcast
                | GroupNonUniformQuadSwap
                | GroupNonUniformQuadAllKHR
                | GroupNonUniformQuadAnyKHR
        );
        let operands = &Instruction { operands: inst.rest(if is_unscoped(inst.op) { 2 } else { 3 }), ..*inst };
        let results = match inst.op {
            op if let Some((combine, test)) = combiner(op) => self.combine(operands, Combiner(combine), test)?,
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let zero = self.b.u32(0);
                Values::from_slice(&[self.condition(operands.word(0)?)?.ballot(), zero, zero, zero])
            }
            _ if let Some(result) = self.vote(operands)? => Values::from_slice(&[result]),
            _ if let Some(result) = self.read_ballot(operands)? => {
                let wanted = self.result_type(inst)?.component()?;
                Values::from_slice(&[if result.ty().is_int() && wanted.is_int() {
                    result.uconvert(wanted)
                } else {
                    result
                }])
            }
            _ => self.exchange(operands)?,
        };
        self.define(inst, results)
    }

    fn combine(&self, inst: &Instruction, combiner: Combiner, test: fn(Type) -> bool) -> Result<Values<'b>> {
        let operation = inst.enumerant(0, GroupOperation::from_u32)?;
        let cluster = match operation {
            GroupOperation::Reduce | GroupOperation::InclusiveScan | GroupOperation::ExclusiveScan => LANES,
            GroupOperation::ClusteredReduce => self.constant(inst.word(2)?)? as usize,
            _ => return Err(unsupported!("group operation {operation:?}")),
        };
        require!(cluster.is_power_of_two(), "a cluster's size must be a power of two");
        let combine = |x| match operation {
            GroupOperation::InclusiveScan => combiner.scan(x, true),
            GroupOperation::ExclusiveScan => combiner.scan(x, false),
            _ => combiner.reduce(x, cluster),
        };
        Ok(self.numbers(inst.word(1)?, test)?.iter().map(|&x| across_lanes(x, combine)).collect())
    }

    fn vote(&self, inst: &Instruction) -> Result<Option<Expr<'b>>> {
        let condition = || self.condition(inst.word(0)?);
        Ok(Some(match inst.op {
            Op::GroupNonUniformElect => subgroup::elect(self.b.lane()),
            Op::GroupNonUniformAll | Op::SubgroupAllKHR => condition()?.all(),
            Op::GroupNonUniformAny | Op::SubgroupAnyKHR => condition()?.any(),
            Op::GroupNonUniformQuadAllKHR => !subgroup::quad_any(!condition()?),
            Op::GroupNonUniformQuadAnyKHR => subgroup::quad_any(condition()?),
            Op::GroupNonUniformAllEqual | Op::SubgroupAllEqualKHR => {
                let value = self.numbers(inst.word(0)?, is_any)?;
                value
                    .iter()
                    .fold(self.b.bool(true), |same, &x| same & x.equals(across_lanes(x, Expr::read_first)))
                    .all()
            }
            _ => return Ok(None),
        }))
    }

    fn read_ballot(&self, inst: &Instruction) -> Result<Option<Expr<'b>>> {
        let bits = |index| Ok(self.numbers(inst.word(index)?, |ty| ty == Type::I32)?[0] & ALL_LANES);
        let below = || subgroup::lanes_below(self.b.lane());
        Ok(Some(match inst.op {
            Op::GroupNonUniformInverseBallot => ((bits(0)? >> self.b.lane()) & 1).differs(0),
            Op::GroupNonUniformBallotBitExtract => ((bits(0)? >> self.word(inst.word(1)?)?) & 1).differs(0),
            Op::GroupNonUniformBallotFindLSB => math::find_lsb(bits(0)?),
            Op::GroupNonUniformBallotFindMSB => math::find_msb(bits(0)?),
            Op::GroupNonUniformBallotBitCount => match inst.enumerant(0, GroupOperation::from_u32)? {
                GroupOperation::InclusiveScan => (bits(1)? & (below() * 2 + 1)).pop_count(),
                GroupOperation::ExclusiveScan => (bits(1)? & below()).pop_count(),
                _ => bits(1)?.pop_count(),
            },
            _ => return Ok(None),
        }))
    }

    /// The instructions in which each lane reads another's value.
    fn exchange(&self, inst: &Instruction) -> Result<Values<'b>> {
        let value = self.numbers(inst.word(0)?, is_any)?;
        if matches!(inst.op, Op::GroupNonUniformBroadcastFirst | Op::SubgroupFirstInvocationKHR) {
            return Ok(value.iter().map(|&x| across_lanes(x, Expr::read_first)).collect());
        }
        let operand = self.word(inst.word(1)?)?;
        let cluster = inst.optional(2).map_or(Ok(LANES as u32), |size| self.constant(size))?.clamp(1, LANES as u32);
        let source = |lane: Expr<'b>| match inst.op {
            Op::GroupNonUniformShuffleXor => lane ^ operand,
            Op::GroupNonUniformShuffleUp => lane - operand,
            Op::GroupNonUniformShuffleDown => lane + operand,
            Op::GroupNonUniformRotateKHR => (lane & !(cluster - 1)) | ((lane + operand) & (cluster - 1)),
            Op::GroupNonUniformQuadBroadcast => (lane & !3) | (operand & 3),
            Op::GroupNonUniformQuadSwap => lane ^ ((operand + 1) & 3),
            Op::GroupNonUniformShuffle => operand,
            _ if operand.value.is_constant() => operand,
            _ => operand.read_first(),
        };
        let lane = source(self.b.lane());
        let read = |x: Expr<'b>| match operand.value.is_constant() && !lane.value.is_constant() {
            true => x.swizzle(|lane| source(self.b.u32(lane as u32)).as_bits().unwrap_or(0) as usize),
            false => x.shuffle(lane),
        };
        Ok(value.iter().map(|&x| across_lanes(x, read)).collect())
    }

    pub fn derivative(&mut self, inst: &Instruction) -> Result<()> {
        self.shader.modes.needs_helpers = true;
        let coarse = matches!(inst.op, Op::DPdxCoarse | Op::DPdyCoarse | Op::FwidthCoarse);
        let along = |x, axis| subgroup::derivative(x, axis, coarse);
        let value = self.numbers(inst.word(2)?, Type::is_float)?;
        let derivatives = value.iter().map(|&x| match inst.op {
            Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => along(x, Axis::X),
            Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => along(x, Axis::Y),
            _ => along(x, Axis::X).abs() + along(x, Axis::Y).abs(),
        });
        self.define(inst, derivatives)
    }
}
