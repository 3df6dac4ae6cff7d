//! Mixtures and layers, from records that stay on the device.

use super::CO;
use super::water::assert_promised_accuracy;
use crate::{assert_error, gpu};
use wgsure::Error;
use wgsure::spectrum::{
    Conditions, Layer, LineList, Profile, Record, Unit, grid, line_sum, read_par,
};

const WATER: u32 = 1;
const CARBON_MONOXIDE: u32 = 5;
/// Boltzmann's constant, in J / K.
const BOLTZMANN: f64 = 1.380_649e-23;

/// Returns the lines of carbon monoxide, of which every third is passed off as one of water.
fn mixture() -> Vec<Record> {
    let mut records = read_par(CO).unwrap();
    for record in records.iter_mut().step_by(3) {
        record.molecule = WATER;
    }
    records
}

#[test]
fn the_device_makes_the_lines_that_the_host_does() {
    let gpu = gpu();
    let mut records = mixture();
    for (number, record) in records.iter_mut().enumerate() {
        record.lower_energy = 29.3 * number as f64;
    }
    let points = grid(2_050.0, 2_250.0, 0.05).unwrap();
    let mut list = LineList::new(&gpu, records.clone(), &points).unwrap();
    // With a short wing, each point sees the error of a single line.
    for wing in [0.2, 30.0] {
        for [hpa, kelvin] in [
            [1e5, 700.0],
            [1_013.0, 3_000.0],
            [300.0, 40.0],
            [2.0, 296.0],
            [1e-5, 150.0],
        ] {
            for profile in [Profile::Lorentz, Profile::Voigt] {
                let conditions = Conditions::new(hpa, kelvin)
                    .profile(profile)
                    .wing(wing)
                    .self_fraction(0.3);
                let on_host =
                    line_sum(&gpu, &conditions.lines(&records).unwrap(), &points).unwrap();
                let on_device = list.cross_section(&conditions).unwrap();
                assert_promised_accuracy(&on_device, &on_host, profile, &format!("{conditions:?}"));
                assert!(on_device == list.cross_section(&conditions).unwrap());
            }
        }
    }
}

#[test]
fn layers_of_a_mixture_add_the_absorption_of_each_gas() {
    let gpu = gpu();
    let records = mixture();
    let nanometres = grid(4_600.0, 4_700.0, 0.05).unwrap();
    let points = Unit::Nanometre.wavenumbers(&nanometres).unwrap();
    assert_eq!(points[0], 1e7 / 4_600.0);
    let mut layers = Vec::new();
    let mut exact = vec![0.0; points.len()];
    for [hpa, kelvin, path_cm, water] in [[900.0, 280.0, 2.0, 0.4], [100.0, 220.0, 30.0, 0.0]] {
        let air = Conditions::new(hpa, kelvin);
        let mixed = air
            .clone()
            .mole_fraction(WATER, water)
            .mole_fraction(CARBON_MONOXIDE, 0.01);
        layers.push(Layer::new(mixed, path_cm));
        for (molecule, fraction) in [(WATER, water), (CARBON_MONOXIDE, 0.01)] {
            let own = Vec::from_iter(
                records
                    .iter()
                    .copied()
                    .filter(|record| record.molecule == molecule),
            );
            let lines = air.clone().self_fraction(fraction).lines(&own).unwrap();
            let molecules_per_cm3 = fraction * 100.0 * hpa / (BOLTZMANN * kelvin) * 1e-6;
            for (depth, cross_section) in exact
                .iter_mut()
                .zip(line_sum(&gpu, &lines, &points).unwrap())
            {
                *depth += molecules_per_cm3 * path_cm * cross_section;
            }
        }
    }
    let mut list = LineList::new(&gpu, records, &points).unwrap();
    let depths = list.optical_depth(&layers).unwrap();
    assert_promised_accuracy(&depths, &exact, Profile::Lorentz, "two layers");
    let passed = list.transmittance(&layers).unwrap();
    assert!(
        passed
            .into_iter()
            .eq(depths.iter().map(|depth| (-depth).exp()))
    );
}

#[test]
fn a_record_that_reaches_no_point_needs_nothing() {
    let gpu = gpu();
    let good = read_par(CO).unwrap();
    let mut far = good[0];
    far.molecule = 99;
    far.wavenumber = 2_130.0;
    far.lower_energy = -1.0;
    far.air_width = 0.0;
    let points = grid(2_100.0, 2_120.0, 0.01).unwrap();
    let mut clean = LineList::new(&gpu, good.clone(), &points).unwrap();
    let mut with_far = LineList::new(&gpu, [&good[..], &[far]].concat(), &points).unwrap();
    let cold = Conditions::new(500.0, 250.0);
    for conditions in [
        cold.clone().wing(9.0),
        cold.clone().profile(Profile::Doppler),
    ] {
        assert!(
            with_far.cross_section(&conditions).unwrap()
                == clean.cross_section(&conditions).unwrap()
        );
    }
    let left_out = cold
        .clone()
        .mole_fraction(CARBON_MONOXIDE, 0.1)
        .mole_fraction(99, 0.0);
    let alone = clean.absorption(&cold.clone().self_fraction(0.1)).unwrap();
    assert_promised_accuracy(
        &with_far.absorption(&left_out).unwrap(),
        &alone,
        Profile::Lorentz,
        "left out",
    );
    assert_error!(
        with_far.cross_section(&cold.wing(11.0)),
        Error::Argument(_),
        "molecule 99"
    );
}

#[test]
fn a_bad_mixture_or_layer_is_named() {
    let gpu = gpu();
    let mut list = LineList::new(&gpu, mixture(), &[2_100.0]).unwrap();
    let air = || Conditions::new(1_000.0, 280.0);
    let wet = |fraction| air().mole_fraction(WATER, fraction);
    let both = |fraction| wet(fraction).mole_fraction(CARBON_MONOXIDE, 0.5);
    for (conditions, words) in [
        (air(), "give each molecule its mole fraction"),
        (
            air().self_fraction(0.1),
            "give each molecule its mole fraction",
        ),
        (wet(0.1), "lines of molecule 5 (CO), but no mole fraction"),
        (
            both(0.1).mole_fraction(2, 0.1),
            "for molecule 2 (CO2), but no line",
        ),
        (both(0.6), "add up to 1.1"),
        (both(-0.1), "of molecule 1 (H2O) is -0.1"),
        (both(f64::NAN), "is NaN"),
        (both(0.1).self_fraction(0.1), "self fraction"),
    ] {
        assert_error!(list.absorption(&conditions), Error::Argument(_), words);
    }
    let layers = [Layer::new(both(0.1), 1.0), Layer::new(both(0.1), -1.0)];
    assert_error!(
        list.optical_depth(&layers),
        Error::Argument(_),
        "layer 2: the path is -1 cm"
    );
    assert_error!(
        list.optical_depth(&[Layer::new(both(0.1), 1e308)]),
        Error::TooLarge(_),
        "past the range"
    );

    let mut records = mixture();
    records[3].air_shift = f64::NAN;
    assert_error!(
        LineList::new(&gpu, records, &[1.0]),
        Error::Argument(_),
        "record 3"
    );
    assert_error!(
        Unit::Micrometre.wavenumbers(&[0.0]),
        Error::Argument(_),
        "wavelength of 0"
    );
}
