//! Evaluates what `#if` and `@if` test: integers, comparisons and logic, as in C.
//!
//! A name that is not defined is 0, and one that has no value is 1.

use super::macros::Macros;
use super::tokens::{Tokens, is_number, is_word};

/// The deepest that parentheses and signs may nest.
const MAX_DEPTH: usize = 64;
/// The binary operators, from those that bind least to those that bind most.
const LEVELS: [&[&str]; 6] = [
    &["||"],
    &["&&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["+", "-"],
    &["*", "/", "%"],
];

struct Evaluator<'a> {
    tokens: Tokens,
    at: usize,
    depth: usize,
    /// The macros, unless the text is already the expansion of one.
    macros: Option<&'a Macros>,
}

pub fn holds(text: &str, macros: &Macros) -> Result<bool, String> {
    let value = evaluate(text, Some(macros));
    Ok(value.map_err(|problem| format!("cannot test `{}`: {problem}", text.trim()))? != 0)
}

fn evaluate(text: &str, macros: Option<&Macros>) -> Result<i64, String> {
    let mut evaluator = Evaluator {
        tokens: Tokens::new(text),
        at: 0,
        depth: 0,
        macros,
    };
    let value = evaluator.binary(0)?;
    evaluator.expect("")?;
    Ok(value)
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
}

fn number(token: &str) -> Result<i64, String> {
    let digits = token.trim_end_matches(['u', 'i', 'U']);
    let parsed = match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    parsed.map_err(|_| format!("`{token}` is no whole number"))
}

impl Evaluator<'_> {
    fn eat(&mut self, wanted: &str) -> bool {
        // `>=` is two tokens, since in WGSL its first half may end a template.
        let parts = if wanted == ">=" {
            &[">", "="][..]
        } else {
            &[wanted]
        };
        let is_next = parts
            .iter()
            .enumerate()
            .all(|(ahead, part)| self.tokens.text(self.at + ahead) == *part);
        self.at += if is_next { parts.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, wanted: &str) -> Result<(), String> {
        if self.eat(wanted) {
            return Ok(());
        }
        Err(self.unexpected())
    }

    fn unexpected(&self) -> String {
        match self.tokens.text(self.at) {
            "" => "it ends too soon".into(),
            token => format!("`{token}` was not expected"),
        }
    }

    fn binary(&mut self, level: usize) -> Result<i64, String> {
        let Some(operators) = LEVELS.get(level) else {
            self.depth += 1;
            if self.depth > MAX_DEPTH {
                return Err("it nests too deeply".into());
            }
            let value = self.operand();
            self.depth -= 1;
            return value;
        };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            let right = self.binary(level + 1)?;
            left = apply(operator, left, right).ok_or("it overflows or divides by zero")?;
        }
        Ok(left)
    }

    fn operand(&mut self) -> Result<i64, String> {
        if self.eat("!") {
            return Ok((self.binary(LEVELS.len())? == 0).into());
        }
        if self.eat("-") {
            return Ok(self.binary(LEVELS.len())?.saturating_neg());
        }
        if self.eat("(") {
            let inner = self.binary(0)?;
            self.expect(")")?;
            return Ok(inner);
        }
        let asks_if_defined = self.eat("defined");
        let has_parentheses = asks_if_defined && self.eat("(");
        let token = self.tokens.text(self.at).to_string();
        if !is_word(&token) && !is_number(&token) {
            return Err(self.unexpected());
        }
        self.at += 1;
        if has_parentheses {
            self.expect(")")?;
        }
        let macros = self
            .macros
            .filter(|macros| macros.values.contains_key(&token));
        match macros {
            _ if asks_if_defined => Ok(macros.is_some().into()),
            _ if is_number(&token) => number(&token),
            Some(macros) => macros
                .expansion(&token)?
                .map_or(Ok(1), |value| evaluate(&value, None)),
            None => Ok((token == "true").into()),
        }
    }
}
