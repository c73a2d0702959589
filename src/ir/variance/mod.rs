//! Finds each value's shape, and the places where lanes wait for each other. Each depends on the other.
//!
//! A branch on a varying condition runs both arms, so the lanes of the second wait at its `Else`. A jump that passes a
//! place where lanes may wait cannot be a machine jump: its own lanes park at their target, which thereby becomes such
//! a place, and control moves to the innermost one. All other jumps are real, and the values they carry keep their shape.

mod shape;

pub use shape::{Certainty, Shape};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Access, AccessFlags, Constant, Function, LANES, Label, Op, Signature, Type, Value, scalar};

/// What a late jump teaches needs another walk. This many walks of the whole function settle most, with all their
/// constructs at once. A chain of loops would take one for each link, so after that each is settled at its `End`.
const PLAIN_ROUNDS: u32 = 3;
/// A chain of parameters, each fed by the next, takes a walk for each link. Past this, its loop counts as varying.
const PATIENT_WALKS: u32 = 24;

/// A place in a construct, in the order in which control meets them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Else,
    /// Where a loop starts its next round.
    Latch,
    End,
}

/// A place in the construct at this depth of nesting. The lesser of two is met first on the way out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point(std::cmp::Reverse<usize>, pub Place);

impl Point {
    pub fn new(depth: usize, place: Place) -> Self {
        Self(std::cmp::Reverse(depth), place)
    }

    pub fn depth(self) -> usize {
        self.0.0
    }
}

#[derive(Clone, Debug, Default)]
pub struct Construct {
    pub depth: usize,
    /// Indexed by `Place`.
    waits: [bool; 3],
    /// Lanes may leave from inside and park further out.
    pub loses_lanes: bool,
    pub params: SmallVec<[Shape; 4]>,
    pub results: SmallVec<[Shape; 4]>,
    /// The walks that left it stale.
    stale_walks: u32,
}

impl Construct {
    pub fn waits_at(&self, place: Place) -> bool {
        self.waits[place as usize]
    }

    /// The first place from `from` on where lanes may wait.
    pub fn next_wait(&self, from: Place) -> Option<Point> {
        let mut places = [Place::Else, Place::Latch, Place::End].into_iter();
        places.find(|&place| place >= from && self.waits_at(place)).map(|place| Point::new(self.depth, place))
    }
}

pub struct Variance<'f> {
    function: &'f Function,
    shapes: Vec<Shape>,
    /// Values that follow from the lane's index alone.
    known: FxHashMap<Value, [u32; LANES]>,
    constructs: FxHashMap<Label, Construct>,
}

/// An open construct during one round.
struct Open {
    label: Label,
    wait: Option<Point>,
    outer_wait: Option<Point>,
    /// The outermost depth at which lanes from inside park.
    parks_at: usize,
    /// A jump to it has taught something that its earlier instructions have not seen.
    is_stale: bool,
}

impl<'f> Variance<'f> {
    pub fn new(function: &'f Function) -> Self {
        let shapes = vec![Shape::UNIFORM; function.len()];
        let mut variance = Self { function, shapes, known: FxHashMap::default(), constructs: FxHashMap::default() };
        variance.find_lane_constants();
        if (0..PLAIN_ROUNDS).all(|_| variance.round(false)) {
            variance.round(true);
        }
        variance
    }

    pub fn shape(&self, value: Value) -> Shape {
        self.function.bits(value).map_or_else(|| self.shapes[value.index()], Shape::of_constant)
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        value.is_constant() || self.shapes[value.index()].is_uniform()
    }

    /// A true `Bool` is 1 here.
    pub fn lanes(&self, value: Value) -> Option<&[u32; LANES]> {
        self.known.get(&value)
    }

    pub fn construct(&self, label: Label) -> &Construct {
        &self.constructs[&label]
    }

    fn find_lane_constants(&mut self) {
        let function = self.function;
        for (value, inst) in function.iter().filter(|(_, inst)| (1..=32).contains(&inst.ty.bits())) {
            let args = function.args(value);
            let is_known = |arg: &Value| arg.is_constant() || self.known.contains_key(arg);
            let at = |arg: Value, lane: usize| {
                function.constant(arg).unwrap_or_else(|| Constant::new(function.ty(arg), self.known[&arg][lane].into()))
            };
            let lanes = match inst.op {
                Op::Lane => std::array::from_fn(|lane| lane as u32),
                Op::Swizzle(pattern) if is_known(&args[0]) => {
                    std::array::from_fn(|lane| at(args[0], pattern.source(lane)).bits as u32)
                }
                op if op.is_lanewise() && args.iter().all(is_known) => std::array::from_fn(|lane| {
                    let operands: SmallVec<[Constant; 3]> = args.iter().map(|&arg| at(arg, lane)).collect();
                    scalar::evaluate(op, inst.ty, &operands).map_or(0, |result| result.bits as u32)
                }),
                _ => continue,
            };
            self.shapes[value.index()] = for_type(Shape::of_lanes(&lanes), inst.ty);
            self.known.insert(value, lanes);
        }
    }

    /// Walks the function, and says whether it met a stale construct. With `settles`, it walks such a one again at once.
    /// Nothing learnt is forgotten, so an inner construct repeats only for news of its own: nests do not multiply.
    fn round(&mut self, settles: bool) -> bool {
        let function = self.function;
        let mut open: Vec<Open> = Vec::new();
        let (mut position, mut met_stale) = (0, false);
        while position < function.len() {
            let (value, inst) = (Value::inst(position), function.inst(Value::inst(position)));
            position += 1;
            let args = function.args(value);
            match inst.op {
                op if op.opens_construct() => {
                    let diverges = op == Op::If && !self.is_uniform(args[0]);
                    let construct = self.constructs.entry(Label(value)).or_default();
                    construct.depth = open.len();
                    construct.waits[Place::Else as usize] |= diverges;
                    let outer_wait = open.last().and_then(|outer| outer.wait);
                    let wait = construct.next_wait(Place::Else).or(outer_wait);
                    open.push(Open { label: Label(value), wait, outer_wait, parks_at: usize::MAX, is_stale: false });
                    if op == Op::Loop {
                        self.merge(Label(value), Place::Latch, args);
                    }
                }
                Op::Else => {
                    let top = open.last_mut().expect("verified structure");
                    top.wait = self.construct(top.label).next_wait(Place::End).or(top.outer_wait);
                }
                Op::End => {
                    let top = open.pop().expect("verified structure");
                    let construct = self.constructs.entry(top.label).or_default();
                    construct.loses_lanes |= top.parks_at < open.len();
                    construct.stale_walks += u32::from(top.is_stale);
                    met_stale |= top.is_stale;
                    if top.is_stale && settles {
                        position = top.label.index();
                    }
                    if let Some(outer) = open.last_mut() {
                        outer.parks_at = outer.parks_at.min(top.parks_at);
                    }
                }
                Op::Break(label) => self.jump(&mut open, label, Place::End, args),
                Op::Continue(label) => self.jump(&mut open, label, Place::Latch, args),
                _ if inst.ty == Type::Void || self.known.contains_key(&value) => {}
                op => self.shapes[value.index()] = for_type(self.transfer(op, inst.ty, args), inst.ty),
            }
        }
        met_stale
    }

    fn jump(&mut self, open: &mut [Open], label: Label, place: Place, args: &[Value]) {
        let top = open.last_mut().expect("verified structure");
        let target = self.constructs.get_mut(&label).expect("verified structure");
        let parks = top.wait.is_some_and(|wait| wait < Point::new(target.depth, place));
        if parks {
            top.parks_at = top.parks_at.min(target.depth);
        }
        let newly_waits = parks && !std::mem::replace(&mut target.waits[place as usize], true);
        let (depth, is_patient) = (target.depth, target.stale_walks < PATIENT_WALKS);
        let params_changed = self.merge(label, place, args) && place == Place::Latch;
        if params_changed && !is_patient {
            self.give_up_on_params(label, args);
        }
        open[depth].is_stale |= newly_waits || params_changed;
    }

    /// Addresses are spared, since a call needs uniform ones.
    fn give_up_on_params(&mut self, label: Label, args: &[Value]) {
        let params = &mut self.constructs.get_mut(&label).expect("verified structure").params;
        for (shape, _) in params.iter_mut().zip(args).filter(|&(_, &arg)| self.function.ty(arg) != Type::I64) {
            *shape = Shape::VARYING;
        }
    }

    fn merge(&mut self, label: Label, place: Place, args: &[Value]) -> bool {
        let incoming: SmallVec<[Shape; 8]> = args.iter().map(|&arg| self.shape(arg)).collect();
        let target = self.constructs.get_mut(&label).expect("verified structure");
        let blended = target.waits_at(place);
        let shapes = if place == Place::End { &mut target.results } else { &mut target.params };
        if shapes.is_empty() {
            shapes.extend_from_slice(&incoming);
        }
        let mut changed = false;
        for ((shape, new), &arg) in shapes.iter_mut().zip(incoming).zip(args) {
            let met = match shape.meet(new) {
                met if !blended => for_type(met, self.function.ty(arg)),
                met if met.stride != 0 => met.likely(),
                _ => Shape::VARYING,
            };
            changed |= std::mem::replace(shape, met) != met;
        }
        changed
    }

    fn transfer(&self, op: Op, ty: Type, args: &[Value]) -> Shape {
        let arg = |index: usize| self.shape(args[index]);
        let uniform_if = |uniform: bool| if uniform { Shape::UNIFORM } else { Shape::VARYING };
        let all_uniform = args.iter().all(|&arg| self.is_uniform(arg));
        match op {
            Op::Param(number) | Op::Result(number) => match self.constructs.get(&Label(args[0])) {
                Some(construct) if matches!(op, Op::Result(_)) => construct.results[number as usize],
                Some(construct) => construct.params.get(number as usize).copied().unwrap_or(Shape::UNIFORM),
                None => Shape::VARYING,
            },
            Op::Ballot | Op::ReadFirst => Shape::UNIFORM,
            Op::Active | Op::Atomic(..) | Op::Get(_) => Shape::VARYING,
            Op::Builtin(_) | Op::Input | Op::Interpolate(_) | Op::ReadOutput | Op::IsHelper => Shape::VARYING,
            Op::Shuffle => uniform_if(arg(0).is_uniform() || arg(1).is_uniform()),
            Op::Select if arg(0).is_uniform() => arg(1).meet(arg(2)),
            Op::Select
                if [arg(1), arg(2)].iter().any(|arm| !arm.is_exact()) || arg(1).stride != 0 || arg(2).stride != 0 =>
            {
                arg(1).mostly(arg(2))
            }
            Op::Load(access)
                if is_per_quad(access, ty, arg(1)) && arg(0).is_uniform() && self.function.bits(args[2]) == Some(1) =>
            {
                Shape::PER_QUAD
            }
            Op::Load(_) if !arg(0).is_uniform() => Shape::VARYING,
            Op::Load(access) if !all_uniform && arg(1).stride == 0 && !access.flags.contains(AccessFlags::VOLATILE) => {
                arg(1).likely()
            }
            Op::ULt | Op::SLt | Op::ULe | Op::SLe if !all_uniform => {
                // Each is `x < limit`, or its negation, where a constant limit may be written one too low.
                let (x, limit) = if matches!(op, Op::ULt | Op::SLt) { (0, 1) } else { (1, 0) };
                let following = self.function.bits(args[x]).map(|bits| Shape::of_constant(bits.wrapping_add(1)));
                uniform_if(
                    arg(x).stays_on_one_side(arg(limit))
                        || following.is_some_and(|at| arg(limit).stays_on_one_side(at)),
                )
            }
            _ if ty == Type::I32
                && matches!(op.info().signature, Signature::Int(2) | Signature::Bits(2) | Signature::Shift) =>
            {
                shape::of_binary(op, arg(0), arg(1), self.function.bits(args[1]).map(|bits| bits as u32))
            }
            _ => uniform_if(all_uniform),
        }
    }
}

/// Whether an unguarded load gives one word for each quad, which scalar loads can then fetch.
fn is_per_quad(access: Access, ty: Type, offset: Shape) -> bool {
    let repeats = access.flags.contains(AccessFlags::PER_QUAD) || (offset.rows == 4 && offset.stride == 0);
    repeats && ty == Type::I32 && offset.is_exact() && access.flags.contains(AccessFlags::CONSTANT | AccessFlags::SAFE)
}

fn for_type(shape: Shape, ty: Type) -> Shape {
    match ty {
        Type::I32 => shape,
        _ if shape.is_uniform() => Shape::UNIFORM,
        _ => Shape::VARYING,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Expr};

    /// `depth` nested loops that add up `term`. Their counters go into `counters`.
    fn sum<'b>(term: Expr<'b>, depth: u32, counters: &mut Vec<Value>) -> Expr<'b> {
        let b = term.b;
        let (label, params) = b.begin_loop(&[b.u32(0), b.u32(0)]);
        counters.push(params[0].value);
        b.break_if(params[0].uge(9), label, &[params[1]]);
        let term = if depth > 1 { sum(term, depth - 1, counters) } else { term };
        b.continue_to(label, &[params[0] + 1, params[1] + term]);
        b.end()[0]
    }

    #[test]
    fn counters_stay_uniform_in_long_chains_and_deep_nests() {
        let (b, mut counters) = (Builder::with(true, true), Vec::new());
        let chained = (0..100).fold(b.lane(), |term, _| sum(term, 1, &mut counters));
        let total = sum(chained, 100, &mut counters).value;
        let function = b.finish();
        let variance = Variance::new(&function);
        assert!(counters.iter().all(|&counter| variance.is_uniform(counter)));
        assert_eq!(variance.shape(total), Shape::VARYING);
    }
}
