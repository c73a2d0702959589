//! What is bound for drawing, and how much of it the recording already holds.

use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;

use super::CommandBuffer;
use super::command_buffer::Tracked;
use super::pipeline::graphics::{GraphicsPipeline, Stages};
use super::rendering::PassInstance;
use crate::device::Command;
use crate::render::graphics::{
    GraphicsState, IndexBuffer, MAX_STREAMS, Program, Scissors, StateFields, VertexBuffers, identity_locations,
};
use crate::resource::BufferRange;

/// How many pipelines' states are remembered.
const RECENT_STATES: usize = 32;
/// About what linking shader objects allocates.
const PROGRAM_BYTES: usize = 4 << 10;

/// The graphics state, which recorded commands share, and which is copied when it is edited after that.
#[derive(Default)]
struct SharedState {
    value: Option<Arc<GraphicsState>>,
    recorded: bool,
    /// It may be a copy that the recording has not counted.
    edited: bool,
}

impl SharedState {
    fn get(&mut self) -> &Arc<GraphicsState> {
        self.value.get_or_insert_default()
    }

    fn edit(&mut self) -> &mut GraphicsState {
        (self.recorded, self.edited) = (false, true);
        Arc::make_mut(self.value.get_or_insert_default())
    }
}

#[derive(Default)]
pub struct GraphicsBinding {
    state: SharedState,
    /// The state that binding each pipeline gave since the last `vkCmdSet*`. The renderer knows states by address.
    recent_states: SmallVec<[(Arc<GraphicsPipeline>, Arc<GraphicsState>); 4]>,
    /// The bound shader objects. Binding a pipeline unbinds them all.
    stages: Stages,
    /// Linked from `stages` when a draw needs it.
    program: Option<Arc<Program>>,
    program_recorded: bool,
    pub vertex_buffers: Tracked<VertexBuffers>,
    pub scissors: Tracked<Scissors>,
    pub index_buffer: IndexBuffer,
    pub capture_buffers: [BufferRange; MAX_STREAMS],
    /// Whether a rendering pass is open.
    pub rendering: bool,
    pub pass: Option<PassInstance>,
}

/// Sets a part of a [`GraphicsBinding`]'s state, unless it has that value: engines set the same ones again for each
/// draw, and a copy of the state needs a new plan. `$key` stands in for a type that cannot be compared.
macro_rules! set_state {
    ($graphics:expr, $($field:ident).+ $([$index:expr])? = $value:expr $(, $key:expr)?) => {{
        let value = $value;
        if !$graphics.has(|state| $($key)?(&state.$($field).+ $([$index])?) == $($key)?(&value)) {
            $graphics.state().$($field).+ $([$index])? = value;
        }
    }};
}
pub(crate) use set_state;

impl GraphicsBinding {
    /// Whether the state already has what a command sets. Remembered states that lack it are forgotten, as binding
    /// their pipeline would bring the old value back.
    pub fn has(&mut self, value: impl Fn(&GraphicsState) -> bool) -> bool {
        self.recent_states.retain(|(_, state)| value(state));
        value(self.state.get())
    }

    pub fn state(&mut self) -> &mut GraphicsState {
        self.recent_states.clear();
        self.state.edit()
    }

    pub fn stages(&mut self) -> &mut Stages {
        (self.program, self.program_recorded) = (None, false);
        &mut self.stages
    }

    pub fn bind_pipeline(&mut self, pipeline: &Arc<GraphicsPipeline>) {
        if self.program.as_ref().map(Arc::as_ptr) != pipeline.program.as_ref().map(Arc::as_ptr) {
            (self.program, self.program_recorded, self.stages) = (pipeline.program.clone(), false, Stages::default());
        }
        if pipeline.fields.contains(StateFields::SCISSORS) && *self.scissors.get() != pipeline.state.scissors {
            *self.scissors.edit() = pipeline.state.scissors;
        }
        if let Some((_, state)) = self.recent_states.iter().find(|(known, _)| Arc::ptr_eq(known, pipeline)) {
            if !Arc::ptr_eq(self.state.get(), state) {
                (self.state.value, self.state.recorded) = (Some(state.clone()), false);
            }
            return;
        }
        self.state.edit().copy_from(&pipeline.state, pipeline.fields);
        self.recent_states.truncate(RECENT_STATES - 1);
        self.recent_states.push((pipeline.clone(), self.state.get().clone()));
    }

    /// Sends each fragment output to the colour attachment of the same number, as at the start of a pass.
    pub fn reset_locations(&mut self) {
        set_state!(self, color_locations = identity_locations());
    }

    /// Notes that other commands have replaced what the executor holds.
    pub fn forget_recorded(&mut self) {
        self.program_recorded = false;
        self.state.recorded = false;
        self.vertex_buffers.forget_recorded();
        self.scissors.forget_recorded();
    }
}

/// Records what has changed since the last draw, and then `draw`.
#[inline(always)]
pub fn record(cmd: &mut CommandBuffer, draw: impl FnOnce() -> Command) {
    if !(cmd.graphics.program_recorded && cmd.graphics.state.recorded) {
        record_pipeline(cmd);
    }
    cmd.record_draw(draw);
}

fn record_pipeline(cmd: &mut CommandBuffer) {
    if !std::mem::replace(&mut cmd.graphics.program_recorded, true) {
        if cmd.graphics.program.is_none() {
            cmd.graphics.program = Program::new(cmd.graphics.stages.iter().flatten().cloned());
            cmd.count_allocation(PROGRAM_BYTES);
        }
        let reach = cmd.graphics.program.as_ref().map(|program| program.reach());
        cmd.bind_point(vk::PipelineBindPoint::GRAPHICS).extend_reach(reach.unwrap_or_default());
        cmd.record(Command::BindProgram(cmd.graphics.program.clone()));
    }
    if std::mem::take(&mut cmd.graphics.state.edited) {
        cmd.count_allocation(size_of::<GraphicsState>());
    }
    if !std::mem::replace(&mut cmd.graphics.state.recorded, true) {
        let state = cmd.graphics.state.get().clone();
        cmd.record(Command::BindState(state));
    }
}
