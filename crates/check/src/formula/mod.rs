//! The parts of a launch that are given as text: ranges, expressions and preconditions.
//!
//! | Module | Job |
//! |---|---|
//! | [`syntax`], [`expression`] | Parse the text, and compute with it |
//! | [`definitions`] | Gives each size its number, or makes it a [`Variable`] |
//! | [`preconditions`] | Resolves what the caller promises of values and buffers |
//! | [`points`] | Picks single launches from the ranges |
//! | [`contents`] | Fills buffers in a way that keeps the promises, for a replay |
//! | [`linear`] | States the promises as tests that a device can run |

mod contents;
mod definitions;
mod expression;
mod linear;
mod points;
mod preconditions;
mod syntax;

pub use contents::{ArrayContents, Spread};
pub use expression::{Comparison, Expr, Operand, Operator, Relation};
pub use linear::{ContentsTest, Demand, MAX_TERMS, WordTerm};
pub use points::Point;
pub use preconditions::{Claim, Precondition, WordArray};
pub use syntax::Amount;

use crate::domain::Size;
use crate::inputs::Inputs;
use crate::term::Range;
use crate::{Error, Kernel, Launch};
use definitions::Definitions;
use std::sync::Arc;

/// The formulas of one launch, with their names resolved against a kernel.
#[derive(Debug, Default)]
pub struct Formulas {
    /// The sizes that vary. Each is defined by those before it.
    pub variables: Vec<Variable>,
    /// The words of which a precondition speaks.
    pub arrays: Vec<WordArray>,
    pub preconditions: Vec<Precondition>,
}

/// A size that is a range, or that follows from one.
#[derive(Debug)]
pub struct Variable {
    pub name: String,
    /// What it gives a value to, unless only another entry point uses that.
    pub target: Option<Size>,
    pub amount: Amount,
    /// A range that holds all its values.
    pub range: Range,
    /// The values that its target can have.
    pub valid: Range,
}

impl Formulas {
    /// Returns a range that holds every value of `operand`, whatever the preconditions say.
    pub fn range_of(&self, operand: Operand) -> Range {
        match operand {
            Operand::Variable(at) => self.variables[at].range,
            Operand::Open(Size::Extent(_, extent)) => extent.values(),
            Operand::Open(_) => Range::U32,
            Operand::Word { array, .. } => Range::of_word(self.arrays[array].is_signed),
        }
    }
}

/// Adds the formulas of `launch` to `inputs`. A size that varies gets its greatest value there.
pub fn resolve(kernel: &Kernel, launch: &Launch, inputs: &mut Inputs) -> Result<(), Error> {
    if launch.formulas.is_empty() && launch.preconditions.is_empty() {
        return Ok(());
    }
    let mut definitions = Definitions::new(kernel, launch).map_err(Error::Argument)?;
    definitions.define_all(inputs).map_err(Error::Argument)?;
    definitions.formulas.validate().map_err(Error::Argument)?;
    preconditions::resolve(&mut definitions, launch).map_err(Error::Argument)?;

    let formulas = definitions.formulas;
    inputs.required = (0..formulas.preconditions.len()).collect();
    if !formulas.variables.is_empty() || !formulas.preconditions.is_empty() {
        inputs.formulas = Some(Arc::new(formulas));
    }
    Ok(())
}
