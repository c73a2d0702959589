//! An entry point as a whole: its execution modes, the module's globals, and its body.

use std::collections::BTreeMap;
use std::sync::Arc;

use rspirv::spirv::{Decoration, ExecutionMode, FPFastMathMode};

use super::error::{require, unsupported};
use super::module::{EntryPoint, Module};
use super::reader::Instruction;
use super::translator::{Options, Translator};
use super::types::{Kind, Type};
use super::{Result, Specialization, limits};
use crate::diag::Source;
use crate::ir::shader::{Modes, Primitive, Spacing, Stage, Varying};
use crate::ir::{Builder, Function, Location, Shader};

pub struct Request<'a> {
    pub module: &'a Module<'a>,
    pub entry: &'a EntryPoint<'a>,
    pub stage: Stage,
    pub specialization: &'a Specialization,
    pub source: &'a Arc<Source>,
    pub options: Options,
}

impl Request<'_> {
    pub fn translate(&self) -> Result<Shader> {
        let (shader, complete) = self.attempt(&[])?;
        // In a loop, a geometry shader may write an output further down than the vertex that carries it.
        if complete { Ok(shader) } else { Ok(self.attempt(&shader.outputs)?.0) }
    }

    /// Also says whether every flush of the outputs had them all.
    fn attempt(&self, known_outputs: &[Varying]) -> Result<(Shader, bool)> {
        // `pow`, `min` and `max` depend on which operands are constants, so no debug flag may change what folds here.
        let b = Builder::with(true, true);
        let mut translator = Translator::new(&b, self.module, self.specialization, self.options, self.empty_shader());
        translator.interfaces.listed.extend(self.entry.interface);
        translator.interfaces.written = known_outputs.iter().map(|&output| (output.slot, output)).collect();
        translator.entry_point(self.entry)?;
        let (mut shader, interfaces) = translator.finish();
        let complete = interfaces.first_flush.is_none_or(|flushed| flushed == interfaces.written.len());
        let in_order = |slots: BTreeMap<u32, Varying>| slots.into_values().collect();
        (shader.inputs, shader.outputs) = (in_order(interfaces.read), in_order(interfaces.written));
        shader.function = b.finish();
        Ok((shader, complete))
    }

    fn empty_shader(&self) -> Shader {
        Shader {
            stage: self.stage,
            function: Function::default(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            workgroup_size: [1; 3],
            shared_bytes: 0,
            modes: Modes { invocations: 1, ..Modes::default() },
            captures: Vec::new(),
            capture_strides: [0; 4],
            formats: Vec::new(),
            sites: Vec::new(),
            source: self.source.clone(),
        }
    }
}

impl Translator<'_> {
    fn entry_point(&mut self, entry: &EntryPoint) -> Result<()> {
        let module = self.module;
        // Two shaders must compute an invariant output alike, however differently their compilers arranged it.
        self.contracts = !module.decorations.mentions(Decoration::Invariant);
        for inst in &module.globals {
            self.located(inst, |this| this.global(inst))?;
        }
        let mut captures = false;
        for inst in module.execution_modes.iter().filter(|inst| inst.optional(0) == Some(entry.function)) {
            self.located(inst, |this| this.execution_mode(inst))?;
            captures |= inst.optional(1) == Some(ExecutionMode::Xfb as u32);
        }
        self.shader.captures.retain(|_| captures);
        self.settle_workgroup_size()?;
        self.trace_globals(entry.function);
        self.inline(entry.function, &Type::new(0, Kind::Nothing))?;
        self.b.set_location(Location::default());
        if self.shader.stage != Stage::Geometry {
            self.flush_outputs();
        }
        Ok(())
    }

    fn settle_workgroup_size(&mut self) -> Result<()> {
        let size = self.constant_workgroup_size.filter(|_| self.shader.stage == Stage::Compute);
        self.shader.workgroup_size = size.unwrap_or(self.shader.workgroup_size);
        let invocations = self.shader.workgroup_size.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
        require!(invocations > 0, "the workgroup is empty");
        limits::WORKGROUP_INVOCATIONS.check(invocations)
    }

    fn execution_mode(&mut self, inst: &Instruction) -> Result<()> {
        use ExecutionMode::*;
        let mode = inst.enumerant(1, ExecutionMode::from_u32)?;
        if let LocalSize | LocalSizeId = mode {
            let [_, _, x, y, z] = inst.take()?;
            let size = |operand| if mode == LocalSize { Ok(operand) } else { self.constant(operand) };
            self.shader.workgroup_size = [size(x)?, size(y)?, size(z)?];
            return Ok(());
        }
        let modes = &mut self.shader.modes;
        match mode {
            EarlyFragmentTests => modes.early_fragment_tests = true,
            PostDepthCoverage => modes.post_depth_coverage = true,
            RequireFullQuadsKHR => modes.needs_helpers = true,
            DerivativeGroupQuadsKHR => modes.derivative_quads = true,
            InputPoints => modes.input = Some(Primitive::Points),
            InputLines => modes.input = Some(Primitive::Lines),
            InputLinesAdjacency => modes.input = Some(Primitive::LinesAdjacency),
            Triangles => modes.input = Some(Primitive::Triangles),
            InputTrianglesAdjacency => modes.input = Some(Primitive::TrianglesAdjacency),
            Quads => modes.input = Some(Primitive::Quads),
            Isolines => modes.input = Some(Primitive::Isolines),
            OutputPoints => modes.output = Some(Primitive::Points),
            OutputLineStrip => modes.output = Some(Primitive::Lines),
            OutputTriangleStrip => modes.output = Some(Primitive::Triangles),
            OutputVertices => modes.output_vertices = inst.word(2)?,
            Invocations => modes.invocations = inst.word(2)?.max(1),
            SpacingEqual => modes.spacing = Some(Spacing::Equal),
            SpacingFractionalEven => modes.spacing = Some(Spacing::FractionalEven),
            SpacingFractionalOdd => modes.spacing = Some(Spacing::FractionalOdd),
            VertexOrderCw | VertexOrderCcw => modes.clockwise = Some(mode == VertexOrderCw),
            PointMode => modes.point_mode = true,
            FPFastMathDefault => self.fast_math &= FPFastMathMode::from_bits_retain(self.constant(inst.word(3)?)?),
            // Hints, and promises that every shader here is given anyway.
            OriginUpperLeft | DepthReplacing | DepthGreater | DepthLess | DepthUnchanged | StencilRefReplacingEXT => {}
            Xfb | LocalSizeHint | LocalSizeHintId | DerivativeGroupLinearKHR | QuadDerivativesKHR => {}
            DenormPreserve | SignedZeroInfNanPreserve | RoundingModeRTE => {}
            SubgroupUniformControlFlowKHR | MaximallyReconvergesKHR => {}
            // The fragments of a pixel always have their side effects one after another, in order.
            PixelInterlockOrderedEXT | PixelInterlockUnorderedEXT => {}
            SampleInterlockOrderedEXT | SampleInterlockUnorderedEXT => {}
            _ => return Err(unsupported!("execution mode {mode:?}")),
        }
        Ok(())
    }
}
