//! Stores, from the quickest form that their offsets, guard and mask allow.

use cranelift_codegen::ir::types::I32X4;
use cranelift_codegen::ir::{Block, InstBuilder};

use super::guard::Strided;
use super::{Emitter, Regs};
use crate::ir::variance::Certainty;
use crate::ir::{AccessFlags, LANES, Op, Value};
use crate::jit::Note;
use crate::jit::analysis::access::{Group, Member, Term};
use crate::jit::simd::Address;

impl Emitter<'_> {
    pub fn stored(&self, member: &Member) -> Value {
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
        let in_words = span % 4 == 0 && shape.stride.abs() >= span;
        if shape.certainty != Certainty::Varying
            && group.is_gapless()
            && (in_words || (span < 3 && shape.stride == span))
        {
            return self.store_strided(group);
        }
        if shape.certainty == Certainty::Varying
            && let Some(guess) = self.guess_spacing(group).filter(|guess| self.can_store_spaced(group, &guess.spacing))
        {
            return self.store_spaced(group, &guess);
        }
        if !shape.is_uniform() {
            self.note(Note::Scatter);
        }
        self.store_scattered(group);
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
        // With mask registers a masked store is as quick as a plain one, and leaves no test to mispredict.
        let masks = self.s.has_avx512() && self.can_mask(group) && must_be_full.is_some();
        let write = |e: &mut Self, otherwise: Option<Block>| {
            let strided = e.strided(group, otherwise);
            if masks {
                return e.store_masked(group, &strided, &words[0]);
            }
            if let (Some(otherwise), Some(_)) = (otherwise, &must_be_full)
                && let Some(spacing) = strided.spacing().filter(|spacing| e.can_write_runs(group, spacing))
            {
                e.require(terms.iter().copied(), None, otherwise);
                let full = |e: &mut Self, partial| {
                    e.require(std::iter::empty(), must_be_full.clone(), partial);
                    e.write_strided(group, &strided, &words);
                };
                let partial = |e: &mut Self| e.write_runs(group, strided.lane(0), &spacing, &words, e.mask.clone());
                return e.quickly_or_slowly(false, full, partial);
            }
            if let Some(otherwise) = otherwise {
                e.require(terms.iter().copied(), must_be_full.clone(), otherwise);
            }
            match e.mask.clone() {
                Some(mask) if blends => e.blend_into(group, &strided, &words[0], &mask),
                _ => e.write_strided(group, &strided, &words),
            }
        };
        if shape.is_exact() && (masks || terms.is_empty() && must_be_full.is_none()) {
            return write(self, None);
        }
        let cold =
            shape.is_exact() && must_be_full.is_none() && terms.iter().all(|term| matches!(term, Term::Below { .. }));
        let slow = |e: &mut Self| match shape.is_exact() {
            true if e.can_mask(group) => {
                let strided = e.strided(group, None);
                e.store_masked(group, &strided, &words[0]);
            }
            true => e.scatter(group, cold),
            false => e.store_scattered(group),
        };
        self.quickly_or_slowly(cold, |e, otherwise| write(e, Some(otherwise)), slow);
    }

    fn is_one_row_of_words(&self, group: &Group) -> bool {
        let shape = self.offset_shape(group);
        shape.stride == 4 && group.span() == 4 && shape.row_lanes() >= self.s.width.lanes()
    }

    /// The words that the members make up, each for all parts.
    pub fn window_words(&mut self, group: &Group) -> Vec<Regs> {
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
        let contiguous = strided.shape.stride == group.span();
        let at = |lane: usize| strided.lane(lane).plus(group.start());
        if self.is_one_row_of_words(group) {
            let lanes = self.s.width.lanes();
            return words[0].iter().enumerate().for_each(|(part, &word)| self.s.store(word, at(part * lanes)));
        }
        if let Some(starts) = self.record_starts(group, strided).filter(|_| contiguous) {
            let records = self.s.join_records(&words.iter().map(|word| word[0]).collect::<Regs>());
            return records.into_iter().zip(starts).for_each(|(records, at)| self.s.store(records, at));
        }
        match strided.spacing().filter(|spacing| self.can_write_runs(group, spacing)) {
            Some(spacing) => self.write_runs(group, strided.lane(0), &spacing, words, None),
            None => self.write_windows(group.span(), contiguous, words, |_, lane| at(lane)),
        }
    }

    /// Writes each lane's `span` bytes, from the lowest lane up. If they are `contiguous`, neighbours share a store.
    pub fn write_windows(
        &mut self,
        span: i32,
        contiguous: bool,
        words: &[Regs],
        at: impl Fn(&mut Self, usize) -> Address,
    ) {
        for (part, first) in (0..LANES).step_by(self.s.width.lanes()).enumerate() {
            let word = |index: usize| words[index.min(words.len() - 1)][part];
            // Registers whose quads each start with the bytes of this many lanes.
            let (registers, lanes): (Regs, usize) = match span {
                1 | 2 => (smallvec::smallvec![self.s.pack_quads(word(0), span as u8)], 4),
                4 if contiguous => (smallvec::smallvec![word(0)], 4),
                8 if contiguous => (self.s.join_words(word(0), word(1)).into_iter().collect(), 2),
                _ => (self.s.transpose([0, 1, 2, 3].map(word)).into(), 1),
            };
            for quad in 0..self.s.width.quads() {
                for (index, &register) in registers.iter().enumerate() {
                    let (front, at) = (self.s.quad(register, quad), at(self, first + 4 * quad + index * lanes));
                    self.s.store_front(span * lanes as i32, front, at);
                }
            }
        }
    }

    pub fn writing_lanes(&mut self, group: &Group) -> Option<Regs> {
        let allowed = self.lanes_where(&group.members[0].terms);
        self.intersect(allowed, self.mask.clone())
    }

    fn store_masked(&mut self, group: &Group, strided: &Strided, word: &Regs) {
        let mask = self.writing_lanes(group).unwrap_or_else(|| self.active_lanes());
        for part in 0..self.parts() {
            self.s.masked_store(mask[part], word[part], strided.lane(part * self.s.width.lanes()).plus(group.start()));
        }
    }
}
