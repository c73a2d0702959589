//! Where each IR value lives.
//!
//! A value of exact shape is a scalar for each row, and is spread over the lanes when a vector op wants it. A uniform
//! float is one register with the value on every lane. Anything else is a register for each part of the subgroup, or two
//! if it has 64 bits. A `Bool` is 0 or 1 as a scalar, and a mask in a register.

use cranelift_codegen::ir::types::{I8, I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use smallvec::smallvec;

use super::cell::Cell;
use super::{Emitter, Regs};
use crate::ir::variance::Shape;
use crate::ir::{Type, Value};
use crate::jit::simd::Simd;

#[derive(Clone, Default)]
struct Definition {
    scalars: Regs,
    registers: Regs,
    piece: u32,
}

pub struct Definitions {
    all: Vec<Definition>,
    in_frame: Vec<Option<Cell>>,
    /// What was there before a value was spread or reloaded, which holds only in the code that this dominates.
    replaced: Vec<(Value, Definition)>,
}

#[derive(Clone, Copy)]
pub struct Scope(usize);

impl Definitions {
    pub fn new(count: usize) -> Self {
        Self { all: vec![Definition::default(); count], in_frame: Vec::new(), replaced: Vec::new() }
    }

    pub fn scope(&self) -> Scope {
        Scope(self.replaced.len())
    }

    pub fn leave(&mut self, scope: Scope) {
        for (value, before) in self.replaced.drain(scope.0.min(self.replaced.len())..).rev() {
            self.all[value.index()] = before;
        }
    }

    fn amend(&mut self, value: Value) -> &mut Definition {
        self.replaced.push((value, self.all[value.index()].clone()));
        &mut self.all[value.index()]
    }
}

pub fn scalar_type(ty: Type) -> clif::Type {
    match ty.bits() {
        1 => I8,
        64 => I64,
        _ => I32,
    }
}

/// The registers for each part.
pub fn halves(ty: Type) -> usize {
    if ty.bits() == 64 { 2 } else { 1 }
}

impl Emitter<'_> {
    pub fn shape(&self, value: Value) -> Shape {
        self.variance.shape(value)
    }

    pub fn is_scalar(&self, value: Value) -> bool {
        self.shape(value).is_exact() && !self.function.ty(value).is_float()
    }

    /// The type and number of the machine values that `self.define(value, ..)` takes.
    pub fn layout(&self, value: Value) -> (clif::Type, usize) {
        let (ty, shape) = (self.function.ty(value), self.shape(value));
        match () {
            _ if self.is_scalar(value) => (scalar_type(ty), shape.rows.into()),
            _ if shape.is_uniform() => (I32X4, 1),
            _ => (I32X4, self.parts() * halves(ty)),
        }
    }

    /// `value` in the layout of `like`, whose shape is no better.
    pub fn laid_out(&mut self, value: Value, like: Value) -> Regs {
        let count = self.layout(like).1;
        if self.is_scalar(like) {
            return (0..count).map(|row| self.row(value, row, count)).collect();
        }
        let settles = self.nans.settles_inputs(like);
        (0..count).map(|index| if settles { self.settled(value, index) } else { self.register(value, index) }).collect()
    }

    pub fn define_one(&mut self, value: Value, machine: clif::Value) {
        self.define(value, smallvec![machine]);
    }

    pub fn define(&mut self, value: Value, machine: Regs) {
        let used = self.uses[value];
        if used.outlives_barrier {
            let mut cell = self.new_cell(self.layout(value), true);
            self.write(&mut cell, &machine);
            self.definitions.in_frame.resize(self.function.len(), None);
            self.definitions.in_frame[value.index()] = Some(cell);
        }
        let mut definition = self.definition_of(value, machine, used.piece);
        if used.spread_early && definition.registers.is_empty() {
            definition.registers = self.spread(&definition.scalars, self.shape(value));
        }
        self.definitions.all[value.index()] = definition;
    }

    /// Adds one part's registers, and completes the definition with the last.
    pub fn define_part(&mut self, value: Value, registers: &[clif::Value]) {
        let count = self.layout(value).1;
        let definition = &mut self.definitions.all[value.index()];
        definition.registers.extend_from_slice(registers);
        definition.piece = self.uses[value].piece;
        if definition.registers.len() == count {
            let registers = std::mem::take(&mut definition.registers);
            self.define(value, registers);
        }
    }

    fn definition_of(&self, value: Value, machine: Regs, piece: u32) -> Definition {
        let (scalars, registers) = if self.is_scalar(value) { (machine, Regs::new()) } else { (Regs::new(), machine) };
        Definition { scalars, registers, piece }
    }

    fn definition(&mut self, value: Value) -> &Definition {
        let (defined_in, piece) = (self.definitions.all[value.index()].piece, self.uses[self.at].piece);
        if defined_in != 0 && defined_in != piece {
            let cell = self.definitions.in_frame[value.index()].clone().expect("a value that outlives a barrier");
            let machine = self.read(&cell);
            *self.definitions.amend(value) = self.definition_of(value, machine, piece);
        }
        &self.definitions.all[value.index()]
    }

    /// A uniform integer or `Bool`.
    pub fn scalar(&mut self, value: Value) -> clif::Value {
        self.row(value, 0, 1)
    }

    /// The value on the first lane of one of `rows` rows, of an integer or `Bool` of exact shape.
    pub fn row(&mut self, value: Value, row: usize, rows: usize) -> clif::Value {
        let lane = row * crate::ir::LANES / rows;
        if let Some(bits) =
            self.function.bits(value).or_else(|| self.variance.lanes(value).map(|lanes| lanes[lane].into()))
        {
            return self.s.int(scalar_type(self.function.ty(value)), bits as i64);
        }
        let shape = self.shape(value);
        let first = self.definition(value).scalars[lane / shape.row_lanes()];
        match i64::from(shape.stride) * (lane % shape.row_lanes()) as i64 {
            0 => first,
            step => self.s.b.ins().iadd_imm_s(first, step),
        }
    }

    /// `index` counts parts, or for a 64-bit value half parts.
    pub fn register(&mut self, value: Value, index: usize) -> clif::Value {
        let ty = self.function.ty(value);
        let word = |bits: u32| if ty == Type::Bool { bits.wrapping_neg() } else { bits };
        if let Some(bits) = self.function.bits(value) {
            return self.s.constant(Simd::vector_type(ty), &[word(bits as u32), (bits >> 32) as u32][..halves(ty)]);
        }
        if let Some(lanes) = self.variance.lanes(value) {
            let count = self.s.width.lanes();
            return self.s.constant(Simd::vector_type(ty), &lanes.map(word)[index * count..][..count]);
        }
        let shape = self.shape(value);
        if self.definition(value).registers.is_empty() {
            let scalars = self.definition(value).scalars.clone();
            self.definitions.amend(value).registers = self.spread(&scalars, shape);
        }
        self.definition(value).registers[if shape.is_uniform() { 0 } else { index }]
    }

    /// For code that sees a float's bits.
    pub fn settled(&mut self, value: Value, index: usize) -> clif::Value {
        let register = self.register(value, index);
        let ty = Simd::vector_type(self.function.ty(value));
        if self.nans.is_unsettled(value) { self.s.settle_nan(ty, register) } else { register }
    }

    /// A uniform value of any type, as an integer.
    pub fn scalar_bits(&mut self, value: Value) -> clif::Value {
        if self.is_scalar(value) || value.is_constant() {
            return self.scalar(value);
        }
        let register = self.settled(value, 0);
        self.s.lane(register, scalar_type(self.function.ty(value)), 0)
    }

    /// Defines a uniform value from the first lane of a register.
    pub fn define_from_first_lane(&mut self, value: Value, register: clif::Value) {
        let machine = match self.function.ty(value) {
            ty if ty.is_float() => register,
            Type::Bool => {
                let bits = self.s.lane_bits(register);
                let first = self.s.b.ins().band_imm_u(bits, 1);
                self.s.b.ins().ireduce(I8, first)
            }
            ty => self.s.lane(register, scalar_type(ty), 0),
        };
        self.define_one(value, machine);
    }

    /// Vectors from the first value of each row: one register for a uniform value, else one for each part.
    pub fn spread(&mut self, firsts: &[clif::Value], shape: Shape) -> Regs {
        let splat = |first: &clif::Value| {
            let is_bool = self.s.type_of(*first) == I8;
            let scalar = if is_bool { self.s.b.ins().bmask(I32, *first) } else { *first };
            self.s.splat(scalar)
        };
        let splats: Regs = firsts.iter().map(splat).collect();
        if shape.rows == 1 && shape.stride == 0 {
            return splats;
        }
        let (lanes, row_lanes) = (self.s.width.lanes(), shape.row_lanes());
        self.each_part(|e, part| {
            let first_row = part * lanes / row_lanes;
            let mut register = splats[first_row];
            for row in 1..lanes / row_lanes {
                register = e.s.merge(register, splats[first_row + row], |lane| lane < row * row_lanes);
            }
            if shape.stride == 0 {
                return register;
            }
            let step = |lane: usize| ((part * lanes + lane) % row_lanes) as i32 * shape.stride;
            let steps = e.s.constant(I32X4, &(0..lanes).map(|lane| step(lane) as u32).collect::<Vec<_>>());
            e.s.add(register, steps)
        })
    }

    /// A value's 32-bit words, the low ones first, each for all parts.
    pub fn words(&mut self, value: Value, settle: bool) -> smallvec::SmallVec<[Regs; 2]> {
        let register = |e: &mut Self, index| if settle { e.settled(value, index) } else { e.register(value, index) };
        if halves(self.function.ty(value)) == 1 {
            return smallvec![self.each_part(register)];
        }
        let pairs: Vec<_> = (0..self.parts()).map(|part| [0, 1].map(|half| register(self, 2 * part + half))).collect();
        (0..2).map(|word| self.each_part(|e, part| e.s.word_of(pairs[part], word))).collect()
    }

    /// The inverse of [`Self::words`].
    pub fn join_words(&mut self, words: &[Regs]) -> Regs {
        match words {
            [low, high] => (0..self.parts()).flat_map(|part| self.s.join_words(low[part], high[part])).collect(),
            _ => words[0].clone(),
        }
    }
}
