//! Structured control flow as branches and masks. `ir::variance` explains where lanes wait.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I32X4;
use cranelift_codegen::ir::{Block, InstBuilder};

use super::cell::Cell;
use super::values::Scope;
use super::{Emitter, Flow, Regs};
use crate::ir::variance::{Construct, Place, Point, Variance};
use crate::ir::{AccessFlags, Effect, Function, Label, Op, Value};

/// An arm that costs no more than this runs even for no lane, which is cheaper than a test and a branch.
const WORTH_SKIPPING: u64 = 12;
/// Cannot run for no lane.
const NEEDS_A_LANE: u64 = WORTH_SKIPPING + 1;

pub fn idle_costs(function: &Function, variance: &Variance) -> Vec<u64> {
    let cost = |value: Value| match function.inst(value).op {
        Op::Load(access)
            if access.flags.contains(AccessFlags::SAFE) && variance.shape(function.args(value)[1]).is_exact() =>
        {
            3
        }
        Op::Load(_) | Op::Loop | Op::ReadFirst => NEEDS_A_LANE,
        Op::Break(_) | Op::Continue(_) => function.args(value).len() as u64,
        Op::FDiv | Op::Sqrt => 5,
        op if op.is_integer_division() => NEEDS_A_LANE,
        op if op.effect() == Effect::Write => NEEDS_A_LANE,
        op => u64::from(op.effect() != Effect::Control),
    };
    let running = |total: &mut u64, (value, _)| Some(std::mem::replace(total, *total + cost(value)));
    function.iter().scan(0, running).collect()
}

/// What the jumps to one place hand over.
#[derive(Default)]
struct Arrivals {
    block: Option<Block>,
    /// The lanes, unless they are those that entered the construct.
    mask: Option<Cell>,
    /// For each `Param` or `Result` that is used: its number, itself and its cell.
    values: Vec<(usize, Value, Cell)>,
    written: bool,
}

pub struct Open<'a> {
    label: Label,
    construct: &'a Construct,
    /// Where control goes when no lane is left: from the current arm, and from after the construct.
    wait: Option<Point>,
    outer_wait: Option<Point>,
    entry_mask: Option<Cell>,
    /// Indexed by `Place`.
    arrivals: [Arrivals; 3],
    /// A loop's first block.
    header: Option<Block>,
    else_has_arrived: bool,
    scope: Scope,
}

impl<'a> Emitter<'a> {
    pub fn open_construct(&mut self, opener: Value) {
        let (op, args) = (self.function.inst(opener).op, self.function.args(opener));
        let construct = self.variance.construct(Label(opener));
        let holds_barrier = self.frames.is_some() && self.uses.holds_barrier(opener);
        let outer_wait = self.open.last().and_then(|outer| outer.wait);
        let entry_mask = self.mask.clone().map(|mask| self.keep(&mask, holds_barrier));
        let mut arrivals: [Arrivals; 3] = Default::default();
        let parks = construct.waits_at(Place::End);
        let end = self.uses.partners[opener.index()];
        arrivals[Place::End as usize] = self.prepare_arrivals(end, construct.loses_lanes, parks, holds_barrier);
        if op == Op::Loop {
            let parks_at_latch = construct.waits_at(Place::Latch);
            let narrows = construct.loses_lanes || parks || parks_at_latch;
            arrivals[Place::Latch as usize] =
                self.prepare_arrivals(opener, narrows, false, parks_at_latch && holds_barrier);
        }
        let (wait, scope) = (construct.next_wait(Place::Else).or(outer_wait), self.definitions.scope());
        self.open.push(Open {
            label: Label(opener),
            construct,
            wait,
            outer_wait,
            entry_mask,
            arrivals,
            header: None,
            else_has_arrived: false,
            scope,
        });
        match op {
            Op::If => self.begin_then(opener, args[0], holds_barrier),
            Op::Loop => self.begin_loop(opener, args),
            Op::Subgroups(_) => self.begin_subgroups(opener),
            _ => {}
        }
    }

    fn prepare_arrivals(&mut self, projected: Value, with_mask: bool, parks: bool, holds_barrier: bool) -> Arrivals {
        let in_frame = holds_barrier && (parks || self.function.op(projected) == Some(Op::Loop));
        let cell = |e: &mut Self, layout| {
            let mut cell = e.new_cell(layout, in_frame);
            if parks {
                e.zero(&mut cell);
            }
            cell
        };
        let mask = with_mask.then(|| cell(self, (I32X4, self.parts())));
        let (function, uses) = (self.function, self.uses);
        let used = function.projections(projected).filter(|&(_, value)| uses[value].count > 0);
        let values = used.map(|(number, value)| (number, value, cell(self, self.layout(value)))).collect();
        Arrivals { block: None, mask, values, written: false }
    }

    fn top(&self) -> &Open<'_> {
        self.open.last().expect("verified structure")
    }

    fn point(&self, place: Place) -> Point {
        Point::new(self.open.len() - 1, place)
    }

    fn arrivals(&mut self, point: Point) -> &mut Arrivals {
        &mut self.open[point.depth()].arrivals[point.1 as usize]
    }

    fn block_at(&mut self, point: Point) -> Block {
        let block = self.arrivals(point).block.unwrap_or_else(|| self.s.b.create_block());
        *self.arrivals(point).block.insert(block)
    }

    fn begin_then(&mut self, opener: Value, condition: Value, holds_barrier: bool) {
        let at_else = self.point(Place::Else);
        if self.variance.is_uniform(condition) {
            let (condition, otherwise) = (self.scalar(condition), self.block_at(at_else));
            return self.unless_goto(condition, otherwise);
        }
        let holds = self.each_part(|e, part| e.register(condition, part));
        let fails = self.each_part(|e, part| e.s.not(holds[part]));
        let (then_mask, else_mask) = (self.among_active(holds), self.among_active(fails));
        self.arrivals(at_else).mask = Some(self.keep(&else_mask, holds_barrier));
        // The lanes of an empty `Else` arrive first, so that skipping the other arm skips its blends too.
        if let Some(args) = self.empty_else(opener).filter(|_| !holds_barrier) {
            self.mask = Some(else_mask);
            self.hand_over(self.point(Place::End), args, false);
            self.open[at_else.depth()].else_has_arrived = true;
        }
        self.mask = Some(then_mask);
        if self.is_worth_skipping(opener) {
            self.leave_if_no_lane(Some(at_else));
        }
    }

    /// The results that an `If`'s second arm gives, if it does nothing else and the first arm's lanes wait for it.
    fn empty_else(&self, opener: Value) -> Option<&'a [Value]> {
        let end = self.uses.partners[opener.index()].index();
        let (start, jump) = (Value::inst(end - 2), Value::inst(end - 1));
        let is_empty =
            self.function.op(start) == Some(Op::Else) && self.function.op(jump) == Some(Op::Break(Label(opener)));
        (is_empty && self.top().construct.waits_at(Place::End)).then(|| self.function.args(jump))
    }

    /// For the arm that starts at an `If` or `Else`.
    fn is_worth_skipping(&self, start: Value) -> bool {
        let mut position = start.index() + 1;
        let is_cheap = |position: usize| self.idle_cost[position] - self.idle_cost[start.index()] <= WORTH_SKIPPING;
        while is_cheap(position) {
            match self.function.inst(Value::inst(position)).op {
                Op::Else | Op::End => return false,
                op if op.opens_construct() => position = self.uses.partners[position].index() + 1,
                _ => position += 1,
            }
        }
        true
    }

    fn leave_if_no_lane(&mut self, to: Option<Point>) {
        if let (Some(point), Some(mask)) = (to, self.mask.clone()) {
            let (any, block) = (self.any_lane(&mask), self.block_at(point));
            // Cranelift lays a branch's second target out first, and a loop's body should follow its test.
            let (none, next) = (self.s.b.ins().icmp_imm_u(IntCC::Equal, any, 0), self.s.b.create_block());
            self.s.b.ins().brif(none, block, &[], next, &[]);
            self.enter(next);
        }
    }

    pub fn begin_else(&mut self) {
        let (at_else, construct) = (self.point(Place::Else), self.variance.construct(self.top().label));
        let wait = construct.next_wait(Place::End).or(self.top().outer_wait);
        self.open[at_else.depth()].wait = wait;
        self.leave_arm();
        self.arrive(at_else);
        self.ensure_block();
        self.take_arrivals(at_else);
        // Unless lanes wait at the end, the code after it is reached only from this arm, and needs a lane.
        if construct.waits_at(Place::Else)
            && !self.top().else_has_arrived
            && (!construct.waits_at(Place::End) || self.is_worth_skipping(self.at))
        {
            self.leave_if_no_lane(wait);
        }
    }

    fn begin_loop(&mut self, opener: Value, initial: &[Value]) {
        let latch = self.point(Place::Latch);
        self.hand_over(latch, initial, false);
        let header = self.s.b.create_block();
        self.s.b.ins().jump(header, &[]);
        self.s.b.switch_to_block(header);
        self.open[latch.depth()].header = Some(header);
        if self.uses.holds_barrier(opener) {
            self.forget_piece();
        }
        self.take_arrivals(latch);
        self.arrivals(latch).written = false;
        if !self.top().construct.waits_at(Place::Latch) {
            self.arrivals(latch).block = Some(header);
        } else if let Some(mut mask) = self.arrivals(latch).mask.clone() {
            self.zero(&mut mask);
        }
    }

    pub fn end_construct(&mut self) {
        let Open { label, header, outer_wait, .. } = *self.top();
        let (construct, end) = (self.variance.construct(label), self.point(Place::End));
        self.leave_arm();
        if let Some(header) = header {
            self.end_loop(header, construct.next_wait(Place::End).or(outer_wait));
        }
        self.arrive(end);
        if matches!(self.function.inst(label.0).op, Op::Subgroups(_)) {
            self.end_subgroups(label.0);
        } else if self.flow == Flow::Running {
            self.take_arrivals(end);
            if construct.waits_at(Place::End) && construct.loses_lanes {
                self.leave_if_no_lane(outer_wait);
            }
        }
        for arrivals in self.open.pop().expect("verified structure").arrivals {
            arrivals
                .values
                .into_iter()
                .map(|(_, _, cell)| cell)
                .chain(arrivals.mask)
                .for_each(|cell| self.release(cell));
        }
    }

    fn end_loop(&mut self, header: Block, when_done: Option<Point>) {
        let latch = self.point(Place::Latch);
        if self.top().construct.waits_at(Place::Latch) {
            self.arrive(latch);
            if self.flow == Flow::Running {
                self.mask = self.arrivals(latch).mask.clone().map(|cell| self.read(&cell));
                self.leave_if_no_lane(when_done);
                self.s.b.ins().jump(header, &[]);
                self.flow = Flow::Ended;
            }
        }
        self.emit_pending_jump();
        self.s.b.seal_block(header);
    }

    fn leave_arm(&mut self) {
        self.definitions.leave(self.top().scope);
        if self.uses.holds_barrier(self.top().label.0) {
            self.forget_piece();
        }
    }

    fn emit_pending_jump(&mut self) {
        if let Flow::Leaving(point) = self.flow {
            let block = self.block_at(point);
            self.s.b.ins().jump(block, &[]);
            self.flow = Flow::Ended;
        }
    }

    fn arrive(&mut self, point: Point) {
        if self.flow == Flow::Leaving(point) && self.arrivals(point).block.is_none() {
            self.flow = Flow::Running;
            return;
        }
        self.emit_pending_jump();
        if let Some(block) = self.arrivals(point).block {
            self.enter(block);
        }
    }

    fn take_arrivals(&mut self, point: Point) {
        let mask = self.arrivals(point).mask.clone().or_else(|| self.top().entry_mask.clone());
        self.mask = mask.map(|cell| self.read(&cell));
        for (_, value, cell) in self.arrivals(point).values.clone() {
            let machine = self.read(&cell);
            self.define(value, machine);
        }
    }

    pub fn jump(&mut self, op: Op, args: &[Value]) {
        let (label, place) = match op {
            Op::Continue(label) => (label, Place::Latch),
            Op::Break(label) => (label, Place::End),
            _ => unreachable!("{op:?} is no jump"),
        };
        let construct = self.variance.construct(label);
        let target = Point::new(construct.depth, place);
        let repeats = self.uses[self.at].loop_depth > self.uses[label.0].loop_depth + u16::from(place == Place::Latch);
        let joins_others = construct.waits_at(place) && (repeats || self.arrivals(target).written);
        let in_empty_else =
            self.top().else_has_arrived && self.function.op(Value::inst(self.at.index() - 1)) == Some(Op::Else);
        if !in_empty_else {
            self.hand_over(target, args, joins_others);
        }
        self.flow = Flow::Leaving(self.top().wait.map_or(target, |wait| wait.min(target)));
    }

    /// With `joins_others`, lanes that got there earlier keep what they brought.
    fn hand_over(&mut self, point: Point, args: &[Value], joins_others: bool) {
        let mut arrivals = std::mem::take(self.arrivals(point));
        let mask = self.mask.clone().filter(|_| joins_others);
        for (number, projection, cell) in &mut arrivals.values {
            let mut machine = self.laid_out(args[*number], *projection);
            if let Some(mask) = &mask {
                let earlier = self.read(cell);
                machine = self.blend(mask, &machine, &earlier);
            }
            self.write(cell, &machine);
        }
        if let Some(cell) = &mut arrivals.mask {
            let mut lanes = self.active_lanes();
            if joins_others {
                let earlier = self.read(cell);
                lanes = self.each_part(|e, part| e.s.or(lanes[part], earlier[part]));
            }
            self.write(cell, &lanes);
        }
        arrivals.written = true;
        *self.arrivals(point) = arrivals;
    }

    /// For values of either size.
    pub fn blend(&mut self, mask: &Regs, then: &Regs, otherwise: &Regs) -> Regs {
        let masks = if then.len() > mask.len() { self.join_words(&[mask.clone(), mask.clone()]) } else { mask.clone() };
        (0..then.len()).map(|index| self.s.select(masks[index], then[index], otherwise[index])).collect()
    }
}
