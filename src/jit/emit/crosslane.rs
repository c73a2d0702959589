//! Masks, and ops that look at other lanes.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I32X4};
use cranelift_codegen::ir::{self as clif, InstBuilder, Opcode};
use smallvec::SmallVec;

use super::{Emitter, Regs};
use crate::ir::{LANES, Op, Swizzle, Value};

impl Emitter<'_> {
    pub fn active_lanes(&mut self) -> Regs {
        self.mask.clone().unwrap_or_else(|| Regs::from_elem(self.s.words(u32::MAX), self.parts()))
    }

    /// The lanes of both, where `None` is all of them.
    pub fn intersect(&mut self, first: Option<Regs>, second: Option<Regs>) -> Option<Regs> {
        match (first, second) {
            (Some(x), Some(y)) => Some(self.each_part(|e, part| e.s.binary(Opcode::Band, I32X4, x[part], y[part]))),
            (first, second) => first.or(second),
        }
    }

    pub fn among_active(&mut self, lanes: Regs) -> Regs {
        self.intersect(self.mask.clone(), Some(lanes)).expect("one side is given")
    }

    /// A scalar that is not zero if the mask has a lane.
    pub fn any_lane(&mut self, mask: &Regs) -> clif::Value {
        let any = self.s.combine(Opcode::Bor, mask);
        self.s.lane_bits(any)
    }

    pub fn all_lanes(&mut self, mask: &Regs) -> clif::Value {
        let all = self.s.combine(Opcode::Band, mask);
        let bits = self.s.lane_bits(all);
        self.s.b.ins().icmp_imm_u(IntCC::Equal, bits, (1i64 << self.s.width.lanes()) - 1)
    }

    /// An `I32` with a bit for each lane of the mask.
    pub fn lane_bits(&mut self, mask: Option<&Regs>) -> clif::Value {
        let Some(mask) = mask else { return self.s.int(I32, (1 << LANES) - 1) };
        (1..mask.len()).fold(self.s.lane_bits(mask[0]), |bits, part| {
            let next = self.s.lane_bits(mask[part]);
            let next = self.s.b.ins().ishl_imm_u(next, (part * self.s.width.lanes()) as i64);
            self.s.b.ins().bor(bits, next)
        })
    }

    pub fn across_lanes(&mut self, value: Value, op: Op, args: &[Value]) {
        let machine = match op {
            Op::Active => self.active_lanes(),
            Op::Ballot => {
                let always = self.function.bits(args[0]) == Some(1);
                let holds = (!always).then(|| self.each_part(|e, part| e.register(args[0], part)));
                let lanes = self.intersect(self.mask.clone(), holds);
                let bits = self.lane_bits(lanes.as_ref());
                if let Some(lanes) = lanes.filter(|lanes| lanes.len() > 1) {
                    let any = self.any_lane(&lanes);
                    self.any_of_ballot.insert(bits, any);
                }
                smallvec::smallvec![bits]
            }
            _ if self.variance.is_uniform(args[0]) => self.laid_out(args[0], value),
            Op::ReadFirst | Op::Shuffle if self.variance.is_uniform(value) => return self.broadcast(value, args),
            _ => {
                let words = self.words(args[0], self.nans.settles_inputs(value));
                let moved = |word: &Regs| match op {
                    Op::Swizzle(pattern) => self.swizzle(word, pattern),
                    _ => self.shuffle(word, args[1]),
                };
                let words: SmallVec<[Regs; 2]> = words.iter().map(moved).collect();
                self.join_words(&words)
            }
        };
        self.define(value, machine);
    }

    /// `args` is the value and the lane, or the value alone for the first active lane.
    fn broadcast(&mut self, value: Value, args: &[Value]) {
        let lane = match (args.get(1), self.mask.clone()) {
            (Some(&lane), _) => {
                let lane = self.scalar(lane);
                self.s.b.ins().band_imm_u(lane, LANES as i64 - 1)
            }
            (None, None) => self.s.int(I32, 0),
            (None, Some(mask)) => {
                let bits = self.lane_bits(Some(&mask));
                self.s.b.ins().ctz(bits)
            }
        };
        if self.function.op(args[0]) == Some(Op::Lane) {
            return self.define_one(value, lane);
        }
        let mut splats = Regs::new();
        for word in self.words(args[0], self.nans.settles_inputs(value)) {
            self.write_row(0, &word);
            let at = self.lane_at(0, lane);
            if self.function.ty(value) == crate::ir::Type::I32 {
                let scalar = self.s.load(I32, at);
                return self.define_one(value, scalar);
            }
            splats.push(self.s.load_broadcast(at));
        }
        let register = if let [low, high] = splats[..] { self.s.join_words(low, high)[0] } else { splats[0] };
        self.define_from_first_lane(value, register);
    }

    fn swizzle(&mut self, word: &Regs, pattern: Swizzle) -> Regs {
        let lanes = self.s.width.lanes();
        self.each_part(|e, part| {
            let source = |lane: usize| pattern.source(part * lanes + lane);
            let within: Vec<u32> = (0..lanes).map(|lane| (source(lane) % lanes) as u32).collect();
            let needed = (0..word.len()).filter(|&from| (0..lanes).any(|lane| source(lane) / lanes == from));
            let merged = needed.fold(None, |merged, from| {
                let moved = e.s.permute(word[from], &within);
                Some(merged.map_or(moved, |others| e.s.merge(moved, others, |lane| source(lane) / lanes == from)))
            });
            merged.expect("every lane has a source")
        })
    }

    fn shuffle(&mut self, word: &Regs, lane: Value) -> Regs {
        if let Some(lanes) = self.variance.lanes(lane) {
            return self.swizzle(word, Swizzle::new(|lane| lanes[lane] as usize));
        }
        let lanes = self.s.width.lanes();
        self.each_part(|e, part| {
            let indices = e.register(lane, part);
            let candidates = word.iter().map(|&from| e.s.permute_by(from, indices)).collect();
            e.s.choose(candidates, indices, lanes.ilog2())
        })
    }
}
