//! Instrumentation: rewrites a translated shader so that it prints, checks itself and can be stopped.

mod access;
mod barrier;
mod bounds;
mod callback;
mod checks;
mod finding;
mod invocation;
mod mirror;
mod nan;
mod powers;
mod printf;
mod race;
mod selections;
mod stepping;
mod timeout;
mod uninit;

use std::cell::RefCell;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;

use self::callback::Arguments;
use self::finding::Finding;
use self::invocation::Grid;
pub(super) use self::invocation::{Invocation, Invocations};
use super::{Checks, Log, Source, config, debugger};
use crate::ir::shader::{Builtin, Stage, Varying, slot};
use crate::ir::{AccessFlags, Builder, Expr, Function, Local, Location, Op, Replay, Shader, Type, Values};

/// The subgroups in the largest workgroup.
const MAX_SUBGROUPS: usize = 64;

/// Replaces `Printf` and `Probe` ops with calls, and adds what the settings ask for. The code made from the result
/// points into `log`, which must outlive it.
pub fn instrument(mut shader: Shader, log: &Arc<Log>) -> Shader {
    let (prints, probed) = (!shader.formats.is_empty(), !shader.sites.is_empty());
    if !prints && !probed && config().timeout.is_none() {
        return shader;
    }
    let grid = Grid { stage: shader.stage, workgroup_size: shader.workgroup_size };
    let context = Arc::new(Context { log: Arc::downgrade(log), source: shader.source.clone(), grid });
    log.adopt(context.clone());
    let tool = Instrumenter { log, context, findings: RefCell::default() };
    if probed {
        lower_probes(&tool, &mut shader);
    }
    if prints {
        shader.function = printf::lower(&tool, &shader.function, &shader.formats);
    }
    if config().timeout.is_some() && shader.function.contains(|op| op == Op::Loop) {
        shader.function = timeout::guard_loops(&tool, &shader.function);
    }
    if shader.stage == Stage::Fragment {
        declare_pixel_position(&mut shader.inputs);
    }
    shader
}

/// Each pass must see the shader's own work only, which fixes their order.
fn lower_probes(tool: &Instrumenter, shader: &mut Shader) {
    let (checks, debugger) = (config().checks, debugger::get());
    if checks.contains(Checks::UNINIT) {
        uninit::track(tool, shader);
    }
    shader.function = checks::lower(tool, shader, checks, debugger.is_some());
    if let Some(debugger) = debugger {
        shader.function = stepping::instrument(tool, shader, debugger);
    }

    shader.sites = Vec::new();
}

fn builtin(b: &Builder, builtin: Builtin) -> Expr<'_> {
    b.op(Op::Builtin(builtin), Type::I32, &[])
}

/// Reads a flag that other threads may change. It must outlive the code.
fn is_set<'b>(b: &'b Builder, flag: &AtomicU32) -> Expr<'b> {
    b.load(Type::I32, AccessFlags::VOLATILE, b.u64(flag.as_ptr() as u64), 0, true).differs(0)
}

/// A replay after which the locals that sites name still have their numbers.
fn replay_keeping_locals<'s, 'b>(function: &'s Function, b: &'b Builder) -> Replay<'s, 'b> {
    let mut replay = Replay::new(function, b);
    (0..function.locals.len() as u32).for_each(|local| _ = replay.local(Local(local)));
    replay
}

/// The bytes in the smallest access to writable memory, up to four: how fine its shadow must be.
fn smallest_access(function: &Function) -> u32 {
    let bytes = function.iter().filter_map(|(_, inst)| match inst.op {
        Op::Load(access) | Op::Store(access) if !access.flags.contains(AccessFlags::CONSTANT) => {
            Some(access.bytes.into())
        }
        _ => None,
    });
    bytes.fold(4, u32::min)
}

fn declare_pixel_position(inputs: &mut Vec<Varying>) {
    for slot in [slot::POSITION, slot::POSITION + 1] {
        if inputs.iter().all(|input| input.slot != slot) {
            inputs.push(Varying::smooth(slot));
        }
    }
    inputs.sort_by_key(|input| input.slot);
}

/// What a shader's callbacks know about it. The log owns them, so they refer to it weakly.
struct Context {
    log: Weak<Log>,
    source: Arc<Source>,
    grid: Grid,
}

/// What every pass here builds with.
struct Instrumenter<'a> {
    log: &'a Arc<Log>,
    context: Arc<Context>,
    findings: RefCell<FxHashMap<(Checks, u32), Arc<Finding>>>,
}

impl Instrumenter<'_> {
    /// A checker's finding at an instruction, which all its inlined copies share.
    fn finding(&self, check: Checks, b: &Builder) -> Arc<Finding> {
        self.finding_at(check, b.location())
    }

    fn finding_at(&self, check: Checks, Location(offset): Location) -> Arc<Finding> {
        self.findings.borrow_mut().entry((check, offset)).or_insert_with(|| Finding::new(&self.context, offset)).clone()
    }

    fn is_helper<'b>(&self, b: &'b Builder) -> Expr<'b> {
        if self.context.grid.stage == Stage::Fragment { b.op(Op::IsHelper, Type::Bool, &[]) } else { b.bool(false) }
    }

    /// Emits a call to `body`, which also learns who the lanes are.
    fn call_with_invocations<'b>(
        &self,
        b: &'b Builder,
        operands: &[Expr<'b>],
        results: u8,
        body: impl Fn(&mut Arguments, &Invocations) + Send + Sync + 'static,
    ) -> Values<'b> {
        let grid = self.context.grid;
        callback::call(b, self.log, &[&grid.emit(b), operands].concat(), results, move |arguments| {
            let invocations = grid.read(arguments);
            body(arguments, &invocations);
        })
    }

    /// Runs `then` on the lanes where `condition` holds. Helper lanes have no effects, so they say nothing.
    fn unless_helper<'b>(&self, b: &'b Builder, condition: Expr<'b>, then: impl FnOnce()) {
        b.if_then(condition & !self.is_helper(b), then);
    }
}
