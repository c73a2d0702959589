//! The evaluator's address space.

use super::Fault;
use crate::ir::{AtomicOp, Constant, Op, scalar};

/// Buffers lie so far apart that no 32-bit offset leads from one into another.
const SPACING: u64 = 1 << 40;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    buffers: Vec<Vec<u8>>,
}

impl Memory {
    /// Returns the new buffer's address.
    pub fn add(&mut self, bytes: Vec<u8>) -> u64 {
        self.buffers.push(bytes);
        self.buffers.len() as u64 * SPACING
    }

    /// The buffer for which [`Self::add`] gave this address.
    pub fn buffer(&self, address: u64) -> &[u8] {
        &self.buffers[(address / SPACING - 1) as usize]
    }

    fn bytes(&mut self, address: u64, count: u8) -> Result<&mut [u8], Fault> {
        let (buffer, start) = ((address / SPACING).wrapping_sub(1) as usize, (address % SPACING) as usize);
        let bytes = self.buffers.get_mut(buffer).and_then(|buffer| buffer.get_mut(start..start + usize::from(count)));
        bytes.ok_or(Fault::Address(address))
    }

    pub(super) fn read(&mut self, address: u64, count: u8) -> Result<u64, Fault> {
        Ok(self.bytes(address, count)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    pub(super) fn write(&mut self, address: u64, count: u8, value: u64) -> Result<(), Fault> {
        self.bytes(address, count)?.copy_from_slice(&value.to_le_bytes()[..count.into()]);
        Ok(())
    }
}

/// What an atomic leaves in memory.
pub(super) fn atomic_result(op: AtomicOp, old: Constant, value: Constant, expected: u64) -> Constant {
    let Some(arithmetic) = op.arithmetic() else {
        return if op == AtomicOp::Exchange || old.bits == expected { value } else { old };
    };
    let gives_way = matches!(arithmetic, Op::FMin | Op::FMax) && old.to_f64().is_nan();
    scalar::evaluate(arithmetic, old.ty, &[value, if gives_way { value } else { old }]).unwrap_or(old)
}
