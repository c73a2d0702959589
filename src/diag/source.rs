//! The source model: what a module's debug information says, whichever instruction set it came in.
//!
//! Everything is keyed by byte offsets in the module, and is read only when someone asks.

use std::fmt::{self, Write};
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

/// A SPIR-V id.
pub type Id = u32;

/// What glslang calls each variable that it copies an argument to.
pub const ARGUMENT_COPY: &str = "param";

/// How many characters of a source line or an instruction a message quotes.
const QUOTED_CHARS: usize = 240;

/// Knows SPIR-V, on behalf of [`Source`].
pub trait Reader: Send + Sync {
    /// The byte offset of each instruction.
    fn offsets(&self) -> Vec<u32>;
    fn model(&self) -> Model;
    /// The instruction that starts at `offset`.
    fn disassemble(&self, model: &Model, offset: u32) -> Option<String>;
}

#[derive(Debug, Default)]
pub struct File {
    pub name: String,
    /// The embedded text, without a byte order mark; empty if the module has none.
    pub text: String,
    /// Where the text of each line is, after `#line` directives.
    pub lines: FxHashMap<u32, Range<usize>>,
}

/// A line of a file of the [`Model`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub file: usize,
    pub number: u32,
}

/// What holds for the instructions from `offset` up to the next span.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub offset: u32,
    pub line: Option<Line>,
    /// The `OpFunction` around the instructions.
    pub function: Option<Id>,
    pub scope: Option<Id>,
    pub inlined_at: Option<Id>,
}

/// A function, which has a name, or a block inside one.
#[derive(Debug, Default)]
pub struct Scope {
    pub function_name: Option<String>,
    /// Where a function is declared.
    pub line: Option<Line>,
    pub parent: Option<Id>,
}

/// A call that the shader's compiler inlined.
#[derive(Debug)]
pub struct InlinedAt {
    pub line: Option<Line>,
    pub scope: Id,
    pub outer: Option<Id>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Bool,
    Signed,
    Unsigned,
    Float,
}

#[derive(Debug, Default)]
pub struct Member {
    pub name: Option<String>,
    pub ty: Id,
    pub matrix_stride: Option<u32>,
    pub row_major: bool,
}

/// The shape of a SPIR-V type.
#[derive(Debug)]
pub enum Type {
    /// A part of a composite that has no shape, such as an image.
    Opaque,
    Scalar {
        number: Number,
        bits: u32,
    },
    Vector {
        element: Id,
        count: u32,
    },
    Matrix {
        column: Id,
        count: u32,
    },
    Array {
        element: Id,
    },
    Struct {
        members: Vec<Member>,
    },
    Pointer {
        pointee: Id,
    },
}

/// A type as the source names it.
#[derive(Debug, Default)]
pub struct SourceType {
    pub name: String,
    /// The name and source type of each member of a structure.
    pub members: Vec<(String, Id)>,
    /// The source type of the parts of an array, vector or matrix.
    pub element: Option<Id>,
}

/// A variable as the source declares it.
#[derive(Debug)]
pub struct Variable {
    pub name: String,
    pub source_type: Id,
    /// The scope of a local; a global has none.
    pub scope: Option<Id>,
    pub line: Option<Line>,
    pub is_parameter: bool,
}

/// From here on, a source variable, or the part of it at `indices`, has the value of an id.
#[derive(Debug)]
pub struct Assignment {
    pub variable: Id,
    pub value: Id,
    /// The value is `OpUndef`: an optimiser has removed it.
    pub is_lost: bool,
    pub indices: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Model {
    pub files: Vec<File>,
    /// In order of their offsets.
    pub spans: Vec<Span>,
    /// From `OpName`.
    pub names: FxHashMap<Id, String>,
    /// For values and variables that an optimiser made: the source variable, or part of one, that they were seen to hold.
    pub inferred_names: FxHashMap<Id, String>,
    /// The name of each imported instruction set.
    pub sets: FxHashMap<Id, String>,
    pub types: FxHashMap<Id, Type>,
    pub source_types: FxHashMap<Id, SourceType>,
    pub scopes: FxHashMap<Id, Scope>,
    pub inlined: FxHashMap<Id, InlinedAt>,
    pub variables: FxHashMap<Id, Variable>,
    pub declares_locals: bool,
    /// The source variables that each `OpVariable` or parameter holds: several, where calls were inlined.
    pub declared: FxHashMap<Id, Vec<Id>>,
    /// Each `DebugValue`, by its offset.
    pub assignments: FxHashMap<u32, Assignment>,
    /// The instructions that give parameters their values, in order of their offsets.
    pub prologues: Vec<RangeInclusive<u32>>,
}

impl Model {
    pub fn span(&self, offset: u32) -> Span {
        let after = self.spans.partition_point(|span| span.offset <= offset);
        after.checked_sub(1).map_or_else(Span::default, |index| self.spans[index])
    }

    /// `scope` and the scopes around it, innermost first.
    pub fn enclosing(&self, scope: Option<Id>) -> impl Iterator<Item = Id> {
        // The limit ends a cycle in a damaged module.
        std::iter::successors(scope, |id| self.scopes.get(id)?.parent).take(self.scopes.len() + 1)
    }

    pub fn is_in_prologue(&self, offset: u32) -> bool {
        let next = self.prologues.partition_point(|prologue| *prologue.end() < offset);
        self.prologues.get(next).is_some_and(|prologue| prologue.contains(&offset))
    }

    pub fn has_lines(&self) -> bool {
        !self.files.is_empty() && self.spans.iter().any(|span| span.line.is_some())
    }

    /// The source variable that the `OpVariable` or parameter `id` holds.
    pub fn variable(&self, id: Id) -> Option<&Variable> {
        self.variables.get(self.declared.get(&id)?.first()?)
    }

    /// The source's name for the `OpVariable` or parameter `id`.
    pub fn variable_name(&self, id: Id) -> Option<&str> {
        self.variable(id).map(|variable| &variable.name).or(self.names.get(&id)).map(String::as_str)
    }

    /// The name and source type of a member of the structure `ty`.
    pub fn member(&self, ty: Id, source_type: Option<Id>, index: usize) -> (String, Option<Id>) {
        let members = if let Some(Type::Struct { members }) = self.types.get(&ty) { &members[..] } else { &[] };
        let declared = source_type.and_then(|id| self.source_types.get(&id)).map(|declared| &declared.members);
        match declared.filter(|declared| declared.len() == members.len()).and_then(|declared| declared.get(index)) {
            Some((name, source_type)) => (name.clone(), Some(*source_type)),
            None => {
                (members.get(index).and_then(|member| member.name.clone()).unwrap_or(format!("field{index}")), None)
            }
        }
    }

    /// Whether `ty` is the block that Slang, naga or Tint wraps a buffer in. The source has no name for its one member.
    pub fn is_wrapper(&self, ty: Id, source_type: Option<Id>) -> bool {
        matches!(self.types.get(&ty), Some(Type::Struct { members }) if members.len() == 1)
            && match self.member(ty, source_type, 0).0.as_str() {
                "__member0" | "unnamed" | "field0" => true,
                "inner" => self.names.get(&ty).is_some_and(|name| name.contains("_block")),
                _ => false,
            }
    }

    /// The name of the source function around `scope`, or else of the `OpFunction`.
    pub fn function_name(&self, scope: Option<Id>, function: Option<Id>) -> String {
        let declared = self.enclosing(scope).find_map(|id| self.scopes.get(&id)?.function_name.as_ref());
        match declared.or_else(|| self.names.get(&function?)) {
            // glslang puts the parameter types after the name.
            Some(name) => name.split('(').next().unwrap_or_default().to_owned(),
            None => format!("%{}", function.unwrap_or(0)),
        }
    }

    /// The source type of an element. One source type can stand for all the dimensions of an array.
    pub fn element(&self, source_type: Option<Id>) -> Option<Id> {
        self.source_types.get(&source_type?)?.element.or(source_type)
    }

    /// The path and source type of the part of a source variable that `indices` lead to.
    pub fn part_name(&self, variable: Id, indices: &[u32]) -> Option<(String, Option<Id>)> {
        let variable = self.variables.get(&variable)?;
        Some(indices.iter().fold((variable.name.clone(), Some(variable.source_type)), |(path, source_type), &index| {
            match source_type.and_then(|id| self.source_types.get(&id)?.members.get(index as usize)) {
                Some((name, member)) => (path + "." + name, Some(*member)),
                None => (path + &format!("[{index}]"), self.element(source_type)),
            }
        }))
    }

    pub fn line_text(&self, line: Line) -> Option<&str> {
        let file = &self.files[line.file];
        file.text.get(file.lines.get(&line.number)?.clone())
    }
}

/// A shader module, as something to explain messages with.
#[derive(Default)]
pub struct Source {
    reader: Option<Box<dyn Reader>>,
    model: OnceLock<Model>,
}

impl Source {
    pub fn new(reader: impl Reader + 'static) -> Arc<Source> {
        Arc::new(Source { reader: Some(Box::new(reader)), model: OnceLock::new() })
    }

    pub fn offsets(&self) -> Vec<u32> {
        self.reader.as_ref().map(|reader| reader.offsets()).unwrap_or_default()
    }

    pub fn model(&self) -> &Model {
        self.model.get_or_init(|| self.reader.as_ref().map(|reader| reader.model()).unwrap_or_default())
    }

    /// The instruction at this byte offset; 0 stands for none.
    pub fn at(&self, offset: u32) -> Place<'_> {
        Place { source: self, offset }
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Source").finish_non_exhaustive()
    }
}

/// One instruction of a module. It displays as `file:line`, or as its byte offset if it has no line.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    source: &'a Source,
    offset: u32,
}

impl<'a> Place<'a> {
    pub fn line(self) -> Option<Line> {
        self.source.model().span(self.offset).line
    }

    /// The text of the line, if the module embeds it.
    pub fn text(self) -> Option<&'a str> {
        Some(self.source.model().line_text(self.line()?)?.trim())
    }

    pub fn instruction(self) -> Option<String> {
        self.source.reader.as_ref().filter(|_| self.offset != 0)?.disassemble(self.source.model(), self.offset)
    }

    /// `message` with all that is known about this place.
    pub fn annotate(self, message: &str) -> String {
        let mut text = match self.line() {
            Some(_) => format!("{self}: {message}"),
            None => message.to_owned(),
        };
        if let (Some(line), Some(code)) = (self.line(), self.text()) {
            let _ = write!(text, "\n{} | {}", line.number, quote(code));
        }
        if self.offset != 0 {
            let _ = write!(text, "\nat byte {:#x}", self.offset);
        }
        if let Some(instruction) = self.instruction() {
            let _ = write!(text, ": {}", quote(&instruction));
        }
        text
    }
}

fn quote(text: &str) -> String {
    match text.char_indices().nth(QUOTED_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line() {
            Some(line) => write!(f, "{}:{}", super::printable(&self.source.model().files[line.file].name), line.number),
            None => write!(f, "byte {:#x}", self.offset),
        }
    }
}
