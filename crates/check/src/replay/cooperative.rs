//! The loads and stores of cooperative matrices.
//!
//! A device may give any element of a matrix to any member of the subgroup. A run gives them all
//! to the member with id 0, which is one such choice, so the bad indices and races that follow are
//! real. The values of a matrix are unknown.

use super::pointer::{BadIndex, Place};
use super::statement::Frame;
use super::value::Concrete;
use super::{Machine, RunResult, Stop};
use crate::types::Type;
use naga::{CooperativeData, Expression, Handle};
use std::rc::Rc;

/// The steps that making a pointer to one element takes.
const ELEMENT_STEPS: u64 = 4;

impl<'a> Machine<'a> {
    /// Returns pointers to the array elements that `lane` loads or stores for `matrix`.
    pub fn share_of_matrix(
        &mut self,
        frame: &mut Frame<'a>,
        lane: usize,
        data: CooperativeData,
        matrix: Handle<Expression>,
    ) -> RunResult<Vec<Concrete<'a>>> {
        if self.positions[lane].id != 0 {
            return Ok(Vec::new());
        }
        let start = self.value(frame, lane, data.pointer)?;
        let stride = self.known_integer(frame, lane, data.stride)?;
        let ty = &frame.body.types[matrix.index()];
        self.covered_elements(ty, start.place()?, stride as i64)
    }

    /// Returns a pointer to each element of an array that a matrix covers. Its rows or columns are
    /// `stride` elements apart.
    fn covered_elements(
        &mut self,
        matrix: &Type,
        start: &Place<'a>,
        stride: i64,
    ) -> RunResult<Vec<Concrete<'a>>> {
        let array = start.container.ok_or(Stop::UNKNOWN)?;
        let first_index = *start.path.last().ok_or(Stop::UNKNOWN)?;
        let lines = matrix.lines_in(array.ty).ok_or(Stop::UNKNOWN)?;
        let length = self.length(array.ty, start.global())?;
        self.spend(ELEMENT_STEPS * u64::from(lines.count * lines.length))?;
        if start.global().is_none() {
            return Err(Stop::UNKNOWN);
        }

        let element_bytes = start.ty.bytes() as i64;
        let mut elements = Vec::new();
        for line in 0..i64::from(lines.count) {
            for along in 0..i64::from(lines.length) {
                let distance = line * stride + along;
                let index = i64::from(first_index) + distance;
                let bad_index = BadIndex::check(index, length, array.span);
                elements.push(Concrete::Pointer(Rc::new(Place {
                    offset: start.offset.wrapping_add_signed(distance * element_bytes),
                    bad_index: start.bad_index.or(bad_index),
                    ..start.clone()
                })));
            }
        }
        Ok(elements)
    }
}
