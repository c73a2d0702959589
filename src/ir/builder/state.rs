//! What a builder keeps: the function so far, its open constructs, and what is known inside them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Constant, Function, Label, Location, Op, Range, Type, Value};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key(Op, Type, [Value; 3]);

/// A construct that has not met its `End`.
struct Open {
    label: Label,
    op: Op,
    /// False if it stands in unreachable code.
    emitted: bool,
    /// An `If` whose `Else` is still to come, and whether that arm can be reached.
    pending_else: Option<bool>,
    breaks: u32,
    /// The first break's arguments, and whether all later ones gave the same.
    results: SmallVec<[(Value, bool); 4]>,
    numbered_before: usize,
    narrowed_before: usize,
}

#[derive(Default)]
pub struct State {
    pub function: Function,
    pub constants: FxHashMap<Constant, Value>,
    pub numbered: FxHashMap<Key, Value>,
    pub numbered_order: Vec<Key>,
    /// By instruction; absent ones are not known. Like value numbers, ranges are forgotten at the end of their arm:
    /// outside it, they would not hold on the lanes that did not enter.
    pub ranges: Vec<Option<Range>>,
    /// What each change to `ranges` replaced.
    narrowed: Vec<(Value, Option<Range>)>,
    open: Vec<Open>,
    pub unreachable: bool,
    pub location: Location,
}

impl State {
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.function.push(op, ty, args, self.location)
    }

    pub fn number(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let key = Key(op, ty, std::array::from_fn(|i| args.get(i).copied().unwrap_or(Value::inst(0))));
        *self.numbered.entry(key).or_insert_with(|| {
            self.numbered_order.push(key);
            self.function.push(op, ty, args, self.location)
        })
    }

    pub fn narrow(&mut self, value: Value, range: Range) {
        self.ranges.resize(self.ranges.len().max(value.index() + 1), None);
        let known = &mut self.ranges[value.index()];
        self.narrowed.push((value, *known));
        *known = Some(known.map_or(range, |known| known.meet(range)));
    }

    pub fn open(&mut self, op: Op, args: &[Value], pending_else: Option<bool>) -> Label {
        let emitted = !self.unreachable;
        let label = Label(if emitted { self.push(op, Type::Void, args) } else { Value::inst(self.function.len()) });
        let (numbered_before, narrowed_before) = (self.numbered_order.len(), self.narrowed.len());
        self.open.push(Open {
            label,
            op,
            emitted,
            pending_else,
            breaks: 0,
            results: SmallVec::new(),
            numbered_before,
            narrowed_before,
        });
        label
    }

    pub fn jump(&mut self, op: Op, args: &[Value]) {
        if !self.unreachable {
            self.push(op, Type::Void, args);
            self.unreachable = true;
        }
    }

    pub fn break_to(&mut self, label: Label, args: &[Value]) {
        if self.unreachable {
            return;
        }
        let position = self.open.binary_search_by_key(&label, |open| open.label).expect("break to a closed construct");
        let target = &mut self.open[position];
        if target.breaks == 0 {
            target.results = args.iter().map(|&arg| (arg, true)).collect();
        }
        assert_eq!(target.results.len(), args.len(), "breaks to one construct give different numbers of values");
        for ((first, same), arg) in target.results.iter_mut().zip(args) {
            *same &= first == arg;
        }
        target.breaks += 1;
        self.jump(Op::Break(label), args);
    }

    fn forget_values(&mut self, numbered_before: usize, narrowed_before: usize) {
        for key in self.numbered_order.drain(numbered_before..) {
            self.numbered.remove(&key);
        }
        for (value, earlier) in self.narrowed.drain(narrowed_before..).rev() {
            self.ranges[value.index()] = earlier;
        }
    }

    pub fn begin_else(&mut self) {
        let top = self.open.last_mut().expect("else outside a construct");
        let reached = top.pending_else.take().expect("else outside an if") && top.emitted;
        let Open { label, op, numbered_before, narrowed_before, .. } = *top;
        self.break_to(label, &[]);
        if reached && op == Op::If {
            self.forget_values(numbered_before, narrowed_before);
            self.push(Op::Else, Type::Void, &[]);
        }
        self.unreachable = !reached;
    }

    pub fn end(&mut self) -> SmallVec<[Value; 4]> {
        let top = self.open.last().expect("end outside a construct");
        let label = top.label;
        if top.pending_else.is_some() {
            self.begin_else();
        }
        self.break_to(label, &[]);
        let open = self.open.pop().expect("checked above");
        if !open.emitted {
            return SmallVec::new();
        }
        self.unreachable = open.breaks == 0;
        if self.withdraw(&open) {
            if open.op == Op::If {
                self.forget_values(open.numbered_before, open.narrowed_before);
            }
            return open.results.iter().map(|&(value, _)| value).collect();
        }
        self.forget_values(open.numbered_before, open.narrowed_before);
        self.push(Op::End, Type::Void, &[]);
        let result = |(number, &(first, same)): (u32, &(Value, bool))| {
            let from_outside = first.is_constant() || first < label.0;
            if same && from_outside {
                first
            } else {
                self.push(Op::Result(number), self.function.ty(first), &[label.0])
            }
        };
        (0..).zip(&open.results).map(result).collect()
    }

    /// Takes back a block that control just runs through, or an `If` with nothing in it.
    fn withdraw(&mut self, open: &Open) -> bool {
        let (insts, start) = (&mut self.function.insts, open.label.index());
        let ends_in_break = insts.last().is_some_and(|inst| inst.op == Op::Break(open.label));
        match open.op {
            Op::Block if open.breaks == u32::from(ends_in_break) => {
                insts.truncate(insts.len() - open.breaks as usize);
                insts[start].op = Op::Nop;
                true
            }
            Op::If if open.breaks == 2 && insts.len() == start + 4 && open.results.iter().all(|result| result.1) => {
                insts.truncate(start);
                true
            }
            _ => false,
        }
    }
}
