//! Each op's machine code on edge values, with varying, uniform and constant operands.

use cranepipe::ir::{AccessFlags, Builder, Expr, Function, Op, Type};
use fastrand::Rng;

use crate::run::{compile, difference, evaluate, execute, widths};
use crate::values::{edge_value, shapes};

const ROUNDS: usize = 12;
/// Sixteen lanes of the widest type.
const ROW_BYTES: u32 = 128;

#[derive(Clone, Copy, Debug)]
enum Kind {
    Varying,
    Uniform,
    Constant,
}

const MIXES: [[Kind; 3]; 9] = {
    use Kind::{Constant, Uniform, Varying};
    [
        [Varying, Varying, Varying],
        [Uniform, Uniform, Uniform],
        [Varying, Uniform, Varying],
        [Uniform, Varying, Uniform],
        [Varying, Constant, Varying],
        [Varying, Constant, Constant],
        [Uniform, Constant, Constant],
        [Constant, Varying, Uniform],
        [Constant, Uniform, Uniform],
    ]
};

fn operand<'b>(b: &'b Builder, rng: &mut Rng, row: u32, ty: Type, kind: Kind) -> Expr<'b> {
    let offset = match kind {
        Kind::Constant => return b.bits(ty, edge_value(rng, ty)),
        Kind::Uniform => b.u32(0),
        Kind::Varying => b.lane() * ty.bytes(),
    };
    let load = |ty| b.load(ty, AccessFlags::CONSTANT | AccessFlags::SAFE, b.arg(0), offset + row * ROW_BYTES, true);
    if ty == Type::Bool { load(Type::I8).differs(0) } else { load(ty) }
}

fn kernel(rng: &mut Rng, op: Op, ty: Type, operands: &[Type]) -> Function {
    let b = Builder::with(false, true);
    for (row, mix) in (0..).zip(MIXES) {
        let args: Vec<Expr> =
            (0..).zip(operands).zip(mix).map(|((row, &ty), kind)| operand(&b, rng, row, ty, kind)).collect();
        let result = b.op(op, ty, &args);
        let stored = if ty == Type::Bool { result.select(b.u32(1), 0) } else { result };
        b.store(AccessFlags::empty(), b.arg(1), b.lane() * stored.ty().bytes() + row * ROW_BYTES, true, stored);
    }
    b.finish()
}

fn rows(rng: &mut Rng, operands: &[Type]) -> Vec<u8> {
    let types = operands.iter().flat_map(|&ty| std::iter::repeat_n(ty, (ROW_BYTES / ty.bytes()) as usize));
    types.flat_map(|ty| edge_value(rng, ty).to_le_bytes().into_iter().take(ty.bytes() as usize)).collect()
}

fn check(op: Op, ty: Type, operands: &[Type]) -> Result<(), String> {
    let mut rng = Rng::with_seed(7);
    let function = kernel(&mut rng, op, ty, operands);
    let codes: Vec<_> = widths().map(|width| compile(&function, width)).collect::<Result<_, _>>()?;
    let output = [0; MIXES.len() * ROW_BYTES as usize];
    for _ in 0..ROUNDS {
        let input = rows(&mut rng, operands);
        let expected = evaluate(&function, &input, &output).unwrap();
        for code in &codes {
            if let Some(fault) = difference(&expected, &execute(code, &input, &output)) {
                return Err(format!("at {:?}, {fault}", code.statistics.width));
            }
        }
    }
    Ok(())
}

#[test]
fn machine_code_matches_the_scalar_semantics() {
    let fault = |(op, ty, operands): &(Op, Type, Vec<Type>)| {
        check(*op, *ty, operands).err().map(|fault| format!("{op:?} {operands:?} -> {ty}: {fault}"))
    };
    let faults: Vec<String> = shapes().iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
