//! Writes the widened code: its constants, then its instructions.
//!
//! The frame is `[spill slots, scaled][two temporaries]`, aligned, below the saved pinned register.

use iced_x86::Code::*;
use iced_x86::Register::{R15, RBP, RSP, XMM0, YMM0, ZMM0};
use iced_x86::{Encoder, FlowControl, IcedError, Instruction, MemoryOperand, Mnemonic, OpKind, Register};
use rustc_hash::FxHashMap;

use super::carrier::{Annotations, Carrier};
use super::decode::Step;
use super::table::{self, Form, Kind};
use super::{avx512, peephole};
use crate::ir::LANES;
use crate::jit::machine::Machine;
use crate::jit::target::{PAGE_BYTES, Width};

const FRAME_ALIGNMENT: i32 = 64;
const ROUND_TO_NEAREST: u32 = 0;

pub type Encoded = Result<(), IcedError>;

pub struct Writer {
    encoder: Encoder,
    position: usize,
    width: Width,
    /// Where each 128-bit constant's wide twin lies.
    constants: FxHashMap<u64, u64>,
    /// The size of the scaled spill slots.
    slots_bytes: i32,
    /// The register whose lanes `K1` mirrors.
    pub mask_in_k1: Option<Register>,
    slots_in_registers: FxHashMap<u32, Register>,
}

pub fn encode(narrow: &[u8], steps: &[Step], annotations: &Annotations, width: Width) -> Result<Machine, String> {
    let (pool, constants) = widen_constants(narrow, steps, annotations, width)?;
    let frame = steps.iter().map(|step| &step.instruction).find(|instruction| adjusts_stack(instruction));
    let slots_bytes = frame.map_or(0, |instruction| instruction.immediate(1) as i32) * width.quads() as i32;
    let (entry, mut encoder) = (pool.len(), Encoder::new(64));
    encoder.set_buffer(pool);
    let slots_in_registers =
        if width == Width::W512 { avx512::slots_in_registers(steps) } else { FxHashMap::default() };
    let mut writer =
        Writer { slots_in_registers, encoder, position: entry, width, constants, slots_bytes, mask_in_k1: None };
    let mut starts = Vec::with_capacity(steps.len() + 1);
    for (index, step) in steps.iter().enumerate() {
        starts.push(writer.position);
        writer.step(step, &steps[index + 1..], narrow).map_err(|error| format!("{}: {error}", step.instruction))?;
    }
    starts.push(writer.position);
    let mut machine = Machine::new(writer.encoder.take_buffer(), entry);
    for (index, step) in steps.iter().enumerate().filter(|(_, step)| !step.dropped) {
        let in_register = step.spill_slot().is_some_and(|slot| writer.slots_in_registers.contains_key(&slot));
        let spills = step.spill_slot().is_some() && step.writes() == 0 && !in_register;
        machine.count(starts[index], step.location, spills);
        if let Some(target) = step.target {
            let end = starts[index + 1];
            machine.bytes[end - 4..end].copy_from_slice(&(starts[target] as i32 - end as i32).to_le_bytes());
        }
    }
    Ok(machine)
}

fn widen_constants(
    narrow: &[u8],
    steps: &[Step],
    annotations: &Annotations,
    width: Width,
) -> Result<(Vec<u8>, FxHashMap<u64, u64>), String> {
    let (mut pool, mut places) = (Vec::new(), FxHashMap::default());
    for step in steps.iter().filter(|step| !step.dropped && step.instruction.is_ip_rel_memory_operand()) {
        let address = step.instruction.ip_rel_memory_address();
        if places.contains_key(&address) {
            continue;
        }
        // A scalar constant may be the last eight bytes.
        let bytes = match address {
            peephole::ZEROS => &[0; 16],
            peephole::ONES => &[u8::MAX; 16],
            _ => narrow.get(address as usize..).ok_or("a constant outside the code")?,
        };
        let quad = bytemuck::cast::<[u8; 16], _>(std::array::from_fn(|byte| bytes.get(byte).copied().unwrap_or(0)));
        let wide: [u32; LANES] = annotations.widen_constant(quad);
        places.insert(address, pool.len() as u64);
        pool.extend_from_slice(&bytemuck::bytes_of(&wide)[..width.bytes()]);
    }
    pool.resize(pool.len().next_multiple_of(64), 0);
    Ok((pool, places))
}

fn adjusts_stack(instruction: &Instruction) -> bool {
    matches!(instruction.mnemonic(), Mnemonic::Sub | Mnemonic::Add) && instruction.op0_register() == RSP
}

/// The register of the same number with this many bytes.
fn sized(register: Register, bytes: usize) -> Register {
    let first = match bytes {
        64 => ZMM0,
        32 => YMM0,
        _ => XMM0,
    };
    if register.is_vector_register() { first + register.number() as u32 } else { register }
}

pub fn at(base: Register, displacement: i32) -> MemoryOperand {
    MemoryOperand::with_base_displ(base, displacement.into())
}

impl Writer {
    pub fn put(&mut self, instruction: Instruction) -> Encoded {
        self.position += self.encoder.encode(&instruction, self.position as u64)?;
        Ok(())
    }

    fn code(&self, form: Form) -> iced_x86::Code {
        if self.width == Width::W512 { form.at_512 } else { form.at_256 }
    }

    pub fn wide(&self, register: Register) -> Register {
        sized(register, self.width.bytes())
    }

    fn step(&mut self, step: &Step, following: &[Step], narrow: &[u8]) -> Encoded {
        if step.is_target {
            self.mask_in_k1 = None;
        }
        if step.dropped {
            return Ok(());
        }
        let mut instruction = step.instruction;
        let moved = step.has_memory_operand() && self.move_memory(&mut instruction);
        match step.form {
            Some(form) => self.vector(step, following, form, instruction)?,
            None => self.scalar(instruction, moved || step.carrier.is_some(), narrow)?,
        }
        self.follow_k1(step);
        Ok(())
    }

    /// Follows spill slots and constants to their new places, and says whether the operand changed.
    fn move_memory(&self, instruction: &mut Instruction) -> bool {
        let displacement = instruction.memory_displacement64();
        match instruction.memory_base() {
            Register::RIP => {
                instruction.set_memory_displacement64(self.constants[&displacement]);
                return true;
            }
            RSP => instruction.set_memory_displacement64(displacement * self.width.quads() as u64),
            _ => {}
        }
        if instruction.memory_displ_size() > 1 {
            // The encoder takes this as the smallest that fits.
            instruction.set_memory_displ_size(1);
        }
        instruction.memory_base() == RSP
    }

    fn scalar(&mut self, mut instruction: Instruction, changed: bool, narrow: &[u8]) -> Encoded {
        let copies = |to, from| {
            instruction.mnemonic() == Mnemonic::Mov
                && (instruction.op0_register(), instruction.op1_register()) == (to, from)
        };
        let (enters, leaves) = (copies(RBP, RSP), copies(RSP, RBP));
        if adjusts_stack(&instruction) {
            return Ok(());
        }
        if leaves {
            self.put(Instruction::with2(Mov_r64_rm64, R15, at(RBP, -8))?)?;
        }
        let calls = instruction.flow_control() == FlowControl::IndirectCall;
        let kept: Vec<_> = if calls { self.kept_during_calls() } else { Vec::new() };
        for &(slot, register) in &kept {
            self.put(Instruction::with2(table::STORE.at_512, slot, register)?)?;
        }
        if calls || instruction.flow_control() == FlowControl::Return {
            self.put(Instruction::with(VEX_Vzeroupper))?;
        }
        if instruction.op0_kind() == OpKind::NearBranch64 {
            instruction.as_near_branch();
            self.put(instruction)?;
        } else if changed {
            self.put(instruction)?;
        } else {
            narrow[instruction.ip() as usize..][..instruction.len()]
                .iter()
                .for_each(|&byte| self.encoder.write_u8(byte));
            self.position += instruction.len();
        }
        for (slot, register) in kept {
            self.put(Instruction::with2(table::LOAD.at_512, register, slot)?)?;
        }
        if enters { self.make_frame() } else { Ok(()) }
    }

    fn kept_during_calls(&self) -> Vec<(MemoryOperand, Register)> {
        let scaled = |slot: u32| at(RSP, (slot as usize * self.width.quads()) as i32);
        self.slots_in_registers.iter().map(|(&slot, &register)| (scaled(slot), register)).collect()
    }

    fn make_frame(&mut self) -> Encoded {
        let bytes = self.slots_bytes + 2 * self.width.bytes() as i32;
        self.put(Instruction::with1(Push_r64, R15)?)?;
        // Touching each page in turn cannot step over the stack's guard.
        for _ in 0..bytes / PAGE_BYTES {
            self.put(Instruction::with2(Sub_rm64_imm32, RSP, PAGE_BYTES)?)?;
            self.put(Instruction::with2(Mov_rm64_r64, at(RSP, 0), R15)?)?;
        }
        self.put(Instruction::with2(Sub_rm64_imm32, RSP, bytes % PAGE_BYTES)?)?;
        self.put(Instruction::with2(And_rm64_imm8, RSP, -FRAME_ALIGNMENT)?)
    }

    /// The instruction with its new code and register sizes.
    fn resized(&self, form: Form, mut instruction: Instruction, carrier: Option<Carrier>) -> Instruction {
        let (full, last) = (self.width.bytes(), instruction.op_count() - 1);
        for operand in 0..=last {
            let bytes = match form.kind {
                Kind::Narrow => 16,
                Kind::HalfSource if operand == last => full / 2,
                Kind::QuadSource if operand == last => 16,
                Kind::HalfResult if operand == 0 => full / 2,
                Kind::QuadResult if operand == 0 => 16,
                _ => full,
            };
            instruction.set_op_register(operand, sized(instruction.op_register(operand), bytes));
        }
        instruction.set_code(self.code(form));
        let immediate = match carrier {
            Some(Carrier::InsertQuad(quad) | Carrier::ExtractQuad(quad)) => quad,
            Some(Carrier::Rotate(byte) | Carrier::Logic(byte)) => byte,
            Some(Carrier::CompareInts { relation, .. }) => relation as u8,
            Some(Carrier::FloatToHalf) => ROUND_TO_NEAREST as u8,
            _ => return instruction,
        };
        instruction.set_op_kind(last + 1, OpKind::Immediate8);
        instruction.set_immediate8(immediate);
        instruction
    }

    fn vector(&mut self, step: &Step, following: &[Step], form: Form, narrow: Instruction) -> Encoded {
        let mut wide = self.resized(form, narrow, step.carrier);
        if let Some(&register) = step.spill_slot().and_then(|slot| self.slots_in_registers.get(&slot))
            && let Some(operand) = wide.op_kinds().position(|kind| kind == OpKind::Memory)
        {
            wide.set_op_kind(operand as u32, OpKind::Register);
            wide.set_op_register(operand as u32, register);
        }
        let [result, first, second] = [0, 1, 2].map(|operand| self.wide(narrow.op_register(operand)));
        match (step.carrier, self.width) {
            (_, Width::W512) => self.vector_512(step, following, wide),
            (Some(Carrier::Gather(displacement)), _) => {
                self.gather_256(step, [result, first], Some(second), displacement)
            }
            (Some(Carrier::GatherAll(displacement)), _) => self.gather_256(step, [result, first], None, displacement),
            (Some(Carrier::MaskedLoad(displacement)), _) => {
                self.put(Instruction::with3(wide.code(), result, first, at(R15, displacement))?)
            }
            (Some(Carrier::MaskedStore(displacement)), _) => {
                self.put(Instruction::with3(wide.code(), at(R15, displacement), first, second)?)
            }
            _ => self.put(wide),
        }
    }

    /// The instruction clears its mask, and its three registers must differ. Live ones are borrowed if none is free.
    fn gather_256(
        &mut self,
        step: &Step,
        [result, offsets]: [Register; 2],
        mask: Option<Register>,
        displacement: i32,
    ) -> Encoded {
        let operands = step.reads() | step.writes();
        let mut candidates: Vec<u32> = (0..16).filter(|number| operands & 1 << number == 0).collect();
        candidates.sort_by_key(|number| step.live_after & 1 << number != 0);
        let (gathered, pending) = (if result == offsets { YMM0 + candidates[1] } else { result }, YMM0 + candidates[0]);
        let is_borrowed =
            |&(_, register): &(i32, Register)| register != result && step.live_after & 1 << register.number() != 0;
        let borrowed: Vec<_> = (self.slots_bytes..).step_by(32).zip([gathered, pending]).filter(is_borrowed).collect();
        for &(offset, register) in &borrowed {
            self.put(Instruction::with2(table::STORE.at_256, at(RSP, offset), register)?)?;
        }
        self.put(match mask {
            Some(mask) => Instruction::with2(table::LOAD.at_256, pending, mask)?,
            None => Instruction::with3(VEX_Vpcmpeqd_ymm_ymm_ymmm256, pending, pending, pending)?,
        })?;
        self.put(Instruction::with3(VEX_Vpxor_ymm_ymm_ymmm256, gathered, gathered, gathered)?)?;
        self.put(Instruction::with3(
            VEX_Vpgatherdd_ymm_vm32y_ymm,
            gathered,
            lanes_at(offsets, displacement),
            pending,
        )?)?;
        if gathered != result {
            self.put(Instruction::with2(table::LOAD.at_256, result, gathered)?)?;
        }
        borrowed.into_iter().try_for_each(|(offset, register)| {
            self.put(Instruction::with2(table::LOAD.at_256, register, at(RSP, offset))?)
        })
    }
}

pub fn lanes_at(offsets: Register, displacement: i32) -> MemoryOperand {
    MemoryOperand::with_base_index_scale_displ_size(R15, offsets, 1, displacement.into(), 1)
}
