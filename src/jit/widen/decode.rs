//! Reads Cranelift's machine code, and finds what each instruction is to become.

use cranelift_codegen::CompiledCode;
use iced_x86::{Code, Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};

use super::carrier::{Annotations, Carrier};
use super::table::{self, Form, Kind};
use crate::ir::Location;

/// A bit for each of the sixteen vector registers.
pub type Registers = u16;

#[derive(Clone, Copy)]
pub struct Step {
    pub instruction: Instruction,
    pub location: Location,
    /// `None` if it touches no vector register.
    pub form: Option<Form>,
    pub carrier: Option<Carrier>,
    /// The step that it may branch to.
    pub target: Option<usize>,
    pub is_target: bool,
    /// It lies in cold code, after the return, so a branch back from it closes no loop.
    pub rejoins: bool,
    pub dropped: bool,
    pub live_after: Registers,
}

/// The instructions from the start of `bytes` on, without the constants that follow them.
pub fn decode(bytes: &[u8], address: u64) -> Vec<Instruction> {
    let mut instructions = Vec::with_capacity(bytes.len() / 4);
    let mut furthest_target = 0;
    for instruction in Decoder::with_ip(64, bytes, address, DecoderOptions::NONE) {
        instructions.push(instruction);
        furthest_target = furthest_target.max(instruction.near_branch_target());
        if ends_flow(&instruction) && furthest_target < instruction.next_ip() {
            break;
        }
    }
    instructions
}

pub fn ends_flow(instruction: &Instruction) -> bool {
    matches!(
        instruction.flow_control(),
        FlowControl::UnconditionalBranch | FlowControl::Return | FlowControl::Exception
    )
}

pub fn bit(register: Register) -> Registers {
    if register.is_xmm() { 1 << register.number() } else { 0 }
}

pub fn steps(code: &CompiledCode, annotations: &Annotations) -> Result<Vec<Step>, String> {
    let instructions = decode(code.code_buffer(), 0);
    let mut site_at = annotations.site_finder(code);
    let mut steps = Vec::with_capacity(instructions.len());
    let returns = instructions.iter().rfind(|instruction| instruction.flow_control() == FlowControl::Return);
    let cold_from = returns.map_or(u32::MAX, Instruction::next_ip32);
    for mut instruction in instructions.iter().copied() {
        let offset = instruction.ip32();
        let site = site_at(offset);
        let carrier = site.and_then(|site| site.carrier).filter(|&carrier| rides_on(carrier, &instruction));
        if let Some(Carrier::Prefetch { to_write }) = carrier {
            instruction.set_code(if to_write { Code::Prefetchw_m8 } else { Code::Prefetcht0_m8 });
            instruction.set_op1_register(Register::None);
        }
        let form = match carrier {
            Some(Carrier::Prefetch { .. }) => None,
            Some(carrier) => Some(table::of_carrier(carrier)),
            None if (0..instruction.op_count()).all(|operand| bit(instruction.op_register(operand)) == 0) => None,
            None => Some(table::of_instruction(instruction.code()).ok_or_else(|| instruction.to_string())?),
        };
        let misread = site.is_some_and(|site| site.carrier.is_some()) && carrier.is_none();
        if instruction.is_invalid() || (misread && form.is_some_and(|form| form.kind != Kind::Move)) {
            return Err(format!("{instruction} in place of a carrier"));
        }
        let target = (instruction.op0_kind() == OpKind::NearBranch64)
            .then(|| instructions.binary_search_by_key(&instruction.near_branch_target(), Instruction::ip))
            .transpose()
            .map_err(|_| "a branch into an instruction")?;
        let (location, dropped) =
            (site.map(|site| site.location).unwrap_or_default(), carrier == Some(Carrier::Discard));
        steps.push(Step {
            instruction,
            location,
            form,
            carrier,
            target,
            is_target: false,
            rejoins: offset >= cold_from,
            dropped,
            live_after: 0,
        });
    }
    for index in 0..steps.len() {
        if let Some(target) = steps[index].target {
            steps[target].is_target = true;
        }
    }
    Ok(steps)
}

/// The register allocator's moves and spills share a carrier's source location.
fn rides_on(carrier: Carrier, instruction: &Instruction) -> bool {
    match carrier {
        Carrier::Prefetch { .. } => {
            instruction.op0_kind() == OpKind::Memory && instruction.memory_base() != Register::RSP
        }
        Carrier::StoreQuad | Carrier::Discard => {
            instruction.op0_kind() == OpKind::Memory
                && instruction.memory_base() != Register::RSP
                && instruction.op1_register().is_xmm()
        }
        _ => matches!(
            instruction.mnemonic(),
            Mnemonic::Vpabsd | Mnemonic::Vpsubd | Mnemonic::Vfmadd213ps | Mnemonic::Vpmovzxwd
        ),
    }
}

impl Step {
    pub fn kind(&self) -> Option<Kind> {
        self.form.map(|form| form.kind)
    }

    /// All zeros or all ones, whatever the operands hold.
    pub fn is_idiom(&self) -> bool {
        use Mnemonic::{Vpcmpeqd, Vpxor, Vxorpd, Vxorps};
        let instruction = &self.instruction;
        matches!(instruction.mnemonic(), Vpxor | Vxorps | Vxorpd | Vpcmpeqd)
            && instruction.op1_register() == instruction.op2_register()
    }

    pub fn writes(&self) -> Registers {
        if self.dropped {
            0
        } else if self.instruction.flow_control() == FlowControl::IndirectCall {
            Registers::MAX
        } else {
            bit(self.instruction.op0_register())
        }
    }

    pub fn reads(&self) -> Registers {
        self.sources().fold(0, |all, register| all | bit(register))
    }

    /// The register of each operand that it reads, if it works on vectors.
    pub fn sources(&self) -> impl Iterator<Item = Register> {
        let operands = match self.kind().filter(|_| !self.dropped && !self.is_idiom()) {
            Some(kind) => u32::from(!kind.reads_result())..self.instruction.op_count(),
            None => 0..0,
        };
        operands.map(|operand| self.instruction.op_register(operand))
    }

    /// The displacement of the vector spill slot that it reads or writes.
    pub fn spill_slot(&self) -> Option<u32> {
        let spills = self.form.is_some() && !self.dropped && self.instruction.memory_base() == Register::RSP;
        spills.then(|| self.instruction.memory_displacement32())
    }

    pub fn has_memory_operand(&self) -> bool {
        self.instruction.op_kinds().any(|kind| kind == OpKind::Memory)
    }
}
