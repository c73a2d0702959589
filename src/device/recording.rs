//! Recorded commands. State is tracked while recording, so each command carries all that it needs.

use std::sync::Arc;

use bumpalo::Bump;

use super::{QueryPool, QueryResults, Timeline};
use crate::device::ComputeProgram;
use crate::render::transfer::Transfer;
use crate::resource::{Bindings, BufferRange, READ_PADDING};

pub enum Command {
    Dispatch {
        program: Arc<ComputeProgram>,
        bindings: Arc<Bindings>,
        grid: Grid,
    },
    Transfer(Transfer),
    /// Makes the draws so far in a rendering pass visible to the ones that follow.
    Barrier,
    SetEvent(Arc<Timeline>, bool),
    WaitEvent(Arc<Timeline>),
    ResetQueries {
        pool: Arc<QueryPool>,
        first: u32,
        count: u32,
    },
    /// With the vertex stream to count.
    BeginQuery(Query, u32),
    EndQuery(Query),
    WriteTimestamp(Query),
    CopyQueries(Arc<QueryPool>, QueryResults),
    /// Begins or ends conditional rendering.
    SetCondition(Option<Condition>),
    Execute(Arc<Recording>),
}

#[derive(Clone, Copy)]
pub enum Grid {
    Direct { base: [u32; 3], count: [u32; 3] },
    Indirect(BufferRange),
}

#[derive(Clone)]
pub struct Query {
    pub pool: Arc<QueryPool>,
    pub index: u32,
}

#[derive(Clone, Copy)]
pub struct Condition {
    pub value: BufferRange,
    pub inverted: bool,
}

/// A rough upper bound on running time, in nanoseconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(u32);

impl Cost {
    pub const FREE: Self = Self(0);
    const TRIVIAL: Self = Self(50);
    const BRIEF: Self = Self(10_000);
    /// Cheaper work is done by the submitter, sooner than another thread could wake up and report back.
    pub const HANDOVER: Self = Self(50_000);
    pub const UNBOUNDED: Self = Self(u32::MAX - 1);
    /// The work may not end until the application acts.
    pub const WAITS_FOR_HOST: Self = Self(u32::MAX);
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0)).min(Self::UNBOUNDED).max(self).max(other)
    }
}

impl Command {
    fn cost(&self) -> Cost {
        match self {
            Self::Dispatch { program, grid: Grid::Direct { count, .. }, .. } if program.is_brief(*count) => Cost::BRIEF,
            Self::Dispatch { .. } => Cost::UNBOUNDED,
            Self::Transfer(transfer) => {
                Cost::TRIVIAL + Cost((transfer.cost() / 16).min(Cost::UNBOUNDED.0.into()) as u32)
            }
            Self::WaitEvent(_) => Cost::WAITS_FOR_HOST,
            Self::ResetQueries { count, .. } | Self::CopyQueries(_, QueryResults { count, .. }) => {
                Cost(count.saturating_mul(Cost::TRIVIAL.0)).min(Cost::UNBOUNDED)
            }
            Self::Execute(recording) => recording.cost,
            _ => Cost::TRIVIAL,
        }
    }
}

#[derive(Default)]
pub struct Recording {
    commands: Vec<Command>,
    cost: Cost,
    /// Bytes that commands point at.
    arena: Bump,
}

// SAFETY: the arena, which alone is not `Sync`, is used only through `&mut self`.
unsafe impl Sync for Recording {}

impl Recording {
    #[inline]
    pub fn push(&mut self, command: Command) {
        self.cost = self.cost + command.cost();
        self.commands.push(command);
    }

    /// A padded copy of `bytes` that lives until the recording is cleared.
    pub fn keep(&mut self, bytes: &[u8]) -> BufferRange {
        let words = self.arena.alloc_slice_fill_copy((bytes.len() + READ_PADDING).div_ceil(size_of::<u128>()), 0u128);
        bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
        BufferRange { address: words.as_ptr() as u64, size: bytes.len() as u64 }
    }

    /// Empties the recording but keeps its memory.
    pub fn clear(&mut self) {
        self.commands.clear();
        self.cost = Cost::FREE;
        self.arena.reset();
    }

    pub fn commands(&self) -> &[Command] {
        &self.commands
    }

    pub fn cost(&self) -> Cost {
        self.cost
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_wait_makes_a_sum_wait_for_the_host() {
        assert!(Cost::UNBOUNDED + Cost::UNBOUNDED == Cost::UNBOUNDED);
        assert!(Cost::TRIVIAL + Cost::WAITS_FOR_HOST == Cost::WAITS_FOR_HOST);
    }
}
