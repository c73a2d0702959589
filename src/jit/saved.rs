//! Code that outlives its process. The only absolute addresses that can move with it are those of the driver's image
//! and of the code's own tables; x86-64 spells each out in eight bytes, so they can be found and patched.

use std::hash::Hash;
use std::ops::Range;
use std::time::Duration;

use xxhash_rust::xxh3::Xxh3;

use super::code_memory::CodeMemory;
use super::target::{IS_X86, Target};
use super::{Code, Error, Options, Statistics, image};
use crate::ir::{Function, Type, Value};

/// Addresses above this cannot be mistaken for the small numbers that code is full of.
const LOWEST_IMAGE: u64 = 1 << 40;

/// Identifies the code that this build makes of `function` on this CPU. `None` where code cannot be saved.
pub fn fingerprint(function: &Function, options: &Options) -> Option<u128> {
    let image = image();
    if !IS_X86 || image.build_id.is_empty() || image.addresses.start < LOWEST_IMAGE {
        return None;
    }
    let target = Target::new(options).ok()?;
    let mut hasher = Xxh3::new();
    (image.build_id, target.width, target.isa.isa_flags_hash_key()).hash(&mut hasher);
    (function.len(), function.scratch_bytes, &function.tables).hash(&mut hasher);
    function
        .locals
        .iter()
        .map(|local| (local.ty, local.len, local.stays_in_range))
        .collect::<Vec<_>>()
        .hash(&mut hasher);
    let operand = |&value: &Value| match function.bits(value) {
        Some(bits) if function.ty(value) == Type::I64 && image.addresses.contains(&bits) => {
            Err((None, bits - image.addresses.start))
        }
        Some(bits) => Err((Some(function.ty(value)), bits)),
        None => Ok(value),
    };
    for (value, inst) in function.iter() {
        let operands = function.operands(value);
        (inst.op, inst.ty, operands.len()).hash(&mut hasher);
        operands.iter().for_each(|value| operand(value).hash(&mut hasher));
    }
    Some(hasher.digest128())
}

/// The image, then each table.
fn regions(tables: &[Box<[u32]>]) -> Vec<Range<u64>> {
    let tables = tables.iter().map(|table| table.as_ptr_range()).map(|range| range.start as u64..range.end as u64);
    std::iter::once(image().addresses.clone()).chain(tables).collect()
}

/// Makes each address relative to its region, and lists them as (place, region). Fails if a trace of one remains.
fn unlink(bytes: &mut [u8], regions: &[Range<u64>]) -> Option<Vec<[u32; 2]>> {
    let mut links = Vec::new();
    for at in 0..bytes.len().saturating_sub(7) {
        let window: &mut [u8; 8] = bytes[at..].first_chunk_mut()?;
        let value = u64::from_le_bytes(*window);
        if let Some(region) = regions.iter().position(|region| region.contains(&value)) {
            *window = (value - regions[region].start).to_le_bytes();
            links.push([at as u32, region as u32]);
        }
    }
    // An address that was split in two, or moved out of its region by an offset, still shows its upper half.
    let upper = |address: u64| ((address >> 32) as u32).to_le_bytes();
    let is_clear = |region: &Range<u64>| {
        let halves = [region.start - (1 << 31), region.start, region.end + (1 << 31)].map(upper);
        !bytes.array_windows().any(|window| halves.contains(window))
    };
    regions.iter().all(|region| region.start >= LOWEST_IMAGE && is_clear(region)).then_some(links)
}

fn link(bytes: &mut [u8], links: &[[u32; 2]], regions: &[Range<u64>]) -> Option<()> {
    for &[at, region] in links {
        let window: &mut [u8; 8] = bytes.get_mut(at as usize..)?.first_chunk_mut()?;
        *window = u64::from_le_bytes(*window).checked_add(regions.get(region as usize)?.start)?.to_le_bytes();
    }
    Some(())
}

impl Code {
    /// Sections of words, each after its length: figures, links, code, then the tables.
    pub fn save(&self) -> Option<Vec<u32>> {
        let Statistics { instructions, spills, gathers, code_bytes, .. } = self.statistics;
        let length = self.entry_offset + code_bytes as usize;
        let mut code = vec![0u32; length.div_ceil(4)];
        let bytes = &mut bytemuck::cast_slice_mut(&mut code)[..length];
        // SAFETY: the code's pages are readable, and hold this many bytes.
        bytes.copy_from_slice(unsafe { std::slice::from_raw_parts(self.memory.address() as *const u8, length) });
        let links = unlink(bytes, &regions(&self.tables))?;
        let [entry, scratch, own_scratch] =
            [self.entry_offset, self.scratch_bytes, self.own_scratch_bytes].map(|bytes| bytes as u32);
        let figures = [entry, scratch, own_scratch, instructions, spills, gathers, code_bytes];
        let sections =
            [&figures, links.as_flattened(), &code].into_iter().chain(self.tables.iter().map(|table| &**table));
        Some(sections.flat_map(|words| std::iter::once(words.len() as u32).chain(words.iter().copied())).collect())
    }

    /// # Safety
    /// `saved` came from [`Self::save`], for a function with the [`fingerprint`] of the one that it now stands for.
    pub unsafe fn restore(mut saved: &[u32], options: &Options) -> Result<Self, Error> {
        let damaged = || Error::Unsupported("the saved code is damaged".into());
        let sections: Vec<_> = std::iter::from_fn(|| {
            let length = *saved.split_off_first()?;
            saved.split_off(..length as usize)
        })
        .collect();
        let [&[entry, scratch, own_scratch, instructions, spills, gathers, code_bytes], links, code, ref tables @ ..] =
            sections[..]
        else {
            return Err(damaged());
        };
        let tables: Vec<Box<[u32]>> = tables.iter().map(|&table| table.into()).collect();
        let mut bytes = bytemuck::cast_slice(code).to_vec();
        link(&mut bytes, links.as_chunks().0, &regions(&tables)).ok_or_else(damaged)?;
        let [emit_time, cranelift_time, widen_time] = [Duration::ZERO; 3];
        let width = options.width;
        Ok(Self {
            scratch_bytes: scratch as usize,
            own_scratch_bytes: own_scratch as usize,
            statistics: Statistics {
                width,
                instructions,
                spills,
                gathers,
                code_bytes,
                emit_time,
                cranelift_time,
                widen_time,
            },
            notes: Vec::new(),
            listing: None,
            memory: CodeMemory::load(&bytes)?,
            entry_offset: entry as usize,
            tables,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: Range<u64> = 0x7f12_9000_0000..0x7f12_9001_0000;
    const NEW: Range<u64> = 0x55aa_8000_0000..0x55aa_8001_0000;

    #[test]
    fn an_address_moves_with_its_region() {
        let code = |address: u64| [&[0x48, 0xb8][..], &address.to_le_bytes(), &[0xc3]].concat();
        let mut bytes = code(OLD.start + 40);
        let links = unlink(&mut bytes, &[OLD]).unwrap();
        link(&mut bytes, &links, &[NEW]).unwrap();
        assert_eq!(bytes, code(NEW.start + 40));
    }

    #[test]
    fn code_with_a_derived_address_is_not_saved() {
        assert_eq!(unlink(&mut (OLD.start - 8).to_le_bytes(), &[OLD]), None);
    }
}
