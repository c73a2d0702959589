//! One invocation for each lane of a block, and the fragment operations around it, in the order that Vulkan gives.

use std::mem::offset_of;

use smallvec::smallvec;

use super::inputs::Inputs;
use super::{Block, Sample};
use crate::ir::shader::slot;
use crate::ir::{AccessFlags, Expr, Op, Shader, Type};
use crate::kernel::graphics::blend;
use crate::kernel::graphics::depth_stencil::{self, Exports, Writes};
use crate::kernel::graphics::key::FragmentKey;
use crate::kernel::graphics::stage::{Outputs, Source, slot_number};
use crate::kernel::graphics::tile::{FragmentCounts, FragmentJob};
use crate::kernel::texel::Components;

/// When the depth and stencil tests run. They move ahead of the shader wherever nothing can tell.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    Early,
    /// After the shader, which is skipped where they are already sure to fail.
    Previewed,
    Late,
}

impl Timing {
    fn choose(shader: &Shader, key: &FragmentKey) -> Self {
        let writes = |slot| shader.outputs.iter().any(|output| output.slot == slot);
        let kills =
            key.alpha_to_coverage || writes(slot::SAMPLE_MASK) || shader.function.contains(|op| op == Op::Demote);
        let tests_write =
            key.depth.is_some_and(|depth| depth.write) || key.stencil.is_some_and(|stencil| stencil.writes());
        if shader.modes.early_fragment_tests {
            Timing::Early
        } else if shader.modes.has_side_effects || writes(slot::FRAG_DEPTH) || writes(slot::STENCIL_REFERENCE) {
            Timing::Late
        } else if !kills || !tests_write {
            Timing::Early
        } else if key.stencil.is_some_and(|stencil| stencil.writes_on_failure()) {
            Timing::Late
        } else {
            Timing::Previewed
        }
    }
}

pub(super) fn run<'b>(block: &Block<'_, 'b>, source: Option<Source>, rasterized: Vec<Sample<'b>>) {
    let (b, key) = (block.b, block.key);
    let Some(source) = source else {
        return count_samples(block, &test(block, &rasterized, Exports::default(), Writes::Allowed));
    };
    let (modes, timing) = (source.shader.modes, Timing::choose(source.shader, key));
    let entering = match timing {
        Timing::Early => test(block, &rasterized, Exports::default(), Writes::Allowed),
        Timing::Previewed => test(block, &rasterized, Exports::default(), Writes::Withheld),
        Timing::Late => rasterized.clone(),
    };
    if modes.early_fragment_tests {
        count_samples(block, &entering);
    }
    let covered = entering.iter().fold(b.bool(false), |any, sample| any | sample.covered);
    let may_be_empty = key.depth.is_some() || key.stencil.is_some() || rasterized.len() < key.samples.into();
    b.if_then(if may_be_empty { covered.any() } else { b.bool(true) }, || {
        count(block, offset_of!(FragmentCounts, invocations), [covered]);
        let visible = if modes.post_depth_coverage { &entering } else { &rasterized };
        let inputs = Inputs { block, varyings: &source.shader.inputs, samples: &rasterized, visible };
        let (outputs, alive) = invoke(source, &inputs, covered);
        let mut samples = reduce_coverage(block, &entering, &outputs, alive);
        if timing != Timing::Early {
            let exports =
                Exports { depth: outputs.get(slot::FRAG_DEPTH), stencil: outputs.get(slot::STENCIL_REFERENCE) };
            samples = test(block, &samples, exports, Writes::Allowed);
        }
        if !modes.early_fragment_tests {
            count_samples(block, &samples);
        }
        write_colors(block, &samples, &outputs);
    });
}

fn test<'b>(block: &Block<'_, 'b>, samples: &[Sample<'b>], exports: Exports<'b>, writes: Writes) -> Vec<Sample<'b>> {
    samples
        .iter()
        .map(|&sample| Sample { covered: depth_stencil::test(block, sample, exports, writes), ..sample })
        .collect()
}

/// Returns the outputs, and the lanes that the shader did not discard.
fn invoke<'b>(source: Source, inputs: &Inputs<'_, 'b>, covered: Expr<'b>) -> (Outputs<'b>, Expr<'b>) {
    let b = covered.b;
    let (outputs, kept) = (Outputs::new(b, source.shader), b.var(b.bool(true)));
    let running = match (source.needs_mask, source.shader.modes.needs_helpers) {
        (false, _) => b.bool(true),
        (true, false) => covered,
        (true, true) => [1, 2].into_iter().fold(covered, |any, bit| any | any.swizzle(|lane| lane ^ bit)),
    };
    b.if_then(running, || {
        source.inline(inputs.block.job(Type::I64, offset_of!(FragmentJob, bindings)), |op, ty, args| {
            Some(match op {
                Op::Input => smallvec![inputs.read(slot_number(args[0]), ty, None)],
                Op::Interpolate(at) => smallvec![inputs.read(slot_number(args[0]), ty, Some((at, &args[1..])))],
                Op::Builtin(builtin) => smallvec![inputs.builtin(builtin, ty)],
                Op::IsHelper => smallvec![!(covered & kept.get())],
                Op::Output => outputs.set(args),
                Op::Demote => {
                    kept.set(b.bool(false));
                    smallvec![]
                }
                _ => return None,
            })
        });
    });
    (outputs, kept.get())
}

/// Applies discard, the shader's sample mask and alpha to coverage.
fn reduce_coverage<'b>(
    block: &Block<'_, 'b>,
    samples: &[Sample<'b>],
    outputs: &Outputs<'b>,
    kept: Expr<'b>,
) -> Vec<Sample<'b>> {
    let mask = outputs.get(slot::SAMPLE_MASK);
    let alpha = outputs.get(slot::at(0, 3)).filter(|alpha| block.key.alpha_to_coverage && alpha.ty().is_float());
    let reduce = |&sample: &Sample<'b>| {
        let in_mask = mask.map(|mask| (mask >> sample.index & 1).differs(0));
        let threshold = (sample.index.signed_to_float(Type::F32) + 0.5) * (1.0 / f32::from(block.key.samples));
        let conditions = in_mask.into_iter().chain(alpha.map(|alpha| alpha.fge(threshold)));
        Sample { covered: conditions.fold(sample.covered & kept, |covered, condition| covered & condition), ..sample }
    };
    samples.iter().map(reduce).collect()
}

fn write_colors<'b>(block: &Block<'_, 'b>, samples: &[Sample<'b>], outputs: &Outputs<'b>) {
    for &key in &block.key.colors {
        let colors = [slot::at(key.location.into(), 0), slot::SECOND_COLOR].map(|first| color(block, outputs, first));
        samples.iter().for_each(|&sample| blend::write(block, key, sample, colors));
    }
}

/// Components that the shader leaves out are those of opaque black.
fn color<'b>(block: &Block<'_, 'b>, outputs: &Outputs<'b>, first_slot: u32) -> Components<'b> {
    let written = [0, 1, 2, 3].map(|component| outputs.get(first_slot + component));
    let ty = written.iter().flatten().next().map_or(Type::F32, |value| value.ty());
    let one = if ty.is_float() { block.b.f32(1.0) } else { block.b.u32(1) };
    let [red, green, blue] = [0, 1, 2].map(|component| written[component].unwrap_or(block.b.zero(ty)));
    let alpha = written[3].filter(|_| !(block.key.alpha_to_one && ty.is_float())).unwrap_or(one);
    [red, green, blue, if block.key.lines.smooth && ty.is_float() { alpha * block.line_coverage() } else { alpha }]
}

fn count_samples<'b>(block: &Block<'_, 'b>, samples: &[Sample<'b>]) {
    count(block, offset_of!(FragmentCounts, samples), samples.iter().map(|sample| sample.covered));
}

fn count<'b>(block: &Block<'_, 'b>, counter: usize, lanes: impl IntoIterator<Item = Expr<'b>>) {
    if block.key.counts {
        let (b, flags) = (block.b, AccessFlags::OWNED | AccessFlags::SAFE);
        let before = b.load(Type::I32, flags, b.arg(1), counter, true);
        b.store(
            flags,
            b.arg(1),
            counter,
            true,
            lanes.into_iter().fold(before, |sum, lanes| sum + lanes.ballot().pop_count()),
        );
    }
}
