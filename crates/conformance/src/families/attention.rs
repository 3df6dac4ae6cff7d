//! `softmax(scale * Q Kᵀ + mask) V`.

use crate::bench::{Benchmark, Cost};
use crate::reference::{Expected, ROUNDOFF, SoftmaxLine, Sum};
use crate::{Case, Conformance, Draw, Family, Input, Operands, Size};
use std::cell::RefCell;
use wgsure::attention::AttentionOp;

pub fn family() -> Family {
    Family::new("attention").op::<AttentionOp>()
}

#[derive(Clone, Copy)]
struct Sizes {
    /// The batch, the heads of keys, and the heads of queries to each.
    heads: [usize; 3],
    queries: usize,
    keys: usize,
    key_width: usize,
    value_width: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Masking {
    None,
    Causal,
    Given,
}

fn sizes(heads: [usize; 3], queries: usize, keys: usize, width: usize) -> Sizes {
    Sizes {
        heads,
        queries,
        keys,
        key_width: width,
        value_width: width,
    }
}

fn case(sizes: Sizes, masking: Masking) -> Case {
    let [batch, heads, groups] = sizes.heads;
    let shape = |rows, width| [batch, heads, groups, rows, width];
    let of_keys = |width| {
        Input::floats(&[batch, heads, 1, sizes.keys, width])
            .through(|own| own.broadcast_to(&shape(sizes.keys, width)))
    };
    let mut inputs = vec![
        Input::floats(&shape(sizes.queries, sizes.key_width)),
        of_keys(sizes.key_width),
        of_keys(sizes.value_width),
    ];
    if masking == Masking::Given {
        // The first query sees no key at all.
        let mask = Input::made(&[sizes.queries, sizes.keys], move |index, rng| {
            if index < sizes.keys || rng.bool() {
                f32::NEG_INFINITY
            } else {
                rng.f32()
            }
        });
        inputs.push(mask.through(|own| own.broadcast_to(&shape(sizes.queries, sizes.keys))));
    }
    let inputs = Vec::from_iter(inputs.into_iter().map(Input::without_special_values));
    Case::new(AttentionOp::new(masking == Masking::Causal), inputs)
        .scalar("scale", 4.0 / (sizes.key_width as f32).sqrt())
}

/// Returns the weight of each key for the query of this number, among those of all heads.
fn weights(op: &AttentionOp, operands: &Operands, query: usize) -> Vec<Expected> {
    let [.., query_count, width] = operands.shape::<5>(0);
    let [.., key_count, _] = operands.shape::<5>(1);
    let scale = f64::from(operands.scalar("scale"));
    let mut scores = Vec::new();
    let mut score_error: f64 = 0.0;
    for key in 0..key_count {
        let first = (query / query_count * key_count + key) * width;
        let product = Expected::sum(
            (0..width)
                .map(|at| operands.number(0, query * width + at) * operands.number(1, first + at)),
        );
        let mut score = scale * product.value;
        if operands.inputs.len() > 3 {
            score += operands.number(3, query * key_count + key);
        }
        if op.is_causal && key + query_count > query % query_count + key_count {
            score = f64::NEG_INFINITY;
        }
        if score.is_finite() {
            score_error = score_error.max(scale * product.tolerance + 2.0 * ROUNDOFF * score.abs());
        }
        scores.push(score);
    }
    if scores.iter().all(|score| score.is_infinite()) {
        return vec![Expected::exactly(0); key_count];
    }
    let line = SoftmaxLine::new(&scores);
    let weight_of = |&score: &f64| {
        let share = line.share_of(score);
        share.widened(2.0 * score_error * share.value)
    };
    scores.iter().map(weight_of).collect()
}

impl Conformance for AttentionOp {
    fn cases() -> Vec<Case> {
        let scores = 96 * 1_024 * 1_024;
        let row = Benchmark::new("attention", "attention, 8 x 12 heads of 1024 x 64")
            .cost(Cost::of_sums(4 * 96 * 1_024 * 64, scores, 128));
        vec![
            case(sizes([1, 1, 1], 3, 9, 4), Masking::Given).sized(Size::Tiny),
            case(sizes([1, 1, 1], 1, 140, 4), Masking::Causal).sized(Size::Tiny),
            case(sizes([2, 2, 3], 37, 70, 40), Masking::Given),
            case(sizes([1, 2, 1], 70, 50, 8), Masking::Causal),
            case(sizes([1, 2, 4], 1, 9_000, 64), Masking::Causal),
            case(
                Sizes {
                    value_width: 132,
                    ..sizes([1, 1, 1], 20, 130, 12)
                },
                Masking::None,
            ),
            // It has enough queries for a GPU's largest tile.
            case(sizes([2, 70, 1], 70, 70, 4), Masking::Causal),
            case(sizes([1, 2, 1], 200, 40, 8), Masking::Causal).in_pieces_of(4_096),
            case(sizes([4, 8, 4], 2_048, 2_048, 128), Masking::Causal).sized(Size::Large),
            case(sizes([8, 12, 1], 1_024, 1_024, 64), Masking::None).benchmark(row),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let [batch, heads, groups, queries] = draw.sizes(1 << 15);
        // The keys of a head fit in a binding, and all of them and the mask in a tensor.
        let all_heads = batch * heads * groups;
        let keys = draw.size((draw.max_elements / all_heads / queries.max(256)).min(1 << 16));
        let sizes = Sizes {
            value_width: 4 * draw.size(64),
            ..sizes([batch, heads, groups], queries, keys, 4 * draw.size(64))
        };
        case(
            sizes,
            draw.one_of(&[Masking::None, Masking::Causal, Masking::Given]),
        )
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [.., query_count, _] = operands.shape::<5>(0);
        let [.., key_count, width] = operands.shape::<5>(2);
        let latest = RefCell::new((usize::MAX, Vec::new()));
        move |index| {
            let query = index / width;
            let (known_query, known_weights) = &mut *latest.borrow_mut();
            if *known_query != query {
                *known_query = query;
                *known_weights = weights(self, operands, query);
            }
            let mut sum = Sum::default();
            let mut error_of_weights = 0.0;
            for (key, weight) in known_weights.iter().enumerate() {
                let value = operands.number(
                    2,
                    (query / query_count * key_count + key) * width + index % width,
                );
                sum.add(weight.value * value);
                error_of_weights += weight.tolerance * value.abs();
            }
            sum.expected().widened(error_of_weights)
        }
    }
}
