//! Records on the device, which makes and sums their lines for each new condition.

use super::op::{RECORD_WORDS, SPECIES_WORDS, ShapeLinesOp};
use super::piece::Selection;
use super::ranges::{Envelope, Ranges, Request};
use crate::spectrum::conditions::{REFERENCE_KELVIN, SECOND_RADIATION_CONSTANT};
use crate::spectrum::isotopologues::Species;
use crate::spectrum::sum::bounds::{Bounds, Hull};
use crate::spectrum::sum::forest::{Forest, Tree};
use crate::spectrum::sum::op::BLOCK;
use crate::spectrum::sum::order::{CHUNK, gathered};
use crate::spectrum::sum::quanta::Quantisation;
use crate::spectrum::sum::scaled::Formula;
use crate::spectrum::sum::segment::{Positions, Tables};
use crate::spectrum::sum::tasks::Tasks;
use crate::spectrum::sum::words::{Extended, upload_blocks, upload_padded};
use crate::spectrum::{Conditions, Profile, Record};
use crate::{Gpu, Result, Tensor};
use std::collections::BTreeMap;
use std::f64::consts::LOG2_E;
use wgsure_plan::Scalars;
use wgsure_runtime::internal::{block_on, execute, map_in_parallel};

/// The quantum is chosen before any width is known. With this many cm⁻¹ as the least span, it
/// suits a single point as it does a short grid.
const LEAST_SPAN: f64 = 1.0;

/// The records that reach one segment of the grid.
pub struct Resident {
    records: Tensor<u32>,
    positions: Positions,
    quantisation: Quantisation,
    /// Each block's bounds before pressure has moved or widened its lines, for each tree.
    blocks: Vec<Vec<Bounds>>,
    /// The isotopologues, in the order in which the device numbers them.
    species: BTreeMap<Species, Ranges>,
    /// The tasks of the last condition, which serve the next if it has the same envelope.
    planned: Option<Planned>,
}

struct Planned {
    envelope: Envelope,
    tables: Tables,
}

impl Resident {
    pub fn upload(gpu: &Gpu, selection: Selection<'_>) -> Result<Self> {
        let quantisation = Quantisation::new(selection.points, LEAST_SPAN);
        let chunks = Vec::from_iter(selection.order.chunks(CHUNK));
        let mut blocks = Vec::new();
        let mut species = BTreeMap::new();
        for survey in map_in_parallel(&chunks, |&order| {
            Survey::of(Selection { order, ..selection })
        }) {
            blocks.push(survey.blocks);
            for (one, ranges) in survey.species {
                widen(&mut species, one, ranges);
            }
        }
        let numbered = Vec::from_iter(species.keys().copied());
        let records = upload_blocks(gpu, selection.records, selection.order, |record| {
            let number = numbered.partition_point(|&species| species < record.species());
            record_words(record, number, selection, quantisation)
        })?;
        Ok(Self {
            records,
            positions: Positions::upload(gpu, selection.points, quantisation)?,
            quantisation,
            blocks,
            species,
            planned: None,
        })
    }

    /// Adds the cross section to `sums`, and returns true, unless the host must make these lines.
    pub fn add_to(
        &mut self,
        conditions: &Conditions,
        points: &[f64],
        sums: &mut [f64],
    ) -> Result<bool> {
        let formula = match conditions.profile {
            Profile::Lorentz => Formula::Lorentz,
            Profile::Doppler | Profile::Voigt => Formula::Voigt,
        };
        let mut envelope = Envelope::EMPTY;
        let mut species_table = Vec::new();
        for (&species, ranges) in &self.species {
            if conditions.leaves_out(species.molecule) {
                species_table.push([0; SPECIES_WORDS]);
                continue;
            }
            let request = Request {
                temperature: conditions.temperature,
                constants: conditions.constants(species)?,
                formula,
                points,
                quantisation: self.quantisation,
            };
            let Some(own_envelope) = ranges.envelope(&request) else {
                return Ok(false);
            };
            envelope = envelope.and(own_envelope);
            species_table.push(species_words(&request));
        }
        let gpu = self.records.gpu();
        let envelope = envelope.rounded();
        let planned = match self.planned.take() {
            Some(planned) if planned.envelope == envelope => planned,
            _ => {
                let Some(tasks) = Tasks::new(&self.forest(envelope), points) else {
                    return Ok(false);
                };
                Planned {
                    envelope,
                    tables: Tables::upload(gpu, &tasks)?,
                }
            }
        };

        let op = ShapeLinesOp {
            is_voigt: formula == Formula::Voigt,
        };
        let species_table = upload_padded(gpu, &species_table)?;
        let inputs = [&self.records, &species_table].map(Into::into);
        let lines = execute(
            gpu,
            &op,
            inputs,
            &temperature_scalars(conditions.temperature),
        )?;
        block_on(
            self.positions
                .add_lines(&lines, formula, &planned.tables, sums),
        )?;
        self.planned = Some(planned);
        Ok(true)
    }

    /// Returns the bounds of the lines. A shift counts as part of the core, which holds the centre.
    fn forest(&self, envelope: Envelope) -> Forest {
        let widened = |block: &Bounds| Bounds {
            cores: Hull::of(envelope.fixed_core + envelope.relative_core * block.centres.greatest),
            smooth_width: envelope.smooth_width,
            ..block.clone()
        };
        Forest {
            trees: map_in_parallel(&self.blocks, |blocks| Tree::new(blocks.iter().map(widened))),
        }
    }
}

/// What the host keeps of a run of whole blocks.
struct Survey {
    blocks: Vec<Bounds>,
    species: BTreeMap<Species, Ranges>,
}

impl Survey {
    fn of(selection: Selection<'_>) -> Self {
        let mut blocks = Vec::with_capacity(selection.order.len().div_ceil(BLOCK));
        let mut species = BTreeMap::new();
        for order in selection.order.chunks(BLOCK) {
            let mut bounds = Bounds::EMPTY;
            for record in gathered(selection.records, order) {
                let reach = selection.reach(&record);
                bounds = bounds.and(&Bounds {
                    centres: Hull::of(record.wavenumber),
                    reach_of_any: reach.clone(),
                    reach_of_all: reach,
                    ..Bounds::EMPTY
                });
                widen(&mut species, record.species(), Ranges::of(&record));
            }
            blocks.push(bounds);
        }
        Self { blocks, species }
    }
}

fn widen(known: &mut BTreeMap<Species, Ranges>, species: Species, ranges: Ranges) {
    let entry = known.entry(species).or_insert(ranges);
    *entry = entry.and(ranges);
}

/// A number as a part of 12 significant bits and the rest. The product of two such parts is exact
/// in f32.
struct Halves {
    high: f32,
    low: f32,
}

impl Halves {
    fn of(value: f64) -> Self {
        let high = f32::from_bits((value as f32).to_bits() & !0xfff);
        Self {
            high,
            low: (value - f64::from(high)) as f32,
        }
    }
}

/// Returns the words of the shader's `Record`.
fn record_words(
    record: &Record,
    species: usize,
    selection: Selection<'_>,
    quantisation: Quantisation,
) -> [u32; RECORD_WORDS] {
    let [whole, fraction] = quantisation.position(record.wavenumber).words();
    let reach = selection.reach(record);
    let emission = -(-SECOND_RADIATION_CONSTANT * record.wavenumber / REFERENCE_KELVIN).exp_m1();
    let [mantissa, exponent] = Extended::new(record.intensity / emission).words();
    let energy = Halves::of(record.lower_energy);
    [
        whole,
        fraction,
        reach.start as u32,
        reach.end as u32,
        mantissa,
        exponent,
        energy.high.to_bits(),
        energy.low.to_bits(),
        float_word(record.wavenumber),
        float_word(record.air_width),
        float_word(record.self_width),
        float_word(record.temperature_exponent),
        float_word(record.air_shift),
        species as u32,
    ]
}

/// Returns the words of the shader's `Species`.
fn species_words(request: &Request<'_>) -> [u32; SPECIES_WORDS] {
    let quantum = request.quantisation.quantum;
    let constants = request.constants;
    let weight = constants.weight / (quantum * request.formula.area());
    let [mantissa, exponent] = Extended::new(weight).words();
    [
        mantissa,
        exponent,
        float_word(constants.air_atm / quantum),
        float_word(constants.own_atm / quantum),
        float_word(constants.relative_sigma / quantum),
    ]
}

/// Returns the fields of the shader's `Temperature`.
fn temperature_scalars(kelvin: f64) -> Scalars {
    let inverse_kelvins = 1.0 / kelvin - 1.0 / REFERENCE_KELVIN;
    let population = Halves::of(-SECOND_RADIATION_CONSTANT * inverse_kelvins * LOG2_E);
    Scalars::new()
        .float("log_cooling", (REFERENCE_KELVIN / kelvin).log2() as f32)
        .float("emission_rate", (SECOND_RADIATION_CONSTANT / kelvin) as f32)
        .float("population_high", population.high)
        .float("population_low", population.low)
}

fn float_word(value: f64) -> u32 {
    (value as f32).to_bits()
}
