//! Tuning parameters, and what the autotuner needs to try them.

use crate::admission::Guards;
use crate::{Op, Profile, Scalars, Task};
use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

/// The tuning parameters of an operation. Their `Debug` text names them in the autotuner's file.
pub trait Params: Any + Clone + Debug + Default + Send + Sync {}

impl<T: Any + Clone + Debug + Default + Send + Sync> Params for T {}

/// Everything that may change how fast a piece runs, and must not change what it computes beyond
/// rounding.
#[derive(Clone, Debug, Default)]
pub struct Tuning<P> {
    /// The operation's own parameters.
    pub params: P,
    /// The guards that stay even where the proof makes them needless, since fewer is not always
    /// faster.
    pub kept_guards: Guards,
}

impl<P: Params> Tuning<P> {
    /// Returns what `device` pins, and the default for the rest.
    pub fn pinned_by(device: &Profile) -> Self {
        Self {
            params: device.pinned.get().cloned().unwrap_or_default(),
            kept_guards: device.pinned.kept_guards,
        }
    }
}

impl<O: Op> Task<O> {
    /// Lists the tunings that the autotuner tries. The first is the default.
    pub fn tunings(&self, device: &Profile) -> Vec<Tuning<O::Params>> {
        let default = Tuning::<O::Params>::pinned_by(device);
        let mut tunings = vec![default.clone()];
        for guard in [Guards::INDICES, Guards::DIVISIONS, Guards::WORKGROUP_MEMORY] {
            tunings.push(Tuning {
                params: default.params.clone(),
                kept_guards: default.kept_guards | guard,
            });
        }
        if device.pinned.get::<O::Params>().is_none() {
            for params in self.op.candidates(&self.inputs, &self.outputs, device) {
                let kept_guards = default.kept_guards;
                tunings.push(Tuning {
                    params,
                    kept_guards,
                });
            }
        }
        tunings
    }
}

/// Parameters that a benchmark or a test fixes, in place of the defaults and the autotuner's
/// choices.
#[derive(Clone, Debug, Default)]
pub struct PinnedParams {
    /// The value of [`Tuning::kept_guards`] for every operation.
    pub kept_guards: Guards,
    /// At most one value of each type.
    values: Vec<Arc<dyn Any + Send + Sync>>,
}

impl PinnedParams {
    /// Fixes the parameters of each operation whose [`Op::Params`] is `P`.
    pub fn set<P: Params>(&mut self, params: P) {
        self.values.retain(|value| !value.is::<P>());
        self.values.push(Arc::new(params));
    }

    /// Returns the parameters of this type, if they are fixed.
    pub fn get<P: Params>(&self) -> Option<&P> {
        self.values.iter().find_map(|value| value.downcast_ref())
    }
}

/// How to tell that a kernel is right, for an operation on `f32` that has one output and whose
/// results on small whole numbers are exact in any order. The default kernel must agree with the
/// formula at sampled outputs, and every other one must equal the default at all of them.
pub struct Trial {
    /// The scalars to run with.
    pub scalars: Scalars,
    /// The formula for the element of this number in the output.
    pub formula: Box<Formula>,
}

type Formula = dyn Fn(usize, &TrialData<'_>) -> f64;

/// The made-up operands of a [`Trial`].
pub struct TrialData<'a> {
    /// Whole numbers from -2 to 2. Every input is a prefix of these, so two inputs may be one
    /// matrix.
    pub values: &'a [f32],
    /// What every element of the outputs held before.
    pub old_output: f32,
}

impl TrialData<'_> {
    /// A sum of more products than this might not be exact in `f32`.
    pub const MAX_TERMS: usize = 1 << 22;

    /// Returns what any input holds at `index`.
    pub fn input(&self, index: usize) -> f64 {
        f64::from(self.values[index])
    }
}
