//! A buffer that a shader only accumulates into, as it does with a histogram or a total.
//!
//! Its cache lines would move between cores for each lane. So a run of workgroups accumulates the start of the buffer
//! in scratch memory, and merges that into the buffer when it ends.

use rustc_hash::FxHashMap;

use crate::ir::shader::{DescriptorSlot, Dim};
use crate::ir::subgroup::Combiner;
use crate::ir::{AccessFlags, AtomicOp, Builder, Expr, Function, Op, ROW_BYTES, Type, Value};
use crate::kernel::bindings::BindingLowering;

const MOST_BYTES: u32 = 16 << 10;
const MOST_TALLIES: usize = 4;
const MOST_SITES: usize = 64;
/// The updates that an invocation with a loop is taken to make.
const LOOP_UPDATES: u32 = 16;
const FLAGS: AccessFlags = AccessFlags::OWNED.union(AccessFlags::SAFE);

pub struct Tally<'b> {
    /// The shader's atomics.
    pub sites: Vec<Value>,
    op: AtomicOp,
    identity: Expr<'b>,
    buffer: Expr<'b>,
    words: Expr<'b>,
    /// How much of the buffer `words` stands for.
    bytes: Expr<'b>,
}

/// A binding, and the element of its array.
type Buffer = (DescriptorSlot, u32);

/// The accesses to each buffer. `None` if the shader could tell when its updates arrive, hands them over to others, or
/// reaches memory that might be any buffer's.
fn accesses(function: &Function, used: &[bool]) -> Option<FxHashMap<Buffer, Vec<Value>>> {
    let mut buffers = FxHashMap::<_, Vec<_>>::default();
    for (value, inst) in function.iter() {
        let access = match inst.op {
            Op::Fence | Op::Call(_) | Op::ImageWrite(_) => return None,
            Op::ImageRead(image) if image.dim == Dim::Buffer => return None,
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => access,
            _ => continue,
        };
        let base = function.args(value)[0];
        match function.op(base)? {
            _ if access.flags.contains(AccessFlags::OWNED) => {}
            _ if access.flags.contains(AccessFlags::VOLATILE) && used[value.index()] => return None,
            Op::BufferBase(slot) => {
                buffers.entry((slot, function.bits(function.args(base)[0])? as u32)).or_default().push(value);
            }
            Op::PushConstants => {}
            _ => return None,
        }
    }
    Some(buffers)
}

/// A buffer's accesses by their op, if they are all atomics whose order does not matter.
fn by_op(function: &Function, sites: &[Value]) -> Vec<Vec<Value>> {
    let word = |site: Value| function.bits(function.args(site)[1]);
    let combines = |&site: &Value| matches!(function.op(site), Some(Op::Atomic(op, access)) if op.combiner().is_some() && access.bytes == 4);
    let commute =
        |x: Value, y: Value| function.op(x) == function.op(y) || word(x).zip(word(y)).is_some_and(|(x, y)| x != y);
    if sites.len() > MOST_SITES || !sites.iter().all(|x| combines(x) && sites.iter().all(|&y| commute(*x, y))) {
        return Vec::new();
    }
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    sites.iter().for_each(|&site| groups.entry(function.op(site)).or_default().push(site));
    groups.into_values().collect()
}

impl<'b> Tally<'b> {
    /// Starts one for each such buffer. Clearing and merging cost about a word for each update that `invocations` make.
    pub fn begin_all(function: &Function, bindings: &BindingLowering<'_, 'b>, invocations: Expr<'b>) -> Vec<Self> {
        if !function.contains(|op| matches!(op, Op::Atomic(..))) {
            return Vec::new();
        }
        let (b, loops) = (invocations.b, function.contains(|op| op == Op::Loop));
        let words_each = if loops { LOOP_UPDATES } else { 1 };
        let most_bytes = invocations.umin(MOST_BYTES / 4 / words_each) * (4 * words_each);
        let buffers = accesses(function, &function.used()).unwrap_or_default();
        let range = |&(slot, element): &Buffer| bindings.buffer(slot, b.u32(element));
        let begin = |(own, sites): (&Buffer, Vec<Value>)| {
            let Op::Atomic(op, _) = function.op(sites[0])? else { return None };
            let (buffer, size) = range(own);
            // The same memory may be bound twice.
            let overlaps = |(other, length): (Expr<'b>, Expr<'b>)| {
                buffer.ult(other + length.uconvert(Type::I64))
                    & other.ult(buffer + size.umin(MOST_BYTES).uconvert(Type::I64))
            };
            let others = buffers.keys().filter(|&other| other != own).map(range);
            let bytes = others.fold(size.umin(most_bytes) & !3, |bytes, other| overlaps(other).select(b.u32(0), bytes));
            let (identity, words) =
                (Combiner(op.combiner()?).identity(b.u32(0)), b.scratch(MOST_BYTES + ROW_BYTES as u32));
            let tally = Self { sites, op, identity, buffer, words, bytes };
            tally.for_each_row(|offset| b.store(FLAGS, words, offset, true, identity));
            Some(tally)
        };
        let tallies =
            buffers.iter().flat_map(|(own, sites)| by_op(function, sites).into_iter().map(move |it| (own, it)));
        tallies.filter_map(begin).take(MOST_TALLIES).collect()
    }

    fn for_each_row(&self, body: impl FnOnce(Expr<'b>)) {
        let b: &Builder = self.words.b;
        b.effect(Op::LaneFence, &[]);
        b.for_range(b.u32(0), self.bytes, ROW_BYTES as u32, |row, _| body(row + self.words.b.lane() * 4));
        b.effect(Op::LaneFence, &[]);
    }

    /// Stands for one of the atomics, whose operands are `args`. `directly` makes it on the buffer itself.
    pub fn update(&self, args: &[Expr<'b>], directly: impl FnOnce()) {
        let b = self.words.b;
        b.begin_if((args[1].ult(self.bytes) | !args[2]).all());
        b.atomic(self.op, AccessFlags::OWNED, [self.words, args[1], args[2]], &args[3..]);
        b.begin_else();
        directly();
        b.end();
    }

    pub fn merge(&self) {
        let b = self.words.b;
        self.for_each_row(|offset| {
            let word = b.load(Type::I32, FLAGS, self.words, offset, true);
            let has_changed = word.differs(self.identity) & offset.ult(self.bytes);
            b.atomic(self.op, AccessFlags::VOLATILE, [self.buffer, offset, has_changed], &[word]);
        });
    }
}
