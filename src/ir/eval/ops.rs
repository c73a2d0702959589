//! The evaluator's instructions, other than structure.

use std::array::from_fn;

use smallvec::SmallVec;

use super::memory::atomic_result;
use super::{Fault, Lanes, Machine, Mask, Subgroup, lanes_of};
use crate::ir::{Access, AccessFlags, Constant, LANES, Local, Op, Type, Value, scalar};

pub(super) fn mask_of(condition: &Lanes) -> Mask {
    (0..LANES).map(|lane| Mask::from(condition[lane] != 0) << lane).sum()
}

impl Machine<'_> {
    pub(super) fn compute(&mut self, subgroup: &mut Subgroup, value: Value, args: &[Lanes]) -> Result<Lanes, Fault> {
        let (function, active) = (self.function, subgroup.active);
        let (op, ty) = (function.inst(value).op, function.ty(value));
        Ok(match op {
            Op::Nop | Op::Fence | Op::LaneFence => [0; LANES],
            Op::Param(number) | Op::Result(number) => subgroup.arrived[number as usize],
            Op::Lane => from_fn(|lane| lane as u64),
            Op::Swizzle(pattern) => from_fn(|lane| args[0][pattern.source(lane)]),
            Op::Shuffle => args[1].map(|lane| args[0][lane as usize % LANES]),
            Op::Active => from_fn(|lane| (active >> lane & 1).into()),
            Op::Ballot => [(mask_of(&args[0]) & active).into(); LANES],
            Op::ReadFirst => [args[0][active.trailing_zeros() as usize]; LANES],
            Op::Arg(number) => [self.args[usize::from(number)]; LANES],
            Op::Scratch(offset) => [self.scratch + u64::from(offset); LANES],
            Op::Lookup(table) => {
                args[0].map(|index| function.table(table).get(index as usize).map_or(0, |&word| word.into()))
            }
            Op::Get(local) => {
                from_fn(|lane| subgroup.locals.get(&(local, args[0][lane])).map_or(0, |element| element[lane]))
            }
            Op::Set(local) | Op::Clear(local) => self.write_local(subgroup, local, args),
            Op::Load(access) | Op::Store(access) | Op::Atomic(_, access) => {
                self.access(op, access, ty, active, args)?
            }
            Op::Call(results) => {
                subgroup.arrived = self.call(value, results.into(), active, args);
                [0; LANES]
            }
            _ if op.is_lanewise() => from_fn(|lane| {
                let typed = function
                    .args(value)
                    .iter()
                    .zip(args)
                    .map(|(&arg, lanes)| Constant::new(function.ty(arg), lanes[lane]));
                scalar::evaluate(op, ty, &typed.collect::<SmallVec<[Constant; 3]>>()).map_or(0, |result| result.bits)
            }),
            _ => return Err(Fault::Unsupported(op)),
        })
    }

    fn call(&self, call: Value, results: usize, active: Mask, args: &[Lanes]) -> Vec<Lanes> {
        let mut rows: Vec<u32> = Vec::new();
        for (&operand, lanes) in self.function.args(call).iter().zip(args).skip(2) {
            match self.function.ty(operand).bits() {
                1 => rows.extend(lanes.map(|bit| (bit as u32).wrapping_neg())),
                64 => rows.extend(lanes.iter().flat_map(|&bits| [bits as u32, (bits >> 32) as u32])),
                _ => rows.extend(lanes.map(|bits| bits as u32)),
            }
        }
        rows.resize(rows.len().max(results * LANES), 0);
        (self.callee)(args[1][0], &mut rows, active);
        rows.chunks(LANES).take(results).map(|row| from_fn(|lane| row[lane].into())).collect()
    }

    fn write_local(&self, subgroup: &mut Subgroup, local: Local, args: &[Lanes]) -> Lanes {
        for lane in lanes_of(subgroup.active) {
            match args {
                [index, value] if index[lane] < self.function.local(local).len.into() => {
                    subgroup.locals.entry((local, index[lane])).or_default()[lane] = value[lane];
                }
                [] => subgroup
                    .locals
                    .iter_mut()
                    .filter(|(key, _)| key.0 == local)
                    .for_each(|(_, element)| element[lane] = 0),
                _ => {}
            }
        }
        [0; LANES]
    }

    fn access(&mut self, op: Op, access: Access, ty: Type, active: Mask, args: &[Lanes]) -> Result<Lanes, Fault> {
        let on_every_lane = op == Op::Load(access) && access.flags.contains(AccessFlags::SAFE);
        let mut results = [0; LANES];
        for lane in lanes_of(mask_of(&args[2]) & if on_every_lane { Mask::MAX } else { active }) {
            let address = args[0][lane].wrapping_add_signed((args[1][lane] as i32).into());
            results[lane] = self.memory.read(address, access.bytes)?;
            let written = match op {
                Op::Store(_) => args[3][lane],
                Op::Atomic(atomic, _) => {
                    let [old, value] = [results[lane], args[3][lane]].map(|bits| Constant::new(ty, bits));
                    atomic_result(atomic, old, value, args.get(4).map_or(0, |expected| expected[lane])).bits
                }
                _ => continue,
            };
            self.memory.write(address, access.bytes, written)?;
        }
        Ok(results)
    }
}
