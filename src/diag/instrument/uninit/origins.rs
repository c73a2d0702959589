//! Finds the values that may be uninitialised in themselves.

use rustc_hash::{FxHashMap, FxHashSet};

use super::flow::{self, Holder};
use crate::ir::probe::{AccessKind, AccessSite, Site, Space, Storage};
use crate::ir::{Function, Local, Location, Op, Shader, Value};

#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// A read that the source asked for, and that no write plainly comes before.
    Read { site: &'a AccessSite, probe: Value },
    /// An `OpUndef`, with the first instruction that does more than pass it on.
    Undefined { name: &'a str, reader: Option<Location> },
}

pub type Origins<'a> = FxHashMap<Value, Origin<'a>>;

pub fn find(shader: &Shader) -> Origins<'_> {
    let (function, mut origins, mut written) = (&shader.function, Origins::default(), Written::default());
    let mut latest: Option<(&AccessSite, Value)> = None;
    for (value, inst) in function.iter() {
        written.follow(function, value);
        // A probe describes the instructions after it that have its location.
        let probed = latest.filter(|&(_, probe)| function.inst(probe).location == inst.location);
        let may_be_unwritten = |site: &AccessSite| match (inst.op, site.space) {
            (Op::Get(local), Space::Private | Space::Interface) => {
                site.kind == AccessKind::Read && !written.holds(function, local, function.args(value)[0])
            }
            (Op::Load(_) | Op::Atomic(..), Space::Shared) => {
                !shader.modes.zeroes_shared && flow::holder(function, value) == Some(Holder::Shared)
            }
            _ => false,
        };
        if let Some((site, probe)) = probed.filter(|(site, _)| may_be_unwritten(site)) {
            origins.insert(value, Origin::Read { site, probe });
        }
        let Some(site) = shader.site(inst.op) else { continue };
        match site {
            Site::Access(site) => latest = Some((site, value)),
            Site::Undefined(name) => _ = origins.insert(value, Origin::Undefined { name, reader: None }),
            Site::Variable(site) if let (Storage::Locals(locals), true) = (&site.storage, site.initialised) => {
                written.from_the_start.extend(locals);
            }
            _ => {}
        }
    }
    find_readers(function, &mut origins);
    origins
}

/// The elements of locals that every way to an instruction has set.
#[derive(Default)]
struct Written {
    from_the_start: FxHashSet<Local>,
    elements: FxHashMap<Local, FxHashSet<u64>>,
    /// What each open arm has added.
    arms: Vec<Vec<(Local, u64)>>,
}

impl Written {
    fn follow(&mut self, function: &Function, value: Value) {
        let op = function.inst(value).op;
        if let Op::Set(local) = op
            && let Some(index) = function.bits(function.args(value)[0])
            && index < function.local(local).len.into()
            && self.elements.entry(local).or_default().insert(index)
            && let Some(arm) = self.arms.last_mut()
        {
            arm.push((local, index));
        }
        if matches!(op, Op::Else | Op::End) {
            for (local, index) in self.arms.pop().unwrap_or_default() {
                self.elements.entry(local).or_default().remove(&index);
            }
        }
        if op.opens_construct() || op == Op::Else {
            self.arms.push(Vec::new());
        }
    }

    fn holds(&self, function: &Function, local: Local, index: Value) -> bool {
        let has = |set: &FxHashSet<u64>| match function.bits(index) {
            Some(index) => set.contains(&index),
            None => set.len() == function.local(local).len as usize,
        };
        self.from_the_start.contains(&local) || self.elements.get(&local).is_some_and(has)
    }
}

/// An undefined value mostly starts in a phi, which has no line of its own.
fn find_readers(function: &Function, origins: &mut Origins) {
    let (mut copies, mut locals) = (FxHashMap::<Value, Value>::default(), FxHashMap::<Local, Value>::default());
    for (value, inst) in function.iter() {
        let mut sources = function.operands(value).iter().filter_map(|arg| copies.get(arg).copied());
        let copied = match inst.op {
            Op::Probe(_) => origins.contains_key(&value).then_some(value),
            Op::Select => sources.next(),
            Op::Get(local) => locals.get(&local).copied(),
            Op::Set(local) => {
                locals.extend(sources.map(|source| (local, source)));
                None
            }
            _ => {
                for source in sources.filter(|_| inst.location != Location::default()) {
                    if let Some(Origin::Undefined { reader, .. }) = origins.get_mut(&source) {
                        reader.get_or_insert(inst.location);
                    }
                }
                None
            }
        };
        copies.extend(copied.map(|source| (value, source)));
    }
}
