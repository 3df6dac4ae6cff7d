//! Attention and rotary embeddings. Attention is written out as its formula, which the builder
//! recognises as it does an exporter's.

use super::generators::diagonals;
use super::{Attributes, Call, Lowering, several, single};
use crate::Result;
use crate::data::{DataType, shape};
use crate::error::{ensure, error};
use crate::ir::{Term, Unary};
use smallvec::smallvec;

const HEAD_AXES: [&str; 4] = ["batch", "heads", "tokens", "width"];
const TOKENS: usize = 2;

/// Returns `input` as `[batch, heads, tokens, width]`. With three axes, the last holds all `heads`.
fn by_head(input: Term<'_>, heads: Option<usize>) -> Result<Term<'_>> {
    let &[batch, tokens, features] = input.shape() else {
        input.sizes(HEAD_AXES)?;
        return Ok(input);
    };
    let heads = heads.ok_or_else(|| {
        error!(
            Invalid,
            "an input of three axes needs the number of its heads"
        )
    })?;
    input
        .reshape(&[batch, tokens, heads, features / heads])?
        .move_axis(2, 1)
}

/// Undoes [`by_head`], for an input of `rank` axes.
fn by_token(output: Term<'_>, rank: usize) -> Result<Term<'_>> {
    let [batch, heads, tokens, width] = output.sizes(HEAD_AXES)?;
    if rank == 3 {
        output
            .move_axis(1, 2)?
            .reshape(&[batch, tokens, heads * width])
    } else {
        Ok(output)
    }
}

/// Returns the mask of floats that hides a key wherever `is_seen` is false.
fn hiding(is_seen: Term<'_>) -> Result<Term<'_>> {
    is_seen.select(
        is_seen.builder.scalar(DataType::F32, 0.0)?,
        f64::NEG_INFINITY,
    )
}

/// Returns the sum of all the masks, with four axes that broadcast to `scores`.
fn whole_mask<'a>(
    call: &Call<'a>,
    scores: [usize; 4],
    is_causal: bool,
) -> Result<Option<Term<'a>>> {
    let [batch, _, queries, keys] = scores;
    let mut masks = Vec::new();
    if let Some(given) = call.optional(3) {
        let mask = if given.data_type() == DataType::Bool {
            hiding(given)?
        } else {
            given.cast(DataType::F32)?
        };
        let last = mask.axis(-1)?;
        masks.push(mask.pad_axis(
            last,
            [0, keys.saturating_sub(mask.shape()[last])],
            f64::NEG_INFINITY,
        )?);
    }
    if is_causal {
        let past = call.optional(4).map_or(0, |past| past.shape()[TOKENS]);
        masks.push(hiding(
            diagonals(call.builder, queries, keys)?.le(past as f64)?,
        )?);
    }
    if let Some(lengths) = call.optional(6) {
        let lengths = lengths
            .require_shape("nonpad_kv_seqlen", &[batch])?
            .along(0, scores.len())?;
        masks.push(hiding(call.builder.iota(keys)?.lt(lengths)?)?);
    }
    let Some((&first, rest)) = masks.split_first() else {
        return Ok(None);
    };
    let sum = rest.iter().try_fold(first, |sum, &mask| sum.add(mask))?;
    // This only refuses a mask that does not fit. The result keeps its own sizes.
    sum.broadcast_to(&scores)?;
    sum.reshape(&shape::with_rank(sum.shape(), scores.len()))
        .map(Some)
}

pub fn attention(node: &mut Attributes<'_>) -> Lowering {
    let is_causal = node.flag("is_causal").unwrap_or(false);
    let query_heads = node.count("q_num_heads");
    let key_heads = node.count("kv_num_heads");
    let scale = node.float("scale");
    let soft_cap = node.factor("softcap", 0.0);
    let shown_stage = node.size("qk_matmul_output_mode").unwrap_or(0);
    if shown_stage > 3 {
        node.refuse(format!("qk_matmul_output_mode = {shown_stage}"));
    }
    // The softmax is always computed in f32.
    node.ignore(&["softmax_precision"]);
    several(move |call| {
        let with_past = |input: usize, past: usize| {
            let new = by_head(call.input(input)?.require_float()?, key_heads)?;
            let Some(past) = call.optional(past) else {
                return Ok(new);
            };
            past.sizes(HEAD_AXES)?;
            Term::concat(&[past, new], TOKENS)
        };
        let input = call.input(0)?.require_float()?;
        let queries = by_head(input, query_heads)?;
        let keys = with_past(1, 4)?;
        let values = with_past(2, 5)?;
        let [batch, heads, query_count, width] = queries.sizes(HEAD_AXES)?;
        let [_, groups, key_count, _] = keys.sizes(HEAD_AXES)?;
        ensure!(
            groups > 0 && heads.is_multiple_of(groups),
            Invalid,
            "{heads} heads of queries cannot share {groups} of keys"
        );
        // The heads that share one of keys get an axis of their own.
        let grouped = |term: Term<'_>| {
            let own_heads = term.shape()[1];
            let sizes = if own_heads == heads {
                [groups, heads / groups]
            } else {
                [own_heads, 1]
            };
            shape::replaced(term.shape(), 1, &sizes)
        };
        let grouped_queries = queries.cast(DataType::F32)?.reshape(&grouped(queries))?;
        let grouped_keys = keys.cast(DataType::F32)?.reshape(&grouped(keys))?;
        let grouped_values = values.cast(DataType::F32)?.reshape(&grouped(values))?;
        let scores_shape = [batch, heads, query_count, key_count];

        let scale = scale.map_or((width as f64).sqrt().recip(), f64::from);
        let scores = grouped_queries.matmul(grouped_keys.t()?)?.mul(scale)?;
        let capped = if soft_cap > 0.0 {
            scores.div(soft_cap)?.unary(Unary::Tanh)?.mul(soft_cap)?
        } else {
            scores
        };
        let masked = match whole_mask(call, scores_shape, is_causal)? {
            Some(mask) => capped.add(mask.reshape(&grouped(mask))?)?,
            None => capped,
        };
        let weights = masked.softmax(masked.rank() - 1, false)?;
        let output = weights.matmul(grouped_values)?.reshape(&[
            batch,
            heads,
            query_count,
            values.shape()[3],
        ])?;
        let shown = [scores, capped, masked, weights][shown_stage].reshape(&scores_shape)?;
        let data_type = input.data_type();
        Ok(smallvec![
            by_token(output, input.rank())?.cast(data_type)?,
            keys,
            values,
            shown.cast(data_type)?
        ])
    })
}

pub fn rotary_embedding(node: &mut Attributes<'_>) -> Lowering {
    let is_interleaved = node.flag("interleaved").unwrap_or(false);
    let heads = node.size("num_heads").filter(|&heads| heads > 0);
    let stated_width = node.size("rotary_embedding_dim").filter(|&width| width > 0);
    single(move |call| {
        const FEATURES: usize = 3;
        let input = by_head(call.input(0)?.require_float()?, heads)?;
        let [batch, heads, tokens, width] = input.sizes(HEAD_AXES)?;
        let rotated_width = stated_width.unwrap_or(width);
        let pair_count = rotated_width / 2;
        let angles = |number: usize| {
            let mut table = call.input(number)?;
            if let Some(positions) = call.optional(3) {
                table = table.take(positions, table.axis(0)?)?;
            }
            table.sizes(["batch", "tokens", "pairs"])?;
            table
                .narrow(2, 0..pair_count)?
                .unsqueeze(1)?
                .broadcast_to(&[batch, heads, tokens, pair_count])
        };
        let cosines = angles(1)?;
        let sines = angles(2)?;
        let pair_sizes = if is_interleaved {
            [pair_count, 2]
        } else {
            [2, pair_count]
        };
        let pair_axis = FEATURES + usize::from(is_interleaved);
        let rotated = input.narrow(FEATURES, 0..rotated_width)?;
        let pairs = rotated.reshape(&shape::replaced(rotated.shape(), FEATURES, &pair_sizes))?;
        let real = pairs.at(pair_axis, 0)?;
        let imaginary = pairs.at(pair_axis, 1)?;
        let parts = [
            real.mul(cosines)?
                .sub(imaginary.mul(sines)?)?
                .unsqueeze(pair_axis)?,
            real.mul(sines)?
                .add(imaginary.mul(cosines)?)?
                .unsqueeze(pair_axis)?,
        ];
        let rotated = Term::concat(&parts, pair_axis)?.reshape(rotated.shape())?;
        let output = Term::concat(
            &[rotated, input.narrow(FEATURES, rotated_width..width)?],
            FEATURES,
        )?;
        by_token(output, call.input(0)?.rank())
    })
}
