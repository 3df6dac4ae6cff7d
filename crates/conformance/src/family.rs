//! The operations and end-to-end cases that share a file, and a row of `wgsure verify`.

use crate::bench::{Benchmark, Row, Stopwatch};
use crate::verify::Runner;
use crate::{Case, Conformance, Draw};
use wgsure_plan::Profile;

/// Something that a device may offer beyond core WGSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// Subgroup operations.
    Subgroups,
    /// 16-bit floats in shaders.
    F16,
    /// 64-bit integers in shaders.
    Int64,
    /// Cooperative matrices, which run on matrix units.
    CooperativeMatrices,
}

impl Feature {
    pub(crate) const ALL: [Self; 4] = [
        Self::Subgroups,
        Self::F16,
        Self::Int64,
        Self::CooperativeMatrices,
    ];

    /// Returns the words that follow "it needs" in a report.
    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Subgroups => "subgroups",
            Self::F16 => "f16 in shaders, on Vulkan",
            Self::Int64 => "64-bit integers",
            Self::CooperativeMatrices => "cooperative matrices, on Vulkan with one subgroup size",
        }
    }

    pub(crate) fn is_offered_by(self, device: &Profile) -> bool {
        match self {
            Self::Subgroups => device.has_subgroups,
            Self::F16 => device.has_f16,
            Self::Int64 => device.has_int64,
            Self::CooperativeMatrices => device.cooperative_side.is_some() && device.has_f16,
        }
    }

    /// Returns a core device that has this feature as well.
    pub(crate) fn on_core_device(self) -> Profile {
        let mut device = Profile::core();
        match self {
            Self::Subgroups => device.has_subgroups = true,
            Self::F16 => device.has_f16 = true,
            Self::Int64 => device.has_int64 = true,
            Self::CooperativeMatrices => {
                device.has_f16 = true;
                device.cooperative_side = Some(8);
                device.max_storage_buffers = 16;
                device.prefers_matrix_units = true;
                device.subgroup_sizes = 8..=8;
            }
        }
        device
    }
}

/// All that one file under `families/` defines.
pub struct Family {
    /// What `wgsure verify` calls it.
    pub name: &'static str,
    /// Whether `wgsure verify` has a row for it. The tests run its cases otherwise.
    pub is_listed: bool,
    /// The cases of its operations.
    pub cases: Vec<Case>,
    /// Functions that draw any valid call.
    pub random_cases: Vec<fn(&mut Draw) -> Case>,
    /// Functions that draw a call of the sizes that users have. Its scratch memory is bounded.
    pub usual_cases: Vec<fn(&mut Draw) -> Case>,
    pub(crate) needs: Option<Feature>,
    pub(crate) end_to_end: Vec<fn(&mut Runner)>,
    rows: Vec<Row>,
}

impl Family {
    /// Starts a family with no cases.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            is_listed: true,
            cases: Vec::new(),
            random_cases: Vec::new(),
            usual_cases: Vec::new(),
            needs: None,
            end_to_end: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Adds the cases of an operation, and its random ones.
    #[must_use]
    pub fn op<O: Conformance>(self) -> Self {
        self.cases(O::cases()).random(O::random_case)
    }

    /// Adds cases of an operation that another family defines.
    #[must_use]
    pub fn cases(mut self, cases: Vec<Case>) -> Self {
        self.cases.extend(cases);
        self
    }

    /// Adds a way to draw any valid call.
    #[must_use]
    pub fn random(mut self, draw_case: fn(&mut Draw) -> Case) -> Self {
        self.random_cases.push(draw_case);
        self
    }

    /// Adds a way to draw a call of usual sizes, for an operation whose plans take many forms.
    #[must_use]
    pub fn usual(mut self, draw_case: fn(&mut Draw) -> Case) -> Self {
        self.usual_cases.push(draw_case);
        self
    }

    /// Adds the cases of a call that is made of several operations, or does work on the host.
    #[must_use]
    pub fn end_to_end(mut self, cases: fn(&mut Runner)) -> Self {
        self.end_to_end.push(cases);
        self
    }

    /// Adds a benchmark row for such a call. `time` returns its microseconds.
    #[must_use]
    pub fn row(
        mut self,
        benchmark: Benchmark,
        time: impl Fn(&mut Stopwatch) -> anyhow::Result<f64> + 'static,
    ) -> Self {
        self.rows.push(Row::new(benchmark, time));
        self
    }

    /// Says that the family is about the kernels which need `feature`. It is skipped on a device
    /// without.
    #[must_use]
    pub fn needing(mut self, feature: Feature) -> Self {
        self.needs = Some(feature);
        self
    }

    /// Keeps it out of `wgsure verify`.
    #[must_use]
    pub fn unlisted(mut self) -> Self {
        self.is_listed = false;
        self
    }

    /// Returns its benchmark rows: those that are cases, and then the others.
    pub(crate) fn into_rows(self) -> Vec<Row> {
        let mut rows = Vec::new();
        for case in self.cases {
            if let Some(benchmark) = case.benchmark.clone() {
                rows.push(Row::of_case(benchmark, case, self.needs));
            }
        }
        rows.extend(self.rows);
        rows
    }
}
