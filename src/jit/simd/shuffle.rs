//! Moving lanes about. A 64-bit value takes two registers for each 32-bit one: within each quad, the first holds lanes
//! 0 and 1 and the second lanes 2 and 3, so that changing size never crosses a quad.

use cranelift_codegen::ir::types::{F32X4, F64X2, I8X16, I32X4};
use cranelift_codegen::ir::{ConstantData, InstBuilder, Opcode, Value};

use super::{Carrier, Simd};
use crate::ir::{LANES, Op};
use crate::jit::Width;
use crate::jit::target::IS_X86;

impl Simd<'_> {
    /// Within each quad: lanes 0 to 3 come from `x`, and 4 to 7 from `y`.
    pub fn shuffle(&mut self, x: Value, y: Value, lanes: [u8; 4]) -> Value {
        let bytes: [u8; 16] = std::array::from_fn(|byte| lanes[byte / 4] * 4 + byte as u8 % 4);
        let pattern = self.b.func.dfg.immediates.push(ConstantData::from(&bytes[..]));
        let (x, y) = (self.cast(x, I8X16), self.cast(y, I8X16));
        self.b.ins().shuffle(x, y, pattern)
    }

    /// Within each quad. An index above 15 gives zero.
    pub fn shuffle_bytes(&mut self, x: Value, bytes: [u8; 16]) -> Value {
        let pattern =
            self.constant(I8X16, &bytemuck::cast::<_, [u32; 4]>(bytes.map(|i| if i < 16 { i } else { 0x80 })));
        let x = self.cast(x, I8X16);
        if IS_X86 { self.b.ins().x86_pshufb(x, pattern) } else { self.b.ins().swizzle(x, pattern) }
    }

    /// Moves the low `bytes` of each lane to the start of its quad.
    pub fn pack_quads(&mut self, x: Value, bytes: u8) -> Value {
        self.shuffle_bytes(x, std::array::from_fn(|i| i as u8 / bytes * 4 + i as u8 % bytes))
    }

    pub fn join_words(&mut self, low: Value, high: Value) -> [Value; 2] {
        [self.shuffle(low, high, [0, 4, 1, 5]), self.shuffle(low, high, [2, 6, 3, 7])]
    }

    /// Word 0 is the low one.
    pub fn word_of(&mut self, [first, second]: [Value; 2], word: u8) -> Value {
        self.shuffle(first, second, [0, 2, 4, 6].map(|lane| lane + word))
    }

    /// Within each quad. Cranelift drops the shuffles of results that are not used.
    pub fn transpose(&mut self, rows: [Value; 4]) -> [Value; 4] {
        let (top, bottom) = (self.join_words(rows[0], rows[1]), self.join_words(rows[2], rows[3]));
        self.join_pairs(top, bottom)
    }

    /// The second half of a transposition.
    pub fn join_pairs(&mut self, top: [Value; 2], bottom: [Value; 2]) -> [Value; 4] {
        std::array::from_fn(|i| {
            self.shuffle(top[i / 2], bottom[i / 2], if i % 2 == 0 { [0, 1, 4, 5] } else { [2, 3, 6, 7] })
        })
    }

    /// Lane `i` gets lane `sources[i]`, from anywhere in the register.
    pub fn permute(&mut self, x: Value, sources: &[u32]) -> Value {
        let repeats = |(lane, &source): (usize, &u32)| source == sources[lane % 4] % 4 + (lane as u32 & !3);
        match std::array::from_fn(|lane| sources[lane] as u8) {
            _ if !sources.iter().enumerate().all(repeats) => {
                let indices = self.constant(I32X4, sources);
                self.permute_by(x, indices)
            }
            [0, 1, 2, 3] => x,
            pattern => self.shuffle(x, x, pattern),
        }
    }

    /// Indices count modulo the register's lanes.
    pub fn permute_by(&mut self, x: Value, indices: Value) -> Value {
        if self.widens() {
            return self.carry_binary(Carrier::Permute, indices, x);
        }
        let [low_bits, to_bytes, byte_numbers] = [3, 0x0404_0404, 0x0302_0100].map(|word| self.words(word));
        let lanes = self.and(indices, low_bits);
        let first_bytes = self.binary(Opcode::Imul, I32X4, lanes, to_bytes);
        let bytes = self.add(first_bytes, byte_numbers);
        self.binary(Opcode::Swizzle, I8X16, x, bytes)
    }

    /// Only with AVX-512. `source` gives each lane's place among the lanes of both registers.
    fn permute_two(&mut self, [first, second]: [Value; 2], source: impl Fn(usize) -> usize) -> Value {
        let indices = self.constant(I32X4, &std::array::from_fn::<_, LANES, _>(|lane| source(lane) as u32));
        self.carry_ternary(Carrier::PermuteTwo, [indices, first, second])
    }

    /// The word at each lane's byte offset in the registers, laid end to end. Only where there is widening.
    pub fn look_up(&mut self, registers: &[Value], offsets: Value) -> Value {
        let indices = self.shift(Op::UShr, I32X4, offsets, 2);
        let at_once = if self.has_avx512() { 2 } else { 1 };
        let pick = |some: &[Value]| match *some {
            [first, second] => self.carry_ternary(Carrier::PermuteTwo, [indices, first, second]),
            _ => self.permute_by(some[0], indices),
        };
        let candidates = registers.chunks(at_once).map(pick).collect();
        self.choose(candidates, indices, (at_once * self.width.lanes()).ilog2())
    }

    /// On each lane, the candidate that its index names, from `bit` upwards.
    pub fn choose(&mut self, mut candidates: Vec<Value>, indices: Value, mut bit: u32) -> Value {
        while candidates.len() > 1 {
            let at_top = self.shift(Op::Shl, I32X4, indices, 31 - bit);
            let is_odd = self.sign_mask(I32X4, at_top);
            candidates = candidates.chunks(2).map(|pair| self.select(is_odd, pair[pair.len() - 1], pair[0])).collect();
            bit += 1;
        }
        candidates[0]
    }

    /// Only with AVX-512. From registers of consecutive records of two or four words, a register for each word.
    pub fn split_records(&mut self, records: &[Value]) -> Vec<Value> {
        let count = records.len();
        (0..count.ilog2()).fold(records.to_vec(), |registers, _| {
            let places = (0..2).flat_map(|odd| registers.as_chunks().0.iter().map(move |&pair| (pair, odd)));
            places.map(|(pair, odd)| self.permute_two(pair, |lane| 2 * lane + odd)).collect()
        })
    }

    /// The inverse of [`Self::split_records`].
    pub fn join_records(&mut self, words: &[Value]) -> Vec<Value> {
        let count = words.len();
        (0..count.ilog2()).fold(words.to_vec(), |registers, _| {
            let zipped = |index: usize| {
                let pair = [registers[index / 2], registers[(count + index) / 2]];
                self.permute_two(pair, |lane| lane % 2 * LANES + (index % 2 * LANES + lane) / 2)
            };
            (0..count).map(zipped).collect()
        })
    }

    /// Takes `then` on the lanes that `choose` picks.
    pub fn merge(&mut self, then: Value, otherwise: Value, choose: impl Fn(usize) -> bool) -> Value {
        let mask = self.constant_mask(choose);
        self.select(mask, then, otherwise)
    }

    pub fn constant_mask(&mut self, choose: impl Fn(usize) -> bool) -> Value {
        let mask: Vec<u32> = (0..self.width.lanes()).map(|lane| if choose(lane) { u32::MAX } else { 0 }).collect();
        self.constant(I32X4, &mask)
    }

    /// Each lane that has a place gets that lane of that register. `None` if none has.
    pub fn arrange(&mut self, registers: &[Value], places: &[Option<(usize, usize)>]) -> Option<Value> {
        let from = |register: usize, lane: usize| places[lane].filter(|place| place.0 == register).map(|place| place.1);
        let mut used =
            (0..registers.len()).filter(|&register| (0..places.len()).any(|lane| from(register, lane).is_some()));
        let sources =
            |register| (0..places.len()).map(|lane| from(register, lane).unwrap_or(lane) as u32).collect::<Vec<_>>();
        let first = used.next()?;
        // The first register's lanes are put in order together with the second's.
        let (mut result, mut order) = (registers[first], sources(first));
        for next in used {
            result = if self.has_avx512() {
                let source = |lane| from(next, lane).map_or(order[lane] as usize, |source| LANES + source);
                self.permute_two([result, registers[next]], source)
            } else {
                let (earlier, moved) = (self.permute(result, &order), self.permute(registers[next], &sources(next)));
                self.merge(moved, earlier, |lane| from(next, lane).is_some())
            };
            order = (0..places.len() as u32).collect();
        }
        Some(self.permute(result, &order))
    }

    /// That quad, as the first of the result.
    pub fn quad(&mut self, x: Value, quad: usize) -> Value {
        if quad == 0 { x } else { self.carry_unary(Carrier::ExtractQuad(quad as u8), x) }
    }

    /// A register of the first quads of what `quad` gives.
    pub fn join_quads(&mut self, mut quad: impl FnMut(&mut Self, usize) -> Value) -> Value {
        (1..self.width.quads()).fold(quad(self, 0), |joined, index| {
            let next = quad(self, index);
            self.carry_binary(Carrier::InsertQuad(index as u8), joined, next)
        })
    }

    /// Packs lanes `first` and `first + 1` of each quad into the register's low half.
    fn gather_pairs(&mut self, x: Value, first: u32) -> Value {
        let lanes = self.width.lanes() as u32;
        self.permute(x, &(0..lanes).map(|lane| (lane / 2 * 4 + lane % 2 + first) % lanes).collect::<Vec<_>>())
    }

    pub fn floats_to_doubles(&mut self, x: Value) -> [Value; 2] {
        [0, 2].map(|first| {
            let pairs = self.gather_pairs(x, first);
            self.unary(Opcode::FvpromoteLow, F64X2, F32X4, pairs)
        })
    }

    pub fn doubles_to_floats(&mut self, doubles: [Value; 2]) -> Value {
        let spread: Vec<u32> = (0..self.width.lanes() as u32).map(|lane| lane / 4 * 2 + lane % 2).collect();
        let [first, second] = doubles.map(|doubles| {
            let packed = self.unary(Opcode::Fvdemote, F32X4, F64X2, doubles);
            self.permute(packed, &spread)
        });
        self.shuffle(first, second, [0, 1, 4, 5])
    }

    /// Every lane's low half, and then every lane's high half.
    fn sort_halves(&mut self, words: Value) -> Value {
        let key = (self.b.current_block(), words);
        if let Some(&sorted) = self.sorted_halves.get(&key) {
            return sorted;
        }
        let in_quads = self.shuffle_bytes(words, [0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15]);
        let half = self.width.lanes() as u32 / 2;
        let sources: Vec<u32> = (0..2 * half).map(|lane| lane % half / 2 * 4 + lane % 2 + lane / half * 2).collect();
        let sorted = self.permute(in_quads, &sources);
        self.sorted_halves.insert(key, sorted);
        sorted
    }

    /// Only where there is widening.
    pub fn halves_to_floats(&mut self, x: Value) -> Value {
        let packed = match self.unrounded.get(&x) {
            Some(&floats) => self.carry_unary(Carrier::FloatToHalf, floats),
            None if self.width == Width::W512 => self.carry_unary(Carrier::PackHalves, x),
            None => match self.high_halves.get(&x) {
                Some(&words) => {
                    let sorted = self.sort_halves(words);
                    self.quad(sorted, 1)
                }
                _ => self.sort_halves(x),
            },
        };
        self.carry_unary(Carrier::HalfToFloat, packed)
    }

    /// Only where there is widening.
    pub fn floats_to_halves(&mut self, x: Value) -> Value {
        let settled = self.settle_nan(F32X4, x);
        let packed = self.carry_unary(Carrier::FloatToHalf, settled);
        let halves = self.carry_unary(Carrier::SpreadHalves, packed);
        self.unrounded.insert(halves, x);
        halves
    }
}
