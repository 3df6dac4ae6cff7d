//! The flags of `wgsure spectrum`.

use crate::csv_table::Decimal;
use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use std::path::PathBuf;
use wgsure::spectrum::{Conditions, Instrument, InstrumentShape, Profile, Unit, molecule_number};

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Options {
    /// Line lists in HITRAN's 160-column format, which may be in gzip, bzip2 or zip files
    #[arg(value_name = "LINES.par", required = true)]
    pub lines: Vec<PathBuf>,
    /// The first point of the grid, in its unit
    #[arg(long)]
    pub from: f64,
    /// The last point of the grid
    #[arg(long)]
    pub to: f64,
    /// The step between points
    #[arg(long)]
    pub step: f64,
    /// The unit of the grid and of the instrument's width; wavelengths are in vacuum
    #[arg(long, value_enum, default_value = "cm-1")]
    pub unit: GridUnit,
    /// The total pressure, in hPa
    #[arg(long, required_unless_present = "layers")]
    pub pressure_hpa: Option<f64>,
    /// The temperature, in K
    #[arg(long, required_unless_present = "layers")]
    pub temperature: Option<f64>,
    /// What to compute
    #[arg(long, value_enum, default_value = "cross-section")]
    pub quantity: Quantity,
    /// A molecule's share of the gas, such as CO2=4e-4; it also sets the self-broadening
    #[arg(long, value_name = "MOLECULE=X", value_parser = MoleFraction::parse, conflicts_with = "self_fraction")]
    pub mole_fraction: Vec<MoleFraction>,
    /// The length of the path through the gas, in cm
    #[arg(long, value_name = "L", conflicts_with = "layers")]
    pub path_cm: Option<f64>,
    /// A table of layers, with the columns pressure_hpa, temperature and path_cm, and any mole
    /// fractions under the molecule's formula
    #[arg(long, value_name = "FILE.csv")]
    pub layers: Option<PathBuf>,
    /// The decimal mark of that table [default: what its numbers show]
    #[arg(long, value_enum, requires = "layers")]
    pub decimal: Option<Decimal>,
    /// Convolve with a gaussian, triangle, box or sinc of this full width at half maximum
    #[arg(long, value_name = "SHAPE:FWHM", value_parser = parse_instrument)]
    pub instrument: Option<Instrument>,
    /// The shape of the lines
    #[arg(long, value_enum, default_value = "lorentz")]
    pub profile: LineShape,
    /// Cut each line off this far from its position [default: every line reaches every point]
    #[arg(long, value_name = "CM1")]
    wing: Option<f64>,
    /// The share of the pressure that is the gas's own; the rest is air
    #[arg(long, default_value_t = 0.0, value_name = "0..1")]
    pub self_fraction: f64,
    /// Your own partition sums for a molecule and isotopologue, at 296 K and at the temperature
    #[arg(long, value_name = "M,I,Q296,QT", value_parser = IsotopologueValues::<2>::parse, conflicts_with = "layers")]
    partition_sums: Vec<IsotopologueValues<2>>,
    /// Your own molar mass for a molecule and isotopologue, in g/mol
    #[arg(long, value_name = "M,I,MASS", value_parser = IsotopologueValues::<1>::parse)]
    molar_mass: Vec<IsotopologueValues<1>>,
    /// Write the CSV here [default: standard output]
    #[arg(short, long, value_name = "OUT.csv")]
    pub output: Option<PathBuf>,
    /// Draw the spectrum here
    #[arg(long, value_name = "OUT.svg")]
    pub plot: Option<PathBuf>,
    /// The vertical axis of the plot [default: linear for a transmittance, and else log]
    #[arg(long, value_enum, requires = "plot")]
    pub plot_scale: Option<Scale>,
}

impl Options {
    /// Returns the conditions that the flags give a gas at this pressure and temperature.
    pub fn conditions(&self, pressure_hpa: f64, temperature: f64) -> Conditions {
        let profile = match self.profile {
            LineShape::Lorentz => Profile::Lorentz,
            LineShape::Doppler => Profile::Doppler,
            LineShape::Voigt => Profile::Voigt,
        };
        let mut conditions = Conditions::new(pressure_hpa, temperature)
            .profile(profile)
            .self_fraction(self.self_fraction);
        for given in &self.mole_fraction {
            conditions = conditions.mole_fraction(given.molecule, given.fraction);
        }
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

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum LineShape {
    Lorentz,
    Doppler,
    Voigt,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Scale {
    Linear,
    Log,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Quantity {
    /// In cm2 per absorbing molecule
    CrossSection,
    /// The absorption coefficient, in cm-1
    Absorption,
    /// The absorption coefficient times the path
    OpticalDepth,
    /// The share of the light that passes
    Transmittance,
}

impl Quantity {
    pub fn needs_path(self) -> bool {
        matches!(self, Self::OpticalDepth | Self::Transmittance)
    }

    pub fn column(self) -> &'static str {
        match self {
            Self::CrossSection => "cross_section",
            Self::Absorption => "absorption",
            Self::OpticalDepth => "optical_depth",
            Self::Transmittance => "transmittance",
        }
    }

    pub fn axis_label(self) -> &'static str {
        match self {
            Self::CrossSection => "Cross section (cm²/molecule)",
            Self::Absorption => "Absorption coefficient (cm⁻¹)",
            Self::OpticalDepth => "Optical depth",
            Self::Transmittance => "Transmittance",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum GridUnit {
    #[value(name = "cm-1")]
    Wavenumber,
    #[value(name = "nm")]
    Nanometre,
    #[value(name = "um", aliases = ["µm", "μm"])]
    Micrometre,
}

impl GridUnit {
    pub fn unit(self) -> Unit {
        match self {
            Self::Wavenumber => Unit::Wavenumber,
            Self::Nanometre => Unit::Nanometre,
            Self::Micrometre => Unit::Micrometre,
        }
    }

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Wavenumber => "cm-1",
            Self::Nanometre => "nm",
            Self::Micrometre => "um",
        }
    }

    pub fn column(self) -> &'static str {
        match self {
            Self::Wavenumber => "wavenumber",
            Self::Nanometre => "wavelength_nm",
            Self::Micrometre => "wavelength_um",
        }
    }

    pub fn axis_label(self) -> &'static str {
        match self {
            Self::Wavenumber => "Wavenumber (cm⁻¹)",
            Self::Nanometre => "Wavelength (nm)",
            Self::Micrometre => "Wavelength (µm)",
        }
    }
}

#[derive(Clone, Copy)]
pub struct MoleFraction {
    pub molecule: u32,
    pub fraction: f64,
}

impl MoleFraction {
    fn parse(text: &str) -> Result<Self> {
        let (name, fraction) = text.split_once('=').context("write it as in CO2=4e-4")?;
        let name = name.trim();
        // A molecule that HITRAN has added since has only a number.
        let molecule = molecule_number(name).or_else(|| name.parse().ok());
        Ok(Self {
            molecule: molecule.with_context(|| {
                format!(
                    "HITRAN has no molecule `{name}`; give a formula such as CO2, or its number"
                )
            })?,
            fraction: fraction
                .trim()
                .parse()
                .context("the fraction is no number; write 400 ppm as 4e-4")?,
        })
    }
}

fn parse_instrument(text: &str) -> Result<Instrument> {
    let (shape, width) = text
        .split_once(':')
        .context("write it as in gaussian:0.5")?;
    let shape = match shape.trim().to_ascii_lowercase().as_str() {
        "gaussian" => InstrumentShape::Gaussian,
        "triangle" => InstrumentShape::Triangle,
        "box" => InstrumentShape::Box,
        "sinc" => InstrumentShape::Sinc,
        _ => bail!("the shapes are gaussian, triangle, box and sinc"),
    };
    let width = width.trim().parse().context("the width is no number")?;
    Ok(Instrument::new(shape, width)?)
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
