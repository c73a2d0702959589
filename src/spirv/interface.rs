//! Reads and writes of inputs and outputs. A variable index becomes a choice among constant slots.

use std::collections::BTreeMap;
use std::rc::Rc;

use rspirv::spirv::BuiltIn;
use smallvec::{SmallVec, smallvec};

use super::Result;
use super::error::{malformed, require, unsupported};
use super::pointer::{Place, Pointer};
use super::ports::{Assigner, Port, Wire, is_per_vertex};
use super::reader::{Id, Instruction};
use super::translator::Translator;
use super::types::{Sequence, Type as SpirvType};
use crate::ir::shader::{Builtin, Interpolation, Stage, Varying};
use crate::ir::{Expr, LANES, Local, Op, Type, Values, subgroup};

pub struct InterfaceVariable {
    id: Id,
    ports: Vec<Port>,
    is_output: bool,
    /// Where each port's value waits until it is flushed. Inputs and tessellation control have none.
    locals: Vec<Local>,
}

#[derive(Default)]
pub struct Interfaces {
    /// The variables that the entry point lists.
    pub listed: rustc_hash::FxHashSet<Id>,
    pub read: BTreeMap<u32, Varying>,
    pub written: BTreeMap<u32, Varying>,
    /// How many slots had been written at the first flush.
    pub first_flush: Option<usize>,
    outputs: Vec<Rc<InterfaceVariable>>,
}

#[derive(Clone)]
pub struct InterfacePlace<'b> {
    variable: Rc<InterfaceVariable>,
    /// `None` while the next index is the one that picks the vertex.
    vertex: Option<Expr<'b>>,
    /// The ports at which the pointee may start, each with the condition that it does.
    choices: SmallVec<[(Expr<'b>, usize); 1]>,
}

/// Another position at which to evaluate a fragment input, with its operands.
pub type Elsewhere<'a, 'b> = Option<(Interpolation, &'a [Expr<'b>])>;

impl<'b> InterfacePlace<'b> {
    pub fn id(&self) -> Id {
        self.variable.id
    }

    pub fn is_output(&self) -> bool {
        self.variable.is_output
    }

    pub fn skip(&mut self, scalars: usize) {
        self.choices.iter_mut().for_each(|(_, port)| *port += scalars);
    }

    pub fn element(&mut self, index: Expr<'b>, sequence: &Sequence) {
        if self.vertex.is_none() {
            self.vertex = Some(index);
            return;
        }
        let (size, length) = (sequence.element.scalars as usize, sequence.length.unwrap_or(0) as usize);
        let possible = match index.as_bits() {
            _ if size == 0 => 0..0,
            Some(known) => known as usize..length.min(known as usize + 1),
            None => 0..length,
        };
        let elements = |&(chosen, port): &(Expr<'b>, usize)| {
            possible.clone().map(move |element| (chosen & index.equals(element), port + element * size))
        };
        self.choices = self.choices.iter().flat_map(elements).collect();
    }
}

impl Port {
    /// The slots that the port takes.
    fn varyings(self) -> impl Iterator<Item = Varying> {
        let first = if let Wire::Slot(varying) = self.wire { Some(varying) } else { None };
        first.into_iter().chain(first.filter(|_| self.ty.bits() == 64).map(|low| Varying { slot: low.slot + 1, ..low }))
    }

    fn split(self, value: Expr<'_>) -> Values<'_> {
        match self.ty {
            Type::I64 | Type::F64 => super::convert::split(value, Type::I32),
            Type::F16 | Type::F32 => smallvec![value.fconvert(Type::F32)],
            _ if self.signed => smallvec![value.sconvert(Type::I32)],
            _ => smallvec![value.uconvert(Type::I32)],
        }
    }

    fn join<'b>(self, words: &[Expr<'b>]) -> Expr<'b> {
        match self.ty {
            Type::I64 | Type::F64 => super::convert::join(words, self.ty),
            Type::F16 | Type::F32 => words[0].fconvert(self.ty),
            _ => words[0].uconvert(self.ty),
        }
    }
}

impl<'b> Translator<'b> {
    pub fn interface_variable(&mut self, inst: &Instruction, pointee: Rc<SpirvType>, is_output: bool) -> Result<()> {
        let (b, id, stage, decorations) = (self.b, inst.word(1)?, self.shader.stage, &self.module.decorations);
        if !self.interfaces.listed.contains(&id) {
            return Ok(());
        }
        let per_vertex = is_per_vertex(decorations, stage, is_output, id.into(), &pointee);
        let ty = if per_vertex { pointee.part(0)?.0 } else { &pointee };
        let ports = Assigner::new(decorations, &mut self.shader, is_output).assign(id.into(), ty)?;
        self.spend_scalars(ports.len())?;
        let has_slots = ports.iter().any(|port| matches!(port.wire, Wire::Slot(_)));
        require!(stage != Stage::Compute || !(has_slots || is_output), "a compute shader has only built-in inputs");
        let waits = is_output && stage != Stage::TessellationControl;
        let locals: Vec<Local> = ports.iter().filter(|_| waits).map(|port| b.local(port.ty, 1, None)).collect();
        locals.iter().for_each(|&local| b.effect(Op::Clear(local), &[]));
        let variable = Rc::new(InterfaceVariable { id, ports, is_output, locals });
        self.interfaces.outputs.extend(waits.then(|| variable.clone()));
        let place =
            InterfacePlace { variable, vertex: (!per_vertex).then(|| b.u32(0)), choices: smallvec![(b.bool(true), 0)] };
        let pointer = Pointer { pointee, place: Place::Interface(place), path: self.path_from(id) };
        if per_vertex && inst.optional(3).is_some() {
            self.declare(inst, pointer)?;
            // No invocation's initialiser may land on what another has written since.
            b.effect(Op::Barrier, &[]);
            return Ok(());
        }
        self.declare(inst, pointer)
    }

    pub fn read_interface(
        &mut self,
        place: &InterfacePlace<'b>,
        component: usize,
        ty: Type,
        at: Elsewhere<'_, 'b>,
    ) -> Result<Expr<'b>> {
        let mut result = self.b.zero(ty);
        for &(chosen, start) in &place.choices {
            result = chosen.select(self.read_port(place, start + component, at)?, result);
        }
        Ok(result)
    }

    fn read_port(&mut self, place: &InterfacePlace<'b>, number: usize, at: Elsewhere<'_, 'b>) -> Result<Expr<'b>> {
        let (b, variable) = (self.b, &*place.variable);
        let port = variable.ports[number];
        if let Some(&local) = variable.locals.get(number) {
            return Ok(b.get(local, 0));
        }
        if let Wire::System(builtin, component) = port.wire {
            let value = self.system_value(builtin, component)?;
            require!(value.ty() == port.ty, "{builtin:?} has the wrong type");
            return Ok(value);
        }
        let read = |varying: Varying| {
            let (slot, vertex) = (b.u32(varying.slot), place.vertex.unwrap_or(b.u32(0)));
            if variable.is_output {
                return b.op(Op::ReadOutput, varying.ty, &[slot, vertex]);
            }
            self.interfaces.read.insert(varying.slot, varying);
            match at.filter(|_| !varying.flat) {
                Some((position, operands)) => {
                    b.op(Op::Interpolate(position), varying.ty, &[&[slot], operands].concat())
                }
                None => b.op(Op::Input, varying.ty, &[slot, vertex]),
            }
        };
        Ok(port.join(&port.varyings().map(read).collect::<Values>()))
    }

    pub fn write_interface(&mut self, place: &InterfacePlace<'b>, component: usize, value: Expr<'b>) -> Result<()> {
        let (b, variable) = (self.b, &*place.variable);
        require!(variable.is_output, "an input cannot be written");
        for &(chosen, start) in &place.choices {
            let port = variable.ports[start + component];
            self.interfaces.written.extend(port.varyings().map(|varying| (varying.slot, varying)));
            match variable.locals.get(start + component) {
                Some(&local) if chosen == b.bool(true) => b.set(local, 0, value),
                Some(&local) => b.set(local, 0, chosen.select(value, b.get(local, 0))),
                None => b.if_then(chosen, || output(port, place.vertex.unwrap_or(b.u32(0)), value)),
            }
        }
        Ok(())
    }

    /// Hands the kernel every output that the shader has written anywhere so far.
    pub fn flush_outputs(&mut self) {
        let Interfaces { written, first_flush, outputs, .. } = &mut self.interfaces;
        first_flush.get_or_insert(written.len());
        for (port, &local) in outputs.iter().flat_map(|variable| variable.ports.iter().zip(&variable.locals)) {
            if port.varyings().any(|varying| written.contains_key(&varying.slot)) {
                output(*port, self.b.u32(0), self.b.get(local, 0));
            }
        }
    }

    pub fn fragment_input(&mut self, slot: u32) -> Expr<'b> {
        let varying = Varying::smooth(slot);
        self.interfaces.read.entry(slot).or_insert(varying);
        self.b.op(Op::Input, Type::F32, &[self.b.u32(slot), self.b.u32(0)])
    }

    fn system_value(&mut self, builtin: BuiltIn, component: u32) -> Result<Expr<'b>> {
        if let Some(value) = self.subgroup_value(builtin, component) {
            self.shader.modes.observes_subgroup |= !value.value.is_constant();
            return Ok(value);
        }
        match builtin {
            BuiltIn::HelperInvocation => return Ok(self.is_helper()),
            BuiltIn::DeviceIndex => return Ok(self.b.u32(0)),
            BuiltIn::SampleMask if component > 0 => return Ok(self.b.u32(0)),
            BuiltIn::WorkgroupSize if component < 3 => {
                return Ok(self.b.u32(self.shader.workgroup_size[component as usize]));
            }
            _ => {}
        }
        let (value, ty, components, stages) = kernel_builtin(builtin, component as u8)?;
        if component >= components || !stages.contains(&self.shader.stage) {
            return Err(malformed!("a {:?} shader has no such {builtin:?}", self.shader.stage));
        }
        Ok(self.b.op(Op::Builtin(value), ty, &[]))
    }

    fn subgroup_value(&self, builtin: BuiltIn, component: u32) -> Option<Expr<'b>> {
        let b = self.b;
        let mask = |bits: fn(Expr<'b>) -> Expr<'b>| match component {
            0 => bits(subgroup::lanes_below(b.lane())) & ((1 << LANES) - 1),
            _ => b.u32(0),
        };
        Some(match builtin {
            BuiltIn::SubgroupSize => b.u32(LANES as u32),
            BuiltIn::SubgroupLocalInvocationId => b.lane(),
            BuiltIn::SubgroupId if self.shader.stage == Stage::Compute => {
                b.op(Op::Builtin(Builtin::SubgroupId), Type::I32, &[])
            }
            BuiltIn::NumSubgroups => b.u32(self.shader.invocations().div_ceil(LANES as u32)),
            BuiltIn::SubgroupEqMask => mask(|below| below + 1),
            BuiltIn::SubgroupLtMask => mask(|below| below),
            BuiltIn::SubgroupLeMask => mask(|below| below * 2 + 1),
            BuiltIn::SubgroupGeMask => mask(|below| !below),
            BuiltIn::SubgroupGtMask => mask(|below| !(below * 2 + 1)),
            _ => return None,
        })
    }
}

fn output<'b>(port: Port, vertex: Expr<'b>, value: Expr<'b>) {
    for (varying, word) in port.varyings().zip(port.split(value)) {
        value.b.effect(Op::Output, &[value.b.u32(varying.slot), vertex, word]);
    }
}

/// A value that the kernel provides, its type, how many components it has and the stages that have it.
fn kernel_builtin(builtin: BuiltIn, component: u8) -> Result<(Builtin, Type, u32, &'static [Stage])> {
    use Stage::{
        Compute, Fragment, Geometry, TessellationControl as Control, TessellationEvaluation as Evaluation, Vertex,
    };
    use Type::{Bool, F32, I32};
    Ok(match builtin {
        BuiltIn::LocalInvocationId => (Builtin::LocalInvocationId(component), I32, 3, &[Compute]),
        BuiltIn::LocalInvocationIndex => (Builtin::LocalInvocationIndex, I32, 1, &[Compute]),
        BuiltIn::GlobalInvocationId => (Builtin::GlobalInvocationId(component), I32, 3, &[Compute]),
        BuiltIn::WorkgroupId => (Builtin::WorkgroupId(component), I32, 3, &[Compute]),
        BuiltIn::NumWorkgroups => (Builtin::NumWorkgroups(component), I32, 3, &[Compute]),
        BuiltIn::VertexIndex => (Builtin::VertexIndex, I32, 1, &[Vertex]),
        BuiltIn::InstanceIndex => (Builtin::InstanceIndex, I32, 1, &[Vertex]),
        BuiltIn::BaseVertex => (Builtin::BaseVertex, I32, 1, &[Vertex]),
        BuiltIn::BaseInstance => (Builtin::BaseInstance, I32, 1, &[Vertex]),
        BuiltIn::DrawIndex => (Builtin::DrawIndex, I32, 1, &[Vertex]),
        BuiltIn::ViewIndex => (Builtin::ViewIndex, I32, 1, &[Vertex, Control, Evaluation, Geometry, Fragment]),
        BuiltIn::PrimitiveId => (Builtin::PrimitiveId, I32, 1, &[Control, Evaluation, Geometry, Fragment]),
        BuiltIn::InvocationId => (Builtin::InvocationId, I32, 1, &[Control, Geometry]),
        BuiltIn::PatchVertices => (Builtin::PatchVertices, I32, 1, &[Control, Evaluation]),
        BuiltIn::TessCoord => (Builtin::TessCoord(component), F32, 3, &[Evaluation]),
        BuiltIn::FrontFacing => (Builtin::FrontFacing, Bool, 1, &[Fragment]),
        BuiltIn::PointCoord => (Builtin::PointCoord(component), F32, 2, &[Fragment]),
        BuiltIn::SampleId => (Builtin::SampleId, I32, 1, &[Fragment]),
        BuiltIn::SamplePosition => (Builtin::SamplePosition(component), F32, 2, &[Fragment]),
        BuiltIn::SampleMask => (Builtin::SampleMaskIn, I32, 1, &[Fragment]),
        _ => return Err(unsupported!("built-in {builtin:?}")),
    })
}
