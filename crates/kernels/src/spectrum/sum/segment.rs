//! Runs a [`LineSumOp`] on one *segment*: a run of the sorted points that one quantum can place.

use super::op::LineSumOp;
use super::quanta::Quantisation;
use super::scaled::Formula;
use super::tasks::Tasks;
use super::words::{Extended, upload, upload_padded};
use crate::{Gpu, Result, Tensor};
use wgsure_plan::Scalars;
use wgsure_runtime::internal::execute;

/// The tables of [`Tasks`], on the device.
pub struct Tables {
    tasks: Tensor<u32>,
    bundles: Tensor<u32>,
    slots: Tensor<u32>,
}

impl Tables {
    pub fn upload(gpu: &Gpu, tasks: &Tasks) -> Result<Self> {
        Ok(Self {
            tasks: upload_padded(gpu, &tasks.tasks)?,
            bundles: upload_padded(gpu, &tasks.bundles)?,
            slots: gpu.tensor(tasks.slots.as_flattened(), [tasks.slots.len(), 2])?,
        })
    }
}

/// The positions of a segment's points, on the device.
pub struct Positions(Tensor<u32>);

impl Positions {
    pub fn upload(gpu: &Gpu, points: &[f64], quantisation: Quantisation) -> Result<Self> {
        let words = |index: usize| quantisation.position(points[index]).words();
        Ok(Self(upload(gpu, points.len(), words)?))
    }

    /// Carries out the tasks of `tables` on `lines`, and adds the result at each point to `sums`.
    pub async fn add_lines(
        &self,
        lines: &Tensor<u32>,
        formula: Formula,
        tables: &Tables,
        sums: &mut [f64],
    ) -> Result<()> {
        let gpu = lines.gpu();
        let op = LineSumOp {
            is_voigt: formula == Formula::Voigt,
        };
        let inputs = [
            &self.0,
            lines,
            &tables.tasks,
            &tables.bundles,
            &tables.slots,
        ]
        .map(Into::into);
        let output: Tensor = execute(gpu, &op, inputs, &Scalars::new())?;
        let pairs = output.to_vec_async().await?;
        for (sum, &[mantissa, exponent]) in sums.iter_mut().zip(pairs.as_chunks().0) {
            let exponent = exponent as i32;
            *sum += Extended { mantissa, exponent }.to_f64();
        }
        Ok(())
    }
}
