//! Sends each instruction to the code that translates it.

use rspirv::spirv::Op;

use super::Result;
use super::capabilities::InstructionSet;
use super::error::{malformed, require, unsupported};
use super::reader::Instruction;
use super::translator::{Item, Translator};
use crate::ir::shader::Stage;
use crate::ir::{self, Location};

impl Translator<'_> {
    /// Runs `translate` with `inst` as the location of its IR and of its errors.
    pub fn located<T>(&mut self, inst: &Instruction, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.b.set_location(Location(inst.offset));
        translate(self).map_err(|error| error.at(inst.offset))
    }

    /// An instruction outside the functions.
    pub fn global(&mut self, inst: &Instruction) -> Result<()> {
        use Op::*;
        match inst.op {
            Nop | Line | NoLine | ExtInst | ExtInstWithForwardRefsKHR => Ok(()),
            Variable => self.global_variable(inst),
            Undef | ConstantNull => self.zero(inst),
            ConstantTrue | ConstantFalse | Constant | SpecConstantTrue | SpecConstantFalse | SpecConstant => {
                self.scalar_constant(inst)
            }
            ConstantComposite
            | SpecConstantComposite
            | ConstantCompositeReplicateEXT
            | SpecConstantCompositeReplicateEXT => self.composite_constant(inst),
            SpecConstantOp => self.constant_operation(inst),
            _ => self.declare_type(inst),
        }
    }

    /// An instruction in the body of a block.
    #[rustfmt::skip]
    pub fn instruction(&mut self, inst: &Instruction) -> Result<()> {
        use Op::*;
        match inst.op {
            Nop | Line | NoLine | AssumeTrueKHR => Ok(()),
            Undef => self.zero(inst),
            FunctionCall => self.call(inst),
            ExtInst | ExtInstWithForwardRefsKHR => self.extended(inst),

            Variable => self.private_variable(inst),
            Load => self.load_instruction(inst),
            Store => self.store_instruction(inst),
            CopyMemory => self.copy_memory(inst),
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => self.access_chain(inst),
            ArrayLength => self.array_length(inst),
            PtrEqual | PtrNotEqual | PtrDiff => self.compare_pointers(inst),

            AtomicLoad | AtomicStore | AtomicExchange | AtomicCompareExchange | AtomicCompareExchangeWeak
            | AtomicIIncrement | AtomicIDecrement | AtomicIAdd | AtomicISub | AtomicSMin | AtomicUMin | AtomicSMax
            | AtomicUMax | AtomicAnd | AtomicOr | AtomicXor | AtomicFAddEXT | AtomicFMinEXT
            | AtomicFMaxEXT => self.atomic(inst),
            ControlBarrier | MemoryBarrier => self.barrier(inst),

            SampledImage | Image => self.image_handle(inst),
            ImageTexelPointer => self.texel_pointer(inst),
            ImageSampleImplicitLod | ImageSampleExplicitLod | ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod
            | ImageSampleProjImplicitLod | ImageSampleProjExplicitLod | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod | ImageGather | ImageDrefGather | ImageQueryLod => self.sample(inst),
            ImageFetch | ImageRead | ImageWrite => self.texel_access(inst),
            ImageQuerySize | ImageQuerySizeLod | ImageQueryLevels | ImageQuerySamples => self.image_query(inst),

            DPdx | DPdy | Fwidth | DPdxFine | DPdyFine | FwidthFine | DPdxCoarse | DPdyCoarse
            | FwidthCoarse => self.derivative(inst),
            DemoteToHelperInvocation | IsHelperInvocationEXT | BeginInvocationInterlockEXT
            | EndInvocationInterlockEXT => self.fragment_instruction(inst),
            EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => self.geometry_instruction(inst),

            CooperativeMatrixLoadKHR | CooperativeMatrixStoreKHR | CooperativeMatrixMulAddKHR
            | CooperativeMatrixLengthKHR => self.cooperative(inst),
            _ if super::group::handles(inst.op) => self.group_operation(inst),
            _ => self.pure(inst),
        }
    }

    /// An instruction that only computes, as those of specialisation constants do.
    #[rustfmt::skip]
    pub fn pure(&mut self, inst: &Instruction) -> Result<()> {
        use Op::*;
        match inst.op {
            CopyObject | ExpectKHR => self.bind(inst.word(1)?, self.item(inst.word(2)?)?.clone()),
            CopyLogical | CompositeConstruct | CompositeConstructReplicateEXT => self.construct(inst),
            CompositeExtract => self.extract(inst),
            CompositeInsert => self.insert(inst),
            VectorShuffle => self.shuffle(inst),
            VectorExtractDynamic | VectorInsertDynamic => self.dynamic_component(inst),
            Select => self.select(inst),
            Any | All => self.any_or_all(inst),

            FAdd | FSub => self.add(inst),
            FDiv => self.divide(inst),
            FMul | VectorTimesScalar | MatrixTimesScalar => self.multiply(inst),
            Dot | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix | OuterProduct => self.matrix_product(inst),
            Transpose => self.transpose(inst),
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => self.extended_arithmetic(inst),
            SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => self.integer_dot(inst),

            ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF | UConvert | SConvert | FConvert => self.convert(inst),
            Bitcast | ConvertPtrToU | ConvertUToPtr => self.bitcast(inst),
            op => {
                let rule = super::arithmetic::rule(op).ok_or_else(|| unsupported!("Op{op:?} here"))?;
                self.componentwise(inst, 2, rule)
            }
        }
    }

    fn zero(&mut self, inst: &Instruction) -> Result<()> {
        self.note_undefined(inst)?;
        self.bind(inst.word(1)?, Item::Zero(self.result_type(inst)?))
    }

    fn extended(&mut self, inst: &Instruction) -> Result<()> {
        let set = inst.word(2)?;
        match self.module.instruction_sets.get(&set).ok_or_else(|| malformed!("%{set} is not an instruction set"))? {
            InstructionSet::Glsl => self.glsl(inst),
            InstructionSet::Printf => self.printf(inst),
            InstructionSet::OpenClDebugInfo | InstructionSet::ShaderDebugInfo | InstructionSet::Ignored => Ok(()),
        }
    }

    pub fn require_stage(&self, stage: Stage) -> Result<()> {
        require!(self.shader.stage == stage, "only a {stage:?} shader may do this");
        Ok(())
    }

    fn fragment_instruction(&mut self, inst: &Instruction) -> Result<()> {
        self.require_stage(Stage::Fragment)?;
        match inst.op {
            Op::IsHelperInvocationEXT => return self.define(inst, [self.is_helper()]),
            Op::DemoteToHelperInvocation => self.b.effect(ir::Op::Demote, &[]),
            _ => self.b.effect(ir::Op::LaneFence, &[]),
        }
        Ok(())
    }

    fn geometry_instruction(&mut self, inst: &Instruction) -> Result<()> {
        self.require_stage(Stage::Geometry)?;
        let stream = inst.optional(0).map_or(Ok(0), |stream| self.constant(stream))?;
        require!(stream < 4, "there is no vertex stream {stream}");
        if matches!(inst.op, Op::EmitVertex | Op::EmitStreamVertex) {
            self.flush_outputs();
            self.b.effect(ir::Op::EmitVertex(stream as u8), &[]);
        } else {
            self.b.effect(ir::Op::EndPrimitive(stream as u8), &[]);
        }
        Ok(())
    }
}
