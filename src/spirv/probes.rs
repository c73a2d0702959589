//! Source names for accesses, and the probes from which the checkers and the debugger work.

use std::fmt::Write;
use std::sync::Arc;

use super::Result;
use super::decorations::Target;
use super::pointer::{Place, Pointer};
use super::reader::Id;
use super::region::narrow_index;
use super::translator::{Item, Resource, Translator};
use super::types::{Kind, Type};
use crate::ir::shader::{AccessKind, Site, Space, Step, Storage};
use crate::ir::{AccessFlags, Expr, Op};

/// The way from a variable to a part of it.
#[derive(Clone, Default)]
pub struct Path<'b> {
    steps: Vec<Step>,
    /// For each `Step::Index`, the index and the declared length, which is zero for a runtime array.
    indices: Vec<[Expr<'b>; 2]>,
}

impl<'b> Translator<'b> {
    fn variable_name(&self, id: Id) -> Option<Arc<str>> {
        self.shader.source.model().variable_name(id).filter(|name| !name.is_empty()).map(Arc::from)
    }

    pub fn member_name(&self, ty: Id, number: u32) -> Arc<str> {
        self.module
            .decorations
            .name(Target::member(ty, number))
            .map_or_else(|| format!("field{number}").into(), Arc::from)
    }

    pub fn path_from(&self, variable: Id) -> Option<Path<'b>> {
        let name = || self.variable_name(variable).unwrap_or_else(|| format!("%{variable}").into());
        (self.options.names || self.options.probes)
            .then(|| Path { steps: vec![Step::Name(name())], indices: Vec::new() })
    }

    /// The members of a block with no instance name stand in the source by themselves.
    pub fn resource_path(&self, resource: &Resource) -> Option<Path<'b>> {
        let path = self.path_from(resource.id)?;
        let has_named_members = self.module.decorations.name(Target::member(resource.pointee.id, 0)).is_some();
        Some(if has_named_members && self.variable_name(resource.id).is_none() { Path::default() } else { path })
    }

    pub fn extend_path(&self, path: &mut Path<'b>, composite: &Type, index: Expr<'b>) {
        if let Kind::Sequence(sequence) = &composite.kind {
            path.steps.push(Step::Index);
            path.indices.push([narrow_index(index), self.b.u32(sequence.length.unwrap_or(0))]);
        } else {
            path.steps.push(Step::Name(self.member_name(composite.id, index.as_bits().unwrap_or(0) as u32)));
        }
    }

    /// Names loaded values after where they come from.
    pub fn name_after(&self, pointer: &Pointer<'b>, scalars: &[Expr<'b>]) {
        let Some(path) = pointer.path.as_ref().filter(|_| self.options.names) else { return };
        let (mut text, mut indices) = (String::new(), path.indices.iter());
        for step in &path.steps {
            let _ = match step {
                Step::Name(name) if text.is_empty() => write!(text, "{name}"),
                Step::Name(name) => write!(text, ".{name}"),
                Step::Index => {
                    write!(text, "[{}]", indices.next().map(|&[index, _]| index_name(index)).unwrap_or_default())
                }
            };
        }
        for (&scalar, letter) in scalars.iter().zip(["x", "y", "z", "w"]) {
            self.b.name(
                scalar,
                &if scalars.len() == 1 { text.as_str().into() } else { format!("{text}.{letter}").into() },
            );
        }
    }

    pub fn probe(&mut self, site: impl FnOnce() -> Site, operands: &[Expr<'b>]) {
        if self.options.probes && self.b.is_reachable() {
            self.b.effect(Op::Probe(self.shader.sites.len() as u32), operands);
            self.shader.sites.push(site());
        }
    }

    fn probe_access(
        &mut self,
        pointer: &Pointer<'b>,
        (space, kind, bytes): (Space, AccessKind, u32),
        head: [Expr<'b>; 4],
    ) {
        if let Some(path) = &pointer.path {
            let operands = [&head, path.indices.as_flattened()].concat();
            self.probe(|| Site::Access { space, kind, bytes, path: path.steps.clone() }, &operands);
        }
    }

    pub fn probe_memory(&mut self, pointer: &Pointer<'b>, kind: AccessKind, bytes: u32, in_bounds: Expr<'b>) {
        if let (true, Place::Memory(region)) = (self.options.probes, &pointer.place) {
            let kind = if region.flags.contains(AccessFlags::VOLATILE) { AccessKind::Atomic } else { kind };
            let head = [in_bounds, region.base, region.offset(0), region.size.unwrap_or(self.b.u32(0))];
            self.probe_access(pointer, (region.space, kind, bytes), head);
        }
    }

    /// For private variables and descriptors, which have indices but no address.
    pub fn probe_indices(&mut self, pointer: &Pointer<'b>, kind: AccessKind) {
        let Some(path) = pointer.path.as_ref().filter(|_| self.options.probes) else { return };
        let b = self.b;
        let in_range = path.indices.iter().map(|&[index, length]| index.ult(length) | length.equals(0));
        let in_bounds = in_range.fold(b.bool(true), |all, one| all & one);
        if in_bounds != b.bool(true) {
            let space = if matches!(pointer.place, Place::Private(_)) { Space::Private } else { Space::Descriptor };
            self.probe_access(pointer, (space, kind, 0), [in_bounds, b.u64(0), b.u32(0), b.u32(0)]);
        }
    }

    /// Says where a variable or a parameter is held.
    pub fn probe_variable(&mut self, id: Id, initialized: bool) -> Result<()> {
        if !self.options.probes {
            return Ok(());
        }
        let (ty, storage, operands) = match self.item(id)?.clone() {
            Item::Data(data) => (data.ty.id, Storage::Operands, data.scalars.clone()),
            Item::Pointer(pointer) => match &pointer.place {
                Place::Private(place) if place.span == 1 => {
                    let locals = &place.locals[place.leaf..][..pointer.pointee.leaves as usize];
                    (pointer.pointee.id, Storage::Locals(locals.to_vec()), Default::default())
                }
                Place::Memory(region) if region.size.is_some() => {
                    (pointer.pointee.id, Storage::Memory, pointer.to_scalars()?)
                }
                _ => return Ok(()),
            },
            _ => return Ok(()),
        };
        self.probe(|| Site::Variable { id, ty, storage, initialized }, &operands);
        Ok(())
    }
}

fn index_name(index: Expr<'_>) -> String {
    let name = || index.b.function().names.get(&index.value).map_or_else(|| "..".to_owned(), |name| name.to_string());
    index.as_bits().map_or_else(name, |known| known.to_string())
}
