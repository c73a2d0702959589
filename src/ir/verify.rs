//! Checks a function's invariants:
//!
//! - Constructs nest, each `If` has one `Else`, and `Subgroups` do not nest and are left only through their end.
//! - Every arm ends in a jump, or in a construct that nothing breaks to, and nothing follows either.
//! - A jump's target is open, and its arguments match the target's other jumps, results and parameters.
//! - `Param`s and `Result`s directly follow what they belong to.
//! - Operands come before their users and have the types that the op table gives.
//! - After promotion, a value is used only inside the arm that defines it.

use super::{AtomicOp, Function, Label, Op, Signature, Type, Value};

/// Where a value may be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Anywhere later: the form before promotion.
    Loose,
    /// Only in its own arm.
    Scoped,
}

/// The first broken invariant, with the instruction that breaks it.
pub fn verify(function: &Function, form: Form) -> Result<(), String> {
    let mut verifier = Verifier {
        function,
        form,
        open: Vec::new(),
        hidden: vec![false; function.len()],
        visible: Vec::new(),
        reachable: true,
        producer: None,
    };
    for (value, _) in function.iter() {
        verifier
            .check(value)
            .map_err(|fault| format!("{fault}: instruction {}, `{}`", value.index(), function.inst_text(value)))?;
    }
    require(verifier.open.is_empty(), "a construct has no end").map_err(str::to_owned)
}

type Check = Result<(), &'static str>;

fn require(holds: bool, fault: &'static str) -> Check {
    if holds { Ok(()) } else { Err(fault) }
}

struct Open {
    label: Label,
    awaits_else: bool,
    first_break: Option<Value>,
    visible_before: usize,
}

/// What a `Param` or `Result` would belong to here, and the instruction whose operands give their types.
#[derive(Clone, Copy)]
struct Producer {
    value: Value,
    typed_by: Option<Value>,
    has_params: bool,
}

struct Verifier<'f> {
    function: &'f Function,
    form: Form,
    open: Vec<Open>,
    hidden: Vec<bool>,
    visible: Vec<Value>,
    reachable: bool,
    producer: Option<Producer>,
}

impl Verifier<'_> {
    fn check(&mut self, value: Value) -> Check {
        let inst = self.function.inst(value);
        for &arg in self.function.operands(value).iter().filter(|arg| !arg.is_constant()) {
            require(arg < value, "an operand comes after its user")?;
            require(self.form == Form::Loose || !self.hidden[arg.index()], "an operand is used outside its arm")?;
        }
        let types = self.types(value);
        require(!types.contains(&Type::Void), "an operand has no value")?;
        require(self.reachable != matches!(inst.op, Op::Else | Op::End), "an arm does not end at its last jump")?;
        self.check_structure(value, inst.op)?;
        self.visible.push(value);
        require(self.is_well_typed(inst.op, inst.ty, &types), "the types do not fit the op")
    }

    fn types(&self, value: Value) -> Vec<Type> {
        self.function.operands(value).iter().map(|&arg| self.function.ty(arg)).collect()
    }

    fn check_structure(&mut self, value: Value, op: Op) -> Check {
        if let Op::Param(number) | Op::Result(number) = op {
            return self.check_projection(value, number as usize, matches!(op, Op::Param(_)));
        }
        self.producer = match op {
            Op::Loop => Some(Producer { value, typed_by: Some(value), has_params: true }),
            Op::Subgroups(_) => Some(Producer { value, typed_by: Some(value), has_params: true }),
            Op::Call(_) | Op::ImageRead(_) | Op::ImageWrite(_) => {
                Some(Producer { value, typed_by: None, has_params: false })
            }
            _ => None,
        };
        match op {
            Op::Else | Op::End => self.close_arm(op),
            Op::Break(label) | Op::Continue(label) => self.check_jump(value, label),
            _ if op.opens_construct() => {
                require(!matches!(op, Op::Subgroups(_)) || self.subgroups().is_none(), "subgroups nest")?;
                let (label, visible_before) = (Label(value), self.visible.len());
                self.open.push(Open { label, awaits_else: op == Op::If, first_break: None, visible_before });
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn subgroups(&self) -> Option<Label> {
        self.open.iter().map(|open| open.label).find(|label| matches!(self.function.inst(label.0).op, Op::Subgroups(_)))
    }

    fn check_projection(&self, value: Value, number: usize, is_param: bool) -> Check {
        let producer = self.producer.ok_or("a parameter or result stands alone")?;
        let belongs = self.function.args(value) == [producer.value] && producer.has_params == is_param;
        require(belongs, "a parameter or result follows something else")?;
        let Some(typed_by) = producer.typed_by else { return Ok(()) };
        let given = self.function.args(typed_by).get(number).map(|&arg| self.function.ty(arg));
        require(given == Some(self.function.ty(value)), "a parameter or result is not given a value of its type")
    }

    fn close_arm(&mut self, marker: Op) -> Check {
        let top = self.open.last_mut().ok_or("no construct is open")?;
        require(std::mem::take(&mut top.awaits_else) == (marker == Op::Else), "an if needs exactly one else")?;
        for value in self.visible.drain(top.visible_before..) {
            self.hidden[value.index()] = true;
        }
        self.reachable = marker == Op::Else || top.first_break.is_some();
        if marker == Op::End {
            self.producer = Some(Producer { value: top.label.0, typed_by: top.first_break, has_params: false });
            self.open.pop();
        }
        Ok(())
    }

    fn check_jump(&mut self, jump: Value, label: Label) -> Check {
        self.reachable = false;
        let position = self.open.binary_search_by_key(&label, |open| open.label).or(Err("the target is not open"))?;
        require(self.subgroups().is_none_or(|subgroups| subgroups <= label), "a jump leaves subgroups")?;
        let model = match (self.function.inst(jump).op, self.function.inst(label.0).op) {
            (Op::Continue(_), Op::Loop) => label.0,
            (Op::Continue(_), _) => return Err("the target is not a loop"),
            (_, Op::Subgroups(_)) if !self.function.args(jump).is_empty() => return Err("subgroups have no results"),
            _ => *self.open[position].first_break.get_or_insert(jump),
        };
        require(self.types(jump) == self.types(model), "the arguments do not match the target")
    }

    fn is_well_typed(&self, op: Op, ty: Type, args: &[Type]) -> bool {
        let all = |count: u8| args.len() == usize::from(count) && args.iter().all(|&arg| arg == ty);
        match (op.info().signature, args) {
            (Signature::Int(count), _) => ty.is_int() && all(count),
            (Signature::Bits(count), _) => (ty.is_int() || ty == Type::Bool) && all(count),
            (Signature::Float(count), _) => ty.is_float() && all(count),
            (Signature::Word(count), _) => ty == Type::I32 && all(count),
            (Signature::Shift, _) => ty.is_int() && args == [ty, Type::I32],
            (Signature::IntCompare, &[x, y]) => ty == Type::Bool && x == y && x.is_int(),
            (Signature::FloatCompare, &[x, y]) => ty == Type::Bool && x == y && x.is_float(),
            (Signature::Convert, &[from]) => converts(op, from, ty),
            (Signature::Other, _) => self.other_is_well_typed(op, ty, args),
            _ => false,
        }
    }

    fn other_is_well_typed(&self, op: Op, ty: Type, args: &[Type]) -> bool {
        use Type::{Bool, F32, I32, I64, Void};
        let is = |result: Type, operands: &[Type]| ty == result && args == operands;
        let element = |local: super::Local| self.function.locals.get(local.0 as usize).map(|local| local.ty);
        let fits = |bytes: u8, value: Type| if bytes < 4 { value == I32 } else { value.bytes() == u32::from(bytes) };
        match op {
            Op::Block | Op::Else | Op::End | Op::Fence | Op::LaneFence | Op::Barrier | Op::Demote => is(Void, &[]),
            Op::If => is(Void, &[Bool]),
            Op::Subgroups(_) => is(Void, &[I32]),
            Op::Select => args == [Bool, ty, ty],
            Op::Lane => is(I32, &[]),
            Op::Swizzle(_) | Op::ReadFirst => args == [ty],
            Op::Shuffle => args == [ty, I32],
            Op::Active | Op::IsHelper => is(Bool, &[]),
            Op::Ballot => is(I32, &[Bool]),
            Op::Arg(number) => number < 3 && is(I64, &[]),
            Op::Scratch(_) | Op::PushConstants | Op::Shared => is(I64, &[]),
            Op::Lookup(table) => {
                (table.0 as usize) < self.function.tables.len() && (is(I32, &[I32]) || is(F32, &[I32]))
            }
            Op::Get(local) => element(local).is_some_and(|element| is(element, &[I32])),
            Op::Set(local) => element(local).is_some_and(|element| is(Void, &[I32, element])),
            Op::Clear(local) => element(local).is_some() && is(Void, &[]),
            Op::Load(access) => fits(access.bytes, ty) && args == [I64, I32, Bool],
            Op::Store(access) => matches!(args, &[I64, I32, Bool, value] if fits(access.bytes, value)) && ty == Void,
            Op::Atomic(AtomicOp::CompareExchange, access) => fits(access.bytes, ty) && args == [I64, I32, Bool, ty, ty],
            Op::Atomic(_, access) => fits(access.bytes, ty) && args == [I64, I32, Bool, ty],
            Op::Call(_) => args.starts_with(&[I64, I64]),
            Op::Input | Op::ReadOutput => args == [I32, I32],
            Op::Output => matches!(args, [I32, I32, I32 | F32]),
            Op::Descriptor(_) | Op::BufferBase(_) => is(I64, &[I32]),
            Op::BufferSize(_) => is(I32, &[I32]),
            _ => true,
        }
    }
}

/// Whether a conversion op takes `from` to `to`.
pub fn converts(op: Op, from: Type, to: Type) -> bool {
    let is_wide = |ty: Type| matches!(ty, Type::I32 | Type::I64);
    match op {
        Op::UConvert => from.is_int() && to.is_int() && from != to,
        Op::SConvert => from.is_int() && to.is_int() && from < to,
        Op::FConvert => from.is_float() && to.is_float() && from != to,
        Op::FToS | Op::FToU => from.is_float() && is_wide(to),
        Op::SToF | Op::UToF => is_wide(from) && to.is_float(),
        Op::Bitcast => from != to && from.as_int() == to.as_int(),
        Op::RawBits => from.is_float() && to == from.as_int(),
        Op::HalfToFloat => (from, to) == (Type::I32, Type::F32),
        Op::FloatToHalf => (from, to) == (Type::F32, Type::I32),
        _ => false,
    }
}
