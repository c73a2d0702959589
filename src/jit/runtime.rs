//! Routines that generated code calls for what vector units lack.

use super::Entry;
use crate::ir::{Constant, LANES, Op, Type, scalar};

const DIVISIONS: [Op; 4] = [Op::UDiv, Op::URem, Op::SDiv, Op::SRem];

/// For an `Op::Call` with two 64-bit operands. Its two results are the low and the high words.
pub fn long_division(op: Op) -> Entry {
    let routines = [divide_lanes::<0>, divide_lanes::<1>, divide_lanes::<2>, divide_lanes::<3>];
    routines[DIVISIONS.iter().position(|&division| division == op).expect("an integer division")]
}

unsafe extern "C" fn divide_lanes<const DIVISION: usize>(_: *mut u8, _: u64, rows: u64, _: u64) {
    // SAFETY: the call has two 64-bit operands, so `rows` is that many aligned bytes that are ours to change.
    let rows = unsafe { &mut *(rows as *mut [[u64; LANES]; 2]) };
    let long = |bits| Constant::new(Type::I64, bits);
    let results: [u64; LANES] =
        std::array::from_fn(|lane| scalar::divide(DIVISIONS[DIVISION], long(rows[0][lane]), long(rows[1][lane])));
    rows[0] = bytemuck::cast([results.map(|result| result as u32), results.map(|result| (result >> 32) as u32)]);
}
