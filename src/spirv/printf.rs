//! The NonSemantic.DebugPrintf instruction set. The format is only read when a record is printed.

use super::Result;
use super::error::malformed;
use super::reader::Instruction;
use super::translator::Translator;
use crate::ir::Op;
use crate::ir::shader::{PrintArgument, PrintFormat};

const DEBUG_PRINTF: u32 = 1;

impl Translator<'_> {
    pub fn printf(&mut self, inst: &Instruction) -> Result<()> {
        if inst.word(3)? != DEBUG_PRINTF {
            return Ok(());
        }
        let text = self.module.strings.get(&inst.word(4)?).ok_or_else(|| malformed!("the format is not a string"))?;
        self.spend_scalars(text.len())?;
        let (mut arguments, mut operands) = (Vec::new(), Vec::new());
        for &id in inst.rest(5) {
            let mut scalars = self.scalars(id)?;
            let Some(ty) = scalars.first().map(|first| first.ty()) else { continue };
            scalars.truncate(scalars.iter().take(4).take_while(|scalar| scalar.ty() == ty).count());
            let signed = self.data(id).is_ok_and(|data| data.ty.is_signed());
            arguments.push(PrintArgument { ty, signed, components: scalars.len() as u32 });
            operands.extend(scalars);
        }
        let number = self.shader.formats.len() as u32;
        self.shader.formats.push(PrintFormat { text: String::from_utf8_lossy(text).into_owned(), arguments });
        self.shader.modes.has_side_effects = true;
        self.b.if_then(!self.is_helper(), || self.b.effect(Op::Printf(number), &operands));
        Ok(())
    }
}
