//! What differs at 512 bits: masks pass through mask registers, and sixteen more vector registers are free.

use iced_x86::Code::*;
use iced_x86::Register::{K0, K1, K2, R15, ZMM16, ZMM17};
use iced_x86::{FlowControl, Instruction, OpKind, Register};
use rustc_hash::FxHashMap;

use super::carrier::{Carrier, OPERAND_TABLES};
use super::decode::{Step, bit};
use super::encode::{Encoded, Writer, at, lanes_at};
use super::table::{self, Kind};

const ALL_ONES_LOGIC: u32 = 0xff;
/// `ZMM16` is a temporary.
const SPARE_REGISTERS: usize = 15;

/// Registers for the spill slots that loops use most. Their slots keep them during a call.
pub fn slots_in_registers(steps: &[Step]) -> FxHashMap<u32, Register> {
    let mut loops_opened = vec![0i32; steps.len() + 1];
    for (index, step) in steps.iter().enumerate() {
        if let Some(target) = step.target.filter(|&target| target <= index && !step.rejoins) {
            loops_opened[target] += 1;
            loops_opened[index + 1] -= 1;
        }
    }
    let (mut weights, mut depth, mut calls) = (FxHashMap::<u32, u64>::default(), 0, 0);
    for (step, opened) in steps.iter().zip(loops_opened) {
        depth += opened;
        let weight = 1 << (2 * depth.min(12));
        if let Some(slot) = step.spill_slot() {
            *weights.entry(slot).or_default() += weight;
        }
        calls += u64::from(step.instruction.flow_control() == FlowControl::IndirectCall) * weight;
    }
    let mut slots: Vec<_> =
        weights.into_iter().filter(|&(_, weight)| weight > 2 * calls).map(|(slot, weight)| (weight, slot)).collect();
    slots.sort_unstable();
    slots.into_iter().rev().take(SPARE_REGISTERS).zip(0..).map(|((_, slot), number)| (slot, ZMM17 + number)).collect()
}

/// The mask that a step takes in `K1`.
fn mask_of(step: &Step) -> Option<Register> {
    match step.kind().filter(|_| !step.dropped)? {
        Kind::Blend => Some(step.instruction.op3_register()),
        Kind::LaneBits | Kind::MaskedLoad | Kind::MaskedStore | Kind::Scatter => Some(step.instruction.op1_register()),
        Kind::Gather if matches!(step.carrier, Some(Carrier::Gather(_))) => Some(step.instruction.op2_register()),
        _ => None,
    }
}

fn sets_k1(step: &Step) -> bool {
    step.kind() == Some(Kind::Compare32) && !step.dropped && !step.is_idiom()
}

/// Whether all that read a comparison's result find it still in `K1`.
fn stays_in_k1(comparison: &Step, following: &[Step]) -> bool {
    let mask = comparison.instruction.op0_register();
    for step in
        following.iter().take_while(|step| !step.is_target && step.instruction.flow_control() == FlowControl::Next)
    {
        let reads = step.sources().filter(|&source| source == mask).count();
        if sets_k1(step)
            || mask_of(step).is_some_and(|other| other != mask)
            || reads > usize::from(mask_of(step).is_some())
        {
            return false;
        }
        if step.live_after & !step.writes() & bit(mask) == 0 {
            return true;
        }
    }
    false
}

/// A blend as three-input logic, which needs no mask register, if its result replaces one of its operands.
fn blend_in_place(mut blend: Instruction, mask: Register) -> Option<Instruction> {
    let [first, second, third] = OPERAND_TABLES;
    let (result, otherwise) = (blend.op0_register(), blend.op1_register());
    let (chooses, then, otherwise) = if result == mask {
        (first, third, second)
    } else if result == otherwise {
        blend.set_op1_register(mask);
        (second, third, first)
    } else if blend.op2_kind() == OpKind::Register && result == blend.op2_register() {
        blend.set_op1_register(mask);
        blend.set_op2_register(otherwise);
        (second, first, third)
    } else {
        return None;
    };
    blend.set_code(EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8);
    blend.set_op3_kind(OpKind::Immediate8);
    blend.set_op3_register(Register::None);
    blend.set_immediate8(chooses & then | !chooses & otherwise);
    Some(blend)
}

impl Writer {
    fn put_masked(&mut self, mut instruction: Instruction, mask: Register) -> Encoded {
        instruction.set_op_mask(mask);
        self.put(instruction)
    }

    /// A gather or scatter clears its mask, so it gets a copy.
    fn put_by_lanes(&mut self, step: &Step, instruction: Instruction) -> Encoded {
        self.put(match mask_of(step) {
            Some(_) => Instruction::with2(VEX_Kmovw_kr_km16, K2, K1)?,
            None => Instruction::with3(VEX_Kxnorw_kr_kr_kr, K2, K0, K0)?,
        })?;
        self.put_masked(instruction, K2)
    }

    /// `wide` is the step with its code, registers and memory already changed.
    pub fn vector_512(&mut self, step: &Step, following: &[Step], wide: Instruction) -> Encoded {
        if let Some(mask) = mask_of(step).filter(|&mask| self.mask_in_k1 != Some(mask)) {
            if let Some(logic) = blend_in_place(wide, self.wide(mask)).filter(|_| step.kind() == Some(Kind::Blend)) {
                return self.put(logic);
            }
            self.mask_in_k1 = Some(mask);
            self.put(Instruction::with2(EVEX_Vpmovd2m_kr_zmm, K1, self.wide(mask))?)?;
        }
        self.with_mask_registers(step, following, wide)
    }

    /// Keeps track of which register `K1` mirrors.
    pub fn follow_k1(&mut self, step: &Step) {
        if sets_k1(step) {
            self.mask_in_k1 = Some(step.instruction.op0_register());
        } else {
            self.mask_in_k1.take_if(|mask| bit(*mask) & step.writes() != 0);
        }
    }

    fn with_mask_registers(&mut self, step: &Step, following: &[Step], mut wide: Instruction) -> Encoded {
        let [result, first, second] = [0, 1, 2].map(|operand| self.wide(step.instruction.op_register(operand)));
        match (step.carrier, step.kind()) {
            (_, Some(Kind::Compare32)) if step.is_idiom() => {
                let code = EVEX_Vpternlogd_zmm_k1z_zmm_zmmm512b32_imm8;
                self.put(Instruction::with4(code, result, result, result, ALL_ONES_LOGIC)?)
            }
            (_, Some(kind @ (Kind::Compare32 | Kind::Compare64))) => {
                let (bits, to_vector) =
                    if kind == Kind::Compare32 { (K1, EVEX_Vpmovm2d_zmm_kr) } else { (K2, EVEX_Vpmovm2q_zmm_kr) };
                wide.set_op0_register(bits);
                self.put(wide)?;
                if bits == K1 && stays_in_k1(step, following) {
                    Ok(())
                } else {
                    self.put(Instruction::with2(to_vector, result, bits)?)
                }
            }
            (_, Some(Kind::Blend)) => self.put_masked(wide, K1),
            (_, Some(Kind::LaneBits)) => self.put(Instruction::with2(VEX_Kmovw_r32_kr, result.full_register32(), K1)?),
            (Some(Carrier::MaskedLoad(displacement)), _) => {
                let mut load = Instruction::with2(wide.code(), result, at(R15, displacement))?;
                load.set_zeroing_masking(true);
                self.put_masked(load, K1)
            }
            (Some(Carrier::MaskedStore(displacement)), _) => {
                self.put_masked(Instruction::with2(wide.code(), at(R15, displacement), second)?, K1)
            }
            (Some(Carrier::Gather(displacement) | Carrier::GatherAll(displacement)), _) => {
                let gathered = if result == first { ZMM16 } else { result };
                self.put(Instruction::with3(EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32, gathered, gathered, gathered)?)?;
                self.put_by_lanes(step, Instruction::with2(wide.code(), gathered, lanes_at(first, displacement))?)?;
                if gathered == result {
                    Ok(())
                } else {
                    self.put(Instruction::with2(table::LOAD.at_512, result, gathered)?)
                }
            }
            (Some(Carrier::Scatter(displacement)), _) => {
                self.put_by_lanes(step, Instruction::with2(wide.code(), lanes_at(second, displacement), result)?)
            }
            _ => self.put(wide),
        }
    }
}
