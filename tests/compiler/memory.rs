//! Scratch memory, swizzles, atomics and the quicker forms of gathers, in cases that the random programs do not reach.

use cranepipe::ir::{AccessFlags, AtomicOp, Builder, Function, Op, Type};
use cranepipe::jit::{CALLEE_SCRATCH_BYTES, Width};

use crate::run::{compile, difference, evaluate, execute, widths};

fn build(body: impl FnOnce(&Builder)) -> Function {
    let b = Builder::with(true, true);
    body(&b);
    b.finish()
}

fn check(function: &Function, input: &[u8], output: &[u8]) {
    let expected = evaluate(function, input, output).unwrap();
    for width in widths() {
        let actual = execute(&compile(function, width).unwrap(), input, output);
        assert_eq!(difference(&expected, &actual), None, "at {width:?}\n{function}");
    }
}

/// Each subgroup keeps its index in a private array across a barrier, and then writes it to a row of its own.
fn keep_across_barrier(b: &Builder, subgroups: u32, length: u32, first_row: u32) {
    let (array, (_, subgroup)) = (b.local(Type::I32, length, None), b.begin_subgroups(b.u32(subgroups), subgroups));
    b.set(array, b.lane(), subgroup);
    b.effect(Op::Barrier, &[]);
    b.store(AccessFlags::SAFE, b.arg(1), (subgroup + first_row) * 64 + b.lane() * 4, true, b.get(array, b.lane()));
    b.end();
}

/// Cranelift has a different instruction for many of them, and each must widen.
#[test]
fn every_swizzle_within_quads_compiles() {
    let function = build(|b| {
        let words = b.load(Type::I32, AccessFlags::SAFE, b.arg(0), b.lane() * 4, true);
        for choice in 0..256 {
            let swizzled = words.swizzle(|lane| lane & !3 | choice >> (lane % 4 * 2) & 3);
            b.store(AccessFlags::SAFE, b.arg(1), b.lane() * 4 + choice as u32 * 64, true, swizzled);
        }
    });
    check(&function, &(0..128).collect::<Vec<u8>>(), &[0; 257 * 64]);
}

#[test]
fn subgroups_have_their_own_arrays_wherever_they_stand() {
    let function = build(|b| [0, 2, 4].into_iter().for_each(|first_row| keep_across_barrier(b, 2, 16, first_row)));
    check(&function, &[0], &[0; 6 * 64]);
}

#[test]
fn too_much_scratch_is_refused() {
    let programs: [fn(&Builder); 6] = [
        |b| keep_across_barrier(b, 64, 1 << 20, 0),
        |b| keep_across_barrier(b, 1, 1 << 26, 0),
        |b| keep_across_barrier(b, 1, u32::MAX, 0),
        |b| _ = [1 << 31, 1 << 31, u32::MAX].map(|bytes| b.scratch(bytes)),
        |b| _ = b.scratch(i32::MAX as u32 - 63),
        |b| {
            b.scratch(i32::MAX as u32 - 4095);
            keep_across_barrier(b, 64, 0, 0)
        },
    ];
    for program in programs {
        let error = compile(&build(program), Width::W128).err().unwrap();
        assert!(error.contains("more than 2 GiB"), "{error}");
    }
}

#[test]
fn a_callee_is_measured_without_the_room_for_its_own() {
    let fits = |own_bytes: usize, has_frames: bool| {
        let function = build(|b| {
            b.call(b.arg(0), b.scratch(own_bytes as u32), &[], 0);
            has_frames.then(|| keep_across_barrier(b, 2, 16, 0));
        });
        compile(&function, Width::W128).unwrap().fits_as_callee()
    };
    assert!(fits(64, false) && !fits(CALLEE_SCRATCH_BYTES, false) && !fits(64, true));
}

#[test]
fn float_atomics_agree_on_nans_and_zeros() {
    const BITS: [u32; 4] = [0xffc0_0001, 0, 0x8000_0000, 0x3f80_0000];
    let [operands, memory]: [[u32; 16]; 2] = [1, 4].map(|run| std::array::from_fn(|lane| BITS[lane / run % 4]));
    for op in [AtomicOp::FMin, AtomicOp::FMax, AtomicOp::FAdd] {
        for flags in [AccessFlags::VOLATILE, AccessFlags::VOLATILE | AccessFlags::OWNED] {
            let function = build(|b| {
                let operand = b.load(Type::F32, AccessFlags::SAFE, b.arg(0), b.lane() * 4, true);
                b.atomic(op, flags, [b.arg(1), b.lane() * 4, b.bool(true)], &[operand]);
            });
            check(&function, bytemuck::bytes_of(&operands), bytemuck::bytes_of(&memory));
        }
    }
}

/// Lanes in small blocks, at distances that a row's start may or may not keep. The guard cuts some rows short.
#[test]
fn accesses_at_fixed_distances_match_whether_or_not_the_guess_holds() {
    let mut random = fastrand::Rng::with_seed(5);
    let input: Vec<u8> = (0..4096).map(|_| random.u8(..)).collect();
    for _ in 0..120 {
        let (ty, fields) =
            ([Type::I8, Type::I16, Type::I32, Type::I32, Type::I64][random.usize(..5)], random.u32(1..=4));
        let (size, shift) = (ty.bytes() * (fields + random.u32(..2)), random.u32(..5));
        let (pitch, limit) = ((size << shift) + ty.bytes() * random.u32(..4), random.u32(30..90));
        let (step, flags) = ([16, 17][random.usize(..2)], AccessFlags::SAFE);
        let function = build(|b| {
            let rounds = b.load(Type::I32, flags, b.arg(0), 0, true).umax(3).umin(4);
            b.for_range(b.u32(0), rounds * step, step, |first, _| {
                let index = first + b.lane();
                let place = (index >> shift) * pitch + (index & ((1 << shift) - 1)) * size;
                let offsets = || (0..fields).map(|field| place + field * ty.bytes());
                let values: Vec<_> = offsets().map(|at| b.load(ty, flags, b.arg(0), at, index.ult(limit))).collect();
                b.if_then((index * 5).ult(200) | (index & 2).equals(0), || {
                    for (at, &value) in offsets().zip(&values) {
                        b.store(flags, b.arg(1), at + 8, index.differs(20), value);
                    }
                });
            });
        });
        check(&function, &[&input[..], &input].concat(), &[0; 8192]);
    }
}

#[test]
fn short_tables_give_each_lane_its_word_and_zero_past_their_end() {
    let input: Vec<u8> = (0..2048u32).map(|byte| (byte * 37 + byte / 251) as u8).collect();
    for length in [3, 8, 16, 17, 33, 64, 100, 256, 300] {
        let function = build(|b| {
            let (safe, shared) = (AccessFlags::SAFE, b.scratch(2048));
            let word = |index| b.load(Type::I32, safe, b.arg(0), index << 2, true);
            b.for_range(b.u32(0), 512, 16, |first, _| {
                let index = first + b.lane();
                b.store(safe | AccessFlags::OWNED, shared, index << 2, true, word(index));
            });
            b.effect(Op::LaneFence, &[]);
            let constants = b.table((0..length).map(|index| index * 7 + 1).collect());
            b.for_range(b.u32(0), 128, 16, |first, _| {
                let index = word(first + b.lane()) & (length.next_power_of_two() - 1);
                let bound = first * 4 + length / 2;
                let found = [
                    b.load(Type::I32, safe | AccessFlags::OWNED, shared, index << 2, index.ult(length)),
                    b.load(Type::I32, safe, b.arg(0), index << 2, index.ult(bound)),
                    b.op(Op::Lookup(constants), Type::I32, &[index]),
                ];
                for (row, found) in (0..).zip(found) {
                    b.store(safe, b.arg(1), (first + b.lane() + row * 128) << 2, true, found);
                }
            });
        });
        check(&function, &input, &[0; 1536]);
    }
}
