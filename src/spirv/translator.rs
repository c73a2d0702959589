//! The state of one translation, and what each id stands for in it.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use rspirv::spirv::{FPFastMathMode, StorageClass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cooperative::Loaded;
use super::error::{malformed, require};
use super::interface::Interfaces;
use super::module::Module;
use super::pointer::Pointer;
use super::reader::{Id, Instruction};
use super::types::Type;
use super::{Result, Specialization, limits};
use crate::diag::Checks;
use crate::ir::{self, Builder, Expr, Label, Shader, Value, Values};

/// The most scalars that arithmetic takes as one operand.
const MATRIX_SCALARS: usize = 16;
/// The memory that each scalar or instruction may add before their number has doubled.
const BYTES_PER_SCALAR: usize = 256;

/// A value, as its scalars in order.
pub struct Data<'b> {
    pub ty: Rc<Type>,
    pub scalars: Values<'b>,
}

impl<'b> Deref for Data<'b> {
    type Target = [Expr<'b>];

    fn deref(&self) -> &[Expr<'b>] {
        &self.scalars
    }
}

/// A descriptor, push-constant or shared variable. It costs nothing until it is used.
pub struct Resource {
    pub id: Id,
    pub class: StorageClass,
    pub pointee: Rc<Type>,
}

#[derive(Clone, Default)]
pub enum Item<'b> {
    #[default]
    Undefined,
    Type(Rc<Type>),
    Data(Rc<Data<'b>>),
    /// A null or undefined value, which may be far too large to spell out.
    Zero(Rc<Type>),
    Pointer(Rc<Pointer<'b>>),
    Resource(Rc<Resource>),
}

/// What is wanted beyond the shader's meaning.
#[derive(Clone, Copy, Default)]
pub struct Options {
    /// Name values after the source, for listings.
    pub names: bool,
    /// Emit probes for the checkers and the debugger.
    pub probes: bool,
    pub checks: Checks,
    pub debugs: bool,
    /// One register holds a value for all lanes, so more values stay in registers.
    pub wide_registers: bool,
}

/// What the limits count.
#[derive(Default)]
pub struct Spent {
    pub instructions: u64,
    /// Spelling out a null value counts too, and that happens wherever an operand is read.
    pub scalars: Cell<u64>,
    pub private_bytes: u64,
    pub nesting: u64,
    /// How large the translation was when the host last had room for it to double.
    size_with_room: Cell<usize>,
}

pub struct Translator<'b> {
    pub b: &'b Builder,
    pub module: &'b Module<'b>,
    pub specialization: &'b Specialization,
    pub options: Options,
    /// Complete but for its function and its interface.
    pub shader: Shader,
    pub interfaces: Interfaces,
    pub spent: Spent,
    /// The functions being inlined, the entry point first, each with the construct that returning leaves.
    pub calls: Vec<(Id, Label)>,
    /// For the debugger: the byte offsets of the calls being inlined.
    pub call_sites: Arc<[u32]>,
    pub shared_offsets: FxHashMap<Id, u32>,
    /// The factors of each product that an addition may fuse with.
    pub products: FxHashMap<Id, [Rc<Data<'b>>; 2]>,
    /// Whether additions may fuse at all.
    pub contracts: bool,
    /// What the entry point allows for every float type, where an instruction does not say.
    pub fast_math: FPFastMathMode,
    /// The descriptors of coherent and volatile images.
    pub volatile_images: FxHashSet<Value>,
    /// From the constant decorated `WorkgroupSize`, which overrides the execution mode.
    pub constant_workgroup_size: Option<[u32; 3]>,
    /// The vectors that were made by repeating one scalar.
    pub splats: FxHashSet<Id>,
    pub loaded: Loaded<'b>,
    /// Loaded pointers, named after where they were kept.
    pub pointer_names: FxHashMap<Id, Arc<str>>,
    /// The type of each `OpUndef` that the `uninit` checker follows.
    pub undefined: FxHashMap<Id, Rc<Type>>,
    items: Vec<Item<'b>>,
}

impl<'b> Translator<'b> {
    pub fn new(
        b: &'b Builder,
        module: &'b Module<'b>,
        specialization: &'b Specialization,
        options: Options,
        shader: Shader,
    ) -> Self {
        Self {
            b,
            module,
            specialization,
            options,
            shader,
            interfaces: Interfaces::default(),
            spent: Spent::default(),
            pointer_names: FxHashMap::default(),
            calls: Vec::new(),
            call_sites: Arc::default(),
            shared_offsets: FxHashMap::default(),
            products: FxHashMap::default(),
            contracts: true,
            fast_math: FPFastMathMode::all(),
            volatile_images: FxHashSet::default(),
            constant_workgroup_size: None,
            splats: FxHashSet::default(),
            loaded: Loaded::default(),
            undefined: FxHashMap::default(),
            items: Vec::new(),
        }
    }

    pub fn finish(self) -> (Shader, Interfaces) {
        (self.shader, self.interfaces)
    }

    pub fn bind(&mut self, id: Id, item: Item<'b>) -> Result<()> {
        require!(id < self.module.id_bound, "%{id} is past the module's id bound");
        if self.items.len() <= id as usize {
            self.items.resize(id as usize + 1, Item::Undefined);
        }
        self.items[id as usize] = item;
        Ok(())
    }

    pub fn item(&self, id: Id) -> Result<&Item<'b>> {
        let item = self.items.get(id as usize).filter(|item| !matches!(item, Item::Undefined));
        item.ok_or_else(|| malformed!("%{id} is not defined here"))
    }

    pub fn ty(&self, id: Id) -> Result<Rc<Type>> {
        match self.item(id)? {
            Item::Type(ty) => Ok(ty.clone()),
            _ => Err(malformed!("%{id} is not a type")),
        }
    }

    pub fn result_type(&self, inst: &Instruction) -> Result<Rc<Type>> {
        self.ty(inst.word(0)?)
    }

    pub fn data(&self, id: Id) -> Result<Rc<Data<'b>>> {
        match self.item(id)? {
            Item::Data(data) => Ok(data.clone()),
            Item::Zero(ty) => Ok(Rc::new(Data { ty: ty.clone(), scalars: self.zeros(ty)? })),
            _ => Err(malformed!("%{id} is not a value")),
        }
    }

    /// The scalars of a value or of a pointer.
    pub fn scalars(&mut self, id: Id) -> Result<Values<'b>> {
        let scalars = match self.item(id)? {
            Item::Pointer(_) | Item::Resource(_) => self.pointer(id)?.to_scalars()?,
            _ => self.data(id)?.scalars.clone(),
        };
        self.spend_scalars(scalars.len())?;
        Ok(scalars)
    }

    pub fn zeros(&self, ty: &Type) -> Result<Values<'b>> {
        let mut zeros = Values::with_capacity(ty.value_scalars()?);
        self.spend_scalars(ty.scalars as usize)?;
        ty.for_each_scalar(&mut |scalar| zeros.push(self.b.zero(scalar)));
        Ok(zeros)
    }

    /// A scalar, vector or matrix whose components pass `test`.
    pub fn numbers(&self, id: Id, test: fn(ir::Type) -> bool) -> Result<Rc<Data<'b>>> {
        let data = self.data(id)?;
        require!(test(data.ty.component()?) && data.len() <= MATRIX_SCALARS, "%{id} has the wrong type");
        Ok(data)
    }

    /// `N` operands from `first` on, all of one type whose components pass `test`.
    pub fn alike<const N: usize>(
        &self,
        inst: &Instruction,
        first: usize,
        test: fn(ir::Type) -> bool,
    ) -> Result<[Rc<Data<'b>>; N]> {
        let leader = self.numbers(inst.word(first)?, test)?;
        let mut operands = std::array::from_fn(|_| leader.clone());
        for (index, operand) in operands.iter_mut().enumerate().skip(1) {
            *operand = self.data(inst.word(first + index)?)?;
            let same = operand.len() == leader.len() && operand.ty.component()? == leader[0].ty();
            require!(same, "the operands have different types");
        }
        Ok(operands)
    }

    pub fn scalar(&self, id: Id, test: fn(ir::Type) -> bool) -> Result<Expr<'b>> {
        let data = self.numbers(id, test)?;
        require!(data.len() == 1, "%{id} is not a scalar");
        Ok(data[0])
    }

    pub fn condition(&self, id: Id) -> Result<Expr<'b>> {
        self.scalar(id, is_bool)
    }

    /// An unsigned integer of any size, as an `I32`.
    pub fn word(&self, id: Id) -> Result<Expr<'b>> {
        Ok(self.scalar(id, ir::Type::is_int)?.uconvert(ir::Type::I32))
    }

    pub fn constant(&self, id: Id) -> Result<u32> {
        let bits = self.scalar(id, ir::Type::is_int)?.as_bits().and_then(|bits| bits.try_into().ok());
        bits.ok_or_else(|| malformed!("%{id} is not a 32-bit constant"))
    }

    /// Gives an instruction its result, which must have the type that the instruction states.
    pub fn define(&mut self, inst: &Instruction, scalars: impl IntoIterator<Item = Expr<'b>>) -> Result<()> {
        let [ty, id] = inst.take()?;
        let data = Data { ty: self.ty(ty)?, scalars: scalars.into_iter().collect() };
        check_type(&data.ty, &data)?;
        self.spend_scalars(data.len())?;
        if let Some(name) = self.options.names.then(|| self.module.decorations.name(id)).flatten() {
            let name = Arc::from(name);
            data.iter().for_each(|&scalar| self.b.name(scalar, &name));
        }
        self.bind(id, Item::Data(Rc::new(data)))
    }

    pub fn spend_scalars(&self, count: usize) -> Result<()> {
        let (spent, operations) = (&self.spent, self.b.function().len());
        spent.scalars.update(|spent| spent + count as u64);
        limits::SCALARS_HANDLED.check(spent.scalars.get())?;
        limits::SCALAR_OPERATIONS.check(operations as u64)?;
        let size = operations + spent.scalars.get() as usize / 4;
        if size > 2 * spent.size_with_room.get() {
            spent.size_with_room.set(size);
            limits::room_for(size * BYTES_PER_SCALAR)?;
        }
        Ok(())
    }

    pub fn spend_instructions(&mut self, count: usize) -> Result<()> {
        self.spent.instructions += count as u64;
        limits::INLINED_INSTRUCTIONS.check(self.spent.instructions)
    }
}

pub fn check_type(ty: &Type, scalars: &[Expr]) -> Result<()> {
    let mut fits = ty.value_scalars()? == scalars.len();
    let mut given = scalars.iter();
    ty.for_each_scalar(&mut |expected| fits &= given.next().is_some_and(|scalar| scalar.ty() == expected));
    require!(fits, "a value does not have type %{}", ty.id);
    Ok(())
}

pub fn is_bool(ty: ir::Type) -> bool {
    ty == ir::Type::Bool
}

pub fn is_any(_: ir::Type) -> bool {
    true
}

/// Runs a step of a recursion whose depth the module decides, on a new stack if this one is nearly used up.
pub fn with_stack<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, step)
}
