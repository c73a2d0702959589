//! `OpUndef`, for the `uninit` checker: what an optimiser leaves of a read of a variable that nothing wrote.

use std::rc::Rc;
use std::sync::Arc;

use rspirv::spirv::Op;

use super::Result;
use super::reader::{Id, Instruction};
use super::translator::{Data, Item, Translator};
use super::types::Type;
use crate::diag::Checks;
use crate::ir::{self, probe::Site};

/// A larger undefined value counts as zeros.
const MAX_SCALARS: u64 = 1024;

impl Translator<'_> {
    pub fn note_undefined(&mut self, inst: &Instruction) -> Result<()> {
        let ty = self.result_type(inst)?;
        let is_checked = self.options.checks.contains(Checks::UNINIT) && inst.op == Op::Undef;
        if is_checked && ty.scalars <= MAX_SCALARS && ty.value_scalars().is_ok() {
            self.undefined.insert(inst.word(1)?, ty);
        }
        Ok(())
    }

    /// Translates `inst` with probes for its undefined operands. One `OpUndef` serves every variable of its type, so
    /// each use has probes of its own. A literal that looks like such an id only adds probes that nothing reads.
    #[inline]
    pub fn marking_undefined<T>(
        &mut self,
        inst: &Instruction,
        translate: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if self.undefined.is_empty() {
            return translate(self);
        }
        let undefined = |&id: &Id| Some((id, self.undefined.get(&id)?.clone()));
        let mut operands: Vec<_> = inst.operands.iter().filter_map(undefined).collect();
        operands.sort_by_key(|&(id, _)| id);
        operands.dedup_by_key(|&mut (id, _)| id);
        operands.iter().try_for_each(|(id, ty)| self.mark(*id, ty, self.undefined_name(inst)))?;
        let result = translate(self)?;
        operands.into_iter().try_for_each(|(id, ty)| self.bind(id, Item::Zero(ty)))?;
        Ok(result)
    }

    fn mark(&mut self, id: Id, ty: &Rc<Type>, name: Arc<str>) -> Result<()> {
        let probe = ir::Op::Probe(self.shader.sites.len() as u32);
        self.shader.sites.push(Site::Undefined(name));
        let scalars = self.zeros(ty)?.iter().map(|zero| self.b.op(probe, zero.ty(), &[])).collect();
        self.bind(id, Item::Data(Rc::new(Data { ty: ty.clone(), scalars })))
    }

    /// What an undefined operand of `user` was in the source.
    fn undefined_name(&self, user: &Instruction) -> Arc<str> {
        let name = || match user.op {
            Op::Phi | Op::Select | Op::CompositeInsert => self.variable_name(user.optional(1)?),
            Op::ReturnValue => {
                let function = self.shader.source.model().function_name(None, Some(self.calls.last()?.0));
                Some(format!("result of {function}()").into())
            }
            _ => None,
        };
        name().unwrap_or_else(|| "variable (now an OpUndef)".into())
    }
}
