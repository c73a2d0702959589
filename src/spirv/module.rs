//! A module sorted into its sections, functions and blocks. Nothing here depends on specialisation.

use std::cell::OnceCell;
use std::ops::Range;

use rspirv::spirv::{AddressingModel, Capability, ExecutionModel, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Result;
use super::capabilities::{self, InstructionSet};
use super::decorations::Decorations;
use super::error::{malformed, require, unsupported};
use super::limits;
use super::reader::{self, Id, Instruction};
use crate::ir::shader::Stage;

/// The memory that parsing takes, at most.
const BYTES_PER_WORD: usize = 64;

pub struct EntryPoint<'m> {
    pub model: ExecutionModel,
    pub function: Id,
    pub name: &'m [u8],
    pub interface: &'m [Id],
}

impl EntryPoint<'_> {
    pub fn stage(&self) -> Option<Stage> {
        Some(match self.model {
            ExecutionModel::Vertex => Stage::Vertex,
            ExecutionModel::TessellationControl => Stage::TessellationControl,
            ExecutionModel::TessellationEvaluation => Stage::TessellationEvaluation,
            ExecutionModel::Geometry => Stage::Geometry,
            ExecutionModel::Fragment => Stage::Fragment,
            ExecutionModel::GLCompute => Stage::Compute,
            _ => return None,
        })
    }
}

pub struct Block<'m> {
    pub label: Id,
    /// Indices into `Module::code`, without the merge instruction and the terminator.
    body: Range<usize>,
    pub merge: Option<Instruction<'m>>,
    pub terminator: Instruction<'m>,
}

#[derive(Default)]
pub struct Function<'m> {
    pub parameters: Vec<Instruction<'m>>,
    /// The entry block is first.
    pub blocks: Vec<Block<'m>>,
    block_indices: FxHashMap<Id, usize>,
}

impl<'m> Function<'m> {
    pub fn block_index(&self, label: Id) -> Result<usize> {
        self.block_indices.get(&label).copied().ok_or_else(|| malformed!("%{label} is not a block of this function"))
    }

    pub fn block(&self, label: Id) -> Result<&Block<'m>> {
        Ok(&self.blocks[self.block_index(label)?])
    }
}

#[derive(Default)]
pub struct Module<'m> {
    pub id_bound: u32,
    /// Whether strides mean anything in shared memory.
    pub lays_out_shared_memory: bool,
    pub entry_points: Vec<EntryPoint<'m>>,
    pub execution_modes: Vec<Instruction<'m>>,
    pub instruction_sets: FxHashMap<Id, InstructionSet>,
    pub strings: FxHashMap<Id, &'m [u8]>,
    pub decorations: Decorations<'m>,
    /// Types, constants, variables and whatever else stands outside the functions, in order.
    pub globals: Vec<Instruction<'m>>,
    functions: FxHashMap<Id, Function<'m>>,
    code: Vec<Instruction<'m>>,
    types_of_values: OnceCell<FxHashMap<Id, Id>>,
}

impl<'m> Module<'m> {
    pub fn parse(words: &'m [u32]) -> Result<Self> {
        let module = Module { id_bound: reader::id_bound(words)?, ..Default::default() };
        limits::room_for(words.len() * BYTES_PER_WORD)?;
        let mut parser = Parser { module, function: None, block: None, merge: None };
        for inst in reader::instructions(words) {
            let inst = inst?;
            parser.accept(inst).map_err(|error| error.at(inst.offset))?;
        }
        require!(parser.function.is_none(), "the module ends inside a function");
        Ok(parser.module)
    }

    pub fn function(&self, id: Id) -> Result<&Function<'m>> {
        let function = self.functions.get(&id).filter(|function| !function.blocks.is_empty());
        function.ok_or_else(|| malformed!("%{id} is not a function with a body"))
    }

    pub fn body(&self, block: &Block) -> &[Instruction<'m>] {
        &self.code[block.body.clone()]
    }

    /// The type of an integer or a pointer that may not have been translated yet.
    pub fn type_of(&self, id: Id) -> Option<Id> {
        let types = self.types_of_values.get_or_init(|| {
            let declares = |inst: &&Instruction| matches!(inst.op, Op::TypeInt | Op::TypePointer);
            let wanted: FxHashSet<Id> =
                self.globals.iter().filter(declares).filter_map(|inst| inst.optional(0)).collect();
            let globals = self.globals.iter().filter(|inst| !declares(inst) && inst.op != Op::TypeForwardPointer);
            let parameters = self.functions.values().flat_map(|function| &function.parameters);
            let typed = globals.chain(parameters).chain(&self.code).filter_map(|inst| inst.take().ok());
            typed.filter(|[ty, _]| wanted.contains(ty)).map(|[ty, id]| (id, ty)).collect()
        });
        types.get(&id).copied()
    }

    pub fn entry_point(&self, name: &str, stage: Stage) -> Result<&EntryPoint<'m>> {
        let found =
            self.entry_points.iter().find(|entry| entry.name == name.as_bytes() && entry.stage() == Some(stage));
        found.ok_or_else(|| malformed!("no {stage:?} entry point is named {name:?}"))
    }
}

struct Parser<'m> {
    module: Module<'m>,
    function: Option<(Id, Function<'m>)>,
    /// The open block's label, and where its body starts.
    block: Option<(Id, usize)>,
    merge: Option<Instruction<'m>>,
}

impl<'m> Parser<'m> {
    fn accept(&mut self, inst: Instruction<'m>) -> Result<()> {
        let Some((id, function)) = &mut self.function else { return self.accept_global(inst) };
        let code = &mut self.module.code;
        match (inst.op, self.block) {
            (Op::FunctionParameter, None) => function.parameters.push(inst),
            (Op::Label, None) => self.block = Some((inst.word(0)?, code.len())),
            (Op::FunctionEnd, None) => {
                self.module.functions.insert(*id, std::mem::take(function));
                self.function = None;
            }
            (Op::Line | Op::NoLine | Op::ExtInst | Op::ExtInstWithForwardRefsKHR, None) => {}
            (op, None) => return Err(malformed!("Op{op:?} is outside a block")),
            (Op::Label | Op::Function | Op::FunctionEnd, Some(_)) => return Err(malformed!("a block has no end")),
            (Op::SelectionMerge | Op::LoopMerge, Some(_)) => self.merge = Some(inst),
            (op, Some((label, start))) if is_terminator(op) => {
                let is_new = function.block_indices.insert(label, function.blocks.len()).is_none();
                require!(is_new, "two blocks are labelled %{label}");
                function.blocks.push(Block {
                    label,
                    body: start..code.len(),
                    merge: self.merge.take(),
                    terminator: inst,
                });
                self.block = None;
            }
            (_, Some(_)) => code.push(inst),
        }
        Ok(())
    }

    fn accept_global(&mut self, inst: Instruction<'m>) -> Result<()> {
        let module = &mut self.module;
        match inst.op {
            Op::Capability => {
                let capability = inst.enumerant(0, Capability::from_u32)?;
                capabilities::check_capability(capability)?;
                module.lays_out_shared_memory |= capabilities::implies_explicit_shared_layout(capability);
            }
            Op::Extension => capabilities::check_extension(&inst.string(0)?)?,
            Op::ExtInstImport => {
                module.instruction_sets.insert(inst.word(0)?, InstructionSet::from_name(&inst.string(1)?)?);
            }
            Op::MemoryModel => match inst.enumerant(0, AddressingModel::from_u32)? {
                AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64 => {}
                other => return Err(unsupported!("addressing model {other:?}")),
            },
            Op::EntryPoint => {
                let model = inst.enumerant(0, ExecutionModel::from_u32)?;
                let (name, next) = inst.bytes(2)?;
                module.entry_points.push(EntryPoint {
                    model,
                    function: inst.word(1)?,
                    name,
                    interface: inst.rest(next),
                });
            }
            Op::ExecutionMode | Op::ExecutionModeId => module.execution_modes.push(inst),
            Op::String => _ = module.strings.insert(inst.word(0)?, inst.bytes(1)?.0),
            Op::Function => self.function = Some((inst.word(1)?, Function::default())),
            Op::Source | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed => {}
            _ if module.decorations.record(&inst)? => {}
            _ => module.globals.push(inst),
        }
        Ok(())
    }
}

fn is_terminator(op: Op) -> bool {
    use Op::*;
    matches!(op, Branch | BranchConditional | Switch | Return | ReturnValue | Kill | TerminateInvocation | Unreachable)
}
