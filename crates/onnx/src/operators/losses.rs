//! The losses of a classifier.

use super::{Attributes, Call, Lowering, several, single};
use crate::Result;
use crate::data::{DataType, shape};
use crate::ir::{Reduction, Term, Unary};
use smallvec::smallvec;

const CLASSES: usize = 1;

struct Loss {
    ignored_label: Option<i64>,
    reduction: Option<Reduction>,
}

impl Loss {
    fn read(node: &mut Attributes<'_>) -> Self {
        let reductions = [
            ("mean", Some(Reduction::Mean)),
            ("sum", Some(Reduction::Sum)),
            ("none", None),
        ];
        Self {
            ignored_label: node.int("ignore_index"),
            reduction: node.choice("reduction", &reductions),
        }
    }

    /// Input 1 holds the labels, and input 2 any weights of the classes.
    fn of<'a>(&self, call: &Call<'a>, log_likelihoods: Term<'a>) -> Result<Term<'a>> {
        let class_count = log_likelihoods.shape()[log_likelihoods.axis(CLASSES as i64)?];
        let label_shape = shape::replaced(log_likelihoods.shape(), CLASSES, &[]);
        let labels = call
            .input(1)?
            .require_integer()?
            .require_shape("the labels", &label_shape)?;
        let counts = match self.ignored_label {
            Some(ignored) => labels.eq(ignored as f64)?.not()?,
            None => call
                .builder
                .scalar(DataType::Bool, 1.0)?
                .broadcast_to(&label_shape)?,
        };
        let labels = counts.select(labels, 0.0)?;
        let weights = match call.optional(2) {
            Some(weights) => weights
                .require_shape("the weights", &[class_count])?
                .cast(DataType::F32)?
                .take(labels, 0)?,
            None => log_likelihoods.scalar(1.0)?,
        };
        let picked = log_likelihoods
            .take_along(labels.unsqueeze(CLASSES)?, CLASSES)?
            .squeeze(CLASSES)?;
        let losses = counts.select(picked.mul(weights)?.unary(Unary::Negate)?, 0.0)?;
        let total = |values: Term<'a>| values.flatten()?.reduce(Reduction::Sum, &[0])?.reshape(&[]);
        match self.reduction {
            None => Ok(losses),
            Some(Reduction::Mean) => total(losses)?.div(total(counts.select(weights, 0.0)?)?),
            Some(_) => total(losses),
        }
    }
}

pub fn negative_log_likelihood(node: &mut Attributes<'_>) -> Lowering {
    let loss = Loss::read(node);
    single(move |call| call.input(0)?.through_f32(|input| loss.of(call, input)))
}

pub fn softmax_cross_entropy(node: &mut Attributes<'_>) -> Lowering {
    let loss = Loss::read(node);
    several(move |call| {
        let scores = call.input(0)?;
        let log_likelihoods = scores.softmax(scores.axis(CLASSES as i64)?, true)?;
        Ok(smallvec![
            log_likelihoods.through_f32(|input| loss.of(call, input))?,
            log_likelihoods
        ])
    })
}
