//! Rows that are read from a file of shapes, such as `benches/shapes.txt`, whose first lines give
//! the format.

mod from_host;
mod mode;
mod on_device;
mod operand;
mod parse;
mod spectra;

pub use mode::Mode;

use super::{Benchmark, Row, Stopwatch, require};
use crate::Feature;
use crate::reference::{Layer, Product};
use anyhow::{Context, Result, ensure};
use serde::Serialize;

/// The work that one line of the file describes.
#[derive(Clone, Copy, Debug)]
enum Work {
    Matmul {
        batch: usize,
        product: Product,
    },
    /// The product has one column.
    Gemv(Product),
    Conv(Layer),
    /// The layer has one channel and one filter.
    Contrast(Layer),
    /// The layer is depthwise, and its weights give only the size of the window.
    MaxPool(Layer),
    Solve {
        unknowns: usize,
    },
    Lstsq {
        rows: usize,
        columns: usize,
    },
    Voigt {
        lines: usize,
        points: usize,
    },
    Layers {
        lines: usize,
        points: usize,
        layers: usize,
    },
    RoundTrip {
        elements: usize,
    },
}

impl Work {
    fn time(self, watch: &mut Stopwatch, mode: Mode) -> Result<f64> {
        if mode.needs_matrix_units() {
            require(Feature::CooperativeMatrices, &watch.gpu)?;
        }
        match self {
            Self::Matmul { batch, product } => on_device::matmul(watch, mode, batch, product),
            Self::Gemv(product) => on_device::gemv(watch, mode, product),
            Self::Conv(layer) => on_device::conv(watch, mode, layer),
            Self::Contrast(layer) => on_device::contrast(watch, layer),
            Self::MaxPool(layer) => on_device::max_pool(watch, mode, layer),
            Self::Solve { unknowns } => from_host::solve(watch, unknowns),
            Self::Lstsq { rows, columns } => from_host::lstsq(watch, rows, columns),
            Self::Voigt { lines, points } => spectra::voigt(watch, lines, points),
            Self::Layers {
                lines,
                points,
                layers,
            } => spectra::layers(watch, lines, points, layers),
            Self::RoundTrip { elements } => from_host::round_trip(watch, elements),
        }
    }
}

/// Where a row of a file belongs in a summary. Its JSON is a contract.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Group {
    /// The first word of its line.
    pub family: &'static str,
    /// How it is computed.
    pub mode: Mode,
    /// Whether it counts in the mean of its family.
    pub in_mean: bool,
}

/// Returns a row for each line of `text` in each of `modes` that applies to it. A row's id is its
/// line, with single spaces and without `apart` or a comment.
pub fn rows(text: &str, modes: &[Mode]) -> Result<Vec<Row>> {
    let mut lines = Vec::new();
    for (index, text) in text.lines().enumerate() {
        lines.extend(parse::line(text).with_context(|| format!("line {}", index + 1))?);
    }
    ensure!(
        !lines.is_empty(),
        "it holds no shape; a line reads like `matmul 1 128 768 768 0 1`"
    );

    let mut rows = Vec::new();
    for mode in Mode::ALL.into_iter().filter(|mode| modes.contains(mode)) {
        for line in lines.iter().filter(|line| mode.applies_to(line.kind)) {
            let mut benchmark = Benchmark::new(line.id.clone(), mode.to_string());
            benchmark.group = Some(Group {
                family: line.kind,
                mode,
                in_mean: !line.is_apart,
            });
            let work = line.work;
            rows.push(Row::new(benchmark, move |watch| work.time(watch, mode)));
        }
    }
    Ok(rows)
}
