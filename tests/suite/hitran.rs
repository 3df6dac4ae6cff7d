//! The `.par` reader, and lines at a pressure and a temperature.

mod any_grid;
mod list;
mod partition_sums;
mod water;

use crate::{assert_error, gpu};
use approx::assert_relative_eq;
use std::f64::consts::PI;
use std::io::{self, BufReader, Read};
use wgsure::Error;
use wgsure::spectrum::{Conditions, ParReader, Profile, Record, line_sum, read_par};

const CO: &str = include_str!("../data/hitran/co.par");
/// A record with no space between most of its fields.
const TOUCHING: &str = " 2A 2300.123456 2.700-164 1.000E+00.07200.41212345.6789-.25-.012345";
const WAVENUMBER: f64 = 2300.123456;
const AIR_SHIFT: f64 = -0.012345;

#[test]
fn fields_are_read_by_column() {
    let record = read_par(TOUCHING).unwrap()[0];
    assert_eq!(record.molecule, 2);
    assert_eq!(record.isotopologue, 11);
    assert_eq!(record.wavenumber, WAVENUMBER);
    assert_eq!(record.intensity, 2.7e-164);
    assert_eq!(record.air_width, 0.072);
    assert_eq!(record.self_width, 0.412);
    assert_eq!(record.lower_energy, 12345.6789);
    assert_eq!(record.temperature_exponent, -0.25);
    assert_eq!(record.air_shift, AIR_SHIFT);
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let clean = read_par(CO).unwrap();
    assert_eq!(clean.len(), 573);
    let trimmed = |end: usize| {
        let lines = CO.lines().map(|line| line[..end].trim_end());
        String::from_iter(lines.map(|line| format!("{line}\n")))
    };
    for text in [
        CO.replace('\n', "\r\n"),
        CO.replace('\n', "\r"),
        format!("\u{feff}{CO}"),
        CO.replace('\n', "\n  \n\n"),
        CO.trim_end().into(),
        trimmed(67),
        trimmed(100),
    ] {
        assert!(read_par(&text).unwrap() == clean);
        // Some line breaks then straddle two reads.
        let trickle = ParReader::new(BufReader::with_capacity(7, text.as_bytes()));
        assert!(trickle.map(Result::unwrap).eq(clean.iter().copied()));
    }
}

#[test]
fn a_stream_that_fails_or_never_breaks_a_line_ends_with_an_error() {
    struct Broken;
    impl Read for Broken {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            Err(io::Error::other("the disk is gone"))
        }
    }
    let text = format!("{TOUCHING}\r\n\r\n");
    let mut records = ParReader::new(BufReader::with_capacity(68, text.as_bytes().chain(Broken)));
    assert!(records.next().unwrap().is_ok());
    assert_error!(
        records.next().unwrap(),
        Error::Record { line: 3, .. },
        "the disk is gone"
    );
    assert!(records.next().is_none());

    let mut endless = ParReader::new(BufReader::new(io::repeat(b'1')));
    assert_error!(
        endless.next().unwrap(),
        Error::Record { line: 1, .. },
        "line break"
    );
}

#[test]
fn a_damaged_record_is_named() {
    let second = |record: &str| read_par(&format!("{TOUCHING}\r\n{record}"));
    assert_error!(
        second(&TOUCHING.replace(".0720", ".07x0")),
        Error::Record { line: 2, .. },
        "the air width in columns 36 to 40 is `.07x0`"
    );
    assert_error!(
        second(&TOUCHING[..66]),
        Error::Record { line: 2, .. },
        "ends at column 66"
    );
    assert_error!(
        second(&TOUCHING.replace("2A", "2?")),
        Error::Record { .. },
        "isotopologue"
    );
    assert_error!(
        read_par(&CO.replacen('\n', "", 1)),
        Error::Record { line: 1, .. },
        "a line break may be missing"
    );
}

#[test]
fn no_slip_panics_and_a_lost_character_is_never_misread() {
    let mut rng = fastrand::Rng::with_seed(1);
    for line in CO.lines() {
        let mut changed = Vec::from_iter(line.chars());
        changed[rng.usize(..160)] = rng.choice(['é', '-', ' ', '9', '\t', 'N', '😀']).unwrap();
        if let Ok(records) = read_par(&String::from_iter(changed)) {
            assert!(records.len() == 1 && records[0].wavenumber > 0.0);
        }
        let mut shorter = Vec::from_iter(line.chars());
        shorter.remove(rng.usize(..55));
        let shorter = String::from_iter(shorter);
        assert!(read_par(&shorter).is_err(), "{shorter}");
    }
}

/// Returns [`TOUCHING`] as a line of molecule 99, which is not built in, with an intensity of
/// 2e-20.
fn unknown_molecule() -> Vec<Record> {
    let text = TOUCHING.replace(" 2A", "991");
    read_par(&text.replace("2.700-164", "2.000E-20")).unwrap()
}

/// Returns that line's value at `point`, over its intensity.
fn shape_at(conditions: &Conditions, point: f64) -> f64 {
    let lines = conditions.lines(&unknown_molecule()).unwrap();
    line_sum(&gpu(), &lines, &[point]).unwrap()[0] / 2e-20
}

fn two_atmospheres() -> Conditions {
    Conditions::new(2026.5, 296.0)
}

#[test]
fn pressure_shifts_and_widens_a_line() {
    let peak_in_air = shape_at(&two_atmospheres(), WAVENUMBER + 2.0 * AIR_SHIFT);
    assert_relative_eq!(peak_in_air, 1.0 / (PI * 0.144), max_relative = 1e-5);

    let half_air = two_atmospheres().self_fraction(0.5);
    let peak_in_half_air = shape_at(&half_air, WAVENUMBER + AIR_SHIFT);
    assert_relative_eq!(peak_in_half_air, 1.0 / (PI * 0.484), max_relative = 1e-5);
}

#[test]
fn the_molar_mass_sets_the_doppler_width() {
    // At 296 K, a molecule of 44 g/mol moves at 236.5 m/s along one axis.
    let sigma = WAVENUMBER * 236.5028 / 299_792_458.0;
    let vacuum = Conditions::new(0.0, 296.0).profile(Profile::Doppler);
    let peak = shape_at(&vacuum.molar_mass(99, 1, 44.0), WAVENUMBER);
    assert_relative_eq!(peak, 1.0 / (sigma * (2.0 * PI).sqrt()), max_relative = 1e-4);
}

#[test]
fn the_partition_sum_divides_the_strength() {
    let warm = |sum_at_300| {
        let conditions = Conditions::new(1000.0, 300.0).partition_sums(99, 1, 10.0, sum_at_300);
        shape_at(&conditions, 2300.0)
    };
    assert_relative_eq!(warm(10.0), 2.0 * warm(20.0), max_relative = 1e-5);
}

#[test]
fn conditions_that_cannot_be_met_are_named() {
    let records = unknown_molecule();
    assert_error!(
        Conditions::new(1000.0, 300.0).lines(&records),
        Error::Argument(_),
        "no partition sum for molecule 99"
    );
    assert_error!(
        two_atmospheres().profile(Profile::Voigt).lines(&records),
        Error::Argument(_),
        "no molar mass"
    );
    assert_error!(
        Conditions::new(1000.0, 9500.0).lines(&read_par(CO).unwrap()),
        Error::Argument(_),
        "from 1 to 9000 K"
    );
    assert_error!(
        Conditions::new(-1.0, 296.0).lines(&[]),
        Error::Argument(_),
        "pressure"
    );
    assert_error!(
        Conditions::new(1.0, -20.0).lines(&[]),
        Error::Argument(_),
        "kelvin"
    );
}
