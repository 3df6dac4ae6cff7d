//! The names that `wgsure bench --tune` gives to the typed tuning parameters.

use anyhow::{Context, Result, bail, ensure};
use std::fmt;
use std::ops::RangeInclusive;
use wgsure::attention::AttentionParams;
use wgsure::collatz::CollatzParams;
use wgsure::contrast::AverageParams;
use wgsure::conv::{ConvParams, TILE_ROWS, WINOGRAD_LAYOUTS};
use wgsure::fft::FftParams;
use wgsure::internal::{GemmParams, LAYOUTS, MatrixUnitParams, SLICES, TILES};
use wgsure::linalg::{GemvParams, MatmulParams, ThinParams};
use wgsure::spectrum::LineSumParams;
use wgsure_plan::admission::Guards;
use wgsure_plan::{Params, PinnedParams};

/// A name, the values that it may take, and the parameters that it sets.
struct Knob {
    name: &'static str,
    values: RangeInclusive<usize>,
    pin: fn(&mut PinnedParams, usize),
}

const fn knob(
    name: &'static str,
    values: RangeInclusive<usize>,
    pin: fn(&mut PinnedParams, usize),
) -> Knob {
    Knob { name, values, pin }
}

const SWITCH: RangeInclusive<usize> = 0..=1;
/// No device has more invocations in a workgroup.
const THREADS: RangeInclusive<usize> = 1..=1_024;
/// One dispatch has no more workgroups along an axis.
const WORKGROUPS: RangeInclusive<usize> = 1..=65_535;
/// An invocation has no more registers.
const PER_INVOCATION: RangeInclusive<usize> = 1..=256;

static KNOBS: &[Knob] = &[
    knob("tile", 0..=TILES.len() - 1, |pinned, value| {
        edit_gemm(pinned, |gemm| gemm.tile = Some(TILES[value]))
    }),
    knob("tile.splits", WORKGROUPS, |pinned, value| {
        edit_gemm(pinned, |gemm| gemm.splits = Some(value))
    }),
    knob("tile.unrolled", SWITCH, |pinned, value| {
        edit_gemm(pinned, |gemm| gemm.is_unrolled = Some(value == 1))
    }),
    knob("slices", 0..=SLICES.len() - 1, |pinned, value| {
        edit_gemm(pinned, |gemm| gemm.slices = Some(SLICES[value]))
    }),
    knob("thin.splits", WORKGROUPS, |pinned, value| {
        edit_thin(pinned, |thin| thin.splits = Some(value))
    }),
    knob("thin.turns", PER_INVOCATION, |pinned, value| {
        edit_thin(pinned, |thin| thin.stage_iterations = Some(value))
    }),
    knob("blocks", SWITCH, |pinned, value| {
        edit_gemm(pinned, |gemm| gemm.prefers_blocks = value == 1)
    }),
    knob("units", SWITCH, |pinned, value| {
        edit_units(pinned, |units| units.are_used = Some(value == 1))
    }),
    knob("units.layout", 0..=LAYOUTS.len() - 1, |pinned, value| {
        edit_units(pinned, |units| units.layout = Some(LAYOUTS[value]))
    }),
    knob("units.splits", WORKGROUPS, |pinned, value| {
        edit_units(pinned, |units| units.splits = Some(value))
    }),
    knob("conv.product", SWITCH, |pinned, value| {
        edit::<ConvParams>(pinned, |conv| conv.prefers_gemm = value == 1)
    }),
    knob("pointwise.quads", 0..=16, |pinned, value| {
        edit::<ConvParams>(pinned, |conv| conv.pointwise_vec4s = Some(value))
    }),
    knob("depthwise.rows", PER_INVOCATION, |pinned, value| {
        edit::<ConvParams>(pinned, |conv| conv.depthwise_rows = Some(value))
    }),
    knob("conv.tile", 0..=TILE_ROWS.len() - 1, |pinned, value| {
        edit::<ConvParams>(pinned, |conv| conv.tile_rows = Some(TILE_ROWS[value]))
    }),
    knob("winograd", SWITCH, |pinned, value| {
        edit::<ConvParams>(pinned, |conv| conv.uses_winograd = Some(value == 1))
    }),
    knob(
        "winograd.layout",
        0..=WINOGRAD_LAYOUTS.len() - 1,
        |pinned, value| {
            edit::<ConvParams>(pinned, |conv| {
                conv.winograd_layout = Some(WINOGRAD_LAYOUTS[value])
            })
        },
    ),
    knob("contrast.lanes", 1..=128, |pinned, value| {
        edit::<AverageParams>(pinned, |average| average.row_lanes = value)
    }),
    knob("attention.rows", 1..=8, |pinned, value| {
        edit::<AttentionParams>(pinned, |attention| attention.rows = Some(value))
    }),
    knob("fft.threads", THREADS, |pinned, value| {
        edit::<FftParams>(pinned, |fft| fft.threads = Some(value))
    }),
    knob("contrast.rows", PER_INVOCATION, |pinned, value| {
        edit::<AverageParams>(pinned, |average| average.rows = value)
    }),
    knob("contrast.unrolled", 0..=256, |pinned, value| {
        edit::<AverageParams>(pinned, |average| average.unrolled_trips = value)
    }),
    knob("gemv.lanes", 1..=256, |pinned, value| {
        edit_gemv(pinned, |gemv| gemv.row_lanes = Some(value))
    }),
    knob("gemv.rows", 1..=4, |pinned, value| {
        edit_gemv(pinned, |gemv| gemv.rows = Some(value))
    }),
    knob("gemv.threads", THREADS, |pinned, value| {
        edit_gemv(pinned, |gemv| gemv.threads = Some(value))
    }),
    knob("gemv.column_lanes", THREADS, |pinned, value| {
        edit_gemv(pinned, |gemv| gemv.column_lanes = Some(value))
    }),
    knob("gemv.workgroups", WORKGROUPS, |pinned, value| {
        edit_gemv(pinned, |gemv| gemv.workgroups = Some(value))
    }),
    knob("gemv.loads", PER_INVOCATION, |pinned, value| {
        edit_gemv(pinned, |gemv| gemv.loads = Some(value))
    }),
    knob("collatz.limbs", 2..=5, |pinned, value| {
        edit::<CollatzParams>(pinned, |collatz| collatz.limbs = Some(value))
    }),
    knob("collatz.starts", PER_INVOCATION, |pinned, value| {
        edit::<CollatzParams>(pinned, |collatz| {
            collatz.starts_per_invocation = Some(value)
        })
    }),
    knob("lines.points", 1..=16, |pinned, value| {
        edit::<LineSumParams>(pinned, |lines| lines.most_points = Some(value))
    }),
    knob(
        "checks",
        0..=Guards::all().bits() as usize,
        |pinned, value| pinned.kept_guards = Guards::from_bits_truncate(value as u8),
    ),
];

/// Changes the pinned parameters of type `P`, which start as the default.
fn edit<P: Params>(pinned: &mut PinnedParams, change: impl Fn(&mut P)) {
    let mut params = pinned.get::<P>().cloned().unwrap_or_default();
    change(&mut params);
    pinned.set(params);
}

fn edit_gemm(pinned: &mut PinnedParams, change: impl Fn(&mut GemmParams)) {
    edit::<MatmulParams>(pinned, |matmul| change(&mut matmul.gemm));
    edit::<ConvParams>(pinned, |conv| change(&mut conv.gemm));
}

fn edit_units(pinned: &mut PinnedParams, change: impl Fn(&mut MatrixUnitParams)) {
    edit::<MatmulParams>(pinned, |matmul| change(&mut matmul.matrix_units));
    edit::<ConvParams>(pinned, |conv| change(&mut conv.matrix_units));
}

fn edit_thin(pinned: &mut PinnedParams, change: impl Fn(&mut ThinParams)) {
    edit::<MatmulParams>(pinned, |matmul| change(&mut matmul.thin));
    edit(pinned, change);
}

fn edit_gemv(pinned: &mut PinnedParams, change: impl Fn(&mut GemvParams)) {
    edit::<MatmulParams>(pinned, |matmul| change(&mut matmul.gemv));
    edit(pinned, change);
}

/// A tuning parameter, and the values of it to try.
#[derive(Clone)]
pub struct Parameter {
    knob: &'static Knob,
    values: Vec<usize>,
}

impl Parameter {
    /// Reads `NAME=V[,V]...`.
    pub fn parse(text: &str) -> Result<Self> {
        const FORM: &str = "give a name and whole numbers, such as tile=0,1";
        let (name, list) = text.split_once('=').context(FORM)?;
        let Some(knob) = KNOBS.iter().find(|knob| knob.name == name) else {
            let names = Vec::from_iter(KNOBS.iter().map(|knob| knob.name));
            bail!(
                "there is no parameter `{name}`; there are: {}",
                names.join(", ")
            );
        };
        let mut values = Vec::new();
        for value in list.split(',') {
            let value = value.parse().context(FORM)?;
            ensure!(
                knob.values.contains(&value),
                "`{name}` must be from {} to {}, not {value}",
                knob.values.start(),
                knob.values.end()
            );
            values.push(value);
        }
        Ok(Self { knob, values })
    }
}

/// One value for each of some parameters.
#[derive(Clone, Default)]
pub struct Settings {
    /// The typed parameters, for a device's profile.
    pub pinned: PinnedParams,
    /// Each setting as `NAME=V`.
    names: Vec<String>,
}

impl Settings {
    /// Lists every combination of the values of `parameters`. With no parameter, that is one empty
    /// setting.
    pub fn combinations(parameters: &[Parameter]) -> Result<Vec<Self>> {
        let mut combinations = vec![Self::default()];
        for (number, Parameter { knob, values }) in parameters.iter().enumerate() {
            let is_repeated = parameters[..number]
                .iter()
                .any(|earlier| earlier.knob.name == knob.name);
            ensure!(
                !is_repeated,
                "`{}` is given twice; list its values with commas",
                knob.name
            );
            let mut extended = Vec::new();
            for settings in &combinations {
                for &value in values {
                    let mut settings = settings.clone();
                    (knob.pin)(&mut settings.pinned, value);
                    settings.names.push(format!("{}={value}", knob.name));
                    extended.push(settings);
                }
            }
            combinations = extended;
        }
        for settings in &combinations {
            settings.require_agreement()?;
        }
        Ok(combinations)
    }

    /// Tells whether nothing is set.
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    /// Fails for values that are each in range, and still cannot work.
    fn require_agreement(&self) -> Result<()> {
        /// The rules choose no more column lanes, and no fewer threads.
        const MOST_COLUMN_LANES: usize = 64;
        const FEWEST_THREADS: usize = 256;
        let Some(MatmulParams { gemm, gemv, .. }) = self.pinned.get() else {
            return Ok(());
        };
        ensure!(
            gemm.splits.is_none() || gemm.tile.is_some(),
            "`tile.splits` counts only with a `tile`"
        );
        ensure!(
            gemv.row_lanes.is_none_or(usize::is_power_of_two),
            "`gemv.lanes` must be a power of two"
        );
        let column_lanes = gemv.column_lanes.unwrap_or(MOST_COLUMN_LANES);
        let threads = gemv.threads.unwrap_or(FEWEST_THREADS);
        ensure!(
            column_lanes <= threads,
            "`gemv.column_lanes` ({column_lanes}) must be at most `gemv.threads` ({threads}); give both"
        );
        Ok(())
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names.join(" "))
    }
}
