//! Resolves preconditions: what the caller promises of values and of what buffers hold.

use super::Formulas;
use super::definitions::Definitions;
use super::expression::{Comparison, Expr, Operand};
use super::syntax::{self, ParsedClaim, Reference};
use crate::domain::Size;
use crate::inputs::{length_target, split_variable, value_target};
use crate::term::Range;
use crate::types::{Shape, Type, word_sign};
use crate::{Kernel, Launch};
use naga::AddressSpace;

#[derive(Debug)]
pub struct Precondition {
    /// The caller's own words.
    pub text: String,
    pub claims: Vec<Claim>,
}

#[derive(Debug)]
pub enum Claim {
    /// A comparison. Where it speaks of every word of some arrays, it holds at each index that they
    /// all have.
    Comparison(Comparison),
    /// No word of this one of [`Formulas::arrays`] is less than the one before it.
    Sorted(usize),
    /// No two words of this one of [`Formulas::arrays`] are equal.
    Distinct(usize),
}

/// Evenly spaced 32-bit integers in a buffer, such as `v[].x`. One scalar is an array of one word.
#[derive(Clone, Debug, PartialEq)]
pub struct WordArray {
    pub global: usize,
    /// The indices and member numbers that lead to a word. `None` stands for the word's own index.
    pub path: Vec<Option<u32>>,
    /// The byte offset of the first word.
    pub start: u64,
    pub stride: u64,
    /// The number of words, unless it is the length of the runtime-sized array.
    pub count: Option<u32>,
    pub is_signed: bool,
}

/// The error that a precondition names a variable which only another entry point uses.
const UNUSED: &str = "unused";

impl WordArray {
    fn at(kernel: &Kernel, path: &str) -> Result<Self, String> {
        let (name, steps) = split_variable(path);
        let global = kernel.find_global(name)?.ok_or(UNUSED)?;
        let variable = &kernel.ir.globals[global];
        let is_uniform = matches!(
            variable.space,
            AddressSpace::Uniform | AddressSpace::Immediate
        );
        if !is_uniform && !variable.is_storage() {
            return Err(format!("`{name}` is no buffer, uniform or immediate"));
        }
        let mut array = Self {
            global,
            path: Vec::new(),
            start: 0,
            stride: 0,
            count: Some(1),
            is_signed: false,
        };
        let mut ty: &Type = &variable.ty;
        for (at, stretch) in steps.split("[]").enumerate() {
            if at > 0 {
                let (1, Shape::Sequence { length, stride, .. }) = (at, &ty.shape) else {
                    return Err(format!("`{path}` may have one `[]`, after an array"));
                };
                array.path.push(None);
                array.stride = (*stride).into();
                array.count = *length;
                ty = ty.child(0).ty;
            }
            for index in ty.indices_along(stretch)? {
                let child = ty.child(index);
                array.path.push(Some(index));
                array.start += child.offset;
                ty = child.ty;
            }
        }
        let Some(is_signed) = ty.scalar().and_then(word_sign) else {
            return Err(format!(
                "`{path}` is no u32 or i32; name one, as in `v[]`, `v[].x` or `params.n`"
            ));
        };
        Ok(Self { is_signed, ..array })
    }

    pub fn is_scalar(&self) -> bool {
        !self.path.contains(&None)
    }

    pub fn offset_of(&self, index: u32) -> u64 {
        self.start + self.stride * u64::from(index)
    }

    /// Returns the index that `scalar` has among these words, if it is one of them.
    fn index_of(&self, scalar: &Self) -> Option<u32> {
        if self.global != scalar.global || self.path.len() != scalar.path.len() {
            return None;
        }
        let mut index = None;
        for (&own, &other) in self.path.iter().zip(&scalar.path) {
            match own {
                None => index = other,
                _ if own != other => return None,
                _ => {}
            }
        }
        index
    }
}

impl Formulas {
    fn array_number(&mut self, array: WordArray) -> usize {
        let known = self.arrays.iter().position(|known| *known == array);
        known.unwrap_or_else(|| {
            self.arrays.push(array);
            self.arrays.len() - 1
        })
    }

    /// Returns the operand for the words at a path.
    fn word(&mut self, words: WordArray) -> Operand {
        for (array, known) in self.arrays.iter().enumerate() {
            if let Some(index) = known.index_of(&words) {
                let index = Some(index);
                return Operand::Word { array, index };
            }
        }
        Operand::Word {
            index: words.is_scalar().then_some(0),
            array: self.array_number(words),
        }
    }

    /// Returns the claims of these preconditions.
    pub fn claims<'a>(&'a self, required: &'a [usize]) -> impl Iterator<Item = &'a Claim> {
        let preconditions = required.iter().map(|&at| &self.preconditions[at]);
        preconditions.flat_map(|precondition| &precondition.claims)
    }

    /// Returns a range that holds each word of an array, by the `required` preconditions.
    /// `range_of` bounds what the words are compared with.
    pub fn word_range(
        &self,
        array: usize,
        required: &[usize],
        range_of: &impl Fn(Operand) -> Range,
    ) -> Range {
        let index = self.arrays[array].is_scalar().then_some(0);
        let operand = Operand::Word { array, index };
        let mut range = self.range_of(operand);
        for claim in self.claims(required) {
            if let Claim::Comparison(comparison) = claim {
                range = comparison.narrow(operand, range, range_of);
            }
        }
        range
    }
}

/// Adds each precondition of `launch` that concerns this entry point.
pub fn resolve(definitions: &mut Definitions, launch: &Launch) -> Result<(), String> {
    // `v[3]` must be a word of `v[]` if any precondition has that. So a first pass finds the whole
    // arrays, and the second one counts.
    for _ in 0..2 {
        let formulas = &mut definitions.formulas;
        formulas.preconditions.clear();
        formulas.arrays.retain(|array| !array.is_scalar());
        for text in &launch.preconditions {
            match claims_of(definitions, text) {
                Ok(claims) => definitions.formulas.preconditions.push(Precondition {
                    text: text.trim().into(),
                    claims,
                }),
                Err(problem) if problem == UNUSED => {}
                Err(problem) => return Err(format!("cannot require `{text}`: {problem}")),
            }
        }
    }
    Ok(())
}

fn claims_of(definitions: &mut Definitions, text: &str) -> Result<Vec<Claim>, String> {
    let mut claims = Vec::new();
    for claim in syntax::claims(text, &mut |reference| operand(definitions, reference))? {
        claims.push(match claim {
            ParsedClaim::Comparison(comparison) => {
                let range_of = |operand| definitions.formulas.range_of(operand);
                comparison.left.range(&range_of)?;
                comparison.right.range(&range_of)?;
                Claim::Comparison(comparison)
            }
            ParsedClaim::Sorted(path) => Claim::Sorted(whole_array(definitions, path)?),
            ParsedClaim::Distinct(path) => Claim::Distinct(whole_array(definitions, path)?),
        });
    }
    Ok(claims)
}

/// Returns the number of the array at `path`, which may leave out a last `[]`.
fn whole_array(definitions: &mut Definitions, path: &str) -> Result<usize, String> {
    let brackets = if path.contains("[]") { "" } else { "[]" };
    let array = WordArray::at(definitions.kernel, &format!("{path}{brackets}"))?;
    Ok(definitions.formulas.array_number(array))
}

fn operand(definitions: &mut Definitions, reference: Reference) -> Result<Expr, String> {
    let kernel = definitions.kernel;
    let is_whole_array = matches!(reference, Reference::Path(path) if path.contains("[]"));
    if !is_whole_array && let Some(given) = definitions.value_of(reference)? {
        return Ok(given);
    }
    let operand = match reference {
        Reference::Length(path) => {
            let (variable, _) = split_variable(path);
            Operand::Open(length_target(kernel, variable)?.ok_or(UNUSED)?)
        }
        Reference::Path(path) => match value_target(kernel, path) {
            Ok(Some((extent @ Size::Extent(..), _))) => Operand::Open(extent),
            _ => definitions.formulas.word(WordArray::at(kernel, path)?),
        },
    };
    Ok(Expr::Operand(operand))
}
