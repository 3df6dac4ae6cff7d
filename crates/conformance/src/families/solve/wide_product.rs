//! Products to twice the precision of f32. A compiler that folds the two-sum away fails here.

use super::{BLOCK, GROUP, draw_blocks, draw_groups};
use crate::reference::{Expected, ROUNDOFF, coordinates};
use crate::{Call, Case, Conformance, Draw, Input, Operands, Size};
use wgsure::Result;
use wgsure::internal::AnyTensor;
use wgsure::linalg::WideProductOp;

fn case(blocks: usize, groups: usize) -> Case {
    let size = BLOCK * blocks;
    // These use all their 24 bits, at several exponents.
    let floats = |shape: &[usize]| {
        Input::made(shape, |_, rng| (2.0 * rng.f64() - 1.0).powi(3) as f32).without_special_values()
    };
    let inputs = [floats(&[size, size]), floats(&[groups, size, GROUP])];
    Case::new(WideProductOp, inputs)
}

impl Conformance for WideProductOp {
    fn cases() -> Vec<Case> {
        vec![
            case(1, 1).sized(Size::Tiny),
            case(7, 3),
            case(40, 100).sized(Size::Large),
        ]
    }

    fn random_case(draw: &mut Draw) -> Case {
        let blocks = draw_blocks(draw);
        case(blocks, draw_groups(draw, blocks))
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let [groups, size, _] = operands.shape(1);
        move |index| {
            let [group, row, part, lane] = coordinates(index, [groups, size, 3, GROUP]);
            let terms = (0..size).map(|k| {
                let entry = operands.floats(0)[row * size + k];
                let value = operands.floats(1)[(group * size + k) * GROUP + lane];
                f64::from(entry) * f64::from(value)
            });
            let sum: f64 = terms.clone().sum();
            let tolerance = 4.0 * ROUNDOFF * ROUNDOFF * terms.map(f64::abs).sum::<f64>();
            match part {
                0 => Expected::within(sum, tolerance),
                1 => Expected::within(0.0, 2.0 * ROUNDOFF * sum.abs() + tolerance),
                _ => Expected::exactly(operands.floats(1)[(group * size + row) * GROUP + lane]),
            }
        }
    }

    /// Only the sum of the two parts is defined, so this puts that in place of the high part.
    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let output = call.execute(self)?[0].typed::<f32>()?;
        let mut parts = Vec::from_iter(output.to_vec()?.into_iter().map(f64::from));
        for row in parts.chunks_mut(3 * GROUP) {
            for lane in 0..GROUP {
                row[lane] += row[GROUP + lane];
            }
        }
        Ok(vec![call.gpu.tensor(&parts, output.shape())?.into()])
    }
}
