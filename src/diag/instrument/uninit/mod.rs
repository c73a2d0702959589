//! `CRANEPIPE_CHECK=uninit`: values read from memory that nothing wrote, reported when they come to matter.
//!
//! Each value that may stem from such a read gets a [`Taint`], and what may hold one gets a shadow.

mod flow;
mod lifetimes;
mod origins;
mod shadow;
mod taint;

use std::sync::Arc;

use parking_lot::RwLock;
use rspirv::spirv::ImageFormat;
use rustc_hash::FxHashMap;

use self::flow::{Doubt, Flow, Holder};
use self::origins::{Origin, Origins};
use self::shadow::Shadows;
use self::taint::{Taint, either};
use super::access::{Operands, name};
use super::finding::Finding;
use super::{Instrumenter, replay_keeping_locals};
use crate::diag::Checks;
use crate::ir::probe::{Site, Space};
use crate::ir::shader::{ImageAction, ImageOp};
use crate::ir::{AtomicOp, Builder, Effect, Expr, Function, Label, Local, Op, Replay, Shader, Value};

/// What a report says about an origin. A taint holds its index plus one.
struct Culprit {
    name: String,
    finding: Arc<Finding>,
}

struct Pass<'a, 'b> {
    tool: &'a Instrumenter<'a>,
    shader: &'a Shader,
    b: &'b Builder,
    replay: Replay<'a, 'b>,
    origins: &'a Origins<'a>,
    flow: &'a Flow,
    /// The variables that are declared in the body of each loop.
    declared_in: FxHashMap<Label, Vec<Local>>,
    taints: Vec<Taint<'b>>,
    shadows: Shadows<'a, 'b>,
    culprits: Arc<RwLock<Vec<Culprit>>>,
}

/// Shared memory grows by its shadow, which the kernel zeroes with it for each workgroup.
pub fn track(tool: &Instrumenter, shader: &mut Shader) {
    let (b, origins) = (Builder::new(), origins::find(shader));
    let flow = Flow::new(&shader.function, &origins);
    let mut pass = Pass {
        tool,
        shader,
        b: &b,
        replay: replay_keeping_locals(&shader.function, &b),
        origins: &origins,
        flow: &flow,
        declared_in: lifetimes::declared_in_loops(shader, &flow),
        taints: vec![Taint::clean(&b); shader.function.len()],
        shadows: Shadows::new(&b, shader, &flow),
        culprits: Arc::default(),
    };
    shader.function.iter().for_each(|(value, inst)| pass.instruction(value, inst.op));
    let shared_bytes = pass.shadows.shared_bytes();
    drop(pass);
    (shader.function, shader.shared_bytes) = (b.finish(), shared_bytes);
}

impl<'a, 'b> Pass<'a, 'b> {
    fn function(&self) -> &'a Function {
        &self.shader.function
    }

    fn taint(&self, value: Value) -> Taint<'b> {
        if value.is_constant() { Taint::clean(self.b) } else { self.taints[value.index()] }
    }

    fn instruction(&mut self, value: Value, op: Op) {
        self.replay.locate(value);
        self.check_operands(value, op);
        for (holder, passed) in flow::passed(self.function(), value) {
            self.shadows.set(holder, self.b.u32(0), self.taint(passed), self.function().ty(passed));
        }
        match self.shader.site(op) {
            Some(Site::Undefined(_)) => self.replay.define(value, self.b.zero(self.function().ty(value))),
            _ => self.replay.copy(value),
        }
        if self.flow.of(value) != Doubt::None {
            let taint = self.result_taint(value, op);
            self.taints[value.index()] =
                if self.flow.of(value) == Doubt::Bits { taint } else { Taint::whole(taint.origin) };
        }
        self.update_shadows(value, op);
    }

    fn check_operands(&self, value: Value, op: Op) {
        let args = self.function().args(value);
        match op {
            Op::If => self.check(args, "decides a branch"),
            Op::Get(_) | Op::Set(_) => self.check(&args[..1], "is used as an index"),
            Op::Lookup(_) | Op::Descriptor(_) | Op::BufferBase(_) => self.check(args, "is used as an index"),
            Op::Load(_) => self.check(&args[..2], "is used in an address"),
            Op::Store(_) | Op::Atomic(..) => {
                self.check(&args[..2], "is used in an address");
                if flow::holder(self.function(), value).is_none() {
                    self.check(&args[3..], "is written to a buffer");
                } else if !matches!(op, Op::Store(_) | Op::Atomic(AtomicOp::Exchange, _)) {
                    self.check(&args[3..], "is an operand of an atomic");
                }
            }
            Op::ImageRead(_) => self.check(args, "is used to read an image"),
            Op::ImageWrite(image) => {
                self.check(&args[..args.len() - dropped_components(image)], "is written to an image")
            }
            Op::Output => self.check(&args[1..], "is written to an output"),
            Op::Printf(_) => self.check(args, "is printed"),
            _ => {}
        }
    }

    fn result_taint(&mut self, value: Value, op: Op) -> Taint<'b> {
        let (b, function) = (self.b, self.function());
        let (args, ty, unwritten) = (self.replay.args(value), function.ty(value), self.blame(value));
        match (op, flow::holder(function, value)) {
            (Op::Param(_) | Op::Result(_), Some(holder)) => self.shadows.get(holder, b.u32(0), ty, unwritten),
            (Op::Get(_), Some(holder)) => self.shadows.get(holder, args[0], ty, unwritten),
            (Op::Load(access) | Op::Atomic(_, access), Some(holder)) => {
                self.shadows.load(holder, access, &args, ty, unwritten)
            }
            _ if matches!(op.info().effect, Effect::Pure | Effect::Convergent) => {
                let taints: Vec<_> = function.args(value).iter().map(|&arg| self.taint(arg)).collect();
                taint::propagate(op, ty, &args, &taints)
            }
            _ => Taint::whole(unwritten),
        }
    }

    fn update_shadows(&mut self, value: Value, op: Op) {
        let (function, sources) = (self.function(), self.function().args(value));
        match (op, flow::holder(function, value)) {
            (Op::Loop, _) => {
                let declared = self.declared_in.remove(&Label(value)).unwrap_or_default();
                declared.into_iter().for_each(|local| self.shadows.clear(local));
            }
            (Op::Clear(local), _) => self.shadows.clear(local),
            (Op::Set(local), _) if !self.restores_output(local, sources[1]) => {
                let (index, taint) = (self.replay.value(sources[0]), self.taint(sources[1]));
                self.shadows.set(Holder::Local(local), index, taint, function.ty(sources[1]));
            }
            (Op::Store(access) | Op::Atomic(AtomicOp::Exchange, access), Some(holder)) => {
                self.shadows.store(holder, access, &self.replay.args(value), self.taint(sources[3]));
            }
            // Other atomics build on the old value, and only these two can settle any of it.
            (Op::Atomic(op @ (AtomicOp::And | AtomicOp::Or), _), Some(Holder::Shared)) => {
                let args = self.replay.args(value);
                self.shadows.settle_shared(&args, if op == AtomicOp::And { !args[3] } else { args[3] });
            }
            _ => {}
        }
    }

    /// Some compilers write part of an output by loading all of it and storing the rest back.
    fn restores_output(&self, local: Local, stored: Value) -> bool {
        self.function().op(stored) == Some(Op::Get(local))
            && matches!(self.origins.get(&stored), Some(Origin::Read { site, .. }) if site.space == Space::Interface)
    }

    /// The origin that a value has if nothing wrote what it reads.
    fn blame(&mut self, value: Value) -> Expr<'b> {
        let (b, here) = (self.b, self.b.location());
        let (name, location, applies) = match self.origins.get(&value) {
            None => return b.u32(0),
            Some(&Origin::Undefined { name, reader }) => (name.to_owned(), reader.unwrap_or(here), b.bool(true)),
            Some(&Origin::Read { site, probe }) => {
                let operands = self.replay.args(probe);
                let access = Operands::new(&operands);
                let indices = access.indices.iter().map(|[index, _]| index.as_bits().map(|bits| bits as u32));
                (name(&site.path, indices), here, access.in_bounds)
            }
        };
        let mut culprits = self.culprits.write();
        culprits.push(Culprit { name, finding: self.tool.finding_at(Checks::UNINIT, location) });
        applies.select(b.u32(culprits.len() as u32), 0)
    }

    fn check(&self, values: &[Value], consequence: &'static str) {
        let b = self.b;
        let origin = values.iter().fold(b.u32(0), |origin, &value| either(origin, self.taint(value).origin));
        if Taint::whole(origin).is_clean() {
            return;
        }
        let (culprits, source, sink) = (self.culprits.clone(), self.shader.source.clone(), b.location().0);
        self.tool.unless_helper(b, origin.differs(0), || {
            self.tool.call_with_invocations(b, &[origin], 0, move |arguments, invocations| {
                let (origins, culprits) = (arguments.words(), culprits.read());
                for lane in arguments.lanes() {
                    // A value that is taken from an inactive lane may have any taint.
                    let Some(Culprit { name, finding }) = culprits.get(origins[lane] as usize - 1) else { continue };
                    finding.note(1, invocations.lane(lane), || {
                        let place = if sink == 0 { String::new() } else { format!(" at {}", source.at(sink)) };
                        format!("read of uninitialised {name}: its value {consequence}{place}")
                    });
                }
            });
        });
    }
}

/// How many of the four components of a written texel its declared format lacks.
fn dropped_components(image: ImageOp) -> usize {
    use ImageFormat::*;
    match ImageFormat::from_u32(image.format.into()).filter(|_| image.action == ImageAction::Write) {
        Some(R11fG11fB10f) => 1,
        Some(Rg8 | Rg8Snorm | Rg8i | Rg8ui | Rg16 | Rg16Snorm | Rg16i | Rg16ui | Rg16f | Rg32i | Rg32ui | Rg32f) => 2,
        Some(R8 | R8Snorm | R8i | R8ui | R16 | R16Snorm | R16i | R16ui | R16f) => 3,
        Some(R32i | R32ui | R32f | R64i | R64ui) => 3,
        _ => 0,
    }
}
