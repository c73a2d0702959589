//! Instrumentation: rewrites a translated shader so that it prints, checks itself and can be stopped.

mod callback;
mod invocation;
mod printf;
mod timeout;

use std::sync::{Arc, Weak};

use self::callback::Arguments;
use self::invocation::{Grid, Invocations};
use super::{Log, Source, config};
use crate::ir::shader::{Interpolation, Stage, Varying, slot};
use crate::ir::{Builder, Expr, Op, Shader, Type, Values};

/// Replaces `Printf` and `Probe` ops with calls, and adds what the settings ask for. The code made from the result
/// points into `log`, which must outlive it.
pub fn instrument(mut shader: Shader, log: &Arc<Log>) -> Shader {
    let prints = !shader.formats.is_empty();
    if !prints && config().timeout.is_none() {
        return shader;
    }
    let grid = Grid { stage: shader.stage, workgroup_size: shader.workgroup_size };
    let context = Arc::new(Context { log: Arc::downgrade(log), source: shader.source.clone(), grid });
    log.adopt(context.clone());
    let tool = Instrumenter { log, context };
    if prints {
        shader.function = printf::lower(&tool, &shader.function, &shader.formats);
    }
    if config().timeout.is_some() {
        shader.function = timeout::guard_loops(&tool, &shader.function);
    }
    if shader.stage == Stage::Fragment {
        declare_pixel_position(&mut shader.inputs);
    }
    shader
}

fn declare_pixel_position(inputs: &mut Vec<Varying>) {
    for slot in [slot::POSITION, slot::POSITION + 1] {
        if inputs.iter().all(|input| input.slot != slot) {
            inputs.push(Varying {
                slot,
                ty: Type::F32,
                flat: false,
                no_perspective: false,
                position: Interpolation::Center,
            });
        }
    }
    inputs.sort_by_key(|input| input.slot);
}

/// What a shader's callbacks know about it. The log owns them, so they refer to it weakly.
struct Context {
    log: Weak<Log>,
    source: Arc<Source>,
    grid: Grid,
}

/// What every pass here builds with.
struct Instrumenter<'a> {
    log: &'a Arc<Log>,
    context: Arc<Context>,
}

impl Instrumenter<'_> {
    /// Emits a call to `body`, which also learns who the lanes are.
    fn call_with_invocations<'b>(
        &self,
        b: &'b Builder,
        operands: &[Expr<'b>],
        results: u8,
        body: impl Fn(&mut Arguments, &Invocations) + Send + Sync + 'static,
    ) -> Values<'b> {
        let grid = self.context.grid;
        callback::call(b, self.log, &[&grid.emit(b), operands].concat(), results, move |arguments| {
            let invocations = grid.read(arguments);
            body(arguments, &invocations);
        })
    }

    /// Runs `then` on the lanes where `condition` holds. Helper lanes have no effects, so they say nothing.
    fn unless_helper<'b>(&self, b: &'b Builder, condition: Expr<'b>, then: impl FnOnce()) {
        let is_fragment = self.context.grid.stage == Stage::Fragment;
        b.if_then(if is_fragment { condition & !b.op(Op::IsHelper, Type::Bool, &[]) } else { condition }, then);
    }
}
