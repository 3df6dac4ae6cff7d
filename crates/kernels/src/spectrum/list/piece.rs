//! The records of one part of a list that reach one segment of its grid.

use super::resident::Resident;
use crate::ranges::runs_of;
use crate::spectrum::sum::order::{self, CHUNK, Key};
use crate::spectrum::sum::scaled::{Formula, ScaledLine, around};
use crate::spectrum::sum::{MAX_LINES, MAX_SEGMENT_POINTS, add_lines};
use crate::spectrum::{Conditions, Record};
use crate::{Gpu, Result};
use std::ops::Range;
use wgsure_runtime::internal::{block_on, map_in_parallel};

/// Some of the `records`, in `order`, with the sorted points that they are summed at.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub records: &'a [Record],
    pub order: &'a [u32],
    pub points: &'a [f64],
    pub wing: Option<f64>,
}

impl<'a> Selection<'a> {
    fn records(self) -> impl Iterator<Item = &'a Record> {
        self.order
            .iter()
            .map(|&index| &self.records[index as usize])
    }

    /// Returns the indices of the points within the cut-off of `record`.
    pub fn reach(self, record: &Record) -> Range<usize> {
        match self.wing {
            Some(wing) => around(self.points, record.wavenumber, wing),
            None => 0..self.points.len(),
        }
    }

    /// Makes the lines in f64, and adds them to `sums`. This takes any line, and names a bad one.
    fn add_from_host(self, gpu: &Gpu, conditions: &Conditions, sums: &mut [f64]) -> Result<()> {
        let has_faded = |record: &Record| {
            let gaussian = conditions.widest_gaussian(record);
            ScaledLine::new(&gaussian, Formula::Voigt, &self.points[self.reach(record)]).is_none()
        };
        let is_idle = |record: &Record| {
            conditions.leaves_out(record.molecule)
                || (conditions.has_gaussians() && has_faded(record))
        };
        let chunks = Vec::from_iter(self.order.chunks(CHUNK));
        let mut lines = Vec::with_capacity(self.order.len());
        for of_chunk in map_in_parallel(&chunks, |&order| {
            let records = Self { order, ..self }.records();
            conditions.lines_of(records.filter(|record| !is_idle(record)))
        }) {
            lines.extend(of_chunk?);
        }
        block_on(add_lines(gpu, &lines, self.points, sums))
    }
}

/// As much of a list and of its grid as one dispatch can take.
pub struct Piece {
    records: Range<usize>,
    points: Range<usize>,
    /// The indices within `records` of those that reach a point, by wavenumber.
    order: Vec<u32>,
    /// They go to the device when it can first use them.
    resident: Option<Resident>,
}

impl Piece {
    /// Cuts a list and its sorted `points` into the pieces in which some line reaches some point.
    pub fn all(records: &[Record], points: &[f64], wing: Option<f64>) -> Vec<Self> {
        let mut pieces = Vec::new();
        for part in runs_of(0..records.len(), MAX_LINES) {
            for segment in runs_of(0..points.len(), MAX_SEGMENT_POINTS) {
                let selection = Selection {
                    records: &records[part.clone()],
                    order: &[],
                    points: &points[segment.clone()],
                    wing,
                };
                let order = order::sorted(selection.records, |record| {
                    let adds_something =
                        record.intensity > 0.0 && !selection.reach(record).is_empty();
                    // The records share their cut-off, and their Gaussians widen with their place.
                    adds_something.then_some(Key {
                        wing: 0.0,
                        sigma: 0.0,
                        offset: record.wavenumber - selection.points[0],
                    })
                });
                if !order.is_empty() {
                    pieces.push(Self {
                        records: part.clone(),
                        points: segment,
                        order,
                        resident: None,
                    });
                }
            }
        }
        pieces
    }

    /// Adds its cross section to `sums`. The `records` and `points` are those of the whole list.
    pub fn add_to(
        &mut self,
        gpu: &Gpu,
        records: &[Record],
        points: &[f64],
        conditions: &Conditions,
        sums: &mut [f64],
    ) -> Result<()> {
        let selection = Selection {
            records: &records[self.records.clone()],
            order: &self.order,
            points: &points[self.points.clone()],
            wing: conditions.wing,
        };
        let sums = &mut sums[self.points.clone()];
        // A grid may miss the cores of Gaussians, whose tails then need the host's f64.
        if !conditions.has_gaussians() {
            let resident = match &mut self.resident {
                Some(resident) => resident,
                None => self.resident.insert(Resident::upload(gpu, selection)?),
            };
            if resident.add_to(conditions, selection.points, sums)? {
                return Ok(());
            }
        }
        selection.add_from_host(gpu, conditions, sums)
    }
}
