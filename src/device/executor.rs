//! Runs recorded commands, one after another.

use std::sync::Arc;

use ash::vk;

use super::counting::Counting;
use super::{Command, DrawCount, Grid, IndirectDraw, Recording, wait_until};
use crate::diag::{DebugFlags, Hub, config};
use crate::kernel::image::with_routines;
use crate::render::dispatch::ComputeProgram;
use crate::render::graphics::{
    CaptureBuffers, Counter, Draw, DrawState, GraphicsState, MAX_STREAMS, Program, Renderer, Scissors, VertexBuffers,
};
use crate::resource::{Bindings, BufferRange, Kept};

/// An error is the reason why the device is lost.
type Result<T = ()> = std::result::Result<T, String>;

/// What the `Bind*` commands have set for the work that follows.
#[derive(Default)]
struct Bound<'a> {
    compute: Option<&'a ComputeProgram>,
    program: Option<&'a Arc<Program>>,
    state: Option<&'a Arc<GraphicsState>>,
    bindings: Option<Bindings>,
    vertex_buffers: Option<Kept<VertexBuffers>>,
    scissors: Option<Kept<Scissors>>,
    capture: Option<Arc<CaptureBuffers>>,
}

struct Executor<'a> {
    hub: &'a Hub,
    renderer: &'a mut Renderer,
    /// Whether to stop waiting, because the device is lost or being destroyed.
    abandoned: &'a dyn Fn() -> bool,
    /// Conditional rendering is discarding commands.
    discarding: bool,
    /// Inside a rendering pass, the number of its views.
    pass_views: Option<u32>,
    bound: Bound<'a>,
    queries: Counting<'a>,
}

/// # Safety
/// All the memory and objects that the recordings point at are alive.
pub unsafe fn execute(
    hub: &Hub,
    renderer: &mut Renderer,
    recordings: &[Arc<Recording>],
    abandoned: &dyn Fn() -> bool,
) -> Result {
    hub.begin_submission();
    let (bound, queries) = Default::default();
    let mut executor = Executor { hub, renderer, abandoned, discarding: false, pass_views: None, bound, queries };
    // SAFETY: the caller's guarantee.
    let outcome = with_routines(|| recordings.iter().try_for_each(|recording| unsafe { executor.run_all(recording) }));
    // What a failed command printed still comes out, and a timeout is the better explanation.
    outcome.map_err(|cause| hub.end_command().err().unwrap_or(cause))
}

fn failed(work: &'static str) -> impl Fn(vk::Result) -> String {
    move |error| format!("{work} failed with VK_{error:?}")
}

/// Each method requires that the memory and objects that its commands point at are alive.
#[allow(unsafe_op_in_unsafe_fn)]
impl<'a> Executor<'a> {
    unsafe fn run_all(&mut self, recording: &'a Recording) -> Result {
        recording.commands().iter().try_for_each(|command| self.run(command))
    }

    unsafe fn run(&mut self, command: &'a Command) -> Result {
        match command {
            _ if self.discarding && command.is_conditional() => {}
            Command::BindCompute(program) => self.bound.compute = Some(program),
            Command::Dispatch { bindings, grid } => self.dispatch(*bindings, *grid)?,
            Command::Transfer(transfer) => transfer.run().map_err(failed("a transfer"))?,
            Command::BeginRendering(rendering) => {
                self.renderer.begin(rendering);
                self.pass_views = Some(rendering.view_mask.count_ones().max(1));
            }
            Command::EndRendering => self.end_rendering()?,
            Command::BindProgram(program) => self.bound.program = program.as_ref(),
            Command::BindState(state) => self.bound.state = Some(state),
            Command::BindResources(bindings) => self.bound.bindings = Some(*bindings),
            Command::BindVertexBuffers(buffers) => self.bound.vertex_buffers = Some(*buffers),
            Command::BindScissors(scissors) => self.bound.scissors = Some(*scissors),
            Command::Draw(draw) => self.draw(*draw)?,
            Command::DrawIndirect(indirect) => self.draw_indirect(indirect)?,
            &Command::DrawCaptured { counter, skipped_bytes, stride, first_instance, instance_count } => {
                let count = counter.read::<u32>(0).saturating_sub(skipped_bytes).checked_div(stride).unwrap_or(0);
                self.draw(Draw { count, first_instance, instance_count, ..Default::default() })?;
            }
            &Command::Clear { target, components, rect } => {
                let layers = rect.base_array_layer..rect.base_array_layer.saturating_add(rect.layer_count);
                self.renderer.clear(target, components, rect.rect, layers).map_err(failed("a clear"))?;
            }
            Command::BeginCapture { buffers, counters } => {
                let offsets = counters.map(|counter| counter.read::<u32>(0).into());
                self.bound.capture = Some(Arc::new(CaptureBuffers::new(**buffers, offsets)));
            }
            Command::EndCapture { counters } => self.end_capture(counters)?,
            Command::Barrier => self.flush()?,
            Command::SetEvent(event, set) => event.set((*set).into()),
            Command::WaitEvent(event) => _ = wait_until(None, || event.value() != 0 || (self.abandoned)()),
            Command::ResetQueries { pool, first, count } => pool.reset(*first, *count),
            Command::BeginQuery(query, stream) => self.queries.begin(query, *stream),
            Command::EndQuery(query) | Command::WriteTimestamp(query) => self.queries.end(query, self.pass_views),
            Command::CopyQueries(pool, results) => _ = pool.copy(results),
            Command::SetCondition(condition) => {
                self.discarding = condition.is_some_and(|it| (it.value.read::<u32>(0) != 0) == it.inverted);
            }
            Command::Execute(recording) => self.run_all(recording)?,
        }
        Ok(())
    }

    unsafe fn dispatch(&mut self, bindings: Bindings, grid: Grid) -> Result {
        let program = self.bound.compute.ok_or("a dispatch has no compute shader")?;
        let (base, count) = match grid {
            Grid::Direct { base, count } => (base, count),
            Grid::Indirect(arguments) => ([0; 3], arguments.read(0)),
        };
        program.dispatch(bindings, base, count).map_err(failed("a dispatch"))?;
        for counters in self.queries.counters() {
            let invocations =
                count.iter().fold(program.invocations().into(), |all: u64, &it| all.wrapping_mul(it.into()));
            counters.add(Counter::ComputeInvocations, 0, invocations);
        }
        self.hub.end_command()
    }

    fn draw(&mut self, draw: Draw) -> Result {
        let Bound {
            program: Some(program),
            state: Some(state),
            bindings: Some(bindings),
            vertex_buffers: Some(vertex_buffers),
            scissors: Some(scissors),
            ref capture,
            ..
        } = self.bound
        else {
            return Err("a draw has no vertex shader".into());
        };
        let bound = DrawState {
            program,
            state,
            bindings,
            vertex_buffers,
            scissors,
            counters: self.queries.counters(),
            capture: capture.as_ref(),
        };
        self.renderer.draw(&bound, draw).map_err(failed("a draw"))?;
        if config().debug.contains(DebugFlags::SERIAL) {
            self.flush()?;
            self.hub.end_command()?;
        }
        Ok(())
    }

    unsafe fn draw_indirect(&mut self, &IndirectDraw { indices, arguments, count, stride }: &IndirectDraw) -> Result {
        let count = match count {
            DrawCount::Fixed(count) => count,
            DrawCount::Stored { at, most } => at.read::<u32>(0).min(most),
        };
        (0..count).try_for_each(|draw_index| {
            let at = u64::from(draw_index) * u64::from(stride);
            let [count, instance_count, first, fourth] = arguments.read::<[u32; 4]>(at);
            let (vertex_offset, first_instance) =
                if indices.is_some() { (fourth as i32, arguments.read(at + 16)) } else { (0, fourth) };
            self.draw(Draw { indices, first, count, vertex_offset, first_instance, instance_count, draw_index })
        })
    }

    unsafe fn end_capture(&mut self, counters: &[BufferRange; MAX_STREAMS]) -> Result {
        let Some(capture) = self.bound.capture.take() else { return Ok(()) };
        if counters.iter().any(|counter| counter.size != 0) {
            self.flush()?;
            counters.iter().zip(capture.offsets()).for_each(|(counter, offset)| counter.write(0, offset as u32));
        }
        Ok(())
    }

    fn flush(&mut self) -> Result {
        if self.pass_views.is_some() {
            self.renderer.flush().map_err(failed("rendering"))?;
        }
        Ok(())
    }

    fn end_rendering(&mut self) -> Result {
        self.pass_views = None;
        self.renderer.end().map_err(failed("rendering"))?;
        self.hub.end_command()?;
        self.queries.publish();
        Ok(())
    }
}
