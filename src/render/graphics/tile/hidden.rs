//! Leaves out what a later triangle replaces in all of a tile.

use super::memory::Region;
use super::{Position, Round};
use crate::render::graphics::frame::TargetSet;
use crate::render::graphics::rect::Rect;

/// How many of a round's last backdrops a tile looks at.
const MOST_LOOKS: usize = 32;

/// The last triangle that replaces all of some targets in a tile.
pub(super) struct Hider {
    pub position: Position,
    pub primitive: u32,
    pub targets: TargetSet,
}

impl Round<'_> {
    pub(super) fn hider(&self, Region { origin, layer, rect }: Region) -> Option<Hider> {
        let pixels: Rect = rect.relative_to(origin.map(|at| -at));
        let batches = self.batches.iter().enumerate().rev().filter(|_| !self.frame.has_ordered_reads);
        let backdrops =
            batches.flat_map(|(number, batch)| batch.bins.backdrops.iter().rev().map(move |it| (number, it)));
        backdrops.take(MOST_LOOKS).find_map(|(number, backdrop)| {
            let primitive = backdrop.primitive;
            let position = (number, self.batches[number].bins.primitives[primitive as usize].part.into());
            let plan = self.plan(position).filter(|plan| backdrop.covers(pixels, layer, &plan.rules))?;
            Some(Hider { position, primitive, targets: plan.fragment.as_ref()?.writes })
        })
    }

    /// Whether a part leaves no trace once the hider is drawn.
    pub(super) fn is_hidden(&self, position: Position, hider: &Hider) -> bool {
        let fragment = || self.plan(position)?.fragment.as_ref();
        position < hider.position && fragment().is_some_and(|it| it.only_writes && it.writes & !hider.targets == 0)
    }
}
