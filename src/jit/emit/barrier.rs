//! Runs the subgroups of a workgroup on one thread.
//!
//! A barrier cuts the code into pieces. Each subgroup has a frame, which holds the number of the piece that it runs next
//! and the values that outlive a piece. The dispatcher goes round the frames until all have finished. So a barrier may
//! stand in any control flow, and one that only some subgroups reach cannot hang.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, Block, InstBuilder};
use cranelift_frontend::Variable;

use super::values::Scope;
use super::{Emitter, Flow};
use crate::ir::{Op, Value};
use crate::jit::simd::Address;

const FINISHED: i64 = -1;
const RESUME_OFFSET: i32 = 0;
const INDEX_OFFSET: i32 = 4;
const HEADER_BYTES: i32 = 8;

pub struct Frames {
    count: clif::Value,
    /// The running subgroup's frame or, where there are no barriers, its index.
    current: Variable,
    start: Block,
    /// Moves on to the next subgroup.
    next: Block,
    pieces: Vec<Block>,
    bytes: i32,
    /// Scalars fill the gap that aligning the next vector leaves.
    scalar_gap: std::ops::Range<i32>,
    scope: Scope,
}

impl Frames {
    pub fn reserve(&mut self, size: i32, count: usize) -> i32 {
        let bytes = size * count as i32;
        if size > 8 || self.scalar_gap.len() < bytes as usize {
            let start = self.bytes;
            self.bytes += (bytes + 63) & !63;
            if size > 8 {
                return start;
            }
            self.scalar_gap = start..self.bytes;
        }
        self.scalar_gap.start += bytes;
        self.scalar_gap.start - bytes
    }
}

impl Emitter<'_> {
    fn frames(&mut self) -> &mut Frames {
        self.frames.as_mut().expect("inside `Subgroups`")
    }

    pub fn frame_at(&mut self, offset: i32) -> Address {
        let current = self.frames().current;
        Address { base: self.s.b.use_var(current), offset }
    }

    /// Nothing that was worked out since `Subgroups` began is in a register any more.
    pub fn forget_piece(&mut self) {
        if let Some(frames) = &self.frames {
            self.definitions.leave(frames.scope);
        }
    }

    pub fn begin_subgroups(&mut self, opener: Value) {
        let has_barriers = self.uses.holds_barrier(opener);
        let count = self.scalar(self.function.args(opener)[0]);
        let [start, next, first_piece] = [(); 3].map(|()| self.s.b.create_block());
        let current = self.s.b.declare_var(if has_barriers { I64 } else { I32 });
        let (pieces, scope) = (vec![first_piece], self.definitions.scope());
        self.frames =
            Some(Frames { count, current, start, next, pieces, bytes: 64, scalar_gap: HEADER_BYTES..64, scope });
        // The start is filled in at the end, when the size of a frame is known.
        self.s.b.ins().jump(start, &[]);
        self.s.b.switch_to_block(first_piece);
        let index = if has_barriers {
            let at = self.frame_at(INDEX_OFFSET);
            self.s.load(I32, at)
        } else {
            self.s.b.use_var(current)
        };
        if let Some((_, param)) = self.function.projections(opener).next() {
            self.define_one(param, index);
        }
    }

    pub fn barrier(&mut self) {
        let Some(frames) = &self.frames else { return };
        let (next, number) = (frames.next, frames.pieces.len());
        let mask = self.mask.clone().map(|mask| self.keep(&mask, true));
        self.resume_at(number as i64);
        self.s.b.ins().jump(next, &[]);
        let piece = self.s.b.create_block();
        self.frames().pieces.push(piece);
        self.s.b.switch_to_block(piece);
        self.forget_piece();
        self.mask = mask.map(|cell| self.read(&cell));
    }

    fn resume_at(&mut self, piece: i64) {
        let (piece, at) = (self.s.int(I32, piece), self.frame_at(RESUME_OFFSET));
        self.s.store(piece, at);
    }

    pub fn end_subgroups(&mut self, opener: Value) {
        self.ensure_block();
        let done = self.s.b.create_block();
        if self.uses.holds_barrier(opener) {
            self.dispatcher(done);
        } else {
            self.plain_loop(done);
        }
        let frames = self.frames.take().expect("inside `Subgroups`");
        frames.pieces.into_iter().for_each(|piece| self.s.b.seal_block(piece));
        if let Op::Subgroups(most) = self.function.inst(opener).op {
            let end = self.scratch.frames as usize + frames.bytes as usize * most as usize;
            self.scratch.end = self.scratch.end.max(end);
        }
        self.mask = None;
        self.enter(done);
        debug_assert!(self.flow == Flow::Running);
    }

    fn plain_loop(&mut self, done: Block) {
        let Frames { count, current, start, ref pieces, .. } = *self.frames();
        let body = pieces[0];
        let index = self.s.b.use_var(current);
        let following = self.s.b.ins().iadd_imm_s(index, 1);
        self.s.b.def_var(current, following);
        let more = self.s.b.ins().icmp(IntCC::UnsignedLessThan, following, count);
        self.s.b.ins().brif(more, body, &[], done, &[]);
        self.enter(start);
        let zero = self.s.int(I32, 0);
        self.s.b.def_var(current, zero);
        self.s.b.ins().jump(body, &[]);
    }

    /// The count of unfinished subgroups lies in memory, since a register would be held through every piece.
    fn dispatcher(&mut self, done: Block) {
        let Frames { count, current, start, next, bytes, .. } = *self.frames();
        let (first_frame, unfinished) = (self.scratch_at(self.scratch.frames), self.row_at(super::rows::COUNTER_ROW));
        self.resume_at(FINISHED);
        let before = self.s.load(I32, unfinished);
        let after = self.s.b.ins().iadd_imm_s(before, -1);
        self.s.store(after, unfinished);
        self.s.b.ins().brif(after, next, &[], done, &[]);

        let [set_up, restart, dispatch] = [(); 3].map(|()| self.s.b.create_block());
        self.enter(start);
        self.s.store(count, unfinished);
        let (zero, frame) = (self.s.int(I32, 0), self.s.pointer(first_frame));
        self.s.b.def_var(current, frame);
        let index = self.s.b.append_block_param(set_up, I32);
        self.s.b.ins().jump(set_up, &[zero.into()]);

        self.s.b.switch_to_block(set_up);
        self.resume_at(0);
        let at = self.frame_at(INDEX_OFFSET);
        self.s.store(index, at);
        self.advance(bytes);
        let following = self.s.b.ins().iadd_imm_s(index, 1);
        let more = self.s.b.ins().icmp(IntCC::UnsignedLessThan, following, count);
        self.s.b.ins().brif(more, set_up, &[following.into()], restart, &[]);
        self.s.b.seal_block(set_up);

        self.s.b.switch_to_block(next);
        let at = self.frame_at(INDEX_OFFSET);
        let (index, last) = (self.s.load(I32, at), self.s.b.ins().iadd_imm_s(count, -1));
        self.advance(bytes);
        let was_last = self.s.b.ins().icmp(IntCC::Equal, index, last);
        self.s.b.ins().brif(was_last, restart, &[], dispatch, &[]);

        self.enter(restart);
        let frame = self.s.pointer(first_frame);
        self.s.b.def_var(current, frame);
        self.s.b.ins().jump(dispatch, &[]);

        self.enter(dispatch);
        let at = self.frame_at(RESUME_OFFSET);
        let piece = self.s.load(I32, at);
        let targets: Vec<Block> = std::iter::once(next).chain(self.frames().pieces.iter().copied()).collect();
        self.choose(piece, FINISHED, &targets);
        self.s.b.seal_block(next);
    }

    fn advance(&mut self, bytes: i32) {
        let (current, following) = (self.frames().current, self.frame_at(bytes));
        let following = self.s.pointer(following);
        self.s.b.def_var(current, following);
    }

    /// A search among two or more targets, numbered from `first`, since widened code can hold no jump table.
    fn choose(&mut self, number: clif::Value, first: i64, targets: &[Block]) {
        let (low, high) = targets.split_at(targets.len() / 2);
        let middle = first + low.len() as i64;
        let blocks = [low, high].map(|half| if let [only] = half { *only } else { self.s.b.create_block() });
        let is_low = self.s.b.ins().icmp_imm_s(IntCC::SignedLessThan, number, middle);
        self.s.b.ins().brif(is_low, blocks[0], &[], blocks[1], &[]);
        for (block, first, half) in [(blocks[0], first, low), (blocks[1], middle, high)] {
            if half.len() > 1 {
                self.enter(block);
                self.choose(number, first, half);
            }
        }
    }
}
