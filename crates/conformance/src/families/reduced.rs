//! Products and convolutions with the accuracy of TF32 on matrix units. They take the cases of
//! `split_f16.rs`, and are held to a bound of their own.

use super::split_f16::{cases, random_convolution, random_product, wide_ranges};
use crate::{Family, Feature};
use wgsure::Precision::Reduced;

pub fn family() -> Family {
    Family::new("reduced")
        .needing(Feature::CooperativeMatrices)
        .cases(cases(Reduced))
        .random(|draw| random_product(draw, Reduced))
        .random(|draw| random_convolution(draw, Reduced))
        .end_to_end(|runner| wide_ranges(runner, Reduced))
}
