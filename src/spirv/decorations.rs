//! Decorations and names, by id and struct member.

use std::borrow::Cow;

use rspirv::spirv::{Decoration, Op};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::reader::{Id, Instruction};
use super::{Result, limits};

/// What a decoration or a name is attached to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target {
    id: Id,
    member: Option<u32>,
}

impl Target {
    pub fn member(id: Id, member: u32) -> Self {
        Self { id, member: Some(member) }
    }
}

impl From<Id> for Target {
    fn from(id: Id) -> Self {
        Self { id, member: None }
    }
}

/// Decorations with their first operand, which is all that any of Vulkan's has.
type List = SmallVec<[(Decoration, u32); 3]>;

#[derive(Default)]
pub struct Decorations<'m> {
    lists: FxHashMap<Target, List>,
    names: FxHashMap<Target, &'m [u8]>,
    mentioned: FxHashSet<Decoration>,
    copied: u64,
}

impl<'m> Decorations<'m> {
    /// Takes in an annotation or a name, and says whether the instruction was one.
    pub fn record(&mut self, inst: &Instruction<'m>) -> Result<bool> {
        match inst.op {
            Op::Name => _ = self.names.insert(inst.word(0)?.into(), inst.bytes(1)?.0),
            Op::MemberName => _ = self.names.insert(Target::member(inst.word(0)?, inst.word(1)?), inst.bytes(2)?.0),
            Op::Decorate | Op::DecorateId => self.decorate(inst.word(0)?.into(), inst, 1)?,
            Op::MemberDecorate => self.decorate(Target::member(inst.word(0)?, inst.word(1)?), inst, 2)?,
            Op::GroupDecorate => {
                for &id in inst.rest(1) {
                    self.copy_group(inst.word(0)?, id.into())?;
                }
            }
            Op::GroupMemberDecorate => {
                for &[id, member] in inst.rest(1).as_chunks().0 {
                    self.copy_group(inst.word(0)?, Target::member(id, member))?;
                }
            }
            Op::DecorationGroup | Op::DecorateString | Op::MemberDecorateString => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn decorate(&mut self, target: Target, inst: &Instruction, at: usize) -> Result<()> {
        // A decoration that matters comes with a capability, and unknown capabilities are refused.
        if let Some(decoration) = Decoration::from_u32(inst.word(at)?) {
            self.add(target, decoration, inst.optional(at + 1).unwrap_or(0));
        }
        Ok(())
    }

    fn add(&mut self, target: Target, decoration: Decoration, operand: u32) {
        self.mentioned.insert(decoration);
        let list = self.lists.entry(target).or_default();
        if list.iter().all(|&(known, _)| known != decoration) {
            list.push((decoration, operand));
        }
    }

    fn copy_group(&mut self, group: Id, target: Target) -> Result<()> {
        for (decoration, operand) in self.lists.get(&group.into()).cloned().unwrap_or_default() {
            self.add(target, decoration, operand);
            self.copied += 1;
        }
        limits::INLINED_INSTRUCTIONS.check(self.copied)
    }

    pub fn all(&self, target: impl Into<Target>) -> &[(Decoration, u32)] {
        self.lists.get(&target.into()).map_or(&[], |list| list)
    }

    pub fn get(&self, target: impl Into<Target>, decoration: Decoration) -> Option<u32> {
        self.all(target).iter().find(|&&(known, _)| known == decoration).map(|&(_, operand)| operand)
    }

    pub fn has(&self, target: impl Into<Target>, decoration: Decoration) -> bool {
        self.get(target, decoration).is_some()
    }

    pub fn mentions(&self, decoration: Decoration) -> bool {
        self.mentioned.contains(&decoration)
    }

    /// Whether accesses must reach memory each time, for other invocations to see and be seen.
    pub fn is_volatile(&self, target: impl Into<Target>) -> bool {
        self.all(target).iter().any(|(decoration, _)| matches!(decoration, Decoration::Coherent | Decoration::Volatile))
    }

    /// The name that the source gave, unless it is empty.
    pub fn name(&self, target: impl Into<Target>) -> Option<Cow<'m, str>> {
        self.names.get(&target.into()).filter(|name| !name.is_empty()).map(|name| String::from_utf8_lossy(name))
    }
}
