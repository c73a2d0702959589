//! Finds results that matter only where a select picks them. Compilers turn `if (d > 0) x = 1 / d` into such code, and
//! the infinity in the arm that is thrown away is no fault.

use smallvec::SmallVec;

use crate::ir::{Effect, Function, Op, Value};

/// The deepest nest of selects that is followed.
const MAX_CONDITIONS: usize = 8;

/// Booleans, each with the value that it must have.
pub type Conditions = SmallVec<[(Value, bool); 2]>;

/// For each value that has a use, what all its uses depend on.
pub struct Selections(Vec<Option<Conditions>>);

impl Selections {
    pub fn find(function: &Function) -> Selections {
        let mut all: Vec<Option<Conditions>> = vec![None; function.len()];
        let mut start = 0;
        let run_starts: Vec<_> = (function.iter())
            .map(|(value, inst)| {
                start = if ends_run(inst.op) { value.index() } else { start };
                start
            })
            .collect();
        for (user, inst) in function.iter().rev().filter(|(_, inst)| !matches!(inst.op, Op::Probe(_))) {
            let stays_in_lane = inst.op.effect() == Effect::Pure && !matches!(inst.op, Op::Swizzle(_) | Op::Shuffle);
            let inherited = if stays_in_lane { all[user.index()].clone() } else { Some(Conditions::new()) };
            let (Some(inherited), operands) = (inherited, function.operands(user)) else { continue };
            for (position, operand) in operands.iter().enumerate().filter(|(_, operand)| !operand.is_constant()) {
                let mut conditions = inherited.clone();
                if operand.index() < run_starts[user.index()] {
                    conditions.clear();
                } else if inst.op == Op::Select && position > 0 && conditions.len() < MAX_CONDITIONS {
                    conditions.push((operands[0], position == 1));
                }
                match &mut all[operand.index()] {
                    Some(common) => common.retain(|condition| conditions.contains(condition)),
                    unused => *unused = Some(conditions),
                }
            }
        }
        Selections(all)
    }

    /// What must hold for a value to matter. All of it is computed before the value's run of instructions ends.
    pub fn conditions(&self, value: Value) -> &[(Value, bool)] {
        if value.is_constant() { &[] } else { self.0[value.index()].as_deref().unwrap_or_default() }
    }
}

/// Whether other lanes may be active after an instruction than before it.
pub fn ends_run(op: Op) -> bool {
    matches!(op, Op::Demote | Op::Barrier) || (op.effect() == Effect::Control && op != Op::Nop)
}
