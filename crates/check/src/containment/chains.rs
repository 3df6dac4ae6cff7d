//! Limits chains of operators and of `else if` branches. naga limits how deep brackets nest, but
//! it recurses once for each link of such a chain.

use super::Excess;

const MAX_CHAIN: usize = 1_000;

/// A parenthesis or a square bracket that is open.
struct Bracket {
    /// The length of the chain up to the bracket, with the bracket itself.
    outside: usize,
    /// The greatest length that the chain had in the arguments before the current one.
    longest: usize,
}

/// The chain of operators that leads to the current byte. Its length bounds the depth of the
/// expression's tree there.
#[derive(Default)]
struct OperatorChain {
    length: usize,
    brackets: Vec<Bracket>,
}

impl OperatorChain {
    fn read(&mut self, byte: u8) {
        match byte {
            b';' | b'{' | b'}' => self.length = 0,
            b'(' | b'[' => {
                self.length += 1;
                self.brackets.push(Bracket {
                    outside: self.length,
                    longest: self.length,
                });
            }
            b')' | b']' => {
                if let Some(bracket) = self.brackets.pop() {
                    self.length = self.length.max(bracket.longest);
                }
            }
            // Arguments are siblings in the tree, so each starts again from the bracket.
            b',' => match self.brackets.last_mut() {
                Some(bracket) => {
                    bracket.longest = bracket.longest.max(self.length);
                    self.length = bracket.outside;
                }
                None => self.length = 0,
            },
            b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>' | b'.' | b'!'
            | b'~' => self.length += 1,
            _ => {}
        }
    }
}

/// Refuses `code` if a chain in it is too long. `code` has no comments.
pub fn check(code: &str) -> Result<(), Excess> {
    let mut chain = OperatorChain::default();
    let mut else_ifs = 0;
    for (at, byte) in code.bytes().enumerate() {
        chain.read(byte);
        if chain.length > MAX_CHAIN {
            let limit = format!("an expression chains more than {MAX_CHAIN} operators");
            return Err(Excess { at, limit });
        }
        // The test of the byte also shows that `at` is the start of a character.
        if byte == b'e' && starts_with_else_if(&code[at..]) {
            else_ifs += 1;
        }
        if else_ifs > MAX_CHAIN {
            let limit = format!("the shader has more than {MAX_CHAIN} `else if` branches");
            return Err(Excess { at, limit });
        }
    }
    Ok(())
}

fn starts_with_else_if(code: &str) -> bool {
    code.strip_prefix("else")
        .is_some_and(|rest| rest.trim_start().starts_with("if"))
}
