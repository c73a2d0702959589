//! Guesses how far apart the lanes' offsets are, where they follow from the lane's index but have no shape.
//!
//! An offset is worked out twice, with a different round number for each uniform input. If the distances between its
//! lanes come out the same, they are worth a test at run time.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::variance::{Place, Variance};
use crate::ir::{Constant, Function, LANES, Label, Op, Type, Value, scalar};

/// Each lane's offset less the first lane's.
pub type Spacing = [i32; LANES];

const MOST_DEPTH: u32 = 24;
/// Sums of distances and displacements then cannot overflow.
const MOST_DISTANCE: u32 = 1 << 20;
/// Sizes and strides tend to be multiples of the powers of two that divide an index.
const ROUND_BITS: u32 = 10;

/// A value on each lane, in both trials.
type Trials = [[u32; LANES]; 2];

pub struct Spacings<'f> {
    function: &'f Function,
    variance: &'f Variance<'f>,
    /// A uniform factor that is not constant counts as one, as a tensor's innermost stride nearly always is.
    has_unit_strides: bool,
    trials: FxHashMap<Value, Option<Trials>>,
}

impl<'f> Spacings<'f> {
    pub fn new(function: &'f Function, variance: &'f Variance<'f>, has_unit_strides: bool) -> Self {
        Self { function, variance, has_unit_strides, trials: FxHashMap::default() }
    }

    pub fn guess(&mut self, offset: Value) -> Option<Spacing> {
        let trials = self.trials(offset, MOST_DEPTH)?;
        let [first, second] = trials.map(|lanes| lanes.map(|lane| lane.wrapping_sub(lanes[0]) as i32));
        (first == second && first.iter().all(|distance| distance.unsigned_abs() <= MOST_DISTANCE)).then_some(first)
    }

    fn trials(&mut self, value: Value, depth: u32) -> Option<Trials> {
        if let Some(bits) = self.function.bits(value) {
            return Some([[bits as u32; LANES]; 2]);
        }
        if let Some(&lanes) = self.variance.lanes(value) {
            return Some([lanes; 2]);
        }
        if let Some(&known) = self.trials.get(&value) {
            return known;
        }
        let shape = self.variance.shape(value);
        let input = |trial: u32| {
            let first = ((value.index() as u32 * (3 + 4 * trial)) % 251 + 1 + 256 * trial) << ROUND_BITS;
            std::array::from_fn(|lane| first.wrapping_add_signed(lane as i32 * shape.stride))
        };
        let is_one_row = !shape.may_be_scattered() && shape.rows == 1;
        let worked_out = depth.checked_sub(1).and_then(|depth| self.work_out(value, depth));
        let trials = worked_out.or_else(|| is_one_row.then(|| [0, 1].map(input)));
        self.trials.insert(value, trials);
        trials
    }

    fn work_out(&mut self, value: Value, depth: u32) -> Option<Trials> {
        let function = self.function;
        let (inst, args) = (function.inst(value), function.args(value));
        if let Op::Param(number) = inst.op {
            // Later rounds tend to move all lanes alike, unless some sit them out.
            let is_steady = || !self.variance.construct(Label(args[0])).waits_at(Place::Latch);
            (!self.variance.is_uniform(value) && is_steady()).then_some(())?;
            return self.trials(*function.args(args[0]).get(number as usize)?, depth);
        }
        let is_word = |value: &Value| matches!(function.ty(*value), Type::I32 | Type::Bool);
        (inst.op.is_lanewise() && is_word(&value) && args.iter().all(is_word)).then_some(())?;
        let operands: SmallVec<[Trials; 3]> = args.iter().map(|&arg| self.trials(arg, depth)).collect::<Option<_>>()?;
        // A round factor or amount says nothing of what the real one does to the distances.
        let spreads = |trials: &Trials| trials.iter().any(|lanes| *lanes != [lanes[0]; LANES]);
        let is_unknown = |index: &usize| !args[*index].is_constant() && !spreads(&operands[*index]);
        if matches!(inst.op, Op::IMul | Op::Shl | Op::UShr | Op::SShr)
            && let Some(other) = (0..2).find(is_unknown).map(|unknown| operands[1 - unknown]).filter(spreads)
        {
            return (self.has_unit_strides && inst.op == Op::IMul).then_some(other);
        }
        let evaluate = |trial: usize, lane: usize| {
            let constant =
                |(&arg, trials): (&Value, &Trials)| Constant::new(function.ty(arg), trials[trial][lane].into());
            let operands: SmallVec<[Constant; 3]> = args.iter().zip(&operands).map(constant).collect();
            scalar::evaluate(inst.op, inst.ty, &operands).map_or(0, |result| result.bits as u32)
        };
        Some([0, 1].map(|trial| match self.variance.is_uniform(value) {
            true => [evaluate(trial, 0); LANES],
            false => std::array::from_fn(|lane| evaluate(trial, lane)),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::{Builder, Expr};

    fn guess(offset: impl for<'b> Fn(Expr<'b>, Expr<'b>) -> Expr<'b>) -> Option<Spacing> {
        let b = Builder::new();
        let offset = offset(b.lane(), b.arg(0).uconvert(Type::I32)).value;
        let function = b.finish();
        Spacings::new(&function, &Variance::new(&function), false).guess(offset)
    }

    #[test]
    fn blocks_of_a_row_are_evenly_spaced_and_rows_of_any_length_are_not() {
        let in_blocks = guess(|lane, row| ((row + lane * 8) >> 5) * 18 + (lane & 3) * 4);
        assert_eq!(in_blocks, Some(std::array::from_fn(|lane| (lane / 4 * 18 + lane % 4 * 4) as i32)));
        assert_eq!(guess(|lane, length| lane * length), None);
        assert_eq!(guess(|lane, step| (lane * step) & 1023), None);
    }
}
