//! The operation that brings records to a pressure and a temperature.

use super::words::{exponent_of, extended, float, scaled_as};
use crate::reference::Expected;
use crate::{Case, Conformance, Draw, Input, Operands};
use std::f64::consts::SQRT_2;
use wgsure::spectrum::ShapeLinesOp;

/// A float may be this many steps of f32 off, which is 1e-6 to 2e-6 of it.
const STEPS: f64 = 16.0;
/// Clearing these bits of an f32 leaves 12 significant ones.
const LOW_BITS: u32 = 0xfff;

/// Returns a gas at about 100 K, in which populations change by up to 2^-270.
fn case(is_voigt: bool, records: usize, species: usize) -> Case {
    let record_table = Input::made(&[records, 14], move |index, rng| {
        let unit = rng.f32();
        match index % 14 {
            0 | 2 | 3 => rng.u32(..),
            1 => (unit / 2.0).to_bits(),
            4 => (1.0 + unit).to_bits(),
            5 => rng.i32(-200..-60) as u32,
            6 => (2e4 * unit).to_bits() & !LOW_BITS,
            7 => unit.to_bits(),
            8 => (0.01 + 4e3 * unit.powi(4)).to_bits(),
            9 | 10 => (0.01 + 0.4 * unit).to_bits(),
            11 => (1.3 * unit - 0.3).to_bits(),
            12 => (0.02 * unit).to_bits(),
            _ => rng.usize(..species) as u32,
        }
    });
    let species_table = Input::made(&[species, 5], |index, rng| match index % 5 {
        0 => (1.0 + rng.f32()).to_bits(),
        1 => rng.u32(..40),
        2 | 3 => (1e3 + 1e5 * rng.f32()).to_bits(),
        _ => (0.5 + rng.f32()).to_bits(),
    });
    Case::new(ShapeLinesOp { is_voigt }, [record_table, species_table])
        .scalar("log_cooling", 1.566)
        .scalar("emission_rate", 0.014_39)
        .word("population_high", (-0.013_74f32).to_bits() & !LOW_BITS)
        .scalar("population_low", -2.3e-6)
        .giving(&[records, 8])
}

/// Expects the bits of a positive f32, which rise with its value.
fn bits_near(value: f64) -> Expected {
    Expected::within((value as f32).to_bits().into(), STEPS)
}

impl Conformance for ShapeLinesOp {
    fn cases() -> Vec<Case> {
        let mut cases = Vec::new();
        for is_voigt in [false, true] {
            cases.push(case(is_voigt, 3_001, 7));
            cases.extend(Case::at_scales(|scale| case(is_voigt, 48 * scale, 2)));
        }
        cases
    }

    /// The host cuts a list into parts of at most 2^20 records.
    fn random_case(draw: &mut Draw) -> Case {
        case(draw.flag(), draw.size(1 << 20), draw.size(4_096))
    }

    fn reference(&self, operands: &Operands, _: usize) -> impl Fn(usize) -> Expected {
        let (records, _) = operands.inputs[0].values::<u32>().as_chunks::<14>();
        let (species, _) = operands.inputs[1].values::<u32>().as_chunks::<5>();
        let scalar = |name| f64::from(operands.scalar(name));
        move |index| {
            let record = &records[index / 8];
            let [_, fraction, _, _, _, _, energy_high, energy_low, rest @ ..] = record.map(float);
            let [wavenumber, air_width, self_width, exponent, air_shift, _] = rest;
            let gas = &species[record[13] as usize];
            let [_, _, air_pressure, own_pressure, relative_sigma] = gas.map(float);

            let widening = (exponent * scalar("log_cooling")).exp2();
            let half_width = (air_width * air_pressure + self_width * own_pressure) * widening;
            let width = if self.is_voigt {
                SQRT_2 * (wavenumber * relative_sigma).max(1e-4 * half_width)
            } else {
                half_width
            };
            let rate = scalar("population_high") + scalar("population_low");
            let population = ((energy_high + energy_low) * rate).exp2();
            let emission = 1.0 - (-scalar("emission_rate") * wavenumber).exp();
            let intensity = extended(record[4], record[5]) * extended(gas[0], gas[1]);
            let height = intensity * population * emission / width;
            match index % 8 {
                0 => Expected::exactly(record[0]),
                1 => bits_near(fraction + air_shift * air_pressure),
                2 => bits_near(width.recip()),
                3 => bits_near(half_width / width),
                4 => bits_near(scaled_as(height, height)),
                5 => Expected::exactly(exponent_of(height) as u32),
                6 => Expected::exactly(record[2]),
                _ => Expected::exactly(record[3]),
            }
        }
    }
}
