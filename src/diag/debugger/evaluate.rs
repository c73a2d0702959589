//! Finds variables by name in a stopped subgroup, and evaluates expressions over them.

use std::sync::Arc;

use super::expression::{Expression, Numbers, Operator, Selector};
use super::program::Program;
use super::values::{Node, View};
use crate::diag::instrument::Invocations;
use crate::diag::source::Number;
use crate::ir::probe::Role;
use crate::ir::shader::Stage;

const COMPONENT_NAMES: [&str; 3] = ["xyzw", "rgba", "stpq"];

/// A subgroup that is waiting in the debugger. It exists only during that call.
pub struct Subgroup {
    pub(super) program: Arc<Program>,
    pub(super) step: usize,
    pub(super) invocations: Invocations,
    pub(super) active: u16,
    pub(super) helpers: u16,
    /// The address of its copy of its variables.
    mirror: u64,
}

/// A frame of one lane.
#[derive(Clone, Copy, Debug)]
pub struct Focus {
    pub lane: usize,
    pub frame: usize,
}

pub enum Value {
    Node(Node),
    Numbers(Numbers),
    Truth(bool),
}

impl Subgroup {
    /// # Safety
    /// `mirror` and `active` are those of a subgroup of `program`, which waits for as long as the result exists.
    pub unsafe fn new(
        program: Arc<Program>,
        step: usize,
        invocations: Invocations,
        active: u16,
        helpers: u16,
        mirror: u64,
    ) -> Self {
        Subgroup { program, step, invocations, active, helpers, mirror }
    }

    pub fn view(&self, lane: usize) -> View<'_> {
        // SAFETY: whoever made `self` promised the same, and the view does not outlive it.
        unsafe { View::new(&self.program, self.mirror, self.active, lane) }
    }

    pub fn is_at_end(&self) -> bool {
        self.step + 1 == self.program.steps().len()
    }

    pub fn depth(&self) -> usize {
        self.program.steps()[self.step].frames.len()
    }

    /// The variables in view that have a role for which `wanted` holds, each name once.
    pub fn variables(&self, focus: Focus, wanted: impl Fn(Role) -> bool) -> Vec<(String, Node)> {
        let view = self.view(focus.lane);
        let mut variables = Vec::new();
        for binding in self.program.visible(self.step, focus.frame).filter(|binding| wanted(binding.role)) {
            let node = view.root(binding);
            match binding.name.as_str() {
                "" => variables.extend((0..).map_while(|index| view.part(&node, index))),
                name => variables.push((name.to_owned(), node)),
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        variables.reverse();
        variables.retain(|(name, _)| seen.insert(name.clone()));
        variables.reverse();
        variables
    }

    pub fn evaluate(&self, focus: Focus, expression: &Expression) -> Result<Value, String> {
        Ok(match expression {
            &Expression::Integer(value) => Value::Numbers(Numbers::integers(vec![value])),
            &Expression::Float(value) => Value::Numbers(Numbers { values: vec![value], are_integers: false }),
            Expression::Vector(parts) => Value::Numbers(Numbers::joined(
                parts.iter().map(|part| self.numbers(focus, part)).collect::<Result<_, _>>()?,
            )),
            Expression::Binary(operator, operands) => {
                let left = self.numbers(focus, &operands[0])?;
                if matches!((operator, left.is_true()), (Operator::And, false) | (Operator::Or, true)) {
                    return Ok(Value::Truth(left.is_true()));
                }
                let right = self.numbers(focus, &operands[1])?;
                operator
                    .test(&left, &right)
                    .map_or_else(|| Value::Numbers(operator.compute(&left, &right)), Value::Truth)
            }
            Expression::Path(name, selectors) => {
                let (start, rest) = self.start_of_path(focus, name, selectors)?;
                rest.iter().try_fold(start, |value, selector| self.select(focus, value, selector))?
            }
        })
    }

    /// An optimised module may keep only parts of a variable, which are then bound under their whole paths.
    fn start_of_path<'s>(
        &self,
        focus: Focus,
        name: &str,
        selectors: &'s [Selector],
    ) -> Result<(Value, &'s [Selector]), String> {
        let variables = self.variables(focus, |_| true);
        let (mut path, mut found) = (name.to_owned(), None);
        for used in 0..=selectors.len() {
            if let Some((_, node)) = variables.iter().find(|(candidate, _)| *candidate == path) {
                found = Some((Value::Node(node.clone()), &selectors[used..]));
            }
            match selectors.get(used) {
                Some(Selector::Member(member)) => path += &format!(".{member}"),
                Some(Selector::Index(Expression::Integer(index))) => path += &format!("[{index}]"),
                _ => break,
            }
        }
        let id = || Some((Value::Numbers(self.identity(focus.lane, name)?), selectors));
        found.or_else(id).ok_or_else(|| format!("no variable `{name}` here"))
    }

    /// Names for the invocation, which work whether or not the shader declares them.
    fn identity(&self, lane: usize, name: &str) -> Option<Numbers> {
        let invocation = self.invocations.lane(lane);
        let (count, shift) = match (name, invocation.stage()) {
            ("invocation", _) | ("pixel", Stage::Fragment) | ("gl_GlobalInvocationID", Stage::Compute) => (3, 0.0),
            ("gl_FragCoord", Stage::Fragment) => (2, 0.5),
            ("gl_VertexIndex", Stage::Vertex) => (1, 0.0),
            _ => return None,
        };
        let values = invocation.id().into_iter().take(count).map(|part| f64::from(part) + shift).collect();
        Some(Numbers { values, are_integers: shift == 0.0 })
    }

    fn select(&self, focus: Focus, value: Value, selector: &Selector) -> Result<Value, String> {
        let view = self.view(focus.lane);
        match (selector, &value) {
            (Selector::Index(index), Value::Node(node)) => {
                let index = self.numbers(focus, index)?.values[0];
                let part = view.part(node, index as u32).filter(|_| index >= 0.0);
                let size = view.part_count(node);
                part.map(|(_, part)| Value::Node(part))
                    .ok_or_else(|| format!("index {index} is out of range; size {size}"))
            }
            (Selector::Index(_), _) => Err("only a variable can be indexed".into()),
            (Selector::Member(name), Value::Node(node))
                if !view.is_array(node) && (name.len() == 1 || !view.is_vector(node)) =>
            {
                let component = view.is_vector(node).then(|| name.chars().find_map(component_index)).flatten();
                let by_name = || (0..).map_while(|index| view.part(node, index)).find(|(part, _)| part == name);
                let part = component.map_or_else(by_name, |index| view.part(node, index as u32));
                part.map(|(_, part)| Value::Node(part)).ok_or_else(|| format!("no member `{name}`"))
            }
            (Selector::Member(swizzle), _) => {
                let numbers = self.components(focus, value)?;
                let picked: Option<Vec<f64>> =
                    swizzle.chars().map(|c| numbers.values.get(component_index(c)?).copied()).collect();
                picked
                    .filter(|picked| !picked.is_empty())
                    .map(|values| Value::Numbers(Numbers { values, ..numbers }))
                    .ok_or_else(|| format!("no member `{swizzle}`"))
            }
        }
    }

    pub fn numbers(&self, focus: Focus, expression: &Expression) -> Result<Numbers, String> {
        self.components(focus, self.evaluate(focus, expression)?)
    }

    fn components(&self, focus: Focus, value: Value) -> Result<Numbers, String> {
        let view = self.view(focus.lane);
        let number = |node: &Node| {
            let scalar = view.scalar(node).ok_or("not a number or a vector")?;
            Ok(Numbers { values: vec![scalar.float()], are_integers: scalar.number != Number::Float })
        };
        match value {
            Value::Numbers(numbers) => Ok(numbers),
            Value::Truth(truth) => Ok(Numbers::integers(vec![f64::from(truth)])),
            Value::Node(node) if view.is_vector(&node) => {
                let parts = (0..).map_while(|index| view.part(&node, index));
                parts.map(|(_, part)| number(&part)).collect::<Result<_, _>>().map(Numbers::joined)
            }
            Value::Node(node) => number(&node),
        }
    }
}

fn component_index(letter: char) -> Option<usize> {
    COMPONENT_NAMES.iter().find_map(|names| names.find(letter))
}
