//! Compares whole models with what ONNX Runtime gave on the CPU.

use crate::case;
use anyhow::{Result, ensure};
use std::path::PathBuf;
use std::time::Instant;
use wgsure::Gpu;
use wgsure_onnx::Model;

/// The error that is allowed, as a share of an output's largest value.
const TOLERANCE: f64 = 1e-4;

pub fn run(gpu: &Gpu, folders: &[PathBuf]) -> Result<()> {
    let mut failures = 0;
    for folder in folders {
        let start = Instant::now();
        match greatest_error(gpu, folder) {
            Ok(error) => {
                let verdict = if error <= TOLERANCE { "ok" } else { "WRONG" };
                failures += usize::from(verdict != "ok");
                println!(
                    "{}: {error:.1e} {verdict}, in {:.1?}",
                    folder.display(),
                    start.elapsed()
                );
            }
            Err(error) => {
                failures += 1;
                println!("{}: FAILED: {error:#}", folder.display());
            }
        }
    }
    ensure!(
        !folders.is_empty() && failures == 0,
        "{failures} of {} models failed",
        folders.len()
    );
    Ok(())
}

fn greatest_error(gpu: &Gpu, folder: &std::path::Path) -> Result<f64> {
    let model = Model::open(gpu, folder.join("model.onnx"))?;
    let mut errors = Vec::new();
    for data_set in case::data_sets(folder) {
        errors.extend(
            case::compare(gpu, &model, &data_set)?
                .iter()
                .map(case::Comparison::relative_error),
        );
    }
    errors
        .into_iter()
        .max_by(f64::total_cmp)
        .ok_or_else(|| anyhow::anyhow!("it has no data set"))
}
