//! Finds the strongest absorption of a gas in a HITRAN line list:
//! `cargo run --example spectrum -- LINES.par`

use wgsure::spectrum::{Conditions, Profile, grid, line_sum, read_par};

/// These are the conditions about 10 km up.
const PRESSURE_HPA: f64 = 265.0;
const TEMPERATURE_KELVIN: f64 = 223.0;
/// The spacing of the grid, in cm⁻¹.
const STEP: f64 = 0.005;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args()
        .nth(1)
        .unwrap_or("tests/data/hitran/co.par".into());
    let records = read_par(&std::fs::read_to_string(path)?)?;
    let lines = Conditions::new(PRESSURE_HPA, TEMPERATURE_KELVIN)
        .profile(Profile::Voigt)
        .wing(25.0)
        .lines(&records)?;
    let positions = records.iter().map(|record| record.wavenumber);
    let first = positions.clone().fold(f64::MAX, f64::min);
    let last = positions.fold(0.0, f64::max);
    let wavenumbers = grid(first, last, STEP)?;

    let cross_sections = line_sum(&wgsure::Gpu::new()?, &lines, &wavenumbers)?;
    let (wavenumber, peak) = wavenumbers
        .iter()
        .zip(cross_sections)
        .max_by(|(_, left), (_, right)| left.total_cmp(right))
        .ok_or("the grid is empty")?;
    println!(
        "{} lines peak at {wavenumber:.3} cm-1, with {peak:.3e} cm2/molecule",
        lines.len()
    );
    Ok(())
}
