//! Preconditions in a form that a device can test: sums of words, each times a number.

use super::{Claim, Comparison, Expr, Formulas, Operand, Operator, Relation};
use crate::inputs::Inputs;
use crate::{Error, Kernel, Launch};

/// The most words in one sum. With the two limits below, no sum leaves 64 bits.
pub const MAX_TERMS: usize = 3;
const MAX_FACTOR: i128 = 1 << 24;
const MAX_CONSTANT: i128 = 1 << 60;
const WORD_BYTES: u64 = 4;

/// What must hold at each position below `count`.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct ContentsTest {
    /// The precondition that this is a part of.
    pub text: String,
    pub count: u32,
    /// The index of the element that position 0 is about.
    pub first_position: u32,
    pub terms: Vec<WordTerm>,
    pub constant: i64,
    pub demand: Demand,
}

/// A word for each position, and the number that it is multiplied by.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct WordTerm {
    pub variable: String,
    /// The offset of the first word, and the distance between two, in words.
    pub start: u32,
    pub stride: u32,
    pub is_signed: bool,
    pub factor: i32,
}

/// What is asked of the sum of the terms and the constant. A shader knows each by its number.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Demand {
    AtMostZero = 0,
    Zero = 1,
    NotZero = 2,
    /// It has one term, whose word differs from those at all other positions.
    Distinct = 3,
}

/// A sum of operands, each times a number, and a constant.
#[derive(Default)]
struct Sum {
    terms: Vec<(Operand, i128)>,
    constant: i128,
}

impl Sum {
    /// Adds `factor` times `expr`, or returns `None` if that is no such sum.
    fn add(&mut self, expr: &Expr, factor: i128) -> Option<()> {
        match expr {
            Expr::Number(value) => {
                self.constant = self.constant.checked_add(value.checked_mul(factor)?)?;
            }
            &Expr::Operand(operand) => self.terms.push((operand, factor)),
            Expr::Binary(operator, left, right) => match (operator, &**left, &**right) {
                (Operator::Add | Operator::Subtract, ..) => {
                    let sign = if *operator == Operator::Add { 1 } else { -1 };
                    self.add(left, factor)?;
                    self.add(right, factor.checked_mul(sign)?)?;
                }
                (Operator::Multiply, &Expr::Number(by), other)
                | (Operator::Multiply, other, &Expr::Number(by)) => {
                    self.add(other, factor.checked_mul(by)?)?;
                }
                _ => return None,
            },
        }
        Some(())
    }
}

struct Resolved<'a> {
    kernel: &'a Kernel,
    inputs: &'a Inputs,
    formulas: &'a Formulas,
}

impl Resolved<'_> {
    fn word_count(&self, array: usize) -> Option<u32> {
        let array = &self.formulas.arrays[array];
        array.count.or(self.inputs.lengths[array.global])
    }

    /// Returns the term for the words of an array from `first` on.
    fn term(&self, array: usize, first: u32, factor: i32) -> Option<WordTerm> {
        let array = &self.formulas.arrays[array];
        Some(WordTerm {
            variable: self.kernel.ir.globals[array.global].name.clone(),
            start: u32::try_from(array.offset_of(first) / WORD_BYTES).ok()?,
            stride: (array.stride / WORD_BYTES) as u32,
            is_signed: array.is_signed,
            factor,
        })
    }

    fn test_of(&self, claim: &Claim, text: &str) -> Option<ContentsTest> {
        let mut test = ContentsTest {
            text: text.into(),
            count: 1,
            first_position: 0,
            terms: Vec::new(),
            constant: 0,
            demand: Demand::AtMostZero,
        };
        match *claim {
            Claim::Comparison(ref comparison) => self.compare(comparison, &mut test)?,
            Claim::Sorted(array) => {
                test.count = self.word_count(array)?.saturating_sub(1);
                test.first_position = 1;
                test.terms = vec![self.term(array, 0, 1)?, self.term(array, 1, -1)?];
            }
            Claim::Distinct(array) => {
                test.count = self.word_count(array)?;
                test.terms = vec![self.term(array, 0, 1)?];
                test.demand = Demand::Distinct;
            }
        }
        Some(test)
    }

    fn compare(&self, comparison: &Comparison, test: &mut ContentsTest) -> Option<()> {
        let mut sum = Sum::default();
        sum.add(&comparison.left, 1)?;
        sum.add(&comparison.right, -1)?;
        if sum.terms.len() > MAX_TERMS || sum.constant.abs() > MAX_CONSTANT {
            return None;
        }
        test.constant = sum.constant as i64 + i64::from(comparison.relation == Relation::Less);
        test.demand = match comparison.relation {
            Relation::Less | Relation::AtMost => Demand::AtMostZero,
            Relation::Equal => Demand::Zero,
            Relation::NotEqual => Demand::NotZero,
        };
        let mut counts = Vec::new();
        for (operand, factor) in sum.terms {
            let Operand::Word { array, index } = operand else {
                return None;
            };
            let factor = (factor.abs() <= MAX_FACTOR).then_some(factor as i32)?;
            let mut term = self.term(array, index.unwrap_or(0), factor)?;
            match index {
                Some(_) => term.stride = 0,
                None => counts.push(self.word_count(array)?),
            }
            test.terms.push(term);
        }
        test.count = counts.into_iter().min().unwrap_or(1);
        Some(())
    }
}

impl Kernel {
    /// Returns the tests that show the preconditions of `launch` to hold. Those that the given
    /// numbers settle need none.
    #[doc(hidden)]
    pub fn contents_tests(&self, launch: &Launch) -> Result<Vec<ContentsTest>, Error> {
        let inputs = Inputs::resolve(self, launch)?;
        let Some(formulas) = inputs.formulas.as_deref() else {
            return Ok(Vec::new());
        };
        let resolved = Resolved {
            kernel: self,
            inputs: &inputs,
            formulas,
        };
        let mut tests = Vec::new();
        for precondition in &formulas.preconditions {
            let text = &precondition.text;
            for claim in &precondition.claims {
                if let Claim::Comparison(comparison) = claim
                    && comparison.operands().is_empty()
                {
                    if comparison.holds(&|_| 0) {
                        continue;
                    }
                    return Err(Error::Argument(format!("`{text}` does not hold")));
                }
                let Some(test) = resolved.test_of(claim, text) else {
                    return Err(Error::Argument(format!(
                        "`{text}` cannot be verified on the GPU, which compares sums of up to \
                         {MAX_TERMS} words, each times a number of up to {MAX_FACTOR}; write it \
                         so, or trust it"
                    )));
                };
                tests.push(test);
            }
        }
        tests.retain(|test| test.count > 0);
        Ok(tests)
    }
}
