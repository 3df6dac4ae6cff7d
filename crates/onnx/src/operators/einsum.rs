//! Einstein summation, as transposes and matrix products from left to right.

use super::{Attributes, Lowering, single};
use crate::Result;
use crate::data::{Shape, shape};
use crate::error::{ensure, error};
use crate::ir::{Reduction, Run, Term};

const ELLIPSIS: &str = "...";

/// A letter, or one of the axes that an ellipsis stands for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    /// It counts from the last such axis, since that is how they broadcast.
    Unnamed(std::cmp::Reverse<usize>),
    Letter(char),
}

/// Returns the labels of `subscript`, in which an ellipsis stands for `unnamed` axes.
fn labels(subscript: &str, unnamed: usize) -> Vec<Label> {
    let Some((before, after)) = subscript.split_once(ELLIPSIS) else {
        return subscript.chars().map(Label::Letter).collect();
    };
    let middle = (0..unnamed)
        .rev()
        .map(|from_last| Label::Unnamed(std::cmp::Reverse(from_last)));
    labels(before, 0)
        .into_iter()
        .chain(middle)
        .chain(labels(after, 0))
        .collect()
}

/// A tensor with a label for each axis.
struct Labelled<'a> {
    term: Term<'a>,
    labels: Vec<Label>,
}

impl<'a> Labelled<'a> {
    /// Takes the diagonal of axes that share a label, so that each label is left once.
    fn new(term: Term<'a>, subscript: &str) -> Result<Self> {
        let letters = labels(subscript, 0).len();
        let labels = labels(subscript, term.rank().saturating_sub(letters));
        ensure!(
            labels.len() == term.rank(),
            Invalid,
            "{subscript:?} does not fit the shape {:?}",
            term.shape()
        );
        let mut this = Self { term, labels };
        for second in (0..term.rank()).rev() {
            let Some(first) = this.labels[..second]
                .iter()
                .position(|&label| label == this.labels[second])
            else {
                continue;
            };
            let paired = this.term.move_axis(second, first + 1)?;
            let count = paired.shape()[first];
            ensure!(
                paired.shape()[first + 1] == count,
                Invalid,
                "the axes of one letter in {subscript:?} differ in size"
            );
            let merged = shape::joined(&[
                &paired.shape()[..first],
                &[count * count],
                &paired.shape()[first + 2..],
            ]);
            let diagonal = Run {
                first: 0,
                count,
                step: count as isize + 1,
            };
            this.term = paired.reshape(&merged)?.slice(first, diagonal)?;
            this.labels.remove(second);
        }
        Ok(this)
    }

    fn axis_of(&self, label: Label) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    fn sizes(&self, labels: &[Label]) -> Shape {
        labels
            .iter()
            .filter_map(|&label| Some(self.term.shape()[self.axis_of(label)?]))
            .collect()
    }

    /// Returns it with its axes in the order of `labels`, and summed over all others.
    fn arranged(&self, labels: &[Label]) -> Result<Term<'a>> {
        let kept = Shape::from_iter(labels.iter().filter_map(|&label| self.axis_of(label)));
        let summed = Shape::from_iter((0..self.labels.len()).filter(|axis| !kept.contains(axis)));
        let sums = self.term.reduce(Reduction::Sum, &summed)?;
        sums.permute(&shape::joined(&[&kept, &summed]))?
            .reshape(&self.sizes(labels))
    }

    /// Multiplies by `other`, and sums over each label for which `is_needed` is false.
    fn times(&self, other: &Self, is_needed: impl Fn(Label) -> bool) -> Result<Self> {
        let select = |from: &Self, beside: &Self, is_shared: bool, is_kept: bool| {
            let suits = |&label: &Label| {
                beside.axis_of(label).is_some() == is_shared && is_needed(label) == is_kept
            };
            Vec::from_iter(from.labels.iter().copied().filter(suits))
        };
        let batch = select(self, other, true, true);
        let inner = select(self, other, true, false);
        let rows = select(self, other, false, true);
        let columns = select(other, self, false, true);
        let inner_sizes = shape::broadcast(&self.sizes(&inner), &other.sizes(&inner))?;
        let matrices = |factor: &Self, lines: &[Label]| {
            let batch_sizes = factor.sizes(&batch);
            let line_sizes = factor.sizes(lines);
            let arranged = factor.arranged(&[&batch[..], lines, &inner].concat())?;
            let whole = arranged.broadcast_to(&shape::joined(&[
                &batch_sizes,
                &line_sizes,
                &inner_sizes,
            ]))?;
            whole.reshape(&shape::joined(&[
                &batch_sizes,
                &[line_sizes.iter().product(), inner_sizes.iter().product()],
            ]))
        };
        let product = matrices(self, &rows)?.matmul(matrices(other, &columns)?.t()?)?;
        let sizes = shape::joined(&[
            &product.shape()[..batch.len()],
            &self.sizes(&rows),
            &other.sizes(&columns),
        ]);
        Ok(Self {
            term: product.reshape(&sizes)?,
            labels: [batch, rows, columns].concat(),
        })
    }
}

pub fn einsum(node: &mut Attributes<'_>) -> Lowering {
    let equation = node.required("equation", Attributes::text).replace(' ', "");
    single(move |call| {
        let (left_side, stated_output) = match equation.split_once("->") {
            Some((left_side, output)) => (left_side, Some(output)),
            None => (equation.as_str(), None),
        };
        let invalid = || {
            error!(
                Invalid,
                "{equation:?} is no equation for {} inputs",
                call.inputs.len()
            )
        };
        let is_subscript = |text: &str| {
            text.len() <= shape::MAX_RANK
                && text
                    .replacen(ELLIPSIS, "", 1)
                    .chars()
                    .all(|letter| letter.is_ascii_alphabetic())
        };
        let subscripts = Vec::from_iter(left_side.split(','));
        if subscripts.len() != call.inputs.len()
            || !subscripts
                .iter()
                .copied()
                .chain(stated_output)
                .all(is_subscript)
        {
            return Err(invalid());
        }
        let mut factors = Vec::new();
        for (input, subscript) in call.all()?.into_iter().zip(subscripts) {
            factors.push(Labelled::new(input, subscript)?);
        }
        let mut output = Vec::from_iter(factors.iter().flat_map(|factor| factor.labels.clone()));
        output.sort();
        output.dedup();
        match stated_output {
            Some(stated) => {
                let unnamed = output
                    .iter()
                    .filter(|label| matches!(label, Label::Unnamed(_)));
                output = labels(stated, unnamed.count());
            }
            // With no arrow, a letter that is repeated is summed over.
            None => output.retain(|label| match *label {
                Label::Letter(letter) => left_side.matches(letter).count() == 1,
                Label::Unnamed(_) => true,
            }),
        }
        let mut product = factors.remove(0);
        for (number, factor) in factors.iter().enumerate() {
            let later = &factors[number + 1..];
            product = product.times(factor, |label| {
                output.contains(&label) || later.iter().any(|later| later.labels.contains(&label))
            })?;
        }
        let is_valid = |(number, label): (usize, &Label)| {
            product.labels.contains(label) && !output[..number].contains(label)
        };
        if !output.iter().enumerate().all(is_valid) {
            return Err(invalid());
        }
        product.arranged(&output)
    })
}
