//! `exp(x) / sum(exp(x))` for each line along one axis.

use crate::bench::{Benchmark, Cost};
use crate::reference::{Expected, SoftmaxLine};
use crate::{Call, Case, Conformance, Draw, Family, Input, Operands, Size};
use wgsure::Result;
use wgsure::internal::AnyTensor;
use wgsure::softmax::{SoftmaxOp, softmax};

pub fn family() -> Family {
    Family::new("softmax").op::<SoftmaxOp>()
}

fn case(shape: &[usize], axis: usize) -> Case {
    Case::new(SoftmaxOp { axis }, [Input::floats(shape)]).giving(shape)
}

/// Returns scores from `offset - spread` to `offset + spread`, of which a fifth are masked.
fn scores(shape: &[usize], axis: usize, offset: f32, spread: f32) -> Case {
    let input = Input::made(shape, move |_, rng| match rng.u8(..5) {
        0 => f32::NEG_INFINITY,
        _ => offset + spread * (2.0 * rng.f32() - 1.0),
    });
    Case::new(SoftmaxOp { axis }, [input]).giving(shape)
}

fn special_lines() -> Case {
    let lines = [
        [f32::MAX, f32::MIN, f32::MAX],
        [f32::MIN, f32::NEG_INFINITY, f32::MIN],
        [f32::NEG_INFINITY; 3],
        [1.0, f32::INFINITY, 2.0],
        [1.0, 2.0, -f32::NAN],
        [0.0, -0.0, -200.0],
    ];
    let input = Input::exactly(&[lines.len(), 3], lines.as_flattened());
    Case::new(SoftmaxOp { axis: 1 }, [input])
}

/// Returns a line that is split into parts, most of which are masked whole.
fn mostly_masked_line() -> Case {
    let input = Input::made(&[100_000], |index, rng| {
        if index < 90_000 {
            f32::NEG_INFINITY
        } else {
            rng.f32()
        }
    });
    Case::new(SoftmaxOp { axis: 0 }, [input])
}

impl Conformance for SoftmaxOp {
    fn cases() -> Vec<Case> {
        const SCORES: [usize; 2] = [65_536, 1_024];
        let floats = SCORES[0] * SCORES[1];
        let row = Benchmark::new("softmax", "softmax of 65536 rows of 1024")
            .cost(Cost::of_sums(floats, floats, 1));
        const LONG_ROWS: [usize; 2] = [16_384, 4_096];
        let long_row = Benchmark::new("softmax-4096", "softmax of 16384 rows of 4096")
            .cost(Cost::of_sums(floats, floats, 1));
        let mut cases = vec![
            case(&[3, 0], 1),
            case(&[0, 3], 1),
            case(&[70_001, 1], 1),
            case(&[2, 1_000], 1),
            case(&[3, 21, 17, 19], 1),
            case(&[4_099, 5], 0),
            // This has more terms than lavapipe lets one workgroup take.
            case(&[6_000_001], 0),
            scores(&[4, 3, 130, 130], 3, 0.0, 60.0),
            scores(&[3, 50_257], 1, 1e4, 30.0),
            scores(&[2_000, 70], 0, -1e4, 30.0),
            special_lines(),
            mostly_masked_line(),
            case(&[2, 9_000], 1).sized(Size::Small),
            case(&[7, 30, 50], 1).in_pieces_of(4_096),
            case(&SCORES, 1).benchmark(row),
            case(&LONG_ROWS, 1).benchmark(long_row),
        ];
        cases.extend(Case::at_scales(|scale| case(&[9 * scale, 70], 1)));
        cases.extend(Case::at_scales(|scale| case(&[300 * scale, 19], 0)));
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let mut shape = draw.shape::<3>(draw.max_elements);
        let axis = draw.rng.usize(..3);
        // A long axis must fit in one binding, together with the axes after it.
        let inner: usize = shape[axis + 1..].iter().product();
        let longest = (Draw::BINDING_FLOATS / inner.max(1)).max(1 << 16);
        shape[axis] = shape[axis].min(longest);
        case(&shape, axis)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let input = operands.floats(0);
        let shape = operands.descs[0].shape();
        let length = shape[self.axis];
        let inner: usize = shape[self.axis + 1..].iter().product();
        let mut lines = Vec::new();
        for number in 0..input.len() / length.max(1) {
            let first = number / inner * length * inner + number % inner;
            let values =
                Vec::from_iter((0..length).map(|index| f64::from(input[first + index * inner])));
            lines.push(SoftmaxLine::new(&values));
        }
        move |index| {
            let number = index / inner / length * inner + index % inner;
            lines[number].share_of(f64::from(input[index]))
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        Ok(vec![softmax(&call.input(0)?, self.axis)?.into()])
    }
}
