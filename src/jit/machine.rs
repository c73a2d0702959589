//! Finished machine code, and what there is to say about it.

use cranelift_codegen::CompiledCode;
use iced_x86::{Formatter, Instruction, IntelFormatter, OpKind, Register};
use rustc_hash::FxHashMap;

use super::target::IS_X86;
use super::widen::{self, carrier::Annotations};
use crate::ir::Location;

pub struct Machine {
    /// Refers to nothing by a relative address outside itself, so it runs wherever it is put.
    pub bytes: Vec<u8>,
    pub entry: usize,
    pub instructions: u32,
    pub spills: FxHashMap<Location, u32>,
    /// Where the code for each location starts.
    locations: Vec<(usize, Location)>,
}

impl Machine {
    pub fn new(bytes: Vec<u8>, entry: usize) -> Self {
        Self { bytes, entry, instructions: 0, spills: FxHashMap::default(), locations: Vec::new() }
    }

    /// Cranelift's code as it is.
    pub fn narrow(code: &CompiledCode, annotations: &Annotations) -> Self {
        let mut machine = Self::new(code.code_buffer().to_vec(), 0);
        if !IS_X86 {
            machine.instructions = machine.bytes.len() as u32 / 4;
            return machine;
        }
        let mut site_at = annotations.site_finder(code);
        for instruction in widen::decode(code.code_buffer(), 0) {
            let site = site_at(instruction.ip32());
            let spills = instruction.op0_kind() == OpKind::Memory
                && instruction.memory_base() == Register::RSP
                && instruction.op1_register().is_xmm();
            machine.count(instruction.ip() as usize, site.map(|site| site.location).unwrap_or_default(), spills);
        }
        machine
    }

    pub fn count(&mut self, offset: usize, location: Location, spills: bool) {
        self.instructions += 1;
        if spills {
            *self.spills.entry(location).or_default() += 1;
        }
        if self.locations.last().is_none_or(|last| last.1 != location) {
            self.locations.push((offset, location));
        }
    }

    pub fn assembly(&self, code: &CompiledCode) -> Vec<(Location, String)> {
        if !IS_X86 {
            return code
                .vcode
                .iter()
                .flat_map(|text| text.lines())
                .map(|line| (Location::default(), line.to_owned()))
                .collect();
        }
        let mut formatter = IntelFormatter::new();
        let options = formatter.options_mut();
        options.set_space_after_operand_separator(true);
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");
        options.set_uppercase_hex(false);
        options.set_branch_leading_zeros(false);
        let line = |instruction: Instruction| {
            let following = self.locations.partition_point(|&(offset, _)| offset as u64 <= instruction.ip());
            let mut text = format!("{:5x}  ", instruction.ip());
            formatter.format(&instruction, &mut text);
            (self.locations[following.saturating_sub(1)].1, text)
        };
        widen::decode(&self.bytes[self.entry..], self.entry as u64).into_iter().map(line).collect()
    }
}
