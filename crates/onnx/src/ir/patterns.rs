//! Recognises the norms and attention where an exporter has written them out.
//!
//! A pattern is matched when its last instruction is about to be made, and a kernel is returned in
//! its place. The instructions of the pattern stay, and are pruned unless something else uses them.

use super::kernels::split_batch;
use super::{Binary, Norm, Op, Reduction, Term, Unary};
use crate::Result;
use crate::data::{DataType, shape};
use smallvec::SmallVec;

/// The library's attention takes no wider key.
const MAX_KEY_WIDTH: usize = 4_096;
/// Adding any likely score to a number below this changes none of its bits.
const ABSORBS_SCORES: f32 = -1e30;

impl Term<'_> {
    fn as_binary(self, function: Binary) -> Option<[Self; 2]> {
        matches!(self.op(), &Op::Binary(own) if own == function)
            .then(|| [self.operand(0), self.operand(1)])
    }

    fn as_unary(self, function: Unary) -> Option<Self> {
        matches!(self.op(), &Op::Unary(own) if own == function).then(|| self.operand(0))
    }

    /// Returns its operand and the known scalar, if it is `function` of those in either order.
    fn as_with_scalar(self, function: Binary) -> Option<(Self, f32)> {
        let [left, right] = self.as_binary(function)?;
        let ordered = |tensor: Self, scalar: Self| Some((tensor, scalar.instruction.as_float()?));
        ordered(left, right).or_else(|| ordered(right, left))
    }

    fn as_mean_of_lines(self) -> Option<Self> {
        let Op::Reduce {
            reduction: Reduction::Mean,
            axes,
        } = self.op()
        else {
            return None;
        };
        (axes[..] == [self.rank() - 1]).then(|| self.operand(0))
    }

    /// Returns `x`, if this is `x` less the mean of each of its lines.
    fn as_centred(self) -> Option<Self> {
        let [values, mean] = self.as_binary(Binary::Subtract)?;
        (mean.as_mean_of_lines()?.id == values.id).then_some(values)
    }

    /// Looks through casts from one type of float to the other.
    fn before_casts(mut self) -> Self {
        while matches!(self.op(), Op::Cast) && self.operand(0).data_type().is_float() {
            self = self.operand(0);
        }
        self
    }

    /// Looks through the reshape that drops the batch axes of a product's single right matrix.
    fn with_its_batch(self) -> Self {
        let drops_batch =
            matches!(self.op(), Op::Reshape) && self.operand(0).shape().ends_with(self.shape());
        if drops_batch { self.operand(0) } else { self }
    }

    /// Returns what this is a multiple of, and multiplies `scale` by the factor.
    fn before_scaling(mut self, scale: &mut f32) -> Self {
        loop {
            if let Some((unscaled, factor)) = self.as_with_scalar(Binary::Multiply) {
                *scale *= factor;
                self = unscaled;
            } else if let Some([unscaled, divisor]) = self.as_binary(Binary::Divide)
                && let Some(divisor) = divisor.instruction.as_float()
            {
                *scale /= divisor;
                self = unscaled;
            } else {
                return self;
            }
        }
    }
}

/// Returns a better form of `function` of two terms, if there is one. It has the elements of the
/// result, and may lack first axes of size 1.
pub fn of_binary<'a>(
    function: Binary,
    left: Term<'a>,
    right: Term<'a>,
) -> Result<Option<Term<'a>>> {
    if matches!(function, Binary::Multiply | Binary::Divide)
        && right.instruction.as_float() == Some(1.0)
    {
        return Ok(Some(left));
    }
    if left.data_type() != DataType::F32 {
        return Ok(None);
    }
    if function == Binary::Divide {
        return norm(left, right);
    }
    for [first, second] in [[left, right], [right, left]] {
        if let Some(affine) = norm_with_vector(function, first, second)? {
            return Ok(Some(affine));
        }
        if function == Binary::Multiply
            && let Some([one, divisor]) = second.as_binary(Binary::Divide)
            && one.instruction.as_float() == Some(1.0)
        {
            return norm(first, divisor);
        }
    }
    Ok(None)
}

/// Matches `values / sqrt(mean(values²) + epsilon)`, where the values may be centred.
fn norm<'a>(values: Term<'a>, divisor: Term<'a>) -> Result<Option<Term<'a>>> {
    let matched = || {
        let (mean_square, epsilon) = divisor.as_unary(Unary::Sqrt)?.as_with_scalar(Binary::Add)?;
        let [squared, again] = mean_square
            .as_mean_of_lines()?
            .as_binary(Binary::Multiply)?;
        // Some exporters subtract the mean twice over, once for each use.
        let centred_from = |term: Term<'_>| term.as_centred().map(|source| source.id);
        let is_same = squared.id == values.id
            || centred_from(values).is_some() && centred_from(values) == centred_from(squared);
        (is_same && squared.id == again.id && (0.0..f32::INFINITY).contains(&epsilon))
            .then_some(epsilon)
    };
    let Some(epsilon) = matched() else {
        return Ok(None);
    };
    let source = values.as_centred();
    source
        .unwrap_or(values)
        .normalise(source.is_some(), epsilon)
        .map(Some)
}

/// Matches a norm times its weight, or plus its bias.
fn norm_with_vector<'a>(
    function: Binary,
    normalised: Term<'a>,
    vector: Term<'a>,
) -> Result<Option<Term<'a>>> {
    let &Op::Norm(norm) = normalised.op() else {
        return Ok(None);
    };
    if norm.has_bias
        || !vector
            .instruction
            .is_vector_along(normalised.rank() - 1, normalised.shape())
    {
        return Ok(None);
    }
    let norm = match function {
        Binary::Multiply if !norm.has_weight => Norm {
            has_weight: true,
            ..norm
        },
        Binary::Add => Norm {
            has_bias: true,
            ..norm
        },
        _ => return Ok(None),
    };
    let earlier = normalised.instruction.operands.iter();
    let mut operands =
        SmallVec::<[Term<'a>; 3]>::from_iter(earlier.map(|&id| vector.builder.term(id)));
    operands.push(vector.flatten()?);
    normalised
        .moved(Op::Norm(norm), &operands, normalised.shape())
        .map(Some)
}

/// The scores of attention, taken apart.
struct Scores<'a> {
    product: Term<'a>,
    scale: f32,
    masks: SmallVec<[Mask<'a>; 2]>,
}

enum Mask<'a> {
    Added(Term<'a>),
    /// It replaces the scores by `fill` where `condition` is as `hides_where` says.
    Filled {
        condition: Term<'a>,
        hides_where: bool,
        fill: Term<'a>,
    },
}

impl<'a> Scores<'a> {
    /// Matches a scaled product under at most `depth` masks.
    fn of(scores: Term<'a>, depth: usize) -> Option<Self> {
        let scores = scores.before_casts();
        let mut scale = 1.0;
        let product = scores.before_scaling(&mut scale);
        if let Op::Matmul = product.op() {
            let masks = SmallVec::new();
            return (product.shape() == scores.shape()).then_some(Self {
                product,
                scale,
                masks,
            });
        }
        let depth = depth.checked_sub(1)?;
        let under = |unmasked: Term<'a>, mask: Mask<'a>| {
            let mut found =
                Self::of(unmasked, depth).filter(|_| unmasked.shape() == scores.shape())?;
            found.masks.push(mask);
            Some(found)
        };
        if let Some([left, right]) = scores.as_binary(Binary::Add) {
            return under(left, Mask::Added(right)).or_else(|| under(right, Mask::Added(left)));
        }
        let Op::Select = scores.op() else {
            return None;
        };
        let hides_where = scores.operand(1).instruction.as_float().is_some();
        let fill = scores.operand(if hides_where { 1 } else { 2 });
        let unmasked = scores.operand(if hides_where { 2 } else { 1 });
        let condition = scores.operand(0);
        let mask = Mask::Filled {
            condition,
            hides_where,
            fill,
        };
        fill.instruction
            .as_float()
            .filter(|&value| value < ABSORBS_SCORES)?;
        under(unmasked, mask)
    }

    /// Returns the one mask whose addition does what all the masks do.
    fn mask(&self) -> Result<Option<Term<'a>>> {
        let mut total: Option<Term<'a>> = None;
        for mask in &self.masks {
            total = Some(match *mask {
                Mask::Added(added) => {
                    let added = added.cast(DataType::F32)?;
                    total.map_or(Ok(added), |total| total.add(added))?
                }
                Mask::Filled {
                    condition,
                    hides_where,
                    fill,
                } => {
                    let fill = fill.cast(DataType::F32)?;
                    let kept = total.map_or_else(|| fill.scalar(0.0), Ok)?;
                    if hides_where {
                        condition.select(fill, kept)?
                    } else {
                        condition.select(kept, fill)?
                    }
                }
            });
        }
        Ok(total)
    }
}

/// Returns the scores whose softmax along the last axis `weights` are.
fn before_softmax(weights: Term<'_>) -> Option<Term<'_>> {
    let mut weights = weights.before_casts();
    // PyTorch gives zeros to a query that sees no key, as the kernel does.
    if let Op::Select = weights.op()
        && weights.operand(0).as_unary(Unary::IsNan)?.id == weights.operand(2).id
        && weights.operand(1).instruction.as_float() == Some(0.0)
    {
        weights = weights.operand(2).before_casts();
    }
    let &Op::Softmax { axis, is_logarithm } = weights.op() else {
        return None;
    };
    (!is_logarithm && axis + 1 == weights.rank()).then(|| weights.operand(0))
}

/// Matches `softmax(scale * queries keysᵀ + mask) values`.
pub fn attention<'a>(weights: Term<'a>, values: Term<'a>) -> Result<Option<Term<'a>>> {
    const MAX_MASKS: usize = 3;
    let Some(scores) = before_softmax(weights).and_then(|scores| Scores::of(scores, MAX_MASKS))
    else {
        return Ok(None);
    };
    let mut scale = scores.scale;
    let queries = scores.product.operand(0).before_scaling(&mut scale);
    let transposed_keys = scores
        .product
        .operand(1)
        .with_its_batch()
        .before_scaling(&mut scale);
    let rank = weights.rank();
    if transposed_keys.rank() > rank {
        return Ok(None);
    }
    let (batch, &[query_count, _]) = split_batch(weights.shape());
    let with_rank = |term: Term<'a>| term.reshape(&shape::with_rank(term.shape(), rank));
    let queries = with_rank(queries)?;
    let keys = with_rank(transposed_keys)?.t()?.before_scaling(&mut scale);
    let keys = with_rank(keys)?;
    let values = with_rank(values)?;
    let (key_batch, &[_, key_width]) = split_batch(keys.shape());
    let (value_batch, &[_, value_width]) = split_batch(values.shape());
    // The kernel lets all the heads, which are the last axis of the batch, share one of keys.
    let outer = batch.len().saturating_sub(1);
    let suits = scores.product.shape() == weights.shape()
        && split_batch(queries.shape()).0 == batch
        && key_batch == value_batch
        && key_batch[..outer] == batch[..outer]
        && key_width <= MAX_KEY_WIDTH
        && scale.is_normal();
    if !suits {
        return Ok(None);
    }
    let mut operands = SmallVec::<[Term<'a>; 4]>::new();
    for operand in [queries, keys, values] {
        operands.push(operand.cast(DataType::F32)?);
    }
    operands.extend(scores.mask()?);
    let shape = shape::joined(&[batch, &[query_count, value_width]]);
    let result = weights
        .builder
        .push(Op::Attention { scale }, &operands, DataType::F32, &shape)?;
    result.cast(weights.data_type()).map(Some)
}
