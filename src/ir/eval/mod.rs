//! Runs a function on sixteen lanes, slowly and plainly: the reference that passes and machine code are held to.

mod memory;
mod ops;

pub use memory::Memory;

use rustc_hash::FxHashMap;

use super::{Function, LANES, Label, Local, Nesting, Op, Value};

/// Instructions after which a run counts as hung.
const STEP_LIMIT: u64 = 50_000_000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// An access outside every buffer. A `SAFE` load counts on inactive lanes too.
    Address(u64),
    /// An op that only shaders have.
    Unsupported(Op),
    Hung,
}

/// Stands in for what `Op::Call` calls. It gets the user value, the rows and the active lanes' bits.
pub type Callee = fn(user: u64, rows: &mut [u32], active: u16);

/// Runs a function, promoted or not, with these values for `Op::Arg`.
pub fn run(function: &Function, memory: &mut Memory, args: [u64; 3], callee: Callee) -> Result<(), Fault> {
    let scratch = memory.add(vec![0xa5; function.scratch_bytes as usize]);
    let mut machine = Machine { function, nesting: Nesting::new(function), memory, args, callee, scratch, steps: 0 };
    let mut subgroup = Subgroup {
        next: 0,
        active: Mask::MAX,
        values: vec![[0; LANES]; function.len()],
        last_active: vec![[0; LANES]; function.len()],
        locals: FxHashMap::default(),
        frames: Vec::new(),
        arrived: Vec::new(),
    };
    while machine.run_to_barrier(&mut subgroup, function.len())? {}
    Ok(())
}

type Lanes = [u64; LANES];
type Mask = u16;

fn lanes_of(mask: Mask) -> impl Iterator<Item = usize> {
    (0..LANES).filter(move |lane| mask >> lane & 1 != 0)
}

/// Lanes that wait at a join, and what they bring.
#[derive(Clone, Default)]
struct Waiting {
    mask: Mask,
    values: Vec<Lanes>,
}

impl Waiting {
    /// The first to arrive fills the lanes that never do, so that a uniform value is the same on all.
    fn add(&mut self, mask: Mask, values: Vec<Lanes>) {
        let first = mask.trailing_zeros() as usize;
        if self.mask == 0 {
            self.values = values.iter().map(|value| [value[first]; LANES]).collect();
        }
        for (kept, value) in self.values.iter_mut().zip(values) {
            lanes_of(mask).for_each(|lane| kept[lane] = value[lane]);
        }
        self.mask |= mask;
    }
}

#[derive(Clone)]
struct Frame {
    label: Label,
    otherwise: Mask,
    breaking: Waiting,
    continuing: Waiting,
}

#[derive(Clone)]
struct Subgroup {
    next: usize,
    active: Mask,
    values: Vec<Lanes>,
    /// Each value as each lane last computed it while active: what a use outside its arm sees.
    last_active: Vec<Lanes>,
    locals: FxHashMap<(Local, u64), Lanes>,
    frames: Vec<Frame>,
    /// The values of the `Param`s or `Result`s that come next.
    arrived: Vec<Lanes>,
}

impl Subgroup {
    fn resume(&mut self, waiting: Waiting) {
        (self.active, self.arrived) = (waiting.mask, waiting.values);
    }

    fn open(&mut self, opener: Value, otherwise: Mask) {
        let [breaking, continuing] = Default::default();
        self.frames.push(Frame { label: Label(opener), otherwise, breaking, continuing });
        self.active &= !otherwise;
    }

    fn jump(&mut self, op: Op, label: Label, args: Vec<Lanes>) {
        let active = std::mem::take(&mut self.active);
        if let Some(frame) = self.frames.iter_mut().rfind(|frame| frame.label == label) {
            if op == Op::Break(label) { &mut frame.breaking } else { &mut frame.continuing }.add(active, args);
        }
    }

    fn end(&mut self) {
        let Some(mut frame) = self.frames.pop() else { return };
        if frame.continuing.mask == 0 {
            return self.resume(frame.breaking);
        }
        self.resume(std::mem::take(&mut frame.continuing));
        self.next = frame.label.index() + 1;
        self.frames.push(frame);
    }
}

struct Machine<'a> {
    function: &'a Function,
    nesting: Nesting,
    memory: &'a mut Memory,
    args: [u64; 3],
    callee: Callee,
    scratch: u64,
    steps: u64,
}

impl Machine<'_> {
    /// Returns false on reaching the instruction `stop` instead.
    fn run_to_barrier(&mut self, subgroup: &mut Subgroup, stop: usize) -> Result<bool, Fault> {
        while subgroup.next < stop {
            let value = Value::inst(subgroup.next);
            let op = self.function.inst(value).op;
            if subgroup.active == 0 && !matches!(op, Op::Else | Op::End) {
                subgroup.next = self.nesting[self.nesting.arm_of(value)].body.end;
                continue;
            }
            self.steps += 1;
            if self.steps > STEP_LIMIT {
                return Err(Fault::Hung);
            }
            subgroup.next += 1;
            if op == Op::Barrier {
                return Ok(true);
            }
            self.step(subgroup, value, op)?;
        }
        Ok(false)
    }

    fn operand(&self, subgroup: &Subgroup, value: Value, user: Value) -> Lanes {
        match self.function.bits(value) {
            Some(bits) => [bits; LANES],
            None if self.nesting.is_visible(value, user) => subgroup.values[value.index()],
            None => subgroup.last_active[value.index()],
        }
    }

    fn step(&mut self, subgroup: &mut Subgroup, value: Value, op: Op) -> Result<(), Fault> {
        let args: Vec<Lanes> =
            self.function.operands(value).iter().map(|&arg| self.operand(subgroup, arg, value)).collect();
        match op {
            Op::Block | Op::Loop => {
                subgroup.open(value, 0);
                subgroup.arrived = args;
            }
            Op::If => subgroup.open(value, subgroup.active & !ops::mask_of(&args[0])),
            Op::Else => subgroup.active = subgroup.frames.last().map_or(0, |frame| frame.otherwise),
            Op::End => subgroup.end(),
            Op::Break(label) | Op::Continue(label) => subgroup.jump(op, label, args),
            Op::Subgroups(_) => {
                let end = self.nesting.end(Label(value)).index();
                self.run_subgroups(subgroup, args[0][0], end)?;
                subgroup.next = end + 1;
            }
            _ => {
                let result = self.compute(subgroup, value, &args)?;
                subgroup.values[value.index()] = result;
                lanes_of(subgroup.active).for_each(|lane| subgroup.last_active[value.index()][lane] = result[lane]);
            }
        }
        Ok(())
    }

    fn run_subgroups(&mut self, outside: &Subgroup, count: u64, end: usize) -> Result<(), Fault> {
        let start = |index| Subgroup { arrived: vec![[index; LANES]], ..outside.clone() };
        let mut waiting: std::collections::VecDeque<Subgroup> = (0..count).map(start).collect();
        while let Some(mut subgroup) = waiting.pop_front() {
            if self.run_to_barrier(&mut subgroup, end)? {
                waiting.push_back(subgroup);
            }
        }
        Ok(())
    }
}
