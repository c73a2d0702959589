//! The operands and results of an [`ImageOp`], by name.

use crate::ir::shader::{Dim, ImageAction, ImageFlags, ImageOp, Lod};
use crate::ir::{AtomicOp, Expr, Type, Values};

pub struct Operands<'b> {
    /// The addresses of the two descriptors. `sampler` repeats `image` where there is none.
    pub image: Expr<'b>,
    pub sampler: Expr<'b>,
    pub coordinates: Values<'b>,
    pub layer: Option<Expr<'b>>,
    pub reference: Option<Expr<'b>>,
    /// A level or a bias.
    pub lod: Option<Expr<'b>>,
    pub gradients: [Values<'b>; 2],
    pub min_lod: Option<Expr<'b>>,
    pub offsets: Values<'b>,
    pub sample: Option<Expr<'b>>,
    /// A texel to write, or an atomic's operands.
    pub data: Values<'b>,
}

pub fn result_types(op: ImageOp) -> Vec<Type> {
    let component = op.word_type();
    match op.action {
        ImageAction::Sample if op.flags.contains(ImageFlags::COMPARE) => vec![Type::F32],
        ImageAction::Sample | ImageAction::Gather(_) | ImageAction::Fetch | ImageAction::Read => vec![component; 4],
        ImageAction::Write => vec![],
        ImageAction::Atomic(_) => vec![component; op.texel.bytes().div_ceil(4) as usize],
        ImageAction::QuerySize => vec![Type::I32; op.axes() + usize::from(op.flags.contains(ImageFlags::ARRAYED))],
        ImageAction::QueryLevels | ImageAction::QuerySamples => vec![Type::I32],
        ImageAction::QueryLod => vec![Type::F32; 2],
    }
}

impl<'b> Operands<'b> {
    /// `next` gives each operand after the descriptors in turn, as the type that it is asked for.
    pub fn read(op: ImageOp, [image, sampler]: [Expr<'b>; 2], mut next: impl FnMut(Type) -> Expr<'b>) -> Self {
        let mut take = |count: usize, ty| (0..count).map(|_| next(ty)).collect::<Values<'b>>();
        let flag = |flag| usize::from(op.flags.contains(flag));
        let number = if op.has_sampler() { Type::F32 } else { Type::I32 };
        let is_located =
            !matches!(op.action, ImageAction::QuerySize | ImageAction::QueryLevels | ImageAction::QuerySamples);
        let (dimensions, layers) = match (op.dim, op.action) {
            _ if !is_located => (0, 0),
            (Dim::Cube, _) if !op.has_sampler() => (2, 1),
            (dim, action) => {
                let layers = if action == ImageAction::QueryLod { 0 } else { flag(ImageFlags::ARRAYED) };
                (if dim == Dim::Cube { 3 } else { op.axes() }, layers)
            }
        };
        Operands {
            image,
            sampler,
            coordinates: take(dimensions, number),
            layer: take(layers, number).pop(),
            reference: take(flag(ImageFlags::COMPARE), Type::F32).pop(),
            lod: take(usize::from(matches!(op.lod, Lod::Bias | Lod::Explicit)), number).pop(),
            gradients: [(); 2].map(|()| take(if op.lod == Lod::Gradient { dimensions } else { 0 }, Type::F32)),
            min_lod: take(flag(ImageFlags::MIN_LOD), Type::F32).pop(),
            offsets: take(flag(ImageFlags::OFFSET) * op.axes(), Type::I32),
            sample: take(flag(ImageFlags::MULTISAMPLED) * usize::from(is_located), Type::I32).pop(),
            data: match op.action {
                ImageAction::Write => take(4, op.word_type()),
                ImageAction::Atomic(atomic) => take(1 + usize::from(atomic == AtomicOp::CompareExchange), op.texel),
                _ => Values::new(),
            },
        }
    }
}
