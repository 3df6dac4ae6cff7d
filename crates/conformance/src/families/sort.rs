//! Stable sorts of rows.

use crate::bench::{Benchmark, Stopwatch};
use crate::reference::{Expected, SPECIAL_VALUES};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use anyhow::ensure;
use wgsure::internal::AnyTensor;
use wgsure::sort::{Order, Payload, SortOp, sort, sort_pairs, sort_with_indices};
use wgsure::{Number, Result};
use wgsure_plan::ElementType::{I32, U32};

pub fn family() -> Family {
    let row = Benchmark::new("sort", "sort of 2^26 random u32, with indices");
    Family::new("sort").op::<SortOp>().row(row, time_long_sort)
}

fn case(keys: Input, payload: Payload, is_descending: bool) -> Case {
    let mut inputs = vec![keys.without_special_values()];
    if payload == Payload::Values {
        inputs.push(Input::numbers(U32, inputs[0].desc.shape()));
    }
    Case::new(
        SortOp {
            is_descending,
            payload,
        },
        inputs,
    )
}

/// Many of these keys are equal, or are zeros of both signs, NaNs, infinities or subnormal numbers.
fn floats(rows: usize, length: usize) -> Input {
    Input::made(&[rows, length], |_, rng| match rng.u8(..4) {
        0 => SPECIAL_VALUES[rng.usize(..SPECIAL_VALUES.len())],
        1 => f32::from_bits(rng.u32(..2) << 31 | rng.u32(..3)),
        _ => f32::from_bits(rng.u32(..)),
    })
}

impl Conformance for SortOp {
    const SCRATCH_FACTOR: u64 = 2;

    fn cases() -> Vec<Case> {
        vec![
            case(floats(3, 0), Payload::Indices, false),
            case(floats(300, 1), Payload::Indices, false),
            case(floats(3, 2_048), Payload::Values, true),
            case(Input::numbers(I32, &[70, 100]), Payload::None, false),
            case(floats(3, 100_003), Payload::Indices, true),
            case(Input::numbers(I32, &[1, 8_192]), Payload::Values, false),
            case(
                Input::made(&[1, 70_000], |_, _| u32::MAX),
                Payload::Indices,
                false,
            ),
            case(floats(2, 7), Payload::Indices, false).sized(Size::Tiny),
            case(Input::numbers(U32, &[1, 2_049]), Payload::None, false).sized(Size::Tiny),
            case(Input::numbers(U32, &[1, 1 << 24]), Payload::Indices, false).sized(Size::Large),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let length = draw.size(Draw::BINDING_FLOATS);
        let payload = draw.one_of(&[Payload::None, Payload::Indices, Payload::Values]);
        case(
            floats(draw.size(draw.max_elements / length), length),
            payload,
            draw.flag(),
        )
    }

    fn reference(&self, operands: &Operands, output: usize) -> impl Fn(usize) -> Expected {
        let keys = &operands.inputs[0];
        let [_, length] = operands.shape(0);
        let mut places = Vec::from_iter(0..keys.len());
        for row in places.chunks_mut(length.max(1)) {
            row.sort_by(|&first, &second| {
                let [a, b] = [first, second].map(|place| keys.number(place));
                let order = a.partial_cmp(&b).unwrap_or(a.is_nan().cmp(&b.is_nan()));
                if self.is_descending {
                    order.reverse()
                } else {
                    order
                }
            });
        }
        move |index| match operands.inputs.get(output) {
            Some(input) => Expected::copy_of(input, places[index]),
            None => Expected::exactly((places[index] % length) as u32),
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        match call.operands.descs[0].element() {
            I32 => call_on::<i32>(self, call),
            U32 => call_on::<u32>(self, call),
            _ => call_on::<f32>(self, call),
        }
    }
}

fn call_on<K: Number>(op: &SortOp, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
    let keys = call.input::<K>(0)?;
    let order = if op.is_descending {
        Order::Descending
    } else {
        Order::Ascending
    };
    let (sorted, payload) = match op.payload {
        Payload::None => return Ok(vec![sort(&keys, 1, order)?.into()]),
        Payload::Indices => sort_with_indices(&keys, 1, order)?,
        Payload::Values => sort_pairs(&keys, &call.input::<u32>(1)?, 1, order)?,
    };
    Ok(vec![sorted.into(), payload.into()])
}

/// To check every pair of neighbours is far quicker than to sort on the host.
fn time_long_sort(watch: &mut Stopwatch) -> anyhow::Result<f64> {
    const LENGTH: usize = 1 << 26;
    let keys = Vec::from_iter((0..LENGTH).map(|_| watch.rng.u32(..)));
    let tensor = watch.gpu.tensor(&keys, [LENGTH])?;
    let timed = watch.time(|| Ok(sort_with_indices(&tensor, 0, Order::Ascending)?.1))?;
    let indices = timed.result.to_vec()?;
    let pairs = Vec::from_iter(
        indices
            .into_iter()
            .map(|index| (keys.get(index as usize).copied(), index)),
    );
    ensure!(
        pairs[0].0.is_some() && pairs.is_sorted_by(|a, b| a < b),
        "the keys are not in a stable order"
    );
    Ok(timed.microseconds)
}
