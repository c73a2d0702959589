//! One mip level as something to read texels from.

use std::mem::offset_of;

use crate::format::{Format, FormatInfo};
use crate::ir::{AccessFlags, Builder, Expr, Type, Values};
use crate::kernel::texel::{self, Components};
use crate::resource::{LevelRecord, ViewState};

/// A [`LevelRecord`], loaded. Fields that go unused cost nothing.
#[derive(Clone, Copy)]
pub struct Level<'b> {
    pub address: Expr<'b>,
    pub extent: [Expr<'b>; 3],
    pub float_extent: [Expr<'b>; 3],
    pub sample_pitch: Expr<'b>,
    pub row_pitch: Expr<'b>,
    pub layer_pitch: Expr<'b>,
}

impl<'b> Level<'b> {
    pub fn load(record: Expr<'b>) -> Self {
        let b = record.b;
        let triple = |ty, offset: usize| [0, 4, 8].map(|element| b.field(ty, record, offset + element));
        let [sample_pitch, row_pitch, layer_pitch] = triple(Type::I32, offset_of!(LevelRecord, pitch));
        Level {
            address: b.field(Type::I64, record, offset_of!(LevelRecord, address)),
            extent: triple(Type::I32, offset_of!(LevelRecord, extent)),
            float_extent: triple(Type::F32, offset_of!(LevelRecord, float_extent)),
            sample_pitch,
            row_pitch,
            layer_pitch,
        }
    }

    /// Of the block at column, row and layer. The column is added last, so that neighbours share the rest.
    pub fn offset(&self, format: &FormatInfo, [x, y, layer]: [Expr<'b>; 3]) -> Expr<'b> {
        layer * self.layer_pitch + y * self.row_pitch + x * format.bytes
    }
}

#[derive(Clone, Copy)]
pub struct Source<'b> {
    pub level: Level<'b>,
    /// The format of the words that loads give. It is never a compressed one.
    pub format: FormatInfo,
    /// Set when memory holds blocks of this format, which each load decodes.
    pub compressed: Option<Format>,
    /// False when `format` has an alpha that the image's own format lacks.
    pub has_alpha: bool,
    pub flags: AccessFlags,
    /// Where it is false, loads give zero words.
    pub guard: Expr<'b>,
}

impl<'b> Source<'b> {
    pub fn new(level: Level<'b>, view: &ViewState) -> Self {
        Source {
            level,
            format: *view.format.decoded().unwrap_or(view.format),
            compressed: Some(view.format).filter(|format| format.is_compressed() && !view.is_decoded),
            has_alpha: view.format.has_channel(3),
            flags: AccessFlags::CONSTANT | AccessFlags::SAFE,
            guard: level.address.b.bool(true),
        }
    }

    pub fn builder(&self) -> &'b Builder {
        self.guard.b
    }

    pub fn has_channel(&self, channel: usize) -> bool {
        self.format.has_channel(channel) && (channel < 3 || self.has_alpha)
    }

    /// Whole words from `offset` on: they load faster than bytes, and memory is padded for it.
    pub fn load_words(&self, offset: Expr<'b>, count: usize) -> Values<'b> {
        let load = |word| self.builder().load(Type::I32, self.flags, self.level.address, offset + 4 * word, self.guard);
        (0..count).map(load).collect()
    }

    pub fn load(&self, at: [Expr<'b>; 3]) -> Values<'b> {
        match self.compressed {
            Some(format) => super::decode::texel(self, format, at),
            None => self.load_words(self.level.offset(&self.format, at), self.format.words()),
        }
    }

    /// Whether [`Self::load_pair`] works and pays.
    pub fn loads_pairs(&self) -> bool {
        self.compressed.is_none() && matches!(self.format.bytes, 1 | 2 | 4 | 8 | 12 | 16)
    }

    /// A texel and whatever follows it in memory, with one access for each lane.
    pub fn load_pair(&self, at: [Expr<'b>; 3]) -> [Values<'b>; 2] {
        let bytes = self.format.bytes;
        let words = self.load_words(self.level.offset(&self.format, at), bytes.div_ceil(2) as usize);
        match words[..] {
            [both] => [both, both >> (8 * bytes)].map(|word| Values::from_slice(&[word])),
            _ => [&words[..words.len() / 2], &words[words.len() / 2..]].map(Values::from_slice),
        }
    }

    pub fn unpack(&self, words: &[Expr<'b>]) -> Components<'b> {
        let mut components = texel::unpack(&self.format, words);
        if !self.has_alpha && self.format.has_channel(3) {
            components[3] = texel::missing_component(self.builder(), &self.format, 3);
        }
        components
    }
}
