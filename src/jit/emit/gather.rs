//! Loads whose offsets follow no shape, or whose lanes each have a base of their own.

use cranelift_codegen::ir::types::{I32, I32X4};
use cranelift_codegen::ir::{self as clif, InstBuilder};

use super::load::can_load_windows;
use super::rows::Spilled;
use super::{Emitter, Regs};
use crate::ir::{AccessFlags, Op};
use crate::jit::Note;
use crate::jit::analysis::access::{Group, Member, WINDOW_BYTES};
use crate::jit::simd::Address;
use crate::jit::target::PAGE_BYTES;

/// The one span that no single load reads exactly.
const THREE_WORDS: i32 = 12;

impl Emitter<'_> {
    /// Reads the group's span behind each active lane's own base.
    pub fn follow_pointers(&mut self, group: &Group) -> Vec<Regs> {
        self.note(Note::Gather);
        let mut pointers: Regs = (0..2 * self.parts()).map(|index| self.register(group.base, index)).collect();
        if let Some(mask) = self.mask.clone() {
            let zeros = self.s.zeros(group.start());
            let zeros = Regs::from_elem(self.s.splat(zeros), pointers.len());
            pointers = self.blend(&mask, &pointers, &zeros);
        }
        self.write_long_row(0, &pointers);
        let read = |e: &mut Self, bytes| {
            e.read_windows(group, bytes, |e, lane| Address {
                base: e.s.load(clif::types::I64, e.row_at(0).plus(8 * lane as i32)),
                offset: group.start(),
            })
        };
        if group.span() != THREE_WORDS {
            return read(self, group.span());
        }
        let whole_windows = |e: &mut Self, otherwise| {
            let low_words = e.each_part(|e, part| e.s.word_of([pointers[2 * part], pointers[2 * part + 1]], 0));
            let start = e.s.words(group.start() as u32);
            let within = e.windows_within_pages(start, &low_words);
            e.require(std::iter::empty(), Some(within), otherwise);
            read(e, WINDOW_BYTES)
        };
        self.quick_or_slow(true, whole_windows, |e| read(e, THREE_WORDS))
    }

    /// Prefetches for a few lanes, twice as far on as the offsets in row 0 span. The CPU's own prefetchers cannot
    /// follow a walk that crosses an image's rows at an angle.
    fn prefetch_ahead(&mut self, start: Address) {
        let offsets = [0, 3, 12, 15].map(|lane| self.s.load_offset(self.row_at(0).plus(4 * lane)));
        let span = self.s.b.ins().isub(offsets[3], offsets[0]);
        let distance = self.s.b.ins().iadd(span, span);
        let ahead = self.s.index(start, distance);
        for offset in offsets {
            let at = self.s.index(ahead, offset);
            self.s.prefetch(at, false);
        }
    }

    /// Loads a window for each lane, for the group and its twins, and transposes them.
    fn read_at_offsets(&mut self, group: &Group, offsets: &Regs) -> Vec<Regs> {
        self.write_row(0, offsets);
        let groups: Vec<&Group> = std::iter::once(group).chain(&group.twins).collect();
        let starts: Vec<Address> = groups.iter().map(|group| self.base(group).plus(group.start())).collect();
        if group.flags.contains(AccessFlags::WALKS) {
            self.prefetch_ahead(starts[0]);
        }
        let words: Vec<_> = (0..self.parts()).map(|part| self.transposed_windows(part, &starts)).collect();
        let members =
            groups.iter().enumerate().flat_map(|(index, group)| group.members.iter().map(move |it| (index, it)));
        let extract = |(index, member): (usize, &Member)| {
            self.extract(member, groups[index].start(), |_, word| words.iter().map(|part| part[index][word]).collect())
        };
        members.map(extract).collect()
    }

    /// For each start, the words of one part's windows, whose offsets are in row 0.
    fn transposed_windows(&mut self, part: usize, starts: &[Address]) -> Vec<[clif::Value; 4]> {
        let [top, bottom] = [0, 2].map(|within| {
            let [even, odd] = [within, within + 1].map(|within| {
                let lanes = (part * self.s.width.lanes() + within..).step_by(4).take(self.s.width.quads());
                let offsets: Regs =
                    lanes.map(|lane| self.s.load_offset(self.row_at(0).plus(4 * lane as i32))).collect();
                let windows = |&start: &Address| {
                    self.s.join_quads(|s, quad| {
                        let at = s.index(start, offsets[quad]);
                        s.load_quad(at)
                    })
                };
                starts.iter().map(windows).collect::<Regs>()
            });
            even.into_iter().zip(odd).map(|(even, odd)| self.s.join_words(even, odd)).collect::<Vec<_>>()
        });
        top.into_iter().zip(bottom).map(|(top, bottom)| self.s.join_pairs(top, bottom)).collect()
    }

    pub fn load_scattered(&mut self, group: &Group) -> Vec<Regs> {
        // With no test to make, as for a texel, even one word comes sooner from separate loads than from a gather.
        let is_untested = group.flags.contains(AccessFlags::CONSTANT) && group.terms().next().is_none();
        let may_cross_pages = !can_load_windows(group);
        if group.members.len() == 1 && group.span() <= 4 && (may_cross_pages || !is_untested) {
            return self.gather(group);
        }
        let at_risk = self.lanes_at_risk(group);
        if at_risk.is_none() && group.terms().next().is_none() && !may_cross_pages {
            let offsets = self.offsets(group);
            return self.read_at_offsets(group, &offsets);
        }
        let quick = |e: &mut Self, otherwise| {
            let (mut offsets, mut terms) = (e.offsets(group), group.terms().collect::<Vec<_>>());
            terms.dedup();
            let mut allowed = e.lanes_where(&terms);
            // Inactive lanes may hold any offset. They read the base instead, which is valid if any lane's access is.
            if let (None, Some(active), Some(guard)) = (&at_risk, e.mask.clone(), allowed.clone()) {
                let to_base = e.s.words(group.start().wrapping_neg() as u32);
                offsets = e.each_part(|e, part| e.s.select(active[part], offsets[part], to_base));
                let all = e.s.words(u32::MAX);
                allowed = Some(e.each_part(|e, part| e.s.select(active[part], guard[part], all)));
            }
            let lanes = e.intersect(allowed, at_risk.clone());
            let within = may_cross_pages.then(|| {
                let start = e.base(group).plus(group.start());
                let start = e.s.pointer(start);
                let start = e.s.b.ins().ireduce(I32, start);
                let start = e.s.splat(start);
                e.windows_within_pages(start, &offsets)
            });
            let lanes = e.intersect(lanes, within);
            e.require(std::iter::empty(), lanes, otherwise);
            e.read_at_offsets(group, &offsets)
        };
        self.quick_or_slow(at_risk.is_none(), quick, |e| e.gather(group))
    }

    /// The lanes whose window ends in the page where it starts, so that reading past the members cannot fault.
    fn windows_within_pages(&mut self, start: clif::Value, offsets: &Regs) -> Regs {
        let [page, last] = [PAGE_BYTES - 1, PAGE_BYTES - WINDOW_BYTES + 1].map(|word| self.s.words(word as u32));
        self.each_part(|e, part| {
            let address = e.s.add(start, offsets[part]);
            let position = e.s.apply(Op::And, I32X4, address, page);
            e.s.apply(Op::SLt, I32X4, position, last)
        })
    }

    /// The path that always works.
    pub fn gather(&mut self, group: &Group) -> Vec<Regs> {
        let (base, offsets) = (self.base(group), self.offsets(group));
        let mut last: Option<(&Member, Option<Regs>)> = None;
        let mut values = Vec::new();
        for member in &group.members {
            let shared = last.take().filter(|(other, _)| other.terms == member.terms);
            let mask = shared.map_or_else(|| self.enabled_lanes(group, member), |(_, mask)| mask);
            values.push(self.gather_member(group, member, base.plus(member.displacement), &offsets, mask.as_ref()));
            last = Some((member, mask));
        }
        values
    }

    fn gather_member(
        &mut self,
        group: &Group,
        member: &Member,
        at: Address,
        offsets: &Regs,
        mask: Option<&Regs>,
    ) -> Regs {
        let widens = self.s.widens();
        if widens && member.bytes < 4 && !group.flags.contains(AccessFlags::SAFE) {
            let zeros = Regs::from_elem(self.s.words(0), self.parts());
            self.write_row(0, offsets);
            self.write_row(1, &zeros);
            self.for_each_lane(mask, false, |e, lane| {
                let at = e.lane_address(at, Spilled::Rows { first: 0, long: false }, lane);
                let value = e.s.load_int(member.bytes, at);
                e.write_lane(1, lane, value);
            });
            return self.read_row(1);
        }
        let bytes = if widens { 4 } else { member.bytes.min(4) };
        self.extract(member, member.displacement, |e, word| {
            e.each_part(|e, part| {
                e.s.gather(bytes, at.plus(4 * word as i32), offsets[part], mask.map(|mask| mask[part]))
            })
        })
    }
}
