//! Parses the text of a formula, by recursive descent.
//!
//! ```text
//! amount     = sum [ "..=" sum ]
//! claims     = claim { "&&" claim }
//! claim      = "sorted(" path ")" | "distinct(" path ")" | sum relation sum { relation sum }
//! sum        = product { ("+" | "-") product }
//! product    = factor { ("*" | "/" | "%") factor }
//! factor     = number | path | "-" factor | "(" sum ")" | ("min" | "max") "(" sum "," sum ")"
//!            | "arrayLength(&" path ")" | "textureDimensions(" path ")." axis
//! ```

use super::expression::{Comparison, Expr, Operator, Relation};

/// The longest formula. This bounds the depth of its expression too.
const MAX_BYTES: usize = 400;

/// A name in a formula.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// A scalar such as `params.n`, an extent such as `image.width`, or words such as `v[].x`.
    Path(&'a str),
    /// The length of the array at this path.
    Length(&'a str),
}

/// One number, or every number from `low` to `high`.
#[derive(Clone, Debug)]
pub struct Amount {
    pub low: Expr,
    pub high: Option<Expr>,
}

/// What a precondition says, with the path of an array still as text.
pub enum ParsedClaim<'a> {
    Comparison(Comparison),
    Sorted(&'a str),
    Distinct(&'a str),
}

/// Gives the value of a name.
pub type Resolver<'r> = &'r mut dyn FnMut(Reference) -> Result<Expr, String>;

struct Parser<'a, 'r> {
    rest: &'a str,
    resolve: Resolver<'r>,
}

pub fn amount(text: &str, resolve: Resolver) -> Result<Amount, String> {
    let mut parser = Parser::new(text, resolve)?;
    let low = parser.sum()?;
    let mut high = None;
    if parser.eat("..=") {
        high = Some(parser.sum()?);
    } else if parser.eat("..") {
        return Err("a range includes its end, and is written as in 1..=64".into());
    }
    parser.finish()?;
    Ok(Amount { low, high })
}

pub fn claims<'a>(text: &'a str, resolve: Resolver) -> Result<Vec<ParsedClaim<'a>>, String> {
    let mut parser = Parser::new(text, resolve)?;
    let mut claims = Vec::new();
    loop {
        if parser.eat_call("sorted") {
            claims.push(ParsedClaim::Sorted(parser.path_argument()?));
        } else if parser.eat_call("distinct") {
            claims.push(ParsedClaim::Distinct(parser.path_argument()?));
        } else {
            let comparisons = parser.comparisons()?;
            claims.extend(comparisons.into_iter().map(ParsedClaim::Comparison));
        }
        if !parser.eat("&&") {
            parser.finish()?;
            return Ok(claims);
        }
    }
}

/// Splits `text` at each comma that is not within parentheses.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i64::from(character == '(') - i64::from(character == ')');
        character == ',' && depth == 0
    };
    text.split(is_separator).collect()
}

/// Returns each way to split a size into one to three parts, those with the fewest parts first. An
/// `x` may part them or belong to a name, as in `size.xxsize.y`.
pub fn size_splits(text: &str) -> Vec<Vec<&str>> {
    let mut splits = vec![vec![text]];
    if text.len() > MAX_BYTES {
        return splits;
    }
    for (first, _) in text.match_indices('x') {
        let rest = &text[first + 1..];
        splits.push(vec![&text[..first], rest]);
        for (second, _) in rest.match_indices('x') {
            splits.push(vec![&text[..first], &rest[..second], &rest[second + 1..]]);
        }
    }
    splits.sort_by_key(Vec::len);
    splits
}

impl<'a, 'r> Parser<'a, 'r> {
    fn new(text: &'a str, resolve: Resolver<'r>) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("it is longer than {MAX_BYTES} bytes"));
        }
        let rest = text.trim();
        Ok(Self { rest, resolve })
    }

    fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(token) else {
            return false;
        };
        self.rest = rest.trim_start();
        true
    }

    fn eat_call(&mut self, name: &str) -> bool {
        let after_name = self.rest.strip_prefix(name).map(str::trim_start);
        after_name.is_some_and(|rest| rest.starts_with('(')) && self.eat(name) && self.eat("(")
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("{what} is missing at the end"),
            rest => format!("expected {what} at `{rest}`"),
        }
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.eat(token) {
            return Ok(());
        }
        Err(self.expected(&format!("`{token}`")))
    }

    fn finish(&self) -> Result<(), String> {
        match self.rest {
            "" => Ok(()),
            _ => Err(self.expected("an operator or the end")),
        }
    }

    /// Parses a comparison, or a chain of them such as `0 <= v[] < n`.
    fn comparisons(&mut self) -> Result<Vec<Comparison>, String> {
        let mut comparisons = Vec::new();
        let mut previous = self.sum()?;
        loop {
            let is_reversed = self.rest.starts_with('>');
            let relation = if self.eat("<=") || self.eat(">=") {
                Relation::AtMost
            } else if self.eat("<") || self.eat(">") {
                Relation::Less
            } else if self.eat("==") {
                Relation::Equal
            } else if self.eat("!=") {
                Relation::NotEqual
            } else if comparisons.is_empty() {
                return Err(self.expected("one of <, <=, ==, !=, >= and >"));
            } else {
                return Ok(comparisons);
            };
            let mut right = self.sum()?;
            let mut left = std::mem::replace(&mut previous, right.clone());
            if is_reversed {
                std::mem::swap(&mut left, &mut right);
            }
            comparisons.push(Comparison {
                left,
                relation,
                right,
            });
        }
    }

    fn sum(&mut self) -> Result<Expr, String> {
        let operators = [("+", Operator::Add), ("-", Operator::Subtract)];
        self.chain(&operators, Self::product)
    }

    fn product(&mut self) -> Result<Expr, String> {
        let operators = [
            ("*", Operator::Multiply),
            ("/", Operator::Divide),
            ("%", Operator::Remainder),
        ];
        self.chain(&operators, Self::factor)
    }

    /// Parses operands with any of `operators` between them, and groups them from the left.
    fn chain(
        &mut self,
        operators: &[(&str, Operator)],
        operand: fn(&mut Self) -> Result<Expr, String>,
    ) -> Result<Expr, String> {
        let mut left = operand(self)?;
        while let Some(&(_, operator)) = operators.iter().find(|(token, _)| self.eat(token)) {
            left = Expr::binary(operator, left, operand(self)?)?;
        }
        Ok(left)
    }

    fn factor(&mut self) -> Result<Expr, String> {
        if self.eat("-") {
            return Expr::binary(Operator::Subtract, Expr::Number(0), self.factor()?);
        }
        if self.eat("(") {
            let inner = self.sum()?;
            self.expect(")")?;
            return Ok(inner);
        }
        if self.rest.starts_with(|first: char| first.is_ascii_digit()) {
            return self.number();
        }
        for (name, operator) in [("min", Operator::Min), ("max", Operator::Max)] {
            if self.eat_call(name) {
                let left = self.sum()?;
                self.expect(",")?;
                let right = self.sum()?;
                self.expect(")")?;
                return Expr::binary(operator, left, right);
            }
        }
        if self.eat_call("arrayLength") {
            let path = self.path_argument()?;
            return (self.resolve)(Reference::Length(path));
        }
        if self.eat_call("textureDimensions") {
            let texture = self.path_argument()?;
            self.expect(".")?;
            let path = format!("{texture}.{}", self.path()?);
            return (self.resolve)(Reference::Path(&path));
        }
        let path = self.path()?;
        (self.resolve)(Reference::Path(path))
    }

    fn number(&mut self) -> Result<Expr, String> {
        let after = self
            .rest
            .trim_start_matches(|next: char| next.is_ascii_digit());
        let digits = &self.rest[..self.rest.len() - after.len()];
        let value: u64 = digits
            .parse()
            .map_err(|_| format!("{digits} is too large"))?;
        // A literal may keep the suffix that it has in WGSL.
        self.rest = after.strip_prefix(['u', 'i']).unwrap_or(after).trim_start();
        Ok(Expr::Number(value.into()))
    }

    fn path(&mut self) -> Result<&'a str, String> {
        let is_in_path = |next: char| next.is_alphanumeric() || "_.[]".contains(next);
        let length = self.rest.len() - self.rest.trim_start_matches(is_in_path).len();
        let length = self.rest[..length].find("..").unwrap_or(length);
        let (path, rest) = self.rest.split_at(length);
        if !path.starts_with(|first: char| first.is_alphabetic() || first == '_') {
            return Err(self.expected("a whole number or a name"));
        }
        self.rest = rest.trim_start();
        Ok(path)
    }

    /// Parses the rest of a call whose argument is a path, with or without a `&`.
    fn path_argument(&mut self) -> Result<&'a str, String> {
        self.eat("&");
        let path = self.path()?;
        self.expect(")")?;
        Ok(path)
    }
}
