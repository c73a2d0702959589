//! What each pass must achieve. That none changes a result is tested on random programs, in `tests/compiler`.

mod accesses;
mod arrays;

use super::{Options, Pass, optimize};
use crate::ir::{AccessFlags, Builder, Expr, Function, Nesting, Op, Type, Value, eval};

fn optimized(build: impl FnOnce(&Builder)) -> Function {
    let b = Builder::with(true, true);
    build(&b);
    optimize(b.finish(), &Options::default()).unwrap()
}

fn input(b: &Builder, row: u32) -> Expr<'_> {
    b.load(Type::I32, AccessFlags::CONSTANT | AccessFlags::SAFE, b.arg(0), b.lane() * 4 + row * 64, true)
}

fn uniform(b: &Builder) -> Expr<'_> {
    b.field(Type::I32, b.arg(2), 0)
}

fn output<'b>(b: &'b Builder, value: Expr<'b>) {
    b.store(AccessFlags::empty(), b.arg(1), b.lane() * 4, true, value);
}

fn find(function: &Function, name: &str) -> Vec<Value> {
    function.iter().filter(|(_, inst)| inst.op.info().name == name).map(|(value, _)| value).collect()
}

fn structure(function: &Function) -> Vec<&'static str> {
    let markers = function.iter().filter(|(_, inst)| inst.op.opens_construct() || inst.op == Op::End);
    markers.map(|(_, inst)| inst.op.info().name).collect()
}

#[test]
fn a_loop_carries_only_live_variables() {
    let function = optimized(|b| {
        let (sum, temporary) = (b.var(b.u32(0)), b.var(b.u32(0)));
        b.for_range(b.u32(0), uniform(b), 1, |i, _| {
            temporary.set(input(b, 0) ^ i);
            sum.set(sum.get() + temporary.get());
        });
        output(b, sum.get());
    });
    assert!(function.locals.is_empty());
    assert_eq!(find(&function, "param").len(), 2, "{function}");
}

#[test]
fn a_loop_whose_test_branches_straight_to_its_continue_target_is_unrolled() {
    let function = optimized(|b| {
        let (header, params) = b.begin_loop(&[b.u32(0)]);
        let body = b.begin_block();
        b.break_if(params[0].ult(3), body, &[]);
        b.break_to(header, &[]);
        b.end();
        output(b, params[0]);
        b.continue_to(header, &[params[0] + 1]);
        b.end();
    });
    assert!(structure(&function).is_empty(), "{function}");
}

#[test]
fn a_front_end_loop_takes_its_natural_form() {
    let function = optimized(|b| {
        let merge = b.begin_block();
        let (header, params) = b.begin_loop(&[b.u32(0)]);
        b.begin_block();
        b.begin_if(params[0].slt(uniform(b)));
        output(b, params[0]);
        b.begin_else();
        b.break_to(merge, &[]);
        b.end();
        b.end();
        b.continue_to(header, &[params[0] + 1]);
        b.end();
        b.end();
    });
    assert_eq!(structure(&function), ["loop", "if", "end", "end"], "{function}");
    assert!(find(&function, "store")[0] > find(&function, "end")[0]);
}

#[test]
fn a_long_ladder_is_flattened() {
    let function = optimized(|b| {
        for rung in 0..20 {
            b.begin_if(input(b, 0).equals(rung));
            output(b, input(b, rung));
            b.begin_else();
        }
        (0..20).for_each(|_| drop(b.end()));
    });
    assert_eq!(Nesting::new(&function).arms().map(|(_, arm)| arm.depth).max(), Some(2), "{function}");
}

#[test]
fn a_value_that_every_break_carries_leaves_its_block() {
    let function = optimized(|b| {
        let body = b.begin_block();
        let next = uniform(b) + 1;
        b.break_if(input(b, 0).equals(0), body, &[next]);
        output(b, input(b, 1));
        b.break_to(body, &[next]);
        output(b, b.end()[0]);
    });
    assert!(find(&function, "result").is_empty(), "{function}");
}

#[test]
fn early_returns_become_selects() {
    let function = optimized(|b| {
        let (x, body) = (input(b, 0), b.begin_block());
        b.break_if(x.slt(0), body, &[b.i32(-1)]);
        b.break_if(x.equals(0), body, &[b.u32(7)]);
        b.break_to(body, &[x * 3]);
        output(b, b.end()[0]);
    });
    assert!(structure(&function).is_empty(), "{function}");
}

#[test]
fn a_reciprocal_is_worked_out_ahead_of_the_loop() {
    let function = optimized(|b| b.for_range(b.u32(0), 1000, 1, |i, _| output(b, (input(b, 0) + i) % uniform(b) / 7)));
    let &[division] = &find(&function, "udiv")[..] else { panic!("{function}") };
    assert!(division < find(&function, "loop")[0] && find(&function, "urem").is_empty(), "{function}");
}

#[test]
fn work_sinks_into_the_arm_that_uses_it() {
    let function = optimized(|b| {
        let square = input(b, 0) * input(b, 0);
        b.if_then(input(b, 1).slt(0), || output(b, square));
    });
    assert!(find(&function, "imul")[0] > find(&function, "if")[0], "{function}");
}

#[test]
fn the_verifier_names_the_guilty_pass() {
    fn mistype(_: &Function, _: &Nesting, b: &Builder) -> bool {
        b.op(Op::FAdd, Type::F32, &[b.lane(), b.lane()]);
        true
    }
    let (function, options) = (Function::default(), Options { verify: true, ..Options::default() });
    let mut optimizer =
        super::Optimizer { nesting: Nesting::new(&function), function, options: &options, observe: |_, _: &_| {} };
    let message =
        optimizer.run(&Pass { name: "mistype", care: super::Care::Copy, run: mistype }).unwrap_err().to_string();
    assert!(message.starts_with("invalid IR after mistype: the types do not fit the op"), "{message}");
}

#[test]
fn many_variables_across_many_jumps_do_not_multiply() {
    const COUNT: u32 = 400;
    let b = Builder::with(true, true);
    let variables: Vec<_> = (0..COUNT).map(|_| b.var(b.u32(1))).collect();
    let block = b.begin_block();
    for (position, variable) in (0..).zip(&variables) {
        variable.set(b.lane() + position);
        b.break_if((b.lane() * 25).equals(position), block, &[]);
    }
    b.end();
    output(&b, variables.iter().fold(b.u32(0), |hash, variable| hash * 3 + variable.get()));
    let plain = b.finish();
    let function = optimize(plain.clone(), &Options::default()).unwrap();
    let operands: usize = function.iter().map(|(value, _)| function.args(value).len()).sum();
    assert!(operands < (COUNT * COUNT / 2) as usize, "{operands}");
    let [expected, actual] = [plain, function].map(|function| {
        let mut memory = eval::Memory::default();
        let address = memory.add(vec![0; 64]);
        eval::run(&function, &mut memory, [0, address, 0], |_, _, _| {}).unwrap();
        memory.buffer(address).to_vec()
    });
    assert_eq!(expected, actual);
}

#[test]
fn deep_nesting_needs_no_stack() {
    let nested = || {
        optimized(|b| {
            let sum = b.var(input(b, 0));
            for level in 0..1000 {
                b.begin_if(sum.get().ugt(level));
                sum.set(sum.get() ^ (sum.get() >> 3));
            }
            (0..1000).for_each(|_| drop(b.end()));
            output(b, sum.get());
        })
    };
    let function = std::thread::Builder::new().stack_size(128 << 10).spawn(nested).unwrap().join().unwrap();
    assert_eq!(find(&function, "xor").len(), 1000);
}

#[test]
fn a_square_root_starts_ahead_of_a_loop_that_it_does_not_need() {
    let function = optimized(|b| {
        let (x, hash) = (input(b, 0).signed_to_float(Type::F32), b.var(input(b, 1)));
        b.for_range(b.u32(0), uniform(b), 1, |_, _| {
            (1..9).for_each(|shift| hash.set(hash.get() ^ hash.get() << shift));
        });
        output(b, (x.sqrt() / hash.get().signed_to_float(Type::F32)).raw_bits());
    });
    let start = find(&function, "loop")[0];
    assert!(find(&function, "sqrt")[0] < start && find(&function, "fdiv")[0] > start, "{function}");
}

#[test]
fn a_loop_that_picks_among_values_by_its_counter_is_unrolled() {
    let function = optimized(|b| {
        let sum = b.var(b.u32(0));
        b.for_range(b.u32(0), 24, 1, |i, _| {
            let picked = (0..24).fold(b.u32(0), |other, row| i.equals(row).select(input(b, row), other));
            sum.set(sum.get() * 3 + picked);
        });
        output(b, sum.get());
    });
    assert!(find(&function, "loop").is_empty() && find(&function, "select").is_empty(), "{function}");
}

#[test]
fn nothing_starts_ahead_of_the_test_that_guards_it() {
    let function = optimized(|b| {
        let (index, shader) = (uniform(b), b.begin_block());
        b.if_then(index.uge(8), || {
            (0..8).for_each(|row| output(b, input(b, row)));
            (0..8).for_each(|row| b.store(AccessFlags::VOLATILE, b.arg(1), row * 64, true, index + row));
            b.break_to(shader, &[]);
        });
        b.if_then(b.field(Type::I32, b.arg(2), 4).equals(0), || b.break_to(shader, &[]));
        let flags = AccessFlags::CONSTANT | AccessFlags::SAFE;
        output(b, b.load(Type::F32, flags, b.arg(0), index * 4, index.ult(8)).sqrt().raw_bits());
        b.end();
    });
    assert!(find(&function, "sqrt")[0] > find(&function, "if")[0], "{function}");
}

#[test]
fn what_an_inner_loop_shares_still_counts_against_the_outer_one() {
    let function = optimized(|b| {
        let product = b.var(b.u32(1));
        b.for_range(b.u32(0), 32, 1, |i, _| {
            b.for_range(b.u32(0), 2, 1, |_, _| {
                product.set(product.get() * (0..100).fold(input(b, 0) + i, |hash, _| (hash ^ hash >> 7) * 3));
            });
        });
        output(b, product.get());
    });
    assert!(function.len() < 1000, "{}", function.len());
}

#[test]
fn folding_a_long_chain_needs_little_stack() {
    let fold = || {
        let b = Builder::with(true, true);
        let chain = (1..5000).fold(input(&b, 0), |chain, row| chain ^ (input(&b, row) & 0xf0));
        let _ = (chain & 1, chain >> 8);
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(fold).unwrap().join().unwrap();
}

#[test]
fn pairing_takes_no_more_scratch() {
    let b = Builder::with(true, true);
    b.scratch(64);
    b.for_range(b.u32(0), uniform(&b), 1, |i, _| b.store(AccessFlags::SAFE, b.arg(1), i * 64 + b.lane() * 4, true, i));
    let function =
        optimize(b.finish(), &Options { pairing: super::Pairing::WherePossible, ..Options::default() }).unwrap();
    assert_eq!((find(&function, "store").len(), function.scratch_bytes), (2, 64), "{function}");
}

#[test]
fn a_chain_of_pointers_is_paired_only_if_every_lane_follows_it() {
    for (is_divergent, loads) in [(false, 2 * 2), (true, 2)] {
        let b = Builder::with(true, true);
        b.for_range(b.u32(0), b.u32(1000), 1, |i, _| {
            let offset = i * 128 + b.lane() * 8;
            b.if_then(if is_divergent { offset.ult(5000) } else { b.bool(true) }, || {
                let link = b.load(Type::I64, AccessFlags::SAFE, b.arg(0), offset, true);
                b.store(
                    AccessFlags::SAFE,
                    b.arg(1),
                    offset,
                    true,
                    b.load(Type::I32, AccessFlags::empty(), link, 8, true),
                );
            });
        });
        let options = Options { pairing: super::Pairing::WherePossible, ..Options::default() };
        assert_eq!(find(&optimize(b.finish(), &options).unwrap(), "load").len(), loads);
    }
}

#[test]
fn a_bit_count_leaves_a_loop_from_any_arm() {
    let function = optimized(|b| {
        let x = b.load(Type::I32, AccessFlags::empty(), b.arg(0), b.lane() * 4, true);
        b.for_range(b.u32(0), uniform(b), 1, |i, _| b.if_then(i.ult(x), || output(b, x.pop_count())));
    });
    assert!(find(&function, "popcount")[0] < find(&function, "loop")[0], "{function}");
}
