//! Seeded random tensors, from Philox4x32-10.

use crate::reference::{Expected, ROUNDOFF, philox};
use crate::{Call, Case, Conformance, Draw, Family, Operands};
use std::f64::consts::PI;
use wgsure::Result;
use wgsure::internal::AnyTensor;
use wgsure::random::{self, Distribution, RandomOp};

const DISTRIBUTIONS: [Distribution; 3] = [
    Distribution::Bits,
    Distribution::Uniform,
    Distribution::Normal,
];

pub fn family() -> Family {
    Family::new("random").op::<RandomOp>()
}

fn case(distribution: Distribution, shape: &[usize], seed: u64) -> Case {
    Case::new(RandomOp::new(distribution, shape), [])
        .word("seed_low", seed as u32)
        .word("seed_high", (seed >> 32) as u32)
        .giving(shape)
}

fn seed(operands: &Operands) -> u64 {
    u64::from(operands.word("seed_high")) << 32 | u64::from(operands.word("seed_low"))
}

/// Follows Box and Muller: a pair of words gives a radius and an angle, and so two values.
fn normal(seed: u64, index: usize) -> Expected {
    let uniform = (f64::from(philox(seed, index & !1)) + 1.0) / 2f64.powi(32);
    let square = -2.0 * uniform.ln();
    let angle = f64::from(philox(seed, index | 1) as i32) * PI / 2f64.powi(31);
    let direction = if index.is_multiple_of(2) {
        angle.cos()
    } else {
        angle.sin()
    };
    // WGSL bounds the error of a sine at 2^-11, and of a logarithm near 1 at 2^-21.
    let direction_error = square.sqrt() * 2f64.powi(-11);
    let square_error = 2f64.powi(-19);
    let radius_error = (square + square_error).sqrt() - (square - square_error).max(0.0).sqrt();
    Expected::within(square.sqrt() * direction, direction_error + radius_error)
}

impl Conformance for RandomOp {
    fn cases() -> Vec<Case> {
        let mut cases = vec![case(Distribution::Bits, &[5_001], 3).in_pieces_of(4_096)];
        for distribution in DISTRIBUTIONS {
            cases.push(case(distribution, &[0], 1));
            cases.push(case(distribution, &[1], 0));
            cases.push(case(distribution, &[200_003], 0x0123_4567_89ab_cdef));
            cases.extend(Case::at_scales(|scale| {
                case(distribution, &[1_027 * scale], 1)
            }));
        }
        cases
    }

    fn random_case(draw: &mut Draw) -> Case {
        let shape: [usize; 2] = draw.shape(draw.max_elements);
        case(draw.one_of(&DISTRIBUTIONS), &shape, 1)
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let seed = seed(operands);
        move |index| match self.distribution {
            Distribution::Bits => Expected::exactly(philox(seed, index)),
            Distribution::Uniform => {
                Expected::exactly(f64::from(philox(seed, index) >> 8) * ROUNDOFF)
            }
            Distribution::Normal => normal(seed, index),
        }
    }

    fn call(&self, call: &Call<'_>) -> Result<Vec<AnyTensor>> {
        let seed = seed(call.operands);
        let output = match self.distribution {
            Distribution::Bits => random::bits(&call.gpu, &self.shape, seed)?.into(),
            Distribution::Uniform => random::uniform(&call.gpu, &self.shape, seed)?.into(),
            Distribution::Normal => random::randn(&call.gpu, &self.shape, seed)?.into(),
        };
        Ok(vec![output])
    }
}
