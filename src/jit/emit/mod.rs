//! Walks a function once and emits CLIF for sixteen lanes.
#![forbid(unsafe_code)]

mod atomic;
mod barrier;
mod call;
mod cell;
mod control;
mod crosslane;
mod gather;
mod guard;
mod lanewise;
mod load;
mod logic;
mod rows;
mod runs;
mod scalar;
mod scatter;
mod store;
mod table;
mod values;

use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::analysis::access::{self, Group};
use super::analysis::nan::Nans;
use super::analysis::spacing::Spacings;
use super::analysis::uses::Uses;
use super::simd::{Address, Simd};
use super::target::Target;
use super::widen::carrier::Annotations;
use super::{CALLEE_SCRATCH_BYTES, Error, Note};
use crate::ir::variance::{Point, Variance};
use crate::ir::{Effect, Function, Op, Value};

/// Machine values: the registers of a vector, or the scalars of its rows.
type Regs = SmallVec<[clif::Value; 4]>;

pub struct Emitted {
    pub function: clif::Function,
    pub annotations: Annotations,
    pub scratch_bytes: usize,
    pub own_scratch_bytes: usize,
    pub notes: Vec<Note>,
}

/// Scratch memory holds, in order: the function's own, rows for moving lanes through memory, room for callees, and the
/// subgroups' frames.
struct ScratchLayout {
    rows: i32,
    callee: i32,
    frames: i32,
    end: usize,
}

impl ScratchLayout {
    fn new(function: &Function) -> Result<Self, Error> {
        let calls = function.iter().filter(|(_, inst)| matches!(inst.op, Op::Call(_)));
        let call_bytes = calls.map(|(call, _)| call::row_bytes(function, call)).max();
        let row_bytes = rows::ROW_BYTES + call_bytes.unwrap_or(0).max(rows::RESERVED_BYTES);
        let rows = scratch_offset(function.scratch_bytes as usize)?;
        let callee = scratch_offset(rows as usize + row_bytes as usize)?;
        let frames = scratch_offset(callee as usize + call_bytes.map_or(0, |_| CALLEE_SCRATCH_BYTES))?;
        Ok(Self { rows, callee, frames, end: frames as usize })
    }
}

/// Code reaches into scratch memory with signed 32-bit offsets.
fn scratch_offset(bytes: usize) -> Result<i32, Error> {
    let refusal = "the private and shared variables of a workgroup need more than 2 GiB";
    i32::try_from(bytes).map_err(|_| Error::Unsupported(refusal.into()))
}

struct Emitter<'a> {
    s: Simd<'a>,
    function: &'a Function,
    variance: &'a Variance<'a>,
    uses: &'a Uses,
    nans: Nans<'a>,
    /// Without and with unit strides.
    spacings: [Spacings<'a>; 2],
    /// Running total of what it costs to run instructions for no lane.
    idle_cost: Vec<u64>,
    /// The scratch address, then the three arguments.
    arguments: Regs,
    scratch: ScratchLayout,
    /// The instruction being emitted.
    at: Value,
    definitions: values::Definitions,
    /// The active lanes; `None` if all are.
    mask: Option<Regs>,
    open: Vec<control::Open<'a>>,
    flow: Flow,
    spare_variables: cell::SpareVariables,
    frames: Option<barrier::Frames>,
    /// For each ballot, a cheaper scalar that is zero when it is.
    any_of_ballot: FxHashMap<clif::Value, clif::Value>,
    notes: Vec<Note>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Running,
    /// The jump is not emitted yet, since the point may come next.
    Leaving(Point),
    Ended,
}

fn entry_signature(call_conv: cranelift_codegen::isa::CallConv) -> clif::Signature {
    clif::Signature { params: vec![AbiParam::new(I64); 4], returns: Vec::new(), call_conv }
}

pub fn emit(function: &Function, variance: &Variance, target: &Target) -> Result<Emitted, Error> {
    let groups = access::groups(function, variance);
    let uses = Uses::new(function, variance, &groups);
    let mut clif =
        clif::Function::with_name_signature(Default::default(), entry_signature(target.isa.default_call_conv()));
    let mut context = FunctionBuilderContext::new();
    let mut b = FunctionBuilder::new(&mut clif, &mut context);
    let entry = b.create_block();
    b.append_block_params_for_function_params(entry);
    b.switch_to_block(entry);
    b.seal_block(entry);
    let mut emitter = Emitter {
        arguments: b.block_params(entry).into(),
        s: Simd::new(b, target.width),
        function,
        variance,
        uses: &uses,
        nans: Nans::new(function, &uses.partners),
        spacings: [false, true].map(|has_unit_strides| Spacings::new(function, variance, has_unit_strides)),
        idle_cost: control::idle_costs(function, variance),
        scratch: ScratchLayout::new(function)?,
        at: Value::inst(0),
        definitions: values::Definitions::new(function.len()),
        mask: None,
        open: Vec::new(),
        flow: Flow::Running,
        spare_variables: Default::default(),
        frames: None,
        any_of_ballot: FxHashMap::default(),
        notes: Vec::new(),
    };
    emitter.body(&groups)?;
    let Emitter { s: Simd { b, annotations, .. }, scratch, notes, .. } = emitter;
    scratch_offset(scratch.end)?;
    b.finalize(target.isa.frontend_config());
    let own_scratch_bytes = if scratch.end > scratch.frames as usize { scratch.end } else { scratch.callee as usize };
    Ok(Emitted { function: clif, annotations, scratch_bytes: scratch.end, own_scratch_bytes, notes })
}

impl Emitter<'_> {
    fn body(&mut self, groups: &FxHashMap<Value, Group>) -> Result<(), Error> {
        let mut position = 0;
        while position < self.function.len() {
            let is_arithmetic = |index: &usize| self.function.inst(Value::inst(*index)).op.is_lanewise();
            let run = (position..self.function.len()).take_while(is_arithmetic).count();
            if !matches!(self.function.inst(Value::inst(position)).op, Op::Else | Op::End | Op::Nop) {
                self.ensure_block();
            }
            if run > 0 {
                self.arithmetic_run(position..position + run);
            } else {
                self.instruction(Value::inst(position), groups)?;
            }
            position += run.max(1);
        }
        if self.flow == Flow::Running {
            self.s.b.ins().return_(&[]);
        }
        Ok(())
    }

    /// Moves to an instruction, and says whether it needs code.
    fn visit(&mut self, value: Value) -> bool {
        let inst = self.function.inst(value);
        self.at = value;
        self.s.set_location(inst.location);
        (self.uses[value].count > 0 || inst.op.effect() != Effect::Pure) && self.variance.lanes(value).is_none()
    }

    fn instruction(&mut self, value: Value, groups: &FxHashMap<Value, Group>) -> Result<(), Error> {
        let (op, args) = (self.function.inst(value).op, self.function.args(value));
        let needed = self.visit(value);
        match (op, groups.get(&value)) {
            (Op::Load(_), Some(group)) => self.load(group),
            (Op::Store(_), Some(group)) => self.store(group),
            (Op::Atomic(op, _), Some(group)) => self.atomic(op, group),
            _ if !needed => {}
            (Op::Load(_) | Op::Store(_) | Op::Nop | Op::Param(_) | Op::Result(_) | Op::LaneFence, _) => {}
            (Op::Block | Op::If | Op::Loop | Op::Subgroups(_), _) => self.open_construct(value),
            (Op::Else, _) => self.begin_else(),
            (Op::End, _) => self.end_construct(),
            (Op::Break(_) | Op::Continue(_), _) => self.jump(op, args),
            (Op::Barrier, _) => self.barrier(),
            (Op::Fence, _) => _ = self.s.b.ins().fence(),
            (Op::Call(_), _) => self.call(value),
            (Op::Arg(number), _) => self.define_one(value, self.arguments[1 + usize::from(number)]),
            (Op::Scratch(offset), _) => {
                let address = self.s.pointer(self.scratch_at(offset as i32));
                self.define_one(value, address);
            }
            (Op::Swizzle(_) | Op::Shuffle | Op::Active | Op::Ballot | Op::ReadFirst, _) => {
                self.across_lanes(value, op, args)
            }
            _ => return Err(Error::Unsupported(format!("`{}` was not lowered", op.info().name))),
        }
        Ok(())
    }

    fn scratch_at(&self, offset: i32) -> Address {
        Address { base: self.arguments[0], offset }
    }

    fn parts(&self) -> usize {
        self.s.width.parts()
    }

    fn each_part(&mut self, mut register: impl FnMut(&mut Self, usize) -> clif::Value) -> Regs {
        (0..self.parts()).map(|part| register(self, part)).collect()
    }

    fn note(&mut self, note: fn(crate::ir::Location) -> Note) {
        self.notes.push(note(self.s.location()));
    }

    /// Continues in a new block if the scalar `condition` holds.
    fn unless_goto(&mut self, condition: clif::Value, otherwise: clif::Block) {
        let next = self.s.b.create_block();
        self.s.b.ins().brif(condition, next, &[], otherwise, &[]);
        self.enter(next);
    }

    /// For a block whose predecessors are all known.
    fn enter(&mut self, block: clif::Block) {
        self.s.b.switch_to_block(block);
        self.s.b.seal_block(block);
        self.flow = Flow::Running;
    }

    /// Code that the IR can reach may still follow a place that the machine cannot.
    fn ensure_block(&mut self) {
        if self.flow == Flow::Ended {
            let unreachable = self.s.b.create_block();
            self.enter(unreachable);
        }
    }
}
