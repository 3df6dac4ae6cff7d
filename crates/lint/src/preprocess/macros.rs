//! The names that `-D` and `#define` give, and their substitution.

use super::tokens::{Tokens, is_word};
use crate::flags::Assignment;
use std::collections::BTreeMap;

/// The deepest that macros may be defined by each other.
const MAX_DEPTH: usize = 32;
/// The longest text that one macro may stand for.
const MAX_EXPANSION: usize = 1 << 16;

/// Each name with its value, which is empty if it was only turned on.
#[derive(Clone, Default)]
pub struct Macros {
    pub values: BTreeMap<String, String>,
}

impl Macros {
    pub fn new(defines: &[Assignment]) -> Self {
        let pairs = defines
            .iter()
            .map(|define| (define.name.clone(), define.value.clone()));
        Self {
            values: pairs.collect(),
        }
    }

    /// Returns the text that a name stands for, with the macros in it replaced too. Returns `None`
    /// if it has no value.
    pub fn expansion(&self, name: &str) -> Result<Option<String>, String> {
        self.expand(name, &mut Vec::new())
    }

    /// As in C, a name is left alone within its own expansion. `open` holds those names.
    fn expand<'a>(&'a self, name: &str, open: &mut Vec<&'a str>) -> Result<Option<String>, String> {
        let Some((name, value)) = self.values.get_key_value(name) else {
            return Ok(None);
        };
        if value.is_empty() || open.contains(&name.as_str()) {
            return Ok(None);
        }
        open.push(name);
        let tokens = Tokens::new(value);
        let mut text = String::new();
        let mut copied = 0;
        for at in (0..tokens.len()).filter(|&at| is_word(tokens.text(at))) {
            if open.len() > MAX_DEPTH || text.len() > MAX_EXPANSION {
                return Err(format!(
                    "the macro `{}` nests too deeply or grows too long",
                    open[0]
                ));
            }
            if let Some(inner) = self.expand(tokens.text(at), open)? {
                text += &value[copied..tokens.start(at)];
                text += &inner;
                copied = tokens.range(at).end;
            }
        }
        open.pop();
        Ok(Some(text + &value[copied..]))
    }
}
