//! Puts image code into a shader once enough work has run with the same view and sampler states.

use std::borrow::Cow;
use std::sync::OnceLock;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::family::{self, Family};
use super::site::{Place, Site};
use crate::ir::shader::{ImageAction, ImageOp};
use crate::ir::{self, Builder, Function, Op, Value};
use crate::resource::{Bindings, PipelineLayout};

/// Inlined variants of one shader. Further combinations of states keep calling routines.
const MAX_VARIANTS: usize = 16;
/// Combinations whose work is counted at one time.
const MAX_CANDIDATES: usize = 256;
/// Calls for this many invocations cost about as much time as compiling the shader again.
const HOT_INVOCATIONS: u64 = 1 << 20;
/// Up to this size, inlined code compiles about as fast as the routines that it saves.
const SMALL_SIZE: u32 = 8;
/// Past this size the code would crowd the instruction cache, and calls do better.
const MAX_SIZE: u32 = 400;

/// What a variant's image ops are inlined for: the state at each place, then the [`Family::kinships`]. The default is
/// nothing: every op is a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageStates(SmallVec<[u32; 8]>);

#[derive(Default)]
struct Heat {
    invocations: FxHashMap<ImageStates, u64>,
    inlined: Vec<ImageStates>,
}

/// Decides, for one shader, when its image ops are inlined.
#[derive(Default)]
pub struct Inliner {
    places: Vec<Place>,
    sites: FxHashMap<Value, Site>,
    families: Vec<Family>,
    size: u32,
    heat: Mutex<Heat>,
    /// The inlined states once there can be no more, for threads to read without the lock.
    settled: OnceLock<Vec<ImageStates>>,
}

/// A rough measure of an op's code.
fn size_of(op: ImageOp) -> u32 {
    match op.action {
        ImageAction::Sample | ImageAction::Gather(_) => 4,
        ImageAction::QuerySize | ImageAction::QueryLevels | ImageAction::QuerySamples => 0,
        _ => 1,
    }
}

impl Inliner {
    pub fn new(function: &Function, layout: &PipelineLayout) -> Self {
        let mut inliner = Inliner::default();
        for (value, inst) in function.iter() {
            let (Op::ImageRead(op) | Op::ImageWrite(op)) = inst.op else { continue };
            if inliner.size < MAX_SIZE
                && let Some(site) = Site::new(function, layout, value, &mut inliner.places)
            {
                // The code for a guess comes on top of the call, so it never compiles sooner.
                inliner.size += size_of(op) + if site.is_guess { SMALL_SIZE } else { 0 };
                inliner.sites.insert(value, site);
            }
        }
        inliner.families = family::find(function, &inliner.sites);
        inliner
    }

    /// The states of the descriptors that are bound.
    ///
    /// # Safety
    /// `bindings` were recorded for this shader, and they and their sets are alive.
    pub unsafe fn states(&self, bindings: Bindings) -> ImageStates {
        // SAFETY: the caller vouches for the sets.
        let mut states = ImageStates(self.places.iter().map(|place| unsafe { place.state(bindings) }).collect());
        for family in &self.families {
            // SAFETY: as above.
            states.0.extend(unsafe { family.kinships(&self.places, bindings) });
        }
        states
    }

    /// What to compile for, given a draw or dispatch of about this many invocations with these states.
    pub fn if_hot(&self, states: ImageStates, invocations: u64) -> ImageStates {
        let is_hot = match self.settled.get() {
            _ if self.places.is_empty() => false,
            Some(inlined) => inlined.contains(&states),
            None => {
                let mut heat = self.heat.lock();
                (heat.inlined.len() == MAX_VARIANTS).then(|| self.settled.set(heat.inlined.clone()));
                heat.is_hot(&states, invocations, self.size)
            }
        };
        if is_hot { states } else { ImageStates::default() }
    }

    /// `function` is the one that `self` was made from.
    pub fn apply<'f>(&self, function: &'f Function, states: &ImageStates) -> Cow<'f, Function> {
        if states.0.is_empty() {
            return Cow::Borrowed(function);
        }
        let (states, kinships) = states.0.split_at(self.places.len());
        let (b, mut sampled) = (Builder::new(), FxHashMap::default());
        let together = family::together(&self.families, function, states, kinships);
        ir::inline(&b, function, |value, op, _, args| {
            let site = self.sites.get(&value)?;
            if let Some(members) = together.get(&value) {
                sampled.extend(family::sample(members, function, states, args));
            }
            sampled.remove(&value).or_else(|| site.build(op, states, args))
        });
        drop(sampled);
        Cow::Owned(b.finish())
    }
}

impl Heat {
    fn is_hot(&mut self, states: &ImageStates, invocations: u64, size: u32) -> bool {
        if self.inlined.contains(states) {
            return true;
        }
        if self.inlined.len() == MAX_VARIANTS {
            return false;
        }
        if self.invocations.len() == MAX_CANDIDATES {
            self.invocations.clear();
        }
        let is_first = self.invocations.is_empty() && self.inlined.is_empty();
        let total = self.invocations.entry(states.clone()).or_default();
        *total = total.saturating_add(invocations);
        let is_hot = *total >= HOT_INVOCATIONS || (is_first && size <= SMALL_SIZE);
        if is_hot {
            self.inlined.push(states.clone());
        }
        is_hot
    }
}
