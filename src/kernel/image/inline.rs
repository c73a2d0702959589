//! Puts image code into a shader once enough work has run with the same view and sampler states.

use std::borrow::Cow;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Operands;
use crate::ir::shader::{DescriptorKind, ImageAction, ImageOp};
use crate::ir::{self, Function, Op, Value};
use crate::kernel::bindings::binding_for;
use crate::resource::{Bindings, PipelineLayout, SAMPLER_OFFSET};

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

/// The states that a variant's image ops are inlined for. The default is none: every op is a call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ImageStates(SmallVec<[u32; 8]>);

/// The place of a descriptor that every invocation uses.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Place {
    set: usize,
    offset: u32,
}

#[derive(Default)]
struct Heat {
    invocations: FxHashMap<ImageStates, u64>,
    inlined: Vec<ImageStates>,
}

/// Decides, for one shader, when its image ops are inlined.
#[derive(Default)]
pub struct Inliner {
    places: Vec<Place>,
    /// For each op that can be inlined, where its descriptors are in `places`.
    sites: FxHashMap<Value, SmallVec<[usize; 2]>>,
    size: u32,
    heat: Mutex<Heat>,
}

/// A rough measure of an op's code.
fn size_of(op: ImageOp) -> u32 {
    match op.action {
        ImageAction::Sample | ImageAction::Gather(_) => 4,
        ImageAction::QuerySize | ImageAction::QueryLevels | ImageAction::QuerySamples => 0,
        _ => 1,
    }
}

fn place_of(function: &Function, layout: &PipelineLayout, descriptor: Value) -> Option<Place> {
    let Op::Descriptor(slot) = function.op(descriptor)? else { return None };
    let binding = binding_for(layout, slot)?;
    let index = function.bits(function.args(descriptor)[0]).filter(|&index| index < binding.count.into())?;
    let half = if slot.kind == DescriptorKind::Sampler { SAMPLER_OFFSET } else { 0 };
    Some(Place { set: slot.set.into(), offset: binding.offset + index as u32 * binding.stride + half })
}

impl Inliner {
    pub fn new(function: &Function, layout: &PipelineLayout) -> Self {
        let mut inliner = Inliner::default();
        for (value, inst) in function.iter() {
            let (Op::ImageRead(op) | Op::ImageWrite(op)) = inst.op else { continue };
            let descriptors = &function.args(value)[..op.descriptor_count()];
            let places: Option<Vec<_>> = descriptors.iter().map(|&arg| place_of(function, layout, arg)).collect();
            if let Some(places) = places.filter(|_| inliner.size < MAX_SIZE) {
                let indices = places.into_iter().map(|place| inliner.index_of(place)).collect();
                inliner.sites.insert(value, indices);
                inliner.size += size_of(op);
            }
        }
        inliner
    }

    fn index_of(&mut self, place: Place) -> usize {
        self.places.iter().position(|&known| known == place).unwrap_or_else(|| {
            self.places.push(place);
            self.places.len() - 1
        })
    }

    /// The states to compile for, given a draw or dispatch of about this many invocations.
    ///
    /// # Safety
    /// The sets in `bindings` are alive.
    pub unsafe fn choose(&self, bindings: &Bindings, invocations: u64) -> ImageStates {
        if self.places.is_empty() {
            return ImageStates::default();
        }
        let state = |place: &Place| match bindings.sets[place.set] {
            set if place.offset >= set.size => 0,
            // SAFETY: the place is within the set, and both kinds of descriptor start with their state.
            set => unsafe { ((set.address + u64::from(place.offset)) as *const u32).read_unaligned() },
        };
        let states = ImageStates(self.places.iter().map(state).collect());
        if self.heat.lock().is_hot(&states, invocations, self.size) { states } else { ImageStates::default() }
    }

    /// `function` is the one that `self` was made from.
    pub fn apply<'f>(&self, function: &'f Function, states: &ImageStates) -> Cow<'f, Function> {
        if states.0.is_empty() {
            return Cow::Borrowed(function);
        }
        Cow::Owned(ir::rewrite(function, |_, value, op, _, args| {
            let (Op::ImageRead(op) | Op::ImageWrite(op)) = op else { return None };
            let places = self.sites.get(&value)?;
            let ids = [0, 1].map(|descriptor| places.get(descriptor).map_or(0, |&place| states.0[place]));
            let mut rest = args[places.len()..].iter();
            let next = |ty| rest.next().map_or(args[0].b.zero(ty), |operand| operand.bitcast(ty));
            Some(super::build(op, ids, &Operands::read(op, [args[0], args[places.len() - 1]], next)))
        }))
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
