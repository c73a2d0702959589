//! Lowers image ops. What an op does depends on the state of its view and sampler, which only descriptors tell.
//!
//! By default an op is a call to a routine that is compiled once for each op and pair of states. When work is hot, the
//! [`Inliner`] puts the same IR into the kernel itself.

mod access;
mod family;
mod inline;
mod operands;
mod routine;
mod site;

use std::mem::offset_of;

pub use inline::{ImageStates, Inliner};
pub use operands::Operands;
pub use routine::{lower, take_failure, with_routines};

use super::sample::source::{Level, Source};
use super::sample::{Lookup, decode};
use super::texel::Components;
use crate::ir::shader::{Dim, ImageAction, ImageFlags, ImageOp};
use crate::ir::{Builder, Expr, Operand, Type, Values};
use crate::resource::{ImageDescriptor, LOD_BITS, LevelRecord, SamplerState, Swizzle, ViewRecord, ViewState};

/// The numbers of a view's and a sampler's state.
type StateIds = [u32; 2];

/// An image descriptor whose state is known.
#[derive(Clone, Copy)]
pub struct View<'b> {
    pub state: ViewState,
    descriptor: Expr<'b>,
}

impl<'b> View<'b> {
    pub fn builder(&self) -> &'b Builder {
        self.descriptor.b
    }

    fn address(&self) -> Expr<'b> {
        self.builder().field(Type::I64, self.descriptor, offset_of!(ImageDescriptor, address))
    }

    /// A field of an image's [`ViewRecord`].
    pub fn field(&self, ty: Type, offset: usize) -> Expr<'b> {
        self.builder().field(ty, self.address(), offset)
    }

    /// `index` is uniform and names a level that exists.
    fn level_record(&self, index: Expr<'b>) -> Expr<'b> {
        self.address() + (index * size_of::<LevelRecord>() + offset_of!(ViewRecord, levels)).uconvert(Type::I64)
    }

    pub fn level(&self, index: Expr<'b>) -> Level<'b> {
        let b = self.builder();
        if !self.state.is_buffer {
            return Level::load(self.level_record(index));
        }
        let (elements, zero) = (b.field(Type::I32, self.descriptor, offset_of!(ImageDescriptor, elements)), b.u32(0));
        let (extent, float_extent) = ([elements, b.u32(1), b.u32(1)], [b.f32(1.0); 3]);
        Level { address: self.address(), extent, float_extent, sample_pitch: zero, row_pitch: zero, layer_pitch: zero }
    }

    pub fn base_level(&self) -> Level<'b> {
        self.level(self.builder().u32(0))
    }

    pub fn source(&self, level: Expr<'b>) -> Source<'b> {
        let mut source = Source::new(self.level(level), &self.state);
        if self.state.is_decoded {
            source.level.address = decode::fresh_address(self.level_record(level));
        }
        source
    }

    pub fn last_level(&self) -> Expr<'b> {
        if self.state.has_mips {
            self.field(Type::I32, offset_of!(ViewRecord, last_level))
        } else {
            self.builder().u32(0)
        }
    }

    pub fn min_lod(&self) -> Expr<'b> {
        if self.state.has_min_lod {
            self.field(Type::I32, offset_of!(ViewRecord, min_lod))
        } else {
            self.builder().u32(0)
        }
    }

    /// False for a level that the view's minimum level of detail hides.
    pub fn is_visible(&self, level: Expr<'b>) -> Expr<'b> {
        level.uge(self.min_lod() >> LOD_BITS)
    }
}

pub fn swizzle(texel: Components<'_>, swizzle: [Swizzle; 4]) -> Components<'_> {
    swizzle.map(|source| match source {
        Swizzle::Channel(channel) => texel[usize::from(channel)],
        Swizzle::Zero => 0.like(texel[0]),
        Swizzle::One => 1.like(texel[0]),
    })
}

/// Whether the op can run on the view. A descriptor of the wrong sort is treated as a null one.
fn suits(op: ImageOp, view: &ViewState) -> bool {
    let is_query = matches!(op.action, ImageAction::QuerySize | ImageAction::QueryLevels | ImageAction::QueryLod);
    let compares_integers = op.flags.contains(ImageFlags::COMPARE) && view.format.is_integer();
    view.is_buffer == (op.dim == Dim::Buffer)
        && (!view.format.is_ycbcr() || is_query || op.action == ImageAction::Sample)
        && !compares_integers
        && (op.axes() == 2 || !matches!(op.action, ImageAction::Gather(_)))
}

fn build_for_view<'b>(op: ImageOp, view: View<'b>, sampler: SamplerState, operands: &Operands<'b>) -> Values<'b> {
    let access = access::Access { op, view, operands };
    let lookup = || Lookup::new(op, view, sampler, operands);
    match op.action {
        ImageAction::Sample => lookup().sample().into(),
        ImageAction::Gather(component) => lookup().gather(component).into(),
        ImageAction::QueryLod => Values::from_slice(&lookup().query_lod()),
        ImageAction::Fetch => access.fetch().into(),
        ImageAction::Read => access.read().into(),
        ImageAction::Write => {
            access.write();
            Values::new()
        }
        ImageAction::Atomic(atomic) => access.atomic(atomic),
        ImageAction::QuerySize => access.size(),
        ImageAction::QueryLevels => Values::from_slice(&[view.last_level() + 1]),
        ImageAction::QuerySamples => Values::from_slice(&[view.field(Type::I32, offset_of!(ViewRecord, samples))]),
    }
}

/// The op's IR for uniform descriptors in these states. A null descriptor reads as zero and ignores writes.
fn build<'b>(op: ImageOp, [view, sampler]: StateIds, operands: &Operands<'b>) -> Values<'b> {
    let (descriptor, sampler) = (operands.image, SamplerState::from_id(sampler).unwrap_or_default());
    let view = ViewState::from_id(view).filter(|view| suits(op, view));
    let results =
        view.map(|state| build_for_view(op, View { state, descriptor }, sampler, operands)).unwrap_or_default();
    let typed = |(index, ty)| results.get(index).map_or(descriptor.b.zero(ty), |result: &Expr<'b>| result.bitcast(ty));
    operands::result_types(op).into_iter().enumerate().map(typed).collect()
}
