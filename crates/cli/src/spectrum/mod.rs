//! `wgsure spectrum`

mod notes;
mod plot;

use crate::devices::Choice;
use crate::files::{note, read_text, write_stdout};
use crate::output::{ensure_distinct, write_whole};
use anyhow::{Context, Result, ensure};
use std::io::{self, Write};
use std::path::PathBuf;
use wgsure::spectrum::{Conditions, Profile, grid, line_sum, read_par};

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
    profile: Shape,
    /// Cut each line off this far from its position [default: every line reaches every point]
    #[arg(long, value_name = "CM1")]
    wing: Option<f64>,
    /// The share of the pressure that is the gas's own; the rest is air
    #[arg(long, default_value_t = 0.0, value_name = "0..1")]
    self_fraction: f64,
    /// Your own partition sums for a molecule and isotopologue, at 296 K and at the temperature
    #[arg(long, value_name = "M,I,Q296,QT", value_parser = for_isotopologue::<2>)]
    partition_sums: Vec<(u32, u32, [f64; 2])>,
    /// Your own molar mass for a molecule and isotopologue, in g/mol
    #[arg(long, value_name = "M,I,MASS", value_parser = for_isotopologue::<1>)]
    molar_mass: Vec<(u32, u32, [f64; 1])>,
    /// Write the CSV here [default: standard output]
    #[arg(short, long, value_name = "OUT.csv")]
    output: Option<PathBuf>,
    /// Draw the spectrum here
    #[arg(long, value_name = "OUT.svg")]
    plot: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Shape {
    Lorentz,
    Doppler,
    Voigt,
}

fn for_isotopologue<const N: usize>(text: &str) -> Result<(u32, u32, [f64; N]), String> {
    let parse = || {
        let mut parts = text.split(',').map(str::trim);
        let (molecule, isotopologue) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some((
            molecule,
            isotopologue,
            parts
                .map(|part| part.parse().ok())
                .collect::<Option<Vec<f64>>>()?
                .try_into()
                .ok()?,
        ))
    };
    parse().ok_or_else(|| {
        format!("give the molecule, the isotopologue and {N} more, with commas between")
    })
}

impl Options {
    fn conditions(&self) -> Conditions {
        let profile = match self.profile {
            Shape::Lorentz => Profile::Lorentz,
            Shape::Doppler => Profile::Doppler,
            Shape::Voigt => Profile::Voigt,
        };
        let mut conditions = Conditions::new(self.pressure_hpa, self.temperature)
            .profile(profile)
            .self_fraction(self.self_fraction);
        for &(molecule, isotopologue, [at_296, at_temperature]) in &self.partition_sums {
            conditions = conditions.partition_sums(molecule, isotopologue, at_296, at_temperature);
        }
        for &(molecule, isotopologue, [mass]) in &self.molar_mass {
            conditions = conditions.molar_mass(molecule, isotopologue, mass);
        }
        if let Some(wing) = self.wing {
            conditions = conditions.wing(wing);
        }
        conditions
    }
}

pub fn run(options: &Options, device: &Choice) -> Result<()> {
    let is_svg = |path: &PathBuf| {
        path.extension()
            .is_none_or(|extension| extension.eq_ignore_ascii_case("svg"))
    };
    ensure!(
        options.plot.as_ref().is_none_or(is_svg),
        "a plot is drawn as SVG; give its file the ending .svg"
    );
    ensure_distinct(
        &[&options.lines],
        &[options.output.as_deref(), options.plot.as_deref()],
    )?;
    let wavenumbers = grid(options.from, options.to, options.step)?;
    let name = options.lines.display();
    let records = read_par(&read_text(&options.lines, MAX_FILE_BYTES)?)
        .with_context(|| format!("{name} is not a HITRAN line list"))?;
    ensure!(!records.is_empty(), "{name} holds no lines");
    let cross_sections = line_sum(
        &device.open()?,
        &options.conditions().lines(&records)?,
        &wavenumbers,
    )?;
    for text in notes::about(options, &records, &cross_sections) {
        note(text);
    }

    // As many decimals as the grid was given with, so that 0.1 + 0.2 reads 0.3.
    let decimals = [options.from, options.step].map(|value| {
        value
            .to_string()
            .split_once('.')
            .map_or(0, |(_, decimals)| decimals.len())
    });
    let scale = 10f64.powi(decimals[0].max(decimals[1]) as i32);
    let rounded = |value: f64| {
        if (value * scale).abs() < 1e15 {
            (value * scale).round() / scale
        } else {
            value
        }
    };
    let csv = |out: &mut dyn Write| -> io::Result<()> {
        writeln!(out, "wavenumber,cross_section")?;
        wavenumbers
            .iter()
            .zip(&cross_sections)
            .try_for_each(|(wavenumber, cross_section)| {
                writeln!(out, "{},{cross_section:.7e}", rounded(*wavenumber))
            })
    };
    if let Some(path) = &options.plot {
        let file = options.lines.file_name().unwrap_or_default().display();
        let title = format!(
            "{file} at {} hPa and {} K",
            options.pressure_hpa, options.temperature
        );
        let svg = plot::spectrum(&title, &wavenumbers, &cross_sections)?;
        write_whole(path, |out| out.write_all(svg.as_bytes()))?;
    }
    match &options.output {
        Some(path) => write_whole(path, csv),
        None => write_stdout(csv),
    }
}
