//! Takes memory accesses apart, and groups neighbours so that they share one bounds test and one transposition.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::variance::{Certainty, Shape, Variance};
use crate::ir::{Access, AccessFlags, Effect, Function, Op, Value};

/// What one 128-bit load brings for a lane.
pub const WINDOW_BYTES: i32 = 16;
/// How far a group of uniform loads reaches.
pub const UNIFORM_WINDOW_BYTES: i32 = 64;
/// Larger addends stay in the offset, so that sums of displacements cannot overflow.
const MAX_ADDEND: u64 = 1 << 24;
/// Loads further apart than this many instructions would lengthen live ranges for little gain.
const MAX_DISTANCE: usize = 96;
const MAX_OPEN_GROUPS: usize = 16;
/// Each takes a register for its base.
const MAX_TWINS: usize = 3;

/// `root + addend`
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sum {
    pub root: Option<Value>,
    pub addend: i32,
}

impl Sum {
    fn of(function: &Function, value: Value, accept: impl Fn(u64) -> bool) -> Self {
        let small = |value: Value| function.bits(value).filter(|&bits| accept(bits)).map(|bits| bits as i32);
        let addend = (function.op(value) == Some(Op::IAdd)).then(|| small(function.args(value)[1])).flatten();
        match (small(value), addend) {
            (Some(addend), _) => Self { root: None, addend },
            (_, Some(addend)) => Self { root: Some(function.args(value)[0]), addend },
            _ => Self { root: Some(value), addend: 0 },
        }
    }
}

/// One of the conditions whose conjunction is a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Term {
    /// Unsigned `index < bound`, with a uniform bound. If the index is exact, scalars can tell if it holds on all lanes.
    Below {
        index: Sum,
        bound: Value,
    },
    Holds(Value),
}

impl Term {
    pub fn operands(self) -> impl Iterator<Item = Value> {
        match self {
            Term::Below { index, bound } => [index.root, Some(bound)],
            Term::Holds(condition) => [Some(condition), None],
        }
        .into_iter()
        .flatten()
    }
}

pub type Terms = SmallVec<[Term; 2]>;

#[derive(Clone, Debug)]
pub struct Member {
    pub value: Value,
    pub bytes: i32,
    pub displacement: i32,
    pub terms: Terms,
}

/// Loads or stores at `base + root + displacement`, or one atomic.
#[derive(Clone, Debug)]
pub struct Group {
    pub base: Value,
    pub root: Option<Value>,
    pub flags: AccessFlags,
    /// In program order.
    pub members: SmallVec<[Member; 4]>,
    /// Later groups of scattered loads with the same root, which share the work of taking each lane's offset.
    pub twins: Vec<Group>,
}

impl Group {
    pub fn start(&self) -> i32 {
        self.members.iter().map(|member| member.displacement).min().unwrap_or(0)
    }

    pub fn span(&self) -> i32 {
        self.members.iter().map(|member| member.displacement + member.bytes).max().unwrap_or(0) - self.start()
    }

    /// For stores, whose members never overlap.
    pub fn is_gapless(&self) -> bool {
        self.members.iter().map(|member| member.bytes).sum::<i32>() == self.span()
    }

    pub fn terms(&self) -> impl Iterator<Item = Term> {
        self.members.iter().flat_map(|member| member.terms.iter().copied())
    }

    /// Splits it wherever the guard changes.
    pub fn by_guard(&self) -> impl Iterator<Item = Group> {
        self.members.chunk_by(|a, b| a.terms == b.terms).map(|members| Group {
            members: members.into(),
            twins: Vec::new(),
            ..*self
        })
    }

    /// Whether writing one could change what the other reads.
    fn may_overlap(&self, other: AccessFlags) -> bool {
        !(self.flags | other).contains(AccessFlags::CONSTANT) && !(self.flags ^ other).contains(AccessFlags::OWNED)
    }

    fn same_place(&self, other: &Group) -> bool {
        (self.base, self.root, self.flags) == (other.base, other.root, other.flags)
    }

    /// Takes the member in, if all then lie in one window and none straddles a word.
    fn admit(&mut self, member: &Member, window: i32) -> bool {
        self.members.push(member.clone());
        let start = self.start();
        let aligned = |member: &Member| (member.displacement - start) % member.bytes.min(4) == 0;
        let fits = self.span() <= window && self.members.iter().all(aligned);
        if !fits {
            self.members.pop();
        }
        fits
    }
}

/// Each group, under the instruction at which it is emitted: its first load, or its last store.
pub fn groups(function: &Function, variance: &Variance) -> FxHashMap<Value, Group> {
    let mut grouper = Grouper { function, variance, groups: FxHashMap::default(), loads: Vec::new(), store: None };
    for (value, inst) in function.iter() {
        match inst.op {
            Op::Load(access) => grouper.load(value, access),
            Op::Store(access) => grouper.store(value, access),
            op if op == Op::Nop || op.effect() == Effect::Pure => {}
            op => {
                (grouper.store, grouper.loads) = (None, Vec::new());
                if let Op::Atomic(_, access) = op {
                    grouper.groups.insert(value, grouper.single(value, access));
                }
            }
        }
    }
    grouper.join_twins();
    grouper.groups
}

struct Grouper<'a> {
    function: &'a Function,
    variance: &'a Variance<'a>,
    groups: FxHashMap<Value, Group>,
    /// The groups that may still grow.
    loads: Vec<Value>,
    store: Option<Value>,
}

impl Grouper<'_> {
    fn single(&self, value: Value, access: Access) -> Group {
        let args = self.function.args(value);
        let offset = Sum::of(self.function, args[1], |bits| bits < MAX_ADDEND);
        let member =
            Member { value, bytes: access.bytes.into(), displacement: offset.addend, terms: self.terms(args[2]) };
        let members = smallvec::smallvec![member];
        Group { base: args[0], root: offset.root, flags: access.flags, members, twins: Vec::new() }
    }

    fn join_twins(&mut self) {
        let (variance, mut leader) = (self.variance, None);
        let is_scattered = |group: &&Group| {
            group.flags.contains(AccessFlags::CONSTANT | AccessFlags::SAFE)
                && group.terms().next().is_none()
                && variance.is_uniform(group.base)
                && group.root.is_some_and(|root| variance.shape(root).certainty == Certainty::Varying)
        };
        for (value, inst) in self.function.iter() {
            if inst.op != Op::Nop && inst.op.effect() != Effect::Pure {
                leader = None;
            } else if matches!(inst.op, Op::Load(_))
                && let Some(group) = self.groups.get(&value).filter(is_scattered)
            {
                let takes_it = |first: &Value| {
                    let Group { root, twins, .. } = &self.groups[first];
                    *root == group.root && twins.len() < MAX_TWINS && group.base < *first
                };
                match leader.filter(takes_it) {
                    Some(first) => {
                        let twin = self.groups.remove(&value);
                        self.groups.get_mut(&first).expect("just seen").twins.extend(twin);
                    }
                    None => leader = Some(value),
                }
            }
        }
    }

    fn terms(&self, guard: Value) -> Terms {
        let (function, variance) = (self.function, self.variance);
        let mut terms = Terms::new();
        let mut pending: SmallVec<[Value; 4]> = smallvec::smallvec![guard];
        let mut splits = 0..4;
        while let Some(condition) = pending.pop() {
            let args = function.args(condition);
            let always = variance.lanes(condition).is_some_and(|lanes| !lanes.contains(&0));
            match function.op(condition) {
                _ if always || function.bits(condition) == Some(1) => {}
                Some(Op::And) if !variance.is_uniform(condition) && splits.next().is_some() => {
                    pending.extend_from_slice(args)
                }
                Some(Op::ULt) if variance.shape(args[0]).is_exact() => terms.push(self.taken_apart(condition)),
                _ => terms.push(Term::Holds(condition)),
            }
        }
        terms
    }

    /// The condition as `Below`, if it has that form.
    fn taken_apart(&self, condition: Value) -> Term {
        let (function, args) = (self.function, self.function.args(condition));
        if function.op(condition) != Some(Op::ULt)
            || function.ty(args[0]).bits() != 32
            || !self.variance.is_uniform(args[1])
        {
            return Term::Holds(condition);
        }
        let index = Sum::of(function, args[0], |bits| u64::from((bits as i32).unsigned_abs()) < MAX_ADDEND);
        Term::Below { index, bound: args[1] }
    }

    /// The member in a form that can be emitted at `first`, which a comparison made later than that is not.
    fn ready_at(&self, member: &Member, first: Value) -> Option<Member> {
        let is_ready = |term: &Term| term.operands().all(|operand| operand.is_constant() || operand < first);
        let earlier = |&term: &Term| match term {
            Term::Holds(condition) if !is_ready(&term) => self.taken_apart(condition),
            _ => term,
        };
        let terms: Terms = member.terms.iter().map(earlier).collect();
        terms.iter().all(is_ready).then_some(Member { terms, ..*member })
    }

    fn load(&mut self, value: Value, access: Access) {
        let group = self.single(value, access);
        let member = &group.members[0];
        let uniform = self.variance.is_uniform(value);
        let stride =
            group.root.map(|root| self.variance.shape(root)).filter(|shape| shape.is_exact()).map(|shape| shape.stride);
        // Without a test to share, these are as quick one by one, and each is then loaded where it is needed.
        let alone = member.terms.is_empty() && (uniform || stride == Some(0) || stride == Some(member.bytes));
        self.store.take_if(|last| {
            access.flags.contains(AccessFlags::VOLATILE) || self.groups[last].may_overlap(access.flags)
        });
        if access.flags.contains(AccessFlags::VOLATILE) {
            self.loads.clear();
        } else if !alone {
            let window = if uniform { UNIFORM_WINDOW_BYTES } else { WINDOW_BYTES };
            for &first in self.loads.iter().rev().take(MAX_OPEN_GROUPS) {
                let near = value.index() - first.index() <= MAX_DISTANCE && self.variance.is_uniform(first) == uniform;
                if near
                    && self.groups[&first].same_place(&group)
                    && let Some(member) = self.ready_at(member, first)
                    && self.groups.get_mut(&first).expect("open groups are recorded").admit(&member, window)
                {
                    return;
                }
            }
            self.loads.push(value);
        }
        self.groups.insert(value, group);
    }

    fn store(&mut self, value: Value, access: Access) {
        self.loads.drain(..self.loads.len().saturating_sub(MAX_OPEN_GROUPS));
        self.loads.retain(|first| !self.groups[first].may_overlap(access.flags));
        let mut group = self.single(value, access);
        let member = &group.members[0];
        let shape = group.root.map_or(Shape::UNIFORM, |root| self.variance.shape(root));
        let alone =
            access.flags.contains(AccessFlags::VOLATILE) || shape.stride == member.bytes && !shape.may_be_scattered();
        if let Some(last) = self.store.take().filter(|_| !alone) {
            let open = self.groups.get_mut(&last).expect("open groups are recorded");
            let apart = |other: &Member| {
                other.displacement + other.bytes <= member.displacement
                    || member.displacement + member.bytes <= other.displacement
            };
            let compatible = open.same_place(&group)
                && (!shape.is_uniform() || open.members[0].terms == member.terms)
                && open.members.iter().all(apart);
            if compatible && open.admit(member, WINDOW_BYTES) {
                group = self.groups.remove(&last).expect("just seen");
            }
        }
        self.store = (!alone).then_some(value);
        self.groups.insert(value, group);
    }
}
