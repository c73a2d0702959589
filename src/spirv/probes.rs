//! The probes from which the checkers work.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as SpirvOp};

use super::Result;
use super::capabilities::InstructionSet;
use super::pointer::{DescriptorPlace, Place, Pointer};
use super::reader::{Id, Instruction};
use super::translator::{Item, Translator};
use crate::diag::Checks;
use crate::ir::probe::{AccessKind, AccessSite, ArithmeticSite, Site, Space};
use crate::ir::shader::DescriptorKind;
use crate::ir::{Expr, Op, Type};

impl<'b> Translator<'b> {
    /// Gives true if there is no probe.
    fn probe_typed(&mut self, ty: Type, site: impl FnOnce() -> Site, operands: &[Expr<'b>]) -> Expr<'b> {
        if !self.options.probes || !self.b.is_reachable() {
            return self.b.bool(true);
        }
        self.shader.sites.push(site());
        self.b.op(Op::Probe(self.shader.sites.len() as u32 - 1), ty, operands)
    }

    pub fn probe(&mut self, site: impl FnOnce() -> Site, operands: &[Expr<'b>]) {
        self.probe_typed(Type::Void, site, operands);
    }

    /// Returns the guard of an access of `bytes` in memory, which a checker may narrow.
    pub fn probe_memory(&mut self, pointer: &Pointer<'b>, kind: AccessKind, bytes: u32, guard: Expr<'b>) -> Expr<'b> {
        let (Some(path), Place::Memory(region)) = (&pointer.path, &pointer.place) else { return guard };
        let kind = match (kind, path.atomic_scope.is_some()) {
            (AccessKind::Read, true) => AccessKind::AtomicRead,
            (AccessKind::Write, true) => AccessKind::AtomicWrite,
            _ => kind,
        };
        let component_bytes = pointer.pointee.alignment as u32;
        let stride =
            (bytes - component_bytes).checked_div(pointer.pointee.scalars as u32 - 1).unwrap_or(0).max(component_bytes);
        let site = || {
            Site::Access(AccessSite {
                space: region.space,
                kind,
                scope: path.atomic_scope,
                is_volatile: path.is_volatile,
                bytes,
                component_bytes,
                stride,
                path: path.steps.clone(),
            })
        };
        let head = [guard, region.base, region.offset(0), region.size.unwrap_or(self.b.u32(0))];
        let allowed = self.probe_typed(Type::Bool, site, &[&head, path.indices.as_flattened()].concat());
        if region.space == Space::DeviceAddress { guard & allowed } else { guard }
    }

    /// For an access to what has indices but no address.
    pub fn probe_indices(&mut self, pointer: &Pointer<'b>, kind: AccessKind) {
        let (b, Some(path)) = (self.b, pointer.path.as_ref().filter(|_| self.options.probes)) else { return };
        let in_range = path.indices.iter().map(|&[index, count]| index.ult(count) | count.equals(0));
        let mut head = [in_range.fold(b.bool(true), |all, one| all & one), b.u64(0), b.u32(0), b.u32(0)];
        let space = match &pointer.place {
            Place::Private(_) => Space::Private,
            Place::Interface(_) => Space::Interface,
            Place::Descriptor(_) if path.indices.is_empty() => return,
            Place::Descriptor(place) => {
                // The layout and the set bound the array too: past their end, every index gives the null descriptor.
                let address = |index| {
                    DescriptorPlace { index, ..place.clone() }.read(Op::Descriptor, DescriptorKind::Image, Type::I64)
                };
                head[0] = head[0] & address(place.index).differs(address(b.u32(u32::MAX)));
                Space::Descriptor
            }
            Place::Memory(_) | Place::Texel(_) => return,
        };
        let site = || {
            Site::Access(AccessSite {
                space,
                kind,
                scope: None,
                is_volatile: false,
                bytes: 0,
                component_bytes: 0,
                stride: 0,
                path: path.steps.clone(),
            })
        };
        self.probe_typed(Type::Bool, site, &[&head, path.indices.as_flattened()].concat());
    }

    /// Follows each instruction in the body of a block.
    pub fn probe_result(&mut self, inst: &Instruction) -> Result<()> {
        use SpirvOp::*;
        if !self.options.checks.contains(Checks::NAN) {
            return Ok(());
        }
        match inst.op {
            UDiv | SDiv | UMod | SRem | SMod => {
                let divisor = self.scalars(inst.word(3)?)?;
                self.probe(|| Site::Division, &divisor);
            }
            FAdd | FSub | FMul | FDiv | FRem | FMod | FConvert | QuantizeToF16 | ConvertSToF | ConvertUToF => {
                self.probe_floats(inst, 2, format!("{:?}", inst.op), true)?;
            }
            VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix | MatrixTimesVector | MatrixTimesMatrix
            | OuterProduct | Dot => {
                self.probe_floats(inst, 2, format!("{:?}", inst.op), false)?;
            }
            GroupNonUniformFAdd | GroupNonUniformFMul => self.probe_across_lanes(inst, &[inst.word(4)?])?,
            CooperativeMatrixMulAddKHR => self.probe_across_lanes(inst, &inst.take::<5>()?[2..])?,
            AtomicFAddEXT => {
                let (old, added) =
                    (self.scalar(inst.word(1)?, Type::is_float)?, self.scalar(inst.word(5)?, Type::is_float)?);
                self.probe_components("AtomicFAdd", &[old, added], &[old + added]);
            }
            ExtInst if matches!(self.module.instruction_sets.get(&inst.word(2)?), Some(InstructionSet::Glsl)) => {
                let op = inst.enumerant(3, Glsl::from_u32)?;
                if op == Glsl::PackHalf2x16 {
                    let inputs = self.data(inst.word(4)?)?;
                    let halves: Vec<_> = inputs.iter().map(|input| input.float_to_half().half_to_float()).collect();
                    self.probe_components("PackHalf2x16", &inputs, &halves);
                } else if let Some(componentwise) = can_overflow(op) {
                    self.probe_floats(inst, 4, format!("{op:?}"), componentwise)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn probe_components(&mut self, operation: &str, inputs: &[Expr<'b>], results: &[Expr<'b>]) {
        let (operation, count) = (operation.into(), inputs.len() as u32);
        let site =
            ArithmeticSite { operation, inputs: count, componentwise: true, propagates: false, crosses_lanes: false };
        self.probe(|| Site::Arithmetic(site), &[inputs, results].concat());
    }

    fn probe_across_lanes(&mut self, inst: &Instruction, inputs: &[Id]) -> Result<()> {
        let (results, mut operands) = (self.data(inst.word(1)?)?, Vec::new());
        for &input in inputs {
            operands.extend(self.data(input)?.iter());
        }
        let site = ArithmeticSite {
            operation: format!("{:?}", inst.op).into(),
            inputs: operands.len() as u32,
            componentwise: inputs.len() == 1,
            propagates: false,
            crosses_lanes: true,
        };
        operands.extend(results.iter());
        if results.ty.component()?.is_float() {
            self.probe(|| Site::Arithmetic(site), &operands);
        }
        Ok(())
    }

    fn probe_floats(&mut self, inst: &Instruction, first: usize, operation: String, componentwise: bool) -> Result<()> {
        let results = self.data(inst.word(1)?)?;
        let mut operands = Vec::new();
        for &id in inst.rest(first) {
            if let Item::Data(_) | Item::Zero(_) = self.item(id)? {
                operands.extend(self.data(id)?.iter().filter(|scalar| scalar.ty().is_float()));
            }
        }
        let inputs = operands.len() as u32;
        // Of the operations that are probed, only quotients and extended instructions can make an infinity finite again.
        let propagates = !matches!(inst.op, SpirvOp::FDiv | SpirvOp::FRem | SpirvOp::FMod | SpirvOp::ExtInst);
        operands.extend(results.iter());
        if results.iter().all(|scalar| scalar.ty().is_float()) {
            self.probe(
                || {
                    Site::Arithmetic(ArithmeticSite {
                        operation: operation.into(),
                        inputs,
                        componentwise,
                        propagates,
                        crosses_lanes: false,
                    })
                },
                &operands,
            );
        }
        Ok(())
    }
}

/// For the functions that can make a NaN or an infinity out of finite inputs: whether they work on each component apart.
fn can_overflow(op: Glsl) -> Option<bool> {
    use Glsl::*;
    match op {
        Degrees | Sin | Cos | Tan | Asin | Acos | Atan2 | Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Pow | Exp
        | Log | Exp2 | Log2 | Sqrt | InverseSqrt | FMix | SmoothStep | Fma | Ldexp => Some(true),
        Determinant | MatrixInverse | Length | Distance | Cross | Normalize | Reflect | Refract => Some(false),
        _ => None,
    }
}
