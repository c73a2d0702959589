//! What the debugger knows about one instrumented shader: where it can stop, and where its variables are.

use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::diag::Source;
use crate::diag::source::{Id, Line, Member, Model, Type};
use crate::ir::probe::{Role, TypeLayout};

/// The bytes that one scalar takes in a subgroup's mirror: a row of low words, then a row of high words.
pub const SLOT_BYTES: u32 = 128;

const HEAD_LINES: u32 = 2;

/// One level of the call stack.
#[derive(Clone, Debug)]
pub struct Frame {
    pub function: String,
    pub line: Option<Line>,
    /// The last line of the function that may have run by now, which in a loop is past `line`.
    pub furthest_line: u32,
    pub scope: Option<Id>,
    /// How many of the step's `OpFunctionCall`s lead here.
    pub calls: usize,
}

/// A place where the shader can stop.
pub struct Step {
    /// Innermost first.
    pub frames: Vec<Frame>,
    /// The offsets of the `OpFunctionCall`s that lead here, outermost first.
    pub calls: Arc<[u32]>,
    /// It begins its line, unlike a step that follows a call or a branch on the same line.
    pub starts_line: bool,
}

/// Consecutive slots of the mirror.
#[derive(Clone, Copy, Debug)]
pub struct Slots {
    pub offset: u32,
    pub count: u32,
    /// The offset of as many slots again, which are zero where these hold no value, if that can be.
    pub known: Option<u32>,
}

impl Slots {
    pub fn flags(self) -> Option<Slots> {
        Some(Slots { offset: self.known?, known: None, ..self })
    }
}

/// How the mirror holds a variable.
#[derive(Clone, Debug)]
pub enum Held {
    /// As `shader::Storage::Locals`.
    Locals(Arc<[Slots]>),
    /// Its scalars, in order.
    Scalars(Slots),
    /// A base, an offset and a size: once, or for each element of an array of descriptors.
    Memory(Slots),
}

#[derive(Clone, Debug)]
pub struct Binding {
    /// Empty for a block without an instance name, whose members stand for themselves.
    pub name: String,
    /// The source variable, if the module declares one.
    pub variable: Option<Id>,
    pub ty: Id,
    pub source_type: Option<Id>,
    pub role: Role,
    pub held: Held,
    pub calls: Arc<[u32]>,
    /// The steps at which it has a value.
    pub steps: Range<usize>,
}

/// A module's lines: those of its source, or else one for each instruction.
pub struct Lines {
    pub source: Arc<Source>,
    /// The name of the disassembly and the offset of each of its lines, for a module with no line information.
    disassembly: Option<(String, Vec<u32>)>,
}

impl Lines {
    pub fn new(source: Arc<Source>, disassembly_name: String) -> Lines {
        let disassembly = (!source.model().has_lines()).then(|| (disassembly_name, source.offsets()));
        Lines { source, disassembly }
    }

    pub fn model(&self) -> &Model {
        self.source.model()
    }

    pub fn at(&self, offset: u32) -> Option<Line> {
        match &self.disassembly {
            Some((_, offsets)) => Some(Line { file: 0, number: offsets.binary_search(&offset).ok()? as u32 + 1 }),
            None => self.source.at(offset).line(),
        }
    }

    /// The line of an instruction at which the shader may stop: not before parameters have their values.
    pub fn stop_at(&self, offset: u32) -> Option<Line> {
        self.at(offset).filter(|_| self.disassembly.is_some() || !self.model().is_in_prologue(offset))
    }

    pub fn file_name(&self, file: usize) -> &str {
        self.disassembly.as_ref().map_or_else(|| &self.model().files[file].name, |(name, _)| name)
    }

    pub fn has_text(&self, file: usize) -> bool {
        self.disassembly.is_some() || !self.model().files[file].text.is_empty()
    }

    /// A file's text, with each line at its own number.
    pub fn text(&self, file: usize) -> String {
        if let Some((_, offsets)) = &self.disassembly {
            return offsets
                .iter()
                .map(|&offset| self.source.at(offset).instruction().unwrap_or_default() + "\n")
                .collect();
        }
        // A `#line` directive can name any number, so the gaps that are filled have a limit.
        const MAX_LINE: u32 = 1 << 20;
        let last = self.model().files[file].lines.keys().copied().filter(|&number| number <= MAX_LINE).max();
        let line = |number| self.model().line_text(Line { file, number }).unwrap_or_default();
        (1..=last.unwrap_or(0)).flat_map(|number| [line(number), "\n"]).collect()
    }

    /// The stack at an instruction, with the calls that the shader's compiler had already inlined.
    pub fn frames(&self, offset: u32, calls: &[u32]) -> Vec<Frame> {
        let model = self.model();
        let mut frames = Vec::new();
        for (calls, &offset) in [(calls.len(), &offset)].into_iter().chain(calls.iter().enumerate().rev()) {
            let span = model.span(offset);
            let frame = |line: Option<Line>, scope| Frame {
                function: model.function_name(scope, span.function),
                line,
                furthest_line: line.map_or(0, |line| line.number),
                scope,
                calls,
            };
            frames.push(frame(self.at(offset), span.scope));
            let first = span.inlined_at.and_then(|id| model.inlined.get(&id));
            let inlined = std::iter::successors(first, |call| model.inlined.get(&call.outer?));
            let line = |line| if self.disassembly.is_some() { self.at(offset) } else { line };
            frames.extend(inlined.take(model.inlined.len()).map(|call| frame(line(call.line), Some(call.scope))));
        }
        frames
    }
}

/// What instrumentation has recorded.
#[derive(Default)]
pub struct Layout {
    pub steps: Vec<Step>,
    pub bindings: Vec<Binding>,
}

pub struct Program {
    pub lines: Lines,
    pub types: FxHashMap<Id, TypeLayout>,
    /// For each step, whether the code must call the debugger there.
    pub armed: Box<[AtomicU32]>,
    pub layout: OnceLock<Layout>,
}

impl Program {
    pub fn steps(&self) -> &[Step] {
        self.layout.get().map_or(&[], |layout| &layout.steps)
    }

    /// The element type and count of a vector, matrix or array; a runtime array has no count.
    pub fn elements(&self, ty: Id) -> Option<(Id, Option<u32>)> {
        match *self.lines.model().types.get(&ty)? {
            Type::Vector { element, count } | Type::Matrix { column: element, count } => Some((element, Some(count))),
            Type::Array { element } => Some((element, self.types.get(&ty)?.length)),
            _ => None,
        }
    }

    pub fn members(&self, ty: Id) -> &[Member] {
        if let Some(Type::Struct { members }) = self.lines.model().types.get(&ty) { members } else { &[] }
    }

    /// How many scalars a type has; without `through_arrays`, how many locals it takes.
    pub fn scalars(&self, ty: Id, through_arrays: bool) -> u32 {
        match (self.elements(ty), self.lines.model().types.get(&ty)) {
            (Some((element, count)), _) => {
                self.scalars(element, through_arrays).saturating_mul(count.filter(|_| through_arrays).unwrap_or(1))
            }
            (_, Some(Type::Struct { members })) => {
                members.iter().map(|member| self.scalars(member.ty, through_arrays)).sum()
            }
            _ => 1,
        }
    }

    /// How many scalars of a value come before the part that `indices` lead to.
    pub fn scalars_before(&self, ty: Id, indices: &[u32]) -> Option<u32> {
        let enter = |(ty, before): (Id, u32), &index: &u32| match self.elements(ty) {
            Some((element, _)) => Some((element, before.checked_add(index.checked_mul(self.scalars(element, true))?)?)),
            None => {
                let (member, earlier) = self.members(ty).get(..=index as usize)?.split_last()?;
                Some((member.ty, before.checked_add(earlier.iter().map(|member| self.scalars(member.ty, true)).sum())?))
            }
        };
        Some(indices.iter().try_fold((ty, 0), enter)?.1)
    }

    /// The variables that are visible in a frame of a step. One that hides another comes after it.
    pub fn visible(&self, step: usize, frame: usize) -> impl DoubleEndedIterator<Item = &Binding> {
        let (model, at) = (self.lines.model(), &self.steps()[step]);
        let frame = &at.frames[frame];
        let in_scope = move |id: Id| {
            let variable = &model.variables[&id];
            let declared = match (variable.line, frame.line) {
                (Some(declared), Some(here)) => {
                    self.lines.disassembly.is_some()
                        || declared.file != here.file
                        || declared.number <= frame.furthest_line
                }
                _ => true,
            };
            declared
                && (frame.scope.is_none() || model.enclosing(frame.scope).any(|scope| Some(scope) == variable.scope))
        };
        let bindings = self.layout.get().map_or(&[][..], |layout| &layout.bindings);
        bindings.iter().filter(move |binding| {
            let is_here = || *binding.calls == at.calls[..frame.calls] && binding.variable.is_none_or(in_scope);
            binding.steps.contains(&step) && (binding.role != Role::Local || is_here())
        })
    }

    /// The line on which a breakpoint for `number` lands: itself, or the next with code in the function around it.
    pub fn resolve(&self, is_file: impl Fn(&str) -> bool, number: u32) -> Option<Line> {
        let tops = self
            .steps()
            .iter()
            .filter(|step| step.starts_line)
            .filter_map(|step| Some((step.frames[0].line?, &step.frames[0])));
        let in_file: Vec<_> = tops.filter(|(line, _)| is_file(self.lines.file_name(line.file))).collect();
        let &(next, frame) =
            in_file.iter().filter(|(line, _)| line.number >= number).min_by_key(|(line, _)| line.number)?;
        let is_inside = in_file.iter().any(|&(line, other)| line.number <= number && other.function == frame.function);
        let model = self.lines.model();
        let head = model.enclosing(frame.scope).find_map(|scope| model.scopes.get(&scope)?.line);
        let is_in_head = head.is_some_and(|head| head.file == next.file && head.number <= number);
        // The head of a function may have no code of its own.
        (is_inside || is_in_head || next.number - number <= HEAD_LINES).then_some(next)
    }
}
