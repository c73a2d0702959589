//! Visits the mip levels that the lanes want, one at a time, so that a level's size and address are uniform.

use super::flow::{components, repeat};
use crate::ir::{AccessFlags, Expr, Type, Values};
use crate::kernel::texel::Components;
use crate::resource::{LOD_BITS, LOD_ONE};

/// The lowest level that any active lane's `lod` touches.
///
/// The search starts where it last ended, and so seldom moves. The CPU then predicts its branches, and goes on to load
/// texels without waiting for the long computation of `lod`.
fn lowest_level<'b>(lod: Expr<'b>, last: Expr<'b>) -> Expr<'b> {
    let (b, flags) = (lod.b, AccessFlags::OWNED | AccessFlags::SAFE);
    let memo = b.scratch(4);
    let (search, state) = b.begin_loop(&[b.load(Type::I32, flags, memo, 0, true).umin(last)]);
    let (level, start) = (state[0], state[0] << LOD_BITS);
    b.if_then(lod.slt(start).any(), || b.continue_to(search, &[level - 1]));
    b.break_if(lod.slt(start + LOD_ONE).any() | level.equals(last), search, &[level]);
    b.continue_to(search, &[level + 1]);
    let lowest = b.end().pop().unwrap_or(last);
    b.store(flags, memo, 0, true, lowest);
    lowest
}

/// Folds `visit` over the levels that `lod` touches. It is in fixed point, from zero to the level `last`.
pub fn over_levels<'b>(
    lod: Expr<'b>,
    last: Expr<'b>,
    initial: &[Expr<'b>],
    visit: impl FnOnce(Expr<'b>, &[Expr<'b>]) -> Values<'b>,
) -> Values<'b> {
    if let Some(bits) = lod.as_bits() {
        return visit(lod.b.u32(bits as u32 >> LOD_BITS), initial);
    }
    repeat(lowest_level(lod, last), initial, |level, state| (visit(level, state), lod.sgt(level << LOD_BITS).any()))
}

/// Gives each lane the components that `read` gives for its own level. `lod` is a whole number of levels.
pub fn at_level<'b>(
    lod: Expr<'b>,
    last: Expr<'b>,
    ty: Type,
    read: impl FnOnce(Expr<'b>) -> Components<'b>,
) -> Components<'b> {
    components(&over_levels(lod, last, &[lod.b.zero(ty); 4], |level, earlier| {
        let texel = read(level);
        (0..4).map(|c| lod.equals(level << LOD_BITS).select(texel[c], earlier[c])).collect()
    }))
}
