//! Loads, from the quickest form that their offsets and guards allow.

use cranelift_codegen::ir::types::{F64, I32, I32X4};
use cranelift_codegen::ir::{self as clif, Block, InstBuilder};
use smallvec::smallvec;

use super::guard::Strided;
use super::rows::Spilled;
use super::{Emitter, Regs};
use crate::ir::variance::Certainty;
use crate::ir::{AccessFlags, Op, Type};
use crate::jit::Note;
use crate::jit::analysis::access::{Group, Member, Term, WINDOW_BYTES};
use crate::jit::simd::Address;

/// From this many different guards on, one test for a uniform group is cheaper than one for each.
const SHARED_TEST_GUARDS: usize = 2;
/// The one span that no single load reads exactly.
const THREE_WORDS: i32 = 12;

impl Emitter<'_> {
    pub fn load(&mut self, group: &Group) {
        let shape = self.offset_shape(group);
        let values = match () {
            _ if self.variance.is_uniform(group.members[0].value) => self.load_uniform(group),
            _ if !self.variance.is_uniform(group.base) => self.follow_pointers(group),
            _ if self.is_scalar(group.members[0].value) => self.load_per_quad(group),
            _ if shape.certainty != Certainty::Varying && self.can_stride(group) => self.load_strided(group),
            _ => {
                self.note(Note::Gather);
                self.load_scattered(group)
            }
        };
        let members = std::iter::once(group).chain(&group.twins).flat_map(|group| &group.members);
        for (member, machine) in members.zip(values) {
            self.define(member.value, machine);
        }
    }

    /// Reads the group's span behind each active lane's own base.
    fn follow_pointers(&mut self, group: &Group) -> Vec<Regs> {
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

    fn load_per_quad(&mut self, group: &Group) -> Vec<Regs> {
        let strided = self.strided(group, None);
        let member = |member: &Member| {
            (0..4).map(|quad| self.s.load_int(member.bytes, strided.lane(4 * quad).plus(member.displacement))).collect()
        };
        group.members.iter().map(member).collect()
    }

    fn load_uniform(&mut self, group: &Group) -> Vec<Regs> {
        let read = |e: &mut Self, guarded: bool| {
            let start = e.strided(group, None).lane(0).plus(group.start());
            let (mut terms, mut window): (&[Term], _) = (&[], start);
            let mut values = Vec::new();
            for member in &group.members {
                if guarded && member.terms[..] != *terms {
                    terms = &member.terms;
                    window = e.scalar_where(terms).map_or(start, |allowed| e.s.or_zeros(allowed, start));
                }
                values.push(smallvec![e.load_scalar(member, window.plus(member.displacement - group.start()))]);
            }
            values
        };
        let guards = 1 + group.members.windows(2).filter(|pair| pair[0].terms != pair[1].terms).count();
        // Outside the loops of the shader itself, small code matters more.
        if guards < SHARED_TEST_GUARDS || self.uses[self.at].loop_depth == 0 {
            return read(self, true);
        }
        let quick = |e: &mut Self, otherwise| {
            e.require(group.terms(), None, otherwise);
            read(e, false)
        };
        self.quick_or_slow(true, quick, |e| read(e, true))
    }

    fn load_scalar(&mut self, member: &Member, at: Address) -> clif::Value {
        match self.function.ty(member.value) {
            Type::F32 => self.s.load_broadcast(at),
            Type::F64 => {
                let double = self.s.load(F64, at);
                self.s.splat(double)
            }
            _ => self.s.load_int(member.bytes, at),
        }
    }

    fn is_contiguous(&self, group: &Group) -> bool {
        let stride = self.offset_shape(group).stride;
        stride <= 4 && group.members.iter().all(|member| member.bytes == stride)
    }

    /// Whole windows are loaded only where reading past the members does no harm.
    fn can_stride(&self, group: &Group) -> bool {
        let stride = self.offset_shape(group).stride;
        stride == 0 || self.is_contiguous(group) || (stride == 8 && group.span() == 8) || can_load_windows(group)
    }

    /// The lanes that an access must keep to, apart from its guard.
    fn lanes_at_risk(&self, group: &Group) -> Option<Regs> {
        self.mask.clone().filter(|_| !group.flags.contains(AccessFlags::SAFE))
    }

    /// Whether each register's lanes are consecutive words, for a masked load or store.
    pub fn can_mask(&self, group: &Group) -> bool {
        let shape = self.offset_shape(group);
        self.s.widens() && shape.stride == 4 && self.is_contiguous(group) && shape.row_lanes() >= self.s.width.lanes()
    }

    fn load_strided(&mut self, group: &Group) -> Vec<Regs> {
        let (exact, at_risk) = (self.offset_shape(group).is_exact(), self.lanes_at_risk(group));
        let read = |e: &mut Self, otherwise: Option<Block>| {
            let strided = e.strided(group, otherwise);
            if let Some(otherwise) = otherwise {
                e.require(group.terms(), at_risk.clone(), otherwise);
            }
            e.read_strided(group, &strided)
        };
        if exact && at_risk.is_none() && group.terms().next().is_none() {
            return read(self, None);
        }
        let often_partial = at_risk.is_some()
            || group.terms().any(|term| matches!(term, Term::Holds(_)) && !self.is_uniform_term(term));
        match (exact && self.can_mask(group), often_partial) {
            (true, true) => self.load_masked(group),
            (true, false) => {
                self.quick_or_slow(true, |e, otherwise| read(e, Some(otherwise)), |e| e.load_masked(group))
            }
            _ => self.quick_or_slow(
                exact && !often_partial,
                |e, otherwise| read(e, Some(otherwise)),
                |e| e.gather(group),
            ),
        }
    }

    fn load_masked(&mut self, group: &Group) -> Vec<Regs> {
        let (strided, lanes) = (self.strided(group, None), self.s.width.lanes());
        let member = |member: &Member| {
            let mask = self
                .enabled_lanes(group, member)
                .unwrap_or_else(|| Regs::from_elem(self.s.words(u32::MAX), self.parts()));
            self.each_part(|e, part| e.s.masked_load(mask[part], strided.lane(part * lanes).plus(member.displacement)))
        };
        group.members.iter().map(member).collect()
    }

    fn enabled_lanes(&mut self, group: &Group, member: &Member) -> Option<Regs> {
        let allowed = self.lanes_where(&member.terms);
        self.intersect(allowed, self.lanes_at_risk(group))
    }

    fn read_strided(&mut self, group: &Group, strided: &Strided) -> Vec<Regs> {
        let (shape, start) = (strided.shape, group.start());
        if shape.stride == 0 {
            let by_quads = shape.rows == 4 && self.s.widens() && group.flags.contains(AccessFlags::SAFE);
            let member = |member: &Member| match member.bytes {
                4 if by_quads => self.read_per_quad(member, strided),
                _ => self.read_per_row(member, strided),
            };
            return group.members.iter().map(member).collect();
        }
        if self.is_contiguous(group) {
            return group.members.iter().map(|member| self.read_contiguous(member, strided)).collect();
        }
        if let Some(starts) = self.record_starts(group, strided) {
            let records: Regs = starts.into_iter().map(|at| self.s.load(I32X4, at)).collect();
            let words = self.s.split_records(&records);
            let member = |member: &Member| self.extract(member, start, |_, word| smallvec![words[word]]);
            return group.members.iter().map(member).collect();
        }
        if shape.stride != 8 || group.span() > 8 {
            return self.read_windows(group, WINDOW_BYTES, |_, lane| strided.lane(lane).plus(start));
        }
        let pairs: Vec<[clif::Value; 2]> = (0..self.parts())
            .map(|part| {
                [0, 2]
                    .map(|first| self.load_quads(part, WINDOW_BYTES, |_, lane| strided.lane(lane + first).plus(start)))
            })
            .collect();
        let member = |member: &Member| match member.bytes {
            8 => pairs.iter().flatten().copied().collect(),
            _ => self.extract(member, start, |e, word| e.each_part(|e, part| e.s.word_of(pairs[part], word as u8))),
        };
        group.members.iter().map(member).collect()
    }

    /// A window that goes straight to its quad needs no mask, as a broadcast would.
    fn read_per_quad(&mut self, member: &Member, strided: &Strided) -> Regs {
        self.each_part(|e, part| {
            let windows = e.load_quads(part, WINDOW_BYTES, |_, lane| strided.lane(lane).plus(member.displacement));
            e.s.shuffle(windows, windows, [0; 4])
        })
    }

    fn read_per_row(&mut self, member: &Member, strided: &Strided) -> Regs {
        let word = |word: i32| {
            let scalar = |row: usize| {
                let at = strided.lane(row * strided.shape.row_lanes()).plus(member.displacement + 4 * word);
                if member.bytes < 4 { self.s.load_int(member.bytes, at) } else { self.s.load_broadcast(at) }
            };
            let firsts: Regs = (0..strided.shape.rows.into()).map(scalar).collect();
            let spread = self.spread(&firsts, strided.shape);
            self.each_part(|_, part| spread[part % spread.len()])
        };
        let words: Vec<Regs> = (0..(member.bytes + 3) / 4).map(word).collect();
        self.join_words(&words)
    }

    fn read_contiguous(&mut self, member: &Member, strided: &Strided) -> Regs {
        let lanes = self.s.width.lanes();
        let at = |lane: usize| strided.lane(lane).plus(member.displacement);
        self.each_part(|e, part| match () {
            _ if lanes <= strided.shape.row_lanes() => e.s.load_lanes(member.bytes, at(part * lanes)),
            _ => e.s.join_quads(|s, quad| s.load_quad_of_lanes(member.bytes, at(part * lanes + 4 * quad))),
        })
    }

    /// A register of `bytes` for each quad of a part, from the address that `at` gives for the quad's first lane.
    fn load_quads(&mut self, part: usize, bytes: i32, at: impl Fn(&mut Self, usize) -> Address) -> clif::Value {
        let first = part * self.s.width.lanes();
        let addresses: Vec<Address> = (0..self.s.width.quads()).map(|quad| at(self, first + 4 * quad)).collect();
        self.s.join_quads(|s, quad| s.load_front(bytes, addresses[quad]))
    }

    /// Loads each lane's window and transposes them.
    fn read_windows(&mut self, group: &Group, bytes: i32, at: impl Fn(&mut Self, usize) -> Address) -> Vec<Regs> {
        let parts = self.parts();
        let transposed = |part: usize| {
            let rows = [0, 1, 2, 3].map(|within| self.load_quads(part, bytes, |e, lane| at(e, lane + within)));
            self.s.transpose(rows)
        };
        let words: Vec<[clif::Value; 4]> = (0..parts).map(transposed).collect();
        let word = |_: &mut Self, word: usize| words.iter().map(|part| part[word]).collect();
        group.members.iter().map(|member| self.extract(member, group.start(), word)).collect()
    }

    /// A member from the words of a window that begins at displacement `start`.
    fn extract(&mut self, member: &Member, start: i32, word: impl Fn(&mut Self, usize) -> Regs) -> Regs {
        let position = (member.displacement - start) as usize;
        let low = word(self, position / 4);
        match member.bytes {
            8 => {
                let high = word(self, position / 4 + 1);
                self.join_words(&[low, high])
            }
            4 => low,
            bytes => {
                let pattern =
                    [0, 1, 2, 3].map(|byte| if byte < bytes { position as u8 % 4 + byte as u8 } else { u8::MAX });
                self.each_part(|e, part| e.s.apply(Op::ShuffleBytes(pattern), I32X4, low[part], low[part]))
            }
        }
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

    fn load_scattered(&mut self, group: &Group) -> Vec<Regs> {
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
        const PAGE_BYTES: u32 = 4096;
        let [page, last] = [PAGE_BYTES - 1, PAGE_BYTES - WINDOW_BYTES as u32 + 1].map(|word| self.s.words(word));
        self.each_part(|e, part| {
            let address = e.s.add(start, offsets[part]);
            let position = e.s.apply(Op::And, I32X4, address, page);
            e.s.apply(Op::SLt, I32X4, position, last)
        })
    }

    /// The path that always works.
    fn gather(&mut self, group: &Group) -> Vec<Regs> {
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

fn can_load_windows(group: &Group) -> bool {
    group.flags.contains(AccessFlags::SAFE) || group.span() == WINDOW_BYTES
}
