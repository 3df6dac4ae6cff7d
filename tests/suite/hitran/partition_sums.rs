//! The built-in partition sums and formulas, against HAPI's.

use approx::assert_relative_eq;
use std::collections::BTreeSet;
use wgsure::spectrum::{molecule_formula, molecule_number, partition_sum};

/// Each isotopologue has a row at a few kelvin, one in the middle of its table, and one in its last
/// step.
const HAPI: &str = include_str!("../../data/hitran/partition_sums.csv");

#[test]
fn every_isotopologue_has_hapis_partition_sums() {
    let mut species = BTreeSet::new();
    for row in HAPI.lines().skip(1) {
        let cells = Vec::from_iter(row.split(',').map(|cell| cell.parse::<f64>().unwrap()));
        let [molecule, isotopologue, kelvin, expected] = cells[..] else {
            panic!("{row}");
        };
        let sum = partition_sum(molecule as u32, isotopologue as u32, kelvin).expect(row);
        assert!((sum / expected - 1.0).abs() < 1e-6, "{sum} for {row}");
        species.insert([molecule as u32, isotopologue as u32]);
    }
    assert_eq!(species.len(), 200);
    // TIPS has only zeros for atomic oxygen. This is the value in HITRAN's own list of molecules.
    assert_relative_eq!(
        partition_sum(34, 1, 296.0).unwrap(),
        6.7212,
        max_relative = 2e-4
    );
}

#[test]
fn there_is_no_partition_sum_outside_the_tables() {
    for kelvin in [0.99, 5_000.1, f64::NAN] {
        assert_eq!(partition_sum(1, 1, kelvin), None);
    }
    assert_eq!(partition_sum(1, 30, 296.0), None);
    // The table has a negative number here.
    assert_eq!(partition_sum(31, 2, 1.0), None);
}

#[test]
fn each_formula_names_one_molecule() {
    for molecule in 1..=61 {
        let formula = molecule_formula(molecule).unwrap();
        assert_eq!(molecule_number(&formula.to_lowercase()), Some(molecule));
    }
    assert_eq!(molecule_formula(36), Some("NO+"));
    assert_eq!(molecule_number("NH3"), Some(11));
    assert_eq!(molecule_number("-"), None);
}
