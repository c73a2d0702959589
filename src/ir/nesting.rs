//! The tree of arms that the flat instruction list stands for.

use std::ops::Index;

use smallvec::SmallVec;

use super::{Function, Label, Op, Value};

/// Arms are numbered in the order in which they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ArmId(u32);

impl ArmId {
    /// The function's body.
    pub const ROOT: Self = Self(0);

    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// The body of a construct, or one side of an `If`.
#[derive(Clone, Debug)]
pub struct Arm {
    pub label: Label,
    /// The construct's op, or `Nop` for the root.
    pub op: Op,
    /// The instructions inside, without the markers around them.
    pub body: std::ops::Range<usize>,
    pub parent: ArmId,
    pub depth: u32,
    /// The innermost `Loop` or `Subgroups` that is, or holds, this arm; the root if there is none.
    pub cycle: ArmId,
    /// Kept in a construct's first arm only, as are the two lists of jumps.
    end: usize,
    breaks: SmallVec<[Value; 2]>,
    continues: SmallVec<[Value; 2]>,
}

impl Arm {
    pub fn holds(&self, value: Value) -> bool {
        !value.is_constant() && self.body.contains(&value.index())
    }
}

pub struct Nesting {
    arms: Vec<Arm>,
    /// By instruction. A construct's markers belong to the arm around it.
    arm_of: Vec<ArmId>,
}

impl Index<ArmId> for Nesting {
    type Output = Arm;

    fn index(&self, arm: ArmId) -> &Arm {
        &self.arms[arm.index()]
    }
}

impl Nesting {
    pub fn new(function: &Function) -> Self {
        let root = Arm {
            label: Label(Value::inst(0)),
            op: Op::Nop,
            body: 0..function.len(),
            parent: ArmId::ROOT,
            depth: 0,
            cycle: ArmId::ROOT,
            end: function.len(),
            breaks: SmallVec::new(),
            continues: SmallVec::new(),
        };
        let mut nesting = Self { arms: vec![root], arm_of: Vec::with_capacity(function.len()) };
        let mut current = ArmId::ROOT;
        for (value, inst) in function.iter() {
            let Arm { label, parent, .. } = nesting[current];
            if matches!(inst.op, Op::Else | Op::End) {
                nesting.arms[current.index()].body.end = value.index();
                current = parent;
            }
            nesting.arm_of.push(current);
            match inst.op {
                Op::Else => current = nesting.open(current, label, Op::If, value),
                Op::End => nesting.first_mut(label).end = value.index(),
                Op::Break(target) => nesting.first_mut(target).breaks.push(value),
                Op::Continue(target) => nesting.first_mut(target).continues.push(value),
                op if op.opens_construct() => current = nesting.open(current, Label(value), op, value),
                _ => {}
            }
        }
        nesting
    }

    fn open(&mut self, parent: ArmId, label: Label, op: Op, marker: Value) -> ArmId {
        let id = ArmId(self.arms.len() as u32);
        let start = marker.index() + 1;
        self.arms.push(Arm {
            label,
            op,
            body: start..start,
            parent,
            depth: self[parent].depth + 1,
            cycle: if matches!(op, Op::Loop | Op::Subgroups(_)) { id } else { self[parent].cycle },
            end: start,
            breaks: SmallVec::new(),
            continues: SmallVec::new(),
        });
        id
    }

    fn first_mut(&mut self, label: Label) -> &mut Arm {
        let first = self.first_arm(label);
        &mut self.arms[first.index()]
    }

    /// Outer arms come before those that they hold.
    pub fn arms(&self) -> impl DoubleEndedIterator<Item = (ArmId, &Arm)> + ExactSizeIterator {
        self.arms.iter().enumerate().map(|(index, arm)| (ArmId(index as u32), arm))
    }

    /// The root for a constant.
    pub fn arm_of(&self, value: Value) -> ArmId {
        if value.is_constant() { ArmId::ROOT } else { self.arm_of[value.index()] }
    }

    pub fn first_arm(&self, label: Label) -> ArmId {
        self.arm_of[label.index() + 1]
    }

    /// The second arm of an `If`.
    pub fn else_arm(&self, label: Label) -> ArmId {
        self.arm_of[self[self.first_arm(label)].body.end + 1]
    }

    /// The construct's `End`.
    pub fn end(&self, label: Label) -> Value {
        Value::inst(self[self.first_arm(label)].end)
    }

    /// The construct that an `Else` or `End` belongs to.
    pub fn closed_by(&self, marker: Value) -> Label {
        self[self.arm_of[marker.index() - 1]].label
    }

    pub fn breaks(&self, label: Label) -> &[Value] {
        &self[self.first_arm(label)].breaks
    }

    pub fn continues(&self, label: Label) -> &[Value] {
        &self[self.first_arm(label)].continues
    }

    /// Whether `user` stands inside the arm that defines `value`.
    pub fn is_visible(&self, value: Value, user: Value) -> bool {
        self[self.arm_of(value)].holds(user)
    }

    /// The cycle around the given one.
    pub fn outer_cycle(&self, cycle: ArmId) -> ArmId {
        self[self[cycle].parent].cycle
    }

    /// The instructions of an arm itself, in order: of a construct, only the opener.
    pub fn own_insts<'a>(&'a self, function: &'a Function, arm: ArmId) -> impl Iterator<Item = Value> + 'a {
        let body = self[arm].body.clone();
        let next = move |&value: &Value| {
            let last = if function.inst(value).op.opens_construct() { self.end(Label(value)) } else { value };
            Some(Value::inst(last.index() + 1))
        };
        std::iter::successors(Some(Value::inst(body.start)), move |value| {
            (value.index() < body.end).then(|| next(value))?
        })
        .take_while(move |value| value.index() < body.end)
    }
}
