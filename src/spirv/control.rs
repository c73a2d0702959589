//! Structured control flow and calls. Each merge instruction becomes one IR construct, so that lanes meet again
//! exactly where SPIR-V says. Phis are locals, which promotion removes.

use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::error::{malformed, require};
use super::module::{Block, Function};
use super::reader::{Id, Instruction};
use super::translator::{Translator, check_type, with_stack};
use super::types::Type;
use super::{Result, cfg, limits};
use crate::ir::probe::Role;
use crate::ir::shader::Stage;
use crate::ir::{self, Expr, Label, Local, Location, Values, Var};

/// How a branch reaches a block that belongs to a construct around it.
#[derive(Clone, Copy)]
enum Exit {
    Break(Label),
    Continue(Label),
    /// Into a later case of this one of the frame's switches.
    FallThrough(usize),
}

struct Switch<'b> {
    /// The label of the case that a lane has fallen into.
    fallen_to: Var<'b>,
    fall_targets: FxHashSet<Id>,
    open_case: Label,
}

/// One inlined call.
struct Frame<'b, 't> {
    function: &'b Function<'b>,
    returns: &'t Type,
    leave: Label,
    exits: FxHashMap<Id, Exit>,
    phis: FxHashMap<Id, SmallVec<[Local; 4]>>,
    switches: Vec<Switch<'b>>,
    visited: Vec<bool>,
    forward_order: Vec<u32>,
}

impl<'b> Translator<'b> {
    pub fn call(&mut self, inst: &Instruction) -> Result<()> {
        let (callee, arguments) = (inst.word(2)?, inst.rest(3));
        let parameters = &self.module.function(callee)?.parameters;
        require!(parameters.len() == arguments.len(), "the call has the wrong number of arguments");
        self.spend_instructions(arguments.len())?;
        let results = self.trace_call(inst.offset, |this| {
            for (parameter, &argument) in parameters.iter().zip(arguments) {
                this.name_argument(argument, parameter.word(1)?)?;
                this.bind(parameter.word(1)?, this.item(argument)?.clone())?;
                this.trace_variable(parameter.word(1)?, Role::Local, false)?;
            }
            this.inline(callee, &*this.result_type(inst)?)
        })?;
        self.b.set_location(Location(inst.offset));
        self.define(inst, results)
    }

    pub fn inline(&mut self, id: Id, returns: &Type) -> Result<Values<'b>> {
        require!(self.calls.iter().all(|&(caller, _)| caller != id), "function %{id} is recursive");
        let function = self.module.function(id)?;
        self.spend_instructions(function.blocks.len())?;
        let mut frame = Frame {
            function,
            returns,
            leave: self.b.begin_block(),
            exits: FxHashMap::default(),
            phis: FxHashMap::default(),
            switches: Vec::new(),
            visited: vec![false; function.blocks.len()],
            forward_order: Vec::new(),
        };
        self.calls.push((id, frame.leave));
        self.run(&mut frame, Some(function.blocks[0].label))?;
        self.calls.pop();
        self.loaded.forget();
        let results = self.b.end();
        if results.is_empty() { self.zeros(returns) } else { Ok(results) }
    }

    /// Translates blocks from `next` on, until control leaves the open construct.
    fn run(&mut self, frame: &mut Frame<'b, '_>, mut next: Option<Id>) -> Result<()> {
        self.spent.nesting += 1;
        limits::NESTING.check(self.spent.nesting)?;
        while let Some(label) = next.filter(|_| self.b.is_reachable()) {
            let index = frame.function.block_index(label)?;
            require!(!std::mem::replace(&mut frame.visited[index], true), "the way to %{label} is not structured");
            let block = &frame.function.blocks[index];
            next = with_stack(|| match block.merge {
                Some(merge) if merge.op == Op::LoopMerge => {
                    self.located(&merge, |this| this.repeat(frame, block, &merge))
                }
                _ => self.block(frame, block),
            })?;
        }
        self.spent.nesting -= 1;
        Ok(())
    }

    /// Returns the block that follows in the same construct.
    fn block(&mut self, frame: &mut Frame<'b, '_>, block: &Block) -> Result<Option<Id>> {
        self.loaded.forget();
        let body = self.module.body(block);
        self.spend_instructions(body.len())?;
        for inst in body {
            self.located(inst, |this| {
                this.trace_step(inst);
                this.marking_undefined(inst, |this| {
                    if inst.op == Op::Phi { this.phi(frame, inst) } else { this.instruction(inst) }
                })?;
                if this.options.probes {
                    this.probe_result(inst).and_then(|()| this.trace_result(inst))
                } else {
                    Ok(())
                }
            })?;
        }
        self.located(&block.terminator, |this| {
            this.marking_undefined(&block.terminator, |this| this.terminator(frame, block))
        })
    }

    fn terminator(&mut self, frame: &mut Frame<'b, '_>, block: &Block) -> Result<Option<Id>> {
        let inst = &block.terminator;
        self.trace_terminator(frame.function, inst);
        let merge =
            block.merge.filter(|merge| merge.op == Op::SelectionMerge).map(|merge| merge.word(0)).transpose()?;
        let results = match inst.op {
            Op::Branch => return self.branch(frame, block.label, inst.word(0)?),
            Op::BranchConditional => return self.conditional(frame, block, merge),
            Op::Switch => return self.switch(frame, block, merge.ok_or_else(|| malformed!("a switch has no merge"))?),
            Op::Kill | Op::TerminateInvocation => {
                self.require_stage(Stage::Fragment)?;
                self.b.effect(ir::Op::Demote, &[]);
                self.b.break_to(self.calls[0].1, &[]);
                return Ok(None);
            }
            Op::ReturnValue => self.scalars(inst.word(0)?)?,
            _ => self.zeros(frame.returns)?,
        };
        check_type(frame.returns, &results)?;
        self.b.break_to(frame.leave, &results);
        Ok(None)
    }

    /// Takes an edge, and returns its target unless it leaves the open construct.
    fn branch(&mut self, frame: &mut Frame<'b, '_>, from: Id, to: Id) -> Result<Option<Id>> {
        self.feed_phis(frame, from, to)?;
        match frame.exits.get(&to) {
            None => return Ok(Some(to)),
            Some(&Exit::Break(label)) => self.b.break_to(label, &[]),
            Some(&Exit::Continue(label)) => self.b.continue_to(label, &[]),
            Some(&Exit::FallThrough(switch)) => {
                let switch = &mut frame.switches[switch];
                switch.fall_targets.insert(to);
                switch.fallen_to.set(self.b.u32(to));
                self.b.break_to(switch.open_case, &[]);
            }
        }
        Ok(None)
    }

    fn follow(&mut self, frame: &mut Frame<'b, '_>, from: Id, to: Id) -> Result<()> {
        let next = self.branch(frame, from, to)?;
        self.run(frame, next)
    }

    /// Translates the open construct's body with `target` as its exit, and closes it. Returns the block that follows,
    /// which is none if `target` is the exit of an outer construct already.
    fn until(
        &mut self,
        frame: &mut Frame<'b, '_>,
        (target, label): (Id, Label),
        body: impl FnOnce(&mut Self, &mut Frame<'b, '_>) -> Result<()>,
    ) -> Result<Option<Id>> {
        let owned = !frame.exits.contains_key(&target);
        frame.exits.entry(target).or_insert(Exit::Break(label));
        body(self, frame)?;
        self.b.end();
        Ok(owned.then(|| frame.exits.remove(&target)).map(|_| target))
    }

    fn conditional(&mut self, frame: &mut Frame<'b, '_>, block: &Block, merge: Option<Id>) -> Result<Option<Id>> {
        let [condition, if_true, if_false] = block.terminator.take()?;
        let (condition, from) = (self.condition(condition)?, block.label);
        if let Some(merge) = merge {
            let same = if_true == if_false;
            let label = self.b.begin_if(if same { self.b.bool(true) } else { condition });
            return self.until(frame, (merge, label), |this, frame| {
                this.follow(frame, from, if_true)?;
                this.b.begin_else();
                this.follow(frame, from, if_false)
            });
        }
        // With no merge one side leaves, and the other goes on outside the `If`.
        let true_goes_on = matches!(frame.exits.get(&if_true), None | Some(Exit::Continue(_)));
        let (leaves, side, other) =
            if true_goes_on { (!condition, if_false, if_true) } else { (condition, if_true, if_false) };
        if side != other {
            self.b.begin_if(leaves);
            self.follow(frame, from, side)?;
            self.b.end();
        }
        self.branch(frame, from, other)
    }

    fn repeat(&mut self, frame: &mut Frame<'b, '_>, header: &Block, merge: &Instruction) -> Result<Option<Id>> {
        let [merge, continue_target] = merge.take()?;
        let (label, _) = self.b.begin_loop(&[]);
        self.until(frame, (merge, label), |this, frame| {
            frame.exits.insert(header.label, Exit::Continue(label));
            let continuing = this.until(frame, (continue_target, this.b.begin_block()), |this, frame| {
                let next = this.block(frame, header)?;
                this.run(frame, next)
            })?;
            this.run(frame, continuing)?;
            frame.exits.remove(&header.label);
            Ok(())
        })
    }

    /// A row of `If`s, one for each target, in an order that has each case ahead of the one that it falls into.
    fn switch(&mut self, frame: &mut Frame<'b, '_>, block: &Block, merge: Id) -> Result<Option<Id>> {
        let targets = self.switch_targets(frame, &block.terminator)?;
        let whole = self.b.begin_block();
        self.until(frame, (merge, whole), |this, frame| {
            let (fallen_to, depth) = (this.b.var(this.b.u32(0)), frame.switches.len());
            frame.switches.push(Switch { fallen_to, fall_targets: FxHashSet::default(), open_case: whole });
            let is_case: Vec<bool> = targets.iter().map(|(target, _)| !frame.exits.contains_key(target)).collect();
            for (&(target, _), _) in targets.iter().zip(&is_case).filter(|&(_, &is_case)| is_case) {
                this.feed_phis(frame, block.label, target)?;
                frame.exits.insert(target, Exit::FallThrough(depth));
            }
            for (number, &(target, selected)) in targets.iter().enumerate() {
                let switch = &mut frame.switches[depth];
                switch.open_case = this.b.begin_if(match switch.fall_targets.contains(&target) {
                    _ if number + 1 == targets.len() => this.b.bool(true),
                    true => selected | fallen_to.get().equals(target),
                    false => selected,
                });
                if is_case[number] {
                    frame.exits.remove(&target);
                    this.run(frame, Some(target))?;
                } else {
                    this.follow(frame, block.label, target)?;
                }
                this.b.end();
            }
            frame.switches.pop();
            Ok(())
        })
    }

    /// Each target of a switch, in forward order, with the condition that selects it.
    fn switch_targets(&mut self, frame: &mut Frame<'b, '_>, inst: &Instruction) -> Result<Vec<(Id, Expr<'b>)>> {
        let [selector, default] = inst.take()?;
        let selector = self.scalar(selector, ir::Type::is_int)?;
        self.spend_instructions(inst.operands.len())?;
        if frame.forward_order.is_empty() {
            let type_of = |id| self.ty(self.module.type_of(id)?).ok()?.component().ok();
            frame.forward_order = cfg::forward_order(frame.function, |id| type_of(id).map_or(32, ir::Type::bits))?;
        }
        let mut conditions: FxHashMap<Id, Expr<'b>> = FxHashMap::default();
        let mut any = self.b.bool(false);
        for (literal, target) in cfg::switch_cases(inst, selector.ty().bits()).filter(|&(_, target)| target != default)
        {
            let matches = selector.equals(literal);
            conditions.entry(target).and_modify(|known| *known = *known | matches).or_insert(matches);
            any = any | matches;
        }
        conditions.insert(default, !any);
        let mut targets: Vec<_> = conditions.into_iter().collect();
        targets.sort_by_key(|&(target, _)| frame.function.block_index(target).map_or(0, |i| frame.forward_order[i]));
        Ok(targets)
    }

    fn feed_phis(&mut self, frame: &mut Frame<'b, '_>, from: Id, to: Id) -> Result<()> {
        if !self.b.is_reachable() {
            return Ok(());
        }
        let body = self.module.body(frame.function.block(to)?);
        let head = body.iter().take_while(|inst| matches!(inst.op, Op::Phi | Op::Line | Op::NoLine | Op::ExtInst));
        for phi in head.filter(|inst| inst.op == Op::Phi && inst.operands.len() != 4) {
            self.marking_undefined(phi, |this| this.feed_phi(frame, phi, from))
                .map_err(|error| error.at(phi.offset))?;
        }
        Ok(())
    }

    fn feed_phi(&mut self, frame: &mut Frame<'b, '_>, phi: &Instruction, from: Id) -> Result<()> {
        let source = phi.rest(2).as_chunks().0.iter().find(|&&[_, parent]| parent == from);
        let scalars = self.scalars(source.ok_or_else(|| malformed!("the phi has no value from %{from}"))?[0])?;
        check_type(&*self.result_type(phi)?, &scalars)?;
        let new_locals = || scalars.iter().map(|scalar| self.b.local(scalar.ty(), 1, None)).collect();
        for (&local, &scalar) in frame.phis.entry(phi.offset).or_insert_with(new_locals).iter().zip(&scalars) {
            self.b.set(local, 0, scalar);
        }
        Ok(())
    }

    fn phi(&mut self, frame: &Frame<'b, '_>, inst: &Instruction) -> Result<()> {
        if let &[_, id, only, _] = inst.operands {
            return self.bind(id, self.item(only)?.clone());
        }
        let b = self.b;
        let locals =
            frame.phis.get(&inst.offset).ok_or_else(|| malformed!("the phi is not at the start of a block"))?;
        self.define(inst, locals.iter().map(|&local| b.get(local, 0)))
    }
}
