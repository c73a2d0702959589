//! Tests that let a group of accesses take a quick path, and the addresses of its lanes on that path.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I32X4, I64};
use cranelift_codegen::ir::{self as clif, Block, BlockArg, InstBuilder};
use smallvec::SmallVec;

use super::{Emitter, Regs};
use crate::ir::variance::Shape;
use crate::ir::{LANES, Op, Value};
use crate::jit::analysis::access::{Group, Sum, Term};
use crate::jit::analysis::spacing::Spacing;
use crate::jit::simd::Address;

/// Register allocation takes time in proportion to blocks times live values, so past this there are no quick paths.
const MOST_BLOCKS: usize = 1500;

/// Where each lane's access starts, when the offsets follow a shape.
pub struct Strided {
    rows: SmallVec<[Address; 2]>,
    pub shape: Shape,
}

impl Strided {
    /// The fewest rows that hold lanes at these distances from `first`, if there are such.
    pub fn fitting(first: Address, spacing: &Spacing) -> Option<Self> {
        let (rows, stride) = Shape::fewest_rows(&spacing.map(i32::cast_unsigned))?;
        let shape = Shape::in_rows(rows, stride);
        Some(Self { rows: spacing.iter().step_by(shape.row_lanes()).map(|&at| first.plus(at)).collect(), shape })
    }

    /// `None` unless the lanes form one row.
    pub fn spacing(&self) -> Option<Spacing> {
        (self.shape.rows == 1).then(|| std::array::from_fn(|lane| lane as i32 * self.shape.stride))
    }

    pub fn lane(&self, lane: usize) -> Address {
        let row_lanes = self.shape.row_lanes();
        self.rows[lane / row_lanes].plus((lane % row_lanes) as i32 * self.shape.stride)
    }
}

/// `Below` terms that differ only in their addends.
struct Reach {
    root: Option<Value>,
    bound: Value,
    least: i32,
    most: i32,
}

impl Emitter<'_> {
    pub fn offset_shape(&self, group: &Group) -> Shape {
        group.root.map_or(Shape::UNIFORM, |root| self.shape(root))
    }

    /// The group's base, with no displacement.
    pub fn base(&mut self, group: &Group) -> Address {
        Address { base: self.scalar(group.base), offset: 0 }
    }

    /// Where each register's worth of records starts, if the lanes' windows are consecutive records of two or four
    /// words that AVX-512 can rearrange.
    pub fn record_starts(&self, group: &Group, strided: &Strided) -> Option<Vec<Address>> {
        let stride = strided.shape.stride;
        let fits = self.s.has_avx512() && matches!(stride, 8 | 16) && group.span() <= stride;
        let lanes =
            fits.then(|| self.s.width.bytes() / stride as usize).filter(|&lanes| lanes <= strided.shape.row_lanes())?;
        Some((0..LANES).step_by(lanes).map(|lane| strided.lane(lane).plus(group.start())).collect())
    }

    pub fn offsets(&mut self, group: &Group) -> Regs {
        self.each_part(|e, part| match group.root {
            Some(root) => e.register(root, part),
            None => e.s.words(0),
        })
    }

    /// Goes to `otherwise` if the shape is only likely and does not hold. It is not needed for an exact one.
    pub fn strided(&mut self, group: &Group, otherwise: Option<Block>) -> Strided {
        let (shape, base) = (self.offset_shape(group), self.base(group));
        let Some(root) = group.root else { return Strided { rows: smallvec::smallvec![base], shape } };
        let firsts: Regs = match otherwise.filter(|_| !shape.is_exact()) {
            Some(otherwise) => self.confirm_shape(root, otherwise),
            None => (0..shape.rows.into()).map(|row| self.row(root, row, shape.rows.into())).collect(),
        };
        Strided { rows: firsts.into_iter().map(|first| self.s.index(base, first)).collect(), shape }
    }

    fn confirm_shape(&mut self, root: Value, otherwise: Block) -> Regs {
        let (shape, lanes) = (self.shape(root), self.s.width.lanes());
        let actual = self.each_part(|e, part| e.register(root, part));
        let first_of_row = |row: usize| {
            let lane = row * shape.row_lanes();
            let quad = self.s.quad(actual[lane / lanes], lane % lanes / 4);
            self.s.lane(quad, I32, 0)
        };
        let firsts: Regs = (0..shape.rows.into()).map(first_of_row).collect();
        let expected = self.spread(&firsts, shape);
        let same = self.each_part(|e, part| e.s.apply(Op::IEq, I32X4, actual[part], expected[part % expected.len()]));
        let holds = self.all_lanes(&same);
        self.unless_goto(holds, otherwise);
        firsts
    }

    fn row_of_sum(&mut self, root: Option<Value>, addend: i64, row: usize) -> clif::Value {
        match root.map(|root| self.row(root, row, self.shape(root).rows.into())) {
            Some(first) if addend == 0 => first,
            Some(first) => self.s.b.ins().iadd_imm_s(first, i64::from(addend as i32)),
            None => self.s.int(I32, addend),
        }
    }

    /// Goes to `otherwise` unless the terms hold on all sixteen lanes, and `lanes` has them all.
    pub fn require(&mut self, terms: impl Iterator<Item = Term>, mut lanes: Option<Regs>, otherwise: Block) {
        let mut reaches: Vec<Reach> = Vec::new();
        let mut conditions: Vec<Value> = Vec::new();
        for term in terms {
            match term {
                Term::Holds(condition) if conditions.contains(&condition) => {}
                Term::Holds(condition) => conditions.push(condition),
                Term::Below { index: Sum { root: Some(root), .. }, .. } if !self.shape(root).is_exact() => {
                    let holds = self.lanes_where(&[term]);
                    lanes = self.intersect(lanes, holds);
                }
                Term::Below { index: Sum { root, addend }, bound } => {
                    match reaches.iter_mut().find(|reach| (reach.root, reach.bound) == (root, bound)) {
                        Some(reach) => (reach.least, reach.most) = (reach.least.min(addend), reach.most.max(addend)),
                        None => reaches.push(Reach { root, bound, least: addend, most: addend }),
                    }
                }
            }
        }
        reaches.iter().for_each(|reach| self.require_reach(reach, otherwise));
        for condition in conditions {
            if self.variance.is_uniform(condition) {
                let holds = self.scalar(condition);
                self.unless_goto(holds, otherwise);
            } else {
                let holds = self.lanes_where(&[Term::Holds(condition)]);
                lanes = self.intersect(lanes, holds);
            }
        }
        if let Some(lanes) = lanes {
            let holds = self.all_lanes(&lanes);
            self.unless_goto(holds, otherwise);
        }
    }

    /// Tests each row's greatest index, worked out from its least in 64 bits so that none between has wrapped.
    fn require_reach(&mut self, reach: &Reach, otherwise: Block) {
        let shape = reach.root.map_or(Shape::UNIFORM, |root| self.shape(root));
        let along_row = i64::from(shape.stride) * (shape.row_lanes() as i64 - 1);
        let extent = along_row.abs() + i64::from(reach.most - reach.least);
        for row in 0..shape.rows.into() {
            let mut index = self.row_of_sum(reach.root, i64::from(reach.least) + along_row.min(0), row);
            let mut bound = self.scalar(reach.bound);
            if extent != 0 {
                let least = self.s.b.ins().uextend(I64, index);
                (index, bound) = (self.s.b.ins().iadd_imm_s(least, extent), self.s.b.ins().uextend(I64, bound));
            }
            let holds = self.s.b.ins().icmp(IntCC::UnsignedLessThan, index, bound);
            self.unless_goto(holds, otherwise);
        }
    }

    /// `None` if there are no terms.
    pub fn lanes_where(&mut self, terms: &[Term]) -> Option<Regs> {
        terms.iter().fold(None, |lanes, &term| {
            let holds = self.each_part(|e, part| match term {
                Term::Holds(condition) => e.register(condition, part),
                Term::Below { index: Sum { root, addend }, bound } => {
                    let index = match (root.map(|root| e.register(root, part)), e.s.words(addend as u32)) {
                        (Some(root), _) if addend == 0 => root,
                        (Some(root), addend) => e.s.add(root, addend),
                        (None, addend) => addend,
                    };
                    let bound = e.register(bound, part);
                    e.s.apply(Op::ULt, I32X4, index, bound)
                }
            });
            self.intersect(lanes, Some(holds))
        })
    }

    pub fn is_uniform_term(&self, term: Term) -> bool {
        term.operands().all(|operand| self.variance.is_uniform(operand))
    }

    /// For uniform terms. `None` if there are none.
    pub fn scalar_where(&mut self, terms: &[Term]) -> Option<clif::Value> {
        terms.iter().fold(None, |others, &term| {
            let holds = match term {
                Term::Holds(condition) => self.scalar(condition),
                Term::Below { index, bound } => {
                    let operands = [self.row_of_sum(index.root, index.addend.into(), 0), self.scalar(bound)];
                    self.scalar_op(Op::ULt, I8, &operands)
                }
            };
            Some(others.map_or(holds, |others| self.s.b.ins().band(others, holds)))
        })
    }

    /// [`Self::quick_or_slow`] for work that gives no values.
    pub fn quickly_or_slowly(
        &mut self,
        cold: bool,
        quick: impl FnOnce(&mut Self, Block),
        slow: impl FnOnce(&mut Self),
    ) {
        let quick = |e: &mut Self, otherwise| {
            quick(e, otherwise);
            Vec::new()
        };
        self.quick_or_slow(cold, quick, |e| {
            slow(e);
            Vec::new()
        });
    }

    /// Runs `quick`, which may leave for the block that it is given. There `slow` gives the same values another way.
    pub fn quick_or_slow(
        &mut self,
        cold: bool,
        quick: impl FnOnce(&mut Self, Block) -> Vec<Regs>,
        slow: impl FnOnce(&mut Self) -> Vec<Regs>,
    ) -> Vec<Regs> {
        if self.s.b.func.dfg.num_blocks() > MOST_BLOCKS {
            return slow(self);
        }
        let [otherwise, join] = [(); 2].map(|()| self.s.b.create_block());
        if cold {
            self.s.b.set_cold_block(otherwise);
        }
        let scope = self.definitions.scope();
        let values = quick(self, otherwise);
        let param = |e: &mut Self, value| {
            let ty = e.s.type_of(value);
            e.s.b.append_block_param(join, if ty.is_vector() { I32X4 } else { ty })
        };
        let params: Vec<Regs> =
            values.iter().map(|regs| regs.iter().map(|&value| param(self, value)).collect()).collect();
        let leave = |e: &mut Self, values: Vec<Regs>| {
            let pairs = values.iter().flatten().zip(params.iter().flatten());
            let args: Vec<BlockArg> =
                pairs.map(|(&value, &param)| e.s.cast(value, e.s.type_of(param)).into()).collect();
            e.s.b.ins().jump(join, &args);
            e.definitions.leave(scope);
        };
        leave(self, values);
        self.enter(otherwise);
        let values = slow(self);
        leave(self, values);
        self.enter(join);
        params
    }
}
