//! Stores whose offsets follow no shape. Where lanes share a place, the highest one's value stays.

use cranelift_codegen::ir as clif;
use cranelift_codegen::ir::types::I32;

use super::Emitter;
use super::rows::Spilled;
use crate::ir::variance::Certainty;
use crate::jit::analysis::access::{Group, Member};

impl Emitter<'_> {
    /// If all lanes write all of several adjacent words, each lane needs only one store.
    pub fn store_scattered(&mut self, group: &Group) {
        let span = group.span();
        if self.offset_shape(group).is_uniform()
            || !group.is_gapless()
            || span % 4 != 0
            || span == 4 && group.members.len() == 1
        {
            return self.scatter(group, false);
        }
        let whole = |e: &mut Self, otherwise| {
            e.require(group.terms(), e.mask.clone(), otherwise);
            let (words, start, offsets) =
                (e.window_words(group), e.base(group).plus(group.start()), e.spill_offsets(group));
            e.write_windows(span, false, &words, |e, lane| {
                let lane = e.s.int(I32, lane as i64);
                e.lane_address(start, offsets, lane)
            });
        };
        self.quickly_or_slowly(false, whole, |e| e.scatter(group, false));
    }

    /// Takes row 0.
    pub fn spill_offsets(&mut self, group: &Group) -> Spilled {
        match group.root {
            Some(root) => self.spill(root, &mut 0),
            None => Spilled::Uniform(self.s.int(I32, 0)),
        }
    }

    /// The path that always works.
    pub fn scatter(&mut self, group: &Group, cold: bool) {
        let has_instruction = self.s.has_avx512() && !self.offset_shape(group).is_uniform();
        for part in group.by_guard() {
            match &part.members[..] {
                [word @ Member { bytes: 4, .. }] if has_instruction => self.scatter_word(&part, word),
                _ => self.store_lane_by_lane(&part, cold),
            }
        }
    }

    fn scatter_word(&mut self, group: &Group, member: &Member) {
        let (at, offsets) = (self.base(group).plus(member.displacement), self.offsets(group));
        let mask = self.writing_lanes(group).unwrap_or_else(|| self.active_lanes());
        let word = self.settled(self.stored(member), 0);
        self.s.scatter(mask[0], word, at, offsets[0]);
    }

    /// For members under one guard.
    fn store_lane_by_lane(&mut self, group: &Group, cold: bool) {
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
        let shape = self.offset_shape(group);
        let is_usual = shape.certainty == Certainty::Varying || shape.is_exact() && !shape.is_uniform() && !cold;
        if is_usual && group.span() <= 4 {
            self.for_each_lane_unrolled(mask.as_ref(), write);
        } else {
            self.for_each_lane(mask.as_ref(), cold, write);
        }
    }
}
