//! Least squares, and the exact Gram matrix that it rests on.

use crate::reference::{Expected, coordinates};
use crate::verify::{Attempt, Runner};
use crate::{Case, Conformance, Draw, Family, Input, Operands};
use anyhow::ensure;
use wgsure::linalg::{ExactGramOp, lstsq};
use wgsure_plan::Profile;

/// A value has this many digits, each of which is stored plus half its base.
const DIGITS: usize = 5;
const DIGIT_BITS: usize = 12;
/// The product of two values has this many places.
const PLACES: usize = 2 * DIGITS - 1;
/// A sum has this many words, of two places each.
const WORDS: usize = 7;
/// The host hands over at most this many values at a time.
const MAX_SLAB_VALUES: usize = 1 << 22;
/// These are the most predictors, and the response.
const MAX_COLUMNS: usize = 1_001;

pub fn family() -> Family {
    Family::new("lstsq")
        .op::<ExactGramOp>()
        .end_to_end(end_to_end)
}

fn case([rows, columns]: [usize; 2]) -> Case {
    let digits = Input::made(&[rows, columns], |_, rng| {
        rng.i64(0..1 << (DIGITS * DIGIT_BITS))
    });
    // The splits decide the shape of an input, so they are short enough for every device.
    let mut device = Profile::core();
    device.max_loop_iterations = Some(u16::MAX.into());
    let op = ExactGramOp::new(&device, rows, columns);
    let sums = Input::made(&op.shape_of_sums(rows, columns), |_, rng| {
        rng.i32(0..1 << (2 * DIGIT_BITS))
    });
    Case::new(op, [digits, sums])
}

fn digit(value: i64, place: usize) -> i64 {
    let base = 1 << DIGIT_BITS;
    (value >> (place * DIGIT_BITS)) % base - base / 2
}

/// Returns the sum of those products of a digit of `a` and one of `b` that fall in `place`.
fn product_in_place(a: i64, b: i64, place: usize) -> i64 {
    let mut sum = 0;
    for a_place in 0..DIGITS.min(place + 1) {
        if place - a_place < DIGITS {
            sum += digit(a, a_place) * digit(b, place - a_place);
        }
    }
    sum
}

impl Conformance for ExactGramOp {
    fn cases() -> Vec<Case> {
        let mut cases = vec![case([1_001, 9]), case([1_500, 3]).in_pieces_of(8_192)];
        cases.extend(Case::at_scales(|scale| case([3 * scale, 2])));
        cases.extend(Case::at_scales(|scale| case([300 * scale, 11])));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let columns = draw.size(MAX_COLUMNS);
        case([draw.size(MAX_SLAB_VALUES / columns), columns])
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let values: &[i64] = operands.inputs[0].values();
        let [rows, columns] = operands.shape(0);
        let split_rows = self.split_rows();
        let old_sums: &[i32] = operands.inputs[1].values();
        let shape = [rows.div_ceil(split_rows), columns, columns, WORDS];
        move |index| {
            let [split, left, right, word] = coordinates(index, shape);
            let mut places = [0; 2 * WORDS];
            // Nothing is added below the diagonal.
            if left <= right {
                let split = values.chunks(columns).skip(split * split_rows);
                for row in split.take(split_rows) {
                    for (place, sum) in places[..PLACES].iter_mut().enumerate() {
                        *sum += product_in_place(row[left], row[right], place);
                    }
                }
            }
            let mut sum = 0;
            for (lower, &old) in old_sums[index - word..=index].iter().enumerate() {
                let added = places[2 * lower] + (places[2 * lower + 1] << DIGIT_BITS);
                sum = (sum >> (2 * DIGIT_BITS)) + i64::from(old) + added;
            }
            if word + 1 < WORDS {
                sum = sum.rem_euclid(1 << (2 * DIGIT_BITS));
            }
            Expected::exactly(sum as i32)
        }
    }
}

fn end_to_end(runner: &mut Runner) {
    for shape in [[2, 1], [38, 7], [40_002, 9], [1_200_002, 6]] {
        runner.case(shape, |attempt| fit_known_answer(attempt, shape));
    }
}

/// Each row comes twice, with opposite errors, so that the exact answer is known. Columns share
/// their leading 20 bits, which makes the condition number about 1e7.
fn fit_known_answer(attempt: &mut Attempt, [rows, columns]: [usize; 2]) -> anyhow::Result<()> {
    let rng = &mut attempt.rng;
    let truth: Vec<f64> = (0..columns).map(|_| f64::from(rng.i8(1..9))).collect();
    let mut x = Vec::new();
    let mut y = Vec::new();
    let mut squared_errors = 0.0;
    for _ in 0..rows / 2 {
        let shared = rng.i64(-(1 << 45)..1 << 45);
        let error = f64::from(rng.i32(1..1 << 30));
        let row: Vec<f64> = (0..columns)
            .map(|_| (shared + rng.i64(..) % (1 << 25)) as f64)
            .collect();
        let fitted: f64 = row
            .iter()
            .zip(&truth)
            .map(|(value, weight)| value * weight)
            .sum();
        x.extend(row.iter().chain(&row));
        y.extend([fitted + error, fitted - error]);
        squared_errors += 2.0 * error * error;
    }
    let fit = lstsq(&attempt.gpu, &x, [rows, columns], &y)?;
    ensure!(
        columns == 1 || fit.condition_number > 1e6,
        "the condition number is {}",
        fit.condition_number
    );
    attempt.compare_values(&[fit.residual_norm], 1, |_| {
        Expected::relative(squared_errors.sqrt(), 1e-12)
    })?;
    attempt.compare_values(&fit.coefficients, columns, |index| {
        Expected::within(truth[index], 1e-12)
    })
}
