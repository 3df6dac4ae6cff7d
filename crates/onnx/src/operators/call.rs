//! The inputs of one node, as its lowering sees them.

use crate::Result;
use crate::data::{Constant, Shape, shape};
use crate::error::{ensure, error};
use crate::ir::{Builder, Term};
use smallvec::SmallVec;
use std::cell::Cell;

pub struct Call<'a> {
    pub builder: &'a Builder,
    pub inputs: SmallVec<[Option<Term<'a>>; 6]>,
    /// The input whose elements the lowering needed, and the host does not have. The lowering
    /// failed for that reason alone, and is tried again once they have been read from the device.
    pub wanted: Cell<Option<usize>>,
}

impl<'a> Call<'a> {
    pub fn optional(&self, number: usize) -> Option<Term<'a>> {
        *self.inputs.get(number)?
    }

    pub fn input(&self, number: usize) -> Result<Term<'a>> {
        self.optional(number)
            .ok_or_else(|| error!(Invalid, "its input {number} is missing"))
    }

    pub fn all(&self) -> Result<SmallVec<[Term<'a>; 6]>> {
        (0..self.inputs.len())
            .map(|number| self.input(number))
            .collect()
    }

    /// Returns the elements of an input on which the shape of the output depends.
    pub fn known(&self, number: usize) -> Result<&'a Constant> {
        match self.input(number)?.instruction.constant() {
            Some(constant) => Ok(constant),
            None => {
                self.wanted.set(Some(number));
                Err(error!(Invalid, "its input {number} is not known yet"))
            }
        }
    }

    pub fn integers(&self, number: usize) -> Result<&'a [i64]> {
        self.known(number)?.integers()
    }

    pub fn optional_integers(&self, number: usize) -> Result<Option<&'a [i64]>> {
        self.optional(number)
            .map(|_| self.integers(number))
            .transpose()
    }

    /// Returns a list that older opsets give as an attribute, and newer ones as an input.
    pub fn list<'b>(
        &'b self,
        attribute: &'b Option<Vec<i64>>,
        number: usize,
    ) -> Result<Option<&'b [i64]>> {
        match attribute {
            Some(list) => Ok(Some(list)),
            None => self.optional_integers(number),
        }
    }

    pub fn sizes(&self, number: usize) -> Result<Shape> {
        shape::sizes(self.integers(number)?)
    }

    pub fn integer(&self, number: usize) -> Result<i64> {
        self.one_element(number)?;
        Ok(self.integers(number)?[0])
    }

    /// Returns an input that must have one element, with the axes that it has.
    pub fn one_element(&self, number: usize) -> Result<Term<'a>> {
        let input = self.input(number)?;
        ensure!(
            input.len() == 1,
            Invalid,
            "its input {number} must be one number, not of shape {:?}",
            input.shape()
        );
        Ok(input)
    }

    /// Returns an input that must have one element, with no axes.
    pub fn scalar(&self, number: usize) -> Result<Term<'a>> {
        self.one_element(number)?.reshape(&[])
    }

    pub fn optional_scalar(&self, number: usize) -> Result<Option<Term<'a>>> {
        self.optional(number)
            .map(|_| self.scalar(number))
            .transpose()
    }
}
