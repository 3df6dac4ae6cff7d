//! What a run of `wgsure verify` found, as a table and as JSON. The JSON is a contract: keys are only added.

use crate::files::print;
use anyhow::Result;
use serde::Serialize;
use wgsure::Gpu;

#[derive(Serialize)]
pub struct Report {
    wgsure: &'static str,
    os: &'static str,
    arch: &'static str,
    device: Device,
    pub rows: Vec<Row>,
    /// What ran on no path, and why.
    pub skipped: Vec<String>,
    /// Whether no case missed.
    pub passed: bool,
}

#[derive(Serialize)]
struct Device {
    #[serde(skip)]
    title: String,
    name: String,
    backend: String,
    driver: String,
    shader_compiler: Option<&'static str>,
    is_software: bool,
    class: &'static str,
    features: Vec<&'static str>,
    subgroup_sizes: [u32; 2],
    workgroup_invocations: u32,
    workgroup_bytes: u32,
    max_binding_bytes: u64,
}

/// One kernel on one path.
#[derive(Default, Serialize)]
pub struct Row {
    pub kernel: &'static str,
    pub path: &'static str,
    pub result: Outcome,
    /// Why it was skipped.
    pub reason: Option<String>,
    pub cases: usize,
    pub variants: usize,
    pub launches_proved: u64,
    /// The greatest error, as a share of its tolerance.
    pub error: f64,
    /// The same for the RMS error of sums, where a kernel has any.
    pub rms_error: Option<f64>,
    pub misses: Vec<Miss>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Ok,
    Skipped,
    #[default]
    Miss,
}

#[derive(Debug, Serialize)]
pub struct Miss {
    pub case: String,
    /// The first shaders that the case ran.
    pub variants: Vec<String>,
    pub message: String,
}

impl Report {
    pub fn new(gpu: &Gpu) -> Self {
        let info = gpu.info();
        let device = Device {
            title: info.to_string(),
            name: info.name.clone(),
            backend: info.backend.to_string(),
            driver: info.driver.clone(),
            shader_compiler: info.shader_compiler,
            is_software: info.is_software,
            class: wgsure::internal::profile(gpu).class.name,
            features: info.features.clone(),
            subgroup_sizes: [*info.subgroup_sizes.start(), *info.subgroup_sizes.end()],
            workgroup_invocations: info.limits.workgroup_invocations,
            workgroup_bytes: info.limits.workgroup_bytes,
            max_binding_bytes: info.max_binding_bytes,
        };
        Self {
            wgsure: env!("CARGO_PKG_VERSION"),
            os: std::env::consts::OS,
            arch: std::env::consts::ARCH,
            device,
            rows: Vec::new(),
            skipped: Vec::new(),
            passed: true,
        }
    }

    pub fn add(&mut self, row: Row) {
        self.passed &= row.result != Outcome::Miss;
        self.rows.push(row);
    }

    pub fn print_heading(&self) -> Result<()> {
        print(format_args!(
            "{}\n\n{:<17} {:<10} {:>5} {:>8} {:>15} {:>17} {:>11}  result",
            self.device.title,
            "kernel",
            "path",
            "cases",
            "variants",
            "launches proved",
            "error / tolerance",
            "RMS / bound"
        ))
    }

    pub fn print_summary(&self) -> Result<()> {
        let mut misses = 0;
        for row in &self.rows {
            for miss in &row.misses {
                print(format_args!(
                    "\n{}, {} path, on {}",
                    row.kernel, row.path, self.device.title
                ))?;
                print(format_args!("  case: {}", miss.case))?;
                miss.variants
                    .iter()
                    .try_for_each(|variant| print(format_args!("  variant: {variant}")))?;
                print(format_args!("  {}", miss.message))?;
                misses += 1;
            }
        }
        if !self.passed {
            print(format_args!(
                "\n{misses} cases missed. `--format json` gives a report to attach to a bug."
            ))?;
        } else if self.skipped.is_empty() {
            print("\nEvery kernel matches its reference.")?;
        } else {
            print("\nEvery kernel matches its reference, of those that ran.")?;
        }
        self.skipped
            .iter()
            .try_for_each(|skipped| print(format_args!("Skipped {skipped}.")))
    }
}

impl Row {
    pub fn print(&self) -> Result<()> {
        let result = match self.result {
            Outcome::Ok => "ok".into(),
            Outcome::Skipped => format!("skipped: {}", self.reason.as_deref().unwrap_or_default()),
            Outcome::Miss => "MISS".into(),
        };
        let rms = self
            .rms_error
            .map_or("-".into(), |share| format!("{share:.3}"));
        print(format_args!(
            "{:<17} {:<10} {:>5} {:>8} {:>15} {:>17.3} {rms:>11}  {result}",
            self.kernel, self.path, self.cases, self.variants, self.launches_proved, self.error
        ))
    }
}
