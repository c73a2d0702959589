//! Image instructions, reduced to the operands that `ImageOp` lists.

use std::rc::Rc;

use rspirv::spirv::{self, ImageOperands as Mask, Op};

use super::Result;
use super::convert::{join, split};
use super::error::{malformed, require, unsupported};
use super::pointer::{Place, Pointer};
use super::reader::{Id, Instruction};
use super::translator::{Item, Translator, is_any};
use super::types::{self, ImageType, Kind};
use crate::ir::shader::{Builtin, Dim, ImageAction, ImageFlags, ImageOp, Lod, slot};
use crate::ir::{self, AtomicOp, Expr, Type, Values};

/// An image operation as it is put together, with its operands in their order.
#[derive(Clone)]
pub struct Texel<'b> {
    op: ImageOp,
    descriptors: Values<'b>,
    coordinates: Values<'b>,
    reference: Values<'b>,
    lod: Values<'b>,
    min_lod: Values<'b>,
    offsets: Values<'b>,
    sample: Values<'b>,
}

impl<'b> Texel<'b> {
    fn layers(&self) -> usize {
        self.op.flags.contains(ImageFlags::ARRAYED).into()
    }

    /// The components of a sampling coordinate or gradient, without the layer.
    fn direction(&self) -> usize {
        if self.op.dim == Dim::Cube { 3 } else { self.op.axes() }
    }

    /// The components of a texel's position. A cube's third counts faces through all its layers.
    fn position(&self) -> usize {
        if self.op.dim == Dim::Cube { 3 } else { self.op.axes() + self.layers() }
    }

    fn emit(&self, op: fn(ImageOp) -> ir::Op, data: &[Expr<'b>], results: &[Type]) -> Values<'b> {
        let Self { descriptors, coordinates, reference, lod, min_lod, offsets, sample, .. } = self;
        let operands = [&descriptors[..], coordinates, reference, lod, min_lod, offsets, sample, data].concat();
        descriptors[0].b.op_with_results(op(self.op), &operands, results)
    }

    fn read(&self, ty: Type, count: usize) -> Values<'b> {
        self.emit(ir::Op::ImageRead, &[], &[ty; 4][..count])
    }
}

/// The components that a result type asks for, from those of a texel.
fn texel_result<'b>(words: &[Expr<'b>], result: &types::Type) -> Result<Values<'b>> {
    let (ty, b) = (result.component()?, words[0].b);
    require!(ty.is_float() == words[0].ty().is_float() && ty != Type::Bool, "the result does not suit the image");
    let components: Values = match ty {
        Type::I64 if words.len() >= 2 => {
            let alpha = words.get(3).map_or(b.bits(ty, 1), |alpha| alpha.uconvert(ty));
            [join(&words[..2], ty), b.zero(ty), b.zero(ty), alpha].into()
        }
        _ => words.iter().map(|word| if ty.is_float() { word.fconvert(ty) } else { word.uconvert(ty) }).collect(),
    };
    Ok(components.into_iter().take(result.value_scalars()?).collect())
}

impl<'b> Translator<'b> {
    /// The first `count` components of a scalar or vector, as `F32`s.
    pub fn floats(&self, id: Id, count: usize) -> Result<Values<'b>> {
        let data = self.numbers(id, Type::is_float)?;
        require!(data.len() >= count, "%{id} has too few components");
        Ok(data[..count].iter().map(|component| component.fconvert(Type::F32)).collect())
    }

    fn integers(&self, id: Id, count: usize) -> Result<Values<'b>> {
        let data = self.numbers(id, Type::is_int)?;
        require!(data.len() >= count, "%{id} has too few components");
        Ok(data[..count].iter().map(|component| component.sconvert(Type::I32)).collect())
    }

    pub fn image_handle(&mut self, inst: &Instruction) -> Result<()> {
        let image = self.data(inst.word(2)?)?;
        let sampler = inst.optional(3).map(|sampler| self.data(sampler)).transpose()?;
        self.define(inst, image.first().into_iter().chain(sampler.as_ref().and_then(|sampler| sampler.last())).copied())
    }

    fn begin_image(&self, action: ImageAction, ty: &types::Type, descriptors: &[Expr<'b>]) -> Result<Texel<'b>> {
        let (Kind::Image(image) | Kind::SampledImage(image)) = &ty.kind else {
            return Err(malformed!("type %{} is not an image", ty.id));
        };
        let mut op = describe(action, image)?;
        let needed = op.descriptor_count();
        require!(descriptors.len() >= needed, "type %{} has no sampler", ty.id);
        let is_storage = matches!(action, ImageAction::Read | ImageAction::Write);
        op.flags.set(ImageFlags::VOLATILE, is_storage && self.volatile_images.contains(&descriptors[0].value));
        require!(needed == 1 || !(image.multisampled || op.dim == Dim::Buffer), "this image cannot be sampled");
        let none = Values::new;
        let sample = if image.multisampled { Values::from_slice(&[self.b.u32(0)]) } else { none() };
        let descriptors = descriptors[..needed].into();
        Ok(Texel {
            op,
            descriptors,
            coordinates: none(),
            reference: none(),
            lod: none(),
            min_lod: none(),
            offsets: none(),
            sample,
        })
    }

    /// Reads the optional operands from `first` on. Returns the id of a gather's four offsets, if it has them.
    fn image_operands(&self, texel: &mut Texel<'b>, inst: &Instruction, first: usize) -> Result<Option<Id>> {
        let mut ids = inst.rest(first + 1).iter().copied();
        let mut next = || ids.next().ok_or_else(|| malformed!("an image operand is missing"));
        let (sampled, mut four_offsets) = (texel.descriptors.len() == 2, None);
        for operand in Mask::from_bits_retain(inst.optional(first).unwrap_or(0)) {
            match operand {
                Mask::BIAS if sampled => (texel.op.lod, texel.lod) = (Lod::Bias, self.floats(next()?, 1)?),
                Mask::LOD if sampled => (texel.op.lod, texel.lod) = (Lod::Explicit, self.floats(next()?, 1)?),
                Mask::LOD => (texel.op.lod, texel.lod) = (Lod::Explicit, self.integers(next()?, 1)?),
                Mask::GRAD if sampled => {
                    (texel.op.lod, texel.lod) = (Lod::Gradient, self.floats(next()?, texel.direction())?);
                    texel.lod.extend(self.floats(next()?, texel.direction())?);
                }
                Mask::CONST_OFFSET | Mask::OFFSET => texel.offsets = self.integers(next()?, texel.op.axes())?,
                Mask::CONST_OFFSETS | Mask::OFFSETS => four_offsets = Some(next()?),
                Mask::SAMPLE if !texel.sample.is_empty() => texel.sample = self.integers(next()?, 1)?,
                Mask::MIN_LOD => texel.min_lod = self.floats(next()?, 1)?,
                Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => {
                    next()?;
                    texel.op.flags |= ImageFlags::VOLATILE;
                }
                Mask::VOLATILE_TEXEL => texel.op.flags |= ImageFlags::VOLATILE,
                // These must agree with the view's format, which therefore decides.
                Mask::SIGN_EXTEND | Mask::ZERO_EXTEND => {}
                Mask::NON_PRIVATE_TEXEL | Mask::NONTEMPORAL => {}
                _ => return Err(unsupported!("image operand {operand:?} here")),
            }
        }
        texel.op.flags.set(ImageFlags::OFFSET, !texel.offsets.is_empty());
        texel.op.flags.set(ImageFlags::MIN_LOD, !texel.min_lod.is_empty());
        Ok(four_offsets)
    }

    pub fn sample(&mut self, inst: &Instruction) -> Result<()> {
        use Op::*;
        let projects =
            (ImageSampleProjImplicitLod as u32..=ImageSampleProjDrefExplicitLod as u32).contains(&(inst.op as u32));
        let compares = matches!(inst.op, ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather)
            || matches!(inst.op, ImageSampleProjDrefImplicitLod | ImageSampleProjDrefExplicitLod);
        let (action, lod) = match inst.op {
            ImageGather => (ImageAction::Gather(self.constant(inst.word(4)?)? as u8 & 3), Lod::None),
            ImageDrefGather => (ImageAction::Gather(0), Lod::None),
            ImageQueryLod => (ImageAction::QueryLod, Lod::Implicit),
            _ => (ImageAction::Sample, Lod::Implicit),
        };
        let image = self.data(inst.word(2)?)?;
        let mut texel = self.begin_image(action, &image.ty, &image)?;
        let layers = if action == ImageAction::QueryLod { 0 } else { texel.layers() };
        texel.coordinates = self.floats(inst.word(3)?, texel.direction() + layers + usize::from(projects))?;
        texel.op.lod = lod;
        if compares {
            texel.reference = self.floats(inst.word(4)?, 1)?;
            texel.op.flags |= ImageFlags::COMPARE;
        }
        if let Some(divisor) = projects.then(|| texel.coordinates.pop()).flatten() {
            texel.coordinates.iter_mut().chain(&mut texel.reference).for_each(|value| *value = *value / divisor);
        }
        let four_offsets =
            self.image_operands(&mut texel, inst, 4 + usize::from(compares || inst.op == ImageGather))?;
        self.shader.modes.needs_helpers |= matches!(texel.op.lod, Lod::Implicit | Lod::Bias);
        let words = match (action, four_offsets) {
            (ImageAction::QueryLod, _) => texel.read(Type::F32, 2),
            (ImageAction::Sample, _) if compares => texel.read(Type::F32, 1),
            (ImageAction::Gather(_), Some(offsets)) => gather_each(texel, &self.integers(offsets, 8)?),
            _ => texel.read(texel.op.word_type(), 4),
        };
        self.define(inst, texel_result(&words, &*self.result_type(inst)?)?)
    }

    pub fn texel_access(&mut self, inst: &Instruction) -> Result<()> {
        let (action, first) = match inst.op {
            Op::ImageFetch => (ImageAction::Fetch, 2),
            Op::ImageRead => (ImageAction::Read, 2),
            _ => (ImageAction::Write, 0),
        };
        let image = self.data(inst.word(first)?)?;
        let mut texel = self.begin_image(action, &image.ty, &image)?;
        texel.coordinates = match image.ty.kind {
            Kind::Image(ImageType { dim: spirv::Dim::DimSubpassData, .. }) => self.own_pixel()?,
            _ => self.integers(inst.word(first + 1)?, texel.position())?,
        };
        self.image_operands(&mut texel, inst, if action == ImageAction::Write { 3 } else { 4 })?;
        if action != ImageAction::Write {
            return self.define(inst, texel_result(&texel.read(texel.op.word_type(), 4), &*self.result_type(inst)?)?);
        }
        let words = self.texel_words(inst.word(2)?, &texel)?;
        self.shader.modes.has_side_effects = true;
        self.b.if_then(!self.is_helper(), || drop(texel.emit(ir::Op::ImageWrite, &words, &[])));
        Ok(())
    }

    /// Where this fragment reads its input attachments.
    fn own_pixel(&mut self) -> Result<Values<'b>> {
        self.require_stage(ir::shader::Stage::Fragment)?;
        let [x, y] = [0, 1].map(|axis| self.fragment_input(slot::POSITION + axis).to_signed(Type::I32));
        Ok(Values::from_slice(&[x, y, self.b.op(ir::Op::Builtin(Builtin::AttachmentLayer), Type::I32, &[])]))
    }

    /// A texel to write, as four words.
    fn texel_words(&self, id: Id, texel: &Texel) -> Result<Values<'b>> {
        let (value, word) = (self.numbers(id, is_any)?, texel.op.word_type());
        let mut words: Values = match value[0].ty() {
            Type::I64 if word == Type::I32 => split(value[0], word),
            ty if ty.is_float() && word.is_float() => value.iter().map(|x| x.fconvert(word)).collect(),
            ty if ty.is_int() && word.is_int() && value.ty.is_signed() => {
                value.iter().map(|x| x.sconvert(word)).collect()
            }
            ty if ty.is_int() && word.is_int() => value.iter().map(|x| x.uconvert(word)).collect(),
            _ => return Err(malformed!("the texel does not suit the image")),
        };
        words.resize(4, self.b.zero(word));
        Ok(words)
    }

    pub fn image_query(&mut self, inst: &Instruction) -> Result<()> {
        let action = match inst.op {
            Op::ImageQueryLevels => ImageAction::QueryLevels,
            Op::ImageQuerySamples => ImageAction::QuerySamples,
            _ => ImageAction::QuerySize,
        };
        let image = self.data(inst.word(2)?)?;
        let mut texel = self.begin_image(action, &image.ty, &image)?;
        texel.sample.clear();
        if inst.op == Op::ImageQuerySizeLod {
            (texel.op.lod, texel.lod) = (Lod::Explicit, self.integers(inst.word(3)?, 1)?);
        }
        let count = if action == ImageAction::QuerySize { texel.op.axes() + texel.layers() } else { 1 };
        let ty = self.integer_result(inst)?;
        self.define(inst, texel.read(Type::I32, count).into_iter().map(|number| number.uconvert(ty)))
    }

    pub fn texel_pointer(&mut self, inst: &Instruction) -> Result<()> {
        let [ty, id, image, coordinates, sample] = inst.take()?;
        let (image, (_, pointee)) = (self.pointer(image)?, self.pointer_type(ty)?);
        let descriptors = self.load(&image)?;
        let mut texel = self.begin_image(ImageAction::Atomic(AtomicOp::Add), &image.pointee, &descriptors)?;
        texel.coordinates = self.integers(coordinates, texel.position())?;
        if !texel.sample.is_empty() {
            texel.sample = self.integers(sample, 1)?;
        }
        self.bind(id, Item::Pointer(Rc::new(Pointer { pointee, place: Place::Texel(Rc::new(texel)), path: None })))
    }

    pub fn texel_atomic(&mut self, texel: &Texel<'b>, op: AtomicOp, operands: &[Expr<'b>]) -> Expr<'b> {
        let (ty, mut texel) = (operands[0].ty(), texel.clone());
        (texel.op.action, texel.op.texel) = (ImageAction::Atomic(op), ty);
        self.shader.modes.has_side_effects = true;
        let words = &[texel.op.word_type(); 2][..ty.bits() as usize / 32];
        let perform = || [join(&texel.emit(ir::Op::ImageWrite, operands, words), ty)];
        self.b.if_else(!self.is_helper(), perform, || [self.b.zero(ty)])[0]
    }
}

/// Each component comes from the first corner of the footprint at its own offset, which a gather returns last.
fn gather_each<'b>(mut texel: Texel<'b>, offsets: &[Expr<'b>]) -> Values<'b> {
    texel.op.flags |= ImageFlags::OFFSET;
    let gather = |offset: &[Expr<'b>]| {
        texel.offsets = offset.iter().cycle().take(texel.op.axes()).copied().collect();
        texel.read(texel.op.word_type(), 4)[3]
    };
    offsets.chunks(2).map(gather).collect()
}

fn describe(action: ImageAction, image: &ImageType) -> Result<ImageOp> {
    let is_attachment = image.dim == spirv::Dim::DimSubpassData;
    let dim = match image.dim {
        spirv::Dim::Dim1D => Dim::D1,
        spirv::Dim::Dim2D | spirv::Dim::DimSubpassData => Dim::D2,
        spirv::Dim::Dim3D => Dim::D3,
        spirv::Dim::DimCube => Dim::Cube,
        spirv::Dim::DimBuffer => Dim::Buffer,
        other => return Err(unsupported!("image dimension {other:?}")),
    };
    require!(matches!(image.texel, Type::F32 | Type::I32 | Type::I64), "an image has texels of the wrong type");
    let mut flags = ImageFlags::empty();
    flags.set(ImageFlags::ARRAYED, is_attachment || (image.arrayed && !matches!(dim, Dim::D3 | Dim::Buffer)));
    flags.set(ImageFlags::MULTISAMPLED, image.multisampled);
    Ok(ImageOp { action, dim, lod: Lod::None, flags, texel: image.texel, format: image.format })
}
