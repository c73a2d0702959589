//! One instruction as text, for messages and for the debugger. It accepts any words at all.

use std::fmt::Write;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind, OperandQuantifier};
use rspirv::spirv;

use super::reader::{self, Instruction};

const MAX_OPERANDS: usize = 24;
const MAX_STRING_CHARS: usize = 60;

/// The instruction at a byte offset in the style of `spirv-dis`, or `None` if none can be read there.
pub fn disassemble(words: &[u32], offset: u32) -> Option<String> {
    let instruction = reader::instruction_at(words, offset).ok()?;
    let grammar = INSTRUCTION_TABLE.lookup_opcode(instruction.op as u32)?;
    let mut text = format!("Op{}", grammar.opname);
    let mut expected = grammar.operands.iter().peekable();
    let mut index = 0;
    while index < instruction.operands.len().min(MAX_OPERANDS) {
        let once = expected.next_if(|operand| operand.quantifier != OperandQuantifier::ZeroOrMore);
        let kind = once.or(expected.peek().copied()).map_or(OperandKind::LiteralInteger, |operand| operand.kind);
        index = append_operand(&mut text, &instruction, index, kind)?;
    }
    if index < instruction.operands.len() {
        text.push_str(" ...");
    }
    Some(text)
}

/// Returns the index of the next operand.
fn append_operand(text: &mut String, instruction: &Instruction, index: usize, kind: OperandKind) -> Option<usize> {
    use OperandKind::*;
    let word = instruction.operands[index];
    match kind {
        IdResult => text.insert_str(0, &format!("%{word} = ")),
        IdResultType | IdRef | IdScope | IdMemorySemantics | PairIdRefIdRef => write!(text, " %{word}").ok()?,
        LiteralString if let Ok((bytes, next)) = instruction.bytes(index) => {
            let start: String = String::from_utf8_lossy(bytes).chars().take(MAX_STRING_CHARS).collect();
            write!(text, " {start:?}").ok()?;
            return Some(next);
        }
        _ => write!(text, " {}", enumerant_name(kind, word).unwrap_or_else(|| word.to_string())).ok()?,
    }
    Some(index + 1)
}

fn enumerant_name(kind: OperandKind, word: u32) -> Option<String> {
    macro_rules! names {
        ($($name:ident),*) => {
            match kind {
                $(OperandKind::$name => spirv::$name::from_u32(word).map(|value| format!("{value:?}")),)*
                _ => None,
            }
        };
    }
    names!(
        AddressingModel,
        Capability,
        Decoration,
        ExecutionMode,
        ExecutionModel,
        GroupOperation,
        ImageFormat,
        MemoryModel,
        SourceLanguage,
        StorageClass
    )
}
