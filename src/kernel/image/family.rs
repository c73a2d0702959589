//! Samples of several images at the same coordinates, as the maps of a material are read.
//!
//! Where the images are as large and their samplers equal, the samples share their level of detail, the loop over levels
//! and the texels' indices.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::site::{self, Place, Site};
use super::{View, suits};
use crate::ir::shader::{Dim, ImageAction, ImageFlags, ImageOp};
use crate::ir::{Expr, Function, Nesting, Op, Type, Value, Values};
use crate::kernel::sample::{Lookup, shares_levels};
use crate::resource::{Bindings, ImageDescriptor, SamplerDescriptor, SamplerState, ViewState};

const MAX_MEMBERS: usize = 8;

/// Samples in one arm, in order, that differ only in their descriptors.
#[derive(Default)]
pub struct Family(Vec<(Value, Site)>);

pub fn find(function: &Function, sites: &FxHashMap<Value, Site>) -> Vec<Family> {
    if sites.len() < 2 {
        return Vec::new();
    }
    let (nesting, mut families) = (Nesting::new(function), FxHashMap::<_, Family>::default());
    for (value, inst) in function.iter() {
        if let Op::ImageRead(op @ ImageOp { action: ImageAction::Sample, dim: Dim::D2, flags, .. }) = inst.op
            && !flags.intersects(ImageFlags::ARRAYED | ImageFlags::COMPARE)
            && op.texel.is_float()
            && let Some(site) = sites.get(&value).filter(|site| !site.is_guess)
        {
            let Family(members) = families.entry((op, nesting.arm_of(value), &function.args(value)[2..])).or_default();
            members.extend((members.len() < MAX_MEMBERS).then(|| (value, site.clone())));
        }
    }
    families.into_values().filter(|family| family.0.len() > 1).collect()
}

impl Family {
    /// For each member, the first whose image is as large and whose sampler is equal.
    ///
    /// # Safety
    /// `bindings` were recorded for this shader, and they and their sets are alive.
    pub unsafe fn kinships(&self, places: &[Place], bindings: Bindings) -> SmallVec<[u32; MAX_MEMBERS]> {
        let traits = |(_, site): &(Value, Site)| {
            let [image, sampler] = [0, 1].map(|descriptor| places[site.places[descriptor]]);
            // SAFETY: as for this function.
            unsafe {
                (image.read::<ImageDescriptor>(bindings, 0).elements, sampler.read::<SamplerDescriptor>(bindings, 0))
            }
        };
        let traits: SmallVec<[_; MAX_MEMBERS]> = self.0.iter().map(traits).collect();
        traits.iter().map(|own| traits.iter().take_while(|&other| other != own).count() as u32).collect()
    }
}

fn states_of(
    function: &Function,
    states: &[u32],
    (value, site): &(Value, Site),
) -> Option<(ImageOp, ViewState, SamplerState)> {
    let (Op::ImageRead(op), [view, sampler]) = (function.op(*value)?, site.ids(states)) else { return None };
    let (view, sampler) = (ViewState::from_id(view)?, SamplerState::from_id(sampler)?);
    (suits(op, &view) && shares_levels(&view, &sampler)).then_some((op, view, sampler))
}

/// The members that are sampled together, under the first of them. `kinships` has those of each family in turn.
pub fn together(
    families: &[Family],
    function: &Function,
    states: &[u32],
    kinships: &[u32],
) -> FxHashMap<Value, Family> {
    let members = families.iter().flat_map(|family| family.0.iter().map(|member| (family.0[0].0, member)));
    let mut kin = FxHashMap::<_, Family>::default();
    for ((family, member), kinship) in members.zip(kinships) {
        if let Some((_, view, _)) = states_of(function, states, member) {
            kin.entry((family, kinship, view.format.is_float())).or_default().0.push(member.clone());
        }
    }
    kin.into_values().filter(|family| family.0.len() > 1).map(|family| (family.0[0].0, family)).collect()
}

/// The results of each member of what [`together`] gave, built where the first stands. `args` are that one's.
pub fn sample<'b>(family: &Family, function: &Function, states: &[u32], args: &[Expr<'b>]) -> Vec<(Value, Values<'b>)> {
    let b = args[0].b;
    let view = |member: &(Value, Site)| {
        let image = function.args(member.0)[0];
        let index = b.bits(Type::I32, function.bits(function.args(image)[0])?);
        let descriptor = b.op(function.op(image)?, Type::I64, &[index]);
        Some(View { state: states_of(function, states, member)?.1, descriptor })
    };
    let views: Option<Vec<View>> = family.0.iter().map(view).collect();
    let Some((views, (op, _, sampler))) = views.zip(states_of(function, states, &family.0[0])) else {
        return Vec::new();
    };
    let texels = Lookup::new(op, views[0], sampler, &site::operands(op, args)).sample_together(&views);
    family.0.iter().zip(texels).map(|((value, _), texel)| (*value, texel.into())).collect()
}
