//! Loads and stores of registers, quads and scalars. None needs alignment.

use cranelift_codegen::ir::types::{I8, I8X16, I16, I16X8, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Opcode, Type, Value};

use super::{Carrier, Simd};
use crate::jit::analysis::access::UNIFORM_WINDOW_BYTES;

const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

/// What a load reads in place of memory that its guard forbids.
static ZEROS: [u8; UNIFORM_WINDOW_BYTES as usize] = [0; _];

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Value,
    pub offset: i32,
}

impl Address {
    pub fn plus(self, bytes: i32) -> Self {
        Self { offset: self.offset + bytes, ..self }
    }
}

impl Simd<'_> {
    /// `at` plus a signed 32-bit or a 64-bit scalar.
    pub fn index(&mut self, at: Address, bytes: Value) -> Address {
        if let Some(bytes) = self.small_constant(bytes) {
            return at.plus(bytes);
        }
        let key = (self.b.current_block(), bytes);
        let bytes = match self.type_of(bytes) {
            I64 => bytes,
            _ => *self.extended.entry(key).or_insert_with(|| self.b.ins().sextend(I64, bytes)),
        };
        Address { base: self.b.ins().iadd(at.base, bytes), ..at }
    }

    /// A base from which a window of zeros lies at `offset`.
    pub fn zeros(&mut self, offset: i32) -> Value {
        self.int(I64, ZEROS.as_ptr() as i64 - i64::from(offset))
    }

    /// `at` if the scalar `allowed` holds, and else a window of zeros.
    pub fn or_zeros(&mut self, allowed: Value, at: Address) -> Address {
        let zeros = self.zeros(at.offset);
        Address { base: self.b.ins().select(allowed, at.base, zeros), ..at }
    }

    pub fn pointer(&mut self, at: Address) -> Value {
        self.b.ins().iadd_imm_s(at.base, i64::from(at.offset))
    }

    /// A scalar, or a whole register for a vector type.
    pub fn load(&mut self, ty: Type, at: Address) -> Value {
        // The cast keeps Cranelift from folding the load into a carrier and changing the order of its operands.
        let loaded = self.b.ins().load(if ty.is_vector() { I16X8 } else { ty }, FLAGS, at.base, at.offset);
        self.cast(loaded, ty)
    }

    /// An integer of this many bytes, extended with zeros to at least 32 bits.
    pub fn load_int(&mut self, bytes: i32, at: Address) -> Value {
        match bytes {
            1 => self.b.ins().uload8(I32, FLAGS, at.base, at.offset),
            2 => self.b.ins().uload16(I32, FLAGS, at.base, at.offset),
            _ => self.load(if bytes == 4 { I32 } else { I64 }, at),
        }
    }

    /// A signed 32-bit integer, extended to the size of an address.
    pub fn load_offset(&mut self, at: Address) -> Value {
        self.b.ins().sload32(FLAGS, at.base, at.offset)
    }

    pub fn store(&mut self, value: Value, at: Address) {
        self.b.ins().store(FLAGS, value, at.base, at.offset);
    }

    /// The low bytes of an integer.
    pub fn store_int(&mut self, bytes: i32, value: Value, at: Address) {
        let value = if bytes < 4 { self.b.ins().ireduce(if bytes == 1 { I8 } else { I16 }, value) } else { value };
        self.store(value, at);
    }

    fn carry_load(&mut self, carrier: Carrier, at: Address) -> Value {
        self.carried(carrier, |b| b.ins().uload16x4(FLAGS, at.base, at.offset))
    }

    /// The word at `at` on every lane.
    pub fn load_broadcast(&mut self, at: Address) -> Value {
        if self.widens() {
            return self.carry_load(Carrier::LoadBroadcast, at);
        }
        let word = self.load(I32, at);
        self.splat(word)
    }

    /// Sixteen bytes, as the first quad.
    pub fn load_quad(&mut self, at: Address) -> Value {
        if self.widens() { self.carry_load(Carrier::LoadQuad, at) } else { self.load(I32X4, at) }
    }

    /// Exactly 4, 8, 12 or 16 bytes, at the start of the first quad.
    pub fn load_front(&mut self, bytes: i32, at: Address) -> Value {
        match bytes {
            4 => self.load_broadcast(at),
            8 => {
                let pair = self.load(I64, at);
                self.b.ins().scalar_to_vector(I64X2, pair)
            }
            12 => {
                let (pair, third) = (self.load_front(8, at), self.load_front(4, at.plus(8)));
                self.shuffle(pair, third, [0, 1, 4, 5])
            }
            _ => self.load_quad(at),
        }
    }

    /// A register's lanes from consecutive integers of 1, 2 or 4 bytes.
    pub fn load_lanes(&mut self, bytes: i32, at: Address) -> Value {
        match (bytes, self.widens()) {
            (1, true) => self.carry_load(Carrier::LoadBytes, at),
            (2, true) => self.carry_load(Carrier::LoadHalves, at),
            (1 | 2, false) => self.load_quad_of_lanes(bytes, at),
            _ => self.load(I32X4, at),
        }
    }

    /// The same for the first quad alone.
    pub fn load_quad_of_lanes(&mut self, bytes: i32, at: Address) -> Value {
        if bytes == 4 {
            return self.load_quad(at);
        }
        let packed = self.load_int(4 * bytes, at);
        let packed = self.splat(packed);
        let size = bytes as u8;
        self.shuffle_bytes(
            packed,
            std::array::from_fn(|i| if i as u8 % 4 < size { i as u8 / 4 * size + i as u8 % 4 } else { u8::MAX }),
        )
    }

    /// The first 4, 8, 12 or 16 bytes of a register.
    pub fn store_front(&mut self, bytes: i32, x: Value, at: Address) {
        if bytes == 16 {
            let x = self.cast(x, I8X16);
            self.carried_if_wide(Carrier::StoreQuad, x, at);
            return;
        }
        let front = self.lane(x, if bytes == 4 { I32 } else { I64 }, 0);
        self.store(front, at);
        if bytes == 12 {
            let third = self.lane(x, I32, 2);
            self.store(third, at.plus(8));
        }
    }

    /// Asks for the cache line at any address. It does nothing where there is no widening.
    pub fn prefetch(&mut self, at: Address, to_write: bool) {
        if self.widens() {
            let unused = self.int(I32, 0);
            self.carried(Carrier::Prefetch { to_write }, |b| b.ins().store(FLAGS, unused, at.base, at.offset));
        }
    }

    fn carried_if_wide(&mut self, carrier: Carrier, x: Value, at: Address) {
        if self.widens() {
            self.carried(carrier, |b| b.ins().store(FLAGS, x, at.base, at.offset));
        } else {
            self.store(x, at);
        }
    }

    /// For each lane, the integer of `bytes` at `at` plus its offset; zero where `mask` is clear. Where there is
    /// widening, `bytes` is 4.
    pub fn gather(&mut self, bytes: i32, at: Address, offsets: Value, mask: Option<Value>) -> Value {
        if self.widens() {
            self.b.ins().set_pinned_reg(at.base);
            return match mask {
                Some(mask) => self.carry_binary(Carrier::Gather(at.offset), offsets, mask),
                None => self.carry_unary(Carrier::GatherAll(at.offset), offsets),
            };
        }
        (0..4).fold(self.words(0), |result, lane| {
            let offset = self.lane(offsets, I32, lane);
            let mut address = self.index(at, offset);
            if let Some(mask) = mask {
                let allowed = self.lane(mask, I32, lane);
                address = self.or_zeros(allowed, address);
            }
            let word = self.load_int(bytes, address);
            self.b.ins().insertlane(result, word, lane)
        })
    }

    /// Only where there is widening.
    pub fn masked_load(&mut self, mask: Value, at: Address) -> Value {
        self.b.ins().set_pinned_reg(at.base);
        self.carry_unary(Carrier::MaskedLoad(at.offset), mask)
    }

    /// Only where there is widening.
    pub fn masked_store(&mut self, mask: Value, x: Value, at: Address) {
        self.b.ins().set_pinned_reg(at.base);
        let rubbish = self.carry_binary(Carrier::MaskedStore(at.offset), mask, x);
        self.carried_if_wide(Carrier::Discard, rubbish, at);
    }

    /// Only with AVX-512. Where lanes share an offset, the last one's word stays.
    pub fn scatter(&mut self, mask: Value, x: Value, at: Address, offsets: Value) {
        self.b.ins().set_pinned_reg(at.base);
        let rubbish = self.carry_ternary(Carrier::Scatter(at.offset), [x, mask, offsets]);
        self.carried_if_wide(Carrier::Discard, rubbish, at);
    }

    /// Combines registers with a bitwise op.
    pub fn combine(&mut self, opcode: Opcode, registers: &[Value]) -> Value {
        registers[1..].iter().fold(registers[0], |all, &next| self.binary(opcode, I32X4, all, next))
    }
}
