//! Facts about a function's control-flow graph.

use rspirv::spirv::Op;

use super::Result;
use super::module::Function;
use super::reader::{Id, Instruction};

/// The literals and targets of an `OpSwitch`, whose literals take one word or two.
pub fn switch_cases<'m>(switch: &Instruction<'m>, selector_bits: u32) -> impl Iterator<Item = (u64, Id)> + use<'m> {
    let literal_words = selector_bits.div_ceil(32) as usize;
    switch.rest(2).chunks_exact(literal_words + 1).map(move |case| {
        let literal = case[..literal_words].iter().rev().fold(0, |high, &low| high << 32 | u64::from(low));
        (literal, case[literal_words])
    })
}

/// Each block's place in an order in which every edge but a loop's back edge points forward.
/// `bits_of` gives the size of a switch's selector.
pub fn forward_order(function: &Function, bits_of: impl Fn(Id) -> u32) -> Result<Vec<u32>> {
    let successors = |index: usize| -> Result<Vec<Id>> {
        let terminator = &function.blocks[index].terminator;
        Ok(match terminator.op {
            Op::Branch => vec![terminator.word(0)?],
            Op::BranchConditional => terminator.take::<3>()?[1..].to_vec(),
            Op::Switch => {
                let [selector, default] = terminator.take()?;
                switch_cases(terminator, bits_of(selector)).map(|(_, label)| label).chain([default]).collect()
            }
            _ => Vec::new(),
        })
    };
    let mut places = vec![u32::MAX; function.blocks.len()];
    let mut seen = vec![false; function.blocks.len()];
    let mut next_place = function.blocks.len() as u32;
    let mut path = vec![(0, successors(0)?)];
    seen[0] = true;
    while let Some((block, pending)) = path.last_mut() {
        let Some(label) = pending.pop() else {
            next_place -= 1;
            places[*block] = next_place;
            path.pop();
            continue;
        };
        let successor = function.block_index(label)?;
        if !std::mem::replace(&mut seen[successor], true) {
            path.push((successor, successors(successor)?));
        }
    }
    Ok(places)
}
