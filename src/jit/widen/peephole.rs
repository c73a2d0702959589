//! Removes the moves, reloads and spills that register allocation leaves beside the real work. Cranelift never reads a
//! spill slot as an operand, and seldom a constant.

use iced_x86::{FlowControl, Instruction, Mnemonic, OpKind, Register};
use smallvec::SmallVec;

use super::carrier::Carrier;
use super::decode::{Registers, Step, bit, ends_flow};
use super::table::{self, Kind, Order};
use crate::jit::target::Width;

/// How many instructions after a move its readers are looked for.
const REACH: usize = 16;
/// More readers than this would cost more in loads than the move does.
const MOST_READERS: usize = 2;

/// Constants that Cranelift builds in a register, as addresses outside the code.
pub const ZEROS: u64 = u32::MAX as u64 - 1;
pub const ONES: u64 = u32::MAX as u64;

pub fn tidy(steps: &mut [Step], width: Width) {
    drop_repeated_transfers(steps);
    find_live_registers(steps);
    (0..steps.len()).for_each(|index| forward(steps, index, width));
    drop_overwritten_spills(steps);
    find_live_registers(steps);
}

fn find_live_registers(steps: &mut [Step]) {
    let effects: Vec<_> =
        steps.iter().map(|step| (step.reads(), step.writes(), ends_flow(&step.instruction))).collect();
    let mut live_before: Vec<Registers> = vec![0; steps.len() + 1];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, (step, &(reads, writes, ends))) in steps.iter_mut().zip(&effects).enumerate().rev() {
            let falling_through = if ends { 0 } else { live_before[index + 1] };
            step.live_after = falling_through | step.target.map_or(0, |target| live_before[target]);
            let live = step.live_after & !writes | reads;
            changed |= step.is_target && live != live_before[index];
            live_before[index] = live;
        }
    }
}

/// Drops a spill or reload between a register and a slot that already hold the same.
fn drop_repeated_transfers(steps: &mut [Step]) {
    let mut mirrored = [None; Registers::BITS as usize];
    for step in steps {
        if step.is_target || step.writes() == Registers::MAX {
            mirrored.fill(None);
        }
        let Some(slot) = step.spill_slot().filter(|_| step.kind() == Some(Kind::Move)) else {
            if let Some(written) = mirrored.get_mut(step.writes().trailing_zeros() as usize) {
                *written = None;
            }
            continue;
        };
        let register = (step.reads() | step.writes()).trailing_zeros() as usize;
        if mirrored[register] == Some(slot) {
            step.dropped = true;
        } else if step.writes() == 0 {
            mirrored.iter_mut().filter(|other| **other == Some(slot)).for_each(|other| *other = None);
        }
        mirrored[register] = Some(slot);
    }
}

/// Drops a spill whose slot is written again before anything reads it.
fn drop_overwritten_spills(steps: &mut [Step]) {
    let mut overwritten: SmallVec<[u32; REACH]> = SmallVec::new();
    for step in steps.iter_mut().rev() {
        if step.instruction.flow_control() != FlowControl::Next {
            overwritten.clear();
        }
        let Some(slot) = step.spill_slot() else { continue };
        if step.kind() != Some(Kind::Move) || step.writes() != 0 {
            overwritten.retain(|other| *other != slot);
        } else if overwritten.contains(&slot) {
            step.dropped = true;
        } else {
            overwritten.truncate(REACH - 1);
            overwritten.insert(0, slot);
        }
    }
}

/// The step as a move whose second operand is the source, if it is one.
fn as_move(step: &Step, width: Width) -> Option<Instruction> {
    let mut instruction = step.instruction;
    if step.is_idiom() {
        instruction.set_op1_kind(OpKind::Memory);
        instruction.set_memory_base(Register::RIP);
        instruction.set_memory_displ_size(8);
        instruction.set_memory_displacement64(if instruction.mnemonic() == Mnemonic::Vpcmpeqd { ONES } else { ZEROS });
        return Some(instruction);
    }
    instruction.set_is_broadcast(step.carrier == Some(Carrier::LoadBroadcast) && width == Width::W512);
    let moves =
        step.kind() == Some(Kind::Move) || step.carrier == Some(Carrier::LoadQuad) || instruction.is_broadcast();
    (moves && step.writes() != 0).then_some(instruction)
}

/// Whether it can spread one word of memory over its lanes, at 512 bits.
fn takes_broadcast(step: &Step) -> bool {
    use Mnemonic::{Vaddps, Vcmpps, Vdivps, Vmaxps, Vminps, Vmulps, Vsubps};
    matches!(step.carrier, Some(Carrier::Fma { .. }))
        || matches!(step.instruction.mnemonic(), Vaddps | Vsubps | Vmulps | Vdivps | Vminps | Vmaxps | Vcmpps)
}

/// Drops a move if all that read its result can read its source instead.
fn forward(steps: &mut [Step], index: usize, width: Width) {
    let step = steps[index];
    let Some(source) = as_move(&step, width) else { return };
    let (register, is_quad) = (step.writes(), step.carrier == Some(Carrier::LoadQuad));
    let mut readers: SmallVec<[(usize, Step); MOST_READERS]> = SmallVec::new();
    let (mut live, mut source_holds) = (step.live_after & register != 0, true);
    for (position, later) in steps.iter().enumerate().skip(index + 1).take(REACH) {
        if !live {
            break;
        }
        if later.is_target || later.instruction.flow_control() != FlowControl::Next || !source_holds {
            return;
        }
        if later.reads() & register != 0 {
            let fits = match source.op1_kind() {
                _ if source.is_broadcast() => takes_broadcast(later),
                OpKind::Memory => is_quad == matches!(later.carrier, Some(Carrier::InsertQuad(_))),
                _ => true,
            };
            match read_instead(*later, &source).filter(|changed| fits && changed.reads() & register == 0) {
                Some(changed) if readers.len() < MOST_READERS => readers.push((position, changed)),
                _ => return,
            }
        }
        live = later.live_after & !later.writes() & register != 0;
        source_holds = !disturbs(later, &source);
    }
    if !live {
        steps[index].dropped = true;
        readers.into_iter().for_each(|(position, changed)| steps[position] = changed);
    }
}

fn disturbs(step: &Step, source: &Instruction) -> bool {
    match (source.op1_kind(), source.memory_base()) {
        _ if step.dropped => false,
        (OpKind::Register, _) => step.writes() & bit(source.op1_register()) != 0,
        (_, Register::RIP) => false,
        (_, Register::RSP) => step.writes() == 0 && step.spill_slot() == Some(source.memory_displacement32()),
        // Any other step may change the address or the memory.
        _ => step.writes() == 0 || matches!(step.kind(), Some(Kind::MaskedStore | Kind::Scatter)),
    }
}

fn read_instead(mut reader: Step, source: &Instruction) -> Option<Step> {
    if source.op1_kind() == OpKind::Memory {
        return read_memory_instead(reader, source);
    }
    for operand in 1..reader.instruction.op_count() {
        if reader.instruction.op_register(operand) == source.op0_register() {
            reader.instruction.set_op_register(operand, source.op1_register());
        }
    }
    Some(reader)
}

fn read_memory_instead(mut reader: Step, load: &Instruction) -> Option<Step> {
    use Kind::{Accumulates, Blend, Commutative, Compare32, Compare64, Move, Plain};
    let (kind, loaded) = (reader.kind()?, load.op0_register());
    let takes_memory = matches!(kind, Plain | Move | Commutative | Accumulates | Compare32 | Compare64 | Blend);
    if !(takes_memory || matches!(reader.carrier, Some(Carrier::InsertQuad(_)))) || reader.has_memory_operand() {
        return None;
    }
    let instruction = &mut reader.instruction;
    let last = if instruction.op2_register().is_xmm() { 2 } else { 1 };
    if last == 2 && instruction.op1_register() == loaded {
        match reader.carrier {
            Some(Carrier::Fma { accumulates: false, negates_product, negates_addend }) => {
                reader.form = Some(table::fused(Order::AddendSecond, negates_product, negates_addend));
            }
            Some(Carrier::Fma { .. }) => {}
            _ if kind == Commutative || instruction.mnemonic() == Mnemonic::Vpcmpeqd => {}
            _ => return None,
        }
        instruction.set_op1_register(instruction.op2_register());
        instruction.set_op2_register(loaded);
    }
    if instruction.op_register(last) != loaded {
        return None;
    }
    instruction.set_op_register(last, Register::None);
    instruction.set_op_kind(last, OpKind::Memory);
    instruction.set_memory_base(load.memory_base());
    instruction.set_memory_index(load.memory_index());
    instruction.set_memory_index_scale(load.memory_index_scale());
    instruction.set_memory_displacement64(load.memory_displacement64());
    instruction.set_memory_displ_size(load.memory_displ_size());
    instruction.set_is_broadcast(load.is_broadcast());
    Some(reader)
}
