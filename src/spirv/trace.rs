//! The probes that tell the debugger where the shader is, and where its variables are.

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{Decoration, Op, StorageClass};
use rustc_hash::FxHashSet;

use super::Result;
use super::capabilities::InstructionSet;
use super::decorations::Target;
use super::module::Function;
use super::pointer::{Place, Pointer};
use super::reader::{Id, Instruction};
use super::translator::{Item, Resource, Translator};
use super::types::{Kind, Shape};
use crate::ir::probe::{Role, Site, Storage, VariableSite};
use crate::ir::{Expr, Values};

/// How many buffers of an array of descriptors the debugger can show.
const SHOWN_DESCRIPTORS: u32 = 16;
/// Each invocation copies the constants that are shown, so large tables are left out.
const SHOWN_CONSTANT_SCALARS: usize = 64;

impl<'b> Translator<'b> {
    /// Comes before each instruction in a block.
    pub fn trace_step(&mut self, inst: &Instruction) {
        let is_code = || match inst.op {
            Op::Nop | Op::Line | Op::NoLine | Op::Variable | Op::Phi | Op::Undef | Op::Unreachable => false,
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                let set = inst.optional(2).and_then(|set| self.module.instruction_sets.get(&set));
                matches!(set, Some(InstructionSet::Glsl | InstructionSet::Printf))
            }
            _ => true,
        };
        if self.options.debugs && is_code() {
            let calls = self.call_sites.clone();
            self.probe(|| Site::Step(calls), &[]);
        }
    }

    /// A jump to a loop's header is no step of its own: the loop's line starts anew there in each round.
    pub fn trace_terminator(&mut self, function: &Function, inst: &Instruction) {
        let target = || function.block(inst.optional(0).filter(|_| inst.op == Op::Branch)?).ok()?.merge;
        if self.options.debugs && target().is_none_or(|merge| merge.op != Op::LoopMerge) {
            self.trace_step(inst);
        }
    }

    /// Follows each instruction in the body of a block. Where there are no source lines, every value can be looked at.
    pub fn trace_result(&mut self, inst: &Instruction) -> Result<()> {
        if !self.options.debugs {
            return Ok(());
        }
        let model = self.shader.source.model();
        let grammar = || INSTRUCTION_TABLE.lookup_opcode(inst.op as u32);
        let has_result = || {
            grammar()
                .and_then(|grammar| grammar.operands.get(1))
                .is_some_and(|operand| operand.kind == OperandKind::IdResult)
        };
        let named =
            || inst.optional(1).filter(|id| (model.names.contains_key(id) || !model.has_lines()) && has_result());
        let value = model.assignments.get(&inst.offset).map(|assignment| assignment.value).or_else(named);
        match value.filter(|&id| matches!(self.item(id), Ok(Item::Data(_) | Item::Zero(_)))) {
            Some(id) => self.trace_variable(id, Role::Local, false),
            None => Ok(()),
        }
    }

    /// Runs the translation of the call at `offset`.
    pub fn trace_call<T>(&mut self, offset: u32, translate: impl FnOnce(&mut Self) -> T) -> T {
        if !self.options.debugs {
            return translate(self);
        }
        let outer = self.call_sites.clone();
        self.call_sites = outer.iter().copied().chain([offset]).collect();
        let result = translate(self);
        self.call_sites = outer;
        result
    }

    /// Says where a variable, a parameter or a value is held.
    pub fn trace_variable(&mut self, id: Id, role: Role, initialised: bool) -> Result<()> {
        if !self.options.probes {
            return Ok(());
        }
        let (ty, storage, operands) = match self.item(id)?.clone() {
            Item::Pointer(pointer) => match &pointer.place {
                Place::Private(place) if place.span == 1 => {
                    let locals = &place.locals[place.leaf..][..pointer.pointee.leaves as usize];
                    (pointer.pointee.id, Storage::Locals(locals.to_vec()), Values::new())
                }
                Place::Memory(region) if region.size.is_some() => {
                    (pointer.pointee.id, Storage::Memory, pointer.to_scalars()?)
                }
                _ => return Ok(()),
            },
            _ => match self.data(id) {
                Ok(data) if !data.is_empty() => (data.ty.id, Storage::Operands, data.scalars.clone()),
                _ => return Ok(()),
            },
        };
        self.hold(VariableSite { id, ty, role, storage, initialised, calls: self.call_sites.clone() }, &operands);
        Ok(())
    }

    fn hold(&mut self, site: VariableSite, operands: &[Expr<'b>]) {
        self.probe(|| Site::Variable(site), operands);
    }

    fn hold_global(&mut self, id: Id, ty: Id, role: Role, storage: Storage, operands: &[Expr<'b>]) {
        self.hold(VariableSite { id, ty, role, storage, initialised: true, calls: Default::default() }, operands);
    }

    /// Shows the named constants, and the inputs, outputs and resources that the entry point uses, before its body runs.
    pub fn trace_globals(&mut self, entry: Id) {
        if !self.options.debugs {
            return;
        }
        self.trace_types();
        let used = self.pointers_used(entry);
        for inst in &self.module.globals {
            let Some(id) = inst.optional(1) else { continue };
            // What cannot be read whole, such as a built-in array that is declared too long, is not shown.
            match (inst.op, self.item(id).cloned()) {
                (Op::Variable, Ok(Item::Resource(resource))) if used.contains(&id) => {
                    _ = self.trace_resource(&resource)
                }
                (Op::Variable, Ok(Item::Pointer(pointer))) if used.contains(&id) => _ = self.trace_interface(&pointer),
                (op, Ok(Item::Data(data)))
                    if self.is_named_constant(op, id) && data.len() <= SHOWN_CONSTANT_SCALARS =>
                {
                    self.hold_global(id, data.ty.id, Role::Global, Storage::Operands, &data);
                }
                _ => {}
            }
        }
    }

    fn trace_types(&mut self) {
        use Op::*;
        let is_composite = |op| matches!(op, TypeVector | TypeMatrix | TypeArray | TypeRuntimeArray | TypeStruct);
        let types = self.module.globals.iter().filter(|inst| is_composite(inst.op));
        let layouts = types.filter_map(|inst| self.ty(inst.optional(0)?).ok()).map(|ty| (ty.id, ty.layout())).collect();
        self.probe(|| Site::Types(layouts), &[]);
    }

    fn is_named_constant(&self, op: Op, id: Id) -> bool {
        (Op::ConstantTrue..=Op::SpecConstantOp).contains(&op) && self.shader.source.model().variable_name(id).is_some()
    }

    /// The pointer operands in all that `entry` calls. The descriptors of other variables need not be valid.
    fn pointers_used(&self, entry: Id) -> FxHashSet<Id> {
        let (mut used, mut pending) = (FxHashSet::default(), vec![entry]);
        while let Some(id) = pending.pop() {
            let Some(function) = self.module.function(id).ok().filter(|_| used.insert(id)) else { continue };
            for inst in function.blocks.iter().flat_map(|block| self.module.body(block)) {
                match inst.op {
                    Op::FunctionCall => {
                        pending.extend(inst.optional(2));
                        used.extend(inst.rest(3));
                    }
                    Op::Store | Op::AtomicStore => used.extend(inst.optional(0)),
                    Op::CopyMemory => used.extend(inst.operands.iter().take(2)),
                    Op::Load | Op::AccessChain | Op::InBoundsAccessChain | Op::ArrayLength | Op::CopyObject => {
                        used.extend(inst.optional(2));
                    }
                    op if (Op::AtomicLoad..=Op::AtomicXor).contains(&op) => used.extend(inst.optional(2)),
                    _ => {}
                }
            }
        }
        used
    }

    fn trace_resource(&mut self, resource: &Resource) -> Result<()> {
        let in_block = matches!(resource.pointee.innermost().kind, Kind::Struct(_));
        let role = match resource.class {
            StorageClass::Workgroup => Role::Global,
            StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::PushConstant if in_block => {
                Role::Buffer
            }
            _ => return Ok(()),
        };
        let whole = self.resource_pointer(resource)?;
        let mut operands = Values::new();
        match (&whole.place, resource.pointee.sequence(Shape::Array)) {
            (Place::Descriptor(_), Some(array)) => {
                for index in 0..array.length.unwrap_or(SHOWN_DESCRIPTORS).min(SHOWN_DESCRIPTORS) {
                    let mut element = whole.clone();
                    self.descend(&mut element, self.b.u32(index))?;
                    operands.extend(element.to_scalars()?);
                }
            }
            _ => operands = whole.to_scalars()?,
        }
        self.hold_global(resource.id, resource.pointee.id, role, Storage::Memory, &operands);
        Ok(())
    }

    /// Follows each store, to keep the debugger's copy of an output up to date.
    pub fn trace_store(&mut self, pointer: &Pointer<'b>) -> Result<()> {
        match &pointer.place {
            Place::Interface(place) if self.options.debugs => {
                let whole = self.pointer(place.id())?;
                self.trace_interface(&whole)
            }
            _ => Ok(()),
        }
    }

    fn trace_interface(&mut self, pointer: &Pointer<'b>) -> Result<()> {
        let Place::Interface(place) = &pointer.place else { return Ok(()) };
        let id = place.id();
        let (decorations, block) = (&self.module.decorations, pointer.pointee.innermost().id);
        let role = match place.is_output() {
            _ if decorations.has(id, Decoration::BuiltIn)
                || decorations.has(Target::member(block, 0), Decoration::BuiltIn) =>
            {
                Role::Builtin
            }
            true => Role::Output,
            false => Role::Input,
        };
        let scalars = self.load(&Pointer { path: None, ..pointer.clone() })?;
        self.hold_global(id, pointer.pointee.id, role, Storage::Operands, &scalars);
        Ok(())
    }
}
