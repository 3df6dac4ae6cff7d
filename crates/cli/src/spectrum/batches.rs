//! Sums the line lists in batches, so that memory does not grow with them.

use super::axis::Axis;
use super::gas::Gas;
use super::line_files;
use super::notes::Survey;
use super::options::{Options, Quantity};
use crate::devices::Choice;
use crate::files::progress_bar;
use anyhow::Result;
use std::collections::BTreeSet;
use wgsure::Gpu;
use wgsure::spectrum::{Layer, LineList, Record};

/// One dispatch takes this many lines, so a larger batch would be no faster.
const BATCH_RECORDS: usize = 1 << 20;

/// What all the line lists add up to.
pub struct Total {
    /// The quantity at each wavenumber. For a transmittance, it is the optical depth.
    pub sums: Vec<f64>,
    pub notes: Vec<String>,
}

struct Batches<'a> {
    options: &'a Options,
    gas: &'a Gas,
    wavenumbers: &'a [f64],
    device: &'a Choice,
    /// It is opened for the first batch, so that a bad file needs no device.
    gpu: Option<Gpu>,
    records: Vec<Record>,
    molecules: BTreeSet<u32>,
    survey: Survey<'a>,
    sums: Vec<f64>,
}

pub fn sum(options: &Options, gas: &Gas, axis: &Axis, device: &Choice) -> Result<Total> {
    let mut batches = Batches {
        options,
        gas,
        wavenumbers: &axis.wavenumbers,
        device,
        gpu: None,
        records: Vec::new(),
        molecules: BTreeSet::new(),
        survey: Survey::new(options, gas.hardest_conditions(options.profile), axis),
        sums: vec![0.0; axis.wavenumbers.len()],
    };
    let lengths = options.lines.iter().filter_map(|path| path.metadata().ok());
    let progress = progress_bar("Summing lines {wide_bar} {bytes}/{total_bytes}")?;
    progress.set_length(lengths.map(|metadata| metadata.len()).sum());
    for path in &options.lines {
        line_files::read(path, &progress, &mut |record| batches.push(record))?;
    }
    gas.require_fit(options, &batches.molecules)?;
    batches.add_batch()?;
    Ok(Total {
        notes: batches.survey.notes(gas, &batches.molecules, &batches.sums),
        sums: batches.sums,
    })
}

impl Batches<'_> {
    fn push(&mut self, record: Record) -> Result<()> {
        if self.records.len() == BATCH_RECORDS {
            self.add_batch()?;
        }
        self.molecules.insert(record.molecule);
        self.records.push(record);
        Ok(())
    }

    /// Takes the records that wait through every stretch of the gas.
    fn add_batch(&mut self) -> Result<()> {
        let gpu = match &self.gpu {
            Some(gpu) => gpu,
            None => self.gpu.insert(self.device.open()?),
        };
        self.survey.add(&self.records);
        let records = std::mem::take(&mut self.records);
        let mut list = LineList::new(gpu, records, self.wavenumbers)?.allow_absent_molecules();
        for stretch in &self.gas.stretches {
            let values = if self.options.quantity == Quantity::CrossSection {
                list.cross_section(&stretch.conditions)
            } else {
                list.optical_depth(&[Layer::new(stretch.conditions.clone(), stretch.path_cm)])
            };
            for (sum, value) in self.sums.iter_mut().zip(stretch.locate(values)?) {
                *sum += value;
            }
        }
        Ok(())
    }
}
