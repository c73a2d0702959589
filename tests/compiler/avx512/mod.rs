//! Runs 512-bit code on a CPU that has only AVX2, by emulating each instruction that it traps on.
//!
//! The low quad of the first sixteen registers stays in the real ones, where the narrow instructions work. Their second
//! quad holds a mark, which any narrow write clears: the rest of that register is then zero, as on the real machine.

mod lanes;

use std::cell::RefCell;
use std::ffi::{c_int, c_void};

use iced_x86::{Decoder, DecoderOptions, EncodingKind, Instruction, Mnemonic, OpKind, Register};
use libc::{REG_RIP, ucontext_t};

use lanes::Zmm;

const MARK: [u8; 16] = *b"upper lanes kept";
/// Offsets in the `xsave` area.
const LOW_QUADS: usize = 160;
const SAVED_PARTS: usize = 512;
const SECOND_QUADS: usize = 576;
const XSAVE_BYTES: usize = SECOND_QUADS + 256;

struct Registers {
    vectors: [Zmm; 32],
    masks: [u64; 8],
}

thread_local! {
    static REGISTERS: RefCell<Registers> = const { RefCell::new(Registers { vectors: [[0; 64]; 32], masks: [0; 8] }) };
}

pub fn install() {
    // SAFETY: all zeros is a valid `sigaction`, and `trap` has the signature that `SA_SIGINFO` calls for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (trap as *const () as usize, libc::SA_SIGINFO);
        assert_eq!(libc::sigaction(libc::SIGILL, &action, std::ptr::null_mut()), 0);
    }
}

/// Only generated code traps, and it holds no lock, so the handler may do as it likes.
extern "C" fn trap(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted context, whose `fpregs` is an `xsave` area on a CPU with AVX.
    let (context, xsave) = unsafe {
        let context = &mut (*context.cast::<ucontext_t>()).uc_mcontext;
        (&mut context.gregs, &mut *context.fpregs.cast::<[u8; XSAVE_BYTES]>())
    };
    REGISTERS.with_borrow_mut(|registers| {
        registers.load(xsave);
        let mut cpu = Cpu { scalars: context, registers };
        let mut instruction = cpu.fetch();
        loop {
            cpu.execute(&instruction);
            cpu.scalars[REG_RIP as usize] = instruction.next_ip() as i64;
            instruction = cpu.fetch();
            if instruction.encoding() != EncodingKind::EVEX {
                break registers.store(xsave);
            }
        }
    });
}

impl Registers {
    fn load(&mut self, xsave: &[u8]) {
        let quad = |area: usize, part: u8, number: usize| -> [u8; 16] {
            let is_saved = xsave[SAVED_PARTS] >> part & 1 != 0;
            if is_saved { xsave[area + 16 * number..][..16].try_into().unwrap() } else { [0; 16] }
        };
        for (number, vector) in self.vectors[..16].iter_mut().enumerate() {
            if quad(SECOND_QUADS, 2, number) != MARK {
                *vector = [0; 64];
            }
            vector[..16].copy_from_slice(&quad(LOW_QUADS, 1, number));
        }
    }

    fn store(&self, xsave: &mut [u8]) {
        xsave[SAVED_PARTS] |= 0b110;
        for (number, vector) in self.vectors[..16].iter().enumerate() {
            xsave[LOW_QUADS + 16 * number..][..16].copy_from_slice(&vector[..16]);
            xsave[SECOND_QUADS + 16 * number..][..16].copy_from_slice(&MARK);
        }
    }
}

struct Cpu<'a> {
    scalars: &'a mut [i64; 23],
    registers: &'a mut Registers,
}

fn scalar_slot(register: Register) -> usize {
    use libc::{REG_R8, REG_RAX, REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RSI, REG_RSP};
    let first = [REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI];
    first.get(register.number()).map_or_else(|| REG_R8 as usize + register.number() - 8, |&slot| slot as usize)
}

impl Cpu<'_> {
    fn fetch(&self) -> Instruction {
        let address = self.scalars[REG_RIP as usize] as u64;
        let decode = |length: usize| {
            // SAFETY: code is readable, and a read goes past the page only for an instruction that does.
            let bytes = unsafe { std::slice::from_raw_parts(address as *const u8, length) };
            Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode()
        };
        Some(decode((4096 - address as usize % 4096).min(15)))
            .filter(|found| !found.is_invalid())
            .unwrap_or_else(|| decode(15))
    }

    /// `element` picks the index of a gather.
    fn address(&self, instruction: &Instruction, operand: u32, element: usize) -> *mut u8 {
        let value = |register: Register, element: usize, _| match register {
            _ if register.is_gpr() => Some(self.scalars[scalar_slot(register)] as u64),
            _ if register.is_vector_register() => {
                Some(lanes::get(&self.registers.vectors[register.number()], 4, element))
            }
            _ => Some(0),
        };
        instruction.virtual_address(operand, element, value).unwrap() as *mut u8
    }

    /// Whether the write mask lets this byte through. Only 32-bit lanes are ever masked.
    fn is_enabled(&self, instruction: &Instruction, byte: usize) -> bool {
        !instruction.has_op_mask() || self.registers.masks[instruction.op_mask().number()] >> (byte / 4) & 1 != 0
    }

    /// Where each byte of a memory operand lies, if the write mask lets it through.
    fn bytes(&self, instruction: &Instruction, operand: u32) -> impl Iterator<Item = (usize, *mut u8)> {
        let by_words = instruction.is_vsib() || instruction.is_broadcast();
        let (size, start) =
            (if by_words { 64 } else { instruction.memory_size().size() }, self.address(instruction, operand, 0));
        (0..size).filter(|&byte| self.is_enabled(instruction, byte)).map(move |byte| match by_words {
            true => (byte, self.address(instruction, operand, byte / 4).wrapping_add(byte % 4)),
            false => (byte, start.wrapping_add(byte)),
        })
    }

    fn read(&self, instruction: &Instruction, operand: u32) -> Zmm {
        let (register, mut value) = (instruction.op_register(operand), [0; 64]);
        match instruction.op_kind(operand) {
            OpKind::Register if register.is_k() => {
                lanes::set(&mut value, 8, 0, self.registers.masks[register.number()])
            }
            OpKind::Register if register.is_vector_register() => {
                value[..register.size()].copy_from_slice(&self.registers.vectors[register.number()][..register.size()]);
            }
            OpKind::Immediate8 => value[0] = instruction.immediate8(),
            OpKind::Memory => {
                for (byte, at) in self.bytes(instruction, operand) {
                    // SAFETY: the real instruction would read this byte.
                    value[byte] = unsafe { *at };
                }
            }
            _ => panic!("no emulation for an operand of {instruction}"),
        }
        value
    }

    fn execute(&mut self, instruction: &Instruction) {
        let mut sources = [[0; 64]; 4];
        let reads_result = instruction.op0_register().is_vector_register();
        for operand in u32::from(!reads_result)..instruction.op_count() {
            sources[operand as usize] = self.read(instruction, operand);
        }
        let (mut result, kept) = match instruction.mnemonic() {
            Mnemonic::Vblendmps => (sources[2], sources[1]),
            mnemonic => {
                let result = lanes::compute(mnemonic, &sources, instruction.immediate8());
                (result.unwrap_or_else(|| panic!("no emulation for {instruction}")), sources[0])
            }
        };
        for byte in (0..64).filter(|&byte| !self.is_enabled(instruction, byte)) {
            result[byte] = if instruction.zeroing_masking() { 0 } else { kept[byte] };
        }
        self.write(instruction, &result);
        if instruction.is_vsib() {
            self.registers.masks[instruction.op_mask().number()] = 0;
        }
    }

    fn write(&mut self, instruction: &Instruction, result: &Zmm) {
        let register = instruction.op0_register();
        if register.is_k() {
            assert!(!instruction.has_op_mask(), "no emulation for the mask in {instruction}");
            self.registers.masks[register.number()] = lanes::get(result, 8, 0);
        } else if register.is_gpr() {
            self.scalars[scalar_slot(register)] = lanes::get(result, 4, 0) as i64;
        } else if register.is_vector_register() {
            self.registers.vectors[register.number()] =
                std::array::from_fn(|byte| if byte < register.size() { result[byte] } else { 0 });
        } else {
            for (byte, at) in self.bytes(instruction, 0) {
                // SAFETY: the real instruction would write this byte.
                unsafe { *at = result[byte] };
            }
        }
    }
}
