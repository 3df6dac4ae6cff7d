//! The `.par` reader, and lines at a pressure and a temperature.

mod water;

use crate::{assert_error, gpu};
use approx::assert_relative_eq;
use wgsure::Error;
use wgsure::spectrum::{Conditions, Profile, line_sum, read_par};

const CO: &str = include_str!("../data/hitran/co.par");
const TOUCHING: &str = " 2A 2300.123456 2.700-164 1.000E+00.07200.41212345.6789-.25-.012345";

#[test]
fn fields_are_read_by_column() {
    let record = read_par(TOUCHING).unwrap()[0];
    assert_eq!(
        (
            record.molecule,
            record.isotopologue,
            record.wavenumber,
            record.intensity
        ),
        (2, 11, 2300.123456, 2.7e-164)
    );
    assert_eq!(
        (record.air_width, record.self_width, record.lower_energy),
        (0.072, 0.412, 12345.6789)
    );
    assert_eq!(
        (record.temperature_exponent, record.air_shift),
        (-0.25, -0.012345)
    );
}

#[test]
fn a_list_reads_the_same_however_it_was_saved() {
    let clean = read_par(CO).unwrap();
    assert_eq!(clean.len(), 573);
    let trimmed = |end: usize| {
        String::from_iter(
            CO.lines()
                .map(|line| format!("{}\n", line[..end].trim_end())),
        )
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
    }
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
        let (mut changed, mut shorter): (Vec<char>, Vec<char>) =
            (line.chars().collect(), line.chars().collect());
        changed[rng.usize(..160)] = rng.choice(['é', '-', ' ', '9', '\t', 'N', '😀']).unwrap();
        if let Ok(records) = read_par(&String::from_iter(changed)) {
            assert!(records.len() == 1 && records[0].wavenumber > 0.0);
        }
        shorter.remove(rng.usize(..55));
        let shorter = String::from_iter(shorter);
        assert!(read_par(&shorter).is_err(), "{shorter}");
    }
}

#[test]
fn conditions_shape_a_line() {
    let records = read_par(
        &TOUCHING
            .replace(" 2A", "991")
            .replace("2.700-164", "2.000E-20"),
    )
    .unwrap();
    let peak = |conditions: Conditions, at| {
        line_sum(&gpu(), &conditions.lines(&records).unwrap(), &[at]).unwrap()[0] / 2e-20
    };
    let (pi, room) = (std::f64::consts::PI, Conditions::new(2026.5, 296.0));
    assert_relative_eq!(
        peak(room.clone(), 2300.123456 - 2.0 * 0.012345),
        1.0 / (pi * 0.144),
        max_relative = 1e-5
    );
    assert_relative_eq!(
        peak(room.clone().self_fraction(0.5), 2300.123456 - 0.012345),
        1.0 / (pi * 0.484),
        max_relative = 1e-5
    );
    // At 296 K, a molecule of 44 g/mol moves at 236.5 m/s along one axis.
    let sigma = 2300.123456 * 236.5028 / 299_792_458.0;
    assert_relative_eq!(
        peak(
            Conditions::new(0.0, 296.0)
                .profile(Profile::Doppler)
                .molar_mass(99, 1, 44.0),
            2300.123456
        ),
        1.0 / (sigma * (2.0 * pi).sqrt()),
        max_relative = 1e-4
    );
    let warm = |at_300| {
        peak(
            Conditions::new(1000.0, 300.0).partition_sums(99, 1, 10.0, at_300),
            2300.0,
        )
    };
    assert_relative_eq!(warm(10.0), 2.0 * warm(20.0), max_relative = 1e-5);

    assert_error!(
        Conditions::new(1000.0, 300.0).lines(&records),
        Error::Argument(_),
        "no partition sum for molecule 99"
    );
    assert_error!(
        room.profile(Profile::Voigt).lines(&records),
        Error::Argument(_),
        "no molar mass"
    );
    assert_error!(
        Conditions::new(1000.0, 1500.0).lines(&read_par(CO).unwrap()),
        Error::Argument(_),
        "from 10 to 1000 K"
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
