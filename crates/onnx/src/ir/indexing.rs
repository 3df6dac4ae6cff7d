//! Terms that join tensors, or pick and place their elements by index.

use super::{Op, Purpose, Run, Term, host};
use crate::Result;
use crate::data::{DataType, Numbers, Shape, shape};
use crate::error::ensure;
use smallvec::SmallVec;

impl Term<'_> {
    /// Joins `parts` along `axis`, which the first of them must have.
    pub fn concat(parts: &[Self], axis: usize) -> Result<Self> {
        let first = parts[0];
        let mut shape = shape::replaced(first.shape(), axis, &[0]);
        for part in parts {
            part.require_type(first.data_type())?;
            let agrees = |other: usize| other == axis || part.shape()[other] == shape[other];
            ensure!(
                part.rank() == first.rank() && (0..first.rank()).all(agrees),
                Invalid,
                "tensors of the shapes {:?} and {:?} cannot be joined along axis {axis}",
                first.shape(),
                part.shape()
            );
            shape[axis] += part.shape()[axis];
        }
        let filled =
            SmallVec::<[Self; 4]>::from_iter(parts.iter().copied().filter(|part| part.len() > 0));
        if let [only] = filled[..] {
            return Ok(only);
        }
        let known: Option<SmallVec<[&Numbers; 4]>> =
            filled.iter().map(|part| part.foldable(&shape)).collect();
        if let Some(known) = known.filter(|known| !known.is_empty()) {
            let mut numbers = host::appended(&known);
            let outer: usize = shape[..axis].iter().product();
            if outer > 1 {
                numbers = numbers.picked(&interleaved(&filled, outer));
            }
            return first.builder.numbers(first.data_type(), &shape, numbers);
        }
        let magnitude = filled
            .iter()
            .map(|part| part.magnitude())
            .fold(0.0, f64::max);
        first.builder.push_bounded(
            Op::Concat { axis },
            &filled,
            first.data_type(),
            &shape,
            magnitude,
        )
    }

    /// Returns a tensor of `shape` that holds this at `runs`, and the scalar `fill` elsewhere.
    pub fn place(self, shape: &[usize], runs: Vec<Run>, fill: Self) -> Result<Self> {
        let fill = fill.require_type(self.data_type())?.reshape(&[])?;
        if self.shape() == shape {
            return Ok(self);
        }
        if self.len() == 0 {
            return fill.broadcast_to(shape);
        }
        let magnitude = self.magnitude().max(fill.magnitude());
        self.builder.push_bounded(
            Op::Place(runs),
            &[self, fill],
            self.data_type(),
            shape,
            magnitude,
        )
    }

    /// Surrounds it with `fill`. `widths` holds the counts before and after each axis.
    pub fn pad(self, widths: &[[usize; 2]], fill: Self) -> Result<Self> {
        let mut shape = Shape::new();
        let mut runs = Vec::new();
        for (&size, &[before, after]) in self.shape().iter().zip(widths) {
            shape.push(before + size + after);
            runs.push(Run::of_range(before..before + size));
        }
        self.place(&shape, runs, fill)
    }

    /// Does as [`pad`](Self::pad) along one axis.
    pub fn pad_axis(self, axis: usize, width: [usize; 2], fill: f64) -> Result<Self> {
        let mut widths = vec![[0; 2]; self.rank()];
        widths[axis] = width;
        self.pad(&widths, self.scalar(fill)?)
    }

    /// Returns the slices at `indices` along `axis`, whose place their shape takes.
    pub fn take(self, indices: Self, axis: usize) -> Result<Self> {
        let size = self.shape()[axis];
        let shape = shape::replaced(self.shape(), axis, indices.require_integer()?.shape());
        if let Some(known) = indices.known_indices(size)? {
            if let Some(numbers) = self.foldable(&shape).filter(|_| !shape.contains(&0)) {
                let inner: usize = self.shape()[axis + 1..].iter().product();
                let mut positions = Vec::new();
                for start in (0..self.len()).step_by(size * inner) {
                    for index in &known {
                        positions.extend(start + index * inner..start + (index + 1) * inner);
                    }
                }
                return self
                    .builder
                    .numbers(self.data_type(), &shape, numbers.picked(&positions));
            }
            // Neighbouring indices, as those of a table of positions are, make a view.
            if let Some(&first) = known.first()
                && known.iter().copied().eq(first..first + known.len())
            {
                return self
                    .narrow(axis, first..first + known.len())?
                    .reshape(&shape);
            }
        }
        let purpose = Purpose::Lookup;
        self.moved(Op::Take { axis, purpose }, &[self, indices], &shape)
    }

    /// Returns, for each of `indices`, the element at its place but for that index along `axis`.
    pub fn take_along(self, indices: Self, axis: usize) -> Result<Self> {
        ensure!(
            indices.require_integer()?.rank() == self.rank(),
            Invalid,
            "indices of shape {:?} need as many axes as data of shape {:?}",
            indices.shape(),
            self.shape()
        );
        indices.known_indices(self.shape()[axis])?;
        let mut values = self;
        for other in (0..self.rank()).filter(|&other| other != axis) {
            values = values.narrow(other, 0..indices.shape()[other])?;
        }
        values.moved(Op::TakeAlong { axis }, &[values, indices], indices.shape())
    }

    /// Returns this with `updates` put at, or added to, the row of `indices` along its first axis.
    pub fn scatter(self, indices: Self, updates: Self, adds: bool) -> Result<Self> {
        updates.require_type(self.data_type())?;
        ensure!(
            !(adds && self.data_type() == DataType::Bool),
            Invalid,
            "it cannot add booleans"
        );
        if updates.len() == 0 {
            return Ok(self);
        }
        let operands = [self, indices, updates];
        let result = self.builder.push(
            Op::Scatter { adds },
            &operands,
            self.data_type(),
            self.shape(),
        )?;
        if !adds {
            return Ok(result);
        }
        let magnitude = self.magnitude() + updates.magnitude() * indices.len() as f64;
        result.checked(magnitude, || {
            self.cast(DataType::F32)?
                .scatter(indices, updates.cast(DataType::F32)?, adds)
        })
    }

    /// Returns these indices counted from the start of an axis of `size`. One that lies outside it
    /// is an error.
    pub fn counted_within(self, size: usize) -> Result<Self> {
        match self.require_integer()?.known_indices(size)? {
            Some(known) => self
                .builder
                .integers(known.iter().map(|&index| index as i64).collect())?
                .reshape(self.shape()),
            None => self.builder.iota(size)?.take(self, 0),
        }
    }

    /// Returns the row-major positions at which this is true, of which there must be `count`.
    pub fn positions(self, count: usize) -> Result<Self> {
        if let Some(Numbers::Integers(flags)) = self.foldable(&[count]) {
            let positions = (0..).zip(flags).filter(|&(_, &flag)| flag != 0);
            return self
                .builder
                .integers(positions.map(|(position, _)| position).collect());
        }
        self.builder.push_bounded(
            Op::Positions,
            &[self.flatten()?],
            DataType::I64,
            &[count],
            self.len() as f64,
        )
    }

    /// Returns these indices counted from the start of an axis of `size`, if the host knows them.
    fn known_indices(self, size: usize) -> Result<Option<Shape>> {
        ensure!(
            size > 0 || self.len() == 0,
            Index,
            "no index lies on an axis of size 0"
        );
        let Some(constant) = self.instruction.constant() else {
            return Ok(None);
        };
        constant
            .integers()?
            .iter()
            .map(|&index| shape::position(index, size))
            .collect::<Result<_>>()
            .map(Some)
    }
}

/// Returns the order in which to take the elements of `parts`, laid end to end, so that each of
/// `outer` rows has its share of every part.
fn interleaved(parts: &[Term<'_>], outer: usize) -> Vec<usize> {
    let mut positions = Vec::new();
    for row in 0..outer {
        let mut start = 0;
        for part in parts {
            let share = part.len() / outer;
            positions.extend(start + row * share..start + (row + 1) * share);
            start += part.len();
        }
    }
    positions
}
