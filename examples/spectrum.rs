//! The strongest absorption of a gas in a HITRAN line list: `cargo run --example spectrum -- LINES.par`

use wgsure::spectrum::{Conditions, Profile, grid, line_sum, read_par};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args()
        .nth(1)
        .unwrap_or("tests/data/hitran/co.par".into());
    let records = read_par(&std::fs::read_to_string(path)?)?;
    // About 10 km up.
    let lines = Conditions::new(265.0, 223.0)
        .profile(Profile::Voigt)
        .wing(25.0)
        .lines(&records)?;
    let positions = records.iter().map(|record| record.wavenumber);
    let wavenumbers = grid(
        positions.clone().fold(f64::MAX, f64::min),
        positions.fold(0.0, f64::max),
        0.005,
    )?;

    let cross_sections = line_sum(&wgsure::Gpu::new()?, &lines, &wavenumbers)?;
    let (at, peak) = wavenumbers
        .iter()
        .zip(cross_sections)
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .ok_or("the grid is empty")?;
    println!(
        "{} lines peak at {at:.3} cm-1, with {peak:.3e} cm2/molecule",
        lines.len()
    );
    Ok(())
}
