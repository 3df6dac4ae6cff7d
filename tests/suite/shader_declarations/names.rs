//! Finds the names that one WGSL file defines at module scope, and those that it takes from there.
//! naga cannot do that, since it parses only whole shaders.

use std::collections::BTreeSet;

#[derive(Debug, Default)]
pub struct Names {
    /// The names that the file defines at module scope.
    pub defined: BTreeSet<String>,
    /// The words that no local declaration explains. WGSL's own words are among them.
    pub used: BTreeSet<String>,
    pub has_entry_point: bool,
}

/// The locals of a block.
#[derive(Default)]
struct Scope<'a> {
    locals: Vec<&'a str>,
    /// Whether it is the header of a function or a `for` loop, whose block has not begun.
    is_header: bool,
}

#[derive(Default)]
struct Scanner<'a> {
    names: Names,
    scopes: Vec<Scope<'a>>,
    /// The local that this statement declares. It hides other names only from the next one on.
    new_local: Option<&'a str>,
}

impl Names {
    pub fn of(text: &str) -> Self {
        let tokens = tokens(text);
        let mut scanner = Scanner::default();
        let mut rest = tokens.as_slice();
        while !rest.is_empty() {
            rest = scanner.scan(rest);
        }
        scanner.names
    }
}

impl<'a> Scanner<'a> {
    /// Reads one construct from the start of `tokens`, and returns the tokens after it.
    fn scan<'t>(&mut self, tokens: &'t [&'a str]) -> &'t [&'a str] {
        match tokens {
            ["enable", ..] => after(";", tokens),
            ["@", "builtin", ..] => after(")", tokens),
            ["@", "compute", rest @ ..] => {
                self.names.has_entry_point = true;
                rest
            }
            ["@" | ".", word, rest @ ..] if is_name(word) => rest,
            ["var", "<", ..] => {
                let rest = after(">", tokens);
                self.declare(rest[0]);
                &rest[1..]
            }
            [
                "alias" | "const" | "let" | "override" | "struct" | "var",
                name,
                rest @ ..,
            ] => {
                self.declare(name);
                rest
            }
            ["fn", name, rest @ ..] => {
                self.declare(name);
                self.open_header();
                rest
            }
            // This is a parameter or a field, unless it ends the selector of a `case`.
            [name, ":", next, ..] if is_name(name) && *next != "{" => {
                self.add_local(name);
                &tokens[2..]
            }
            [token, rest @ ..] => {
                self.scan_token(token);
                rest
            }
            [] => tokens,
        }
    }

    fn scan_token(&mut self, token: &'a str) {
        match token {
            "for" => self.open_header(),
            "{" => match self.scopes.last_mut() {
                Some(scope) if scope.is_header => scope.is_header = false,
                _ => self.scopes.push(Scope::default()),
            },
            "}" => {
                self.scopes.pop();
            }
            ";" => {
                if let Some(name) = self.new_local.take() {
                    self.add_local(name);
                }
            }
            _ => {
                let is_local = self
                    .scopes
                    .iter()
                    .any(|scope| scope.locals.contains(&token));
                if is_name(token) && !is_local {
                    self.names.used.insert(token.into());
                }
            }
        }
    }

    fn declare(&mut self, name: &'a str) {
        if self.scopes.is_empty() {
            self.names.defined.insert(name.into());
        } else {
            self.new_local = Some(name);
        }
    }

    fn add_local(&mut self, name: &'a str) {
        let scope = self.scopes.last_mut().expect("a local lies in a block");
        scope.locals.push(name);
    }

    fn open_header(&mut self) {
        self.scopes.push(Scope {
            locals: Vec::new(),
            is_header: true,
        });
    }
}

/// Returns the tokens after the first `end`.
fn after<'t, 'a>(end: &str, tokens: &'t [&'a str]) -> &'t [&'a str] {
    let position = tokens.iter().position(|&token| token == end);
    &tokens[position.expect("the construct is closed") + 1..]
}

fn is_name(token: &str) -> bool {
    token.starts_with(|first: char| first.is_alphabetic() || first == '_')
}

/// Splits `text` into words and single marks, without its line comments.
fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for line in text.lines() {
        let code = line.split_once("//").map_or(line, |(code, _)| code);
        let mut rest = code.trim();
        while let Some(first) = rest.chars().next() {
            let word_end = rest.find(|next: char| !next.is_alphanumeric() && next != '_');
            let length = word_end.unwrap_or(rest.len()).max(first.len_utf8());
            tokens.push(&rest[..length]);
            rest = rest[length..].trim_start();
        }
    }
    tokens
}

#[test]
fn a_local_hides_a_name_only_within_its_scope() {
    let names = Names::of(
        "struct Pair { field: Part }
         var<workgroup> tile: Pair; // comment
         fn scale(@builtin(subgroup_id) parameter: Number) {
             let shadow = shadow + parameter.member;
             for (var counter = 0u; counter < LIMIT; counter++) { let inner = 1.5e3; }
             let hidden = inner;
             tile = hidden;
         }",
    );
    assert_eq!(Vec::from_iter(names.defined), ["Pair", "scale", "tile"]);
    let used = ["LIMIT", "Number", "Pair", "Part", "inner", "shadow", "tile"];
    assert_eq!(Vec::from_iter(names.used), used);
}
