//! Finds the variables that are declared in the body of a loop, and so start each round unwritten.
//!
//! SPIR-V declares every variable at the top of its function. Only debug information, or the source text in it, knows
//! better. Where neither is sure, a variable keeps its value from one round to the next, which reports nothing.

use rustc_hash::FxHashMap;

use super::flow::{Doubt, Flow, Holder};
use crate::diag::source::{ARGUMENT_COPY, Id, Line, Model};
use crate::ir::probe::{Role, Site, Storage};
use crate::ir::{Label, Local, Op, Shader, Value};

/// How far ahead of a variable's first use its declaration is looked for.
const MAX_LINES: usize = 256;
const STATEMENT_KEYWORDS: [&str; 7] = ["if", "else", "for", "while", "do", "case", "return"];

struct Variable<'a> {
    id: Id,
    locals: &'a [Local],
    declaration: Value,
    is_passed: bool,
    first_use: Option<Value>,
    /// The loops around all of its uses, outermost first.
    loops: Vec<Value>,
}

pub fn declared_in_loops(shader: &Shader, flow: &Flow) -> FxHashMap<Label, Vec<Local>> {
    let (model, mut declared) = (shader.source.model(), FxHashMap::<_, Vec<_>>::default());
    let line = |value| shader.source.at(shader.function.inst(value).location.0).line();
    for variable in tracked_variables(shader, flow) {
        let is_copy = variable.is_passed && model.variable_name(variable.id) == Some(ARGUMENT_COPY);
        let is_inside = |opener| is_declared_after(model, variable.id, line(opener)?, line(variable.first_use?)?);
        let mut loops = variable.loops.iter().rev().take_while(|&&opener| opener > variable.declaration);
        if let Some(&opener) = loops.find(|&&opener| is_copy || is_inside(opener) == Some(true)) {
            declared.entry(Label(opener)).or_default().extend(variable.locals);
        }
    }
    declared
}

fn tracked_variables<'a>(shader: &'a Shader, flow: &Flow) -> Vec<Variable<'a>> {
    let (function, partners) = (&shader.function, shader.function.partners());
    let (mut variables, mut owners, mut loops) =
        (Vec::<Variable>::new(), FxHashMap::<Local, usize>::default(), Vec::new());
    for (value, inst) in function.iter() {
        match inst.op {
            Op::Loop => loops.push(value),
            Op::End if loops.last() == Some(&partners[value.index()]) => _ = loops.pop(),
            Op::Get(local) | Op::Set(local) if let Some(&owner) = owners.get(&local) => {
                let variable = &mut variables[owner];
                if *variable.first_use.get_or_insert(value) == value {
                    variable.loops.clone_from(&loops);
                }
                variable.loops.truncate(variable.loops.iter().zip(&loops).take_while(|(a, b)| a == b).count());
            }
            op if let Some(Site::Variable(site)) = shader.site(op)
                && let (Storage::Locals(locals), Role::Local) = (&site.storage, site.role)
                && locals.iter().any(|&local| flow.held(Holder::Local(local)) != Doubt::None) =>
            {
                if let Some(&owner) = owners.get(&locals[0]) {
                    variables[owner].is_passed = true;
                } else if !site.initialised {
                    owners.extend(locals.iter().map(|&local| (local, variables.len())));
                    let (id, declaration) = (site.id, value);
                    variables.push(Variable {
                        id,
                        locals,
                        declaration,
                        is_passed: false,
                        first_use: None,
                        loops: Vec::new(),
                    });
                }
            }
            _ => {}
        }
    }
    variables
}

/// Whether a variable is declared between the head of a loop and its own first use.
fn is_declared_after(model: &Model, id: Id, head: Line, first_use: Line) -> Option<bool> {
    let first_use = Some(first_use).filter(|line| line.file == head.file)?;
    let head = if head.number > first_use.number { last_do(model, first_use)? } else { head };
    // Some compilers give the line of the first use for that of the declaration.
    let stated = model.variable(id).and_then(|variable| variable.line);
    if let Some(line) = stated.filter(|line| line.file == head.file && line.number < first_use.number) {
        return Some(line.number > head.number);
    }
    let (name, mut open_blocks) = (model.variable_name(id)?, 0usize);
    for number in (head.number..=first_use.number).rev().take(MAX_LINES) {
        let text = model.line_text(Line { number, ..head })?.split("//").next()?;
        let text = if number == head.number { loop_body(text)? } else { text };
        for statement in text.split_inclusive([';', '{', '}']).rev() {
            // What a block that has closed by the first use declares is another variable.
            match statement.chars().last() {
                Some('}') if number < first_use.number => open_blocks += 1,
                Some('{') => open_blocks = open_blocks.saturating_sub(1),
                Some(';') if open_blocks == 0 && declares(statement, name) => return Some(true),
                _ => {}
            }
        }
    }
    Some(false)
}

/// A `do` loop has the line of its `while`, so its head is looked for.
fn last_do(model: &Model, from: Line) -> Option<Line> {
    let has_do =
        |text: &str| text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').any(|word| word == "do");
    let mut lines = (1..=from.number).rev().take(MAX_LINES).map(|number| Line { number, ..from });
    lines.find(|&line| model.line_text(line).is_some_and(has_do))
}

/// What follows the opening brace of the last loop on a line.
fn loop_body(line: &str) -> Option<&str> {
    let keyword = ["for", "while", "do"].into_iter().filter_map(|keyword| line.rfind(keyword)).max()?;
    Some(line[keyword..].split_once('{')?.1)
}

fn declares(statement: &str, name: &str) -> bool {
    let mut depth = 0;
    let is_outside_brackets = |&letter: &char| {
        depth += i32::from("([".contains(letter)) - i32::from(")]".contains(letter));
        depth == 0 && !")];".contains(letter)
    };
    let bare: String = statement.chars().filter(is_outside_brackets).collect();
    let words = |part: &str| part.split('=').next().unwrap_or(part).split_whitespace().map(str::to_owned).collect();
    let parts: Vec<Vec<String>> = bare.split(',').map(words).collect();
    let is_name = |word: &String| {
        word.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
            && !STATEMENT_KEYWORDS.contains(&word.as_str())
    };
    parts[0].len() > 1
        && parts[0].iter().all(is_name)
        && parts.iter().any(|part| part.last().is_some_and(|last| last == name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_declarations_from_other_statements() {
        for statement in ["uint t;", " highp float t[N + 1];", "vec2 a = vec2(1, 2), t;", "float[2] t;"] {
            assert!(declares(statement, "t"), "{statement}");
        }
        for statement in
            ["t = 1;", "if (a) t = 1;", "else t = 1;", "return t;", "uint a = t;", "f(a, t);", "a += t;", ";"]
        {
            assert!(!declares(statement, "t"), "{statement}");
        }
    }
}
