//! Answers a load from an earlier load or store of the same place, where nothing can have written it since.

use rustc_hash::FxHashMap;

use crate::ir::{Access, AccessFlags, Builder, Effect, Expr, Function, Label, Nesting, Op, Replay, Type, Value};

bitflags::bitflags! {
    /// The kinds of memory, which never overlap.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Regions: u8 {
        const OWNED = 1;
        const COMMON = 2;
    }
}

impl Regions {
    pub fn of(access: Access) -> Self {
        if access.flags.contains(AccessFlags::CONSTANT) {
            Self::empty()
        } else if access.flags.contains(AccessFlags::OWNED) {
            Self::OWNED
        } else {
            Self::COMMON
        }
    }

    /// Where an op can change what a later load sees.
    fn changed_by(op: Op) -> Self {
        match op {
            Op::Set(_) | Op::Clear(_) => Self::empty(),
            Op::Store(access) if !access.flags.contains(AccessFlags::VOLATILE) => Self::of(access),
            _ if op.effect() == Effect::Write => Self::all(),
            _ => Self::empty(),
        }
    }

    /// By arm: what it, with the constructs in it, can change.
    pub fn changed_in_arms(function: &Function, nesting: &Nesting) -> Vec<Self> {
        let mut changed = vec![Self::empty(); nesting.arms().len()];
        for (value, inst) in function.iter() {
            changed[nesting.arm_of(value).index()] |= Self::changed_by(inst.op);
        }
        for (id, arm) in nesting.arms().rev() {
            changed[arm.parent.index()] = changed[arm.parent.index()] | changed[id.index()];
        }
        changed
    }
}

pub fn run(function: &Function, nesting: &Nesting, b: &Builder) -> bool {
    if !function.contains(|op| matches!(op, Op::Load(_)) && op.effect() == Effect::Read) {
        return false;
    }
    let changed_in_arms = Regions::changed_in_arms(function, nesting);
    let mut replay = Replay::new(function, b);
    let mut known = Known { nesting, places: FxHashMap::default(), owned_since: 0, common_since: 0 };
    for (value, inst) in function.iter() {
        let args = replay.args(value);
        replay.locate(value);
        let repeats = matches!(inst.op, Op::Loop | Op::Subgroups(_));
        let changed = if repeats {
            changed_in_arms[nesting.first_arm(Label(value)).index()]
        } else {
            Regions::changed_by(inst.op)
        };
        known.forget(changed, value);
        match inst.op {
            Op::Load(access) if inst.op.effect() == Effect::Read => match known.read(access, &args, value) {
                Some(content) => replay.define(value, content.loaded_as(inst.ty, access, args[2])),
                None => {
                    replay.copy_with(value, &args);
                    known.note(access, &args, Content { by: value, value: replay.value(value), is_stored: false });
                }
            },
            Op::Store(access) if !access.flags.contains(AccessFlags::VOLATILE) => {
                replay.copy_with(value, &args);
                known.note(access, &args, Content { by: value, value: args[3], is_stored: true });
            }
            _ => replay.copy_with(value, &args),
        }
    }
    true
}

#[derive(Clone, Copy)]
struct Content<'b> {
    /// The access, in the source.
    by: Value,
    value: Expr<'b>,
    is_stored: bool,
}

impl<'b> Content<'b> {
    fn loaded_as(self, ty: Type, access: Access, guard: Expr<'b>) -> Expr<'b> {
        let value = self.value.bitcast(ty);
        if !self.is_stored {
            return value;
        }
        let value = if access.bytes < 4 { value & ((1u32 << (8 * access.bytes)) - 1) } else { value };
        guard.select(value, value.b.zero(ty))
    }
}

struct Known<'s, 'b> {
    nesting: &'s Nesting,
    /// By size, base, offset and guard.
    places: FxHashMap<(u8, [Value; 3]), Content<'b>>,
    /// The last instructions that can have changed each region.
    owned_since: usize,
    common_since: usize,
}

impl<'b> Known<'_, 'b> {
    fn place(access: Access, args: &[Expr<'b>]) -> (u8, [Value; 3]) {
        (access.bytes, std::array::from_fn(|position| args[position].value))
    }

    fn forget(&mut self, changed: Regions, at: Value) {
        if changed.contains(Regions::OWNED) {
            self.owned_since = at.index();
        }
        if changed.contains(Regions::COMMON) {
            self.common_since = at.index();
        }
    }

    fn note(&mut self, access: Access, args: &[Expr<'b>], content: Content<'b>) {
        self.places.insert(Self::place(access, args), content);
    }

    fn read(&self, access: Access, args: &[Expr<'b>], load: Value) -> Option<Content<'b>> {
        let since = match Regions::of(access) {
            Regions::OWNED => self.owned_since,
            Regions::COMMON => self.common_since,
            _ => 0,
        };
        let content = *self.places.get(&Self::place(access, args))?;
        (content.by.index() >= since && self.nesting.is_visible(content.by, load)).then_some(content)
    }
}
