//! Loads, from the quickest form that their offsets and guards allow.

use cranelift_codegen::ir::types::{F64, I32X4};
use cranelift_codegen::ir::{self as clif, Block};
use smallvec::smallvec;

use super::guard::Strided;
use super::{Emitter, Regs};
use crate::ir::variance::Certainty;
use crate::ir::{AccessFlags, Op, Type};
use crate::jit::Note;
use crate::jit::analysis::access::{Group, Member, Term, WINDOW_BYTES};
use crate::jit::simd::Address;

/// From this many different guards on, one test for a uniform group is cheaper than one for each.
const SHARED_TEST_GUARDS: usize = 2;

impl Emitter<'_> {
    pub fn load(&mut self, group: &Group) {
        let shape = self.offset_shape(group);
        let values = match () {
            _ if self.variance.is_uniform(group.members[0].value) => self.load_uniform(group),
            _ if !self.variance.is_uniform(group.base) => self.follow_pointers(group),
            _ if self.is_scalar(group.members[0].value) => self.load_per_quad(group),
            _ if shape.certainty != Certainty::Varying && self.can_stride(group) => self.load_strided(group),
            _ if let Some(guess) = self.guess_spacing(group) => self.load_spaced(group, &guess),
            _ if let Some(table) = self.table(group) => self.load_from_table(group, &table),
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

    /// Whole windows are loaded only where reading past the members does no harm.
    fn can_stride(&self, group: &Group) -> bool {
        let stride = self.offset_shape(group).stride;
        stride == 0 || is_contiguous(group, stride) || (stride == 8 && group.span() == 8) || can_load_windows(group)
    }

    /// Whether registers have permutes across quads, and a whole one may be read at any lane's address.
    pub fn can_load_wide(&self, group: &Group) -> bool {
        self.s.widens() && group.flags.contains(AccessFlags::SAFE)
    }

    /// The lanes that an access must keep to, apart from its guard.
    pub fn lanes_at_risk(&self, group: &Group) -> Option<Regs> {
        self.mask.clone().filter(|_| !group.flags.contains(AccessFlags::SAFE))
    }

    /// Whether each register's lanes are consecutive words, for a masked load or store.
    pub fn can_mask(&self, group: &Group) -> bool {
        let shape = self.offset_shape(group);
        self.s.widens() && shape.stride == 4 && is_contiguous(group, 4) && shape.row_lanes() >= self.s.width.lanes()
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
                |e| if exact { e.gather(group) } else { e.load_scattered(group) },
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

    pub fn enabled_lanes(&mut self, group: &Group, member: &Member) -> Option<Regs> {
        let allowed = self.lanes_where(&member.terms);
        self.intersect(allowed, self.lanes_at_risk(group))
    }

    pub fn read_strided(&mut self, group: &Group, strided: &Strided) -> Vec<Regs> {
        let (shape, start) = (strided.shape, group.start());
        if shape.stride == 0 {
            let by_quads = shape.rows == 4 && self.can_load_wide(group);
            let member = |member: &Member| match member.bytes {
                4 if by_quads => self.read_per_quad(member, strided),
                _ => self.read_per_row(member, strided),
            };
            return group.members.iter().map(member).collect();
        }
        if is_contiguous(group, shape.stride) {
            return group.members.iter().map(|member| self.read_contiguous(member, strided)).collect();
        }
        if let Some(starts) = self.record_starts(group, strided) {
            let records: Regs = starts.into_iter().map(|at| self.s.load(I32X4, at)).collect();
            let words = self.s.split_records(&records);
            let member = |member: &Member| self.extract(member, start, |_, word| smallvec![words[word]]);
            return group.members.iter().map(member).collect();
        }
        if shape.stride != 8 || group.span() > 8 {
            let spacing = strided.spacing().filter(|_| self.can_load_wide(group));
            let runs = spacing.and_then(|spacing| self.read_runs(group, strided.lane(0), &spacing));
            return runs
                .unwrap_or_else(|| self.read_windows(group, WINDOW_BYTES, |_, lane| strided.lane(lane).plus(start)));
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
    pub fn read_windows(&mut self, group: &Group, bytes: i32, at: impl Fn(&mut Self, usize) -> Address) -> Vec<Regs> {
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
    pub fn extract(&mut self, member: &Member, start: i32, word: impl Fn(&mut Self, usize) -> Regs) -> Regs {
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
}

pub fn is_contiguous(group: &Group, stride: i32) -> bool {
    stride <= 4 && group.members.iter().all(|member| member.bytes == stride)
}

pub fn can_load_windows(group: &Group) -> bool {
    group.flags.contains(AccessFlags::SAFE) || group.span() == WINDOW_BYTES
}
