//! OpenCL.DebugInfo.100 and NonSemantic.Shader.DebugInfo.*.
//!
//! The sets number their instructions alike, and agree on the position of every operand read here. They differ in
//! that the first has literal numbers where the second has the ids of constants.

use rspirv::spirv::NonsemanticShaderDebuginfo100Op as Debug;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Collector, Id, Instruction, line};
use crate::diag::source::{Assignment, InlinedAt, Line, Scope, SourceType, Variable};
use crate::spirv::limits::TYPE_NESTING;

/// How many typedefs and qualifiers are looked through, which ends a cycle in a damaged module.
const MAX_ALIAS_DEPTH: usize = 16;

#[derive(Default)]
pub struct Tables {
    /// The file of each `DebugSource` and of each scope.
    files: FxHashMap<Id, usize>,
    members: FxHashMap<Id, (String, Id)>,
    /// The members of each composite, which may be declared after it.
    composites: Vec<(Id, Vec<Id>)>,
    aliases: FxHashMap<Id, Id>,
    /// The parts of parameters that have had a value, in each inlined call.
    set_parameters: FxHashSet<(Id, Vec<u32>, Option<Id>)>,
}

/// One instruction of either set.
struct Operands<'a> {
    id: Id,
    offset: u32,
    words: &'a [u32],
    literal_numbers: bool,
}

impl Operands<'_> {
    fn word(&self, index: usize) -> Option<u32> {
        self.words.get(index).copied()
    }
}

impl Collector<'_> {
    pub(super) fn extended_instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let [_, id, set, opcode] = instruction.take().ok()?;
        let set = self.model.sets.get(&set)?;
        let literal_numbers = set == "OpenCL.DebugInfo.100";
        let op =
            Debug::from_u32(opcode).filter(|_| literal_numbers || set.starts_with("NonSemantic.Shader.DebugInfo."))?;
        let operands = Operands { id, offset: instruction.offset, words: instruction.rest(4), literal_numbers };
        self.position(op, &operands)
            .or_else(|| self.scope(op, &operands))
            .or_else(|| self.variable(op, &operands))
            .or_else(|| self.source_type(op, &operands))
    }

    fn number(&self, operands: &Operands, index: usize) -> Option<u32> {
        let word = operands.word(index)?;
        if operands.literal_numbers { Some(word) } else { self.constants.get(&word).copied() }
    }

    /// The line given by a `DebugSource` at `index` and a number after it.
    fn line_at(&self, operands: &Operands, index: usize) -> Option<Line> {
        line(self.extended.files.get(&operands.word(index)?).copied(), self.number(operands, index + 1)?)
    }

    fn position(&mut self, op: Debug, operands: &Operands) -> Option<()> {
        match op {
            Debug::DebugSource => {
                let file = self.file(operands.word(0)?)?;
                self.extended.files.insert(operands.id, file);
                self.texts.begin(file, self.strings.get(&operands.word(1)?)?, &self.budget);
            }
            Debug::DebugSourceContinued => self.texts.append(self.strings.get(&operands.word(0)?)?, &self.budget),
            Debug::DebugLine => self.span.line = self.line_at(operands, 0),
            Debug::DebugNoLine => self.span.line = None,
            Debug::DebugScope => (self.span.scope, self.span.inlined_at) = (operands.word(0), operands.word(1)),
            // An optimiser ends the scope before a merge instruction, but not the line, which belongs to that scope.
            Debug::DebugNoScope if self.span.line.is_some() => {}
            Debug::DebugNoScope => (self.span.scope, self.span.inlined_at) = (None, None),
            Debug::DebugInlinedAt => {
                let scope = operands.word(1)?;
                let line = line(self.extended.files.get(&scope).copied(), self.number(operands, 0)?);
                self.model.inlined.insert(operands.id, InlinedAt { line, scope, outer: operands.word(2) });
            }
            _ => return None,
        }
        Some(())
    }

    fn scope(&mut self, op: Debug, operands: &Operands) -> Option<()> {
        let (function_name, source, parent) = match op {
            Debug::DebugFunction => (self.string(operands.word(0)?), 2, None),
            Debug::DebugLexicalBlock => (None, 0, operands.word(3)),
            Debug::DebugLexicalBlockDiscriminator => (None, 0, operands.word(2)),
            _ => return None,
        };
        let line = function_name.as_ref().and_then(|_| self.line_at(operands, source));
        self.model.scopes.insert(operands.id, Scope { function_name, line, parent });
        let file = *self.extended.files.get(&operands.word(source)?)?;
        self.extended.files.insert(operands.id, file);
        Some(())
    }

    fn variable(&mut self, op: Debug, operands: &Operands) -> Option<()> {
        match op {
            Debug::DebugLocalVariable | Debug::DebugGlobalVariable => {
                let is_local = op == Debug::DebugLocalVariable;
                let variable = Variable {
                    name: self.string(operands.word(0)?)?,
                    source_type: operands.word(1)?,
                    scope: operands.word(5).filter(|_| is_local),
                    line: self.line_at(operands, 2),
                    is_parameter: is_local && operands.word(7).is_some(),
                };
                self.model.variables.insert(operands.id, variable);
                self.model.declares_locals |= is_local;
                if !is_local {
                    self.model.declared.entry(operands.word(7)?).or_default().push(operands.id);
                }
            }
            Debug::DebugDeclare => self.model.declared.entry(operands.word(1)?).or_default().push(operands.word(0)?),
            Debug::DebugValue => {
                // Each index can add a long member name to the name of the part.
                let indices = operands.words.get(3..).filter(|ids| TYPE_NESTING.check(ids.len() as u64).is_ok())?;
                let indices = indices.iter().map(|id| self.constants.get(id).copied()).collect::<Option<_>>()?;
                let (variable, value) = (operands.word(0)?, operands.word(1)?);
                let assignment = Assignment { variable, value, is_lost: self.undefined.contains(&value), indices };
                self.note_prologue(&assignment, operands.offset);
                self.model.assignments.insert(operands.offset, assignment);
            }
            _ => return None,
        }
        Some(())
    }

    /// Slang gives each parameter its first value in code that has the line of the function's head.
    fn note_prologue(&mut self, to: &Assignment, offset: u32) {
        let is_at_head = |variable: &Variable| variable.is_parameter && variable.line == self.span.line;
        if self.model.variables.get(&to.variable).is_some_and(is_at_head)
            && self.extended.set_parameters.insert((to.variable, to.indices.clone(), self.span.inlined_at))
        {
            self.model.prologues.push(self.model.spans.last().map_or(offset, |span| span.offset)..=offset);
        }
    }

    /// The store of a parameter's first value directly follows the `DebugValue` for it.
    pub(super) fn extend_prologue(&mut self, store: &Instruction) {
        if let Some(prologue) = self.model.prologues.last_mut().filter(|prologue| *prologue.end() == self.previous)
            && self.model.assignments.get(&self.previous).map(|to| to.value) == store.optional(1)
        {
            *prologue = *prologue.start()..=store.offset;
        }
    }

    fn source_type(&mut self, op: Debug, operands: &Operands) -> Option<()> {
        let (id, first) = (operands.id, operands.word(0)?);
        match op {
            Debug::DebugTypeBasic => _ = self.model.source_types.insert(id, self.named_type(first)?),
            Debug::DebugTypeComposite => {
                self.model.source_types.insert(id, self.named_type(first)?);
                self.extended.composites.push((id, operands.words.get(9..)?.to_vec()));
            }
            Debug::DebugTypeMember => _ = self.extended.members.insert(id, (self.string(first)?, operands.word(1)?)),
            Debug::DebugTypeArray | Debug::DebugTypeVector | Debug::DebugTypeMatrix => {
                self.model.source_types.insert(id, SourceType { element: Some(first), ..SourceType::default() });
            }
            Debug::DebugTypedef => _ = self.extended.aliases.insert(id, operands.word(1)?),
            Debug::DebugTypeQualifier | Debug::DebugTypeTemplate => _ = self.extended.aliases.insert(id, first),
            _ => return None,
        }
        Some(())
    }

    fn named_type(&self, name: Id) -> Option<SourceType> {
        Some(SourceType { name: self.string(name)?, ..SourceType::default() })
    }

    /// Gives composites their members, and looks through typedefs and qualifiers.
    pub(super) fn resolve_source_types(&mut self) {
        let Tables { members, composites, aliases, .. } = &mut self.extended;
        let resolve = |id: Id| (0..MAX_ALIAS_DEPTH).fold(id, |id, _| aliases.get(&id).copied().unwrap_or(id));
        for (id, parts) in composites {
            // Methods and base classes are listed too; they are not in `members`.
            let fields = parts.iter().filter_map(|part| members.remove(part)).map(|(name, ty)| (name, resolve(ty)));
            self.model.source_types.entry(*id).or_default().members = fields.collect();
        }
        for source_type in self.model.source_types.values_mut() {
            source_type.element = source_type.element.map(resolve);
        }
        for variable in self.model.variables.values_mut() {
            variable.source_type = resolve(variable.source_type);
        }
    }
}
