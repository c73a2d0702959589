//! How the emitter asks for instructions that CLIF cannot express.
//!
//! It emits a stand-in, the *carrier*, that has the right number of register operands, and gives it a source location
//! of its own. Cranelift allocates the registers and reports where the location's code lies, and the widening pass puts
//! the real instruction there. Carriers that touch memory find their address in the pinned register.

use cranelift_codegen::CompiledCode;
use rustc_hash::FxHashMap;

use crate::ir::{LANES, Location};

/// For three-input logic, the truth table of each operand alone.
pub const OPERAND_TABLES: [u8; 3] = [0xf0, 0xcc, 0xaa];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carrier {
    /// `(values, amounts)`
    ShiftLeft32,
    ShiftRight32,
    ShiftRightSigned32,
    ShiftLeft64,
    ShiftRight64,
    /// The 64-bit products of the even 32-bit lanes.
    MultiplyEven,
    MultiplyEvenSigned,
    MultiplyHigh16,
    Dot16,
    /// `(indices, values)`, across the whole register.
    Permute,
    /// `(values, quad)`
    InsertQuad(u8),
    ExtractQuad(u8),
    Broadcast64,
    RoundToInt,
    /// To and from half floats that are packed into the register's low half.
    FloatToHalf,
    HalfToFloat,
    /// Moves each of those to the low end of its lane.
    SpreadHalves,
    /// Rides on `fma`, whose first operand shares the result's register. With `accumulates`, that one is the addend.
    Fma {
        accumulates: bool,
        negates_product: bool,
        negates_addend: bool,
    },
    /// These ride on a load or store, and use its address.
    LoadQuad,
    LoadBroadcast,
    LoadBytes,
    LoadHalves,
    StoreQuad,
    /// Rides on a scalar store.
    Prefetch {
        to_write: bool,
    },
    /// `(offsets, mask)`, with a displacement.
    Gather(i32),
    /// `(offsets)` on all lanes.
    GatherAll(i32),
    /// `(mask)`
    MaskedLoad(i32),
    /// `(mask, values)`. Its result is rubbish, for a `Discard` to keep it alive.
    MaskedStore(i32),
    Discard,
    // The rest exist only at 512 bits.
    /// To the left.
    Rotate(u8),
    /// The opposite of `SpreadHalves`.
    PackHalves,
    MultiplyLongs,
    UnsignedToFloat,
    CompareInts {
        unsigned: bool,
        relation: Relation,
    },
    /// Any bitwise function of three operands, by its truth table.
    Logic(u8),
    /// `(indices, first, second)`, across both registers.
    PermuteTwo,
    /// `(values, mask, offsets)`, with a result like `MaskedStore`'s.
    Scatter(i32),
}

/// As the instruction numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Less = 1,
    AtMost = 2,
    Differs = 4,
}

/// What a CLIF source location stands for.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub location: Location,
    pub carrier: Option<Carrier>,
}

/// What the emitter leaves for the widening pass beside the CLIF.
#[derive(Default)]
pub struct Annotations {
    pub sites: Vec<Site>,
    /// Constants whose quads differ. In CLIF each is a 128-bit `stand_in`.
    constants: Vec<[u32; LANES]>,
    constant_indices: FxHashMap<[u32; LANES], usize>,
}

impl Annotations {
    /// No real constant looks like this: they repeat after 64 bits or hold byte indices.
    const MARK: [u32; 3] = [0x6e61_7243, 0x7069_7065, 0x6469_5765];

    /// Finds the site that the instruction at an offset came from. The offsets asked for must not fall.
    pub fn site_finder(&self, code: &CompiledCode) -> impl FnMut(u32) -> Option<Site> {
        let mut ranges = code.buffer.get_srclocs_sorted().iter().peekable();
        move |offset| {
            while ranges.next_if(|range| range.end <= offset).is_some() {}
            let range = ranges.peek().filter(|range| range.start <= offset)?;
            self.sites.get(range.loc.bits() as usize).copied()
        }
    }

    pub fn stand_in(&mut self, words: &[u32]) -> [u32; 4] {
        let constant = std::array::from_fn(|lane| words[lane % words.len()]);
        let index = *self.constant_indices.entry(constant).or_insert_with(|| {
            self.constants.push(constant);
            self.constants.len() - 1
        });
        let [a, b, c] = Self::MARK;
        [a, b, c, index as u32]
    }

    pub fn widen_constant(&self, quad: [u32; 4]) -> [u32; LANES] {
        let marked = self.constants.get(quad[3] as usize).filter(|_| quad[..3] == Self::MARK);
        marked.copied().unwrap_or_else(|| std::array::from_fn(|lane| quad[lane % 4]))
    }
}
