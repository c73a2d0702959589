//! `CRANEPIPE_CHECK=uninit`: values read from memory that nothing wrote, reported when they come to matter.
//!
//! Every value gets a *taint*: zero, or the number of the read that it stems from. Every local, and shared memory, gets
//! a shadow that holds zero until it is written, and then the taint of its value plus one. The optimiser removes most
//! of this for variables that are plainly set.

use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use super::access::{Operands, name};
use super::finding::Finding;
use super::{Instrumenter, replay_keeping_locals, smallest_access};
use crate::diag::Checks;
use crate::ir::probe::{AccessSite, Site, Space, Storage};
use crate::ir::{AccessFlags, AtomicOp, Builder, Effect, Expr, Function, Label, Local, Location, Op, Replay};
use crate::ir::{Shader, Type, Value, Var};

/// A read that may find nothing written. Its taint is its index plus one.
struct Origin {
    name: String,
    finding: Arc<Finding>,
}

/// Which way values travel to a label.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Edge {
    Parameter,
    Result,
}

struct Pass<'a, 'b> {
    tool: &'a Instrumenter<'a>,
    shader: &'a Shader,
    b: &'b Builder,
    replay: Replay<'a, 'b>,
    taints: Vec<Expr<'b>>,
    shadows: FxHashMap<Local, Local>,
    /// The taints of what is passed to a label.
    carried: FxHashMap<(Label, Edge, usize), Var<'b>>,
    /// The locals that count as written from the start.
    initialised: rustc_hash::FxHashSet<Local>,
    /// The latest access probe, which describes the loads and stores that have its location.
    access: Option<(Location, &'a AccessSite, Value)>,
    origins: Arc<RwLock<Vec<Origin>>>,
    /// The bytes of shared memory that one shadow word stands for.
    granule: u32,
}

/// Returns the bytes that the shadow adds to shared memory, which the kernel zeroes for each workgroup.
pub fn track(tool: &Instrumenter, shader: &mut Shader) -> u32 {
    let b = Builder::new();
    let granule = smallest_access(&shader.function);
    let mut pass = Pass {
        tool,
        shader,
        b: &b,
        replay: replay_keeping_locals(&shader.function, &b),
        taints: vec![b.u32(0); shader.function.len()],
        shadows: FxHashMap::default(),
        carried: FxHashMap::default(),
        initialised: Default::default(),
        access: None,
        origins: Arc::default(),
        granule,
    };
    for (value, inst) in shader.function.iter() {
        pass.replay.locate(value);
        pass.before(value, inst.op);
        pass.replay.copy(value);
        pass.taints[value.index()] = pass.after(value, inst.op);
    }
    drop(pass);
    shader.function = b.finish();
    shadow_start(shader) - shader.shared_bytes + shader.shared_bytes * (4 / granule)
}

fn shadow_start(shader: &Shader) -> u32 {
    shader.shared_bytes.next_multiple_of(64)
}

impl<'a, 'b> Pass<'a, 'b> {
    fn function(&self) -> &'a Function {
        &self.shader.function
    }

    fn taint(&self, value: Value) -> Expr<'b> {
        if value.is_constant() { self.b.u32(0) } else { self.taints[value.index()] }
    }

    fn union(&self, values: &[Value]) -> Expr<'b> {
        values.iter().fold(self.b.u32(0), |taint, &value| either(taint, self.taint(value)))
    }

    /// Checks the operands that matter, and hands on the taints of those that go to a label.
    fn before(&mut self, value: Value, op: Op) {
        let args = self.function().args(value);
        match op {
            Op::Loop => self.carry(Label(value), Edge::Parameter, args),
            Op::Continue(label) => self.carry(label, Edge::Parameter, args),
            Op::Break(label) => self.carry(label, Edge::Result, args),
            Op::If => self.check(args, "decides a branch"),
            Op::Get(_) | Op::Set(_) => self.check(&args[..1], "is used as an index"),
            Op::Lookup(_) | Op::Descriptor(_) | Op::BufferBase(_) => self.check(args, "is used as an index"),
            Op::Load(_) => self.check(&args[..2], "is used in an address"),
            Op::Store(_) | Op::Atomic(..) => {
                self.check(&args[..2], "is used in an address");
                if !self.is_shared(value) {
                    self.check(&args[3..], "is written to a buffer");
                } else if !matches!(op, Op::Store(_) | Op::Atomic(AtomicOp::Exchange, _)) {
                    self.check(&args[3..], "is an operand of an atomic");
                }
            }
            Op::ImageRead(_) => self.check(args, "is used to read an image"),
            Op::ImageWrite(_) => self.check(args, "is written to an image"),
            Op::Output => self.check(&args[2..], "is written to an output"),
            Op::Printf(_) => self.check(args, "is printed"),
            _ => {}
        }
    }

    /// Updates the shadows, and returns the taint of the instruction's value.
    fn after(&mut self, value: Value, op: Op) -> Expr<'b> {
        let (b, args) = (self.b, self.function().args(value));
        match op {
            Op::Probe(number) => self.probe(value, &self.shader.sites[number as usize]),
            Op::Param(number) => return self.carried_taint(args[0], Edge::Parameter, number),
            Op::Result(number) => return self.carried_taint(args[0], Edge::Result, number),
            Op::Clear(local) => b.effect(Op::Clear(self.shadow(local)), &[]),
            Op::Set(local) => b.set(self.shadow(local), self.replay.value(args[0]), self.taint(args[1]) + 1),
            Op::Get(local) => return self.get(value, local),
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) if self.is_shared(value) => {
                return self.shared(value, op, access.bytes.into());
            }
            _ if matches!(op.info().effect, Effect::Pure | Effect::Convergent) => return self.propagate(value, op),
            _ => {}
        }
        b.u32(0)
    }

    fn probe(&mut self, value: Value, site: &'a Site) {
        match site {
            Site::Access(access) => self.access = Some((self.function().inst(value).location, access, value)),
            Site::Variable(variable) if variable.initialised => {
                if let Storage::Locals(locals) = &variable.storage {
                    self.initialised.extend(locals);
                }
            }
            _ => {}
        }
    }

    fn propagate(&mut self, value: Value, op: Op) -> Expr<'b> {
        let (b, args) = (self.b, self.function().args(value));
        let all = self.union(args);
        if is_clean(all) {
            return all;
        }
        let (values, taint) = (self.replay.args(value), |index: usize| self.taint(args[index]));
        let of_lowest = |lanes: Expr<'b>| lanes.equals(0).select(b.u32(0), all.shuffle(lanes.trailing_zeros()));
        match op {
            Op::Select => either(taint(0), values[0].select(taint(1), taint(2))),
            // One clean operand can settle these, whatever the other holds.
            Op::And | Op::IMul | Op::Or => {
                let settling = if op == Op::Or { values[0].ty().mask() } else { 0 };
                let settles =
                    |index: usize| values[index].equals(b.bits(values[index].ty(), settling)) & taint(index).equals(0);
                (settles(0) | settles(1)).select(b.u32(0), all)
            }
            Op::Swizzle(_) => all.unary(op),
            Op::Shuffle => either(taint(0).shuffle(values[1]), taint(1)),
            Op::ReadFirst => all.read_first(),
            Op::Ballot => of_lowest(all.differs(0).ballot()),
            _ => all,
        }
    }

    fn carry(&mut self, label: Label, edge: Edge, args: &[Value]) {
        for (number, &arg) in args.iter().enumerate() {
            let taint = self.taint(arg);
            self.carried
                .entry((label, edge, number))
                .and_modify(|var| var.set(taint))
                .or_insert_with(|| self.b.var(taint));
        }
    }

    fn carried_taint(&self, opener: Value, edge: Edge, number: u32) -> Expr<'b> {
        self.carried.get(&(Label(opener), edge, number as usize)).map_or(self.b.u32(0), |var| var.get())
    }

    fn shadow(&mut self, local: Local) -> Local {
        let length = self.function().local(local).len;
        *self.shadows.entry(local).or_insert_with(|| self.b.local(Type::I32, length, None))
    }

    /// The probe of the access that `value` is part of, if it is to `space`.
    fn probed(&self, value: Value, space: Space) -> Option<(&'a AccessSite, Value)> {
        let (location, site, probe) = self.access?;
        (location == self.function().inst(value).location && site.space == space).then_some((site, probe))
    }

    fn is_shared(&self, value: Value) -> bool {
        self.function().op(self.function().args(value)[0]) == Some(Op::Shared)
            || self.probed(value, Space::Shared).is_some()
    }

    fn get(&mut self, value: Value, local: Local) -> Expr<'b> {
        let shadow = self.b.get(self.shadow(local), self.replay.value(self.function().args(value)[0]));
        let probe = self.probed(value, Space::Private).filter(|_| !self.initialised.contains(&local));
        self.decode(shadow, probe)
    }

    /// The taint of a read that found `shadow`. Only reads that the source asked for are blamed.
    fn decode(&mut self, shadow: Expr<'b>, probe: Option<(&AccessSite, Value)>) -> Expr<'b> {
        let Some((site, probe)) = probe else { return shadow.umax(1) - 1 };
        let operands = self.replay.args(probe);
        let access = Operands::new(&operands);
        let indices = access.indices.iter().map(|[index, _]| index.as_bits().map(|bits| bits as u32));
        let finding = self.tool.finding(Checks::UNINIT, self.b);
        let mut origins = self.origins.write();
        origins.push(Origin { name: name(&site.path, indices), finding });
        shadow.equals(0).select(access.in_bounds.select(self.b.u32(origins.len() as u32), 0), shadow - 1)
    }

    fn shared(&mut self, value: Value, op: Op, bytes: u32) -> Expr<'b> {
        let (b, args) = (self.b, self.replay.args(value));
        let (base, guard, start) = (args[0], args[2], shadow_start(self.shader));
        let first = args[1] * (4 / self.granule);
        let words = (0..bytes / self.granule).map(|word| first + (start + 4 * word));
        let shadows = words.clone().map(|offset| b.load(Type::I32, AccessFlags::OWNED, base, offset, guard));
        let worst = shadows.reduce(|a, c| a.umin(c).equals(0).select(b.u32(0), a.umax(c))).unwrap_or(b.u32(1));
        // Other atomics build on the old value, so they leave its shadow as it is.
        if matches!(op, Op::Store(_) | Op::Atomic(AtomicOp::Exchange, _)) {
            let shadow = self.taint(self.function().args(value)[3]) + 1;
            words.for_each(|offset| b.store(AccessFlags::OWNED, base, offset, guard, shadow));
        }
        if matches!(op, Op::Store(_)) {
            return b.u32(0);
        }
        let probe = self.probed(value, Space::Shared).filter(|_| !self.shader.modes.zeroes_shared);
        self.decode(worst, probe)
    }

    fn check(&self, values: &[Value], consequence: &'static str) {
        let (b, taint) = (self.b, self.union(values));
        if is_clean(taint) {
            return;
        }
        let (origins, source, sink) = (self.origins.clone(), self.shader.source.clone(), b.location().0);
        self.tool.unless_helper(b, taint.differs(0), || {
            self.tool.call_with_invocations(b, &[taint], 0, move |arguments, invocations| {
                let (taints, origins) = (arguments.words(), origins.read());
                for lane in arguments.lanes() {
                    let Origin { name, finding } = &origins[taints[lane] as usize - 1];
                    finding.note(1, invocations.lane(lane), || {
                        let place = if sink == 0 { String::new() } else { format!(" at {}", source.at(sink)) };
                        format!("read of uninitialised {name}: its value {consequence}{place}")
                    });
                }
            });
        });
    }
}

fn is_clean(taint: Expr) -> bool {
    taint.as_bits() == Some(0)
}

fn either<'b>(a: Expr<'b>, b: Expr<'b>) -> Expr<'b> {
    match (is_clean(a) || a == b, is_clean(b)) {
        (true, _) => b,
        (_, true) => a,
        _ => a.umax(b),
    }
}
