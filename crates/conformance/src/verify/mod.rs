//! What `wgsure verify` does: every kernel on a device against its reference.

mod coverage;
mod report;
mod runner;

pub use report::{Miss, Outcome, Report, Row};
pub(crate) use runner::require_failure_at;
pub use runner::{Attempt, Errors, Floats, Runner};

use crate::{Family, Size};
use anyhow::Result;
use coverage::Shaders;
use wgsure::Gpu;
use wgsure::internal::profile;
pub use wgsure_plan::DeviceClass;

/// One way to open a device and to plan for it.
pub struct Path {
    /// What the report calls it.
    pub name: &'static str,
    /// The device.
    pub gpu: Gpu,
    /// The kind of GPU whose tiles it runs in place of its own.
    pub class: Option<DeviceClass>,
}

impl Report {
    /// Runs `family` on each of `paths`, and shows each new row to `on_row`. Where a kernel is
    /// skipped the cases still run, since what takes its place can miss.
    pub fn add_family(
        &mut self,
        family: &Family,
        paths: &[Path],
        mut on_row: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut reasons = Vec::new();
        let mut ran_on_any_path = Shaders::default();
        for path in paths {
            let row = run_row(family, path, &mut ran_on_any_path)?;
            on_row(&row)?;
            reasons.extend(row.reason.clone());
            self.passed &= row.result != Outcome::Miss;
            self.rows.push(row);
        }
        if reasons.len() == paths.len() {
            self.skipped
                .push(format!("{}: {}", family.name, reasons[0]));
        }
        self.skipped
            .extend(coverage::skipped_variants(family, &ran_on_any_path)?);
        Ok(())
    }
}

fn run_row(family: &Family, path: &Path, ran_on_any_path: &mut Shaders) -> Result<Row> {
    let mut row = Row {
        kernel: family.name,
        path: path.name,
        ..Row::default()
    };
    let runner = match run_cases(family, path) {
        Ok(runner) => runner,
        // An earlier kernel may have lost the device, and that is when a report matters most.
        Err(error) => {
            row.misses.push(Miss {
                case: "every case".into(),
                variants: Vec::new(),
                message: format!("{error:#}"),
            });
            return Ok(row);
        }
    };
    let mut ran = Shaders::default();
    for variant in &runner.variants {
        ran.add(variant)?;
        ran_on_any_path.add(variant)?;
    }
    if runner.misses.is_empty() {
        let dialect = profile(&path.gpu).dialect;
        row.reason = coverage::reason_to_skip(family, &ran, dialect)?;
        row.result = if row.reason.is_some() {
            Outcome::Skipped
        } else {
            Outcome::Ok
        };
    }
    row.cases = runner.cases;
    row.variants = runner.variants.len();
    row.launches_proved = runner.launches();
    row.error = runner.errors.worst;
    row.rms_error = (runner.errors.worst_rms > 0.0).then_some(runner.errors.worst_rms);
    row.misses = runner.misses;
    Ok(row)
}

fn run_cases(family: &Family, path: &Path) -> Result<Runner> {
    let mut runner = Runner::new(&path.gpu, path.class.clone())?;
    for cases in &family.end_to_end {
        cases(&mut runner);
    }
    for case in &family.cases {
        if case.size == Size::Verified {
            runner.op_case(case);
        }
    }
    Ok(runner)
}
