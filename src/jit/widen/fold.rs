//! Folds loads into the instructions that use them, which Cranelift never does for spills and seldom for constants.

use iced_x86::{Instruction, OpKind};

use super::carrier::Carrier;
use super::decode::{Registers, Step, bit, ends_flow};
use super::table::{self, Kind, Order};

/// How many instructions after a load its user is looked for.
const REACH: usize = 6;

pub fn find_live_registers(steps: &mut [Step]) {
    let effects: Vec<_> =
        steps.iter().map(|step| (step.reads(), step.writes(), ends_flow(&step.instruction))).collect();
    let mut live_before: Vec<Registers> = vec![0; steps.len() + 1];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, (step, &(reads, writes, ends))) in steps.iter_mut().zip(&effects).enumerate().rev() {
            let falling_through = if ends { 0 } else { live_before[index + 1] };
            step.live_after = falling_through | step.target.map_or(0, |target| live_before[target]);
            let live = step.live_after & !writes | reads;
            changed |= step.is_target && live != live_before[index];
            live_before[index] = live;
        }
    }
}

pub fn fold_loads(steps: &mut [Step]) {
    for index in 0..steps.len() {
        let load = steps[index];
        let is_quad = load.carrier == Some(Carrier::LoadQuad);
        if !(is_quad || load.kind() == Some(Kind::Move)) || load.instruction.op1_kind() != OpKind::Memory {
            continue;
        }
        let register = load.writes();
        // The address and the memory must still be what they were.
        let is_harmless = |step: &&mut Step| {
            let only_reads_memory = step.writes() != 0 && step.kind() != Some(Kind::MaskedStore);
            !step.is_target && step.form.is_some() && only_reads_memory
        };
        let mut following = steps[index + 1..].iter_mut().take(REACH).take_while(is_harmless);
        if let Some(user) = following.find(|step| (step.reads() | step.writes()) & register != 0)
            && user.live_after & !user.writes() & register == 0
            && is_quad == matches!(user.carrier, Some(Carrier::InsertQuad(_)))
            && let Some(folded) = fold_into(*user, &load.instruction)
        {
            *user = folded;
            steps[index].dropped = true;
        }
    }
}

fn fold_into(mut user: Step, load: &Instruction) -> Option<Step> {
    let (kind, loaded) = (user.kind()?, load.op0_register());
    let takes_memory = matches!(
        kind,
        Kind::Plain | Kind::Commutative | Kind::Accumulates | Kind::Compare32 | Kind::Compare64 | Kind::Blend
    );
    if !(takes_memory || matches!(user.carrier, Some(Carrier::InsertQuad(_)))) || user.has_memory_operand() {
        return None;
    }
    let instruction = &mut user.instruction;
    let last = if instruction.op2_register().is_xmm() { 2 } else { 1 };
    if last == 2 && instruction.op1_register() == loaded {
        match user.carrier {
            Some(Carrier::Fma { accumulates: false, negates_product, negates_addend }) => {
                user.form = Some(table::fused(Order::AddendSecond, negates_product, negates_addend));
            }
            Some(Carrier::Fma { .. }) => {}
            _ if kind == Kind::Commutative => {}
            _ => return None,
        }
        instruction.set_op1_register(instruction.op2_register());
        instruction.set_op2_register(loaded);
    }
    if instruction.op_register(last) != loaded {
        return None;
    }
    instruction.set_op_register(last, iced_x86::Register::None);
    instruction.set_op_kind(last, OpKind::Memory);
    instruction.set_memory_base(load.memory_base());
    instruction.set_memory_index(load.memory_index());
    instruction.set_memory_index_scale(load.memory_index_scale());
    instruction.set_memory_displacement64(load.memory_displacement64());
    instruction.set_memory_displ_size(load.memory_displ_size());
    (user.reads() & bit(loaded) == 0).then_some(user)
}
