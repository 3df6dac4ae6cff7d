//! The spectra that are timed by the wall clock, from lines on the host to a result on the host.
//! Their widths are about those of carbon dioxide's band from 2000 to 2400 cm⁻¹.

use crate::bench::Stopwatch;
use crate::bench::data::draw_in_parallel;
use crate::reference::{self, Expected, VOIGT_ERROR, VOIGT_FLOOR};
use anyhow::Result;
use wgsure::internal::map_in_parallel;
use wgsure::spectrum::{Conditions, Layer, Line, LineList, Profile, grid, line_sum, read_par};

const FROM: f64 = 2_000.0;
const SPAN: f64 = 400.0;
const CARBON_DIOXIDE: u32 = 2;
/// Each record starts as this one, since a `Record` has no constructor.
const TEMPLATE: &str = " 21 2300.000000 1.000E-20 1.000E+00.07000.100  100.00000.70-.002000";
const MOLE_FRACTION: f64 = 4e-4;
/// The layers reach this high, and the pressure falls by a factor of e in each scale height.
const TOP_KM: f64 = 60.0;
const SCALE_HEIGHT_KM: f64 = 7.5;
/// Boltzmann's constant, in hPa cm³ / K.
const BOLTZMANN: f64 = 1.380_649e-19;

fn points(count: usize) -> Result<Vec<f64>> {
    let step = SPAN / count as f64;
    Ok(grid(FROM, FROM + SPAN - step, step)?)
}

/// Returns a line's place, its strength, and two numbers from 0 to 1 for its other fields.
fn draw_line(rng: &mut fastrand::Rng) -> [f64; 4] {
    [
        FROM + SPAN * rng.f64(),
        10f64.powf(-27.0 + 9.0 * rng.f64()),
        rng.f64(),
        rng.f64(),
    ]
}

fn exact_sum(lines: &[Line], point: f64) -> f64 {
    let shape =
        |line: &Line| reference::voigt(point - line.centre(), line.half_width(), line.sigma());
    lines.iter().map(|line| line.strength() * shape(line)).sum()
}

fn expected(exact: f64, result: &[f64]) -> Expected {
    let peak = result.iter().copied().fold(0.0, f64::max);
    Expected::within(exact, VOIGT_ERROR * exact.max(VOIGT_FLOOR * peak))
}

/// The lines are in no order, and have no cut-off.
pub fn voigt(watch: &mut Stopwatch, line_count: usize, point_count: usize) -> Result<f64> {
    let mut lines = Vec::with_capacity(line_count);
    for [centre, strength, width, mass] in draw_in_parallel(line_count, &mut watch.rng, draw_line)?
    {
        lines.push(Line::voigt(
            centre,
            0.01 + 0.09 * width,
            0.002 + 0.001 * mass,
            strength,
        ));
    }
    let points = points(point_count)?;
    let gpu = watch.gpu.clone();
    let timed = watch.time_on_host(|| line_sum(&gpu, &lines, &points))?;
    watch.check(&timed.result, |index| {
        expected(exact_sum(&lines, points[index]), &timed.result)
    })?;
    Ok(timed.microseconds)
}

/// The time includes the upload of the records, which are in no order and have no cut-off.
pub fn layers(
    watch: &mut Stopwatch,
    line_count: usize,
    point_count: usize,
    layer_count: usize,
) -> Result<f64> {
    let template = read_par(TEMPLATE)?[0];
    let mut records = Vec::with_capacity(line_count);
    for [wavenumber, intensity, width, energy] in
        draw_in_parallel(line_count, &mut watch.rng, draw_line)?
    {
        let mut record = template;
        record.wavenumber = wavenumber;
        record.intensity = intensity;
        record.air_width = 0.01 + 0.09 * width;
        record.lower_energy = 5_000.0 * energy;
        records.push(record);
    }
    let air = Vec::from_iter((0..layer_count).map(|number| Air::of_layer(number, layer_count)));
    let layers = Vec::from_iter(
        air.iter()
            .map(|air| Layer::new(air.conditions(), air.path_cm)),
    );
    let points = points(point_count)?;
    let gpu = watch.gpu.clone();
    let timed = watch
        .time_on_host(|| LineList::new(&gpu, &records[..], &points)?.optical_depth(&layers))?;

    // A reference at one point is a term for each line in each layer, so few points are checked.
    let checked = [0, point_count / 7, point_count / 2, point_count - 1];
    let of_layers = map_in_parallel(&air, |air| -> Result<_> {
        let lines = air.conditions().lines(&records)?;
        let molecules_per_cm2 =
            MOLE_FRACTION * air.pressure_hpa / (BOLTZMANN * air.kelvin) * air.path_cm;
        Ok(checked.map(|index| molecules_per_cm2 * exact_sum(&lines, points[index])))
    });
    let of_layers: Vec<_> = of_layers.into_iter().collect::<Result<_>>()?;
    watch.check(&checked.map(|index| timed.result[index]), |number| {
        expected(
            of_layers.iter().map(|depths| depths[number]).sum(),
            &timed.result,
        )
    })?;
    Ok(timed.microseconds)
}

struct Air {
    pressure_hpa: f64,
    kelvin: f64,
    path_cm: f64,
}

impl Air {
    fn of_layer(number: usize, count: usize) -> Self {
        let thickness_km = TOP_KM / count as f64;
        let height_km = (number as f64 + 0.5) * thickness_km;
        Self {
            pressure_hpa: 1_013.25 * (-height_km / SCALE_HEIGHT_KM).exp(),
            // The air cools up to the tropopause, and then warms again.
            kelvin: (288.0 - 6.5 * height_km).max(205.0 + height_km),
            path_cm: 1e5 * thickness_km,
        }
    }

    fn conditions(&self) -> Conditions {
        Conditions::new(self.pressure_hpa, self.kelvin)
            .profile(Profile::Voigt)
            .mole_fraction(CARBON_DIOXIDE, MOLE_FRACTION)
    }
}
