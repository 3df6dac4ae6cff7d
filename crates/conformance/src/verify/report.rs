//! What a run of `wgsure verify` found. Its JSON is a contract: keys are only added.

use serde::Serialize;
use wgsure::Gpu;

/// The whole of one run.
#[derive(Serialize)]
pub struct Report {
    wgsure: &'static str,
    os: &'static str,
    arch: &'static str,
    device: Device,
    /// One row for each family and path.
    pub rows: Vec<Row>,
    /// What ran on no path, and why.
    pub skipped: Vec<String>,
    /// Whether no case missed.
    pub passed: bool,
}

#[derive(Serialize)]
struct Device {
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

/// One family on one path.
#[derive(Default, Serialize)]
pub struct Row {
    /// The name of the family.
    pub kernel: &'static str,
    /// The name of the path.
    pub path: &'static str,
    /// What its cases show.
    pub result: Outcome,
    /// Why it was skipped.
    pub reason: Option<String>,
    /// The number of cases that ran.
    pub cases: usize,
    /// The number of distinct shaders that ran.
    pub variants: usize,
    /// The number of launches that the checker proved.
    pub launches_proved: u64,
    /// The greatest error, as a share of its tolerance.
    pub error: f64,
    /// The same for the RMS error of sums, where a kernel has any.
    pub rms_error: Option<f64>,
    /// The cases that failed.
    pub misses: Vec<Miss>,
}

/// What the cases of a row show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// Every case matched its reference.
    Ok,
    /// No case missed, but some kernel of the family never ran.
    Skipped,
    /// Some case failed.
    #[default]
    Miss,
}

/// A case that failed.
#[derive(Debug, Serialize)]
pub struct Miss {
    /// The case, in words.
    pub case: String,
    /// The first shaders that the case ran.
    pub variants: Vec<String>,
    /// What went wrong.
    pub message: String,
}

impl Report {
    /// Starts a report about `gpu`, with no rows.
    pub fn new(gpu: &Gpu) -> Self {
        let info = gpu.info();
        let device = Device {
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
}
