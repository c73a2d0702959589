//! A kernel that only tells where sixteen invocations of a flat dispatch would make one access.
//!
//! Arguments 0 and 1 are as for the compute kernel. Argument 2 is the address of a word for each lane, which holds its
//! invocation's place along the run, and gets the offset of the access if the invocation reaches that.

use smallvec::smallvec;

use super::{Invocation, Kernel};
use crate::ir::{AccessFlags, Builder, Effect, Function, Op, Shader, Type, Value, Values, inline};
use crate::resource::PipelineLayout;

/// For a shader with `Banding::Flat(site)`.
pub fn build(shader: &Shader, layout: &PipelineLayout, site: Value) -> Function {
    let width = shader.workgroup_size[0];
    let b = Builder::new();
    let kernel = Kernel::new(&b, shader, layout);
    let place = b.load(Type::I32, AccessFlags::SAFE, b.arg(2), b.lane() * 4, true);
    let ([x, y, z], zero) = (kernel.first, b.u32(0));
    let invocation = Invocation {
        workgroup: [x + place / width, y, z],
        local: [place % width, zero, zero],
        global: [x * width + place, y, z],
        index: place % width,
        subgroup: zero,
    };
    let whole = b.begin_block();
    inline(&b, &shader.function, |value, op, ty, args| match op {
        Op::Builtin(builtin) => Some(smallvec![kernel.builtin(builtin, ty, &invocation)]),
        Op::Set(_) | Op::Clear(_) => None,
        // Each lane stops short of its first effect, so it does only what the invocation itself will do.
        _ if value == site || op.effect() == Effect::Write => {
            if value == site {
                b.store(AccessFlags::SAFE, b.arg(2), b.lane() * 4, true, args[1]);
            }
            b.break_to(whole, &[]);
            Some(if ty == Type::Void { Values::new() } else { smallvec![b.zero(ty)] })
        }
        _ => kernel.bindings.lower(op, args),
    });
    b.end();
    drop(kernel);
    b.finish()
}
