//! Assigns each scalar of an input or output variable its slot or system value, and its place in transform feedback.

use rspirv::spirv::{BuiltIn, Decoration};

use super::decorations::{Decorations, Target};
use super::error::{malformed, require, unsupported};
use super::types::{Kind, Shape, Type};
use super::{Result, limits};
use crate::ir::shader::{Capture, Interpolation, Stage, Varying, slot};
use crate::ir::{self, Shader};

#[derive(Clone, Copy)]
pub enum Wire {
    /// A 64-bit scalar has the next slot too.
    Slot(Varying),
    /// This scalar of a built-in input.
    System(BuiltIn, u32),
}

#[derive(Clone, Copy)]
pub struct Port {
    pub wire: Wire,
    pub ty: ir::Type,
    pub signed: bool,
}

/// The decorations that pass from a variable to its members.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    builtin: Option<BuiltIn>,
    component: u32,
    flat: bool,
    no_perspective: bool,
    position: Option<Interpolation>,
    patch: bool,
    second_color: bool,
    stream: u32,
    buffer: u32,
    captured: bool,
    /// Within a structure that is captured whole, whose members follow each other whatever offsets they state.
    packed: bool,
}

pub struct Assigner<'a> {
    decorations: &'a Decorations<'a>,
    shader: &'a mut Shader,
    is_output: bool,
    ports: Vec<Port>,
    location: u32,
    builtin_scalar: u32,
    capture_offset: u32,
}

impl<'a> Assigner<'a> {
    pub fn new(decorations: &'a Decorations<'a>, shader: &'a mut Shader, is_output: bool) -> Self {
        Self { decorations, shader, is_output, ports: Vec::new(), location: 0, builtin_scalar: 0, capture_offset: 0 }
    }

    /// The ports of a variable's scalars. `ty` is without the dimension that counts vertices.
    pub fn assign(mut self, variable: Target, ty: &Type) -> Result<Vec<Port>> {
        require!(ty.scalars <= slot::COUNT.into(), "an input or output is larger than the whole interface");
        let qualifiers = self.qualify(variable, Qualifiers::default())?;
        self.walk(ty, qualifiers)?;
        Ok(self.ports)
    }

    fn qualify(&mut self, target: Target, mut q: Qualifiers) -> Result<Qualifiers> {
        for &(decoration, operand) in self.decorations.all(target) {
            match decoration {
                Decoration::Location => self.location = operand,
                Decoration::Component => q.component = operand & 3,
                Decoration::Flat => q.flat = true,
                Decoration::NoPerspective => q.no_perspective = true,
                Decoration::Centroid => q.position = q.position.or(Some(Interpolation::Centroid)),
                Decoration::Sample => q.position = Some(Interpolation::Sample),
                Decoration::Patch => q.patch = true,
                Decoration::Index => q.second_color = operand == 1,
                Decoration::Stream => q.stream = operand,
                Decoration::XfbBuffer => q.buffer = q.buffer.max(operand),
                Decoration::Offset if !q.packed => (q.captured, self.capture_offset) = (true, operand.min(1 << 20)),
                Decoration::BuiltIn => {
                    q.builtin = Some(BuiltIn::from_u32(operand).ok_or_else(|| unsupported!("built-in {operand}"))?);
                    self.builtin_scalar = 0;
                }
                _ => {}
            }
        }
        require!(q.stream < 4 && q.buffer < 4, "there are four vertex streams and transform feedback buffers");
        if let Some(stride) = self.decorations.get(target, Decoration::XfbStride) {
            self.shader.capture_strides[q.buffer as usize] = stride;
        }
        Ok(q)
    }

    fn walk(&mut self, ty: &Type, q: Qualifiers) -> Result<()> {
        match &ty.kind {
            _ if ty.scalars == 0 => {}
            Kind::Struct(members) => {
                self.capture_offset = self.capture_offset.next_multiple_of(ty.alignment as u32);
                let packed = q.captured && !self.decorations.has(ty.id, Decoration::Block);
                for (number, member) in (0..).zip(members) {
                    let q = self.qualify(Target::member(ty.id, number), Qualifiers { packed, ..q })?;
                    self.walk(&member.ty, q)?;
                }
                self.capture_offset = self.capture_offset.next_multiple_of(ty.alignment as u32);
            }
            Kind::Sequence(sequence) if sequence.shape != Shape::Vector => {
                // Each element of an array of blocks is captured to the next buffer.
                let of_blocks = self.decorations.has(sequence.element.id, Decoration::Block);
                for element in 0..ty.part_count()? {
                    let buffer = if of_blocks { (q.buffer + element).min(3) } else { q.buffer };
                    self.walk(&sequence.element, Qualifiers { buffer, ..q })?;
                    self.inherit_stride(q.buffer, buffer);
                }
            }
            _ => self.vector(ty, q)?,
        }
        Ok(())
    }

    fn inherit_stride(&mut self, from: u32, to: u32) {
        let strides = &mut self.shader.capture_strides;
        if self.shader.captures.iter().any(|capture| u32::from(capture.buffer) == to) && strides[to as usize] == 0 {
            strides[to as usize] = strides[from as usize];
        }
    }

    fn vector(&mut self, ty: &Type, q: Qualifiers) -> Result<()> {
        let (scalar, signed) = (ty.component()?, ty.is_signed());
        let width = scalar.bits().div_ceil(32);
        let locations = (q.component + ty.scalars as u32 * width).div_ceil(4);
        if q.builtin.is_none() {
            limits::INTERFACE_LOCATIONS.check(u64::from(self.location) + u64::from(locations))?;
            require!(scalar != ir::Type::Bool, "an input or output cannot be a boolean");
        }
        for component in 0..ty.scalars as u32 {
            let wire = match q.builtin {
                Some(builtin) => self.builtin(builtin, scalar, q)?,
                None => Wire::Slot(self.varying(self.user_slot(q, q.component + component * width)?, scalar, q)),
            };
            if let (Wire::Slot(varying), true) = (wire, q.captured && self.is_output) {
                self.capture(varying, width, q);
            }
            self.ports.push(Port { wire, ty: scalar, signed });
        }
        self.location += if q.builtin.is_none() { locations } else { 0 };
        Ok(())
    }

    fn user_slot(&self, q: Qualifiers, component: u32) -> Result<u32> {
        require!(!q.second_color || (self.location == 0 && component < 4), "only location 0 has a second colour");
        Ok(match (q.second_color, q.patch) {
            (true, _) => slot::SECOND_COLOR + component,
            (_, true) => slot::PATCH + slot::at(self.location, component),
            _ => slot::at(self.location, component),
        })
    }

    fn varying(&mut self, slot: u32, scalar: ir::Type, q: Qualifiers) -> Varying {
        let ty = if matches!(scalar, ir::Type::F16 | ir::Type::F32) { ir::Type::F32 } else { ir::Type::I32 };
        let position = q.position.unwrap_or(Interpolation::Center);
        self.shader.modes.per_sample |= self.is_fragment_input() && position == Interpolation::Sample;
        let flat = q.flat || ty == ir::Type::I32;
        Varying { slot, ty, flat, no_perspective: q.no_perspective, position, stream: q.stream as u8 }
    }

    fn is_fragment_input(&self) -> bool {
        self.shader.stage == Stage::Fragment && !self.is_output
    }

    fn capture(&mut self, varying: Varying, width: u32, q: Qualifiers) {
        self.capture_offset = self.capture_offset.next_multiple_of(4 * width);
        for slot in varying.slot..varying.slot + width {
            let offset = self.capture_offset;
            self.shader.captures.push(Capture { slot, stream: varying.stream, buffer: q.buffer as u8, offset });
            self.capture_offset += 4;
        }
    }

    fn builtin(&mut self, builtin: BuiltIn, scalar: ir::Type, q: Qualifiers) -> Result<Wire> {
        let number = self.builtin_scalar;
        self.builtin_scalar += 1;
        let (first, count) = match (builtin, self.is_output) {
            (BuiltIn::Position, _) | (BuiltIn::FragCoord, false) => (slot::POSITION, 4),
            (BuiltIn::PointSize, _) => (slot::POINT_SIZE, 1),
            (BuiltIn::ClipDistance, _) => (slot::CLIP_DISTANCE, 8),
            (BuiltIn::CullDistance, _) => (slot::CULL_DISTANCE, 8),
            (BuiltIn::Layer, _) => (slot::LAYER, 1),
            (BuiltIn::ViewportIndex, _) => (slot::VIEWPORT_INDEX, 1),
            (BuiltIn::TessLevelOuter, _) => (slot::TESS_LEVEL_OUTER, 4),
            (BuiltIn::TessLevelInner, _) => (slot::TESS_LEVEL_INNER, 2),
            (BuiltIn::PrimitiveId, true) => (slot::PRIMITIVE_ID, 1),
            (BuiltIn::FragDepth, true) => (slot::FRAG_DEPTH, 1),
            (BuiltIn::FragStencilRefEXT, true) => (slot::STENCIL_REFERENCE, 1),
            (BuiltIn::SampleMask, true) if number == 0 => (slot::SAMPLE_MASK, 1),
            // The words of a sample mask after the first stand for samples that no image has.
            (BuiltIn::SampleMask, true) | (_, false) => {
                self.shader.modes.per_sample |= matches!(builtin, BuiltIn::SampleId | BuiltIn::SamplePosition);
                return Ok(Wire::System(builtin, number));
            }
            _ => return Err(malformed!("{builtin:?} is not an output")),
        };
        require!(number < count && scalar.bits() == 32, "{builtin:?} has the wrong type");
        Ok(Wire::Slot(self.varying(first + number, scalar, q)))
    }
}

/// Whether the outermost dimension of a variable counts the vertices of a patch or a primitive.
pub fn is_per_vertex(decorations: &Decorations, stage: Stage, is_output: bool, variable: Target, ty: &Type) -> bool {
    let sees_vertices = match stage {
        Stage::TessellationControl => true,
        Stage::TessellationEvaluation | Stage::Geometry => !is_output,
        _ => false,
    };
    let is_patch = |target: Target| {
        let builtin = decorations.get(target, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        decorations.has(target, Decoration::Patch)
            || matches!(builtin, Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner))
    };
    sees_vertices
        && ty.sequence(Shape::Array).is_some()
        && !is_patch(variable)
        && !is_patch(Target::member(ty.innermost().id, 0))
}
