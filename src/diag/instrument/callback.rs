//! Calls from generated code to Rust closures.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::diag::Log;
use crate::ir::{Builder, Expr, LANES, Type, Values, set_bits};

/// A value for each lane.
pub type Row<T> = [T; LANES];

/// The operands of one call, which the callee reads in order.
pub struct Arguments<'a> {
    /// A bit for each active lane.
    pub active: u16,
    rows: &'a mut [Row<u32>],
    next: usize,
}

impl Arguments<'_> {
    pub fn lanes(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        set_bits(self.active)
    }

    pub fn first_lane(&self) -> usize {
        self.active.trailing_zeros() as usize
    }

    pub fn count(&self) -> u32 {
        self.active.count_ones()
    }

    /// The next operand, which has at most 32 bits.
    pub fn words(&mut self) -> Row<u32> {
        self.next += 1;
        self.rows[self.next - 1]
    }

    /// The next operand, which has 64 bits.
    pub fn longs(&mut self) -> Row<u64> {
        bytemuck::cast([self.words(), self.words()])
    }

    /// The next operand, of any type.
    pub fn bits(&mut self, ty: Type) -> Row<u64> {
        if ty.bits() == 64 { self.longs() } else { self.words().map(u64::from) }
    }

    /// The next operand, which is the same on every active lane.
    pub fn uniform(&mut self) -> u32 {
        self.next += 1;
        self.rows[self.next - 1][self.first_lane()]
    }

    /// Gives the call its result. Operands cannot be read afterwards.
    pub fn answer(&mut self, row: Row<u32>) {
        self.rows[0] = row;
    }
}

struct Callback<F> {
    rows: usize,
    body: F,
}

/// Emits a call to `body`, which `log` keeps alive. It has no result or one.
pub fn call<'b, F>(b: &'b Builder, log: &Log, operands: &[Expr<'b>], results: u8, body: F) -> Values<'b>
where
    F: Fn(&mut Arguments) + Send + Sync + 'static,
{
    let rows: usize = operands.iter().map(|operand| if operand.ty().bits() == 64 { 2 } else { 1 }).sum();
    let callback = Arc::new(Callback { rows: rows.max(results.into()), body });
    let user = Arc::as_ptr(&callback) as u64;
    log.adopt(callback);
    let entry: unsafe extern "C" fn(*mut u8, u64, u64, u64) = enter::<F>;
    b.call(b.u64(entry as usize as u64), b.u64(user), operands, results)
}

/// # Safety
/// `user` is a live `Callback<F>`, and `rows` holds the operands of the `Op::Call` that [`call`] made for it.
unsafe extern "C" fn enter<F: Fn(&mut Arguments)>(_scratch: *mut u8, user: u64, rows: u64, active: u64) {
    // SAFETY: whoever runs the code holds its log, which holds the callback.
    let callback = unsafe { &*(user as *const Callback<F>) };
    // SAFETY: the code has set aside this many aligned rows, and does not touch them during the call.
    let rows = unsafe { std::slice::from_raw_parts_mut(rows as *mut Row<u32>, callback.rows) };
    let mut arguments = Arguments { active: active as u16, rows, next: 0 };
    if arguments.active != 0 {
        // Generated code cannot be unwound.
        let _ = catch_unwind(AssertUnwindSafe(|| (callback.body)(&mut arguments)));
    }
}
