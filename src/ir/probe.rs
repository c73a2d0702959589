//! What an `Op::Probe` marks. A shader has probes only if it was translated for a checker or the debugger.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Local, Op, Shader};

impl Shader {
    /// What `op` marks, if it is a probe.
    pub fn site(&self, op: Op) -> Option<&Site> {
        if let Op::Probe(number) = op { Some(&self.sites[number as usize]) } else { None }
    }
}

#[derive(Clone, Debug)]
pub enum Site {
    Access(AccessSite),
    /// A memory barrier, or the memory semantics of a control barrier or an atomic.
    Fence {
        releases: Reach,
        acquires: Reach,
    },
    SubgroupBarrier,
    /// Gives one scalar of an `OpUndef`, which stands for what has this name.
    Undefined(Arc<str>),
    Arithmetic(ArithmeticSite),
    /// An integer division. Operands: the divisor's components.
    Division,
    /// Stands before an instruction. It holds the byte offsets of the calls that lead there, outermost first.
    Step(Arc<[u32]>),
    Variable(VariableSite),
    /// Stands once in a shader that is debugged, and describes each composite type by its id.
    Types(FxHashMap<u32, TypeLayout>),
}

/// A composite type after specialisation, as the translator lays it out in memory.
#[derive(Clone, Debug, Default)]
pub struct TypeLayout {
    /// The size of its largest scalar.
    pub alignment: u32,
    /// Of a vector, a matrix or an array. A runtime array has no length.
    pub length: Option<u32>,
    pub stride: u32,
    /// Of the members of a structure.
    pub offsets: Vec<u32>,
}

/// Stands before the access of one scalar or vector, and gives whether an access by device address may go ahead.
///
/// Operands: whether it is in bounds; the `I64` base, `I32` offset and `I32` size of its memory (zeros where they do
/// not apply); then, for each [`Step::Index`], the `I32` index and the number of elements (zero if it is not known).
#[derive(Clone, Debug)]
pub struct AccessSite {
    pub space: Space,
    pub kind: AccessKind,
    /// Among whom it is atomic, if it is an atomic instruction.
    pub scope: Option<Scope>,
    pub is_volatile: bool,
    /// The bytes from its first to its last.
    pub bytes: u32,
    /// The size and the distance of its components, which are apart only in a row-major matrix.
    pub component_bytes: u32,
    pub stride: u32,
    pub path: Vec<Step>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Buffer,
    PushConstant,
    Shared,
    DeviceAddress,
    Private,
    /// An input or an output.
    Interface,
    Descriptor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AccessKind {
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

/// A set of invocations around one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Invocation,
    Subgroup,
    Workgroup,
    Device,
}

/// A part of a name such as `particles.items[i].velocity`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// A variable or a member.
    Name(Arc<str>),
    Index,
}

bitflags::bitflags! {
    /// The memory that a fence orders, and for whom.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Reach: u8 {
        const SHARED = 1;
        /// Buffers, within the workgroup.
        const BUFFERS = 2;
        /// Buffers, between workgroups.
        const DEVICE = 4;
    }
}

/// Stands after an operation on floats. Operands: the components of its float inputs, then those of its result.
#[derive(Clone, Debug)]
pub struct ArithmeticSite {
    pub operation: Arc<str>,
    pub inputs: u32,
    /// Each input is as long as the result, whose components depend only on those in the same position.
    pub componentwise: bool,
    /// If any component of an input is not finite, some component of the result is not.
    pub propagates: bool,
    /// Its result depends on the inputs of other lanes.
    pub crosses_lanes: bool,
}

/// From here on, the SPIR-V variable, parameter or value `id` is held like this. A probe at the location of a
/// `DebugValue` stands for that assignment.
#[derive(Clone, Debug)]
pub struct VariableSite {
    pub id: u32,
    /// For a pointer, its pointee.
    pub ty: u32,
    pub role: Role,
    pub storage: Storage,
    pub initialised: bool,
    /// As for [`Site::Step`].
    pub calls: Arc<[u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Local,
    Global,
    Input,
    Output,
    Builtin,
    Buffer,
}

#[derive(Clone, Debug)]
pub enum Storage {
    /// One local for each scalar member that struct nesting leads to, in order. Array, column and component indices on
    /// the way to it combine into its index, the outermost being the most significant.
    Locals(Vec<Local>),
    /// The probe's operands are its scalars, in order.
    Operands,
    /// The probe's operands are an `I64` base, an `I32` offset and an `I32` size that counts from the base: once, or for
    /// each of the first descriptors of an array. [`Site::Types`] has the layout, and a boolean takes four bytes.
    Memory,
}

/// A path as the source would write it. An index that is not known shows as `[..]`.
pub fn path_text(path: &[Step], mut indices: impl Iterator<Item = Option<impl std::fmt::Display>>) -> String {
    let mut text = String::new();
    for step in path {
        text += &match step {
            Step::Name(name) if text.is_empty() => name.to_string(),
            Step::Name(name) => format!(".{name}"),
            Step::Index => indices.next().flatten().map_or("[..]".into(), |index| format!("[{index}]")),
        };
    }
    text
}
