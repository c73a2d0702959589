//! Recorded commands. State is tracked while recording, so commands carry finished snapshots of it.

use std::sync::Arc;

use ash::vk;
use bumpalo::Bump;
use once_cell::sync::OnceCell;

use super::{QueryPool, QueryResults, Timeline};
use crate::render::dispatch::ComputeProgram;
use crate::render::graphics::{
    ClearTarget, Draw, GraphicsState, IndexBuffer, MAX_STREAMS, Program, Rendering, Scissors, VertexBuffers,
};
use crate::render::transfer::Transfer;
use crate::resource::{Bindings, BufferRange, Kept, READ_PADDING};

pub enum Command {
    BindCompute(Arc<ComputeProgram>),
    Dispatch {
        bindings: Bindings,
        grid: Grid,
    },
    Transfer(Transfer),
    BeginRendering(Box<Rendering>),
    EndRendering,
    BindProgram(Option<Arc<Program>>),
    BindState(Arc<GraphicsState>),
    BindResources(Bindings),
    BindVertexBuffers(Kept<VertexBuffers>),
    BindScissors(Kept<Scissors>),
    Draw(Draw),
    DrawIndirect(Box<IndirectDraw>),
    /// Draws as many vertices as a transform feedback counter stands for.
    DrawCaptured {
        counter: BufferRange,
        skipped_bytes: u32,
        stride: u32,
        first_instance: u32,
        instance_count: u32,
    },
    Clear {
        target: ClearTarget,
        components: [u32; 4],
        rect: vk::ClearRect,
    },
    /// Starts transform feedback at the offsets in `counters`. A null counter means zero.
    BeginCapture {
        buffers: Box<[BufferRange; MAX_STREAMS]>,
        counters: Box<[BufferRange; MAX_STREAMS]>,
    },
    EndCapture {
        counters: Box<[BufferRange; MAX_STREAMS]>,
    },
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

#[derive(Clone, Copy)]
pub enum DrawCount {
    Fixed(u32),
    Stored { at: BufferRange, most: u32 },
}

pub struct IndirectDraw {
    pub indices: Option<IndexBuffer>,
    pub arguments: BufferRange,
    pub count: DrawCount,
    pub stride: u32,
}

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
    pub const BRIEF: Self = Self(10_000);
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
    /// Whether conditional rendering can discard it.
    pub fn is_conditional(&self) -> bool {
        use Command::*;
        matches!(self, Dispatch { .. } | Draw(_) | DrawIndirect(_) | DrawCaptured { .. } | Clear { .. })
    }

    #[inline(always)]
    fn cost(&self) -> Cost {
        match self {
            Self::BeginRendering(_) => Cost::UNBOUNDED,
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

    /// The size of what it holds in boxes.
    #[inline(always)]
    fn boxed_bytes(&self) -> usize {
        match self {
            Self::BeginRendering(rendering) => size_of_val(&**rendering),
            Self::DrawIndirect(draw) => size_of_val(&**draw),
            Self::BeginCapture { buffers, counters } => size_of_val(&**buffers) + size_of_val(&**counters),
            Self::EndCapture { counters } => size_of_val(&**counters),
            Self::Transfer(Transfer::Blit(blit)) => size_of_val(&**blit),
            Self::Transfer(Transfer::Invalidate(level, _) | Transfer::Decode(level)) => size_of_val(&**level),
            _ => 0,
        }
    }
}

#[derive(Default)]
pub struct Recording {
    commands: Vec<Command>,
    cost: Cost,
    /// Bytes that commands point at.
    arena: Bump,
    /// Bytes in the small allocations that commands keep alive, which would abort if they failed.
    small_bytes: usize,
    /// How much of the recording the heap has been told of.
    reported_bytes: usize,
    /// Something did not fit in memory, so the commands must never run.
    is_incomplete: bool,
    /// Set once a submission has found that its kernels can be had.
    pub(super) rehearsed: OnceCell<()>,
}

// SAFETY: the arena, which alone is not `Sync`, is used only through `&mut self`.
unsafe impl Sync for Recording {}

impl Recording {
    #[inline(always)]
    pub fn push(&mut self, command: Command) {
        self.push_with(|| command);
    }

    /// Builds the command in its place. A copy would wait for each of the narrow stores that had just made it.
    #[inline(always)]
    pub fn push_with(&mut self, command: impl FnOnce() -> Command) {
        if self.commands.len() == self.commands.capacity() && !self.grow() {
            return;
        }
        let Some(place) = self.commands.spare_capacity_mut().first_mut() else { return };
        let command = place.write(command());
        let (cost, boxed_bytes) = (command.cost(), command.boxed_bytes());
        // SAFETY: the first spare element has just been written.
        unsafe { self.commands.set_len(self.commands.len() + 1) };
        self.charge(cost);
        if boxed_bytes != 0 {
            self.count_allocation(boxed_bytes);
        }
    }

    /// Notes a small allocation that a command keeps alive, and gives up while the heap still has room for more.
    pub fn count_allocation(&mut self, bytes: usize) {
        /// Seldom enough that threads which record at once do not contend.
        const REPORT_INTERVAL: usize = 64 << 10;
        self.small_bytes += bytes;
        if self.bytes() > self.reported_bytes + REPORT_INTERVAL {
            self.report_growth();
        }
        if self.is_incomplete {
            // With no capacity left, every later command is dropped.
            self.commands = Vec::new();
        }
    }

    /// The list and the arena count too, since growing them uses up the room that was found.
    fn bytes(&self) -> usize {
        self.small_bytes + self.commands.capacity() * size_of::<Command>() + self.arena.allocated_bytes()
    }

    fn report_growth(&mut self) {
        let growth = self.bytes().saturating_sub(self.reported_bytes);
        self.reported_bytes += growth;
        self.is_incomplete = self.is_incomplete || growth != 0 && !crate::heap::has_room_after(growth);
    }

    #[cold]
    fn grow(&mut self) -> bool {
        self.is_incomplete = self.is_incomplete || self.commands.try_reserve(1).is_err();
        !self.is_incomplete
    }

    /// Fails, and frees the recording, if memory ran out while it was made.
    pub fn finish(mut self) -> Result<Self, vk::Result> {
        self.report_growth();
        if self.is_incomplete { Err(vk::Result::ERROR_OUT_OF_HOST_MEMORY) } else { Ok(self) }
    }

    /// Adds a cost that a command does not show by itself.
    #[inline]
    pub fn charge(&mut self, cost: Cost) {
        self.cost = self.cost + cost;
    }

    /// # Safety
    /// The result is used only by this recording's commands.
    #[inline]
    pub unsafe fn keep_value<T: Copy>(&mut self, value: &T) -> Kept<T> {
        // SAFETY: the arena is reset only together with the commands, and those of an incomplete recording never run.
        unsafe { Kept::new(&self.keep_slice(std::slice::from_ref(value))[0]) }
    }

    /// An arena that cannot grow asks for less and less, and so would end up with the headroom.
    #[inline]
    fn may_keep(&mut self, bytes: usize) -> bool {
        if self.arena.chunk_capacity() >= bytes {
            return true;
        }
        self.count_allocation(0);
        !self.is_incomplete
    }

    /// A copy that stays until the recording is cleared, or the original if the recording is incomplete.
    #[inline]
    pub fn keep_slice<'a, T: Copy>(&'a mut self, values: &'a [T]) -> &'a [T] {
        if !self.may_keep(size_of_val(values)) {
            return values;
        }
        let copy = self.arena.try_alloc_slice_copy(values);
        self.is_incomplete |= copy.is_err();
        copy.map_or(values, |copy| copy)
    }

    /// A padded copy of `bytes` that lives until the recording is cleared.
    pub fn keep(&mut self, bytes: &[u8]) -> BufferRange {
        let length = (bytes.len() + READ_PADDING).div_ceil(size_of::<u128>());
        let allowed = self.may_keep(length * size_of::<u128>());
        let Some(Ok(words)) = allowed.then(|| self.arena.try_alloc_slice_fill_copy(length, 0u128)) else {
            self.is_incomplete = true;
            return BufferRange::NULL;
        };
        bytemuck::cast_slice_mut(words)[..bytes.len()].copy_from_slice(bytes);
        BufferRange { address: words.as_ptr() as u64, size: bytes.len() as u64 }
    }

    /// Empties the recording but keeps its memory.
    pub fn clear(&mut self) {
        self.commands.clear();
        (self.cost, self.small_bytes, self.is_incomplete) = (Cost::FREE, 0, false);
        self.rehearsed.take();
        self.arena.reset();
        self.reported_bytes = self.bytes();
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
