//! `wgsure spectrum`: computes an absorption spectrum from a HITRAN line list.

mod notes;
mod plot;

use crate::devices::Choice;
use crate::files::{note, read_text, write_stdout};
use crate::output::{ensure_distinct, write_whole};
use anyhow::{Context, Result, ensure};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use wgsure::spectrum::{Conditions, Profile, Record, grid, line_sum, read_par};

const MAX_FILE_BYTES: u64 = 2 << 30;

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Options {
    /// A line list in HITRAN's 160-column format
    #[arg(value_name = "LINES.par")]
    lines: PathBuf,
    /// The first wavenumber, in cm-1
    #[arg(long)]
    from: f64,
    /// The last wavenumber, in cm-1
    #[arg(long)]
    to: f64,
    /// The step between wavenumbers, in cm-1
    #[arg(long)]
    step: f64,
    /// The total pressure, in hPa
    #[arg(long)]
    pressure_hpa: f64,
    /// The temperature, in K
    #[arg(long)]
    temperature: f64,
    /// The shape of the lines
    #[arg(long, value_enum, default_value = "lorentz")]
    profile: LineShape,
    /// Cut each line off this far from its position [default: every line reaches every point]
    #[arg(long, value_name = "CM1")]
    wing: Option<f64>,
    /// The share of the pressure that is the gas's own; the rest is air
    #[arg(long, default_value_t = 0.0, value_name = "0..1")]
    self_fraction: f64,
    /// Your own partition sums for a molecule and isotopologue, at 296 K and at the temperature
    #[arg(long, value_name = "M,I,Q296,QT", value_parser = IsotopologueValues::<2>::parse)]
    partition_sums: Vec<IsotopologueValues<2>>,
    /// Your own molar mass for a molecule and isotopologue, in g/mol
    #[arg(long, value_name = "M,I,MASS", value_parser = IsotopologueValues::<1>::parse)]
    molar_mass: Vec<IsotopologueValues<1>>,
    /// Write the CSV here [default: standard output]
    #[arg(short, long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
    /// Draw the spectrum here
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LineShape {
    Lorentz,
    Doppler,
    Voigt,
}

/// A flag's value that gives `N` numbers for one isotopologue.
#[derive(Clone)]
struct IsotopologueValues<const N: usize> {
    molecule: u32,
    isotopologue: u32,
    values: [f64; N],
}

impl<const N: usize> IsotopologueValues<N> {
    fn parse(text: &str) -> Result<Self> {
        let fields = Vec::from_iter(text.split(',').map(str::trim));
        Self::from_fields(&fields).with_context(|| {
            format!("give the molecule, the isotopologue and {N} more, with commas between")
        })
    }

    fn from_fields(fields: &[&str]) -> Option<Self> {
        let [molecule, isotopologue, numbers @ ..] = fields else {
            return None;
        };
        let mut values = Vec::new();
        for number in numbers {
            values.push(number.parse().ok()?);
        }
        Some(Self {
            molecule: molecule.parse().ok()?,
            isotopologue: isotopologue.parse().ok()?,
            values: values.try_into().ok()?,
        })
    }
}

impl Options {
    fn conditions(&self) -> Conditions {
        let profile = match self.profile {
            LineShape::Lorentz => Profile::Lorentz,
            LineShape::Doppler => Profile::Doppler,
            LineShape::Voigt => Profile::Voigt,
        };
        let mut conditions = Conditions::new(self.pressure_hpa, self.temperature)
            .profile(profile)
            .self_fraction(self.self_fraction);
        for given in &self.partition_sums {
            let [at_296, at_temperature] = given.values;
            conditions = conditions.partition_sums(
                given.molecule,
                given.isotopologue,
                at_296,
                at_temperature,
            );
        }
        for given in &self.molar_mass {
            let [mass] = given.values;
            conditions = conditions.molar_mass(given.molecule, given.isotopologue, mass);
        }
        if let Some(wing) = self.wing {
            conditions = conditions.wing(wing);
        }
        conditions
    }
}

/// A cross section for each wavenumber.
struct Spectrum {
    wavenumbers: Vec<f64>,
    cross_sections: Vec<f64>,
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    if let Some(extension) = options.plot.as_deref().and_then(Path::extension) {
        ensure!(
            extension.eq_ignore_ascii_case("svg"),
            "a plot is drawn as SVG; give its file the ending .svg"
        );
    }
    let outputs = [options.output.as_deref(), options.plot.as_deref()];
    ensure_distinct(&[&options.lines], &outputs)?;

    let wavenumbers = grid(options.from, options.to, options.step)?;
    let records = read_records(&options.lines)?;
    let gpu = device.open()?;
    let lines = options.conditions().lines(&records)?;
    let spectrum = Spectrum {
        cross_sections: line_sum(&gpu, &lines, &wavenumbers)?,
        wavenumbers,
    };
    for text in notes::about(options, &records, &spectrum.cross_sections) {
        note(text);
    }

    if let Some(path) = &options.plot {
        write_plot(path, &spectrum, options)?;
    }
    // The wavenumbers get as many decimals as the grid was given with, so that 0.1 + 0.2 reads 0.3.
    let decimals = decimals_of(options.from).max(decimals_of(options.step));
    match &options.output {
        Some(path) => write_whole(path, |out| write_csv(out, &spectrum, decimals)),
        None => write_stdout(|out| write_csv(out, &spectrum, decimals)),
    }
}

fn read_records(path: &Path) -> Result<Vec<Record>> {
    let name = path.display();
    let text = read_text(path, MAX_FILE_BYTES)?;
    let records = read_par(&text).with_context(|| format!("{name} is not a HITRAN line list"))?;
    ensure!(!records.is_empty(), "{name} holds no lines");
    Ok(records)
}

fn write_plot(path: &Path, spectrum: &Spectrum, options: &Options) -> Result<()> {
    let file = options.lines.file_name().unwrap_or_default().display();
    let title = format!(
        "{file} at {} hPa and {} K",
        options.pressure_hpa, options.temperature
    );
    let svg = plot::as_svg(&title, spectrum)?;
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
    writeln!(out, "wavenumber,cross_section")?;
    for (&wavenumber, cross_section) in spectrum.wavenumbers.iter().zip(&spectrum.cross_sections) {
        let scaled = wavenumber * scale;
        let rounded = if scaled.abs() < MAX_SCALED {
            scaled.round() / scale
        } else {
            wavenumber
        };
        writeln!(out, "{rounded},{cross_section:.7e}")?;
    }
    Ok(())
}
