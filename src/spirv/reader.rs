//! A bounds-checked walk over the words of a module, which keeps each instruction's offset.

use std::borrow::Cow;

use rspirv::spirv::{MAGIC_NUMBER, Op};

use super::error::{malformed, require, unsupported};
use super::{Result, limits};

pub type Id = u32;

const HEADER_WORDS: usize = 5;
const NEWEST_VERSION: u32 = 0x0001_0600;

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'m> {
    pub op: Op,
    /// In bytes from the start of the module.
    pub offset: u32,
    /// Every word after the first, result type and result id included.
    pub operands: &'m [u32],
}

impl<'m> Instruction<'m> {
    pub fn word(&self, index: usize) -> Result<u32> {
        self.optional(index).ok_or_else(|| self.too_short())
    }

    pub fn optional(&self, index: usize) -> Option<u32> {
        self.operands.get(index).copied()
    }

    /// The first `N` operands.
    pub fn take<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| self.too_short())
    }

    /// The operands from `index` on, which may be none.
    pub fn rest(&self, index: usize) -> &'m [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The bytes of the string that starts at operand `index`, and the index of the operand after it.
    pub fn bytes(&self, index: usize) -> Result<(&'m [u8], usize)> {
        let bytes: &[u8] = bytemuck::cast_slice(self.rest(index));
        let length = bytes.iter().position(|&byte| byte == 0).ok_or_else(|| malformed!("a string has no end"))?;
        Ok((&bytes[..length], index + length / 4 + 1))
    }

    pub fn string(&self, index: usize) -> Result<Cow<'m, str>> {
        Ok(String::from_utf8_lossy(self.bytes(index)?.0))
    }

    /// The operand at `index` as a member of one of SPIR-V's enumerations.
    pub fn enumerant<T>(&self, index: usize, from_word: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word(index)?;
        from_word(word).ok_or_else(|| {
            let name = std::any::type_name::<T>().rsplit("::").next().unwrap_or_default();
            unsupported!("unknown {name} {word}")
        })
    }

    #[cold]
    fn too_short(&self) -> super::Error {
        malformed!("Op{:?} has too few operands", self.op)
    }
}

/// Checks the header and returns the id bound.
pub fn id_bound(words: &[u32]) -> Result<u32> {
    limits::MODULE_BYTES.check(size_of_val(words) as u64)?;
    let &[magic, version, _, bound, _] =
        words.first_chunk::<HEADER_WORDS>().ok_or_else(|| malformed!("the module is shorter than its header"))?;
    require!(magic == MAGIC_NUMBER, "the module starts with {magic:#010x}, not with the magic number");
    if version > NEWEST_VERSION {
        return Err(unsupported!("version {}.{} is newer than 1.6", version >> 16, (version >> 8) & 0xff));
    }
    limits::ID_BOUND.check(bound.into())?;
    Ok(bound)
}

/// The instruction at a byte offset.
pub fn instruction_at(words: &[u32], offset: u32) -> Result<Instruction<'_>> {
    let start = offset as usize / 4;
    let first = *words.get(start).ok_or_else(|| malformed!("the module ends early"))?;
    let (count, opcode) = (first as usize >> 16, first & 0xffff);
    require!(count > 0, "an instruction has a word count of zero");
    let operands =
        words.get(start + 1..start + count).ok_or_else(|| malformed!("an instruction runs past the module's end"))?;
    let op = Op::from_u32(opcode).ok_or_else(|| unsupported!("unknown opcode {opcode}"))?;
    Ok(Instruction { op, offset, operands })
}

/// Every instruction after the header. The walk stops after the first error.
pub fn instructions(words: &[u32]) -> impl Iterator<Item = Result<Instruction<'_>>> {
    let mut next = HEADER_WORDS;
    std::iter::from_fn(move || {
        let offset = (next < words.len()).then(|| next as u32 * 4)?;
        let instruction = instruction_at(words, offset).map_err(|error| error.at(offset));
        next = instruction.as_ref().map_or(words.len(), |found| next + 1 + found.operands.len());
        Some(instruction)
    })
}
