//! The tails of the F and t distributions, from the incomplete beta function.
//!
//! A tail is computed by itself and not as 1 less the rest, so a p-value of 1e-200 has its digits.

use statrs::function::beta::beta_reg;

/// Returns the chance that F is above `statistic`, which is 0 or more. Both degrees of freedom are
/// above 0.
pub fn f_tail(statistic: f64, numerator_freedom: usize, denominator_freedom: usize) -> f64 {
    let numerator = numerator_freedom as f64 / 2.0;
    let denominator = denominator_freedom as f64 / 2.0;
    let odds = statistic * numerator / denominator;
    if statistic < 1.0 {
        // The tail is large here, and with many rows `1 / (1 + odds)` would round to 1.
        1.0 - beta_reg(numerator, denominator, odds / (1.0 + odds))
    } else {
        beta_reg(denominator, numerator, 1.0 / (1.0 + odds))
    }
}

/// Returns the chance that Student's t is further from 0 than `statistic`.
pub fn t_tails(statistic: f64, degrees_of_freedom: usize) -> f64 {
    f_tail(statistic * statistic, 1, degrees_of_freedom)
}

/// Returns the distance from 0 within which t lies with the chance `level`, which is below 1.
///
/// Bisection ends after a fixed number of steps, which the inverse in statrs does not promise.
pub fn t_bound(level: f64, degrees_of_freedom: usize) -> f64 {
    let is_too_near = |bound| t_tails(bound, degrees_of_freedom) > 1.0 - level;
    let mut low = 0.0;
    let mut high: f64 = 1.0;
    while is_too_near(high) {
        high *= 2.0;
    }
    for _ in 0..2 * f64::MANTISSA_DIGITS {
        let middle = high.midpoint(low);
        if is_too_near(middle) {
            low = middle;
        } else {
            high = middle;
        }
    }
    high
}

#[cfg(test)]
mod tests {
    use super::*;
    use approx::assert_relative_eq;
    use std::f64::consts::PI;

    /// With one or two degrees of freedom the distributions are elementary functions.
    #[test]
    fn tails_keep_their_digits_however_small() {
        for t in [1e-6f64, 0.3, 1.0, 2.5, 40.0, 1e9, 1e100] {
            let cauchy = 2.0 / PI * t.recip().atan();
            assert_relative_eq!(t_tails(t, 1), cauchy, epsilon = 0.0, max_relative = 1e-12);
        }
        for freedom in [3, 1_000, 10_000_000] {
            for f in [1e-9, 0.5, 3.0, 600.0] {
                let half = freedom as f64 / 2.0;
                let exact = (-half * (f / half).ln_1p()).exp();
                let tail = f_tail(f, 2, freedom);
                assert_relative_eq!(tail, exact, epsilon = 0.0, max_relative = 1e-7);
            }
        }
    }

    #[test]
    fn bounds_run_from_cauchys_to_the_normal_one() {
        for level in [0.01, 0.5, 0.95, 0.9999] {
            let cauchy = (level * PI / 2.0).tan();
            assert_relative_eq!(t_bound(level, 1), cauchy, max_relative = 1e-11);
        }
        assert_relative_eq!(t_bound(0.95, 100_000_000), 1.959_964, max_relative = 1e-6);
    }
}
