//! Reads a stopped shader's variables, by their types, for one lane.

use std::sync::Arc;

use super::program::{Binding, Held, Program, SLOT_BYTES, Slots};
use crate::diag::addresses::Lookup;
use crate::diag::format::Scalar;
use crate::diag::source::{Id, Model, Number, Type};
use crate::ir::probe::Role;
use crate::ir::set_bits;

/// How many parts of a composite its one-line summary shows, and how deep it goes.
const SUMMARY_PARTS: u32 = 8;
const SUMMARY_DEPTH: u32 = 2;
/// The slots of a [`Held::Memory`] for one descriptor.
const MEMORY_SLOTS: u32 = 3;

/// Where a value is.
#[derive(Clone, Debug)]
enum At {
    Locals {
        locals: Arc<[Slots]>,
        leaf: u32,
        index: u32,
    },
    Scalars {
        slots: Slots,
        first: u32,
    },
    Descriptors(Slots),
    /// `strides` is for the columns and then the components of a matrix.
    Memory {
        address: u64,
        end: u64,
        strides: [Option<u32>; 2],
    },
}

/// A variable, or a part of one.
#[derive(Clone, Debug)]
pub struct Node {
    ty: Id,
    source_type: Option<Id>,
    at: At,
}

/// One lane of a subgroup that has stopped.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub program: &'a Program,
    /// The address of the subgroup's mirror.
    mirror: u64,
    active: u16,
    lane: usize,
}

impl<'a> View<'a> {
    /// # Safety
    /// `mirror` and `active` are those of a subgroup of `program`, which waits for as long as the view lives.
    pub unsafe fn new(program: &'a Program, mirror: u64, active: u16, lane: usize) -> Self {
        View { program, mirror, active, lane }
    }

    fn model(self) -> &'a Model {
        self.program.lines.model()
    }

    fn shape(self, ty: Id) -> Option<&'a Type> {
        self.model().types.get(&ty)
    }

    fn slot(self, slots: Slots, index: u32) -> Option<u64> {
        if let Some(flags) = slots.flags() {
            self.slot(flags, index).filter(|&flag| flag as u32 != 0)?;
        }
        let low = self.mirror + u64::from(slots.offset + (index < slots.count).then_some(index)? * SLOT_BYTES);
        // SAFETY: the slot is inside the mirror, which is alive and at rest.
        let word = |row: u64| u64::from(unsafe { (row as *const u32).add(self.lane).read() });
        Some(word(low) | word(low + u64::from(SLOT_BYTES / 2)) << 32)
    }

    /// An inactive lane's slots may hold leftover bytes, so it takes what all lanes share from an active one, and has
    /// no other memory.
    fn memory(self, slots: Slots, element: u32, is_uniform: bool) -> At {
        let lane = set_bits(self.active).find(|&lane| is_uniform || lane == self.lane);
        let slot = |part| View { lane: lane?, ..self }.slot(slots, element * MEMORY_SLOTS + part);
        let [base, offset, size] = [0, 1, 2].map(|part| slot(part).unwrap_or(0));
        let (address, end) = (base.wrapping_add(u64::from(offset as u32)), base.wrapping_add(u64::from(size as u32)));
        At::Memory { address, end, strides: [None; 2] }
    }

    pub fn root(self, binding: &Binding) -> Node {
        let is_array = matches!(self.shape(binding.ty), Some(Type::Array { .. }));
        let at = match binding.held {
            Held::Locals(ref locals) => At::Locals { locals: locals.clone(), leaf: 0, index: 0 },
            Held::Scalars(slots) => At::Scalars { slots, first: 0 },
            Held::Memory(slots) if is_array && binding.role == Role::Buffer => At::Descriptors(slots),
            Held::Memory(slots) => self.memory(slots, 0, binding.role != Role::Local),
        };
        let node = Node { ty: binding.ty, source_type: binding.source_type, at };
        if binding.role == Role::Buffer
            && self.model().is_wrapper(node.ty, node.source_type)
            && !binding.name.is_empty()
        {
            self.member(&node, 0).1
        } else {
            node
        }
    }

    fn number(self, ty: Id) -> Option<(Number, u32)> {
        match *self.shape(ty)? {
            Type::Scalar { number, bits } => Some((number, bits)),
            Type::Pointer { .. } => Some((Number::Unsigned, 64)),
            _ => None,
        }
    }

    /// `strides` are those of a structure's member, which override those of its matrices.
    fn stride(self, ty: Id, strides: [Option<u32>; 2]) -> (u32, [Option<u32>; 2]) {
        let (of_member, inner) = match self.shape(ty) {
            Some(Type::Array { .. }) => (None, strides),
            Some(Type::Matrix { .. }) => (strides[0], strides),
            _ => (strides[1], [None; 2]),
        };
        (of_member.or_else(|| Some(self.program.types.get(&ty)?.stride)).unwrap_or(0), inner)
    }

    pub fn scalar(self, node: &Node) -> Option<Scalar> {
        let (number, width) = self.number(node.ty)?;
        let bits = match node.at {
            At::Locals { ref locals, leaf, index } => self.slot(*locals.get(leaf as usize)?, index)?,
            At::Scalars { slots, first } => self.slot(slots, first)?,
            At::Memory { address, end, .. } => {
                let (length, mut bytes) = (stored_bytes(width) as usize, [0; 8]);
                address.checked_add(length as u64).filter(|&last| last <= end)?;
                // SAFETY: the bytes are in range of a descriptor, a buffer or shared memory of the waiting shader's.
                unsafe { bytes.as_mut_ptr().copy_from(address as *const u8, length) };
                u64::from_le_bytes(bytes)
            }
            At::Descriptors(_) => return None,
        };
        Some(Scalar { number, width, bits: if number == Number::Bool { u64::from(bits as u32 != 0) } else { bits } })
    }

    /// What a device address points at, if that is in a buffer; any other node itself.
    fn dereferenced(self, node: &Node) -> Node {
        let target = || {
            let &Type::Pointer { pointee } = self.shape(node.ty)? else { return None };
            let address = self.scalar(node)?.bits;
            let at = At::Memory { address, end: Lookup::new().end(address)?, strides: [None; 2] };
            Some(Node { ty: pointee, source_type: None, at })
        };
        target().unwrap_or_else(|| node.clone())
    }

    pub fn is_array(self, node: &Node) -> bool {
        matches!(self.shape(node.ty), Some(Type::Array { .. }))
    }

    pub fn is_vector(self, node: &Node) -> bool {
        matches!(self.shape(node.ty), Some(Type::Vector { .. }))
    }

    pub fn part_count(self, node: &Node) -> u32 {
        let node = self.dereferenced(node);
        match (self.program.elements(node.ty), &node.at) {
            (None, _) => self.program.members(node.ty).len() as u32,
            (_, At::Descriptors(slots)) => slots.count / MEMORY_SLOTS,
            (Some((_, None)), &At::Memory { address, end, strides }) => {
                let stride = self.stride(node.ty, strides).0.max(1);
                (end.saturating_sub(address) / u64::from(stride)).try_into().unwrap_or(u32::MAX)
            }
            (Some((_, count)), _) => count.unwrap_or(0),
        }
    }

    /// The name and node of a member, element, column or component.
    pub fn part(self, node: &Node, index: u32) -> Option<(String, Node)> {
        let node = Some(self.dereferenced(node)).filter(|node| index < self.part_count(node))?;
        let Some((element, count)) = self.program.elements(node.ty) else {
            return Some(self.member(&node, index as usize));
        };
        let at = match node.at.clone() {
            At::Locals { locals, leaf, index: outer } => At::Locals { locals, leaf, index: outer * count? + index },
            At::Scalars { slots, first } => {
                At::Scalars { slots, first: first + index * self.program.scalars(element, true) }
            }
            At::Descriptors(slots) => self.memory(slots, index, true),
            At::Memory { address, end, strides } => {
                let (stride, strides) = self.stride(node.ty, strides);
                At::Memory { address: address.saturating_add(u64::from(index) * u64::from(stride)), end, strides }
            }
        };
        let component = "xyzw".get(index as usize..index as usize + 1).filter(|_| self.is_vector(&node));
        let inner = self.model().element(node.source_type);
        Some((
            component.map_or_else(|| format!("[{index}]"), str::to_owned),
            Node { ty: element, source_type: inner, at },
        ))
    }

    fn member(self, node: &Node, index: usize) -> (String, Node) {
        let members = self.program.members(node.ty);
        let (member, before) = (&members[index], &members[..index]);
        let skipped =
            |through_arrays| before.iter().map(|member| self.program.scalars(member.ty, through_arrays)).sum::<u32>();
        let at = match node.at.clone() {
            At::Locals { locals, leaf, index } => At::Locals { locals, leaf: leaf + skipped(false), index },
            At::Scalars { slots, first } => At::Scalars { slots, first: first + skipped(true) },
            At::Memory { address, end, .. } => {
                let offset = self.program.types.get(&node.ty).and_then(|layout| layout.offsets.get(index).copied());
                let scalar_bytes = self.program.types.get(&member.ty).map(|layout| layout.alignment);
                let strides =
                    if member.row_major { [scalar_bytes, member.matrix_stride] } else { [member.matrix_stride, None] };
                At::Memory { address: address.saturating_add(offset.unwrap_or(0).into()), end, strides }
            }
            descriptors @ At::Descriptors(_) => descriptors,
        };
        let (name, source_type) = self.model().member(node.ty, node.source_type, index);
        (name, Node { ty: member.ty, source_type, at })
    }

    pub fn type_name(self, node: &Node) -> String {
        self.name_of(node.ty, node.source_type)
    }

    fn name_of(self, ty: Id, source_type: Option<Id>) -> String {
        let source = source_type.and_then(|id| self.model().source_types.get(&id));
        let prefix = |scalar| match self.number(scalar) {
            Some((Number::Float, 32)) | None => String::new(),
            Some((Number::Float, 64)) => "d".into(),
            Some((number, bits)) => {
                number_name(number)[..1].to_owned()
                    + &if bits & 31 > 1 || bits == 64 { bits.to_string() } else { String::new() }
            }
        };
        match (self.shape(ty), source.filter(|source| !source.name.is_empty())) {
            (Some(Type::Scalar { .. } | Type::Struct { .. }), Some(source)) => source.name.clone(),
            (Some(&Type::Scalar { number, bits: 1 | 32 }), _) => number_name(number).to_owned(),
            (Some(&Type::Scalar { number, bits }), _) => format!("{}{bits}_t", number_name(number)),
            (Some(&Type::Vector { element, count }), _) => format!("{}vec{count}", prefix(element)),
            (Some(&Type::Matrix { column, count }), _) => {
                let (scalar, rows) = self.program.elements(column).unwrap_or_default();
                format!("{}mat{count}x{}", prefix(scalar), rows.unwrap_or(0))
            }
            (Some(&Type::Array { element }), _) => {
                let inner = self.name_of(element, self.model().element(source_type));
                let (base, dimensions) = inner.split_at(inner.find('[').unwrap_or(inner.len()));
                let length = self.program.elements(ty).and_then(|(_, length)| length);
                format!("{base}[{}]{dimensions}", length.map_or(String::new(), |length| length.to_string()))
            }
            (Some(&Type::Pointer { pointee }), _) => {
                self.model().names.get(&pointee).map_or("pointer".into(), |name| format!("{name}*"))
            }
            _ => self.model().names.get(&ty).cloned().unwrap_or_else(|| "struct".into()),
        }
    }

    /// The value on one line.
    pub fn summary(self, node: &Node) -> String {
        self.summarise(node, SUMMARY_DEPTH)
    }

    fn summarise(self, node: &Node, depth: u32) -> String {
        let [open, close] = match (self.shape(node.ty), self.scalar(node)) {
            (Some(Type::Pointer { .. }), Some(scalar)) => return format!("{:#x}", scalar.bits),
            (_, Some(scalar)) => return scalar.to_string(),
            (Some(Type::Vector { .. } | Type::Matrix { .. }), _) => ["(", ")"],
            (Some(Type::Array { .. }), _) => ["[", "]"],
            (Some(Type::Struct { .. }), _) => ["{", "}"],
            _ => return "<unavailable>".into(),
        };
        let shown = if depth == 0 && !self.is_vector(node) { 0 } else { SUMMARY_PARTS };
        let describe = |(name, part): (String, Node)| {
            let value = self.summarise(&part, depth.saturating_sub(1));
            if open == "{" { format!("{name} = {value}") } else { value }
        };
        let mut parts: Vec<String> = (0..shown).map_while(|index| self.part(node, index)).map(describe).collect();
        parts.extend((self.part_count(node) > shown).then(|| "...".to_owned()));
        format!("{open}{}{close}", parts.join(", "))
    }
}

fn stored_bytes(bits: u32) -> u32 {
    if bits == 1 { 4 } else { (bits / 8).clamp(1, 8) }
}

fn number_name(number: Number) -> &'static str {
    match number {
        Number::Bool => "bool",
        Number::Signed => "int",
        Number::Unsigned => "uint",
        Number::Float => "float",
    }
}
