//! An image op that can be inlined, and where the states of its descriptors are found.

use bytemuck::Pod;
use smallvec::SmallVec;

use super::operands::result_types;
use super::{Operands, StateIds};
use crate::ir::shader::{DescriptorKind, ImageOp};
use crate::ir::{Expr, Function, Op, Type, Value, Values};
use crate::kernel::bindings::binding_for;
use crate::kernel::sample::flow::branch;
use crate::resource::{Bindings, BufferRange, PipelineLayout, SAMPLER_OFFSET};

/// How many elements of an array are searched for one that is not null.
const SEARCHED_ELEMENTS: u32 = 16;

/// One descriptor, or the start of an array from which the shader picks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Place {
    set: usize,
    offset: u32,
    stride: u32,
    count: u32,
}

impl Place {
    fn of(function: &Function, layout: &PipelineLayout, descriptor: Value) -> Option<Self> {
        let Op::Descriptor(slot) = function.op(descriptor)? else { return None };
        let binding = binding_for(layout, slot)?;
        let (first, count) = match function.bits(function.args(descriptor)[0]) {
            Some(index) => ((index < binding.count.into()).then_some(index as u32)?, 1),
            None => (0, binding.count.min(SEARCHED_ELEMENTS)),
        };
        let half = if slot.kind == DescriptorKind::Sampler { SAMPLER_OFFSET } else { 0 };
        let offset = binding.offset + first * binding.stride + half;
        Some(Self { set: slot.set.into(), offset, stride: binding.stride, count })
    }

    /// The start of an element's descriptor, or zeros past the end of the set.
    ///
    /// # Safety
    /// `bindings` were recorded for this shader, and they and their sets are alive.
    pub unsafe fn read<T: Pod>(&self, bindings: Bindings, element: u32) -> T {
        // SAFETY: the caller vouches for the bindings, and the set is one of the layout's.
        let set = unsafe { bindings.set(self.set) };
        let bytes = BufferRange { address: set.address, size: set.size.into() };
        // SAFETY: the caller vouches for the set.
        unsafe { bytes.read((self.offset + element * self.stride).into()) }
    }

    /// That of the first descriptor that is not null. Both kinds of descriptor start with their state.
    ///
    /// # Safety
    /// As for [`Self::read`].
    pub unsafe fn state(&self, bindings: Bindings) -> u32 {
        // SAFETY: as for this function.
        (0..self.count).map(|element| unsafe { self.read(bindings, element) }).find(|&state| state != 0).unwrap_or(0)
    }
}

#[derive(Clone)]
pub struct Site {
    /// Indices into the shader's places, for the image and any sampler.
    pub places: SmallVec<[usize; 2]>,
    /// The shader picks its descriptors, so the states at their places are only likely.
    pub is_guess: bool,
}

impl Site {
    /// Adds to `known` the places that it lacks.
    pub fn new(function: &Function, layout: &PipelineLayout, value: Value, known: &mut Vec<Place>) -> Option<Self> {
        let (Op::ImageRead(op) | Op::ImageWrite(op)) = function.op(value)? else { return None };
        let descriptors = &function.args(value)[..op.descriptor_count()];
        let places: Vec<_> = descriptors.iter().map(|&arg| Place::of(function, layout, arg)).collect::<Option<_>>()?;
        let is_guess = descriptors.iter().any(|&descriptor| !function.args(descriptor)[0].is_constant());
        if is_guess && function.op(value) != Some(Op::ImageRead(op)) {
            return None;
        }
        let index_of = |place: Place| {
            known.iter().position(|&other| other == place).unwrap_or_else(|| {
                known.push(place);
                known.len() - 1
            })
        };
        Some(Self { places: places.into_iter().map(index_of).collect(), is_guess })
    }

    /// `states` has one for each of the shader's places.
    pub fn ids(&self, states: &[u32]) -> StateIds {
        [0, 1].map(|descriptor| self.places.get(descriptor).map_or(0, |&place| states[place]))
    }

    /// `None` leaves the op as it is.
    pub fn build<'b>(&self, op: Op, states: &[u32], args: &[Expr<'b>]) -> Option<Values<'b>> {
        let (Op::ImageRead(op) | Op::ImageWrite(op), ids) = (op, self.ids(states)) else { return None };
        if self.is_guess { build_guessed(op, ids, args) } else { Some(super::build(op, ids, &operands(op, args))) }
    }
}

pub fn operands<'b>(op: ImageOp, args: &[Expr<'b>]) -> Operands<'b> {
    let mut rest = args[op.descriptor_count()..].iter();
    let next = |ty| rest.next().map_or(args[0].b.zero(ty), |operand| operand.bitcast(ty));
    Operands::read(op, [args[0], args[op.descriptor_count() - 1]], next)
}

/// The lanes take turns by descriptor. Those in the guessed states run inlined code, and any others make the call.
fn build_guessed<'b>(op: ImageOp, ids: StateIds, args: &[Expr<'b>]) -> Option<Values<'b>> {
    let (b, (descriptors, rest)) = (args[0].b, args.split_at(op.descriptor_count()));
    let pick = |descriptor: &Expr<'b>| {
        let op = b.function().op(descriptor.value).filter(|op| matches!(op, Op::Descriptor(_)))?;
        descriptor.made_by(op).map(|[index]| (op, index))
    };
    let picks: Vec<(Op, Expr)> = descriptors.iter().map(pick).collect::<Option<_>>()?;
    // Reading the indices anew in each arm keeps the loads that follow from them out of the other.
    let current_args = || -> Values<'b> {
        picks
            .iter()
            .map(|&(op, index)| b.op(op, Type::I64, &[index.read_first()]))
            .chain(rest.iter().copied())
            .collect()
    };
    let (turns, _) = b.begin_loop(&[]);
    let has_turn = picks.iter().fold(b.bool(true), |all, (_, index)| all & index.equals(index.read_first()));
    b.if_then(has_turn, || {
        let states = current_args().into_iter().take(picks.len()).map(|descriptor| b.field(Type::I32, descriptor, 0));
        let is_right = states.zip(ids).fold(b.bool(true), |all, (state, id)| all & state.equals(id));
        let inlined = || super::build(op, ids, &operands(op, &current_args()));
        let called = || b.op_with_results(Op::ImageRead(op), &current_args(), &result_types(op));
        b.break_to(turns, &branch(is_right, inlined, called));
    });
    b.continue_to(turns, &[]);
    Some(b.end())
}
