//! A line list that stays on the device, and the quantities of a gas that follow from it.

mod op;
mod piece;
mod ranges;
mod resident;

pub use op::ShapeLinesOp;

use super::isotopologues::describe;
use super::sum::points::SortedPoints;
use super::{Conditions, Record};
use crate::{Error, Gpu, Result};
use piece::Piece;
use std::collections::BTreeSet;
use std::fmt;

/// A stretch of a path, in which the gas is uniform.
#[derive(Clone, Debug)]
pub struct Layer {
    conditions: Conditions,
    path_cm: f64,
}

impl Layer {
    /// Returns a layer that light crosses in `path_cm` centimetres.
    pub fn new(conditions: Conditions, path_cm: f64) -> Self {
        Self {
            conditions,
            path_cm,
        }
    }
}

/// HITRAN's records with a grid of wavenumbers, ready for many conditions.
///
/// The records go to the device once, and again only if the [wing](Conditions::wing) changes. The
/// results have the accuracy of [`line_sum`](super::line_sum), and a value for each wavenumber. A
/// record that reaches no point is never an error, whatever it lacks.
///
/// ```
/// use wgsure::spectrum::{Conditions, Layer, LineList, Profile, grid, read_par};
///
/// let records = read_par(" 51 2147.081133 9.535E-20 1.163E+01.07970.086    0.00000.76-.002100")?;
/// let mut list = LineList::new(&wgsure::Gpu::new()?, records, &grid(2146.0, 2148.0, 0.01)?)?;
/// let carbon_monoxide = wgsure::spectrum::molecule_number("CO").unwrap();
/// let kilometre = |hpa, kelvin| {
///     let air = Conditions::new(hpa, kelvin).profile(Profile::Voigt);
///     Layer::new(air.mole_fraction(carbon_monoxide, 1e-7), 1e5)
/// };
/// let transmittance = list.transmittance(&[kilometre(955.0, 285.0), kilometre(845.0, 278.0)])?;
/// assert!((0.8..0.85).contains(&transmittance[108]));
/// # Ok::<(), wgsure::Error>(())
/// ```
pub struct LineList {
    gpu: Gpu,
    records: Vec<Record>,
    points: SortedPoints<'static>,
    molecules: BTreeSet<u32>,
    allows_absent_molecules: bool,
    prepared: Option<Prepared>,
}

/// The pieces of a list, which depend on where its lines are cut off.
struct Prepared {
    wing: Option<f64>,
    pieces: Vec<Piece>,
}

impl LineList {
    /// Takes the records of any number of molecules, and wavenumbers in cm⁻¹ in any order.
    pub fn new(gpu: &Gpu, records: impl Into<Vec<Record>>, wavenumbers: &[f64]) -> Result<Self> {
        let records = records.into();
        let mut molecules = BTreeSet::new();
        for (at, record) in records.iter().enumerate() {
            if !record.is_valid() {
                return Err(Error::Argument(format!(
                    "record {at} needs finite values, a wavenumber above 0, and no negative \
                     intensity or width: {record:?}"
                )));
            }
            molecules.insert(record.molecule);
        }
        Ok(Self {
            gpu: gpu.clone(),
            records,
            points: SortedPoints::new(wavenumbers)?.into_owned(),
            molecules,
            allows_absent_molecules: false,
            prepared: None,
        })
    }

    /// Accepts a mole fraction for a molecule that has no record here, as when this is one batch of
    /// a longer list. Such a fraction is otherwise an error, since it is likely a slip.
    #[must_use]
    pub fn allow_absent_molecules(self) -> Self {
        Self {
            allows_absent_molecules: true,
            ..self
        }
    }

    /// Returns the cross section, in cm² per absorbing molecule.
    pub fn cross_section(&mut self, conditions: &Conditions) -> Result<Vec<f64>> {
        self.validate(conditions)?;
        let sums = self.sorted_cross_section(conditions)?;
        self.finished(sums)
    }

    /// Returns the absorption coefficient, in cm⁻¹. The conditions need
    /// [mole fractions](Conditions::mole_fraction), or the self fraction of a single gas.
    pub fn absorption(&mut self, conditions: &Conditions) -> Result<Vec<f64>> {
        self.optical_depth(&[Layer::new(conditions.clone(), 1.0)])
    }

    /// Returns the sum of each layer's absorption coefficient times its path. Where there are
    /// several layers, an error counts them from 1.
    pub fn optical_depth(&mut self, layers: &[Layer]) -> Result<Vec<f64>> {
        let in_layer = |index: usize, error: Error| match error {
            Error::Argument(problem) if layers.len() > 1 => {
                Error::Argument(format!("layer {}: {problem}", index + 1))
            }
            other => other,
        };
        for (index, layer) in layers.iter().enumerate() {
            self.validate_layer(layer)
                .map_err(|error| in_layer(index, error))?;
        }
        let mut depths = vec![0.0; self.points.values.len()];
        for (index, layer) in layers.iter().enumerate() {
            let molecules_per_cm2 = layer.conditions.number_density() * layer.path_cm;
            let cross_sections = self
                .sorted_cross_section(&layer.conditions)
                .map_err(|error| in_layer(index, error))?;
            for (depth, cross_section) in depths.iter_mut().zip(cross_sections) {
                *depth += molecules_per_cm2 * cross_section;
            }
        }
        self.finished(depths)
    }

    /// Returns the share of the light that passes all the `layers`.
    pub fn transmittance(&mut self, layers: &[Layer]) -> Result<Vec<f64>> {
        let depths = self.optical_depth(layers)?;
        Ok(depths.into_iter().map(|depth| (-depth).exp()).collect())
    }

    fn validate(&self, conditions: &Conditions) -> Result<()> {
        conditions.validate()?;
        let mut named = conditions.mole_fractions.keys();
        if !self.allows_absent_molecules
            && let Some(&absent) = named.find(|molecule| !self.molecules.contains(molecule))
        {
            return Err(Error::Argument(format!(
                "there is a mole fraction for {}, but no line of it; \
                 add its line list, or leave it out",
                describe(absent)
            )));
        }
        Ok(())
    }

    fn validate_layer(&self, layer: &Layer) -> Result<()> {
        self.validate(&layer.conditions)?;
        if !layer.conditions.has_amounts(self.molecules.len()) {
            return Err(Error::Argument(
                "absorption depends on how much there is of each gas; \
                 give each molecule its mole fraction"
                    .into(),
            ));
        }
        if !(layer.path_cm.is_finite() && layer.path_cm >= 0.0) {
            return Err(Error::Argument(format!(
                "the path is {} cm; it must be finite, and not negative",
                layer.path_cm
            )));
        }
        Ok(())
    }

    fn sorted_cross_section(&mut self, conditions: &Conditions) -> Result<Vec<f64>> {
        let points = &self.points.values;
        let wing = conditions.wing;
        self.prepared.take_if(|prepared| prepared.wing != wing);
        let prepared = self.prepared.get_or_insert_with(|| Prepared {
            wing,
            pieces: Piece::all(&self.records, points, wing),
        });
        let mut sums = vec![0.0; points.len()];
        for piece in &mut prepared.pieces {
            piece.add_to(&self.gpu, &self.records, points, conditions, &mut sums)?;
        }
        Ok(sums)
    }

    /// Puts the values at the sorted points in the caller's order, unless one has overflowed.
    fn finished(&self, values: Vec<f64>) -> Result<Vec<f64>> {
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::TooLarge(format!(
                "the spectrum at {} cm-1 is past the range of f64; \
                 check the temperature, the path and the lines",
                self.points.values[at]
            )));
        }
        Ok(self.points.in_given_order(values))
    }
}

impl fmt::Debug for LineList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let points = self.points.values.len();
        write!(
            f,
            "LineList({} records at {points} points)",
            self.records.len()
        )
    }
}
