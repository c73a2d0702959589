//! The debugger's instrumentation: a flag to test at each line, and a mirror of each variable.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use rustc_hash::FxHashMap;

use super::mirror::{Mirror, Plan};
use super::{Instrumenter, builtin, is_set, replay_keeping_locals};
use crate::diag::debugger::program::{Binding, Held, Layout, Lines, Program, Slots, Step};
use crate::diag::debugger::{Debugger, Subgroup};
use crate::diag::source::{Assignment, Id, Line, Model, Type as Shape};
use crate::ir::probe::{Role, Site, Storage, VariableSite};
use crate::ir::shader::{Builtin, MAX_PATCH_VERTICES, Stage};
use crate::ir::{Builder, Expr, Function, LANES, Op, Replay, Shader, Type, Value};

/// One run of a function's body: the calls that lead to it, and the call that the shader's compiler inlined.
type Activation = (Arc<[u32]>, Option<Id>);

type Parts = FxHashMap<Id, FxHashMap<(Vec<u32>, Id), Slots>>;

struct Pass<'a, 'b> {
    tool: &'a Instrumenter<'a>,
    debugger: &'static Debugger,
    b: &'b Builder,
    program: Arc<Program>,
    layout: Layout,
    mirror: Mirror<'b>,
    /// The parts of each source variable that `DebugValue`s assign, each with its type and its slots.
    parts: Parts,
    /// The activation of the latest step, and the latest and the furthest line of each.
    activation: Activation,
    lines: FxHashMap<Activation, (Option<Line>, u32)>,
    /// No step has come since the start of a loop, which needs one to be paused in.
    in_new_loop: bool,
    /// For each open construct, the bindings of the values that end with its arm.
    temporaries: Vec<Vec<usize>>,
}

pub fn instrument(tool: &Instrumenter, shader: &Shader, debugger: &'static Debugger) -> Function {
    let (function, b) = (&shader.function, Builder::new());
    let program = new_program(tool, shader);
    let (subgroup, subgroups) = interleaved_subgroups(tool, &b);
    let (plan, held, parts) = plan_mirror(shader, subgroups);
    let mut pass = Pass {
        tool,
        debugger,
        b: &b,
        program: program.clone(),
        layout: Layout::default(),
        mirror: plan.mirror(&b, subgroup),
        parts,
        activation: Activation::default(),
        lines: FxHashMap::default(),
        in_new_loop: false,
        temporaries: vec![Vec::new()],
    };
    // Until a lane assigns them, optional slots have no value and memory has no bytes.
    let flags = pass.parts.values().flat_map(|parts| parts.values()).filter_map(|slots| slots.flags());
    let memories = held.values().filter_map(|held| if let Held::Memory(slots) = *held { Some(slots) } else { None });
    flags.chain(memories).for_each(|slots| pass.mirror.clear(slots, Type::I32));
    let mut replay = replay_keeping_locals(function, &b);
    for (value, inst) in function.iter() {
        replay.locate(value);
        match shader.site(inst.op) {
            Some(Site::Step(calls)) => pass.step(calls),
            Some(Site::Variable(site)) => pass.variable(site, &held[&value], &replay.args(value)),
            Some(_) => {}
            None => pass.copy(&mut replay, &plan, value, inst.op),
        }
    }
    pass.last_step();
    program.layout.get_or_init(|| pass.layout);
    debugger.register(&program);
    drop(replay);
    b.finish()
}

/// The running subgroup's number among those that take turns at barriers, and how many there can be.
fn interleaved_subgroups<'b>(tool: &Instrumenter, b: &'b Builder) -> (Expr<'b>, u32) {
    let grid = tool.context.grid;
    match grid.stage {
        Stage::Compute => (builtin(b, Builtin::SubgroupId), grid.invocations().div_ceil(LANES as u32)),
        // Each lane has a patch of its own.
        Stage::TessellationControl => {
            (builtin(b, Builtin::InvocationId).umin(MAX_PATCH_VERTICES - 1), MAX_PATCH_VERTICES)
        }
        _ => (b.u32(0), 1),
    }
}

fn new_program(tool: &Instrumenter, shader: &Shader) -> Arc<Program> {
    let name = format!("pipeline-{}-{:?}.spvasm", tool.log.number(), shader.stage).to_lowercase();
    let most_steps = shader.function.iter().filter(|(_, inst)| matches!(inst.op, Op::Probe(_) | Op::Call(_))).count();
    let types = shader.sites.iter().find_map(|site| if let Site::Types(types) = site { Some(types) } else { None });
    Arc::new(Program {
        lines: Lines::new(shader.source.clone(), name),
        types: types.cloned().unwrap_or_default(),
        armed: (0..=most_steps).map(|_| AtomicU32::new(0)).collect(),
        layout: Default::default(),
    })
}

/// Decides where the mirror holds what each variable probe describes.
fn plan_mirror(shader: &Shader, subgroups: u32) -> (Plan, FxHashMap<Value, Held>, Parts) {
    let (function, model) = (&shader.function, shader.source.model());
    let mut plan = Plan::new(subgroups);
    let (mut held, mut parts, mut interface) = (FxHashMap::default(), Parts::default(), FxHashMap::default());
    for (value, inst) in function.iter() {
        let Some(Site::Variable(site)) = shader.site(inst.op) else { continue };
        let operands = function.args(value).len() as u32;
        let place = match (&site.storage, model.assignments.get(&inst.location.0)) {
            (Storage::Locals(locals), _) => {
                Held::Locals(locals.iter().map(|&local| plan.local(local, function.local(local).len)).collect())
            }
            (Storage::Memory, _) => Held::Memory(plan.allocate(operands)),
            // Every assignment to a variable goes to the same slots, so that they hold the one that ran last.
            (Storage::Operands, Some(to)) => {
                let part = parts.entry(to.variable).or_default().entry((to.indices.clone(), site.ty));
                Held::Scalars(*part.or_insert_with(|| plan.allocate_optional(operands)))
            }
            (Storage::Operands, None) if site.role != Role::Local => {
                Held::Scalars(*interface.entry(site.id).or_insert_with(|| plan.allocate(operands)))
            }
            (Storage::Operands, None) => Held::Scalars(plan.allocate(operands)),
        };
        held.insert(value, place);
    }
    (plan, held, parts)
}

impl<'b> Pass<'_, 'b> {
    fn copy(&mut self, replay: &mut Replay<'_, 'b>, plan: &Plan, value: Value, op: Op) {
        replay.copy(value);
        match op {
            Op::Set(local) if let Some(&slots) = plan.locals.get(&local) => {
                let args = replay.args(value);
                self.mirror.store(slots, args[0], args[1]);
            }
            Op::Clear(local) if let Some(&slots) = plan.locals.get(&local) => {
                self.mirror.clear(slots, replay.source.local(local).ty);
            }
            // The calls that are in the shader by now are the checkers'.
            Op::Call(_) => {
                self.add_step(false);
                self.when_set(&self.debugger.has_finding, Debugger::stop_for_finding);
            }
            Op::Loop => self.in_new_loop = true,
            Op::Else | Op::End => {
                for binding in self.temporaries.pop().unwrap_or_default() {
                    self.layout.bindings[binding].steps.end = self.layout.steps.len();
                }
            }
            _ => {}
        }
        if op.opens_construct() || op == Op::Else {
            self.temporaries.push(Vec::new());
        }
    }

    fn step(&mut self, calls: &Arc<[u32]>) {
        let (lines, offset) = (&self.program.lines, self.b.location().0);
        let Some(line) = lines.stop_at(offset) else { return };
        let activation = (calls.clone(), lines.model().span(offset).inlined_at);
        let (latest, furthest) = self.lines.entry(activation.clone()).or_default();
        let starts_line = latest.replace(line) != Some(line);
        *furthest = line.number.max(*furthest);
        if std::mem::take(&mut self.in_new_loop) || starts_line || activation != self.activation {
            self.activation = activation;
            self.add_step(starts_line);
            self.when_set(&self.program.armed[self.layout.steps.len() - 1], Debugger::step);
        }
    }

    /// Stepping stops once more at the end of the shader, where the results of its last line can be seen.
    fn last_step(&mut self) {
        let outermost = self.layout.steps.last().and_then(|step| step.frames.last().cloned());
        let frames = outermost.map_or_else(|| self.program.lines.frames(0, &[]), |frame| vec![frame]);
        self.layout.steps.push(Step { frames, calls: Arc::default(), starts_line: false });
        self.when_set(&self.program.armed[self.layout.steps.len() - 1], Debugger::step);
    }

    fn add_step(&mut self, starts_line: bool) {
        let calls = self.activation.0.clone();
        let mut frames = self.program.lines.frames(self.b.location().0, &calls);
        frames[0].furthest_line = self.lines.get(&self.activation).map_or(0, |&(_, furthest)| furthest);
        self.layout.steps.push(Step { frames, calls, starts_line });
    }

    /// Hands the subgroup to the debugger, at the latest step, if `flag` is set. The callback keeps `flag` alive.
    fn when_set(&self, flag: &AtomicU32, enter: fn(&Debugger, Subgroup) -> bool) {
        let (b, debugger, program, context) = (self.b, self.debugger, self.program.clone(), self.tool.context.clone());
        let step = self.layout.steps.len().saturating_sub(1);
        b.if_then(is_set(b, flag), || {
            let operands = [self.mirror.address(), self.tool.is_helper(b).ballot()];
            self.tool.call_with_invocations(b, &operands, 0, move |arguments, invocations| {
                let (mirror, helpers) = (arguments.longs()[arguments.first_lane()], arguments.uniform() as u16);
                let (program, invocations) = (program.clone(), invocations.clone());
                // SAFETY: the subgroup waits in this call, and `enter` returns only once the debugger has dropped it.
                let subgroup = unsafe { Subgroup::new(program, step, invocations, arguments.active, helpers, mirror) };
                if enter(debugger, subgroup) {
                    // Time spent waiting for the client does not count towards a timeout.
                    context.log.upgrade().inspect(|log| log.hub().begin_submission());
                }
            });
        });
    }

    /// An assignment also changes the larger parts of its variable that it is in, and the smaller ones that are in it.
    fn update_overlapping(&self, to: &Assignment, ty: Id, operands: &[Expr<'b>]) {
        for ((indices, part_type), &slots) in
            self.parts[&to.variable].iter().filter(|((indices, _), _)| *indices != to.indices)
        {
            let within = |outer: &[u32], ty, inner: &[u32]| self.program.scalars_before(ty, inner.strip_prefix(outer)?);
            let (first, skipped) = match (within(indices, *part_type, &to.indices), within(&to.indices, ty, indices)) {
                (Some(first), _) => (first, 0),
                (_, Some(skipped)) => (0, skipped as usize),
                _ => continue,
            };
            for (index, &operand) in (first..slots.count).zip(operands.iter().skip(skipped)) {
                self.mirror.assign(slots, index, operand, !to.is_lost);
            }
        }
    }

    fn variable(&mut self, site: &VariableSite, held: &Held, operands: &[Expr<'b>]) {
        let model = self.program.lines.model();
        let assignment = model.assignments.get(&self.b.location().0);
        if let Held::Scalars(slots) | Held::Memory(slots) = *held {
            let is_known = assignment.is_none_or(|to| !to.is_lost);
            (0..).zip(operands).for_each(|(index, &operand)| self.mirror.assign(slots, index, operand, is_known));
        }
        assignment.inspect(|to| self.update_overlapping(to, site.ty, operands));
        let names = match assignment {
            Some(to) => Vec::from_iter(
                model.part_name(to.variable, &to.indices).map(|(name, ty)| (name, Some(to.variable), ty)),
            ),
            None => names(model, site),
        };
        for (name, variable, source_type) in names {
            if let (Held::Scalars(_), None, Some(arm)) = (held, assignment, self.temporaries.last_mut())
                && site.role == Role::Local
            {
                arm.push(self.layout.bindings.len());
            }
            let (held, calls, steps) = (held.clone(), site.calls.clone(), self.layout.steps.len()..usize::MAX);
            self.layout.bindings.push(Binding {
                name,
                variable,
                ty: site.ty,
                source_type,
                role: site.role,
                held,
                calls,
                steps,
            });
        }
    }
}

/// Each name for a variable or value, with its source variable and source type.
fn names(model: &Model, site: &VariableSite) -> Vec<(String, Option<Id>, Option<Id>)> {
    let declared =
        model.declared.get(&site.id).into_iter().flatten().filter_map(|&id| Some((id, model.variables.get(&id)?)));
    let mut names: Vec<_> =
        declared.map(|(id, variable)| (variable.name.clone(), Some(id), Some(variable.source_type))).collect();
    // Where the module declares its locals, the rest are the compiler's temporaries.
    let is_temporary = site.role == Role::Local && model.declares_locals;
    let has_named_members = matches!(model.types.get(&site.ty), Some(Shape::Struct { members }) if members.iter().all(|member| member.name.is_some()));
    if names.is_empty() && !is_temporary {
        let anonymous_block = (site.role != Role::Local && has_named_members).then(String::new);
        names.extend(model.names.get(&site.id).cloned().or(anonymous_block).map(|name| (name, None, None)));
    }
    if !model.has_lines() || (names.is_empty() && site.role != Role::Local) {
        names.push((format!("%{}", site.id), None, None));
    }
    names
}
