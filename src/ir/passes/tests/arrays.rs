//! The passes over private arrays.

use super::*;

#[test]
fn an_array_is_cleared_only_where_it_is_used() {
    let is_sunk = |shuffles: bool| {
        let function = optimized(|b| {
            let array = b.local(Type::I32, 16, None);
            b.effect(Op::Clear(array), &[]);
            b.if_then(input(b, 2).equals(0), || {
                b.set(array, input(b, 0), b.u32(1));
                let element = b.get(array, input(b, 1));
                output(b, if shuffles { element.shuffle(input(b, 3)) } else { element });
            });
        });
        find(&function, "if")[0] < find(&function, "clear")[0]
    };
    assert_eq!([false, true].map(is_sunk), [true, false]);
}

#[test]
fn unrolling_puts_an_array_in_registers() {
    let function = optimized(|b| {
        let array = b.local(Type::I32, 16, None);
        let each = |body: &dyn Fn(Expr)| {
            b.for_range(b.u32(0), 4, 1, |i, _| b.for_range(b.u32(0), 4, 1, |j, _| body(i * 4 + j)))
        };
        each(&|index| b.set(array, b.expr(index.value), input(b, 0) * b.expr(index.value)));
        each(&|index| output(b, b.get(array, b.u32(15) - b.expr(index.value))));
    });
    assert!(function.locals.is_empty() && structure(&function).is_empty(), "{function}");
}

#[test]
fn a_constant_array_becomes_a_table() {
    let function = optimized(|b| {
        let array = b.local(Type::I32, 8, None);
        b.effect(Op::Clear(array), &[]);
        (0..8).for_each(|index| b.set(array, index, b.u32(index * index)));
        output(b, b.get(array, input(b, 0)));
    });
    assert!(function.locals.is_empty());
    assert_eq!(*function.tables[0], [0, 1, 4, 9, 16, 25, 36, 49]);
}

#[test]
fn an_array_loses_its_checks_only_if_no_index_can_leave_it() {
    let stays_in_range = |rounds: u32| {
        let function = optimized(|b| {
            let array = b.local(Type::I32, 100, None);
            b.for_range(b.u32(0), rounds, 1, |i, _| b.set(array, i, input(b, 0) + i));
            output(b, b.get(array, input(b, 1) & 63));
        });
        function.locals[0].stays_in_range
    };
    assert_eq!([100, 101].map(stays_in_range), [true, false]);
}

#[test]
fn a_round_takes_the_element_before_from_a_register_and_needs_no_checks() {
    let function = optimized(|b| {
        let array = b.local(Type::I32, 100, None);
        b.for_range(b.u32(1), 100, 1, |i, _| b.set(array, i, b.get(array, i - 1) * 3 + b.get(array, i)));
        output(b, b.get(array, input(b, 0) & 63));
    });
    let inside = find(&function, "loop")[0]..find(&function, "continue")[0];
    assert_eq!(find(&function, "get").iter().filter(|get| inside.contains(get)).count(), 1, "{function}");
    assert!(function.locals[0].stays_in_range);
}

#[test]
fn an_element_is_reused_until_its_array_may_change() {
    let reads = |writes_later: bool| {
        let function = optimized(|b| {
            let (array, index) = (b.local(Type::I32, 100, None), input(b, 0));
            b.set(array, index, input(b, 1));
            b.for_range(b.u32(0), uniform(b), 1, |i, _| {
                output(b, b.get(array, index) + b.get(array, index));
                b.if_then(b.bool(writes_later), || b.set(array, i, i));
            });
        });
        find(&function, "get").len()
    };
    assert_eq!([false, true].map(reads), [0, 1]);
}
