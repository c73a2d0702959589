//! The expressions of watches and breakpoint conditions: paths, numbers, vectors and the operators of C.

const MAX_CHARS: usize = 1000;
const MAX_DEPTH: u32 = 16;

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Integer(f64),
    Float(f64),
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
    BitOr,
    BitAnd,
    ShiftLeft,
    ShiftRight,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// The components of a value; at least one. Integers have no width, so they do not wrap around.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbers {
    pub values: Vec<f64>,
    pub are_integers: bool,
}

impl Numbers {
    pub fn integers(values: Vec<f64>) -> Numbers {
        Numbers { values, are_integers: true }
    }

    pub fn joined(parts: Vec<Numbers>) -> Numbers {
        let are_integers = parts.iter().all(|part| part.are_integers);
        Numbers { values: parts.into_iter().flat_map(|part| part.values).collect(), are_integers }
    }

    pub fn is_true(&self) -> bool {
        self.values.iter().all(|&value| value != 0.0)
    }
}

/// From the loosest binding to the tightest.
const LEVELS: [&[(&str, Operator)]; 8] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[("|", Operator::BitOr)],
    &[("&", Operator::BitAnd)],
    &[
        ("==", Operator::Equal),
        ("!=", Operator::Unequal),
        ("<=", Operator::AtMost),
        (">=", Operator::AtLeast),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
    &[("<<", Operator::ShiftLeft), (">>", Operator::ShiftRight)],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

impl Operator {
    /// The result of a comparison, `&&` or `||`. Vectors are compared on the components that both have, so that
    /// `invocation == 5` tests x alone.
    pub fn test(self, left: &Numbers, right: &Numbers) -> Option<bool> {
        // Shaders mostly hold singles, which a decimal literal matches only after rounding.
        let equal = |a: f64, b: f64| a == b || (a.fract() != 0.0 && b.fract() != 0.0 && a as f32 == b as f32);
        let all = |test: &dyn Fn(f64, f64) -> bool| left.values.iter().zip(&right.values).all(|(&a, &b)| test(a, b));
        Some(match self {
            Operator::Or => left.is_true() || right.is_true(),
            Operator::And => left.is_true() && right.is_true(),
            Operator::Equal => all(&equal),
            Operator::Unequal => !all(&equal),
            Operator::AtMost => all(&|a, b| a < b || equal(a, b)),
            Operator::AtLeast => all(&|a, b| a > b || equal(a, b)),
            Operator::Less => all(&|a, b| a < b && !equal(a, b)),
            Operator::Greater => all(&|a, b| a > b && !equal(a, b)),
            _ => return None,
        })
    }

    /// The result of any other operator. A scalar goes with each component of a vector.
    pub fn compute(self, left: &Numbers, right: &Numbers) -> Numbers {
        let are_integers = left.are_integers && right.are_integers;
        let component = |(&a, &b): (&f64, &f64)| match self {
            Operator::BitOr => (a as i64 | b as i64) as f64,
            Operator::BitAnd => (a as i64 & b as i64) as f64,
            Operator::ShiftLeft => a * b.exp2(),
            Operator::ShiftRight => (a / b.exp2()).floor(),
            Operator::Add => a + b,
            Operator::Subtract => a - b,
            Operator::Divide if are_integers => (a / b).trunc(),
            Operator::Divide => a / b,
            Operator::Remainder => a % b,
            _ => a * b,
        };
        let pairs = left.values.iter().cycle().zip(right.values.iter().cycle());
        Numbers { values: pairs.take(left.values.len().max(right.values.len())).map(component).collect(), are_integers }
    }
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

    /// Leaves `&&` and `||` alone when it is asked for half of one.
    fn eat_operator(&mut self, token: &str) -> bool {
        !self.rest.starts_with(&token.repeat(2)) && self.eat(token)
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
        while let Some(&(_, operator)) = operators.iter().find(|(token, _)| self.eat_operator(token)) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn nested(&mut self, level: usize) -> Result<Expression, String> {
        self.depth += 1;
        let inner =
            if self.depth > MAX_DEPTH { Err("the expression nests too deeply".into()) } else { self.binary(level) };
        self.depth -= 1;
        inner
    }

    fn term(&mut self) -> Result<Expression, String> {
        if let Some((_, operator)) =
            [("-", Operator::Subtract), ("!", Operator::Equal)].into_iter().find(|(token, _)| self.eat(token))
        {
            return Ok(Expression::Binary(operator, Box::new([Expression::Integer(0.0), self.nested(LEVELS.len())?])));
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.number();
        }
        let name = if self.eat("%") { format!("%{}", self.word("_")) } else { self.word("_").to_owned() };
        match name.as_str() {
            _ if self.eat("(") => self.vector(&name),
            "" => Err(self.expected("a name or a number")),
            "true" | "false" => Ok(Expression::Integer(f64::from(name == "true"))),
            _ => self.path(&name),
        }
    }

    fn number(&mut self) -> Result<Expression, String> {
        let mut word = self.word(".").to_lowercase();
        if word.ends_with('e')
            && !word.starts_with("0x")
            && let Some(sign) = ["-", "+"].into_iter().find(|sign| self.eat(sign))
        {
            word += &format!("{sign}{}", self.word(""));
        }
        let (digits, radix) = word.strip_prefix("0x").map_or((word.as_str(), 10), |digits| (digits, 16));
        let integer =
            u64::from_str_radix(digits.trim_end_matches('u'), radix).map(|value| Expression::Integer(value as f64));
        let float = |_| word.trim_end_matches('f').parse().map(Expression::Float);
        integer.or_else(float).map_err(|_| format!("`{word}` is not a number"))
    }

    fn vector(&mut self, name: &str) -> Result<Expression, String> {
        if !name.is_empty() && !name.trim_end_matches(['u', 'i', 'f']).ends_with(['2', '3', '4']) {
            return Err(format!("`{name}` cannot be called; only vectors can be made"));
        }
        let mut parts = vec![self.nested(0)?];
        while self.eat(",") {
            parts.push(self.nested(0)?);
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
                selectors.push(Selector::Index(self.nested(0)?));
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
        let path = Path("lights".into(), vec![Selector::Index(Integer(1.0)), Selector::Member("x".into())]);
        let test = Binary(Operator::AtLeast, Box::new([path, Vector(vec![Float(0.05), Integer(16.0)])]));
        let whole = Binary(Operator::Or, Box::new([Integer(0.0), test]));
        assert_eq!(Expression::parse(" false||lights[1u].x >= vec2(5e-2, 0x10) "), Ok(whole));
    }

    #[test]
    fn comparisons_agree_that_a_single_equals_its_literal() {
        use Operator::*;
        let outcomes = |pair: [f64; 2]| {
            let [a, b] = pair.map(|value| Numbers { values: vec![value], are_integers: false });
            [Less, AtMost, Equal, AtLeast, Greater].map(|operator| operator.test(&a, &b).unwrap())
        };
        assert_eq!([[0.1f32.into(), 0.1], [0.1, 0.1f32.into()]].map(outcomes), [[false, true, true, true, false]; 2]);
        assert_eq!(outcomes([0.0, 1e-60]), [true, true, false, false, false]);
    }

    #[test]
    fn refuses_nonsense() {
        for text in
            ["", "a[", "a b", "1 ==", "(1,", "1x", "length(a)", &"-".repeat(500), &"(".repeat(500), &"a||".repeat(500)]
        {
            assert!(Expression::parse(text).is_err(), "{text}");
        }
    }
}
