//! The passes over loads, stores and atomics.

use super::*;
use crate::ir::AtomicOp;

#[test]
fn lanes_that_share_four_addresses_load_each_once() {
    let function = optimized(|b| {
        let id = uniform(b) * 16 + b.lane();
        output(b, b.load(Type::I32, AccessFlags::SAFE, b.arg(0), (id % 32 / 4) * uniform(b), true));
    });
    let variance = crate::ir::variance::Variance::new(&function);
    assert!(find(&function, "load").into_iter().all(|load| variance.is_uniform(load)), "{function}");
}

#[test]
fn a_counter_needs_no_guard() {
    let function = optimized(|b| {
        let (label, params) = b.begin_loop(&[b.u32(0)]);
        b.break_if(params[0].sge(1000), label, &[]);
        output(b, b.load(Type::I32, AccessFlags::SAFE, b.arg(0), params[0] * 4, params[0].ult(1000)));
        b.continue_to(label, &[params[0] + 2]);
        b.end();
    });
    assert_eq!(function.bits(function.args(find(&function, "load")[0])[2]), Some(1), "{function}");
}

#[test]
fn a_load_is_reused_until_its_memory_may_change() {
    let function = optimized(|b| {
        let load = || b.load(Type::I32, AccessFlags::empty(), b.arg(0), b.lane() * 4, true);
        let first = load();
        b.store(AccessFlags::OWNED, b.arg(2), b.lane() * 4, true, first);
        output(b, first * load());
        output(b, load());
    });
    assert_eq!(find(&function, "load").len(), 2, "{function}");
}

#[test]
fn lanes_share_one_atomic() {
    let function = optimized(|b| {
        b.atomic(AtomicOp::Add, AccessFlags::VOLATILE, [b.arg(1), b.u32(0), b.bool(true)], &[b.u32(1)]);
    });
    let count = function.args(find(&function, "atomic")[0])[3];
    assert_eq!(function.op(count), Some(Op::PopCount), "{function}");
}

#[test]
fn guarded_lanes_share_an_atomic_if_they_turn_out_to_agree_on_its_place() {
    for (flags, atomics) in [(AccessFlags::VOLATILE, 2), (AccessFlags::VOLATILE | AccessFlags::OWNED, 1)] {
        let function = optimized(|b| {
            b.atomic(AtomicOp::Add, flags, [b.arg(1), input(b, 0), input(b, 1).ult(9)], &[b.u32(1)]);
        });
        assert_eq!((find(&function, "atomic").len(), find(&function, "popcount").len()), (atomics, atomics - 1));
    }
}

#[test]
fn offsets_keep_their_constant_outermost() {
    let b = Builder::with(true, true);
    let (i, j) = (input(&b, 0), input(&b, 1));
    assert_eq!(((i + 1) * 16 + j) * 4, (((i << 4) + j) << 2) + 64);
    assert_eq!(i << 7 | i >> 25, i.rotl(7));
    assert_eq!((i & 15).ult(16), b.bool(true));
}

#[test]
fn lanes_that_walk_their_own_rows_take_four_words_at_a_time() {
    for is_clamped in [false, true] {
        let function = optimized(|b| {
            let (sum, length) = (b.var(b.u32(0)), uniform(b));
            let row = if is_clamped { b.lane().umin(length) } else { b.lane() };
            b.for_range(b.u32(0), length, 1, |i, _| {
                let word = b.load(Type::I32, AccessFlags::SAFE, b.arg(0), (row * length + i) * 4, true);
                sum.set(sum.get() * 3 + word);
            });
            output(b, sum.get());
        });
        assert_eq!((find(&function, "loop").len(), find(&function, "load").len()), (2, 1 + 4 + 1), "{function}");
    }
}

#[test]
fn a_walk_that_writes_reads_four_words_first() {
    let function = optimized(|b| {
        let row = input(b, 0);
        b.for_range(b.u32(0), uniform(b), 1, |i, _| {
            let word = b.load(Type::I32, AccessFlags::SAFE, b.arg(0), (row + i) * 4, true);
            b.store(AccessFlags::SAFE, b.arg(1), (row + i) * 4, true, word * 3);
        });
    });
    let (start, stores) = (find(&function, "loop")[0], find(&function, "store"));
    let early = find(&function, "load").into_iter().filter(|load| (start..stores[0]).contains(load));
    assert_eq!((early.count(), stores.len()), (4, 5), "{function}");
}

/// A loop over each lane's row, which is given the word that it has read.
fn row_walk(flags: AccessFlags, is_ragged: bool, body: impl for<'b> Fn(&'b Builder, Expr<'b>)) -> Function {
    optimized(|b| {
        let (row, length) = (input(b, 0), if is_ragged { input(b, 1) } else { uniform(b) });
        b.for_range(b.u32(0), length, 1, |i, _| body(b, b.load(Type::I32, flags, b.arg(0), (row + i) * 4, true)));
    })
}

#[test]
fn a_walk_may_branch_around_a_write_and_end_raggedly() {
    let function = row_walk(AccessFlags::SAFE, true, |b, word| {
        b.begin_if(word.ult(9));
        b.store(AccessFlags::SAFE, b.arg(1), word * 4, true, word);
        b.end();
    });
    assert_eq!((find(&function, "loop").len(), find(&function, "store").len()), (2, 4 + 1), "{function}");
}

#[test]
fn only_a_walk_over_constants_passes_an_atomic_and_it_takes_no_vote() {
    for (flags, loops) in [(AccessFlags::SAFE | AccessFlags::CONSTANT, 2), (AccessFlags::SAFE, 1)] {
        let function = row_walk(flags, false, |b, word| {
            b.atomic(AtomicOp::Exchange, AccessFlags::VOLATILE, [b.arg(1), word * 4, b.bool(true)], &[word]);
        });
        assert_eq!((find(&function, "loop").len(), find(&function, "ballot").len()), (loops, 0), "{function}");
    }
}
