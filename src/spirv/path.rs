//! Source names for accesses, such as `particles.items[i].velocity`.

use std::sync::Arc;

use rspirv::spirv::Decoration;

use super::Result;
use super::decorations::Target;
use super::pointer::{Place, Pointer};
use super::reader::Id;
use super::region::narrow_index;
use super::translator::{Item, Resource, Translator};
use super::types::{Kind, Sequence, Shape};
use crate::diag::source::ARGUMENT_COPY;
use crate::ir::Expr;
use crate::ir::probe::{Scope, Space, Step, path_text};

/// Without a limit, the names along a chain of pointers would take quadratic space.
const MAX_POINTER_NAME: usize = 128;

/// The way from a variable to a part of it.
#[derive(Clone, Default)]
pub struct Path<'b> {
    pub steps: Vec<Step>,
    /// For each `Step::Index`, the index and the number of elements, which is zero if it is not known.
    pub indices: Vec<[Expr<'b>; 2]>,
    pub atomic_scope: Option<Scope>,
    pub is_volatile: bool,
    /// The type that the module's debug information gives the part.
    source_type: Option<Id>,
}

impl Path<'_> {
    fn text(&self) -> String {
        path_text(&self.steps, self.indices.iter().map(|&[index, _]| index_name(index)))
    }
}

impl<'b> Translator<'b> {
    pub fn variable_name(&self, id: Id) -> Option<Arc<str>> {
        let model = self.shader.source.model();
        let own = model.variable_name(id).filter(|name| !name.is_empty());
        let inferred = || model.inferred_names.get(&id).map(String::as_str);
        own.or_else(inferred).map(Arc::from).or_else(|| self.pointer_names.get(&id).cloned())
    }

    /// Names the copy that a compiler makes of an argument after the parameter that it is for.
    pub fn name_argument(&mut self, argument: Id, parameter: Id) -> Result<()> {
        if let Item::Pointer(pointer) = self.item(argument)?
            && let Some(path) = &pointer.path
            && matches!(&path.steps[..], [Step::Name(name)] if **name == *ARGUMENT_COPY)
        {
            let renamed = Pointer { path: self.path_from(parameter), ..Pointer::clone(pointer) };
            self.bind(argument, Item::Pointer(renamed.into()))?;
        }
        Ok(())
    }

    /// Makes accesses through a loaded pointer read `node.next.value`, not `%27.value`.
    pub fn name_loaded_pointer(&mut self, id: Id, from: &Pointer<'b>) {
        if let (Some(path), Kind::Pointer { .. }) = (&from.path, &from.pointee.kind) {
            let text = path.text();
            if text.len() <= MAX_POINTER_NAME {
                self.pointer_names.insert(id, text.into());
            }
        }
    }

    pub fn member_name(&self, ty: Id, number: u32) -> String {
        self.shader.source.model().member(ty, None, number as usize).0
    }

    pub fn path_from(&self, variable: Id) -> Option<Path<'b>> {
        (self.options.names || self.options.probes).then(|| Path {
            steps: vec![Step::Name(self.variable_name(variable).unwrap_or_else(|| format!("%{variable}").into()))],
            indices: Vec::new(),
            atomic_scope: None,
            is_volatile: self.module.decorations.has(variable, Decoration::Volatile),
            source_type: self.shader.source.model().variable(variable).map(|variable| variable.source_type),
        })
    }

    /// The members of a block with no instance name stand in the source by themselves.
    pub fn resource_path(&self, resource: &Resource) -> Option<Path<'b>> {
        let mut path = self.path_from(resource.id)?;
        let has_named_members = self.module.decorations.name(Target::member(resource.pointee.id, 0)).is_some();
        match (self.variable_name(resource.id), self.module.decorations.get(resource.id, Decoration::Binding)) {
            (None, _) if has_named_members => path.steps.clear(),
            (None, Some(binding)) => {
                let set = self.module.decorations.get(resource.id, Decoration::DescriptorSet).unwrap_or(0);
                path.steps = vec![Step::Name(format!("<set {set}, binding {binding}>").into())];
            }
            _ => {}
        }
        Some(path)
    }

    /// Notes that a pointer is about to move to a part of its pointee.
    pub fn extend_path(&self, pointer: &mut Pointer<'b>, index: Expr<'b>) {
        let Some(path) = &mut pointer.path else { return };
        let model = self.shader.source.model();
        if let Kind::Sequence(sequence) = &pointer.pointee.kind {
            let count = element_count(&pointer.place, sequence).filter(|_| self.options.probes);
            path.steps.push(Step::Index);
            path.indices
                .push([narrow_index(index), count.unwrap_or(self.b.u32(declared_count(&pointer.place, sequence)))]);
            path.source_type = model.element(path.source_type);
        } else {
            let (ty, number) = (pointer.pointee.id, index.as_bits().unwrap_or(0) as u32);
            let (name, source_type) = model.member(ty, path.source_type, number as usize);
            path.is_volatile |= self.module.decorations.has(Target::member(ty, number), Decoration::Volatile);
            let is_wrapper = model.is_wrapper(ty, path.source_type) && !path.steps.is_empty();
            path.steps.extend((!is_wrapper).then(|| Step::Name(name.into())));
            path.source_type = source_type;
        }
    }

    /// Names loaded values after where they come from.
    pub fn name_after(&self, pointer: &Pointer<'b>, scalars: &[Expr<'b>]) {
        let Some(path) = pointer.path.as_ref().filter(|_| self.options.names) else { return };
        let text = path.text();
        for (&scalar, letter) in scalars.iter().zip(["x", "y", "z", "w"]) {
            self.b.name(
                scalar,
                &if scalars.len() == 1 { text.as_str().into() } else { format!("{text}.{letter}").into() },
            );
        }
    }
}

/// Applications declare an array of one element in a buffer, and mean any number.
fn declared_count(place: &Place, sequence: &Sequence) -> u32 {
    let in_buffer = matches!(place, Place::Memory(region) if region.space != Space::Shared);
    sequence.length.filter(|&length| !(in_buffer && length == 1 && sequence.shape == Shape::Array)).unwrap_or(0)
}

/// How many elements of an array of no fixed length start inside its buffer.
fn element_count<'b>(place: &Place<'b>, sequence: &Sequence) -> Option<Expr<'b>> {
    let Place::Memory(region) = place else { return None };
    let bytes = (declared_count(place, sequence) == 0 && sequence.stride != 0).then(|| region.bytes_left())??;
    Some((bytes + (sequence.stride - 1)) / sequence.stride)
}

fn index_name(index: Expr<'_>) -> Option<String> {
    let name = || index.b.function().names.get(&index.value).map(|name| name.to_string());
    index.as_bits().map(|known| known.to_string()).or_else(name)
}
