//! Stores, from the quickest form that their offsets, guard and mask allow.

use cranelift_codegen::ir::types::{I32, I32X4};
use cranelift_codegen::ir::{self as clif, Block, InstBuilder};

use super::guard::Strided;
use super::rows::Spilled;
use super::{Emitter, Regs};
use crate::ir::variance::Certainty;
use crate::ir::{AccessFlags, LANES, Op, Value};
use crate::jit::Note;
use crate::jit::analysis::access::{Group, Member, Term};

impl Emitter<'_> {
    fn stored(&self, member: &Member) -> Value {
        self.function.args(member.value)[3]
    }

    pub fn store(&mut self, group: &Group) {
        let (shape, span) = (self.offset_shape(group), group.span());
        let uniform = |member: &Member| self.variance.is_uniform(self.stored(member));
        if shape.is_uniform()
            && group.members.iter().all(uniform)
            && group.terms().all(|term| self.is_uniform_term(term))
        {
            return self.store_uniform(group);
        }
        let gapless = group.members.iter().map(|member| member.bytes).sum::<i32>() == span;
        let in_words = span % 4 == 0 && shape.stride.abs() >= span;
        if shape.certainty != Certainty::Varying && gapless && (in_words || (span < 3 && shape.stride == span)) {
            return self.store_strided(group);
        }
        if !shape.is_uniform() {
            self.note(Note::Scatter);
        }
        group.by_guard().for_each(|part| self.scatter(&part, false));
    }

    fn store_uniform(&mut self, group: &Group) {
        let (done, scope) = (group.terms().next().map(|_| self.s.b.create_block()), self.definitions.scope());
        if let Some(done) = done {
            self.require(group.terms(), None, done);
        }
        let at = self.strided(group, None).lane(0);
        for member in &group.members {
            let bits = self.scalar_bits(self.stored(member));
            self.s.store_int(member.bytes, bits, at.plus(member.displacement));
        }
        if let Some(done) = done {
            self.s.b.ins().jump(done, &[]);
            self.definitions.leave(scope);
            self.enter(done);
        }
    }

    fn store_strided(&mut self, group: &Group) {
        let (shape, terms) = (self.offset_shape(group), group.terms().collect::<Vec<_>>());
        let words = self.window_words(group);
        // In memory of our own, inactive lanes can write back what they find.
        let blends = group.flags.contains(AccessFlags::OWNED | AccessFlags::SAFE) && self.is_one_row_of_words(group);
        let must_be_full = self.mask.clone().filter(|_| !blends);
        let write = |e: &mut Self, otherwise: Option<Block>| {
            let strided = e.strided(group, otherwise);
            if let Some(otherwise) = otherwise {
                e.require(terms.iter().copied(), must_be_full.clone(), otherwise);
            }
            match e.mask.clone() {
                Some(mask) if blends => e.blend_into(group, &strided, &words[0], &mask),
                _ => e.write_strided(group, &strided, &words),
            }
            Vec::new()
        };
        if shape.is_exact() && terms.is_empty() && must_be_full.is_none() {
            write(self, None);
            return;
        }
        let cold =
            shape.is_exact() && must_be_full.is_none() && terms.iter().all(|term| matches!(term, Term::Below { .. }));
        let slow = |e: &mut Self| {
            if shape.is_exact() && e.can_mask(group) {
                e.store_masked(group, &words[0]);
            } else {
                group.by_guard().for_each(|part| e.scatter(&part, cold));
            }
            Vec::new()
        };
        self.quick_or_slow(cold, |e, otherwise| write(e, Some(otherwise)), slow);
    }

    fn is_one_row_of_words(&self, group: &Group) -> bool {
        let shape = self.offset_shape(group);
        shape.stride == 4 && group.span() == 4 && shape.row_lanes() >= self.s.width.lanes()
    }

    /// The words that the members make up, each for all parts.
    fn window_words(&mut self, group: &Group) -> Vec<Regs> {
        let mut words = vec![Regs::new(); (group.span() as usize).div_ceil(4)];
        for member in &group.members {
            let position = (member.displacement - group.start()) as usize;
            for (index, mut word) in (position / 4..).zip(self.words(self.stored(member), true)) {
                if member.bytes < 4 && group.members.len() > 1 {
                    let source = |byte: u8| {
                        Some(byte.wrapping_sub(position as u8 % 4)).filter(|&from| i32::from(from) < member.bytes)
                    };
                    let place = Op::ShuffleBytes([0, 1, 2, 3].map(|byte| source(byte).unwrap_or(u8::MAX)));
                    word = self.each_part(|e, part| {
                        let placed = e.s.apply(place, I32X4, word[part], word[part]);
                        words[index].get(part).map_or(placed, |&others| e.s.or(others, placed))
                    });
                }
                words[index] = word;
            }
        }
        words
    }

    fn blend_into(&mut self, group: &Group, strided: &Strided, word: &Regs, mask: &Regs) {
        for part in 0..self.parts() {
            let at = strided.lane(part * self.s.width.lanes()).plus(group.start());
            let found = self.s.load(I32X4, at);
            let blended = self.s.select(mask[part], word[part], found);
            self.s.store(blended, at);
        }
    }

    fn write_strided(&mut self, group: &Group, strided: &Strided, words: &[Regs]) {
        let (span, contiguous) = (group.span(), strided.shape.stride == group.span());
        for (part, first) in (0..LANES).step_by(self.s.width.lanes()).enumerate() {
            let at = |lane: usize| strided.lane(first + lane).plus(group.start());
            let word = |index: usize| words[index.min(words.len() - 1)][part];
            // Registers whose quads each start with the bytes of this many lanes.
            let (registers, lanes): (Regs, usize) = match span {
                _ if self.is_one_row_of_words(group) => {
                    self.s.store(word(0), at(0));
                    continue;
                }
                1 | 2 => (smallvec::smallvec![self.s.pack_quads(word(0), span as u8)], 4),
                4 if contiguous => (smallvec::smallvec![word(0)], 4),
                8 if contiguous => (self.s.join_words(word(0), word(1)).into_iter().collect(), 2),
                _ => (self.s.transpose([0, 1, 2, 3].map(word)).into(), 1),
            };
            for quad in 0..self.s.width.quads() {
                for (index, &register) in registers.iter().enumerate() {
                    let front = self.s.quad(register, quad);
                    self.s.store_front(span * lanes as i32, front, at(4 * quad + index * lanes));
                }
            }
        }
    }

    pub fn writing_lanes(&mut self, group: &Group) -> Option<Regs> {
        let allowed = self.lanes_where(&group.members[0].terms);
        self.intersect(allowed, self.mask.clone())
    }

    fn store_masked(&mut self, group: &Group, word: &Regs) {
        let (strided, mask) =
            (self.strided(group, None), self.writing_lanes(group).unwrap_or_else(|| self.active_lanes()));
        for part in 0..self.parts() {
            self.s.masked_store(mask[part], word[part], strided.lane(part * self.s.width.lanes()).plus(group.start()));
        }
    }

    /// Takes row 0.
    pub fn spill_offsets(&mut self, group: &Group) -> Spilled {
        match group.root {
            Some(root) => self.spill(root, &mut 0),
            None => Spilled::Uniform(self.s.int(I32, 0)),
        }
    }

    /// The path that always works, for members under one guard.
    fn scatter(&mut self, group: &Group, cold: bool) {
        let (base, offsets, mut next_row) = (self.base(group), self.spill_offsets(group), 1);
        let values: Vec<Spilled> =
            group.members.iter().map(|member| self.spill(self.stored(member), &mut next_row)).collect();
        let mask = self.writing_lanes(group);
        let write = |e: &mut Self, lane: clif::Value| {
            let at = e.lane_address(base, offsets, lane);
            for (member, &value) in group.members.iter().zip(&values) {
                let bits = e.read_lane(value, lane);
                e.s.store_int(member.bytes, bits, at.plus(member.displacement));
            }
        };
        if self.offset_shape(group).certainty == Certainty::Varying && group.members.len() == 1 {
            self.for_each_lane_unrolled(mask.as_ref(), write);
        } else {
            self.for_each_lane(mask.as_ref(), cold, write);
        }
    }
}
