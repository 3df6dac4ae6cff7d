//! Operands whose values differ widely in size, which try the scales of the matrix units.

use crate::reference::Product;
use crate::verify::Attempt;

/// How the sizes of the values vary within the operands.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Spread {
    AllOfOneSize,
    AllPositive,
    /// The lines range from 2^-50 to 2^50.
    ByLine,
    /// The values range from 2^-13 to 2^13, at random.
    ByValue,
    /// Over the same range, large values meet small ones.
    Opposed,
    /// Large values meet small ones, from 2^-40 to 2^40.
    FarOpposed,
    /// One line spans more than two f16 can hold.
    OneLineTooWide,
}

/// Where a value lies. A line is a row of the left operand or a column of the right one.
struct Place {
    is_left: bool,
    line: usize,
    k: usize,
}

impl Spread {
    pub const ALL: [Self; 7] = [
        Self::AllOfOneSize,
        Self::AllPositive,
        Self::ByLine,
        Self::ByValue,
        Self::Opposed,
        Self::FarOpposed,
        Self::OneLineTooWide,
    ];

    /// Changes a value from -1 to 1.
    fn apply(self, value: f32, Place { is_left, line, k }: Place, random: u32) -> f32 {
        let power = |exponent: usize, offset: i32| 2f32.powi(exponent as i32 - offset);
        let opposed = |period: usize| {
            if is_left {
                k % period
            } else {
                period - 1 - k % period
            }
        };
        let near_one = 1.0 + value / 3.0;
        match self {
            Self::AllOfOneSize => value,
            Self::AllPositive => value.abs(),
            Self::ByLine => value * power(line * 37 % 101, 50),
            Self::ByValue => near_one * power(random as usize % 26, 13),
            Self::Opposed => near_one * power(opposed(26), 13),
            Self::FarOpposed => value * power(opposed(81), 40),
            Self::OneLineTooWide if k == 0 && !is_left => 0.0,
            Self::OneLineTooWide if k == 0 && line == 3 => 1e20,
            Self::OneLineTooWide => value,
        }
    }

    /// Draws one operand of `product`, whose lines lie along K.
    pub fn draw(self, attempt: &mut Attempt, product: Product, is_left: bool) -> Vec<f32> {
        let lines = if is_left {
            product.rows
        } else {
            product.columns
        };
        let mut values = attempt.values(lines * product.k);
        for (index, value) in values.iter_mut().enumerate() {
            let place = Place {
                is_left,
                line: index / product.k,
                k: index % product.k,
            };
            *value = self.apply(*value, place, attempt.rng.u32(..));
        }
        values
    }
}
