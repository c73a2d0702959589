//! The expressions of watches and breakpoint conditions: paths, numbers, vectors, comparisons, `&&` and `||`.

const MAX_CHARS: usize = 1000;
const MAX_DEPTH: u32 = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Number(f64),
    /// `(1, 2)` or `uvec2(1, 2)`
    Vector(Vec<Expression>),
    Path(String, Vec<Selector>),
    Binary(Operator, Box<[Expression; 2]>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Selector {
    Member(String),
    Index(Expression),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    AtMost,
    AtLeast,
    Less,
    Greater,
}

/// From the loosest binding to the tightest.
const LEVELS: [&[(&str, Operator)]; 3] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::Unequal),
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
];

impl Operator {
    /// Vectors are compared on the components that both have, so that `invocation == 5` tests x alone.
    pub fn apply(self, left: &[f64], right: &[f64]) -> bool {
        // Shaders mostly hold singles, which a decimal literal matches only after rounding.
        let equal = |a: f64, b: f64| a == b || (b.fract() != 0.0 && a as f32 == b as f32);
        let all = |test: &dyn Fn(f64, f64) -> bool| left.iter().zip(right).all(|(&a, &b)| test(a, b));
        match self {
            Operator::Or => is_true(left) || is_true(right),
            Operator::And => is_true(left) && is_true(right),
            Operator::Equal => all(&equal),
            Operator::Unequal => !all(&equal),
            Operator::AtMost => all(&|a, b| a <= b),
            Operator::AtLeast => all(&|a, b| a >= b),
            Operator::Less => all(&|a, b| a < b),
            Operator::Greater => all(&|a, b| a > b),
        }
    }
}

pub fn is_true(components: &[f64]) -> bool {
    components.iter().all(|&component| component != 0.0)
}

impl Expression {
    pub fn parse(text: &str) -> Result<Expression, String> {
        if text.len() > MAX_CHARS {
            return Err(format!("an expression may have at most {MAX_CHARS} characters"));
        }
        let mut parser = Parser { rest: text.trim(), depth: 0 };
        let expression = parser.binary(0)?;
        if parser.rest.is_empty() { Ok(expression) } else { Err(parser.expected("an operator")) }
    }
}

struct Parser<'a> {
    rest: &'a str,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> String {
        if self.rest.is_empty() {
            format!("expected {what} at the end")
        } else {
            format!("expected {what} at `{}`", self.rest)
        }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn require(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn word(&mut self, extra: &str) -> &'a str {
        let end = self.rest.find(|c: char| !c.is_alphanumeric() && !extra.contains(c)).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest.trim_start();
        word
    }

    fn binary(&mut self, level: usize) -> Result<Expression, String> {
        let Some(operators) = LEVELS.get(level) else { return self.term() };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|(token, _)| self.eat(token)) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn nested(&mut self) -> Result<Expression, String> {
        self.depth += 1;
        let inner = if self.depth > MAX_DEPTH { Err("the expression nests too deeply".into()) } else { self.binary(0) };
        self.depth -= 1;
        inner
    }

    fn term(&mut self) -> Result<Expression, String> {
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
            return self.number();
        }
        let name = self.word("_%");
        match name {
            _ if self.eat("(") => self.vector(),
            "" => Err(self.expected("a name or a number")),
            "true" | "false" => Ok(Expression::Number(f64::from(name == "true"))),
            _ => self.path(name),
        }
    }

    fn number(&mut self) -> Result<Expression, String> {
        let word = self.word(".-+");
        let value = match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits.trim_end_matches('u'), 16).ok().map(|value| value as f64),
            None => word.trim_end_matches(['u', 'f']).parse().ok(),
        };
        value.map(Expression::Number).ok_or_else(|| format!("`{word}` is not a number"))
    }

    fn vector(&mut self) -> Result<Expression, String> {
        let mut parts = vec![self.nested()?];
        while self.eat(",") {
            parts.push(self.nested()?);
        }
        self.require(")")?;
        Ok(if parts.len() == 1 { parts.remove(0) } else { Expression::Vector(parts) })
    }

    fn path(&mut self, name: &str) -> Result<Expression, String> {
        let mut selectors = Vec::new();
        loop {
            if self.eat(".") {
                selectors.push(Selector::Member(self.word("_").to_owned()));
            } else if self.eat("[") {
                selectors.push(Selector::Index(self.nested()?));
                self.require("]")?;
            } else {
                return Ok(Expression::Path(name.to_owned(), selectors));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Expression::*;
    use super::*;

    #[test]
    fn parses_paths_and_binds_comparisons_tightest() {
        let path = Path("lights".into(), vec![Selector::Index(Number(1.0)), Selector::Member("x".into())]);
        let test = Binary(Operator::AtLeast, Box::new([path, Vector(vec![Number(-0.5), Number(16.0)])]));
        let whole = Binary(Operator::Or, Box::new([Number(0.0), test]));
        assert_eq!(Expression::parse(" false||lights[1u].x >= vec2(-0.5, 0x10) "), Ok(whole));
    }

    #[test]
    fn refuses_nonsense() {
        for text in ["", "a[", "a b", "1 ==", "(1,", "1x", &"(".repeat(500), &"a||".repeat(500)] {
            assert!(Expression::parse(text).is_err(), "{text}");
        }
    }
}
