//! Accesses whose lanes are at known distances: a few registers' worth of memory, and permutes to or from the lanes.

use cranelift_codegen::ir::types::{I32, I32X4};
use cranelift_codegen::ir::{self as clif, Block};
use smallvec::{SmallVec, smallvec};

use super::guard::Strided;
use super::load::is_contiguous;
use super::{Emitter, Regs};
use crate::ir::Op;
use crate::jit::analysis::access::{Group, Member, WINDOW_BYTES};
use crate::jit::analysis::spacing::Spacing;
use crate::jit::simd::Address;

pub struct Guess {
    pub spacing: Spacing,
    is_likely: bool,
}

/// How one part's words lie in runs of a register's length.
struct Runs {
    /// In bytes from the first lane's window.
    starts: SmallVec<[i32; 8]>,
    /// For each word of the window that is wanted, each lane's run and its place there.
    places: [Vec<Option<(usize, usize)>>; 4],
}

impl Runs {
    /// `None` if a load or store for each lane would take no longer.
    fn new(distances: &[i32], words: u32) -> Option<Self> {
        let lanes = distances.len();
        let wanted = (0..4).filter(|word| words >> word & 1 == 1);
        let all = wanted.flat_map(|word| (0..lanes).map(move |lane| (distances[lane] + 4 * word as i32, word, lane)));
        let mut all: Vec<_> = all.collect();
        all.sort_unstable_by_key(|&(at, ..)| (at.rem_euclid(4), at));
        let mut runs = Self { starts: SmallVec::new(), places: std::array::from_fn(|_| vec![None; lanes]) };
        for (at, word, lane) in all {
            let holds = |&start: &i32| (at - start) % 4 == 0 && (0..4 * lanes as i32).contains(&(at - start));
            if !runs.starts.last().is_some_and(holds) {
                runs.starts.push(at);
            }
            let run = runs.starts.len() - 1;
            runs.places[word][lane] = Some((run, (at - runs.starts[run]) as usize / 4));
        }
        let uses =
            |run: usize| runs.places.iter().filter(|places| places.iter().flatten().any(|it| it.0 == run)).count();
        let permutes: usize = (0..runs.starts.len()).map(uses).sum();
        (runs.starts.len() <= lanes / 2 && permutes <= lanes * 3 / 4).then_some(runs)
    }
}

/// A bit for each word of the window that holds some member.
fn words_of(group: &Group) -> u32 {
    let bits = |member: &Member| (if member.bytes == 8 { 3 } else { 1 }) << ((member.displacement - group.start()) / 4);
    group.members.iter().map(bits).fold(0, |all, bits| all | bits)
}

/// Whether each lane's window follows the last one's.
fn is_packed(group: &Group, spacing: &Spacing) -> bool {
    (0..).zip(spacing).all(|(lane, &at)| at == lane * group.span())
}

impl Emitter<'_> {
    fn runs(&self, group: &Group, spacing: &Spacing) -> Option<Vec<Runs>> {
        spacing.chunks(self.s.width.lanes()).map(|distances| Runs::new(distances, words_of(group))).collect()
    }

    /// For offsets that have no shape.
    pub fn guess_spacing(&mut self, group: &Group) -> Option<Guess> {
        let suits = self.can_load_wide(group) && group.twins.is_empty();
        let (root, [plain, unit]) = (group.root.filter(|_| suits)?, &mut self.spacings);
        plain.guess(root).map(|spacing| Guess { spacing, is_likely: true }).or_else(|| {
            // This fails for rows of a matrix, so it is kept to single values, where its test costs little.
            let spacing = (group.members.len() == 1).then(|| unit.guess(root))?.filter(|it| is_packed(group, it))?;
            (group.span() <= 4).then_some(Guess { spacing, is_likely: false })
        })
    }

    /// The first lane's address. Goes to `otherwise` unless the guess and the guards hold on every lane.
    fn confirm(&mut self, group: &Group, spacing: &Spacing, otherwise: Block) -> Address {
        let (offsets, count) = (self.offsets(group), self.s.width.lanes());
        let first = self.s.lane(offsets[0], I32, 0);
        let firsts = self.s.permute(offsets[0], &vec![0; count]);
        let as_guessed = self.each_part(|e, part| {
            let distances = e.s.constant(I32X4, bytemuck::cast_slice(&spacing[part * count..][..count]));
            let expected = e.s.add(firsts, distances);
            e.s.apply(Op::IEq, I32X4, offsets[part], expected)
        });
        self.require(group.terms(), Some(as_guessed), otherwise);
        let base = self.base(group);
        self.s.index(base, first)
    }

    pub fn load_spaced(&mut self, group: &Group, Guess { spacing, is_likely }: &Guess) -> Vec<Regs> {
        let quick = |e: &mut Self, otherwise| {
            let first = e.confirm(group, spacing, otherwise);
            let is_quickest = |strided: &Strided| {
                let stride = strided.shape.stride;
                e.record_starts(group, strided).is_some() || stride == 8 || is_contiguous(group, stride)
            };
            if let Some(strided) = Strided::fitting(first, spacing).filter(is_quickest) {
                return e.read_strided(group, &strided);
            }
            let window = |lane: usize| first.plus(spacing[lane] + group.start());
            let runs = e.read_runs(group, first, spacing);
            runs.unwrap_or_else(|| e.read_windows(group, WINDOW_BYTES, |_, lane| window(lane)))
        };
        self.quick_or_slow(*is_likely, quick, |e| e.load_scattered(group))
    }

    /// Reads up to a register past the members, so the access is `SAFE`.
    pub fn read_runs(&mut self, group: &Group, first: Address, spacing: &Spacing) -> Option<Vec<Regs>> {
        let parts = self.runs(group, spacing)?;
        let words = parts.iter().map(|Runs { starts, places }| {
            let runs: Regs = starts.iter().map(|start| self.s.load(I32X4, first.plus(group.start() + start))).collect();
            places.each_ref().map(|places| self.s.arrange(&runs, places))
        });
        let words: Vec<[Option<clif::Value>; 4]> = words.collect();
        let word = |_: &mut Self, word: usize| words.iter().filter_map(|part| part[word]).collect();
        Some(group.members.iter().map(|member| self.extract(member, group.start(), word)).collect())
    }

    /// Whether [`Self::write_runs`] can store the group. Masked stores are slow without AVX-512.
    pub fn can_write_runs(&self, group: &Group, spacing: &Spacing) -> bool {
        let is_apart =
            |(lane, at): (usize, &i32)| spacing[..lane].iter().all(|other| (at - other).abs() >= group.span());
        self.s.has_avx512()
            && group.is_gapless()
            && group.span() % 4 == 0
            && spacing.iter().enumerate().all(is_apart)
            && self.runs(group, spacing).is_some()
    }

    pub fn can_store_spaced(&self, group: &Group, spacing: &Spacing) -> bool {
        self.can_write_runs(group, spacing) || is_packed(group, spacing) && is_contiguous(group, group.span())
    }

    pub fn store_spaced(&mut self, group: &Group, Guess { spacing, is_likely }: &Guess) {
        let quick = |e: &mut Self, otherwise| {
            let (first, words) = (e.confirm(group, spacing, otherwise), e.window_words(group));
            if e.can_write_runs(group, spacing) {
                return e.write_runs(group, first, spacing, &words, e.mask.clone());
            }
            e.require(std::iter::empty(), e.mask.clone(), otherwise);
            e.write_windows(group.span(), true, &words, |_, lane| first.plus(spacing[lane] + group.start()));
        };
        self.quickly_or_slowly(*is_likely, quick, |e| e.store_scattered(group));
    }

    pub fn write_runs(
        &mut self,
        group: &Group,
        first: Address,
        spacing: &Spacing,
        words: &[Regs],
        lanes: Option<Regs>,
    ) {
        let words: Regs = words.iter().map(|word| word[0]).collect();
        for Runs { starts, places } in self.runs(group, spacing).into_iter().flatten() {
            let mut sources = vec![vec![None; spacing.len()]; starts.len()];
            for (word, places) in places.iter().enumerate() {
                let lanes = places.iter().enumerate().filter_map(|(lane, &place)| Some((lane, place?)));
                lanes.for_each(|(lane, (run, place))| sources[run][place] = Some((word, lane)));
            }
            for (start, sources) in starts.into_iter().zip(sources) {
                let Some(run) = self.s.arrange(&words, &sources) else { continue };
                let owners: Vec<u32> = sources.iter().map(|source| source.map_or(0, |(_, lane)| lane as u32)).collect();
                let active = lanes.as_ref().map(|lanes| smallvec![self.s.permute(lanes[0], &owners)]);
                let own = sources.contains(&None).then(|| smallvec![self.s.constant_mask(|at| sources[at].is_some())]);
                let at = first.plus(group.start() + start);
                match self.intersect(active, own) {
                    Some(mask) => self.s.masked_store(mask[0], run, at),
                    None => self.s.store(run, at),
                }
            }
        }
    }
}
