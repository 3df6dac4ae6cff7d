//! Spectra of the whole water list, against sums in f64 that are written from the formulas.

use crate::gpu;
use std::f64::consts::PI;
use wgsure::spectrum::{Conditions, Line, LineList, Profile, Record, grid, line_sum, read_par};

const WATER: &str = include_str!("../../data/hitran/h2o.par");
/// The molar masses of water's isotopologues, in kg/mol.
const MOLAR_MASSES: [f64; 7] = [
    0.018010565,
    0.020014811,
    0.01901478,
    0.01901674,
    0.021020985,
    0.020020956,
    0.020022915,
];
/// HITRAN's own temperature, at which a record needs no correction.
const KELVIN: f64 = 296.0;
const GAS_CONSTANT: f64 = 8.314_462_618;
const SPEED_OF_LIGHT: f64 = 299_792_458.0;

/// Returns (y / pi) times the integral of exp(-t^2) / ((x - t)^2 + y^2).
pub fn voigt_function(x: f64, y: f64) -> f64 {
    let radius_squared = x * x + y * y;
    if radius_squared > 1e4 {
        let correction = (3.0 * x * x - y * y) / (2.0 * radius_squared * radius_squared);
        return y / (PI.sqrt() * radius_squared) * (1.0 + correction);
    }
    // The trapezoid rule needs short steps only where the pole lies under the Gaussian.
    let step = if x.abs() < 9.0 { y.min(2.0) / 4.0 } else { 0.5 };
    let steps = (7.0 / step) as i32;
    let term = |t: f64| (-t * t).exp() / ((x - t).powi(2) + y * y);
    let sum: f64 = (-steps..=steps).map(|at| term(f64::from(at) * step)).sum();
    sum * step * y / PI
}

/// The conditions of one spectrum.
#[derive(Clone, Copy, Debug)]
struct Job {
    profile: Profile,
    hpa: f64,
    wing: Option<f64>,
}

impl Job {
    fn exact(self, records: &[Record], points: &[f64]) -> Vec<f64> {
        let atm = self.hpa / 1013.25;
        let mut sums = vec![0.0; points.len()];
        for record in records {
            let half_width = record.air_width * atm;
            let molar_mass = MOLAR_MASSES[record.isotopologue as usize - 1];
            let speed = (2.0 * GAS_CONSTANT * KELVIN / molar_mass).sqrt();
            let width = record.wavenumber * speed / SPEED_OF_LIGHT;
            for (sum, point) in sums.iter_mut().zip(points) {
                if let Some(wing) = self.wing
                    && (point - record.wavenumber).abs() > wing
                {
                    continue;
                }
                let gap = point - (record.wavenumber + record.air_shift * atm);
                let shape = match self.profile {
                    Profile::Lorentz => half_width / (PI * (gap * gap + half_width * half_width)),
                    Profile::Doppler => (-(gap / width).powi(2)).exp() / (width * PI.sqrt()),
                    _ => voigt_function(gap / width, half_width / width) / (width * PI.sqrt()),
                };
                *sum += record.intensity * shape;
            }
        }
        sums
    }

    /// Holds the spectrum of `copies` of the list to the accuracy that `line_sum` states.
    fn check(self, gpu: &wgsure::Gpu, records: &[Record], copies: usize, points: &[f64]) {
        let mut conditions = Conditions::new(self.hpa, KELVIN).profile(self.profile);
        if let Some(wing) = self.wing {
            conditions = conditions.wing(wing);
        }
        let context = format!("{self:?} at {} points from {}", points.len(), points[0]);
        let lines = conditions.lines(records).unwrap().repeat(copies);
        let sums =
            line_sum(gpu, &lines, points).unwrap_or_else(|error| panic!("{context}: {error}"));
        let mut list = LineList::new(gpu, records.repeat(copies), points).unwrap();
        let from_list = list.cross_section(&conditions).unwrap();
        let exact = Vec::from_iter(
            self.exact(records, points)
                .iter()
                .map(|sum| sum * copies as f64),
        );
        assert!(
            exact.iter().any(|&sum| sum > 0.0),
            "{context}: the spectrum is empty"
        );
        assert_promised_accuracy(&sums, &exact, self.profile, &context);
        assert_promised_accuracy(
            &from_list,
            &exact,
            self.profile,
            &format!("a list, {context}"),
        );
    }
}

#[track_caller]
pub fn assert_promised_accuracy(sums: &[f64], exact: &[f64], profile: Profile, context: &str) {
    assert_eq!(sums.len(), exact.len());
    let peak = exact.iter().copied().fold(0.0, f64::max);
    for (at, (sum, exact)) in sums.iter().zip(exact).enumerate() {
        let tolerance = if profile == Profile::Lorentz {
            1e-5 * exact
        } else {
            1e-4 * exact.max(1e-6 * peak)
        };
        assert!(
            (sum - exact).abs() <= tolerance,
            "{context}: {sum:e} at point {at}, not {exact:e}"
        );
    }
}

fn check_grids(profile: Profile) {
    let gpu = gpu();
    let records = read_par(WATER).unwrap();
    assert_eq!(records.len(), 14_479);
    // The first grid spans too much for one quantum to place a line that a point sits on.
    let on_lines = records.iter().step_by(500).map(|record| record.wavenumber);
    let grids = [
        (1.0, on_lines.chain([0.0, 3e8]).collect()),
        (1013.0, grid(100.0, 2_000.0, 1.0).unwrap()),
        (1013.0, grid(100.0, 2_000.0, 190.0).unwrap()),
        (1013.0, grid(1_652.0, 1_653.0, 0.004).unwrap()),
        (10.0, grid(1_652.39, 1_652.41, 0.000_05).unwrap()),
        (10.0, vec![1_652.4]),
    ];
    for (hpa, points) in grids {
        for wing in [None, Some(25.0)] {
            Job { profile, hpa, wing }.check(&gpu, &records, 1, &points);
        }
    }
}

#[test]
fn voigt_spectra_are_right_on_any_grid() {
    check_grids(Profile::Voigt);
}

#[test]
fn doppler_spectra_are_right_on_any_grid() {
    check_grids(Profile::Doppler);
}

#[test]
fn lorentz_spectra_are_right_on_any_grid() {
    check_grids(Profile::Lorentz);
}

#[test]
fn lines_with_wings_are_right_on_a_long_grid() {
    let records = read_par(WATER).unwrap();
    let points = grid(1_650.0, 1_660.0, 0.001).unwrap();
    for profile in [Profile::Voigt, Profile::Doppler] {
        let job = Job {
            profile,
            hpa: 1013.0,
            wing: Some(1.0),
        };
        job.check(&gpu(), &records, 1, &points);
    }
}

#[test]
fn a_list_of_over_a_million_lines_is_right() {
    let job = Job {
        profile: Profile::Voigt,
        hpa: 1013.0,
        wing: None,
    };
    let records = read_par(WATER).unwrap();
    let copies = 75;
    let points = grid(1_652.0, 1_652.02, 0.001).unwrap();
    job.check(&gpu(), &records, copies, &points);
}

#[test]
fn values_far_below_the_tallest_line_keep_their_digits() {
    let gpu = gpu();
    let centres = [100.0, 200.0, 300.0, 400.0];
    let strengths = [1.0, 1e-60, 1e-200, 1e-280];
    let mut lines = Vec::new();
    for (centre, strength) in centres.into_iter().zip(strengths) {
        lines.push(Line::lorentz(centre, 1.0, strength).within(5.0, centre));
    }
    let half_maxima = centres.map(|centre| centre + 1.0);
    let sums = line_sum(&gpu, &lines, &half_maxima).unwrap();
    for (sum, strength) in sums.into_iter().zip(strengths) {
        assert!(
            (sum * 2.0 * PI / strength - 1.0).abs() < 1e-5,
            "{sum:e} for a strength of {strength:e}"
        );
    }
    // The only point lies 20 standard deviations out.
    let tail = line_sum(&gpu, &[Line::doppler(0.0, 1.0, 1.0)], &[20.0]).unwrap()[0];
    assert!(
        (tail * (2.0 * PI).sqrt() / (-200f64).exp() - 1.0).abs() < 1e-4,
        "{tail:e}"
    );
}
