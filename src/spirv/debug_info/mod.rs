//! Reads a module's names, lines and debug instructions into the source model.
//!
//! This is a pass of its own, run only when a message or a tool needs it. It refuses nothing: an instruction that
//! makes no sense is skipped, since debug information must never change whether a shader builds.

mod extended;
mod text;
mod types;

use std::sync::Arc;

use rspirv::spirv::{Op, SourceLanguage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::disassemble::disassemble;
use super::reader::{self, Id, Instruction};
use crate::diag::Source;
use crate::diag::source::{Line, Member, Model, Reader, Span};

/// The source model of a module. Nothing is read yet.
pub fn source(words: Arc<[u32]>) -> Arc<Source> {
    Source::new(Words(words))
}

struct Words(Arc<[u32]>);

impl Reader for Words {
    fn offsets(&self) -> Vec<u32> {
        reader::instructions(&self.0).flatten().map(|instruction| instruction.offset).collect()
    }

    fn model(&self) -> Model {
        let mut collector = Collector { budget: text::Budget::for_module(&self.0), ..Collector::default() };
        for instruction in reader::instructions(&self.0).flatten() {
            collector.instruction(&instruction);
            collector.note_span(instruction.offset);
            collector.previous = instruction.offset;
        }
        collector.finish()
    }

    fn disassemble(&self, model: &Model, offset: u32) -> Option<String> {
        let text = disassemble(&self.0, offset)?;
        let instruction = reader::instruction_at(&self.0, offset).ok()?;
        Some(extended_instruction(model, &instruction).unwrap_or(text))
    }
}

/// An `OpExtInst`, with the name of its instruction in place of the number.
fn extended_instruction(model: &Model, instruction: &Instruction) -> Option<String> {
    let [ty, id, set, opcode] = instruction.take().ok().filter(|_| instruction.op == Op::ExtInst)?;
    let name = rspirv::grammar::ext_inst_table(model.sets.get(&set)?)?.lookup_opcode(opcode)?.opname;
    let operands: String = instruction.rest(4).iter().map(|operand| format!(" %{operand}")).collect();
    Some(format!("%{id} = OpExtInst %{ty} %{set} {name}{operands}"))
}

#[derive(Default)]
struct Collector<'m> {
    model: Model,
    span: Span,
    /// The offset of the instruction before this one.
    previous: u32,
    strings: FxHashMap<Id, &'m [u8]>,
    /// The low word of each integer constant.
    constants: FxHashMap<Id, u32>,
    undefined: FxHashSet<Id>,
    /// The first pointer that each value is stored through.
    stores: FxHashMap<Id, Id>,
    is_wgsl: bool,
    /// The first of the spans that wait to be given the next line.
    unplaced: Option<usize>,
    budget: text::Budget,
    texts: text::Texts,
    /// Names and decorations, which come before the structures that they describe.
    members: FxHashMap<(Id, u32), Member>,
    extended: extended::Tables,
}

impl<'m> Collector<'m> {
    fn instruction(&mut self, instruction: &Instruction<'m>) -> Option<()> {
        let word = |index| instruction.optional(index);
        let bytes = |index| instruction.bytes(index).ok().map(|(bytes, _)| bytes);
        match instruction.op {
            Op::String => _ = self.strings.insert(word(0)?, bytes(1)?),
            Op::Name => _ = self.model.names.insert(word(0)?, text::decode(bytes(1).filter(|name| !name.is_empty())?)),
            Op::ExtInstImport => _ = self.model.sets.insert(word(0)?, text::decode(bytes(1)?)),
            Op::Constant | Op::SpecConstant => _ = self.constants.insert(word(1)?, word(2)?),
            Op::Undef => _ = self.undefined.insert(word(1)?),
            Op::Store => {
                self.stores.entry(word(1)?).or_insert(word(0)?);
                self.extend_prologue(instruction);
            }
            Op::Source => {
                self.is_wgsl = word(0)? == SourceLanguage::WGSL as u32;
                let file = self.file(word(2)?)?;
                self.texts.begin(file, bytes(3)?, &self.budget);
            }
            Op::SourceContinued => self.texts.append(bytes(0)?, &self.budget),
            // naga puts what has no position of its own, such as the load of a local, at the start of the file.
            Op::Line if self.is_wgsl && self.span.function.is_some() && (word(1)?, word(2)?) == (1, 1) => {
                self.span.line = None;
                self.unplaced.get_or_insert(self.model.spans.len());
            }
            Op::Line => {
                self.span.line = line(self.file(word(0)?), word(1)?);
                let first = self.unplaced.take()?;
                self.model.spans[first..].iter_mut().for_each(|span| span.line = self.span.line);
            }
            Op::NoLine => self.span.line = None,
            Op::Function => self.span.function = word(1),
            Op::FunctionEnd => (self.span, self.unplaced) = (Span::default(), None),
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => self.extended_instruction(instruction)?,
            _ => self.type_instruction(instruction)?,
        }
        Some(())
    }

    fn string(&self, id: Id) -> Option<String> {
        let bytes = self.strings.get(&id)?;
        self.budget.spend(bytes.len()).map(|()| text::decode(bytes))
    }

    /// The file whose name is the string `id`.
    fn file(&mut self, id: Id) -> Option<usize> {
        Some(self.texts.file(id, self.strings.get(&id)?))
    }

    fn note_span(&mut self, offset: u32) {
        let last = self.model.spans.last().copied().unwrap_or_default();
        if (Span { offset: last.offset, ..self.span }) != last {
            self.model.spans.push(Span { offset, ..self.span });
        }
    }

    fn infer_names(&mut self) {
        let mut assignments: Vec<_> = self.model.assignments.iter().collect();
        assignments.sort_by_key(|&(offset, _)| offset);
        let mut names = FxHashMap::default();
        for (_, to) in assignments.into_iter().filter(|(_, to)| !to.is_lost && !self.constants.contains_key(&to.value))
        {
            let Some((name, _)) = self.model.part_name(to.variable, &to.indices) else { continue };
            let Some(()) = self.budget.spend(name.len()) else { break };
            for id in [to.value].into_iter().chain(self.stores.get(&to.value).copied()) {
                names.entry(id).or_insert_with(|| name.clone());
            }
        }
        self.model.inferred_names = names;
    }

    fn finish(mut self) -> Model {
        self.resolve_source_types();
        self.infer_names();
        // Slang describes a variable's parts again as values, though its memory already has them.
        let in_memory: FxHashSet<Id> = self.model.declared.values().flatten().copied().collect();
        self.model.assignments.retain(|_, assignment| !in_memory.contains(&assignment.variable));
        // Slang's name for the block of an entry point's parameters is not in the source.
        for name in
            self.model.names.values_mut().chain(self.model.variables.values_mut().map(|variable| &mut variable.name))
        {
            *name = name.trim_start_matches("entryPointParams.").to_owned();
        }
        let mut model = Model { files: self.texts.finish(), ..self.model };
        leave_global_constants(&mut model);
        model
    }
}

/// After a use of a constant that is computed from specialisation constants, some versions of glslang give the rest of
/// the statement the line of that constant's declaration.
fn leave_global_constants(model: &mut Model) {
    let mut head = Span::default();
    for index in 1..model.spans.len() {
        let (before, span) = (model.spans[index - 1], model.spans[index]);
        if span.function != before.function {
            head = span;
        } else if let (Some(line), Some(head), Some(_)) = (span.line, head.line, span.function)
            && (line.file != head.file || line.number < head.number)
            && model.line_text(line).is_some_and(|text| text.starts_with("const ") && text.contains(';'))
        {
            model.spans[index].line = before.line;
        }
    }
}

/// Line 0 marks code that has no source.
fn line(file: Option<usize>, number: u32) -> Option<Line> {
    Some(Line { file: file?, number }).filter(|_| number != 0)
}
