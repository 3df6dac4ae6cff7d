//! `wgsure spectrum`: computes an absorption spectrum from HITRAN line lists.

mod axis;
mod batches;
mod gas;
mod layers;
mod line_files;
mod notes;
mod options;
mod plot;

pub use options::Options;

use crate::devices::Choice;
use crate::files::{note, write_stdout};
use crate::output::{ensure_distinct, write_whole};
use anyhow::{Result, ensure};
use axis::Axis;
use gas::Gas;
use options::{GridUnit, Quantity, Scale};
use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// A value for each point of a grid.
struct Spectrum {
    unit: GridUnit,
    points: Vec<f64>,
    quantity: Quantity,
    values: Vec<f64>,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    check_files(options)?;
    let axis = Axis::of(options)?;
    let gas = Gas::of(options)?;
    let total = batches::sum(options, &gas, &axis, device)?;
    for text in gas.notes.iter().chain(&total.notes) {
        note(text);
    }

    let mut values = total.sums;
    if options.quantity == Quantity::Transmittance {
        values = values.into_iter().map(|depth| (-depth).exp()).collect();
    }
    if let Some(instrument) = &options.instrument {
        values = instrument.convolve(&values, options.step)?[axis.shown].to_vec();
    }
    let spectrum = Spectrum {
        unit: options.unit,
        points: axis.points,
        quantity: options.quantity,
        values,
    };

    if let Some(path) = &options.plot {
        write_plot(path, &spectrum, options, &gas)?;
    }
    // The points get as many decimals as the grid was given with, so that 0.1 + 0.2 reads 0.3.
    let decimals = decimals_of(options.from).max(decimals_of(options.step));
    match &options.output {
        Some(path) => write_whole(path, |out| write_csv(out, &spectrum, decimals)),
        None => write_stdout(|out| write_csv(out, &spectrum, decimals)),
    }
}

fn check_files(options: &Options) -> Result<()> {
    if let Some(extension) = options.plot.as_deref().and_then(Path::extension) {
        ensure!(
            extension.eq_ignore_ascii_case("svg"),
            "a plot is drawn as SVG; give its file the ending .svg"
        );
    }
    let mut seen = BTreeSet::new();
    for path in &options.lines {
        ensure!(
            seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())),
            "{} is given twice, which would double its lines; give it once",
            path.display()
        );
    }
    let inputs = options.lines.iter().chain(&options.layers);
    let outputs = [options.output.as_deref(), options.plot.as_deref()];
    ensure_distinct(&Vec::from_iter(inputs.map(PathBuf::as_path)), &outputs)
}

fn write_plot(path: &Path, spectrum: &Spectrum, options: &Options, gas: &Gas) -> Result<()> {
    let first = options.lines[0].file_name().unwrap_or_default().display();
    let mut title = match options.lines.len() - 1 {
        0 => first.to_string(),
        others => format!("{first} and {others} more"),
    };
    title += &match (&options.layers, options.pressure_hpa, options.temperature) {
        (None, Some(hpa), Some(kelvin)) => format!(" at {hpa} hPa and {kelvin} K"),
        _ if gas.stretches.len() == 1 => " through one layer".into(),
        _ => format!(" through {} layers", gas.stretches.len()),
    };
    let scale = options.plot_scale.unwrap_or(match spectrum.quantity {
        Quantity::Transmittance => Scale::Linear,
        _ => Scale::Log,
    });
    let svg = plot::as_svg(&title, spectrum, scale)?;
    write_whole(path, |out| out.write_all(svg.as_bytes()))
}

fn decimals_of(value: f64) -> usize {
    match value.to_string().split_once('.') {
        Some((_, decimals)) => decimals.len(),
        None => 0,
    }
}

fn write_csv(out: &mut dyn Write, spectrum: &Spectrum, decimals: usize) -> io::Result<()> {
    // Past this, an f64 has no digits to spare for rounding.
    const MAX_SCALED: f64 = 1e15;
    let scale = 10f64.powi(decimals as i32);
    writeln!(
        out,
        "{},{}",
        spectrum.unit.column(),
        spectrum.quantity.column()
    )?;
    for (&point, value) in spectrum.points.iter().zip(&spectrum.values) {
        let scaled = point * scale;
        let rounded = if scaled.abs() < MAX_SCALED {
            scaled.round() / scale
        } else {
            point
        };
        writeln!(out, "{rounded},{value:.7e}")?;
    }
    Ok(())
}
