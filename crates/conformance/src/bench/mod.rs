//! What `wgsure bench` does: GPU time by timestamps, on random data, with a sample of every output
//! checked. `benches/peers.py` does the same work under the same ids.

pub(crate) mod data;
mod filler;
pub mod shapes;
mod stopwatch;
mod tune;

pub use stopwatch::{Cost, Fetch, Stopwatch, Timed, elements_at};
pub use tune::{Parameter, Settings};

use crate::{Case, Feature, families};
use anyhow::Result;
use filler::Filler;
use serde::Serialize;
use shapes::Group;
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use wgsure::internal::profile;
use wgsure::{Error, Gpu};

/// A plain WGSL matmul, as a user would write it.
pub const LOOPED_MATMUL: &str = include_str!("looped_matmul.wgsl");
pub(crate) const MULTIPLY_ADDS: &str = include_str!("multiply_adds.wgsl");

/// The row that measures the device's memory bandwidth.
pub(crate) const COPY_LIMIT: &str = "limit-copy";
/// The row that measures the device's peak of floating-point operations.
pub(crate) const FP32_LIMIT: &str = "limit-fp32";

/// The name of a benchmark row, and how it is reported.
#[derive(Clone, Debug)]
pub struct Benchmark {
    /// What `wgsure bench` calls the row.
    pub id: Cow<'static, str>,
    work: Cow<'static, str>,
    group: Option<Group>,
    is_small: bool,
    cost: Option<Cost>,
}

impl Benchmark {
    /// Names a row. `work` says in a few words what it times.
    pub fn new(id: impl Into<Cow<'static, str>>, work: impl Into<Cow<'static, str>>) -> Self {
        Self {
            id: id.into(),
            work: work.into(),
            group: None,
            is_small: false,
            cost: None,
        }
    }

    /// Says that the host's part of a call matters, so that the time from call to result is
    /// reported too.
    #[must_use]
    pub fn small(mut self) -> Self {
        self.is_small = true;
        self
    }

    /// Gives the cost of one call, so that the row is compared with the device's limits.
    #[must_use]
    pub fn cost(mut self, cost: Cost) -> Self {
        self.cost = Some(cost);
        self
    }
}

type Time = dyn Fn(&mut Stopwatch) -> Result<f64>;

/// One piece of work that is timed.
pub struct Row {
    /// Its name.
    pub benchmark: Benchmark,
    time: Box<Time>,
}

impl Row {
    pub(crate) fn new(
        benchmark: Benchmark,
        time: impl Fn(&mut Stopwatch) -> Result<f64> + 'static,
    ) -> Self {
        Self {
            benchmark,
            time: Box::new(time),
        }
    }

    pub(crate) fn of_case(benchmark: Benchmark, case: Case, needs: Option<Feature>) -> Self {
        Self::new(benchmark, move |watch| {
            if let Some(feature) = needs {
                require(feature, &watch.gpu)?;
            }
            watch.time_case(&case)
        })
    }

    /// Tells whether it measures a limit of the device, in place of a kernel.
    pub fn is_limit(&self) -> bool {
        [COPY_LIMIT, FP32_LIMIT].contains(&&*self.benchmark.id)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.benchmark.group {
            Some(group) => write!(f, "{} ({})", self.benchmark.id, group.mode),
            None => f.write_str(&self.benchmark.id),
        }
    }
}

fn require(feature: Feature, gpu: &Gpu) -> wgsure::Result<()> {
    if feature.is_offered_by(profile(gpu)) {
        return Ok(());
    }
    let description = feature.description();
    Err(Error::Unsupported(format!("it needs {description}")))
}

/// Lists every row. Those that measure the device's limits come first.
pub fn rows() -> Vec<Row> {
    families()
        .into_iter()
        .flat_map(|family| family.into_rows())
        .collect()
}

/// The result of one row. Its JSON is a contract, and all its times are in microseconds.
#[derive(Serialize)]
pub struct Timing {
    /// The name of the row.
    pub id: Cow<'static, str>,
    /// What was timed, in words.
    pub work: String,
    /// For a row of a file of shapes, its family and mode.
    #[serde(flatten)]
    pub group: Option<Group>,
    /// The GPU time of one call, or the wall time of one that starts and ends on the host.
    pub microseconds: f64,
    /// The times of peers that ran in this process.
    pub peers: BTreeMap<&'static str, f64>,
    /// The limit of the device that leaves the row least room.
    pub limit: Option<&'static str>,
    /// The share of that limit which the row reaches.
    pub share_of_limit: Option<f64>,
    /// For a small row, the time from the first call to its result on the host.
    pub first_call_microseconds: Option<f64>,
    /// The same for a warm call.
    pub warm_call_microseconds: Option<f64>,
    /// The shader and the time of each dispatch, if those were asked for.
    pub dispatches: Vec<(String, f64)>,
}

/// A run of several rows, which remembers the device's limits once their rows have run.
pub struct Session {
    times_each_dispatch: bool,
    /// The first row makes it, and each row hands it on.
    filler: Option<Filler>,
    peak_operations_per_microsecond: Option<f64>,
    peak_bytes_per_microsecond: Option<f64>,
}

impl Session {
    /// Starts a run. With `times_each_dispatch`, each dispatch of a row is also timed on its own.
    pub fn new(times_each_dispatch: bool) -> Self {
        Self {
            times_each_dispatch,
            filler: None,
            peak_operations_per_microsecond: None,
            peak_bytes_per_microsecond: None,
        }
    }

    /// Times `row` on `gpu`. `label` is appended to the words that describe it.
    pub fn time(&mut self, row: &Row, gpu: Gpu, label: &str) -> Result<Timing> {
        let Benchmark {
            id,
            work,
            group,
            is_small,
            cost,
        } = row.benchmark.clone();
        let mut watch = Stopwatch::new(gpu);
        watch.filler = self.filler.take();
        watch.is_small = is_small;
        watch.cost = cost;
        watch.dispatches = self.times_each_dispatch.then(Vec::new);
        let outcome = (row.time)(&mut watch);
        self.filler = watch.filler.take();
        let microseconds = outcome?;

        let mut dispatches = Vec::new();
        for (shader, time) in watch.dispatches.unwrap_or_default() {
            dispatches.push((shader, time.as_secs_f64() * 1e6));
        }
        let mut timing = Timing {
            id,
            work: format!("{work}{label}"),
            group,
            microseconds,
            peers: watch.peers,
            limit: None,
            share_of_limit: None,
            first_call_microseconds: watch.wall_times.map(|times| times.first),
            warm_call_microseconds: watch.wall_times.map(|times| times.warm),
            dispatches,
        };
        if let Some(cost) = watch.cost {
            self.relate_to_limits(&mut timing, cost);
        }
        Ok(timing)
    }

    /// Remembers the rate of a row that measures a limit, and compares any other row with the
    /// limits.
    fn relate_to_limits(&mut self, timing: &mut Timing, cost: Cost) {
        let operation_rate = cost.operations as f64 / timing.microseconds;
        let byte_rate = cost.bytes as f64 / timing.microseconds;
        if timing.id == FP32_LIMIT {
            self.peak_operations_per_microsecond = Some(operation_rate);
            timing.work += &format!(", {:.1} TFLOP/s", operation_rate / 1e6);
        } else if timing.id == COPY_LIMIT {
            self.peak_bytes_per_microsecond = Some(byte_rate);
            timing.work += &format!(", {:.0} GB/s", byte_rate / 1e3);
        } else if let Some(peak_operations) = self.peak_operations_per_microsecond
            && let Some(peak_bytes) = self.peak_bytes_per_microsecond
        {
            let operation_share = operation_rate / peak_operations;
            let byte_share = byte_rate / peak_bytes;
            timing.limit = Some(if operation_share > byte_share {
                "fp32"
            } else {
                "memory"
            });
            timing.share_of_limit = Some(operation_share.max(byte_share));
        }
    }
}
