//! Edits that keep a module's instructions whole. Most edits of single bytes end at the reader.

use fastrand::Rng;

const HEADER_WORDS: usize = 5;
const EDGES: [u32; 12] = [0, 1, 2, 3, 4, 16, 64, 1025, 1 << 16, 1 << 30, 1 << 31, u32::MAX];

/// `None` if `words` is not a header and a row of instructions.
pub fn edit(words: &[u32], rng: &mut Rng) -> Option<Vec<u32>> {
    let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
    let mut instructions = Vec::new();
    while let Some(&first) = rest.first() {
        let (instruction, after) = rest.split_at_checked((first as usize >> 16).max(1))?;
        instructions.push(instruction.to_vec());
        rest = after;
    }
    let (at, other) = (rng.choice(0..instructions.len())?, rng.usize(..instructions.len()));
    match rng.u8(..12) {
        0 => drop(instructions.remove(at)),
        1 => instructions.insert(at, instructions[other].clone()),
        2 => instructions.swap(at, other),
        _ => {
            let like = instructions.iter().filter(|like| like[0] == instructions[at][0]).collect::<Vec<_>>();
            let like = rng.choice(like)?.clone();
            edit_instruction(&mut instructions[at], &like, header[3], rng);
        }
    }
    Some([header, &instructions.concat()].concat())
}

/// `like` has the same opcode and length, so its operands are the likeliest to fit.
fn edit_instruction(instruction: &mut Vec<u32>, like: &[u32], id_bound: u32, rng: &mut Rng) {
    let at = rng.usize(..instruction.len());
    match rng.u8(..10) {
        // Related opcodes have neighbouring numbers.
        0 | 1 => instruction[0] = instruction[0].wrapping_add_signed(rng.i32(-12..=12)),
        2 if at > 0 => instruction.truncate(at),
        3 => instruction.push(rng.u32(..=id_bound)),
        4 => instruction[at] = EDGES[rng.usize(..EDGES.len())],
        5 => instruction[at] = rng.u32(..=id_bound),
        6 | 7 => instruction[at] = instruction[at].wrapping_add_signed(rng.i32(-8..=8)),
        _ => instruction[at] = like[at],
    }
    instruction[0] = instruction[0] & 0xffff | (instruction.len() as u32) << 16;
}
